"""Running the app with uvicorn."""

import ipaddress
import logging
import os
import secrets
import socket
from collections.abc import Sequence
from dataclasses import replace

from namelore.core.document import Document, Entity
from namelore.core.errors import NameloreError, needs_extra
from namelore.core.files import FilePath
from namelore.gazetteer.live import Gazetteer
from namelore.pipeline.tagger import Tagger

with needs_extra("serve", "The server"):
    import uvicorn
    from fastapi import FastAPI

    from namelore.server.app import make_app
    from namelore.server.intake import Limits

log = logging.getLogger(__name__)

TOKEN_VARIABLE = "NAMELORE_TOKEN"


def serve(
    tagger: Tagger,
    edits: FilePath,
    host: str = "127.0.0.1",
    port: int = 8000,
    allowed_hosts: Sequence[str] = (),
    max_body: int = Limits.body,
) -> None:
    """Answer requests until interrupted. Port 0 is any free one.

    The token is that of NAMELORE_TOKEN, or else a new one, which is logged.
    """
    token, is_new = choose_token()
    with listen(host, port) as listener:
        address, port = listener.getsockname()[:2]
        name = f"[{address}]" if ":" in address else address
        is_private = ipaddress.ip_address(address).is_loopback
        own = [] if ":" in host else [host]
        hosts = [*own, *allowed_hosts] if is_private or allowed_hosts else ["*"]
        app = make_app(tagger, token, edits, Limits(body=max_body), hosts)
        warm_up(tagger)
        if not is_private:
            log.warning(
                "Other machines can reach this server, without encryption, and tagging needs no token."
            )
        log.info("Edits are kept in %s.", os.path.abspath(edits))  # noqa: PTH100
        if is_new:
            log.info("They need this token (%s sets a lasting one): %s", TOKEN_VARIABLE, token)
        log.info("Serving on http://%s:%d/", name, port)
        run(app, listener)


def choose_token() -> tuple[str, bool]:
    """The token of NAMELORE_TOKEN or else a new one, and whether it is new."""
    given = os.environ.get(TOKEN_VARIABLE, "").strip()
    return given or secrets.token_urlsafe(24), not given


def run(app: FastAPI, listener: socket.socket) -> None:
    # A URL may hold a user's text, so there is no access log.
    config = uvicorn.Config(app, access_log=False, log_level="warning", proxy_headers=False, ws="none")
    uvicorn.Server(config).run([listener])


def listen(host: str, port: int, flags: str = "--port or --host") -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except (OSError, OverflowError, TypeError) as error:
        cause = getattr(error, "strerror", None) or str(error)
        raise NameloreError(
            f"{host}:{port}: cannot listen ({cause.partition(' (')[0]}). Choose another {flags}."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def warm_up(tagger: Tagger) -> None:
    """Load the compiled code of tagging, editing and explaining, which the first requests would wait for."""
    names = Gazetteer()
    names.add("Warm Up", "WARM", "1")
    trial = Tagger(tagger.model, names, replace(tagger.options, explain=True))
    trial.tag("Warm Up (WU) comes first, and then Warm-Up.")
    list(trial.link([Document("Warm Upp", [Entity(0, 4, "Warm", "WARM"), Entity(0, 8, "Warm Upp", "WARM")])]))
    names.remove("Warm Up")
