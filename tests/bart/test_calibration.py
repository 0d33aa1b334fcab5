"""Each sampler leaves its joint distribution with the data unchanged (Geweke 2004).

A loop draws new data given the unknowns, and then the unknowns given those data. If every step is
exact, the unknowns follow their prior. Each check is a statistic whose prior mean is known, held to
four Monte Carlo errors by batch means.
"""

import dataclasses

import numpy as np
import pytest
from covary._run import Job
from covary.bart.outcomes import Outcomes
from covary.sampler import (
    Chain,
    CodedForests,
    CovariancePrior,
    Data,
    MeanForest,
    MultinomialForests,
    Noise,
    OrdinalForest,
    RandomEffects,
    Trees,
    VarianceForest,
)
from scipy import stats
from scipy.special import softmax

N_ROWS, N_BATCHES = 12, 40
ROWS = np.arange(N_ROWS)
X = np.asfortranarray(np.c_[ROWS, ROWS % 2, ROWS * 5 % 4], dtype=float)
WEIGHTS = np.array([1, 3, 0.3] * 4)
TREES = Trees(3, min_samples_leaf=1)


def assert_uniform(draws):
    """Each column, a draw's position in its prior, has the first two moments of a uniform."""
    draws = np.asarray(draws)
    for values, expected in (draws, 1 / 2), ((draws - 0.5) ** 2, 1 / 12):
        batches = values.reshape(N_BATCHES, -1, draws.shape[1]).mean(axis=1)
        error = batches.std(axis=0, ddof=1) / np.sqrt(N_BATCHES)
        assert error.max() < expected / 12, "the chain is too short to tell anything"
        assert np.abs((batches.mean(axis=0) - expected) / error).max() < 4


def errors(rng, chain):
    root = np.linalg.cholesky(chain.error_cov)
    return rng.normal(size=(N_ROWS, len(root))) @ root.T / np.sqrt(chain.weights)[:, None]


def run_normal(parts, n_outcomes, n_sweeps=8000):
    """New data are new residuals. Returns each part's trace."""
    rng = np.random.default_rng(0)
    chain = Chain(Data.read(X, np.zeros((N_ROWS, n_outcomes)), WEIGHTS), random_state=1)
    steps = [chain.add(part) for part in parts]
    for _ in range(n_sweeps):
        chain.residuals = errors(rng, chain)
        for step in steps:
            step.update()
            step.record()
    return [step.trace() for step in steps]


def sums(trace):
    return trace.forest.predict(Job(), X)


def variance_position(variances, dof, scale):
    return stats.invgamma.cdf(variances, dof / 2, scale=scale / 2)


def correlation_position(cov, dof):
    correlation = cov[:, 0, 1] / np.sqrt(cov[:, 0, 0] * cov[:, 1, 1])
    return stats.beta.cdf((correlation + 1) / 2, dof / 2, dof / 2)


def test_error_variance_and_leaf_variance():
    forest = MeanForest(TREES, 0.1, CovariancePrior(8, 0.8))
    mean, noise = run_normal([forest, Noise(1.0, CovariancePrior(6, 5.0))], 1)
    leaf = mean["leaf_cov"][:, 0]
    assert_uniform(
        np.c_[
            variance_position(noise["error_cov"][:, 0], 6, 5.0),
            variance_position(leaf, 8, 0.8),
            stats.norm.cdf(sums(mean)[:, [0, 7], 0] / np.sqrt(3 * leaf)),
        ]
    )


def test_error_covariance_with_shared_and_own_trees():
    shared = MeanForest(TREES, [[0.1, -0.06], [-0.06, 0.2]])
    own = MeanForest(TREES, 0.05, outcomes=[1])
    prior = CovariancePrior(4, [1.0, 3.0], half_t=[True, False])
    shared, own, noise = run_normal([shared, own, Noise([1, 1], prior)], 2, 16_000)
    cov = noise["error_cov"]
    assert_uniform(
        np.c_[
            2 * stats.t.cdf(np.sqrt(cov[:, 0, 0]), 4) - 1,
            variance_position(cov[:, 1, 1], 4, 3.0),
            correlation_position(cov, 4),
            stats.norm.cdf(sums(shared)[:, 3].sum(axis=1) / np.sqrt(3 * 0.18)),
            stats.norm.cdf(sums(own)[:, 3] / np.sqrt(3 * 0.05)),
        ]
    )


