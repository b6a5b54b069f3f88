"""Starting `annotate`."""

import gc
import logging
from contextlib import ExitStack, closing
from pathlib import Path

from namelore.annotate.inputs import AnnotationInputs
from namelore.core.errors import NameloreError, needs_extra, writing
from namelore.core.locks import locked

with needs_extra("serve", "The annotation page"):
    from namelore.annotate.app import make_annotation_app
    from namelore.annotate.session import AnnotationSession
    from namelore.server.routes import check_token
    from namelore.server.serving import TOKEN_VARIABLE, choose_token, listen, run, warm_up

log = logging.getLogger(__name__)


def serve(inputs: AnnotationInputs, port: int) -> None:
    """Serve the page on loopback until interrupted. Port 0 is any free one."""
    inputs.check()
    token, is_new = choose_token()
    check_token(token)
    with ExitStack() as stack:
        with writing(inputs.output):
            try:
                stack.enter_context(locked(Path(inputs.output).resolve(), wait=False))
            except BlockingIOError:
                raise NameloreError(
                    f"{inputs.output}: another `namelore annotate` is using it. Open that one's page in a "
                    "second tab, or choose another -o."
                ) from None
        listener = stack.enter_context(listen("127.0.0.1", port, "--port"))
        session = stack.enter_context(closing(AnnotationSession(inputs)))
        warm_up(session.tagger)
        gc.freeze()  # So that the collection after each new model is too short to hold up the page.
        for note in session.notes:
            log.warning("%s", note)
        log.info("Labels: %s. Each decision is kept in %s.", ", ".join(session.labels), inputs.output)
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        if is_new:
            log.info("Open %s#token=%s", address, token)
        else:
            log.info("Open %s and give it the value of %s.", address, TOKEN_VARIABLE)
        run(make_annotation_app(session, token), listener)
