"""The likelihood of a series whose errors are an autoregression plus observation noise.

Its parameters form a *point*: the inverse hyperbolic tangents of the partial autocorrelations,
then whatever sets the variances. The kernel takes many points at once, which gives derivatives.
"""

import functools
import math
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from covary._core import series as kernel
from covary._run import Job
from covary.series.correlogram import autocorrelations

_CURVATURE_STEP = 1e-3
_JOB = Job()


@dataclass(frozen=True, eq=False)
class Errors:
    """An AR(``order``) process, and noise that is absent, estimated or known.

    Attributes:
        noise: The noise's variance up to a multiplier, for all the points or for each.
    """

    order: int
    kind: Literal["absent", "estimated", "known"] = "absent"
    noise: np.ndarray = field(default_factory=lambda: np.zeros(1))

    def partials(self, points: np.ndarray) -> np.ndarray:
        return np.tanh(points[..., : self.order])

    def starts(self, residuals: np.ndarray, *shares: float) -> list[np.ndarray]:
        """A first guess for each of these shares of the variance that may be noise."""
        guess = kernel.partials(autocorrelations(residuals, self.order).tolist()).tolist()
        # Gaps can spoil a guess. Zero would not do instead: it is a stationary point of the
        # likelihood if no two points are adjacent.
        sound = next((lag for lag, value in enumerate(guess) if not abs(value) < 1), self.order)
        guess[sound:] = [0.1] * (self.order - sound)
        return [self._start(guess, share) for share in shares]

    def _start(self, guess: list[float], share: float) -> np.ndarray:
        partials = [value / (1 - share) for value in guess[:1]] + guess[1:]
        most = 0.95 if share else 0.999
        point = [math.atanh(min(max(value, -most), most)) for value in partials]
        if self.kind != "absent":
            point.append(math.log(1 - share if self.kind == "known" else share / (1 - share)))
        return np.array(point)


class Values(NamedTuple):
    """What the likelihood gives at each of several points, which run along every first axis.

    Attributes:
        variances: Up to ``scale``: the process's variance, and the multiplier of the noise.
    """

    points: np.ndarray
    deviance: np.ndarray
    scale: np.ndarray
    variances: np.ndarray
    beta: np.ndarray
    information: np.ndarray

    @property
    def beta_cov(self) -> np.ndarray:
        return np.linalg.inv(self.information) * self.scale[:, None, None]


class Optimum(NamedTuple):
    point: np.ndarray
    deviance: float
    variances: tuple[float, float]


class Likelihood:
    """Of the first column, whose gaps are NaN, regressed on the others."""

    restricted = False

    def __init__(self, errors: Errors, columns: np.ndarray):
        self.errors, self.columns = errors, np.asfortranarray(columns)
        self.count = len(columns) - int(np.count_nonzero(np.isnan(self.columns[:, 0])))

    def at(self, points: np.ndarray) -> Values:
        rows, size = kernel.values(_JOB, self, points), self.columns.shape[1] - 1
        beta, information = (
            rows[:, 4 : 4 + size],
            rows[:, 4 + size :].reshape(len(rows), size, size),
        )
        return Values(points, rows[:, 0], rows[:, 1], rows[:, 2:4], beta, information)

    def maximise(self, start: np.ndarray, hold_last: bool = False) -> Optimum:
        """Climbs from ``start``, moving its last parameter too unless ``hold_last``."""
        return Optimum(*kernel.maximise(_JOB, self, start, len(start) - hold_last))

    def curvature(self, point: np.ndarray, least: float = 1e-8) -> "Curvature":
        """The observed information at a maximum, raised to ``least`` in any direction."""
        size = len(point)
        steps, i, j = _stencil(size)
        values = self.at(point + steps)
        rises = (values.deviance[1:] - values.deviance[0]) / (2 * _CURVATURE_STEP**2)
        along = rises[:size] + rises[size : 2 * size]
        information = np.diag(along)
        information[i, j] = (rises[2 * size :].reshape(2, -1).sum(0) - along[i] - along[j]) / 2
        strengths, directions = np.linalg.eigh(information, "L")
        scale_sd = 0.0 if self.errors.kind == "known" else math.sqrt(2 / self.count)
        return Curvature(values, (directions / np.sqrt(np.maximum(strengths, least))).T, scale_sd)


class RestrictedLikelihood(Likelihood):
    """Integrates the regression out (REML), which undoes the pull of its fit on the errors."""

    restricted = True

    def __init__(self, errors: Errors, columns: np.ndarray):
        super().__init__(errors, columns)
        self.count -= columns.shape[1] - 1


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
        flat = quantity.reshape(len(quantity), -1)
        shifts = np.empty((size + 1, flat.shape[1]))
        rises = flat[1 : size + 1] - flat[size + 1 : 2 * size + 1]
        shifts[:size] = self.directions @ rises / (2 * _CURVATURE_STEP)
        shifts[size] = flat[0] * (self.scale_sd if scales else 0.0)
        return shifts.reshape(size + 1, *quantity.shape[1:])


@functools.lru_cache(maxsize=64)
def _stencil(size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """No step; one up, then down, each axis; up, then down, each pair. Then the pairs' axes."""
    axes, (i, j) = _CURVATURE_STEP * np.eye(size), np.tril_indices(size, -1)
    pairs = axes[i] + axes[j]
    return np.vstack([np.zeros((1, size)), axes, -axes, pairs, -pairs]), i, j