def test_leaf_regression_and_leaf_covariance_with_two_outcomes():
    basis = np.c_[np.ones(N_ROWS), ROWS % 3 - 0.5]
    forest = MeanForest(TREES, [0.1, 0.1], CovariancePrior(10, [0.5, 1.0]), basis=basis)
    mean, _ = run_normal([forest, Noise([[1, 0.7], [0.7, 1]])], 2)
    leaf = mean["leaf_cov"]
    variances = np.tile(np.diagonal(leaf, axis1=1, axis2=2), 2)
    assert_uniform(
        np.c_[
            variance_position(leaf[:, 1, 1], 10, 1.0),
            correlation_position(leaf, 10),
            stats.norm.cdf(sums(mean)[:, 5] / np.sqrt(3 * variances)),
        ]
    )


def test_variance_forest_in_a_joint_model():
    variance = VarianceForest(dataclasses.replace(TREES, n_trees=1), (4.0, 3.0))
    parts = [MeanForest(TREES, [0.1, 0.1]), variance, Noise([1, 1], CovariancePrior(10, 8.0))]
    mean, variance, noise = run_normal(parts, 2)
    assert_uniform(
        np.c_[
            stats.gamma.cdf(np.exp(sums(variance)[:, [0, 6], 0]), 4.0, scale=1 / 3.0),
            variance_position(noise["error_cov"][:, 0, 0], 10, 8.0),
            stats.norm.cdf(sums(mean)[:, 1] / np.sqrt(0.3)),
        ]
    )


@pytest.mark.parametrize("diagonal", [False, True])
def test_random_intercepts_and_slopes_in_a_joint_model(diagonal):
    basis = np.c_[np.ones(N_ROWS), ROWS / 12]
    prior = CovariancePrior(6, 3.0, diagonal=diagonal)
    part = RandomEffects(ROWS % 3, np.ones(4), prior, basis, np.full(4, 0.25))
    effects, _ = run_normal([part, Noise([[1, -0.5], [-0.5, 1]])], 2, 16_000)
    variances = np.diagonal(effects["cov"], axis1=1, axis2=2)
    assert_uniform(
        np.c_[
            stats.norm.cdf(effects["alpha"] / 0.5),
            variance_position(variances, 6, 3.0),
            stats.norm.cdf(effects["xi"][:, 4:8] / np.sqrt(variances)),
        ]
    )


def test_causal_forests_with_adaptive_coding():
    effect = [MeanForest(Trees(1, max_depth=0), 0.2), MeanForest(TREES, 0.1)]
    parts = [MeanForest(TREES, 0.1), CodedForests(effect, ROWS % 3 == 0), Noise(1.0)]
    mean, coded, _ = run_normal(parts, 1)
    assert_uniform(
        stats.norm.cdf(
            np.c_[
                coded["codes"] / np.sqrt(0.5),
                sums(coded.parts[0])[:, 0] / np.sqrt(0.2),
                sums(coded.parts[1])[:, 0] / np.sqrt(0.3),
                sums(mean)[:, 0] / np.sqrt(0.3),
            ]
        )
    )


def run_refitting(model, draws, n_steps=4000):
    """``model(draws, rng)`` simulates data and gives its parts; the last ones take ``draws``."""
    rng, history = np.random.default_rng(0), []
    for step in range(n_steps):
        y, parts = model(draws, rng)
        chain = Chain(Data.read(X, y), random_state=step)
        steps = [chain.add(part) for part in parts]
        kept = steps[len(steps) - len(draws) :]
        for running, draw in zip(kept, draws, strict=True):
            if draw is not None:
                running.restore(draw)
        # Latents start at their bounds, so they take several turns to forget that.
        for running in steps[: -len(draws)] * 10 + kept:
            running.update()
        draws = [running.current() for running in kept]
        history.append(draws)
    return [type(part[0]).concatenate(part) for part in zip(*history, strict=True)]


