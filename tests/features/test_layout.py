import pytest

import namelore
from namelore.features import layout
from namelore.text import tokens as text
from namelore.text.sentences import sentence_starts


def described(string):
    tokens = text.tokenise([string])
    return layout.describe_layout(tokens.layout, tokens.ends - tokens.starts, tokens.cases).tolist()


@pytest.mark.parametrize(
    ("before", "gap"),
    [
        ("a ", text.SPACE),
        ("a-", text.GLUED),
        ("a\u200c", text.SPACE),
        ("a  ", text.TWO_SPACES),
        ("a\t", text.TAB),
        ("a    ", text.TAB),
        ("a\n \n", text.PARAGRAPH),
        ("Ann Lee\r\n", layout.AFTER_SHORT + 1),
        ("we met Ann\n", layout.AFTER_SHORT),
        ("we met on a Monday in May with Ann\n", layout.AFTER_MEDIUM),
        ("word " * 12 + "\n", text.LINE_BREAK),
        ("word " * 12 + "\nAnn\n", layout.AFTER_SHORT + 1),
        ("Ann\tOslo\n", layout.AFTER_ROW),
    ],
)
def test_the_gap_before_a_token(before, gap):
    assert described(f"{before}x")[-1][0] == gap


def test_each_paragraph_has_its_own_casing():
    casings = [casing for _, casing in described("We met\n\n1 we met\n\nwe Met\n\n北京")]
    assert casings == [layout.ORDINARY] * 2 + [layout.ALL_LOWER] * 3 + [layout.BEGINS_LOWER] * 2 + [0] * 2


def test_a_footnote_mark_is_no_part_of_its_word_unless_the_list_says_so():
    tagger = namelore.load("lookup")
    for name in ("heparin", "cm", "Zorvex²"):
        tagger.names.add(name, "X")
    assert [each.text for each in tagger.tag("heparin¹² in a cm³ of Zorvex²").entities] == [
        "heparin",
        "Zorvex²",
    ]


def test_a_lone_tatweel_is_a_dash_except_under_the_first_rules():
    keys = [text.tokenise(["ـ -"], rules).keys for rules in (2, 1)]
    assert [tatweel == dash for tatweel, dash in keys] == [True, False]


def test_a_persian_stop_without_a_space_ends_a_sentence_after_a_number_or_a_bracket():
    assert sentence_starts(text.tokenise(["سال ۱۳۹۸.سپس «آمد».بعد ۲.۵ شد"])).sum() == 3
