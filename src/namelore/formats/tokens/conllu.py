"""CoNLL-U and CoNLL-U Plus, with tags in MISC or a column of their own, or nested `Entity=` brackets."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain

from namelore.core.document import Document
from namelore.formats.inputs.source import Input, Malformed
from namelore.formats.tokens.conll import NEW_DOCUMENT, has_marks
from namelore.formats.tokens.sentences import CorpusSentence, group_sentences, make_sentence
from namelore.formats.tokens.tags import TagReader, TokenSpan

_COLUMNS = "ID FORM LEMMA UPOS XPOS FEATS HEAD DEPREL DEPS MISC"
_TAG_KEYS = ("name", "NE", "NER", "Tag")
_ID = re.compile(r"(\d{1,18})(?:([-.])(\d{1,18}))?")
_BRACKET = re.compile(r"(\()?([^()]+)(\))?")


@dataclass(slots=True)
class _Word:
    form: str
    misc: str = "_"
    tag: str | None = None
    parts: list["_Word"] = field(default_factory=list)
    """The words of a multiword token."""
    is_written: bool = True
    """False for an empty node."""


def recognises(source: Input) -> bool:
    lines = source.sample(200)
    rows = [line.split("\t") for line in lines if line.strip() and line[0] != "#"]
    fitting = sum(len(row) == 10 and bool(_ID.fullmatch(row[0])) for row in rows)
    return 2 * fitting > len(rows) or (bool(lines) and lines[0].startswith("# global.columns"))


def read(source: Input) -> Iterator[Document]:
    return group_sentences(source, _ConlluReader(source).sentences(), has_marks(source))


def _declared(source: Input, name: str, default: str) -> str:
    match = re.search(rf"^# global\.{name} *= *(.*\S)", source.head(), re.MULTILINE)
    return match[1] if match else default


class _ConlluReader:
    def __init__(self, source: Input) -> None:
        self.source = source
        self.tags = TagReader(source, has_roles=True)
        self.columns = _declared(source, "columns", _COLUMNS).upper().split()
        if "FORM" not in self.columns:
            raise source.error("global.columns names no FORM column. Add it, or use --from conll.")
        wanted = source.options.tag_columns
        named = [name.upper() for name in wanted] or [c for c in self.columns if re.search(r"\bNER?$", c)]
        self.tag_column = next((name for name in named if name in self.columns), None)
        keys = "|".join(map(re.escape, wanted or _TAG_KEYS))
        self.keyed_tag = re.compile(rf"(?:^|\|)(?:(?i:{keys})=|(?=O$|[BIESLU]-))([^|]*)")
        self.reads_brackets = not wanted or "Entity" in wanted
        parts = _declared(source, "Entity", "eid-etype").split("-")
        self.id_at = next((at for at, part in enumerate(parts) if part in ("eid", "GRP")), 0)
        self.type_at = next((at for at, part in enumerate(parts) if part in ("etype", "entity")), 1)
        # Outside tokens may carry no key, so only the file as a whole shows that it is labelled.
        self.is_labelled = bool(self.tag_column or re.search(rf"[\t|](?i:{keys}|Entity)=", source.head()))
        if wanted and not self.is_labelled:
            raise source.error(f'no column or MISC key is named "{wanted[0]}". Check --tag-column.')

    def sentences(self) -> Iterator[CorpusSentence]:
        source = self.source
        words: list[_Word] = []
        first_line, document, document_id, parts_until = 0, 0, None, 0
        for number, line in enumerate(chain(source.lines(), [""]), 1):
            source.line = number
            try:
                if not line.strip():
                    if words:
                        done, words, parts_until, source.line = words, [], 0, first_line
                        sentence = self._sentence(done)
                        sentence.document, sentence.document_id = document, document_id
                        yield sentence
                elif mark := NEW_DOCUMENT.match(line):
                    document, document_id = document + 1, mark[1].strip()
                elif line[0] != "#" or (
                    self.columns[0] != "ID" and line.count("\t") == len(self.columns) - 1
                ):
                    first_line = first_line if words else number
                    parts_until = self._add(words, line, parts_until)
            except Malformed as cause:
                source.reject(cause)

    def _add(self, words: list[_Word], line: str, parts_until: int) -> int:
        """Add a line's word, and return the last ID of the latest multiword token."""
        cells = line.rstrip("\t").split("\t")
        if len(cells) != len(self.columns):
            raise Malformed(f"the line has {len(cells)} tab-separated columns, not {len(self.columns)}")
        row = dict(zip(self.columns, cells, strict=True))
        word = _Word(row["FORM"], row.get("MISC", "_").strip())
        if self.tag_column:
            word.tag = row[self.tag_column]
        elif keyed := self.keyed_tag.search(word.misc):
            word.tag = keyed[1]
        if word.tag is not None and word.tag not in self.tags.known and self.source.wants_entities:
            self.tags.learn(word.tag)
        if not (position := _ID.fullmatch(row.get("ID", "1"))):
            raise Malformed("the ID is not like 3, 3-4 or 3.1")
        word.is_written = position[2] != "."
        is_part = 0 < int(position[1]) + (not word.is_written) <= parts_until
        (words[-1].parts if is_part else words).append(word)
        return int(position[3]) if position[2] == "-" else parts_until

    def _sentence(self, words: list[_Word]) -> CorpusSentence:
        pieces: list[str] = []
        tokens: list[tuple[int, int]] = []
        tags: list[str] = []
        brackets: list[tuple[int, bool, str]] = []
        at = 0
        for word in words:
            parts = word.parts or [word]
            # The words of "del" are "de" and "el", which do not spell it: they share one token.
            is_spelt = "".join(part.form for part in parts if part.is_written) == word.form
            start, first = at, len(tokens)
            for part in parts:
                if part.is_written and (is_spelt or len(tokens) == first):
                    end = start + len((part if is_spelt else word).form)
                    tokens.append((start, end))
                    tags.append((word.tag if part.tag is None and start == at else None) or "O")
                    start = end
                if part.is_written and part.tag and tags[-1] == "O":
                    tags[-1] = part.tag
                if "Entity=" in part.misc and (found := re.search(r"(?:^|\|)Entity=([^|]+)", part.misc)):
                    brackets.append((len(tokens), part.is_written, found[1]))
            if word.is_written:
                pieces += word.form, "" if "SpaceAfter=No" in word.misc.split("|") else " "
                at += len(word.form) + len(pieces[-1])
        self.is_labelled |= bool(brackets) or any(word.tag for word in words)
        spans = None
        if self.is_labelled and self.source.wants_entities:
            spans = self.tags.spans(tags) + (self._bracketed(brackets) if self.reads_brackets else [])
        return make_sentence(self.source, "".join(pieces[:-1]), tokens, spans)

    def _bracketed(self, brackets: list[tuple[int, bool, str]]) -> list[TokenSpan]:
        """`(id-type-...` opens a mention and `id)` closes it. Each value comes with the tokens so far."""
        spans = []
        opened: dict[str, list[tuple[int, str]]] = {}
        for end, is_written, value in brackets:
            for opens, content, closes in _BRACKET.findall(value):
                parts = content.split("-")
                key = parts[min(self.id_at, len(parts) - 1)]
                if opens:
                    if len(parts) <= self.type_at:
                        raise Malformed(f"the mention ({content} has no type")
                    self.source.note("parts of discontinuous entities, each read as an entity", "[" in key)
                    opened.setdefault(key, []).append((end - is_written, parts[self.type_at]))
                if closes:
                    if not opened.get(key):
                        raise Malformed(f"in this sentence, mention {key} closes without having opened")
                    start, label = opened[key].pop()
                    if start < end and label:
                        spans.append((start, end, label))
                    else:
                        self.source.note("mentions with no written word or no type skipped")
        if unclosed := [key for key, starts in opened.items() if starts]:
            raise Malformed(f"in this sentence, mention {unclosed[0]} opens and never closes")
        return spans
