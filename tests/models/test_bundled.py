"""A floor under the bundled model, on model-written and model-labelled text that no training has seen."""

import re

import pytest

import namelore
from namelore import Document, Entity, NameloreError

ENGLISH = """
The strike at [Heathrow LOC] ended on Friday after [Unite ORG] accepted a new offer.
[Maria Okonkwo PER], who joined [Siemens ORG] in 2019, will lead the team in [Lagos LOC].
Thanks for the call, [Tom PER]. I have asked [Priya Raman PER] to send the figures to [Deloitte ORG].
Shares of [Rio Tinto ORG] fell by 3% as prices of iron ore slid in [China LOC].
Police in [Manchester LOC] said that [Darren Whitlow PER], 42, had been charged with fraud.
The [World Health Organization ORG] warned of an outbreak of cholera in [Malawi LOC] and [Zambia LOC].
We drove from [Lyon LOC] to [Turin LOC] and stayed two nights with [Giulia PER].
Dr [Hannah Brandt PER] of the [University of Oslo ORG] disputes the finding.
Please forward the invoice to our office before the end of the month.
[Nintendo ORG] has delayed the launch, a spokesman told [Reuters ORG].
The [Bank of England ORG] held its rate, and [Andrew Bailey PER] gave no hint of a cut.
Heavy rain closed roads across [South Wales LOC] on Sunday night.
A letter from [J. P. Hartwell PER] and [Lucy Grant-Smith PER] reached [Boston LOC] in May.
Our Quarterly Results And What They Mean For You
[Kofi Annan PER] was born in [Kumasi LOC] and later led the [United Nations ORG].
"""
OTHERS = """
[Angela Schmidt PER] arbeitet seit März bei [Bosch ORG] in [Stuttgart LOC].
Hier, [Claire Dubois PER] a quitté [Marseille LOC] pour rejoindre [Renault ORG].
El presidente [Pedro Sánchez PER] viajó ayer a [Sevilla LOC].
A ministra [Ana Ribeiro PER] chegou ontem a [Lisboa LOC].
[Jan de Vries PER] woont al tien jaar in [Rotterdam LOC].
Вчера [Иван Петров PER] прилетел из [Москвы LOC] в [Казань LOC].
[Mehmet Yılmaz PER] dün [Ankara LOC]'ya gitti.
[علی رضایی PER] دیروز از [تهران LOC] به [شیراز LOC] رفت.
وصل [محمد صلاح PER] إلى [القاهرة LOC] أمس.
[王小明 PER]昨天从[北京 LOC]飞到了[上海 LOC]。
[田中太郎 PER]は昨日[東京 LOC]に着いた。
[김민수 PER] 는 어제 [부산 LOC] 에 도착했다 .
"""


def marked(line):
    text, entities = "", []
    for plain, name, label in re.findall(r"([^\[]*)(?:\[(.+?) ([A-Z]+)\])?", line):
        text += plain
        entities += [Entity(len(text), len(text) + len(name), name, label)] * bool(name)
        text += name
    return Document(text, entities)


@pytest.fixture
def tagger():
    return namelore.load()


def found(tagger, text):
    return [(each.text, each.label) for each in tagger.tag(text).entities]


@pytest.mark.parametrize(
    ("lines", "change", "floor"),
    [(ENGLISH, str, 0.88), (ENGLISH, str.lower, 0.78), (ENGLISH, str.upper, 0.78), (OTHERS, str, 0.85)],
    ids=["English", "lower case", "upper case", "twelve other languages"],
)
def test_its_f1_on_real_sentences(tagger, lines, change, floor):
    gold = [Document(change(each.text), each.entities) for each in map(marked, lines.strip().splitlines())]
    assert namelore.evaluate(gold, tagger).f1 >= floor


@pytest.mark.parametrize("between", ["\n", "\t", "\r\n- ", " | "])
def test_names_on_lines_or_in_cells_stay_apart(tagger, between):
    names = ["Laura Finch", "Omar Hassan", "Ben Carter"]
    assert found(tagger, between.join(names)) == [(name, "PER") for name in names]


