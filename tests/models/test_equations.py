"""Each vectorised part against a plain loop over its equation."""

from itertools import product

import numpy as np
import pytest
import torch

from namelore import Document, Entity
from namelore.features.matches import ROWS_PER_CHANNEL, MatchFeatures
from namelore.models.papers.geann.training.fit import RegionLearner, RegionSettings
from namelore.models.papers.geann.training.gazetteer_fit import NameLearner
from namelore.models.papers.geann.training.gazetteer_network import GazetteerNetwork, GazetteerSettings
from namelore.models.papers.geann.training.network import RegionNetwork, RegionShape
from namelore.models.papers.hypergraph.training import HypergraphLearner, HypergraphSettings
from namelore.models.papers.lstm_crf.training import ChainLearner, ChainSettings
from namelore.models.papers.transition.model import TransitionModel
from namelore.models.papers.transition.system import REDUCE, SHIFT, TEMPORARY, UNARY, oracle
from namelore.models.papers.transition.training import TransitionLearner, TransitionSettings
from namelore.models.sentence.featuriser import Featuriser
from namelore.models.sentence.training.fit import NO_AUGMENTATION, padded_of
from namelore.models.sentence.training.graphs import as_arrays, as_tensors
from namelore.models.sentence.training.inputs import TokenInputs, WordCharEncoder, Words
from namelore.models.transformer.training.network import TokenScorer
from namelore.training.augmentation import Batcher
from namelore.training.dataset import build_dataset
from namelore.training.inputs import TrainingData, TrainOptions
from namelore.training.neural.loop import repeatable

SENTENCES = {
    "the Bank of New York rose": [(0, 5, 0), (3, 5, 1), (4, 5, 0)],
    "York": [(0, 1, 1)],
    "she saw pneumonoultramicroscopicsilicosis there": [(2, 3, 0)],
    "New York": [(0, 2, 1)],
}
LENGTHS = [len(sentence.split()) for sentence in SENTENCES]
WIDTH, LONGEST, LABELS = max(LENGTHS), 4, 2
SPANS = [
    (row, start, end)
    for row, length in enumerate(LENGTHS)
    for start in range(length)
    for end in range(start + 1, min(start + LONGEST, length) + 1)
]
WORDS = Words(embedding=5, letter=4, letter_hidden=3)


def close(found, wanted):
    torch.testing.assert_close(found, wanted, atol=2e-5, rtol=1e-4)


def scrambled(module):
    """Weights of which none is zero, so that no term can go missing unnoticed."""
    generator = torch.Generator().manual_seed(0)
    for weights in module.parameters():
        weights.data = torch.randn(weights.shape, generator=generator) * 0.4
    return module.eval()


@pytest.fixture(autouse=True)
def one_thread():
    with repeatable(0, 1):
        yield


@pytest.fixture(scope="module")
def dataset():
    documents = []
    for text, mentions in SENTENCES.items():
        starts = np.cumsum([0] + [len(word) + 1 for word in text.split()]).tolist()
        entities = [Entity(starts[start], starts[end] - 1, "", "AB"[label]) for start, end, label in mentions]
        documents.append(Document(text, entities))
    return build_dataset(TrainingData(("A", "B"), documents))


@pytest.fixture(scope="module")
def options():
    return TrainOptions()


@pytest.fixture(scope="module")
def batch(dataset):
    return Batcher(dataset, NO_AUGMENTATION, 0).plain(0, sum(LENGTHS))


@pytest.fixture(scope="module")
def padded(dataset, batch):
    return padded_of(batch, dataset)


@pytest.fixture
def words(padded):
    return scrambled(WordCharEncoder(WORDS, padded.tokens, np.arange(sum(LENGTHS))))


@pytest.fixture
def feed(words, padded):
    return as_tensors(words.vocabulary.feed(padded), "cpu")


def both_ways(lstm, vectors):
    """A BiLSTM over one unpadded sequence, as the rightward states and the leftward ones."""
    return lstm.rightward(vectors)[0], lstm.leftward(vectors.flip(0))[0].flip(0)


def test_a_word_is_its_embedding_and_the_last_states_over_its_letters(words, feed, padded):
    found, vocabulary = words(feed), words.vocabulary
    letter_row = dict(zip(map(chr, vocabulary.alphabet), vocabulary.letter_rows[1:].tolist(), strict=True))
    for row, sentence in enumerate(SENTENCES):
        for column, word in enumerate(sentence.split()):
            spelt = word if len(word) <= 20 else word[:10] + word[-10:]
            letters = words.letters(torch.tensor([letter_row.get(letter, 0) for letter in spelt]))
            rightward, leftward = both_ways(words.spelling, letters)
            embedding = 1 + vocabulary.keys.tolist().index(padded.tokens.keys[padded.places[row, column]])
            close(found[row, column], torch.cat([rightward[-1], leftward[0], words.embeddings[embedding]]))


