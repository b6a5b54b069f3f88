"""An unchanging index of entries, held in flat arrays that can be saved and memory-mapped.

A name is found by the 64-bit hash of its tokens' keys. A Bloom filter, small enough to stay mostly in
the processor's cache, tells the matcher whether a run of tokens may be a name, or a prefix of one.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, NamedTuple, TypeAlias, cast, get_args

import msgspec
import numpy as np

from namelore.core.arrays import read_arrays, write_arrays
from namelore.core.errors import NameloreError
from namelore.core.files import FilePath
from namelore.core.kernels import (
    SEED,
    Array,
    Floats,
    Ints,
    inner_kernel,
    kernel,
    key_table,
    mix,
    offsets_of,
    widen,
)
from namelore.formats.lists import Names
from namelore.gazetteer.bloom import bloom_filter
from namelore.gazetteer.context import hash_context, join_context
from namelore.gazetteer.variants import VariantTable, build_variants
from namelore.gazetteer.word_table import WordTable, build_word_table, concept_keys
from namelore.text.characters import RULES_VERSION
from namelore.text.tokens import HALF_SPACE, INITIALS, Tokens, tokenise

FORMAT_VERSION = 2
"""Version 1 had no context, variants or word table. The last two are then made at first use."""
MAX_SOURCES = 0xFFFF
MAX_TEXT_BYTES = 0xFFFFFFFF

_CHUNK = 20_000
ACRONYM = 255
"""The casing of a name that is one to four capital letters."""

Policy: TypeAlias = Literal["evidence", "always", "never"]
POLICIES: tuple[Policy, ...] = get_args(Policy)
ANY_LABEL = "*"
"""The label of a block list that blocks its names under every label."""


@dataclass(frozen=True)
class Source:
    """The entries that one list holds under one label."""

    origin: str
    label: str
    count: int
    policy: Policy = "evidence"
    channel: int | None = None
    """The model's input that this list fed in training; None for a list added since."""


class Entry(NamedTuple):
    name: str
    label: str
    id: str
    weight: float
    origin: str


class Search(NamedTuple):
    """The matcher's arrays. All but `bloom` and `buckets` are parallel, sorted by key, source and casing."""

    bloom: Array
    keys: Ints
    buckets: Array
    rows: Array
    """Each entry's row number in the lists. A name with a half-space appears twice: split and joined."""
    sources: Array
    casings: Array


_SAVED_AS = ("sieve", *Search._fields[1:])
"""The names of those arrays in an index file."""


