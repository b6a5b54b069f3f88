import json
import random

import pytest

import namelore
from namelore import Document, Entity, NameloreError
from namelore.api.guessing import guess, train_guesser

QUICK = {
    "hidden": 12,
    "utterance": 12,
    "words": {"letter_hidden": 16},
    "schedule": {"epochs": 40, "rate": 0.02},
}
TEXT = "we went there and they told us that nothing would come of it until next week"


@pytest.fixture(scope="module")
def lists(tmp_path_factory):
    draw, folder = random.Random(0), tmp_path_factory.mktemp("lists")
    stems = ["".join(draw.choices("bdklmrstaeiou", k=5)) for _ in range(300)]
    endings = {"drug": ["mycin", "ase"], "enzyme": ["ase"], "firm": [" Ltd"]}
    for label, own in endings.items():
        (folder / f"{label}.txt").write_text(
            "".join(f"{stem}{ending}\n" for stem in stems[:100] for ending in own)
        )
    return [f"{label}={folder / label}.txt" for label in endings]


@pytest.fixture(scope="module")
def guesser(lists):
    return train_guesser(lists, raw=[Document(TEXT)], config=QUICK)


def likely(chances):
    return {label for label, chance in chances.items() if chance > 0.5}


def test_unlisted_strings_get_every_label_that_they_look_like(guesser):
    found = guess(["lorbimycin", "Dumelase", "Kestor Ltd", "until next"], guesser)
    assert list(map(likely, found)) == [{"drug"}, {"drug", "enzyme"}, {"firm"}, set()]
    assert all(list(each.values()) == sorted(each.values(), reverse=True) for each in found)


def test_a_guess_depends_on_neither_letter_case_nor_the_other_strings(guesser):
    [alone] = guess("lorbimycin", guesser)
    assert guess(["a much longer string than that", "LORBIMYCIN"], guesser)[1] == pytest.approx(
        alone, abs=2e-4
    )
    assert guess([], guesser) == []


def test_a_geann_model_keeps_its_gazetteer_network_for_the_command(lists, tmp_path, cli):
    data = [Document(f"{TEXT} Acme Ltd", [Entity(len(TEXT) + 1, len(TEXT) + 9, "Acme Ltd", "firm")])]
    config = {"gazetteer": QUICK, "schedule": {"epochs": 2}}
    namelore.train(data, arch="geann", names=lists, config=config, output=tmp_path / "model")
    done = cli("names", "guess", "lorbimycin", "Kestor Ltd", "-m", tmp_path / "model")
    rows = list(map(json.loads, done.stdout.splitlines()))
    assert [(row["name"], likely(row["labels"])) for row in rows] == [
        ("lorbimycin", {"drug"}),
        ("Kestor Ltd", {"firm"}),
    ]


def test_lists_alone_are_enough(lists):
    guesser = train_guesser(lists[2:], config=QUICK)
    assert list(map(likely, guess(["Kestor Ltd", "Ltd Kestor"], guesser))) == [{"firm"}, set()]


def test_mistakes_are_explained(guesser):
    with pytest.raises(NameloreError, match="is no name"):
        guess(["fine", " "], guesser)
    with pytest.raises(NameloreError, match="lookup knows only"):
        guess("x", "lookup")
    with pytest.raises(NameloreError, match="Add --names"):
        namelore.train([Document("Acme", [Entity(0, 4, "Acme", "firm")])], arch="geann")
