"""Scoring files, through the Python call and the command."""

import json
import random

import pytest
from seqscore.scoring import score_label_sequences

import namelore
from namelore.api.evaluation import evaluate
from namelore.core.errors import NameloreError
from namelore.formats.options import ReadOptions
from namelore.scoring.counts import Counts


def write_tags(path, sentences):
    path.write_text(
        "\n\n".join("\n".join(f"w{n}\t{tag}" for n, tag in enumerate(tags)) for tags in sentences)
    )
    return path


def write_records(path, text, *entities):
    spans = [dict(zip(("start", "end", "label"), entity, strict=True)) for entity in entities]
    path.write_text(json.dumps({"text": text, "entities": spans}, ensure_ascii=False), encoding="utf-8")
    return path


@pytest.fixture
def on_tags(tmp_path):
    def run(gold, predicted):
        return evaluate(
            write_tags(tmp_path / "g.conll", gold), pred=write_tags(tmp_path / "p.conll", predicted)
        )

    return run


@pytest.fixture
def files(tmp_path):
    text = "Ada left Oslo for Bern"
    return (
        write_records(tmp_path / "gold.jsonl", text, (0, 3, "PER"), (9, 13, "LOC"), (18, 22, "LOC")),
        write_records(tmp_path / "pred.jsonl", text, (0, 3, "ORG"), (9, 13, "LOC")),
    )


@pytest.mark.parametrize("seed", range(3))
def test_scores_equal_those_of_seqscore(on_tags, seed):
    draw = random.Random(seed)
    tags = ["O", "O", "O", "B-PER", "I-PER", "B-LOC", "I-LOC"]
    gold = [draw.choices(tags, k=draw.randint(1, 12)) for _ in range(200)]
    predicted = [[tag if draw.random() < 0.8 else draw.choice(tags) for tag in each] for each in gold]
    report = on_tags(gold, predicted)
    expected, _ = score_label_sequences(predicted, gold, "BIO", repair="conlleval")
    assert (report.precision, report.recall, report.f1) == pytest.approx(
        (expected.precision, expected.recall, expected.f1)
    )
    assert report.labels == {
        label: Counts(part.total_ref, part.total_pos, part.true_pos)
        for label, part in expected.type_scores.items()
    }
    pairs = [
        (one[2:], two[2:])
        for both in zip(gold, predicted, strict=True)
        for one, two in zip(*both, strict=True)
    ]
    assert report.words.correct == sum(one == two != "" for one, two in pairs)


@pytest.mark.parametrize(
    ("gold", "predicted", "expected"),
    [
        ("B-LOC I-LOC", "I-LOC I-LOC", Counts(1, 1, 1)),
        ("I-LOC B-LOC", "B-LOC B-LOC", Counts(2, 2, 2)),
        ("B-ORG E-ORG B-ORG E-ORG", "B-ORG I-ORG I-ORG E-ORG", Counts(2, 1, 0)),
        ("O B I O B", "O B I O B", Counts(2, 2, 2)),
        ("O B-LOC", "O B-LOC", Counts(1, 1, 1)),
    ],
)
def test_tags_are_read_leniently_and_the_report_says_so(on_tags, gold, predicted, expected):
    report = on_tags([gold.split()], [predicted.split()])
    assert report.counts == expected
    assert report.to_dict()["tags"] == "lenient"


def test_a_gold_entity_inside_a_word_counts_against_recall(record):
    gold, predicted = (record((4, end, "ORG"), text="Ask Finch Inc.") for end in (13, 14))
    report = evaluate([gold], pred=[predicted])
    assert (report.counts, report.words) == (Counts(1, 1, 0), Counts(2, 2, 2))


def test_options_for_the_gold_file_leave_native_predictions_alone(tmp_path):
    gold = tmp_path / "gold.dat"
    gold.write_text("Malmö\tB-LOC\nwon\tO\n", encoding="latin-1")
    pred = write_records(tmp_path / "pred.jsonl", "Malmö won", (0, 5, "LOC"))
    assert evaluate(gold, pred=pred, options=ReadOptions(format="conll", encoding="latin-1")).f1 == 1


