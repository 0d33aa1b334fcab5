import covary
import covary.plugins.pandas
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2, 900))
    columns = {
        "x": np.where(rng.random(900) < 0.1, np.nan, x.round(1)),
        "y": x**2 + y,
        "g": rng.choice(["a", "b", "c", None], 900),
    }
    return pd.DataFrame(columns, index=pd.Index(rng.permutation(900) * 2, name="id"))


def test_ranks_keep_the_index_names_and_missing_values(frame):
    assert_series_equal(frame.x.covary.rank("min"), frame.x.rank(method="min"))
    numbers = frame[["x", "y"]]
    assert_frame_equal(numbers.covary.pobs(), numbers.rank() / (numbers.count() + 1))
    assert_frame_equal(numbers.convert_dtypes().covary.rank(), numbers.rank())


def test_ranks_in_groups(frame):
    expected = frame.groupby("g").rank()
    assert_frame_equal(frame.groupby("g").transform(lambda s: s.covary.rank()), expected)
    assert_frame_equal(frame.covary.rank(by="g"), expected)
    assert_series_equal(frame.x.covary.rank(by=frame.g[::-1]), expected.x)


@pytest.mark.parametrize("dropna", [True, False])
@pytest.mark.parametrize("key", ["g", "kind", ["kind", "sign"], "id"], ids=str)
def test_a_groupby_ranks_as_pandas_does(frame, key, dropna):
    frame = frame.assign(kind=pd.Categorical(frame.g, list("zcba")), sign=frame.y > 0)
    grouped = frame.groupby(key, dropna=dropna, observed=False)
    assert_series_equal(grouped.x.covary.rank("max"), grouped.x.rank(method="max"))
    both = grouped[["y", "x"]]
    assert_frame_equal(both.covary.pobs(), both.transform(lambda x: x.rank() / (x.count() + 1)))


@pytest.mark.parametrize("as_index", [True, False])
def test_a_groupby_ranks_the_columns_that_pandas_does(frame, as_index):
    frame = frame.assign(g=frame.y > 0)
    grouped = frame.groupby("g", as_index=as_index)
    for chosen in (grouped, grouped[["g", "x"]], grouped["x"], frame.groupby(frame.y > 1)):
        assert chosen.covary.rank().equals(chosen.rank())


def test_only_a_key_that_is_named_is_left_out(frame):
    frame = frame.assign(g=frame.y > 0)
    assert list(frame.covary.rank(by=frame.g)) == ["x", "y", "g"]


def test_unsorted_times_are_grouped_by_period(frame):
    frame = frame[["x"]].assign(day=pd.to_datetime(frame.index, unit="D"))
    months = pd.Grouper(key="day", freq="MS")
    expected = frame.x.groupby(frame.day.dt.to_period("M")).rank()
    assert_series_equal(frame.groupby(months).x.covary.rank(), expected, check_like=True)
    assert_series_equal(frame.covary.rank(by=months).x, expected, check_like=True)


def test_xi_matches_series_by_index(frame):
    expected = covary.xi(frame.x, frame.y)
    assert frame.covary.xi("x", "y") == frame.x.covary.xi(frame.y.sort_values()) == expected
    assert frame.x.covary.xi(frame.y.to_numpy()) == expected
    assert frame[["x", "y"]].covary.dependence().loc["x", "y"] == expected


def test_xi_in_groups(frame):
    found = frame.groupby("g")[["x", "y"]].apply(lambda part: part.covary.xi("x", "y"))
    assert found.to_dict() == {key: covary.xi(p.x, p.y) for key, p in frame.groupby("g")}


def test_undefined_xi_is_nan_with_a_warning(frame):
    with pytest.warns(UserWarning, match="undefined"):
        assert np.isnan(frame.assign(y=1).covary.xi("x", "y"))


def test_bad_input_is_named(frame):
    with pytest.raises(ValueError, match=r"y names 'Y'.*did you mean 'y'"):
        frame.covary.xi("x", "Y")
    with pytest.raises(ValueError, match="repeat labels"):
        pd.Series([1, 2, 3], [0, 0, 1]).covary.xi(pd.Series([1, 2, 3], [1, 0, 0]))
