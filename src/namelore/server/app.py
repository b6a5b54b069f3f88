"""The HTTP interface of one tagger."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Response
from msgspec.json import encode

from namelore.core.document import Document
from namelore.core.drawing.layout import TURNED_DOWN
from namelore.core.errors import NameloreError
from namelore.core.files import FilePath
from namelore.pipeline.tagger import Tagger
from namelore.server import messages
from namelore.server.batching import BatchQueues
from namelore.server.drawing import draw
from namelore.server.edits import Edits
from namelore.server.hosts import KnownHosts
from namelore.server.intake import Limits
from namelore.server.pages import add_page
from namelore.server.routes import JSON, Routes, check_token


def make_app(
    tagger: Tagger,
    token: str,
    edits: FilePath,
    limits: Limits = Limits(),  # noqa: B008  It is frozen.
    hosts: Sequence[str] = (),
) -> FastAPI:
    """An ASGI app for one process. `edits` is the file that keeps the edits, which need `token`.

    Besides localhost and IP addresses, it answers only to the names in `hosts`.
    """
    if wrong := [host for host in hosts if ":" in host or "/" in host]:
        raise NameloreError(f'"{wrong[0]}" is no host name. Leave out the scheme, the port and the path.')
    check_token(token)
    kept, editor = Edits(edits, tagger.names), ThreadPoolExecutor(1, "namelore-edit")

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        editor.shutdown()
        kept.close()

    # FastAPI's own documentation pages load scripts from other sites.
    app = FastAPI(
        title="namelore", version=version("namelore"), docs_url=None, redoc_url=None, lifespan=lifespan
    )
    app.add_middleware(KnownHosts, hosts=hosts)
    routes = Routes(app, limits, token)
    _add_tagging(routes, tagger)
    add_editing(routes, kept, editor)
    add_page(app, "namelore.server")

    @app.get("/health", response_class=Response, responses={200: routes.content(messages.Health)})
    async def health() -> Response:
        """Answered at once, whatever is being tagged."""
        labels = await asyncio.to_thread(lambda: tagger.labels)  # They may have to index new edits.
        state = messages.Health("ok", labels, tagger.threshold, tagger.options.overlap)
        return Response(encode(state), media_type=JSON)

    return app


def _tagged(document: Document) -> messages.Tagged:
    return messages.Tagged(document.text, document.entities, document.fields.get(TURNED_DOWN))


def _add_tagging(routes: Routes, tagger: Tagger) -> None:
    queues = BatchQueues(tagger)

    @routes.post("/tag", messages.TagText, messages.Tagged)
    async def tag(request: messages.TagText, size: int) -> bytes:
        """Find the names in one text."""
        return await queues.tag(
            [request.text], request, size, lambda documents: encode(_tagged(documents[0]))
        )

    @routes.post("/tag/batch", messages.TagTexts, messages.TaggedTexts)
    async def tag_batch(request: messages.TagTexts, size: int) -> bytes:
        """Find the names in several texts. The documents are in the texts' order."""

        def finish(documents: list[Document]) -> bytes:
            return encode(messages.TaggedTexts(list(map(_tagged, documents))))

        return await queues.tag(request.texts, request, size, finish)

    @routes.post("/draw", messages.DrawText, messages.Drawing)
    async def draw_text(request: messages.DrawText, size: int) -> bytes:
        """Tag one text, and give it as the HTML that the page shows."""

        def finish(documents: list[Document]) -> bytes:
            tagged = _tagged(documents[0])
            html = draw(documents[0], tagger.labels)
            return encode(messages.Drawing(html, tagged.entities, tagged.turned_down or []))

        return await queues.tag([request.text], request, size, finish)


def add_editing(routes: Routes, edits: Edits, editor: ThreadPoolExecutor) -> None:
    """The routes that edit names. `editor` is the one thread that may use `edits`."""

    async def run(action: Callable[[list[Any]], int], given: Any) -> int:
        return await asyncio.wrap_future(editor.submit(action, given if isinstance(given, list) else [given]))

    @routes.post("/names", messages.Additions, messages.Edited, needs_token=True)
    async def add_names(entries: Any, size: int) -> bytes:
        """Add an entry, or a list of them. Once answered, they are on disk and count in every request."""
        return encode(messages.Edited(await run(edits.add, entries)))

    @routes.post("/names/remove", messages.Removals, messages.Edited, needs_token=True)
    async def remove_names(entries: Any, size: int) -> bytes:
        """Remove a name, or a list of them, from every list. Of a blocked name, only the block goes."""
        return encode(messages.Edited(await run(edits.remove, entries)))

    @routes.get("/names/edits", messages.EditsQuery, messages.StoredEdits, needs_token=True)
    async def list_edits(query: messages.EditsQuery, size: int) -> bytes:
        """List the edits, the newest first."""
        return encode(await asyncio.wrap_future(editor.submit(edits.page, query)))

    @routes.post("/names/undo", messages.Undoings, messages.Undone, needs_token=True)
    async def undo_edits(undoings: Any, size: int) -> bytes:
        """Undo an edit, or a list of them, as if they had never been made."""
        return encode(messages.Undone(await run(edits.undo, undoings)))
