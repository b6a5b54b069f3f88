from itertools import combinations, product

import numpy as np

from namelore.models.papers.transition.system import SHIFT, ParserState, label_of, oracle, pad_actions

LABELS = 2


def crosses(one, other):
    return one[0] < other[0] < one[1] < other[1] or other[0] < one[0] < other[1] < one[1]


def every_forest(length):
    spans = sorted(combinations(range(length + 1), 2), key=lambda span: (span[0], -span[1]))
    for labels in product(range(-1, LABELS), repeat=len(spans)):
        forest = [(*span, label) for span, label in zip(spans, labels, strict=True) if label >= 0]
        if not any(crosses(*pair) for pair in combinations(forest, 2)):
            yield forest


def built(parser):
    forests = [[] for _ in parser.lengths]
    for at in zip(*parser.mentions(), strict=True):
        forests[at[1]].append((parser.starts[at], parser.ends[at], label_of(parser.actions[at], LABELS)))
    return [sorted(forest, key=lambda span: (span[0], -span[1])) for forest in forests]


def test_the_oracle_round_trips_every_forest_by_legal_actions():
    cases = [(length, forest) for length in (1, 2, 3, 4) for forest in every_forest(length)]
    sequences = [oracle(length, forest, LABELS) for length, forest in cases]
    assert all(len(actions) < 3 * length for actions, (length, _) in zip(sequences, cases, strict=True))
    parser = ParserState(np.array([length for length, _ in cases]), LABELS)
    for actions in pad_actions(sequences):
        assert parser.legal()[np.arange(len(cases)), actions].all()
        parser.apply(actions)
    assert not parser.running.any()
    assert built(parser) == [forest for _, forest in cases]


def test_a_long_mention_branches_left_through_temporary_nodes():
    unary_1, reduce_0, temporary_0 = 2, 3, 5
    wanted = [SHIFT, SHIFT, unary_1, SHIFT, temporary_0, SHIFT, reduce_0, SHIFT]
    assert oracle(5, [(1, 4, 0), (1, 2, 1)], LABELS) == wanted


def test_any_legal_actions_end_in_a_forest():
    random = np.random.default_rng(0)
    lengths = random.integers(1, 9, 300)
    parser = ParserState(lengths, LABELS)
    while parser.running.any():
        legal = parser.legal()
        parser.apply((random.random(legal.shape) * legal).argmax(1))
    forests = built(parser)
    assert sum(map(len, forests)) > 1000
    for length, forest in zip(lengths, forests, strict=True):
        assert all(0 <= start < end <= length for start, end, _ in forest)
        assert len({span[:2] for span in forest}) == len(forest)
        assert not any(crosses(*pair) for pair in combinations(forest, 2))
