"""Each part of BARTRegressor recovers what was simulated."""

import covary
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import ndtr

pytestmark = pytest.mark.filterwarnings("error")


def curve(X):
    return 2 * np.sin(4 * X[:, 0]) + 2 * X[:, 1]


def errors(rng, n_rows, correlation):
    return rng.multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], n_rows)


def correlation(model):
    cov = model.error_cov_
    return (cov[..., 0, 1] / np.sqrt(cov[..., 0, 0] * cov[..., 1, 1])).mean()


def coverage(interval, y):
    return ((interval[0] <= y) & (y <= interval[1])).mean(axis=0)


@pytest.fixture
def X(rng):
    return rng.random((600, 3))


@pytest.fixture
def new(rng):
    return rng.random((1000, 3))


@pytest.mark.parametrize(
    "changes",
    [{}, {"n_grow": 5, "n_warmup": 5}, {"method": "grow", "n_warmup": 10, "n_draws": 15}],
)
def test_one_outcome(thorough, rng, X, new, rmse, changes):
    model = thorough(**changes).fit(X, curve(X) + rng.normal(size=600))
    assert rmse(model.predict(new), curve(new)) < 0.3
    assert 0.92 < coverage(model.predict_interval(new), curve(new) + rng.normal(size=1000)) < 0.98
    assert coverage(model.predict_interval(new, noise=False), curve(new)) > 0.85


def test_the_mean_is_that_of_the_draws(case):
    model, X = case.model, np.tile(case.X, (2, 1))
    given = {name: np.concatenate([value] * 2) for name, value in case.given.items()}
    if hasattr(model, "classes_"):
        mean, draws = model.predict_proba(X, **given), model.predict_proba_draws(X, **given)
    else:
        mean, draws = model.predict(X, **given), model.predict_draws(X, noise=False, **given)
    assert_allclose(mean, draws.mean(axis=(0, 1)), atol=1e-5)
    assert model.score(case.X, case.y, **case.given) > 0.3


@pytest.mark.parametrize("joint", ["shared", "separate", "both"])
def test_errors_can_correlate_negatively(thorough, rng, X, new, rmse, joint):
    def truth(X):
        return np.column_stack([curve(X), 50 + 30 * X[:, 2]])

    model = thorough(joint=joint).fit(X, truth(X) + errors(rng, 600, -0.8) * [1, 10])
    assert correlation(model) == pytest.approx(-0.8, abs=0.05)
    assert_allclose(model.error_cov_.mean(axis=(0, 1)), [[1, -8], [-8, 100]], rtol=0.2)
    assert rmse(model.predict(new) / [1, 10], truth(new) / [1, 10]) < 0.27
    noise = model.predict_draws(new[:50]) - model.predict_draws(new[:50], noise=False)
    assert_allclose(np.cov(noise.reshape(-1, 2).T), model.error_cov_.mean(axis=(0, 1)), rtol=0.05)


def test_rows_with_a_missing_outcome_are_used(thorough, rng, X, rmse):
    """No row is complete where x0 > 0.5, so dropping rows would leave nothing there."""
    truth = np.column_stack([curve(X), -curve(X)])
    y = truth + errors(rng, 600, 0.6)
    y[(X[:, 0] > 0.5) & (X[:, 2] > 0.5), 0] = y[(X[:, 0] > 0.5) & (X[:, 2] <= 0.5), 1] = np.nan
    y[:10] = np.nan
    model = thorough().fit(X, y)
    assert rmse(model.predict(X), truth) < 0.35
    assert correlation(model) == pytest.approx(0.6, abs=0.1)
    assert_array_equal(model.predict(X), thorough().fit(X[10:], y[10:]).predict(X))


def test_outcomes_are_known_by_name(quick, rng, X):
    y = pd.DataFrame({"intercept": curve(X), "mean": X[:, 2]}) + errors(rng, 600, 0)
    model = quick().fit(X, y)
    assert model.outcome_names_ == ["intercept", "mean"]
    assert set(model.trees(draw=0)["forest"]) == {"mean", "own: intercept", "own: mean"}
    assert "error_correlation[intercept, mean]" in model.summary().index
    assert_array_equal(model.log_likelihood(X, y.iloc[:, ::-1]), model.log_likelihood(X, y))
    assert model.score(X, y.iloc[:, ::-1]) == model.score(X, y)


