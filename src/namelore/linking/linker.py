"""Linking a batch's mentions: each is read as written or by its long form, and weighed in its document."""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import NamedTuple, TypeAlias

import numpy as np

from namelore.core.kernels import Array, Flags, Ints, kernel, mix, offsets_of, ranges
from namelore.gazetteer.snapshot import Snapshot
from namelore.linking.candidates import (
    ADDED,
    ADDS_WORD,
    ALIAS,
    LACKS_WORD,
    MOST_IDS,
    SHORTENED,
    VARIANT,
    WHOLE,
)
from namelore.linking.evidence import (
    Options,
    Places,
    add_link_evidence,
    probabilities,
    slot_of,
    text_evidence,
)
from namelore.linking.long_forms import (
    Mentions,
    expansions,
    full_names,
    is_spelt_out_otherwise,
    spell_readings,
    string_keys,
)
from namelore.linking.ranker import Ranker
from namelore.linking.similarity import LETTERS, WEIGHT
from namelore.linking.strings import Pairs, StringLinker, best_pairs, bounds_of
from namelore.text.loose import ALPHABET
from namelore.text.tokens import LOWER, Tokens

DEFAULT_THRESHOLD = 0.5
_MOST_REMEMBERED, _STRINGS_AT_ONCE = 200_000, 1000
_KEPT_MARGIN, _LEAST_SCORE = 7.0, -7.0
"""A candidate that is no whole match is forgotten if it is so far behind the best, or so unlikely."""
_ADDED_MARGIN, _RESPELT_SCORE = 3.0, 1.0
"""In log-odds."""
CONCEPT, ROW, FLAGS, ID_KEY, SCORE = range(5)
"""The columns of a string's candidates. The score is the bits of a float."""


Spell: TypeAlias = Callable[[Ints], list[str]]
"""From the numbers of some strings to the strings."""


class Readings(NamedTuple):
    """The string that each mention is linked as, and the candidates of those strings, the best first."""

    strings: Ints
    long_forms: Ints
    """(mention, 2): the tokens of the long form that it is read by, or zeros."""
    bounds: Ints
    candidates: Ints
    spell: Spell


class Links(NamedTuple):
    """Each mention's options, in order of mention and the best first."""

    bounds: Ints
    candidates: Ints
    probabilities: Array
    evidence: Array
    """As from `text_evidence`, with the rest filled in."""
    long_forms: Ints


