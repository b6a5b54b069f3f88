"""Seeded inputs in a made-up language, to which no model or setting was tuned.

Words and names follow Zipf's law, so the vocabulary grows with the text. A name has capitals and often follows
a word that hints at its label. Each maker yields the text of an input of a given size, or saves it.
"""

import json
import random
import textwrap
from itertools import islice

_SYLLABLES = [first + vowel for first in "bdfgklmnprstvz" for vowel in "aeiou"]
LABELS = 4


def word(number):
    number, last = divmod(number, len(_SYLLABLES))
    return (word(number) if number else "") + _SYLLABLES[last]


def name(number):
    return " ".join(word(5000 + (number + 1) * 7919**part % 10**7).title() for part in range(1 + number % 3))


def sentences(seed, labels=LABELS):
    """Yield (text, entities) without end. A sentence has about 20 words."""
    draw = random.Random(seed)
    while True:
        text, entities = "", []
        for _ in range(draw.randint(8, 27)):
            rank = int(100_000 ** draw.random())
            if draw.random() < 0.07:
                text += f"{word(200 + rank % labels)} " * (draw.random() < 0.7)
                end = len(text) + len(name(rank))
                entities.append({"start": len(text), "end": end, "label": f"L{rank % labels}"})
                text += name(rank) + " "
            else:
                text += word(rank) + " "
        yield text[0].upper() + text[1:-1] + ".", entities


def _texts(words, seed):
    return (text for text, _ in islice(sentences(seed), max(words // 20, 1)))


def _lines(records):
    return (json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def raw(words):
    texts = _texts(words, 1)
    return _lines({"text": text} for text in iter(lambda: " ".join(islice(texts, 10)), ""))


def gold(words, labels=LABELS):
    made = islice(sentences(2, labels), words // 20)
    return _lines({"text": text, "entities": entities} for text, entities in made)


def gold100(words):
    return gold(words, 100)


def names(count):
    """Every second name of the language, with its label and an ID."""
    yield "name\tlabel\tid\n"
    yield from (f"{name(2 * row)}\tL{(2 * row) % LABELS}\tQ{row}\n" for row in range(count))


def unbroken(characters):
    """One document without a stop or a line break."""
    for text, _ in sentences(3):
        yield text[:-1] + " "
        if (characters := characters - len(text)) <= 0:
            return


def single_words(count):
    draw = random.Random(4)
    return _lines({"text": name(3 * int(100_000 ** draw.random()))} for _ in range(count))


def chinese(characters):
    draw = random.Random(5)
    for _ in range(characters // 200):
        han = "".join(chr(0x4E00 + int(6000 ** draw.random())) for _ in range(192))
        yield from _lines([{"text": "".join(han[at : at + 24] + "。" for at in range(0, 192, 24))}])


def all_listed(characters):
    """One document in which every word is a listed name."""
    draw = random.Random(6)
    while characters > 0:
        yield (text := name(6 * draw.randrange(3000)) + " ")
        characters -= len(text)


def dump(pages):
    """A MediaWiki export of pages about people, which link to each other."""
    draw, texts = random.Random(7), _texts(pages * 400, 7)
    yield '<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/"><siteinfo><dbname>enwiki</dbname></siteinfo>\n'
    for page in range(pages):
        body = " ".join(f"{text} [[{name(draw.randrange(pages))}]]" for text in islice(texts, 20))
        yield (
            f"<page><title>{name(page)}</title><ns>0</ns><id>{page + 1}</id>"
            f"<revision><text>{{{{Infobox person\n| born = 1900}}}}\n{body}</text></revision></page>\n"
        )
    yield "</mediawiki>\n"


def long_page(words):
    yield "<html><head><title>Notes</title></head><body>"
    yield from (f"<p>{text}</p>" for text in _texts(words, 9))
    yield "</body></html>"


def payees(count):
    """Names to link, one a line. Half are listed, and a third have lost a letter."""
    draw = random.Random(10)
    for _ in range(count):
        own = name(draw.randrange(40_000))
        cut = draw.randrange(3 * len(own))
        yield f"{own[:cut]}{own[cut + 1 :]}\n"


def save_pdf(words, path):
    from matplotlib import rc_context
    from matplotlib.backends.backend_pdf import PdfPages
    from matplotlib.figure import Figure

    lines = iter(textwrap.wrap(" ".join(_texts(words, 11)), 90))
    with (
        rc_context({"pdf.use14corefonts": True, "font.family": "Helvetica", "font.weight": "medium"}),
        PdfPages(path) as pdf,
    ):
        while page := "\n".join(islice(lines, 50)):
            figure = Figure((8.3, 11.7))
            figure.text(0.1, 0.1, page)
            pdf.savefig(figure)


def save_docx(words, path):
    import docx

    document = docx.Document()
    for text in _texts(words, 12):
        document.add_paragraph(text)
    document.save(str(path))


def web_page(number, pages):
    """An article that links to ten more, so that page 0 leads to all."""
    paragraphs = "".join(f"<p>{text}</p>" for text in _texts(400, 1000 + number))
    further = range(10 * number + 1, min(10 * number + 11, pages))
    links = "".join(f'<a href="/{pages}/{other}">more</a>' for other in further)
    title = name(number)
    return f"<html><head><title>{title}</title></head><body><nav>{links}</nav><article><h1>{title}</h1>{paragraphs}</article></body></html>"