@pytest.mark.parametrize("kinds", ["probit", "mixed and missing", "shares"])
def test_latent_outcomes(kinds):
    q = 1 if kinds == "probit" else 2
    binary, shares = ([], [0, 1]) if kinds == "shares" else ([0], [])
    offset, scale = np.array([0.3, 0.4])[:q], np.array([1.0, 0.5])[:q]
    outcomes = Outcomes(["a", "b"][:q], False, offset, scale, binary, shares, 1.0)
    noise = Noise(np.ones(q), CovariancePrior(8, 6.0))

    def model(draws, rng):
        mean = sums(draws[0])[0] if draws[0] else 0
        root = np.linalg.cholesky(draws[1]["error_cov"][0]) if draws[1] else np.eye(q)
        y = outcomes.observe(mean + rng.normal(size=(N_ROWS, q)) @ root.T)
        if kinds == "mixed and missing":
            y[:3, 0], y[3:7, 1] = np.nan, np.nan
        normal, latents = outcomes.standardise(y)
        return normal, [*latents.values(), MeanForest(TREES, np.full(q, 0.1)), noise]

    mean, noise = run_refitting(model, [None, None], 2400)
    cov = noise["error_cov"]
    assert_uniform(
        np.c_[
            stats.norm.cdf(sums(mean)[:, 4] / np.sqrt(0.3)),
            variance_position(np.diagonal(cov, axis1=1, axis2=2), 8, 6.0),
            correlation_position(cov, 8) if q > 1 else np.empty((len(cov), 0)),
        ]
    )


def choose(rng, probabilities):
    return (probabilities.cumsum(axis=1)[:, :-1] < rng.random((N_ROWS, 1))).sum(axis=1)


ONE_TREE = dataclasses.replace(TREES, n_trees=1)


def test_ordinal_forest():
    def model(draws, rng):
        logs = sums(draws[0])[0] + draws[0]["intercepts"] if draws[0] else np.zeros((N_ROWS, 2))
        survival = np.c_[np.ones(N_ROWS), np.exp(-np.exp(logs).cumsum(axis=1)), np.zeros(N_ROWS)]
        classes = choose(rng, -np.diff(survival))
        return None, [OrdinalForest(ONE_TREE, (3.0, 3.0), classes, [0, 0], (3.0, 5.0))]

    (trace,) = run_refitting(model, [None])
    assert_uniform(
        np.c_[
            stats.gamma.cdf(np.exp(sums(trace)[:, [0, 9], 0]), 3.0, scale=1 / 3.0),
            stats.gamma.cdf(np.exp(trace["intercepts"]), 3.0, scale=1 / 5.0),
        ]
    )


def test_multinomial_forests():
    intercepts = np.array([0.0, -1.0, 0.5])

    def logs(trace):
        return np.concatenate([sums(part) for part in trace.parts], axis=2)

    def model(draws, rng):
        own = logs(draws[0])[0] if draws[0] else np.zeros((N_ROWS, 3))
        classes = choose(rng, softmax(own + intercepts, axis=1))
        return None, [MultinomialForests(ONE_TREE, (3.0, 2.0), classes, intercepts)]

    (trace,) = run_refitting(model, [None])
    assert_uniform(stats.gamma.cdf(np.exp(logs(trace)[:, 2]), 3.0, scale=1 / 2.0))


def test_a_wrong_step_is_caught():
    """Errors drawn a tenth too large in variance look like a step that misreads the weights."""
    rng = np.random.default_rng(0)
    chain = Chain(Data.read(X, np.zeros(N_ROWS), np.full(N_ROWS, 1.1)), random_state=1)
    noise = chain.add(Noise(1.0, CovariancePrior(6, 5.0)))
    for _ in range(8000):
        chain.residuals = errors(rng, chain) * np.sqrt(1.1)
        noise.update()
        noise.record()
    with pytest.raises(AssertionError):
        assert_uniform(variance_position(noise.trace()["error_cov"][:, 0], 6, 5.0))
