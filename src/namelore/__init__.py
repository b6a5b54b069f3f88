"""namelore finds names in text, using the name lists that you already have."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from namelore.api.evaluation import evaluate
    from namelore.api.guessing import guess, train_guesser
    from namelore.api.lists import audit_lists, build_index
    from namelore.api.loading import load
    from namelore.api.mining import mine
    from namelore.api.suggesting import suggest
    from namelore.api.training import train
    from namelore.core.document import Document, Entity
    from namelore.core.errors import NameloreError
    from namelore.formats.documents import read_documents, write_documents
    from namelore.formats.options import ReadOptions
    from namelore.integrations.frames import tag_column
    from namelore.pipeline.tagger import Tagger

# Each name is imported when first used, so that a command loads only what it runs.
_HOMES = {
    "Document": "core.document",
    "Entity": "core.document",
    "NameloreError": "core.errors",
    "ReadOptions": "formats.options",
    "Tagger": "pipeline.tagger",
    "audit_lists": "api.lists",
    "build_index": "api.lists",
    "suggest": "api.suggesting",
    "tag_column": "integrations.frames",
    "train_guesser": "api.guessing",
    "guess": "api.guessing",
    "mine": "api.mining",
    "evaluate": "api.evaluation",
    "load": "api.loading",
    "read_documents": "formats.documents",
    "train": "api.training",
    "write_documents": "formats.documents",
}
__all__ = [
    "Document",
    "Entity",
    "NameloreError",
    "ReadOptions",
    "Tagger",
    "audit_lists",
    "build_index",
    "evaluate",
    "guess",
    "load",
    "mine",
    "read_documents",
    "suggest",
    "tag_column",
    "train",
    "train_guesser",
    "write_documents",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'namelore' has no attribute {name!r}")
    return getattr(import_module(f"namelore.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
