"""`exhaustive`, `ann` and `geann`: one span network, with parts switched on and off."""

from dataclasses import dataclass, replace

import numpy as np
from torch import Tensor
from torch.nn import functional

from namelore.core.errors import NameloreError
from namelore.core.kernels import offsets_of
from namelore.models.papers.geann.model import RegionModel
from namelore.models.papers.geann.training.gazetteer_fit import fit_gazetteer
from namelore.models.papers.geann.training.gazetteer_network import GazetteerSettings, Utterances
from namelore.models.papers.geann.training.network import RegionNetwork, RegionShape
from namelore.models.sentence.featuriser import Feed
from namelore.models.sentence.model import SentenceModel
from namelore.models.sentence.training.fit import (
    GoldBatch,
    SentenceLearner,
    SentenceSettings,
    configure_sentence_model,
    fit_sentence_model,
)
from namelore.training.dataset import Dataset
from namelore.training.inputs import TrainOptions

_IGNORED = -100


@dataclass(frozen=True)
class RegionSettings(SentenceSettings):
    network: RegionShape = RegionShape()
    enhanced: bool = False
    """Whether it has the gazetteer network, whose settings are under `[gazetteer]`."""
    gazetteer: GazetteerSettings = GazetteerSettings()


PRESETS = {
    "exhaustive": RegionSettings(network=RegionShape(attention=False)),
    "ann": RegionSettings(),
    "geann": RegionSettings(enhanced=True),
}


def settings_of(options: TrainOptions) -> RegionSettings:
    return configure_regions(options, PRESETS[options.arch])


def configure_regions(options: TrainOptions, defaults: RegionSettings) -> RegionSettings:
    if "gazetteer" in options.config and not options.config.get("enhanced", defaults.enhanced):
        raise NameloreError(f"--arch {options.arch} has no [gazetteer] network. Choose --arch geann.")
    return configure_sentence_model(options, defaults)


def fit(dataset: Dataset, options: TrainOptions, settings: RegionSettings) -> SentenceModel:
    return fit_sentence_model(dataset, options, settings, RegionLearner)


class RegionLearner(SentenceLearner):
    model = RegionModel

    def __init__(self, options: TrainOptions, dataset: Dataset, settings: RegionSettings) -> None:
        super().__init__(options, dataset, settings)
        longest, utterance = self.featuriser.longest, 0
        if settings.enhanced:
            text = dataset.tokens, dataset.train_end
            network, self.listed = fit_gazetteer(dataset.lists, *text, settings.gazetteer, options.seed)
            self.graphs["gazetteer"] = network
            self.graphs["utterances"] = utterances = Utterances(network, longest, settings.gazetteer.frozen)
            self.featuriser = replace(self.featuriser, gazetteer=network.words.vocabulary)
            utterance = utterances.width
        self.graphs["network"] = RegionNetwork(self.inputs, settings.network, self.labels, longest, utterance)

    def batch_loss(self, feed: Feed, target: GoldBatch) -> Tensor:
        """Cross-entropy over every span. One that touches an unknown token counts only if it is gold."""
        longest, (padded, gold, unknown) = self.featuriser.longest, target
        unknown_before, cells = offsets_of(unknown), np.arange(len(unknown))[:, None]
        is_known = unknown_before.take(cells + 1 + np.arange(longest), mode="clip") == unknown_before[cells]
        labels = np.where(padded.fits(longest) & is_known, self.labels, _IGNORED)
        gold = gold.take(gold.ends - gold.starts <= longest)
        labels[gold.starts, gold.ends - gold.starts - 1] = gold.labels
        logs = self.run("network", feed)["logs"].flatten(0, 1)
        return functional.nll_loss(logs, self.tensor(labels.ravel()), ignore_index=_IGNORED, reduction="sum")
