"""Speed and link agreement of `namelore names wikipedia`, against mwparserfromhell.

    python benchmarks/wikipedia.py DATA

DATA/wikipedia holds MediaWiki XML dumps. Times are CPU seconds on one core. namelore's cover the whole
job, from the packed dump to the sorted names; mwparserfromhell's cover only parsing text already in memory.
"""

import argparse
import bz2
import gzip
import time
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import mwparserfromhell

from namelore.core.errors import NameloreError
from namelore.harvest.wikipedia import WikipediaSettings, wikipedia_names, wikitext


def article_texts(dump: Path) -> list[str]:
    with {".bz2": bz2.open, ".gz": gzip.open}.get(dump.suffix, open)(dump, "rb") as stream:
        pages = ElementTree.parse(stream).findall("{*}page")
    articles = [page for page in pages if page.findtext("{*}ns") == "0" and page.find("{*}redirect") is None]
    return [page.findtext("{*}revision/{*}text", "") for page in articles]


def to_articles(links: list[tuple[str, ...]]) -> Counter[tuple[str, str]]:
    """(target, text) pairs as written, less pictures and categories, which have a prefix and give no name."""
    return Counter((target.strip(), text.strip()) for target, text, *_ in links if ":" not in target)


def measure(dump: Path) -> list[float]:
    """Megabytes of wikitext, each side's seconds, each side's links, and the links that they share."""
    texts = article_texts(dump)
    start = time.process_time()
    try:
        list(wikipedia_names(dump, WikipediaSettings(workers=1)))
    except NameloreError as error:
        print(f"  ({error})")
    own_seconds = time.process_time() - start

    peer_seconds, own_links, peer_links, shared = 0.0, 0, 0, 0
    for text in texts:
        start = time.process_time()
        nodes = mwparserfromhell.parse(text).filter_wikilinks()
        peer_seconds += time.process_time() - start
        peer = to_articles([(str(node.title), str(node.text or "")) for node in nodes])
        own = to_articles(wikitext.links(wikitext.visible(text)))
        own_links += own.total()
        peer_links += peer.total()
        shared += (own & peer).total()
    megabytes = sum(len(text.encode()) for text in texts) / 1e6
    return [megabytes, own_seconds, peer_seconds, own_links, peer_links, shared]


def show(name: str, figures: list[float]) -> None:
    megabytes, own_seconds, peer_seconds, own_links, peer_links, shared = figures
    print(
        f"{name}: {megabytes:.2f} MB; namelore {own_seconds:.3f} s, mwparserfromhell {peer_seconds:.3f} s "
        f"({peer_seconds / own_seconds:.1f} times); {shared:,} shared: {shared / peer_links:.2%} of its "
        f"{peer_links:,} links, {shared / own_links:.2%} of namelore's {own_links:,}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    results = []
    for dump in sorted((parser.parse_args().data / "wikipedia").glob("*.xml*")):
        results.append(measure(dump))
        show(dump.name, results[-1])
    show("all", [sum(column) for column in zip(*results, strict=True)])


if __name__ == "__main__":
    main()
