"""Feeds and sitemaps: documents that list other pages."""

import codecs
import gzip
import io
import re
import time
import zlib
from collections.abc import Iterator

import feedparser
import msgspec
from lxml import etree
from scrapy.http import Response
from w3lib.encoding import html_to_unicode

from namelore.harvest.crawl.host import Refused, header

# Many sitemaps leave the & of a query unescaped, and the parser would drop it and the next word.
_BARE_AMPERSAND = re.compile(rb"(<!\[CDATA\[.*?(?:\]\]>|\Z))|&(?!#?\w+;|\0)", re.DOTALL)
_DAY = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")


class Hints(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a feed or a news sitemap says of an article."""

    title: str | None = None
    date: str | None = None
    categories: tuple[str, ...] = ()


class Listing(msgspec.Struct):
    """Addresses as written, which may be relative."""

    pages: list[tuple[str, Hints]] = []
    sitemaps: list[str] = []


def read_listing(response: Response, most_bytes: int) -> Listing | None:
    """Read RSS, Atom or a sitemap, known by content since servers mislabel them. None for anything else."""
    body = _unpacked(response.body, most_bytes).removeprefix(codecs.BOM_UTF8).lstrip()
    escaped = _BARE_AMPERSAND.sub(lambda found: found[1] or b"&amp;", body)
    try:
        root = etree.fromstring(escaped, etree.XMLParser(recover=True, resolve_entities=False))
    except etree.XMLSyntaxError:
        root = None
    kind = "" if root is None else str(root.tag).rpartition("}")[2].lower()
    if kind in ("rss", "rdf", "feed"):
        return Listing(pages=list(_feed_entries(body, response)))
    if kind == "sitemapindex":
        return Listing(sitemaps=[_address(entry) for entry in root.iterfind("{*}sitemap")])
    if kind == "urlset":
        return Listing(pages=[(_address(entry), _news(entry)) for entry in root.iterfind("{*}url")])
    # The sitemap protocol's plain text form. Lists that people keep have comments too.
    lines = [line for line in map(str.strip, html_to_unicode("charset=utf-8", body)[1].splitlines()) if line]
    addresses = [line for line in lines if not line.startswith("#")]
    if addresses and addresses[0].lower().startswith(("http://", "https://")):
        return Listing(pages=[(address, Hints()) for address in addresses])
    return None


def _unpacked(body: bytes, most_bytes: int) -> bytes:
    if not body.startswith(b"\x1f\x8b"):
        return body
    try:
        body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(most_bytes + 1)
    except (OSError, EOFError, zlib.error):
        raise Refused("a damaged gzip file", for_now=True) from None
    if len(body) > most_bytes:
        raise Refused(f"larger than {most_bytes / 1e6:g} MB (see --max-size)")
    return body


def _feed_entries(body: bytes, response: Response) -> Iterator[tuple[str, Hints]]:
    # Given as a stream, since feedparser would take bytes for a file's name.
    headers = {"content-type": header(response, "Content-Type"), "content-location": response.url}
    for entry in feedparser.parse(io.BytesIO(body), response_headers=headers).entries:
        if link := entry.get("feedburner_origlink") or entry.get("link"):
            moment = entry.get("published_parsed") or dict.get(entry, "updated_parsed")
            tags = (tag.get("label") or tag.get("term") for tag in entry.get("tags", ()))
            date = time.strftime("%Y-%m-%d", moment) if moment else None
            yield link, Hints(entry.get("title") or None, date, tuple(filter(None, tags)))


def _address(entry: etree._Element) -> str:
    return str(entry.findtext("{*}loc") or entry.text or "")


def _news(entry: etree._Element) -> Hints:
    title, date = (
        entry.findtext(f"{{*}}news/{{*}}{name}", "").strip() for name in ("title", "publication_date")
    )
    return Hints(title or None, date[:10] if _DAY.match(date) else None)
