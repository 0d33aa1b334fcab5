import pickle

import covary
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

METHODS = ["xi", "kendall", "spearman", "pearson"]


def table(n=600, missing=0.0):
    rng = np.random.default_rng(0)
    a, b, c = rng.normal(size=(3, n))
    frame = pd.DataFrame({"a": a, "b": a**2 + b / 5, "c": (a + c).round(1), "d": (c - a).round()})
    return frame.mask(rng.random(frame.shape) < missing)


@pytest.mark.parametrize("missing", [0, 0.2])
@pytest.mark.parametrize("method", METHODS[1:])
def test_matrix_equals_pandas(method, missing):
    frame = table(missing=missing)
    found = covary.dependence(frame, method)
    pd.testing.assert_frame_equal(found, frame.corr(method), atol=1e-13, rtol=0)
    assert_array_equal(found, found.T)
    assert_array_equal(np.diag(found), 1)
    assert_array_equal(found.n_rows, frame.notna().T.astype(int) @ frame.notna())


def test_kendall_equals_scipy_on_a_large_table():
    frame = table(300_000)
    found = covary.dependence(frame[["a", "b", "c"]], "kendall")
    for name in "bc":
        assert found.loc["a", name] == pytest.approx(stats.kendalltau(frame.a, frame[name])[0])


@pytest.mark.parametrize("missing", [0, 0.2])
def test_xi_matrix_holds_each_pairs_xi_with_x_in_the_row(missing):
    frame = table(missing=missing)
    found = covary.dependence(frame, random_state=3)
    for x, y in np.ndindex(4, 4):
        pair = frame.iloc[:, [x, y]].dropna().to_numpy().T
        assert found.iat[x, y] == covary.xi(*pair, random_state=3)
    assert found.loc["a", "b"] > 2 * found.loc["b", "a"]


@pytest.mark.parametrize("missing", [0, 0.2])
@pytest.mark.parametrize("method", METHODS)
def test_container_scale_and_threads_change_nothing(method, missing):
    frame = table(40_000, missing)
    expected = covary.dependence(frame, method, n_jobs=1)
    moved = frame * [1e-200, 1e200, 1, 1] + [0, 0, 0, 1e9]
    for data in (frame.to_numpy(), pl.from_pandas(frame), moved):
        assert_allclose(covary.dependence(data, method, n_jobs=2), expected, atol=1e-12)


def test_pearson_is_exact_beside_an_outlier_that_the_pair_lacks():
    frame = pd.DataFrame({"a": [1e15, 1, 2, 4], "b": [np.nan, 2, 4, 8]})
    assert covary.dependence(frame, "pearson").loc["a", "b"] == pytest.approx(1, abs=1e-15)


def test_pearson_uses_the_values_of_fine_times():
    ticks = np.array([0, 1, 10**13, 10**15])
    frame = pd.DataFrame({"time": (ticks + 10**18).astype("M8[ns]"), "ticks": ticks})
    assert_allclose(covary.dependence(frame, "pearson"), 1)


@pytest.mark.parametrize("filler", [0.1, np.nan])
@pytest.mark.parametrize("method", METHODS)
def test_constant_or_empty_column_keeps_its_place_with_a_warning(method, filler):
    with pytest.warns(UserWarning, match="columns: 'flat'"):
        found = covary.dependence(table().assign(flat=filler), method)
    assert found["flat"].isna().all()
    assert_allclose(found.iloc[:4, :4], covary.dependence(table(), method), atol=1e-14)


@pytest.mark.parametrize("method", METHODS)
def test_pair_without_shared_rows_is_named(method):
    with pytest.warns(UserWarning, match="'a' and 'b'.* 0 rows"):
        found = covary.dependence({"a": [1, 2, None, None], "b": [None, None, 1, 2]}, method)
    assert np.isnan(found.loc["a", "b"])


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="did you mean 'kendall'"):
        covary.dependence(table(), "Kendal")
    with pytest.raises(ValueError, match="at least two rows"):
        covary.dependence(table(1))
    with pytest.raises(ValueError, match="column 'a' of table is infinite"):
        covary.dependence(table().assign(a=np.inf), "pearson")
    with pytest.raises(MemoryError, match="GB"):
        covary.dependence(np.zeros((2, 500_000)))


def test_matrix_pickles_and_what_is_derived_is_plain():
    found = pickle.loads(pickle.dumps(covary.dependence(table(), "kendall")))
    assert (found.method, found.n_rows.iat[0, 1]) == ("kendall", 600)
    assert type(found.abs()) is pd.DataFrame


def test_plots_show_the_measures_and_keep_names_as_text():
    frame = table(missing=0.1).rename(columns={"a": r"$\bad$"})
    matrix = covary.dependence(frame)
    ax = matrix.plot()
    assert_array_equal(ax.images[0].get_array(), matrix)
    grid = covary.plot_pairs(frame, max_points=100)
    assert f"{matrix.iat[0, 1]:.2f}" in grid[0, 1].texts[0].get_text()
    assert len(grid[1, 0].lines[0].get_xdata()) == 100
    for figure in (ax.figure, grid[0, 0].figure):
        figure.canvas.draw()
        plt.close(figure)
    with pytest.raises(ValueError, match="13 columns"):
        covary.plot_pairs(np.eye(13))


def test_a_pairs_plot_names_dates_and_levels():
    size = pd.Categorical(["small", "large"] * 2, ["small", "large"], ordered=True)
    grid = covary.plot_pairs(pd.DataFrame({"day": pd.date_range("2020", periods=4), "size": size}))
    assert grid[1, 0].get_xticklabels()[0].get_text() == "2020-01-01"
    assert [label.get_text() for label in grid[1, 0].get_yticklabels()] == ["small", "large"]
    plt.close(grid[0, 0].figure)
