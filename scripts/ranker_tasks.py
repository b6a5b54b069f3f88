"""Linking tasks made up from open name lists, for `train_ranker.py`. Each is (list entries, documents)."""

import csv
import gzip
import random
import re
import unicodedata
from collections import Counter, defaultdict
from itertools import accumulate

from namelore import Document, Entity
from namelore.formats.lists import Names

LEGAL = [
    "Inc",
    "Inc.",
    "Corp",
    "Corporation",
    "Ltd",
    "Co",
    "plc",
    "LLC",
    "Group",
    "Group Inc",
    "Holdings",
    "& Co",
]
GENERIC = {
    *(form.lower() for form in LEGAL),
    "company",
    "technologies",
    "systems",
    "international",
    "industries",
}
GENERIC |= {"platforms", "brands", "entertainment", "communications", "enterprises", "services", "financial"}
ENDINGS = {  # Case endings of Slavic, Baltic and Germanic languages, by how the name ends.
    "a": ["y", "i", "ie", "ę", "ą", "ou", "os", "ej"],
    "e": ["ego", "ym", "em", "ach", "s", "n"],
    "i": ["iego", "im", "iemu"],
    "o": ["a", "em", "u"],
    "y": ["ego", "ym", "ych", "ach"],
    "а": ["ы", "и", "е", "у", "ой"],
    "ь": ["и", "я", "ю", "ем"],
    "я": ["и", "ю", "ей"],
}
MODIFIERS = [
    "acute",
    "severe",
    "chronic",
    "mild",
    "recurrent",
    "transient",
    "progressive",
    "bilateral",
    "early",
]


HEADS = [
    "disease",
    "disorder",
    "disorders",
    "syndrome",
    "symptoms",
    "dysfunction",
    "injury",
    "damage",
    "lesions",
    "impairment",
    "toxicity",
    "complications",
    "abnormalities",
]
DERIVED = {
    "icity": ["ic"], "osis": ["otic"], "ia": ["ic"], "ism": ["ic", "oid", "ian"], "itis": ["itic"],
    "sy": ["tic"], "ity": ["e", ""], "y": ["ic"],
    "ion": ["ive", "ed"], "ions": ["ive"], "es": ["ic"], "oma": ["omatous"],
}  # fmt: skip


def rows_of(path):
    with gzip.open(path, "rt", encoding="utf-8-sig") as stream:
        return list(csv.reader(stream, delimiter="\t", quoting=csv.QUOTE_NONE))


def document(parts):
    """From plain strings and (mention, ID or None)."""
    text, entities = "", []
    for part in parts:
        if not isinstance(part, str):
            part, id_ = part
            entities.append(Entity(len(text), len(text) + len(part), part, "X", ids=[id_] if id_ else []))
        text += part
    return Document(text, entities)


def names_of(entries):
    names, ids = map(list, zip(*entries, strict=True))
    return Names(names, ["X"] * len(names), ids)


def misspelt(name, chance):
    at = chance.randrange(1, max(len(name) - 1, 2))
    letter = chance.choice("aeiouylnrstc")
    edits = [
        name[at + 1 :],
        letter + name[at + 1 :],
        letter + name[at:],
        name[at : at + 2][::-1] + name[at + 2 :],
    ]
    return name[:at] + chance.choice(edits) if len(name) > 5 else name


def inflected(name, chance):
    def word(own):
        if len(own) < 3 or not own.isalpha() or chance.random() < 0.2:
            return own
        if own[-1] in ENDINGS:
            return own[:-1] + chance.choice(ENDINGS[own[-1]])
        return own + chance.choice(
            ["a", "u", "em", "ie", "owi", "s"] if own.isascii() or own[-1] < "а" else "ауеы"
        )

    return " ".join(map(word, name.split()))


def person(name, chance):
    words = name.split()
    forms = [
        name,
        words[-1],
        f"{words[0][0]}. {words[-1]}",
        f"{words[0]} {chance.choice('ABEJM')}. {words[-1]}",
    ]
    forms += [
        f"{chance.choice(['Mr', 'Dr.', 'Ms', 'President'])} {words[-1]}",
        " ".join(words[::-1]),
        name.lower(),
    ]
    forms += [misspelt(name, chance), inflected(name, chance), inflected(words[-1], chance)]
    return chance.choices(forms, [3, 2, 1, 1, 0.5, 0.5, 0.5, 1, 2, 1])[0]


