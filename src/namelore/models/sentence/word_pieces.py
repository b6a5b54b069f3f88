"""Tokens as the word pieces of a Hugging Face encoder."""

import json

import numpy as np

from namelore.core.errors import needs_extra
from namelore.core.kernels import Array, offsets_of, ranges
from namelore.features.windows import windows
from namelore.models.sentence.padding import PaddedBatch
from namelore.models.sentence.vocabulary import distinct_words

MOST_PIECES = 16
"""Of one token. The character encoder still sees the end of a longer one."""


class WordPieces:
    """`description` is the tokenizer's JSON, and `limit` the most pieces that the encoder reads at once."""

    def __init__(self, description: Array, limit: int, unknown_id: int) -> None:
        with needs_extra("tokenizers", "A model with a Hugging Face encoder"):
            from tokenizers import Tokenizer
        self.description, self.limit, self.unknown_id = description, limit, unknown_id
        settings = json.loads(description.tobytes()) | {"truncation": None, "padding": None}
        self._tokenizer = Tokenizer.from_str(json.dumps(settings))
        sample = self._tokenizer.encode("a")
        inner = np.flatnonzero(np.equal(sample.special_tokens_mask, 0))
        self._before, self._after = sample.ids[: inner[0]], sample.ids[inner[-1] + 1 :]

    def feed(self, padded: PaddedBatch) -> dict[str, Array]:
        """Windows of pieces, with `picks` locating each cell's first piece where it has most context."""
        tokens, (used, words) = padded.tokens, distinct_words(padded)
        bounds = zip(tokens.starts[used].tolist(), tokens.ends[used].tolist(), strict=True)
        word_ids = [self._piece_ids(tokens.codes[start:end]) for start, end in bounds]
        firsts, cells = offsets_of(list(map(len, word_ids))), padded.cells()
        word = words.ravel()[cells]
        pieces = np.concatenate(word_ids)[ranges(firsts[word], firsts[word + 1])]
        heads = offsets_of(firsts[word + 1] - firsts[word])

        before, after = len(self._before), len(self._after)
        room = self.limit - before - after
        lows, owned, _, highs = windows(heads[offsets_of(padded.lengths)], room, room // 8)
        rows, sizes = np.arange(len(lows)), highs - lows
        ids = np.full((len(rows), before + sizes.max() + after), self.unknown_id)
        ids[:, :before] = self._before
        ids[np.repeat(rows, sizes), before + ranges(0 * sizes, sizes)] = pieces[ranges(lows, highs)]
        ids[rows[:, None], before + sizes[:, None] + np.arange(after)] = self._after

        window, picks = owned.searchsorted(heads[:-1], "right") - 1, np.zeros_like(words)
        picks.flat[cells] = window * ids.shape[1] + before + heads[:-1] - lows[window]
        mask = np.arange(ids.shape[1]) < (before + sizes + after)[:, None]
        return {"ids": ids, "mask": mask.astype(np.int64), "picks": picks}

    def _piece_ids(self, codes: Array) -> list[int]:
        """Each token is given as though a space came before it, so `IL-2` and `IL - 2` look the same."""
        word = " " + codes[: 20 * MOST_PIECES].tobytes().decode("utf-32-le", "replace")
        return self._tokenizer.encode(word, add_special_tokens=False).ids[:MOST_PIECES] or [self.unknown_id]
