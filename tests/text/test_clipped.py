import pytest

from namelore.text.clipped import written_out


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Univ. of Calif.", "University of California"),
        ("W.Va.", "West Virginia"),
        ("ST. LOUIS", "Saint LOUIS"),
        ("U.S. Steel", "U.S. Steel"),
        ("George W. Bush", "George W. Bush"),
        ("Amazon.com Inc.", "Amazon.com Inc."),
    ],
)
def test_known_clipped_words_are_written_in_full(name, expected):
    assert written_out(name) == expected
