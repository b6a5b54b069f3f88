"""The featuriser: from a padded batch to the network's input arrays."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from namelore.core.kernels import Array
from namelore.features.matches import MatchFeatures, grade_row, position_row, positions
from namelore.features.subwords import SubwordTable
from namelore.models.sentence.padding import PaddedBatch
from namelore.models.sentence.vocabulary import Vocabulary
from namelore.models.sentence.word_pieces import WordPieces

Feed: TypeAlias = dict[str, Any]
"""Named arrays, or in training tensors too."""
Run: TypeAlias = Callable[[str, Feed], Feed]
"""Runs the graph of that name, which takes from the feed what it needs."""

_OWN_ARRAYS = [name for name in Vocabulary._fields if name != "subwords"]
"""Of each vocabulary. The subword table is saved once, for all that use it."""


@dataclass(frozen=True)
class Featuriser:
    words: Vocabulary
    longest: int
    """The most tokens in a span that the network can be asked about."""
    reads_matches: bool
    pieces: WordPieces | None = None
    gazetteer: Vocabulary | None = None

    def feed(self, run: Run, padded: PaddedBatch, matches: MatchFeatures) -> Feed:
        """The input of the main graph, with the encoder's and the gazetteer network's output among it."""
        feed: Feed = self.words.feed(padded)
        if self.reads_matches:
            feed |= self._match_rows(padded, matches)
        if self.pieces:
            feed |= run("encoder", self.pieces.feed(padded) | {"padded": padded})
        if self.gazetteer:
            feed |= run("utterances", self.gazetteer.feed(padded))
        return feed

    def _match_rows(self, padded: PaddedBatch, matches: MatchFeatures) -> Feed:
        """Pairs of (cell, match embedding) for matched tokens, and of (span, match embedding)."""
        which, spans = padded.locate(matches.starts, matches.ends)
        starts, ends = spans.T.copy()
        own = matches.take(which)._replace(starts=starts, ends=ends)
        cells, match, position = positions(own, padded.places.size, 0).T.copy()
        grades = grade_row(own.channels, own.grades)
        rows = np.r_[position_row(own.channels[match], position), grades[match]]
        exact = np.c_[starts * self.longest + ends - starts - 1, grades]
        # Saved graphs know their inputs by these names.
        return {
            "token_marks": np.c_[np.r_[cells, cells], rows],
            "span_marks": exact[ends - starts <= self.longest],
        }

    def to_saved(self) -> tuple[dict[str, Any], dict[str, Array]]:
        config: dict[str, Any] = {"longest": self.longest, "matches": self.reads_matches, "subwords": []}
        arrays: dict[str, Array] = {}
        for part, vocabulary in (("words", self.words), ("gazetteer", self.gazetteer)):
            if vocabulary:
                arrays |= {f"{part}.{name}": getattr(vocabulary, name) for name in _OWN_ARRAYS}
            if vocabulary and vocabulary.subwords:
                config["subwords"].append(part)
                arrays |= {f"subwords.{name}": array for name, array in vocabulary.subwords._asdict().items()}
        if self.pieces:
            config["pieces"] = [self.pieces.limit, self.pieces.unknown_id]
            arrays["tokenizer"] = self.pieces.description
        return config, arrays

    @classmethod
    def from_saved(cls, config: Mapping[str, Any], arrays: Mapping[str, Array]) -> "Featuriser":
        def vocabulary(part: str) -> Vocabulary:
            own: dict[str, Any] = {name: arrays[f"{part}.{name}"] for name in _OWN_ARRAYS}
            if part in config["subwords"]:
                own["subwords"] = SubwordTable(*(arrays[f"subwords.{name}"] for name in SubwordTable._fields))
            return Vocabulary(**own)

        return cls(
            vocabulary("words"),
            config["longest"],
            config["matches"],
            WordPieces(arrays["tokenizer"], *config["pieces"]) if "pieces" in config else None,
            vocabulary("gazetteer") if "gazetteer.keys" in arrays else None,
        )
