"""Web pages: the article in one, if it holds one, and its links."""

import hashlib
import re
from collections import Counter
from urllib.parse import urlsplit

import msgspec
import trafilatura
from scrapy.http import HtmlResponse
from scrapy.linkextractors import LinkExtractor
from trafilatura.settings import Document

from namelore.harvest.crawl.listings import Hints
from namelore.harvest.crawl.scope import clean_url, host_of, url_key

_LINKS = LinkExtractor()
_FEEDS = "//link[contains(@type, 'rss+xml') or contains(@type, 'atom+xml')]/@href"
_SECTIONS = (
    "//meta[@property='article:section' or @name='article:section' or @itemprop='articleSection'"
    " or @name='section' or @name='page.section' or @name='page.subsection' or @name='category']/@content"
)
_CRUMBS = "[class*=breadcrumb] a, .news_path a"
_HEADINGS = "self::h1 or self::h2 or self::h3 or self::h4"
_HEADLINES = f"//a[(ancestor::* | descendant::*)[{_HEADINGS}] or string-length(normalize-space()) > 25]"
_BLOCKS = (
    f"//body/descendant-or-self::*[p or br][count(*[{_HEADINGS}][a] | a[*[{_HEADINGS}]]) < 2]"
    f" | //article[count(.//p) > 2 * count(.//a[(ancestor::* | descendant::*)[{_HEADINGS}]])]"
)
_WORD = re.compile(r"\w+")
_SHORT_CHARACTERS = 400


class Article(msgspec.Struct):
    """One record of the output."""

    id: str
    url: str
    title: str | None
    date: str | None
    category: str | None
    text: str

    @property
    def is_short(self) -> bool:
        """Whether it is short enough to be a notice, such as "back soon", that stands in for the article."""
        return len(self.text) < _SHORT_CHARACTERS


def digest(text: str) -> str:
    """A short name for a text, whatever its spacing."""
    return hashlib.blake2b(" ".join(text.split()).encode(), digest_size=10).hexdigest()


def page_links(page: HtmlResponse) -> list[str]:
    """The addresses that a page links to, less pictures, documents and other media."""
    return [link.url for link in _LINKS.extract_links(page)]


def page_feeds(page: HtmlResponse) -> list[str]:
    """The addresses of the feeds that a page announces."""
    return page.xpath(_FEEDS).getall()


def read_article(page: HtmlResponse, hints: Hints, min_length: int) -> tuple[Article, list[str]] | None:
    """The page's article and all of its categories. None for an index page, or one with little text."""
    found = trafilatura.bare_extraction(
        page.text,
        url=page.url,
        include_comments=False,
        with_metadata=True,
        date_extraction_params={"original_date": True, "extensive_search": False},
    )
    if not isinstance(found, Document) or not found.text:
        return None
    prose = _unlinked_length(page, found.text)
    is_announced = bool(hints.title) or any(word in (found.pagetype or "") for word in ("article", "posting"))
    if prose < max(min_length, 1) or ((_is_root(page.url) or not is_announced) and _is_index(page, prose)):
        return None

    crumbs = [a for a in page.css(_CRUMBS) if not _is_root(clean_url(a.attrib.get("href", ""), page.url))]
    categories = _tidy(
        *page.xpath(_SECTIONS).getall(),
        *hints.categories,
        *(crumb.xpath("string()").get("") for crumb in crumbs),
        *(found.categories or ()),
    )
    title = found.title or " ".join((hints.title or "").split()) or None
    # Some sites give many pages one canonical link and title, so the archive compares their texts too.
    canonical = clean_url(page.xpath("//link[@rel='canonical']/@href").get(""), page.url)
    if not canonical or _is_root(canonical) or host_of(canonical) != host_of(page.url):
        canonical = page.url
    identifier = digest(f"{url_key(canonical)} {title}")
    date = found.date or hints.date
    return Article(identifier, page.url, title, date, next(iter(categories), None), found.text), categories


def _unlinked_length(page: HtmlResponse, text: str) -> int:
    """Roughly how many characters of a text stand outside the page's links."""
    unlinked = " ".join(page.xpath("//text()[not(ancestor::a[@href])]").getall())
    shared = Counter(_WORD.findall(text)) & Counter(_WORD.findall(unlinked))
    return sum((len(word) + 1) * count for word, count in shared.items())


def _is_index(page: HtmlResponse, prose: int) -> bool:
    """Whether a page is a set of teasers: it links several headlines, and no one block holds its text."""
    if len(page.xpath(_HEADLINES)) < 3:
        return False
    own_text = "text() | (p | self::article//p)//text()[not(ancestor::a)]"
    texts = ("".join(block.xpath(own_text).getall()) for block in page.xpath(_BLOCKS))
    return max((len(" ".join(text.split())) for text in texts), default=0) < prose / 2


def _is_root(url: str | None) -> bool:
    return url is not None and urlsplit(url)[2:4] == ("/", "")


def _tidy(*names: str) -> list[str]:
    spaced = (" ".join(name.split()) for name in names)
    return list(dict.fromkeys(filter(None, spaced)))
