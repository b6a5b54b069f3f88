"""Windows, word pieces and pretrained vectors."""

import gzip
from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from namelore import NameloreError
from namelore.features import vector_files as vectors
from namelore.features.windows import windows
from namelore.models.sentence.padding import PaddedBatch, length_buckets
from namelore.models.sentence.training.encoder import ENGLISH, MULTILINGUAL, default_encoder
from namelore.models.sentence.training.graphs import as_tensors
from namelore.models.sentence.training.inputs import WordCharEncoder, Words
from namelore.models.sentence.word_pieces import WordPieces
from namelore.text.tokens import tokenise
from namelore.training.neural.loop import repeatable


def padded_of(texts):
    tokens = tokenise(texts)
    return PaddedBatch(tokens, np.arange(len(tokens.keys)), tokens.text_firsts[:-1], tokens.text_firsts[1:])


@given(st.lists(st.integers(1, 60), min_size=1, max_size=6))
def test_each_token_belongs_to_one_window_that_has_a_margin_around_it(lengths):
    bounds = np.cumsum([0, *lengths])
    found = list(zip(*windows(bounds, 12, 3), strict=True))
    assert all(high - low <= 12 for low, _, _, high in found)
    for start, end in pairwise(bounds):
        for token in range(start, end):
            [(low, high)] = [(low, high) for low, first, beyond, high in found if first <= token < beyond]
            assert start <= low <= max(token - 3, start) and min(token + 4, end) <= high <= end
    assert sorted(np.concatenate(list(length_buckets(np.array(lengths), 40)))) == list(range(len(lengths)))


@pytest.mark.parametrize("limit", [10, 100])
def test_each_token_gets_its_first_piece_however_long_the_row(limit):
    names = ["[UNK]", "[CLS]", "[SEP]", *"abcdefgh", *(f"##{letter}" for letter in "abcdefgh")]
    tokenizer = Tokenizer(models.WordPiece({name: number for number, name in enumerate(names)}))
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    tokenizer.enable_truncation(4)
    texts = ["ab c", "d efg h zz abcabc b ha gg f e dd cab", "h"]
    feed = WordPieces(np.frombuffer(tokenizer.to_str().encode(), np.uint8), limit, 0).feed(padded_of(texts))

    assert feed["ids"].shape[1] <= limit
    rows = [
        [names[piece] for piece in ids[mask > 0]] for ids, mask in zip(feed["ids"], feed["mask"], strict=True)
    ]
    assert all(row[0] == "[CLS]" and row[-1] == "[SEP]" for row in rows)
    assert rows[0] == ["[CLS]", "a", "##b", "c", "[SEP]"]
    assert (len(rows) > len(texts)) == (limit == 10)
    for text, picks in zip(texts, feed["picks"], strict=True):
        firsts = [word[0].replace("z", "[UNK]") for word in text.split()]
        assert [names[piece] for piece in feed["ids"].flat[picks[: len(firsts)]]] == firsts


@pytest.mark.parametrize(
    ("lang", "text", "wanted"),
    [
        ("en-GB", "x", ENGLISH),
        ("fa", "the", MULTILINGUAL),
        (None, "The end", ENGLISH),
        (None, "La fin", MULTILINGUAL),
    ],
)
def test_the_default_encoder_follows_the_language(lang, text, wanted):
    tokens = tokenise([text])
    assert default_encoder(lang, tokens, np.arange(len(tokens.keys))) == wanted


GLOVE = "Paris 1 2\nparis 9 9\n. . . 7 7\nrome 3 -4e0\n"


@pytest.mark.parametrize(
    "content",
    [
        GLOVE,
        "4 2\n" + GLOVE.replace("\n", " \n"),
        "\ufeff" + GLOVE.replace("\n", "\r\n\r\n"),
        GLOVE.replace(" ", "\t"),
    ],
)
def test_vector_files_are_read_in_each_layout(tmp_path, content):
    (tmp_path / "v.txt.gz").write_bytes(gzip.compress(content.encode()))
    paris, rome = keys = tokenise(["paris rome"]).keys
    found = vectors.read_vectors(str(tmp_path / "v.txt.gz"), np.sort(keys))
    assert dict(zip(found.keys, found.values.tolist(), strict=True)) == {paris: [1, 2], rome: [3, -4]}


def test_past_the_commonest_words_only_training_words_are_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(vectors, "MOST_OTHER_WORDS", 1)
    (tmp_path / "v.txt").write_text("a 1\nb 2\nc 3\n")
    assert sorted(vectors.read_vectors(str(tmp_path / "v.txt"), tokenise(["c"]).keys).values.ravel()) == [
        1,
        3,
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a 1 2\nb 1\n", r"v.txt:2: not a word and 2 finite"),
        (b"a 1 2\nb 1 x\n", r"v.txt:2: .*'x'"),
        (b"a 1 nan\n", r"v.txt:1: not a word"),
        (b"words\nalone\n", r"v.txt:1: not a word"),
        (b"", "holds no word vectors"),
        (b"1 2\na \x00\x00\x80\xbf\x00\x00\x80\xbf\n", "not UTF-8"),
    ],
)
def test_a_bad_vector_file_is_named_with_its_line(tmp_path, content, message):
    (tmp_path / "v.txt").write_bytes(content)
    with pytest.raises(NameloreError, match=message):
        vectors.read_vectors(str(tmp_path / "v.txt"), tokenise(["a"]).keys)


def test_a_word_that_training_never_saw_keeps_its_pretrained_vector(tmp_path):
    (tmp_path / "v.txt").write_text(GLOVE)
    padded = padded_of(["paris paris Rome oslo"])
    words = WordCharEncoder(Words(vectors=str(tmp_path / "v.txt")), padded.tokens, np.arange(2)).eval()
    found = words(as_tensors(words.vocabulary.feed(padded), "cpu"))[0, :, -2:]
    torch.testing.assert_close(found / found[0, 0], torch.tensor([[1.0, 2], [1, 2], [3, -4], [0, 0]]))


def test_words_that_training_never_saw_are_told_apart_by_the_subword_table():
    padded = padded_of(["the Monday Tuesday oxygen"])

    def unseen(shape):
        with repeatable(0, 1):
            words = WordCharEncoder(shape, padded.tokens, np.arange(1)).eval()
        return words(as_tensors(words.vocabulary.feed(padded), "cpu"))[0, 1:, -shape.embedding :]

    monday, tuesday, oxygen = unseen(Words(subwords=True))
    assert monday.dist(tuesday) < 0.8 * monday.dist(oxygen)
    monday, _, oxygen = unseen(Words())
    assert torch.equal(monday, oxygen)
