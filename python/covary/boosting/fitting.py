"""Boosting on subsets of the rows: the main fit and its folds, on threads or on a cluster."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import Any, Literal

import joblib
import numpy as np

from covary import _checks, _cluster
from covary._core import boost
from covary._core.random import RStream
from covary._run import Job, in_parallel, watched
from covary.boosting.losses import Loss
from covary.boosting.trees import BoostedTrees

MAX_TREES = 10_000_000
MAX_LEAVES = 4096
_BYTES_PER_SPLIT, _BYTES_PER_BIN, _USUAL_BINS = 128, 16, 256


@dataclass(frozen=True)
class Settings:
    """How trees are grown. ``max_bins`` of None means exact splits.

    Under the "gbm" convention a split has a third branch, for missing values and for levels that
    no training row has. Under "early gbm" those levels go right.
    """

    loss: Loss
    n_trees: int
    learning_rate: float
    n_splits: int
    min_rows: int
    bag_fraction: float
    max_bins: int | None
    convention: Literal["native", "gbm", "early gbm"] = "native"


@dataclass(frozen=True)
class Data:
    """Coded predictors, outcomes as (row, outcome), and any weights."""

    X: np.ndarray
    n_levels: list[int]
    Y: np.ndarray
    weights: np.ndarray | None


@dataclass(frozen=True)
class Plan:
    """One fit: the rows to train on, those to score, and a (seed, index) or R's stream for bags."""

    train: np.ndarray
    held_out: np.ndarray
    bags: tuple[int, int] | RStream
    keep_trees: bool = True


@dataclass(frozen=True)
class Fit:
    """Each outcome's trees, and mean losses as (number of trees from 0, outcome)."""

    models: list[BoostedTrees]
    train_loss: np.ndarray
    held_out_loss: np.ndarray | None


def fit_all(
    data: Data, settings: Settings, plans: Sequence[Plan], n_jobs: int | None, progress: bool
) -> list[Fit]:
    """Carries out the plans. No result depends on the threads or the joblib backend."""
    n_trees = settings.n_trees * data.Y.shape[1]
    n_splits = min(settings.n_splits, len(data.X) // settings.min_rows + 1)
    _checks.fits_in_memory("the trees", n_trees, n_splits, itemsize=_BYTES_PER_SPLIT)
    n_bins = data.X.shape[1] * min(len(data.X), _USUAL_BINS)
    _checks.fits_in_memory("a tree's histograms", n_splits, n_bins, itemsize=_BYTES_PER_BIN)
    arguments = (settings, data.X, data.n_levels, data.Y, data.weights)
    if len(plans) > 1 and _cluster.backend() is not None:
        items = ((plan,) for plan in plans)
        return list(in_parallel(_fold, (n_jobs, arguments), items, len(plans), n_jobs, progress))
    with watched(n_jobs, n_trees * len(plans), "tree", progress) as job:
        if len(plans) == 1:
            return [_fit(job, plans[0], *arguments)]
        team, each = _Team(job.report), max(1, job.n_threads // len(plans))
        calls = [
            joblib.delayed(_fit)(Job(each, _Member(team, number)), plan, *arguments)
            for number, plan in enumerate(plans)
        ]
        try:
            return list(joblib.Parallel(n_jobs, _cluster.local_backend(), prefer="threads")(calls))
        finally:
            team.stop()


def _fold(shared: tuple[int | None, tuple[Any, ...]], plan: Plan) -> Fit:
    n_jobs, arguments = shared
    with watched(n_jobs, 0, "tree", progress=False) as job:
        return _fit(job, plan, *arguments)


def _fit(
    job: Job,
    plan: Plan,
    settings: Settings,
    X: np.ndarray,
    n_levels: list[int],
    Y: np.ndarray,
    weights: np.ndarray | None,
) -> Fit:
    unit = 1.0 if weights is None else float(2.0 ** (np.frexp(weights.max())[1] - 1))
    weights = None if weights is None else weights / unit
    x, y, w = _rows(plan.train, X, Y, weights)
    results = boost.fit(job, settings, x, n_levels, y, w, plan.bags)
    models = [
        BoostedTrees(start, trees, gains * unit, leaf_weights * unit)
        for start, trees, gains, leaf_weights, _ in results
    ]
    held_out = None
    if len(plan.held_out):
        x, y, w = _rows(plan.held_out, X, Y, weights)
        held_out = np.column_stack(
            [
                boost.losses(job, model.ensemble, model.start, settings.loss, x, y[:, k], w)
                for k, model in enumerate(models)
            ]
        )
    train = np.column_stack([result[-1] for result in results])
    return Fit(models if plan.keep_trees else [], train, held_out)


def _rows(rows: np.ndarray, *arrays: np.ndarray | None) -> list[Any]:
    """Those rows of each array, in Fortran order, without a copy where they are all of it."""

    def pick(array: np.ndarray) -> np.ndarray:
        whole = len(rows) == len(array) and (np.diff(rows) == 1).all()
        return np.asfortranarray(array if whole else array.T.take(rows, axis=-1).T)

    return [None if array is None else pick(array) for array in arrays]


class _Team:
    """Adds up the progress of fits on several threads, and stops them when the caller leaves."""

    def __init__(self, report: Callable[[int], None] | None) -> None:
        self._report, self._stopped, self._lock = report, False, threading.Lock()
        self._done: dict[int, int] = {}

    def stop(self) -> None:
        with self._lock:
            self._stopped = True

    def hear(self, member: int, done: int) -> None:
        with self._lock:
            if self._stopped:
                raise CancelledError
            self._done[member] = max(done, self._done.get(member, 0))
            if self._report is not None:
                self._report(sum(self._done.values()))

    def __reduce__(self) -> tuple[type, tuple[None]]:
        """A copy in another process has no one to tell."""
        return _Team, (None,)


@dataclass(frozen=True)
class _Member:
    team: _Team
    number: int

    def __call__(self, done: int) -> None:
        self.team.hear(self.number, done)