@dataclass(frozen=True, eq=False)
class Index:
    sources: tuple[Source, ...]
    search: Search
    text: Array
    """UTF-8: each row's name, then a NUL and its ID if it has one."""
    text_offsets: Array
    weights: Floats
    """One for each row, or none at all."""
    has_ids: bool
    context: Array
    """(row, value): hashes of what the list's other columns hold, or 0."""
    derived: dict[str, Any] = field(default_factory=dict)
    """The tables that are made from the names, each read or made at its first use."""

    def __getstate__(self) -> dict[str, Any]:
        """With all its tables, so that other processes need not make them."""
        return vars(self) | {"derived": self._tables()}

    def _tables(self) -> dict[str, Any]:
        kinds = ("variants", "words")[: bool(len(self.text)) * (1 + self.has_ids)]
        return {kind: getattr(self, kind) for kind in kinds}

    def __len__(self) -> int:
        return len(self.text_offsets) - 1

    def entry(self, place: int) -> Entry:
        """The entry at a place in the sorted arrays."""
        return self.entry_of(self.search.rows[place], self.sources[self.search.sources[place]])

    def entry_of(self, row: int, source: Source) -> Entry:
        text = self.text[self.text_offsets[row] : self.text_offsets[row + 1]].tobytes()
        name, _, identifier = text.decode(errors="surrogatepass").partition("\0")
        weight = float(self.weights[row]) if len(self.weights) else 0.0
        return Entry(name, source.label, identifier, weight, source.origin)

    def entries(self) -> list[Entry]:
        """Every entry, in the order of the lists' rows."""
        return list(map(self.entry, np.unique(self.search.rows, return_index=True)[1].tolist()))

    def names(self, rows: Ints) -> list[str]:
        return self._parts(rows, 0)

    def ids(self, rows: Ints) -> list[str]:
        return self._parts(rows, 2)

    def _parts(self, rows: Ints, part: int) -> list[str]:
        text, offsets = self.text.data, self.text_offsets
        bounds = zip(offsets[rows].tolist(), offsets[rows + 1].tolist(), strict=True)
        return [bytes(text[a:b]).partition(b"\0")[part].decode(errors="surrogatepass") for a, b in bounds]

    def tokenised(self, places: Ints) -> Iterator[tuple[Tokens, Ints]]:
        """The names at some places, in chunks."""
        for first in range(0, len(places), _CHUNK):
            own = places[first : first + _CHUNK]
            yield tokenise(self.names(self.search.rows[own].astype(np.int64))), own

    def row_places(self) -> Ints:
        """Each row's first place in the sorted arrays, or -1 for a row that was left out."""
        places = np.full(len(self), -1, np.int64)
        places[self.search.rows[::-1]] = np.arange(len(self.search.rows))[::-1]
        return places

    def _table(self, kind: str, build: Callable[["Index"], Any]) -> Any:
        table = self.derived.get(kind, build)
        if callable(table):
            table = self.derived[kind] = table(self)
        return table

    @property
    def variants(self) -> VariantTable:
        return cast(VariantTable, self._table("variants", _variants_of))

    @property
    def words(self) -> WordTable:
        """Only for an index that has IDs. It holds the lists that have any."""
        return cast(WordTable, self._table("words", _words_of))

    def row_sources(self) -> Ints:
        """Each row's source, or -1 for a row that was left out."""
        sources = np.full(len(self), -1, np.int64)
        sources[self.search.rows] = self.search.sources
        return sources

    def without_text(self) -> "Index":
        """An index that still matches, but holds only hashes of its names."""
        return replace(self, text=self.text[:0], text_offsets=np.zeros_like(self.text_offsets), derived={})

    def with_sources(self, sources: Iterable[Source]) -> "Index":
        return replace(self, sources=tuple(sources))

    def without(self, removed_rows: Array) -> "Index":
        """A copy with neither the entries nor the text of the rows that are flagged."""
        search = self.search
        lengths: Ints = np.diff(self.text_offsets).astype(np.int64)
        kept = ~removed_rows[search.rows]
        search = Search(search.bloom, *key_table(search.keys[kept]), *(column[kept] for column in search[3:]))
        offsets = offsets_of(lengths * ~removed_rows).astype(np.uint32)
        gone = np.bincount(self.row_sources()[removed_rows] + 1, minlength=len(self.sources) + 1)[1:].tolist()
        sources = tuple(replace(s, count=s.count - n) for s, n in zip(self.sources, gone, strict=True))
        context = self.context * ~removed_rows[:, None]
        text = self.text[np.repeat(~removed_rows, lengths)]
        return replace(
            self, sources=sources, search=search, text=text, text_offsets=offsets, context=context, derived={}
        )

    def save(self, path: FilePath) -> None:
        metadata = {
            "index_format": FORMAT_VERSION,
            "text_rules": RULES_VERSION,
            "sources": [vars(source) for source in self.sources],
            "has_ids": self.has_ids,
        }
        rest = {"text": self.text, "text_offsets": self.text_offsets, "weights": self.weights}
        rest["context"] = self.context
        tables = {kind: table._asdict() for kind, table in self._tables().items()}
        write_arrays(path, metadata, dict(zip(_SAVED_AS, self.search, strict=True)) | rest, tables)


def _variants_of(index: Index) -> VariantTable:
    places = np.sort(index.row_places())
    return build_variants(index.tokenised(places[places >= 0]))


def _words_of(index: Index) -> WordTable:
    keys, sources = concept_keys(index.text, index.text_offsets), index.row_sources()
    rows = np.flatnonzero(np.isin(sources, np.unique(sources[keys != 0])))
    chunks = (tokens for tokens, _ in index.tokenised(index.row_places()[rows]))
    return build_word_table(chunks, rows, keys, sources, index.context)


def _read_table(
    kind: str, read: Callable[[], dict[str, Array]], path: FilePath, remedy: str, index: Index
) -> Any:
    arrays = read()
    if kind == "variants" and tuple(arrays) == VariantTable._fields:
        if (variants := VariantTable(**arrays)).fits(len(index.search.keys)):
            return variants
    elif tuple(arrays) == WordTable._fields and (words := WordTable(**arrays)).fits(
        len(index), len(index.sources), index.context
    ):
        return words
    raise NameloreError(f"{path}: damaged (its parts do not fit together). {remedy}")


def open_index(path: FilePath, remedy: str = "Build it again with `namelore names build`.") -> Index:
    return index_of(*read_arrays(path, remedy), path, remedy)


