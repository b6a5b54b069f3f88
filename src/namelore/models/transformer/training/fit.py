"""Training `transformer`. Its span classifier is that of GEANN, without attention."""

from dataclasses import replace

from torch import Tensor

from namelore.models.papers.geann.training.fit import RegionLearner, RegionSettings, configure_regions
from namelore.models.papers.geann.training.network import RegionNetwork, RegionShape
from namelore.models.sentence.model import SentenceModel
from namelore.models.sentence.training.encoder import EncoderSettings
from namelore.models.sentence.training.fit import fit_sentence_model
from namelore.models.transformer.training.network import FewLabelNetwork
from namelore.training.augmentation import Augmentation
from namelore.training.dataset import Dataset
from namelore.training.inputs import TrainOptions
from namelore.training.schedule import Schedule

DEFAULTS = RegionSettings(
    coverage=0.999,
    matches=True,
    dropout=0.2,
    encoder=EncoderSettings(always=True, rate=5e-5, layers=1),
    noise=Augmentation(),
    schedule=Schedule(batch=512, rate=2e-3, decay=0.01, clip=5.0, checks=()),
    network=RegionShape(attention=False, region=192, classifier=128, dropout=0.1),
)
FEW_TOKENS = 25_000
"""Training text shorter than this, about a thousand sentences, gets `FewLabelLearner` and its defaults."""
FEW_LABEL_DEFAULTS = replace(
    DEFAULTS,
    encoder=EncoderSettings(always=True, rate=1e-4, layers=4, frozen=0.5),
    schedule=replace(DEFAULTS.schedule, batch=256),
)
_TOKEN_RATE_FACTOR = 4
"""The token scorer learns this much faster than the span classifier, which would memorise the examples."""


def settings_of(options: TrainOptions) -> RegionSettings:
    return configure_regions(options, DEFAULTS)


def fit(dataset: Dataset, options: TrainOptions, settings: RegionSettings) -> SentenceModel:
    if dataset.train_end >= FEW_TOKENS:
        return fit_sentence_model(dataset, options, settings, RegionLearner)
    return fit_sentence_model(
        dataset, options, configure_regions(options, FEW_LABEL_DEFAULTS), FewLabelLearner
    )


class FewLabelLearner(RegionLearner):
    def __init__(self, options: TrainOptions, dataset: Dataset, settings: RegionSettings) -> None:
        super().__init__(options, dataset, settings)
        regions = self.graphs["network"]
        assert isinstance(regions, RegionNetwork)
        self.graphs["network"] = network = FewLabelNetwork(regions, self.labels)
        token_rate = _TOKEN_RATE_FACTOR * settings.schedule.rate
        self._token_rates: dict[Tensor, float] = dict.fromkeys(network.tokens.parameters(), token_rate)

    def own_rates(self) -> dict[Tensor, float]:
        return super().own_rates() | self._token_rates

    def hidden_matrices(self) -> list[Tensor]:
        """None, since Muon fits the span classifier to a few examples too well."""
        return []
