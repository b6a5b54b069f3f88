"""Fitting the weights for lists under new labels, by treating the labels of open corpora as new.

Each trial makes up the lists of a few labels for some text that the network has not learnt from, and
describes their matches as tagging does. Some of the longer lists also hold ordinary words and wrong entries.
"""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from random import Random
from typing import NamedTuple

import numpy as np
from scipy.cluster.vq import kmeans2

from namelore import Document, Entity
from namelore.decode.candidates import Candidates
from namelore.decode.spans import Spans
from namelore.features.vectors import vectors_of
from namelore.gazetteer.live import Gazetteer
from namelore.models.fast.model import FastModel
from namelore.pipeline.match import match
from namelore.pipeline.policies import ListPolicies
from namelore.pipeline.score import profiles_of
from namelore.pipeline.tagger import Tagger
from namelore.rescoring.added_names import added_matches
from namelore.rescoring.adjustment import Evidence
from namelore.rescoring.list_profile import word_vectors
from namelore.rescoring.new_labels import FEATURES, SAME_CASE, SIMILARITIES, NewLabelWeights, describe_matches
from namelore.text.sentences import sentence_starts
from namelore.text.tokens import LOWER, PARAGRAPH, tokenise
from namelore.training.gold import align
from namelore.training.logistic import fit_logistic
from namelore.training.neural.adjusters import cases_of, fit_adjuster, new_adjuster
from namelore.training.raw import sample
from namelore.training.vectors import DIMENSIONS, learn_vectors

from . import lists, teachers
from .corpora import HELD_OUT, OPEN, outermost, read, with_capitals

log = logging.getLogger("namelore.pretraining")

TRIALS, MEMBERS, PULL, STEPS = 1200, 3, 10.0, 120
SHARES = {
    "fewnerd": 27, "multiconer2-en": 26, "skillspan": 10, "redocred": 5, "winer-fr": 5, "litbank": 2,
    "mobie-de": 4, "multiconer2-fa": 3, "multiconer1-zh": 3, "word classes": 15,
}  # fmt: skip
"""Of the trials, in percent."""
TERMS = re.compile(
    "Anatom|Clothing|Disease|Drink|Food|Medic|OtherPROD|Symptom|Vehicle|PROD|knowledge|skill|NOM_(FAC|LOC|VEH)"
    "|other-(biolog|chemical|currency|disease|living|medical)|product-food|trigger|event-cause|duration"
    "|distance|NUM|TIME|Date|Hour|number|class"
)
"""Labels of terms and not of names. Corpora mark only some mentions of those, where a user wants them all."""
CONCRETE = re.compile(
    "Anatom|Clothing|Disease|Drink|Food|Medic|Symptom|other-(chem|dis|liv|med)|product-food"
)
"""Those whose terms seldom mean anything else, so that an unmarked mention is right all the same."""
UNTAUGHT = re.compile(
    "Anatom|Clothing|Drink|Food|MedicalProc|OtherPROD|PROD|knowledge|skill|NOM_(FAC|LOC|VEH)|other-living"
    "|other-currency|trigger|event-cause|duration|distance|number|class"
)
"""Labels that the network was not taught, so that all their text serves."""
REAL_LISTS = {
    "wikidata-movies": "art-film", "wikidata-tvshows": "art-broadcastprogram",
    "wikidata-companynames": "organization-company", "wikidata-cities": "location-GPE",
    "wikidata-music-artists": "person-artist/author", "wikidata-sportsteams": "organization-sportsteam",
}  # fmt: skip
WORD = re.compile(r"[^\W\d_]{2,}")
CLASSES, NOISY = 120, 0.35
RIGHT_KEPT, WRONG_KEPT = 0.6, (0.17, 0.9)
"""The shares of the matches that each network learns from. A wrong one counts for less if it is cased as its
entry and for more if not, since users list fewer ordinary words than trials do, and mind their capitals.
"""
MOST_USES, MOST_CASES = 5, 250
"""The matches that are learnt from: of one string in a trial, and of a trial."""


def name_of(document, entity):
    return document.text[entity.start : entity.end]


