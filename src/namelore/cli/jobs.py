"""The options of a job over many files, defined once for every command that runs one."""

from typing import Annotated

from namelore.cli.arguments import option

_PANEL = "Large jobs"

Cluster = Annotated[str | None, option("--cluster", "ADDRESS", "A Dask scheduler to run the job on.", _PANEL)]
Rejects = Annotated[
    str | None, option("--rejects", "FILE", "Put malformed records here, instead of stopping.", _PANEL)
]
