from collections.abc import Sequence

import numpy as np
from covary._core.random import RStream
from covary._core.trees import Ensemble
from covary._run import Job
from covary.boosting.fitting import Settings
from covary.boosting.losses import Loss
from covary.boosting.trees import BoostedTrees

def fit(
    job: Job,
    settings: Settings,
    x: np.ndarray,
    n_levels: Sequence[int],
    y: np.ndarray,
    weights: np.ndarray | None,
    bags: tuple[int, int] | RStream,
) -> list[tuple[float, Ensemble, np.ndarray, np.ndarray, np.ndarray]]: ...
def skip(job: Job, stream: RStream, count: int) -> None: ...
def predict_at(
    job: Job, models: Sequence[BoostedTrees], x: np.ndarray, counts: Sequence[int]
) -> np.ndarray: ...
def losses(
    job: Job,
    trees: Ensemble,
    start: float,
    loss: Loss,
    x: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray | None,
) -> np.ndarray: ...
def splits(trees: Ensemble) -> tuple[np.ndarray, np.ndarray]: ...
def influence(models: Sequence[BoostedTrees], n_trees: int, scale: str) -> np.ndarray: ...
def importances(models: Sequence[BoostedTrees], n_trees: int) -> np.ndarray: ...
def covariance_explained(
    job: Job, outcomes: Sequence[Ensemble], n_trees: int, x: np.ndarray, y: np.ndarray
) -> tuple[np.ndarray, np.ndarray]: ...
def partial_dependence(
    job: Job,
    trees: Ensemble,
    n_trees: int,
    axes: Sequence[tuple[int, np.ndarray]],
    background: np.ndarray,
) -> np.ndarray: ...
def interactions(
    job: Job,
    trees: Ensemble,
    n_trees: int,
    x: np.ndarray,
    cells: Sequence[tuple[np.ndarray, np.ndarray]],
) -> tuple[np.ndarray, np.ndarray]: ...