def initials(name):
    letters = "".join(word[0] for word in name.split() if word[0].isupper())
    return letters if len(letters) > 1 else name


def company(name, chance):
    stem = name.replace(",", "").split()
    while len(stem) > 1 and stem[-1].lower() in GENERIC:
        stem.pop()
    bare, legal, other = " ".join(stem), chance.choice(LEGAL), chance.choice(sorted(GENERIC)).title()
    forms = [
        (name, 3), (bare, 2), (f"{bare} {legal}", 3), (f"{name} {legal}", 1), (f"{bare} {other} Inc", 0.7),
        (" ".join(stem[:-1] or stem), 1.5), (stem[0], 0.7), (stem[-1], 0.7), (initials(bare), 0.7),
        (name.upper(), 0.3), (name.lower(), 0.3), (misspelt(name, chance), 0.5),
        (inflected(name, chance), 1.5), (bare.replace(" ", "", 1), 0.2),
        (re.sub("(?<=[A-Za-z])(?=[A-Z][a-z])", " ", " ".join(stem[:-1] or stem)), 0.5),
    ]  # fmt: skip
    return chance.choices(*zip(*forms, strict=True))[0]


def place(name, chance):
    return chance.choices([name, inflected(name, chance), misspelt(name, chance)], [2, 3, 0.7])[0]


def drug(name, chance):
    return chance.choice([name, misspelt(name, chance)]).lower()


def disease(name, chance):
    words = " ".join(name.split(", ")[::-1]).lower().split()
    ending = next((ending for ending in DERIVED if words[-1].endswith(ending)), "")
    derived = [*words[:-1], words[-1].removesuffix(ending) + chance.choice(DERIVED.get(ending, [""]))]
    less = [word for word in words if word not in (*MODIFIERS, *HEADS)] or words
    forms = [
        (words, 7), (derived, 4 * bool(ending)), (less, 1), (words[-2:], 0.3), (words[-1:], 0.2),
        ([chance.choice(MODIFIERS), *words], 1),
        ([*less, chance.choice(HEADS)], 3 if words[-1].rstrip("s") in HEADS else 0.7),
        ([*words[:-1], misspelt(words[-1], chance)], 0.5),
        ([words[-1], "of", "the", *words[:-1]], 0.5 * (len(words) > 1)),
    ]  # fmt: skip
    return " ".join(chance.choices(*zip(*forms, strict=True))[0])


def respelt(name, chance):
    """In a way that the matcher takes for a variant."""
    if name.isupper():
        return "".join(f"{letter}." if letter.isalpha() else letter for letter in name)
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode() or name
    return chance.choice(
        [plain, name.replace(" ", "-"), re.sub("[-.,']", "", name), name.replace("&", "and")]
    )


def product(name, chance):
    forms = [
        name,
        name.lower(),
        misspelt(name, chance),
        name.replace(" ", "-"),
        f"{name} {chance.choice(LEGAL[:6])}",
    ]
    return chance.choices(forms, [3, 1, 1, 1, 0.1])[0]


def relative(name, other, chance):
    """Another thing's name, which differs in a number, some letters, a first name or a line of business."""
    words, others = name.split(), other.split()
    if re.search(r"\d", name):
        return re.sub(r"\d+", lambda _: str(chance.randrange(10 ** chance.randint(1, 3))), name, count=1)
    if 6 < len(words[0]) < 10 and chance.random() < 0.4:  # Such a short name is seldom misspelt twice.
        return misspelt(misspelt(words[0], chance), chance)
    if len(words) < 2 or not GENERIC.isdisjoint([words[-1].lower(), others[-1].lower()]):
        return other
    return " ".join(chance.choice([[others[0], *words[1:]], [*words[:-1], others[-1]]]))


