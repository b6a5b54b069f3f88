"""The default `fast` model beside spaCy: F1, training time, tagging speed and memory.

Finished training runs are kept in --work. Speeds are measured anew each time, in CPU seconds on one core, with the
two taking turns. `bundled` is the bundled model on news, and needs en_core_web_sm.
"""

import gzip
import json
import re
import statistics
import time
from itertools import accumulate, chain

import corpora
import spacy
import spacy_peer
from corpora import f1, spread
from measuring import measure

import namelore
from namelore import Document, Entity

PEERS = {"bc5cdr": ("ner", 10), "genia": ("spancat", 8), "nsurl": ("ner", 8)}
RAW = {"en": ["raw/biomedical", "raw/english"], "fa": ["nsurl/raw-news"]}
RAW["news"] = ["measure/news/dev", "measure/news/test", "raw/en-wikinews", "raw/english", "raw/en-wikipedia"]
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


def raw_file(data, work, kind):
    """A file of WORDS words of raw text, and its exact count."""
    path, count = work / f"raw-{kind}.jsonl", 0
    with path.open("w", encoding="utf-8") as stream:
        for line in chain.from_iterable(gzip.open(data / f"{name}.jsonl.gz") for name in RAW[kind]):  # noqa: SIM115
            text = json.loads(line)["text"]
            stream.write(json.dumps({"text": text}, ensure_ascii=False) + "\n")
            if (count := count + len(text.split())) >= WORDS:
                break
    return path, count


def milliseconds(tag, text):
    times = []
    for _ in range(300):
        began = time.perf_counter()
        tag(text)
        times.append(time.perf_counter() - began)
    return 1000 * statistics.median(times)


def listed_names(data, corpus):
    for label, path in (each.split("=") for each in corpora.lists(data, corpus)):
        with gzip.open(path, "rt", encoding="utf-8-sig") as lines:
            yield from ((line.split("\t")[0].strip(), label) for line in lines)


def peer_scores(data, work, corpus):
    folder = work / f"spacy-{corpus}"
    plain = corpora.kept(
        folder / "result.json",
        lambda: spacy_peer.train(data / corpus, folder, corpora.LANG[corpus], *PEERS[corpus]),
        spacy_peer.FINGERPRINT,
    )
    ruled = corpora.kept(
        folder / "ruler.json",
        lambda: spacy_peer.with_ruler(data / corpus, folder, listed_names(data, corpus)),
        spacy_peer.FINGERPRINT,
    )
    best = max(plain["curve"], key=lambda point: point["dev_f1"])
    print(f"  spaCy: test F1 {100 * plain['test_f1']:.1f}, after {best['cpu_seconds']:.0f} CPU s;", end="")
    print(f" with the lists in a ruler {ruled['set_up']}, {100 * ruled['test_f1']:.1f}", flush=True)


def accuracy(given, corpus):
    gold = corpora.read(given.data, corpus, given.split)
    for with_lists in (True, False):
        rows = []
        for seed in range(given.seeds):
            folder, record = corpora.default_model(given.data, given.work, corpus, seed, with_lists)
            tagger = namelore.load(folder)
            report = namelore.evaluate(gold, tagger)
            rows += [
                (
                    100 * report.f1,
                    f1(tagger, list(respaced(gold))),
                    report.calibration.error,
                    record["cpu_seconds"],
                )
            ]
        plain, spaced, error, seconds = zip(*rows, strict=True)
        print(
            f"{corpus}, {'with' if with_lists else 'without'} lists: {given.split} F1 {spread(plain)}", end=""
        )
        print(f", respaced {spread(spaced)}, calibration error {spread(error, '.3f')}", end="")
        print(f", trained in {spread(seconds, '.0f')} CPU s", flush=True)
    peer_scores(given.data, given.work, corpus)


def speed(given, corpus):
    """The peer has no ruler and no vectors, which would only slow it, except for GENIA's."""
    lang, output = corpora.LANG.get(corpus, "en"), given.work / "tagged.jsonl"
    folder = corpora.default_model(given.data, given.work, corpus)[0] if corpus in PEERS else None
    if corpus == "bc5cdr":
        peer = spacy_peer.without_vectors(given.data / corpus)
    else:
        peer = (
            spacy.load(given.work / f"spacy-{corpus}")
            if folder
            else spacy.load("en_core_web_sm", enable=["ner"])
        )
    path, words = raw_file(given.data, given.work, lang if folder else "news")
    command = ("-m", "namelore", "tag", *(["-m", folder] if folder else []), "--workers", 1)
    measure(*command, "-i", path, "-o", output)  # Compiles, on a new install.
    rows, batch = [], spacy_peer.best_batch(peer, path)
    for _ in range(given.runs):
        seconds, _, memory = measure(*command, "-i", path, "-o", output)
        other = spacy_peer.words_per_second(peer, path, output, given.peer_share, batch)
        rows += [(words / seconds, other, words / seconds / other, memory, measure(*command, SHORT[lang])[1])]
    own, other, ratio, memory, answer = zip(*rows, strict=True)
    print(
        f"{corpus}: {spread(own, ',.0f')} words/s in {spread(memory, '.0f')} MB, start-up included;", end=""
    )
    print(f" spaCy {spread(other, ',.0f')} in batches of {batch}: {spread(ratio)} times")
    own, other = milliseconds(namelore.load(folder).tag, SHORT[lang]), milliseconds(peer, SHORT[lang])
    print(
        f"  one sentence: {own:.2f} ms, spaCy {other:.2f}; the command: {spread(answer, '.2f')} s", flush=True
    )


if __name__ == "__main__":
    options = corpora.parser(__doc__)
    options.add_argument("--corpus", action="append", choices=[*PEERS, "bundled"])
    options.add_argument("--only", choices=["accuracy", "speed"])
    options.add_argument("--seeds", type=int, default=3, help="of each model")
    options.add_argument("--runs", type=int, default=3, help="of each speed")
    options.add_argument(
        "--peer-share", type=float, default=1, help="time spaCy on this share of the records"
    )
    given = options.parse_args()
    for corpus in given.corpus or [*PEERS, "bundled"]:
        if given.only != "speed" and corpus in PEERS:
            accuracy(given, corpus)
        if given.only != "accuracy":
            speed(given, corpus)
