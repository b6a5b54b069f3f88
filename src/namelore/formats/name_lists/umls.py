"""The UMLS Metathesaurus and RxNorm in Rich Release Format: MRCONSO.RRF, with MRSTY.RRF for labels."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from namelore.formats.inputs.source import Input
from namelore.formats.name_lists.names import LONGEST_NAME, NameRow
from namelore.formats.texts.tables import find_column, no_column

_FIELDS = "CUI LAT TS LUI STT SUI ISPREF AUI SAUI SCUI SDUI SAB TTY CODE STR SRL SUPPRESS CVF".split()  # noqa: SIM905
_NAME, _SUPPRESS = _FIELDS.index("STR"), _FIELDS.index("SUPPRESS")
_ATOM = re.compile(r"\w+\|[A-Z]{3}\|(?:[^|]*\|){15}[^|]*\|?")


def _has_atoms(source: Input) -> bool:
    return bool(_ATOM.fullmatch(source.head(1).lstrip().partition("\n")[0].partition("\r")[0].strip()))


def recognises(source: Input) -> bool:
    return source.suffix == ".rrf" or _has_atoms(source)


def _field(source: Input, role: str, usual: str) -> int:
    wanted = getattr(source.options, f"{role}_column") or usual
    if (at := find_column(_FIELDS, wanted, ())) is None:
        raise no_column(source, wanted, _FIELDS, f"--{role}-column")
    return at


def _semantic_types(source: Input) -> dict[str, tuple[str, ...]]:
    """Each concept's semantic types, from the file beside the names."""
    path = Path(source.path)
    stem = "rxnsty.rrf" if path.name.lower().startswith("rxn") else "mrsty.rrf"
    files = sorted(file for file in path.parent.iterdir() if file.name.lower().startswith(stem))
    if not files:
        raise source.error(
            f"the names have no labels. Put {stem.upper()} beside the file, or pass it as LABEL={path}."
        )
    source.notes.took("label", f"the semantic types in {files[0].name}")
    types: dict[str, tuple[str, ...]] = {}
    for file in files:
        with source.open_companion(file) as beside:
            for line in filter(str.strip, beside.tracked_lines()):
                cells = line.split("|")
                if len(cells) < 5:
                    beside.reject("this is no row of semantic types (CUI|TUI|STN|STY|...)")
                elif cells[3] not in (known := types.get(cells[0], ())):
                    types[cells[0]] = (*known, sys.intern(cells[3]))
    return types


def entries(source: Input, label: str | None) -> Iterator[NameRow]:
    """Each string once for its concept, in every language, unless it is suppressed or obsolete."""
    if source.head(1).strip() and not _has_atoms(source):
        raise source.error("this RRF file is not a table of names. Give MRCONSO.RRF or RXNCONSO.RRF.")
    id_at = _field(source, "id", "CUI")
    label_at = _field(source, "label", "") if source.options.label_column and not label else None
    types = None if label or label_at is not None else _semantic_types(source)
    source.notes.took("name", "STR, in every language")
    source.notes.took("label", *([] if label_at is None else [_FIELDS[label_at]]))
    source.notes.took("ID", _FIELDS[id_at])
    source.notes.took("left", "the other fields")
    concept, seen = "", set[tuple[str, str, str]]()
    for line in source.tracked_lines():
        cells = line.split("|")
        if not len(_FIELDS) <= len(cells) <= len(_FIELDS) + 1:
            if line.strip():
                source.reject(f"this row has {len(cells) - 1} fields, and MRCONSO has {len(_FIELDS)}")
        elif cells[_SUPPRESS] in ("O", "E", "Y"):
            source.note("suppressed or obsolete names skipped")
        elif len(cells[_NAME]) > LONGEST_NAME:
            source.note(f"names of over {LONGEST_NAME:,} characters skipped")
        else:
            if cells[0] != concept:
                concept, seen = cells[0], set()
            labels = (label or cells[label_at or 0],) if types is None else types.get(concept, ("",))
            for own in labels:
                if (entry := (cells[_NAME], own, cells[id_at])) not in seen:
                    seen.add(entry)
                    yield NameRow(source.line, *entry)
