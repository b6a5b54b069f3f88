"""What training gains from starting with the bundled model, and what it keeps of a model that it goes on from."""

import corpora
from corpora import f1, marked, scores, spread

import namelore

DOMAINS = ("ai", "music", "politics")


def score(given, name, gold, **inputs):
    results, times = [], []
    for seed in range(given.seeds):
        folder = given.work / f"tuned-{name}-{seed}"
        times.append(corpora.trained(folder, seed=seed, **inputs)["cpu_seconds"])
        results.append(f1(namelore.load(folder), gold))
    print(f"{name}: F1 {spread(results)}, trained in {spread(times, '.0f')} CPU s", flush=True)


def crossner(given):
    for name in (f"crossner-{domain}" for domain in DOMAINS):
        gold = corpora.read(given.data / "measure", name, given.split)
        score(given, name, gold, data=given.data / "measure" / name / "train.jsonl.gz")


def abstracts(given):
    """BC5CDR as it was published: whole abstracts, not tokenised."""
    folder = given.data / "linking"
    gold, names = corpora.read(folder, "bc5cdr", given.split), corpora.lists(given.data, "bc5cdr")
    score(given, "abstracts", gold, data=folder / "bc5cdr" / "train.jsonl.gz", names=names)


def persian(given):
    """NSURL with its lists and raw news."""
    folder, gold = given.data / "nsurl", corpora.read(given.data, "nsurl", given.split)
    inputs = {"data": folder / "train.jsonl.gz", "raw": folder / "raw-news.jsonl.gz"}
    score(given, "nsurl-raw", gold, names=corpora.lists(given.data, "nsurl"), **inputs)


def forgetting(given):
    """The share of its right entities that a model keeps after learning a new label from 24 recipe lines."""
    lines = corpora.read(given.data / "measure", "recipes", "train")[:24]
    for line in lines:
        line.entities = [each for each in line.entities if each.label == "UNIT"]
    trained, pud = (
        corpora.default_model(given.data, given.work, "bc5cdr")[0],
        given.data / "english/pud-test.jsonl.gz",
    )
    for start, old, gold in (
        ("english", namelore.load(), list(namelore.read_documents(pud))),
        (trained, namelore.load(trained), corpora.read(given.data, "bc5cdr", given.split)),
    ):
        right, new = marked(gold) & marked(old.pipe(gold)), namelore.train(lines, start=start)
        kept = scores(right, marked(new.pipe(gold)))[1]
        print(f"From {start}: {kept:.1f}% kept; F1 {f1(old, gold):.1f}, then {f1(new, gold):.1f}", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (crossner, abstracts, persian, forgetting)}
    options = corpora.parser(__doc__)
    options.add_argument("--part", action="append", choices=list(parts))
    options.add_argument("--seeds", type=int, default=3)
    given = options.parse_args()
    for name in given.part or parts:
        parts[name](given)
