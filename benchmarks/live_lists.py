"""Do list edits count without retraining, and does context still count?"""

from collections import Counter

import corpora
from corpora import f1, marked, scores

import namelore
from namelore.text.tokens import name_keys


def edits(data, work, split):
    folder, _ = corpora.default_model(data, work, "bc5cdr")
    gold, names = corpora.read(data, "bc5cdr", split), corpora.lists(data, "bc5cdr")
    tagger, truth = namelore.load(folder), marked(gold)
    before = marked(tagger.pipe(gold))
    print("As trained: P {:.1f}, R {:.1f}, F1 {:.1f}".format(*scores(truth, before)))

    mentions = [(number, entity) for number, document in enumerate(gold) for entity in document.entities]
    seen = tagger.seen([entity.text for _, entity in mentions])
    new = [
        (n, e)
        for (n, e), known in zip(mentions, seen, strict=True)
        if not known and e.text not in tagger.names
    ]
    for text, label in sorted({(entity.text, entity.label) for _, entity in new}):
        tagger.names.add(text, label)
    after, wanted = marked(tagger.pipe(gold)), {(n, e.start, e.end, e.label) for n, e in new}
    print(
        f"Of {len(wanted)} mentions of new names, found: {scores(wanted, before)[1]:.1f}% before adding them, ",
        end="",
    )
    print(
        "{:.1f}% after; P {:.1f}, R {:.1f}, F1 {:.1f}".format(scores(wanted, after)[1], *scores(truth, after))
    )

    texts = [document.text for document in namelore.read_documents(data / "bc5cdr" / "raw.jsonl.gz")]
    words = [
        word
        for word, _ in Counter(w.lower() for text in texts for w in text.split() if w.isalpha()).most_common()
    ]
    ordinary = [word for word, known in zip(words, tagger.seen(words), strict=True) if not known][:200]
    for name, spoilt in (("model", namelore.load(folder)), ("lookup", namelore.load("lookup", names))):
        clean = f1(spoilt, gold)
        for number, word in enumerate(ordinary):
            spoilt.names.add(word, ("Chemical", "Disease")[number % 2])
        print(
            f"With the 200 commonest ordinary words added, {name}: F1 {clean:.2f} to {f1(spoilt, gold):.2f}"
        )

    tagger.names.clear()
    bare = namelore.load(corpora.default_model(data, work, "bc5cdr", with_lists=False)[0])
    print(f"With every list removed: F1 {f1(tagger, gold):.1f}; trained without lists: {f1(bare, gold):.1f}")


def context(data, work, split):
    """Score the listed strings that the gold text has both as a name and not."""
    folder, _ = corpora.default_model(data, work, "nsurl")
    gold, names = corpora.read(data, "nsurl", split), corpora.lists(data, "nsurl")[:3]
    truth, matches = marked(gold), marked(namelore.load("lookup", names, overlap="all").pipe(gold))

    def keys(entities):
        return dict(
            zip(
                entities,
                name_keys([gold[n].text[start:end] for n, start, end, _ in entities]).tolist(),
                strict=True,
            )
        )

    is_name = {entity[:3] for entity in truth}
    uses = {(key, match[:3] in is_name) for match, key in keys(matches).items()}
    mixed = {key for key, named in uses if named and (key, False) in uses}

    def among(entities):
        return {entity for entity, key in keys(entities).items() if key in mixed}

    print(
        f"NSURL: {len(mixed)} listed strings occur both as a name and not, with {len(among(truth))} gold mentions"
    )
    for name, tagger in (("model", namelore.load(folder)), ("lookup", namelore.load("lookup", names))):
        found = among(marked(tagger.pipe(gold)))
        print(
            name,
            "P {:.1f}, R {:.1f},".format(*scores(among(truth), found)),
            len(found ^ among(truth)),
            "mistakes",
        )


if __name__ == "__main__":
    given = corpora.parser(__doc__).parse_args()
    edits(given.data, given.work, given.split)
    context(given.data, given.work, given.split)
