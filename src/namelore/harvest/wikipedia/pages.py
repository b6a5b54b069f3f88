"""Scanning the articles of a MediaWiki XML dump for links, redirects and infoboxes."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from xml.etree import ElementTree

from namelore.core.errors import NameloreError
from namelore.core.files import FilePath
from namelore.core.workers import ordered_map
from namelore.harvest.wikipedia import wikitext
from namelore.harvest.wikipedia.dumps import cut_short, pieces
from namelore.harvest.wikipedia.mapping import Mapping

_CLOSING = b"</mediawiki>"
_REDIRECT = re.compile(r"\s*#REDIRECT\s*:?\s*\[\[([^\]|]+)", re.IGNORECASE)


@dataclass(frozen=True)
class Site:
    """What a dump's header says of its wiki."""

    name: str
    """As Wikidata knows it, such as `fawiki`. Empty if the header does not say."""
    capitalises: bool
    category_words: frozenset[str]


@dataclass
class Scan:
    """What one piece of a dump holds."""

    articles: list[tuple[str, str | None]] = field(default_factory=list)
    """Title, and the label that the page's infobox or categories give."""
    redirects: list[tuple[str, str]] = field(default_factory=list)
    links: list[tuple[str, str, int]] = field(default_factory=list)
    """Target, anchor text and count."""
    unmapped: Counter[str] = field(default_factory=Counter)
    """The infoboxes that gave no label."""


class PageDump:
    """A pages-articles dump, to be read once. Making one reads and checks its header."""

    def __init__(self, path: FilePath, workers: int) -> None:
        self._path, self._workers = path, workers
        rest = pieces(path, b"</page>", workers)
        header, tag, pages = next(rest).partition(b"<page>")
        if b"<mediawiki" not in header[:1000]:
            raise NameloreError(
                f"{path}: not a MediaWiki dump in UTF-8. Give a pages-articles file from "
                "dumps.wikimedia.org, with its ending: .xml, .xml.bz2 or .xml.gz."
            )
        root = _parse(path, header.rstrip().removesuffix(_CLOSING) + _CLOSING)
        category = root.findtext(".//{*}namespace[@key='14']", "")
        self.site = Site(
            name=root.findtext(".//{*}dbname", ""),
            capitalises=root.findtext(".//{*}case") != "case-sensitive",
            category_words=frozenset({"category", category.casefold()} - {""}),
        )
        self._rest = itertools.chain([tag + pages if tag else _CLOSING * (_CLOSING in header)], rest)

    def pieces(self) -> Iterator[bytes]:
        """Runs of whole pages. Raises at the end if the dump does not close."""
        piece = next(self._rest)
        for following in self._rest:
            yield piece
            piece = following
        if piece.strip() != _CLOSING:
            raise cut_short(self._path, "its last page is not followed by </mediawiki>")

    def scans(self, mapping: Mapping) -> Iterator[Scan]:
        """Scan the pieces on all the workers."""
        scan = partial(_scan, self._path, self.site, mapping)
        return ordered_map(scan, self.pieces(), self._workers, processes=True)


def _parse(path: FilePath, xml: bytes) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(xml)
    except ElementTree.ParseError as error:
        # The parser's line numbers count from the start of the piece, so name the page instead.
        before = b"\n".join(xml.split(b"\n")[: error.position[0]])
        titles = re.findall(rb"<title>([^<]*)</title>", before)
        place = f'at the page "{titles[-1].decode(errors="replace")}"' if titles else "near a page's start"
        raise cut_short(path, f"XML {str(error).partition(':')[0]} {place}") from None


def articles(path: FilePath, piece: bytes) -> Iterator[tuple[str, str | None, str]]:
    """The title, redirect target and latest wikitext of each page in the main namespace."""
    for page in _parse(path, b"<pages>" + piece + b"</pages>"):
        if page.findtext("ns", "0") == "0":
            text = page.findtext("revision[last()]/text", "")
            redirect = page.find("redirect")
            target = None if redirect is None else redirect.get("title")
            # The title attribute leaves out the section, which only the text gives.
            written = _REDIRECT.match(text) if target is None else re.search(r"\[\[([^\]|]+)", text)
            if written and (target is None or "#" in written[1]):
                target = written[1]
            yield wikitext.page_title(page.findtext("title", ""), capitalise=False), target, text


def _scan(path: FilePath, site: Site, mapping: Mapping, piece: bytes) -> Scan:
    scan = Scan()
    written: Counter[tuple[str, str, str]] = Counter()
    for title, redirect, text in articles(path, piece):
        if redirect is not None:
            scan.redirects.append((title, wikitext.page_title(redirect, site.capitalises)))
            continue
        text = wikitext.visible(text)
        links = wikitext.links(text)
        written.update(links)
        label, infobox = mapping.by_infobox(wikitext.lead_templates(text))
        label = label or mapping.by_categories(_categories(links, site))
        scan.articles.append((title, label))
        if infobox and not label:
            scan.unmapped[infobox] += 1
    for (target, shown, after), count in written.items():
        trail = after if after.islower() else ""  # A reader sees the ending of [[Oslo]]s as part of the link.
        if anchor := wikitext.anchor_text((shown or target.lstrip(": ").replace("_", " ")) + trail):
            scan.links.append((wikitext.page_title(target, site.capitalises), anchor, count))
    return scan


def _categories(links: list[tuple[str, str, str]], site: Site) -> Iterator[str]:
    for target, *_ in links:
        prefix, colon, name = target.partition(":")
        if colon and prefix.strip().casefold() in site.category_words:
            yield name
