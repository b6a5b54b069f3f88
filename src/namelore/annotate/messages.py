"""The bodies of the annotation page's requests and answers. Offsets count code points, end excluded."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from namelore.core.document import Entity
from namelore.server.messages import Id, Label


class MarkedSpan(Struct, forbid_unknown_fields=True):
    start: int
    end: int
    label: Label
    ids: list[Id] | None = None
    """None asks for those that the lists have for this name."""


class PassageRequest(Struct, forbid_unknown_fields=True):
    key: str | None = None
    """The passage to show again. By default, the one most worth labelling."""


class Marking(Struct, forbid_unknown_fields=True):
    key: str
    entities: list[MarkedSpan]


class Decision(Marking):
    action: Literal["accept", "skip", "withdraw"] = "accept"
    revision: str = ""
    """That of the passage as it was shown. If it has changed since, the decision is refused."""
    then: str | None = None
    """The passage to show next. By default, the one most worth labelling."""


class Marked(Struct):
    entities: list[Entity]
    html: str


class ShownPassage(Marked):
    key: str
    revision: str
    status: Literal["new", "accepted", "skipped"]
    text: str
    tokens: list[tuple[int, int]]
    before: str
    after: str
    """These two are the surroundings, as HTML."""
    source: str
    held_out: bool
    turned_down: list[Entity]
    """Until a passage is accepted: the list matches that are not marked, with the reasons in `why`."""


class NextPassage(Struct):
    passage: ShownPassage | None
    """None when every passage is done."""
    revision: str = ""
    """After a decision, the new revision of the passage that was decided."""


class SearchQuery(Struct, forbid_unknown_fields=True):
    query: Annotated[str, Meta(max_length=2000)] = ""
    label: Label | None = None
    limit: Annotated[int, Meta(ge=1, le=1000)] = 8


class EarlierPassage(Struct):
    key: str
    status: str
    html: str


class EarlierPassages(Struct):
    passages: list[EarlierPassage]
    """The newest first."""
    total: int


class FoundName(Struct):
    name: str
    label: str
    id: str


class LabelCount(Struct):
    label: str
    hue: int
    count: int


class CurvePoint(Struct):
    passages: int
    """How many the model learnt from."""
    f1: float
    entities: int
    """How many held-out entities the score rests on."""


class LabellingProgress(Struct):
    labels: list[LabelCount]
    accepted: int
    skipped: int
    held_out: int
    curve: list[CurvePoint]
    arch: str
    learnt_from: int | None
    """The passages behind the newest model, or None before the first."""
    is_training: bool
    is_suggesting: bool
    """Whether the newest model marks the passages. It does only while it beats the first tagger."""
    saved: str | None
    """The folder to which a model was saved."""
    is_saved: bool
    """Whether that is the newest model."""
    notes: list[str]
    file: str


class NoOptions(Struct, forbid_unknown_fields=True):
    pass
