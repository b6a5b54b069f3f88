"""What training showed about a string: how often it was a name, and under which label.

The memory is an index like any list's. Its sources are verdicts, and it holds hashes only, no text.
"""

from collections.abc import Sequence

import numpy as np

from namelore.core.kernels import Flags, Ints
from namelore.formats.lists import Names
from namelore.gazetteer.index import Index, build_index
from namelore.gazetteer.matching import find_matches
from namelore.runtime.evidence import GRADES, Evidence
from namelore.text.tokens import Tokens, name_keys


def verdicts(strings: Ints, labels: Ints, string_count: int, label_count: int) -> Ints:
    """Judge each string by its occurrences, each given with its gold label or `label_count` for none.

    A verdict is label * GRADES + grade, the grade telling how often it occurred and how often it was a
    name. A string that never occurred gets -1.
    """
    seen = np.bincount(strings, minlength=string_count)
    is_name = labels < label_count
    pairs, counts = np.unique(strings[is_name] * label_count + labels[is_name], return_counts=True)
    rising = np.argsort(counts, kind="stable")
    label, hits = np.full(string_count, label_count), np.zeros(string_count)
    label[pairs[rising] // label_count], hits[pairs[rising] // label_count] = (
        pairs[rising] % label_count,
        counts[rising],
    )
    grade = np.digitize(seen, (2, 4, 12)) * 5 + np.digitize(
        hits / np.maximum(seen, 1), (0.1, 0.35, 0.65, 0.9)
    )
    return np.where(seen > 0, label * GRADES + grade, -1)


def build_memory(strings: list[str], judged: Ints) -> Index:
    known = np.flatnonzero(judged >= 0).tolist()
    names = Names(
        [strings[number].lower() for number in known], list(map(str, judged[known].tolist())), None, None
    )
    return build_index([("memory", names)]).without_text()


class Memory:
    def __init__(self, index: Index, first_channel: int) -> None:
        self.index = index
        verdict = np.array([int(source.label) for source in index.sources], np.int64)
        self.labels, self._grades = np.divmod(verdict, GRADES)
        self._channels = first_channel + self.labels
        self._removals = np.zeros(len(index), np.int32)

    def recall(self, tokens: Tokens, opens_sentence: Flags) -> Evidence:
        found = find_matches(tokens, opens_sentence, self.index.search, self._removals, 0)
        return Evidence(found[0], found[1], self._channels[found[2]], self._grades[found[2]])

    def were_names(self, strings: Sequence[str], label_count: int) -> list[bool]:
        search = self.index.search
        known: list[bool] = np.isin(
            name_keys(strings), search.keys[self.labels[search.sources] < label_count]
        ).tolist()
        return known
