"""What to crawl, and how fast."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from namelore.core.errors import NameloreError


@dataclass(frozen=True)
class CrawlSettings:
    """The options of `namelore crawl`."""

    hosts: Sequence[str] = ()
    """Hosts to allow besides those of the start URLs, with the port if it is not the usual one."""
    categories: Sequence[str] = ()
    """An article is saved only if it has one of these categories."""
    include: Sequence[str] = ()
    """Regular expressions. An article is saved only if one is found in its URL."""
    exclude: Sequence[str] = ()
    """Regular expressions. A URL in which one is found is never fetched."""
    depth: int = 3
    """How many links may lead from a start page to an article."""
    min_length: int = 100
    """The fewest characters in an article."""
    max_size: float = 10.0
    """The most megabytes in a page, feed or sitemap, packed or unpacked."""
    max_pages: int = 10_000
    """The most pages to fetch in one run."""
    max_articles: int | None = None
    """The most articles in the output, those of earlier runs included."""
    delay: float = 1.0
    """Seconds between a host's answer and the next request to it."""
    timeout: float = 60.0
    """The seconds to wait for an answer."""
    user_agent: str = "namelore"

    def __post_init__(self) -> None:
        for name in ("hosts", "categories", "include", "exclude"):
            given = getattr(self, name)
            object.__setattr__(self, name, (given,) if isinstance(given, str) else tuple(given))
        least = {"depth": 0, "min_length": 0, "delay": 0, "max_pages": 1, "max_articles": 1}
        for name, limit in (least | {"max_size": 0.001, "timeout": 0.001}).items():
            if (value := getattr(self, name)) is not None and not limit <= value < 1e12:
                raise NameloreError(f"--{name.replace('_', '-')} is {value}. Give a number from {limit} up.")
        for pattern in (*self.include, *self.exclude):
            try:
                re.compile(pattern)
            except re.error as error:
                raise NameloreError(
                    f'"{pattern}" is not a regular expression ({error}). Try a part of a URL, like /sport/.'
                ) from None

    @property
    def max_bytes(self) -> int:
        return int(self.max_size * 1e6)

    @property
    def selection(self) -> str:
        """The settings that decide what is kept of a page. When they change, pages must be seen again."""
        chosen = sorted(self.hosts), sorted(self.categories), sorted(self.include), sorted(self.exclude)
        return repr((*chosen, self.depth, self.min_length, self.max_bytes))
