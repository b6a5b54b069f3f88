"""Training text in the shapes that real documents have and corpora lack.

Lists, tables, forms, signatures, markup, headlines, initials, double names and words broken at a line's end
are made from the names, words and sentences of the training text. So they suit any language and any labels.
"""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from random import Random
from typing import TypeAlias

from namelore.core.document import Document, Entity
from namelore.training.filters import sentences
from namelore.training.gold import UNSURE

Piece: TypeAlias = str | Document
"""Plain text, or text with its entities."""

FEWEST, MOST = 300, 40_000
"""Documents. Between those, there is one for every CHARACTERS_EACH of the training text."""
CHARACTERS_EACH = 300
_WORD = re.compile(r"(?<!\S)[^\W\d_]{3,14}(?!\S)")
_LONG_WORD = re.compile(r"[^\W\d_]{6,}")
_INITIAL = re.compile(r"\b[A-Z] ?\. [A-Z][a-z]")
_PERSON = re.compile(r"\b(per|pers|person|people)\b", re.IGNORECASE)
_BULLETS = ("", "", "", "", "", "- ", "* ", "• ", "{}. ", "{}) ", "  ")
_COLUMNS = (("", "\t", ""),) * 5 + (
    ("| ", " | ", " |"),
    ("", " | ", ""),
    ("", ";", ""),
    ("", ",", ""),
    ("", "    ", ""),
)
_MARKUP = (
    *((mark, mark) for mark in ("*", "**", "_", "__", "`", '"')),
    *((f"<{tag}>", f"</{tag}>") for tag in ("b", "i", "em", "strong", "span")),
    ('<a href="/p">', "</a>"),
    ("[", "](#top)"),
    ("[[", "]]"),
)


def joined(pieces: Iterable[Piece]) -> Document:
    texts, entities, length = [], [], 0
    for piece in pieces:
        text = piece if isinstance(piece, str) else piece.text
        for each in () if isinstance(piece, str) else piece.entities:
            entities.append(Entity(each.start + length, each.end + length, "", each.label))
        texts.append(text)
        length += len(text)
    return Document("".join(texts), entities)


def _cut(document: Document, start: int, end: int, entities: Iterable[Entity]) -> Document:
    inside = [each for each in entities if start <= each.start and each.end <= end]
    return Document(
        document.text[start:end], [Entity(e.start - start, e.end - start, "", e.label) for e in inside]
    )


def _replaced(document: Document, start: int, end: int, text: str) -> Document:
    """The document with other text from start to end. Entities around that place grow with it."""
    change = len(text) - (end - start)
    entities = [
        Entity(e.start + change * (e.start > start), e.end + change * (e.end > start), "", e.label)
        for e in document.entities
    ]
    return Document(document.text[:start] + text + document.text[end:], entities)


def _named(text: str, label: str) -> Document:
    return Document(text, [Entity(0, len(text), "", label)])


