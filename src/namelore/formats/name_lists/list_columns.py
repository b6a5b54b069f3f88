"""Which column of a list holds what. A guess is made only where it is safe, and the choice is logged."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from namelore.core.errors import NameloreError
from namelore.formats.inputs.source import Input, quote
from namelore.formats.name_lists.names import COMMON_LABELS, needs_label
from namelore.formats.texts.tables import find_column, no_column


def _phrases(text: str) -> tuple[str, ...]:
    return tuple(phrase.replace("_", " ") for phrase in text.split())


USUAL = {
    "name": _phrases(
        "name names term preferred_name preferred_term preferred_label pref_label canonical_name entity_name "
        "full_name surface_form phrase entity text alias synonym"
    ),
    "label": _phrases("label type entity_type tag class category labels"),
    "id": _phrases("id ids identifier identifiers entity_id concept_id kb_id qid cui code uri"),
    "weight": _phrases("weight count frequency freq population"),
}
"""The headers of each role, the likeliest first."""
_ALIASES = re.compile(
    r"(?:(?:exact|name) )?(?:alias(?:es)?|synonyms?|aka|also known as|abbreviations?|acronyms?|variants"
    r"|(?:alt|alternate|alternative|other) ?(?:names?|labels?|spellings?))(?: symbols?| names?| ?\d+)?"
)
_ORGANISATIONS = _phrases("company organization organisation employer institution")
_OTHER_HEADERS = _ORGANISATIONS + _phrases(
    "title description definition notes comment source language customer client supplier vendor contact "
    "person author surname product brand drug disease gene chemical ticker symbol security sector industry "
    "city country state region place location address email phone url date year status value word keyword"
)
_HEADERS = {*_OTHER_HEADERS, *(header for headers in USUAL.values() for header in headers)}
_RELATED = _phrases("parent owner manager country state region city category type class group source user")
"""In a column such as "parent id", the IDs are those of something else."""
_MOST_CONTEXT = 12
_DIGIT = re.compile(r"\d")
_CODE = re.compile(r"\S*[\d_:/]\S*|[A-Z.]+(?:-\S+)?")
_LETTERED_CODE = re.compile(r"[A-Za-z]\S*\d\S*")
_LIKE_A_ROW = re.compile(r"\||[^\W\d]{2}[,;]\S|[,;][A-Za-z:_-]*\d+$")


@dataclass(frozen=True)
class Columns:
    """Positions in a row, from 0."""

    header: Sequence[str]
    """Blank where the list has no header."""
    name: int
    label: int | None = None
    id: int | None = None
    weight: int | None = None
    aliases: tuple[int, ...] = ()

    @property
    def left(self) -> list[int]:
        """The columns that have no role."""
        taken = {self.name, self.label, self.id, self.weight, *self.aliases}
        return [at for at in range(len(self.header)) if at not in taken]

    @property
    def context(self) -> list[int]:
        """Of those, the ones that linking compares with the text. An overridden label tells nothing."""
        left = [] if self.id is None else self.left
        return [at for at in left if header_words(self.header[at]) not in ("label", "labels")][:_MOST_CONTEXT]

    def title(self, at: int) -> str:
        return quote(self.header[at], 30) if self.header[at] else f"column {at + 1}"

    def report(self, source: Input) -> None:
        for role, at in (
            ("name", self.name),
            ("label", self.label),
            ("ID", self.id),
            ("weight", self.weight),
        ):
            if at is not None:
                source.notes.took(role, self.title(at))
        source.notes.took("aliases", *map(self.title, self.aliases))
        source.notes.took("context", *map(self.title, self.context))
        source.notes.took("left", *(self.title(at) for at in self.left if at not in self.context))


def header_words(cell: str) -> str:
    """ "DrugName", "drug_name" and "Drug name(s)" as "drug name" or "drug names"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", cell.replace("(s)", "s"))
    return re.sub(r"[\W_]+", " ", spaced).strip().lower()


def _chosen(source: Input) -> dict[str, str | None]:
    return {role: getattr(source.options, f"{role}_column") for role in (*USUAL, "alias")}


def _is_header_word(key: str) -> bool:
    return key in _HEADERS or key.endswith((" name", " id")) or bool(_ALIASES.fullmatch(key))


def count_header_words(cells: list[str]) -> int:
    return sum(map(_is_header_word, map(header_words, cells)))


def _subjects(label: str | None) -> tuple[str, ...]:
    """The headers that say that a column holds names of this label."""
    key = header_words(label or "")
    return _ORGANISATIONS if key in ("org", *_ORGANISATIONS) else (key,) if key else ()


