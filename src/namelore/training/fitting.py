"""One fit of one model to documents and lists."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace

from namelore.core.errors import NameloreError
from namelore.gazetteer.index import Index
from namelore.gazetteer.live import Gazetteer
from namelore.learning.examples import Examples
from namelore.learning.job import Job
from namelore.runtime.channels import Channels
from namelore.runtime.model import Model
from namelore.runtime.roles import is_looked_up
from namelore.runtime.tagger import Tagger
from namelore.runtime.verdict import Choices
from namelore.training.architectures import fitter

log = logging.getLogger(__name__)

MOST_LABELS = 1000


def distinct_labels(labels: Iterable[str]) -> tuple[str, ...]:
    """Sorted, each in the first spelling met."""
    spellings: dict[str, str] = {}
    for label in labels:
        spellings.setdefault(label.casefold(), label)
    return tuple(sorted(spellings.values()))


def wire(
    labels: tuple[str, ...], indexes: Sequence[Index], start: Model | None = None
) -> tuple[Channels, list[Index]]:
    """Give each of the user's lists a channel of its own. Mined lists share one for each label.

    The lists that `start` was trained with keep their order, and come first.
    """
    old = start.facts.channels if start else Channels((), ())
    numbers = {
        (-2, channel, label): len(labels) + channel - len(old.labels)
        for channel, label in enumerate(old.lists, len(old.labels))
    }
    wired = []
    for place, index in enumerate(indexes):
        sources = []
        for number, source in enumerate(index.sources):
            key = (-1, -1, source.label) if source.mined else (place, number, source.label)
            if source.channel is not None:
                key = (-2, source.channel, old.lists[source.channel - len(old.labels)])
            feeds = source.policy == "evidence"
            sources.append(
                replace(
                    source, channel=numbers.setdefault(key, len(labels) + len(numbers)) if feeds else None
                )
            )
        wired.append(index.with_sources(sources))
    if max(len(labels), len(numbers)) > MOST_LABELS:
        raise NameloreError(
            f"The data or the lists have over {MOST_LABELS:,} labels. Is the label column the right one?"
        )
    return Channels(labels, tuple(label for _, _, label in numbers)), wired


def lists_of(base: Tagger) -> list[Index]:
    """A model's lists, for a model that goes on from it. Those that it tags by lookup stay so."""
    return [
        index.with_sources(
            replace(s, policy="always") if is_looked_up(s, base.channels) else s for s in index.sources
        )
        for index in base.names.indexes()
    ]


def interim(job: Job) -> Job:
    """The job for a model that only labels text for the next one."""
    return replace(job, precision=None, on_examples=check)


def fit(
    job: Job, indexes: Sequence[Index], during: Sequence[Index] = (), after: Sequence[Index] = ()
) -> Tagger:
    """The mined lists `during` serve in training, and those of `after` then take over their channels."""
    channels, wired = wire(job.channels.labels, [*indexes, *during, *after], job.start)
    cut = len(wired) - len(after)
    lists = Gazetteer(wired[:cut]).snapshot()
    model = fitter(job)(replace(job, lists=lists, channels=channels))
    names = Gazetteer(wired[: len(indexes)] + wired[cut:])
    return Tagger(model, names, Choices(model.facts.overlap, model.facts.threshold))


def check(examples: Examples) -> None:
    if not (examples.gold.spans.starts < examples.train_end).any():
        raise NameloreError(
            "There is no entity to learn from. Check the labelled data with `namelore check`, "
            "or that the lists match the raw text with `namelore names audit`."
        )


def check_and_report(examples: Examples) -> None:
    """Say what training is about to learn from, and what it cannot."""
    gold = examples.gold
    for remark, count in gold.remarks.items():
        log.warning("%s gold %s %s", f"{count:,}", "entity" if count == 1 else "entities", remark)
    check(examples)
    ends = [0, examples.silver_end, examples.train_end]
    firsts = gold.spans.starts.searchsorted(ends).tolist()
    for part, kind in enumerate(("model-labelled", "labelled")):
        if tokens := ends[part + 1] - ends[part]:
            entities = firsts[part + 1] - firsts[part]
            log.info(
                "Learning from %s %s tokens with %s %s entities",
                f"{tokens:,}",
                kind,
                f"{entities:,}",
                gold.overlap,
            )
