"""What the rest of a text says about a candidate: other mentions of its string, and longer names with it.

The strings in question are the likely names of each text, and the short forms that they may have: their first
word, their last, and all but their last. Every occurrence of such a string is weighed, whether the model
proposed it or not. The work is linear in the text, and no text sees another.
"""

import numpy as np

from namelore.core.kernels import SEED, Flags, Floats, Ints, Key, grown, inner_kernel, kernel, mix
from namelore.decode.candidates import Candidates
from namelore.features.word_frequencies import WordFrequencies, commonness
from namelore.rescoring.adjustment import Evidence, likeliest, log_odds
from namelore.text.tokens import LOWER, PARAGRAPH, TITLE, Tokens

FEATURES = 20
LIKELY = 0.2
"""The least probability of a candidate whose string is looked for. Its short forms need a half."""
_LONGEST = 8
"""In tokens. A longer string is not looked for."""
_WHOLE, _ENDING, _BEGINNING = range(3)


def document_evidence(
    tokens: Tokens, opens_sentence: Flags, candidates: Candidates, frequencies: WordFrequencies
) -> Evidence:
    """Evidence about the occurrences that have company in their text. Some are new among its candidates."""
    spans, probabilities = candidates
    labels, best, _ = likeliest(probabilities)
    slots, uses = _strings(tokens, spans, best)
    found = _occurrences(tokens, slots, spans, best)
    votes = _votes(found, uses, tokens, probabilities, slots[:, 1].max() + 1)
    chosen, labels, features = _describe(
        found, labels, tokens, opens_sentence, probabilities, votes, frequencies
    )
    spans, probabilities, rows = _with_new_spans(spans, probabilities, found, chosen)
    return Evidence(Candidates(spans, probabilities), rows, labels, features)


@inner_kernel
def _slot(slots: Ints, key: Key) -> int:
    """The row of an open-addressed table of (key, value) that holds a key, or else a free one."""
    slot = key & (len(slots) - 1)
    while slots[slot, 0] != 0 and slots[slot, 0] != key:
        slot = (slot + 1) & (len(slots) - 1)
    return int(slot)


@kernel
def _larger(slots: Ints) -> Ints:
    larger = np.zeros((4 * len(slots), 2), np.int64)
    for old in range(len(slots)):
        if slots[old, 0]:
            slot = _slot(larger, slots[old, 0])
            larger[slot, 0], larger[slot, 1] = slots[old, 0], slots[old, 1]
    return larger


@kernel
def _strings(tokens: Tokens, spans: Ints, best: Floats) -> tuple[Ints, Ints]:
    """The strings to look for, numbered from 1, and rows of (string, candidate, its part in the candidate).

    The table has the key of each string within its text, and of its beginnings, whose value is 0.
    """
    slots, uses = np.zeros((64, 2), np.int64), np.empty((4 * len(spans), 3), np.int64)
    filled = strings = count = text = 0
    for row in range(len(spans)):
        start, end = spans[row, 0], spans[row, 1]
        while tokens.text_firsts[text + 1] <= start:
            text += 1
        forms = min(end - start + (end - start > 1), 4) if best[row] >= 0.5 else (best[row] >= LIKELY) * 1
        for form in range(forms):
            low, high = end - 1 if form == 1 else start, start + 1 if form == 2 else end - (form == 3)
            is_word = tokens.cases[low] != LOWER and tokens.ends[high - 1] - tokens.starts[low] > 1
            if high - low > _LONGEST or (form and not is_word):
                continue
            if 4 * (filled + _LONGEST) > len(slots):
                slots = _larger(slots)
            key, slot = mix(SEED, text), 0
            for token in range(low, high):
                key = mix(key, tokens.keys[token])
                slot = _slot(slots, key)
                filled, slots[slot, 0] = filled + (slots[slot, 0] == 0), key
            if not slots[slot, 1]:
                strings += 1
                slots[slot, 1] = strings
            uses[count, 0], uses[count, 1], uses[count, 2] = slots[slot, 1], row, min(form, _BEGINNING)
            count += 1
    return slots, uses[:count]