@dataclass
class Domain:
    """A corpus under its own labels."""

    name: str
    documents: list[Document]

    @cached_property
    def held_out(self):
        return self.documents[:: HELD_OUT[self.name]] if self.name in HELD_OUT else []

    @cached_property
    def names(self):
        found = defaultdict(dict)
        for each in self.documents:
            for entity in each.entities:
                found[entity.label][name_of(each, entity)] = None
        return {label: list(names) for label, names in found.items()}

    @cached_property
    def name_words(self):
        """The words of short names."""
        every = (name.split() for names in self.names.values() for name in names)
        return {word for words in every if len(words) <= 2 for word in words}

    @cached_property
    def texts(self):
        """For each label, the documents that have it and may be used."""
        found, held = defaultdict(list), set(map(id, self.held_out))
        for each in self.documents:
            for label in {entity.label: None for entity in each.entities}:
                found[label] += [each] * bool(id(each) in held or UNTAUGHT.match(label))
        return {label: own for label, own in found.items() if len(own) >= 10}

    @cached_property
    def words(self):
        return ordinary_words(self.documents[:3000])


def ordinary_words(documents):
    """Each use of a word outside the entities."""
    words = []
    for each in documents:
        bounds = [0, *(edge for e in each.entities for edge in (e.start, e.end)), len(each.text)]
        words += WORD.findall(
            " ".join(each.text[a:b] for a, b in zip(bounds[::2], bounds[1::2], strict=True))
        )
    return words


def paragraphs(document):
    for found in re.finditer(r"(?:.|\n(?!\n))+", document.text):
        low, high = found.span()
        own = [e for e in document.entities if low <= e.start and e.end <= high]
        yield Document(found[0], [Entity(e.start - low, e.end - low, "", e.label) for e in own])


def word_classes(data):
    """Raw text whose common nouns and numbers are labelled by their cluster: units, colours, animals.

    No open corpus labels such everyday words, and users list them.
    """
    texts = sample(teachers.raw(data, "english"), 6 * 10**6, 0)
    vectors, tokens = learn_vectors(texts, 0), tokenise(texts)
    keys, words, counts = np.unique(tokens.keys, return_inverse=True, return_counts=True)
    before = np.flatnonzero(np.isin(tokens.keys[:-1], tokenise(["the a an of two their"]).keys))
    plain, follows = (
        np.bincount(words, tokens.cases <= LOWER),
        np.bincount(words[before + 1], minlength=len(keys)),
    )
    is_word = np.bincount(words, tokens.ends - tokens.starts) > counts
    digits = np.isin(keys, tokenise([" ".join(map(str, range(100)))]).keys)
    chosen = np.flatnonzero(
        (counts >= 7) & (plain > 0.7 * counts) & ((follows > 0.15 * counts) & is_word | digits)
    )
    classes = np.full(len(keys), -1)
    classes[chosen] = kmeans2(vectors_of(keys[chosen], vectors)[:, :DIMENSIONS], CLASSES, minit="++", seed=0)[
        1
    ]
    documents = []
    for number, text in enumerate(texts[:12_000]):
        own, base = range(*tokens.text_firsts[number : number + 2]), tokens.text_starts[number]
        entities = [
            Entity(
                int(tokens.starts[at] - base), int(tokens.ends[at] - base), "", f"class{classes[words[at]]}"
            )
            for at in own
            if classes[words[at]] >= 0 and tokens.cases[at] <= LOWER
        ]
        documents += paragraphs(Document(text, entities))
    return [each for each in documents if len(each.text) < 600]


def read_domain(data, name):
    if name == "word classes":
        return Domain(name, word_classes(data))
    documents = [
        Document(d.text, outermost(e for e in d.entities if not e.label.startswith(("PRON", "NOM_PER"))))
        for d in read((data / "open" / name).glob("*.jsonl.gz"))
    ]
    if name == "multiconer2-en":
        corpus = next(each for each in OPEN if each.name == name)
        documents = [with_capitals(each, corpus) for each in documents]
    if name in ("skillspan", "litbank"):
        documents = [part for each in documents for part in paragraphs(each)]
    return Domain(name, documents)


