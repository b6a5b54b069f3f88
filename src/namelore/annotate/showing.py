"""Passages as the page shows them."""

from collections.abc import Mapping
from functools import cache

import numpy as np

from namelore.annotate.messages import EarlierPassage, EarlierPassages, SearchQuery
from namelore.core.document import Document
from namelore.core.drawing.html import draw_text
from namelore.core.drawing.layout import Palette
from namelore.text.characters import fold
from namelore.text.tokens import tokenise
from namelore.training.passages import Passages

_SURROUNDINGS, _EXCERPT = 240, 200
"""In characters."""
_fold = cache(fold)


def token_offsets(text: str) -> list[tuple[int, int]]:
    tokens = tokenise([text])
    return list(map(tuple, np.stack([tokens.starts, tokens.ends], 1).tolist()))


def surroundings(passages: Passages, number: int | None) -> tuple[str, str]:
    """As HTML, up to three lines of the text before a passage, and of that after it."""
    if number is None:
        return "", ""
    text, start, end = passages.texts[passages.owners[number]], passages.starts[number], passages.ends[number]
    before, after = text[max(start - _SURROUNDINGS, 0) : start], text[end : end + _SURROUNDINGS]
    if len(before) == _SURROUNDINGS:
        before = "…" + before[before.find(" ") + 1 :]
    if len(after) == _SURROUNDINGS:
        after = (after.rpartition(" ")[0] or after) + "…"
    earlier, later = (
        [line for line in part.strip().splitlines() if line.strip()] for part in (before, after)
    )
    first, last = ("\n".join(lines) for lines in (earlier[-3:], later[:3]))
    return first and draw_text(first, [], Palette()), last and draw_text(last, [], Palette())


def _folded(text: str) -> str:
    """Without case, spacing or the difference between Arabic and Persian forms of a letter."""
    return "".join(map(_fold, text.replace("\u200c", "")))


def find_earlier(records: Mapping[str, Document], wanted: SearchQuery, palette: Palette) -> EarlierPassages:
    """The decided passages that have some words, and an entity of some label."""
    query = _folded(wanted.query)
    found = [
        (key, record)
        for key, record in reversed(list(records.items()))
        if (not query or query in _folded(record.text))
        and (wanted.label is None or any(entity.label == wanted.label for entity in record.entities))
    ]
    shown = []
    for key, record in found[: wanted.limit]:
        text = record.text[:_EXCERPT] + "…" * (len(record.text) > _EXCERPT)
        html = draw_text(text, [entity for entity in record.entities if entity.end <= _EXCERPT], palette)
        shown.append(EarlierPassage(key, "accepted" if record.labelled else "skipped", html))
    return EarlierPassages(shown, len(found))
