"""Calibrates a simulator to observations: y = F(x; θ) + discrepancy + observation error."""

import functools
import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtri, ndtri

from covary import _checks
from covary._core import series as kernel
from covary._input import check_rows
from covary.series.calibrated import SimulatorFit, Uncertainty
from covary.series.likelihood import (
    Curvature,
    Errors,
    Likelihood,
    Optimum,
    RestrictedLikelihood,
)
from covary.series.process import MOST_ORDER, ARProcess, read_noise
from covary.series.simulator import Simulator
from covary.series.timeline import name_of, read_series

_MOST_ROUNDS = 200
# Changes in deviance: one that ends the alternation, and one that is worth resuming it for.
_CONVERGED = 1e-6
_BETTER = 1e-3
# The shares of the variance that observation error is tried at.
_SHARES = (0.25, 0.75)


def calibrate_simulator(
    simulator: Callable[..., Any],
    x: Any,
    y: Any,
    start: Any,
    *,
    order: int = 1,
    observation_variance: Any = "estimate",
    bounds: Any = None,
    step: float = 1e-5,
) -> SimulatorFit:
    """Fits a simulator's parameters by maximum likelihood, allowing for its discrepancy.

    Args:
        simulator: Returns one value for each point of ``y``, and the same each time. It is called
            as ``simulator(x, **theta)`` if ``start`` is a dict, or else ``simulator(x, theta)``.
        x: Whatever the simulator takes; it is passed on untouched.
        y: The observations, evenly spaced in time, with NaN at each gap.
        start: A first guess at θ, as a dict or a sequence, of roughly the right size.
        order: The discrepancy is AR(``order``); 0 makes it independent.
        observation_variance: "estimate", a known variance (0 for none), or one for each point.
        bounds: (lower, upper) pairs, by name or one for each parameter. None is no bound.
        step: The relative step in θ for derivatives. Raise it for a simulator with few exact
            digits, such as one in float32 or with an adaptive solver.
    """
    model = Simulator.of(simulator, start, bounds, step)
    order = _checks.integer("order", order, 0, MOST_ORDER)
    values, times = read_series(y)
    gaps = np.isnan(values)
    if isinstance(observation_variance, str):
        _checks.choice("observation_variance", observation_variance, ["estimate"])
        known = None
    else:
        known = read_noise(observation_variance, values)
    if (count := np.count_nonzero(~gaps)) < (needed := len(model.names) + 2 * order + 3):
        raise ValueError(f"this model needs {needed} observed points, but y has {count}")
    calibration = _Calibration(model, x, values, order, known)
    calibration.maximise()
    return calibration.result(pd.Series(values, times, name=name_of(y), copy=True))


