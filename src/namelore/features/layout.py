"""What a model is shown of a text's layout: what lies before each token, and how its paragraph is cased.

A line break may end an item of a list or merely wrap a sentence, and the line before it tells which. So line
breaks are told apart by that line's length, and by whether it has a lower-case word or a tab.
"""

import numpy as np

from namelore.core.kernels import Array, Ints, inner_kernel, kernel
from namelore.text.tokens import GLUED, IN_WORD, LINE_BREAK, LOWER, PARAGRAPH, TAB

AFTER_ROW, AFTER_MEDIUM, AFTER_SHORT = LINE_BREAK + 1, LINE_BREAK + 2, LINE_BREAK + 4
"""LINE_BREAK itself follows a long line. The last two are one more if the line has no lower-case word."""
GAPS = AFTER_SHORT + 2
ORDINARY, BEGINS_LOWER, ALL_LOWER = range(3)
CASINGS = 3
TOKEN_LAYOUT_ROWS, SPAN_LAYOUT_ROWS = 2 * GAPS + CASINGS, 3 * GAPS
"""A token has embeddings of the gaps before and after it and of its casing. A span has them of the gaps
before, after and inside it. A plain space and ordinary casing need none."""
_SHORT, _MEDIUM = 24, 48
"""The most characters in such a line."""


@kernel
def describe_layout(layout: Array, lengths: Ints, cases: Array) -> Array:
    """(token, 2): the kind of gap before each token, below GAPS, and the casing of its paragraph.

    The arguments are the tokens' `layout`, lengths in characters and `cases`.
    """
    found = np.empty((len(layout), 2), np.uint8)
    first = columns = 0
    has_word = has_tab = False
    for token in range(len(layout)):
        gap = layout[token]
        found[token, 0] = gap
        if gap == LINE_BREAK and has_tab:
            found[token, 0] = AFTER_ROW
        elif gap == LINE_BREAK and columns <= _MEDIUM:
            found[token, 0] = (AFTER_SHORT if columns <= _SHORT else AFTER_MEDIUM) + (0 if has_word else 1)
        if gap == LINE_BREAK or gap == PARAGRAPH:  # noqa: SIM109
            columns, has_word, has_tab = 0, False, False
        columns += lengths[token] + (0 if gap == GLUED or gap == IN_WORD else 1)  # noqa: SIM109
        has_word, has_tab = has_word or cases[token] == LOWER, has_tab or gap == TAB
        if token + 1 == len(layout) or layout[token + 1] == PARAGRAPH:
            casing = _casing(cases, first, token + 1)
            for own in range(first, token + 1):
                found[own, 1] = casing
            first = token + 1
    return found


@inner_kernel
def _casing(cases: Array, first: int, beyond: int) -> int:
    begins_lower = False
    for token in range(first, beyond):
        if cases[token] > LOWER:
            return BEGINS_LOWER if begins_lower else ORDINARY
        begins_lower = begins_lower or cases[token] == LOWER
    return ALL_LOWER if begins_lower else ORDINARY
