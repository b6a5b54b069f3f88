"""Routes whose bodies msgspec reads and describes.

They are plain Starlette routes, because FastAPI's dependencies and validation cost more than tagging a
sentence does.
"""

import logging
import secrets
import traceback
from collections.abc import Awaitable, Callable
from typing import Any, TypeAlias

import msgspec
from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException

from namelore.core.errors import NameloreError
from namelore.server.edits import NotSaved
from namelore.server.intake import Admission, Intake, Limits, discard_body
from namelore.server.messages import Problem

log = logging.getLogger(__name__)

Handler: TypeAlias = Callable[[Any, int], Awaitable[bytes]]
"""From a decoded body or query, and the body's size in bytes, to the JSON of the answer."""
_Reader: TypeAlias = Callable[[Request, bytes], Any]

JSON = "application/json"
_PROBLEMS = {
    408: "The body came too slowly.",
    413: "The body is too large.",
    422: "The request is not what the schema describes, or holds no valid name or edit.",
    503: "The queue is full, or the edit could not be stored.",
}


def check_token(token: str) -> None:
    if not token or not token.isascii() or not token.isprintable() or " " in token:
        raise NameloreError("The token must be ASCII letters, digits or punctuation. Choose another.")


class Routes:
    def __init__(self, app: FastAPI, limits: Limits, token: str) -> None:
        self._app, self._intake = app, Intake(limits)
        self._token = token.encode()
        self._schemas: dict[str, Any] = {}
        self._paths: dict[str, Any] = {}
        describe = app.openapi

        def openapi() -> dict[str, Any]:
            bearer = {"token": {"type": "http", "scheme": "bearer"}}
            described, components = describe(), {"schemas": self._schemas, "securitySchemes": bearer}
            return described | {"paths": self._paths | described["paths"], "components": components}

        app.openapi = openapi  # type: ignore[method-assign]

    def content(self, kind: Any) -> dict[str, Any]:
        """The OpenAPI description of a JSON body."""
        (schema,), parts = msgspec.json.schema_components([kind], ref_template="#/components/schemas/{name}")
        self._schemas |= parts
        return {"content": {JSON: {"schema": schema}}}

    def post(
        self, path: str, body: Any, answer: Any, needs_token: bool = False
    ) -> Callable[[Handler], Handler]:
        decode = msgspec.json.Decoder(body).decode

        def read(request: Request, data: bytes) -> Any:
            try:
                return decode(data.removeprefix(b"\xef\xbb\xbf"))
            except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
                raise NameloreError(
                    f"{error!s:.300}. Send UTF-8 JSON as /openapi.json describes it."
                ) from None

        takes = {"requestBody": {"required": True, **self.content(body)}}
        return self._route("post", path, read, takes, answer, needs_token)

    def get(
        self, path: str, query: type[msgspec.Struct], answer: Any, needs_token: bool = False
    ) -> Callable[[Handler], Handler]:
        def read(request: Request, data: bytes) -> Any:
            try:
                return msgspec.convert(dict(request.query_params), query, strict=False)
            except msgspec.ValidationError as error:
                raise NameloreError(f"{error!s:.300}. Send a query as /openapi.json describes it.") from None

        fields = msgspec.json.schema(query)["$defs"][query.__name__]["properties"]
        takes = {"parameters": [{"name": key, "in": "query", "schema": kind} for key, kind in fields.items()]}
        return self._route("get", path, read, takes, answer, needs_token)

    def _route(
        self, method: str, path: str, read: _Reader, takes: dict[str, Any], answer: Any, needs_token: bool
    ) -> Callable[[Handler], Handler]:
        problems = _PROBLEMS | ({401: "The token is missing or wrong."} if needs_token else {})
        responses = {"200": {"description": "Done.", **self.content(answer)}}
        responses |= {
            str(code): {"description": why, **self.content(Problem)} for code, why in problems.items()
        }
        operation = takes | {"responses": responses, "security": [{"token": []}] if needs_token else []}

        def register(handler: Handler) -> Handler:
            async def endpoint(request: Request) -> Response:
                try:
                    if needs_token:
                        self._check_token(request)
                    with Admission(self._intake) as admission:
                        answer = await _run(handler, read, request, await admission.read(request))
                except HTTPException as refusal:
                    if refusal.status_code != 408:
                        await discard_body(request, self._intake.limits)
                    raise
                return Response(answer, media_type=JSON)

            self._app.router.add_route(path, endpoint, [method.upper()])
            self._paths[path] = {
                method: {"operationId": handler.__name__, "summary": handler.__doc__, **operation}
            }
            return handler

        return register

    def _check_token(self, request: Request) -> None:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not secrets.compare_digest(given.encode("latin-1"), self._token):
            detail = 'This needs the server\'s token, as "Authorization: Bearer TOKEN".'
            raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})


async def _run(handler: Handler, read: _Reader, request: Request, body: bytes) -> bytes:
    try:
        return await handler(read(request, body), len(body))
    except HTTPException:
        raise
    except NotSaved as error:
        log.error("%s", error)
        raise HTTPException(
            503, "The edit could not be stored, and was not made. See the server's log."
        ) from None
    except NameloreError as error:
        raise HTTPException(422, str(error)) from None
    except Exception as error:
        # An exception's message may quote the request, so only its kind and its frames are logged.
        log.error("%s in:\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
        raise HTTPException(500, "The server failed. Its log says where.") from None
