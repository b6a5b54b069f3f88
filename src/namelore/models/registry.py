"""The architectures that `--arch` names. To add one, add its row."""

from dataclasses import dataclass
from pkgutil import resolve_name

from namelore.core.errors import NameloreError
from namelore.models.base import Model, ModelData


@dataclass(frozen=True)
class Architecture:
    """Code is named here, not imported, so that tagging never loads what only training needs."""

    model: str
    """Its subclass of Model, as `module:name` under `namelore`."""
    training: str
    """A module with `settings_of(options)` and `fit(dataset, options, settings) -> Model`."""
    is_neural: bool = True
    takes_encoder: bool = True
    reads_matches: bool = False
    """Whether it sees list matches, and so has a use for a mined list."""
    reads_word_features: bool = False
    """Whether it has a use for word vectors, and for what mining shows of single words."""
    reads_layout: bool = False
    """Whether it sees what lies between tokens, and so learns from made-up lists, tables and the like."""
    can_warm_start: bool = False
    """Whether it can start from a model of its kind, and is quick enough to train itself in rounds."""


_REGIONS = "models.papers.geann.model:RegionModel"
DEFAULT, QUICKEST = "fast", "crf"
ARCHITECTURES = {
    "fast": Architecture(
        "models.fast.model:FastModel",
        "models.fast.training.fit",
        takes_encoder=False,
        reads_matches=True,
        reads_word_features=True,
        reads_layout=True,
        can_warm_start=True,
    ),
    "crf": Architecture(
        "crf.model:CrfModel",
        "crf.training.fit",
        is_neural=False,
        takes_encoder=False,
        reads_matches=True,
        reads_word_features=True,
    ),
    "transformer": Architecture(_REGIONS, "models.transformer.training.fit", reads_matches=True),
    "geann": Architecture(_REGIONS, "models.papers.geann.training.fit"),
    "ann": Architecture(_REGIONS, "models.papers.geann.training.fit"),
    "exhaustive": Architecture(_REGIONS, "models.papers.geann.training.fit"),
    "lstm-crf": Architecture("models.papers.lstm_crf.model:LstmCrfModel", "models.papers.lstm_crf.training"),
    "transition": Architecture(
        "models.papers.transition.model:TransitionModel", "models.papers.transition.training"
    ),
    "hypergraph": Architecture(
        "models.papers.hypergraph.model:HypergraphModel", "models.papers.hypergraph.training"
    ),
}


def architecture(name: str) -> Architecture:
    if name not in ARCHITECTURES:
        raise NameloreError(f'"{name}" is no architecture. Choose one of: {", ".join(ARCHITECTURES)}.')
    return ARCHITECTURES[name]


def build_model(data: ModelData) -> Model:
    model: Model = resolve_name(f"namelore.{architecture(data.metadata.arch).model}")(data)
    return model
