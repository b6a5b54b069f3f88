"""Make what every `fast` model is trained with: python scripts/build_tables.py DATA

That is the table of subword vectors, from the input embeddings of FacebookAI/xlm-roberta-base (MIT licence),
which it downloads, and a rescorer that knows how common words are but has learnt nothing yet. Run
scripts/pretrain.py next. Needs the `transformers` extra.
"""

import json
import sys
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors import safe_open

from namelore.core.arrays import write_arrays
from namelore.core.kernels import SEED, key_table, mix
from namelore.decode.candidates import Calibration
from namelore.features.subwords import LONGEST_PIECE, TABLE, WIDTH, pack_rows
from namelore.features.word_frequencies import WordFrequencies, as_levels, count_frequencies, highest
from namelore.formats.documents import read_texts
from namelore.rescoring import added_names, document
from namelore.rescoring.rescorer import GENERAL, Rescorer
from namelore.text.sentences import sentence_starts
from namelore.text.tokens import LOWER, tokenise
from namelore.training.neural.adjusters import new_adjuster
from namelore.training.raw import sample

SOURCE = "FacebookAI/xlm-roberta-base"
RAW = ("english", "en-wikinews", "en-wikipedia", "de-wikipedia", "fa-perdt", "zh-wikipedia")


def key_of(piece):
    key = SEED
    for character in piece:
        key = mix(key, ord(character))
    return key


def write_subwords(vocabulary):
    with safe_open(hf_hub_download(SOURCE, "model.safetensors"), "np") as weights:
        table = weights.get_tensor("roberta.embeddings.word_embeddings.weight")
    # Special pieces have a score of 0.
    kept = [row for row, (piece, score) in enumerate(vocabulary) if score and len(piece) <= LONGEST_PIECE]
    keys = np.array([key_of(vocabulary[row][0]) for row in kept])
    kept = np.array(kept)[np.argsort(keys)]

    rows = table[kept] - table[kept].mean(0)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    rows = rows @ np.linalg.eigh(rows.T @ rows)[1][:, -WIDTH:]
    arrays = key_table(np.sort(keys))._asdict() | {
        "scores": np.array([vocabulary[row][1] for row in kept], np.float32),
        "rows": pack_rows((rows - rows.mean(0)) / rows.std(0) ** 0.5),
    }
    write_arrays(TABLE, {}, arrays)


def frequencies_of_pieces(vocabulary):
    """A piece that is a whole word tells how common that word is, in any of a hundred languages."""
    words = [(piece[1:], score) for piece, score in vocabulary if piece[0] == "▁" and piece[1:].isalpha()]
    tokens = tokenise([word for word, _ in words])
    single = np.flatnonzero(np.diff(tokens.text_firsts) == 1)
    firsts, levels = tokens.text_firsts[single], np.zeros((len(single), 2), np.uint8)
    # The model gives each language a small share of its probability.
    scores = np.array([score for _, score in words])[single] + 1.5
    levels[np.arange(len(single)), (tokens.cases[firsts] > LOWER) * 1] = as_levels(scores)
    return WordFrequencies(tokens.keys[firsts], np.empty(0), levels)


def frequencies_of_text(path):
    tokens = tokenise(sample([each.text for each in read_texts(path)], 40_000_000, 0))
    return count_frequencies(tokens, sentence_starts(tokens), len(tokens.keys), 8)


def main():
    vocabulary = json.loads(Path(hf_hub_download(SOURCE, "tokenizer.json")).read_bytes())["model"]["vocab"]
    write_subwords(vocabulary)
    texts = [Path(sys.argv[1], "raw", f"{name}.jsonl.gz") for name in RAW]
    frequencies = highest([frequencies_of_pieces(vocabulary), *map(frequencies_of_text, texts)])
    adjusters = new_adjuster(added_names.FEATURES), new_adjuster(document.FEATURES)
    arrays = Rescorer(Calibration(), frequencies, np.empty(0, np.float32), *adjusters).to_arrays()
    write_arrays(GENERAL, {}, {name.partition(".")[2]: array for name, array in arrays.items()})


if __name__ == "__main__":
    main()
