"""``r_compat.stochtree`` beside Python's stochtree, which has the C++ core of R's.

Each fit is the default call on one thread, with its fitted values. Errors are against the true
function, and are averaged over seeds for the small problem, where one run says little.
"""

import warnings
from collections.abc import Callable, Iterator
from typing import Any

import bart_peers
import numpy as np
import stochtree as peer
from bart_peers import Problem
from covary.r_compat import predict, stochtree
from harness import Row, Timing, measure

SEEDED = {"random_seed": 1}


def _bart(problem: Problem) -> Timing:
    return measure(
        lambda: stochtree.bart(problem.X, problem.y, general_params=SEEDED),
        lambda fit: problem.error(predict(fit, problem.X_test, terms="y_hat", type="mean")),
    )


def _mean(timings: list[Timing]) -> Timing:
    seconds, error = np.mean([(one.seconds, one.error) for one in timings], axis=0)
    return Timing(seconds, error)


def _pair(work: str, ours: Callable[[], Any], theirs: Callable[[], Any], **options: Any) -> Row:
    return Row(work, measure(ours), {"stochtree": measure(theirs)}, **options)


def fits() -> Iterator[Row]:
    for n_rows, n_seeds, target in (500, 5, 5), (5_000, 1, 20), (50_000, 1, 20):
        problems = [Problem.friedman(n_rows, seed=seed) for seed in range(n_seeds)]
        ours, theirs = (_mean(list(map(fit, problems))) for fit in (_bart, bart_peers.stochtree))
        yield Row(f"stochtree.bart, {n_rows:,} rows", ours, {"stochtree": theirs}, target)


def causal_forest() -> Row:
    problem, rng = Problem.friedman(5_000), np.random.default_rng(1)
    X, effect = problem.X, 1 + 2 * problem.X[:, 5]
    Z = (rng.random(len(X)) < 0.25 + X[:, 0] / 2).astype(float)
    y = problem.y + effect * Z

    def error(fit: Any) -> float:
        return float(np.sqrt(np.mean((fit.tau_hat_train.mean(axis=-1) - effect) ** 2)))

    def theirs() -> Any:
        (model := peer.BCFModel()).sample(X, Z, y, general_params=SEEDED | {"num_threads": 1})
        return model

    ours = measure(lambda: stochtree.bcf(X, Z, y, general_params=SEEDED), error)
    return Row("stochtree.bcf, 5,000 rows", ours, {"stochtree": measure(theirs, error)})


def fitted_model() -> Iterator[Row]:
    problem = Problem.friedman(1_000)
    ours = stochtree.bart(problem.X, problem.y, general_params=SEEDED)
    theirs, X = bart_peers.stochtree_fit(problem), Problem.friedman(5_000).X
    for rows in X[:1], X:
        yield _pair(
            f"stochtree predict, {len(rows):,} rows",
            lambda rows=rows: predict(ours, rows, terms="y_hat"),
            lambda rows=rows: theirs.predict(rows, terms="y_hat"),
        )
    yield _pair(
        "stochtree leaf indices, 1,000 rows",
        lambda: stochtree.computeForestLeafIndices(ours, problem.X, "mean"),
        lambda: peer.compute_forest_leaf_indices(theirs, problem.X, "mean"),
    )
    yield _pair(
        "stochtree JSON, written and read",
        lambda: stochtree.createBARTModelFromJsonString(stochtree.saveBARTModelToJsonString(ours)),
        lambda: peer.BARTModel().from_json(theirs.to_json()),
        target=1,
    )


def custom_sampler(n_rows: int) -> Row:
    problem = Problem.friedman(n_rows)
    X, y = problem.X, (problem.y - problem.y.mean()) / problem.y.std()
    settings = {"num_trees": 200, "num_features": 10, "num_observations": n_rows}
    settings |= {"leaf_model_type": 0, "leaf_model_scale": 0.005}
    settings |= {"variable_weights": np.full(10, 0.1), "feature_types": np.zeros(10, int)}

    def ours() -> None:
        data, outcome = stochtree.createForestDataset(X), stochtree.createOutcome(y)
        configs = stochtree.ForestModelConfig(**settings), stochtree.GlobalModelConfig(0.05)
        model = stochtree.createForestModel(data, *configs)
        forests = stochtree.ForestSamples(200, 1, True), stochtree.Forest(200, 1, True)
        forests[1].prepare_for_sampler(data, outcome, model, 0, 0)
        rng = stochtree.createCppRNG(1)
        for _ in range(100):
            model.sample_one_iteration(data, outcome, *forests, rng, *configs, gfr=False)

    def theirs() -> None:
        (data := peer.Dataset()).add_covariates(X)
        configs = peer.GlobalModelConfig(0.05), peer.ForestModelConfig(**settings)
        model, outcome = peer.ForestSampler(data, *configs), peer.Residual(y.copy())
        forests = peer.ForestContainer(200, 1, True, False), peer.Forest(200, 1, True, False)
        model.prepare_for_sampler(data, outcome, forests[1], 0, np.zeros(1))
        rng = peer.RNG(1)
        for _ in range(100):
            model.sample_one_iteration(*forests, data, outcome, rng, *configs, True, False, 1)

    return _pair(f"stochtree custom sampler, 100 sweeps of {n_rows:,} rows", ours, theirs)


def rows() -> Iterator[Row]:
    warnings.filterwarnings("ignore", module="stochtree")
    yield from fits()
    yield causal_forest()
    yield from fitted_model()
    yield from map(custom_sampler, (500, 5_000))
