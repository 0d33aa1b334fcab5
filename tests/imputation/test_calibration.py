"""The imputation samplers against importance sampling, and their intervals' coverage."""

import covary
import numpy as np
import pandas as pd
import pytest
from covary._posterior import diagnose
from covary.imputation.columns import Columns
from scipy import special, stats

CORRELATION = np.array([[1, 0.7, -0.5], [0.7, 1, -0.3], [-0.5, -0.3, 1]])


def missing_at_random(n_rows, seed):
    """A normal table, and a mask that hides later columns more often where the first is high."""
    rng = np.random.default_rng(seed)
    full = rng.multivariate_normal(np.zeros(3), CORRELATION, n_rows)
    hidden = rng.random(full.shape) < special.expit(1.2 * full[:, :1] - 0.8)
    hidden[:, 0] = False
    return full, hidden


def coverage(result, full):
    cells = result.intervals()
    truth = full[cells.row, cells.column.str[1:].astype(int)]
    return np.mean((cells.lower <= truth) & (truth <= cells.upper))


def test_normal_intervals_cover():
    full, hidden = missing_at_random(4000, 0)
    full = full * [1e-9, 1, 1e6] + [0, 1e9, 0]
    result = covary.impute(np.where(hidden, np.nan, full), random_state=0)
    assert 0.93 < coverage(result, full) < 0.97
    np.testing.assert_allclose(result.correlation, CORRELATION, atol=0.05)


def test_a_nearly_empty_column_gets_a_longer_run():
    rng = np.random.default_rng(5)
    full = rng.multivariate_normal([0, 0], [[1, 0.9], [0.9, 1]], 20_000)
    table = full.copy()
    table[100:, 1] = np.nan
    summary = covary.impute(table, random_state=0).summary().iloc[0]
    assert abs(summary["mean"] - 0.9) < 3 * summary.sd < 0.1
    assert summary.r_hat < 1.05


def test_copula_intervals_cover_skewed_columns_without_bias():
    latent, hidden = missing_at_random(3000, 1)
    full = np.exp(latent)
    result = covary.impute(np.where(hidden, np.nan, full), "copula", n_chains=2, random_state=0)
    assert 0.93 < coverage(result, full) < 0.97
    np.testing.assert_allclose(result.correlation, CORRELATION, atol=0.05)
    assert abs(latent[~hidden[:, 1], 1].mean() - latent[:, 1].mean()) > 0.15
    means = np.mean([np.log(table).mean(0) for table in result.completed(20)], axis=0)
    np.testing.assert_allclose(means, latent.mean(0), atol=0.05)


def test_copula_recovers_and_mixes_on_binary_and_ordinal_columns():
    latent, hidden = missing_at_random(2000, 2)
    full = np.c_[latent[:, 0], latent[:, 1] > 0.5, np.digitize(latent[:, 2], [-1, 0, 0.4, 1.5])]
    result = covary.impute(np.where(hidden, np.nan, full), "copula", random_state=0)
    summary = result.summary()
    assert (abs(summary["mean"] - [0.7, -0.5, -0.3]) < 3.5 * summary.sd).all()
    assert summary.r_hat.max() < 1.1
    shares = np.mean([table[:, 1].mean() for table in result.completed(20)])
    assert shares == pytest.approx(full[:, 1].mean(), abs=0.03)


def test_rare_binary_columns_mix_by_default_on_any_number_of_threads():
    latent, hidden = missing_at_random(400, 6)
    table = np.where(hidden, np.nan, latent > 1.5)
    result = covary.impute(table, "copula", random_state=0, n_jobs=1)
    summary = result.summary()
    assert summary.ess.min() > 100 and summary.r_hat.max() < 1.05
    assert result.correlation_draws.shape == (4, 250, 3, 3)
    again = covary.impute(table, "copula", random_state=0, n_jobs=2)
    np.testing.assert_array_equal(again.correlation_draws, result.correlation_draws)


def test_the_normal_model_mixes_when_a_tail_is_missing():
    full = np.random.default_rng(7).multivariate_normal([0, 0], [[1, 0.9], [0.9, 1]], 1000)
    full[full[:, 0] > -0.6, 1] = np.nan
    summary = covary.impute(full, random_state=0).summary().iloc[0]
    assert summary.ess > 100 and abs(summary["mean"] - 0.9) < 3.5 * summary.sd


def test_chains_that_never_mix_are_reported_unless_thin_is_given():
    full = np.random.default_rng(8).normal(size=(200_000, 2))
    full[20:, 1] = np.nan
    with pytest.warns(UserWarning, match="mix slowly"):
        covary.impute(full, n_draws=2, random_state=0)
    covary.impute(full, n_draws=2, thin=1, random_state=0)


def test_given_lengths_count_sweeps():
    latent, hidden = missing_at_random(100, 9)
    table = np.where(hidden, np.nan, latent)

    def draws(**lengths):
        return covary.impute(table, random_state=0, **lengths).correlation_draws

    every = draws(n_warmup=0, n_draws=330, thin=1)
    np.testing.assert_array_equal(draws(n_warmup=300, n_draws=10, thin=3), every[:, 302::3])


