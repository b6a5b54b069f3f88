"""Which matches lookup passes over, having no model to weigh them: `R` in "R&D", and `Go` in "we go"."""

import numpy as np

from namelore.core.kernels import Array, Flags, Ints, find, kernel
from namelore.gazetteer.matching import Matches
from namelore.linking.candidates import WordLevels
from namelore.linking.evidence import sums
from namelore.pipeline.policies import ListPolicies
from namelore.text.tokens import GLUED, INITIALS, LOWER, TITLE, UPPER, Tokens

_FUNCTION_WORD = 170
"""The level of `Ranker.ordinary` from which a word is as common as "will" or "new"."""
_AMPERSAND = ord("&")
_SYMBOLS = tuple(map(ord, "&+#"))


@kernel
def _doubts(
    tokens: Tokens, opens_sentence: Flags, matches: Matches, is_checked: Flags, ordinary: WordLevels
) -> tuple[Flags, Array]:
    """Which matches lie inside a symbol, and the level of each ordinary word whose capitals differ."""
    codes, starts, ends, gaps, cases = tokens.codes, tokens.starts, tokens.ends, tokens.gaps, tokens.cases
    is_inside, levels = np.zeros(len(matches.starts), np.bool_), np.zeros(len(matches.starts), np.uint8)
    for match in range(len(levels)):
        token = matches.starts[match]
        if matches.ends[match] > token + 1 or not is_checked[matches.sources[match]]:
            continue
        if ends[token] - starts[token] <= 2 and cases[token]:
            is_tied = (
                token + 1 < len(gaps) and gaps[token + 1] == GLUED and codes[starts[token + 1]] in _SYMBOLS
            )
            is_tied = is_tied and (ends[token] - starts[token] == 1 or codes[starts[token + 1]] == _AMPERSAND)
            is_inside[match] = is_tied or (
                gaps[token] == gaps[token - 1] == GLUED and codes[starts[token - 1]] == _AMPERSAND
            )
        if not matches.same_case[match] and (
            cases[token] == LOWER or (cases[token] == TITLE and opens_sentence[token])
        ):
            place = find(ordinary.keys, ordinary.buckets, tokens.keys[token])
            levels[match] = ordinary.levels[place] if place >= 0 else 0
    return is_inside, levels


def without_ordinary_words(
    tokens: Tokens, opens_sentence: Flags, matches: Matches, policies: ListPolicies
) -> Matches:
    """An ordinary word is no entry in capitals. Nor is it a capitalised entry if it is very short or very
    common, if it is only a variant, or if its text has the word with a capital inside a sentence too.
    """
    is_wrong, levels = _doubts(
        tokens, opens_sentence, matches, policies.checks_words, policies.ranker.ordinary
    )
    doubts = np.flatnonzero(levels)
    if len(doubts):
        words, casings = matches.starts[doubts], policies.snapshot.casings(matches.places[doubts])
        is_lower = tokens.cases[words] == LOWER
        names = matches.starts[(matches.same_case > 0) & (matches.ends - matches.starts == 1)]
        names = names[(tokens.cases[names] == TITLE) & ~opens_sentence[names]]
        is_word = (levels[doubts] >= _FUNCTION_WORD) | (tokens.ends[words] - tokens.starts[words] <= 2)
        is_word |= sums(*_in_text(tokens, names), np.ones(len(names)), *_in_text(tokens, words)) > 0
        is_word |= matches.variants[doubts] > 0
        is_wrong[doubts] |= np.isin(casings, (UPPER, INITIALS)) | (is_word & is_lower & (casings != LOWER))
    return matches.take(~is_wrong) if is_wrong.any() else matches


def _in_text(tokens: Tokens, which: Ints) -> tuple[Ints, Ints]:
    return tokens.text_firsts.searchsorted(which, "right"), tokens.keys[which]
