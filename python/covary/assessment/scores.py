"""Proper scores of forecasts that are given as arrays. Lower is better for each."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist, pdist

from covary import _checks
from covary._core import scores as kernel
from covary._input import Numbers, read_labels, read_numbers, read_vector
from covary._input.tables import surely_finite

_BLOCK_CELLS = 2**16
_BLOCK_PAIRS = 2**20


def brier_score(y: Any, probability: Any, *, classes: Any = None, average: bool = True) -> Any:
    """The squared error of class probabilities: (p − y)² for two classes, their sum for more.

    Args:
        y: The labels that occurred.
        probability: (row, class), or for two classes the probability of the second.
        classes: The labels in the columns' order, as a model's ``classes_``. By default sorted.
        average: Give the mean; if False, each row's score.
    """
    return _class_score("brier", y, probability, classes, average)


def log_score(y: Any, probability: Any, *, classes: Any = None, average: bool = True) -> Any:
    """Minus the log probability of what occurred, with the arguments of ``brier_score``.

    As in scikit-learn, a probability counts as at least 2.2e-16, so a row scores at most 36.
    """
    return _class_score("log", y, probability, classes, average)


def _class_score(score: str, y: Any, probability: Any, classes: Any, average: bool) -> Any:
    _, codes, matrix = read_probabilities(y, probability, classes)
    losses, total = kernel.losses(score, codes, matrix)
    return total / len(losses) if _checks.flag("average", average) else losses


def decision_score(
    y: Any,
    probability: Any,
    threshold: float | None = None,
    costs: Any = None,
    *,
    classes: Any = None,
    average: bool = True,
) -> Any:
    """The cost of acting on the probabilities: see ``Decision`` and ``brier_score``."""
    _, codes, matrix = read_probabilities(y, probability, classes)
    return _averaged(Decision(threshold, costs).losses(codes, matrix), average)


def crps(y: Any, draws: Any, *, average: bool = True) -> Any:
    """The continuous ranked probability score, E|Y − y| − ½ E|Y − Y′|, of the draws' distribution.

    Args:
        y: What occurred: (row,) or (row, outcome).
        draws: Has y's shape after one axis of draws, or two (chain, draw).
        average: Give the mean; if False, a score for each cell of y.
    """
    outcomes = read_numbers(y, "y")
    losses = crps_losses(outcomes.values, _pooled(outcomes, draws))
    return _averaged(losses[:, 0] if outcomes.is_vector else losses, average)


def energy_score(y: Any, draws: Any, *, average: bool = True) -> Any:
    """The CRPS of a joint forecast, with Euclidean distance; arguments as for ``crps``.

    It visits every pair of draws, and adds outcomes in their own units.
    """
    values, pooled = read_draws(y, draws)
    apart = np.array([_total_distance(pooled[:, row]) for row in range(len(values))])
    return _averaged(euclidean(pooled - values).mean(0) - apart / len(pooled) ** 2, average)


def _total_distance(points: np.ndarray) -> float:
    """Over all pairs, in blocks that bound the memory and let Ctrl-C be heard."""
    points, total = np.ascontiguousarray(points), 0.0
    size = max(1, _BLOCK_PAIRS // len(points))
    for start in range(0, len(points), size):
        block = points[start : start + size]
        total += pdist(block).sum() + cdist(block, points[start + size :]).sum()
    return total


def variogram_score(y: Any, draws: Any, power: float = 0.5, *, average: bool = True) -> Any:
    """Σᵢⱼ (|yᵢ − yⱼ|^power − E|Yᵢ − Yⱼ|^power)², which is sensitive to wrong correlations.

    The other arguments are those of ``crps``.
    """
    values, pooled = read_draws(y, draws)
    return _averaged(variogram_losses(values, pooled, _checks.number("power", power, 0)), average)


class Decision:
    """A rule that acts on class probabilities, scored by its mean cost. Use it as a ``score``.

    Args:
        threshold: For two classes, choose the second where its probability is above this.
            By default, choose the class of least expected cost.
        costs: ``costs[actual][chosen]``, or for two classes a dict of ``false_positive`` and
            ``false_negative``. By default each mistake costs 1.
    """

    def __init__(self, threshold: float | None = None, costs: Any = None):
        if threshold is not None:
            threshold = _checks.number("threshold", threshold, 0, 1, "[]")
        if isinstance(costs, Mapping):
            each = {"false_positive": 1.0, "false_negative": 1.0}
            for key, cost in costs.items():
                each[_checks.choice("each key of costs", key, each)] = _checks.number(key, cost)
            costs = [[0.0, each["false_positive"]], [each["false_negative"], 0.0]]
        self.threshold = threshold
        self.costs = None if costs is None else read_numbers(costs, "costs").values

    def __repr__(self) -> str:
        costs = None if self.costs is None else self.costs.tolist()
        return f"Decision(threshold={self.threshold}, costs={costs})"

    def losses(self, codes: np.ndarray, probability: np.ndarray) -> np.ndarray:
        """The cost of each row's decision; ``codes`` are the positions of the true classes."""
        count = max(2, probability.shape[-1])
        costs = 1 - np.eye(count) if self.costs is None else self.costs
        if costs.shape != (count, count):
            raise ValueError(f"costs must be {count} by {count}, one for each pair of classes")
        if self.threshold is None:
            if probability.shape[-1] == 1:
                probability = np.concatenate([1 - probability, probability], axis=-1)
            return costs[codes, (probability @ costs).argmin(-1)]
        if count != 2:
            raise ValueError(f"threshold needs two classes, but there are {count}")
        return costs.ravel().take(2 * codes + (probability[..., -1] > self.threshold))


