"""One item in the log of edits to a tagger's lists."""

from typing import Literal, NamedTuple

from namelore.gazetteer.index import Entry, Policy

ORIGINS: dict[Policy, str] = {"evidence": "edits", "always": "edits (always)", "never": "edits (never)"}
"""The name of the list that an added entry is said to come from."""


class Edit(NamedTuple):
    """The addition of an entry, or the removal of a name's entries.

    In a removal, `label`, `id` and `policy` narrow what goes. A `label` or `id` of None stands for any,
    and a `policy` of None for any but "never".
    """

    number: int
    action: Literal["add", "remove"]
    name: str
    label: str | None
    id: str | None
    policy: Policy | None
    weight: float = 0.0

    def entry(self) -> Entry:
        """The entry that an addition makes."""
        origin = ORIGINS[self.policy or "evidence"]
        return Entry(self.name, self.label or "", self.id or "", self.weight, origin)

    def covers(self, entry: Entry, policy: Policy) -> bool:
        """Whether an entry of this edit's name, in a list of `policy`, has its label, ID and policy."""
        return (
            (self.label is None or self.label.casefold() == entry.label.casefold())
            and (self.id is None or self.id == entry.id)
            and (policy != "never" if self.policy is None else policy == self.policy)
        )