class Linker:
    """Links against one snapshot of the lists. Threads may share it."""

    def __init__(self, snapshot: Snapshot, ranker: Ranker) -> None:
        self.strings, self.ranker = StringLinker(snapshot, ranker), ranker
        self._candidates: dict[int, bytes] = {}
        self._ids: dict[int, str] = {}

    def link(self, tokens: Tokens, mentions: Mentions) -> Links:
        readings = self.read(tokens, mentions)
        lows, highs = readings.bounds[readings.strings], readings.bounds[readings.strings + 1]
        owners, candidates = (
            np.repeat(np.arange(len(lows)), highs - lows),
            readings.candidates[ranges(lows, highs)],
        )
        scores = own = candidates[:, SCORE].copy().view(np.float64)
        context = self.strings.context(candidates[:, ROW])
        concepts, flags, id_keys = candidates[:, [CONCEPT, FLAGS, ID_KEY]].T.copy()
        options = Options(owners, concepts, flags, id_keys, *context)
        texts = _texts_of(tokens, mentions)
        places = Places(mentions.starts, mentions.ends, texts, _numbered(texts << 32 | readings.strings)[1])
        evidence = text_evidence(tokens, places, options)
        weights = self.ranker.evidence[: evidence.shape[1]]
        for _ in range(0 if not len(owners) else 2 if self.strings.context_width else 1):
            add_link_evidence(evidence, places, options, own + evidence @ weights)
            scores = own + evidence @ weights
        order = _best_first(owners, np.where(options.concepts == 0, -np.inf, scores))
        shares = probabilities(owners, scores)
        return Links(
            offsets_of(highs - lows), candidates[order], shares[order], evidence[order], readings.long_forms
        )

    def read(self, tokens: Tokens, mentions: Mentions) -> Readings:
        """Choose, for each mention, between its own string and a longer one that its text offers."""
        count, texts = len(mentions.starts), _texts_of(tokens, mentions)
        keys = string_keys(tokens.codes, mentions)
        expanded = expansions(tokens, mentions, texts, keys)
        short, keys = expanded[:, 0], np.r_[keys, expanded[:, 1]]
        examples, numbers = _numbered(keys)

        def spell(strings: Ints) -> list[str]:
            return spell_readings(tokens, mentions, expanded, examples[strings])

        labels = np.r_[mentions.labels, mentions.labels[short]]
        bounds, candidates = self._look_up(keys[examples], labels[examples], spell)
        best = np.r_[candidates, np.zeros((1, 5), np.int64)][np.where(np.diff(bounds), bounds[:-1], -1)]
        of = np.repeat(np.arange(len(examples)), np.diff(bounds))
        shares = probabilities(of, candidates[:, SCORE].copy().view(np.float64))
        likely = np.bincount(of, shares * (candidates[:, CONCEPT] != 0), len(examples))
        strings, long, long_forms = numbers[:count], numbers[count:], np.zeros((count, 2), np.int64)

        is_all = (expanded[:, 2] == mentions.starts[short]) & (expanded[:, 3] == mentions.ends[short])
        takes = self._takes_long_form(strings[short], long, is_all, expanded[:, 6] > 0, best, likely, spell)
        strings[short[takes]], long_forms[short[takes]] = long[takes], expanded[takes, 4:6]

        is_open = (best[strings, FLAGS] & WHOLE == 0) & (tokens.cases[mentions.starts] > LOWER)
        if (is_open := is_open & (long_forms[:, 1] == 0)).any():
            concepts = np.where(likely >= 0.5, best[:, CONCEPT], 0)[strings]
            full = full_names(tokens, mentions, texts, concepts, is_open, 2 << count.bit_length(), ALPHABET)
            # A mention that is sure of its entry needs no longer name if it spells the entry word for word,
            # or if it has several words and the longer name has no entry.
            is_sure = (likely[strings] > 0.9) & (
                (best[strings, FLAGS] & (LACKS_WORD | ADDS_WORD) == 0)
                | ((mentions.ends - mentions.starts > 1) & (concepts[full] == 0))
            )
            short = np.flatnonzero((full >= 0) & ~is_sure)
            strings[short] = strings[full[short]]
            long_forms[short] = np.stack([mentions.starts[full[short]], mentions.ends[full[short]]], 1)
        return Readings(strings, long_forms, bounds, candidates, spell)

    def _takes_long_form(
        self, own: Ints, long: Ints, is_all: Flags, is_apposed: Flags, best: Ints, likely: Array, spell: Spell
    ) -> Flags:
        """Which mentions that are (`is_all`) or hold an abbreviation are read with it expanded.

        A listed abbreviation keeps its entry unless the long form has one, or the list spells it out in
        another way. `own` and `long` are strings, by which `best` candidates and their chances are given.
        """
        is_listed, is_likelier = best[own, FLAGS] & WHOLE > 0, likely[long] > likely[own]
        differs = best[long, CONCEPT] != best[own, CONCEPT]
        takes: Flags = np.where(
            is_all, ~is_listed | ((differs | is_likelier) & (likely[long] >= 0.5)), is_likelier
        )
        takes &= ~is_apposed | (~is_listed & is_likelier)
        doubts = np.flatnonzero(is_all & ~takes & ~is_apposed & differs)
        _, firsts, which = np.unique(long[doubts], return_index=True, return_inverse=True)
        pairs = (
            zip(
                best[own[doubts[firsts]]].tolist(),
                spell(own[doubts[firsts]]),
                spell(long[doubts[firsts]]),
                strict=True,
            )
            if len(doubts)
            else ()
        )
        is_other = [
            entry[FLAGS] & ALIAS > 0
            or is_spelt_out_otherwise(short, full, islice(self.strings.siblings(entry[ROW]), MOST_IDS))
            for entry, short, full in pairs
        ]
        takes[doubts] = np.array(is_other, np.bool_)[which]
        return takes

    def _look_up(self, keys: Ints, labels: Ints, spell: Spell) -> tuple[Ints, Ints]:
        """The candidates of some distinct strings, and their bounds. Recent ones are remembered."""
        if len(self._candidates) > _MOST_REMEMBERED:
            self._candidates, self._ids = {}, {}
        known, wanted = self._candidates, keys.tolist()
        missing = np.flatnonzero(~np.fromiter(map(known.__contains__, wanted), np.bool_, len(wanted)))
        for first in range(0, len(missing), _STRINGS_AT_ONCE):
            part = missing[first : first + _STRINGS_AT_ONCE]
            known.update(zip(keys[part].tolist(), self._score(spell(part), labels[part]), strict=True))
        found = list(map(known.__getitem__, wanted))
        sizes = np.fromiter(map(len, found), np.int64, len(found)) // 40
        return offsets_of(sizes), np.frombuffer(bytearray().join(found), np.int64).reshape(-1, 5)

    def _score(self, strings: Sequence[str], labels: Ints) -> list[bytes]:
        pairs = self.strings.pairs(strings, labels)
        scores = self.ranker.scores(pairs.features)
        if not (self.strings.context_width or self.ranker.aliases):
            _follow_weights(pairs, scores)
        _trust_respellings(pairs, scores)
        if (pairs.flags & ADDED).any():
            _prefer_added(pairs, scores)
        best, flags = best_pairs(pairs.strings, pairs.concepts, scores), pairs.flags.copy()
        flags[best[pairs.flags & (WHOLE | VARIANT | ALIAS) == WHOLE]] &= ~(VARIANT | ALIAS)
        flags[best[pairs.flags & WHOLE > 0]] |= WHOLE
        kept = np.flatnonzero(best == np.arange(len(best)))
        kept = kept[_best_first(pairs.strings[kept], scores[kept])]
        owners, own = pairs.strings[kept], scores[kept]
        firsts = owners.searchsorted(owners)
        ranks, is_close = (
            np.arange(len(kept)) - firsts,
            (own > own[firsts] - _KEPT_MARGIN) & (own > _LEAST_SCORE),
        )
        kept = kept[(ranks == 0) | ((ranks < MOST_IDS) & (is_close | (flags[kept] & WHOLE > 0)))]
        rows = pairs.rows[kept]
        ids = self.strings.id_keys(rows) if self.strings.context_width else np.zeros_like(rows)
        packed = np.stack(
            [pairs.concepts[kept], rows, flags[kept], ids, scores[kept].view(np.int64)], 1
        ).tobytes()
        bounds = (40 * bounds_of(pairs.strings[kept], len(strings))).tolist()
        return list(map(packed.__getitem__, map(slice, bounds, bounds[1:])))

    def ids(self, links: Links, threshold: float | None) -> tuple[list[str], Ints, Array]:
        """The mentions' IDs end to end, their bounds, and the probability of each first ID, or NaN.

        They are the best guess and the other IDs of names that match whole. With no threshold, a name that
        is listed exactly always has its IDs, and others need DEFAULT_THRESHOLD for them together.
        """
        count, flags = len(links.bounds) - 1, links.candidates[:, FLAGS]
        owners = np.repeat(np.arange(count), np.diff(links.bounds))
        firsts = links.bounds[owners]
        given = (links.candidates[:, CONCEPT] != 0) & (
            (np.arange(len(owners)) == firsts) | (flags & WHOLE > 0)
        )
        if threshold is None:
            is_exact = flags[firsts] & (WHOLE | VARIANT | ALIAS) == WHOLE
            given &= is_exact | (
                np.bincount(owners, links.probabilities * given)[owners] >= DEFAULT_THRESHOLD
            )
        else:
            given &= links.probabilities[firsts] >= threshold
        rows, known = links.candidates[given, ROW].tolist(), self._ids
        if new := list(set(rows).difference(known)):
            known.update(zip(new, self.strings.ids(np.array(new)), strict=True))
        ids, bounds = list(map(known.__getitem__, rows)), bounds_of(owners[given], count)
        scores = np.where(np.diff(bounds), np.r_[links.probabilities, 0][links.bounds[:-1]], np.nan)
        return ids, bounds, scores


