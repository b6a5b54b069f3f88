"""Choosing what to label next."""

import logging
from itertools import compress

from namelore.api.loading import load
from namelore.api.records import Records, check_options, read_records
from namelore.core.document import Document
from namelore.core.errors import NameloreError
from namelore.core.files import FilePath
from namelore.formats.documents import read_texts
from namelore.formats.list_files import Lists
from namelore.formats.options import DEFAULTS, ReadOptions
from namelore.pipeline.tagger import Tagger
from namelore.training import suggesting
from namelore.training.passages import cut_passages
from namelore.training.raw import distinct_texts

log = logging.getLogger(__name__)


def suggest(
    model: FilePath | Tagger | None,
    raw: Records,
    n: int,
    *,
    names: Lists = (),
    data: Records = (),
    options: ReadOptions = DEFAULTS,
) -> list[Document]:
    """The `n` sentences of `raw` most worth labelling, best first, with the model's entities to correct.

    A line of a list counts as a sentence. Sentences that `data` has are left out, and others with their words
    count for less.
    """
    if n < 1:
        raise NameloreError(f"-n is {n}. Ask for 1 sentence or more.")
    if isinstance(model, Tagger) and names:
        raise NameloreError("A loaded tagger is used as it is. Give the lists to `load` instead.")
    check_options(options, [raw, data], names)
    tagger = model if isinstance(model, Tagger) else load(model, names, options=options)
    known = [document.text for document in read_records(data, options.for_raw(), read_texts)]
    passages = cut_passages(distinct_texts(read_records(raw, options, read_texts), 0))
    new = list(compress(passages.strings(), ~passages.found_in(known)))
    picked = suggesting.suggest(tagger, new, n, known)
    if len(picked) < n:
        log.warning("The raw text has only %s new sentences", f"{len(picked):,}")
    return list(
        tagger.pipe(
            Document(text, fields={"id": f"suggestion-{rank}"}) for rank, text in enumerate(picked, 1)
        )
    )
