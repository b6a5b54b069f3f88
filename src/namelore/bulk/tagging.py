"""Tagging files."""

import gzip
import os
from collections.abc import Iterator
from functools import partial
from itertools import chain

from namelore.bulk.blocks import BLOCK_SIZE
from namelore.bulk.job import Job
from namelore.core.document import Document
from namelore.core.files import FilePath, is_stream, open_output
from namelore.formats.documents import target_of, write_documents
from namelore.formats.texts import native
from namelore.pipeline.tagger import Tagger, batched

_TAGGING = "Tagging"


def tag_files(tagger: Tagger, job: Job, output: FilePath) -> None:
    """Write one tagged record for each record of the job, in the format of the output's suffix.

    A JSON Lines file that an earlier call left unfinished is continued, as far as its records still hold.
    """
    job.check(output)
    if target_of(output) != "jsonl":
        write_documents(tagged_documents(tagger, job), output)
    elif is_stream(output):
        with open_output(output) as stream, job.results(tagger, _as_lines, _TAGGING) as results:
            stream.writelines(results)
    else:
        work = partial(_as_lines, is_packed=os.fspath(output).lower().endswith(".gz"))
        with job.kept_results(tagger, work, _TAGGING, output, become_output=True) as results:
            for _ in results:
                pass


def tagged_documents(tagger: Tagger, job: Job, shows_progress: bool = True) -> Iterator[Document]:
    with job.results(tagger, _tag, _TAGGING if shows_progress else None) as results:
        yield from chain.from_iterable(results)


def _tag(tagger: Tagger, documents: list[Document]) -> list[Document]:
    return [tagged for batch in batched(documents, BLOCK_SIZE) for tagged in tagger.tag_batch(batch)]


def _as_lines(tagger: Tagger, documents: list[Document], is_packed: bool = False) -> bytes:
    """Tag a block into JSON Lines. With `is_packed` it is one gzip member, and members can be joined."""
    lines = b"".join(native.as_lines(tagger.tag_batch(batch)) for batch in batched(documents, BLOCK_SIZE))
    return gzip.compress(lines, 3, mtime=0) if is_packed else lines
