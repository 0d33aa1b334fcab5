"""A check sheet for residuals: shape, autocorrelation, and correlation between outcomes."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betaincinv, chdtrc, ndtr, ndtri

from covary import _checks, _plot, _tables
from covary._input import read_numbers
from covary._posterior import tails
from covary._result import TableResult
from covary.assessment.calibration import cdf_steps, randomised
from covary.assessment.data import Data
from covary.assessment.held_out import measured
from covary.assessment.models import Model
from covary.series.correlogram import Correlogram, of_standardised, standardise

_LEAST_ROWS = 8
_LJUNG_BOX_LAGS = 10
_MOST_QQ_POINTS = 1000


@dataclass(frozen=True, repr=False, eq=False)
class ResidualCheck(TableResult):
    """What the residuals look like, beside independent normal ones.

    Attributes:
        table: For each outcome: ``n``, ``mean``, ``sd``, ``skew`` and excess ``kurtosis`` with
            D'Agostino's p-values, the autocorrelation ``lag1``, and the Ljung–Box p-value.
        residuals: The residuals, one column an outcome.
        qq: For each outcome, the ``normal`` and ``observed`` quantiles of the standardised
            residuals, with a pointwise envelope from ``lower`` to ``upper``.
        correlograms: For each outcome, its ACF and PACF in the rows' order.
        correlation: The correlation of the residuals between outcomes.
    """

    table: pd.DataFrame
    residuals: pd.DataFrame
    qq: dict[str, pd.DataFrame]
    correlograms: dict[str, Correlogram]
    correlation: pd.DataFrame

    def _heading(self) -> str:
        if len(self.table) == 1:
            return "Residual checks"
        pairs = self.correlation.to_numpy()
        i, j = np.unravel_index(np.abs(np.triu(np.nan_to_num(pairs), 1)).argmax(), pairs.shape)
        names = self.correlation.columns
        return (
            f"Residual checks; the strongest correlation is {pairs[i, j]:.2f}, "
            f"between {names[i]} and {names[j]}"
        )

    def plot(self, most: int = 6) -> Any:
        """A row of panels for each of the first ``most`` outcomes. Returns the figure."""
        names = list(self.qq)[: _checks.integer("most", most, 1)]
        joint = len(self.table) > 1
        panels = _plot.panels(4 * len(names) + joint, 4, (3.2, 2.8))
        for row, name in enumerate(names):
            shape, qq, *lags = panels[4 * row : 4 * row + 4]
            self._plot_shape(shape, name)
            self._plot_qq(qq, name)
            self.correlograms[name].plot(lags)
        if joint:
            self._plot_correlation(panels[-1])
        return panels[0].figure

    def _plot_shape(self, ax: Any, name: str) -> None:
        values = self.residuals[name].dropna()
        mean, sd = values.mean(), values.std()
        ax.hist(values, "sturges", density=True, color=_plot.COLOURS[0], alpha=0.6)
        z = np.linspace(-3.5, 3.5, 100)
        ax.plot(mean + sd * z, np.exp(-(z**2) / 2) / (sd * np.sqrt(2 * np.pi)), color="black")
        ax.set(xlabel=f"residual of {_plot.text(name)}", ylabel="density")

    def _plot_qq(self, ax: Any, name: str) -> None:
        qq = self.qq[name]
        ax.fill_between(qq["normal"], qq["lower"], qq["upper"], color="0.88", label="envelope")
        ax.plot(qq["normal"], qq["normal"], color="black", linewidth=0.8)
        ax.plot(qq["normal"], qq["observed"], ".", color=_plot.COLOURS[0], markersize=4)
        ax.set(xlabel="normal quantile", ylabel="standardised residual")
        ax.legend()

    def _plot_correlation(self, ax: Any) -> None:
        image = _plot.correlations(ax, self.correlation.to_numpy(), list(self.correlation))
        ax.figure.colorbar(
            image, cax=ax.inset_axes((1.05, 0, 0.06, 1)), label="residual correlation"
        )


def check_residuals(
    source: Any,
    X: Any = None,
    y: Any = None,
    *,
    max_lag: int | None = None,
    level: float = 0.95,
    **options: Any,
) -> ResidualCheck:
    """Checks residuals for skew, heavy tails, autocorrelation and correlation between outcomes.

    Args:
        source: An estimator, with ``X`` and ``y``; a result of ``fit_ar`` or
            ``calibrate_simulator``, whose whitened residuals are checked; or the residuals
            themselves, with NaN at gaps. A classifier's are randomised quantile residuals.
        X: The predictors, with the rows in time order if they have one.
        y: The outcomes.
        max_lag: The last lag of the ACF and PACF.
        level: The probability inside the envelope and the bands, point by point.
        **options: As for ``calibration_curve``: an unfitted estimator is cross-validated.
    """
    tails(level)
    if hasattr(source, "get_params"):
        residuals, n_fitted = _of_estimator(source, X, y, options), 0
    elif X is not None or y is not None or options:
        raise TypeError("X, y and the options of a refit go only with an estimator as source")
    elif hasattr(source, "whiten"):
        residuals, n_fitted = source.whiten().to_frame("y"), len(source.coef)
    else:
        numbers, n_fitted = read_numbers(source, "residuals", missing=True), 0
        residuals = pd.DataFrame(numbers.values, columns=numbers.names, copy=True)
    rows, qq, correlograms = [], {}, {}
    for name, values in zip(residuals.columns, residuals.to_numpy().T, strict=True):
        where = f"the residual of {name!r}"
        if (count := int(np.count_nonzero(~np.isnan(values)))) < _LEAST_ROWS:
            raise ValueError(f"{where} needs at least {_LEAST_ROWS} rows, but has {count}")
        standard, mean, unit = standardise(values, where)
        ordered = np.sort(standard)[:count]
        correlograms[name], acf = of_standardised(standard, max_lag, level)
        qq[name] = _qq(ordered, level)
        rows.append(
            {"n": count, "mean": mean, "sd": unit * np.sqrt(count / (count - 1))}
            | _shape(ordered)
            | _memory(acf, count, n_fitted)
        )
    columns = {key: np.array([row[key] for row in rows]) for key in rows[0]}
    table = _tables.of(columns, residuals.columns.view())
    return ResidualCheck(table, residuals, qq, correlograms, residuals.corr())


def _of_estimator(estimator: Any, X: Any, y: Any, options: dict[str, Any]) -> pd.DataFrame:
    found = measured(_errors_or_steps, estimator, X, y, **options)
    values = found.values
    if found.data.classes is not None:
        values = ndtri(randomised(values, options.get("random_state", 0)).clip(1e-15, 1 - 1e-15))
    return pd.DataFrame(values, found.data.index, found.data.outcomes or ["y"])


def _errors_or_steps(model: Model, data: Data) -> np.ndarray:
    return data.target - model.point(data) if data.classes is None else cdf_steps(model, data)


def _shape(standard: np.ndarray) -> dict[str, float]:
    """Of values with mean 0 and mean square 1. scipy's tests take longer than the whole sheet."""
    n, squares = len(standard), standard * standard
    skew, kurtosis = float(squares @ standard) / n, float(squares @ squares) / n
    return {
        "skew": skew,
        "skew_p": 2 * ndtr(-abs(_skew_score(skew, n))),
        "kurtosis": kurtosis - 3,
        "kurtosis_p": 2 * ndtr(-abs(_kurtosis_score(kurtosis, n))),
    }


