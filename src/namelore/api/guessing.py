"""Which labels does a string look like, out of any context?"""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from namelore.api.loading import load
from namelore.api.records import Records, check_options, read_records
from namelore.core.errors import NameloreError, needs_extra
from namelore.core.files import FilePath
from namelore.core.kernels import Floats
from namelore.core.settings import configure
from namelore.formats.list_files import Lists
from namelore.formats.options import DEFAULTS, ReadOptions
from namelore.gazetteer.lists import open_lists
from namelore.gazetteer.live import check_name
from namelore.models.sentence.guesser import Guesser
from namelore.models.sentence.model import SentenceModel
from namelore.pipeline.score import score_spans
from namelore.pipeline.tagger import Tagger
from namelore.text.tokens import PARAGRAPH

log = logging.getLogger(__name__)


def train_guesser(
    names: Lists,
    *,
    raw: Records = (),
    seed: int = 0,
    config: Mapping[str, Any] | None = None,
    options: ReadOptions = DEFAULTS,
) -> Guesser:
    """Train a gazetteer network on lists alone. `raw` text, if given, shows it what is no name."""
    with needs_extra("train", "Training a gazetteer network"):
        from namelore.models.papers.geann.training.gazetteer_fit import fit_guesser
        from namelore.models.papers.geann.training.gazetteer_network import GazetteerSettings
    settings = configure(GazetteerSettings(), config or {})
    check_options(options, [raw], names)
    texts = [document.text for document in read_records(raw, options)]
    return fit_guesser(open_lists(names, options), texts, settings, seed)


def guess(
    strings: str | Sequence[str], model: FilePath | Tagger | Guesser | None = None
) -> list[dict[str, float]]:
    """For each string, the probability of each label, the likeliest first.

    A `geann` model answers with its gazetteer network, whose labels are its lists' and do not exclude each
    other. Any other model scores the string as a text that holds nothing else.
    """
    strings = checked([strings] if isinstance(strings, str) else strings)
    scorer = model if isinstance(model, Tagger | Guesser) else load(model)
    if isinstance(scorer, Tagger) and isinstance(scorer.model, SentenceModel) and scorer.model.guesser:
        scorer = scorer.model.guesser
    if isinstance(scorer, Guesser):
        labels, probabilities = scorer.labels, scorer.probabilities(strings)
    else:
        labels, probabilities = scorer.channels.labels, _as_whole_texts(scorer, strings)
    hidden = scorer.channels.hidden if isinstance(scorer, Tagger) else ()
    return [
        {
            labels[label]: round(float(row[label]), 4)
            for label in np.argsort(-row, kind="stable")
            if labels[label] not in hidden
        }
        for row in probabilities
    ]


def checked(strings: Sequence[str]) -> list[str]:
    """The strings with plain spaces, if each can be a name."""
    for string in strings:
        check_name(string)
    return [" ".join(string.split()) for string in strings]


def _as_whole_texts(tagger: Tagger, strings: list[str]) -> Floats:
    if tagger.model is None:
        raise NameloreError(
            "lookup knows only the names that are listed. Give a trained model, or --names alone."
        )
    if not strings:
        return np.empty((0, 0), np.float32)
    log.info("This model has no gazetteer network, so each name is scored as a text by itself.")
    _, tokens, _, listed, *_ = tagger.predict(strings)
    asked = np.c_[tokens.text_firsts[:-1], tokens.text_firsts[1:]]
    longest = tagger.model.longest_asked
    if longest and (widths := np.diff(tokens.text_firsts)).max() > longest:
        raise NameloreError(
            f"{strings[widths.argmax()]!r:.60} has over {longest} tokens, the most that this model can "
            "judge. Use a geann model, or --names."
        )
    found = score_spans(tagger.model, tokens, tokens.gaps == PARAGRAPH, listed, asked).of_spans(asked)
    return tagger.model.metadata.calibration(found.ravel()).reshape(found.shape)
