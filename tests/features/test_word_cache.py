import random
from collections import Counter

import numpy as np

from namelore.features import word_cache
from namelore.text.tokens import tokenise


def test_every_word_gets_its_own_vector_and_common_words_are_encoded_once(monkeypatch):
    monkeypatch.setattr(word_cache, "CAPACITY", 40)
    draw = random.Random(0)
    words = [draw.choice([1, 2, draw.randrange(3, 500)]) for _ in range(3000)]
    tokens, encoded = tokenise([" ".join(map(str, words))]), Counter()

    def encode(_, which):
        encoded.update(words[token] for token in which)
        return np.array([[words[token]] for token in which], np.float32)

    cache = word_cache.WordCache(np.empty((40, 1), np.float32), np.zeros(1, np.float32), encode)
    for first in range(0, len(words), 25):
        numbers = cache.look_up(tokens, first, first + 25)
        assert cache.table[numbers, 0].tolist() == words[first : first + 25]
    assert encoded[1] == encoded[2] == 1
    assert encoded.total() > len(encoded)