def test_training_data_tells_seen_names_in_any_case(files, tmp_path):
    train = write_records(tmp_path / "train.jsonl", "OSLO and Bern", (0, 4, "ORG"))
    report = evaluate(files[0], pred=files[1], train=[train])
    assert report.splits == {"seen": Counts(1, 1, 1), "unseen": Counts(2, 1, 0)}


def test_a_tagger_is_scored_at_its_own_threshold_and_traced_below_it(clinic):
    maker, tagger = clinic(1), namelore.train(clinic(0).notes(40), arch="crf")
    tagger.threshold = 0.99
    notes = maker.notes(30) + [maker.note("Or {CITY} was it. We gave up {DRUG}.") for _ in range(20)]
    tagger.names.add(notes[-1].entities[0].text, "CITY")
    report, total = evaluate(notes, tagger, versus_pred=notes), sum(len(note.entities) for note in notes)
    assert tagger.threshold == 0.99
    assert next(iter(report.curve.values())).correct > report.counts.correct
    assert (report.splits["listed"].gold, report.splits["unlisted"].gold) == (1, total - 1)
    assert report.comparison.difference == pytest.approx(report.f1 - 1)


def test_lookup_is_scored_with_its_lists_and_settings(files, tmp_path):
    (tmp_path / "places.txt").write_text("Oslo\nleft\n")
    (tmp_path / "stop.txt").write_text("left\n")
    names = [f"loc={tmp_path / 'places.txt'}"]
    report = evaluate(files[0], "lookup", names=names)
    assert report.splits == {"listed": Counts(1, 2, 1), "unlisted": Counts(2, 0, 0)}
    report = evaluate(files[0], pred=files[1], versus="lookup", names=names, never=[tmp_path / "stop.txt"])
    assert (report.splits["listed"], report.comparison.counts) == (Counts(1, 1, 1), Counts(3, 1, 1))


def test_arguments_that_would_be_ignored_are_refused(files, record):
    gold, pred = files
    for arguments, message in [
        ({"model": "lookup", "pred": pred}, "Both a model and predictions"),
        ({"pred": pred, "versus": "lookup", "versus_pred": pred}, "Choose one"),
        ({"pred": pred, "threshold": 0.0}, "--threshold sets up a model"),
        ({"model": namelore.load("lookup"), "names": ["A=a.txt"]}, "scored as it is"),
        ({"model": "lookup"}, "none was given"),
        ({"pred": pred, "train": [record()]}, "holds no entities"),
    ]:
        with pytest.raises(NameloreError, match=message):
            evaluate(gold, **arguments)


def test_the_command_prints_json_and_writes_a_page(cli, files, tmp_path):
    gold, pred = files
    page = tmp_path / "report.html"
    done = cli(
        "evaluate",
        gold,
        "--pred",
        pred,
        "--versus-pred",
        gold,
        "--labels",
        "loc, ORG",
        "--json",
        "--html",
        page,
    )
    report = json.loads(done.stdout)
    assert (report["precision"], report["recall"], report["f1"], report["comparison"]["f1"]) == (
        0.5,
        0.5,
        0.5,
        1,
    )
    assert "never uses count as wrong: ORG" in done.stderr
    assert "Bern" in page.read_text(encoding="utf-8")


def test_the_command_prints_a_table_and_reads_a_pipe(cli, files):
    done = cli("evaluate", files[0], "--pred", "-", stdin=files[1].read_text())
    assert done.stdout.splitlines()[2].split() == ["Entities", "50.0", "33.3", "40.0", "3", "2", "1"]
    assert "leniently" in done.stdout


def test_the_page_never_replaces_an_input(cli, files):
    before = files[1].read_bytes()
    done = cli("evaluate", files[0], "--pred", files[1], "--html", files[1])
    assert done.returncode == 1
    assert "would replace the input" in done.stderr
    assert files[1].read_bytes() == before


def test_labels_reach_the_bundled_models_further_ones():
    text = "The bridge was opened on 4 March 2021."
    gold = [namelore.Document(text, [namelore.Entity(25, 37, text[25:37], "DATE")])]
    assert (namelore.evaluate(gold).f1, namelore.evaluate(gold, labels="DATE").f1) == (0, 1)