def _follow_weights(pairs: Pairs, scores: Array) -> None:
    """Swap the scores of a string's exact matches into the order of their weights.

    With no other columns and no training data, those are all that the user has said about namesakes.
    """
    exact = np.flatnonzero(pairs.flags & (WHOLE | VARIANT) == WHOLE)
    strings, own, weights = pairs.strings[exact], scores[exact], pairs.features[exact, WEIGHT]
    scores[exact[np.lexsort((-own, -weights, strings))]] = own[np.lexsort((-own, strings))]


def _best_of_string(pairs: Pairs, scores: Array) -> Ints:
    """For each pair, the best pair of its string."""
    return best_pairs(pairs.strings, np.zeros_like(pairs.strings), scores)


def _trust_respellings(pairs: Pairs, scores: Array) -> None:
    """Raise a string's scores if it has the letters of its best name, of five or more, and is unlikely still.

    The ranker may doubt a variant of a kind that it has not met, but the matcher's rules stand for any list.
    """
    is_respelt = (pairs.flags & (WHOLE | VARIANT | SHORTENED | ALIAS) == WHOLE | VARIANT) & (
        (pairs.features[:, LETTERS] == 1) & (pairs.features[:, LETTERS + 3] >= 5 / 8)
    )
    if (is_respelt & (scores < _RESPELT_SCORE)).any():
        best = _best_of_string(pairs, scores)
        scores += is_respelt[best] * np.maximum(_RESPELT_SCORE - scores[best], 0)


