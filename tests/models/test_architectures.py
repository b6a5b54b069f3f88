"""The contract that every --arch keeps."""

import json
import pickle
import random
import subprocess
import sys
import zipfile
from functools import cache

import numpy as np
import pytest
import torch

import namelore
from namelore import Document, Entity, NameloreError
from namelore.api.guessing import guess
from namelore.features import subwords
from namelore.models.onnx_graphs import onnxruntime
from namelore.models.registry import ARCHITECTURES
from namelore.models.sentence.training import encoder
from namelore.models.transformer.training import fit as transformer
from namelore.pipeline.score import score_spans
from namelore.training.augmentation import Augmentation, Batcher
from namelore.training.neural.loop import train

FROZEN = "ann on a frozen encoder"
SYSTEMS = [*ARCHITECTURES, FROZEN]
FLAT = {"crf", "lstm-crf"}

SMALL = {
    "dropout": 0.1,
    "words": {"embedding": 16, "letter": 8, "letter_hidden": 8},
    "schedule": {"epochs": 18, "batch": 128, "rate": 0.02, "threads": 1},
}
SPANS = SMALL | {"longest": 4, "network": {"hidden": 16, "region": 48, "classifier": 48, "dropout": 0}}
CONFIGS = {
    "fast": {"schedule": {"epochs": 20, "batch": 128}},
    "exhaustive": SPANS,
    "ann": SPANS,
    "geann": SPANS
    | {"gazetteer": {"hidden": 8, "utterance": 8, "words": {"subwords": True}, "schedule": {"epochs": 5}}},
    "transformer": SPANS | {"encoder": {"rate": 1e-3}},
    FROZEN: SPANS,
    "lstm-crf": SMALL | {"hidden": 16},
    "transition": SMALL | {"tree": 32, "hidden": 48, "history": 8},
    "hypergraph": SMALL | {"longest": 4, "hidden": 16, "span_hidden": 12},
}
FRAMES = [
    "She took {drug} for a week.",
    "He flew to {city} on Monday.",
    "The {firm} sells {drug} now.",
    "They left {city} for the {firm}.",
    "Nobody spoke of {other} again.",
    "We saw {other} today.",
    "We saw {drug} today.",
]


def made_up(draw, kind):
    stem = "".join(draw.choice("bdklmrstv") + draw.choice("aeiou") for _ in range(2))
    return {"drug": f"{stem}mycin", "city": f"{stem.title()}burg", "other": f"{stem}ness"}[kind]


def sentence(draw):
    text, entities = "", []
    for number, part in enumerate(draw.choice(FRAMES).replace("}", "{").split("{")):
        if number % 2:
            kind, part = part, made_up(draw, "city" if part == "firm" else part)
            if kind == "firm":
                entities.append(Entity(len(text) + 8, len(text) + 8 + len(part), part, "city"))
                part = f"Bank of {part}"
            if kind != "other":
                entities.append(Entity(len(text), len(text) + len(part), part, kind))
        text += part
    return Document(text, entities)


DRAW = random.Random(0)
TRAIN, DEV, TEST = ([sentence(DRAW) for _ in range(size)] for size in (160, 30, 40))
ODD = [
    Document(
        f"{before}{name}{after}",
        [Entity(len(before) + at, len(before) + at + 9, name, "drug") for at in starts],
    )
    for name in (made_up(DRAW, "drug") for _ in range(6))
    for before, after, starts in [
        ("", "", [0]),
        ("She took ", f" for a week She took {name}" * 3, range(0, 120, 30)),
    ]
]
"""Names alone and in run-on sentences. A random encoder knows no shape of text that it was not shown."""
TEXTS = [document.text for document in TEST]
LISTED = [entity.text for document in TRAIN + TEST for entity in document.entities if entity.label == "drug"][
    ::2
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("architectures")
    (folder / "drugs.tsv").write_text("name\tid\n" + "".join(f"{name}\t{name.upper()}\n" for name in LISTED))
    return folder


@pytest.fixture(scope="module")
def bert(folder):
    """A tiny random encoder, with so few positions that long sentences need several windows."""
    import transformers

    letters = "abcdefghijklmnopqrstuvwxyz."
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "##mycin", "##burg", "##ness"]
    pieces += [*letters, *(f"##{letter}" for letter in letters)]
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    torch.manual_seed(0)
    model = transformers.BertModel(
        transformers.BertConfig(vocab_size=len(pieces), max_position_embeddings=48, **sizes)
    )
    model.embeddings.position_embeddings.weight.data *= 0.02  # Training sees only the first few.
    model.save_pretrained(folder / "bert")
    transformers.BertTokenizer({piece: row for row, piece in enumerate(pieces)}).save_pretrained(
        folder / "bert"
    )
    return str(folder / "bert")