@pytest.mark.parametrize("binary", [[1], [0, 1]])
def test_binary_outcomes_in_a_joint_model(thorough, rng, X, new, rmse, binary):
    # Two binary outcomes need this many rows for the correlation's standard error to be 0.03.
    X = rng.random((2400, X.shape[1]))

    def latent(X):
        return np.column_stack([X[:, 0] - 0.5, 3 * X[:, 1] - 2])

    y, truth = latent(X) + errors(rng, len(X), -0.6), latent(new)
    y[:, binary], truth[:, binary] = y[:, binary] > 0, ndtr(truth[:, binary])
    y[:40, 1] = np.nan
    model = thorough(binary=binary).fit(X, y)
    assert correlation(model) == pytest.approx(-0.6, abs=0.15)
    assert_allclose(model.error_cov_[..., 1, 1], 1)
    assert rmse(model.predict(new)[:, 1], truth[:, 1]) < 0.07
    draws = model.predict_draws(new[:200])[..., 1]
    assert set(np.unique(draws)) == {0, 1}
    assert draws.mean() == pytest.approx(model.predict(new[:200])[:, 1].mean(), abs=0.01)


@pytest.mark.parametrize("n_outcomes", [1, 2])
def test_a_variance_forest_follows_the_spread(thorough, rng, X, new, n_outcomes):
    def simulate(X):
        sd = np.where(X[:, 2] > 0.5, 2, 0.5)[:, None]
        return (curve(X)[:, None] + sd * errors(rng, len(X), -0.7))[:, :n_outcomes]

    model, y = thorough(n_variance_trees=20).fit(X, simulate(X)), simulate(new)
    for rows, sd in (new[:, 2] < 0.45, 0.5), (new[:, 2] > 0.55, 2):
        assert model.error_sd_draws(new[rows]).mean() == pytest.approx(sd, rel=0.15)
        assert_allclose(coverage(model.predict_interval(new[rows]), y[rows]), 0.95, atol=0.04)
    assert np.sqrt(model.error_cov_[..., 0, 0]).mean() == pytest.approx(1, rel=0.15)
    if n_outcomes == 2:
        assert correlation(model) == pytest.approx(-0.7, abs=0.07)


@pytest.mark.parametrize("n_outcomes", [1, 2])
def test_random_intercepts_and_slopes(thorough, rng, X, rmse, n_outcomes):
    number, time = np.arange(600) % 30, rng.normal(0, 10, 600)
    effects = rng.normal(size=(30, 2, n_outcomes)) * [[2], [0.1]]
    truth = curve(X)[:, None] + effects[number, 0] + effects[number, 1] * time[:, None]
    given = {"groups": [f"g{k:02}" for k in number], "group_slopes": pd.Series(time, name="time")}
    model = thorough().fit(X, truth + 0.5 * errors(rng, 600, -0.7)[:, :n_outcomes], **given)
    assert rmse(model.predict(X, **given), truth) < 0.3
    found = model.group_effects()
    assert found.axes["term"] == ["intercept", "time"]
    mean = found.values.mean(axis=(0, 1))
    assert rmse(mean[:, 0] - mean[:, 0].mean(0), effects[:, 0] - effects[:, 0].mean(0)) < 0.2
    assert rmse(mean[:, 1], effects[:, 1]) < 0.02
    sd = model.parameter_draws()["group_sd"].values.mean(axis=(0, 1))
    assert_allclose(sd, np.sqrt((effects**2).mean(axis=0)), rtol=0.25)


def test_an_unseen_group_draws_its_effect(thorough, rng, X):
    number = np.arange(600) % 30
    y = curve(X) + rng.normal(0, 2, 30)[number] + rng.normal(0, 0.5, 600)
    model, rows = thorough().fit(X, y, groups=number.astype(str)), X[[0] * 6]
    groups = ["3", "new", "new", "other", None, None]
    width = np.subtract(*model.predict_interval(rows, groups=groups)[::-1])
    assert (width[1:] > 2.5 * width[0]).all()
    draws = model.predict_draws(rows, noise=False, groups=groups).reshape(-1, 6)
    sd = model.summary().loc["group_sd[intercept, y]", "mean"]
    assert_allclose(draws[:, 1:].std(axis=0), sd, rtol=0.2)
    assert_array_equal(draws[:, 1], draws[:, 2])
    assert_allclose(np.corrcoef(draws[:, 2:].T), np.eye(4), atol=0.25)
    assert_array_equal(model.predict(rows, groups="3"), model.predict(rows, groups=["3"] * 6))
    with pytest.raises(ValueError, match="groups holds 3, but the fit had '3'"):
        model.predict(rows, groups=[3] * 6)


