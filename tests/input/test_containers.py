"""Results go back in the container type that came in."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from covary._input import as_frame, like, with_columns
from numpy.testing import assert_array_equal

DATA = {"a": [1, None], "b": ["x", "y"]}
NEW = np.array([[0.5, np.nan], [1.5, 2.5]])
TABLES = [dict, pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table]


def plain(table):
    return as_frame(table, "table")[0]


@pytest.mark.parametrize("make", TABLES)
def test_like_keeps_the_type_and_names(make):
    result = like(data := make(DATA), NEW)
    assert type(result) is type(data)
    pd.testing.assert_frame_equal(plain(result), pd.DataFrame(NEW, columns=["a", "b"]))
    assert list(plain(like(data, NEW[:, :1], ["c"]))) == ["c"]


@pytest.mark.parametrize("make", TABLES)
def test_with_columns_leaves_the_rest_and_the_input(make):
    result = with_columns(data := make(DATA), [(0, NEW[:, 0])])
    assert type(result) is type(data)
    assert plain(result).to_dict("list") == {"a": [0.5, 1.5], "b": ["x", "y"]}
    assert_array_equal(plain(data)["a"].astype(float), [1, np.nan])


@pytest.mark.parametrize("make", [np.array, pd.Series, pl.Series, lambda v: pa.chunked_array([v])])
def test_a_vector_gives_a_vector(make):
    data = make([1, 2])
    for result in (like(data, NEW[:, :1]), with_columns(data, [(0, NEW[:, 0])])):
        assert type(result) is type(data)
        assert_array_equal(np.asarray(result), [0.5, 1.5], strict=True)


def test_pandas_keeps_its_index_and_polars_gets_nulls():
    assert like(pd.DataFrame(DATA, index=["p", "q"]), NEW).index.tolist() == ["p", "q"]
    assert like(pl.DataFrame(DATA), NEW)["b"].to_list() == [None, 2.5]
