import pandas
import polars
import pytest

import namelore

TEXTS = ["A-1 and A-2", None, "nothing", "A-3"]


@pytest.fixture(scope="module")
def tagger():
    tagger = namelore.load("lookup", patterns={"CODE": r"A-\d"})
    tagger.names.add("A-3", "CODE", id="X")
    return tagger


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_a_pandas_result_repeats_the_index_and_keeps_null_cells(tagger, dtype):
    table = namelore.tag_column(tagger, pandas.Series(TEXTS, list("pqpr"), dtype))
    assert (table.index.tolist(), table["row"].tolist()) == (list("ppqpr"), [0, 0, 1, 2, 3])
    assert table["start"].tolist() == [0, 8, pandas.NA, pandas.NA, 0]
    assert table.loc["r", ["entity", "label", "ids"]].tolist() == ["A-3", "CODE", ["X"]]


def test_a_polars_result_has_the_same_types_with_or_without_entities(tagger):
    table = namelore.tag_column(tagger, polars.Series(TEXTS))
    assert table.select("row", "entity").rows() == [(0, "A-1"), (0, "A-2"), (1, None), (2, None), (3, "A-3")]
    for cells in [], [None]:
        assert namelore.tag_column(tagger, polars.Series(cells)).schema == table.schema
        assert len(namelore.tag_column(tagger, pandas.Series(cells))) == len(cells)


def test_what_is_no_column_of_texts_is_refused(tagger):
    with pytest.raises(namelore.NameloreError, match="not a DataFrame"):
        namelore.tag_column(tagger, pandas.DataFrame({"text": TEXTS}))
    with pytest.raises(namelore.NameloreError, match="Row 1 holds 7"):
        namelore.tag_column(tagger, pandas.Series(["a", 7]))
