"""Mining names from files."""

import zlib
from collections.abc import Iterable, Iterator
from functools import partial

import msgspec

from namelore.bulk.job import Job
from namelore.core.document import Document
from namelore.core.files import FilePath
from namelore.formats.texts.tables import write_table
from namelore.gazetteer.index import Index
from namelore.harvest.mining import DEFAULT_MINING, Mining, Row, Tally, count, for_mining, reported
from namelore.pipeline.tagger import Tagger, batched


def mine_files(
    tagger: Tagger,
    job: Job,
    output: FilePath,
    settings: Mining = DEFAULT_MINING,
    rejected: Iterable[Index] = (),
) -> None:
    """Write the table of names in the job's text. The counts of an unfinished earlier call are reused."""
    job.check(output)
    tagger = for_mining(tagger, settings)

    def rows(tallies: Iterable[bytes]) -> Iterator[Row]:
        whole = Tally()
        for tally in tallies:
            whole.absorb(msgspec.msgpack.decode(zlib.decompress(tally), type=Tally))
        yield from reported(whole, settings, rejected)

    with job.kept_results(
        tagger, partial(_tally, settings), "Mining", output, become_output=False
    ) as tallies:
        write_table(output, Row._fields, rows(tallies))


def _tally(settings: Mining, tagger: Tagger, documents: list[Document]) -> bytes:
    tally = Tally()
    for batch in batched(documents):
        tally.absorb(count(tagger, settings, batch))
    return zlib.compress(msgspec.msgpack.encode(tally), 1)
