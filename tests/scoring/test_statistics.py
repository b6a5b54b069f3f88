import random

import numpy as np
import pytest

from namelore.scoring.counts import Counts

PLACES = [(0, 3, "A"), (4, 7, "A"), (8, 10, "A"), (11, 15, "A"), (16, 19, "A")]


def noisy(record, seed, size=80):
    draw = random.Random(seed)
    return [record(*draw.sample(PLACES, draw.randrange(6))) for _ in range(size)]


def resample_naively(gold, *systems):
    """F1 of shape (resample, system), drawing records one by one."""
    sets = [
        [{(entity.start, entity.end) for entity in each.entities} for each in side]
        for side in (gold, *systems)
    ]
    rows = np.array(
        [
            [(2 * len(one & two), len(one) + len(two)) for one, two in zip(sets[0], side, strict=True)]
            for side in sets[1:]
        ]
    )
    totals = rows[:, np.random.default_rng(1).integers(len(gold), size=(4000, len(gold)))].sum(axis=2)
    return (totals[..., 0] / totals[..., 1]).T


def test_intervals_agree_with_a_naive_bootstrap(record, scored):
    gold, first, second = (noisy(record, seed) for seed in range(3))
    report, samples = scored(gold, first, second), resample_naively(gold, first, second)
    differences = samples[:, 0] - samples[:, 1]
    assert report.intervals.f1 == pytest.approx(np.quantile(samples[:, 0], [0.025, 0.975]), abs=0.008)
    assert report.comparison.interval == pytest.approx(np.quantile(differences, [0.025, 0.975]), abs=0.01)
    tail = min((differences <= 0).mean(), (differences >= 0).mean())
    assert report.comparison.p_value == pytest.approx(2 * tail, abs=0.05)
    assert report.comparison.difference == pytest.approx(report.f1 - scored(gold, second).f1)


def test_precision_and_recall_have_their_own_intervals(record, scored):
    report = scored([record(*PLACES)] * 80, noisy(record, 1))
    assert report.intervals.precision == (1, 1)
    assert 0.3 < report.intervals.recall[0] < report.recall < report.intervals.recall[1] < 0.7


def test_the_seed_settles_the_interval(record, scored):
    gold, predicted = noisy(record, 0), noisy(record, 1)
    first, again, other = (scored(gold, predicted, seed=seed).intervals for seed in (0, 0, 1))
    assert first == again != other


def test_pairing_finds_a_small_steady_gain_and_none_between_equals(record, scored):
    gold, weaker = noisy(record, 0, 200), noisy(record, 1, 200)
    report = scored(gold, gold[:15] + weaker[15:], weaker)
    assert report.intervals.f1[0] < report.comparison.counts.f1
    assert report.comparison.interval[0] > 0
    assert report.comparison.p_value < 0.01
    same = scored(gold, weaker, weaker).comparison
    assert (same.difference, same.interval, same.p_value) == (0, (0, 0), 1)


def test_a_few_records_are_resampled_by_line_and_a_few_lines_not_at_all(record, scored):
    def joined(records):
        entities = [
            (21 * n + e.start, 21 * n + e.end, "A") for n, each in enumerate(records) for e in each.entities
        ]
        return [record(*entities, text="\n\n".join(each.text for each in records))]

    gold, predicted = noisy(record, 0), noisy(record, 1)
    by_line, by_record = scored(joined(gold), joined(predicted)).intervals, scored(gold, predicted).intervals
    assert (by_line.unit, by_record.unit, by_line.f1) == ("lines", "records", by_record.f1)
    tiny = scored(gold[:2], predicted[:2], gold[:2])
    assert (tiny.intervals, tiny.comparison.interval, tiny.comparison.p_value) == (None, None, None)


def test_each_point_of_the_curve_is_the_score_at_that_threshold(record, scored):
    draw = random.Random(0)
    gold = noisy(record, 0, 10)
    rows = [[(*place, draw.randrange(30, 101) / 100) for place in PLACES] for _ in gold]
    curve = scored(gold, [record(*row) for row in rows]).curve
    assert min(curve) == min(entity[3] for row in rows for entity in row)
    for threshold, counts in curve.items():
        kept = [record(*(entity for entity in row if entity[3] >= threshold)) for row in rows]
        assert counts == scored(gold, kept).counts


def test_a_sweep_carries_the_curve_but_not_the_score_or_calibration(record, scored):
    sure, unsure = (0, 3, "A", 0.9), (4, 7, "A", 0.1)
    swept = record(sure, unsure)
    for entity, reached in zip(swept.entities, (89, 9), strict=True):
        entity.why = {"found_at": (1 << reached) - 1}
    report = scored([record(*PLACES[:2])], [record(sure)], sweep=[swept])
    assert (report.counts, report.curve[0.1]) == (Counts(2, 1, 1), Counts(2, 2, 2))
    assert report.calibration.error == pytest.approx(0.1)


def test_calibration_error_weighs_bins_by_size(record, scored):
    scores = [1.0, 0.95, 0.9, 0.62, 0.6]
    predicted = record(*((*place, value) for place, value in zip(PLACES, scores, strict=True)))
    calibration = scored([record(PLACES[0], PLACES[1], PLACES[3], PLACES[4])], [predicted]).calibration
    assert [part.count for part in calibration.bins] == [2, 3]
    assert calibration.error == pytest.approx(3 / 5 * (0.95 - 2 / 3) + 2 / 5 * (1 - 0.61))


@pytest.mark.parametrize("other", [None, 7.5, -0.1, float("nan")])
def test_scores_that_are_not_probabilities_are_not_used(record, scored, other):
    report = scored([record(PLACES[0])], [record((0, 3, "A", 0.5), (4, 7, "A", other))])
    assert (report.calibration, report.curve) == (None, {})
    assert "scores are not used" in report.notes[0]
