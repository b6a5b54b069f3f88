import random

import pytest
from seqscore.encoding import get_encoding

from namelore.core.errors import NameloreError
from namelore.formats.documents import read_documents, read_texts
from namelore.formats.inputs import source
from namelore.formats.options import ReadOptions

NEW_YORK = [("New York", "LOC"), ("Ada", "PER")]


def column(tags):
    return "".join(f"w{at}\t{tag}\n" for at, tag in enumerate(tags))


@pytest.mark.parametrize(
    "content",
    [
        "New\tB-LOC\nYork\tI-LOC\nand\tO\nAda\tB-PER",
        "\ufeffNew B-LOC\r\nYork I-LOC\r\nand O\r\nAda B-PER\r\n\r\n\r\n",
        "New   B-LOC \nYork  I-LOC\nand\tO\nAda   B-PER\n",
        "New\tB_LOC\t\nYork \tI_LOC\nand\tO\n\t\nAda\tB_PER\n",
        "New I-LOC\nYork I-LOC\nand O\nAda I-PER\n",
        "New B-LOC\nYork E-LOC\nand O\nAda S-PER\n",
        "New B-LOC\nYork L-LOC\nand O\nAda U-PER\n",
        "New\tb-LOC\nYork\ti-LOC\nand\to\nAda\tb-PER\n",
        "New\tLOC-B\nYork\tLOC-I\nand\tO\nAda\tPER-B\n",
        "New\tLOC\nYork\tLOC\nand\tO\nAda\tPER\n",
        "New NNP B-NP B-LOC\nYork NNP I-NP I-LOC\nand CC O O\nAda NNP B-NP B-PER\n",
        "# a comment\twith a tab\n1\tNew\tB-LOC\t-\n2\tYork\tI-LOC\t-\n3\tand\tO\t-\n4\tAda\tB-PER\t-\n",
        "Token\tTag\tNote\nNew\tB-LOC\t_\n# in a mention\t\t\nYork\tI-LOC\t_\nand\tO\t_\nAda\tB-PER\t_\n",
        "New|NNP|B-LOC York|NNP|I-LOC and|CC|O\nAda|NNP|B-PER\n",
        "New York and Ada\nNNP NNP CC NNP\n0,2 LOC|3,4 PER\n\nNo names\nDT NNS\n\n",
        "No names\n\n\nNew York and Ada\n0,2,1,2 LOC|3,4,3,4 PER\n",
    ],
)
@pytest.mark.parametrize("name", ["a.conll", "a.txt"])
def test_dialects_give_the_same_entities(found, name, content):
    assert found(name, content) == NEW_YORK


@pytest.mark.parametrize("scheme", ["IO", "IOB", "BIO", "BIOES", "BILOU", "BMES"])
def test_tags_are_decoded_as_seqscore_decodes_them(read, scheme):
    rng, bio, encoding = random.Random(0), get_encoding("BIO"), get_encoding(scheme)
    sentences, expected = [], []
    for _ in range(100):
        tags = rng.choices(["O", "B-X", "I-X", "B-creative-work", "I-creative-work"], k=rng.randint(1, 8))
        tags = encoding.encode_mentions(bio.decode_labels(bio.repair_labels(tags, "conlleval")), len(tags))
        sentences.append(column(tags))
        mentions = encoding.decode_labels(tags)
        expected.append([(3 * m.span.start, 3 * m.span.end - 1, m.type) for m in mentions])
    documents = read("a.conll", "\n".join(sentences))
    assert [[(e.start, e.end, e.label) for e in d.entities] for d in documents] == expected


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ("I-LOC B-LOC", ["w0", "w1"]),
        ("B-ORG E-ORG B-ORG E-ORG", ["w0 w1", "w2 w3"]),
        ("B-ORG I-ORG I-ORG E-ORG", ["w0 w1 w2 w3"]),
        ("O B I O B", ["w1 w2", "w4"]),
        ("B-PER I-LOC", ["w0", "w1"]),
        ("B-P|B-pf I-P|B-ps O", ["w0 w1", "w0", "w1"]),
    ],
)
def test_where_entities_break(found, tags, expected):
    assert [text for text, _ in found("a.conll", column(tags.split()))] == expected


