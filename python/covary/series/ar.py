"""Autoregressions fitted by exact maximum likelihood."""

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from covary import _checks, _plot
from covary._core import series as kernel
from covary._result import TableResult
from covary._run import RandomState
from covary.series.correlogram import standardise
from covary.series.likelihood import Errors, Likelihood, Optimum
from covary.series.process import MOST_ORDER, ARProcess, Forecast, draw_band, label_axes
from covary.series.timeline import name_of, plottable, read_series

_USUAL_MAX_ORDER = 12
_EDGE = 1 - 1e-7


@dataclass(frozen=True, repr=False, eq=False)
class ARFit(TableResult):
    """A fitted autoregression.

    Attributes:
        process: The fitted process, which can also score or whiten another series.
        loglik: The exact log likelihood at its maximum.
        covariance: That of the coefficients, then of the mean if it was estimated.
        logliks: The log likelihood of each order that was tried.
        values: The series, with NaN at each gap.
        times: Its labels.
        name: Its name.
    """

    process: ARProcess
    loglik: float
    covariance: np.ndarray
    logliks: dict[int, float]
    values: np.ndarray
    times: pd.Index
    name: str

    @property
    def order(self) -> int:
        return len(self.process.partials)

    @property
    def coef(self) -> np.ndarray:
        """The autoregressive coefficients, from lag 1."""
        return self.process.coef

    @property
    def mean(self) -> float:
        return self.process.mean

    @property
    def variance(self) -> float:
        """The variance of the innovations."""
        return self.process.variance

    @property
    def n_observed(self) -> int:
        return int(np.count_nonzero(~np.isnan(self.values)))

    @property
    def aic(self) -> float:
        return float(self.orders["aic"][self.order])

    @property
    def bic(self) -> float:
        return float(self.orders["bic"][self.order])

    @property
    def y(self) -> pd.Series:
        return pd.Series(self.values, self.times, name=self.name)

    @functools.cached_property
    def orders(self) -> pd.DataFrame:
        """``loglik``, ``aic``, ``aicc`` and ``bic`` for each order that was tried."""
        return _criteria(self.logliks, self.n_observed, len(self.covariance) > self.order)

    @functools.cached_property
    def table(self) -> pd.DataFrame:  # type: ignore[override]
        """Each ``estimate`` with its ``se`` and 95% Wald interval."""
        size = len(self.covariance)
        names = [*(f"ar{lag + 1}" for lag in range(self.order)), "mean"][:size]
        estimate, se = np.append(self.coef, self.mean)[:size], np.sqrt(np.diag(self.covariance))
        half = ndtri(0.975) * se
        ends = {"lower": estimate - half, "upper": estimate + half}
        return pd.DataFrame({"estimate": estimate, "se": se} | ends, names)

    def _heading(self) -> str:
        chosen = f", chosen from orders 0 to {max(self.logliks)}" if len(self.logliks) > 1 else ""
        return (
            f"AR({self.order}) on {self.n_observed:,} points{chosen}\n"
            f"innovation variance {self.variance:.4g}, log likelihood {self.loglik:.2f}, "
            f"AIC {self.aic:.2f}"
        )

    def whiten(self) -> pd.Series:
        """The one-step errors, each over its standard deviation; NaN at gaps."""
        return pd.Series(
            self.process._whitened(self.values), self.times, name="whitened", copy=False
        )

    def forecast(self, steps: int = 1, level: float = 0.95) -> Forecast:
        """The next ``steps`` values, taking the fitted parameters as known."""
        return self.process._forecast((self.values, self.times, self.name), steps, level)

    def simulate(
        self, n: int | None = None, n_paths: int | None = None, random_state: RandomState = None
    ) -> np.ndarray:
        """New series from the fitted process: (n,), or (n_paths, n). By default as long as y."""
        return self.process.simulate(len(self.values) if n is None else n, n_paths, random_state)

    def plot(self, ax: Any = None) -> Any:
        """The series, and each point's prediction from those before it. Returns the axes."""
        ax, times = _plot.axes(ax), plottable(self.times)
        means, variances = self.process.one_step((self.values - self.mean)[:, None], np.zeros(1))
        middle, half = self.mean + means[:, 0], ndtri(0.975) * np.sqrt(variances)
        ax.plot(times, self.values, ".", color="black", markersize=4, label="observed", zorder=3)
        draw_band(ax, times, middle, middle - half, middle + half, "one step ahead", 0.95)
        label_axes(ax, self.y)
        return ax