def is_header(source: Input, cells: list[str], label: str | None) -> bool:
    """Whether a row is a header. One header word beside an ID or a label is data: "Title" is a name too."""
    cells = [cell.strip() for cell in cells if cell.strip()]
    keys = list(map(header_words, cells))
    if source.options.list_header == "no" or not keys:
        return False
    if any(header_words(name) in keys for name in _chosen(source).values() if name and not name.isdecimal()):
        return True
    if len(keys) == 1:
        stem = keys[0].removesuffix(" names").removesuffix(" name")
        is_kind = stem in (*_HEADERS, *_subjects(label), "first", "last") or cells[0].islower()
        is_of_file = header_words(Path(source.path).name.partition(".")[0]) in (stem, f"{stem}s")
        return keys[0] in USUAL["name"] or (stem != keys[0] and (is_kind or is_of_file or "_" in cells[0]))
    known = count_header_words(cells)
    is_data = any(map(_DIGIT.search, keys[:2])) or (cells[1] in COMMON_LABELS and not cells[0].isupper())
    may_be_label = any(key in _OTHER_HEADERS for key in keys[1:])  # As in the row "Leeds, city".
    return known > 1 or (known == 1 and not is_data and not may_be_label)


def _values(rows: Sequence[Sequence[str]], at: int) -> list[str]:
    return [row[at].strip() for row in rows if at < len(row) and row[at].strip()]


def _are_codes(values: list[str], share: float = 0.5) -> bool:
    return sum(1 for value in values if _CODE.fullmatch(value)) > share * len(values)


def _are_words(values: list[str]) -> bool:
    """Whether a column could be the one that holds the names."""
    return 2 * sum(1 for value in values if re.search(r"[^\W\d_]{2}", value)) > len(values) and not all(
        _DIGIT.search(value) and " " not in value for value in values
    )


def _unclear_names(source: Input, cause: str, first_row: Sequence[str]) -> NameloreError:
    shown = quote(", ".join(filter(None, first_row)), 200)[1:-1]
    return NameloreError(
        f"{source.path}: {cause} (found: {shown}). Choose the column of the names with --name-column, "
        "and that of any IDs with --id-column, by header or by number from 1."
    )


def _find_chosen(source: Input, header: Sequence[str], role: str, wanted: str) -> int | None:
    at = find_column(header, wanted, ())
    if at is None and (role == "name" or wanted.lower() != "none"):
        raise no_column(source, wanted, header, f"--{role}-column")
    return at


def _guess_name(
    source: Input, header: Sequence[str], free: dict[int, str], rows: list[list[str]], label: str | None
) -> int:
    """A usual header, the one that the label names, or "X name" where no other column could hold names."""
    best = next((name for name in USUAL["name"] if name in free.values()), None)
    usual = [at for at, key in free.items() if key == best]
    of_label = [at for at, key in free.items() if key.removesuffix(" name") in _subjects(label)]
    found = sorted({*usual, *of_label})
    if usual and len(found) > 1:
        found = [at for at in found if at in usual or _are_words(_values(rows, at))]
    if not found:
        rivals = [at for at, key in free.items() if not _ALIASES.fullmatch(key)]
        keys = list(map(header_words, header))
        alike = [at for at in rivals if free[at].endswith((" name", " names")) or f"{free[at]} id" in keys]
        found = alike and [at for at in rivals if at in alike or _are_words(_values(rows, at))]
    if len(header) == 1 and source.options.list_header == "yes":
        return 0
    if not found:
        raise no_column(source, "name", header, "--name-column")
    if len(found) > 1:
        raise _unclear_names(source, "several columns could hold the names", [header[at] for at in found])
    return found[0]


def _guess_id(free: dict[int, str], name: str, label: str | None) -> int | None:
    """The "X id" that goes with the names, or else the only one, unless X is something else."""
    stems = {at: key.rpartition(" ")[0] for at, key in free.items() if key.endswith((" id", " ids"))}
    subject = name.removesuffix(" name")
    own = [at for at, stem in stems.items() if stem in (subject, *_subjects(label))]
    others = (*_RELATED, *free.values(), *(_OTHER_HEADERS if name not in USUAL["name"] else ()))
    found = own or (list(stems) if len(stems) == 1 and not set(stems.values()) & set(others) else [])
    return found[0] if len(found) == 1 else None


def named_columns(source: Input, header: Sequence[str], rows: list[list[str]], label: str | None) -> Columns:
    """The columns that the options choose, then those that the header names. `rows` are the first ones."""
    chosen = _chosen(source)
    wanted = chosen.pop("alias")
    names = [wanted] if wanted in header else wanted.split(",") if wanted else []
    aliases = [
        at for name in names if name and (at := _find_chosen(source, header, "alias", name)) is not None
    ]
    found = {role: _find_chosen(source, header, role, name) for role, name in chosen.items() if name}

    def free() -> dict[int, str]:
        return {
            at: header_words(cell) for at, cell in enumerate(header) if at not in (*found.values(), *aliases)
        }

    for role in ("label", "id", "weight"):
        keys = free()
        usual = (at for name in USUAL[role] for at, key in keys.items() if key == name)
        if role not in found and (at := next(usual, None)) is not None:
            found[role] = at
    name = found["name"] = (
        found["name"] if "name" in found else _guess_name(source, header, free(), rows, label)
    )
    assert name is not None
    if "id" not in found:
        found["id"] = _guess_id(free(), header_words(header[name]), label)
    if not wanted:
        aliases += [at for at, key in free().items() if _ALIASES.fullmatch(key)]
    own_label = None if label else found.get("label")
    return Columns(header, name, own_label, found["id"], found.get("weight"), tuple(aliases))


