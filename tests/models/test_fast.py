import logging
from pathlib import Path

import numpy as np
import pytest
import torch

import namelore
from namelore import Document, Entity, NameloreError
from namelore.features.bags import Bags
from namelore.models.fast.indexing import MOST_ENDS, gate, neighbours, propose
from namelore.models.fast.input_table import InputTable
from namelore.models.fast.settings import FastShape
from namelore.models.fast.training.network import TokenEncoder

BRIEF = {"schedule": {"epochs": 1}}


@pytest.mark.parametrize("passive", [(), (1, 5, 6)])
def test_the_encoder_is_a_plain_loop_over_the_active_tokens_of_each_paragraph(passive):
    encoder = TokenEncoder(FastShape(width=6, distances=(1, 2))).eval()
    opens, is_active = np.array([1, 0, 0, 1, 1, 0, 0, 0], bool), ~np.isin(np.arange(9), passive)
    inputs, paragraph = torch.randn(9, 6, generator=torch.Generator().manual_seed(0)), [*np.cumsum(opens), -1]
    states = inputs.relu()
    for layer, distance in zip(encoder.layers, (1, 2), strict=True):
        rows = []
        for own in range(9):
            left, right = (
                at if 0 <= at < 8 and paragraph[at] == paragraph[own] else 8
                for at in (own - distance, own + distance)
            )
            seen = torch.cat([states[left, :2], states[own, 2:4], states[right, 4:]])
            rows.append(states[own] + layer(seen).relu() * is_active[own])
        states = torch.stack(rows)
    order, _, thirds = neighbours(opens, is_active, np.array([1, 2]))
    found, _ = encoder(*inputs[order].tensor_split([is_active.sum()]), *torch.from_numpy(thirds))
    torch.testing.assert_close(found, states[is_active])


def test_the_gate_passes_likely_tokens_short_gaps_between_them_and_forced_spans():
    scores = np.array([5, -9, -9, 5, -9, -9, -9, 5, -9, 5, -9, -9], np.float32)[:, None]
    bags = Bags(np.arange(12), np.arange(13), np.ones(12, np.float32))
    is_active = gate(scores, bags, np.isin(np.arange(12), [0, 9]), np.array([[11, 12]]), 0.0)
    assert np.flatnonzero(is_active).tolist() == [0, 1, 2, 3, 7, 9, 11, 12]


def test_the_input_table_sums_rows_of_any_size_almost_as_floats_do():
    draw = np.random.default_rng(0)
    rows = (draw.normal(size=(8, 6)) * [[0], [1e-3], [1], [1], [1], [1], [500], [500]]).astype(np.float32)
    table = InputTable(rows[:2], window=2)
    table[np.array([2, 0, 1])] = rows[2:].reshape(3, 12)[[2, 0, 1]]
    bags = Bags(np.array([0, 1, 2, 5, 6, 7]), np.array([0, 2, 2, 4, 6]), np.ones(6, np.float32))
    expected = [rows[6] + rows[7], rows[2] + rows[5], np.zeros(6), rows[1]]
    for found, wanted in zip(table.sums(bags, np.array([3, 2, 1, 0])), expected, strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-4 * np.abs(wanted).max())
    assert table.heads[:8, 0].tolist() == rows[:, 0].tolist()


def test_any_model_reads_lists_and_tables_and_wrapped_lines_though_its_corpus_had_none(clinic, clinic_model):
    tagger, maker = namelore.load(clinic_model), clinic(9)
    for text in (
        "Stock:\n{0}\n{1}\n{2}",
        "{0}\t{1}\t{2}",
        "We gave {0} for the\npain. He lives in\n{1} with a friend. She flew\nto _{2}_ last week.",
    ):
        names = [maker.word() for _ in range(3)]
        assert [
            each.text for each in tagger.with_options(threshold=0.2).tag(text.format(*names)).entities
        ] == names


def test_a_model_holds_all_it_needs_and_has_only_its_own_labels(clinic_model, monkeypatch, tmp_path):
    monkeypatch.setattr("namelore.api.loading.BUNDLED", tmp_path)
    assert {"subwords.lore", "rescorer.lore"} <= {path.name for path in clinic_model.iterdir()}
    assert namelore.load(clinic_model).labels == ["CITY", "DRUG"]


def test_training_goes_on_from_a_model_of_format_1():
    start = Path(__file__).parents[1] / "released" / "format-1" / "fast-mined"
    text = "She took bakomycin for a week."
    tagger = namelore.train([Document(text, [Entity(9, 18, "bakomycin", "drug")])], start=start, config=BRIEF)
    found = tagger.tag("He flew to Ruviburg on Monday. She took tolamycin for a week.").entities
    assert [(each.text, each.label) for each in found] == [("Ruviburg", "city"), ("tolamycin", "drug")]