@pytest.mark.parametrize("n_outcomes", [1, 2])
def test_leaves_hold_regressions_on_a_basis(thorough, rng, X, new, rmse, n_outcomes):
    def truth(X, W):
        f = 5 + np.sign(X[:, 0] - 0.5) * W["a"] + X[:, 1] * W["b"] / 500
        return np.column_stack([f, -2 * f])[:, :n_outcomes]

    W, W_new = (
        pd.DataFrame(rng.normal(0, [1, 1000], (n, 2)), columns=["a", "b"]) for n in (600, 1000)
    )
    y = truth(X, W) + rng.normal(0, 0.5, (600, n_outcomes))
    model = thorough().fit(X, y, basis=W)
    fitted = model.predict(new, basis=W_new[["b", "a"]])
    assert rmse(fitted[:, 0], truth(new, W_new)[:, 0]) < 0.35


def test_the_sparse_prior_finds_the_columns_that_matter(thorough, rng, rmse):
    X, new = rng.random((300, 60)), rng.random((500, 60))
    y = curve(X) + rng.normal(0, 0.5, 300)
    sparse, dense = (thorough(sparse=flag, n_warmup=500).fit(X, y) for flag in (True, False))
    included = sparse.inclusion_probability_
    assert included[["x0", "x1"]].min() == 1
    assert included.drop(["x0", "x1"]).mean() < 0.15
    assert rmse(sparse.predict(new), curve(new)) < 0.9 * rmse(dense.predict(new), curve(new))


def test_by_default_many_columns_are_sparse_unless_weighted_or_causal(quick, rng):
    X = rng.random((60, 11))
    y = curve(X)
    causal = covary.BCFRegressor(n_chains=1, n_warmup=5, n_draws=5)
    traces = [
        quick().fit(X, y).traces_["mean"],
        quick().fit(X[:, :10], y).traces_["mean"],
        quick().fit(np.tile(X, 91), y).traces_["mean"],
        quick(variable_weights={"x0": 2}).fit(X, y).traces_["mean"],
        causal.fit(X, y, X[:, 5] > 0.5, propensity=X[:, 6]).traces_["prognostic"],
    ]
    assert ["split_shares" in trace.values for trace in traces] == [True] + [False] * 4


@pytest.mark.parametrize("changes", [{}, {"sparse": True}, {"method": "grow", "n_warmup": 2}])
def test_a_column_of_weight_zero_is_never_split(quick, X, changes):
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    model = quick(variable_weights={"a": 0}, **changes).fit(frame, curve(X))
    assert model.feature_importances_[0] == 0
    assert model.feature_importances_[1] > 0


def test_the_root_chance_waits_before_it_is_sampled(rng):
    X, y = rng.random((200, 3)), rng.normal(size=200)
    model = covary.BARTRegressor(n_warmup=0, n_draws=100, thin=1, random_state=0).fit(X, y)
    chances = model.traces_["mean"]["root_chance"].reshape(8, -1)
    assert (chances[:, :60] == 0.8).all()
    assert (chances[:, -1] != 0.8).all()


def test_trees_that_steps_do_not_need_stay_single_leaves(rng):
    X, new = rng.random((2, 1000, 10))
    y = 4.0 * (X[:, 0] > 0.4) - 2 * (X[:, 1] > 0.7) + rng.normal(size=1000)
    learned, fixed = (covary.BARTRegressor(alpha=a, random_state=0).fit(X, y) for a in (None, 0.95))
    widths = [np.ptp(m.predict_interval(new, noise=False), axis=0).mean() for m in (learned, fixed)]
    assert widths[0] < widths[1] / 2
    last = learned.traces_["mean"]["root_chance"].reshape(8, -1)[:, -1]
    assert last.max() < 0.3
    learned.resume(X, y, n_draws=1, keep=False)
    assert_array_equal(learned.traces_["mean"]["root_chance"][:, 0], last)