def test_a_name_may_wrap_across_a_line(tagger):
    text = "The committee thanked its outgoing treasurer, Margaret\nHolloway, for her work."
    assert found(tagger, text) == [("Margaret\nHolloway", "PER")]


def test_a_short_form_follows_its_longer_name_within_a_record_only(tagger):
    texts = ["Tarvik Holdings Ltd lost the contract. Tarvik was not pleased.", "Tarvik was not pleased."]
    whole, alone = tagger.with_options(threshold=0.01).tag_batch(texts)
    assert [each.label for each in whole.entities] == ["ORG", "ORG"]
    assert not any(each.label == "ORG" and each.score >= whole.entities[1].score for each in alone.entities)


def test_an_added_name_of_ordinary_words_is_weighed_against_its_context(tagger):
    tagger.names.add("Fresh Start", "ORG")
    assert found(tagger, "After the move they wanted a fresh start.") == []
    assert found(tagger, "She bought the chairs at Fresh Start.") == [("Fresh Start", "ORG")]


def test_a_match_in_a_huge_list_counts_for_less(tmp_path):
    scores = []
    for others in (0, 200_000):
        (tmp_path / "places.txt").write_text("\n".join(["Dorvell", *(f"Place{n}" for n in range(others))]))
        tagger = namelore.load(names=f"LOC={tmp_path / 'places.txt'}", labels=["LOC"], threshold=0)
        scores += [
            each.score for each in tagger.tag("Nobody had told Dorvell.").entities if each.text == "Dorvell"
        ]
    assert scores[0] > scores[1]


def test_further_labels_are_tagged_only_on_request(tagger):
    text = "On 3 March 2021 the French firm raised $40 million, up 12%, in Paris."
    assert (tagger.labels, found(tagger, text)) == (["LOC", "ORG", "PER"], [("Paris", "LOC")])
    more = namelore.load(labels=["date", "NORP", "MONEY", "PERCENT"])
    assert found(more, text) == [
        ("3 March 2021", "DATE"),
        ("French", "NORP"),
        ("$40 million", "MONEY"),
        ("12%", "PERCENT"),
    ]
    with pytest.raises(NameloreError, match=r"label PERSN\. Choose among: LOC, ORG, PER, "):
        namelore.load(labels=["PERSN"])


def test_a_list_gives_a_label_that_is_not_asked_for(tagger):
    tagger.names.add("garden hose", "PRODUCT")
    assert found(tagger, "Sell the garden hose.") == [("garden hose", "PRODUCT")]
    assert tagger.labels == ["LOC", "ORG", "PER", "PRODUCT"]


def test_a_few_sentences_under_a_new_label_do_not_erase_the_old_ones(tagger):
    frames = ("Pass me the [{} TOOL], please.", "He bought a new [{} TOOL].", "The [{} TOOL] is in the shed.")
    tools = ("hammer", "drill", "wrench", "saw", "shovel", "rake")
    new = namelore.train([marked(frame.format(tool)) for frame in frames for tool in tools], start="english")
    texts = [marked(line).text for line in (ENGLISH + OTHERS).split("\n")]
    before, after = ({(text, *each) for text in texts for each in found(own, text)} for own in (tagger, new))
    assert len(before & after) >= 0.9 * len(before) > 0
    assert found(new, "Lend Tom Baker the hammer.") == [("Tom Baker", "PER"), ("hammer", "TOOL")]


def test_evaluate_says_which_gold_labels_were_not_asked_for(tagger):
    gold = [marked("[Maria Okonkwo PER] paid [$4,200 MONEY] for it.")]
    [note] = namelore.evaluate(gold, tagger).notes
    assert "tags MONEY only on request" in note and "--labels MONEY,PER" in note
    report = namelore.evaluate(gold, labels=["MONEY", "PER"])
    assert report.f1 == 1 and not report.notes


def test_a_stray_comma_among_the_labels_is_no_label():
    assert namelore.load(labels="PER, LOC,").labels == ["LOC", "PER"]
