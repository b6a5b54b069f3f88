"""Telling a listed word from a namesake of another kind, such as the language Julia from a person.

The model takes "Julia" for a person everywhere. But with an unknown word in its place, it finds a person in
"ask Julia" and none in "written in Julia". A match is a namesake if word and context agree on a kind of name
that its list seldom has.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from namelore.core.kernels import Flags, Floats, Ints
from namelore.decode.candidates import Candidates
from namelore.rescoring.added_names import AddedMatches
from namelore.text.sentences import sentence_starts
from namelore.text.tokens import PARAGRAPH, TITLE, Tokens, tokenise

Score: TypeAlias = Callable[[Tokens, Flags, Ints], Candidates]
"""From tokens, which of them open a sentence, and some asked spans: a model's calibrated candidates."""

_UNKNOWN_NAME = "Zorvel"
_LEAST = 0.5
"""Context is asked only about a kind that the word makes this likely."""
_REACH = 7
"""The tokens on each side that are kept."""


def namesake_probabilities(
    tokens: Tokens, candidates: Candidates, added: AddedMatches, kinds: Callable[[int], Floats], score: Score
) -> Floats:
    """For each match, the probability that it is a namesake. Only a single capitalised word can be.

    `kinds(label)` is the share of each of the model's labels among that list's names. A kind counts against a
    match in full if its share is under a quarter, and less and less up to a half.
    """
    probabilities = np.zeros(len(added.starts), np.float32)
    words = np.flatnonzero((added.ends - added.starts == 1) & (tokens.cases[added.starts] == TITLE))
    if not len(words):
        return probabilities
    labels, which = np.unique(added.labels[words], return_inverse=True)
    is_foreign = np.clip(1.5 - 2 * np.stack([kinds(label) for label in labels.tolist()]), 0, 1)
    by_word = candidates.of_spans(added.spans()[words]) * is_foreign[which]
    by_word[by_word < _LEAST] = 0
    words, by_word = words[by_word.any(1)], by_word[by_word.any(1)]
    if len(words):
        probabilities[words] = (by_word * _by_context(tokens, added.starts[words], score)).sum(1)
    return probabilities


def _by_context(tokens: Tokens, words: Ints, score: Score) -> Floats:
    """(word, label): the model's probabilities for an unknown name in place of each of some tokens."""
    paragraphs = np.cumsum(tokens.gaps == PARAGRAPH)
    firsts = np.maximum(words - _REACH, paragraphs.searchsorted(paragraphs[words]))
    beyonds = np.minimum(words + _REACH + 1, paragraphs.searchsorted(paragraphs[words], "right"))
    starts, ends = tokens.starts[words] - tokens.starts[firsts], tokens.ends[words] - tokens.starts[firsts]
    windows = zip(tokens.spell(firsts, beyonds), starts.tolist(), ends.tolist(), strict=True)
    masked = tokenise([text[:start] + _UNKNOWN_NAME + text[end:] for text, start, end in windows])
    places = masked.ends.searchsorted(masked.text_starts[:-1] + starts, "right")
    asked = np.c_[places, places + 1]
    return score(masked, sentence_starts(masked), asked).of_spans(asked)
