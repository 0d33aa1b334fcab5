"""Each sampler against quadrature, enumeration or simulation-based calibration."""

import itertools

import covary
import numpy as np
import pandas as pd
import pytest
from covary._posterior import diagnose
from covary._run import Chains
from covary.linear import gaussian
from scipy import special, stats


def assert_means(draws, exact):
    """Draws (chain, draw, scalar) have these means, within Monte Carlo error."""
    draws = np.asarray(draws, float)
    error = diagnose(draws)["mcse"]
    np.testing.assert_array_less(np.abs(draws.mean((0, 1)) - exact), 4 * error + 1e-12)


def standard(values):
    return (values - values.mean(0)) / values.std(0)


def normalised(logs):
    return np.exp(logs - special.logsumexp(logs))


@pytest.mark.parametrize(("n_rows", "n_columns"), [(15, 3), (6, 9)])
def test_linear_matches_quadrature(n_rows, n_columns):
    rng = np.random.default_rng(n_rows)
    X = standard(rng.normal(size=(n_rows, n_columns)))
    y = standard(X[:, 0] + rng.normal(size=n_rows))
    design, prior = np.c_[np.ones(n_rows), X], np.diag([2.5**2] + [0.5**2] * n_columns)
    sds, logs, moments = np.linspace(0.002, 5, 1250), [], []
    for sd in sds:
        marginal = design @ prior @ design.T + sd**2 * np.eye(n_rows)
        gain = prior @ design.T @ np.linalg.inv(marginal)
        mean, variance = gain @ y, np.diag(prior - gain @ design @ prior)
        logs.append(-0.5 * (np.linalg.slogdet(marginal)[1] + y @ np.linalg.solve(marginal, y)) - sd)
        moments.append(np.r_[sd, mean, mean**2 + variance])
    fit = covary.BayesianLinearRegression(prior_scale=0.5, n_draws=4000, random_state=0).fit(X, y)
    coef = np.dstack([fit.intercept_draws_, fit.coef_draws_])
    draws = np.dstack([np.sqrt(fit.error_cov_[..., 0]), coef, coef**2])
    assert_means(draws, normalised(np.array(logs)) @ np.array(moments))


def test_weights_are_precisions_on_any_scale():
    rng = np.random.default_rng(0)
    x, weights = rng.normal(size=(2000, 1)), rng.choice([1e-6, 25e-6], 2000)
    y = 3000 * x[:, 0] + 2 * rng.normal(size=2000) / np.sqrt(weights)
    fit = covary.BayesianLinearRegression(n_draws=250, random_state=0).fit(x, y, weights)
    assert np.sqrt(fit.error_cov_.mean()) == pytest.approx(2, abs=4 * 2 / np.sqrt(4000))
    lower, upper = fit.predict_interval(x, sample_weight=weights)
    assert 0.93 < np.mean((lower < y) & (y < upper)) < 0.97
    mean, sd = fit.predict_draws(x[:3], noise=False), np.sqrt(fit.error_cov_[..., 0] / weights[:3])
    logs = fit.log_likelihood(x[:3], y[:3], weights[:3])
    np.testing.assert_allclose(logs, stats.norm.logpdf(y[:3], mean, sd))


