"""Which Wikidata classes, table types, infoboxes and categories belong under each label."""

import fnmatch
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import msgspec

from namelore.core.errors import NameloreError
from namelore.core.files import FilePath, open_input

ACE = Path(__file__).with_name("ace.toml")
OUTSIDE = "O"
"""The label of pages that are known to be nothing that the user wants."""

# The word that marks a template as an infobox. Many languages keep "info": Infotaula, Infokaste, Info/.
_INFOBOX = re.compile(
    r"^(?:info\w*[ /]|(?:ficha de|جعبه اطلاعات|جعبه|صندوق معلومات|карточка|картка|基礎情報) )"
    r"| (?:infobox|bilgi kutusu)$"
)


class Rules(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What belongs under one label. Infoboxes and categories are patterns, with `*` and `?`."""

    wikidata: tuple[Annotated[str, msgspec.Meta(pattern=r"^Q[0-9]{1,18}$")], ...] = ()
    types: tuple[str, ...] = ()
    infoboxes: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()


class Mapping:
    """Rules by label. Where several labels fit, the earlier one wins."""

    def __init__(self, rules: dict[str, Rules]) -> None:
        self.labels = list(rules)
        self.classes = [(int(q[1:]), rank) for rank, own in enumerate(rules.values()) for q in own.wikidata]
        """Each Wikidata class's number, with its label's place in `labels`."""
        self._types = {
            _fold(name): label
            for label, own in reversed(rules.items())
            for name in (label, *own.types, *own.wikidata)
        }
        self._infoboxes = {label: _any_of(own.infoboxes) for label, own in rules.items() if own.infoboxes}
        self._categories = {label: _any_of(own.categories) for label, own in rules.items() if own.categories}

    @classmethod
    def load(cls, path: FilePath = ACE) -> "Mapping":
        """Read a TOML file with a table for each label."""
        with open_input(path) as stream:
            content = stream.read()
        try:
            rules = msgspec.toml.decode(content.decode("utf-8-sig"), type=dict[str, Rules])
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise NameloreError(
                f"{path}: not a mapping ({error}). Write UTF-8 TOML with a [LABEL] table for each label, "
                f"holding lists named {', '.join(Rules.__struct_fields__)}. {ACE} is an example."
            ) from error
        if not rules:
            raise NameloreError(f"{path}: the mapping is empty. {ACE} is an example.")
        return cls(rules)

    def by_types(self, types: Iterable[str]) -> str | None:
        """The label of the first known type, so list the most specific first. A label is its own type."""
        return next(filter(None, (self._types.get(_fold(name)) for name in types)), None)

    def by_infobox(self, templates: Iterable[tuple[str, bool]]) -> tuple[str | None, str]:
        """The label and name of a page's first infobox, from its (template, spreads over lines) pairs.

        Later ones describe something else, such as the victim in the article on a crime. Some wikis have no
        word for an infobox, so a template that spreads over lines also counts if a pattern names it.
        """
        for written, is_block in templates:
            name = _fold(written)
            subject = _INFOBOX.sub("", name)
            if subject != name or is_block:
                label = _first_fit(self._infoboxes, [subject, name])
                if label or subject != name:
                    return label, name
        return None, ""

    def by_categories(self, categories: Iterable[str]) -> str | None:
        """The label that one of a page's categories gives it."""
        return _first_fit(self._categories, [_fold(name) for name in categories])


def _fold(name: str) -> str:
    return " ".join(name.replace("_", " ").casefold().split())


def _any_of(patterns: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(fnmatch.translate(_fold(pattern)) for pattern in patterns))


def _first_fit(patterns: dict[str, re.Pattern[str]], names: list[str]) -> str | None:
    return next((label for label, pattern in patterns.items() if any(map(pattern.match, names))), None)
