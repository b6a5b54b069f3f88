"""Serving a page. Those of `serve` and `annotate` share the styles and scripts in `static/`."""

from importlib.resources import files

from fastapi import FastAPI, Response

from namelore.core.drawing.html import asset

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; img-src data:; "
    "style-src 'self' 'unsafe-inline'; form-action 'none'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}


def add_page(app: FastAPI, package: str) -> None:
    """Serve the files in a package's `static/` over the shared ones, with its `index.html` at `/`."""
    contents = {name: asset("namelore.core.drawing", name) for name in ("page.css", "text.css")}
    for owner in ("namelore.server", package):
        for file in files(owner).joinpath("static").iterdir():
            if file.name.rpartition(".")[2] in _TYPES:
                contents[file.name] = file.read_text(encoding="utf-8")

    def add(name: str, content: str) -> None:
        async def file() -> Response:
            return Response(content, media_type=_TYPES[name.rpartition(".")[2]], headers=_HEADERS)

        app.get("/" + name.removesuffix("index.html"), include_in_schema=False)(file)

    for name, content in contents.items():
        add(name, content)
