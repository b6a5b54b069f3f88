"""The model that comes with namelore, for the code that needs its knowledge beside another model's."""

from functools import cache

from namelore.core.folder import BUNDLED
from namelore.models.base import Model
from namelore.models.registry import build_model
from namelore.models.saving import read_model
from namelore.rescoring.new_labels import NewLabelWeigher


@cache
def bundled_model() -> Model:
    """With all its labels shown."""
    data = read_model(BUNDLED).data
    assert data
    return build_model(data.showing(data.metadata.channels.labels))


def bundled_weigher() -> NewLabelWeigher:
    """What weighs lists under new labels for a model that has not learnt to."""
    weigher = bundled_model().new_labels
    assert weigher
    return weigher