@pytest.mark.parametrize("block", [1, 7, 23, 1 << 20])
def test_sentences_and_their_lines_do_not_depend_on_the_block_size(read, monkeypatch, block):
    monkeypatch.setattr(source, "BLOCK", block)
    content = "a\tO\nb\tB-X\n\nc\tB-X\nd\tO\n\n\n\ne\tO\n\t\nf\tO\tg\nO\nh \tO\n\ni\tO\n\n"
    for text in content, content.replace("\n", "\r\n"):
        documents = read("a.conll", text, skip_malformed=True)
        lines = {d.text: int(d.place.rpartition(":")[2]) for d in documents}
        assert lines == {"a b": 1, "c d": 4, "e": 9, "h": 13, "i": 15}


def test_lenient_reading_is_reported(found, notes):
    assert found("a.conll", column(["I-LOC", "I-LOC"])) == [("w0 w1", "LOC")]
    assert "read leniently" in notes.text


def test_hash_lines_with_tags_are_tokens(read):
    [document] = read("a.conll", "#\tO\n#Oslo\tB-LOC\nwins\tO\n")
    assert (document.text, len(document.tokens), len(document.entities)) == ("# #Oslo wins", 3, 1)


def test_every_spelling_of_docstart_marks_a_document(read):
    content = "-DOCSTART- -X- -X- O\n\nOslo X X B-LOC\n\nHi X X O\n\n-DOCSTART- -X- O O\n\nBern X X B-LOC\n"
    assert [(d.text, len(d.entities)) for d in read("a.txt", content)] == [("Oslo\n\nHi", 1), ("Bern", 1)]
    between = read("a.txt", "a O\n\nb B-X\n\n-DOCSTART-\n\nc O")
    assert [(d.text, d.tokens) for d in between] == [("a\n\nb", [(0, 1), (3, 4)]), ("c", [(0, 1)])]


@pytest.mark.parametrize("content", ["San José\tB-LOC\nis\tO\n", "San José B-LOC\nis O\n"])
def test_a_token_may_hold_a_space(read, content):
    [document] = read("a.conll", content)
    assert (document.tokens, document.entities[0].text) == ([(0, 8), (9, 11)], "San José")


def test_the_last_token_needs_no_newline(found):
    assert found("a.conll", "to\tO\nOslo\tB-LOC") == found("a.iob", "to|O Oslo|B-LOC") == [("Oslo", "LOC")]


def test_japanese_is_joined_without_spaces(read):
    documents = read("a.conll", "東京\tB-LOC\nの\tO\n50\tO\n周年\tO\n\ncalled\tO\n北京\tB-LOC\n")
    assert [document.text for document in documents] == ["東京の50周年", "called 北京"]


def test_columns_are_nested_layers_unless_they_mostly_agree(found):
    nested = "Bank\tB-ORG\tO\nof\tI-ORG\tO\nOslo\tI-ORG\tB-LOC\n"
    assert found("a.conll", nested) == [("Bank of Oslo", "ORG"), ("Oslo", "LOC")]
    assert found("a.conll", nested, tag_columns=("3",)) == [("Oslo", "LOC")]
    with pytest.raises(NameloreError, match=r"mostly agree.*--tag-column"):
        found("a.conll", "Oslo B-LOC B-LOC\nand O O\nBern B-LOC B-LOC\nAda B-PER O\n")


def test_integer_tags_need_names(found):
    with pytest.raises(NameloreError, match="--tag-names"):
        found("a.conll", "to\t0\nOslo\t1\n")
    assert found("a.conll", "to\t0\nOslo\t1\n", tag_names=("O", "B-LOC")) == [("Oslo", "LOC")]


def test_tokens_alone_are_unlabelled(read):
    assert [(d.text, d.labelled) for d in read("a.conll", "to\nOslo\n")] == [("to Oslo", False)]


