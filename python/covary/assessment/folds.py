"""Refits on splits of the rows, and the standard errors that suit each kind of split."""

import functools
import math
import numbers
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtrit
from sklearn import model_selection

from covary import _checks
from covary._input import read_labels
from covary._run import in_parallel
from covary.assessment.data import Data
from covary.assessment.models import Model, fit_copy

Split = tuple[np.ndarray, np.ndarray]
# Gives an array with one entry for each row of the data.
Measure = Callable[[Model, Data], np.ndarray]


def seed_for(*path: int) -> int:
    """A seed of its own for each place in a job, whichever worker runs it."""
    return int(np.random.SeedSequence(path).generate_state(1)[0])


@dataclass(frozen=True)
class Candidate:
    """An estimator, and what is done to the data before it sees them."""

    estimator: Any
    prepare: Callable[[Data], Data] | None = None
    reseed: bool = False


class Folds:
    """The splits that a ``cv`` argument means."""

    def __init__(self, cv: Any, data: Data, groups: Any):
        self.data = data
        self.groups = None if groups is None else read_labels(groups, "groups", len(data))[1]
        self.n_units = len(data) if self.groups is None else int(self.groups.max()) + 1
        if isinstance(cv, str):
            _checks.choice("cv", cv, ("loo", "in_sample"))
        elif isinstance(cv, numbers.Real):
            cv = min(_checks.integer("cv", cv, 2), self.n_units)
        elif not hasattr(cv, "split"):
            if not isinstance(cv, Iterable):
                raise TypeError(f"cv must be a number, a splitter or a list of splits, not {cv!r}")
            cv = model_selection.check_cv(cv)
        if self.n_units < 2:
            raise ValueError(f"cv needs at least 2 {'rows' if groups is None else 'groups'}")
        self.cv = cv
        self.forward = False

    @property
    def description(self) -> str:
        unit = "" if self.groups is None else " of groups"
        if isinstance(self.cv, str):
            return "in sample" if self.cv == "in_sample" else f"leave-one-out{unit}"
        count = self._splits(0)[1]
        return f"out of sample, {count} fold{'s' * (count > 1)}{unit}"

    def _splitter(self, seed: int) -> Any:
        data, grouped = self.data, self.groups is not None
        if self.cv == "in_sample":
            return model_selection.check_cv([(np.arange(len(data)),) * 2])
        if self.cv == "loo":
            return model_selection.LeaveOneGroupOut() if grouped else model_selection.LeaveOneOut()
        if not isinstance(self.cv, int):
            return self.cv
        kind = model_selection.GroupKFold if grouped else model_selection.KFold
        if not grouped and data.classes is not None and np.bincount(data.target).min() >= self.cv:
            kind = model_selection.StratifiedKFold
        return kind(self.cv, shuffle=True, random_state=seed)

    def _splits(self, seed: int) -> tuple[Iterator[Split], int]:
        splitter, data = self._splitter(seed), self.data
        arguments = data.X, data.y if data.classes is None else data.target, self.groups
        return splitter.split(*arguments), splitter.get_n_splits(*arguments)

    def measure(
        self,
        candidates: Sequence[Candidate],
        measure: Measure,
        seed: int,
        n_jobs: int | None,
        progress: bool,
    ) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """For every split and candidate: the candidate's number, the test rows and their measure.

        All candidates meet the same splits.
        """
        splits, count = self._splits(seed_for(seed))
        scorable, rows = self.data.scorable, np.arange(len(self.data))
        kept = ((rows[train], rows[test].compress(scorable[test])) for train, test in splits)
        pairs = ((split, j) for split in kept if len(split[1]) for j in range(len(candidates)))
        tasks = (
            (j, candidates[j], split, measure, seed_for(seed, number + 1))
            for number, (split, j) in enumerate(pairs)
        )
        total, forward = count * len(candidates), []
        for j, test, values, ahead in in_parallel(
            _refit, self.data, tasks, total, n_jobs, progress
        ):
            forward.append(ahead)
            yield j, test, values
        if not forward:
            raise ValueError("cv has no split with rows to test")
        self.forward = all(forward)

    def losses(
        self,
        candidates: Sequence[Candidate],
        measure: Measure,
        seed: int,
        n_jobs: int | None,
        progress: bool,
    ) -> np.ndarray:
        """(candidate, row): the mean over the splits that test the row, and NaN if none does."""
        totals, counts = np.zeros((2, len(candidates), len(self.data)))
        for j, test, values in self.measure(candidates, measure, seed, n_jobs, progress):
            np.add.at(totals[j], test, values)
            np.add.at(counts[j], test, 1.0)
        return totals / np.where(counts > 0, counts, np.nan)

    def averager(self, tested: np.ndarray) -> "Averager":
        """Rows of one group, or near in time where folds look forward, count as dependent."""
        count = int(np.count_nonzero(tested))
        if self.groups is not None:
            clusters = np.unique(self.groups[tested], return_inverse=True)[1]
        else:
            clusters = np.arange(count) // (math.isqrt(count) if self.forward else 1)
        shares = self.data.shares[tested]
        if not shares.any():
            raise ValueError("cv tests no row of positive weight")
        return Averager(shares / shares.sum(), clusters)


def _refit(
    data: Data, number: int, candidate: Candidate, split: Split, measure: Measure, seed: int
) -> tuple[int, np.ndarray, np.ndarray, bool]:
    train, test = split
    if not len(train):
        raise ValueError("cv has a split with no rows to train on")
    parts = [data.take(train), data.take(test)]
    if candidate.prepare is not None:
        parts = list(map(candidate.prepare, parts))
    model = fit_copy(candidate.estimator, parts[0], seed, candidate.reseed)
    return number, test, measure(model, parts[1]), bool(train.max() < test.min())


@dataclass(frozen=True)
class Averager:
    """Weighted means over rows, with standard errors that allow dependence within a cluster."""

    shares: np.ndarray
    clusters: np.ndarray

    @functools.cached_property
    def degrees(self) -> int:
        return int(np.count_nonzero(np.bincount(self.clusters, self.shares))) - 1

    @property
    def quantile(self) -> float:
        """The multiple of a standard error that a 95% interval reaches on each side."""
        return float(stdtrit(max(self.degrees, 1), 0.975))

    def mean(self, values: np.ndarray) -> float:
        return float(values @ self.shares)

    def se(self, values: np.ndarray) -> float:
        """Infinite if only one cluster was tested."""
        if not (degrees := self.degrees):
            return math.inf
        sums = np.bincount(self.clusters, self.shares * (values - self.mean(values)))
        return math.sqrt(sums @ sums * (degrees + 1) / degrees)
