"""What each list does in a tagger: inform the model, tag by lookup, or block."""

import logging
import re
from collections.abc import Iterable
from typing import Literal, TypeAlias

import numpy as np

from namelore.core.kernels import Flags
from namelore.features.channels import Channels
from namelore.gazetteer.index import ANY_LABEL, Source
from namelore.gazetteer.snapshot import Snapshot
from namelore.linking.ranker import Ranker, bundled_ranker
from namelore.pipeline.patterns import LabelPattern
from namelore.rescoring.list_profile import Profile

log = logging.getLogger(__name__)

NO_LABEL, EVERY_LABEL = -1, -2
Match: TypeAlias = Literal["variants", "exact"]


def is_looked_up(source: Source, channels: Channels) -> bool:
    """Whether the list alone proposes its names: by request, or since the model does not output the label."""
    return source.policy == "always" or (source.policy == "evidence" and channels.of_label(source.label) < 0)


def announce(sources: Iterable[Source], channels: Channels, weighs_new_labels: bool = False) -> None:
    """Log what each list will do."""
    for source in sources:
        if source.policy == "never":
            role = "never tagged" if source.label == ANY_LABEL else f"never tagged as {source.label}"
        elif is_looked_up(source, channels) and source.policy == "evidence" and weighs_new_labels:
            role = f"tagged as {source.label} where the context fits"
        elif is_looked_up(source, channels):
            role = f"tagged as {source.label} by lookup"
        elif channels.of_label(source.label) < len(channels.labels):
            role = f"evidence for {channels.labels[channels.of_label(source.label)]}"
        else:
            role = f"evidence only, since the training data has no label {source.label}"
        names = "name" if source.count == 1 else "names"
        log.info("%s: %s %s, %s", source.origin, f"{source.count:,}", names, role)


class ListPolicies:
    """A snapshot of the lists, and arrays that say what a match of each of its sources does."""

    def __init__(
        self,
        snapshot: Snapshot,
        channels: Channels,
        match: Match = "exact",
        knows_variants: bool = True,
        patterns: Iterable[LabelPattern] = (),
        ranker: Ranker | None = None,
        link_threshold: float | None = None,
    ) -> None:
        """`knows_variants` is false for a model of format 1, which goes on tagging as it did."""
        self.snapshot, self.knows_variants = snapshot, knows_variants
        self._ranker, self.link_threshold = ranker, link_threshold
        sources = snapshot.sources
        self.looked_up = np.array([is_looked_up(source, channels) for source in sources], np.bool_)
        is_block = np.array([source.policy == "never" for source in sources], np.bool_)
        self.channel_of, self.added_channels = channels.of_sources(sources), channels.added_channels()
        self.has_lookup, self.has_blocks = bool(self.looked_up.any()), bool(is_block.any())
        self.added_label = np.where(self.channel_of < len(channels.labels), self.channel_of, NO_LABEL)
        """For each source that was added after training, the model's label that it is evidence for."""
        self.has_additions = bool((self.added_label >= 0).any())
        self.varies: Flags | bool = (self.looked_up | knows_variants) & (match == "variants")
        """For each source, whether its names match in other spellings too."""
        self.sizes = np.array([source.count for source in sources], np.int64)

        spellings = {label.casefold(): label for label in channels.labels}
        for number in np.flatnonzero(self.looked_up).tolist():
            spellings.setdefault(sources[number].label.casefold(), sources[number].label)
        for label, _ in patterns:
            spellings.setdefault(label.casefold(), label)
        self.labels = list(spellings.values())
        """The model's labels, then those that lookup and patterns add. The arrays below hold places in it."""
        numbers = {folded: number for number, folded in enumerate(spellings)}
        numbers.setdefault(ANY_LABEL, EVERY_LABEL)
        labels = np.array([numbers.get(source.label.casefold(), NO_LABEL) for source in sources], np.int64)
        self.listed_label = np.where(is_block, NO_LABEL, labels)
        """For each source, the label under which its matches count as listed."""
        self.blocked_label = np.where(is_block, labels, NO_LABEL)
        """For each source, the label that its matches may not have."""
        self.always_label = np.where([source.policy == "always" for source in sources], labels, NO_LABEL)
        """For each source, the label that its matches have whatever the context."""
        self.checks_words = self.looked_up & (self.always_label == NO_LABEL)
        """For each source, whether lookup passes over its matches that are ordinary words."""
        self.new_label = np.where(self.checks_words, labels, NO_LABEL)
        """For each source whose matches a model may weigh without knowing their label, that label."""
        self.profiles: dict[int, Profile] = {}
        """Of those labels, each made at its first match."""

    def labels_among(self, words: frozenset[str]) -> Flags:
        """For each of `labels`, whether it has one of some words."""
        return np.array(
            [not words.isdisjoint(re.split(r"[\W_]+", x.casefold())) for x in self.labels], np.bool_
        )

    @property
    def ranker(self) -> Ranker:
        return self._ranker or bundled_ranker()
