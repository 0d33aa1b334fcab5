import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from covary._input import read_labels, read_numbers, read_vector, read_weights
from numpy.testing import assert_array_equal


@pytest.mark.parametrize(
    "data",
    [
        [0, 1],
        (False, True),
        range(2),
        np.array([0, 9, 1], "f4")[::2],
        pd.Series([0, 1], index=[9, 3], dtype="Int64"),
        pd.Series([False, True], dtype="boolean"),
        pd.Series([0, 1], dtype="int64[pyarrow]"),
        pd.Index([0, 1]),
        pd.Categorical([0, 1]),
        pl.Series([False, True]),
        pa.array([0, 1]),
        pa.chunked_array([[0], [1]]),
    ],
    ids=lambda data: type(data).__name__,
)
def test_every_vector_reads_alike(data):
    assert_array_equal(read_vector(data, "y", 2), [0.0, 1.0], strict=True)
    assert read_numbers(data, "y").is_vector


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table, dict])
def test_a_table_of_outcomes_keeps_its_axis_and_is_matched_by_name(make):
    assert not read_numbers(make({"a": [1, 2]}), "y").is_vector
    numbers = read_numbers(make({"a": [1, 2], "b": [3, 4]}), "y")
    assert_array_equal(numbers.select(["b", "a"], "y"), [[3, 1], [4, 2]])
    with pytest.raises(ValueError, match="y must have the columns"):
        numbers.select(["b", "c"], "y")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([1, np.nan], "y contains NaN in row 1"),
        (pd.array([1, None]), "y contains NaN in row 1"),
        (pl.Series([None, 1]), "y contains NaN in row 0"),
        (np.ma.masked_equal([1, 2], 2), "y contains NaN in row 1"),
        ([np.inf, 1], "y contains infinity in row 0"),
        ([1, 2, 3], "y has 3 rows, but 2"),
        ([], "y has 0 rows"),
        (["a", "b"], "y must hold numbers"),
        (pd.to_datetime([0, 1]), "y must hold numbers"),
        (np.ones((2, 2)), "y must be one column"),
        (None, "y is None"),
        (3.0, "y must be a table or a vector"),
        ({1, 2}, "y must be a table or a vector"),
    ],
)
def test_bad_outcomes_are_named(data, message):
    with pytest.raises(ValueError, match=message):
        read_vector(data, "y", 2)


def test_missing_values_can_be_allowed():
    assert_array_equal(read_vector([1, None], "y", missing=True), [1, np.nan])


def test_weights():
    assert read_weights(None, 2) is None
    assert_array_equal(read_weights(3, 2), [3, 3])
    assert_array_equal(read_weights(pl.Series([0, 2]), 2), [0, 2])
    for bad in ([1, -1], [0, 0], [1, np.nan], [1], "weight"):
        with pytest.raises(ValueError, match="sample_weight"):
            read_weights(bad, 2)


@pytest.mark.parametrize(
    "make",
    [
        list,
        np.array,
        pd.Series,
        pl.Series,
        pa.array,
        lambda labels: pd.Categorical(labels, ["yes", "unused", "no"]),
        lambda labels: pl.Series(labels, dtype=pl.Enum(["yes", "no"])),
        lambda labels: pd.Series(pa.array(labels).dictionary_encode(), dtype=DICTIONARY),
    ],
)
def test_labels_are_sorted_whichever_comes_first(make):
    labels, numbers = read_labels(make(["yes", "no", "yes"]), "y", 3)
    assert (labels.tolist(), numbers.tolist()) == (["no", "yes"], [1, 0, 1])


DICTIONARY = pd.ArrowDtype(pa.dictionary(pa.int32(), pa.string()))


def test_labels_keep_their_type_and_a_declared_order():
    assert read_labels(pd.array([True, False]), "y")[0].dtype == bool
    assert read_labels(pd.array([5, 2]), "y")[0].dtype == np.int64
    ordered = pd.Categorical(["high", "low"], ["low", "mid", "high"], ordered=True)
    assert read_labels(ordered, "y")[0].tolist() == ["low", "high"]


def test_space_around_a_label_makes_no_new_class():
    labels, numbers = read_labels(["yes ", "no", "yes", " no"], "y")
    assert (labels.tolist(), numbers.tolist()) == (["no", "yes"], [1, 0, 1, 0])


@pytest.mark.parametrize("missing", [None, np.nan, pd.NA, "", " "])
def test_a_missing_label_is_named(missing):
    with pytest.raises(ValueError, match=r"y contains .* in row 1"):
        read_labels(["a", missing, "b"], "y")