def index_of(metadata: dict[str, Any], arrays: dict[str, Array], path: FilePath, remedy: str) -> Index:
    """The index that a file's header and arrays describe. `path` and `remedy` are for errors."""
    if "index_format" not in metadata:
        raise NameloreError(f"{path}: not an index of names. {remedy}")
    try:
        if metadata["index_format"] > FORMAT_VERSION:
            raise NameloreError(f"{path}: built by a newer namelore. Upgrade namelore. Or: {remedy}")
        if not 1 <= metadata["text_rules"] <= RULES_VERSION:
            raise NameloreError(f"{path}: built with other rules for tokens and keys. {remedy}")
        search = Search(*(arrays.pop(name) for name in _SAVED_AS))
        sources = msgspec.convert(metadata["sources"], tuple[Source, ...])
        appendices = getattr(arrays, "appendices", {})
        derived = {kind: partial(_read_table, kind, read, path, remedy) for kind, read in appendices.items()}
        arrays.setdefault("context", np.zeros((max(len(arrays["text_offsets"]) - 1, 0), 0), np.uint32))
        index = Index(sources, search, has_ids=bool(metadata["has_ids"]), derived=derived, **arrays)
    except (KeyError, TypeError, msgspec.ValidationError) as error:
        raise NameloreError(f"{path}: damaged ({error}). {remedy}") from error
    if not _is_consistent(index):
        raise NameloreError(f"{path}: damaged (its parts do not fit together). {remedy}")
    return index if metadata["text_rules"] == RULES_VERSION else _under_new_rules(index)


def _under_new_rules(index: Index) -> Index:
    """An index of text rules 1. Only the keys of names with a lone tatweel have changed since."""
    if b" \xd9\x80" not in index.text.tobytes():
        return index
    places = np.unique(index.search.rows, return_index=True)[1]
    sources = index.search.sources[places]
    entries = [index.entry(place)._replace(origin=str(n)) for place, n in zip(places, sources, strict=True)]
    rebuilt = build_index(chunks_of(entries))
    return rebuilt.with_sources(index.sources[int(source.origin)] for source in rebuilt.sources)


def _is_consistent(index: Index) -> bool:
    """Whether the arrays have the right types and every offset is in bounds, which kernels do not check."""
    bloom, keys, buckets, rows, sources, casings = search = index.search
    offsets = index.text_offsets
    kinds = [(array.dtype.str[1:], array.ndim) for array in (*search, index.text, offsets, index.weights)]
    return bool(
        kinds == [(kind, 1) for kind in ("u1", "i8", "u4", "u4", "u2", "u1", "u1", "u4", "f4")]
        and len(keys) == len(rows) == len(sources) == len(casings)
        and min(len(bloom), len(buckets) - 1, len(offsets)) > 0
        and (offsets[0], offsets[-1]) == (0, len(index.text))
        and (offsets[:-1] <= offsets[1:]).all()
        and len(index.weights) in (0, len(index))
        and buckets.max() <= len(keys)
        and (index.context.dtype.str[1:], index.context.shape[:-1]) == ("u4", (len(index),))
        and (not len(keys) or (rows.max() < len(index) and sources.max() < len(index.sources)))
    )


@inner_kernel
def casing_of(cases: Array, start: int, end: int) -> int:
    """A byte that is the same for runs of tokens that are capitalised alike."""
    if end - start == 1 and cases[start] == INITIALS:
        return ACRONYM
    casing = 0
    for token in range(start, end):
        if cases[token]:
            casing = (casing * 7 + widen(cases[token])) % ACRONYM
    return casing


@kernel
def _spell(tokens: Tokens) -> tuple[Ints, Ints]:
    """Return (key, row, casing) for each spelling of each name, and the keys of all their prefixes."""
    firsts = tokens.text_firsts
    spellings = np.empty((2 * len(firsts), 3), np.int64)
    prefixes = np.empty(2 * len(tokens.keys), np.int64)
    spelt = begun = 0
    for row in range(len(firsts) - 1):
        start, end = firsts[row], firsts[row + 1]
        has_half_space = False
        for joining in (False, True):
            if end > start and (has_half_space or not joining):
                key = SEED
                for token in range(start, end):
                    tied = token + 1 < end and tokens.gaps[token + 1] == HALF_SPACE
                    has_half_space |= tied
                    if not (joining and tied):
                        key = mix(key, tokens.joined_keys[token] if joining else tokens.keys[token])
                        prefixes[begun] = key
                        begun += token + 1 < end
                spellings[spelt, 0], spellings[spelt, 1] = key, row
                spellings[spelt, 2] = casing_of(tokens.cases, start, end)
                spelt += 1
    return spellings[:spelt], prefixes[:begun]