def _stands_out(first: str, rest: list[str]) -> bool:
    """Whether a cell is a word above codes or numbers, or above a few words that keep repeating."""
    if not first or not rest or _DIGIT.search(first) or first in (*rest, *COMMON_LABELS):
        return False
    if all(map(_DIGIT.search, rest)):
        return True
    is_above_codes = _are_codes(rest, 0.9) and not _CODE.fullmatch(first) and COMMON_LABELS.isdisjoint(rest)
    return is_above_codes or len(set(rest)) * 5 <= len(rest)


def _refuse_unknown_header(source: Input, rows: list[list[str]], label: str | None) -> None:
    first = [cell.strip() for cell in rows[0]]
    if len(first) == 1:
        key = header_words(first[0])
        is_doubtful = len(rows) > 1 and not {key, key.removesuffix("s")}.isdisjoint(
            (*_OTHER_HEADERS, *_subjects(label))
        )
    else:
        is_doubtful = any(_stands_out(first[at], _values(rows[1:], at)) for at in range(1, len(first)))
        is_doubtful |= len(rows) > 1 and first[0].isalpha() and all(map(str.isdecimal, _values(rows[1:], 0)))
    if is_doubtful:
        raise source.error(
            f"the first row, {quote(', '.join(first))}, may be a header. If it is, give the header of the "
            "names to --name-column. If not, give --list-header no."
        )


def refuse_unclear_separators(source: Input, rows: list[list[str]]) -> None:
    firsts, seconds = _values(rows, 0), _values(rows, 1)
    if source.suffix == ".csv" and seconds:
        is_ragged = min(map(len, rows)) == 1
        is_unclear = is_ragged or any(row[1][:1] == " " and not _DIGIT.search(row[1]) for row in rows)
    else:
        is_split = sum(1 for cell in firsts if _LIKE_A_ROW.search(cell)) >= 0.9 * len(firsts)
        is_unclear = not seconds and len(firsts) > 1 and is_split
    if is_unclear:
        raise source.error(
            "with no header, it is unclear whether commas, semicolons or bars part columns or belong to "
            "names. Add a header such as name,id or, for one name a line, give --list-format lines."
        )


def _are_labels(values: list[str], label: str | None) -> bool:
    """Whether a column holds a few words without digits, which are no IDs."""
    kinds = set(values)
    if not kinds or len(kinds) > 30 or any(map(_DIGIT.search, kinds)):
        return False
    if any(kind.upper() in (*COMMON_LABELS, (label or "").upper()) for kind in kinds):
        return True
    if not label:
        return len(kinds) < len(values) or len(values) <= 5
    return len(kinds) * (10 if _are_codes(values) else 2) <= len(values)


def unnamed_columns(source: Input, rows: list[list[str]], label: str | None) -> Columns:
    """With no header: name and ID or, where the second column holds labels, name, label and ID."""
    header = [""] * max(map(len, rows))
    chosen = [name for name in _chosen(source).values() if name]
    if unknown := [name for name in chosen if not re.fullmatch(r"[\d,]+|none", name)]:
        raise no_column(source, unknown[0], rows[0], "its number from 1, as no header was found")
    if not source.options.name_column:
        refuse_unclear_separators(source, rows)
    if not source.options.list_header:
        _refuse_unknown_header(source, rows, label)
    if source.options.name_column:
        return named_columns(source, header, rows, label)
    firsts, seconds, *others = (_values(rows, at) for at in range(max(2, len(header))))
    has_labels = len(seconds) == len(rows) and _are_labels(seconds, label)
    has_digits = all(map(_DIGIT.search, firsts))
    are_ids = _are_codes(firsts, 0.9) and any(
        _are_words(values) and (has_digits or not _are_codes(values))
        for values in (seconds, *others)
        if len(set(values)) * 2 > len(values) and COMMON_LABELS.isdisjoint(values)
    )
    if seconds and (are_ids or all(map(str.isdecimal, firsts)) or COMMON_LABELS.issuperset(firsts)):
        raise _unclear_names(source, "with no header, the first column seems to hold IDs or labels", rows[0])
    if chosen:
        return named_columns(source, ["name", *header[1:]], rows, label)
    if has_labels:
        has_ids = len(header) == 3 or (others and all(map(_LETTERED_CODE.fullmatch, others[0] or [""])))
        return Columns(header, 0, None if label else 1, 2 if has_ids else None)
    needs_label(source, label)
    if seconds and not _are_codes(seconds, 0.4):
        raise _unclear_names(source, "with no header, either of two columns could hold the names", rows[0])
    return Columns(header, 0, None, 1 if len(header) > 1 else None)
