"""The default `fast` model beside spaCy: F1, training time, tagging speed and memory.

Finished training runs are kept in --work. Speeds are measured anew each time, in CPU seconds on one core.
"""

import gzip
import json
import logging
import re
import statistics
import time
from itertools import accumulate, chain

import corpora
import spacy
import spacy_peer
from corpora import f1
from measuring import measure

import namelore
from namelore import Document, Entity

PEERS = {"bc5cdr": ("ner", 10), "genia": ("spancat", 8), "nsurl": ("ner", 8)}
RAW = {"en": ["raw/biomedical", "raw/english"], "fa": ["nsurl/raw-news"]}
WORDS = 2_000_000
SHORT = {
    "en": "Aspirin eased the acute renal failure in rats that were given cisplatin for a week.",
    "fa": "وزیر نفت ایران روز دوشنبه در تهران با نمایندگان سازمان ملل دیدار و گفتگو کرد.",
}
SPARE_SPACE = re.compile(
    r" (?=[.,;:!?%)\]»،؛؟'/-])|(?<=[(\[«/-]) |(?<=\d \.) (?=\d)|(?<= ') (?=s\b)|(?<=\n)\n"
)


def respaced(documents):
    """The documents as people write: no space beside punctuation, and sentences run together."""
    step = 1 if any("\n\n" in document.text for document in documents) else 10
    for first in range(0, len(documents), step):
        text, entities = "", []
        for part in documents[first : first + step]:
            entities += [(len(text) + e.start, len(text) + e.end, e.label) for e in part.entities]
            text += part.text + " "
        dropped = {found.start() for found in SPARE_SPACE.finditer(text)}
        place = [0, *accumulate(at not in dropped for at in range(len(text)))]
        text = SPARE_SPACE.sub("", text).replace("\n", " ")
        yield Document(
            text, [Entity(place[a], place[b], text[place[a] : place[b]], label) for a, b, label in entities]
        )


class Reached(Exception):
    pass


def seconds_to_reach(data, corpus, wanted):
    """CPU seconds of a default run with dev, from reading the files to its first logged F1 above `wanted`."""

    class Watcher(logging.Handler):
        def emit(self, record):
            if getattr(record, "f1", 0) >= wanted:
                raise Reached

    log, watcher, began = logging.getLogger("namelore"), Watcher(), time.process_time()
    log.setLevel(logging.INFO)
    log.addHandler(watcher)
    try:
        namelore.train(
            data / corpus / "train.jsonl.gz",
            dev=data / corpus / "dev.jsonl.gz",
            names=corpora.lists(data, corpus),
        )
    except Reached:
        return time.process_time() - began
    finally:
        log.removeHandler(watcher)


def raw_file(data, work, lang):
    """A file of WORDS words of raw text, and its exact count."""
    path, count = work / f"raw-{lang}.jsonl", 0
    with path.open("wb") as stream:
        for line in chain.from_iterable(gzip.open(data / f"{name}.jsonl.gz") for name in RAW[lang]):  # noqa: SIM115
            stream.write(line)
            if (count := count + len(json.loads(line)["text"].split())) >= WORDS:
                break
    return path, count


def milliseconds(tag, text):
    times = []
    for _ in range(300):
        began = time.perf_counter()
        tag(text)
        times.append(time.perf_counter() - began)
    return 1000 * statistics.median(times)


def accuracy(given, corpus):
    data, work, lang = given.data, given.work, corpora.LANG[corpus]
    folder, record = corpora.default_model(data, work, corpus)
    peer = corpora.kept(
        work / f"spacy-{corpus}" / "result.json",
        lambda: spacy_peer.train(data / corpus, work / f"spacy-{corpus}", lang, *PEERS[corpus]),
        spacy_peer.FINGERPRINT,
    )
    best = max(peer["curve"], key=lambda point: point["dev_f1"])
    reached = corpora.kept(
        work / f"reach-{corpus}.json", lambda: seconds_to_reach(data, corpus, best["dev_f1"])
    )
    tagger, gold = namelore.load(folder), corpora.read(data, corpus, given.split)
    report = namelore.evaluate(gold, tagger)
    print(
        f"{corpus}: {given.split} F1 {100 * report.f1:.1f}, respaced {f1(tagger, list(respaced(gold))):.1f}",
        end="",
    )
    print(f", spaCy's test F1 {100 * peer['test_f1']:.1f}; calibration error {report.calibration.error:.3f}")
    print(
        f"  trained in {record['cpu_seconds']:.0f} CPU s; spaCy's best dev F1, {100 * best['dev_f1']:.1f},",
        end="",
    )
    print(f" reached in {reached and round(reached)} against its {best['cpu_seconds']:.0f}", flush=True)


def speed(given, corpus, peer_speeds):
    lang, folder = corpora.LANG[corpus], given.work / f"fast-{corpus}"
    peer = given.work / ("spacy-nsurl" if lang == "fa" else "spacy-bc5cdr")
    (path, words), output = raw_file(given.data, given.work, lang), given.work / "tagged.jsonl"
    command = ("-m", "namelore", "tag", "-m", folder, "--workers", 1)
    measure(*command, "-i", given.data / corpus / "dev.jsonl.gz", "-o", output)  # Compiles, on a new install.
    seconds, _, memory = measure(*command, "-i", path, "-o", output)
    if lang not in peer_speeds:
        peer_speeds[lang] = spacy_peer.words_per_second(peer, path, output, given.peer_share)
    print(f"{corpus}: {words / seconds:,.0f} words/s in {memory:.0f} MB, start-up included;", end="")
    print(f" spaCy {peer_speeds[lang]:,.0f}: {words / seconds / peer_speeds[lang]:.1f} times")
    own, other = (
        milliseconds(namelore.load(folder).tag, SHORT[lang]),
        milliseconds(spacy.load(peer), SHORT[lang]),
    )
    answer = min(measure(*command, SHORT[lang])[1] for _ in range(3))
    print(
        f"  one sentence: {own:.2f} ms, spaCy {other:.2f}; the command answers in {answer:.2f} s", flush=True
    )


if __name__ == "__main__":
    options = corpora.parser(__doc__)
    options.add_argument("--corpus", action="append", choices=list(PEERS))
    options.add_argument("--only", choices=["accuracy", "speed"])
    options.add_argument(
        "--peer-share", type=float, default=1, help="time spaCy on this share of the records"
    )
    given, peer_speeds = options.parse_args(), {}
    for corpus in given.corpus or PEERS:
        if given.only != "speed":
            accuracy(given, corpus)
        if given.only != "accuracy":
            speed(given, corpus, peer_speeds)
