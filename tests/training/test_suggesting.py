import textwrap

from hypothesis import given
from hypothesis import strategies as st

import namelore
from namelore import Document
from namelore.training.passages import LONGEST, cut_passages


def cut(*texts):
    return list(cut_passages(texts).strings())


def test_the_lines_of_a_list_are_passages_even_where_they_are_long():
    lines = [
        f"{n} cups of flour" + ", sifted twice and then left to stand for an hour" * (n % 3)
        for n in range(90)
    ]
    assert all(len(passage.splitlines()) <= 3 for passage in cut("\n".join(lines)))
    assert cut("\r\n".join(lines[::3])) == lines[::3]
    assert cut("\n".join(lines[1::3])) == lines[1::3]


def test_wrapped_prose_keeps_its_sentences_and_loses_its_repeats():
    sentences = [
        f"On day {n} the ferry left the harbour late, since the fog had not lifted by noon." for n in "AB"
    ]
    text = "Log\n" + textwrap.fill(" ".join([*sentences, sentences[0].upper()]), 72)
    assert [" ".join(passage.split()) for passage in cut(text, "")] == ["Log", *sentences]


@given(
    st.lists(st.sampled_from([" ", " ", " ", "-", "\n", ". "]), max_size=8, min_size=1), st.integers(0, 400)
)
def test_passages_are_short_and_hold_every_word_once(gaps, count):
    text = "".join(f"W{n}x{gaps[n % len(gaps)]}" for n in range(count))
    passages = cut(text)
    assert "".join("".join(passages).split()) == "".join(text.split())
    assert all(passage.count("W") <= LONGEST for passage in passages)


def test_common_words_come_first_and_once_each_unless_they_are_labelled():
    texts = [
        f"{word} {word[0]}{n}"
        for word, count in (("flour", 9), ("sugar", 6), ("yeast", 3))
        for n in range(count)
    ]
    raw = list(map(Document, ["saffron threads", *texts]))

    def first_words(**more):
        return [document.text.split()[0] for document in namelore.suggest("lookup", raw, 2, **more)]

    assert first_words() == ["flour", "sugar"]
    assert first_words(data=[Document("flour f0"), Document("flour, more flour")]) == ["sugar", "yeast"]


def test_suggestions_are_doubtful_new_and_unlike_each_other(clinic):
    made = clinic(0)
    either_way = [made.note(f"They spoke of {{{kind}}} at noon.") for kind in ("DRUG", "OTHER") * 20]
    labelled = [*made.notes(200), *either_way]
    tagger = namelore.train(labelled, arch="crf")
    names = ["Vodimaku", "Vodimaku", "Bakomira", "Zesunepa"]
    doubtful = [f"They spoke of {name} at noon{'.!'[number % 2]}" for number, name in enumerate(names)]
    sure = [note.text for note in clinic(1).notes(40)]
    scores = [[e.score for e in each.entities] for each in tagger.with_options(threshold=0.1).pipe(doubtful)]
    assert all(len(own) == 1 and own[0] < 0.9 for own in scores)

    picked = namelore.suggest(
        tagger, map(Document, sure + doubtful), 2, data=[*labelled, Document(doubtful[3])]
    )
    assert sorted(document.text.split()[3] for document in picked) == ["Bakomira", "Vodimaku"]