def some_text(domain, labels, draw):
    """Mostly about the labels, as a user's text is, but some of it about anything."""
    chosen = [each for label in labels for each in draw.choices(domain.texts[label], k=60)]
    chosen += draw.choices(domain.held_out or domain.documents, k=round(len(chosen) * draw.random() ** 2))
    chosen = list({id(each): each for each in chosen}.values())
    draw.shuffle(chosen)
    return chosen[: np.cumsum([len(each.text) for each in chosen]).searchsorted(25_000) + 1]


class MadeUp(NamedTuple):
    """The entries of one label."""

    right: Sequence[str] = ()
    wrong: Sequence[str] = ()
    namesakes: Sequence[str] = ()
    """They stand for names of the label that the text uses otherwise, as it may `Swift` and `Ruby`."""


def made_up_list(domain, label, documents, is_short, draw):
    """If `is_short`, it is to be cut into lists such as people type: with nothing wrong, and all of use."""
    mentions = [(name_of(each, e), e.label) for each in documents for e in each.entities]
    present = list(dict.fromkeys(name for name, own in mentions if own == label))
    foreign = [name for name, own in mentions if own != label] or [""]
    size = 30 if is_short else round(np.exp(draw.uniform(2.3, 8)))
    found = draw.sample(present, min(len(present), size if is_short else round(size * draw.uniform(0.1, 1))))
    rest = (
        [] if is_short else draw.sample(domain.names[label], min(len(domain.names[label]), size - len(found)))
    )
    words, wrong, namesakes = ordinary_words(documents) or [""], [], []
    if len(found + rest) >= 15 and not is_short and draw.random() < NOISY:
        odds, of_words, by_use = draw.uniform(0.05, 0.7), draw.uniform(0.3, 1), draw.random() < 0.3
        others = [name for own, names in domain.names.items() if own != label for name in names[:100]]
        for count, ordinary, names in (
            (len(found) * draw.uniform(0.7, 2), words, foreign),
            (len(rest), domain.words, others),
        ):
            ordinary = ordinary if by_use else list(dict.fromkeys(ordinary))
            wrong += draw.choices(ordinary, k=round(count * odds * of_words))
            wrong += draw.choices(names, k=round(count * odds * (1 - of_words)))
    capitals = sum(name[:1].isupper() for name in found + rest) / max(len(found + rest), 1)
    if draw.random() < 0.5:
        wrong = [name.title() if name.islower() and draw.random() < capitals else name for name in wrong]
    parts = [word for name in foreign if " " in name for word in WORD.findall(name) if word.istitle()]
    plain = [word.title() for word in dict.fromkeys(words) if word.islower() and len(word) > 3]
    plain += 8 * [word for word in plain if word in domain.name_words]
    whole = [name for name in foreign if name.istitle() and " " not in name]
    shares = 0.4 * (capitals > 0.4), 0.2 if capitals > 0.4 else 0.08, 0.03 * (not is_short)
    for own, share in zip((plain, parts, whole), shares, strict=True):
        count = int(len(found) * share * 2 * draw.random() + draw.random())
        namesakes += draw.choices(own, k=count) if own else []
    if TERMS.match(label):  # A list has the singular.
        found = [re.sub(r"(?<=[^suie])s$", "", name) if draw.random() < 0.6 else name for name in found]
    return MadeUp(found + rest, wrong, namesakes if capitals > 0.4 else list(map(str.lower, namesakes)))


def sloppy(text):
    """As people type: a capital to begin with, and none for names."""
    return text[:1] + text[1:].lower()


def index_of(made, size, recase, draw):
    """Each label's entries in lists of `size`. The label of each is a number, a space and that label."""
    cut = []
    for label, parts in made.items():
        names = list(
            {name.lower(): recase(name) for part in parts[::-1] for name in part if name.strip()}.values()
        )
        draw.shuffle(names)
        cut += [(f"{at} {label}", names[at : at + size]) for at in range(0, len(names), size)]
    return lists.index_of(cut)