def own_list(pool, strangers, vary, size, chance, mentions):
    """A user's own list, and mentions of which many stand for names that it lacks, some of them similar."""
    listed = chance.sample(pool, size)
    ids = {name: str(number) for number, name in enumerate(listed)}
    words = {word for name in listed for word in name.split()[:1] + name.split()[-1:]}
    stems = {name[:4] for name in listed}
    others = [
        name
        for own in (pool, strangers)
        for name in chance.sample(own, min(len(own), 15_000))
        if name not in ids
    ]
    alike = [name for name in others if name[:4] in stems or not words.isdisjoint(name.split())] or others
    documents = []
    for _ in range(mentions):
        name = chance.choice(chance.choices([listed, others, alike], [0.55, 0.25, 0.2])[0])
        said = vary(name, chance)
        again = [" and later ", (vary(name, chance), ids.get(name))] if chance.random() < 0.3 else []
        documents.append(document([(said, ids.get(name) or ids.get(said)), *again]))
    shown = [
        (initials(name) if vary is company and chance.random() < 0.1 else name, id_)
        for name, id_ in ids.items()
    ]
    for _ in range(mentions // 3):
        name = chance.choice(listed)
        rhyming = [other for other in chance.sample(others, 20) if other[0] == name[0]]
        said = relative(name, chance.choice([*rhyming[:1], chance.choice(others)]), chance)
        beside = [" and ", (name, ids[name])] if chance.random() < 0.3 else []
        documents.append(document([(said, ids.get(said)), *beside]))
    for name, id_ in chance.sample(shown, min(size, mentions // 5)):
        documents.append(document([(respelt(name, chance), id_)]))
    # An inflected name is that name, and not a longer one that holds the same form.
    for name in chance.sample(listed, min(size // 4, mentions // 6) if vary in (place, company) else 0):
        said = inflected(name, chance)
        shown.append((f"{chance.choice(others).split()[0]} {said}", f"{ids[name]}+"))
        documents.append(document([(said, ids[name])]))
    return names_of(shown), documents


def held_out_aliases(entries, vary, chance, mentions):
    """A list less some names of IDs that have several, in every word order. Those become mentions."""

    def bag(name):
        return frozenset(word.removesuffix("s") for word in re.findall(r"\w+", name.lower()))

    by_id, documents = defaultdict(list), []
    for name, id_ in entries:
        by_id[id_].append(name)
    for id_ in chance.sample([id_ for id_, names in by_id.items() if len(names) > 3], mentions):
        name = min(chance.sample(by_id[id_], 2), key=len)
        if others := [other for other in by_id[id_] if bag(other) != bag(name)]:
            by_id[id_] = others
            documents.append(document([(" ".join(name.split(", ")[::-1]).lower(), id_)]))
    owners = {bag(name): id_ for id_, names in by_id.items() for name in names}
    # Texts mostly mention general concepts, whose words many other names have too.
    short = [(name, id_) for id_, names in by_id.items() for name in names if len(name) < 35]
    counts = Counter(word for names in by_id.values() for word in frozenset().union(*map(bag, names)))
    shares = [min(map(counts.get, bag(name)), default=0) ** 0.5 / len(name.split()) for name, _ in short]
    for name, id_ in chance.choices(short, shares, k=3 * mentions):
        said = vary(name, chance)
        documents.append(document([(said, owners.get(bag(said), id_))]))
    return names_of((name, id_) for id_, names in by_id.items() for name in names), documents


def local_news(rows, context, chance, articles):
    """GeoNames with its regions as `context`: "codes", "names" or "parents". Each article has a region."""
    first = {}
    for row in rows:
        first.setdefault(row[2], row)
    aliases, regions, areas = defaultdict(list), defaultdict(list), {}
    for row in rows:
        aliases[row[2]] += [row[0]] if row[0].isascii() else []
    for row in first.values():
        if row[5] in ("country", "admin1"):
            areas[row[6], row[7]] = row
        elif row[7]:
            regions[row[6], row[7]].append(row)
    regions = {
        key: own for key, own in regions.items() if key in areas and (key[0], "") in areas and len(own) > 20
    }
    keys, famous = (
        list(regions),
        [row for row in first.values() if float(row[3]) > 300_000 and row[5] != "admin2"],
    )
    shares = list(accumulate(len(regions[key]) * (10 if key[0] == "US" else 1) for key in keys))
    fame = list(
        accumulate(
            float(row[3]) ** 0.8 * (0.1 if row[5] == "admin1" and row[6] != "US" else 1) for row in famous
        )
    )

    cities = {
        (row[0], row[6], row[7]): row
        for row in sorted(first.values(), key=lambda row: float(row[3]))
        if row[5] == "city"
    }

    def mention(row):
        """A region that is named after its city mostly stands for the city."""
        city = cities.get((row[0], row[6], row[7]), row)
        row = (
            city
            if float(city[3]) > float(row[3]) / 10 and row[5] != "city" and chance.random() < 0.9
            else row
        )
        name = chance.choice(aliases[row[2]]) if chance.random() < 0.06 and aliases[row[2]] else row[0]
        return name.removesuffix(" County") if chance.random() < 0.1 else name, row[2]

    documents = []
    for _ in range(articles):
        key, parts = chance.choices(keys, cum_weights=shares)[0], []
        sizes = [(float(row[3]) or 5000) ** 0.5 for row in regions[key]]
        is_local = chance.random() < 0.8
        for _ in range(chance.randint(1, 6)):
            kind = chance.choices(
                ["near", "region", "country", "famous"], [6, 1.2, 0.5, 0.7 if is_local else 30]
            )[0]
            row = {"region": areas[key], "country": areas[key[0], ""]}.get(kind)
            row = (
                row
                or (
                    chance.choices(regions[key], sizes)
                    if kind == "near"
                    else chance.choices(famous, cum_weights=fame)
                )[0]
            )
            parts.append(mention(row))
            if row[5] == "city" and (row[6], row[7]) in areas and chance.random() < 0.15:
                area = areas[row[6], row[7]]
                parts += [", ", area[0] if context == "names" and chance.random() < 0.5 else mention(area)]
            if chance.random() < 0.3:
                parts += [" was there, as was ", mention(row)]
            parts.append(chance.choices([" was there and then ", ", ", " and "], [8, 1, 1])[0])
        documents.append(document(parts))

    def columns(row):
        country, region = areas.get((row[6], "")), areas.get((row[6], row[7]))
        if context == "parents":
            parent = region if row is not region and row[5] not in ("admin1", "country") else country
            return [parent[2] if parent and row[5] != "country" else ""]
        return row[5:] if context == "codes" else [area[0] if area else "" for area in (country, region)]

    context = list(map(list, zip(*map(columns, rows), strict=True)))
    names, _, ids, weights = map(list, list(zip(*rows, strict=True))[:4])
    return Names(names, ["X"] * len(names), ids, list(map(float, weights)), context), documents


def made_up_tasks(data):
    """Yield (name, names, documents, weight)."""
    chance, folder = random.Random(0), data / "names"

    def pool(file, test=lambda name: True):
        names = {row[0].strip() for row in rows_of(folder / file) if row}
        return sorted(name for name in names if 3 < len(name) < 50 and "(" not in name and test(name))

    people = pool("en/wikidata-persons.txt.gz", lambda name: 1 < len(name.split()) < 4)
    companies = pool("en/wikidata-companynames.txt.gz")
    bodies = pool("en/wikipedia-organizations.txt.gz", lambda name: len(name.split()) < 4)
    towns = pool("world/geonames.tsv.gz", lambda name: name.istitle() and max(name) < "ѐ")
    brands = [name for name in companies if name.isalpha()]
    brands += [name[: chance.randint(2, 4)].upper() for name in brands[::2]]
    products = sorted(
        {f"{name}{chance.choice(' - ')}{chance.randrange(10 ** chance.randint(1, 3))}" for name in brands * 2}
    )
    drugs = pool("bio/pubchem.tsv.gz", lambda name: name.isalpha() and len(name) > 6)
    for size in (3, 10, 30, 100, 300, 500, 1000, 3000, 10_000):
        for name, own, vary, weight in (
            ("people", people, person, 1), ("companies", companies, company, 1.5),
            ("towns", towns, place, 0.7), ("drugs", drugs, drug, 0.4), ("products", products, product, 0.4),
        ):  # fmt: skip
            yield (
                name,
                *own_list(
                    own, bodies if own is companies else own, vary, size, chance, min(100 + 5 * size, 600)
                ),
                weight,
            )
    diseases = [row[:2] for row in rows_of(folder / "bio/mesh-disease.tsv.gz") if len(row) > 1]
    for _ in range(4):
        yield "diseases", *held_out_aliases(diseases, disease, chance, 900), 1
    places = rows_of(data / "linking/lgl/names.tsv.gz")[1:]
    yield "places", *local_news(places, "codes", chance, 3000), 0.7
    towns = [row for row in places if row[4] == "1" and row[6] in ("US", "CA", "GB", "AU", "FR", "DE", "MX")]
    for context in ("names", "parents"):
        yield "places", *local_news(towns, context, chance, 600), 0.5
