"""``log_likelihood`` against scipy."""

import numpy as np
import pytest
from covary.bart.likelihood import log_likelihood
from covary.bart.outcomes import Outcomes
from numpy.testing import assert_allclose
from scipy import integrate, stats

MEAN, SPREAD = np.array([0.3, -0.2]), 1.3
COV = np.array([[1.0, -0.5], [-0.5, 0.8]])


def test_one_outcome_with_weights(cases):
    case = cases["weighted, sparse"]
    mean = case.model.predict_draws(case.X, noise=False)
    sd = np.sqrt(case.model.error_cov_[..., 0] / case.given["sample_weight"])
    found = case.model.log_likelihood(case.X, case.y, **case.given)
    assert_allclose(found, stats.norm.logpdf(case.y, mean, sd))


def test_missing_outcomes_with_groups_and_a_variance_forest(cases):
    model, X, y, given = (getattr(cases["joint"], name) for name in ("model", "X", "y", "given"))
    mean, sd = model.predict_draws(X, noise=False, **given), model.error_sd_draws(X, **given)
    cov = model.error_cov_[1, 7]
    correlation = cov / np.sqrt(np.outer(np.diag(cov), np.diag(cov)))
    found = model.log_likelihood(X, y, **given)[1, 7]
    for row, seen in enumerate(~np.isnan(y)):
        own = (correlation * np.outer(sd[1, 7, row], sd[1, 7, row]))[np.ix_(seen, seen)]
        errors = (y[row] - mean[1, 7, row])[seen]
        expected = stats.multivariate_normal.logpdf(errors, cov=own) if seen.any() else 0
        assert found[row] == pytest.approx(expected, abs=1e-9)


def test_binary_given_continuous(cases):
    model, X, y = cases["mixed"].model, cases["mixed"].X, cases["mixed"].y
    mean, cov = model.predict_draws(X, noise=False), model.error_cov_[:, :, None]
    error, slope = y[:, 0] - mean[..., 0], cov[..., 0, 1] / cov[..., 0, 0]
    probit = (stats.norm.ppf(mean[..., 1]) + slope * error) / np.sqrt(1 - slope * cov[..., 0, 1])
    expected = stats.norm.logpdf(error, 0, np.sqrt(cov[..., 0, 0]))
    expected += stats.norm.logcdf(probit * (2 * y[:, 1] - 1))
    assert_allclose(model.log_likelihood(X, y), expected, rtol=1e-6)


def likelihood_and_density(y, offset, scale, binary=(), shares=()):
    offset, scale = np.array(offset), np.array(scale)
    outcomes = Outcomes(["a", "b"], False, offset, scale, list(binary), list(shares), 1.0)
    draw = MEAN[None, None], COV[None], np.full((1, 1, 1), SPREAD)
    normal = stats.multivariate_normal(
        offset + scale * MEAN, np.outer(scale, scale) * COV * SPREAD**2
    )
    return np.exp(log_likelihood(outcomes, np.array([y], float), *draw).item()), normal


@pytest.mark.parametrize("y", [(0, 0), (0, 1), (1, 0), (1, 1)])
def test_two_binary_outcomes(y):
    found, normal = likelihood_and_density(y, [0.2, -0.6], [1.0, 1.0], binary=[0, 1])
    flip = 1 - 2 * np.array(y)
    expected = stats.multivariate_normal.cdf(
        [0, 0], flip * normal.mean, np.outer(flip, flip) * normal.cov
    )
    assert found == pytest.approx(expected, rel=0.005)


@pytest.mark.parametrize(
    ("y", "rays"),
    [
        ((0.3, 0.4), []),
        ((0, 0.4), [(-1, 0)]),
        ((0.3, 0.7), [(0.5**0.5, 0.5**0.5)]),
        ((0, 0), [(-1, 0), (0, -1)]),
        ((0, 1), [(-1, 0), (1, 1)]),
    ],
)
def test_shares_take_all_the_density_that_projects_onto_them(y, rays):
    """Each set of rays spans a cell of unit volume."""
    found, normal = likelihood_and_density(y, [0.2, 0.5], [0.2, 0.4], shares=[0, 1])
    expected = normal.pdf(y)
    if rays:
        ends = np.zeros(len(rays)), np.full(len(rays), 4)
        expected = integrate.cubature(lambda s: normal.pdf(y + s @ np.array(rays)), *ends).estimate
    assert found == pytest.approx(expected, rel=0.01 if len(rays) == 2 else 1e-6)


@pytest.mark.parametrize("link", ["probit", "cloglog", "softmax"])
def test_classes(cases, link):
    case = cases[link]
    chances = case.model.predict_proba_draws(case.X, **case.given)
    own = chances[:, :, np.arange(len(case.y)), np.searchsorted(case.model.classes_, case.y)]
    assert_allclose(case.model.log_likelihood(case.X, case.y, **case.given), np.log(own), atol=1e-9)
