from itertools import pairwise, product

import numpy as np
import pytest

from namelore.core.kernels import SEED, key_table, mix
from namelore.features.subwords import (
    WIDTH,
    SubwordTable,
    pack_rows,
    piece_filter,
    pretrained_table,
    subword_vectors,
)

PIECES = {"▁": -3, "▁a": -2, "a": -4, "b": -4, "ab": -5, "▁ab": -9, "ba": -3, "▁A": -1, "B": -6, "▁AB": -2}


def key_of(piece):
    key = SEED
    for letter in piece:
        key = mix(key, ord(letter))
    return key


def cuts(word):
    for flags in product([False, True], repeat=len(word) - 1):
        bounds = [0, *(at + 1 for at, flag in enumerate(flags) if flag), len(word)]
        pieces = [word[start:end] for start, end in pairwise(bounds)]
        if set(pieces) <= set(PIECES):
            yield sum(map(PIECES.get, pieces)), pieces


@pytest.mark.parametrize("word", ["a", "AB", "aba", "Abba", "abab"])
def test_a_word_is_the_sum_of_its_likeliest_pieces_in_each_case(word):
    order = sorted(PIECES, key=key_of)
    rows = np.random.default_rng(0).standard_normal((len(order), WIDTH)).clip(-2.4, 2.4)
    scores = np.array([PIECES[piece] for piece in order], np.float32)
    table = SubwordTable(*key_table(np.array([key_of(piece) for piece in order])), scores, pack_rows(rows))
    [found] = subword_vectors([word], table)
    assert np.array_equal(subword_vectors([word[::-1], word], table, piece_filter(table))[1], found)
    for slot, spellings in enumerate([[word.lower()], [word.title(), word.upper()]]):
        score, pieces = max(cut for spelling in spellings for cut in cuts(f"▁{spelling}"))
        wanted = rows[list(map(order.index, pieces))].sum(0) / len(pieces) ** 0.5 / rows.std()
        assert np.abs(found[slot * WIDTH :][:WIDTH] - wanted).mean() < 0.12
        assert found[2 * WIDTH + slot] == pytest.approx((score + 15) / 10)


def test_pretrained_vectors_put_cities_near_cities_across_scripts():
    vectors = subword_vectors(
        ["paris", "Москва", "تهران", "quickly", "\ud800", "z" * 500], pretrained_table()
    )
    capitalised = vectors[:4, WIDTH : 2 * WIDTH]
    likeness = capitalised[1:] @ capitalised[0] / np.linalg.norm(capitalised[1:], axis=1)
    assert np.isfinite(vectors).all() and min(likeness[:2]) > likeness[2]