def trial(model, domain, real, draw):
    """The features of some matches, and whether each is right."""
    if domain.name == "fewnerd" and draw.random() < 0.1:
        label, index = draw.choice(list(real.items()))
        made, documents = {label: MadeUp()}, some_text(domain, [label], draw)
    else:
        choices, is_short, index = list(domain.texts), draw.random() < 0.3, None
        weights = [len(domain.texts[label]) ** 0.3 * (1.5 if TERMS.match(label) else 1) for label in choices]
        labels = list(dict.fromkeys(draw.choices(choices, weights, k=draw.choice([1, 1, 2, 3, 4]))))
        documents = some_text(domain, labels, draw)
        made = {label: made_up_list(domain, label, documents, is_short, draw) for label in labels}
    of_text = draw.choices([str, str.lower, sloppy, str.upper], [66, 26, 6, 2])[0]
    if index is None:
        weights = [60, 10 + 100 * (of_text is str.lower), 15, 5]
        of_list = draw.choices([str, str.lower, str.title, str.upper], weights)[0]
        index = index_of(made, draw.choice([1, 1, 2, 3, 5, 8]) if is_short else 10**6, of_list, draw)
    documents = [
        Document(of_text(d.text), d.entities) for d in documents if len(of_text(d.text)) == len(d.text)
    ]
    return cases_of_lists(model, documents, index, made, draw)


def cases_of_lists(model, documents, index, made, draw):
    tokens = tokenise([each.text for each in documents])
    opens = sentence_starts(tokens)
    policies = ListPolicies(Gazetteer([index]).snapshot(), model.metadata.channels, "variants")
    listed = match(tokens, opens, policies)
    if not (new := added_matches(listed.matches, policies.new_label, policies.sizes)):
        return None
    weigher = model.new_labels
    found = weigher.score(tokens, opens, new.spans())
    features = describe_matches(tokens, opens, found, new, profiles_of(policies, weigher), weigher.knowledge)
    labels = [policies.labels[number].partition(" ")[2] for number in new.labels]
    firsts = listed.first_listing(Spans(new.starts, new.ends, new.labels, features[:, 0]))
    strings = [
        next(policies.snapshot.entries(at)).name.lower() for at in listed.matches.places[firsts].tolist()
    ]
    truths = list(outcomes(documents, tokens, new, labels, strings, made))
    for label, entries in made.items():
        # A real namesake is as like the list's names as any of them. One that is drawn at random is not.
        own, drawn = (
            [at for at, each in enumerate(labels) if each == label],
            set(map(str.lower, entries.namesakes)),
        )
        if right := [at for at in own if truths[at]]:
            for at in (at for at in own if strings[at] in drawn):
                features[at, SIMILARITIES] = features[draw.choice(right), SIMILARITIES]
    uses, kept = Counter(), []
    for at in draw.sample(range(len(truths)), len(truths)):
        uses[use := (strings[at], truths[at])] += 1
        kept += [at] * (truths[at] is not None and uses[use] <= MOST_USES)
    return features[kept[:MOST_CASES]], np.array([truths[at] for at in kept[:MOST_CASES]], np.bool_)


def outcomes(documents, tokens, new, labels, strings, made):
    """For each match, whether it is right, or None where the corpus cannot tell or it does not matter."""
    everything = list({e.label: None for each in documents for e in each.entities})
    gold = align(documents, tokens, everything, range(0), range(0)).spans
    owner = np.full(len(tokens.keys), -1)
    for number, (start, end) in enumerate(zip(gold.starts, gold.ends, strict=True)):
        owner[start:end] = number
    entries = {label: [set(map(str.lower, part)) for part in parts] for label, parts in made.items()}
    rows = list(zip(new.starts.tolist(), new.ends.tolist(), labels, strict=True))
    matched = set(rows)
    for (start, end, label), string, same_case in zip(rows, strings, new.same_case, strict=True):
        is_right, is_wrong, is_namesake = (string in part for part in entries[label])
        is_term = TERMS.match(label) and (is_right or not (is_wrong or is_namesake))
        at = owner[start:end].max()
        low, high, own = gold.starts[at], gold.ends[at], everything[gold.labels[at]]
        if at < 0 and is_term:
            yield bool(is_right and CONCRETE.match(label)) or None
        elif at < 0:
            yield None if is_namesake and same_case else False
        elif (low, high) == (start, end):
            is_akin = own.partition("-")[0] == label.partition("-")[0] and not is_wrong
            yield (
                True
                if own == label or (is_right and label.startswith("class"))
                else None
                if is_akin or is_term
                else False
            )
        elif low <= start and end <= high and (low, high, own) in matched:
            yield None
        else:
            yield None if is_term and (TERMS.match(own) or own == label) else False