class _Calibration:
    """Alternates between θ and the errors' parameters, each step raising the likelihood."""

    def __init__(
        self, model: Simulator, x: Any, y: np.ndarray, order: int, known: np.ndarray | None
    ):
        self.model, self.x, self.y, self.known = model, x, y, known
        self.seen = ~gaps if (gaps := np.isnan(y)).any() else slice(None)
        self.tangent = model.tangent(x, model.start)
        check_rows("the simulator's output", len(self.tangent.output), len(y))
        # A pass that removes nearly all of the residual cannot resolve what it leaves.
        squares = self._mean_square()
        for _ in range(_MOST_ROUNDS):
            self.tangent = model.fit(x, y, self.tangent, self._observed)
            before, squares = squares, self._mean_square()
            if squares >= 1e-6 * before:
                break
        self.unit = math.sqrt(squares + (0 if known is None else np.median(known)))
        if self.unit <= 1e-15 * np.abs(y[self.seen]).max():
            raise ValueError("the simulator reproduces y exactly, which leaves no error to model")
        self.errors = _errors(order, known, self.unit)
        self.likelihood = self._likelihood()
        self.rivals: list[Optimum] = []
        (start,) = self._starts(0.0 if self.errors.kind == "absent" else _SHARES[0])
        self.best = self.likelihood.maximise(start)

    def _mean_square(self) -> float:
        residuals = self._observed(self.y - self.tangent.output)
        return float(residuals @ residuals) / len(residuals)

    def _likelihood(self) -> Likelihood:
        residuals = (self.y - self.tangent.output) / self.unit
        return Likelihood(self.errors, residuals[:, None])

    def _starts(self, *shares: float) -> list[np.ndarray]:
        with np.errstate(invalid="ignore"):
            return self.errors.starts(self.likelihood.columns[:, 0], *shares)

    def _process(self, scale: float = 1.0) -> tuple[ARProcess, np.ndarray]:
        variance, multiplier = self.best.variances
        process = ARProcess.from_partials(self.errors.partials(self.best.point), scale * variance)
        return process, scale * multiplier * self.errors.noise

    def _whiten(self, process: ARProcess, noise: np.ndarray, columns: np.ndarray) -> np.ndarray:
        means, variances = process.one_step(columns, noise)
        return self._observed((columns - means) / np.sqrt(variances)[:, None])

    def _observed(self, columns: np.ndarray) -> np.ndarray:
        return columns[self.seen]

    def maximise(self) -> None:
        for _ in range(_MOST_ROUNDS):
            before = self.best.deviance
            whiten = functools.partial(self._whiten, *self._process())
            self.tangent = self.model.fit(self.x, self.y, self.tangent, whiten)
            self.likelihood = self._likelihood()
            self.best = self.likelihood.maximise(self.best.point)
            if before - self.best.deviance < _CONVERGED and not self._finds_better_peak():
                return
        _checks.warn("the fit has not converged: try another start, or bounds")

    def _finds_better_peak(self) -> bool:
        """The split between the two variances can have several peaks, so others are tried."""
        if self.errors.kind == "absent":
            return False
        hold = self.errors.kind == "estimated"
        self.rivals = [self.likelihood.maximise(start, hold) for start in self._starts(*_SHARES)]
        near = [rival for rival in self.rivals if rival.deviance < self.best.deviance + 10]
        climbed = [self.likelihood.maximise(rival.point) for rival in near] if hold else near
        best = min([self.best, *climbed], key=lambda optimum: optimum.deviance)
        if improved := best.deviance < self.best.deviance - _BETTER:
            self.best = best
        return improved

    def _is_identified(self) -> bool:
        """Not if the errors may be independent, or if either variance may be thrice the other."""
        if self.errors.kind != "estimated":
            return self.known is not None
        independent = Likelihood(Errors(0), self.likelihood.columns).maximise(np.empty(0))
        if independent.deviance - self.best.deviance < chdtri(self.errors.order + 1, 0.01):
            return False
        return max(r.deviance for r in self.rivals) - self.best.deviance > chdtri(1, 0.05)

    def _uncertainty(self, jacobian: np.ndarray) -> Uncertainty:
        sizes = _column_sizes(self._observed(jacobian), self.model.names)
        columns = np.vstack([self.likelihood.columns.T, (jacobian / sizes).T]).T
        restricted = RestrictedLikelihood(self.errors, columns)
        # A parameter that has run to the flat end of its range could not move from there.
        point = restricted.maximise(np.clip(self.best.point, -6, 6)).point
        curvature = restricted.curvature(point, least=0.25)
        cov = curvature.values.beta_cov * self.unit**2 / np.outer(sizes, sizes)
        discrepancy, noise = self._variances(curvature)
        shifts = [curvature.shifts(part, scales=True) for part in (cov, discrepancy, noise)]
        process = ARProcess.from_partials(self.errors.partials(point), discrepancy[0])
        return Uncertainty(cov[0], process, noise[0], restricted.count, *shifts)

    def _variances(self, curvature: Curvature) -> tuple[np.ndarray, np.ndarray]:
        """At each point, the variances of discrepancy and of any estimated observation error."""
        discrepancy, noise = curvature.values.variances.T
        scale = self.unit**2 * curvature.values.scale
        return scale * discrepancy, scale * noise * (self.known is None)

    def _error_table(self, curvature: Curvature, identified: bool) -> dict[str, dict[str, float]]:
        """Wald intervals, on the log scale for variances."""
        z, rows = ndtri(0.975), {}
        coef = kernel.coefficients(self.errors.partials(curvature.values.points))
        for lag, se in enumerate(np.linalg.norm(curvature.shifts(coef), axis=0)):
            value = coef[0, lag]
            most = math.comb(coef.shape[1], lag + 1)
            rows[f"ar{lag + 1}"] = value, se, max(value - z * se, -most), min(value + z * se, most)
        discrepancy, noise = self._variances(curvature)
        parts = {"discrepancy variance": discrepancy} if identified else {}
        ceiling = math.inf
        if self.known is None:
            parts |= {"observation variance": noise} if identified else {}
            parts = {"total variance": discrepancy + noise} | parts
        for name, part in parts.items():
            relative = np.linalg.norm(curvature.shifts(part / part[0], scales=True))
            # A variance that has gone to zero has no curvature to bound it by.
            factor = math.exp(z * relative) if z * relative < 10 else math.inf
            ceiling = min(ceiling, part[0] * factor) if name == "total variance" else ceiling
            rows[name] = (
                part[0],
                part[0] * relative,
                part[0] / factor,
                min(part[0] * factor, ceiling),
            )
        columns = enumerate(["estimate", "se", "lower", "upper"])
        return {column: {name: row[j] for name, row in rows.items()} for j, column in columns}

    def result(self, y: pd.Series) -> SimulatorFit:
        model, identified = self.model, self._is_identified()
        theta, jacobian = self.tangent.theta, self.tangent.jacobian
        for name in itertools.compress(
            model.names, (theta <= model.lower) | (theta >= model.upper)
        ):
            _checks.warn(f"{name} is at its bound, so its interval is only a rough guide")
        curvature = self.likelihood.curvature(self.best.point)
        process, noise = self._process(self.unit**2 * curvature.values.scale[0])
        return SimulatorFit(
            theta=pd.Series(theta, model.names, name="theta"),
            loglik=-self.best.deviance / 2 - self.likelihood.count * math.log(self.unit),
            identified=bool(identified),
            y=y,
            fitted=pd.Series(self.tangent.output, y.index, name="fitted", copy=False),
            _simulator=model,
            _jacobian=jacobian,
            _process=process,
            _noise=noise,
            _known=None if self.known is None else self.known.copy(),
            _uncertainty=self._uncertainty(jacobian),
            _error_table=self._error_table(curvature, identified),
        )


def _errors(order: int, known: np.ndarray | None, unit: float) -> Errors:
    if known is None:
        return Errors(order, "estimated", np.ones(1)) if order else Errors(0)
    return Errors(order, "known", known / unit**2) if known.any() else Errors(order)


def _column_sizes(jacobian: np.ndarray, names: list[str]) -> np.ndarray:
    """Each column's length, once it is certain that the data determine every parameter."""
    sizes = np.linalg.norm(jacobian, axis=0)
    if not sizes.all():
        raise ValueError(
            f"the simulator does not respond to {names[np.argmin(sizes)]!r} near the fit: "
            "fix that parameter, or try another start or a larger step"
        )
    strengths, directions = np.linalg.eigh(jacobian.T @ jacobian / np.outer(sizes, sizes))
    if strengths[0] < 1e-13:
        tied = ", ".join(map(repr, np.compress(np.abs(directions[:, 0]) > 1e-3, names).tolist()))
        raise ValueError(f"{tied} change the output alike, so y cannot tell them apart: fix one")
    return sizes
