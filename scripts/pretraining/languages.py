"""The corpora of languages other than English: their names' suffixes, and copies with other names."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import replace
from random import Random

from namelore import Document, Entity
from namelore.training.made_up import joined

from . import lists

SCRIPTS = {
    "de": "LATIN", "es": "LATIN", "fr": "LATIN", "nl": "LATIN", "pt": "LATIN", "tr": "LATIN",
    "ar": "ARABIC", "fa": "ARABIC", "ru": "CYRILLIC", "zh": "CJK", "ja": "KATAKANA", "ko": "HANGUL",
}  # fmt: skip
_PARTICLES = "은 는 이 가 을 를 의 의 에 에서 에서는 와 과 로 으로 도 에게 까지 부터".split()  # noqa: SIM905
_TURKISH_SUFFIX = re.compile(r"['’][a-zçğıöşü]+$")


def _language(corpus):
    return next((part for part in corpus.name.split("-") if part in SCRIPTS), None)


def _rewritten(document, change):
    """`change(name, label)` gives what stands in an entity's place: its name, and any text after it."""
    pieces, reached = [], 0
    for each in document.entities:
        name, after = change(document.text[each.start : each.end], each.label)
        pieces += [
            document.text[reached : each.start],
            Document(name, [Entity(0, len(name), "", each.label)]),
            after,
        ]
        reached = each.end
    return joined([*pieces, document.text[reached:]])


def with_usual_suffixes(corpus):
    """Leave a Turkish suffix out of its name, and give Korean names the particles that the corpus lacks."""
    draw = Random(0)

    def change(name, _):
        if _language(corpus) == "ko":
            return name + draw.choice(_PARTICLES) * (draw.random() < 0.6), ""
        stem = _TURKISH_SUFFIX.sub("", name)
        return stem, name[len(stem) :]

    is_changed = _language(corpus) in ("ko", "tr")
    return (
        replace(corpus, documents=[_rewritten(d, change) for d in corpus.documents]) if is_changed else corpus
    )


def _names_by_script(data, corpora, english):
    """For each script and label: large cities, its corpora's names, and companies in Latin letters."""
    names = defaultdict(list)
    for name, kind, count in lists.world(data, "geonames"):
        script = unicodedata.name(name[0], "?").split()[0]
        if kind == "city-alias" and script != "LATIN" and count > 200_000 and len(name) > 1:
            names[script, "LOC"].append(name)
    for corpus in filter(_language, corpora):
        own = {(d.text[e.start : e.end], e.label) for d in corpus.documents for e in d.entities}
        for name, label in sorted(own):
            if len(meanings := corpus.meaning(label)) == 1 and label and not name.islower():
                names[SCRIPTS[_language(corpus)], meanings[0]].append(name)
    for label, own in english.items():
        names["LATIN", label] += own
    for script in ("CYRILLIC", "CJK", "KATAKANA"):
        names[script, "ORG"] += Random(0).sample(english["ORG"], len(names[script, "ORG"]) // 4)
    return names


def with_other_names(data, corpora, english):
    """A copy of each corpus that is not English, with half its people, organisations and places replaced."""
    draw, names = Random(0), _names_by_script(data, corpora, english)
    for corpus in filter(_language, corpora):

        def change(name, label, corpus=corpus):
            meaning = " ".join(corpus.meaning(label)) if label else ""
            others = meaning in english and names[SCRIPTS[_language(corpus)], meaning]
            return draw.choice(others) if others and draw.random() < 0.5 else name, ""

        documents = [_rewritten(d, change) for d in corpus.documents if d.entities]
        yield replace(
            corpus, name=f"{corpus.name}-renamed", repeats=(corpus.repeats + 1) // 2, documents=documents
        )
