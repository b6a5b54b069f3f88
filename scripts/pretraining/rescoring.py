"""Fitting the bundled model's rescorer and threshold, on documents that its network has not learnt from.

The lists are simulated ones of every size, and the real ones of names/. So that the weights suit other
models too, a model of job postings, whose names are ordinary words, gives cases of its own.
"""

import re
from collections import Counter, defaultdict
from dataclasses import replace
from random import Random

import numpy as np

import namelore
from namelore import Document, Entity
from namelore.decode.spans import NO_SPANS
from namelore.features.matches import MatchFeatures
from namelore.gazetteer.live import Gazetteer
from namelore.models.fast.model import FastModel
from namelore.models.fast.training.second_pass import Excerpt, cases_of_list, simulated_cases
from namelore.pipeline.decode import DecodeOptions
from namelore.pipeline.tagger import Tagger
from namelore.rescoring import added_names, document
from namelore.training.calibration import calibrate_candidates, tune
from namelore.training.dataset import build_dataset
from namelore.training.inputs import TrainingData
from namelore.training.made_up import joined
from namelore.training.neural.adjusters import Cases, cases_of, fit_adjuster, new_adjuster
from namelore.training.simulated_lists import SIZES

from . import lists
from .corpora import LABELS, SHOWN, WHOLE_DOCUMENTS, read

WORD = re.compile(r"([^\W\d_]{3,})")
NOTHING = MatchFeatures(*np.empty((4, 0), np.int64))


class Trial:
    """A model's first pass over some labelled documents, which have only these of its labels."""

    def __init__(self, model, documents, labels, calibration=None):
        self.model, self.is_shown = model, np.isin(model.labels, labels)
        dataset = build_dataset(TrainingData(model.labels, [], documents), with_prior=False)
        self.dataset = replace(dataset, tuning=np.array([[0, dataset.dev_end]]))
        gold = dataset.gold
        self.text = Excerpt(dataset.tokens, dataset.opens_sentence, gold.spans, gold.unknown, NOTHING)
        calibration = calibration or calibrate_candidates(
            self.dataset, lambda *_: self.raw(NO_SPANS).restricted(self.is_shown)
        )
        self.rescorer = model.rescorer._replace(calibration=calibration)

    def raw(self, asked):
        tokens, opens_sentence = self.text[:2]
        return self.model.score(
            tokens, opens_sentence, self.model.label_prior.match(tokens, opens_sentence), asked
        )

    def score(self, asked):
        return self.rescorer.calibrated(self.raw(asked))

    def document_cases(self):
        tokens, opens_sentence, gold, unknown, _ = self.text
        evidence = document.document_evidence(
            tokens, opens_sentence, self.score(NO_SPANS).restricted(self.is_shown), self.rescorer.frequencies
        )
        return cases_of(evidence, gold, unknown)


def settled(model, corpus):
    """A corpus's documents under the shown labels. Where a label may mean several, the model chooses."""
    tagger = Tagger(model, Gazetteer(), DecodeOptions("flat", 0.3))
    for each, found in zip(corpus.documents, tagger.pipe(corpus.documents), strict=True):
        chosen, entities = {(e.start, e.end): e.label for e in found.entities}, []
        for e in each.entities:
            meanings = corpus.meaning(e.label) if e.label else [""]
            label = chosen[e.start, e.end] if chosen.get((e.start, e.end)) in meanings else meanings[0]
            entities += [Entity(e.start, e.end, "", label)] * (label in (*SHOWN, ""))
        yield Document(each.text, entities)


def recased(documents, change):
    return [Document(change(d.text), d.entities) for d in documents if len(change(d.text)) == len(d.text)]


