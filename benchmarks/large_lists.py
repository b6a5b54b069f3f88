"""Lookup with a million names beside ahocorasick-rs, and the index at one and ten million names.

Needs: pip install ahocorasick-rs. Times are CPU seconds on one core.
"""

import gzip
import statistics
import subprocess
import sys
import time

import ahocorasick_rs
import corpora

import namelore

BUILD = """
import resource, sys, time, namelore
namelore.load("lookup").names.remove("warm up")
began = time.process_time()
namelore.build_index(sys.argv[2:], sys.argv[1])
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM")).split()[1]
print(time.process_time() - began, int(peak) / 1024)
"""


def timed(work):
    began = time.process_time()
    return work(), time.process_time() - began


def build(index, lists):
    result = subprocess.run([sys.executable, "-c", BUILD, index, *lists], capture_output=True, check=True)
    return tuple(map(float, result.stdout.split()))


def peer_matches(automaton, labels, text):
    """Every match whose edges are no letter or digit, ignoring case as lookup does."""
    folded = f" {text.lower()} "
    found = automaton.find_matches_as_indexes(folded, overlapping=True)
    return [
        (a - 1, b - 1, labels[n])
        for n, a, b in found
        if not folded[a - 1].isalnum() and not folded[b].isalnum()
    ]


def edit_milliseconds(tagger):
    """An edit's cost includes making it ready for the next call."""
    for name, edit in (("add", lambda word: tagger.names.add(word, "NEW")), ("remove", tagger.names.remove)):
        times = []
        for number in range(1000):
            began = time.perf_counter()
            edit(f"Zorvex {number}")
            tagger.labels  # noqa: B018
            times.append(1000 * (time.perf_counter() - began))
        print(f"  {name}: median {statistics.median(times):.2f} ms, mean {statistics.mean(times):.2f} ms")


def main(data, work):
    work.mkdir(parents=True, exist_ok=True)
    files, index = sorted((data / "names" / "en").iterdir()), work / "million.lore"
    lists = [f"{path.name.split('.')[0]}={path}" for path in files]
    build(index, lists[:1])  # Compiles, on a new install.
    seconds, memory = build(index, lists)
    entries = [
        (line, path.name)
        for path in files
        for line in gzip.decompress(path.read_bytes()).decode("utf-8-sig").splitlines()
        if line.strip()
    ]
    patterns, labels = [name.lower() for name, _ in entries], [label for _, label in entries]
    automaton, peer_seconds = timed(lambda: ahocorasick_rs.AhoCorasick(patterns))
    print(
        f"{len(entries):,} names: built from files in {seconds:.1f} s and {memory:.0f} MB; the automaton from memory in {peer_seconds:.1f} s"
    )
    namelore.load("lookup", index).tag("warm up (WU)")
    _, opening = timed(lambda: namelore.load("lookup", index, overlap="all", workers=1))
    print(f"  {index.stat().st_size / 1e6:.1f} MB on disk, opens in {1000 * opening:.0f} ms")

    texts = [document.text for document in namelore.read_documents(data / "raw" / "english.jsonl.gz")]
    words = sum(len(text.split()) for text in texts)

    def run():
        fresh = namelore.load("lookup", index, overlap="all", workers=1)
        own, ours = timed(lambda: sum(len(document.entities) for document in fresh.pipe(texts)))
        other, theirs = timed(lambda: sum(len(peer_matches(automaton, labels, text)) for text in texts))
        return words / ours, own, words / theirs, other, theirs / ours

    *columns, ratios = zip(*(run() for _ in range(5)), strict=True)
    speed, matches, peer_speed, peer_matched = (corpora.spread(column, ",.0f") for column in columns)
    print(f"  {speed} words/s, {matches} matches; ahocorasick-rs {peer_speed}, {peer_matched}")
    print(f"  {corpora.spread(ratios)} times its speed")

    with (work / "ten-million.txt").open("w", encoding="utf-8") as stream:
        for copy in range(10):
            stream.writelines(f"{'bcdfghjklm'[copy]}{name}\n" for name, _ in entries)
    large_seconds, memory = build(work / "ten-million.lore", [f"X={work / 'ten-million.txt'}"])
    print(
        f"{10 * len(entries):,} names: built in {large_seconds:.1f} s ({large_seconds / seconds:.1f} times) and {memory:.0f} MB"
    )
    edit_milliseconds(namelore.load("lookup", work / "ten-million.lore"))


if __name__ == "__main__":
    given = corpora.parser(__doc__).parse_args()
    main(given.data, given.work)