@pytest.mark.parametrize("uses", [np.ones((2, 3), bool), np.array([[1, 1, 0], [0, 1, 1]], bool)])
def test_several_outcomes_are_calibrated(uses):
    """A prior draw is uniform in rank among the posterior draws of the data that it generated."""
    rng, ranks = np.random.default_rng(3), []
    for seed in range(300):
        x, coef = rng.normal(size=(8, 3)), rng.normal(size=(2, 3)) * uses
        cov = stats.invwishart.rvs(3, np.diag(4 * rng.gamma(0.5, size=2)), random_state=rng)
        y = x @ coef.T + rng.normal(size=(8, 2)) @ np.linalg.cholesky(cov).T
        chains = Chains(1, 50, 190, 1, seed, 1, False)
        if uses.all():
            coefs, covs = gaussian.sample_shared(chains, x, y, 8)
        else:
            coefs, covs = gaussian.sample_separate(chains, x, y, 8, uses)
        coefs, covs = coefs[::10], covs[::10]
        ranks.append(np.r_[(covs < cov).sum(0).ravel()[[0, 1, 3]], (coefs < coef).sum(0)[uses]])
    for column in np.array(ranks).T:
        counts = np.bincount(column // 4, minlength=5)
        assert stats.chisquare(counts).pvalue > 0.001


def test_seemingly_unrelated_regression_matches_generalised_least_squares():
    rng = np.random.default_rng(4)
    X = pd.DataFrame(rng.normal(size=(1500, 2)), columns=["a", "b"])
    cov = np.array([[1, -1.8], [-1.8, 4]])
    y = (X * [1, 2] + rng.multivariate_normal([0, 0], cov, 1500)).set_axis(["u", "v"], axis=1)
    own = covary.BayesianLinearRegression(predictors={"u": "a", 1: [1]}, random_state=0).fit(X, y)
    assert own.coef_[0, 1] == own.coef_[1, 0] == 0
    precision = np.linalg.inv(own.error_cov_.mean((0, 1)))
    centred, draws = (X - X.mean()).to_numpy(), own.coef_draws_[..., [0, 1], [0, 1]]
    variance = np.linalg.inv(precision * (centred.T @ centred))
    gls = variance @ np.diag(centred.T @ y.to_numpy() @ precision)
    assert_means(np.dstack([draws, (draws - gls) ** 2]), np.r_[gls, np.diag(variance)])

    shared = covary.BayesianLinearRegression(random_state=0).fit(X, y)
    gaps = shared.coef_draws_[..., 0] - shared.coef_[:, 0]
    expected = shared.error_cov_.mean((0, 1)) * np.linalg.inv(centred.T @ centred)[0, 0]
    assert_means(np.dstack([gaps**2, gaps.prod(2)]), expected.ravel()[[0, 3, 1]])
    assert shared.summary().loc["error_correlation[u, v]", "mean"] == pytest.approx(-0.9, abs=0.02)
    new = shared.predict_draws(X[:1]).reshape(-1, 2)
    assert np.corrcoef(new.T)[0, 1] == pytest.approx(-0.9, abs=0.03)
    mean, one = shared.predict_draws(X[:4], noise=False)[0, 0], shared.error_cov_[0, 0]
    logs = stats.multivariate_normal(cov=one).logpdf(y[:4] - mean)
    np.testing.assert_allclose(shared.log_likelihood(X[:4], y[["v", "u"]][:4])[0, 0], logs)
    with pytest.raises(ValueError, match="predictors names 'aa'"):
        covary.BayesianLinearRegression(predictors={"u": ["aa"]}).fit(X, y)


def enumerate_models(X, y, inclusion):
    """Every model and its posterior probability, for standardised data and the default slab."""
    (n, p), variances = X.shape, np.linspace(0.05, 2.5, 250)[:, None] ** 2
    models, logs = np.array(list(itertools.product([False, True], repeat=p))), []
    for model in models:
        left, d, _ = np.linalg.svd(X[:, model], full_matrices=False)
        u, k, total = y @ left, model.sum(), variances + d**2
        spanned = (np.log(total) + u**2 / total).sum(1, keepdims=True)
        outside = (n - 1 - k) * np.log(variances) + (y @ y - u @ u) / variances
        prior = (
            special.betaln(k + 1, p - k + 1) if inclusion is None else k * special.logit(inclusion)
        )
        logs.append(np.logaddexp.reduce(-0.5 * (spanned + outside) - np.sqrt(variances))[0] + prior)
    return models, normalised(np.array(logs))


@pytest.mark.parametrize("inclusion", [None, 0.2])
def test_spike_and_slab_matches_enumeration(inclusion):
    rng = np.random.default_rng(5)
    X = rng.normal(size=(40, 10))
    X[:, 1] = X[:, 0] + 0.14 * X[:, 1]
    X[:, 2] = X[:, 0] + 0.5 * X[:, 2]
    X, y = standard(X), standard(X[:, 0] + 0.5 * X[:, 5] + 0.3 * X[:, 6] + rng.normal(size=40))
    models, exact = enumerate_models(X, y, inclusion)
    fit = covary.SpikeSlabRegressor(prior_inclusion=inclusion, n_draws=10_000, random_state=0)
    included = fit.fit(X, y).coef_draws_ != 0
    assert_means(included, exact @ models)
    best = np.argsort(-exact)[:5]
    assert_means((included[:, :, None] == models[best]).all(3), exact[best])
    top = fit.top_models(1).iloc[0]
    assert top.terms == tuple(f"x{j}" for j in np.flatnonzero(models[best[0]]))
    assert top.probability == (included == models[best[0]]).all(2).mean()
    np.testing.assert_array_equal(fit.inclusion_probability_, included.mean((0, 1)))


def test_spike_and_slab_mixes_between_near_twins():
    rng = np.random.default_rng(6)
    X = rng.normal(size=(500, 30))
    X[:, 1] = 0.99 * X[:, 0] + np.sqrt(1 - 0.99**2) * X[:, 1]
    X = standard(X)
    y = 0.25 * (X[:, 0] + X[:, 1]) + X[:, 2] + rng.normal(size=500)
    gap = X[:, 0] - X[:, 1]
    y -= gap * (gap @ y) / (gap @ gap)  # Now the data favours neither twin.
    fit = covary.SpikeSlabRegressor(prior_inclusion=0.01, random_state=0).fit(X, y)
    assert fit.inclusion_probability_.iloc[:2].between(0.1, 0.9).all()
    assert (diagnose((fit.coef_draws_[..., :2] != 0) * 1.0)["ess"] > 1000).all()


def test_spike_and_slab_with_more_columns_than_rows():
    rng = np.random.default_rng(7)
    X = rng.normal(size=(260, 500))
    signal = X[:, :3] @ [2, -2, 1.5]
    fit = covary.SpikeSlabRegressor(n_draws=250, random_state=0)
    fit.fit(X[:60], signal[:60] + rng.normal(size=60))
    assert fit.top_models(1).terms[0] == ("x0", "x1", "x2")
    assert np.std(fit.predict(X[60:]) - signal[60:]) < 0.5
    np.testing.assert_allclose(fit.predict(X), fit.predict_draws(X, noise=False).mean((0, 1)))
    assert len(fit.plot_inclusion(5).patches) == 5


@pytest.mark.parametrize(("noise", "scale"), [(1.0, 2.5), (0.0, 2.5), (0.0, 50.0)])
def test_logistic_matches_quadrature_with_and_without_separation(noise, scale):
    rng = np.random.default_rng(8)
    x = standard(rng.normal(size=25))
    y = x + noise * rng.logistic(size=25) > 0.4
    grid = np.linspace(-5 * scale, 5 * scale, 401)
    a, b = (axis.ravel() for axis in np.meshgrid(grid, grid))
    logs = -np.logaddexp(0, (1 - 2 * y) * (a[:, None] + b[:, None] * x)).sum(1)
    weights = normalised(logs - (a**2 + b**2) / (2 * scale**2))
    fit = covary.BayesianLogisticRegression(
        prior_scale=scale, intercept_scale=scale, n_draws=4000, random_state=0
    ).fit(x[:, None], y)
    draws = np.dstack([fit.intercept_draws_, fit.coef_draws_])
    assert_means(np.dstack([draws, draws**2]), weights @ np.c_[a, b, a**2, b**2])
    assert fit.summary().ess.min() > 2000


def test_logistic_with_no_events():
    X = np.ones((20, 1))
    fit = covary.BayesianLogisticRegression(n_draws=10_000, random_state=0).fit(
        X, np.zeros(20, int)
    )
    assert_means(fit.predict_proba_draws(X[:1])[..., 1], 0.0322)


def test_logistic_with_more_columns_than_rows_matches_importance_sampling():
    rng = np.random.default_rng(9)
    X, y = standard(rng.normal(size=(4, 6))), np.array([0, 1, 1, 0])
    prior = rng.normal(size=(400_000, 7))
    weights = special.expit((2 * y - 1) * (prior[:, :1] + prior[:, 1:] @ X.T)).prod(1)
    fit = covary.BayesianLogisticRegression(prior_scale=1, intercept_scale=1, random_state=0)
    draws = np.dstack([fit.fit(X, y).intercept_draws_, fit.coef_draws_])
    assert_means(np.dstack([draws, draws**2]), np.average(np.c_[prior, prior**2], 0, weights))


def test_probabilities_follow_the_classes():
    x = np.linspace(-1, 1, 40)[:, None]
    y = np.where(x[:, 0] < 0, "yes", "no")
    fit = covary.BayesianLogisticRegression(random_state=0).fit(x, y)
    assert list(fit.classes_) == ["no", "yes"] and (fit.predict(x) == y).all()
    chance = fit.predict_proba_draws(x)
    np.testing.assert_allclose(
        fit.log_likelihood(x, y)[..., 0], np.log(chance[..., 0, 1]), atol=1e-12
    )
    assert_means(fit.predict_draws(x)[..., 18:22] == "yes", fit.predict_proba(x)[18:22, 1])


def test_curds_and_whey_follows_its_formula_and_beats_least_squares():
    rng = np.random.default_rng(10)
    X = rng.normal(size=(60, 20))
    signal = X @ np.outer(rng.normal(size=20), rng.normal(size=6)) / 3
    y = signal + rng.normal(size=signal.shape)
    fit = covary.CurdsAndWheyRegressor().fit(X, y)
    centred, design = y - y.mean(0), X - X.mean(0)
    least = design @ np.linalg.lstsq(design, centred)[0]
    squared, basis = np.linalg.eig(np.linalg.solve(centred.T @ centred, least.T @ least))
    r = 20 / 60
    factors = ((1 - r) * (squared - r) / ((1 - r) ** 2 * squared + r**2 * (1 - squared))).clip(0)
    expected = y.mean(0) + (least @ basis * factors) @ np.linalg.inv(basis)
    np.testing.assert_allclose(fit.predict(X), expected, atol=1e-9)
    np.testing.assert_allclose(X @ fit.coef_.T + fit.intercept_, expected, atol=1e-9)
    assert np.mean((expected - signal) ** 2) < 0.6 * np.mean((y.mean(0) + least - signal) ** 2)
