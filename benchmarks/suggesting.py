"""Whether `suggest` beats random choice, at an equal number of words.

A model learns from a few random sentences. Then, twice over, more are added, by `suggest` or at random.
"""

import logging
import random
import statistics

import corpora

import namelore

# Corpus: the words to begin with, and the words added in each round.
BUDGETS = {"recipes": (75, 100), "mit-movie": (500, 750), "bc5cdr": (1500, 2000)}
ROUNDS = 2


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


def run(given, corpus, seed, is_random, data):
    """The F1 after each round."""
    pool, gold, names = data
    left = {document.text: document for document in pool}
    first, more = BUDGETS[corpus]
    labelled, scores = within(random.Random(seed).sample(list(left.values()), len(left)), first), []
    tagger = None if is_random else namelore.train(labelled, names=names, arch=given.arch, seed=seed)
    for number in range(1, ROUNDS + 1):
        for document in labelled:
            left.pop(document.text, None)
        if is_random:
            order = random.Random(seed + 100 * number).sample(list(left.values()), len(left))
        else:
            # The few suggestions that are only part of a corpus's sentence have no gold of their own.
            picked = namelore.suggest(tagger, left.values(), more // 2, data=labelled)
            order = [left[document.text] for document in picked if document.text in left]
        labelled = within(labelled + order, first + more * number)
        tagger = namelore.train(labelled, names=names, arch=given.arch, seed=seed)
        scores.append(corpora.f1(tagger, gold))
    return scores


def main():
    parser = corpora.parser(__doc__)
    parser.add_argument("--arch", default="crf")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--corpora", nargs="+", default=list(BUDGETS))
    given = parser.parse_args()
    logging.disable(logging.WARNING)
    for corpus in given.corpora:
        data = splits(given, corpus)
        for is_random in (False, True):
            runs = [run(given, corpus, seed, is_random, data) for seed in range(given.seeds)]
            rounds = [
                f"{statistics.mean(scores):.1f} ({', '.join(f'{score:.1f}' for score in scores)})"
                for scores in zip(*runs, strict=True)
            ]
            print(
                f"{corpus}, {'random' if is_random else 'suggest'}: F1 {'; then '.join(rounds)}", flush=True
            )


if __name__ == "__main__":
    main()
