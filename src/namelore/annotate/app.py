"""The HTTP interface of the annotation page. Everything but the page's own files needs the token."""

import asyncio
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from msgspec.json import encode
from starlette.exceptions import HTTPException

from namelore.annotate import messages
from namelore.annotate.searching import search_names
from namelore.annotate.session import AnnotationSession, ChangedElsewhere
from namelore.annotate.showing import find_earlier
from namelore.server.app import add_editing
from namelore.server.hosts import KnownHosts
from namelore.server.intake import Limits
from namelore.server.pages import add_page
from namelore.server.routes import Routes


def make_annotation_app(session: AnnotationSession, token: str) -> FastAPI:
    app = FastAPI(title="namelore annotate", version=version("namelore"), docs_url=None, redoc_url=None)
    app.add_middleware(KnownHosts, hosts=())
    routes = Routes(app, Limits(), token)
    add_editing(routes, session.edits, session.thread)
    add_page(app, "namelore.annotate")

    async def run(work: Callable[[], Any]) -> bytes:
        return encode(await asyncio.wrap_future(session.thread.submit(work)))

    @routes.post("/passage", messages.PassageRequest, messages.NextPassage, needs_token=True)
    async def show_passage(request: messages.PassageRequest, size: int) -> bytes:
        """Show a passage again, or the next one, with its marks."""
        return await run(lambda: messages.NextPassage(session.show(request.key)))

    @routes.post("/marks", messages.Marking, messages.Marked, needs_token=True)
    async def draw_marks(marking: messages.Marking, size: int) -> bytes:
        """Draw a passage with other marks. Nothing is stored."""
        return await run(lambda: session.mark(marking))

    @routes.post("/decide", messages.Decision, messages.NextPassage, needs_token=True)
    async def decide(decision: messages.Decision, size: int) -> bytes:
        """Store a decision, and show the next passage. The answer is 409 if the revision is out of date."""
        try:
            return await run(lambda: session.decide(decision))
        except ChangedElsewhere as error:
            raise HTTPException(409, str(error)) from None

    @routes.post("/earlier", messages.SearchQuery, messages.EarlierPassages, needs_token=True)
    async def search_earlier(query: messages.SearchQuery, size: int) -> bytes:
        """Find passages that are decided."""
        return await run(lambda: find_earlier(session.store.records, query, session.palette))

    @routes.post("/names/search", messages.SearchQuery, list[messages.FoundName], needs_token=True)
    async def search_lists(query: messages.SearchQuery, size: int) -> bytes:
        """Find entries with an ID, those of the label first."""
        return encode(await asyncio.to_thread(search_names, session.tagger, query))

    @routes.get("/progress", messages.NoOptions, messages.LabellingProgress, needs_token=True)
    async def show_progress(_: messages.NoOptions, size: int) -> bytes:
        """The counts, the learning curve and the state of training."""
        return await run(session.progress)

    @routes.post("/save", messages.NoOptions, messages.LabellingProgress, needs_token=True)
    async def save_model(_: messages.NoOptions, size: int) -> bytes:
        """Save the newest model beside the labels."""
        await run(session.save)
        return await run(session.progress)

    return app
