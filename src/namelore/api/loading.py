"""Opening a model, with the lists and options of this run."""

import os
from collections.abc import Sequence

from namelore.api.patterns import gather_patterns
from namelore.api.records import check_options
from namelore.core.errors import NameloreError
from namelore.core.files import FilePath
from namelore.core.folder import BUNDLED
from namelore.core.settings import ByLabel
from namelore.decode.spans import Overlap
from namelore.formats.list_files import Lists, parse_lists
from namelore.formats.options import DEFAULTS, ReadOptions
from namelore.gazetteer.lists import open_lists
from namelore.gazetteer.live import Gazetteer
from namelore.models.registry import build_model
from namelore.models.saving import LOOKUP, SavedModel, read_model
from namelore.pipeline.decode import DecodeOptions
from namelore.pipeline.policies import Match, announce
from namelore.pipeline.tagger import Tagger


def load(
    model: FilePath | None = None,
    names: Lists = (),
    *,
    labels: Sequence[str] = (),
    always: Lists = (),
    never: Lists = (),
    patterns: ByLabel = (),
    overlap: Overlap | None = None,
    threshold: float | None = None,
    link_threshold: float | None = None,
    listed_only: bool = False,
    explain: bool = False,
    match: Match = "variants",
    workers: int | None = None,
    options: ReadOptions = DEFAULTS,
) -> Tagger:
    """Open a folder made by `train`, or "lookup" for lists alone, or by default the bundled model.

    Each list is `LABEL=FILE`, a `FILE` that carries its labels, or an index. `names` are evidence, every
    match of `always` is tagged, and no match of `never` is. `overlap` and `threshold` default to the model's.
    Every match of `patterns`, such as {"ORDER": "PO-[0-9]+"}, is tagged too.
    `match` is "variants" or "exact".
    An entity gets IDs when the first has a probability of `link_threshold`. By default a name that is listed
    exactly always gets its IDs, and others need 0.5.
    `labels` chooses among the model's labels.
    """
    names, always, never = map(parse_lists, (names, always, never))
    labels = list(filter(None, map(str.strip, labels.split(",") if isinstance(labels, str) else labels)))
    check_options(options, (), names, always, never)
    if model is not None and os.fspath(model) == LOOKUP:
        saved = SavedModel(None, [], "flat", 0.5)
    else:
        saved = read_model(BUNDLED if model is None else model)
    added = [
        *open_lists(names, options),
        *open_lists(always, options, "always"),
        *open_lists(never, options, "never"),
    ]
    regexes = gather_patterns(patterns, [*names, *always], options)
    threshold = saved.threshold if threshold is None else threshold
    tagger = Tagger(
        build_model(saved.data.showing(labels) if labels else saved.data) if saved.data else None,
        Gazetteer(saved.lists + added),
        DecodeOptions(
            overlap or saved.overlap, threshold, listed_only, explain, match, regexes, link_threshold
        ),
        workers,
        saved.ranker,
    )
    _check_labels(labels, tagger)
    weighs_new_labels = bool(tagger.model and tagger.model.metadata.variants)
    announce((source for index in added for source in index.sources), tagger.channels, weighs_new_labels)
    return tagger


def labels_to_load(model: FilePath | None, wanted: Sequence[str]) -> list[str]:
    """The `labels` with which `load` tags all that a model knows of `wanted`. Empty if it does so anyway."""
    is_lookup = model is not None and os.fspath(model) == LOOKUP
    data = read_model(BUNDLED if model is None else model).data if wanted and not is_lookup else None
    if data is None:
        return []
    folded, channels = {label.casefold() for label in wanted}, data.metadata.channels
    known = [label for label in channels.labels if label.casefold() in folded]
    return [] if set(known).isdisjoint(channels.hidden) else known


def _check_labels(labels: Sequence[str], tagger: Tagger) -> None:
    known = list(dict.fromkeys([*tagger.channels.labels, *tagger.labels]))
    if unknown := [label for label in labels if label.casefold() not in map(str.casefold, known)]:
        raise NameloreError(
            f"Neither the model nor a list has the label {unknown[0]}. Choose among: {', '.join(known)}."
        )
