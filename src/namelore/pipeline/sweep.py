"""The entities of a batch at many thresholds, from one run of the model."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from namelore.core.document import Entity
from namelore.core.kernels import offsets_of
from namelore.decode.spans import join_spans, span_codes
from namelore.pipeline.entities import build_entities
from namelore.pipeline.prediction import Prediction, calibration_of, choose_spans
from namelore.pipeline.tagger import Tagger


def sweep(tagger: Tagger, prediction: Prediction, thresholds: Sequence[float]) -> list[list[Entity]]:
    """Each text's entities at any of the thresholds. Bit n of `why["found_at"]` is set for threshold n.

    An entity's score does not tell that: at a lower threshold, a long form can relabel its abbreviation.
    """
    texts, tokens, _, listed, candidates, *_ = prediction
    calibration = calibration_of(tagger.model)
    runs = [
        choose_spans(tokens, candidates, calibration, listed, replace(tagger.options, threshold=each)).spans
        for each in thresholds
    ]
    every, bounds = join_spans(runs), offsets_of([len(run.starts) for run in runs])
    places = np.unique(span_codes(every.starts, every.ends), return_inverse=True)[1]
    codes = places * len(listed.policies.labels) + every.labels
    _, firsts, entity = np.unique(codes, return_index=True, return_inverse=True)
    found_at = np.zeros((len(firsts), len(runs)), np.bool_)
    found_at[entity, np.repeat(np.arange(len(runs)), np.diff(bounds))] = True
    found = build_entities(texts, tokens, every.take(firsts), np.full(len(firsts), -1), listed)
    for each, bits in zip(chain(*found), np.packbits(found_at, 1, bitorder="little"), strict=True):
        each.why = {"found_at": int.from_bytes(bits.tobytes(), "little")}
    return found
