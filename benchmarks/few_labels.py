"""Learning from few labels or none, and the bundled model.

Each part keeps its results in --work. `curve` draws docs/images/few-labels.png and needs matplotlib.
"""

import random
import statistics

import corpora
import new_labels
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


def unlabelled_task(given, corpus):
    """The lists, the raw text and the text to score on. The lists of mit-movie are of a tenth of its queries."""
    if corpus == "bc5cdr":
        return (
            corpora.lists(given.data, corpus),
            raw(given, corpus),
            corpora.read(given.data, corpus, given.split),
        )
    train, gold = new_labels.splits(given, corpus)
    if corpus == "recipes":
        folder = given.data / "measure" / corpus
        lists = [f"FOOD={folder / 'foods.txt'}", f"UNIT={folder / 'units.txt'}"]
    else:
        (folder := given.work / f"{corpus}-{given.split}-lists").mkdir(parents=True, exist_ok=True)
        lists = new_labels.written(new_labels.names_of(train[::10]), folder)
    return lists, [namelore.Document(each.text) for each in train], gold


def by_label(tagger, gold, labels):
    """The F1 of all the labels, and of each."""
    truth, found = (
        {(*each[:3], each[3].casefold()) for each in corpora.marked(documents)}
        for documents in (gold, tagger.pipe(gold))
    )

    def f1_of(chosen):
        own = [{each for each in part if each[3] in map(str.casefold, chosen)} for part in (truth, found)]
        return corpora.scores(*own)[2]

    return f"{f1_of(labels):.1f} (" + ", ".join(f"{label} {f1_of([label]):.1f}" for label in labels) + ")"


def no_labels(given):
    for corpus in given.corpora:
        lists, texts, gold = unlabelled_task(given, corpus)
        labels = sorted({each.partition("=")[0] for each in lists})
        print(f"{corpus}, lookup: {by_label(namelore.load('lookup', lists), gold, labels)}")
        print(f"{corpus}, the bundled model: {by_label(namelore.load(names=lists), gold, labels)}")
        for seed in range(given.seeds):
            folder = given.work / f"few-{given.split}-{corpus}-0-{seed}"
            record = corpora.trained(folder, data=[], raw=texts, names=lists, seed=seed)
            result = by_label(namelore.load(folder), gold, labels)
            print(f"{corpus}, trained in {record['cpu_seconds']:.0f} CPU s: {result}", flush=True)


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
    parts = {part.__name__: part for part in (targets, no_labels, curve, second, bundled)}
    options = corpora.parser(__doc__)
    options.add_argument("--part", action="append", choices=list(parts))
    options.add_argument(
        "--corpora", nargs="+", default=["recipes", "mit-movie", "bc5cdr"], help="of no_labels"
    )
    options.add_argument("--seeds", type=int, default=1, help="of no_labels")
    given = options.parse_args()
    for name in given.part or parts:
        parts[name](given)
