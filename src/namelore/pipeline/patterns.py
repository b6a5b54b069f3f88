"""Regular expressions whose every match is an entity, for order numbers and the like."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from namelore.core.errors import NameloreError
from namelore.core.kernels import Ints
from namelore.decode.spans import Spans, join_spans
from namelore.text.tokens import PARAGRAPH, Tokens

if TYPE_CHECKING:
    import regex

PATIENCE, SLOWEST = 3.0, 100_000
"""A pattern is stopped after so many seconds on one text, plus one for each so many characters."""
LONGEST_MATCH = 100_000
"""In tokens."""
_NOT_IN_WORD = r"(?!(?<=[0-9A-Za-z])[0-9A-Za-z])"
"""With this at its edges, a pattern backs off to a match that covers whole tokens, if it has one."""


class LabelPattern(NamedTuple):
    label: str
    regex: str


@lru_cache(10_000)
def compiled(pattern: LabelPattern) -> "regex.Pattern[str]":
    import regex

    try:
        flags = regex.compile(pattern.regex).flags
        line_end = "\n" if flags & regex.VERBOSE else ""  # It ends any comment.
        return regex.compile(f"{_NOT_IN_WORD}(?:{pattern.regex}{line_end}){_NOT_IN_WORD}", flags)
    except (regex.error, RecursionError, OverflowError) as error:
        raise NameloreError(
            f"The pattern {pattern.label}={pattern.regex:.200} is no regular expression ({error}). "
            "Mend it, and put it in single quotes in a shell."
        ) from None


def match_patterns(tokens: Tokens, patterns: Sequence[LabelPattern], labels: Sequence[str]) -> Spans:
    """The matches that cover whole tokens and cross no blank line: the longest first, then by pattern."""
    whole = tokens.codes.tobytes().decode("utf-32-le", "surrogatepass")
    texts = [(start, whole[start:end]) for start, end in pairwise(tokens.text_starts.tolist())]
    numbers = {label.casefold(): number for number, label in enumerate(labels)}
    paragraph = np.cumsum(tokens.gaps == PARAGRAPH)
    ends_before, starts_after = np.r_[0, tokens.ends], np.r_[tokens.starts, len(whole)]
    found = []
    for pattern in patterns:
        first, last = _places(pattern, texts).T
        starts, ends = tokens.starts.searchsorted(first), tokens.ends.searchsorted(last, "right")
        kept = np.flatnonzero((starts < ends) & (ends_before[starts] <= first) & (starts_after[ends] >= last))
        kept = kept[paragraph[starts[kept]] == paragraph[ends[kept] - 1]]
        if (ends - starts)[kept].max(initial=0) > LONGEST_MATCH:
            raise _runaway(pattern, f"matches over {LONGEST_MATCH:,} tokens at once")
        label = np.full(len(kept), numbers[pattern.label.casefold()])
        found.append(Spans(starts[kept], ends[kept], label, np.ones(len(kept), np.float32)))
    spans = join_spans(found)
    return spans.take(np.argsort(spans.starts - spans.ends, kind="stable"))


def _places(pattern: LabelPattern, texts: Sequence[tuple[int, str]]) -> Ints:
    """Rows of (start, end) in the joined texts, each of which comes with its own start."""
    search, places = compiled(pattern).finditer, []
    for base, text in texts:
        try:
            matches = search(text, timeout=PATIENCE + len(text) / SLOWEST)
            places += [(base + match.start(), base + match.end()) for match in matches if match[0]]
        except (TimeoutError, MemoryError):
            raise _runaway(pattern, f"takes too long on the text that begins {text[:40]!r}") from None
    return np.array(places, np.int64).reshape(-1, 2)


def _runaway(pattern: LabelPattern, cause: str) -> NameloreError:
    return NameloreError(
        f"The pattern {pattern.label}={pattern.regex:.200} was stopped: it {cause}. "
        "Bound its repeats, as in {1,20}, and avoid a repeat inside a repeat, as in (a+)+."
    )