@pytest.mark.parametrize("line", ["شدO", "O", "\tO", "کل\tOB-ORG", "a\tb\tO", "#tag\tb\tO"])
def test_a_malformed_line_is_named_and_skipped_on_request(save, notes, line):
    save("300K/1.txt", "می رود\tO\r\nتهران\tB_LOC\r\n\r\nدوم\tO\r\n")
    folder = save("600K/NER-7", f"a\tO\nb\tB-ORG\n{line}\nc\tO\n").parents[1]
    with pytest.raises(NameloreError, match=r"NER-7:3: .*--skip-malformed"):
        list(read_documents(folder))
    documents = list(read_documents(folder, ReadOptions(skip_malformed=True)))
    assert [(d.fields["id"], d.text) for d in documents] == [
        ("300K/1.txt", "می رود تهران\n\nدوم"),
        ("600K/NER-7", "a b c"),
    ]
    assert "NER-7:3: skipped" in notes.text


def test_text_to_tag_is_rebuilt_as_gold_is(save):
    path = save("a.conll", "to\tO\nOslo\tB-LOC\nnow\tnonsense\n")
    assert [(d.text, d.labelled) for d in read_texts(path)] == [("to Oslo now", False)]


def test_included_ends_are_refused_until_named(found):
    content = "New York and Ada\n0,1 LOC|3,3 PER\n\n"
    with pytest.raises(NameloreError, match="span-lines-inclusive"):
        found("a.data", content)
    assert found("a.data", content, format="span-lines-inclusive") == NEW_YORK


def conllu(*rows):
    return "".join(f"{id_}\t{form}\t_\t_\t_\t_\t_\t_\t_\t{misc}\n" for id_, form, misc in rows)


@pytest.mark.parametrize("misc", ["SpaceAfter=No|name=B-LOC", "NE=U-LOC", "Tag=B-LOC", "B-LOC"])
def test_a_tag_in_misc(found, misc):
    assert found("a.conllu", conllu((1, "Oslo", misc), (2, ".", "Bunsetu=B"))) == [("Oslo", "LOC")]


def test_a_treebank_without_tags_is_unlabelled(read):
    assert not read("a.conllu", conllu((1, "Oslo", "_")))[0].labelled


def test_the_text_is_what_was_written(read):
    rows = [("1-2", "del", "_"), (1, "de", "NE=O"), (2, "el", "NE=B-LOC"), (3, "Sur", "NE=I-LOC")]
    rows += [("3.1", "gone", "_"), ("4-5", "Ada's", "SpaceAfter=No"), (4, "Ada", "NE=B-PER"), (5, "'s", "_")]
    [document] = read("a.conllu", "# newdoc id = d\n" + conllu(*rows, (6, ".", "_")))
    assert (document.text, document.fields) == ("del Sur Ada's.", {"id": "d"})
    assert [entity.text for entity in document.entities] == ["del Sur", "Ada"]


@pytest.mark.parametrize(
    ("declared", "brackets"),
    [
        ("GRP-etype-other", ["(1-org-new", "(2-place-x)", "1)"]),
        ("entity-GRP", ["(org-1", "(place-2)", "org-1)"]),
    ],
)
def test_nested_brackets(found, declared, brackets):
    rows = [
        (n, w, f"Entity={b}") for n, w, b in zip((1, 2, 3), ("the", "Oslo", "bank"), brackets, strict=True)
    ]
    head = f"# global.Entity = {declared}\n"
    assert found("a.conllu", head + conllu(*rows)) == [("the Oslo bank", "org"), ("Oslo", "place")]
    with pytest.raises(NameloreError, match=r":2: .*never closes"):
        found("a.conllu", head + conllu(*rows[:2]))


def test_declared_columns(found):
    assert found("a.txt", "# global.columns = FORM CONLL:NER LEMMA\n#1\tB-X\t_\nb\tO\t_\n") == [("#1", "X")]
