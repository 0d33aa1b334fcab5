"""Sample autocorrelations and partial autocorrelations."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import solve_toeplitz
from scipy.special import ndtri

from covary import _checks, _plot
from covary._posterior import tails
from covary._result import TableResult
from covary.series.timeline import read_series

_MOST_LAGS = 2000


@dataclass(frozen=True, repr=False, eq=False)
class Correlogram(TableResult):
    """A series' ACF and PACF.

    Attributes:
        table: ``acf`` and ``pacf`` by lag, from 1. Both are NaN from a lag at which gaps leave
            no pair of points.
        bound: White noise stays within ± this at each lag, with the probability asked for.
        n_observed: The number of points that are not gaps.
    """

    table: pd.DataFrame
    bound: float
    n_observed: int

    @property
    def acf(self) -> pd.Series:
        return self.table["acf"]

    @property
    def pacf(self) -> pd.Series:
        return self.table["pacf"]

    def _heading(self) -> str:
        return f"Correlogram of {self.n_observed:,} points; white noise: within ±{self.bound:.3g}"

    def plot(self, axes: Any = None) -> Any:
        """The ACF and the PACF, on a pair of axes. Returns the figure."""
        axes = _plot.panels(2) if axes is None else axes
        labels = "autocorrelation", "partial autocorrelation"
        for ax, values, label in zip(axes, (self.acf, self.pacf), labels, strict=True):
            ax.axhspan(-self.bound, self.bound, color="0.88", label="white noise")
            ax.axhline(0, color="black", linewidth=0.8)
            ax.vlines(values.index, 0, values, color=_plot.COLOURS[0], linewidth=2)
            ax.set(xlabel="lag", ylabel=label)
            ax.locator_params(axis="x", integer=True)
        axes[0].legend()
        return axes[0].figure


def correlogram(y: Any, max_lag: int | None = None, level: float = 0.95) -> Correlogram:
    """The ACF and PACF of a series, as R's ``acf`` and ``pacf`` give them under ``na.pass``.

    Args:
        y: The series, with NaN at each gap.
        max_lag: The last lag; by default 10 log₁₀ n.
        level: The probability that white noise stays inside ``bound`` at one lag.
    """
    values, _ = read_series(y)
    standard, _, _ = standardise(values, "y")
    most = min(len(values) - 1, _MOST_LAGS)
    if max_lag is None:
        max_lag = min(int(10 * math.log10(len(values))), most)
    acf = autocorrelations(standard, _checks.integer("max_lag", max_lag, 1, most))
    lags = pd.RangeIndex(1, len(acf), name="lag")
    table = pd.DataFrame({"acf": acf[1:], "pacf": partial_autocorrelations(acf)}, lags)
    count = np.count_nonzero(~np.isnan(values))
    return Correlogram(table, float(ndtri(tails(level)[1])) / math.sqrt(count), int(count))


def standardise(
    values: np.ndarray, name: str, centred: bool = True
) -> tuple[np.ndarray, float, float]:
    """The values with mean square 1 and, if ``centred``, mean 0; then their centre and unit."""
    seen = values[~np.isnan(values)]
    if len(seen) < 2:
        raise ValueError(f"{name} needs at least 2 observed points, but has {len(seen)}")
    if seen.min() == seen.max():
        raise ValueError(f"{name} is constant, so it has no autocorrelation")
    centre = float(seen.mean()) if centred else 0.0
    seen -= centre
    unit = math.sqrt(seen @ seen / len(seen))
    if not 1e-150 < unit < 1e150:
        raise ValueError(f"{name} is too large or too small to square: rescale it")
    return (values - centre) / unit, centre, unit


def autocorrelations(centred: np.ndarray, max_lag: int) -> np.ndarray:
    """Lags 0 to ``max_lag``. Each sum of products is divided by its count plus the lag."""
    n, lags, seen = len(centred), range(max_lag + 1), ~np.isnan(centred)
    if seen.all():
        divisors = np.full(max_lag + 1, float(n))
    else:
        centred = np.where(seen, centred, 0.0)
        counts = np.array([np.count_nonzero(seen[lag:] & seen[: n - lag]) for lag in lags])
        divisors = np.where(counts > 0, counts + lags, np.nan)
    covariances = np.array([centred[lag:] @ centred[: n - lag] for lag in lags]) / divisors
    return np.clip(covariances / covariances[0], -1, 1)


def partial_autocorrelations(acf: np.ndarray) -> np.ndarray:
    """The last Yule–Walker coefficient at each order, from 1; NaN where there is no solution."""
    partials = np.full(len(acf) - 1, np.nan)
    for order in range(1, len(acf)):
        try:
            solution = solve_toeplitz(acf[:order], acf[1 : order + 1], check_finite=False)
        except np.linalg.LinAlgError:
            break
        partials[order - 1] = solution[-1]
    return partials
