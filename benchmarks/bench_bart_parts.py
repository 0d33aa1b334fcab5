"""The other tree models beside stochtree, with the same trees and sweeps."""

from collections.abc import Iterator
from typing import Any

import bart_peers as peers
import covary
import numpy as np
from bart_peers import Problem
from bench_bart import fit, model
from harness import Row, measure
from scipy.special import ndtr
from stochtree import BCFModel, OutcomeModel

N_ROWS, HALF = 5000, 200
MCMC = {"num_gfr": 0, "num_burnin": HALF, "num_mcmc": HALF}
RUN: dict[str, Any] = model(2 * HALF).get_params()
RUN = {
    k: RUN[k]
    for k in ("n_chains", "n_warmup", "n_draws", "thin", "n_jobs", "random_state", "progress")
}
MEAN = {"terms": "y_hat", "type": "mean"}


def grow_from_root(problem: Problem) -> Row:
    ours = fit(problem, 20, method="grow", n_warmup=0, n_draws=20)
    theirs = peers.stochtree(problem, num_gfr=20, num_mcmc=0)
    return Row("Grow-from-root, 20 sweeps, 5,000 rows", ours, {"stochtree": theirs}, 10)


def probit(base: Problem, rng: np.random.Generator) -> Row:
    y = 1.0 * ((peers.friedman(base.X) - 14) / 4 > rng.normal(size=N_ROWS))
    problem = Problem(base.X, y, base.X_test, ndtr((base.truth - 14) / 4))
    ours = measure(
        lambda: covary.BARTClassifier(**RUN).fit(problem.X, y),
        lambda fitted: problem.error(fitted.predict_proba(problem.X_test)[:, 1]),
    )
    general = {"outcome_model": OutcomeModel("binary", "probit"), "sample_sigma2_global": False}
    theirs = measure(
        lambda: peers.stochtree_fit(problem, general, **MCMC),
        lambda fitted: problem.error(fitted.predict(problem.X_test, scale="probability", **MEAN)),
    )
    return Row("Probit BART, 5,000 rows", ours, {"stochtree": theirs}, 20)


def variance_forest(base: Problem, rng: np.random.Generator) -> Row:
    y = peers.friedman(base.X) + (0.5 + 2 * base.X[:, 5]) * rng.normal(size=N_ROWS)
    problem = Problem(base.X, y, base.X_test, base.truth)
    options = {
        "general": {"sample_sigma2_global": False},
        "variance_forest_params": {"num_trees": 50},
    }
    theirs = peers.stochtree(problem, **options, **MCMC)
    ours = fit(problem, 2 * HALF, n_variance_trees=50)
    return Row("BART with a variance forest, 5,000 rows", ours, {"stochtree": theirs}, 20)


def leaf_regression(base: Problem, rng: np.random.Generator, width: int) -> Row:
    def signal(X: np.ndarray, basis: np.ndarray) -> np.ndarray:
        return (basis * np.c_[peers.friedman(X) - 14, 10 * X[:, 5]][:, :width]).sum(axis=1)

    basis, test_basis = rng.normal(size=(N_ROWS, width)), rng.normal(size=(1000, width))
    y = signal(base.X, basis) + rng.normal(size=N_ROWS)
    problem = Problem(base.X, y, base.X_test, signal(base.X_test, test_basis))
    ours = measure(
        lambda: model(2 * HALF).fit(problem.X, y, basis=basis),
        lambda fitted: problem.error(fitted.predict(problem.X_test, basis=test_basis)),
    )
    theirs = measure(
        lambda: peers.stochtree_fit(problem, leaf_basis_train=basis, **MCMC),
        lambda fitted: problem.error(fitted.predict(problem.X_test, test_basis, **MEAN)),
    )
    return Row(f"Leaf regression on {width} column(s), 5,000 rows", ours, {"stochtree": theirs}, 20)


def causal_forest(base: Problem, rng: np.random.Generator) -> Row:
    X, propensity = base.X, 0.1 + 0.8 * base.X[:, 3]
    treatment, effect = 1.0 * (rng.random(N_ROWS) < propensity), 1 + 2 * X[:, 5] * X[:, 6]
    y = peers.friedman(X) + effect * treatment + rng.normal(size=N_ROWS)
    problem = Problem(X, y, X, effect)
    ours = covary.BCFRegressor(n_trees=250, n_effect_trees=100, **RUN)

    def fit_theirs() -> BCFModel:
        fitted, general = BCFModel(), {"num_threads": 1, "random_seed": 1}
        fitted.sample(X, treatment, y, propensity, general_params=general, **MCMC)
        return fitted

    return Row(
        "Causal forest, 5,000 rows",
        measure(
            lambda: ours.fit(X, y, treatment, propensity=propensity),
            lambda m: problem.error(m.effect(X)),
        ),
        {"stochtree": measure(fit_theirs, lambda m: problem.error(m.tau_hat_train.mean(axis=-1)))},
        20,
    )


def stacked(n_units: int, target: float) -> Row:
    """Two outcomes as rows of one, with an indicator basis and an intercept for each unit."""
    from covary.r_compat import stochtree

    one, rng = Problem.friedman(n_units, 20), np.random.default_rng(1)
    X, basis = np.vstack([one.X] * 2), np.repeat(np.eye(2), n_units, axis=0)
    truth, units = (
        np.outer([1, -1], peers.friedman(one.X) - 14).ravel(),
        np.tile(np.arange(n_units), 2),
    )
    problem = Problem(X, truth + rng.normal(size=len(X)), X, truth)
    general = {"num_chains": 10, "sample_sigma2_global": False, "random_seed": 1}
    options: dict[str, Any] = {
        "leaf_basis_train": basis,
        "rfx_group_ids_train": units,
        "rfx_basis_train": np.ones((len(X), 1)),
        "num_gfr": 10,
        "num_mcmc": 100,
        "mean_forest_params": {"num_trees": 50, "sample_sigma2_leaf": False},
        "variance_forest_params": {"num_trees": 20},
    }

    def error(draws: np.ndarray) -> float:
        return problem.error(draws.mean(axis=-1))

    ours = measure(
        lambda: stochtree.bart(X, problem.y, general_params=general, **options).y_hat_train, error
    )
    theirs = measure(lambda: peers.stochtree_fit(problem, general, **options).y_hat_train, error)
    return Row(f"Stacked shared forest, {n_units:,} units", ours, {"stochtree": theirs}, target)


def rows() -> Iterator[Row]:
    problem, rng = Problem.friedman(N_ROWS), np.random.default_rng(1)
    yield grow_from_root(problem)
    yield probit(problem, rng)
    yield variance_forest(problem, rng)
    yield from (leaf_regression(problem, rng, width) for width in (1, 2))
    yield causal_forest(problem, rng)
    yield stacked(50, 5)
    yield stacked(2000, 20)
