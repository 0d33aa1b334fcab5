"""How each kind of family finds its parameters, and differentiates its log density."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from covary._core import copula as kernel
from covary.copulas._archimedean import ArchimedeanCopula
from covary.copulas._base import Copula, IndependenceCopula
from covary.copulas._censored import Batch
from covary.copulas._numerics import in_blocks


class Fitter:
    """As written, for independence, which has nothing to fit.

    The free parameters are the first ``size`` of the copula's. ``pairs`` is the "tau" or "rho" of
    each pair of columns. ``steps`` is a small change for each free parameter, or 0 to hold it.
    """

    def size(self, dim: int) -> int:
        return 0

    def maximise(self, u: np.ndarray) -> tuple[Copula, float]:
        """The likeliest copula for a matrix in Fortran order, and its log-likelihood."""
        return IndependenceCopula(u.shape[1]), 0.0

    def maximise_pairs(self, u: np.ndarray, pairs: list[Batch]) -> Copula:
        return IndependenceCopula(u.shape[1])

    def pair_parameters(self, dim: int) -> np.ndarray:
        """For each pair, the numbers of its free parameters among those of all the pairs."""
        return np.zeros((dim * (dim - 1) // 2, self.size(2)), int)

    def pooled(self, copula: Copula, changes: np.ndarray) -> np.ndarray:
        """The effect on the free parameters of changes to those of the pairs."""
        return changes

    def invert(self, u: np.ndarray, measure: str, pairs: np.ndarray) -> Copula:
        return IndependenceCopula(u.shape[1])

    def inversion_changes(
        self, copula: Copula, measure: str, pairs: np.ndarray, changes: np.ndarray
    ) -> np.ndarray:
        """The effect on the parameters that `invert` takes from ``pairs``, of changes to them."""
        return changes[:, :0]

    def steps(self, copula: Copula, u: np.ndarray) -> np.ndarray:
        """Steps for derivatives: 0 for a parameter on the edge of its range."""
        return np.empty(0)

    def scores(self, copula: Copula, u: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """Each row's derivative of the log density in each parameter that is not held."""
        return slopes(lambda moved: in_blocks(moved._logpdf, u), copula, steps, len(u))

    def hessian(self, copula: Copula, u: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """The mean second derivative of the log density in those parameters."""
        size = int(np.count_nonzero(steps))
        return slopes(lambda moved: self.scores(moved, u, steps).mean(0), copula, steps, size)


def rough_correlation(u: np.ndarray) -> float:
    """About the pairs' mean correlation, as a start for a search."""
    return 0.999 * kernel.mean_correlation(u)


def slopes(
    function: Callable[[Copula], np.ndarray], copula: Copula, steps: np.ndarray, length: int
) -> np.ndarray:
    """Central differences of a vector: a column for each parameter that has a step."""
    result = np.empty((length, np.count_nonzero(steps)))
    for column, k in enumerate(np.flatnonzero(steps)):
        shift = steps[k] * (np.arange(len(copula._values)) == k)
        above, below = (function(copula._with(copula._values + s)) for s in (shift, -shift))
        result[:, column] = (above - below) / (2 * steps[k])
    return result


@dataclass(frozen=True)
class ArchimedeanFitter(Fitter):
    family: type[ArchimedeanCopula]

    def size(self, dim: int) -> int:
        return 1

    def maximise(self, u: np.ndarray) -> tuple[Copula, float]:
        family, guess = self.family, self._guess(u)
        kind, independent, high = family._kind.__name__, family._independent, family._highest
        theta, level = independent, 0.0
        if guess > independent:
            theta, level = kernel.likeliest_theta(kind, u, guess, independent, high)
        if theta == independent or level < 0:
            # Where the support ends, the likelihood can have a second peak.
            low = family._lowest_for(u)
            peaks = (kernel.likeliest_theta(kind, u, guess, low, end) for end in (high, low))
            theta, level = max(peaks, key=lambda peak: peak[1])
            if level < 0:  # Independence itself does better than both.
                theta, level = kernel.likeliest_theta(kind, u, independent, low, high)
        return family._of(dim=u.shape[1], names=None, theta=theta), level

    def maximise_pairs(self, u: np.ndarray, pairs: list[Batch]) -> Copula:
        def loglik(theta: float) -> float:
            return sum(batch.loglik(self.family(theta)) for batch in pairs)

        family, dim = self.family, u.shape[1]
        guess = max(self._guess(u), family._independent)
        return family(
            kernel.best_theta(loglik, guess, family._lowest(dim), family._highest)[0], dim
        )

    def _guess(self, u: np.ndarray) -> float:
        return self.family._near_tau(2 / math.pi * math.asin(rough_correlation(u)))

    def invert(self, u: np.ndarray, measure: str, pairs: np.ndarray) -> Copula:
        theta = np.mean([self.family._nearest(measure, value) for value in pairs])
        return self.family(max(float(theta), self.family._lowest(u.shape[1])), u.shape[1])

    def inversion_changes(
        self, copula: Copula, measure: str, pairs: np.ndarray, changes: np.ndarray
    ) -> np.ndarray:
        theta = float(copula._values[0])
        step = self._step(theta, self.family._lowest(copula.dim))
        above, below = (self.family._measure(measure, theta + s) for s in (step, -step))
        return changes.mean(axis=1, keepdims=True) * (2 * step) / (above - below)

    def steps(self, copula: Copula, u: np.ndarray) -> np.ndarray:
        theta = float(copula._values[0])
        low = self.family._lowest_for(u) if theta < 0.01 else self.family._lowest(copula.dim)
        return np.array([self._step(theta, low)])

    def _step(self, theta: float, low: float) -> float:
        room = min(theta - low, self.family._highest - theta)
        return 0.0 if room < 1e-5 else min(1e-4 * max(1, abs(theta)), room / 20)
