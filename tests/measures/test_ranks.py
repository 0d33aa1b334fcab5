import covary
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import stats


def test_pobs_leaves_missing_values_out_of_the_count():
    assert_array_equal(covary.pobs([3, np.nan, 1, 2]), [0.75, np.nan, 0.25, 0.5])


@pytest.mark.parametrize(
    ("ties", "expected"),
    [
        ("average", [4, 1, 4, 2, 4]),
        ("first", [3, 1, 4, 2, 5]),
        ("last", [5, 1, 4, 2, 3]),
        ("max", [5, 1, 5, 2, 5]),
        ("min", [3, 1, 3, 2, 3]),
    ],
)
def test_tie_methods_are_rs(ties, expected):
    assert_array_equal(covary.rank([7, 1, 7, 2, 7], ties), expected)
    assert_array_equal(covary.pobs([7, 1, 7, 2, 7], ties), np.divide(expected, 6))


@pytest.mark.parametrize("ties", ["average", "min", "max", "dense", "first"])
@pytest.mark.parametrize("n", [1, 30, 3000, 80_000])
def test_ranks_equal_scipys(ties, n):
    X = np.random.default_rng(n).standard_cauchy((n, 4))
    X[:, 1], X[:, 2] = X[:, 1].round(1), np.sign(X[:, 2]) * np.inf
    X[1::7, 1::2] = np.nan
    expected = stats.rankdata(X, ties.replace("first", "ordinal"), axis=0, nan_policy="omit")
    assert_array_equal(covary.rank(X, ties), expected)


def test_random_ties_are_even_and_independent_across_columns():
    ranks = covary.rank(np.zeros((3, 6000)), "random", random_state=0)
    orders, counts = np.unique(ranks, axis=1, return_counts=True)
    assert_array_equal(np.sort(orders, axis=0), np.tile([[1], [2], [3]], 6))
    assert stats.chisquare(counts).pvalue > 1e-3


def test_threads_do_not_change_random_ties():
    X = np.random.default_rng(0).integers(5, size=(100_000, 3))
    assert_array_equal(*(covary.pobs(X, "random", random_state=1, n_jobs=n) for n in (1, 2)))


@pytest.mark.parametrize("ties", ["average", "first", "dense"])
def test_ranks_within_groups_equal_pandas(ties):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(9, size=(3000, 4)), columns=list("xygh"))
    frame = frame.mask(rng.random(frame.shape) < 0.1).astype({"h": "category"})
    expected = frame.groupby(["g", "h"], observed=True).rank(ties)
    found = covary.rank(frame[["x", "y"]], ties, by=frame[["g", "h"]])
    pd.testing.assert_frame_equal(found, expected)


def test_results_come_in_the_container_that_went_in():
    data, ranks = {"a": [3.0, None, 1.0], "b": [1, 2, 3]}, {"a": [2, None, 1], "b": [1, 2, 3]}
    frame = pd.DataFrame(data, index=list("xyz"))
    pd.testing.assert_frame_equal(covary.rank(frame), pd.DataFrame(ranks, frame.index, dtype=float))
    assert covary.rank(pl.DataFrame(data)).to_dict(as_series=False) == ranks
    assert covary.rank(pl.LazyFrame(data)).collect().to_dict(as_series=False) == ranks
    assert covary.rank(pa.table(data)).to_pydict() == ranks
    assert covary.rank(pl.Series("a", data["a"])).to_list() == ranks["a"]


FINE = 1_700_000_000 * 10**9 + np.array([2, 0, 1])
LEVELS = ["low", "mid", "top"][::-1]


@pytest.mark.parametrize(
    "column",
    [
        FINE,
        FINE.tolist(),
        pl.Series(FINE),
        pd.Series(FINE, dtype="Int64"),
        pd.Series(pd.to_datetime(FINE, utc=True)),
        pl.Series(FINE).cast(pl.Datetime("ns")),
        FINE.astype("timedelta64[ns]"),
        pd.Categorical(["low", "top", "mid"], LEVELS, ordered=True),
        pl.Series(["low", "top", "mid"], dtype=pl.Enum(LEVELS)),
        pa.chunked_array([pa.array(pd.Categorical(["low", "top", "mid"], LEVELS, ordered=True))]),
        pd.cut([100, 2, 11], [0, 5, 20, 200]),
    ],
    ids=lambda column: type(column).__name__,
)
def test_order_survives_reading(column):
    assert_array_equal(np.asarray(covary.rank(column)), [3, 1, 2])


def test_empty_input_keeps_its_shape():
    assert covary.pobs([]).shape == (0,)
    assert covary.pobs(np.empty((0, 3))).shape == (0, 3)
    assert np.isnan(covary.pobs([np.nan, np.nan])).all()


def test_bad_input_is_named():
    with pytest.raises(ValueError, match=r"ties .* did you mean 'average'"):
        covary.pobs([1, 2], "avrage")
    with pytest.raises(ValueError, match="column 'city' of X holds categories"):
        covary.pobs({"city": ["a", "b", "c"]})
    with pytest.raises(ValueError, match="by has 1 rows"):
        covary.pobs([1, 2], by=["a"])
    with pytest.raises(TypeError, match="n_jobs"):
        covary.pobs([1, 2], n_jobs=[1])
