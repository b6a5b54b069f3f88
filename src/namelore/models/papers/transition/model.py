"""Tagging with the transition model: greedy shift-reduce over all rows of a padded batch at once."""

import numpy as np

from namelore.core.kernels import Floats, Ints
from namelore.decode.candidates import Candidates
from namelore.models.papers.transition.system import ParserState, action_count, label_of, oracle, pad_actions
from namelore.models.sentence.featuriser import Feed, Run
from namelore.models.sentence.model import SentenceModel
from namelore.models.sentence.padding import PaddedBatch

_CONTEXT = 6
"""Tokens that are on the stack already when a span is scored on request."""
_AT_ONCE = 512


def parse(run: Run, feed: Feed, padded: PaddedBatch, asked: Ints) -> Candidates:
    """The mentions of the greedy parse. A span's probability is that of the actions that build it.

    An asked span that the parse lacks is built by force under each label, after the mentions just before it.
    """
    encoded = run("network", feed)
    labels, rows = len(encoded["actions"]) // 3, np.arange(len(padded.lengths))
    parser, totals = _run_parser(run, encoded, rows, 0 * rows, padded.lengths, labels)
    steps, row = parser.mentions()
    spans = np.c_[parser.starts[steps, row], parser.ends[steps, row]] + (row * padded.width)[:, None]
    probabilities = np.zeros((len(spans), labels), np.float32)
    label = label_of(parser.actions[steps, row], labels)
    probabilities[np.arange(len(spans)), label] = np.exp(
        totals[steps, row] - totals[parser.firsts[steps, row], row]
    )

    parsed = np.c_[spans, label][np.lexsort((-spans[:, 1], spans[:, 0]))]
    size = max(_AT_ONCE // labels, 1)
    forced = [
        _score_forced(run, encoded, padded, asked[at : at + size], parsed, labels)
        for at in range(0, len(asked), size)
    ]
    spans, firsts = np.unique(np.r_[spans, asked], return_index=True, axis=0)
    return Candidates(spans, np.concatenate([probabilities, *forced])[firsts])


class TransitionModel(SentenceModel):
    decode = staticmethod(parse)


def _score_forced(
    run: Run, encoded: Feed, padded: PaddedBatch, spans: Ints, parsed: Ints, labels: int
) -> Floats:
    """`parsed` has rows of (start, end, label), in order of start and the longest first."""
    rows, starts = np.divmod(np.repeat(spans[:, 0], labels), padded.width)
    before = np.minimum(starts, _CONTEXT)
    lengths = before + np.repeat(spans[:, 1] - spans[:, 0], labels)
    sequences = []
    for (start, end), first in zip(spans.tolist(), (spans[:, 0] - before[::labels]).tolist(), strict=True):
        near = parsed[slice(*parsed[:, 0].searchsorted([first, start]))]
        earlier = (near[near[:, 1] <= start] - (first, first, 0)).tolist()
        sequences += [
            oracle(end - first, [*earlier, (start - first, end - first, label)], labels)
            for label in range(labels)
        ]
    actions = pad_actions(sequences)
    parser, totals = _run_parser(
        run, encoded, rows, starts - before, padded.lengths[rows] - starts + before, labels, actions
    )
    which, last = np.arange(len(rows)), np.count_nonzero(actions, 0) + lengths
    probabilities: Floats = np.exp(totals[last, which] - totals[parser.firsts[last, which], which])
    return probabilities.reshape(-1, labels)


def _run_parser(
    run: Run, encoded: Feed, rows: Ints, skipped: Ints, lengths: Ints, labels: int, forced: Ints | None = None
) -> tuple[ParserState, Floats]:
    """Parse from column `skipped` of some rows. Also return the summed log-probability after each step."""
    parser, which = ParserState(lengths, labels), np.arange(len(rows))
    leaves, buffers = encoded["leaves"], encoded["buffers"]
    shape = len(parser.actions) if forced is None else len(forced) + 1, len(rows)
    totals, logits = np.zeros(shape, np.float32), np.zeros((len(rows), action_count(labels)), np.float32)
    trees = np.zeros((*shape, leaves.shape[2]), np.float32)
    stacks = np.zeros((*shape, 2, buffers.shape[2]), np.float32)
    history = np.zeros((len(rows), 2, encoded["actions"].shape[1]), np.float32)
    for step in range(1, shape[0]):
        logits = np.where(parser.legal(), logits, -np.inf)
        actions = logits.argmax(1) if forced is None else forced[step - 1]
        totals[step] = totals[step - 1] + logits[which, actions] - np.logaddexp.reduce(logits, 1)
        parser.apply(actions)
        if not parser.running.any():
            break
        column = skipped + np.minimum(parser.shifted, lengths)
        inputs = {
            "action": actions,
            "leaf": leaves[rows, column - 1],
            "left": trees[parser.left[step], which],
            "right": trees[step - 1],
            "below": stacks[parser.below[step], which],
            "past": history,
            "buffer": buffers[rows, column],
        }
        output = run("step", inputs)
        trees[step], stacks[step] = output["tree"], output["stack"]
        history, logits = output["history"], output["logits"]
    return parser, totals
