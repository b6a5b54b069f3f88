"""The regular expressions of one tagger: the user's own, and those in lists of spaCy's patterns."""

from collections.abc import Iterable

from namelore.core.settings import ByLabel, by_label
from namelore.formats.list_files import ListFile
from namelore.formats.lists import read_regexes
from namelore.formats.options import ReadOptions
from namelore.pipeline.patterns import LabelPattern, compiled


def gather_patterns(
    given: ByLabel, lists: Iterable[ListFile], options: ReadOptions
) -> tuple[LabelPattern, ...]:
    """One that does not compile is refused here, before any text is read."""
    listed = [pair for label, path in lists for pair in read_regexes(path, label, options)]
    patterns = tuple(map(LabelPattern._make, [*by_label(given, "--pattern", "REGEX"), *listed]))
    for pattern in patterns:
        compiled(pattern)
    return patterns
