"""The likelihood of tied ranks (Li, Li, Qin and Yan 2020).

A value that many rows share only says that their uniforms lie in an interval. Taking its middle
instead, as average ranks do, biases the estimates. More than two columns are taken pair by pair.
"""

from dataclasses import dataclass

import numpy as np

from covary.copulas._base import Copula
from covary.copulas._numerics import in_blocks, interior
from covary.copulas._structures import Unstructured

_HEAVY_TIES = 0.04
_LEAST_WIDTH = 0.005
_LEAST_CHANCE = 1e-15


def has_heavy_ties(u: np.ndarray) -> bool:
    """Whether two rows tie in some column as often as if it had 25 equally common values."""
    # The variance of average ranks falls with ties, which rules most tables out at a glance.
    n = len(u)
    suspects = u.T[12 * u.var(axis=0) * (n + 1) / (n - 1) < 1 - 1e-4]
    counts = (np.unique(column, return_counts=True)[1] for column in suspects)
    return any(count @ (count - 1.0) > _HEAVY_TIES * n * n for count in counts)


@dataclass(frozen=True)
class Pair:
    """The distinct rows of two columns, as boxes. A value that is not censored has no width.

    Attributes:
        columns: The two columns' positions.
        low, high: The (box, column) corners.
        counts: The rows in each box.
        boxes: Each row's box.
    """

    columns: list[int]
    low: np.ndarray
    high: np.ndarray
    counts: np.ndarray
    boxes: np.ndarray

    def loglik(self, copula: Copula) -> float:
        return float(self.counts @ self.log_densities(copula))

    def log_densities(self, copula: Copula) -> np.ndarray:
        """The log of an exchangeable two-variable copula's mean density over each box."""
        corners = np.hstack([self.low, self.high])
        return in_blocks(lambda some: _log_densities(copula, some[:, :2], some[:, 2:]), corners)


def pairs_of(u: np.ndarray) -> list[Pair]:
    n, dim = u.shape
    low, high, codes = np.empty_like(u), np.empty_like(u), np.empty(u.shape, np.int64)
    for j, column in enumerate(u.T):
        values, codes[:, j], counts = np.unique(column, return_inverse=True, return_counts=True)
        wide, ends = counts > max(1, _LEAST_WIDTH * n), np.cumsum(counts)
        low[:, j] = np.where(wide, (ends - counts) / n, values)[codes[:, j]]
        high[:, j] = np.where(wide, ends / n, values)[codes[:, j]]

    def pair(columns: list[int]) -> Pair:
        keys = codes[:, columns[0]] * n + codes[:, columns[1]]
        _, first, boxes, counts = np.unique(keys, True, True, True)
        cells = first[:, None], np.array(columns)
        return Pair(columns, low[cells], high[cells], counts, boxes)

    return [pair([int(i), int(j)]) for i, j in zip(*Unstructured(dim).pairs, strict=True)]


def pairwise_loglik(copula: Copula, u: np.ndarray) -> float:
    """The pairs' log-likelihoods, scaled to count as the dim − 1 pairs of a tree would."""
    return (
        2 / copula.dim * sum(pair.loglik(copula._reordered(pair.columns)) for pair in pairs_of(u))
    )


def _log_densities(copula: Copula, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    wide = high > low
    kind, result = wide.sum(axis=1), np.empty(len(low))
    if (rows := kind == 0).any():
        result[rows] = np.maximum(copula._logpdf(high[rows]), -700)
    for count, chance_of in ((1, _chance_of_segment), (2, _chance_of_box)):
        if (rows := kind == count).any():
            chance = np.maximum(chance_of(copula, low[rows], high[rows]), _LEAST_CHANCE)
            size = np.where(wide[rows], high[rows] - low[rows], 1).prod(axis=1)
            result[rows] = np.log(chance / size)
    return result


def _chance_of_segment(copula: Copula, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """The chance of the one interval, given the other value."""
    first_is_wide = np.tile(high[:, :1] > low[:, :1], (2, 1))
    ends = np.vstack([low, high])
    ends = np.where(first_is_wide, ends[:, ::-1], ends)
    chances = np.where(ends[:, 1] % 1 > 0, copula._rosenblatt(interior(ends))[:, 1], ends[:, 1])
    return chances[len(low) :] - chances[: len(low)]


def _chance_of_box(copula: Copula, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    picks = np.array([[0, 0], [0, 1], [1, 0], [1, 1]], bool)[:, None]
    corners = np.where(picks, high, low).reshape(-1, 2)
    inner = (corners % 1 > 0).all(axis=1)
    chances = corners.min(axis=1)
    if inner.any():
        chances[inner] = copula._cdf(corners[inner])
    return np.array([1, -1, -1, 1]) @ chances.reshape(4, -1)
