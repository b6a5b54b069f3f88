"""Which of a model's inputs each list feeds. One such input is a channel."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from namelore.core.kernels import Flags, Ints
from namelore.gazetteer.index import Source


@dataclass(frozen=True)
class Channels:
    """The channels of one model, numbered in this order:

    1. one for each label, fed by the names that users add after training;
    2. one for each list that training had, mined ones included;
    3. the label prior's: one for each label, and one for strings that were never a name.
    """

    labels: tuple[str, ...]
    lists: tuple[str, ...]
    """The label of each training list, which need not be one of `labels`."""
    hidden: tuple[str, ...] = ()
    """Those of `labels` that the model knows but is not asked for. To a list they are as unknown labels."""

    @property
    def shown(self) -> tuple[str, ...]:
        return tuple(label for label in self.labels if label not in self.hidden)

    @cached_property
    def is_shown(self) -> Flags | None:
        """For each label, unless all are shown."""
        return np.isin(self.labels, self.hidden, invert=True) if self.hidden else None

    @property
    def first_of_prior(self) -> int:
        return len(self.labels) + len(self.lists)

    def __len__(self) -> int:
        return self.first_of_prior + len(self.labels) + 1

    def of_label(self, label: str) -> int:
        """The channel for a name added under a label, or -1 if the model knows no such label."""
        known = ["" if name in self.hidden else name.casefold() for name in self.labels]
        known += [name.casefold() for name in self.lists]
        return known.index(label.casefold()) if label.casefold() in known else -1

    def of_sources(self, sources: Sequence[Source]) -> Ints:
        """The channel that each source feeds, or -1 for one that the model is not shown."""
        added = {label: self.of_label(label) for label in {source.label for source in sources}}
        chosen = [
            -1 if s.policy == "never" else added[s.label] if s.channel is None else s.channel for s in sources
        ]
        return np.array(chosen, np.int64)

    def added_channels(self) -> Ints:
        """For each training list's channel, the channel for names added under its label. Others get -1."""
        result = np.full(len(self), -1, np.int64)
        for channel, label in enumerate(self.lists, len(self.labels)):
            result[channel] = self.of_label(label) if self.of_label(label) < len(self.labels) else -1
        return result
