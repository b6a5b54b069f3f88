"""The scoring stage: show the model the tokens and their matches, and get candidate spans back."""

import numpy as np

from namelore.core.kernels import Flags, Ints
from namelore.decode.spans import NO_SPANS
from namelore.features.matches import MatchFeatures, grade, merge, ungraded
from namelore.models.base import Candidates, Model
from namelore.pipeline.match import ListMatches
from namelore.text.tokens import LOWER, Tokens

NO_CANDIDATES = Candidates(NO_SPANS, np.empty((0, 1), np.float32))


def match_features(model: Model, tokens: Tokens, opens_sentence: Flags, listed: ListMatches) -> MatchFeatures:
    """The graded matches of the lists and of what the model mined, and those of its label prior."""
    policies, capitalised = listed.policies, model.metadata.capitalised
    matches = ungraded(listed.matches, policies.channel_of)
    if model.mined:
        matches = merge(matches, model.mined.match(tokens, opens_sentence))
    matches = grade(tokens.starts, tokens.ends, matches, policies.added_channels)
    if policies.has_additions and capitalised:
        # Where a label's names have capitals, adding "Turkey" says nothing about "turkey".
        is_plain_word = (matches.ends - matches.starts == 1) & (tokens.cases[matches.starts] == LOWER)
        matches = matches.take(matches.same_case | ~is_plain_word | ~np.isin(matches.channels, capitalised))
    if model.uses_label_prior:
        matches = merge(matches, model.label_prior.match(tokens, opens_sentence))
    return matches


def score_spans(
    model: Model | None, tokens: Tokens, opens_sentence: Flags, listed: ListMatches, asked: Ints | None = None
) -> Candidates:
    """The spans that the model proposes and the `asked` ones, by default the names added since training."""
    if model is None or not len(tokens.keys):
        return NO_CANDIDATES
    matches = match_features(model, tokens, opens_sentence, listed)
    if asked is None:
        asked = NO_SPANS
        if listed.policies.has_additions:
            added = matches.take(matches.channels < len(model.labels))
            asked = np.stack([added.starts, added.ends], 1)
    return model.score(tokens, opens_sentence, matches, asked)
