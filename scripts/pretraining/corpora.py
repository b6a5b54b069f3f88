"""The open corpora, each under its own labels, and what those may mean among the model's."""

import re
from dataclasses import dataclass, field, replace

from namelore import Document, Entity, ReadOptions, read_documents

SHOWN = ("LOC", "ORG", "PER")
LABELS = (
    *SHOWN,
    "CHEMICAL",
    "DATE",
    "DISEASE",
    "EVENT",
    "MISC",
    "MONEY",
    "NORP",
    "PERCENT",
    "PRODUCT",
    "WORK",
)
TITLE = re.compile(
    r"(?:(?:Mr|Mrs|Ms|Miss|Dr|Sir|Prof|Professor|Gen|General|Captain|Colonel|President|Madame?|Rev)"
    r"(?: ?\.)? )+(?=\w)"
)
ARTICLE, DOTTED = re.compile(r"the (?=\w)"), re.compile(r"(?:\w\.)+\w")
NAMES, OTHER = "LOC ORG PER", "MISC NORP PRODUCT EVENT WORK"


@dataclass(frozen=True)
class Corpus:
    name: str
    meanings: dict[str, str]
    """For a label, or how it begins, the model's labels that it may stand for. Others are dropped."""
    complete: str
    """The model's labels whose names are all marked. An unmarked span may have any other.

    MultiCoNER marks only the names that were links. Where its script has case, the others stay in lower case.
    """
    repeats: int = 1
    documents: list[Document] = field(default_factory=list)

    def meaning(self, label):
        return next(
            (labels for start, labels in self.meanings.items() if label.startswith(start)), ""
        ).split()

    def _tidied(self, document):
        """Corpora differ on a title or an article before a name, and on the last stop of "U.S."."""
        for each in document.entities:
            if not each.label or self.meaning(each.label):
                text = document.text[each.start : each.end]
                lead = (TITLE if self.meaning(each.label) == ["PER"] else ARTICLE).match(text)
                has_stop = DOTTED.fullmatch(text) and document.text.startswith(".", each.end)
                yield Entity(
                    each.start + (lead.end() if lead else 0), each.end + bool(has_stop), "", each.label
                )

    def having(self, documents):
        """With these documents, less inner and meaningless entities. An unsure entity has no label."""
        kept = [Document(each.text, outermost(self._tidied(each))) for each in documents]
        return replace(self, documents=kept)


def outermost(entities):
    kept = []
    for each in sorted(entities, key=lambda each: (each.start, -each.end)):
        if not kept or each.start >= kept[-1].end:
            kept.append(each)
    return kept


