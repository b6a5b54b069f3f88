"""Records that hold both namelore's `entities` and an annotation tool's spans.

Prodigy, doccano and Label Studio keep the keys that they do not know. So when namelore's output is corrected
in one of them, the export still has the old `entities` beside what the person marked.
"""

from namelore.formats.inputs.records import Record
from namelore.formats.tokens import tokenised
from namelore.formats.tools import doccano, label_studio, prodigy

_WRITTEN_AFTER_ENTITIES = ("partial", "token_offsets")
_NATIVE_KEYS = frozenset({"id", "text", "entities", *_WRITTEN_AFTER_ENTITIES})


def correcting_tool(record: Record) -> str | None:
    """The format whose spans replace the `entities` of a native record, if there is one."""
    if record.keys() <= _NATIVE_KEYS:
        return None
    if prodigy.is_answered(record):
        return "prodigy"
    if any(map(label_studio.holds_regions, record.values())):
        return "label-studio"
    if doccano.has_spans(record):
        return "doccano"
    # A person who deletes every span leaves only the tool's own keys. But `convert` and `tag` keep those
    # too, so what matters is whether the tool or namelore wrote the record last.
    keys = [key for key in record if key not in _WRITTEN_AFTER_ENTITIES]
    if keys[-2:] == ["text", "entities"]:
        return None
    is_guess = any(isinstance(e, dict) and ("score" in e or "listed" in e) for e in record["entities"])
    signs = keys if is_guess else keys[keys.index("entities") :]
    if "annotation_id" in signs:
        return "label-studio"
    if [] in (record.get("label"), record.get("labels")) and (
        "Comments" in signs or (is_guess and "label" in record)
    ):
        return "doccano"
    if is_guess and "ner_tags" in record and tokenised.is_hugging_face(record):
        return "huggingface"
    return "prodigy" if is_guess and record.get("spans") == [] else None
