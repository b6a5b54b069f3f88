import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from namelore.models.sentence.padding import length_buckets


@settings(derandomize=True, max_examples=60)
@given(st.lists(st.sampled_from([1, 1, 1, 2, 9, 200]), min_size=1, max_size=300), st.integers(1, 500))
def test_every_run_gets_a_row_and_no_sheet_is_mostly_padding(lengths, size):
    lengths = np.array(lengths)
    groups = list(length_buckets(lengths, size))
    assert sorted(np.concatenate(groups)) == list(range(len(lengths)))
    assert all(len(group) == 1 or len(group) * lengths[group].max() <= 2 * size for group in groups)
