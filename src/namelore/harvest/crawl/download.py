"""Scrapy's downloader, with everything switched off that would act on its own."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any, TypeAlias

from scrapy import Request, Spider, signals
from scrapy.crawler import AsyncCrawlerRunner
from scrapy.exceptions import StopDownload
from scrapy.http import Response

from namelore.harvest.crawl.settings import CrawlSettings

Download: TypeAlias = Callable[[Request], Awaitable[Response]]

_MIDDLEWARES = (
    "downloadtimeout.DownloadTimeoutMiddleware",
    "httpcompression.HttpCompressionMiddleware",
    "httpproxy.HttpProxyMiddleware",
)

_CUT_AFTER, _RECEIVED = "namelore_cut_after", "namelore_received"


def page_request(url: str, user_agent: str, most_bytes: int, *, cut: bool = False) -> Request:
    """A request whose download fails past `most_bytes`, or with `cut` stops there and keeps what it has."""
    headers = {"User-Agent": user_agent, "Accept": "*/*"}
    if not cut:
        return Request(url, headers=headers, meta={"download_maxsize": most_bytes})
    headers["Accept-Encoding"] = "identity"
    return Request(url, headers=headers, meta={"download_maxsize": 0, _CUT_AFTER: most_bytes})


def _stop_when_enough(data: bytes, request: Request) -> None:
    if most := request.meta.get(_CUT_AFTER):
        request.meta["download_maxsize"] = most  # Only unpacking reads it now, if the server packed anyway.
        request.meta[_RECEIVED] = request.meta.get(_RECEIVED, 0) + len(data)
        if request.meta[_RECEIVED] > most:
            raise StopDownload(fail=False)


@asynccontextmanager
async def downloader(settings: CrawlSettings) -> AsyncIterator[Download]:
    """Yield a function that sends exactly one request.

    Scrapy's own queue does not survive a kill, and its redirects and retries would not wait their turn.
    """
    opened, finished = asyncio.Event(), asyncio.Event()

    class Idle(Spider):
        name = "namelore"

        async def start(self) -> AsyncIterator[Any]:
            opened.set()
            await finished.wait()
            yield None

    runner = AsyncCrawlerRunner(
        {
            "TWISTED_REACTOR_ENABLED": False,  # A reactor could be started only once in a process.
            "EXTENSIONS_BASE": {},  # Two of them listen on a port.
            "SPIDER_MIDDLEWARES_BASE": {},
            "DOWNLOADER_MIDDLEWARES_BASE": {
                f"scrapy.downloadermiddlewares.{name}": order for order, name in enumerate(_MIDDLEWARES)
            },
            "DOWNLOAD_VERIFY_CERTIFICATES": True,
            "DOWNLOAD_MAXSIZE": settings.max_bytes,
            "DOWNLOAD_TIMEOUT": settings.timeout,
            "RESPONSE_MAX_ACTIVE_SIZE": 0,  # There is one response at a time for each host.
            "LOG_ENABLED": False,
            "LOG_INSTALL_ROOT_HANDLER": False,
        }
    )
    # Failures reach the caller as exceptions. Without a handler, Python would print Scrapy's notes too.
    silence = logging.NullHandler()
    logging.getLogger("scrapy").addHandler(silence)
    crawler = runner.create_crawler(Idle)
    crawler.signals.connect(_stop_when_enough, signals.bytes_received)
    running = runner.crawl(crawler)
    running.add_done_callback(lambda _: opened.set())
    try:
        await opened.wait()
        assert crawler.engine
        yield crawler.engine.download_async
    finally:
        finished.set()
        await runner.stop(mode="fast")
        await running
        logging.getLogger("scrapy").removeHandler(silence)
