"""One batch of texts through the stages, in order. Start reading here."""

from collections.abc import Sequence
from typing import NamedTuple

from namelore.core.document import Entity
from namelore.core.kernels import Flags, Ints
from namelore.decode.candidates import Calibration, Candidates
from namelore.decode.spans import Spans
from namelore.models.base import Model
from namelore.pipeline.decode import DecodeOptions, decode
from namelore.pipeline.entities import build_entities
from namelore.pipeline.link import link, listings
from namelore.pipeline.match import ListMatches, match
from namelore.pipeline.policies import ListPolicies
from namelore.pipeline.resolve import Resolved, resolve
from namelore.pipeline.score import score
from namelore.text.sentences import sentence_starts
from namelore.text.tokens import Tokens, tokenise


class Prediction(NamedTuple):
    """What each stage returned. Spans count tokens from the first text of the batch."""

    texts: Sequence[str]
    tokens: Tokens
    opens_sentence: Flags
    listed: ListMatches
    candidates: Candidates
    spans: Spans
    """The entities, in order of start, end and label."""
    links: Ints
    """For each of `spans`, the match that lists it, or -1."""

    def entities(self, explains_links: bool = False) -> list[list[Entity]]:
        """The last two stages, which code that needs only spans does without."""
        found = self.tokens, self.spans, self.links, self.listed
        return build_entities(self.texts, *found, link(*found, explains_links))


def predict(
    texts: Sequence[str], model: Model | None, policies: ListPolicies, options: DecodeOptions
) -> Prediction:
    tokens = tokenise(texts, model.metadata.text_rules) if model else tokenise(texts)
    opens_sentence = sentence_starts(tokens)
    listed = match(tokens, opens_sentence, policies)
    candidates, listed = score(model, tokens, opens_sentence, listed)
    resolved = choose_spans(tokens, candidates, calibration_of(model), listed, options)
    return Prediction(
        texts, tokens, opens_sentence, listed, candidates, resolved.spans, listings(resolved, listed)
    )


def choose_spans(
    tokens: Tokens,
    candidates: Candidates,
    calibration: Calibration,
    listed: ListMatches,
    options: DecodeOptions,
) -> Resolved:
    """The stages that depend on the threshold. Tuning and `evaluate` run them again at other thresholds."""
    return resolve(tokens, decode(tokens, candidates, calibration, listed, options), listed, options.overlap)


def calibration_of(model: Model | None) -> Calibration:
    return model.metadata.calibration if model else Calibration()