def spellings_of(name: str) -> Ints:
    """The keys under which an index holds a name."""
    return _spell(tokenise([name]))[0][:, 0]


def _encode(chunk: Names) -> tuple[bytes, Ints]:
    """The text of a chunk's rows, and each row's length in it."""
    rows: Iterable[str] = chunk.names
    if chunk.ids is not None:
        rows = (f"{name}\0{id_}" if id_ else name for name, id_ in zip(chunk.names, chunk.ids, strict=True))
    encoded = [row.encode(errors="surrogatepass") for row in rows]
    return b"".join(encoded), np.fromiter(map(len, encoded), np.int64, len(encoded))


def _join(parts: list[Array], dtype: type) -> Array:
    """Concatenate, and free the parts."""
    whole: Array = np.concatenate([np.empty(0, dtype), *parts], dtype=dtype, casting="unsafe")
    parts.clear()
    return whole


def build_index(chunks: Iterable[tuple[str, Names]]) -> Index:
    """Index chunks of entries, each given with the name of its list."""
    numbers: dict[tuple[str, str], int] = {}
    keys, rows, casings, prefixes, sources, texts, lengths, weights, contexts = (
        list[Array]() for _ in range(9)
    )
    count, has_ids = 0, False
    for origin, chunk in chunks:
        spellings, begun = _spell(tokenise(chunk.names))
        keys.append(spellings[:, 0].copy())
        rows.append((spellings[:, 1] + count).astype(np.uint32))
        casings.append(spellings[:, 2].astype(np.uint8))
        prefixes.append(begun.copy())
        labels = {
            label: numbers.setdefault((origin, label), len(numbers)) for label in dict.fromkeys(chunk.labels)
        }
        if len(numbers) > MAX_SOURCES:
            raise NameloreError(f"{origin}: over {MAX_SOURCES:,} labels. Is the label column the right one?")
        sources.append(np.fromiter(map(labels.__getitem__, chunk.labels), np.uint16, len(chunk.labels)))
        text, length = _encode(chunk)
        texts.append(np.frombuffer(text, np.uint8))
        lengths.append(length)
        if sum(map(len, texts)) > MAX_TEXT_BYTES:
            raise NameloreError(f"{origin}: over 4 GB of names and IDs. Build several indexes.")
        weights.append(np.array(chunk.weights or np.zeros(len(length)), np.float32))
        contexts.append(hash_context(chunk.context or (), len(length)))
        count, has_ids = count + len(length), has_ids or any(chunk.ids or ())

    bloom = bloom_filter(keys, prefixes)
    key, row, casing = _join(keys, np.int64), _join(rows, np.uint32), _join(casings, np.uint8)
    row_source, weight = _join(sources, np.uint16), _join(weights, np.float32)
    order = _sort(key, row, row_source[row], casing)
    search = Search(bloom, *key_table(key[order]), row[order], row_source[row[order]], casing[order])
    counts = np.bincount(row_source, minlength=len(numbers)).tolist()
    return Index(
        tuple(Source(origin, label, n) for (origin, label), n in zip(numbers, counts, strict=True)),
        search,
        _join(texts, np.uint8),
        offsets_of(_join(lengths, np.int64)).astype(np.uint32),
        weight if weight.any() else weight[:0].copy(),
        has_ids,
        join_context(contexts),
    )


def chunks_of(entries: Iterable[Entry]) -> list[tuple[str, Names]]:
    """Entries as `build_index` takes them."""
    rows: dict[str, list[tuple[str, str, str, float]]] = {}
    for entry in entries:
        rows.setdefault(entry.origin, []).append(entry[:4])
    return [(origin, Names(*map(list, zip(*own, strict=True)))) for origin, own in rows.items()]


def _sort(keys: Ints, rows: Array, sources: Array, casings: Array) -> Ints:
    """The order by key, source, casing and row. Only the few keys that repeat need the slow sort."""
    order = np.argsort(keys)
    repeats = np.flatnonzero(np.diff(keys[order]) == 0)
    is_tied = np.zeros(len(keys), np.bool_)
    is_tied[repeats] = is_tied[repeats + 1] = True
    tied = order[is_tied]
    order[is_tied] = tied[np.lexsort((rows[tied], casings[tied], sources[tied], keys[tied]))]
    return order
