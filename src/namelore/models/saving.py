"""A model folder's contents: the model, its lists, and the overlap and threshold that it tags with."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

import msgspec

from namelore.core.arrays import read_arrays, write_arrays
from namelore.core.files import FilePath
from namelore.core.folder import REMEDY, read_folder, write_folder
from namelore.core.kernels import Array
from namelore.decode.spans import Overlap
from namelore.gazetteer.index import Index, index_of
from namelore.linking.ranker import Ranker, ranker_of
from namelore.models.base import ModelData, ModelMetadata
from namelore.models.migrations import Files, migrate

LOOKUP = "lookup"
"""The architecture of a folder that holds lists and no model."""
_PARTS = ("subwords", "rescorer", "new_labels")
"""Arrays whose names begin so have a file of their own, which training can read alone."""


class SavedModel(NamedTuple):
    data: ModelData | None
    lists: list[Index]
    overlap: Overlap
    threshold: float
    ranker: Ranker | None = None
    """None in a folder of format 1."""


def save_model(folder: FilePath, saved: SavedModel) -> None:
    data, indexes = saved.data, {f"names-{number}": index for number, index in enumerate(saved.lists)}
    manifest = asdict(data.metadata) if data else {"arch": LOOKUP}
    manifest |= {"overlap": saved.overlap, "threshold": saved.threshold, "indexes": len(saved.lists)}
    if data:
        manifest["mined"] = len(data.mined)
        indexes |= {f"mined-{number}": index for number, index in enumerate(data.mined)}
        indexes["label-prior"] = data.label_prior
    if saved.ranker and saved.ranker.aliases:
        indexes["aliases"] = saved.ranker.aliases
    with write_folder(folder, manifest) as draft:
        if data:
            for name, arrays in _by_file(data.arrays).items():
                write_arrays(draft / f"{name}.lore", data.config if name == "weights" else {}, arrays)
        if saved.ranker:
            saved.ranker.save(draft / "ranker.lore")
        for name, index in indexes.items():
            index.save(draft / f"{name}.lore")


def _by_file(arrays: Mapping[str, Array]) -> dict[str, dict[str, Array]]:
    files: dict[str, dict[str, Array]] = {"weights": {}}
    for name, array in arrays.items():
        part, _, rest = name.partition(".")
        file, name = (part, rest) if part in _PARTS else ("weights", name)
        files.setdefault(file, {})[name] = array
    return files


def read_model(folder: FilePath) -> SavedModel:
    """Read a folder of any released format."""
    with read_folder(folder) as manifest:
        files: Files = {
            Path(name).stem: read_arrays(Path(folder, name), REMEDY) for name in manifest["files"]
        }
    migrate(manifest, files)

    def index(name: str) -> Index:
        return index_of(*files[name], Path(folder, name), REMEDY)

    data = None
    if manifest["arch"] != LOOKUP:
        mined = tuple(index(f"mined-{number}") for number in range(manifest["mined"]))
        metadata = msgspec.convert(manifest, ModelMetadata)
        config, arrays = files["weights"]
        arrays |= {
            f"{part}.{name}": array
            for part in _PARTS
            if part in files
            for name, array in files[part][1].items()
        }
        data = ModelData(metadata, index("label-prior"), mined, config, arrays)
    lists = [index(f"names-{number}") for number in range(manifest["indexes"])]
    ranker = None
    if "ranker" in files:
        ranker = ranker_of(files["ranker"][1], Path(folder, "ranker.lore"), REMEDY)
        ranker = ranker.with_aliases(index("aliases") if "aliases" in files else None)
    return SavedModel(data, lists, manifest["overlap"], manifest["threshold"], ranker)
