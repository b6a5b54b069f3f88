"""Fitting the rescorer of a `fast` model on the text that is tuned on, and tuning the whole."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from namelore.core.kernels import Flags, Ints, offsets_of, ranges
from namelore.decode.candidates import Candidates, join_candidates
from namelore.decode.spans import NO_SPANS, Spans
from namelore.features.matches import MatchFeatures
from namelore.gazetteer.index import Index
from namelore.gazetteer.live import Gazetteer
from namelore.rescoring.added_names import added_matches
from namelore.rescoring.document import document_evidence
from namelore.rescoring.rescorer import Rescorer
from namelore.text.tokens import PARAGRAPH, Tokens
from namelore.training.calibration import Tuned, calibrate_candidates, tune
from namelore.training.dataset import Dataset
from namelore.training.neural.adjusters import Cases, cases_of, fit_adjuster
from namelore.training.simulated_lists import SIZES, simulate_list

_LIST_PULL, _DOCUMENT_PULL, _STEPS = 30.0, 30.0, 30
_MOST_TOKENS = 40_000
"""Of the tuning text, to fit on."""


class Excerpt(NamedTuple):
    """Labelled text that the network has not learnt from."""

    tokens: Tokens
    opens_sentence: Flags
    gold: Spans
    unknown: Flags
    listed: MatchFeatures
    """The matches of the lists that the network was trained with, under the channels of their labels."""


class SecondPass:
    """Called as training's tuning step. Afterwards `rescorer` is the fitted one."""

    def __init__(self, dataset: Dataset, rescorer: Rescorer, seed: int) -> None:
        self._dataset, self.rescorer, self._random = dataset, rescorer, np.random.default_rng(seed)

    def __call__(
        self, predict: Callable[[int, int, Ints], Candidates], precision: float | None, prefix: str
    ) -> Tuned:
        """`predict(first, beyond, asked)` scores a stretch of the dataset, counting tokens from `first`."""
        dataset = self._dataset
        plain = {first: predict(first, beyond, NO_SPANS) for first, beyond in dataset.tuning.tolist()}
        if calibration := calibrate_candidates(dataset, lambda first, _: plain[first]):
            self.rescorer = self.rescorer._replace(calibration=calibration)
            stretches = dataset.tuning[offsets_of(np.diff(dataset.tuning).ravel())[:-1] < _MOST_TOKENS]
            self._fit(stretches, predict)

        def rescored(first: int, beyond: int) -> Candidates:
            text = _excerpt(dataset, np.array([[first, beyond]]))
            return self.rescorer(text.tokens, text.opens_sentence, plain[first])

        return tune(dataset, rescored, precision, prefix=prefix)

    def _fit(self, stretches: Ints, predict: Callable[[int, int, Ints], Candidates]) -> None:
        text, offsets = _excerpt(self._dataset, stretches), offsets_of(np.diff(stretches).ravel()).tolist()

        def score(asked: Ints) -> Candidates:
            parts = []
            for (first, beyond), low, high in zip(stretches.tolist(), offsets, offsets[1:], strict=False):
                found = predict(first, beyond, asked[(asked[:, 0] >= low) & (asked[:, 1] <= high)] - low)
                parts.append(found._replace(spans=found.spans + low))
            return self.rescorer.calibrated(join_candidates(parts))

        lists = simulated_cases(text, self.rescorer, score, SIZES, self._random)
        evidence = document_evidence(
            text.tokens, text.opens_sentence, score(NO_SPANS), self.rescorer.frequencies
        )
        document = [cases_of(evidence, text.gold, text.unknown)]
        self.rescorer = self.rescorer._replace(
            lists=fit_adjuster(self.rescorer.lists, lists, _LIST_PULL, _STEPS)
            if lists
            else self.rescorer.lists,
            document=fit_adjuster(self.rescorer.document, document, _DOCUMENT_PULL, _STEPS),
        )


def simulated_cases(
    text: Excerpt,
    rescorer: Rescorer,
    score: Callable[[Ints], Candidates],
    sizes: Iterable[int],
    random: np.random.Generator,
    is_shown: Flags | None = None,
) -> list[Cases]:
    """Cases from one simulated list of each size. `score(asked)` gives the text's calibrated candidates."""
    shares, sizes = rescorer.capital_shares, sizes if len(text.gold.starts) else ()
    simulated = (simulate_list(text.tokens, text.gold, shares, size, random) for size in sizes)
    return [cases for index in simulated if (cases := cases_of_list(text, rescorer, score, index, is_shown))]


def cases_of_list(
    text: Excerpt,
    rescorer: Rescorer,
    score: Callable[[Ints], Candidates],
    index: Index,
    is_shown: Flags | None,
) -> Cases | None:
    """Cases from the matches of an added list, if it has any. Its labels are the numbers of the model's."""
    labels, sizes = (
        np.array([(int(each.label), each.count) for each in index.sources], np.int64).reshape(-1, 2).T
    )
    matches = Gazetteer([index]).snapshot().match(text.tokens, text.opens_sentence, variants=True)
    if not (added := added_matches(matches, labels, sizes, text.listed)):
        return None
    evidence = rescorer.list_evidence(text.tokens, text.opens_sentence, score(added.spans()), added, is_shown)
    return cases_of(evidence, text.gold, text.unknown)


def _excerpt(dataset: Dataset, stretches: Ints) -> Excerpt:
    """Some stretches of the dataset end to end. None sees another: each begins a text."""
    firsts, beyonds = stretches.T
    places, offsets, tokens = ranges(firsts, beyonds), offsets_of(beyonds - firsts), dataset.tokens
    columns = {name: getattr(tokens, name)[places] for name in Tokens._fields[3:-1]}
    columns["gaps"][offsets[:-1]] = columns["layout"][offsets[:-1]] = PARAGRAPH
    own = tokens._replace(text_firsts=np.union1d(places.searchsorted(tokens.text_firsts), offsets), **columns)

    def within(starts: Ints, ends: Ints) -> tuple[Ints, dict[str, Any]]:
        which = ranges(starts.searchsorted(firsts), starts.searchsorted(beyonds))
        moved = places.searchsorted(starts[which])
        return which, {"starts": moved, "ends": moved + (ends - starts)[which]}

    which, moved = within(dataset.gold.spans.starts, dataset.gold.spans.ends)
    gold = dataset.gold.spans.take(which)._replace(**moved)
    which, moved = within(dataset.matches.starts, dataset.matches.ends)
    listed = dataset.matches.take(which)._replace(**moved)
    listed = listed._replace(channels=dataset.channels.added_channels()[listed.channels])
    return Excerpt(own, dataset.opens_sentence[places], gold, dataset.gold.unknown[places], listed)