@pytest.fixture(scope="module")
def fit(folder, bert):
    def fit(system, data=TRAIN, changes=None, **options):
        options = {"encoder": bert if system in ("transformer", FROZEN) else None, "dev": DEV} | options
        config = CONFIGS.get(system, {}) | (changes or {})
        return namelore.train(
            data, arch=system.split()[0], names=f"drug={folder / 'drugs.tsv'}", config=config, **options
        )

    return fit


@pytest.fixture(scope="module")
def trained(fit, folder):
    """Each system's tagger, trained once and saved, and the PyTorch network behind it if it has one."""

    @cache
    def trained(system):
        learners = []
        with pytest.MonkeyPatch.context() as patch:
            for module in ("namelore.models.fast.training.fit", "namelore.models.sentence.training.fit"):
                patch.setattr(f"{module}.train", lambda *given: learners.append(given) or train(*given))
            data = TRAIN + ODD * (system in ("transformer", FROZEN))
            return fit(system, data, output=folder / system), learners

    return trained


@pytest.fixture(params=SYSTEMS)
def system(request):
    return request.param


@pytest.fixture
def tagger(system, trained, folder):
    trained(system)
    return namelore.load(folder / system, workers=1)


def found(document):
    return [(entity.start, entity.end, entity.label) for entity in document.entities]


def assert_alike(ones, others):
    assert list(map(found, ones)) == list(map(found, others))
    scores = ([entity.score for each in side for entity in each.entities] for side in (ones, others))
    np.testing.assert_allclose(*scores, atol=2e-4)


def test_it_finds_names_that_it_never_saw(system, tagger):
    tagged = tagger.tag_batch(TEXTS)
    gold = {(number, *span) for number, document in enumerate(TEST) for span in found(document)}
    if system in FLAT:
        gold = {span for span in gold if not TEXTS[span[0]][: span[1]].endswith("Bank of ")}
    spans = {(number, *span) for number, document in enumerate(tagged) for span in found(document)}
    assert 2 * len(spans & gold) / (len(spans) + len(gold)) >= 0.95
    drugs = [entity for document in tagged for entity in document.entities if entity.label == "drug"]
    assert {entity.listed for entity in drugs} == {True, False}
    for entity in drugs:  # An unlisted name may pass for a misspelling of a listed one.
        slips = [sum(map(str.__ne__, own, entity.text.upper())) for own in entity.ids]
        assert slips == [0] if entity.text in LISTED else slips in ([], [1])


def test_a_saved_model_tags_alike_and_holds_no_pickle(system, trained, tagger, tmp_path):
    tagger.save(tmp_path / "again")
    assert namelore.load(tmp_path / "again").tag_batch(TEXTS) == trained(system)[0].tag_batch(TEXTS)
    for path in (tmp_path / "again").iterdir():
        assert path.read_bytes().startswith((b"{", b"\x89namelore")) and not zipfile.is_zipfile(path)


def test_a_tagger_can_be_sent_to_another_process(tagger):
    assert pickle.loads(pickle.dumps(tagger)).tag_batch(TEXTS) == tagger.tag_batch(TEXTS)


def test_a_text_is_tagged_alike_in_any_batch(tagger):
    texts = [*TEXTS[:12], "Bank", "", "x " * 300, " ".join(TEXTS[:3])]
    assert_alike(tagger.tag_batch(texts), [tagger.tag(text) for text in texts])
    tagger.workers = 2
    assert_alike(list(tagger.pipe(texts[::-1]))[::-1], tagger.tag_batch(texts))


def test_texts_without_words_and_with_strange_ones(tagger):
    assert [found(each) for each in tagger.tag_batch(["", " \n\n\t", "\u200c"])] == [[], [], []]
    text = "\x00 \ud800 😀 北京 " + "z" * 5000 + " .\n\nShe took bakomycin for a week."
    assert tagger.tag(text).entities[-1].text == "bakomycin"


@pytest.mark.parametrize("stop", [".", ""], ids=["sentences", "one sentence"])
def test_long_text_is_tagged_to_its_end(tagger, stop):
    names = [made_up(random.Random(number), "drug") for number in range(200)]
    text = " ".join(f"She took {name} for a week{stop}" for name in names)
    assert [entity.text for entity in tagger.tag(text).entities if entity.label == "drug"] == names


def test_list_edits_count_from_the_next_call(tagger):
    text = "We saw zorvemycin today. They left Bakoburg for Mars."
    before = tagger.tag(text)
    tagger.names.add("zorvemycin", "drug", id="X1")
    tagger.names.add("Mars", "planet")
    first, *_, last = tagger.tag(text).entities
    assert (first.text, first.listed, first.ids) == ("zorvemycin", True, ["X1"])
    assert (last.text, last.label) == ("Mars", "planet")
    tagger.names.remove("zorvemycin")
    tagger.names.remove("Mars")
    assert tagger.tag(text) == before


