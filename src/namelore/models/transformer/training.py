"""The settings of `transformer`. Its network is the span classifier of GEANN, without attention."""

from namelore.models.papers.geann.training.fit import RegionSettings, configure_regions, fit
from namelore.models.papers.geann.training.network import RegionShape
from namelore.models.sentence.training.encoder import EncoderSettings
from namelore.training.augmentation import Augmentation
from namelore.training.inputs import TrainOptions
from namelore.training.schedule import Schedule

__all__ = ["fit", "settings_of"]

DEFAULTS = RegionSettings(
    coverage=0.999,
    matches=True,
    dropout=0.2,
    encoder=EncoderSettings(always=True, rate=5e-5, layers=1),
    noise=Augmentation(),
    schedule=Schedule(batch=512, rate=2e-3, decay=0.01, clip=5.0, checks=()),
    network=RegionShape(attention=False, region=192, classifier=128, dropout=0.1),
)


def settings_of(options: TrainOptions) -> RegionSettings:
    return configure_regions(options, DEFAULTS)
