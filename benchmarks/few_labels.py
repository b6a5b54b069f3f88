"""Learning from few labels or none, and the bundled model.

Each part keeps its results in --work. `curve` draws docs/images/few-labels.png and needs matplotlib.
"""

import random
import statistics

import corpora
from corpora import f1

import namelore

SIZES = (0, 50, 200, 1000, None)
RAW = {"bc5cdr": ["bc5cdr/raw", "raw/biomedical"], "genia": ["genia/train"]}


def raw(given, corpus):
    texts = [
        namelore.Document(d.text)
        for name in RAW[corpus]
        for d in namelore.read_documents(given.data / f"{name}.jsonl.gz")
    ]
    dev = {document.text for document in corpora.read(given.data, corpus, "dev")}
    return [text for text in texts if given.split == "test" or text.text not in dev]


def labelled(given, corpus, size):
    """So many sentences, or for GENIA the abstracts that hold about so many."""
    if (corpus, size) == ("bc5cdr", 200):
        return corpora.read(given.data, corpus, "train-200")
    documents = corpora.read(given.data, corpus, "train")
    count = size and (size if corpus == "bc5cdr" else round(size / 9.4))
    return documents if size is None else random.Random(0).sample(documents, count)


def score(given, corpus, size, seed=0, with_raw=True):
    folder = given.work / f"few-{given.split}-{corpus}-{size}-{seed}{'' if with_raw else '-no-raw'}"
    record = corpora.trained(
        folder,
        data=labelled(given, corpus, size),
        raw=raw(given, corpus) if with_raw else (),
        names=corpora.lists(given.data, corpus),
        seed=seed,
    )
    result = f1(namelore.load(folder), corpora.read(given.data, corpus, given.split))
    print(f"{folder.name}: F1 {result:.1f}, trained in {record['cpu_seconds']:.0f} CPU s", flush=True)
    return result


def lookup(given, corpus):
    """Longest-match lookup, less matches of under four characters."""
    gold = corpora.read(given.data, corpus, given.split)
    found = corpora.marked(namelore.load("lookup", corpora.lists(given.data, corpus)).pipe(gold))
    return corpora.scores(corpora.marked(gold), {each for each in found if each[2] - each[1] >= 4})[2]


def targets(given):
    print(
        f"200 sentences, mean of 3 seeds: {statistics.mean(score(given, 'bc5cdr', 200, seed) for seed in range(3)):.1f}"
    )
    score(given, "bc5cdr", 0)


def second(given):
    print(f"GENIA lookup: {lookup(given, 'genia'):.1f}")
    score(given, "genia", 200, with_raw=False)
    score(given, "genia", 200)
    score(given, "genia", 0)


def spacy_score(given, size):
    import spacy_peer

    folder, epochs = (
        given.work / (f"spacy-bc5cdr-{size}" if size else "spacy-bc5cdr"),
        {50: 40, 200: 40, 1000: 15, None: 10}[size],
    )
    pairs = [
        (d.text, {(e.start, e.end, e.label) for e in d.entities}) for d in labelled(given, "bc5cdr", size)
    ]
    result = corpora.kept(
        folder / "result.json",
        lambda: spacy_peer.train(given.data / "bc5cdr", folder, "en", "ner", epochs, pairs if size else None),
        spacy_peer.FINGERPRINT,
    )
    print(f"spaCy, {size or 'all'} sentences: {100 * result['test_f1']:.1f}", flush=True)
    return 100 * result["test_f1"]


def curve(given):
    from matplotlib import pyplot

    own, peer, plain = (
        [score(given, "bc5cdr", size) for size in SIZES],
        [spacy_score(given, size) for size in SIZES[1:]],
        lookup(given, "bc5cdr"),
    )
    print(f"lookup: {plain:.1f}")
    figure, axes = pyplot.subplots(figsize=(6.4, 3.4), layout="constrained")
    axes.axhline(plain, color="grey", linestyle=":", label=f"lookup, filtered ({plain:.1f})")
    for name, values, first in (("namelore, with lists and raw text", own, 0), ("spaCy", peer, 1)):
        axes.plot(range(first, len(SIZES)), values, marker="o", label=name)
        for place, value in enumerate(values, first):
            axes.annotate(
                f"{value:.1f}",
                (place, value),
                (0, -14 if first else 6),
                textcoords="offset points",
                ha="center",
            )
    axes.set_xticks(range(len(SIZES)), ["0", "50", "200", "1,000", "4,560"])
    axes.set(xlabel="Labelled BC5CDR sentences", ylabel="Test F1", ylim=(min(peer) - 10, 95))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    figure.savefig("docs/images/few-labels.png", dpi=120)


def bundled(given):
    report = namelore.evaluate(given.data / "english" / "pud-test.jsonl.gz")
    print(
        f"The bundled model on PUD: P {100 * report.precision:.1f}, R {100 * report.recall:.1f}, F1 {100 * report.f1:.1f}"
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (targets, curve, second, bundled)}
    options = corpora.parser(__doc__)
    options.add_argument("--part", action="append", choices=list(parts))
    given = options.parse_args()
    for name in given.part or parts:
        parts[name](given)
