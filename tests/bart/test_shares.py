"""Outcomes that are non-negative and sum to at most a total."""

import numpy as np
import pytest
from covary.bart.shares import expected_shares, project
from numpy.testing import assert_allclose
from scipy.optimize import LinearConstraint, minimize

pytestmark = pytest.mark.filterwarnings("error")


def test_projection_finds_the_nearest_allowed_point(rng):
    points, total = rng.normal(0.5, 1.5, (30, 3)), LinearConstraint(np.ones(3), ub=2)
    for point, found in zip(points, project(points, 2), strict=True):
        options = {"args": (point,), "bounds": [(0, None)] * 3, "constraints": total, "tol": 1e-12}
        best = minimize(lambda x, to: ((x - to) ** 2).sum(), np.zeros(3), **options)
        assert_allclose(found, best.x, atol=1e-5)


@pytest.mark.parametrize("count", [1, 2, 3])
def test_the_expected_shares_match_simulation(rng, count):
    centre = rng.normal(0.35, 0.45, (25, count))
    root, spread = rng.normal(0, 0.05, (count, 4)), rng.uniform(0.5, 2, (25, 1))
    errors = spread * (rng.normal(size=(10_000, 4)) @ root.T)[:, None]
    simulated = project(centre + np.concatenate([errors, -errors]), 1).mean(axis=0)
    found = expected_shares(
        np.tile(centre, (300, 1, 1)), np.tile(root, (300, 1, 1)), spread[None], 1
    )
    assert_allclose(found.mean(axis=0), simulated, atol=0.004)


@pytest.mark.parametrize("changes", [{}, {"n_variance_trees": 5}])
def test_zeros_and_full_rows_are_predicted_as_often_as_they_occur(thorough, rng, rmse, changes):
    X = rng.random((600, 2))
    centre = np.column_stack([90 * X[:, 0] - 10, 20 + 50 * X[:, 1]])
    errors = rng.multivariate_normal([0, 0], [[64, -32], [-32, 64]], (200, 600))
    possible = project(centre + errors, 100)
    y = possible[0].copy()
    y[:5] = np.nan
    model = thorough(shares=True, share_total=100, **changes).fit(X, y)
    draws = model.predict_draws(X)
    for values in draws, model.predict_draws(X[:50], noise=False):
        assert values.min() >= 0
        assert values.sum(axis=-1).max() <= 100
    for event in lambda v: v[..., 0] == 0, lambda v: v.sum(axis=-1) > 100 - 1e-9:
        assert event(possible).mean() > 0.1
        assert event(draws).mean() == pytest.approx(event(possible).mean(), abs=0.03)
    assert rmse(model.predict(X), possible.mean(axis=0)) < 2.5
    assert_allclose(model.error_cov_.mean(axis=(0, 1)), [[64, -32], [-32, 64]], rtol=0.25)


def test_shares_that_always_sum_to_the_total(thorough, rng, rmse):
    X = rng.random((300, 2))
    truth = np.column_stack([0.2 + 0.3 * X[:, 0], 0.5 - 0.3 * X[:, 0], np.full(300, 0.3)])
    errors = rng.normal(0, 0.04, (300, 3))
    y = truth + errors - errors.mean(axis=1, keepdims=True)
    model = thorough(shares=True).fit(X, y)
    assert rmse(model.predict(X), truth) < 0.012
    assert (model.predict_draws(X).sum(axis=-1) > 1 - 1e-9).mean() > 0.97
    lower, upper = model.predict_interval(X)
    assert ((lower <= y) & (y <= upper)).mean() == pytest.approx(0.95, abs=0.03)


def test_a_share_that_is_always_zero_beside_a_free_outcome(quick, rng):
    X = rng.random((200, 2))
    y = np.column_stack([0.2 + X[:, 0] / 2, np.zeros(200), -5 * X[:, 1]])
    y[:, [0, 2]] += rng.normal(0, 0.03, (200, 2))
    assert_allclose(quick(shares=[0, 1]).fit(X, y).predict(X).mean(0), y.mean(0), atol=0.02)
