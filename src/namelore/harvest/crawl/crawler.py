"""The crawl: fetch each page, queue what it names, and save its article."""

import asyncio
import logging
import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from scrapy.http import HtmlResponse, Response, TextResponse

from namelore.core.errors import NameloreError
from namelore.core.files import FilePath, is_stream, suffix
from namelore.core.progress import progress
from namelore.harvest.crawl.archive import Archive, open_archive
from namelore.harvest.crawl.download import downloader
from namelore.harvest.crawl.frontier import CHILD_SITEMAP, Frontier, Page, State, open_frontier
from namelore.harvest.crawl.host import (
    MOST_REDIRECTS,
    Forbidden,
    Host,
    HostClosed,
    Refused,
    Unusable,
    location,
    redirect_target,
)
from namelore.harvest.crawl.listings import read_listing
from namelore.harvest.crawl.pages import digest, page_feeds, page_links, read_article
from namelore.harvest.crawl.scope import Scope, clean_url, host_of, url_key
from namelore.harvest.crawl.settings import CrawlSettings

logger = logging.getLogger(__name__)

_DEFAULTS = CrawlSettings()


@dataclass
class CrawlReport:
    """What one run did."""

    saved: int = 0
    total: int = 0
    """The articles in the output, those of earlier runs included."""
    pages: int = 0
    waiting: int = 0
    """The pages that another run would go on with."""
    skipped: Counter[str] = field(default_factory=Counter)
    """Pages that gave no article, by reason."""
    other_hosts: Counter[str] = field(default_factory=Counter)
    """The hosts, not allowed, that redirects, feeds and sitemaps pointed at."""
    other_categories: Counter[str] = field(default_factory=Counter)


def crawl(urls: str | Sequence[str], output: FilePath, settings: CrawlSettings = _DEFAULTS) -> CrawlReport:
    """Append the articles that start pages, feeds and sitemaps lead to, to a JSON Lines file.

    Called again with the same output, it goes on where it stopped, however it was stopped.
    """
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:  # A notebook has an event loop running in this thread.
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(crawl, urls, output, settings).result()

    scope = Scope([urls] if isinstance(urls, str) else urls, settings)
    if not is_stream(output) and suffix(output) not in (".jsonl", ".ndjson", ""):
        raise NameloreError(
            f"{output}: a crawl is written as JSON Lines. End the name in .jsonl or .jsonl.gz."
        )
    state = None if is_stream(output) else Path(f"{os.fspath(output)}.state")
    with open_frontier(state) as frontier, open_archive(output) as archive, progress("Articles") as advance:
        frontier.begin(repr((sorted(scope.starts), settings.selection)), archive.has)
        crawler = _Crawler(scope, settings, frontier, archive, advance)
        asyncio.run(crawler.run())
    _log_report(crawler.report, output)
    return crawler.report


