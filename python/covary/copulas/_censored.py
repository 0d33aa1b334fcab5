"""The likelihood of tied ranks (Li, Li, Qin and Yan 2020).

A value that many rows share only says that their uniforms lie in an interval. Taking its middle
instead, as average ranks do, biases the estimates. More than two columns are taken pair by pair.
"""

import functools
import itertools
from dataclasses import dataclass

import numpy as np

from covary._core.copula import has_ties_over
from covary.copulas._base import Copula
from covary.copulas._boxes import Boxes
from covary.copulas._structures import Unstructured

_HEAVY_TIES = 0.04
_LEAST_WIDTH = 0.005
_BOXES_A_BATCH = 4096


def has_heavy_ties(u: np.ndarray) -> bool:
    """Whether two rows tie in some column as often as if it had 25 equally common values."""
    return has_ties_over(np.asfortranarray(u), _HEAVY_TIES)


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

    def log_densities(self, copula: Copula) -> np.ndarray:
        """The log of an exchangeable two-variable copula's mean density over each box."""
        return self._plan.log_densities(copula)

    @functools.cached_property
    def _plan(self) -> Boxes:
        return Boxes(self.low, self.high, np.zeros(len(self.low), int))


class Batch:
    """The boxes of several pairs as one array, each with its count and its pair's number."""

    def __init__(self, pairs: list[Pair]) -> None:
        self.counts = np.concatenate([pair.counts for pair in pairs]).astype(float)
        self.owners = np.repeat(np.arange(len(pairs)), [len(pair.counts) for pair in pairs])
        low, high = np.vstack([p.low for p in pairs]), np.vstack([p.high for p in pairs])
        self.n_pairs, self.boxes = len(pairs), Boxes(low, high, self.owners)

    def loglik(self, copula: Copula) -> float:
        """With one copula for all the pairs."""
        return float(self.counts @ self.boxes.log_densities(copula))


def batches(pairs: list[Pair]) -> list[Batch]:
    """The pairs in order, gathered so that few boxes do not each pay for a call."""
    numbers = np.cumsum([len(pair.counts) for pair in pairs]) // _BOXES_A_BATCH
    groups = itertools.groupby(zip(numbers, pairs, strict=True), lambda item: item[0])
    return [Batch([pair for _, pair in group]) for _, group in groups]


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
    each = (
        pair.counts @ pair.log_densities(copula._reordered(pair.columns)) for pair in pairs_of(u)
    )
    return float(2 / copula.dim * sum(each))