@pytest.mark.parametrize("seed", range(5))
def test_proposals_are_the_best_spans_by_enumeration(seed):
    scores = np.random.default_rng(seed).random((30, 3), np.float32) ** 0.4
    opens, forced, expected = np.arange(30) % 13 == 0, np.array([[2, 12], [2, 3], [20, 21]]), set()
    for start in range(30):
        ends = [end for end in range(start + 1, min(start + 9, 30) + 1) if not opens[start + 1 : end].any()]
        promise = {
            end: scores[start, 0] * scores[end - 1, 1] * scores[start : end - 1, 2].min(initial=1)
            for end in ends
        }
        expected |= {
            (start, end) for end in sorted(ends, key=promise.get)[-MOST_ENDS:] if promise[end] >= 0.2
        }
    found = list(map(tuple, propose(scores, opens, forced, 0, 30, 0.2, 9).tolist()))
    assert sorted(found) == sorted(expected | set(map(tuple, forced.tolist())))


def test_int8_scores_are_near_those_of_floats_and_the_same_in_any_batch(clinic, monkeypatch):
    notes, texts = clinic(0).notes(200), [note.text for note in clinic(1).notes(60)]
    floats = namelore.train(notes, config={"schedule": {"epochs": 4}})
    monkeypatch.setattr("namelore.models.fast.training.fit.CALIBRATION_TOKENS", 1000)
    integers = namelore.train(notes, config={"schedule": {"epochs": 4}})
    for graph in ("words.onnx", "tokens.onnx"):
        assert len(integers.model.data.arrays[graph]) < len(floats.model.data.arrays[graph]) / 3
    alone = [integers.tag(text).entities for text in texts]
    integers.model._caches._idle.clear()
    assert [each.entities for each in integers.tag_batch(texts)] == alone
    wanted = floats.predict(texts).candidates
    spans = wanted.spans[wanted.probabilities.max(1) > 0.5]
    assert len(spans) > 30
    found = integers.predict(texts).candidates
    np.testing.assert_allclose(found.of_spans(spans), wanted.of_spans(spans), atol=0.05)


def test_a_seed_gives_the_same_bytes_and_leaves_pytorch_as_it_was(clinic, tmp_path):
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        namelore.train(clinic(0).notes(50), seed=seed, output=tmp_path / name, config=BRIEF)
    a, b, c = ((tmp_path / name / "weights.lore").read_bytes() for name in "abc")
    assert a == b != c
    assert torch.equal(state, torch.get_rng_state()) and threads == torch.get_num_threads()


def test_nested_data_gives_nested_and_long_names(clinic, tmp_path):
    maker = clinic(0)

    def note():
        inner = maker.note(
            "They met at the Royal {CITY} Society for the Study of Very Long and Winding Names of Old today."
        )
        end = len(inner.text) - len(" today.")
        return Document(inner.text, [Entity(16, end, inner.text[16:end], "سازمان"), *inner.entities])

    namelore.train(
        [note() for _ in range(40)] + maker.notes(60),
        output=tmp_path / "مدل ö",
        config={"schedule": {"epochs": 25}},
    )
    wanted = note()
    found = namelore.load(tmp_path / "مدل ö").tag(wanted.text).entities
    assert [(e.text, e.label) for e in found] == [(e.text, e.label) for e in wanted.entities]
    assert len(namelore.load(tmp_path / "مدل ö", overlap="flat").tag(wanted.text).entities) == 1


def test_gold_that_no_span_can_hold_is_counted(clinic, caplog):
    odd = [
        Document("in Oslo now", [Entity(2, 8, " Oslo ", "CITY")]),
        Document("the Osloites", [Entity(4, 8, "Oslo", "CITY")]),
        Document("Port\n\nSaid", [Entity(0, 10, "Port\n\nSaid", "CITY")]),
        Document("Oslo", [Entity(0, 4, "Oslo", "CITY"), Entity(0, 4, "Oslo", "DRUG")]),
        Document("It rained"),
    ]
    with caplog.at_level(logging.WARNING, "namelore"):
        namelore.train(clinic(0).notes(20) + odd, config=BRIEF)
    assert sorted(caplog.messages) == [
        "1 gold entity left out: a blank line inside",
        "1 gold entity left out: a second label on the same words",
        "1 gold entity left out: an edge inside a word",
        "1 gold entity trimmed of white space",
    ]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"schedule": {"epoch": 1}}, 'unknown key "schedule.epoch"'),
        ({"network": {"width": "wide"}}, "network.width"),
        ({"network": {"width": 100}}, "network.width"),
        ({"noise": {"join": 2}}, "noise.join"),
        ({"raw": 3}, "must be a section"),
    ],
)
def test_a_bad_configuration_is_refused(clinic, config, message):
    with pytest.raises(NameloreError, match=message):
        namelore.train(clinic(0).notes(5), config=config)
