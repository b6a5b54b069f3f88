"""Words that are clipped with a full stop, as in "Univ. of Calif." """

import re

from namelore.text.languages import CLIPPED_WORDS

_FULL_WORDS = dict(pair.split("=") for pair in CLIPPED_WORDS.split())
# A single letter is a word only at the start and before a word: "W.Va." has one, and "U.S." has none.
_CLIPPED = re.compile(r"(?:^([A-Z])(?=\. ?[A-Z]\w)|\b([A-Z][A-Za-z]{1,4}))\. ?")


def written_out(name: str) -> str:
    """The name with each known clipped word in full. It is the same if it has none."""

    def full(match: re.Match[str]) -> str:
        word = _FULL_WORDS.get((match[1] or match[2]).capitalize())
        return word + " " * (match.end() < len(name)) if word else match[0]

    return _CLIPPED.sub(full, name)
