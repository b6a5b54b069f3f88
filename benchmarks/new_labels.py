"""Lists under labels that the model does not know, with no training: weighing their matches against lookup.

A corpus's lists hold the names of its training split. In the noisy ones, 30% of the entries are not its
names: half are ordinary words of that split, and half are names of its other labels.
"""

import random
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import corpora

import namelore

CORPORA = ["crossner-ai", "crossner-music", "crossner-politics", "mit-movie"]
NOISE = 0.3


def splits(given, corpus):
    """The text that the lists are made from, and the text to score on."""
    data = given.data if corpus == "bc5cdr" else given.data / "measure"
    train = corpora.read(data, corpus, "train")
    if (data / corpus / f"{given.split}.jsonl.gz").exists():
        return train, corpora.read(data, corpus, given.split)
    return train[: len(train) * 3 // 4], train[len(train) * 3 // 4 :]


def names_of(documents):
    names = defaultdict(dict)
    for document in documents:
        for entity in document.entities:
            names[entity.label][entity.text] = None
    return {label: list(own) for label, own in names.items()}


def with_noise(names, documents, seed):
    """Each distinct ordinary word is as likely as any other, so few are as easy to reject as "the"."""
    draw, words = random.Random(seed), {}
    for document in documents:
        letters = list(document.text)
        for entity in document.entities:
            letters[entity.start : entity.end] = " " * len(entity.text)
        words |= dict.fromkeys(filter(str.isalpha, "".join(letters).split()))
    noisy = {}
    for label, own in names.items():
        count = round(len(own) * NOISE / (1 - NOISE) / 2)
        others = sorted({name for each in names.values() for name in each} - set(own))
        noisy[label] = own + draw.choices(list(words), k=count) + draw.choices(others, k=count)
    return noisy


def written(names, folder):
    for label, own in names.items():
        Path(folder, f"{label}.txt").write_text("\n".join(own) + "\n", encoding="utf-8")
    return [f"{label}={Path(folder, label)}.txt" for label in names]


def mistakes(names, gold, model):
    """For lookup and then the model: wrong entities, missed gold ones that the lists match, and right ones."""
    with tempfile.TemporaryDirectory() as folder:
        lists = written({f"new-{label}": own for label, own in names.items()}, folder)
        taggers = [namelore.load("lookup", lists, overlap="all"), namelore.load("lookup", lists)]
        taggers.append(namelore.load(model, lists))
    truth = {(*each[:3], f"new-{each[3]}") for each in corpora.marked(gold)}
    matched, *found = (
        {each for each in corpora.marked(tagger.pipe(gold)) if each[3].startswith("new-")}
        for tagger in taggers
    )
    return [
        Counter(wrong=len(own - truth), missed=len(truth & matched - own), right=len(own & truth))
        for own in found
    ], len(truth)


def report(title, counts, total):
    lookup, weighed = (each["wrong"] + each["missed"] for each in counts)
    f1 = [200 * each["right"] / (each["right"] + each["wrong"] + total) for each in counts]
    parts = " to ".join(f"{each['wrong']} + {each['missed']}" for each in counts)
    print(
        f"{title}: mistakes {lookup} to {weighed}, {weighed / lookup - 1:+.0%} (wrong + missed: {parts}), "
        f"F1 {f1[0]:.1f} to {f1[1]:.1f}",
        flush=True,
    )


def main():
    parser = corpora.parser(__doc__)
    parser.add_argument("--corpora", nargs="+", default=CORPORA)
    parser.add_argument("--model", help="by default the bundled one")
    parser.add_argument("--seeds", type=int, default=3, help="of the noise; their counts are summed")
    given = parser.parse_args()
    for corpus in given.corpora:
        train, gold = splits(given, corpus)
        names = names_of(train)
        report(f"{corpus}, clean", *mistakes(names, gold, given.model))
        runs = [mistakes(with_noise(names, train, seed), gold, given.model) for seed in range(given.seeds)]
        counts = [sum(own, Counter()) for own in zip(*(counts for counts, _ in runs), strict=True)]
        report(f"{corpus}, noisy", counts, sum(total for _, total in runs))


if __name__ == "__main__":
    main()
