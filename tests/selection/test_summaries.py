import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from covary import (
    _checks,
    additive_summary,
    linear_summary,
    select_variables,
    sparse_summary,
    tree_summary,
)
from covary._core import summary as kernel
from covary._input import read_table
from covary._run import Job
from covary.selection import design, surrogate
from covary.selection import fit as fits
from scipy.interpolate import CubicSpline
from scipy.stats import binom
from sklearn.linear_model import lars_path

SUMMARIES = [linear_summary, additive_summary, sparse_summary, tree_summary]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def table(rng):
    frame = pd.DataFrame(rng.random((300, 3)), columns=["a", "b", "c"])
    return frame.assign(group=rng.choice(["p", "q", "r"], 300))


@pytest.fixture
def draws(table, rng):
    mean = np.sin(3 * table["a"]) + 2 * table["b"] + table["group"].eq("q")
    return mean.to_numpy() * rng.normal(1, 0.05, (40, 1)) + 0.05 * rng.normal(size=(40, 300))


def posterior(basis, y, rng, n_draws=400):
    """Exact draws of basis @ β, for standard normal β and noise."""
    covariance = np.linalg.inv(basis.T @ basis + np.eye(basis.shape[1]))
    return rng.multivariate_normal(covariance @ basis.T @ y, covariance, n_draws) @ basis.T


def test_linear_summary_is_least_squares_on_every_draw(table, draws):
    design = pd.get_dummies(table, drop_first=True, dtype=float).assign(one=1.0).to_numpy()
    coefficients, errors, *_ = np.linalg.lstsq(design, draws.T)
    result = linear_summary(table, draws, level=0.8)
    assert list(result.table.index) == ["a", "b", "c", "group[q]", "group[r]"]
    np.testing.assert_allclose(result.effect_draws, coefficients[:-1].T, atol=1e-10)
    np.testing.assert_allclose(result.r2_draws, 1 - errors / (300 * draws.var(1)))
    np.testing.assert_allclose(result.table["upper"], np.quantile(coefficients[:-1], 0.9, axis=1))


def test_additive_summary_recovers_curves_and_mean_slopes(table):
    a, b = table["a"], table["b"]
    result = additive_summary(table, np.sin(4 * a) + b**2 - table["group"].eq("r"), df=10)
    expected = [(4 * np.cos(4 * a)).mean(), 2 * b.mean(), 0, 0, -1]
    assert list(result.table["effect"]) == pytest.approx(expected, abs=0.02)
    curve = result.curves["a"]["effect"]
    np.testing.assert_allclose(curve, np.sin(4 * curve.index) - np.sin(4 * a).mean(), atol=0.01)
    assert result.r2 > 0.9999 and list(result.table) == ["effect"]


def test_intervals_cover_at_their_level(rng):
    X = rng.uniform(-1, 1, (120, 2))
    a, b = X.T
    basis = np.column_stack([a, b, a**2, a * b, np.sin(3 * a), np.ones(120), b > 0])
    line, n_trials = np.column_stack([X, np.ones(120)]), 150
    covered = np.zeros(3)
    for _ in range(n_trials):
        beta = rng.normal(size=7)
        truth = basis @ beta
        draws = posterior(basis, truth + rng.normal(size=120), rng)
        tree = tree_summary(X, draws, max_depth=1, level=0.9)
        checks = [
            (linear_summary(X, draws, level=0.9), np.linalg.lstsq(line, truth)[0][0]),
            (additive_summary(X, draws, level=0.9), additive_summary(X, truth).table.iloc[0, 0]),
            (tree, truth[tree.leaves == 0].mean()),
        ]
        covered += [r.table["lower"].iloc[0] < v < r.table["upper"].iloc[0] for r, v in checks]
    least, most = binom.interval(0.999, n_trials, 0.9)
    assert ((least <= covered) & (covered <= most)).all(), covered / n_trials


def test_tree_summary_finds_subgroups_and_states_their_rules(table, rng):
    table["a"] = table["a"].mask(table["c"] < 0.1)
    high = (table["a"] > 0.5) | table["a"].isna()
    mean = (4.0 * high + (high & table["group"].eq("q"))).to_numpy()
    draws = mean * rng.normal(1, 0.1, (50, 1))
    result = tree_summary(table, draws)
    assert list(result.table.index) == [
        "a ≤ 0.5",
        "(a > 0.5 or missing) and group in {p, r}",
        "(a > 0.5 or missing) and group in {q}",
    ]
    np.testing.assert_allclose(result.mean_draws.to_numpy()[:, result.leaves], draws, atol=1e-12)
    assert result.r2 == pytest.approx(1)


