"""What a job does to each block, wherever it runs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Generic, NamedTuple, TypeAlias, TypeVar

from namelore.bulk.blocks import Block
from namelore.core.document import Document
from namelore.formats.inputs.notes import Note
from namelore.formats.options import ReadOptions
from namelore.pipeline.tagger import Tagger

Result = TypeVar("Result")
Work: TypeAlias = Callable[[Tagger, list[Document]], Result]
"""What to do with a block's documents. It must pickle, and give the same result for the same documents."""


class Receipt(NamedTuple):
    """All that a job must remember of a block, besides its result."""

    input: str
    digest: bytes
    bytes_read: int
    records: int
    notes: list[Note]


Done: TypeAlias = tuple[Receipt, Result]


@dataclass(frozen=True)
class Task(Generic[Result]):
    tagger: Tagger
    work: Work[Result]
    options: ReadOptions

    def __call__(self, block: Block) -> Done[Result]:
        documents, notes = block.read(self.options)
        receipt = Receipt(block.input, block.digest, block.bytes_read, len(documents), notes)
        return receipt, self.work(self.tagger, documents)


@cache
def release() -> str:
    """namelore's version. Results of different versions must not be mixed."""
    from importlib.metadata import version

    return version("namelore")
