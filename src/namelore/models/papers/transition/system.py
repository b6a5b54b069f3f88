"""The shift-reduce system that builds a forest of nested mentions (Wang et al. 2018).

SHIFT moves the next token onto the stack, UNARY-X makes that token a mention, and REDUCE-X joins the top two
trees. A mention with more children branches to the left, through temporary nodes made by REDUCE-X*. A token
outside every mention stays on the stack as a tree of its own. A SHIFT past the last token ends the sentence.

Action 0 is SHIFT. Then come UNARY, REDUCE and temporary REDUCE, each with one action for each label.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from namelore.core.kernels import Flags, Ints

SHIFT, UNARY, REDUCE, TEMPORARY = range(4)


def action_count(labels: int) -> int:
    return 3 * labels + 1


def kind_of(actions: Ints, labels: int) -> Ints:
    return (actions + labels - 1) // labels


def label_of(actions: Ints, labels: int) -> Ints:
    return (actions - 1) % labels


def oracle(length: int, mentions: Iterable[Sequence[int]], labels: int) -> list[int]:
    """The actions that build some mentions, less the closing SHIFT.

    Mentions are (start, end, label), in order of start and the longest first. None may cross or repeat.
    """
    waiting, actions = list(mentions)[::-1], list[int]()
    opened: list[Sequence[int]] = []
    for token in range(length):
        actions.append(SHIFT)
        while waiting and waiting[-1][0] == token:
            opened.append(waiting.pop())
        top = token  # where the tree on top of the stack starts
        while opened:
            start, end, label = opened[-1]
            if end == token + 1:
                kind, top = UNARY if start == token else REDUCE, opened.pop()[0]
                actions.append(1 + (kind - 1) * labels + label)
                continue
            if start < top:
                actions.append(1 + (TEMPORARY - 1) * labels + label)
            break
    return actions


class ParserState:
    """The stacks of a batch of sentences. Each step pushes one tree, whose number is that of the step."""

    def __init__(self, lengths: Ints, labels: int) -> None:
        self.lengths, self.labels = lengths, labels
        self.steps = 0
        self.shifted, self.depths = np.zeros_like(lengths), np.zeros_like(lengths)
        shape = 3 * int(lengths.max()) + 2, len(lengths)
        self.actions, self.left, self.below, self.starts, self.ends, self.firsts = np.zeros(
            (6, *shape), np.int64
        )
        """(step, sentence). For each tree: the action that made it, its left child if it has two, the tree
        beneath it on the stack, its tokens, and the step of its first SHIFT. Step 0 is the empty stack."""
        self._rows = np.arange(len(lengths))
        self._kinds = kind_of(np.arange(action_count(labels)), labels)

    @property
    def running(self) -> Flags:
        return self.shifted <= self.lengths

    def legal(self) -> Flags:
        """(sentence, action). Only a bare token takes UNARY, and a temporary node is never a right child."""
        top = kind_of(self.actions[self.steps], self.labels)
        may = np.ones((len(top), 4), np.bool_)
        may[:, UNARY] = self.running & (self.depths > 0) & (top == SHIFT)
        may[:, REDUCE] = self.running & (self.depths > 1) & (top != TEMPORARY)
        may[:, TEMPORARY] = may[:, REDUCE] & (self.shifted < self.lengths)
        return may[:, self._kinds]

    def apply(self, actions: Ints) -> None:
        """Take one action in each sentence. One that has ended takes SHIFT."""
        top, new, rows = self.steps, self.steps + 1, self._rows
        popped = np.minimum(kind_of(actions, self.labels), 2)
        lowest = np.where(popped == 2, self.below[top], top)
        self.actions[new], self.left[new] = actions, lowest * (popped == 2)
        self.below[new] = np.where(popped, self.below[lowest, rows], top)
        self.starts[new] = np.where(popped, self.starts[lowest, rows], self.shifted)
        self.firsts[new] = np.where(popped, self.firsts[lowest, rows], new)
        self.ends[new] = self.shifted = self.shifted + (popped == 0)
        self.depths, self.steps = self.depths + 1 - popped, new

    def mentions(self) -> tuple[Ints, ...]:
        """The (steps, sentences) of the trees that are mentions."""
        kinds = kind_of(self.actions, self.labels)
        return np.nonzero((kinds == UNARY) | (kinds == REDUCE))


def pad_actions(sequences: Sequence[Sequence[int]]) -> Ints:
    """The oracle's sequences as (step, sentence), each closed and filled up with SHIFT."""
    actions = np.full((max(map(len, sequences)) + 1, len(sequences)), SHIFT)
    for sentence, sequence in enumerate(sequences):
        actions[: len(sequence), sentence] = sequence
    return actions
