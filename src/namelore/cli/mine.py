"""`namelore names mine`."""

from typing import Annotated

from namelore.cli import arguments
from namelore.cli.arguments import Several, option
from namelore.cli.reading import LISTS, TEXT, reads
from namelore.formats.options import ReadOptions

_PANEL = "Which mentions count"


@reads(TEXT, LISTS)
def mine(
    raw: Annotated[list[str], option("--raw", "FILE", "Unlabelled text.")],
    more_raw: arguments.MoreRaw = None,
    model: arguments.Model = None,
    output: Annotated[str, option("--output -o", "NAMES.tsv", "The table to write, as TSV or CSV.")] = "-",
    names: arguments.Names = None,
    rejected: Annotated[Several, option("--rejected", "LIST", "Names to leave out.")] = None,
    word_confidence: Annotated[
        float | None, option("--word-confidence", "P", "The least score of a mention.", _PANEL)
    ] = None,
    sentence_confidence: Annotated[
        float | None, option("--sentence-confidence", "P", "The least confidence of its sentence.", _PANEL)
    ] = None,
    shortest: Annotated[int | None, option("--shortest", "N", "Fewest tokens in a sentence.", _PANEL)] = None,
    longest: Annotated[int | None, option("--longest", "N", "Most tokens in a sentence.", _PANEL)] = None,
    min_count: Annotated[int | None, option("--min-count", "N", "Fewest mentions of a name.", _PANEL)] = None,
    workers: arguments.Workers = None,
    cluster: arguments.Cluster = None,
    rejects: arguments.Rejects = None,
    *,
    options: ReadOptions,
) -> None:
    """List the names that a model is sure of in raw text, ranked for review."""
    from namelore.api.loading import load
    from namelore.bulk.job import Job
    from namelore.bulk.mining import mine_files
    from namelore.core.settings import configure
    from namelore.gazetteer.lists import open_lists
    from namelore.harvest.mining import Mining

    given = {
        "word_confidence": word_confidence, "sentence_confidence": sentence_confidence,
        "shortest": shortest, "longest": longest, "min_count": min_count,
    }  # fmt: skip
    settings = configure(Mining(), {key: value for key, value in given.items() if value is not None})
    job = Job([*raw, *(more_raw or ())], options, rejects, cluster)
    job.check(output, [*(names or ()), *(rejected or ()), *filter(None, [model])])
    barred = open_lists(rejected or (), options, "never")
    mine_files(load(model, names or (), workers=workers, options=options), job, output, settings, barred)
