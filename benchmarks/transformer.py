"""`--arch transformer` with few labels, against plain token classification with the same encoder.

Each side has one thread, bfloat16 where the processor has it, the training split and no dev text.
"""

import re
import time
from functools import partial
from itertools import product

import corpora
import fingerprints
import torch
import transformers

import namelore
from namelore.models.sentence.training.encoder import ENGLISH, has_bfloat16

EPOCHS, SENTENCES, RATE = 10, 8, 1e-4


def words_of(document):
    return list(re.finditer(r"\S+", document.text))


def tags_of(document):
    """The BIO tag of each word."""
    tags = {
        word.start(): f"{'B' if word.start() == entity.start else 'I'}-{entity.label}"
        for word in words_of(document)
        for entity in document.entities
        if entity.start <= word.start() < entity.end
    }
    return [tags.get(word.start(), "O") for word in words_of(document)]


def spans_of(document, tags):
    """[start, end, label] of each entity. An I tag that continues nothing is dropped."""
    spans, label = [], None
    for word, tag in zip(words_of(document), tags, strict=True):
        if tag.startswith("B-"):
            spans.append([*word.span(), label := tag[2:]])
        elif tag[2:] == label:
            spans[-1][1] = word.end()
        else:
            label = None
    return spans


class TokenClassifier:
    """A linear layer on each word's first piece (Devlin et al. 2019), fine-tuned in the usual way."""

    def __init__(self, encoder, documents, seed):
        torch.manual_seed(seed)
        self.tags = sorted({tag for document in documents for tag in tags_of(document)})
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(encoder)
        self.model = transformers.AutoModelForTokenClassification.from_pretrained(
            encoder, num_labels=len(self.tags)
        ).train()
        batches = torch.utils.data.DataLoader(documents, SENTENCES, shuffle=True, collate_fn=list)
        optimiser = torch.optim.AdamW(self.model.parameters(), RATE, fused=True)
        steps = EPOCHS * len(batches)
        schedule = transformers.get_linear_schedule_with_warmup(optimiser, steps // 10, steps)
        for batch in (batch for _ in range(EPOCHS) for batch in batches):
            wanted = torch.tensor([self.tags.index(tag) for each in batch for tag in tags_of(each)])
            torch.nn.functional.cross_entropy(torch.cat(self.logits(batch)), wanted).backward()
            torch.nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)
            optimiser.step()
            schedule.step()
            optimiser.zero_grad()
        self.model.eval()

    def logits(self, batch):
        """For each document, (word, tag)."""
        words = [[word[0] for word in words_of(document)] for document in batch]
        pieces = self.tokenizer(words, is_split_into_words=True, padding=True, return_tensors="pt")
        with torch.autocast("cpu", torch.bfloat16, has_bfloat16(torch.device("cpu"))):
            logits = self.model(**pieces).logits.float()
        return [
            logits[row, [pieces.word_to_tokens(row, word).start for word in range(len(own))]]
            for row, own in enumerate(words)
        ]

    @torch.no_grad()
    def marked(self, documents):
        """Every entity that it finds, in the form of `corpora.marked`."""
        order = sorted(range(len(documents)), key=lambda number: len(documents[number].text))
        return {
            (number, *span)
            for numbers in torch.utils.data.BatchSampler(order, 2 * SENTENCES, drop_last=False)
            for number, logits in zip(numbers, self.logits([documents[at] for at in numbers]), strict=True)
            for span in spans_of(documents[number], [self.tags[tag] for tag in logits.argmax(1)])
        }


def measure(system, given, corpus, seed):
    train, scored = (corpora.read(given.data / "measure", corpus, split) for split in ("train", given.split))
    began = time.process_time()
    if system == "plain":
        model = TokenClassifier(given.encoder, train, seed)
    else:
        config = {"schedule": {"threads": 1}}
        model = namelore.train(train, arch="transformer", encoder=given.encoder, seed=seed, config=config)
    seconds = time.process_time() - began
    found = model.marked(scored) if system == "plain" else corpora.marked(model.pipe(scored))
    return [*corpora.scores(corpora.marked(scored), found), seconds]


def main():
    parser = corpora.parser(__doc__)
    parser.add_argument("--corpus", nargs="+", default=["crossner-ai"], help="in measure/")
    parser.add_argument("--encoder", default=ENGLISH)
    parser.add_argument("--seeds", type=int, default=1)
    given = parser.parse_args()
    torch.set_num_threads(1)
    transformers.logging.set_verbosity_error()
    print("| Corpus | Seed | System | P | R | F1 | Training, CPU s |\n|---|---|---|---|---|---|---|")
    systems = {
        "plain": fingerprints.of_peer("transformers", __file__),
        "transformer": fingerprints.of_namelore(),
    }
    for corpus, seed, system in product(given.corpus, range(given.seeds), systems):
        name = f"{given.encoder.replace('/', '-')}-{corpus}-{given.split}-{system}-{seed}.json"
        job = partial(measure, system, given, corpus, seed)
        *scores, seconds = fingerprints.kept(given.work / "transformer" / name, job, systems[system])
        cells = " | ".join(f"{score:.1f}" for score in scores)
        print(f"| {corpus} | {seed} | {system} | {cells} | {seconds:.0f} |", flush=True)


if __name__ == "__main__":
    main()