PLAIN = {label: label for label in sorted(LABELS, key=len, reverse=True)}
CONLL = PLAIN | {"MISC": OTHER}
FEWNERD = {
    "person": "PER", "location-GPE": "LOC NORP", "location": "LOC", "building": "LOC ORG",
    "organization-religion": "ORG NORP MISC", "organization-politicalparty": "ORG NORP",
    "organization-sportsleague": "ORG EVENT", "organization": "ORG", "art": "WORK", "event": "EVENT",
    "product": "PRODUCT", "other-disease": "DISEASE", "other-chemicalthing": "CHEMICAL",
    "other-medical": "CHEMICAL MISC", "other-language": "NORP MISC", "other-god": "PER MISC",
    "other-astronomything": "MISC LOC", "other-biologything": "CHEMICAL MISC", "other-award": "MISC",
    "other-law": "MISC",
}  # fmt: skip
MULTICONER_1 = {"PER": "PER", "LOC": "LOC", "GRP": "ORG", "CORP": "ORG", "CW": "WORK PRODUCT"}
MULTICONER_2 = {
    "ArtWork": "WORK", "Art": "PER", "Athlete": "PER", "Cleric": "PER", "Politician": "PER",
    "Scientist": "PER", "SportsManager": "PER", "OtherPER": "PER",
    "Facility": "LOC", "Station": "LOC", "HumanSettlement": "LOC",
    "OtherLOC": "LOC", "Aerospace": "ORG", "CarManufacturer": "ORG", "MusicalGRP": "ORG", "SportsGRP": "ORG",
    "ORG": "ORG", "Private": "ORG", "Public": "ORG", "MusicalWork": "WORK", "VisualWork": "WORK",
    "WrittenWork": "WORK ORG", "Software": "PRODUCT", "Vehicle": "PRODUCT", "Disease": "DISEASE",
    "Symptom": "DISEASE", "Medication": "CHEMICAL",
}  # fmt: skip
ONTONOTES = PLAIN | {"GPE": "LOC", "FAC": "LOC", "LAW": "MISC", "LANGUAGE": "MISC NORP"}
REDOCRED = {"PER": "PER", "LOC": "LOC NORP", "ORG": "ORG NORP", "MISC": OTHER, "TIME": "DATE"}
WINER = {
    "Person": "PER",
    "Location": "LOC",
    "Organization": "ORG",
    "Date": "DATE",
    "Event": "EVENT",
    "Product": "WORK PRODUCT",
}
GERMEVAL = {
    "LOCderiv": "NORP", "LOCp": "", "ORGp": "", "ORGd": "", "PERp": "", "PERd": "", "OTHp": "", "OTH": OTHER,
} | PLAIN  # fmt: skip
MOBIE = {"location-route": "LOC MISC", "location": "LOC", "organization": "ORG", "person": "PER"}
STOCKMARK = {
    "人名": "PER", "地名": "LOC", "施設名": "LOC ORG", "製品名": "PRODUCT WORK",
    "イベント名": "EVENT", "": "ORG",
}  # fmt: skip
OPEN = [
    Corpus("fewnerd", FEWNERD, f"{NAMES} WORK EVENT PRODUCT DISEASE CHEMICAL", 2),
    Corpus("redocred", REDOCRED, NAMES, 2),
    Corpus("litbank", {"PROP_PER": "PER", "PROP_ORG": "ORG", "PROP_VEH": "PRODUCT", "PROP_": "LOC"}, NAMES),
    Corpus("multiconer2-en", MULTICONER_2, f"{NAMES} WORK DISEASE CHEMICAL"),
    Corpus("multiconer2-fa", MULTICONER_2, ""),
    Corpus("multiconer2-hi", MULTICONER_2, ""),
    *(Corpus(f"multiconer1-{code}", MULTICONER_1, NAMES) for code in ("de", "es", "nl", "ru", "tr")),
    *(Corpus(f"multiconer1-{code}", MULTICONER_1, "") for code in ("fa", "ko", "zh")),
    Corpus("parstwiner-fa", PLAIN | {"POG": "ORG", "NAT": "NORP", "EVE": "EVENT"}, NAMES, 4),
    Corpus("perdt-fa", PLAIN | {"DAT": "DATE", "MON": "MONEY", "PCT": "PERCENT"}, NAMES, 6),
    Corpus("germeval-de", GERMEVAL, NAMES, 2),
    Corpus("mobie-de", MOBIE, NAMES),
    Corpus("winer-fr", WINER, NAMES, 2),
    Corpus("wikiner-ru", CONLL, NAMES, 2),
    Corpus("factrueval-ru", {"Person": "PER", "Loc": "LOC", "Org": "ORG"}, NAMES, 2),
    Corpus("uner-pt-bosque", PLAIN, NAMES, 3),
    Corpus("uner-zh-gsdsimp", PLAIN, NAMES, 4),
    Corpus("aqmar-ar", PLAIN | {"MIS": "MISC EVENT WORK PRODUCT CHEMICAL"}, NAMES, 4),
    Corpus("wiki-tr", ONTONOTES, f"{NAMES} NORP DATE MONEY PERCENT EVENT WORK PRODUCT"),
    Corpus("stockmark-ja", STOCKMARK, NAMES, 3),
]  # fmt: skip
TWEETS = PLAIN | {
    "person": "PER",
    "location": "LOC",
    "corporation": "ORG",
    "group": "ORG",
    "product": "PRODUCT",
    "creative": "WORK",
}
WHOLE_DOCUMENTS = {"redocred": 5, "winer-fr": 5, "wikigold": 2, "ewt": 3, "bert": 7}
"""Of these corpora of whole documents, one in so many is kept back to fit the rescorer and the threshold."""
HELD_OUT = WHOLE_DOCUMENTS | {"fewnerd": 5, "multiconer2-en": 5}
"""The fine labels of the last two stand in for labels that the model does not know."""


def read(paths):
    return [each for path in sorted(paths) for each in read_documents(path, ReadOptions(skip_malformed=True))]


def labelled(data):
    """Every split of the corpora that people labelled, or their makers' programs."""
    for corpus in OPEN:
        documents = read((data / "open" / corpus.name).glob("*.jsonl.gz"))
        if corpus.name[:11] in ("multiconer1", "multiconer2") and corpus.name[-2:] != "de":
            documents = [with_capitals(each, corpus) if n % 5 else each for n, each in enumerate(documents)]
        yield corpus.having(documents)
    english = data / "english"
    yield Corpus("wikigold", CONLL, NAMES, 4).having(read(english.glob("wikigold*")))
    yield Corpus("ewt", PLAIN, NAMES, 5).having(read(english.glob("ewt*")))
    yield Corpus("tweets", TWEETS, NAMES).having(read([*english.glob("btc*"), *english.glob("wnut*")]))


def with_capitals(document, corpus):
    """MultiCoNER is all in lower case. Give capitals back to its sentences and to the words of its names."""
    letters, starts = list(document.text), {0}
    for each in document.entities:
        if set(corpus.meaning(each.label)) - {"DISEASE", "CHEMICAL"}:
            words = document.text[each.start : each.end].split(" ")
            for number, word in enumerate(words):
                if number in (0, len(words) - 1) or (len(word) > 3 and corpus.name[-2:] != "ru"):
                    starts.add(each.start + sum(len(before) + 1 for before in words[:number]))
    for at in starts:
        letters[at] = letters[at].upper()[0]
    return Document("".join(letters), document.entities)


def partly_labelled(data):
    """The part of Few-NERD in which only some types are marked in each sentence."""
    return read((data / "open" / "fewnerd-partial").glob("*.jsonl.gz"))


def split(corpus):
    """The corpus without its held-out documents, and those."""
    step = HELD_OUT.get(corpus.name)
    held = corpus.documents[::step] if step else []
    kept = [each for number, each in enumerate(corpus.documents) if not step or number % step]
    return replace(corpus, documents=kept), replace(corpus, documents=held)


def qualified(corpus, document):
    """The document with its corpus's name before each label, so that corpora keep their labels apart."""
    entities = [Entity(e.start, e.end, "", e.label and f"{corpus.name}:{e.label}") for e in document.entities]
    return Document(document.text, entities)
