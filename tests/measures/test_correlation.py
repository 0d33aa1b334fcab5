import covary
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

PEERS = {covary.kendall: stats.kendalltau, covary.spearman: stats.spearmanr}
each_measure = pytest.mark.parametrize("measure", PEERS)


@each_measure
@pytest.mark.parametrize("n", [6, 50, 3000, 20_000])
@pytest.mark.parametrize("digits", [0, 2, 12])
def test_two_vectors_give_scipys_number_and_the_matrixs(measure, n, digits):
    rng = np.random.default_rng(0)
    table = (3 * rng.normal(size=(n, 2)) + rng.normal(size=(n, 1))).round(digits)
    for _ in ("complete", "with gaps"):
        expected = PEERS[measure](*table[~np.isnan(table).any(axis=1)].T).statistic
        assert measure(*table.T) == pytest.approx(expected, abs=1e-12)
        assert covary.dependence(table, measure.__name__).iloc[0, 1] == pytest.approx(expected)
        table[::7, 0] = table[3::11, 1] = np.nan


@each_measure
def test_anything_with_an_order_is_measured(measure):
    sizes = pd.Categorical(["S", "L", "M", None], ["S", "M", "L"], ordered=True)
    assert measure(sizes, pl.Series([3, 1, 2, 9])) == -1


@each_measure
def test_bad_input_is_named(measure):
    with pytest.raises(ValueError, match="do not both vary on the 2 rows"):
        measure([1, 1, np.nan], [1, 2, 3])
    with pytest.raises(ValueError, match="y has 2 rows"):
        measure([1, 2, 3], [1, 2])
    with pytest.raises(ValueError, match="x holds categories that have no order"):
        measure(list("abc"), [1, 2, 3])
