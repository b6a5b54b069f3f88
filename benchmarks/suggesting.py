"""Whether `suggest` beats random choice, at an equal number of words.

A model learns from a few random sentences. Then more are added, by `suggest` or at random.
"""

import logging
import random

import corpora

import namelore

# Corpus: the words to begin with, and the words added.
BUDGETS = {"recipes": (75, 100), "mit-movie": (500, 750), "bc5cdr": (1500, 2000)}


def splits(given, corpus):
    """The pool to choose from, the text to score on, and the lists. Without a dev file, part of train is dev."""
    data = given.data if corpus == "bc5cdr" else given.data / "measure"
    pool = corpora.read(data, corpus, "train")
    if given.split == "test" or corpus == "bc5cdr":
        gold = corpora.read(data, corpus, given.split)
    else:
        pool, gold = pool[: len(pool) * 3 // 4], pool[len(pool) * 3 // 4 :]
    lists = [f"FOOD={data / corpus / 'foods.txt'}", f"UNIT={data / corpus / 'units.txt'}"]
    return pool, gold, lists if corpus == "recipes" else []


def within(documents, words):
    """The first documents, up to so many words."""
    kept = []
    for document in documents:
        if (words := words - len(document.text.split())) < 0:
            break
        kept.append(document)
    return kept


def run(corpus, data, arch, seed):
    """The F1 after adding sentences at random, and after adding those of `suggest`."""
    pool, gold, names = data
    first, more = BUDGETS[corpus]
    distinct = list({document.text: document for document in pool}.values())
    shuffled = random.Random(seed).sample(distinct, len(distinct))
    labelled = within(shuffled, first)
    left = {document.text: document for document in shuffled[len(labelled) :]}

    def train(added):
        return namelore.train(within([*labelled, *added], first + more), names=names, arch=arch, seed=seed)

    picked = namelore.suggest(train([]), left.values(), more // 2, data=labelled)
    # The few suggestions that are only part of a corpus's sentence have no gold of their own.
    suggested = [left[document.text] for document in picked if document.text in left]
    return corpora.f1(train(left.values()), gold), corpora.f1(train(suggested), gold)


def main():
    parser = corpora.parser(__doc__)
    parser.add_argument("--arch", default="fast")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--corpora", nargs="+", default=list(BUDGETS))
    given = parser.parse_args()
    logging.disable(logging.WARNING)
    for corpus in given.corpora:
        data = splits(given, corpus)
        by_chance, suggested = zip(
            *(run(corpus, data, given.arch, s) for s in range(given.seeds)), strict=True
        )
        gains = ", ".join(f"{ours - theirs:+.1f}" for ours, theirs in zip(suggested, by_chance, strict=True))
        print(
            f"{corpus}: random {corpora.spread(by_chance)}, suggest {corpora.spread(suggested)}, "
            f"by seed {gains}",
            flush=True,
        )


if __name__ == "__main__":
    main()