@kernel
def _occurrences(tokens: Tokens, slots: Ints, spans: Ints, best: Floats) -> Ints:
    """Rows of (start, end, string, candidate or -1), but for those inside a likelier, longer candidate.

    They are in order of start, and then in that of the candidates, with new ones last.
    """
    keys, found, count = tokens.keys, np.empty((len(spans) + 16, 4), np.int64), 0
    around, row = np.full(len(keys), -1, np.int32), 0
    for other in range(len(spans)):
        for token in range(spans[other, 0], spans[other, 1] if best[other] >= 0.5 else 0):
            if around[token] < 0 or best[other] > best[around[token]]:
                around[token] = other
    for text in range(len(tokens.text_firsts) - 1):
        seed, beyond = mix(SEED, text), tokens.text_firsts[text + 1]
        for start in range(tokens.text_firsts[text], beyond):
            key = seed
            for end in range(start + 1, min(start + _LONGEST, beyond) + 1):
                key = mix(key, keys[end - 1])
                slot = _slot(slots, key)
                if slots[slot, 0] == 0 or (end > start + 1 and tokens.gaps[end - 1] == PARAGRAPH):
                    break
                while row < len(spans) and spans[row, 0] < start:
                    row += 1
                own, outer = -1, around[start]
                for other in range(row, len(spans)):
                    if spans[other, 0] != start:
                        break
                    own = other if spans[other, 1] == end else own
                is_inner = outer >= 0 and outer != own and spans[outer, 1] >= end
                if slots[slot, 1] and not (is_inner and (own < 0 or best[own] < 0.5)):
                    found = grown(found) if count == len(found) else found
                    at, count = _make_room(found, count, start, own), count + 1
                    found[at, 0], found[at, 1], found[at, 2], found[at, 3] = start, end, slots[slot, 1], own
    return found[:count]


@inner_kernel
def _make_room(found: Ints, count: int, start: int, own: int) -> int:
    """Move down the occurrences that belong after a new one, and return its place."""
    at = count
    while own >= 0 and at and found[at - 1, 0] == start and not 0 <= found[at - 1, 3] <= own:
        for column in range(found.shape[1]):
            found[at, column] = found[at - 1, column]
        at -= 1
    return at


_MENTIONS, _LOG_ODDS, _LONGER = 0, 2, 3


@kernel
def _votes(found: Ints, uses: Ints, tokens: Tokens, probabilities: Floats, strings: int) -> Floats:
    """(string, 6, label + 1). The last column counts, and the rows hold for each label:

    the summed probabilities of the string's occurrences with a capital, and of those in lower case; the
    sums of their log-odds; the best probability of a longer name that ends with it, and that begins with it.
    """
    labels = probabilities.shape[1]
    votes = np.zeros((strings, 6, labels + 1), np.float32)
    for at in range(len(found)):
        own, row, case = votes[found[at, 2]], found[at, 3], (tokens.cases[found[at, 0]] == LOWER) * 1
        own[_MENTIONS + case, labels] += 1
        for label in range(labels):
            probability = probabilities[row, label] if row >= 0 else np.float32(0)
            own[_MENTIONS + case, label] += probability
            own[_LOG_ODDS + case, label] += log_odds(float(probability))
    for at in range(len(uses)):
        if uses[at, 2] != _WHOLE:
            longer = votes[uses[at, 0], _LONGER + uses[at, 2]]
            longer[labels] += 1
            for label in range(labels):
                longer[label] = max(longer[label], probabilities[uses[at, 1], label])
    return votes