class _Crawler:
    def __init__(
        self,
        scope: Scope,
        settings: CrawlSettings,
        frontier: Frontier,
        archive: Archive,
        advance: Callable[[float], None],
    ) -> None:
        self._scope, self._settings, self._frontier, self._archive = scope, settings, frontier, archive
        self._advance = advance
        self._has_started = False
        self._start_failures: list[str] = []
        self.report = CrawlReport()

    async def run(self) -> None:
        """Keep one request going to each host that has pages waiting, until none has or a cap is reached."""
        frontier = self._frontier
        frontier.add(Page(url, self._settings.depth, is_start=True) for url in self._scope.starts)
        async with downloader(self._settings) as download:
            hosts: dict[str, Host] = {}
            for name in self._scope.hosts:
                pause = partial(frontier.pause, name)
                hosts[name] = Host(download, self._settings, frontier.paused_until(name), pause, hosts)
            idle = dict(hosts)
            busy: dict[asyncio.Task[bool], tuple[str, Host]] = {}
            try:
                while True:
                    for name in list(idle):
                        if self._has_room() and (page := self._next(name)):
                            self.report.pages += 1
                            host = idle.pop(name)
                            busy[asyncio.create_task(self._visit(host, page))] = name, host
                    if not busy:
                        break
                    for task in (await asyncio.wait(busy, return_when=asyncio.FIRST_COMPLETED))[0]:
                        name, host = busy.pop(task)
                        if task.result():
                            idle[name] = host
            finally:
                for task in busy:
                    task.cancel()
        self.report.total, self.report.waiting = self._archive.count, frontier.waiting()
        if not self._has_started and (self._start_failures or not (self.report.total or self.report.waiting)):
            causes = " ".join(self._start_failures) or "Their redirects go in a circle or to an excluded URL."
            raise NameloreError(f"No start URL could be read. {causes}")
        for failure in self._start_failures:
            logger.warning("%s", failure)

    def _is_full(self) -> bool:
        return self._settings.max_articles is not None and self._archive.count >= self._settings.max_articles

    def _has_room(self) -> bool:
        return self.report.pages < self._settings.max_pages and not self._is_full()

    def _next(self, host: str) -> Page | None:
        """The host's next page, passing over saved articles whose links are not needed."""
        while (
            (page := self._frontier.first(host)) and not page.steps and self._archive.has(url_key(page.url))
        ):
            self._frontier.mark(page, State.DONE, url_key(page.url))
        return page

    async def _visit(self, host: Host, page: Page) -> bool:
        """Fetch and digest one page. False when the host is to be left alone."""
        try:
            response = await host.fetch(page.url)
            if page.is_start and page.steps and urlsplit(page.url)[2:4] == ("/", ""):
                sitemaps = (await host.robots(page.url)).sitemaps
                self._queue(page.url, (Page(url, CHILD_SITEMAP) for url in sitemaps))
            if not self._is_full():
                self._handle_response(self._frontier.current(page), response)
        except Refused as error:
            settled = State.DOUBTFUL if isinstance(error, Unusable) else State.DONE
            self._frontier.mark(page, State.FAILED if error.for_now else settled)
            self.report.pages -= isinstance(error, Forbidden)
            if page.is_start:
                self._start_failures.append(f"{page.url}: {error}.")
            elif not self.report.skipped[str(error)]:
                logger.info("%s: %s.", page.url, error)
            self.report.skipped[str(error)] += 1
        except HostClosed as error:
            note = f"{host_of(page.url)}: stopped, because {error}. Run the same command later to go on."
            if page.is_start:
                self._start_failures.append(note)
            else:
                logger.warning("%s", note)
            return False
        return True

    def _handle_response(self, page: Page, response: Response) -> None:
        if written := location(response):
            self._redirect(page, written, is_permanent=response.status in (301, 308))
            return
        if listing := read_listing(response, self._settings.max_bytes):
            listed = [Page(url, 0, hints) for url, hints in listing.pages]
            self._queue(page.url, listed + [Page(url, CHILD_SITEMAP) for url in listing.sitemaps])
            self._frontier.mark(page, State.LISTING)
        elif isinstance(response, HtmlResponse):
            if page.steps > 0:
                links = [Page(url, page.steps - 1) for url in page_links(response)]
                feeds = [Page(url, page.steps) for url in page_feeds(response)] if page.is_start else []
                self._queue(page.url, feeds + links, note_hosts=False)
            self._save(page, response)
        else:
            may_be_notice = isinstance(response, TextResponse) or not response.body
            raise (Unusable if may_be_notice else Refused)("not a web page, feed or sitemap")
        self._has_started |= page.is_start

    def _redirect(self, page: Page, written: str, is_permanent: bool) -> None:
        """Queue the target, so that it meets the same checks as any other address."""
        if (url := clean_url(written, page.url)) and host_of(url) not in self._scope.hosts:
            self.report.other_hosts[host_of(url)] += 1
        url = redirect_target(written, page.url, self._scope.hosts)
        if page.redirects >= MOST_REDIRECTS or url == page.url:
            raise Unusable("too many redirects")
        target = page._replace(url=url, redirects=page.redirects + 1)
        if url_key(url) == url_key(page.url):
            self._frontier.respell(target)
        else:
            self._queue(page.url, [target])
            self._frontier.mark(page, State.DONE if is_permanent else State.DOUBTFUL)

    def _queue(self, base: str, pages: Iterable[Page], note_hosts: bool = True) -> None:
        wanted = []
        for page in pages:
            url = clean_url(page.url, base)
            if not url or self._scope.excludes(url):
                continue
            if host_of(url) not in self._scope.hosts:
                if note_hosts:
                    self.report.other_hosts[host_of(url)] += 1
            elif page.steps or page.is_start or self._scope.includes(url):
                wanted.append(page._replace(url=url))
        self._frontier.add(wanted)

    def _save(self, page: Page, response: HtmlResponse) -> None:
        state, text_digest, skipped = State.DONE, None, ""
        if not (found := read_article(response, page.hints, self._settings.min_length)):
            state, skipped = State.LISTING if page.steps > 0 else State.DOUBTFUL, "not an article"
        elif not self._scope.includes(page.url):
            skipped = "URL not included"
        elif not self._scope.wants(found[1]):
            state, skipped = State.DONE if found[1] else State.DOUBTFUL, "another category"
            self.report.other_categories[found[0].category or "(none)"] += 1
        else:
            text_digest = digest(found[0].text)
            if self._archive.add(found[0]):
                self.report.saved += 1
                self._advance(1)
            else:
                skipped = "already saved"
            # One text at several addresses is a copy, or a notice that the site shows in place of each.
            if (skipped or found[0].is_short) and not self._archive.has(url_key(page.url)):
                state = State.DOUBTFUL
        if skipped:
            self.report.skipped[skipped] += 1
        self._frontier.mark(page, state, text_digest)


def _log_report(report: CrawlReport, output: FilePath) -> None:
    figures = f"{report.pages:,}", f"{report.saved:,}", f"{report.total:,}"
    logger.info("%s: pages tried: %s; new articles: %s; articles in all: %s.", output, *figures)
    for what, counts in [
        ("Pages that gave no article", report.skipped),
        ("Hosts not followed (allow one with --host)", report.other_hosts),
        ("Categories left out", report.other_categories),
    ]:
        if counts:
            logger.info("%s: %s.", what, "; ".join(f"{name} ({n:,})" for name, n in counts.most_common(8)))
    if report.waiting:
        logger.info("Pages still waiting: %s. Run again to go on, or raise the cap.", f"{report.waiting:,}")
