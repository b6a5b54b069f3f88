"""The lists as they stood at one moment. Later edits do not show in a snapshot."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from namelore.core.kernels import Array, Flags, Ints, offsets_of
from namelore.decode.spans import span_codes
from namelore.gazetteer.index import Entry, Index
from namelore.gazetteer.matching import Matches, find_matches
from namelore.gazetteer.variant_matching import Text, find_variants, yielding
from namelore.text.loose import ALPHABET, loosen
from namelore.text.tokens import IN_WORD, Tokens

PLACE_BITS = 40
"""A place is a segment's number, shifted by so many bits, and a position in that segment."""


class Segment(NamedTuple):
    """An index and, for each of its rows, the version that removed it, or 0."""

    names: Index
    removals: Array

    @classmethod
    def of(cls, index: Index) -> "Segment":
        return cls(index, np.zeros(len(index), np.int32))


class Snapshot:
    def __init__(self, segments: tuple[Segment, ...] = (), version: int = 0) -> None:
        self.segments, self.version = segments, version
        self.sources = [source for index, _ in segments for source in index.sources]
        self.has_ids = any(index.has_ids for index, _ in segments)
        self.has_weights = any(len(index.weights) for index, _ in segments)
        self._first_sources = offsets_of([len(index.sources) for index, _ in segments])
        self._may_vary = np.array([source.policy != "never" for source in self.sources], np.bool_)

    def match(
        self, tokens: Tokens, opens_sentence: Flags, *, variants: bool | Flags = False, every: bool = False
    ) -> Matches:
        """Every match, in order of start and then end. Sources are places in `self.sources`.

        `variants` asks for other spellings too, of all sources or of those flagged. No list blocks a variant.
        With `every`, variants do not give way to exact matches.
        """
        wanted = self._may_vary & variants
        text = Text(tokens, loosen(tokens), opens_sentence, ALPHABET) if wanted.any() else None
        exact, varied = [np.empty((6, 0), np.int64)], []
        for number, (index, removals) in enumerate(self.segments):
            own = wanted[self._first_sources[number] : self._first_sources[number + 1]]
            found = find_matches(tokens, opens_sentence, index.search, removals, self.version)
            exact += self._placed(found, number)
            if text and own.any():
                found = find_variants(text, index.variants, index.search, removals, self.version)
                varied += self._placed(found[:, own[found[2]]], number)
        found = exact[-1]
        if len(exact) > 2 or varied:
            found = np.concatenate(exact + varied, axis=1)
            found = found.take(np.argsort(span_codes(found[0], found[1]), kind="stable"), axis=1)
        if text and varied and not every:
            found = found.compress(~yielding(found, text.loose.hashes), axis=1)
        matches = Matches(*found)
        if variants is not False and (in_word := tokens.layout == IN_WORD).any():
            matches = matches.take(~in_word[matches.starts] & ~np.append(in_word, False)[matches.ends])
        return matches

    def _placed(self, found: Ints, number: int) -> list[Ints]:
        """A segment's matches, if it has any, with the snapshot's numbers for their sources and places."""
        if number:
            found[2] += self._first_sources[number]
            found[4] += number << PLACE_BITS
        return [found] if found.size else []

    def entries(self, place: int) -> Iterator[Entry]:
        """The entries that a match stands for."""
        index, removals = self.segments[place >> PLACE_BITS]
        _, keys, _, rows, sources, casings = index.search
        first = place & (1 << PLACE_BITS) - 1
        for at in range(first, len(keys)):
            if keys[at] != keys[first] or sources[at] != sources[first] or casings[at] != casings[first]:
                break
            if not 0 < removals[rows[at]] <= self.version:
                yield index.entry(at)

    def casings(self, places: Ints) -> Array:
        """The `casing_of` each match's entries."""
        casings = np.zeros(len(places), np.uint8)
        for number, (index, _) in enumerate(self.segments):
            own = places >> PLACE_BITS == number
            casings[own] = index.search.casings[places[own] - (number << PLACE_BITS)]
        return casings

    def weights(self, places: Ints) -> Array:
        """The weight of each match's heaviest entry."""
        distinct, which = np.unique(places, return_inverse=True)
        heaviest = [max(entry.weight for entry in self.entries(place)) for place in distinct.tolist()]
        return np.array(heaviest)[which]