def test_tree_summary_joins_cuts_on_one_column_and_keeps_interactions(table):
    days = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=60)})
    rules = tree_summary(days, np.repeat([0.0, 5.0, 1.0], 20)).table.index
    assert list(rules) == ["day ≤ 2020-01-20", "2020-01-20 < day ≤ 2020-02-09", "day > 2020-02-09"]
    X = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (10, 1))
    assert tree_summary(X, X[:, 0] ^ X[:, 1]).r2 == pytest.approx(1)


def test_sparse_summary_recovers_the_support(rng):
    X = rng.normal(size=(200, 30))
    y = X[:, [4, 9, 20]] @ [3, -2, 1] + rng.normal(size=200)
    result = sparse_summary(X, posterior(X, y, rng))
    assert result.selected == ["x4", "x9", "x20"]
    assert list(result.summary().table["effect"]) == pytest.approx([3, -2, 1], abs=0.25)
    assert (np.diff(result.table["loss"]) < 0).all()


def test_sparse_summary_ignores_chance_correlation_with_a_non_linear_part(friedman, rng):
    X, fit = friedman(1000, 100)
    result = sparse_summary(X, fit + 0.1 * rng.normal(size=(20, 1000)))
    assert sorted(result.selected) == ["x0", "x1", "x3", "x4"]


def test_sparse_path_follows_the_adaptive_lasso_and_its_loss_is_the_excess_error(rng):
    X = rng.normal(size=(100, 6)) @ (np.eye(6) + 0.5)
    X -= X.mean(0)
    beta = rng.normal(rng.normal(size=6), 0.2, (50, 6))
    draws, sd = beta @ X.T + rng.normal(size=(50, 1)), rng.uniform(1, 2, 50)
    result = sparse_summary(X, draws, noise_sd=sd)
    path = lars_path(X * np.abs(beta.mean(0)), X @ beta.mean(0), method="lasso")[2]
    order = np.argsort((path != 0).argmax(1))
    assert list(result.table["variable"]) == [f"x{j}" for j in order]
    design = np.column_stack([X[:, order[:3]], np.ones(100)])
    summary = design @ np.linalg.lstsq(design, draws.mean(0))[0]
    excess = np.sqrt(((draws - summary) ** 2).mean(1) + sd**2) - sd
    np.testing.assert_allclose(result.loss_draws[:, 2], excess)
    np.testing.assert_allclose(result.r2_draws[:, 2], result.summary(3).r2_draws)


def test_sparse_summary_takes_more_columns_than_rows_and_whole_categories(table, draws, rng):
    X = rng.normal(size=(60, 150))
    wide = X[:, [7, 70]] @ [3, -2] + 0.3 * rng.normal(size=(100, 60))
    assert sparse_summary(X, wide).selected == ["x7", "x70"]
    assert sorted(sparse_summary(table, draws).selected[:2]) == ["b", "group"]


def test_collinear_constant_and_missing_columns(table):
    fit = 2 * table["a"].where(table["c"] > 0.1, 3) + table["b"]
    X = pd.DataFrame({"a": table["a"].where(table["c"] > 0.1), "b": table["b"], "one": 0.1})
    result = linear_summary(X.assign(twice=2 * X["b"], none=np.nan), fit)
    expected = {"a": 2, "a[missing]": 6 - 2 * X["a"].mean(), "b": 1, "one": 0, "none": 0}
    assert result.table["effect"].to_dict() == pytest.approx(expected)
    assert result.aliased == ["twice"] and "twice" in repr(result)


@pytest.mark.parametrize("summary", SUMMARIES)
def test_r2_ignores_units_and_blocks(summary, table, draws, monkeypatch):
    plain = summary(table, draws).r2_draws
    monkeypatch.setattr(fits, "_BLOCK_CELLS", 2000)
    moved = table.assign(a=1.7e9 + 60 * table["a"], b=1e-20 * table["b"])
    for scaled in (draws + 1e9, 1e-12 * draws, 1e12 * draws):
        np.testing.assert_allclose(summary(moved, scaled).r2_draws, plain, atol=1e-6)


@pytest.mark.parametrize("summary", SUMMARIES)
def test_a_constant_fit_gives_no_nan(summary, table):
    result = summary(table, np.full((3, 300), 0.1))
    assert not result.table.isna().any(axis=None) and not result.r2_draws.any()


@pytest.mark.parametrize("summary", SUMMARIES)
def test_one_of_several_outcomes(summary, table, draws):
    both = np.stack([0 * draws, draws], axis=-1)[None]
    with pytest.raises(ValueError, match="several outcomes"):
        summary(table, both)
    pd.testing.assert_frame_equal(
        summary(table, both, outcome=1).table, summary(table, draws).table
    )


