"""A user's simulator: how it is called, differentiated and fitted under given errors."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import joblib
import numpy as np
import pandas as pd
from scipy.linalg import lapack
from scipy.optimize import least_squares

from covary import _checks
from covary._input import read_vector

_MOST_PLAIN_STEPS = 10

# Makes the columns' errors independent, and drops the rows that are NaN in the first column.
Whitener = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Tangent:
    """A simulator's output at θ, and its slopes there as (row, parameter)."""

    theta: np.ndarray
    output: np.ndarray
    jacobian: np.ndarray


class _Linearised(NamedTuple):
    """The whitened residuals and then the slopes, each divided by its length.

    A trust region of size 1 then holds a Gauss-Newton step, whatever the units.
    """

    columns: np.ndarray
    lengths: np.ndarray

    @classmethod
    def at(cls, tangent: Tangent, y: np.ndarray, whiten: Whitener) -> "_Linearised":
        columns = whiten(np.concatenate([(y - tangent.output)[None], tangent.jacobian.T]).T)
        lengths = np.sqrt(np.einsum("ij,ij->j", columns, columns))
        lengths[lengths == 0] = 1.0
        return cls(columns / lengths, lengths)

    @property
    def units(self) -> np.ndarray:
        return self.lengths[0] / self.lengths[1:]

    @property
    def least_gain(self) -> float:
        """The share of the squares that is not worth another step."""
        return max(1e-13, 1e-9 / len(self.columns))

    def best_step(self) -> tuple[np.ndarray, float]:
        """Gauss and Newton's step, and the share of the squares that it should remove."""
        products = self.columns.T @ self.columns
        _, change, failed = lapack.dposv(products[1:, 1:], products[1:, 0])
        return change, math.nan if failed else float(change @ products[1:, 0])


