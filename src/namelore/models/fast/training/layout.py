"""Making up the layout that corpora lack: ordinary spacing, wrapped lines, and text all in one case."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from namelore.core.kernels import Array, Flags, Ints
from namelore.core.settings import Chance
from namelore.features.matches import SAME_CASE
from namelore.text import languages
from namelore.text.tokens import (
    CASELESS,
    GLUED,
    INITIALS,
    LINE_BREAK,
    LOWER,
    PARAGRAPH,
    SPACE,
    TITLE,
    TWO_SPACES,
    UPPER,
)
from namelore.training.augmentation import Augmentation, Batch, Batcher
from namelore.training.dataset import Dataset

AS_WRITTEN, LOWER_CASE, UPPER_CASE, TITLE_CASE = range(4)
RECASINGS = (str, str.lower, str.upper, str.title)


@dataclass(frozen=True)
class LayoutAugmentation:
    """The section `[layout]` of a configuration. Each value is a share of the paragraphs in training."""

    made_up: Chance = 0.12
    """Made-up lists, tables, signatures, markup and the like, for each real sentence."""
    respace: Chance = 0.6
    """The share of tokenised paragraphs that are given ordinary spacing."""
    wrap: Chance = 0.15
    """The share of paragraphs that are wrapped into lines."""
    lower: Chance = 0.04
    """The share of paragraphs that are put in lower case."""
    upper: Chance = 0.02
    """The share of paragraphs that are put in capitals."""
    title: Chance = 0.015
    """The share of paragraphs in which every word gets a capital."""


class LayoutBatcher(Batcher):
    def __init__(self, dataset: Dataset, noise: Augmentation, shares: LayoutAugmentation, seed: int) -> None:
        super().__init__(dataset, noise, seed)
        self._shares, tokens = shares, dataset.tokens
        self._made_up = np.arange(*dataset.sentences.searchsorted([dataset.dev_end, dataset.made_up_end]))
        self._codes = tokens.codes[tokens.starts]
        hyphens = tokens.layout[: dataset.train_end][self._codes[: dataset.train_end] == ord("-")]
        self._splits_hyphens = (hyphens == GLUED).sum() < 0.1 * len(hyphens)

    def epoch(self, sentences: Ints, size: int) -> Iterator[Batch]:
        count = round(self._shares.made_up * len(sentences)) if len(self._made_up) else 0
        made_up = self._made_up[self.random.integers(max(len(self._made_up), 1), size=count)]
        return map(self._laid_out, super().epoch(np.r_[sentences, made_up], size))

    def _laid_out(self, batch: Batch) -> Batch:
        shares, paragraph = self._shares, np.cumsum(batch.opens) - 1
        spacing, wrapping, casing, widths = self.random.random((4, paragraph[-1] + 1))
        layout, is_real = batch.layout.copy(), batch.tokens < self.dataset.dev_end
        joins = np.flatnonzero(batch.opens_sentence & ~batch.opens)
        layout[joins] = self.random.choice([SPACE, LINE_BREAK, TWO_SPACES], len(joins), p=[0.8, 0.15, 0.05])

        codes = self._codes[batch.tokens]
        is_split = np.bincount(paragraph, (layout == SPACE) & np.isin(codes, (ord(","), ord(".")))) > 0
        layout[
            self._glued(batch, codes) & (layout == SPACE) & (is_split & (spacing < shares.respace))[paragraph]
        ] = GLUED
        lengths = (self.dataset.tokens.ends[batch.tokens] - self.dataset.tokens.starts[batch.tokens]) + 1
        lines = np.cumsum(lengths) // (22 + 65 * widths)[paragraph]
        is_wrapped = (np.diff(lines, prepend=0) != 0) & (wrapping < shares.wrap)[paragraph]
        layout[is_wrapped & (layout == SPACE) & is_real] = LINE_BREAK
        layout[batch.opens] = PARAGRAPH

        bounds = np.cumsum([shares.lower, shares.upper, shares.title])
        recasing = ((bounds.searchsorted(casing, "right") + 1) % len(RECASINGS))[paragraph]
        return self._recased(batch._replace(layout=layout), recasing, lengths - 1)

    def _glued(self, batch: Batch, codes: Array) -> Flags:
        """The tokens that have no space before them in ordinary text."""
        previous, is_digit = np.roll(codes, 1), (codes >= ord("0")) & (codes <= ord("9"))
        glued = np.isin(codes, languages.NO_SPACE_BEFORE) | np.isin(previous, languages.NO_SPACE_AFTER)
        glued |= is_digit & np.roll(is_digit, 2) & np.isin(previous, languages.WITHIN_NUMBERS)
        is_letter = self.dataset.tokens.ends[batch.tokens] - self.dataset.tokens.starts[batch.tokens] == 1
        glued |= is_letter & np.isin(previous, languages.APOSTROPHES)
        is_quote = codes == ord('"')
        closes = is_quote & (self.random.random(len(codes)) < 0.5)
        glued |= closes | np.roll(is_quote & ~closes, 1)
        if self._splits_hyphens:
            is_hyphen = (codes == ord("-")) & (self.random.random(len(codes)) < 0.95)
            glued |= is_hyphen | np.roll(is_hyphen, 1)
        return glued

    def _recased(self, batch: Batch, recasing: Ints, lengths: Ints) -> Batch:
        """Title case leaves alone the words that have a capital. A changed match loses its agreeing case."""
        cases = batch.cases
        recasing = np.where((recasing == TITLE_CASE) & (cases != LOWER), AS_WRITTEN, recasing)
        upper = np.where(lengths > 4, UPPER, INITIALS)
        new = np.where(
            cases == CASELESS, CASELESS, np.choose(recasing, np.broadcast_arrays(cases, LOWER, upper, TITLE))
        )
        matches = batch.matches
        is_changed = (new != cases)[matches.starts] & (
            matches.channels < self.dataset.channels.first_of_prior
        )
        matches = matches._replace(grades=np.where(is_changed, matches.grades & ~SAME_CASE, matches.grades))
        return batch._replace(cases=new.astype(np.uint8), recasing=recasing, matches=matches)