def test_an_added_name_is_evidence_and_no_command(system, tagger):
    text = "We saw zorvex today. She took bakomycin for a week."

    def chance():
        _, tokens, opens_sentence, listed, *_ = tagger.predict([text])
        spans, chances = score_spans(tagger.model, tokens, opens_sentence, listed, np.array([[2, 3]]))
        return chances[spans.tolist().index([2, 3]), tagger.labels.index("drug")]

    before = chance()
    tagger.names.add("zorvex", "drug")
    # Nothing in this text teaches a tiny random encoder that an added name is worth anything.
    assert chance() != before if system == "transformer" else chance() > before
    tagger.names.add("for", "drug")
    names = [entity.text for entity in tagger.tag(text).entities]
    assert "for" not in names
    assert "zorvex" in names or system in (
        "fast",
        "crf",
        "transformer",
    )  # These learn how far to trust an edit.


def test_a_guess_names_the_label(tagger):
    assert next(iter(guess("bakomycin", tagger)[0])) == "drug"


@pytest.mark.parametrize("system", ARCHITECTURES)
def test_a_seed_repeats_with_partial_records_and_no_dev_text(system, fit):
    data = [*TRAIN[:8], Document(TRAIN[8].text, TRAIN[8].entities[:1], partial=True)]
    changes = {"schedule": {"epochs": 3, "threads": 1}} if system in CONFIGS else {}
    one, other = (fit(system, data, changes, dev=None, seed=3) for _ in range(2))
    _, tokens, opens_sentence, listed, *_ = one.predict(TEXTS)
    given = tokens, opens_sentence, listed, np.array([[0, 1], [1, 4]])
    one, other = score_spans(one.model, *given), score_spans(other.model, *given)
    assert one.probabilities.any()
    np.testing.assert_equal(one, other)


@pytest.mark.parametrize("system", CONFIGS)
def test_the_export_agrees_with_pytorch(system, trained, monkeypatch):
    monkeypatch.setattr(encoder, "has_bfloat16", lambda device: False)
    monkeypatch.setattr(encoder, "MOST_CACHED", 0)
    tagger, [(learner, batcher, *_)] = trained(system)
    examples = batcher.dataset
    with torch.no_grad():
        wanted = learner.candidates(
            Batcher(examples, Augmentation(), 0).plain(examples.train_end, examples.dev_end)
        )
    monkeypatch.setattr(tagger.model, "rescorer", None)
    exported = tagger.predict([document.text for document in DEV]).candidates
    sure = [
        {(*span, row.argmax()): row.max() for span, row in zip(*side, strict=True) if row.max() > 0.1}
        for side in (exported, wanted)
    ]
    assert len(sure[1]) > 10
    assert sure[0] == pytest.approx(sure[1], abs=1e-3)