@pytest.mark.parametrize(("attention", "utterance"), [(False, 0), (True, 0), (True, 3)])
def test_equations_1_to_3(words, feed, attention, utterance):
    shape = RegionShape(hidden=4, region=5, classifier=6, attention=attention)
    network = scrambled(RegionNetwork(TokenInputs(words, 0, 0, 0.5), shape, LABELS, LONGEST, utterance))
    feed["utterances"] = torch.rand(len(LENGTHS) * WIDTH, LONGEST, utterance)
    found, inputs, region = network(feed)["logs"], words(feed), network.region
    mlp = torch.cat([region.first.weight, region.mean.weight, region.last.weight], 1)
    for row, start, end in SPANS:
        at = row * WIDTH + start, end - start - 1
        h = torch.cat(both_ways(network.context, inputs[row, : LENGTHS[row]]), 1)
        s = (mlp @ torch.cat([h[start], h[start:end].mean(0), h[end - 1]]) + region.first.bias).relu()
        s, classifier = torch.cat([s, feed["utterances"][at]]), network.hidden.weight
        if attention:
            bilinear, linear = network.attention.bilinear.weight, network.attention.linear
            outside = [h[k] for k in range(LENGTHS[row]) if not start <= k < end]
            weights = [torch.tanh(s @ bilinear @ h_k + linear(h_k)).exp() for h_k in outside]
            terms = (weight / sum(weights) * h_k for weight, h_k in zip(weights, outside, strict=True))
            s = torch.cat([s, sum(terms, torch.zeros(8))])
            classifier = torch.cat([classifier, network.attention.read.weight], 1)
        close(found[at], network.output((classifier @ s + network.hidden.bias).relu()).log_softmax(0))


def test_the_token_scorer_multiplies_its_decisions():
    scorer, cells = scrambled(TokenScorer(5, LABELS)), torch.randn(len(LENGTHS) * WIDTH, 5)
    found = scorer(cells, LONGEST).exp()
    for row, start, end in SPANS:
        own = cells[row * WIDTH + start : row * WIDTH + end]
        starts, goes_on, stops = scorer.boundaries(own).sigmoid().T
        is_name = starts[0] * goes_on[:-1].prod() * stops[-1]
        wanted = torch.cat([is_name * scorer.labels(own.mean(0)).softmax(0), 1 - is_name[None]])
        torch.testing.assert_close(found[row * WIDTH + start, end - start - 1], wanted, atol=2e-4, rtol=0)


def utterance_of(network, vectors):
    rightward, leftward = both_ways(network.reader, vectors)
    u = network.rightward(torch.cat([rightward[0], rightward.mean(0), rightward[-1]]))
    return (u + network.leftward(torch.cat([leftward[-1], leftward.mean(0), leftward[0]]))).relu()


def test_every_span_gets_the_vector_of_its_string_alone(words, feed):
    network = scrambled(GazetteerNetwork(words, GazetteerSettings(hidden=4, utterance=7), 3))
    found, inputs = network.of_every_span(feed, LONGEST), words(feed)
    for row, start, end in SPANS:
        close(found[row * WIDTH + start, end - start - 1], utterance_of(network, inputs[row, start:end]))


def test_equations_4_and_5(dataset, batch, padded):
    targets = np.array([[1, 0, 0], [1, 1, 0], [0, 0, 0], [0, 1, 1]], np.float32)
    learner = scrambled(NameLearner(dataset, targets, GazetteerSettings(WORDS, hidden=4, utterance=7)))
    network, wanted = learner.network, 0
    feed = as_tensors(network.words.vocabulary.feed(padded), "cpu")
    for row, g in enumerate(torch.from_numpy(targets)):
        chances = network.output(utterance_of(network, network.words(feed)[row, : LENGTHS[row]])).sigmoid()
        close(network(feed)["chances"][row], chances)
        wanted -= (g * chances.log() + (1 - g) * (1 - chances).log()).sum()
    close(learner.loss(batch), wanted)


