"""How a miner tagged each word and pair of words in raw text, as a list for the next model.

A list of whole names helps only with names that the miner could find, which the next model finds anyway.
Parts reach further: a surname that the raw text has under another first name, or two words that it never
joins in a name.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from namelore.core.kernels import Array, Ints, ranges
from namelore.decode.spans import Spans
from namelore.formats.name_lists.names import Names
from namelore.gazetteer.index import Index, build_index
from namelore.pipeline.tagger import batched
from namelore.text.tokens import PARAGRAPH, tokenise

ROLES = ("inner word", "first word", "last word", "only word", "pair of words")
SHARES = (0.05, 0.2, 0.45, 0.75)
"""Bins for the share of a string's occurrences in which it has a role."""
COUNTS = (2, 4, 15)
"""Bins for the frequency of a string that is never part of a name."""
MOST_LABELS = 30
"""Each label, role and bin is one input of the model."""


class Usage:
    """The strings of some raw text: its words, and then the pairs that occur more than once."""

    def __init__(self, texts: Sequence[str]) -> None:
        spellings: dict[int, str] = {}
        columns = []
        for batch in batched(texts):
            tokens = tokenise(batch)
            keys, firsts = np.unique(tokens.keys, return_index=True)
            spellings.update(zip(keys.tolist(), tokens.spell(firsts, firsts + 1), strict=True))
            columns.append((tokens.keys.copy(), tokens.gaps != PARAGRAPH))
        keys, goes_on = map(np.concatenate, zip(*columns, strict=True))
        distinct, self._words, word_counts = np.unique(keys, return_inverse=True, return_counts=True)
        self._spellings = [spellings[key].lower() for key in distinct.tolist()]
        pairs, pair_counts = np.unique_counts(self._pair_codes(np.flatnonzero(goes_on)))
        self._pairs = pairs[pair_counts > 1]
        self._counts = np.r_[word_counts, pair_counts[pair_counts > 1]]

    def _pair_codes(self, seconds: Ints) -> Array:
        return self._words[seconds - 1] * len(self._spellings) + self._words[seconds]

    def tally(self, spans: Spans, labels: int) -> sparse.csr_array:
        """(string, label * role): the summed scores of the spans in which each string has each role."""
        places = ranges(spans.starts, spans.ends)
        own = spans.take(np.repeat(np.arange(len(spans.starts)), spans.ends - spans.starts))
        roles = (places == own.starts) + 2 * (places == own.ends - 1)
        codes = self._pair_codes(places)
        pairs = self._pairs.searchsorted(codes)
        is_pair = (places > own.starts) & (np.r_[self._pairs, -1][pairs] == codes)
        strings = np.r_[self._words[places], len(self._spellings) + pairs[is_pair]]
        columns = np.r_[own.labels * len(ROLES) + roles, (own.labels[is_pair] + 1) * len(ROLES) - 1]
        scores = np.r_[own.scores, own.scores[is_pair]]
        return sparse.csr_array((scores, (strings, columns)), (len(self._counts), labels * len(ROLES)))

    def index(self, origin: str, tally: sparse.csr_array, labels: Sequence[str]) -> Index:
        """An index that lists each string under its roles and their bins. It holds hashes, and no text."""
        cells = tally.tocoo()
        bins = np.digitize(cells.data / (self._counts[cells.row] + 0.5), SHARES) - 1
        strings, kinds = cells.row[bins >= 0], (cells.col * len(SHARES) + bins)[bins >= 0]
        titles = [f"{label}: {role}, {share:.0%}" for label in labels for role in ROLES for share in SHARES]

        is_plain = self._counts >= COUNTS[0]
        is_plain[strings] = False
        plain = np.flatnonzero(is_plain)
        bins = np.digitize(self._counts[plain], COUNTS) - 1 + len(COUNTS) * (plain >= len(self._spellings))
        strings, kinds = np.r_[strings, plain], np.r_[kinds, len(titles) + bins]
        titles += [
            f"no name: {size}, {count} times" for size in ("word", "pair of words") for count in COUNTS
        ]

        names = Names(list(map(self._spell, strings.tolist())), list(map(titles.__getitem__, kinds.tolist())))
        return build_index([(origin, names)]).without_text()

    def _spell(self, string: int) -> str:
        if string < len(self._spellings):
            return self._spellings[string]
        first, second = divmod(int(self._pairs[string - len(self._spellings)]), len(self._spellings))
        return f"{self._spellings[first]} {self._spellings[second]}"
