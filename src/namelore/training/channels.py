"""Giving each list of a training run its channel."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple

from namelore.core.errors import NameloreError
from namelore.features.channels import Channels
from namelore.gazetteer.index import Index, Source
from namelore.models.base import Model
from namelore.training.inputs import MinedFold, TrainingData

MOST_LABELS = 1000


class ChannelAssignment(NamedTuple):
    """The indexes of some training data, with a channel on each source that the model is shown."""

    channels: Channels
    lists: list[Index]
    mined_folds: list[MinedFold]
    mined: list[Index]


def assign_channels(data: TrainingData, start: Model | None) -> ChannelAssignment:
    """Each of the user's lists gets a channel of its own, and mined lists share one for each label.

    The channels that `start` was trained with keep their order, and come first.
    """
    old, first = start.metadata.channels if start else Channels((), ()), len(data.labels)
    list_labels: list[str] = list(old.lists)
    known: dict[Hashable, int] = {}

    def channel_of(source: Source, key: Hashable) -> int | None:
        if source.policy != "evidence":
            return None
        if source.channel is not None:
            return first + source.channel - len(old.labels)
        if key not in known:
            known[key] = first + len(list_labels)
            list_labels.append(source.label)
        return known[key]

    def assign(indexes: Sequence[Index], *, shared: bool) -> list[Index]:
        return [
            index.with_sources(
                replace(source, channel=channel_of(source, source.label if shared else (place, number)))
                for number, source in enumerate(index.sources)
            )
            for place, index in enumerate(indexes)
        ]

    lists, inherited = (
        assign(data.lists, shared=False),
        assign(start.data.mined if start else (), shared=True),
    )
    folds = [fold._replace(indexes=assign(fold.indexes, shared=True)) for fold in data.mined_folds]
    mined = inherited + assign(data.mined, shared=True)
    if max(len(data.labels), len(list_labels)) > MOST_LABELS:
        raise NameloreError(
            f"The data or the lists have over {MOST_LABELS:,} labels. Is the label column the right one?"
        )
    folds += [MinedFold(inherited, slice(0, 0))] if inherited else []
    return ChannelAssignment(Channels(data.labels, tuple(list_labels)), lists, folds, mined)
