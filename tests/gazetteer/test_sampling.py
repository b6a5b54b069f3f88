import numpy as np
import pytest

from namelore.formats.lists import Names
from namelore.gazetteer.index import build_index
from namelore.gazetteer.live import Gazetteer
from namelore.gazetteer.sampling import sample_names
from namelore.text.tokens import name_keys


def sampled(names, label):
    snapshot = names.snapshot()
    return sample_names(snapshot, np.array([source.label == label for source in snapshot.sources]), 64)


def test_a_sample_is_the_lowest_hashes_of_the_names_that_count():
    many, few = [f"item {n}" for n in range(5000)], ["oak", "ash", "elm"]
    names = Gazetteer([build_index([("", Names(many + few + few, ["A"] * 5000 + ["B"] * 6))])])
    for gone in [*sampled(names, "A").names[:5], "ash"]:
        names.remove(gone)
    added = [f"extra {n}" for n in range(300)]
    for name in added:
        names.add(name, "A")
    left = [name for name in many + added if name in names]
    sample = sampled(names, "A")
    assert list(sample.names) == [left[at] for at in name_keys(left).argsort()[:64]]
    assert sample.size == pytest.approx(len(left), rel=0.3)
    assert (set(sampled(names, "B").names), sampled(names, "B").size) == ({"oak", "elm"}, 2)
