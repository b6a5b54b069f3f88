"""Keep a benchmark's results for as long as the code that made them is unchanged."""

import hashlib
import json
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

FRONT_ENDS = ("annotate", "bulk", "cli", "integrations", "server")
"""Folders that no call of `train`, `load` or `evaluate` runs."""


def _digest(*parts):
    hashed = hashlib.sha256()
    for part in parts:
        hashed.update(hashlib.sha256(part.read_bytes() if isinstance(part, Path) else part.encode()).digest())
    return hashed.hexdigest()[:12]


@cache
def _source(without):
    package = Path(find_spec("namelore").origin).parent
    files = sorted(
        path
        for path in package.rglob("*")
        if path.is_file()
        and path.suffix != ".md"
        and {"__pycache__", *without}.isdisjoint(path.relative_to(package).parts)
    )
    return _digest(*(part for path in files for part in (path.relative_to(package).as_posix(), path)))


def of_namelore(*more, without=FRONT_ENDS):
    """Changes with namelore's source and bundled weights, and with `more`: strings, or the paths of files."""
    return _digest(_source(without), *more)


def of_peer(distribution, script, *more):
    """Changes with a peer's version and the script that runs it, but not with namelore."""
    return _digest(version(distribution), Path(script), *more)


def saved(path, fingerprint):
    """The result that `kept` wrote to `path`, or None if there is none with this fingerprint."""
    record = json.loads(path.read_bytes()) if path.exists() else None
    return record["result"] if isinstance(record, dict) and record.get("fingerprint") == fingerprint else None


def kept(path, measure, fingerprint=None):
    """The result saved at `path`, measured anew unless it has the fingerprint: by default, namelore's."""
    fingerprint = fingerprint or of_namelore()
    if saved(path, fingerprint) is None:
        path.unlink(missing_ok=True)  # `measure` may replace the files that the old result describes.
        record = json.dumps({"fingerprint": fingerprint, "result": measure()}, indent=1)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(record)
    return saved(path, fingerprint)
