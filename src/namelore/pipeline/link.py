"""The linking stage: which list entries each span stands for."""

from namelore.core.kernels import Ints
from namelore.pipeline.match import ListMatches
from namelore.pipeline.resolve import Resolved


def link(resolved: Resolved, listed: ListMatches) -> Ints:
    """For each span, the first match that lists it, or -1. An abbreviation takes its listed long form's."""
    links = listed.first_listing(resolved.spans)
    if len(resolved.short_forms):
        inherited = listed.first_listing(resolved.long_forms)
        links[resolved.short_forms[inherited >= 0]] = inherited[inherited >= 0]
    return links


def ids_of(links: Ints, listed: ListMatches) -> list[list[str]]:
    """The IDs behind each link, the heaviest first."""
    snapshot = listed.policies.snapshot
    if not snapshot.has_ids:
        return [[] for _ in range(len(links))]
    return [snapshot.ids(places).copy() if places else [] for places in listed.entry_places(links)]