@pytest.mark.parametrize("summary", SUMMARIES)
def test_results_print_plot_and_pickle(summary, table, draws):
    result = summary(table.rename(columns={"b": "<b>$_$"}), draws)
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)
    assert "<b>$_$" in repr(result) and "<b>" not in result._repr_html_()
    figure = result.plot().figure
    figure.draw_without_rendering()
    assert all(ax.get_xlabel() and ax.get_ylabel() for ax in figure.axes)


def test_bad_input_is_named(table, draws):
    with pytest.raises(ValueError, match="too few"):
        linear_summary(table[:4], draws[:, :4])
    with pytest.raises(ValueError, match="posterior draws"):
        sparse_summary(table, draws[0])
    with pytest.raises(ValueError, match="noise_sd"):
        sparse_summary(table, draws, noise_sd=[1, 2])
    with pytest.raises(ValueError, match="column 'name'"):
        linear_summary(pd.DataFrame({"name": [f"u{i}" for i in range(6000)]}), np.ones(6000))


@pytest.mark.parametrize("summary", [*SUMMARIES, select_variables])
def test_too_many_draws_are_refused_before_any_work(summary, monkeypatch):
    monkeypatch.setattr(_checks, "_memory", lambda: 10**8)
    for owner, work in [(fits.Fit, "blocks"), (design, "terms_of"), (surrogate.select, "Columns")]:
        monkeypatch.setattr(owner, work, lambda *_: pytest.fail("the work began"))
    X, draws = np.zeros((10**6, 2)), np.broadcast_to(0.0, (2 * 10**6, 10**6))
    with pytest.raises(MemoryError, match=r"would need [\d,.]+ GB"):
        summary(X, draws)


def test_a_summary_never_holds_its_whole_basis(rng):
    X = pd.DataFrame({"group": pd.Categorical(rng.integers(100, size=300_000))})
    fit = X["group"].cat.codes.to_numpy(float)
    tracemalloc.start()
    summary = linear_summary(X, fit)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_allclose(summary.table["effect"], np.arange(1, 100), atol=1e-8)
    assert peak < 0.4 * 8 * 100 * len(X)


def test_a_mean_slope_is_that_of_the_curve_at_the_observed_rows(rng):
    x = np.where(rng.random(500) < 0.2, np.nan, rng.exponential(size=500).round(1))
    (term,), seen = design.terms_of(*read_table(x[:, None]), 5), x[~np.isnan(x)]
    slopes = (design.basis_at(term, seen + 1e-6) - design.basis_at(term, seen - 1e-6)).mean(0)
    np.testing.assert_allclose(term.effects()[1][0], slopes / 2e-6, atol=1e-7)
    np.testing.assert_allclose(design.basis_at(term, x).mean(0), 0, atol=1e-12)


@pytest.mark.parametrize("df", [1, 2, 5, 30])
def test_a_curve_is_scipys_natural_spline(df, rng):
    x = rng.exponential(size=1100)
    (term,) = design.terms_of(*read_table(x[:, None]), df)
    expected = CubicSpline(term.knots, np.eye(df + 1)[:, 1:], bc_type="natural")(x)
    np.testing.assert_allclose(design.basis_at(term, x), expected - expected.mean(0), atol=1e-10)


def test_columns_enter_as_on_scikit_learns_path_where_some_leave_it(rng):
    n_left = 0
    for _ in range(40):
        X, y = rng.normal(size=(30, 12)) @ rng.normal(1, 1, (12, 12)), rng.normal(size=30)
        path = lars_path(X, y, method="lasso", max_iter=200)[2] != 0
        n_left += (path[:, :-1] & ~path[:, 1:]).sum()
        steps = kernel.entry_steps(Job(), (X.T @ X).T, X.T @ y, 200)
        assert np.argsort(steps).tolist() == np.argsort(path.argmax(1)).tolist()
    assert n_left > 20


@pytest.mark.parametrize("summary", SUMMARIES)
def test_draws_may_lie_anyhow_in_memory_and_must_be_finite(summary, table, draws):
    expected = summary(table, draws).r2_draws
    for same in np.asfortranarray(draws), draws[::-1].copy()[::-1], draws.repeat(2, 1)[:, ::2]:
        np.testing.assert_allclose(summary(table, same).r2_draws, expected)
    with pytest.raises(ValueError, match="fit has values too large"):
        summary(table, 1e200 * draws)
    draws[3, 7] = np.nan
    with pytest.raises(ValueError, match="NaN or infinity in row 7"):
        summary(table, draws)
