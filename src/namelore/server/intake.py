"""Admission control: the limits on requests, and reading a body within them."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

from namelore.server.batching import SHORT


@dataclass(frozen=True)
class Limits:
    body: int = 5_000_000
    """Bytes in one request."""
    requests: int = 1024
    """Requests being read, waiting or being answered."""
    long_bodies: int = 10
    """Together, requests that are not short may hold the bytes of this many of the largest."""
    upload_seconds: float = 30


def busy() -> HTTPException:
    return HTTPException(503, "The server's queue is full. Try again shortly.", {"Retry-After": "1"})


async def discard_body(request: Request, limits: Limits) -> None:
    """Read the body before a refusal closes the connection. Else the client sees only a broken pipe."""
    headers = request.headers
    if "close" in headers.get("connection", "").lower() and "expect" not in headers:
        with suppress(TimeoutError, ClientDisconnect, RuntimeError):  # The last, if it was all read.
            async with asyncio.timeout(limits.upload_seconds):
                async for _ in request.stream():
                    pass


class Intake:
    """The count of what the server holds. For the event loop only."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.requests = self.long_bytes = 0


class Admission:
    """One request's share of the limits, held for a `with` block."""

    def __init__(self, intake: Intake) -> None:
        self._intake, self._held = intake, 0

    def __enter__(self) -> "Admission":
        if self._intake.requests >= self._intake.limits.requests:
            raise busy()
        self._intake.requests += 1
        return self

    def __exit__(self, *_: object) -> None:
        self._intake.requests -= 1
        self._intake.long_bytes -= self._held

    async def read(self, request: Request) -> bytes:
        """The body, refused as soon as it is known to be too large."""
        limits = self._intake.limits
        if int(request.headers.get("content-length", 0)) > limits.body:
            raise self._too_large()
        chunks, size = [], 0
        try:
            async with asyncio.timeout(limits.upload_seconds):
                async for chunk in request.stream():
                    chunks.append(chunk)
                    self._hold(size := size + len(chunk))
        except (TimeoutError, ClientDisconnect):
            raise HTTPException(408, f"The body did not arrive within {limits.upload_seconds:g} s.") from None
        return b"".join(chunks)

    def _hold(self, size: int) -> None:
        intake = self._intake
        if size > intake.limits.body:
            raise self._too_large()
        if size > SHORT:
            intake.long_bytes += size - self._held
            self._held = size
            if intake.long_bytes > intake.limits.long_bodies * intake.limits.body:
                raise busy()

    def _too_large(self) -> HTTPException:
        limit = self._intake.limits.body
        return HTTPException(413, f"The body is over {limit:,} bytes. Send less, or raise --max-body.")