def renamed(documents, data):
    """The documents as if they were about unknown people and firms.

    The rare words of their names are replaced, each by the same word throughout a document. Most of the new
    words are from names of any label, and the rest are ordinary words.
    """
    draw, spread = Random(0), Counter(word for each in documents for word in set(WORD.findall(each.text)))
    names = [name for own in lists.names_by_label(data).values() for name in draw.sample(own, 3_000)]
    choices = [word for name in names for word in WORD.findall(name) if word.istitle() and word not in spread]
    common = [word.title() for word, count in spread.items() if word.islower() and count > 4]
    choices += draw.choices(common, k=len(choices) // 4)
    for each in documents:
        new, pieces, reached = defaultdict(lambda: draw.choice(choices)), [], 0
        for e in each.entities:
            parts = WORD.split(each.text[e.start : e.end])
            name = "".join(new[part] if part.istitle() and 0 < spread[part] <= 4 else part for part in parts)
            pieces += [each.text[reached : e.start], Document(name, [Entity(0, len(name), "", e.label)])]
            reached = e.end
        yield joined([*pieces, each.text[reached:]])


def real_lists(data):
    """Indexes whose labels are numbers among LABELS."""
    english = [(label, lists.english(data, name)) for name, label in lists.ENGLISH.items() if label in SHOWN]
    cities = [(name, count) for name, kind, count in lists.world(data, "geonames") if kind == "city"]
    own = [
        english,
        [("LOC", [name for name, _ in cities])],
        [("LOC", [name for name, count in cities if count > 50_000])],
        [("ORG", lists.english(data, "wikidata-companynames"))],
        [("PER", [name.title() for name, _, count in lists.world(data, "given") if count > 30])],
    ]
    return [lists.index_of((str(LABELS.index(label)), names) for label, names in each) for each in own]


def sampled(cases, most, random):
    kept = random.permutation(len(cases.right))[:most]
    return Cases(*(column[kept] for column in cases))


def a_vote():
    """Where the document's weights start: a label gains by its share among the other mentions and the longer
    names. The held-out text is too like the training text to teach all of that from nothing.
    """
    hidden, output = adjuster = new_adjuster(document.FEATURES)
    hidden[:, :2], hidden[-1, :2], output[:2] = 0, 10, (1, -1)  # The first unit less the second is linear.
    hidden[[3, 4, 6, 10, 11, 12], 0] = 2.0, -0.8, -1.0, 2.0, 3.0, -1.2
    return adjuster


def _with_arrays(tagger, rescorer, **changes):
    data = tagger.model.data
    metadata = replace(data.metadata, **changes)
    model = FastModel(replace(data, metadata=metadata, arrays=data.arrays | rescorer.to_arrays()))
    return Tagger(model, tagger.names, DecodeOptions("flat", metadata.threshold), 1)


def _documents(model, held_out):
    return [each for corpus in held_out if corpus.name in WHOLE_DOCUMENTS for each in settled(model, corpus)]


def with_document_context(tagger, held_out):
    """For the first model, which only labels raw text."""
    trial = Trial(tagger.model, _documents(tagger.model, held_out), SHOWN)
    adjuster = fit_adjuster(new_adjuster(document.FEATURES), [trial.document_cases()], 40.0, 60)
    return _with_arrays(tagger, trial.rescorer._replace(document=adjuster))


def with_rescorer(tagger, held_out, data, work):
    model, random, postings = tagger.model, np.random.default_rng(0), data / "open" / "skillspan"
    documents = _documents(model, held_out)
    plain = Trial(model, documents, SHOWN)
    lower = Trial(model, recased(documents[::2], str.lower), SHOWN, plain.rescorer.calibration)
    upper = Trial(model, recased(documents[1::6], str.upper), SHOWN, plain.rescorer.calibration)
    if not (work / "skills").exists():
        namelore.train(postings / "train.jsonl.gz", start="none", output=work / "skills")
    other = namelore.load(work / "skills").model
    skills = Trial(other, read([postings / "dev.jsonl.gz", postings / "test.jsonl.gz"]), other.labels)

    unseen = Trial(model, list(renamed(documents, data)), SHOWN, plain.rescorer.calibration)

    trials = plain, unseen, lower, upper, skills
    real = [
        cases_of_list(plain.text, plain.rescorer, plain.score, index, plain.is_shown)
        for index in real_lists(data)
    ]
    made_up = [simulated_cases(t.text, t.rescorer, t.score, SIZES, random, t.is_shown) for t in trials]
    cases = [sampled(each, 30_000, random) for each in real]
    for own in made_up:  # The real lists say more about large ones.
        cases += [
            sampled(c, 1_000 if size > 10_000 else 5_000, random) for size, c in zip(SIZES, own, strict=True)
        ]
    in_documents = [trial.document_cases() for trial in trials if trial is not unseen]
    rescorer = plain.rescorer._replace(
        lists=fit_adjuster(new_adjuster(added_names.FEATURES), cases, 10.0, 120),
        document=fit_adjuster(a_vote(), in_documents, 300.0, 60),
    )
    tuned = tune(
        plain.dataset, lambda *_: rescorer(*plain.text[:2], plain.raw(NO_SPANS), None, plain.is_shown)
    )
    channels = replace(model.metadata.channels, hidden=tuple(label for label in LABELS if label not in SHOWN))
    return _with_arrays(
        tagger,
        rescorer,
        channels=channels,
        variants=True,
        calibration=tuned.calibration,
        threshold=tuned.threshold,
    )
