"""A later table is matched to the fitted one."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from covary._input import read_table
from numpy.testing import assert_array_equal

FRAME = pd.DataFrame({"size": [1.0, 2, 3], "city": ["Oslo", "Lima", "Rome"], "age": [7, 8, 9]})
SCHEMA, VALUES = read_table(FRAME)


def test_columns_are_matched_by_name_and_others_are_ignored():
    later = FRAME[["age", "city", "size"]].assign(note=[[], [], []])
    assert_array_equal(SCHEMA.encode(later), VALUES)
    assert_array_equal(SCHEMA.encode(pl.from_pandas(later.drop(columns="note"))), VALUES)


def test_pandas_default_column_numbers_are_matched_too():
    numbered = pd.DataFrame(np.arange(6.0).reshape(2, 3))
    shuffled = numbered[[2, 0, 1]]
    assert_array_equal(read_table(numbered)[0].encode(shuffled), numbered)
    assert_array_equal(read_table(shuffled)[0].encode(numbered), shuffled)
    assert_array_equal(read_table(shuffled)[0].encode(shuffled.to_numpy()), shuffled)
    assert_array_equal(read_table(shuffled.to_numpy())[0].encode(shuffled), shuffled)


def test_levels_keep_their_codes_in_any_subset():
    later = FRAME[2:].astype({"city": "category"})
    assert_array_equal(SCHEMA.encode(later), VALUES[2:])


def test_an_unseen_level_is_missing_with_a_warning():
    with pytest.warns(UserWarning, match="column 'city' of X has unseen level 'Bern'") as caught:
        values = SCHEMA.encode(FRAME.assign(city=["Bern", "Lima", None]))
    assert_array_equal(values[:, 1], [np.nan, 0, np.nan])
    assert caught[0].filename == __file__


def test_whole_numbers_are_one_level_as_integers_or_floats():
    schema, _ = read_table({"code": pd.Categorical([10, 20])})
    assert_array_equal(schema.encode({"code": [20.0, np.nan]}), [[1], [np.nan]])


def test_dates_may_come_later_as_iso_text():
    schema, values = read_table({"day": pd.to_datetime(["2024-01-02", "2024-03-04"])})
    assert_array_equal(schema.encode({"day": ["2024-01-02", "2024-03-04"]}), values)


@pytest.mark.parametrize(
    ("later", "message"),
    [
        (FRAME.drop(columns="age"), "lacks the fitted column 'age'"),
        (FRAME.rename(columns={"age": "Age "}), "did you mean 'Age '"),
        (FRAME.to_numpy()[:, :2], "has 2 features"),
        (FRAME.assign(age="old"), "column 'age' of X must hold numbers"),
        (FRAME.assign(age=pd.Timestamp(0)), "column 'age' of X holds times"),
        (FRAME.assign(size=np.inf), "column 'size' of X is infinite"),
    ],
)
def test_a_table_that_does_not_match_is_named(later, message):
    with pytest.raises(ValueError, match=message):
        SCHEMA.encode(later)


def test_a_column_is_found_by_name_or_position():
    assert SCHEMA.position("age", "column") == SCHEMA.position(2, "column") == 2
    with pytest.raises(ValueError, match=r"column names 'agee'.*did you mean 'age'"):
        SCHEMA.position("agee", "column")
