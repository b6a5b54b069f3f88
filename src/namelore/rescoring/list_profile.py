"""What kind of thing a list holds, from a sample of its names, and how well a string fits among them."""

from typing import NamedTuple

import numpy as np

from namelore.core.kernels import Floats, Ints, kernel, offsets_of, ranges
from namelore.features.subwords import WIDTH, SubwordTable, subword_vectors
from namelore.features.word_frequencies import WordFrequencies, commonness
from namelore.text.tokens import LOWER, Tokens

SAMPLE = 256
"""The most names that a profile is made from."""
TRAITS = 8
"""Of a string: three similarities to the list's names, two of how common it is, its size, and two probes."""
SUMMARY = TRAITS + 3
BEFORE, FIRST, LAST, AFTER = range(4)
_NEAREST = 5
_SAME_NAME = 0.95
"""A sampled name as similar as this is the string's own entry, which says nothing about it."""


class WordKnowledge(NamedTuple):
    """What is known of words without their context."""

    subwords: SubwordTable
    frequencies: WordFrequencies
    probes: Floats
    """(2 * WIDTH, 4): from a word's vector, how fit it is to stand BEFORE a name, FIRST in it, and so on."""


class Profile(NamedTuple):
    vectors: Floats
    """Of the sampled names."""
    centroid: Floats
    traits: Floats
    """(name, TRAITS), with each column sorted."""
    labels: Floats
    """The share of each of the model's labels in what it takes the names for."""
    summary: Floats
    """SUMMARY features of the list as a whole."""


def _unit(vectors: Floats) -> Floats:
    """Of length 1, and so coarse that sums of their products are exact, whatever batch they are in."""
    lengths = np.sqrt(np.square(vectors).sum(1, keepdims=True))
    return np.asarray(np.rint(vectors / np.maximum(lengths, 1e-6) * 512) / 512, np.float32)


def word_vectors(tokens: Tokens, which: Ints, subwords: SubwordTable) -> tuple[Floats, Ints]:
    """The vectors of the distinct words among some tokens, and each token's row."""
    _, firsts, rows = np.unique(tokens.forms[which], return_index=True, return_inverse=True)
    words = tokens.spell(which[firsts], which[firsts] + 1)
    return _unit(subword_vectors(words, subwords)[:, : 2 * WIDTH]), rows


def describe_strings(
    tokens: Tokens, starts: Ints, ends: Ints, knowledge: WordKnowledge
) -> tuple[Floats, Floats]:
    """The vector of each span, and its traits but for the similarities."""
    words, rows = word_vectors(tokens, ranges(starts, ends), knowledge.subwords)
    offsets, probed = offsets_of(ends - starts), words @ knowledge.probes
    traits = np.zeros((len(starts), TRAITS), np.float32)
    _describe_words(traits[:, 3:], tokens.keys, starts, ends, knowledge.frequencies)
    traits[:, 6], traits[:, 7] = probed[rows[offsets[:-1]], FIRST], probed[rows[offsets[1:] - 1], LAST]
    return _unit(np.add.reduceat(words[rows], offsets[:-1])), traits


@kernel
def _describe_words(
    traits: Floats, keys: Ints, starts: Ints, ends: Ints, frequencies: WordFrequencies
) -> None:
    for span in range(len(starts)):
        least, lower, capitalised = commonness(keys, starts[span], ends[span], frequencies)
        traits[span, 0], traits[span, 1] = least, capitalised - lower
        traits[span, 2] = min(ends[span] - starts[span], 4) - 1


def similarities(vectors: Floats, sample: Floats) -> Floats:
    """(string, 3): the cosine with the nearest sampled name, the mean of the few nearest, and of all."""
    cosines = vectors @ sample.T
    is_other = cosines < _SAME_NAME
    cosines *= is_other
    others = np.maximum(is_other.sum(1), 1)
    nearest = np.sort(cosines)[:, -_NEAREST:]
    columns = nearest[:, -1], nearest.sum(1) / np.minimum(others, _NEAREST), 2 * cosines.sum(1) / others
    return np.asarray(np.minimum(4 * np.stack(columns, 1), 2.5), np.float32)


def profile_of(names: Tokens, probabilities: Floats, size: float, knowledge: WordKnowledge) -> Profile:
    """Each text of `names` is a sampled name, and `probabilities` is what the model makes of it alone."""
    starts, ends = names.text_firsts[:-1], names.text_firsts[1:]
    vectors, traits = describe_strings(names, starts, ends, knowledge)
    traits[:, :3] = similarities(vectors, vectors)
    totals = probabilities.sum(1, keepdims=True)
    labels = (probabilities / (totals + 0.05)).sum(0) + 1e-6
    whole = [np.log10(min(size, 1e5)) - 2, 2 * totals.mean(), (names.cases[starts] > LOWER).mean()]
    summary = np.r_[whole, traits.mean(0)].astype(np.float32)
    return Profile(
        vectors, _unit(vectors.sum(0, keepdims=True))[0], np.sort(traits, 0), labels / labels.sum(), summary
    )


def ranks_in(profile: Profile, traits: Floats) -> Floats:
    """Where each trait lies among those of the list's names: from -1, below them all, to 1."""
    columns = [
        own.searchsorted(values, "left") + own.searchsorted(values, "right") - len(own)
        for own, values in zip(profile.traits.T, traits.T, strict=True)
    ]
    return np.asarray(np.stack(columns, 1) / (len(profile.traits) + 2), np.float32)
