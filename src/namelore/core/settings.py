"""Settings are frozen dataclasses. Here are the kinds of their numbers, and how a user changes them."""

from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass, replace
from typing import Annotated, Any, TypeAlias, TypeVar

import msgspec
from msgspec import Meta

from namelore.core.errors import NameloreError

Settings = TypeVar("Settings")
Amount: TypeAlias = Annotated[float, Meta(ge=0)]
Chance: TypeAlias = Annotated[float, Meta(ge=0, le=1)]
Share: TypeAlias = Annotated[float, Meta(ge=0, lt=1)]
Rate: TypeAlias = Annotated[float, Meta(gt=0, le=10)]
Epochs: TypeAlias = Annotated[float, Meta(gt=0, le=10_000)]
Count: TypeAlias = Annotated[int, Meta(ge=1, le=1_000_000)]
Size: TypeAlias = Annotated[int, Meta(ge=1, le=4096)]
ByLabel: TypeAlias = Mapping[str, str] | Iterable[str]
"""A string for each of some labels: {"DRUG": "a medicine"}, or ["DRUG=a medicine"]."""


def by_label(given: ByLabel, option: str, what: str) -> list[tuple[str, str]]:
    """Pairs of a label and its string. `option` and `what` word the error, as in --describe LABEL=WORDS."""
    items = [given] if isinstance(given, str) else given
    pairs = (
        list(items.items()) if isinstance(items, Mapping) else [item.partition("=")[::2] for item in items]
    )
    for label, value in pairs:
        if not (label.strip() and isinstance(value, str) and value.strip()):
            raise NameloreError(f'{option} "{label}" lacks a label or its {what}. Write LABEL={what}.')
    return [(label.strip(), value) for label, value in pairs]


def configure(defaults: Settings, changes: Mapping[str, Any], section: str = "") -> Settings:
    """A frozen dataclass with some fields changed. An unknown key or a wrong type is an error."""
    assert is_dataclass(defaults) and not isinstance(defaults, type)
    if not isinstance(changes, Mapping):
        raise NameloreError(f"The configuration's {section[:-1]} must be a section: [{section[:-1]}].")
    kinds, values = {each.name: each.type for each in fields(defaults)}, {}
    for key, value in changes.items():
        if key not in kinds:
            raise NameloreError(
                f'The configuration has an unknown key "{section}{key}". Choose from: {", ".join(kinds)}.'
            )
        if is_dataclass(getattr(defaults, key)) and isinstance(value, Mapping):
            values[key] = configure(getattr(defaults, key), value, f"{section}{key}.")
            continue
        try:
            values[key] = msgspec.convert(value, kinds[key])
        except msgspec.ValidationError as error:
            raise NameloreError(f'The configuration\'s "{section}{key}" is {value!r}: {error}.') from error
    return replace(defaults, **values)
