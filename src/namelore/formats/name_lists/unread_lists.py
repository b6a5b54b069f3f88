"""Formats in which lists are published but that are not read. They are refused by name, not misread."""

import re

from namelore.formats.inputs.source import UNMARKED, Input
from namelore.formats.name_lists.name_lines import first_lines
from namelore.formats.name_lists.names import COMMON_LABELS

_PACKED = (".zip", ".tar", ".tgz", ".bz2", ".xz", ".zst", ".7z", ".pdf", ".doc", ".docx", ".odt", ".rtf")
_RDF_SUFFIXES = (".ttl", ".rdf", ".owl", ".nt", ".nq", ".n3", ".trig", ".jsonld", ".skos")
_RDF = re.compile(r'(?i)^(?:@?prefix [\w-]*: *<|@base <|<\w+:\S+>\s+<\w+:\S+>\s)|<rdf:RDF|"@context"\s*:')
_MARKUP = re.compile(r"(?i)<(?:\?xml|!doctype|html)|<(\w+)[^<>]*>\s*(?:$|<)")
_RULE = re.compile(r"([^\t]+)\t([A-Z][A-Z_]+)(?:\t([A-Z_,]*)(\t-?[\d.]+)?)?")
_REGEX = re.compile(r"\([^()]*\|[^()]*\)|\[\w-\w|\\[.dw]|\(\?|[)\]][?*+]|\.[*+]|\w\?(?: |$)\w|^\( ?[/\[]")


def _is_regexner(lines: list[str]) -> bool:
    """Rules are a pattern and a label, then perhaps the labels that they may replace, and a priority."""
    rules = [rule for line in lines if (rule := _RULE.fullmatch(line))]
    labels = {"O", *COMMON_LABELS, *(rule[2] for rule in rules)}
    return len(rules) == len(lines) and any(
        _REGEX.search(rule[1]) or (rule[3] and labels.issuperset(rule[3].split(",")) and rule[3] != rule[1])
        for rule in rules
    )


def refuse_unread(source: Input) -> None:
    if source.suffix in _PACKED:
        raise source.error(f"{source.suffix} files cannot be read as lists. Unpack it, or save it as CSV.")
    if "\0" in source.head(1):
        raise source.misdecoded(UNMARKED)
    lines = first_lines(source)
    if source.suffix in _RDF_SUFFIXES or any(map(_RDF.search, lines[:20])):
        kind = "SKOS, OWL and other RDF are"
    elif source.suffix in (".xml", ".html", ".htm") or any(map(_MARKUP.match, lines[:1])):
        kind = "XML and HTML are"
    elif any(line.startswith(("```", "|--", "| --")) for line in lines):
        kind = "Markdown fences and tables are"
    elif _is_regexner(lines):
        kind = "Stanford RegexNER rules, which are regular expressions, are"
    else:
        return
    raise source.error(
        f"{kind} not read as lists. Export the names as a table with the columns name, label and id, "
        "or give --list-format if the file is of another kind."
    )
