"""A Hugging Face token classifier as a source of labels.

The classifier tags subword pieces. Each of our tokens takes the tag of the piece that it begins in, and the
tags are then read like those of any annotated file.
"""

import io
import logging
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import numpy as np
import torch

from namelore.core.document import Entity
from namelore.core.errors import NameloreError
from namelore.core.kernels import Floats, Ints
from namelore.formats.inputs.notes import HeldNotes
from namelore.formats.inputs.source import Input, Malformed
from namelore.formats.options import DEFAULTS
from namelore.formats.tokens.tags import OUTSIDE, TagReader, is_marked
from namelore.text.tokens import PARAGRAPH, tokenise
from namelore.training.neural.hub import first_line, load_pretrained

log = logging.getLogger(__name__)

_REMEDY = "Give --teacher a namelore model, or a Hugging Face token classifier such as dslim/bert-base-NER."
_LONGEST_WINDOW = 128
"""In pieces. Most classifiers learnt from single sentences, and do far worse on longer input."""
_WINDOWS_AT_ONCE = 16


class _Window(NamedTuple):
    """A stretch of one text's pieces that fits the model."""

    text: int
    ids: list[int]
    """With the special pieces around them."""
    kept: slice
    """The pieces whose tags are taken from this window. The others are only context."""
    target: slice
    """Where those pieces stand in the whole text."""


class Classifier:
    """Labels texts with a Hugging Face token classifier, given by name or folder."""

    def __init__(self, name: str) -> None:
        model, tokenizer, missing = load_pretrained(name, "AutoModelForTokenClassification", _REMEDY)
        if missing:
            raise NameloreError(
                f"{name}: is not a trained token classifier. It lacks weights such as {missing[-1]}, "
                f"so its labels would be random. {_REMEDY}"
            )
        self._name = name
        self._tags, self._reader = _read_tag_set(name, model.config.id2label)
        self._longest = _longest_input(model, tokenizer)
        self._padding = tokenizer.pad_token_id or 0
        self._tokenizer = tokenizer.backend_tokenizer
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self._tokenizer.encode_special_tokens = True  # A "[SEP]" in the text is text.
        self._model = model.to("cuda" if torch.cuda.is_available() else "cpu").eval()

    def __call__(self, texts: Sequence[str]) -> list[list[Entity]]:
        """The entities of each text. They cover whole tokens, and cross no blank line."""
        # The tokenizer refuses a lone surrogate. Its replacement is one character too, so offsets hold.
        encodings = self._tokenizer.encode_batch([text.encode(errors="replace").decode() for text in texts])
        return [
            list(self._entities(*each))
            for each in zip(texts, encodings, *self._predict(encodings), strict=True)
        ]

    def _predict(self, encodings: list[Any]) -> tuple[list[Ints], list[Floats]]:
        """For the pieces of each text, the number of the likeliest tag, and its probability."""
        numbers = [np.zeros(len(encoding), np.int64) for encoding in encodings]
        scores = [np.zeros(len(encoding), np.float32) for encoding in encodings]
        windows = [window for text, own in enumerate(encodings) for window in self._windows(text, own)]
        windows.sort(key=lambda window: len(window.ids))
        for first in range(0, len(windows), _WINDOWS_AT_ONCE):
            batch = windows[first : first + _WINDOWS_AT_ONCE]
            for window, rows in zip(batch, self._probabilities([own.ids for own in batch]), strict=True):
                numbers[window.text][window.target] = rows[window.kept].argmax(1)
                scores[window.text][window.target] = rows[window.kept].max(1)
        return numbers, scores

    def _windows(self, text: int, encoding: Any) -> Iterator[_Window]:
        """Overlapping windows. Each piece is tagged in one, with context on both sides of it."""
        ids, own = encoding.ids, _own_pieces(encoding)
        if not own:
            return
        opening, closing = ids[: own.start], ids[own.stop :]
        size = max(self._longest - len(opening) - len(closing), 1)
        margin, done = size // 8, own.start
        while done < own.stop:
            start = max(min(done - margin, own.stop - size), own.start)
            stop = min(start + size, own.stop)
            end = stop if stop == own.stop else stop - margin
            kept = slice(done - start + len(opening), end - start + len(opening))
            yield _Window(text, opening + ids[start:stop] + closing, kept, slice(done, end))
            done = end

    @torch.inference_mode()
    def _probabilities(self, rows: list[list[int]]) -> Floats:
        """Shape (window, piece, tag)."""
        ids = torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, rows)), True, -1).to(self._model.device)
        try:
            output = self._model(
                input_ids=ids.where(ids >= 0, self._padding), attention_mask=(ids >= 0).long()
            )
        except Exception as error:  # Each kind of model fails in a way of its own.
            raise NameloreError(
                f"{self._name}: cannot be run on text ({first_line(error)}). {_REMEDY}"
            ) from error
        return np.asarray(output.logits.float().softmax(-1).cpu())

    def _entities(self, text: str, encoding: Any, numbers: Ints, scores: Floats) -> Iterator[Entity]:
        tags = [self._tags[number] for number in numbers]
        tokens = tokenise([text])
        places = list(zip(tokens.starts.tolist(), tokens.ends.tolist(), strict=True))
        pieces = _deciding_pieces(text, encoding, tags, places)
        for first, beyond in pairwise([*np.flatnonzero(tokens.gaps == PARAGRAPH).tolist(), len(places)]):
            # A piece may hold several tokens, as in Chinese. Its tag is read once, for them all.
            covered = (token for token in range(first, beyond) if pieces[token] >= 0)
            groups = [[places[token] for token in own] for _, own in groupby(covered, pieces.__getitem__)]
            deciding = list(dict.fromkeys(piece for piece in pieces[first:beyond] if piece >= 0))
            for left, right, label in self._reader.spans([tags[piece] for piece in deciding]):
                start, end = _word_start(text, groups[left]), _word_end(text, groups[right - 1])
                yield Entity(start, end, text[start:end], label, float(scores[deciding[left:right]].mean()))


