"""Train the bundled English model: python scripts/train_english.py DATA [--teacher-words N]

Needs the `transformers` extra, and downloads the teacher. src/namelore/english/README.md is the model card.
"""

import argparse
import heapq
import logging
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from namelore import Document, Entity, ReadOptions, read_documents
from namelore.api.loading import BUNDLED
from namelore.core.kernels import key_table
from namelore.features.channels import Channels
from namelore.features.label_prior import Memory
from namelore.features.words import WordVectors, vectors_of
from namelore.formats.documents import read_texts
from namelore.gazetteer.index import build_index
from namelore.gazetteer.snapshot import Snapshot
from namelore.text.tokens import tokenise
from namelore.training import silver
from namelore.training.fit import fit
from namelore.training.inputs import Job
from namelore.training.neural.hub import load_pretrained
from namelore.training.raw import new_sentences
from namelore.training.vectors import learn_vectors
from namelore.training.weak.teacher import Classifier
from namelore.training.weak.teacher_cache import taught

TEACHER = "dslim/bert-base-NER"
LABELS = ("LOC", "ORG", "PER")
RENAMED = {"person": "PER", "location": "LOC", "corporation": "ORG", "group": "ORG"}
PIECE_DIMENSIONS = {str.lower: 32, str.title: 48}
# The memory of training names is left out, so that the model holds weights only.
CONFIG = {"features": 60_000, "noise": {"hide_memory": 1.0}}


def labelled(folder):
    """Every corpus in the folder but PUD, which is for testing, with our three labels."""
    for path in sorted(folder.iterdir()):
        for document in (
            () if path.name.startswith("pud") else read_documents(path, ReadOptions(skip_malformed=True))
        ):
            renamed = [
                Entity(e.start, e.end, e.text, RENAMED.get(e.label, e.label)) for e in document.entities
            ]
            yield Document(document.text, [entity for entity in renamed if entity.label in LABELS])


def for_teacher(texts, words):
    """The sentences that show the teacher the most new capitalised words for their length, best first."""
    sentences = [sentence for sentence in new_sentences(texts, []) if 8 <= len(sentence.split()) <= 45]
    capitalised = [set(re.findall(r"(?<=.)\b[A-Z]\w+", sentence)) for sentence in sentences]
    uses, shown = Counter(word for own in capitalised for word in own), Counter()

    def cost(number):
        gain = sum(uses[word] ** 0.3 / (1 + 3 * shown[word]) for word in sorted(capitalised[number]))
        return -gain / (len(sentences[number].split()) + 15)

    queue, chosen = sorted((cost(number), number) for number in range(len(sentences))), []
    while queue and words > 0:
        _, number = heapq.heappop(queue)
        if queue and cost(number) > queue[0][0]:
            heapq.heappush(queue, (cost(number), number))
        else:
            chosen.append(sentences[number])
            shown.update(capitalised[number])
            words -= len(sentences[number].split())
    return chosen


def with_word_pieces(vectors):
    """Join to the vectors the main components of the teacher's embeddings of each word's two casings."""
    model, tokenizer = load_pretrained(TEACHER, "AutoModel", "")
    table = model.get_input_embeddings().weight.detach().numpy()
    parts = [vectors]
    for casing, size in PIECE_DIMENSIONS.items():
        pieces = sorted(
            piece
            for piece in tokenizer.vocab
            if re.fullmatch("[A-Za-z]{2,}", piece) and casing(piece) == piece
        )
        rows, keys = table[tokenizer.convert_tokens_to_ids(pieces)], tokenise(pieces).keys
        rows = rows / np.linalg.norm(rows, axis=1, keepdims=True)
        rows -= rows.mean(0)
        rows = rows @ np.linalg.eigh(rows.T @ rows)[1][:, 1 - size :]
        values = np.c_[rows / rows.std(), np.full(len(rows), 2)].astype(np.float32)
        parts.append(WordVectors(*key_table(np.sort(keys)), values[np.argsort(keys)]))
    keys = np.unique(np.concatenate([part.keys for part in parts]))
    return WordVectors(*key_table(keys), np.hstack([vectors_of(keys, part) for part in parts]))


def first_job(data, teacher_words):
    """The job of learning from the corpora and the teacher, and the raw sentences that are left."""
    corpora = list(labelled(data / "english"))
    raw = [document.text for document in read_texts(data / "raw" / "english.jsonl.gz")]
    lessons = silver.under(
        LABELS, taught(for_teacher(raw, teacher_words), TEACHER, lambda: Classifier(TEACHER))
    )
    vectors = with_word_pieces(learn_vectors(raw + [document.text for document in corpora], 0))
    # Every tenth lesson is dev text. The rest count twice, being the closest to ordinary prose.
    train = corpora + 2 * [lesson for number, lesson in enumerate(lessons) if number % 10]
    job = Job(
        "fast",
        train,
        lessons[::10],
        Snapshot(),
        Channels(LABELS, ()),
        lang="en",
        config=CONFIG,
        vectors=vectors,
    )
    return job, new_sentences(raw, lessons)


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("data", type=Path, help="holds english/ and raw/english.jsonl.gz")
    options.add_argument("--teacher-words", type=int, default=100_000)
    options.add_argument("--output", type=Path, default=BUNDLED)
    given = options.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("namelore").setLevel(logging.INFO)
    job, raw = first_job(given.data, given.teacher_words)
    tagger = fit(replace(job, silver=silver.by_model(fit(job, ()), raw), seed=1), ())
    tagger.model.memory = Memory(build_index([]), 0)
    tagger.save(given.output)


if __name__ == "__main__":
    main()
