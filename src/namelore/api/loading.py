"""Opening a model, with the lists and choices of this run."""

import os
from pathlib import Path
from typing import Any

import msgspec

from namelore.core.errors import NameloreError
from namelore.core.files import FilePath
from namelore.core.folder import REMEDY, read_folder
from namelore.decode.spans import Overlap
from namelore.formats.options import DEFAULTS, ReadOptions
from namelore.gazetteer.index import open_index
from namelore.gazetteer.lists import Lists, open_lists
from namelore.gazetteer.live import Gazetteer
from namelore.runtime.model import Facts, Model
from namelore.runtime.roles import announce
from namelore.runtime.tagger import Tagger
from namelore.runtime.verdict import Choices
from namelore.text.characters import RULES_VERSION
from namelore.training.architectures import architecture

BUNDLED = Path(__file__).parents[1] / "english"


def load(
    model: FilePath | None = None,
    names: Lists = (),
    *,
    always: Lists = (),
    never: Lists = (),
    overlap: Overlap | None = None,
    threshold: float | None = None,
    listed_only: bool = False,
    explain: bool = False,
    workers: int | None = None,
    options: ReadOptions = DEFAULTS,
) -> Tagger:
    """Open a folder made by `train`, or "lookup" for lists alone, or by default the bundled English model.

    Each list is `LABEL=FILE`, a `FILE` that carries its labels, or an index. `names` are evidence, every
    match of `always` is tagged, and no match of `never` is. `overlap` and `threshold` default to the model's.
    """
    trained, indexes = None, []
    manifest: dict[str, Any] = {"overlap": "flat", "threshold": 0.5}
    if model is None or os.fspath(model) != "lookup":
        folder = BUNDLED if model is None else Path(model)
        with read_folder(folder) as manifest:
            if manifest["text_rules"] != RULES_VERSION:
                raise NameloreError(f"{folder}: trained with other rules for tokens and keys. Train it anew.")
            trained = _open_model(folder, manifest)
            indexes = [open_index(folder / f"names-{n}.lore", REMEDY) for n in range(manifest["indexes"])]
    added = [
        *open_lists(names, options),
        *open_lists(always, options, "always"),
        *open_lists(never, options, "never"),
    ]
    chosen = manifest["threshold"] if threshold is None else threshold
    choices = Choices(overlap or manifest["overlap"], chosen, listed_only, explain)
    tagger = Tagger(trained, Gazetteer(indexes + added), choices, workers)
    announce((source for index in added for source in index.sources), tagger.channels)
    return tagger


def _open_model(folder: Path, manifest: dict[str, Any]) -> Model | None:
    if manifest["arch"] == "lookup":
        return None
    facts, memory = msgspec.convert(manifest, Facts), open_index(folder / "memory.lore", REMEDY)
    return architecture(facts.arch).open(folder, facts, memory)