def test_tagging_imports_no_training_code(trained, folder):
    wanted = [found(trained(system)[0].tag(TEXTS[0])) for system in SYSTEMS]
    script = """if True:
        import json, sys
        sys.modules["torch"] = sys.modules["transformers"] = sys.modules["onnx"] = None
        sys.modules["namelore.training"] = None
        import namelore
        tagged = [namelore.load(model).tag(sys.argv[1]) for model in sys.argv[2:]]
        print(json.dumps([[(e.start, e.end, e.label) for e in each.entities] for each in tagged]))
    """
    command = [sys.executable, "-c", script, TEXTS[0], *(folder / system for system in SYSTEMS)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout.strip() == json.dumps(wanted), done.stderr


def test_an_unknown_setting_is_refused(system, fit):
    with pytest.raises(NameloreError, match='unknown key "hiden"'):
        fit(system, changes={"hiden": 3})


@pytest.mark.parametrize("system", ["ann", "transformer", "transition"])
def test_an_added_name_that_the_network_cannot_score_is_tagged(tagger):
    names = ["one two three four five six seven", "Yahoo! Nine"]
    for name in names:
        tagger.names.add(name, "firm")
    for name in names:
        assert (name, "firm") in [
            (each.text, each.label) for each in tagger.tag(f"We saw {name} today.").entities
        ]


def test_the_span_limit_is_reported_and_grows_to_the_coverage(fit, caplog):
    quick = {"longest": 2, "schedule": {"epochs": 1}}
    assert fit("exhaustive", TRAIN[:20], quick | {"coverage": 1}).model.metadata.training["longest"] == 3
    assert "over the limit" not in caplog.text
    fit("exhaustive", TRAIN[:20], quick)
    assert "over the limit of 2 tokens" in caplog.text


def test_only_a_fine_tuned_encoder_changes(trained, bert):
    first = encoder.Encoder(bert, encoder.EncoderSettings()).model.embeddings.word_embeddings.weight
    for system, is_frozen in ((FROZEN, True), ("transformer", False)):
        model = trained(system)[1][0][0].graphs["encoder"].model
        assert torch.equal(model.embeddings.word_embeddings.weight, first) == is_frozen


def test_the_frozen_share_of_an_encoder_gets_no_gradients_and_no_dropout(bert, tmp_path, monkeypatch):
    import transformers

    config = transformers.AutoConfig.from_pretrained(bert, num_hidden_layers=4)
    transformers.BertModel(config).save_pretrained(tmp_path)
    transformers.AutoTokenizer.from_pretrained(bert).save_pretrained(tmp_path)
    monkeypatch.setattr(encoder.Encoder, "_check_export", lambda self: None)  # It takes seconds.
    model = encoder.Encoder(str(tmp_path), encoder.EncoderSettings(rate=1e-4, frozen=0.5)).train().model
    for number, part in enumerate([model.embeddings, *model.encoder.layer]):
        assert {part.training, *(weights.requires_grad for weights in part.parameters())} == {number > 2}


@pytest.mark.parametrize("system", ["transformer"])
def test_only_the_encoder_asks_for_a_gpu_and_tags_alike_without_one(tagger, folder, monkeypatch):
    asked, session = [], onnxruntime.InferenceSession

    def on_the_cpu(*given, providers):
        asked.append(providers)
        return session(*given, providers=providers[-1:])

    offered = ["AzureExecutionProvider", "CUDAExecutionProvider", "CPUExecutionProvider"]
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: offered)
    monkeypatch.setattr(onnxruntime, "InferenceSession", on_the_cpu)
    assert namelore.load(folder / "transformer").tag_batch(TEXTS) == tagger.tag_batch(TEXTS)
    assert asked == [[(offered[1], {"use_tf32": "0"}), offered[2]], [offered[2]]]


@pytest.mark.parametrize("system", ["geann"])
def test_a_saved_model_has_its_own_subword_table(tagger, folder, monkeypatch):
    wanted = tagger.tag_batch(TEXTS)
    subwords.pretrained_table.cache_clear()
    monkeypatch.setattr(subwords, "TABLE", folder / "missing.lore")
    assert tagger.model.guesser.vocabulary.subwords
    assert namelore.load(folder / "geann").tag_batch(TEXTS) == wanted


def test_a_transformer_with_no_rate_keeps_its_default_encoder_frozen(fit, bert, monkeypatch):
    monkeypatch.setattr(encoder, "ENGLISH", bert)
    changes = {"encoder": {"rate": 0}, "schedule": {"epochs": 1}}
    assert (
        fit("transformer", TRAIN[:20], changes, encoder=None, lang="en").model.metadata.training["encoder"]
        == bert
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"noise": {"join": 0.5}}, "no use for"),
        ({"gazetteer": {"hidden": 3}}, "--arch geann"),
        ({"encoder": {"rate": 0.1}}, "--encoder"),
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(fit, changes, message):
    with pytest.raises(NameloreError, match=message):
        fit("ann", changes=changes)


def test_a_network_trained_on_single_letters_tags_sentences(fit):
    data = [Document("X", [Entity(0, 1, "X", "drug")])] * 2
    tagger = fit("lstm-crf", data, {"matches": True}, dev=None)
    assert found(tagger.tag_batch(["X", *TEXTS])[0]) == [(0, 1, "drug")]


def test_diverged_training_gives_no_model(fit):
    with pytest.raises(NameloreError, match="diverged"):
        fit("exhaustive", changes={"schedule": {"rate": 10, "decay": 1, "epochs": 50, "batch": 64}})


def test_a_whole_corpus_trains_an_encoder_in_bfloat16(fit, monkeypatch):
    monkeypatch.setattr(transformer, "FEW_TOKENS", 0)
    monkeypatch.setattr(encoder, "has_bfloat16", lambda device: True)
    tagger = fit("transformer", TRAIN[:50])
    assert tagger.model.metadata.training["settings"]["encoder"]["frozen"] == 0
    assert tagger.tag("She took bakomycin for a week.").entities[0].text == "bakomycin"


def test_a_wrong_encoder_folder_is_explained(fit, tmp_path):
    with pytest.raises(NameloreError, match="no such folder"):
        fit("transformer", encoder=str(tmp_path / "typo"))
    with pytest.raises(NameloreError, match="cannot be loaded"):
        fit("transformer", encoder=str(tmp_path))
