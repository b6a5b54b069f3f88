"""Hugging Face teachers, built by hand so that each piece has one known tag wherever it stands."""

import pytest
import torch
import transformers
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

from namelore.core.errors import NameloreError
from namelore.training.weak.teacher import Classifier

SPECIAL = ["<s>", "<pad>", "</s>", "<unk>"]
WORDS = ["Paris", "New", "York", "City", "Ada", "King", "Inc", "in", "and", "s"]
KINDS = ["wordpiece", "bytes", "sentencepiece"]
PLACES = {"Paris": "B-LOC", "New": "B-LOC", "York": "I-LOC", "北京": "B-LOC", "北": "B-LOC", "京": "I-LOC"}


def tokenizer_of(kind):
    letters = [*"(),.'?我在北京"]
    if kind == "wordpiece":
        pieces = [*SPECIAL, *WORDS, *letters, "##ian"]
        made = Tokenizer(models.WordPiece({piece: n for n, piece in enumerate(pieces)}, unk_token="<unk>"))
        made.normalizer = normalizers.BertNormalizer(lowercase=False)
        made.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    elif kind == "sentencepiece":
        pieces = [*SPECIAL, "▁", *WORDS, *(f"▁{word}" for word in WORDS), *letters, "北京", "ian", ".,"]
        made = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=3))
        made.pre_tokenizer = pre_tokenizers.Metaspace()
    else:
        made = Tokenizer(models.BPE())
        made.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        alphabet = pre_tokenizers.ByteLevel.alphabet()
        trainer = trainers.BpeTrainer(special_tokens=SPECIAL, initial_alphabet=alphabet, show_progress=False)
        made.train_from_iterator([*WORDS, *(f" {word}" for word in WORDS), *letters, ".,"], trainer)
    made.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0), add_prefix_space=False)
    return made


@pytest.fixture
def teacher(tmp_path):
    def make(kind, tag_of, other_tags=(), change=lambda model: model):
        """A RoBERTa without layers that reads 22 pieces at once, and whose tokenizer does not say so."""
        made, tags = tokenizer_of(kind), list(dict.fromkeys(["O", *tag_of.values(), *other_tags]))
        sizes = {"hidden_size": 16, "num_hidden_layers": 0, "num_attention_heads": 1}
        config = transformers.RobertaConfig(
            vocab_size=made.get_vocab_size(),
            id2label=dict(enumerate(tags)),
            max_position_embeddings=24,
            **sizes,
        )
        model = transformers.RobertaForTokenClassification(config)
        spell = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False).pre_tokenize_str
        tag_of = {spell(word)[0][0]: tag for word, tag in tag_of.items()} if kind == "bytes" else tag_of
        with torch.no_grad():
            for name, weights in model.named_parameters():
                weights.fill_(name.endswith("LayerNorm.weight"))
            model.classifier.weight.copy_(3 * torch.eye(len(tags), 16))
            for piece, number in made.get_vocab().items():
                tag = tag_of.get(piece.lstrip("▁Ġ") or piece, "O")
                model.roberta.embeddings.word_embeddings.weight[number, tags.index(tag)] = 1
        change(model).save_pretrained(tmp_path)
        transformers.PreTrainedTokenizerFast(tokenizer_object=made, pad_token="<pad>").save_pretrained(
            tmp_path
        )
        return Classifier(str(tmp_path))

    return make


def names(classifier, text):
    [found] = classifier([text])
    assert all(text[entity.start : entity.end] == entity.text and entity.score > 0.9 for entity in found)
    return [(entity.text, entity.label) for entity in found]


@pytest.mark.parametrize("kind", KINDS)
def test_names_cover_our_tokens_and_no_punctuation_beside_them(teacher, kind):
    classifier = teacher(kind, PLACES)
    for text, expected in {
        "Paris, and Paris's (Paris).": ["Paris"] * 3,
        "我在北京。北京北京": ["北京"] * 3,
        "in 北京": ["北京"],
        "😀 New  York Paris Parisian": ["New  York", "Paris", "Parisian"],
        "New\n\nYork": ["New", "York"],
        "\ud800 </s> <pad> Paris": ["Paris"],
        " \n": [],
        "": [],
    }.items():
        assert names(classifier, text) == [(name, "LOC") for name in expected], text


@pytest.mark.parametrize("kind", KINDS)
def test_a_piece_of_two_punctuation_marks_gives_a_name_only_the_first(teacher, kind):
    classifier = teacher(kind, {"King": "B-ORG", "Inc": "I-ORG", ".": "I-ORG", ".,": "I-ORG"})
    assert names(classifier, "King Inc., in") == [("King Inc.", "ORG")]


def test_a_tag_on_the_mark_for_a_space_counts_for_its_word(teacher):
    classifier = teacher("sentencepiece", {"Paris": "B-LOC", "▁": "B-LOC", "北京": "I-LOC"})
    assert names(classifier, "Paris 北京") == [("Paris", "LOC"), ("北京", "LOC")]


@pytest.mark.parametrize(
    ("tags", "labels"),
    [
        ("location-GPE location-GPE location-GPE person-other", ["location-GPE", "person-other"]),
        ("B-LOC M-LOC E-LOC S-LOC", ["LOC", "LOC"]),
        ("B-LOC I-LOC L-LOC U-person-other", ["LOC", "person-other"]),
        ("LOC-B LOC-I LOC-I LOC-B", ["LOC", "LOC"]),
        ("I-LOC I-LOC I-LOC B-LOC", ["LOC", "LOC"]),
        ("B I I B", ["ENTITY", "ENTITY"]),
    ],
)
def test_tags_are_read_in_every_scheme(teacher, tags, labels):
    classifier = teacher("wordpiece", dict(zip(["New", "York", "City", "Ada"], tags.split(), strict=True)))
    assert names(classifier, "in New York City Ada") == list(
        zip(["New York City", "Ada"], labels, strict=True)
    )


def test_filler_tags_are_named_and_mark_nothing(teacher, caplog):
    classifier = teacher("wordpiece", {"Paris": "B-LOC", "in": "X"}, ["[PAD]"])
    assert names(classifier, "in Paris") == [("Paris", "LOC")]
    assert "read as O: X, [PAD]" in caplog.text


@pytest.mark.parametrize("kind", KINDS)
def test_long_texts_are_read_in_windows_that_cut_no_name(teacher, kind):
    texts = ["in " * shift + "New York and " * count for shift in range(3) for count in (1, 6, 7, 50)]
    for text, found in zip(texts, teacher(kind, PLACES)(texts), strict=True):
        starts = [at for at in range(len(text)) if text.startswith("New York", at)]
        assert [(entity.start, entity.text) for entity in found] == [(at, "New York") for at in starts]


def test_a_model_without_classifier_weights_is_refused(teacher):
    with pytest.raises(NameloreError, match=r"lacks weights such as classifier\.weight"):
        teacher("bytes", PLACES, change=lambda model: model.roberta)


def test_a_classifier_without_a_tag_for_outside_is_refused(teacher):
    def unnamed(model):
        model.config.id2label = {number: f"LABEL_{number}" for number in range(3)}
        return model

    with pytest.raises(NameloreError, match="no tag O"):
        teacher("bytes", PLACES, change=unnamed)