def _prefer_added(pairs: Pairs, scores: Array) -> None:
    """An added entry takes the best candidate's place if it is spelt as closely: the user wants those IDs."""
    best = _best_of_string(pairs, scores)
    is_added, exactness = (
        pairs.flags & ADDED > 0,
        (pairs.flags & WHOLE > 0) * (2 - (pairs.flags & VARIANT > 0)),
    )
    is_close = (pairs.features[:, LETTERS] >= pairs.features[best, LETTERS]) & (exactness >= exactness[best])
    takes = is_added & ~is_added[best] & is_close
    scores[takes] = scores[best[takes]]
    scores[~is_added & np.isin(pairs.strings, pairs.strings[takes])] -= _ADDED_MARGIN


def _texts_of(tokens: Tokens, mentions: Mentions) -> Ints:
    return tokens.text_firsts.searchsorted(mentions.starts, "right") - 1


def _numbered(keys: Ints) -> tuple[Ints, Ints]:
    """The first place of each distinct key, and each key's number among those."""
    return _number(keys, 2 << len(keys).bit_length())


@kernel
def _number(keys: Ints, size: int) -> tuple[Ints, Ints]:
    slots, numbers = np.zeros(size, np.int64), np.empty(size, np.int64)
    firsts, found, count = np.empty(len(keys), np.int64), np.empty(len(keys), np.int64), 0
    for at in range(len(keys)):
        key = mix(keys[at], 1) | 1
        slot = slot_of(slots, key)
        if not slots[slot]:
            slots[slot], numbers[slot], firsts[count] = key, count, at
            count += 1
        found[at] = numbers[slot]
    return firsts[:count], found


@kernel
def _best_first(owners: Ints, scores: Array) -> Ints:
    """The order by owner, in which they are already, and then by falling score. Equals keep their order."""
    order = np.arange(len(owners))
    for at in range(len(owners)):
        place = at
        while place and owners[place - 1] == owners[at] and scores[order[place - 1]] < scores[at] - 1e-9:
            order[place] = order[place - 1]
            place -= 1
        order[place] = at
    return order
