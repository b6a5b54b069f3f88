"""`exhaustive`, `ann`, `geann` and `transformer`: one span network, with parts switched on and off."""

from dataclasses import dataclass, replace

import numpy as np
from torch import Tensor
from torch.nn import functional

from namelore.core.errors import NameloreError
from namelore.core.kernels import offsets_of
from namelore.learning.examples import Examples
from namelore.learning.job import Job
from namelore.neural.batches import Noise
from namelore.neural.regions.gazetteer import GazetteerSettings, Utterances
from namelore.neural.regions.gazetteer_training import fit_gazetteer
from namelore.neural.regions.network import RegionNetwork, Shape
from namelore.neural.staged.encoder import EncoderUse
from namelore.neural.staged.learner import Lesson, Settings, StagedLearner, configure_stages, fit_stages
from namelore.neural.trainer import Schedule
from namelore.runtime.staged.model import StagedModel
from namelore.runtime.staged.reading import Feed
from namelore.text.tokens import tokenise

_IGNORED = -100


@dataclass(frozen=True)
class RegionSettings(Settings):
    network: Shape = Shape()
    enhanced: bool = False
    """Whether it has the gazetteer network."""
    gazetteer: GazetteerSettings = GazetteerSettings()


PRESETS = {
    "exhaustive": RegionSettings(network=Shape(attention=False)),
    "ann": RegionSettings(),
    "geann": RegionSettings(enhanced=True),
    "transformer": RegionSettings(
        coverage=0.999,
        matches=True,
        dropout=0.2,
        encoder=EncoderUse(always=True, rate=5e-5, layers=1),
        noise=Noise(),
        schedule=Schedule(batch=512, rate=2e-3, decay=0.01, clip=5.0, checks=()),
        network=Shape(attention=False, region=192, classifier=128, dropout=0.1),
    ),
}


def settings_of(job: Job) -> RegionSettings:
    if "gazetteer" in job.config and not job.config.get("enhanced", PRESETS[job.arch].enhanced):
        raise NameloreError(f"--arch {job.arch} has no [gazetteer] network. Choose --arch geann.")
    return configure_stages(job, PRESETS[job.arch])


def fit(job: Job, settings: RegionSettings) -> StagedModel:
    return fit_stages(job, settings, RegionLearner)


class RegionLearner(StagedLearner):
    head = "regions"

    def __init__(self, job: Job, examples: Examples, settings: RegionSettings) -> None:
        super().__init__(job, examples, settings)
        longest, utterance = self.reading.longest, 0
        if settings.enhanced:
            indexes = [index for index, _ in job.lists.segments]
            text = tokenise([document.text for document in (*job.silver, *job.train)])
            network, self.listed = fit_gazetteer(indexes, text, settings.gazetteer, job.seed)
            self.stages["gazetteer"] = network
            self.stages["utterances"] = utterances = Utterances(network, longest, settings.gazetteer.frozen)
            self.reading, utterance = (
                replace(self.reading, gazetteer=network.words.vocabulary),
                utterances.width,
            )
        self.stages["network"] = RegionNetwork(self.inputs, settings.network, self.labels, longest, utterance)

    def lesson_loss(self, feed: Feed, lesson: Lesson) -> Tensor:
        """Cross-entropy over every span. One that touches an unknown token counts only if it is gold."""
        longest, (sheet, gold, unknown) = self.reading.longest, lesson
        unknown_before, cells = offsets_of(unknown), np.arange(len(unknown))[:, None]
        is_known = unknown_before.take(cells + 1 + np.arange(longest), mode="clip") == unknown_before[cells]
        labels = np.where(sheet.fits(longest) & is_known, self.labels, _IGNORED)
        gold = gold.take(gold.ends - gold.starts <= longest)
        labels[gold.starts, gold.ends - gold.starts - 1] = gold.labels
        logs = self.run("network", feed)["logs"].flatten(0, 1)
        return functional.nll_loss(logs, self.tensor(labels.ravel()), ignore_index=_IGNORED, reduction="sum")
