"""Plain and joint BART: 200 trees, one chain, the same sweeps. Errors are against the truth."""

import dataclasses
import os
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

import bart_peers as peers
import covary
import numpy as np
import pandas as pd
from bart_peers import Problem
from harness import Row, Timing, measure

SIZES = [(500, 1000, 10), (5000, 1000, 20), (50_000, 200, 20)]


def model(n_sweeps: int, **settings: Any) -> covary.BARTRegressor:
    half = n_sweeps // 2
    run = {"n_trees": 200, "n_chains": 1, "n_warmup": half, "n_draws": half, "thin": 1, "n_jobs": 1}
    return covary.BARTRegressor(**run | settings, random_state=0, progress=False)


def fit(problem: Problem, n_sweeps: int, weights: Any = None, **settings: Any) -> Timing:
    return measure(
        lambda: model(n_sweeps, **settings).fit(problem.X, problem.y, weights),
        lambda fitted: problem.error(fitted.predict(problem.X_test)),
    )


def fit_with_avx2(n_rows: int, n_sweeps: int) -> Timing:
    """In a new process, because the path is chosen once."""
    command = [sys.executable, __file__, str(n_rows), str(n_sweeps)]
    output = subprocess.check_output(command, env=os.environ | {"COVARY_SIMD": "avx2"})
    return Timing(*map(float, output.split()))


def plain() -> Iterator[Row]:
    for n_rows, n_sweeps, target in SIZES:
        problem, half = Problem.friedman(n_rows), n_sweeps // 2
        others = {
            "bartz": peers.bartz(problem, n_sweeps),
            "dbarts": peers.dbarts(problem, n_sweeps),
            "stochtree": peers.stochtree(problem, num_gfr=0, num_burnin=half, num_mcmc=half),
        }
        work = f"BART, {n_rows:,} rows, {n_sweeps:,} sweeps"
        yield Row(work, fit(problem, n_sweeps), others, target)
        if n_rows > 500 and covary.simd_path() == "avx512":
            yield Row(f"{work}, AVX2 alone", fit_with_avx2(n_rows, n_sweeps), others, 5)


def two_outcomes() -> Iterator[Row]:
    one, rng = Problem.friedman(5000), np.random.default_rng(1)
    y = np.c_[one.y, rng.normal(size=5000) - peers.friedman(one.X)]
    problem = Problem(one.X, y, one.X_test, np.c_[one.truth, -one.truth])
    others = {"bartz": peers.bartz(problem, 1000)}
    yield Row("BART, two outcomes, 5,000 rows", fit(problem, 1000, joint="shared"), others, 15)


def prediction() -> Iterator[Row]:
    problem = Problem.friedman(500)
    ours = model(1000).fit(problem.X, problem.y)
    theirs = peers.stochtree_fit(problem, num_gfr=0, num_burnin=500, num_mcmc=500)
    scope = peers.dbarts_scope(problem)
    scope.run(peers.dbarts_call(1000))
    for n_rows, target in (1000, 10), (1, 2):
        X = problem.X_test[:n_rows]
        others = {
            "dbarts": scope.measure(f"predict(fit, test[1:{n_rows}, , drop = FALSE]); NULL"),
            "stochtree": measure(lambda X=X: theirs.predict(X, terms="y_hat")),
        }
        timing = measure(lambda X=X: ours.predict_draws(X, noise=False))
        yield Row(f"BART, predict {n_rows:,} × 500 draws", timing, others, target)


def untidy() -> Iterator[Row]:
    """Against covary itself on tidy data: at most twice as slow."""
    problem, rng = Problem.friedman(5000), np.random.default_rng(1)
    tidy = {"covary, tidy": fit(problem, 1000)}
    holes = np.where(rng.random(problem.X.shape) < 0.1, np.nan, problem.X)
    missing = dataclasses.replace(problem, X=holes)
    yield Row("BART, 10% missing, 5,000 rows", fit(missing, 1000), tidy, 0.5)
    yield Row("BART, weights, 5,000 rows", fit(problem, 1000, rng.uniform(0.5, 2, 5000)), tidy, 0.5)
    for n_levels in 20, 1000:
        table = pd.DataFrame(np.c_[problem.X[:, :5], problem.X[:, 5:] * n_levels // 1])
        table = table.astype(dict.fromkeys(range(5, 10), "category"))
        known = Problem(table, problem.y, table, peers.friedman(problem.X))
        yield Row(
            f"BART, five columns of {n_levels:,} levels, 5,000 rows", fit(known, 1000), tidy, 0.5
        )


def shapes() -> Iterator[Row]:
    for n_rows, n_columns in (50, 10), (2000, 1000):
        problem = Problem.friedman(n_rows, n_columns, seed=1)
        others = {"bartz": peers.bartz(problem, 1000), "dbarts": peers.dbarts(problem, 1000)}
        yield Row(f"BART, {n_rows:,} × {n_columns:,}", fit(problem, 1000), others)
    problem = Problem.friedman(5000, seed=1)
    deep = {"dbarts": peers.dbarts(problem, 1000, ", power = 0.5", n_trees=10)}
    yield Row("BART, 10 deep trees, 5,000 rows", fit(problem, 1000, n_trees=10, beta=0.5), deep)
    signs, noise = np.resize([1, -1], 10), np.random.default_rng(1).normal(size=(5000, 10))
    y = peers.friedman(problem.X)[:, None] * signs + noise
    ten = Problem(problem.X, y, problem.X_test, problem.truth[:, None] * signs)
    yield Row(
        "BART, ten outcomes, 5,000 rows",
        fit(ten, 200, joint="shared"),
        {"bartz": peers.bartz(ten, 200)},
    )


def rows() -> Iterator[Row]:
    for study in plain, two_outcomes, prediction, untidy, shapes:
        yield from study()


if __name__ == "__main__":
    timing = fit(Problem.friedman(int(sys.argv[1])), int(sys.argv[2]))
    print(timing.seconds, timing.error)
