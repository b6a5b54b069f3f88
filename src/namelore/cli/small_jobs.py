"""Running kernels as plain Python where that finishes before Numba would have loaded its compiled code."""

import os
import sys
from pathlib import Path

_HEADER_BYTES = 100


def _unindexed_bytes(path: Path) -> int:
    """The size of a list, or of an index whose tables for variants and linking have yet to be made."""
    if path.suffix == ".lore":
        with path.open("rb") as stream:
            return 0 if b'"appendices"' in stream.read(_HEADER_BYTES) else path.stat().st_size // 4
    return path.stat().st_size * (4 if path.suffix == ".gz" else 1)


def run_plainly_if_small(texts: list[str], lists: list[str], model: str | None, cost: int = 1) -> bool:
    """Return whether it is small. `cost` is that of a character of the texts, against tagging it."""
    named = [path for given in lists for path in (given, given.partition("=")[2])]
    paths = list(map(Path, filter(os.path.isfile, named)))
    saved = Path(model).glob("names-*.lore") if model else ()
    work = cost * sum(map(len, texts)) + sum(map(_unindexed_bytes, [*paths, *saved])) // 5
    is_small = len(paths) >= len(lists) and work < 1500
    # The first kernel settles the mode, and compiled kernels cannot call plain ones.
    if is_small and "namelore.core.kernels" not in sys.modules:
        os.environ.setdefault("NUMBA_DISABLE_JIT", "1")
    return is_small
