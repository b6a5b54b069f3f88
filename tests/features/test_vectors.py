import numpy as np
import pytest

from namelore.core.errors import NameloreError
from namelore.features.vector_files import read_vectors
from namelore.text.tokens import tokenise

ROWS = "café 1 2\noslo 3 4\n2020 5 6\n"
ALL = [[1, 2], [3, 4], [5, 6]]


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "v.txt").write_bytes(content.encode() if isinstance(content, str) else content)
        return sorted(read_vectors(str(tmp_path / "v.txt"), np.sort(tokenise(["oslo"]).keys)).values.tolist())

    return read


def test_a_byte_order_mark_is_honoured(read):
    assert read(ROWS.encode("utf-16")) == ALL


@pytest.mark.parametrize("content", [ROWS.encode("cp1252"), b"1 2\noslo " + np.float32([0.1, -1]).tobytes()])
def test_other_bytes_get_advice_that_can_be_followed(read, content):
    with pytest.raises(NameloreError, match=r"v\.txt:\d: .*save it as UTF-8.*its text form") as caught:
        read(content)
    assert "--encoding" not in str(caught.value)


@pytest.mark.parametrize("first", ["the 0.5\n", "3 1\n"])
def test_a_first_line_that_is_too_narrow_does_not_drop_all_the_others(read, first):
    with pytest.raises(NameloreError, match=r"v\.txt:2: has more numbers than the 1"):
        read(first + ROWS)


def test_a_single_line_with_a_number_too_many_is_named(read, caplog):
    assert read(ROWS + "rome 7 8 9\n. . . 1 1\n") == ALL
    assert "more than 2 numbers skipped: 1 (first at line 4)" in caplog.text


def test_a_file_with_fewer_words_than_its_header_says_is_read_with_a_warning(read, caplog):
    assert read("3 2\n" + ROWS) == ALL
    assert "cut short" not in caplog.text
    assert read("2000 2\n" + ROWS) == ALL
    assert "cut short, at 3 of its 2,000 words" in caplog.text