@kernel
def _describe(
    found: Ints,
    likeliest_labels: Ints,
    tokens: Tokens,
    opens_sentence: Flags,
    probabilities: Floats,
    votes: Floats,
    frequencies: WordFrequencies,
) -> tuple[Ints, Ints, Floats]:
    """Occurrences, labels and their features: for each, its own likeliest label and the others' one."""
    count, labels = 0, probabilities.shape[1]
    occurrences, own_labels = np.empty(2 * len(found), np.int64), np.empty(2 * len(found), np.int64)
    features = np.empty((2 * len(found), FEATURES), np.float32)
    nothing = np.zeros(labels, np.float32)
    for at in range(len(found)):
        start, end, row, vote = found[at, 0], found[at, 1], found[at, 3], votes[found[at, 2]]
        case = (tokens.cases[start] == LOWER) * 1
        same, other = vote[_MENTIONS + case], vote[_MENTIONS + 1 - case]
        ending, beginning = vote[_LONGER + _ENDING], vote[_LONGER + _BEGINNING]
        if same[labels] + other[labels] + ending[labels] + beginning[labels] < 2:
            continue
        own, others = probabilities[row] if row >= 0 else nothing, max(float(same[labels]) - 1, 1.0)
        favourite, support, total, same_total, longer_total = 0, -1.0, 0.0, 0.0, 0.0
        for label in range(labels):
            longer = max(ending[label], beginning[label])
            weight = (same[label] - own[label]) / others + longer + other[label] / max(other[labels], 1) / 2
            favourite, support = (label, weight) if weight > support else (favourite, support)
            total, same_total = total + own[label], same_total + (same[label] - own[label]) / others
            longer_total = max(longer_total, longer)
        surest = vote[_LOG_ODDS + case, 0]
        for label in range(1, labels):  # A kernel with `.max()` makes Numba import SciPy at each start.
            surest = max(surest, vote[_LOG_ODDS + case, label])
        surest /= same[labels]
        doubt = 1 / (1 + np.exp(6 * (surest - 0.75)))  # Near 0 for a string that the model knows well.
        first_choice = likeliest_labels[row] if row >= 0 else favourite
        for choice in range(1 if first_choice == favourite else 2):
            label, values = favourite if choice else first_choice, features[count]
            occurrences[count], own_labels[count] = at, label
            values[0], values[1], values[2] = log_odds(own[label]), log_odds(total), row < 0
            worth = 1 - 0.7 * longer_total * doubt  # Bare mentions err together, so a longer name says more.
            values[3], values[4] = 2 * worth * (same[label] - own[label]) / others, 2 * worth * same_total
            values[5] = (
                worth * (vote[_LOG_ODDS + case, label] - values[0]) / others if same[labels] > 1 else 0
            )
            values[6], values[7] = same[labels] > 1, min(np.log(same[labels]), 3)
            values[8], values[9] = 2 * other[label] / max(other[labels], 1), other[labels] > 0
            values[10], values[11] = 2 * doubt * ending[label], 2 * doubt * beginning[label]
            values[12] = 2 * doubt * longer_total
            values[13], values[14], values[15] = case, tokens.cases[start] > TITLE, opens_sentence[start]
            values[16] = min(end - start, 3) - 1
            values[17] = surest
            values[18], _, values[19] = commonness(tokens.keys, start, end, frequencies)
            count += 1
    return occurrences[:count], own_labels[:count], features[:count]


@kernel
def _with_new_spans(
    spans: Ints, probabilities: Floats, found: Ints, chosen: Ints
) -> tuple[Ints, Floats, Ints]:
    """The candidates, still in order of start, with the chosen occurrences among them, and their rows."""
    size = len(spans) + len(chosen)
    merged, scores = np.empty((size, 2), np.int64), np.zeros((size, probabilities.shape[1]), np.float32)
    moved, rows = np.empty(len(spans), np.int64), np.empty(len(chosen), np.int64)
    count = pair = 0
    for row in range(len(spans) + 1):
        while pair < len(chosen) and (row == len(spans) or found[chosen[pair], 0] < spans[row, 0]):
            at = chosen[pair]
            if found[at, 3] < 0:  # It has one pair only.
                merged[count, 0], merged[count, 1] = found[at, 0], found[at, 1]
                count += 1
            rows[pair] = moved[found[at, 3]] if found[at, 3] >= 0 else count - 1
            pair += 1
        if row < len(spans):
            merged[count, 0], merged[count, 1], moved[row] = spans[row, 0], spans[row, 1], count
            for label in range(probabilities.shape[1]):
                scores[count, label] = probabilities[row, label]
            count += 1
    return merged[:count], scores[:count], rows
