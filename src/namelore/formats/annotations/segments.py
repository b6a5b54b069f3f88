"""Cutting documents into tokens and sentences, a batch at a time, for formats that need them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise
from typing import TYPE_CHECKING, NamedTuple

from namelore.core.document import Document

if TYPE_CHECKING:
    from namelore.core.kernels import Array, Ints

_BATCH_CHARACTERS, _BATCH_RECORDS = 100_000, 2_000


class Segmented(NamedTuple):
    """A document's tokens, which cover all but its white space."""

    document: Document
    starts: list[int]
    ends: list[int]
    bounds: list[int]
    """Each sentence's first token, and at last the number of tokens."""


def segment(documents: Iterable[Document]) -> Iterator[Segmented]:
    """The corpus's own tokens are used where it has them.

    A token is cut where an entity starts or ends, and no sentence ends inside an entity.
    """
    batch, size = [], 0
    for document in documents:
        batch.append(document)
        size += len(document.text)
        if size >= _BATCH_CHARACTERS or len(batch) == _BATCH_RECORDS:
            yield from _segment_batch(batch)
            batch, size = [], 0
    yield from _segment_batch(batch)


def _segment_batch(documents: Sequence[Document]) -> Iterator[Segmented]:
    import numpy as np

    whole = "".join(document.text for document in documents)
    codes = np.frombuffer(whole.encode("utf-32-le", "surrogatepass"), np.uint32)
    bases = np.cumsum([0, *(len(document.text) for document in documents)])
    token_edges, openings = _tokens(documents, bases, codes)
    entities = _joined([[(e.start, e.end) for e in document.entities] for document in documents], bases)
    is_cut = np.zeros(len(codes) + 1, np.bool_)
    is_cut[np.r_[bases, token_edges, entities.ravel()]] = True
    cuts = np.flatnonzero(is_cut)

    # A token is what lies between two cuts, less the white space at its edges.
    visible = np.flatnonzero(~np.strings.isspace(codes.view("U1")))
    places = visible.searchsorted(cuts)
    kept = np.flatnonzero(np.diff(places))
    cuts, starts, ends = cuts[kept], visible[places[kept]], visible[places[kept + 1] - 1] + 1

    entities = entities[entities[:, 0].argsort()]
    covered = np.r_[0, np.maximum.accumulate(entities[:, 1])][entities[:, 0].searchsorted(cuts)]
    firsts = starts.searchsorted(bases)
    opens = np.r_[np.isin(cuts, openings) & (cuts >= covered), True]
    opens[firsts] = True
    bounds = np.flatnonzero(opens)
    shifts = np.repeat(bases[:-1], np.diff(firsts))
    own_starts, own_ends, every_bound = (starts - shifts).tolist(), (ends - shifts).tolist(), bounds.tolist()
    sentences = pairwise(bounds.searchsorted(firsts).tolist())
    for document, (low, high) in zip(documents, sentences, strict=True):
        first, beyond = every_bound[low], every_bound[high]
        own_bounds = [bound - first for bound in every_bound[low : high + 1]]
        yield Segmented(document, own_starts[first:beyond], own_ends[first:beyond], own_bounds)


def _joined(ranges: Sequence[Sequence[tuple[int, int]]], bases: "Ints") -> "Ints":
    """Each text's ranges, as rows of (start, end) in the joined texts."""
    import numpy as np

    rows = np.fromiter(chain.from_iterable(chain.from_iterable(ranges)), np.int64).reshape(-1, 2)
    owners = np.repeat(np.arange(len(ranges)), list(map(len, ranges)))[:, None]
    return np.asarray((rows + bases[owners]).clip(bases[owners], bases[owners + 1]))


def _tokens(documents: Sequence[Document], bases: "Ints", codes: "Array") -> tuple["Ints", "Ints"]:
    """The tokens' edges, and where sentences start. Our own tokens stay whole across half-spaces."""
    import numpy as np

    given = _joined([document.tokens or () for document in documents], bases)
    newlines = np.flatnonzero(codes == ord("\n")).searchsorted(given)
    follows_blank = (newlines[1:, 0] - newlines[:-1, 1] > 1) & (
        np.diff(bases.searchsorted(given[:, 0], "right")) == 0
    )
    edges, openings = [given.ravel()], [given[1:, 0][follows_blank]]
    if any(document.tokens is None for document in documents):
        from namelore.text.sentences import sentence_starts
        from namelore.text.tokens import HALF_SPACE, tokenise

        cut = tokenise([document.text if document.tokens is None else "" for document in documents])
        shifts = np.repeat((bases - cut.text_starts)[:-1], np.diff(cut.text_firsts))
        begins = cut.gaps != HALF_SPACE
        edges += [(cut.starts + shifts)[begins], (cut.ends + shifts)[np.roll(begins, -1)]]
        openings.append((cut.starts + shifts)[sentence_starts(cut)])
    return np.concatenate(edges), np.concatenate(openings)
