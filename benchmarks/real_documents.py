"""A model of people, organisations and places on real documents: news, other layouts, and added lists.

By default it scores the bundled model. Give another with --model.
"""

import gzip
import random
import re
import tempfile
from pathlib import Path

import corpora
from corpora import scores

import namelore
from namelore import Document, Entity

NEWS_LABELS = {
    "Person": "PER",
    "Organization": "ORG",
    "Location": "LOC",
    "Facility": "LOC",
    "Date": "DATE",
    "Money": "MONEY",
    "NORP": "NORP",
}
NAMES = ("PER", "ORG", "LOC")
ENGLISH_LISTS = {
    "LOC": ["wikidata-buildings", "wikidata-cities", "wikipedia-location-redirects", "wikipedia-locations"],
    "ORG": ["wikidata-companynames", "wikidata-sportsteams", "wikipedia-organization-redirects", "wikipedia-organizations"],
    "PER": ["wikidata-music-artists", "wikidata-persons"],
}  # fmt: skip


def news(data, split):
    documents = corpora.read(data / "measure", "news", split)
    for document in documents:
        document.entities = [
            Entity(e.start, e.end, e.text, NEWS_LABELS.get(e.label, "")) for e in document.entities
        ]
    return documents


def marked(documents, labels=NAMES):
    """The entities of these labels, without a leading "the" or a closing "'s"."""
    found = set()
    for number, document in enumerate(documents):
        for each in document.entities:
            before, _, after = re.fullmatch(
                r"(the\s+)?(.+?)(\s?['’]s)?", each.text, re.IGNORECASE | re.DOTALL
            ).groups("")
            if each.label in labels:
                found.add((number, each.start + len(before), each.end - len(after), each.label))
    return found


def f1(tagger, documents, change=str, labels=NAMES):
    return scores(
        marked(documents, labels), marked(tagger.pipe(change(each.text) for each in documents), labels)
    )[2]


def recased(change):
    """The change, for the letters whose length it keeps."""
    return lambda text: "".join(change(c) if len(change(c)) == 1 else c for c in text)


def wrapped(text, width=60):
    """The same characters, with a line break for the last space that fits on each line."""
    return re.sub(rf"(?=.{{{width + 1}}})(.{{0,{width - 1}}}\S) (?=\S)", "\\1\n", text)


def without_document_context(model):
    tagger = namelore.load(model)
    rescorer = tagger.model.rescorer
    tagger.model.rescorer = rescorer._replace(
        document=rescorer.document._replace(output=0 * rescorer.document.output)
    )
    return tagger


def on_news(data, split, model):
    gold, tagger = news(data, split), namelore.load(model)
    print("News: P {:.1f}, R {:.1f}, F1 {:.1f}".format(*scores(marked(gold), marked(tagger.pipe(gold)))))
    print("  by label:", *(f"{label} {f1(tagger, gold, labels=[label]):.1f}" for label in NAMES))
    if tagger.model.rescorer:
        print(f"  without document context: {f1(without_document_context(model), gold):.1f}")
    for name, change in (
        ("wrapped at 60 columns", wrapped),
        ("in lower case", recased(str.lower)),
        ("in upper case", recased(str.upper)),
    ):
        print(f"  {name}: {f1(tagger, gold, change):.1f}")
    with tempfile.TemporaryDirectory() as folder:
        with gzip.open(data / "names/world/geonames.tsv.gz", "rt") as rows:
            Path(folder, "cities.txt").write_text(
                "".join(row.split("\t")[0] + "\n" for row in rows if "\tcity\t" in row)
            )
        print(f"  with GeoNames' cities: {f1(namelore.load(model, f'LOC={folder}/cities.txt'), gold):.1f}")
    names = [f"{label}={data}/names/en/{name}.txt.gz" for label, own in ENGLISH_LISTS.items() for name in own]
    print(f"  with the lists of names/en: {f1(namelore.load(model, names), gold):.1f}")


