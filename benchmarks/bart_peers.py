"""The other BARTs, each as a call that fits and a function that gives its posterior mean."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from harness import Timing, measure


def friedman(X: np.ndarray) -> np.ndarray:
    a, b, c, d, e = X[:, :5].T
    return 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e


@dataclass(frozen=True)
class Problem:
    """Training data, and test rows with the true function."""

    X: np.ndarray
    y: np.ndarray
    X_test: np.ndarray
    truth: np.ndarray

    @classmethod
    def friedman(cls, n_rows: int, n_columns: int = 10, seed: int = 0) -> "Problem":
        rng = np.random.default_rng(seed)
        X, X_test = rng.random((n_rows, n_columns)), rng.random((1000, n_columns))
        return cls(X, friedman(X) + rng.normal(size=n_rows), X_test, friedman(X_test))

    def error(self, predicted: Any) -> float:
        return float(np.sqrt(np.mean((np.asarray(predicted) - self.truth) ** 2)))


@contextmanager
def one_core() -> Iterator[None]:
    """XLA has no switch for its threads, but sizes its pool by the cores that it may use."""
    if not hasattr(os, "sched_getaffinity"):
        yield
        return
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def bartz(problem: Problem, n_sweeps: int, **options: Any) -> Timing:
    """The first call compiles, and is not timed."""
    with one_core():
        import jax
        from bartz import Bart

        X, y = problem.X.T.astype(np.float32), problem.y.T.astype(np.float32)
        half = n_sweeps // 2

        def fit() -> Any:
            model = Bart(
                X, y, n_burn=half, n_save=half, num_chains=None, printevery=None, **options
            )
            return jax.block_until_ready(model)

        fit()
        return measure(fit, lambda model: problem.error(model.predict(problem.X_test.T).T))


def stochtree_fit(problem: Problem, general: dict[str, Any] | None = None, **options: Any) -> Any:
    from stochtree import BARTModel

    model = BARTModel()
    general = {"num_threads": 1, "random_seed": 1, **(general or {})}
    model.sample(problem.X, problem.y, general_params=general, **options)
    return model


def stochtree(problem: Problem, **options: Any) -> Timing:
    def error(model: Any) -> float:
        return problem.error(model.predict(problem.X_test, terms="y_hat", type="mean"))

    return measure(lambda: stochtree_fit(problem, **options), error)


def dbarts_scope(problem: Problem) -> Any:
    from r_peer import RPeer

    return RPeer("dbarts", x=problem.X, y=problem.y, test=problem.X_test)


def dbarts_call(n_sweeps: int, arguments: str = "", n_trees: int = 200) -> str:
    half = n_sweeps // 2
    return (
        f"fit <- bart(x, y, ntree = {n_trees}, nskip = {half}, ndpost = {half}, keeptrees = TRUE,"
        f" keeptrainfits = FALSE, verbose = FALSE, nthread = 1, seed = 1{arguments}); NULL"
    )


def dbarts(problem: Problem, n_sweeps: int, arguments: str = "", n_trees: int = 200) -> Timing:
    peer = dbarts_scope(problem)
    seconds = peer.measure(dbarts_call(n_sweeps, arguments, n_trees)).seconds
    return Timing(seconds, problem.error(peer.value("colMeans(predict(fit, test))")))