def test_marks_go_to_the_tokens_and_the_span_of_each_match(words, padded):
    # Over tokens 3 to 8 of the run, the second match crosses sentences and is left out.
    evidence = MatchFeatures(*map(np.array, ([0, 3, 11], [5, 8, 13], [0, 0, 1], [2, 2, 7])))
    feed = Featuriser(words.vocabulary, LONGEST, True).feed(None, padded, evidence)
    base, cell = ROWS_PER_CHANNEL, 3 * WIDTH
    wanted = [[0, 1], [1, 0], [2, 0], [3, 0], [4, 2], [cell, base + 1], [cell + 1, base + 2]]
    wanted += [[token, 4 + 2] for token in range(5)] + [[cell, base + 4 + 7], [cell + 1, base + 4 + 7]]
    assert sorted(feed["token_marks"].tolist()) == sorted(wanted)
    assert feed["span_marks"].tolist() == [[cell * LONGEST + 1, base + 4 + 7]]


def same_loss(learner, batch, wanted):
    """In value and in every gradient."""
    found, weights = learner.loss(batch), list(learner.parameters())
    close(found, wanted)
    gradients = (torch.autograd.grad(loss, weights, materialize_grads=True) for loss in (found, wanted))
    torch.testing.assert_close(*gradients, atol=2e-4, rtol=1e-3)


def outputs(learner, padded):
    return learner.run("network", learner.featuriser.words.feed(padded))


@pytest.mark.parametrize("unknown", [[], [0, 5, 8]])
def test_the_span_loss_is_cross_entropy_over_the_spans_that_are_known(
    options, dataset, batch, padded, unknown
):
    learner = scrambled(RegionLearner(options, dataset, RegionSettings(LONGEST, words=WORDS)))
    logs, firsts, wanted = outputs(learner, padded)["logs"], np.cumsum([0, *LENGTHS]), 0
    for row, start, end in SPANS:
        label = {mention[:2]: mention[2] for mention in list(SENTENCES.values())[row]}.get(
            (start, end), LABELS
        )
        if label < LABELS or not any(start <= token - firsts[row] < end for token in unknown):
            wanted -= logs[row * WIDTH + start, end - start - 1, label]
    same_loss(learner, batch._replace(unknown=np.isin(np.arange(firsts[-1]), unknown)), wanted)


def test_the_chain_loss_is_that_of_the_forward_algorithm_on_the_outer_names(options, dataset, batch, padded):
    learner = scrambled(ChainLearner(options, dataset, ChainSettings(words=WORDS, hidden=4)))
    emissions, weights = outputs(learner, padded).values()
    allowed = [(a, b) for a, b in product(range(5), repeat=2) if b in (0, 1, 3) or a in (b - 1, b)]
    moves = torch.full((5, 5), -1e4).index_put(tuple(torch.tensor(allowed).T), weights)
    wanted = 0
    for row, tags in enumerate([[1, 2, 2, 2, 2, 0], [3], [0, 0, 1, 0], [3, 4]]):
        scores = emissions[row * WIDTH :]
        alpha = moves[0] + scores[0]
        for token in range(1, len(tags)):
            alpha = (alpha[:, None] + moves).logsumexp(0) + scores[token]
        wanted += (
            alpha.logsumexp(0) - moves[[0, *tags[:-1]], tags].sum() - scores[range(len(tags)), tags].sum()
        )
    same_loss(learner, batch, wanted)


def test_the_hypergraph_loss_is_the_softmax_margin_over_every_set_of_widths(options, dataset, batch, padded):
    settings = HypergraphSettings(LONGEST, words=WORDS, hidden=4, span_hidden=3)
    learner = scrambled(HypergraphLearner(options, dataset, settings))
    network, wanted = learner.graphs["network"], 0
    inputs = network.inputs(as_tensors(learner.featuriser.words.feed(padded), "cpu"))
    for row, mentions in enumerate(SENTENCES.values()):
        h = torch.cat(both_ways(network.context, inputs[row, : LENGTHS[row]]), 1)
        for start, label in product(range(LENGTHS[row]), range(LABELS)):
            ends, parts = range(start + 1, min(start + LONGEST, LENGTHS[row]) + 1), {}
            for end in ends:
                rightward, leftward = both_ways(network.spans, network.narrow(h[start:end]))
                parts[end] = network.score(torch.cat([rightward[-1], leftward[0]])).view(3, LABELS)[:, label]
            gold, totals = [end for end in ends if (start, end, label) in mentions], []
            for flags in product((False, True), repeat=len(ends)):
                chosen = [end for end, flag in zip(ends, flags, strict=True) if flag]
                total = network.open(h[start])[label] * bool(chosen) + sum(parts[end][0] for end in chosen)
                total += sum(
                    parts[end][1] + parts[end + 1][2] for end in range(start + 1, max(chosen, default=0))
                )
                if bool(chosen) != bool(gold):
                    total += settings.miss if gold else settings.false_alarm
                totals.append(total)
                wanted -= total * (chosen == gold)
            wanted += torch.stack(totals).logsumexp(0)
    same_loss(learner, batch, wanted)


