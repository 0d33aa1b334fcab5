"""One outcome's boosted trees, and what can be read from them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from covary import _checks
from covary._core import boost
from covary._core.trees import Ensemble
from covary._run import Job
from covary._saving import expect


@dataclass(frozen=True)
class BoostedTrees:
    """One outcome's model: ``start`` plus the sum of the trees.

    Attributes:
        start: The best constant.
        ensemble: The trees, in order, with the learning rate applied.
        gains: For each split in stored order, its fall in the weighted sum of squares.
        leaf_weights: For each leaf in stored order, the weight of the rows that it was fitted to.
    """

    start: float
    ensemble: Ensemble
    gains: np.ndarray
    leaf_weights: np.ndarray

    def _check_saved(self) -> None:
        trees = self.ensemble
        expect.that(trees.n_draws == trees.dim == 1, "boosted trees have one value in each leaf")
        n_splits = len(boost.splits(trees)[0])
        _checks.number("start", self.start)
        expect.numbers("gains", self.gains, [n_splits], high=np.inf)
        expect.numbers("leaf_weights", self.leaf_weights, [n_splits + trees.n_trees], high=np.inf)

    def splits(self, n_trees: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The tree, column and gain of each split of the first ``n_trees`` trees."""
        trees, columns = boost.splits(self.ensemble)
        end = np.searchsorted(trees, n_trees)
        return trees[:end], columns[:end], self.gains[:end]


def scores(
    models: Sequence[BoostedTrees], X: np.ndarray, counts: list[int], job: Job
) -> np.ndarray:
    """The sums of trees as (row, outcome, count), for tree counts in any order."""
    if len(counts) == 1:
        return boost.predict_at(job, models, X, counts)
    _checks.fits_in_memory("the predictions", 2, len(X), len(models), len(counts))
    values = boost.predict_at(job, models, X, stages := sorted(set(counts)))
    return values if stages == counts else values[:, :, np.searchsorted(stages, counts)]


def tree_counts(n_trees: object, most: int, default: int) -> list[int]:
    """The argument ``n_trees``, which is None, a count or several, as a list."""
    if n_trees is None:
        return [default]
    listed = np.ravel(np.array(n_trees, dtype=object))
    if not len(listed):
        raise ValueError("n_trees must hold at least one count")
    return [_checks.integer("n_trees", count, 0, most) for count in listed]