def _skew_score(skew: float, n: int) -> float:
    """Standard normal for a normal sample (D'Agostino 1970)."""
    standard = skew * math.sqrt((n + 1) * (n + 3) / (6 * (n - 2)))
    peak = 3 * (n * n + 27 * n - 70) * (n + 1) * (n + 3) / math.prod((n - 2, n + 5, n + 7, n + 9))
    excess = math.sqrt(2 * (peak - 1)) - 2
    return math.asinh(standard * math.sqrt(excess / 2)) / math.sqrt(math.log1p(excess) / 2)


def _kurtosis_score(kurtosis: float, n: int) -> float:
    """Standard normal for a normal sample (Anscombe and Glynn 1983)."""
    variance = 24 * n * (n - 2) * (n - 3) / ((n + 1) ** 2 * (n + 3) * (n + 5))
    standard = (kurtosis - 3 * (n - 1) / (n + 1)) / math.sqrt(variance)
    skew = 6 * (n * n - 5 * n + 2) / ((n + 7) * (n + 9))
    skew *= math.sqrt(6 * (n + 3) * (n + 5) / (n * (n - 2) * (n - 3)))
    dof = 6 + 8 / skew * (2 / skew + math.sqrt(1 + 4 / skew**2))
    if (shifted := 1 + standard * math.sqrt(2 / (dof - 4))) <= 0:
        # Flatter than the approximating law can be.
        return -math.inf
    return (1 - 2 / (9 * dof) - math.cbrt((1 - 2 / dof) / shifted)) / math.sqrt(2 / (9 * dof))


def _memory(acf: np.ndarray, n: int, n_fitted: int) -> dict[str, float]:
    """Ljung and Box's test, less a degree of freedom for each coefficient that was fitted."""
    used = np.flatnonzero(~np.isnan(acf))[: n_fitted + min(_LJUNG_BOX_LAGS, n // 5)]
    statistic = n * (n + 2) * (acf[used] ** 2 / np.maximum(n - 1 - used, 1)).sum()
    return {"lag1": acf[0], "ljung_box_p": chdtrc(max(len(used) - n_fitted, 1), statistic)}


def _qq(ordered: np.ndarray, level: float) -> pd.DataFrame:
    """The i-th of n uniforms is Beta(i, n + 1 − i). A long sample is thinned, but not its tails."""
    n = len(ordered)
    ranks = np.arange(1, n + 1)
    if n > _MOST_QQ_POINTS:
        half = np.geomspace(1, n / 2, _MOST_QQ_POINTS // 2).astype(int)
        ranks = np.unique([half, n + 1 - half])
    lower, normal = (ndtri(betaincinv(ranks, n + 1 - ranks, p)) for p in (tails(level)[0], 0.5))
    upper = -lower[::-1]
    columns = {"normal": normal, "observed": ordered[ranks - 1], "lower": lower, "upper": upper}
    return _tables.of(columns, pd.Index(ranks, name="rank"))
