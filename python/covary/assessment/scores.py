"""Proper scores of forecasts that are given as arrays. Lower is better for each."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist, pdist

from covary import _checks
from covary._input import read_labels, read_numbers

_LEAST_PROBABILITY = np.finfo(float).eps
_BLOCK_PAIRS = 2**20


def brier_score(y: Any, probability: Any, *, classes: Any = None, average: bool = True) -> Any:
    """The squared error of class probabilities: (p − y)² for two classes, their sum for more.

    Args:
        y: The labels that occurred.
        probability: (row, class), or for two classes the probability of the second.
        classes: The labels in the columns' order, as a model's ``classes_``. By default sorted.
        average: Give the mean; if False, each row's score.
    """
    _, codes, matrix = read_probabilities(y, probability, classes)
    return _averaged(brier_losses(codes, matrix), average)


def log_score(y: Any, probability: Any, *, classes: Any = None, average: bool = True) -> Any:
    """Minus the log probability of what occurred, with the arguments of ``brier_score``.

    As in scikit-learn, a probability counts as at least 2.2e-16, so a row scores at most 36.
    """
    _, codes, matrix = read_probabilities(y, probability, classes)
    return _averaged(log_losses(codes, matrix), average)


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
    values, pooled = read_draws(y, draws)
    losses = crps_losses(values, pooled)
    return _averaged(losses[:, 0] if read_numbers(y, "y").is_vector else losses, average)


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
        count = probability.shape[-1]
        costs = 1 - np.eye(count) if self.costs is None else self.costs
        if costs.shape != (count, count):
            raise ValueError(f"costs must be {count} by {count}, one for each pair of classes")
        if self.threshold is None:
            return costs[codes, (probability @ costs).argmin(-1)]
        if count != 2:
            raise ValueError(f"threshold needs two classes, but there are {count}")
        return costs.ravel().take(2 * codes + (probability[..., 1] > self.threshold))


def brier_losses(codes: np.ndarray, probability: np.ndarray) -> np.ndarray:
    """``probability`` is (..., row, class), here and in the other class scores."""
    if (count := probability.shape[-1]) == 2:
        return (probability[..., 1] - codes) ** 2
    return ((probability - (codes[:, None] == np.arange(count))) ** 2).sum(-1)


def log_losses(codes: np.ndarray, probability: np.ndarray) -> np.ndarray:
    if probability.shape[-1] == 2:
        given = probability[..., 1] * codes
        given += probability[..., 0] * (1 - codes)
    else:
        given = probability[..., np.arange(len(codes)), codes]
    return np.negative(
        np.log(np.maximum(given, _LEAST_PROBABILITY, out=given), out=given), out=given
    )


def crps_losses(y: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """``draws`` is (draw, row, outcome), here and in the other scores of draws."""
    count = len(draws)
    errors = np.subtract(np.moveaxis(draws, 0, -1), y[..., None], order="C")
    errors.sort()
    apart = errors @ ((2 * np.arange(count) + 1 - count) / count**2)
    return np.abs(errors, out=errors).mean(-1) - apart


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
    """The classes, each row's number among them, and the probabilities as (row, class)."""
    labels, codes = read_labels(y, "y")
    if not len(codes):
        raise ValueError("y has no rows")
    given = np.full(len(codes), probability) if np.isscalar(probability) else probability
    matrix = read_numbers(given, "probability", len(codes)).values
    if is_lone := matrix.shape[1] == 1:
        second, matrix = matrix[:, 0], np.empty((len(codes), 2), order="F")
        matrix[:, 1] = second
        np.subtract(1, second, out=matrix[:, 0])
    if matrix.min() < -1e-9 or not (is_lone or np.abs(matrix.sum(1) - 1).max() <= 1e-3):
        row = np.argmax((matrix < -1e-9).any(1) | (np.abs(matrix.sum(1) - 1) > 1e-3))
        raise ValueError(f"probability must lie in [0, 1] and sum to 1, but does not in row {row}")
    classes = _implied_classes(labels, matrix.shape[1]) if classes is None else np.asarray(classes)
    if classes.shape != matrix.shape[1:]:
        raise ValueError(f"classes must name each of the {matrix.shape[1]} columns of probability")
    places = positions(labels, classes, "classes")
    return classes, codes if places.tolist() == list(range(len(places))) else places[codes], matrix


def _implied_classes(labels: np.ndarray, count: int) -> np.ndarray:
    is_plain = labels.dtype.kind in "biuf"
    is_sorted = (
        (labels[1:] > labels[:-1]).all() if is_plain else pd.Index(labels).is_monotonic_increasing
    )
    if len(labels) == count and is_sorted:
        return labels
    if is_plain and len(labels) < count and np.isin(labels, range(count)).all():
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
    outcomes, array = read_numbers(y, "y"), np.asarray(draws, dtype=float)
    values = outcomes.values
    shape = values.shape[:1] if outcomes.is_vector else values.shape
    lead = array.ndim - len(shape)
    if lead not in (1, 2) or array.shape[lead:] != shape or not array.size:
        raise ValueError(
            f"draws must have y's shape {shape} after one or two axes of draws, not {array.shape}"
        )
    if not np.isfinite(array).all():
        raise ValueError("draws contains NaN or infinity")
    return values, array.reshape(-1, *values.shape)


def _averaged(losses: np.ndarray, average: bool) -> Any:
    return float(losses.mean()) if _checks.flag("average", average) else losses
