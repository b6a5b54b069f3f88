"""The document's evidence against a plain restatement of it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from namelore.decode.candidates import Candidates
from namelore.rescoring.adjustment import FLOOR, Adjuster, Evidence, adjust
from namelore.rescoring.document import LIKELY, document_evidence
from namelore.rescoring.rescorer import general_rescorer
from namelore.text.sentences import sentence_starts
from namelore.text.tokens import tokenise


def evidence_of(texts, scored):
    """`scored` has the probabilities of each (start, end). Returns the features by (start, end, label)."""
    tokens, spans = tokenise(texts), sorted(scored)
    candidates = Candidates(np.array(spans).reshape(-1, 2), np.array([scored[s] for s in spans], np.float32))
    found = document_evidence(tokens, sentence_starts(tokens), candidates, general_rescorer().frequencies)
    assert (np.diff(found.candidates.spans[:, 0]) >= 0).all() and (np.diff(found.rows) >= 0).all()
    places = found.candidates.spans[found.rows].tolist()
    return {
        (*span, label): row for span, label, row in zip(places, found.labels, found.features, strict=True)
    }


@given(
    st.lists(st.tuples(st.sampled_from(["Ann", "Bo", "Cy"]), st.sampled_from([None, 0.1, 0.9])), min_size=1)
)
def test_a_word_hears_the_mean_of_its_other_occurrences(words):
    scored = {(at, at + 1): [p] for at, (_, p) in enumerate(words) if p} | {
        (len(words), len(words) + 1): [0.9]
    }
    wanted = {}
    for at, (word, _) in enumerate(words):
        others = [p or 0 for place, (other, p) in enumerate(words) if other == word and place != at]
        if others and any(other == word and (p or 0) >= LIKELY for other, p in words):
            wanted[at, at + 1, 0] = 2 * np.mean(others)
    found = evidence_of([" ".join(word for word, _ in words), "Ann"], scored)
    assert {key: row[3] for key, row in found.items()} == pytest.approx(wanted, abs=1e-5)


def test_a_short_form_hears_the_longer_name_but_not_inside_it_nor_in_another_text():
    scored = {(0, 2): [0.0, 0.9], (4, 5): [0.6, 0.1]}
    found = evidence_of(["Corvane Inc fell . Corvane and Inc", "Corvane"], scored)
    assert set(found) == {(4, 5, 0), (4, 5, 1), (6, 7, 1)}
    assert (found[4, 5, 1][11], found[6, 7, 1][10]) == pytest.approx((1.8, 1.8), abs=0.05)


def test_adjusting_multiplies_the_odds_by_the_perceptrons_output():
    draw = np.random.default_rng(0)
    probabilities = draw.dirichlet(np.ones(4), 5).astype(np.float32)
    rows, labels, features = np.array([0, 0, 3]), np.array([2, 0, 1]), draw.random((3, 6), np.float32)
    adjuster = Adjuster(draw.standard_normal((7, 8), np.float32), draw.standard_normal(8, np.float32))
    wanted = np.maximum(probabilities, FLOOR)
    wanted[rows, labels] *= np.exp(
        np.maximum(np.c_[features, np.ones(3)] @ adjuster.hidden, 0) @ adjuster.output
    )
    candidates = Candidates(np.zeros((5, 2), np.int64), probabilities[:, :3].copy())
    found = adjust(Evidence(candidates, rows, labels, features), adjuster).probabilities
    np.testing.assert_allclose(found, (wanted / wanted.sum(1, keepdims=True))[:, :3], atol=1e-5)
