"""A stationary autoregression with known parameters."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import pandas as pd
from scipy.special import ndtri

from covary import _checks, _plot, _tables
from covary._core import series as kernel
from covary._input import read_vector
from covary._posterior import tails
from covary._result import TableResult
from covary._run import Job, RandomState, seed_from
from covary.series.timeline import following, name_of, plottable, read_series

MOST_ORDER = 100
_FORECAST_COLUMNS = ("mean", "se", "lower", "upper")
_JOB = Job()

# A series' values, times and name.
Past = tuple[np.ndarray, pd.Index, Any]


class ARProcess:
    """yₜ − mean = Σᵢ coef[i] (yₜ₋₁₋ᵢ − mean) + eₜ, with independent normal eₜ.

    Args:
        coef: The coefficients, from lag 1. They must describe a stationary process.
        variance: The variance of the innovations eₜ.
        mean: The mean of the series.

    Attributes:
        partials: The partial autocorrelations, from lag 1.
        marginal_variance: The variance of one value of the series.
    """

    def __init__(self, coef: float | Sequence[float], variance: float = 1.0, mean: float = 0.0):
        self.partials = _to_partials(read_vector(np.atleast_1d(coef), "coef"))
        self.marginal_variance = _checks.number("variance", variance, 0) / self._unexplained
        self.mean = _checks.number("mean", mean)

    @classmethod
    def from_partials(
        cls, partials: np.ndarray, marginal_variance: float, mean: float = 0.0
    ) -> "ARProcess":
        """The process with these partial autocorrelations, each between −1 and 1."""
        process = cls.__new__(cls)
        process.partials = np.array(partials, dtype=float)
        process.marginal_variance, process.mean = float(marginal_variance), float(mean)
        return process

    @property
    def coef(self) -> np.ndarray:
        return kernel.coefficients(self.partials[None])[0]

    @property
    def variance(self) -> float:
        return self.marginal_variance * self._unexplained

    @property
    def _unexplained(self) -> float:
        return float(np.prod((1 - self.partials) * (1 + self.partials)))

    def _parameters(self) -> tuple[list[float], float, float]:
        return self.partials.tolist(), self.marginal_variance, self.mean

    def __repr__(self) -> str:
        coef = ", ".join(f"{value:.4g}" for value in self.coef)
        return f"ARProcess([{coef}], variance={self.variance:.4g}, mean={self.mean:.4g})"

    def log_likelihood(self, y: Any, observation_variance: Any = 0.0) -> float:
        """The exact log density of ``y``, whose gaps are NaN.

        ``observation_variance``, one number or one for each point, adds independent noise.
        """
        values = read_series(y)[0]
        noise, partials = read_noise(observation_variance, values), self.partials.tolist()
        return kernel.log_density(_JOB, values - self.mean, noise, partials, self.marginal_variance)

    def whiten(self, y: Any, observation_variance: Any = 0.0) -> pd.Series:
        """Each point's one-step error over its standard deviation, and NaN at gaps.

        Under the process these are independent standard normals, the first included.
        """
        values, index = read_series(y)
        white = self._whitened(values, observation_variance)
        return pd.Series(white, index, name="whitened", copy=False)

    def _whitened(self, values: np.ndarray, noise: Any = 0.0) -> np.ndarray:
        errors = values - self.mean
        means, variances = self.one_step(errors[:, None], read_noise(noise, values))
        errors -= means[:, 0]
        return np.divide(errors, np.sqrt(variances, out=variances), out=errors)

    def forecast(self, y: Any, steps: int, level: float = 0.95) -> "Forecast":
        """The distribution of the ``steps`` values that follow ``y``."""
        values, times = read_series(y)
        return self._forecast((values.copy(), times, name_of(y)), steps, level)

    def _forecast(self, past: Past, steps: int, level: float) -> "Forecast":
        steps, reach = _checks.integer("steps", steps, 1), ndtri(tails(level)[1])
        _checks.fits_in_memory("the forecast", steps, 10)
        rows = kernel.forecast(_JOB, past[0], self._parameters(), steps, reach)
        return Forecast(_forecast_table(past[1], rows), cast("pd.Series", past), level)

    def simulate(
        self, n: int, n_paths: int | None = None, random_state: RandomState = None
    ) -> np.ndarray:
        """Paths that are stationary from their first point: (n,), or (n_paths, n)."""
        count = 1 if n_paths is None else _checks.integer("n_paths", n_paths)
        shape = count, _checks.integer("n", n)
        _checks.fits_in_memory("the paths", *shape)
        paths, seed = np.empty(shape), seed_from(random_state)
        kernel.simulate(_JOB, paths, self._parameters(), seed)
        return paths[0] if n_paths is None else paths

    def one_step(self, columns: np.ndarray, noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The Kalman filter's prediction of each centred cell, and each row's error variance.

        NaN in the first column marks a gap in all. ``noise`` is one variance, or one a row.
        """
        unit = self.marginal_variance
        columns = np.asfortranarray(columns)
        means, variances = kernel.predict(_JOB, columns, noise / unit, self.partials.tolist(), 1.0)
        return means.T, variances * unit


