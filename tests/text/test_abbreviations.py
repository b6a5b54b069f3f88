import itertools
import random
import re
import string

import numpy as np

from namelore.text import abbreviations
from namelore.text.tokens import tokenise


def uses(texts):
    """(start, abbreviation, start of its long form) in characters, where each word `abc…` is a name."""
    tokens = tokenise(texts)
    every = np.arange(len(tokens.starts))
    starts = np.flatnonzero([word.startswith("abc") for word in tokens.spell(every, every + 1)])
    first, end, span = abbreviations.abbreviation_uses(tokens, starts, starts + 1).T
    return list(zip(tokens.starts[first], tokens.spell(first, end), tokens.starts[starts[span]], strict=True))


def test_a_use_is_the_longest_abbreviation_that_its_own_text_has_defined():
    chance, shorts = random.Random(0), ["AB", "AB-C", "AB-D", "AB-CD", "AC", "AC-D"]
    forms = ["abcdefgh ({}) ", "{} and "]
    texts = [
        "".join(chance.choices(forms, [1, 4])[0].format(chance.choice(shorts)) for _ in range(30))
        for _ in range(40)
    ]
    expected, offset = [], 0
    for text in texts:
        defined = {}
        for found in re.finditer(r"(abcdefgh \()?((A\w)[-\w]*)", text):
            if found[1]:
                defined[found[2]] = offset + found.start()
            if short := next((own for own in (found[2], found[3]) if own in defined), None):
                expected.append((offset + found.start(2), short, defined[short]))
        offset += len(text)
    assert uses(texts) == expected


def test_abbreviations_that_share_a_first_token_do_not_crowd_one_part_of_the_table():
    """A look-up walks a run of filled slots, so one long run would make the time quadratic."""
    ends = ["".join(letters) for letters in itertools.product(string.ascii_uppercase, repeat=2)]
    tokens = tokenise([" ".join(f"AB-{end}" for end in ends)])
    empty = np.zeros((16 << len(ends).bit_length(), 3), np.int64)
    homes = {abbreviations._slot(empty, tokens.forms, 3 * n, 3 * n + 3, 0) for n in range(len(ends))}
    assert len(homes) > 0.9 * len(ends)