def _read_tag_set(name: str, names: dict[int, str]) -> tuple[list[str], TagReader]:
    """The model's tags in order of number, and a reader that has checked them."""
    tags = [str(names[number]).strip() for number in sorted(names)]
    if "O" not in map(str.upper, tags):
        raise NameloreError(f"{name}: does not tag names, for it has no tag O. {_REMEDY}")
    # Beside tags like B-PER, a model may have fillers for training, such as [PAD] and X.
    has_roles = any(map(is_marked, tags))
    if fillers := [tag for tag in tags if has_roles and not is_marked(tag) and tag not in OUTSIDE]:
        log.warning("%s: these tags are unlike its others, and are read as O: %s.", name, ", ".join(fillers))
    tags = ["O" if tag in fillers else tag for tag in tags]
    reader = TagReader(Input(name, io.BytesIO(), DEFAULTS, HeldNotes()))
    try:
        reader.spans(tags)
    except Malformed as error:
        raise NameloreError(f"{name}: {error}. Mend id2label in its config.json.") from None
    return tags, reader


def _longest_input(model: Any, tokenizer: Any) -> int:
    """The most pieces to read at once. Many tokenizers do not state the model's limit."""
    positions = getattr(model.config, "max_position_embeddings", None) or -1
    table = getattr(getattr(model.base_model, "embeddings", None), "position_embeddings", None)
    if (padding := getattr(table, "padding_idx", None)) is not None:
        positions -= padding + 1  # Models like RoBERTa count positions from after the padding's ID.
    return int(min(limit for limit in (positions, tokenizer.model_max_length, _LONGEST_WINDOW) if limit > 0))


def _own_pieces(encoding: Any) -> range:
    """The pieces that come from the text, between the special ones that the tokenizer puts around it."""
    own = [piece for piece, is_special in enumerate(encoding.special_tokens_mask) if not is_special]
    return range(own[0], own[-1] + 1) if own else range(0)


def _deciding_pieces(text: str, encoding: Any, tags: list[str], places: list[tuple[int, int]]) -> list[int]:
    """For each token, the first piece that overlaps it, or -1 if the tokenizer dropped its characters.

    A word may open with a piece that is only the mark for a space. Models that are trained on a word's first
    piece put its tag there, and others do not, so that piece decides only if its tag is not O.
    """
    offsets, words, spellings = encoding.offsets, encoding.word_ids, encoding.tokens
    own = _own_pieces(encoding)
    blank = {piece for piece in own if spellings[piece] == "▁" or not text[slice(*offsets[piece])].strip()}
    written = (piece for piece in own if piece not in blank)
    piece, deciding = next(written, -1), []
    for start, end in places:
        while piece >= 0 and offsets[piece][1] <= start:
            piece = next(written, -1)
        if piece < 0 or offsets[piece][0] >= end:
            deciding.append(-1)
        else:
            has_mark = piece - 1 in blank and words[piece - 1] == words[piece]
            deciding.append(piece - 1 if has_mark and tags[piece - 1] not in OUTSIDE else piece)
    return deciding


def _word_start(text: str, places: list[tuple[int, int]]) -> int:
    """Where a name begins among the tokens of one piece: after any punctuation that shares the piece."""
    return next((start for start, _ in places if not _is_punctuation(text[start])), places[0][0])


def _word_end(text: str, places: list[tuple[int, int]]) -> int:
    """Where a name ends among the tokens of one piece. Of the piece `.,` in `Inc.,` it takes the stop."""
    return next((end for start, end in reversed(places) if not _is_punctuation(text[start])), places[0][1])


def _is_punctuation(character: str) -> bool:
    return unicodedata.category(character).startswith("P")
