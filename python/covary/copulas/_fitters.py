"""How each kind of family finds its parameters, and differentiates its log density."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from covary.copulas._archimedean import ArchimedeanCopula
from covary.copulas._base import Copula, IndependenceCopula
from covary.copulas._censored import Batch
from covary.copulas._numerics import in_blocks
from covary.copulas._search import climb


class Fitter:
    """As written, for independence, which has nothing to fit.

    The free parameters are the first ``size`` of the copula's. ``pairs`` is the "tau" or "rho" of
    each pair of columns. ``steps`` is a small change for each free parameter, or 0 to hold it.
    """

    def size(self, dim: int) -> int:
        return 0

    def maximise(self, u: np.ndarray) -> Copula:
        return IndependenceCopula(u.shape[1])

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

    def maximise(self, u: np.ndarray) -> Copula:
        family, loglik, guess = self.family, self._likelihood(u), self._guess(u)
        if guess > family._independent:
            theta = self._best(loglik, guess, family._independent)
            if theta > family._independent:
                return family(theta, u.shape[1])
        # Where the support ends, the likelihood can have a second peak.
        low = family._lowest_for(u)
        return family(max(self._best(loglik, guess, low), low, key=loglik), u.shape[1])

    def maximise_pairs(self, u: np.ndarray, pairs: list[Batch]) -> Copula:
        def loglik(theta: float) -> float:
            return sum(batch.loglik(self.family(theta)) for batch in pairs)

        guess, low = max(self._guess(u), self.family._independent), self.family._lowest(u.shape[1])
        return self.family(self._best(loglik, guess, low), u.shape[1])

    def _guess(self, u: np.ndarray) -> float:
        correlation = (u.sum(axis=1).var() / u.var(axis=0).sum() - 1) / (u.shape[1] - 1)
        tau = 2 / math.pi * math.asin(min(max(correlation, -0.999), 0.999))
        return self.family._independent + 1.5 * tau / (1 - abs(tau))

    def _best(self, loglik: Callable[[float], float], guess: float, low: float) -> float:
        high = self.family._highest
        ends = math.asinh(low), math.asinh(high)

        def theta_at(x: float) -> float:
            return low if x <= ends[0] else high if x >= ends[1] else math.sinh(x)

        return theta_at(climb(lambda x: loglik(theta_at(x)), math.asinh(guess), *ends))

    def _likelihood(self, u: np.ndarray) -> Callable[[float], float]:
        rows, member = np.asfortranarray(u), self.family(self.family._independent, u.shape[1])

        @functools.cache
        def loglik(theta: float) -> float:
            member.theta = theta
            return member._logpdf(rows).sum()

        return loglik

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
