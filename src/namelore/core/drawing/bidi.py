"""Which way the lines of a text run, and which way a label runs so that it stays beside its entity."""

import re
import unicodedata

_RIGHT_TO_LEFT = re.compile(
    "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff]"
)
FOREIGN_RUN = re.compile(rf"{_RIGHT_TO_LEFT.pattern}(?:[\s\u200c]*{_RIGHT_TO_LEFT.pattern})*")
"""Right-to-left words in a row. In an English phrase, two such runs would change places."""
_WORD = re.compile(r"[^\W\d_]+")
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_CAPITALISED = 0.25
"""What a word with a capital counts for. It is often a foreign name, which says little about its sentence."""
_LOOK_BACK = 200


def direction(text: str, default: str = "ltr") -> str:
    """`rtl` or `ltr`, by most words. A browser goes by the first letter, which may begin a foreign name."""
    if default == "ltr" and not _RIGHT_TO_LEFT.search(text):
        return default
    votes = [
        1.0 if _RIGHT_TO_LEFT.match(word) else -_CAPITALISED if word[0].isupper() else -1.0
        for word in _WORD.findall(text)
    ]
    if not votes:
        return default
    return "rtl" if sum(votes) + (0.9 if votes[0] > 0 else -0.9) > 0 else "ltr"


def line_directions(text: str) -> dict[int, str]:
    """The start and direction of each run of lines that go one way. A line without letters joins the last."""
    runs, last = {0: "ltr"}, "ltr"
    for line in _LINE.finditer(text) if _RIGHT_TO_LEFT.search(text) else ():
        if (own := direction(line[0], last)) != last:
            runs[line.start()] = last = own
    return runs


def label_side(text: str, start: int, end: int, line: str) -> str:
    """The bidirectional class (L, R or AL) that keeps a label beside `text[start:end]`.

    It is that of the entity's letters, and where they run both ways, of those that run as its `line` does.
    An entity without letters goes with the letter before it.
    """
    with_line = ("R", "AL") if line == "rtl" else ("L",)
    before = text[max(start - _LOOK_BACK, 0) : start].rpartition("\n")[2]
    for part, wanted in (
        (text[start:end], with_line),
        (before + text[start:end], ("L", "R", "AL")),
    ):
        for side in map(unicodedata.bidirectional, reversed(part)):
            if side in wanted:
                return side
    return with_line[0]