def read_noise(data: Any, series: np.ndarray) -> np.ndarray:
    """Observation variances: one, or one a point. One missing at a gap becomes the median."""
    name = "observation_variance"
    if isinstance(data, float) or np.ndim(data) == 0:
        return np.array([_checks.number(name, np.asarray(data).item(), 0, math.inf, "[)")])
    noise = read_vector(data, name, len(series), missing=True)
    unknown, gaps = np.isnan(noise), np.isnan(series)
    if (bad := (noise < 0) | (unknown & (~gaps | unknown.all()))).any():
        raise ValueError(f"{name} is negative or missing in row {np.argmax(bad)}")
    return np.where(unknown, np.nanmedian(noise), noise) if unknown.any() else noise


def _to_partials(coef: np.ndarray) -> np.ndarray:
    """Runs the Durbin–Levinson recursion backwards."""
    partials = np.empty(_checks.integer("the length of coef", len(coef), 0, MOST_ORDER))
    for lag in reversed(range(len(coef))):
        partials[lag] = last = coef[lag]
        if abs(last) >= 1:
            raise ValueError("coef must describe a stationary process, with no unit or larger root")
        coef = (coef[:lag] + last * coef[:lag][::-1]) / (1 - last**2)
    return partials


def _forecast_table(times: pd.Index, rows: np.ndarray) -> pd.DataFrame:
    ahead, columns = following(times, len(rows)), _tables.labels(_FORECAST_COLUMNS)
    return pd.DataFrame(rows, ahead, columns, copy=False)


class _History:
    """A field that is given a series or its parts, which are quicker, and reads as a series."""

    def __set__(self, forecast: Any, history: pd.Series | Past) -> None:
        vars(forecast)["history"] = history

    def __get__(self, forecast: Any, owner: Any = None) -> Any:
        if forecast is None:
            return self
        if isinstance(past := vars(forecast)["history"], tuple):
            self.__set__(forecast, pd.Series(past[0], past[1].view(), name=past[2], copy=True))
        return vars(forecast)["history"]


@dataclass(frozen=True, repr=False, eq=False)
class Forecast(TableResult):
    """What follows a series.

    Attributes:
        table: For each time ahead, the ``mean``, its ``se``, ``lower`` and ``upper``.
        history: The series so far.
        level: The probability inside each interval.
    """

    table: pd.DataFrame
    history: pd.Series
    level: float

    @classmethod
    def of(
        cls, history: pd.Series, mean: np.ndarray, sd: np.ndarray, quantile: Any, level: float
    ) -> "Forecast":
        rows = np.column_stack([mean, sd, mean - quantile * sd, mean + quantile * sd])
        return cls(_forecast_table(history.index, rows), history, level)

    def _heading(self) -> str:
        return f"Forecast with {100 * self.level:g}% intervals"

    def plot(self, ax: Any = None) -> Any:
        """The forecast and its band, after the recent history. Returns the axes."""
        ax, table = _plot.axes(ax), self.table
        recent = self.history.iloc[-max(100, 4 * len(table)) :]
        times = plottable(recent.index.append(table.index))
        past, ahead = times[: len(recent)], times[len(recent) :]
        ax.plot(past, recent, ".-", color="black", linewidth=0.8, markersize=3, label="observed")
        draw_band(ax, ahead, table["mean"], table["lower"], table["upper"], "forecast", self.level)
        label_axes(ax, self.history)
        return ax


# Set here, since a dataclass would take it for the field's default.
Forecast.history = _History()  # type: ignore[assignment]


def draw_band(
    ax: Any, times: Any, middle: Any, lower: Any, upper: Any, label: str, level: float
) -> None:
    colour = _plot.COLOURS[0]
    ax.plot(times, middle, color=colour, label=label, marker="o" if len(times) < 3 else None)
    band = f"{100 * level:g}% interval"
    ax.fill_between(times, lower, upper, color=colour, alpha=0.25, linewidth=0.5, label=band)
    ax.legend()


def label_axes(ax: Any, series: pd.Series) -> None:
    ax.set(xlabel=_plot.text(series.index.name or "time"), ylabel=_plot.text(series.name))