@pytest.fixture
def parser(options, dataset):
    settings = TransitionSettings(words=WORDS, tree=4, hidden=5, history=3)
    return scrambled(TransitionLearner(options, dataset, settings))


def parse(parser, padded, row, choose):
    """A stack LSTM on a Python list. Return each action's log-chance, and the mentions with their steps."""
    reader, parser_step, length = parser.graphs["network"], parser.parser_step, LENGTHS[row]
    inputs = reader.inputs(as_tensors(parser.featuriser.words.feed(padded), "cpu"))[row, :length]
    stack, history, shifted, action, logs, mentions = [], None, 0, SHIFT, [torch.zeros(())], {}
    kinds = [SHIFT] + [kind for kind in (UNARY, REDUCE, TEMPORARY) for _ in range(LABELS)]
    while action != SHIFT or shifted < length:
        kind = kinds[action]
        if kind == SHIFT:
            tree, origin, shifted = reader.leaf(inputs[shifted]).tanh(), (shifted, len(logs)), shifted + 1
        else:
            right, _, origin = stack.pop()
            left, _, origin = (torch.zeros(4), None, origin) if kind == UNARY else stack.pop()
            tree = parser_step.composers(torch.cat([left, right])).view(-1, 4)[action - 1].tanh()
            if kind != TEMPORARY:
                mentions[origin[0], shifted, (action - 1) % LABELS] = sum(logs[origin[1] :]).exp().item()
        stack.append((tree, parser_step.stack(tree, stack[-1][1] if stack else None), origin))
        recent, history = parser_step.history(parser_step.actions(torch.tensor([action])), history)
        buffer = reader.buffer(inputs[shifted:].flip(0))[0][-1] if shifted < length else torch.zeros(5)
        joins = len(stack) > 1 and kind != TEMPORARY
        legal = torch.tensor([True, kind == SHIFT, joins, joins and shifted < length])[kinds]
        logits = parser_step.output(torch.cat([buffer, stack[-1][1][0], recent[0]])).masked_fill(
            ~legal, -torch.inf
        )
        action = choose(len(logs), logits)
        logs.append(logits.log_softmax(0)[action])
    return logs, mentions


def forced(row, mentions):
    actions = [*oracle(LENGTHS[row], mentions, LABELS), SHIFT]
    return lambda step, logits: actions[step]


def test_the_transition_loss_is_that_of_a_plain_stack(parser, batch, padded):
    walks = (parse(parser, padded, row, forced(row, gold)) for row, gold in enumerate(SENTENCES.values()))
    same_loss(parser, batch, -sum(sum(logs) for logs, _ in walks))


def test_greedy_parsing_and_asked_spans_follow_a_plain_stack(parser, padded):
    asked, wanted = [(0, 1, 4), (0, 2, 5), (2, 1, 3), (2, 3, 4)], {}
    parsed = [
        parse(parser, padded, row, lambda _, logits: int(logits.argmax()))[1] for row in range(len(LENGTHS))
    ]
    for (row, start, end), label in product(asked, range(LABELS)):
        earlier = sorted(
            (each for each in parsed[row] if each[1] <= start), key=lambda each: (each[0], -each[1])
        )
        mentions = parse(parser, padded, row, forced(row, [*earlier, (start, end, label)]))[1]
        wanted.setdefault((row * WIDTH + start, row * WIDTH + end), [0, 0])[label] = mentions[
            start, end, label
        ]
    cells = np.array(list(wanted))
    for row, mentions in enumerate(parsed):
        for (start, end, label), chance in mentions.items():
            wanted[row * WIDTH + start, row * WIDTH + end] = [
                chance * (label == each) for each in range(LABELS)
            ]
    assert len(wanted) > len(asked)

    def run(stage, feed):
        return as_arrays(parser.run(stage, feed))

    spans, chances = TransitionModel.decode(run, parser.featuriser.words.feed(padded), padded, cells)
    assert list(map(tuple, spans.tolist())) == sorted(wanted)
    np.testing.assert_allclose(chances, [wanted[span] for span in sorted(wanted)], atol=1e-5)