@dataclass(frozen=True, eq=False)
class Simulator:
    """F(x; θ), with θ's names, starting values and bounds."""

    function: Callable[..., Any]
    names: list[str]
    by_keyword: bool
    start: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    step: float

    @classmethod
    def of(cls, function: Any, start: Any, bounds: Any, step: float) -> "Simulator":
        if not callable(function):
            raise TypeError(f"simulator must be a function, not {function!r}")
        by_keyword = isinstance(start, Mapping | pd.Series)
        given = list(dict(start).values()) if by_keyword else np.atleast_1d(start)
        values = np.array(read_vector(given, "start"))
        if not len(values):
            raise ValueError("start must hold at least one parameter")
        names = (
            [*map(str, dict(start))] if by_keyword else [f"theta{j}" for j in range(len(values))]
        )
        lower, upper = _read_bounds(bounds, names)
        if (outside := (values < lower) | (values > upper)).any():
            raise ValueError(f"start is outside bounds for {names[np.argmax(outside)]!r}")
        # The wrapper lets a result pickle even if its simulator is a lambda or a local function.
        function = joblib.wrap_non_picklable_objects(function)
        step = _checks.number("step", step, 0, 1)
        return cls(function, names, by_keyword, values, lower, upper, step)

    def attempt(self, x: Any, theta: np.ndarray) -> np.ndarray:
        """The output, which may not be finite. It is a copy, as a simulator may reuse a buffer."""
        if self.by_keyword:
            output = self.function(x, **dict(zip(self.names, theta, strict=True)))
        else:
            output = self.function(x, theta.copy())
        if output is None:
            raise TypeError("simulator must return its output, but returned None")
        values = np.array(output, dtype=float)
        if values.ndim == 0 or values.size != len(values):
            raise ValueError(f"simulator must return one vector, not shape {values.shape}")
        return values.reshape(-1)

    def run(self, x: Any, theta: np.ndarray) -> np.ndarray:
        values = self.attempt(x, theta)
        if not (finite := np.isfinite(values)).all():
            at = dict(zip(self.names, theta.tolist(), strict=True))
            raise ValueError(
                f"simulator is not finite in row {np.argmin(finite)} at {at}: "
                "check start and bounds"
            )
        return values

    def jacobian(self, x: Any, theta: np.ndarray) -> np.ndarray:
        """(row, parameter), by central differences that stay inside the bounds."""
        steps = self.step * np.maximum(np.abs(theta), np.where(self.start, np.abs(self.start), 1.0))
        columns = []
        for j, move in enumerate(np.diag(steps)):
            up, down = np.minimum(theta + move, self.upper), np.maximum(theta - move, self.lower)
            columns.append((self.run(x, up) - self.run(x, down)) / (up[j] - down[j]))
        return np.array(columns).T

    def tangent(self, x: Any, theta: np.ndarray) -> Tangent:
        return Tangent(theta, self.run(x, theta), self.jacobian(x, theta))

    def fit(self, x: Any, y: np.ndarray, start: Tangent, whiten: Whitener) -> Tangent:
        """The θ of least whitened squares, searching from ``start``."""
        for _ in range(_MOST_PLAIN_STEPS):
            local = _Linearised.at(start, y, whiten)
            change, gain = local.best_step()
            if gain <= local.least_gain:
                return start
            theta = start.theta + local.units * change
            if not ((self.lower < theta) & (theta < self.upper)).all():
                break
            output, residuals = self._trial(x, y, theta, whiten, local)
            # A simulator that is nearly linear over the step needs no trust region.
            if not abs(1 - residuals @ residuals - gain) < 0.1 * gain:
                break
            start = Tangent(theta, output, self.jacobian(x, theta))
        else:
            local = _Linearised.at(start, y, whiten)
        return self._search(x, y, start, whiten, local)

    def _trial(
        self, x: Any, y: np.ndarray, theta: np.ndarray, whiten: Whitener, local: _Linearised
    ) -> tuple[np.ndarray, np.ndarray]:
        """The output at θ, and its whitened residuals, which are infinite where it has failed."""
        with np.errstate(all="ignore"):
            output = self.attempt(x, theta)
        if not np.abs(output).max() < 1e150:
            return output, np.full(len(local.columns), np.inf)
        return output, whiten((y - output)[:, None])[:, 0] / local.lengths[0]

    def _search(
        self, x: Any, y: np.ndarray, start: Tangent, whiten: Whitener, local: _Linearised
    ) -> Tangent:
        """Least squares in a trust region, inside the bounds."""
        (first, lengths), units, gaps = local, local.units, np.isnan(y)
        accepted, output = start, start.output

        def moved(change: np.ndarray) -> np.ndarray:
            return np.clip(start.theta + units * change, self.lower, self.upper)

        def residuals(change: np.ndarray) -> np.ndarray:
            nonlocal output
            if not change.any():
                return first[:, 0]
            output, found = self._trial(x, y, moved(change), whiten, local)
            return found

        def slopes(change: np.ndarray) -> np.ndarray:
            """scipy asks for these at each point that it accepts, after its residuals."""
            nonlocal accepted
            if not change.any():
                return -first[:, 1:]
            accepted = Tangent(moved(change), output, self.jacobian(x, moved(change)))
            columns = accepted.jacobian / -lengths[1:]
            columns[gaps, 0] = np.nan
            return whiten(columns)

        found = least_squares(
            residuals,
            np.zeros(len(units)),
            slopes,
            ((self.lower - start.theta) / units, (self.upper - start.theta) / units),
            "dogbox",
            ftol=local.least_gain,
            xtol=1e-10,
            gtol=1e-9,
            x_scale="jac",
        )
        # Rescaling can leave a parameter a rounding error short of the bound that stopped it.
        ends = np.where(found.active_mask < 0, self.lower, self.upper)
        return replace(accepted, theta=np.where(found.active_mask, ends, accepted.theta))


def _read_bounds(bounds: Any, names: list[str]) -> tuple[np.ndarray, np.ndarray]:
    if not isinstance(bounds, Mapping | None):
        if len(bounds) != len(names):
            raise ValueError(
                f"bounds must hold a (lower, upper) for each of {len(names)} parameters"
            )
        bounds = dict(zip(names, bounds, strict=True))
    lower, upper = np.full(len(names), -np.inf), np.full(len(names), np.inf)
    for name, pair in (bounds or {}).items():
        j = names.index(_checks.choice("each key of bounds", name, names))
        if np.shape(pair) != (2,):
            raise ValueError(f"bounds for {name!r} must be (lower, upper), not {pair!r}")
        for ends, end in zip((lower, upper), pair, strict=True):
            if end is not None:
                ends[j] = _checks.number(f"bounds for {name!r}", end, ends="[]")
        if lower[j] >= upper[j]:
            raise ValueError(f"bounds for {name!r} must have lower below upper, not {pair!r}")
    return lower, upper