# Names and templates that training does not have.
GIVEN = [
    "Ingrid",
    "Tomasz",
    "Leila",
    "Connor",
    "Yusuf",
    "Beatriz",
    "Hamish",
    "Priya",
    "Dmitri",
    "Chloe",
    "Kwame",
    "Astrid",
    "Rafael",
    "Noor",
    "Gavin",
    "Mei",
    "Declan",
    "Zofia",
    "Arjun",
    "Freya",
]
FAMILY = [
    "Solberg",
    "Kaminski",
    "Haddad",
    "Doyle",
    "Demir",
    "Carvalho",
    "Muir",
    "Nair",
    "Volkov",
    "Fontaine",
    "Mensah",
    "Lindqvist",
    "Ortega",
    "Rahman",
    "Pryce",
    "Tanaka",
    "Brennan",
    "Novak",
    "Kapoor",
    "Whitlock",
]
CITIES = [
    "Leeds",
    "Porto",
    "Gdansk",
    "Nairobi",
    "Osaka",
    "Tucson",
    "Bergen",
    "Adelaide",
    "Seville",
    "Calgary",
    "Munich",
    "Durban",
    "Antwerp",
    "Izmir",
    "Cork",
    "Pune",
    "Turin",
    "Omaha",
    "Lyon",
    "Dundee",
]
FIRMS = [
    "Nokia",
    "Unilever",
    "Barclays",
    "Toshiba",
    "Deloitte",
    "Halden Logistics Ltd",
    "Corvane Inc",
    "Pfizer",
    "Brightwell Insurance Group",
    "Maersk",
]
TEMPLATES = {
    "lists": [
        "Attendees\nPER\nPER\nPER", "On call this week:\nPER\nPER", "Apologies from:\n  PER\n  PER\n  PER\n  PER", "PER\nPER\nPER",
        "Delivery stops:\nLOC\nLOC\nLOC", "Shortlist\n→ PER\n→ PER\n→ PER", "Key accounts:\nORG\nORG\nORG", "a) PER\nb) PER\nc) PER",
    ],
    "tables": [
        "Employee\tOffice\tGrade\nPER\tLOC\t4\nPER\tLOC\t7", "PER\tPER\tPER", "A-113\tPER\tLOC\tpaid\nA-114\tPER\tLOC\toverdue",
        "Contact;Employer\nPER;ORG\nPER;ORG", "| Lead | Region |\n| :-- | :-- |\n| PER | LOC |\n| PER | LOC |", "PER      LOC      31\nPER      LOC      58",
    ],
    "signatures": [
        "Thanks for your help.\n\nKind regards,\nPER\nSenior Buyer\nORG", "Cheers\nPER\nORG\nLOC", "--\nPER\nHead of Sales\nTel 020 7946 0011",
        "Yours sincerely\nPER\nOffice Manager, ORG", "Sent by: PER\nCc: PER\nRe: next steps", "Many thanks,\nPER\nmobile: 555 0142",
    ],
}  # fmt: skip


def filled(template, draw):
    text, entities = "", []
    for part in re.split(r"(PER|LOC|ORG)", template):
        value = {
            "PER": f"{draw.choice(GIVEN)} {draw.choice(FAMILY)}",
            "LOC": draw.choice(CITIES),
            "ORG": draw.choice(FIRMS),
        }.get(part, part)
        entities += [Entity(len(text), len(text) + len(value), value, part)] * (part in NAMES)
        text += value
    return Document(text, entities)


def on_layouts(model, show):
    draw, tagger = random.Random(0), namelore.load(model)
    for kind, templates in TEMPLATES.items():
        gold = [filled(templates[number % len(templates)], draw) for number in range(240)]
        found = tagger.tag_batch(gold)
        wrong = [own for one, own in zip(gold, found, strict=True) if marked([one]) != marked([own])]
        print(
            f"Made-up {kind}: {100 - len(wrong) / 2.4:.1f}% wholly right; F1 {scores(marked(gold), marked(found))[2]:.1f}"
        )
        for each in wrong[:show]:
            print("   ", repr(each.text), [(e.text, e.label) for e in each.entities])


ADJECTIVES = ["best", "fresh", "green", "open", "good", "little", "bright", "simple", "fair", "quick"]
NOUNS = [
    "buy",
    "start",
    "field",
    "door",
    "market",
    "house",
    "choice",
    "trade",
    "line",
    "table",
    "garden",
    "price",
    "road",
    "window",
    "harvest",
    "answer",
    "idea",
    "kitchen",
    "bridge",
    "deal",
]
AS_PHRASE = [
    "It was the {} of the year.",
    "They hoped for a {} after the winter.",
    "We talked about the {} over lunch.",
    "{} or not, the plan went ahead.",
]
AS_NAME = [
    "She has worked at {} since March.",
    "{} said on Monday that profits had fallen.",
    "We sent the invoice to {} yesterday.",
    "The contract with {} ends soon.",
]


def on_ordinary_phrases(model):
    tagger, phrases = namelore.load(model), [f"{first} {second}" for first in ADJECTIVES for second in NOUNS]
    for phrase in phrases:
        tagger.names.add(phrase.title(), "ORG")
    plain = [frame.format(phrase) for phrase in phrases for frame in AS_PHRASE]
    plain = [text[0].upper() + text[1:] for text in plain]
    named = [(frame.format(phrase.title()), phrase.title()) for phrase in phrases for frame in AS_NAME]
    left = sum(not any(e.label == "ORG" for e in each.entities) for each in tagger.pipe(plain))
    found = sum(
        (name, "ORG") in [(e.text, e.label) for e in tagger.tag(text).entities] for text, name in named
    )
    print(
        f"{len(phrases)} listed phrases: {100 * left / len(plain):.1f}% left alone as phrases, {100 * found / len(named):.1f}% found as names"
    )


if __name__ == "__main__":
    parser = corpora.parser(__doc__)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--show", type=int, default=0, help="print so many mistakes of each layout")
    given = parser.parse_args()
    on_news(given.data, given.split, given.model)
    on_layouts(given.model, given.show)
    on_ordinary_phrases(given.model)
