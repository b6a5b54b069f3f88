"""Refusing requests to unknown host names, so that no website can reach the server by DNS rebinding."""

import ipaddress
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

_REFUSAL = "The server does not answer to this host name. Start it with --allow-host NAME."


class KnownHosts:
    """Passes requests to localhost, to an IP address or to one of `hosts`, in which * is a wildcard."""

    def __init__(self, app: ASGIApp, hosts: Sequence[str]) -> None:
        self._app, self._patterns = app, ("localhost", *map(str.lower, hosts))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and not _is_known(Headers(scope=scope).get("host", ""), self._patterns):
            await JSONResponse({"detail": _REFUSAL}, 400)(scope, receive, send)
        else:
            await self._app(scope, receive, send)


@lru_cache(64)
def _is_known(header: str, patterns: tuple[str, ...]) -> bool:
    try:
        host = urlsplit(f"//{header}").hostname or ""
        return any(fnmatchcase(host, pattern) for pattern in patterns) or bool(ipaddress.ip_address(host))
    except ValueError:
        return False
