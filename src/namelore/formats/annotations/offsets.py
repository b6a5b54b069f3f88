"""Offsets that count something other than code points."""

import re
from collections.abc import Sequence
from itertools import accumulate

import msgspec

from namelore.formats.annotations.spans import Span, agrees
from namelore.formats.inputs.source import Input, Malformed

UNITS = ("code-points", "utf-16", "graphemes")
CRLF_AS_ONE = "CRLF as one"


def boundaries(text: str, unit: str) -> Sequence[int]:
    """For each offset in the unit, the offset in code points, or -1 inside a character."""
    if unit == "code-points" or (text.isascii() and "\r\n" not in text):
        return range(len(text) + 1)
    if unit == "utf-16":
        ends = ((-1, end) if character > "\uffff" else (end,) for end, character in enumerate(text, 1))
        return [0, *(end for pair in ends for end in pair)]
    if unit == CRLF_AS_ONE:
        return list(accumulate(map(len, re.findall(r"\r\n|.", text, re.DOTALL)), initial=0))
    import regex

    return list(accumulate(map(len, regex.findall(r"\X", text)), initial=0))


def _recount(text: str, spans: list[Span], unit: str) -> list[Span] | None:
    """The spans in code points, or None if they cannot be in that unit."""
    places = boundaries(text, unit)
    if not all(0 <= at < len(places) and places[at] >= 0 for span in spans for at in (span.start, span.end)):
        return None
    return [msgspec.structs.replace(span, start=places[span.start], end=places[span.end]) for span in spans]


def in_code_points(source: Input, text: str, spans: list[Span], units: Sequence[str]) -> list[Span]:
    """Convert from the unit that the user named, or else the one that the quoted texts reveal.

    Without either, spans are refused where the tool's possible `units` would place them differently.
    """
    if not spans or not source.wants_entities:
        return spans
    if named := source.options.offset_unit:
        if named not in UNITS:
            raise source.error(f'"{named}" is no --offset-unit. Choose one of: {", ".join(UNITS)}.')
        if (recounted := _recount(text, spans, named)) is None:
            raise Malformed(f"counted in {named}, a span lies outside its text or inside a character")
        return recounted
    readings = {unit: _recount(text, spans, unit) for unit in units}
    if all(span.text is not None for span in spans):
        for unit, reading in readings.items():
            if reading and all(agrees(text[span.start : span.end], span.text) for span in reading):
                source.note(f"records whose offsets count {unit} units, by their quotes", reading != spans)
                return reading
    elif any(reading != readings[units[0]] for reading in readings.values()):
        raise source.error(
            "the text holds emoji, combining marks or CRLF, so its offsets depend on what they count, and "
            f"the file does not say. Name the unit with --offset-unit: {', '.join(units)} "
            "(doccano counts utf-16, unless the project is set to count graphemes)."
        )
    return spans