def make_up(documents: Sequence[Document], folds: int, seed: int) -> list[list[Document]]:
    """For each fold of the documents, made-up ones of its material. Each is one paragraph.

    The end of a fold is left alone, since it may be held out to tune on.
    """
    random, ends = Random(seed), list(accumulate(len(document.text) for document in documents))
    count = min(max(ends[-1] // CHARACTERS_EACH, FEWEST), MOST) // folds if ends else 0
    made = []
    for fold in range(folds if ends else 0):
        first, last = (bisect_left(ends, ends[-1] * (fold + share) / folds) for share in (0.02, 0.85))
        own = [document for document in documents[first : last + 1] if not document.partial]
        found: list[Document] = []
        for document in random.sample(own, len(own)):
            if len(found) < 3 * count:
                found += [_cut(document, each.start, each.end, each.entities) for each in sentences(document)]
        made.append(_Maker(found, random).documents(count))
    return made


class _Maker:
    """Makes documents of each shape from the names, words and sentences of one fold."""

    def __init__(self, material: list[Document], random: Random) -> None:
        self._random, self._sentences = random, []
        self._names: defaultdict[str, list[Document]] = defaultdict(list)
        words, named_words = Counter[str](), Counter[str]()
        named_numbers = numbers = 0
        for sentence in material:
            sentence = _cut(sentence, 0, len(sentence.text.rstrip()), sentence.entities)
            if len(sentence.text) < 300 and sentence.text.isprintable():
                self._sentences.append(sentence)
            reached = 0
            for each in sorted(sentence.entities, key=lambda each: (each.start, -each.end)):
                name = _cut(sentence, each.start, each.end, sentence.entities)
                named_words.update(name.text.lower().split())
                named_numbers += name.text[:1].isdigit()
                if each.label != UNSURE and each.start >= reached and name.text.isprintable():
                    self._names[each.label].append(name)
                reached = max(reached, each.end)
            words.update(word for word in _WORD.findall(sentence.text) if word == word.lower())
            numbers += len(re.findall(r"(?<!\S)\d", sentence.text))
        self._words = [word for word, count in words.items() if count > 3 * named_words[word]]
        self._number_label = UNSURE if named_numbers > 0.05 * numbers else None
        """Where names may be numbers, a made-up number must not teach that it is none."""
        self._people = {
            label: [
                name.text.split()
                for name in names
                if re.fullmatch(r"\w+ \w+", name.text) and name.text.istitle()
            ]
            for label, names in self._names.items()
            if _PERSON.search(label)
            or sum(bool(_INITIAL.search(name.text)) for name in names) > max(0.015 * len(names), 1)
        }
        """For each label of people, told by its name or by initials: pairs of a given and a family name."""

    def documents(self, count: int) -> list[Document]:
        kinds: dict[Callable[[], Document], int] = {
            self._list: 5, self._table: 5, self._form: 3, self._signature: 2, self._markup: 3,
            self._headline: 1, self._hyphenated: 3, self._name: 1,
            self._with_full_name: 5 * any(self._people.values()),
        }  # fmt: skip
        if not (self._names and self._words and self._sentences):
            return []
        return [make() for make in self._random.choices(list(kinds), list(kinds.values()), k=count)]

    def _may(self, probability: float) -> bool:
        return self._random.random() < probability

    def _label(self) -> str:
        return self._random.choices(list(self._names), [len(own) ** 0.5 for own in self._names.values()])[0]

    def _name(self, label: str | None = None) -> Document:
        label = label or self._label()
        if self._people.get(label) and self._may(0.7):
            return _named(self._full_name(label, plain=0.8), label)
        name = self._random.choice(self._names[label])
        first = name.text[0].upper()
        return _replaced(name, 0, 1, first) if len(first) == 1 and self._may(0.4) else name

    def _full_name(self, label: str, plain: float) -> str:
        """A person's name from the parts of others. Unless `plain`, with initials or a double name."""
        (given, _), (middle, second), (_, family) = self._random.choices(self._people[label], k=3)
        first, other = given[0], middle[0]
        return f"{given} {family}" if self._may(plain) else self._random.choice([
            f"{first}. {family}", f"{first}. {other}. {family}", f"{first}.{other}. {family}",
            f"{first}{other} {family}", f"{given} {other}. {family}", f"{given} {other} {family}",
            f"{first}. {middle} {family}", f"{given} {middle} {family}", f"{given}-{middle} {family}",
            f"{given} {second}-{family}", f"{given} {second}-{family}", f"{given}-{middle} {second}-{family}",
            f"{family} {given[:3]}-{middle[-3:]}",
        ])  # fmt: skip

    def _phrase(self, most: int = 2) -> str:
        """Ordinary words, cased as a heading or a cell may be."""
        words = " ".join(
            self._random.choices(self._words, k=self._random.choice([1, self._random.randint(1, most)]))
        )
        casings = [words.capitalize(), words.title(), words, words.upper()]
        return self._random.choices(casings, [10, 6, 4, 1])[0]

    def _number(self) -> Piece:
        draw = self._random.randint
        number = self._random.choice([
            f"{draw(1, 99)}", f"{chr(draw(65, 90))}{chr(draw(65, 90))}-{draw(1, 9999)}",
            f"{draw(100, 9_999_999)}", f"{draw(1, 999)}.{draw(0, 99):02}",
            f"{draw(1, 28):02}/{draw(1, 12):02}/{draw(1950, 2040)}",
            f"+{draw(1, 99)} {draw(100, 999)} {draw(1000, 99999)}",
            f"{draw(1990, 2040)}-{draw(1, 12):02}-{draw(1, 28):02} {draw(0, 23):02}:{draw(0, 59):02}",
        ])  # fmt: skip
        return number if self._number_label is None else _named(number, self._number_label)

    def _column(self) -> Callable[[], Piece]:
        """A source of values of one kind."""
        label = self._label()
        kinds: list[Callable[[], Piece]] = [lambda: self._name(label), self._name, self._phrase, self._number]
        return self._random.choices(kinds, [12, 1, 5, 3])[0]

    def _list(self) -> Document:
        value, bullet = self._column(), self._random.choice(_BULLETS)
        lead = self._random.choice([self._phrase(3) + ":", self._phrase(3), ""])
        lines: list[list[Piece]] = [[lead]] * bool(lead)
        lines += [[bullet.format(row + 1), value()] for row in range(self._random.randint(2, 6))]
        return _as_lines(lines + [[self._sentence()]] * self._may(0.15))

    def _table(self) -> Document:
        columns = [self._column() for _ in range(self._random.randint(2, 4))]
        before, between, after = self._random.choice(_COLUMNS)
        if self._may(0.1):
            before, between, after = self._random.choice(
                [("<tr><td>", "</td><td>", "</td></tr>"), ("<li>", "</li><li>", "</li>")]
            )
        rows = [[self._phrase for _ in columns]] * self._may(0.5) + [columns] * self._random.randint(1, 3)
        return _as_lines(
            [before, *[piece for value in row for piece in (between, value())][1:], after] for row in rows
        )

    def _form(self) -> Document:
        between, colon = (
            self._random.choice(["\n", "\n", "\n", "    ", "\t"]),
            self._random.choice([": ", ": ", ":\t"]),
        )
        fields = [
            [between, self._phrase(3), colon, self._column()()] for _ in range(self._random.randint(1, 4))
        ]
        return joined([piece for field in fields for piece in field][1:])

    def _signature(self) -> Document:
        user, host, path = self._random.choices(self._words, k=3)
        address, site = (
            f"{user}@{host}.com",
            f"https://www.{host}.org/{path.title()}/{user.title()}-{host.title()}?id=7",
        )
        name = self._name(self._random.choice([*self._people, self._label()][: max(len(self._people), 1)]))
        after = self._random.choice(["", "", "", f" <{address}>", f" - {address}", f" | {self._phrase(3)}"])
        rest: list[Piece] = [
            self._phrase(3).title(),
            self._name(),
            self._name(),
            address,
            site,
            self._number(),
        ]
        lines: list[list[Piece]] = [[self._phrase(2), ","], [name, after]]
        return _as_lines(lines[self._may(0.3) :] + [[piece] for piece in rest if self._may(0.5)])

    def _sentence(self, wanted: Callable[[Entity], bool] | None = None) -> Document:
        """A real sentence, if it can be found with a wanted entity."""
        drawn = self._random.choices(self._sentences, k=12 if wanted else 1)
        return next((each for each in drawn if wanted and any(map(wanted, each.entities))), drawn[0])

    def _markup(self) -> Document:
        sentence = self._sentence(lambda _: True)
        places = [(each.start, each.end) for each in sentence.entities]
        if not places or self._may(0.25):
            places = [word.span() for word in _WORD.finditer(sentence.text)] or [(0, len(sentence.text))]
        (start, end), (before, after) = self._random.choice(places), self._random.choice(_MARKUP)
        parts = [
            _cut(sentence, *each, sentence.entities)
            for each in ((0, start), (start, end), (end, len(sentence.text)))
        ]
        is_whole = sum(len(part.entities) for part in parts) == len(sentence.entities)
        return joined([parts[0], before, parts[1], after, parts[2]]) if is_whole else sentence

    def _headline(self) -> Document:
        """A line that ends in a name and no stop, and a sentence below it."""
        first = self._sentence(lambda each: each.end < 70)
        end = max((each.end for each in first.entities if each.end < 70), default=len(first.text))
        end = max((each.end for each in first.entities if each.start < end), default=end)
        return _as_lines([[_cut(first, 0, end, first.entities)], [self._sentence()]])

    def _hyphenated(self) -> Document:
        sentence = self._sentence(lambda each: each.end - each.start > 5)
        words = [word.span() for word in _LONG_WORD.finditer(sentence.text)]
        named = [span for span in words if any(e.start <= span[0] < e.end for e in sentence.entities)]
        if not words:
            return sentence
        start, end = self._random.choice(named if named and self._may(0.6) else words)
        at = self._random.randint(start + 2, end - 3)
        return _replaced(sentence, at, at, "-\n")

    def _with_full_name(self) -> Document:
        sentence = self._sentence(lambda each: bool(self._people.get(each.label)))
        for each in sentence.entities:
            is_alone = (
                sum(other.start < each.end and other.end > each.start for other in sentence.entities) == 1
            )
            if self._people.get(each.label) and is_alone:
                return _replaced(sentence, each.start, each.end, self._full_name(each.label, plain=0))
        return sentence


def _as_lines(lines: Iterable[list[Piece]]) -> Document:
    return joined([piece for line in lines for piece in ("\n", *line)][1:])
