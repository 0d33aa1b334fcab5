"""The deep tree that stands in for a fit, and the two ways to score it."""

import copy
import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from covary import _checks
from covary._core import select
from covary._input.tables import by_column
from covary._run import Job

Subset = list[int]

_N_SHUFFLES = 8
_FINALISTS = 5
_FEWEST_ROWS = 10
# Held-out scores average trees until they have seen about this many rows.
_ROWS_TO_SEE = 30_000
_MOST_REPEATS = 16
_FEWEST_UNITS = 100
# A cell's value, its rank and its place in the column's order.
_BYTES_PER_CELL = 20


@dataclass(frozen=True)
class Limits:
    """Where a tree stops: rpart's minsplit, minbucket, maxdepth and cp.

    ``level_penalty`` discounts what a category's many levels would gain by chance.
    """

    min_split: int = 10
    min_leaf: int = 3
    max_depth: int = 30
    complexity: float = 1e-5
    level_penalty: float = 0.0


class Predictors:
    """A table that the kernel sorts once in each process that uses it."""

    def __init__(self, values: np.ndarray, n_levels: list[int], n_threads: int) -> None:
        _checks.fits_in_memory("the sorted columns", *values.shape, itemsize=_BYTES_PER_CELL)
        self.values, self.n_levels, self.n_threads = by_column(values), n_levels, n_threads
        self.n_rows, self.n_columns = values.shape

    def __reduce__(self) -> tuple[Any, ...]:
        return Predictors, (self.values, self.n_levels, self.n_threads)

    @functools.cached_property
    def columns(self) -> select.Columns:
        values = np.require(self.values, requirements=["F", "A"])
        return select.Columns(Job(self.n_threads), values, self.n_levels)

    @functools.cached_property
    def units(self) -> np.ndarray:
        """A number for each row. Copies of a row share one, or a tree could look them up by noise.

        With few distinct rows, nearly all are needed to grow the tree, so each is its own unit.
        """
        keys = np.zeros(self.n_rows, dtype=np.uint64)
        for column in self.values.T:
            keys = pd.util.hash_array(keys ^ (column + 0.0).view(np.uint64))
        units, distinct = pd.factorize(keys)
        enough = len(distinct) >= _FEWEST_UNITS
        return (units if enough else np.arange(self.n_rows)).astype(np.uint32)

    @property
    def n_units(self) -> int:
        return int(self.units.max()) + 1


class InSample:
    """Scores a subset by the R² of a pruned tree on the rows that it was grown on."""

    def __init__(self, data: Predictors, fit: np.ndarray, job: Job, seed: int = 0) -> None:
        if data.n_rows < _FEWEST_ROWS:
            raise ValueError(f"X needs at least {_FEWEST_ROWS} rows, but has {data.n_rows}")
        self.data, self.job, self.seed = data, job, seed
        self.fit = np.require(fit, requirements=["F", "A"])
        self.trees = select.Trees([data.columns], self.fit, self.limits())
        self.n_scored = 0

    def limits(self) -> Limits:
        return Limits()

    def _next_job(self, subsets: Sequence[Subset]) -> Job:
        """The kernel counts each call's subsets from 0, and the progress bar all of them."""
        before, report = self.n_scored, self.job.report
        self.n_scored += len(subsets)
        return self.job if report is None else Job(self.job.n_threads, lambda n: report(before + n))

    def scores(self, subsets: Sequence[Subset]) -> np.ndarray:
        return self.trees.in_sample(self._next_job(subsets), subsets)

    def rough_scores(self, subsets: Sequence[Subset]) -> np.ndarray:
        """Quicker scores, to drop hopeless subsets. They compare only with each other."""
        return self.scores(subsets)

    def best(self, subsets: Sequence[Subset]) -> tuple[Subset, float]:
        """The subset with the highest score, the first among equals, and that score."""
        scores = self.scores(subsets)
        return subsets[int(scores.argmax())], float(scores.max())

    def shuffled_gains(self, base: Subset, column: int) -> tuple[float, np.ndarray]:
        """The score of ``base``, and what each of several shuffles of ``column`` adds to it."""
        seed = self.seed ^ ((column + 1) << 8)
        shuffles = self.data.columns.shuffles(column, self.data.units, _N_SHUFFLES, seed)
        wider = copy.copy(self)
        wider.trees = select.Trees([self.data.columns, shuffles], self.fit, self.limits())
        scores = wider.scores(
            [base, *([*base, self.data.n_columns + i] for i in range(_N_SHUFFLES))]
        )
        self.n_scored = wider.n_scored
        return float(scores[0]), scores[1:] - scores[0]


class HeldOut(InSample):
    """Scores a subset by predicting each half of the rows from the other, over several halvings."""

    @property
    def n_repeats(self) -> int:
        return min(_MOST_REPEATS, math.ceil(_ROWS_TO_SEE / self.data.n_rows))

    def limits(self) -> Limits:
        leaves = (10, 3) if self.data.n_rows >= 200 else (4, 2)
        return Limits(*leaves, max_depth=60, level_penalty=1.0)

    def _held_out(self, subsets: Sequence[Subset], n_repeats: int) -> np.ndarray:
        job = self._next_job(subsets)
        return self.trees.held_out(job, subsets, self.data.units, n_repeats, self.seed)

    def scores(self, subsets: Sequence[Subset]) -> np.ndarray:
        return self._held_out(subsets, self.n_repeats)

    def rough_scores(self, subsets: Sequence[Subset]) -> np.ndarray:
        return self._held_out(subsets, math.ceil(self.n_repeats / 6))

    def best(self, subsets: Sequence[Subset]) -> tuple[Subset, float]:
        if self.n_repeats > 1 and len(subsets) > _FINALISTS + 1:
            order = np.argsort(-self.rough_scores(subsets), kind="stable")
            subsets = [subsets[i] for i in sorted(order[:_FINALISTS])]
        return super().best(subsets)
