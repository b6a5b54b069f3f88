"""The scoring stage: show the model the tokens and their matches, and get candidate spans back."""

from collections.abc import Callable

import numpy as np

from namelore.core.kernels import Flags, Ints
from namelore.decode.candidates import Candidates
from namelore.decode.spans import NO_SPANS, span_codes
from namelore.features.matches import MatchFeatures, grade, merge, ungraded
from namelore.gazetteer.sampling import sample_names
from namelore.models.base import Model
from namelore.models.bundled import bundled_weigher
from namelore.pipeline.match import ListMatches
from namelore.pipeline.policies import ListPolicies
from namelore.rescoring.added_names import AddedMatches, added_matches
from namelore.rescoring.list_profile import SAMPLE, Profile
from namelore.rescoring.namesakes import namesake_probabilities
from namelore.rescoring.new_labels import NewLabelWeigher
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
    model: Model | None, tokens: Tokens, opens_sentence: Flags, listed: ListMatches, asked: Ints = NO_SPANS
) -> Candidates:
    """The spans that the model proposes, those of names added since training, and any `asked` ones."""
    if model is None or not len(tokens.keys):
        return NO_CANDIDATES
    return _second_pass(
        model, tokens, opens_sentence, *_first_pass(model, tokens, opens_sentence, listed, asked)
    )


def score(
    model: Model | None, tokens: Tokens, opens_sentence: Flags, listed: ListMatches
) -> tuple[Candidates, ListMatches]:
    """The candidates, and the matches with the scores of any under new labels.

    Those are weighed by the model if it has learnt to, and else by the bundled one. Lookup and models of
    format 1 leave them unweighed.
    """
    matches, policies, _ = listed
    if not (model and policies.knows_variants and policies.checks_words.any()):
        return score_spans(model, tokens, opens_sentence, listed), listed
    new = added_matches(matches, policies.new_label, policies.sizes)
    scores = np.ones(len(matches.starts), np.float32)
    if not new:
        return score_spans(model, tokens, opens_sentence, listed), listed._replace(scores=scores)
    if model.new_labels and model.rescorer:  # One run of the network serves both.
        first, added = _first_pass(model, tokens, opens_sentence, listed, new.spans())
        weigher, found = model.new_labels, model.rescorer.calibrated(first)
        candidates = _second_pass(model, tokens, opens_sentence, first, added)
    else:
        weigher, candidates = bundled_weigher(), score_spans(model, tokens, opens_sentence, listed)
        found = weigher.score(tokens, opens_sentence, new.spans())
    profile = profiles_of(policies, weigher)
    is_namesake = namesake_probabilities(tokens, found, new, lambda own: profile(own).labels, weigher.score)
    probabilities = weigher.fits(tokens, opens_sentence, found, new, profile) * (1 - is_namesake)
    own = np.flatnonzero(policies.checks_words[matches.sources])
    codes = span_codes(matches.starts[own], matches.ends[own]) * len(policies.labels)
    rows = np.unique(codes + policies.new_label[matches.sources[own]], return_inverse=True)[1]
    scores[own] = probabilities[rows]
    return candidates, listed._replace(scores=scores)


def profiles_of(policies: ListPolicies, weigher: NewLabelWeigher) -> Callable[[int], Profile]:
    """A function that gives the profile of a new label's names, and keeps it with the policies."""

    def profile(label: int) -> Profile:
        if label not in policies.profiles:
            sample = sample_names(policies.snapshot, policies.new_label == label, SAMPLE)
            policies.profiles[label] = weigher.profile(sample)
        return policies.profiles[label]

    return profile


def _first_pass(
    model: Model, tokens: Tokens, opens_sentence: Flags, listed: ListMatches, asked: Ints
) -> tuple[Candidates, AddedMatches | None]:
    """The network's candidates under all its labels, and the matches that its rescorer is to weigh."""
    matches, policies = match_features(model, tokens, opens_sentence, listed), listed.policies
    added = None
    if policies.has_additions and model.rescorer:
        known = matches._replace(channels=policies.added_channels[matches.channels])
        added = added_matches(listed.matches, policies.added_label, policies.sizes, known)
    if policies.has_additions:
        own = matches.take(matches.channels < len(model.labels))
        spans = np.stack([own.starts, own.ends], 1)
        asked = np.unique(np.r_[asked, spans], axis=0) if len(asked) else spans
    return model.score(tokens, opens_sentence, matches, asked), added


def _second_pass(
    model: Model, tokens: Tokens, opens_sentence: Flags, candidates: Candidates, added: AddedMatches | None
) -> Candidates:
    is_shown = model.metadata.channels.is_shown
    if model.rescorer:
        return model.rescorer(tokens, opens_sentence, candidates, added, is_shown)
    return candidates.restricted(is_shown)