def class_losses(score: str, codes: np.ndarray, probability: np.ndarray) -> np.ndarray:
    """The "brier" or "log" losses of probabilities that are (..., row, class)."""
    rows = np.require(probability.reshape(-1, probability.shape[-1]), float, ["C", "A"])
    losses, _ = kernel.losses(score, np.ascontiguousarray(codes, np.int64), rows)
    return losses.reshape(probability.shape[:-1])


def crps_losses(y: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """``draws`` is (draw, row, outcome), here and in the other scores of draws."""
    count, losses = len(draws), np.empty(y.shape)
    weights = np.arange(1 - count, count, 2) / count**2
    size = max(8, _BLOCK_CELLS // (count * y.shape[1]))
    for start in range(0, len(y), size):
        rows = slice(start, start + size)
        errors = (draws[:, rows] - y[rows]).reshape(count, -1).T.copy()
        errors.sort()
        apart = errors @ weights
        losses[rows].flat[:] = np.einsum("ij->i", np.abs(errors, out=errors)) / count - apart
    return losses


def variogram_losses(y: np.ndarray, draws: np.ndarray, power: float = 0.5) -> np.ndarray:
    pairs = zip(*outcome_pairs(y), strict=True)
    misses = (contrasts(y, i, j, power) - contrasts(draws, i, j, power).mean(0) for i, j in pairs)
    return 2 * sum(map(np.square, misses), np.zeros(len(y)))


def outcome_pairs(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if y.shape[-1] < 2:
        raise ValueError("the variogram score needs at least two outcomes in y")
    _checks.fits_in_memory("the pairs of outcomes", y.shape[1], y.shape[1])
    return np.triu_indices(y.shape[-1], 1)


def contrasts(values: np.ndarray, i: Any, j: Any, power: float = 0.5) -> np.ndarray:
    return np.abs(values[..., i] - values[..., j]) ** power


def euclidean(differences: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("...i,...i->...", differences, differences))


def read_probabilities(
    y: Any, probability: Any, classes: Any
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The classes, each row's number among them, and the probabilities as (row, class).

    A lone column is the probability of the second of two classes.
    """
    labels, codes = read_labels(y, "y")
    if not len(codes):
        raise ValueError("y has no rows")
    if type(probability) is np.ndarray and probability.ndim == 1 and not probability.dtype.names:
        matrix = read_vector(probability, "probability", len(codes))[:, None]
    else:
        given = np.full(len(codes), probability) if np.isscalar(probability) else probability
        matrix = read_numbers(given, "probability", len(codes)).values
    if (row := kernel.first_improper(matrix)) is not None:
        raise ValueError(f"probability must lie in [0, 1] and sum to 1, but does not in row {row}")
    count = max(2, matrix.shape[1])
    if classes is None and len(labels) == count and _is_sorted(labels):
        return labels, codes, matrix
    classes = _implied_classes(labels, count) if classes is None else np.asarray(classes)
    if classes.shape != (count,):
        raise ValueError(f"classes must name each of the {count} columns of probability")
    return classes, positions(labels, classes, "classes")[codes], matrix


def _is_sorted(labels: np.ndarray) -> bool:
    if labels.dtype.kind in "biuf":
        return bool((listed := labels.tolist()) == sorted(listed))
    return pd.Index(labels).is_monotonic_increasing


def _implied_classes(labels: np.ndarray, count: int) -> np.ndarray:
    if labels.dtype.kind in "biuf" and len(labels) < count and np.isin(labels, range(count)).all():
        return np.arange(count)
    raise ValueError(
        f"y has the labels {labels[:6].tolist()} and probability {count} classes: "
        "say which is which with classes"
    )


def positions(labels: np.ndarray, classes: np.ndarray, owner: str) -> np.ndarray:
    """Where each label stands among the classes. True and 1 are the same label."""
    known = {label: j for j, label in enumerate(classes.tolist())}
    if absent := [label for label in labels.tolist() if label not in known]:
        raise ValueError(f"y has the label {absent[0]!r}, which {owner} lacks")
    return np.array([known[label] for label in labels.tolist()], dtype=int)


def read_draws(y: Any, draws: Any) -> tuple[np.ndarray, np.ndarray]:
    """y as (row, outcome), and its draws as (draw, row, outcome)."""
    outcomes = read_numbers(y, "y")
    return outcomes.values, _pooled(outcomes, draws)


def _pooled(outcomes: Numbers, draws: Any) -> np.ndarray:
    values, array = outcomes.values, np.asarray(draws, dtype=float)
    shape = values.shape[:1] if outcomes.is_vector else values.shape
    lead = array.ndim - len(shape)
    if lead not in (1, 2) or array.shape[lead:] != shape or not array.size:
        raise ValueError(
            f"draws must have y's shape {shape} after one or two axes of draws, not {array.shape}"
        )
    if not surely_finite(array):
        raise ValueError("draws contains NaN or infinity")
    return array.reshape(-1, *values.shape)


def _averaged(losses: np.ndarray, average: bool) -> Any:
    return float(losses.sum()) / losses.size if _checks.flag("average", average) else losses
