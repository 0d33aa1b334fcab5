"""The likelihood of a series whose errors are an autoregression plus observation noise.

Its parameters form a *point*: the inverse hyperbolic tangents of the partial autocorrelations,
then whatever sets the variances. Regression coefficients and a common scale have closed forms.
The kernel takes many points at once, which is how derivatives are found.
"""

import functools
import math
from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import fmin_l_bfgs_b
from scipy.special import expit

from covary._core import series as kernel
from covary._run import Job
from covary.series.correlogram import autocorrelations

_GRADIENT_STEP = 1e-4
_CURVATURE_STEP = 1e-3
_LEAST_BEND = 0.01
# A longer leap can land where several roots are nearly 1, and the filter has no digits left.
_REACH = 2.0
_MOST_CLIMBS = 50
_PARTIAL_BOUNDS = (-10.0, 10.0)


@dataclass(frozen=True, eq=False)
class Errors:
    """An AR(``order``) process alone, of unknown scale."""

    order: int
    noise: np.ndarray = field(default_factory=lambda: np.zeros(1))
    free_scale = True

    def bounds(self) -> list[tuple[float, float]]:
        return [_PARTIAL_BOUNDS] * self.order

    def partials(self, points: np.ndarray) -> np.ndarray:
        return np.tanh(points[..., : self.order])

    def variances(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Up to the common scale: the process's variance, and the multiplier of ``noise``."""
        return np.ones(len(points)), np.zeros(len(points))

    def start(self, residuals: np.ndarray, share: float = 0.0) -> np.ndarray:
        """A first guess, supposing that this share of the variance is noise."""
        guess = kernel.partials(autocorrelations(residuals, self.order).tolist())
        # Gaps can spoil a guess. Zero would not do instead: it is a stationary point of the
        # likelihood if no two points are adjacent.
        guess[np.logical_or.accumulate(~(np.abs(guess) < 1))] = 0.1
        guess[:1] /= 1 - share
        most = 0.95 if share else 0.999
        return np.arctanh(np.clip(guess, -most, most))


@dataclass(frozen=True, eq=False)
class EstimatedNoise(Errors):
    """Adds noise of unknown variance. The last parameter is the logit of its share."""

    noise: np.ndarray = field(default_factory=lambda: np.ones(1))

    def bounds(self) -> list[tuple[float, float]]:
        return [*super().bounds(), (-20.0, 15.0)]

    def variances(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return expit(-points[:, -1]), expit(points[:, -1])

    def start(self, residuals: np.ndarray, share: float = 0.25) -> np.ndarray:
        return np.append(super().start(residuals, share), math.log(share / (1 - share)))


@dataclass(frozen=True, eq=False)
class KnownNoise(Errors):
    """Adds noise of known variance. The last parameter is the log of the process's variance."""

    free_scale = False

    def bounds(self) -> list[tuple[float, float]]:
        return [*super().bounds(), (-25.0, 25.0)]

    def variances(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.exp(points[:, -1]), np.ones(len(points))

    def start(self, residuals: np.ndarray, share: float = 0.25) -> np.ndarray:
        return np.append(super().start(residuals, share), math.log(1 - share))


@dataclass(frozen=True)
class Values:
    """What the likelihood gives at each of several points, which run along every first axis."""

    points: np.ndarray
    deviance: np.ndarray
    scale: np.ndarray
    beta: np.ndarray
    information: np.ndarray

    @property
    def beta_cov(self) -> np.ndarray:
        return np.linalg.inv(self.information) * self.scale[:, None, None]


@dataclass(frozen=True)
class Optimum:
    point: np.ndarray
    deviance: float


class Likelihood:
    """Of the first column, whose gaps are NaN, regressed on the others."""

    def __init__(self, errors: Errors, columns: np.ndarray):
        self.errors, self.columns = errors, np.asfortranarray(columns)
        self.count = int(np.count_nonzero(~np.isnan(self.columns[:, 0])))

    def at(self, points: np.ndarray) -> Values:
        errors = self.errors
        log_determinant, products = kernel.cross_products(
            Job(), self.columns, errors.noise, errors.partials(points), *errors.variances(points)
        )
        information, moments = products[:, 1:, 1:], products[:, 1:, 0]
        beta = np.linalg.solve(information, moments[..., None])[..., 0] if moments.size else moments
        squares = np.maximum(products[:, 0, 0] - (beta * moments).sum(1), 1e-15 * products[:, 0, 0])
        scale = squares / self.count if errors.free_scale else np.ones(len(points))
        deviance = self.count * np.log(2 * np.pi * scale) + log_determinant + squares / scale
        deviance += self._adjustment(points, information)
        return Values(points, deviance, scale, beta, information)

    def _adjustment(self, points: np.ndarray, information: np.ndarray) -> np.ndarray | float:
        return 0.0

    def maximise(self, start: np.ndarray, hold_last: bool = False) -> Optimum:
        """Climbs from ``start``, moving its last parameter too unless ``hold_last``."""
        free = len(start) - hold_last
        if not free:
            return Optimum(start, float(self.at(start[None]).deviance[0]))
        best, settled = self._climb(start, free)
        for _ in range(_MOST_CLIMBS):
            if settled:
                break
            before, (best, settled) = best, self._climb(best.point, free)
            settled |= before.deviance - best.deviance < 1e-7
        return best

    def _climb(self, start: np.ndarray, free: int) -> tuple[Optimum, bool]:
        """The best point within reach of ``start``, and whether it is surely a maximum."""
        offsets = _GRADIENT_STEP * _stencil(len(start), free, crossed=False)

        def around(point: np.ndarray) -> np.ndarray:
            return self.at(point + offsets).deviance / (2 * self.count)

        # Measured in these units the curvature is near 1, so the first step is close to Newton's.
        first = around(start)
        bends = (first[1:].reshape(2, free).sum(0) - 2 * first[0]) / _GRADIENT_STEP**2
        units = np.maximum(np.abs(bends), _LEAST_BEND) ** -0.5

        def moved(change: np.ndarray) -> np.ndarray:
            return np.concatenate([start[:free] + units * change, start[free:]])

        def objective(change: np.ndarray) -> tuple[float, np.ndarray]:
            values = around(moved(change)) if change.any() else first
            rises = values[1 : free + 1] - values[free + 1 :]
            return values[0], rises * units / (2 * _GRADIENT_STEP)

        # Rounding hides the gain that is left below this slope.
        level = max(3e-5 / math.sqrt(self.count), 5e-7)
        if np.abs(objective(np.zeros(free))[1]).max() <= level:
            return Optimum(start, 2 * self.count * float(first[0])), True
        room = np.array(self.errors.bounds()[:free]) - start[:free, None]
        change, value, outcome = fmin_l_bfgs_b(
            objective,
            np.zeros(free),
            bounds=room.clip(-_REACH, _REACH) / units[:, None],
            m=max(10, 2 * free),
            factr=max(500, 1e7 / self.count),
            pgtol=level,
            maxiter=1000,
        )
        flat = np.abs(outcome["grad"]).max() <= 10 * level
        return Optimum(moved(change), 2 * self.count * float(value)), bool(flat)

    def curvature(self, point: np.ndarray, least: float = 1e-8) -> "Curvature":
        """The observed information at a maximum, raised to ``least`` in any direction."""
        size = len(point)
        values = self.at(point + _CURVATURE_STEP * _stencil(size, size, crossed=True))
        rises = (values.deviance[1:] - values.deviance[0]) / (2 * _CURVATURE_STEP**2)
        along = rises[:size] + rises[size : 2 * size]
        information, (i, j) = np.diag(along), np.tril_indices(size, -1)
        information[i, j] = (rises[2 * size :].reshape(2, -1).sum(0) - along[i] - along[j]) / 2
        strengths, directions = np.linalg.eigh(information, "L")
        scale_sd = math.sqrt(2 / self.count) if self.errors.free_scale else 0.0
        return Curvature(values, (directions / np.sqrt(np.maximum(strengths, least))).T, scale_sd)


class RestrictedLikelihood(Likelihood):
    """Integrates the regression out (REML), which undoes the pull of its fit on the errors.

    With an intercept this stays level up to a unit root, where variances are infinite. The
    factor Π(1 − partial²)^¼ keeps its maximum inside.
    """

    def __init__(self, errors: Errors, columns: np.ndarray):
        super().__init__(errors, columns)
        self.count -= columns.shape[1] - 1

    def _adjustment(self, points: np.ndarray, information: np.ndarray) -> np.ndarray:
        barrier = np.log(np.cosh(points[:, : self.errors.order])).sum(1)
        return np.linalg.slogdet(information)[1] + barrier


@dataclass(frozen=True)
class Curvature:
    """The delta method at a maximum, which is the first point of ``values``."""

    values: Values
    directions: np.ndarray
    scale_sd: float

    def shifts(self, quantity: np.ndarray, scales: bool = False) -> np.ndarray:
        """How ``quantity``, given at each point, moves under each independent error of one sd.

        Their squares sum to its variance. ``scales`` says that it is proportional to the scale.
        """
        size = len(self.directions)
        slopes = (quantity[1 : size + 1] - quantity[size + 1 : 2 * size + 1]) / _CURVATURE_STEP / 2
        by_scale = quantity[:1] * (self.scale_sd if scales else 0.0)
        return np.concatenate([np.tensordot(self.directions, slopes, 1), by_scale])


@functools.lru_cache(maxsize=64)
def _stencil(size: int, free: int, crossed: bool) -> np.ndarray:
    """No step; one up, then down, each free axis; if ``crossed``, up, then down, each pair."""
    axes = np.eye(free, size)
    i, j = np.tril_indices(free if crossed else 0, -1)
    pairs = axes[i] + axes[j]
    return np.vstack([np.zeros((1, size)), axes, -axes, pairs, -pairs])
