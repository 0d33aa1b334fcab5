import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from covary.r_compat import Call, from_r, to_r
from covary.r_compat._bridge import session
from pandas.testing import assert_frame_equal, assert_series_equal

pytestmark = pytest.mark.r


def in_r(source, value):
    return from_r(session.run(source, to_r(value)))


def made_by(code):
    return from_r(session.run(f"function() {code}"))


def test_a_frame_of_every_type_comes_back_with_its_missing_values():
    frame = pd.DataFrame(
        {
            "number": [1.5, np.nan, np.inf],
            "whole": pd.array([1, None, -3], "Int64"),
            "flag": pd.array([True, None, False], "boolean"),
            "text": ["NA", None, "é\"); stop('x')"],
            "a factor": pd.Categorical(["b", None, "a"], ["b", "unused", "a"]),
            "ordered": pd.Categorical(["low", "high", None], ["low", "high"], ordered=True),
            "time": pd.to_datetime(["2020-03-01 12:00:00.25", None, "1960-01-01 00:00:00.00"])
            .tz_localize("Europe/Paris")
            .as_unit("us"),
            "span": pd.to_timedelta([1.5, None, 60], "s").as_unit("us"),
        },
        index=["x", "y", "z"],
    )
    assert_frame_equal(from_r(to_r(frame)), frame)
    assert list(in_r("function(x) colSums(is.na(x))", frame)) == [1] * 8
    assert list(in_r("function(x) sapply(x, function(v) class(v)[1])", frame)) == [
        *["numeric", "integer", "logical", "character"],
        *["factor", "ordered", "POSIXct", "difftime"],
    ]
    assert from_r(to_r(frame[:0])).shape == (0, 8)


def test_a_polars_frame_keeps_its_nulls():
    frame = pl.DataFrame({"n": [1, None], "b": [True, None], "s": ["a", None]})
    frame = frame.with_columns(c=pl.col("s").cast(pl.Categorical))
    assert from_r(to_r(frame)).isna().to_numpy().tolist() == [[False] * 4, [True] * 4]
    assert list(in_r("function(x) sapply(x, class)", frame)) == [
        *["integer", "logical", "character", "factor"]
    ]


@pytest.mark.parametrize("dtype", [float, np.float32, int, np.uint8, bool, str])
def test_an_array_keeps_its_shape_and_order(dtype):
    array = (np.arange(48).reshape(2, 4, 6) % 7).astype(dtype)[:, 1:, ::2]
    np.testing.assert_array_equal(from_r(to_r(array)), array)
    assert in_r("function(x) x[2, 1, 3]", array) == array[1, 0, 2]


@pytest.mark.parametrize("value", [None, True, 3, 2**40, 0.1, "a'b\n", {"a": 1, "b": {"c": "x"}}])
def test_plain_values_come_back(value):
    assert from_r(to_r(value)) == value


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ([1, None, 3], "c(1L, NA, 3L)"),
        (range(1, 4), "1:3"),
        ([1, "a"], 'list(1, "a")'),
        ([], "list()"),
        ([[1, 2], [3, 4.5]], "matrix(c(1, 3, 2, 4.5), 2)"),
        (np.ma.array([1, 2], mask=[0, 1]), "c(1L, NA)"),
        (np.array([2**31, 1]), "c(2^31, 1)"),
        (np.empty(0), "numeric()"),
        (np.nan, "NA_real_"),
        (datetime.date(2020, 2, 29), 'as.Date("2020-02-29")'),
        (pd.Series({"a": 1.0}), "c(a = 1)"),
        (pd.Series([1.0, 2.0], index=[5, 9]), "c(1, 2)"),
        (Call("base::rep", "a", times=2), 'c("a", "a")'),
    ],
)
def test_values_are_what_an_r_user_would_type(value, expected):
    assert in_r(f"function(x) identical(x, {expected})", value)


def test_r_objects_keep_their_names():
    assert_series_equal(made_by("c(a = 1, b = NA)"), pd.Series({"a": 1.0, "b": np.nan}))
    assert made_by("cbind(u = 1:2, v = 3:4)").to_dict("list") == {"u": [1, 2], "v": [3, 4]}
    assert made_by("table(c('a', 'b', 'a'))").to_dict() == {"a": 2, "b": 1}
    assert made_by("list(p.value = 1, 2)") == {"p_value": 1, "[[2]]": 2}
    assert made_by("iris").Species.value_counts().tolist() == [50] * 3
    assert list(made_by("data.frame(a = 1:2, m = I(diag(2)))")) == ["a", "m.1", "m.2"]
    assert made_by("addNA(factor(c('a', NA)))").isna().tolist() == [False, True]
    assert made_by("as.Date('2020-02-29')") == pd.Timestamp("2020-02-29")
    for missing in ("NA", "NA_integer_"):
        np.testing.assert_array_equal(made_by(f"cbind(TRUE, {missing})"), [[1, np.nan]])


def test_r_code_inside_a_value_is_not_run():
    assert made_by("list(a = 1, call = quote(stop('ran')), name = quote(absent))").a == 1


def test_what_r_cannot_hold_is_refused():
    with pytest.raises(ValueError, match="9007199254740993 exactly"):
        to_r(np.array([2**53 + 1]))
    with pytest.raises(TypeError, match="a set cannot be sent to R"):
        to_r({1})
