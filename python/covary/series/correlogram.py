"""Sample autocorrelations and partial autocorrelations."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from covary import _checks, _plot, _tables
from covary._core import series as kernel
from covary._posterior import tails
from covary._result import TableResult
from covary.series.timeline import read_series

_MOST_LAGS = 10_000
_MOST_DIRECT_LAGS = 200


@dataclass(frozen=True, repr=False, eq=False)
class Correlogram(TableResult):
    """A series' ACF and PACF.

    Attributes:
        table: ``acf`` and ``pacf`` by lag, from 1. Where gaps leave no pair of points at a lag,
            its ACF is NaN, and so is the PACF from there on.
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
            ax.use_sticky_edges = False
            ax.axhspan(-self.bound, self.bound, color="0.88", label="white noise")
            ax.axhline(0, color="black", linewidth=0.8)
            ax.vlines(values.index, 0, values, color=_plot.COLOURS[0], linewidth=2)
            ax.set(xlabel="lag", ylabel=label)
            ax.locator_params(axis="x", integer=True)
        axes[0].legend(loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0, frameon=False)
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
    return of_standardised(standard, max_lag, level)[0]


def of_standardised(
    standard: np.ndarray, max_lag: int | None, level: float
) -> tuple[Correlogram, np.ndarray]:
    """The correlogram, and its ACF as an array."""
    most = min(len(standard) - 1, _MOST_LAGS)
    if max_lag is None:
        max_lag = min(int(10 * math.log10(len(standard))), most)
    acf = autocorrelations(standard, _checks.integer("max_lag", max_lag, 1, most))
    both = np.column_stack([acf[1:], kernel.partials(acf.tolist())])
    lags = pd.RangeIndex(1, len(acf), name="lag")
    table = pd.DataFrame(both, lags, _tables.labels(("acf", "pacf")), copy=False)
    count = int(np.count_nonzero(~np.isnan(standard)))
    return Correlogram(table, float(ndtri(tails(level)[1])) / math.sqrt(count), count), acf[1:]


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

    def lagged_sums(values: np.ndarray) -> np.ndarray:
        padded = np.concatenate([values, np.zeros(max_lag)])
        if max_lag <= _MOST_DIRECT_LAGS:
            return np.correlate(padded, values)
        from scipy.signal import correlate

        return correlate(padded, values, "valid")

    gaps = np.isnan(centred)
    if gaps.any():
        counts = lagged_sums(1.0 - gaps).round()
        divisors = np.where(counts > 0, counts + np.arange(max_lag + 1), np.nan)
        covariances = lagged_sums(np.where(gaps, 0.0, centred)) / divisors
    else:
        covariances = lagged_sums(centred)
    return (covariances / covariances[0]).clip(-1, 1)