def fit_ar(
    y: Any,
    order: int | None = None,
    *,
    max_order: int | None = None,
    criterion: str = "aic",
    include_mean: bool = True,
) -> ARFit:
    """Fits a stationary AR(p) model by exact maximum likelihood, in time linear in the length.

    Args:
        y: The series, evenly spaced in time, with NaN at each gap.
        order: The number of lags. By default the best from 0 to ``max_order``.
        max_order: The most lags to try; by default 12, or a fifth of the points if that is less.
        criterion: What chooses the order: "aic", "aicc" or "bic".
        include_mean: Estimate the mean; if False, it is zero.
    """
    _checks.choice("criterion", criterion, ("aic", "aicc", "bic"))
    values, times = read_series(y)
    standard, centre, unit = standardise(values, "y", _checks.flag("include_mean", include_mean))
    columns = np.ones((len(values), 1 + include_mean), order="F")
    columns[:, 0] = standard
    count = int(np.count_nonzero(~np.isnan(values)))
    optima = _fit_orders(columns, _orders(order, max_order, count, include_mean))
    logliks = {p: -best.deviance / 2 - count * math.log(unit) for p, best in optima.items()}
    if order is None:
        order = int(_criteria(logliks, count, include_mean)[criterion].argmin())
    order = int(order)
    process, covariance = _estimates(
        Likelihood(Errors(order), columns), optima[order], centre, unit
    )
    if (np.abs(process.partials) > _EDGE).any():
        _checks.warn(
            "the fit is at the edge of stationarity, so its standard errors mean little: "
            "y may be deterministic or need differencing, or the order may be too high"
        )
    return ARFit(process, logliks[order], covariance, logliks, values.copy(), times, name_of(y))


def _orders(order: int | None, max_order: int | None, count: int, include_mean: bool) -> range:
    if order is not None and max_order is not None:
        raise ValueError("give order or max_order, not both")
    if order is None and max_order is None:
        return range(min(_USUAL_MAX_ORDER, count // 5) + 1)
    name, value = ("max_order", max_order) if order is None else ("order", order)
    most = _checks.integer(name, value, 0, MOST_ORDER)
    if count < (needed := 2 * most + 1 + include_mean):
        raise ValueError(f"{name}={most} needs {needed} observed points, but y has {count}")
    return range(0 if order is None else most, most + 1)


def _fit_orders(columns: np.ndarray, orders: range) -> dict[int, Optimum]:
    """Each order starts from the one below, so that the likelihood never falls with the order."""
    (guess,) = Errors(orders[-1]).starts(columns[:, 0], 0.0)
    optima, below = {}, guess[:0]
    for order in orders:
        likelihood = Likelihood(Errors(order), columns)
        starts = np.stack([guess[:order], np.append(below, guess[len(below) : order])])
        if order - 1 in optima:
            starts = np.vstack([starts, np.append(below, 1e-3)])
            starts = starts[[likelihood.at(starts).deviance.argmin()]]
        optima[order] = likelihood.maximise(starts[0])
        below = optima[order].point
    return optima


def _estimates(
    likelihood: Likelihood, best: Optimum, centre: float, unit: float
) -> tuple[ARProcess, np.ndarray]:
    curvature = likelihood.curvature(best.point)
    values, order = curvature.values, len(best.point)
    partials = likelihood.errors.partials(values.points)
    shifts = curvature.shifts(np.hstack([kernel.coefficients(partials), unit * values.beta]))
    covariance = shifts.T @ shifts
    covariance[order:, order:] += unit**2 * values.beta_cov[0]
    mean = centre + unit * values.beta[0].sum()
    return ARProcess.from_partials(partials[0], unit**2 * values.scale[0], mean), covariance


def _criteria(logliks: dict[int, float], count: int, include_mean: bool) -> pd.DataFrame:
    loglik = np.array(list(logliks.values()))
    size = np.array(list(logliks)) + 1 + include_mean
    aic = 2 * size - 2 * loglik
    with np.errstate(divide="ignore"):
        aicc = aic + 2 * size * (size + 1) / np.maximum(count - size - 1, 0)
    columns = {"loglik": loglik, "aic": aic, "aicc": aicc, "bic": aic + (np.log(count) - 2) * size}
    return pd.DataFrame(columns, pd.Index(list(logliks), name="order"))
