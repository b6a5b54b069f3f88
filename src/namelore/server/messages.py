"""The bodies of requests and answers. They are both the validation and the OpenAPI schema."""

from typing import Annotated, Any, Literal, TypeAlias

from msgspec import Meta, Struct

from namelore.core.document import Entity
from namelore.decode.spans import Overlap
from namelore.formats.name_lists.names import LONGEST_NAME
from namelore.gazetteer.index import Policy

MOST_TEXTS = MOST_ENTRIES = 10_000
LONGEST_DRAWING = 100_000

_NO_NUL = r"^[^\x00]*$"
Name = Annotated[str, Meta(min_length=1, max_length=LONGEST_NAME, pattern=_NO_NUL, examples=["Zorvex"])]
Label = Annotated[str, Meta(min_length=1, max_length=100, pattern=_NO_NUL, examples=["Chemical"])]
Id: TypeAlias = (
    Annotated[str, Meta(max_length=LONGEST_NAME, pattern=_NO_NUL)] | Annotated[int, Meta(ge=0, le=2**63 - 1)]
)


class RequestOptions(Struct, kw_only=True, forbid_unknown_fields=True):
    """Choices for one request. Each defaults to the server's."""

    threshold: Annotated[float, Meta(ge=0, le=1)] | None = None
    link_threshold: Annotated[float, Meta(ge=0, le=1)] | None = None
    overlap: Overlap | None = None
    explain: bool | None = None


class TagText(RequestOptions):
    text: Annotated[str, Meta(examples=["Aspirin eased it."])]


class TagTexts(RequestOptions):
    texts: Annotated[list[str], Meta(max_length=MOST_TEXTS)]


class DrawText(RequestOptions):
    text: Annotated[str, Meta(max_length=LONGEST_DRAWING)]


class Tagged(Struct, omit_defaults=True):
    """Offsets count code points, end excluded."""

    text: str
    entities: list[Entity]
    turned_down: list[Entity] | None = None


class TaggedTexts(Struct):
    documents: list[Tagged]


class Drawing(Struct):
    html: str
    entities: list[Entity]
    turned_down: list[Entity]


class Addition(Struct, forbid_unknown_fields=True, omit_defaults=True):
    name: Name
    label: Label
    id: Id | None = None
    policy: Policy = "evidence"
    replace: Annotated[
        bool, Meta(description="Undo earlier additions of this name and label with another ID or policy.")
    ] = False


class Removal(Struct, forbid_unknown_fields=True, omit_defaults=True):
    """A name in every spelling, or only under one label, ID or policy. Of a blocked name, only the block."""

    name: Name
    label: Label | None = None
    id: Id | None = None
    policy: Policy | None = None


EditNumber = Annotated[int, Meta(ge=1, le=2**63 - 1)]


class Undoing(Struct, forbid_unknown_fields=True):
    number: EditNumber


Additions: Any = Addition | Annotated[list[Addition], Meta(max_length=MOST_ENTRIES)]
Removals: Any = Removal | Annotated[list[Removal], Meta(max_length=MOST_ENTRIES)]
Undoings: Any = Undoing | Annotated[list[Undoing], Meta(max_length=MOST_ENTRIES)]


class Edited(Struct):
    entries: Annotated[int, Meta(description="How many were added or removed. 0 if nothing changed.")]


class Undone(Struct):
    undone: Annotated[int, Meta(description="How many edits were undone.")]


class EditsQuery(Struct, forbid_unknown_fields=True):
    limit: Annotated[int, Meta(ge=0, le=MOST_ENTRIES)] = 100
    before: Annotated[EditNumber, Meta(description="Only edits with a lower number.")] = 2**63 - 1


class StoredEdit(Struct, omit_defaults=True):
    number: int
    action: Literal["add", "remove"]
    name: str
    label: str | None = None
    id: str | None = None
    policy: Policy | None = None


class StoredEdits(Struct):
    edits: Annotated[list[StoredEdit], Meta(description="The newest first.")]
    total: Annotated[int, Meta(description="How many edits the server keeps.")]


class Health(Struct):
    status: str
    labels: list[str]
    threshold: float
    overlap: Overlap


class Problem(Struct):
    detail: str