def fit_probes(domains, subwords, random):
    """Four logistic regressions, each of the words in one place of an entity against all words."""
    documents = [each for domain in domains for each in domain.documents[: 200 * SHARES[domain.name]]]
    tokens = tokenise([each.text for each in documents])
    labels = list({e.label: None for each in documents for e in each.entities})
    gold = align(documents, tokens, labels, range(0), range(0)).spans
    is_term = np.array([bool(TERMS.match(label)) for label in labels])[gold.labels]
    gold = gold.take(is_term | (random.random(len(is_term)) < 0.15))
    vectors, rows = word_vectors(tokens, np.arange(len(tokens.keys)), subwords)
    opens = np.r_[tokens.gaps == PARAGRAPH, True]
    places = gold.starts[~opens[gold.starts]] - 1, gold.starts, gold.ends - 1, gold.ends[~opens[gold.ends]]
    every = np.bincount(rows) ** 0.75

    def probe(place):
        own = np.bincount(rows[place], minlength=len(vectors)) / np.bincount(rows) * every
        return fit_logistic(vectors, own, every * own.sum() / every.sum(), 2.0)

    # Coarse, as the vectors are, so that their products are exact.
    return (np.rint(np.stack([probe(place)[:-1] for place in places], 1) * 64) / 64).astype(np.float32)


def _with_weights(model, weights):
    return FastModel(replace(model.data, arrays=model.data.arrays | weights.to_arrays()))


def collect(model, data):
    """The probes, and the features and outcome of every case."""
    domains = [read_domain(data, name) for name in SHARES]
    probes = fit_probes(domains, model.subwords, np.random.default_rng(0))
    model, draw = _with_weights(model, NewLabelWeights(probes, *new_adjuster(FEATURES))), Random(0)
    real = {
        label: lists.index_of([(f"0 {label}", lists.english(data, name))])
        for name, label in REAL_LISTS.items()
    }
    chosen = draw.choices(domains, list(SHARES.values()), k=TRIALS)
    parts = [part for domain in chosen if (part := trial(model, domain, real, draw))]
    return probes, *map(np.concatenate, zip(*parts, strict=True))


def fit_member(features, is_right, random):
    shares = np.where(is_right, RIGHT_KEPT, np.where(features[:, SAME_CASE], *WRONG_KEPT))
    kept = random.random(len(shares)) < shares
    rows = np.arange(kept.sum())
    even = Candidates(np.c_[rows, rows + 1], np.full((len(rows), 1), 0.5, np.float32))
    gold = Spans(rows, rows + 1, 0 * rows, even.probabilities[:, 0]).take(is_right[kept])
    cases = cases_of(Evidence(even, rows, 0 * rows, features[kept]), gold, np.zeros(len(rows), np.bool_))
    start = new_adjuster(FEATURES)
    return fit_adjuster(start._replace(hidden=random.permuted(start.hidden)), [cases], PULL, STEPS)


def fit_weights(probes, features, is_right):
    """The mean of several networks, which is one wider network. Each alone is erratic on unusual lists."""
    random = np.random.default_rng(0)
    hidden, output = zip(*(fit_member(features, is_right, random) for _ in range(MEMBERS)), strict=True)
    return NewLabelWeights(probes, np.concatenate(hidden, 1), np.concatenate(output) / MEMBERS)


def with_new_labels(tagger, data):
    probes, features, is_right = collect(tagger.model, data)
    log.info("Fitting the weights for new labels on %s matches", f"{len(is_right):,}")
    model = _with_weights(tagger.model, fit_weights(probes, features, is_right))
    return Tagger(model, tagger.names, tagger.options, tagger.workers, tagger.ranker)
