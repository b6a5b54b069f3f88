"""The scoring stage: show the model the tokens and their matches, and get candidate spans back."""

import numpy as np

from namelore.core.kernels import Flags, Ints
from namelore.decode.candidates import Candidates
from namelore.decode.spans import NO_SPANS
from namelore.features.matches import MatchFeatures, grade, merge, ungraded
from namelore.models.base import Model
from namelore.pipeline.match import ListMatches
from namelore.rescoring.added_names import added_matches
from namelore.text.tokens import LOWER, Tokens

NO_CANDIDATES = Candidates(NO_SPANS, np.empty((0, 1), np.float32))


def match_features(model: Model, tokens: Tokens, opens_sentence: Flags, listed: ListMatches) -> MatchFeatures:
    """The graded matches of the lists and of what the model mined, and those of its label prior."""
    policies, capitalised = listed.policies, model.metadata.capitalised
    matches = ungraded(listed.matches, policies.channel_of)
    if model.mined:
        matches = merge(matches, model.mined.match(tokens, opens_sentence))
    matches = grade(tokens.starts, tokens.ends, matches, policies.added_channels)
    if policies.has_additions and capitalised and not model.rescorer:
        # Where a label's names have capitals, adding "Turkey" says nothing about "turkey".
        is_plain_word = (matches.ends - matches.starts == 1) & (tokens.cases[matches.starts] == LOWER)
        matches = matches.take(matches.same_case | ~is_plain_word | ~np.isin(matches.channels, capitalised))
    if model.uses_label_prior:
        matches = merge(matches, model.label_prior.match(tokens, opens_sentence))
    return matches


def score_spans(
    model: Model | None, tokens: Tokens, opens_sentence: Flags, listed: ListMatches, asked: Ints | None = None
) -> Candidates:
    """The spans that the model proposes, those of names added since training, and any `asked` ones."""
    if model is None or not len(tokens.keys):
        return NO_CANDIDATES
    matches, policies = match_features(model, tokens, opens_sentence, listed), listed.policies
    added = None
    if policies.has_additions and model.rescorer:
        known = matches._replace(channels=policies.added_channels[matches.channels])
        added = added_matches(listed.matches, policies.added_label, policies.sizes, known)
    own = matches.take(matches.channels < len(model.labels)) if policies.has_additions else None
    if asked is None:
        asked = np.stack([own.starts, own.ends], 1) if own else NO_SPANS
    elif own:
        asked = np.unique(np.r_[asked, np.stack([own.starts, own.ends], 1)], axis=0)
    candidates = model.score(tokens, opens_sentence, matches, asked)
    is_shown = model.metadata.channels.is_shown
    if model.rescorer:
        return model.rescorer(tokens, opens_sentence, candidates, added, is_shown)
    return candidates.restricted(is_shown)