def prior_covariances(rng, count):
    """Two-by-two draws from the prior: half-t(2) sds and a uniform correlation."""
    root = np.sqrt(4 * rng.gamma(0.5, size=(count, 2)))
    white = rng.normal(size=(count, 3, 2))
    return np.linalg.inv(white.mT @ white) * root[:, :, None] * root[:, None, :]


def assert_matches(draws, values, logs):
    """Posterior means, against importance sampling with its own Monte Carlo error."""
    weights = np.exp(logs - special.logsumexp(logs))
    exact = weights @ values
    error = np.hypot(diagnose(draws)["mcse"], np.sqrt(weights**2 @ (values - exact) ** 2))
    np.testing.assert_array_less(np.abs(draws.mean((0, 1)) - exact), 4 * error)


def test_normal_posterior_matches_importance_sampling():
    rng = np.random.default_rng(3)
    table = rng.multivariate_normal([0, 0], CORRELATION[:2, :2], 16)
    table[:6, 0] = table[4:9, 1] = np.nan
    table = (table - np.nanmean(table, 0)) / np.nanstd(table, 0)
    cov, mean = prior_covariances(rng, 300_000), 0.6 * rng.normal(size=(300_000, 2))
    sd = np.sqrt(np.diagonal(cov, axis1=1, axis2=2))
    rho = cov[:, 0, 1] / sd.prod(1)
    logs = 0.5 * (mean**2).sum(1) * (1 / 0.36 - 1 / 100)
    for row in table:
        z = (row - mean) / sd
        logs -= np.nansum(0.5 * z**2 + np.log(sd), axis=1)
        if not np.isnan(row).any():
            joint = (rho**2 * (z**2).sum(1) - 2 * rho * z.prod(1)) / (1 - rho**2)
            logs -= 0.5 * (joint + np.log(1 - rho**2))
    cell = mean[:, 0] + cov[:, 0, 1] / cov[:, 1, 1] * (table[0, 1] - mean[:, 1])
    result = covary.impute(table, n_draws=500, thin=10, random_state=0)
    drawn = result.correlation_draws[..., 0, 1]
    cells = np.reshape([one[0, 0] for one in result.completed(2000)], (4, 500))
    values = np.c_[rho, rho**2, cell, cell**2 + cov[:, 0, 0] * (1 - rho**2)]
    assert_matches(np.dstack([drawn, drawn**2, cells, cells**2]), values, logs)


@pytest.mark.parametrize("slowness", [1, 16], ids=["plain", "overrelaxed"])
def test_copula_posterior_matches_rejection_sampling(slowness, monkeypatch):
    """The exact posterior is the prior among latent tables whose order agrees with the data."""
    monkeypatch.setattr(Columns, "slowness", lambda self: slowness)
    table = np.array([[0, 0], [0, 0], [1, 0], [1, 1], [2, 1], [2, np.nan]])
    rng = np.random.default_rng(4)
    rho = rng.uniform(-1, 1, 400_000)
    first = rng.normal(size=(len(rho), 6))
    first.sort()
    # Sorting the first column only relabels rows, but must not order them within a level.
    first[:, 2:4], first[:, 4:] = (rng.permuted(first[:, k : k + 2], axis=1) for k in (2, 4))
    second = rho[:, None] * first + np.sqrt(1 - rho[:, None] ** 2) * rng.normal(size=first.shape)
    agrees = second[:, :3].max(1) < second[:, 3:5].min(1)
    rho, second = rho[agrees], second[agrees]
    is_one = second[:, 5] > (second[:, :3].max(1) + second[:, 3:5].min(1)) / 2
    result = covary.impute(table, "copula", n_draws=500, thin=10, random_state=0)
    drawn = result.correlation_draws[..., 0, 1]
    cells = np.reshape([one[5, 1] for one in result.completed(2000)], (4, 500))
    assert_matches(np.dstack([drawn, drawn**2, cells]), np.c_[rho, rho**2, is_one], 0 * rho)


def test_pooled_intervals_cover():
    hits = []
    for seed in range(200):
        full, hidden = missing_at_random(100, seed)
        table = np.where(hidden, np.nan, full)
        result = covary.impute(
            table, n_chains=1, n_warmup=30, n_draws=10, thin=5, random_state=seed
        )
        tables = np.array(result.completed(10))[:, :, 1]
        pooled = covary.pool(tables.mean(1), tables.std(1, ddof=1) / 10, df=99).iloc[0]
        hits.append(pooled.lower < 0 < pooled.upper)
    assert stats.binomtest(sum(hits), 200, 0.95).pvalue > 0.001


def test_rubins_rules_by_hand():
    pooled = covary.pool(pd.DataFrame({"b": [1.0, 2, 3]}), [1, 1, 1]).loc["b"]
    total, dof = 1 + 4 / 3, 2 * (1 + 3 / 4) ** 2
    assert (pooled.estimate, pooled.std_error**2, pooled.df) == pytest.approx((2, total, dof))
    assert pooled.upper == pytest.approx(2 + np.sqrt(total) * stats.t.ppf(0.975, dof))
    small = covary.pool([1.0, 2, 3], [1, 1, 1], df=10).df.iloc[0]
    assert small == pytest.approx(1 / (1 / dof + 1 / (10 * 11 / 13 * 3 / 7)))
    assert covary.pool([2.0, 2], [1, 1]).upper.iloc[0] == pytest.approx(2 + stats.norm.ppf(0.975))
