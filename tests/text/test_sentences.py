import pytest

from namelore.text.sentences import sentence_starts
from namelore.text.tokens import tokenise


@pytest.mark.parametrize(
    "expected",
    [
        ["او رفت.", "وی آمد .", "چرا؟", "نمی‌دانم."],
        ["شبکه بی.بی.سی و سی.ان.ان گفتند.", "سپس رفتند"],
        ["سال ۱۳۹۰ ه.ش بود و ۲.۵ درصد"],
        ["نفت و...دچار کمبود شد(!)ولی ماند"],
        [".وی در isna.ir نوشت"],
    ],
)
def test_a_stop_between_persian_words_needs_no_space(expected):
    text = "".join(expected)
    tokens = tokenise([text])
    assert tokens.starts[sentence_starts(tokens)].tolist() == [text.index(each) for each in expected]
