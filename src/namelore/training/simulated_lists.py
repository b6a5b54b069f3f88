"""Lists as users add them after training, made up for some labelled text so that their worth can be learnt.

A list has some of the text's names. The larger it is, the more it also has of ordinary words and phrases, of
parts of names, and of names under the wrong label. Some of its entries are spelt in other ways.
"""

from dataclasses import replace

import numpy as np

from namelore.core.kernels import Floats, Ints, offsets_of, ranges
from namelore.decode.spans import Spans
from namelore.formats.lists import Names
from namelore.gazetteer.index import Index, build_index
from namelore.text.tokens import CASELESS, LOWER, SPACE, Tokens, run_keys

SIZES = (10, 100, 1_000, 10_000, 100_000, 1_000_000)
_RESPELT = 0.15
"""The share of entries that are spelt in another way than the text has them."""
_RECASED = 0.15
"""The share of lists that have all their names in lower or in upper case."""


def simulate_list(
    tokens: Tokens, gold: Spans, capital_shares: Floats, size: int, random: np.random.Generator
) -> Index:
    """A list that claims to have `size` names, of which it holds those that bear on the text."""
    noise = (size / 1e6) ** 0.35 * random.uniform(0.5, 1.5) + 0.03
    firsts = np.unique(run_keys(tokens.keys, gold.starts, gold.ends), return_index=True)[1]
    names = gold.take(firsts[random.random(len(firsts)) < random.uniform(0.3, 0.9)])
    count = len(names.starts)

    mislabelled = gold.take(firsts[random.random(len(firsts)) < 0.2 * noise])
    long = gold.take(firsts[(gold.ends - gold.starts)[firsts] > 1])
    long = long.take(random.random(len(long.starts)) < 0.7 * noise)
    parts = np.where(random.random(len(long.starts)) < 0.5, long.starts, long.ends - 1)
    starts, ends = _ordinary(tokens, gold, round(count * (0.05 + 0.8 * noise)), random)
    wrong = tokens.spell(np.r_[mislabelled.starts, parts, starts], np.r_[mislabelled.ends, parts + 1, ends])
    wrong_labels = gold.labels[random.integers(len(gold.labels), size=len(wrong))]
    has_capitals = random.random(len(wrong)) < 0.15 + 0.8 * capital_shares[wrong_labels]
    wrong = [
        name.title() if is_titled and name.islower() else name
        for name, is_titled in zip(wrong, has_capitals, strict=True)
    ]

    entries = tokens.spell(names.starts, names.ends) + wrong
    for at in np.flatnonzero(random.random(len(entries)) < _RESPELT).tolist():
        entries[at] = _respelt(entries[at], random)
    if random.random() < _RECASED:
        entries = list(map(random.choice([str.lower, str.upper, str.title]), entries))  # type: ignore[arg-type]
    index = build_index([("", Names(entries, list(map(str, np.r_[names.labels, wrong_labels].tolist()))))])
    return index.with_sources(replace(source, count=size) for source in index.sources)


def _respelt(name: str, random: np.random.Generator) -> str:
    others = {name.replace(" ", "-"), name.replace(" ", ""), name.removesuffix("s"), f"{name} Ltd"} - {
        name,
        "",
    }
    return sorted(others)[random.integers(len(others))]


def _ordinary(tokens: Tokens, gold: Spans, count: int, random: np.random.Generator) -> tuple[Ints, Ints]:
    """Words and phrases outside the names. Common ones are the likeliest, as they are in a real list,
    and so are those that the text has with a capital, such as "Prime Minister".
    """
    is_word = (tokens.cases != CASELESS) | (tokens.ends - tokens.starts > 1)
    is_word[ranges(gold.starts, gold.ends)] = False
    words = offsets_of(is_word)
    weights = np.where(is_word & (tokens.cases > LOWER) & (tokens.layout == SPACE), 4.0, 1.0)
    starts = random.choice(len(is_word), 4 * count, p=weights / weights.sum())
    ends = np.minimum(starts + random.choice([1, 2, 3], len(starts), p=[0.5, 0.35, 0.15]), len(is_word))
    kept = np.flatnonzero(words[ends] - words[starts] == ends - starts)
    kept = kept[np.sort(np.unique(run_keys(tokens.keys, starts[kept], ends[kept]), return_index=True)[1])][
        :count
    ]
    return starts[kept], ends[kept]
