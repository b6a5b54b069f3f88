"""Polite fetching from one host: robots.txt (RFC 9309), pauses and Retry-After."""

import asyncio
import logging
import time
from collections.abc import Callable, Container, Mapping
from email.utils import mktime_tz, parsedate_tz
from urllib.parse import urljoin

from scrapy.exceptions import DownloadCancelledError, IgnoreRequest
from scrapy.http import Response

from namelore.harvest.crawl.download import Download, page_request
from namelore.harvest.crawl.robots import Robots
from namelore.harvest.crawl.scope import clean_url, host_of
from namelore.harvest.crawl.settings import CrawlSettings

logger = logging.getLogger(__name__)

MOST_REDIRECTS = 10
_TRIES = 3
_FIRST_BACKOFF = 0.5
_FAILURES_IN_A_ROW = 10
_LONGEST_WAIT = 600
_LEAST_ROBOTS_BYTES = 2_000_000
"""How much of a robots.txt is read however low --max-size is. RFC 9309 asks for 500 KiB."""
_ROBOTS_SECONDS = 24 * 3600


class Refused(Exception):
    """A page that cannot be had, and why."""

    def __init__(self, reason: str, *, for_now: bool = False) -> None:
        super().__init__(reason)
        self.for_now = for_now
        """Whether a later run should try again."""


class Forbidden(Refused):
    """A page that robots.txt keeps the crawler from requesting."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason, for_now=True)


class Unusable(Refused):
    """An answer that may only stand in for the page, such as an empty one."""


class HostClosed(Exception):
    """The reason for leaving a host until a later run."""


def header(response: Response, name: str) -> str:
    return (response.headers.get(name) or b"").decode(errors="replace").strip()


def location(response: Response) -> str | None:
    """Where a redirect leads, as written."""
    return header(response, "Location") or None if 300 <= response.status < 400 else None


def redirect_target(written: str, base: str, allowed: Container[str]) -> str:
    """The clean URL that a redirect leads to. Raises Unusable unless it is on an allowed host."""
    if not (url := clean_url(written, base)):
        raise Unusable("redirects to something that is not a web address")
    if host_of(url) not in allowed:
        raise Unusable(f"redirects to another host. To allow it, add --host {host_of(url)}")
    return url


class Host:
    """Fetches from one host, one request at a time."""

    def __init__(
        self,
        download: Download,
        settings: CrawlSettings,
        not_before: float,
        remember_pause: Callable[[float], None],
        allowed: Mapping[str, "Host"],
    ) -> None:
        self._download, self._settings, self._allowed = download, settings, allowed
        self._turn = asyncio.Lock()  # Another host's robots.txt may redirect to this one.
        self._not_before, self._remember_pause = not_before, remember_pause
        self._answered = 0.0
        self._delay = settings.delay
        self._failures = 0
        self._robots: dict[str, Robots | str] = {}
        self._robots_expire = 0.0

    async def fetch(self, url: str) -> Response:
        """A page or a redirect. Raises Refused or HostClosed."""
        if self._failures >= _FAILURES_IN_A_ROW:
            raise HostClosed(f"{self._failures} pages in a row have failed")
        if not (await self.robots(url)).allows(url):
            raise Forbidden("forbidden by robots.txt")
        response = await self._fetch_with_retries(url, self._settings.max_bytes)
        if response.status >= 300 and not location(response):
            raise Refused(f"HTTP {response.status}", for_now=response.status not in (404, 410))
        return response

    async def robots(self, url: str) -> Robots:
        """The rules for a URL. A site without any allows all, and one whose rules fail to load, nothing."""
        if time.time() > self._robots_expire:
            self._robots, self._robots_expire = {}, time.time() + _ROBOTS_SECONDS
        address = urljoin(url, "/robots.txt")
        if address not in self._robots:
            try:
                self._robots[address] = await self._read_robots(address)
            except Refused as error:
                self._robots[address] = f"{address} cannot be read: {error}"
        rules = self._robots[address]
        if isinstance(rules, str):
            raise Forbidden(rules)
        return rules

    async def _read_robots(self, url: str) -> Robots:
        """Follow redirects to any allowed host. The rules at their end are this host's."""
        most_bytes = max(self._settings.max_bytes, _LEAST_ROBOTS_BYTES)
        for _ in range(MOST_REDIRECTS):
            response = await self._allowed[host_of(url)]._fetch_with_retries(url, most_bytes, cut=True)
            if not (written := location(response)):
                body = response.body if response.status < 300 else b""
                if len(body) > most_bytes:
                    logger.warning(
                        "%s: only its first %g MB are read (see --max-size).", url, most_bytes / 1e6
                    )
                    body = body[:most_bytes].rpartition(b"\n")[0]  # Half a rule would match other paths.
                rules = Robots(body, self._settings.user_agent)
                self._delay = max(self._delay, rules.delay)
                return rules
            url = redirect_target(written, url, self._allowed)
        raise Refused("too many redirects")

    async def _fetch_with_retries(self, url: str, most_bytes: int, *, cut: bool = False) -> Response:
        """An answer that is not a passing fault, after a few tries."""
        async with self._turn:
            return await self._try_repeatedly(url, most_bytes, cut)

    async def _try_repeatedly(self, url: str, most_bytes: int, cut: bool) -> Response:
        for attempt in range(_TRIES):
            await self._wait_turn(_FIRST_BACKOFF * attempt**2)
            try:
                response = await self._download(
                    page_request(url, self._settings.user_agent, most_bytes, cut=cut)
                )
            except (DownloadCancelledError, IgnoreRequest):
                raise Refused(f"larger than {most_bytes / 1e6:g} MB (see --max-size)") from None
            except Exception as error:  # Scrapy passes on whatever its HTTP client and decoders raise.
                fault = " ".join(str(error).split()) or type(error).__name__
                if "CERTIFICATE_VERIFY_FAILED" in fault:
                    cause = fault.partition("certificate verify failed: ")[2].partition(" (_ssl")[0]
                    advice = "If a private authority signed it, name its certificate in SSL_CERT_FILE"
                    raise Refused(
                        f"the TLS certificate is not trusted ({cause}). {advice}", for_now=True
                    ) from None
                continue
            finally:
                self._answered = time.time()
            if pause := _retry_after(response):
                self._not_before = self._answered + pause
                self._remember_pause(self._not_before)
            if response.status not in (408, 429) and response.status < 500:
                self._failures = 0
                return response
            fault = f"HTTP {response.status}"
        self._failures += 1
        raise Refused(fault, for_now=True)

    async def _wait_turn(self, backoff: float) -> None:
        asked = self._not_before - time.time()
        if asked > _LONGEST_WAIT:
            raise HostClosed(f"it asks, by Retry-After, to be left alone for {asked / 60:,.0f} minutes")
        wait = max(asked, self._answered + max(self._delay, backoff) - time.time())
        if wait > 20:
            logger.info("Waiting %.0f seconds before the next request.", wait)
        await asyncio.sleep(wait)


def _retry_after(response: Response) -> float:
    """The seconds that a response asks for. A date is taken by the server's own clock."""
    value = header(response, "Retry-After")
    if value.replace(".", "", 1).isdecimal():
        return min(float(value), 1e9)
    until, now = parsedate_tz(value), parsedate_tz(header(response, "Date"))
    try:
        return mktime_tz(until) - (mktime_tz(now) if now else time.time()) if until else 0
    except (ValueError, OverflowError):
        return 0
