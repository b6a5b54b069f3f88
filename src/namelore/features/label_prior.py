"""The label prior: how often a string was a name in the training text, and under which label.

It is stored as an index like a list's, with hashes and no text. The label of each of its sources is a code
from `prior_codes`.
"""

from collections.abc import Sequence

import numpy as np

from namelore.core.kernels import Flags, Ints
from namelore.features.matches import GRADES, MatchFeatures
from namelore.formats.name_lists.names import Names
from namelore.gazetteer.index import Index, build_index
from namelore.gazetteer.live import Gazetteer
from namelore.text.tokens import Tokens, name_keys


def prior_codes(strings: Ints, labels: Ints, string_count: int, label_count: int) -> Ints:
    """Sum up each string's occurrences, which are given with their gold labels, or `label_count` for none.

    A code is the string's commonest label * GRADES + a grade that tells how often the string occurred and
    how often it had that label. A string that never occurred gets -1.
    """
    seen = np.bincount(strings, minlength=string_count)
    is_name = labels < label_count
    pairs, counts = np.unique(strings[is_name] * label_count + labels[is_name], return_counts=True)
    rising = np.argsort(counts, kind="stable")
    owners, own_labels = np.divmod(pairs[rising], label_count)
    label, hits = np.full(string_count, label_count), np.zeros(string_count)
    label[owners], hits[owners] = own_labels, counts[rising]
    share = np.digitize(hits / np.maximum(seen, 1), (0.1, 0.35, 0.65, 0.9))
    return np.where(seen > 0, label * GRADES + np.digitize(seen, (2, 4, 12)) * 5 + share, -1)


def index_prior(strings: list[str], codes: Ints) -> Index:
    known = np.flatnonzero(codes >= 0).tolist()
    names = Names([strings[number].lower() for number in known], list(map(str, codes[known].tolist())))
    return build_index([("label prior", names)]).without_text()


class LabelPrior:
    def __init__(self, index: Index, first_channel: int) -> None:
        self._index, self._strings = index, Gazetteer([index]).snapshot()
        codes = np.array([int(source.label) for source in index.sources], np.int64)
        self._labels, self._grades = np.divmod(codes, GRADES)
        self._channels = first_channel + self._labels

    def match(self, tokens: Tokens, opens_sentence: Flags) -> MatchFeatures:
        """The strings of the training text that occur in the tokens."""
        starts, ends, sources, *_ = self._strings.match(tokens, opens_sentence)
        return MatchFeatures(starts, ends, self._channels[sources], self._grades[sources])

    def were_names(self, strings: Sequence[str], label_count: int) -> list[bool]:
        search = self._index.search
        names = search.keys[self._labels[search.sources] < label_count]
        known: list[bool] = np.isin(name_keys(strings), names).tolist()
        return known
