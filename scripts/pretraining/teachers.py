"""English raw text, labelled by two open models: BERT for the names of news, and spaCy for other labels."""

import re

import torch

from namelore import Document, Entity
from namelore.formats.documents import read_texts
from namelore.training.raw import new_sentences, sample
from namelore.training.weak import teacher_cache
from namelore.training.weak.teacher import Classifier

BERT, SPACY = "dslim/bert-base-NER", "en_core_web_lg"
BERT_CHARACTERS = 2_000_000
_AMOUNT = re.compile(r"[$£€¥%]|\b(dollars|euros|yen|rupees|pounds|USD|per ?cent)\b")
_CURRENCY = re.compile(r"(\b[A-Z]{1,3} ?)?[$£€¥] ?$|\b(USD|EUR|GBP|Rs\.?) ?$")
_HEDGE = re.compile(
    r"((the|about|around|approximately|almost|nearly|over|under|only|just|some|an estimated|up to|"
    r"at least|more than|less than|as much as|early|late|last|next|this|between) )+",
    re.IGNORECASE,
)
_CALENDAR = re.compile(r"\b(1\d|20)\d\d|century|^(?!.*\b(day|week|month|year|decade)s?\b).*[A-Z][a-z]{2}")


def raw(data, name):
    return [document.text for document in read_texts(data / "raw" / f"{name}.jsonl.gz")]


def news(data):
    """Wikinews, and the articles of OneStopEnglish, which are the long records of their file."""
    return raw(data, "en-wikinews"), [text for text in raw(data, "english") if len(text) > 2000]


def by_bert(data):
    wikinews, articles = news(data)
    texts = wikinews + sample(articles, BERT_CHARACTERS - sum(map(len, wikinews)), 0)
    with torch.autocast("cpu", torch.bfloat16, torch.cpu.get_capabilities().get("avx512_bf16", False)):
        documents = teacher_cache.label_texts(texts, BERT, lambda: Classifier(BERT))
    for document in documents:
        document.entities = [
            Entity(e.start, e.end, "", e.label if e.score > 0.7 else "") for e in document.entities
        ]
    return documents


def by_spacy(data):
    """News, and sentences of Wikipedia that are rich in amounts. Dates are those that a calendar has."""
    import spacy

    wikinews, articles = news(data)
    sentences = new_sentences(sample(raw(data, "en-wikipedia"), 30_000_000, 0), [])
    amounts = sample([each for each in sentences if _AMOUNT.search(each)], 1_000_000, 0)
    texts = wikinews + sample(articles, 1_000_000, 0) + amounts + sample(sentences, 1_500_000, 0)
    tagged = spacy.load(SPACY, enable=["ner"]).pipe(texts, batch_size=32)
    return [
        Document(text, [each for span in doc.ents for each in _entity(span, text)])
        for text, doc in zip(texts, tagged, strict=True)
    ]


def _entity(span, text):
    """As people mark it: without a hedge or an article before it, and with its currency sign."""
    start = span.start_char
    if span.label_ in ("DATE", "MONEY", "PERCENT", "EVENT") and (hedge := _HEDGE.match(span.text)):
        start += hedge.end()
    if span.label_ == "MONEY":
        sign = _CURRENCY.search(text[max(start - 6, 0) : start])
        start -= len(sign[0]) if sign else 0
        if text[start : span.end_char].isdigit():  # Such as the number after a #.
            return
    if span.label_ != "DATE" or _CALENDAR.search(text[start : span.end_char]):
        yield Entity(start, span.end_char, "", span.label_)
