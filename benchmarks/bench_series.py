"""Autoregressions and calibration, beside R's arima and statsmodels.

The error of a fit is minus its log likelihood per point.
"""

import warnings
from collections.abc import Iterator

import covary
import numpy as np
from harness import Row, measure
from r_peer import RPeer
from statsmodels.tsa import stattools
from statsmodels.tsa.statespace.sarimax import SARIMAX

# Past this, statsmodels takes minutes, and is far behind R already.
_MOST_FOR_STATSMODELS = 5000


def _series(n: int, order: int, gaps: float = 0.0) -> np.ndarray:
    rng = np.random.default_rng(n + order)
    process = covary.ARProcess.from_partials(0.7 * (-0.6) ** np.arange(order), 1.0, 10.0)
    return np.where(rng.random(n) < gaps, np.nan, process.simulate(n, random_state=rng))


def _sarimax(y: np.ndarray, order: int, **options: object) -> float:
    with warnings.catch_warnings(action="ignore"):
        return SARIMAX(y, order=(order, 0, 0), trend="c", **options).fit(disp=False).llf


def _fit(n: int, order: int, gaps: float) -> Row:
    y = _series(n, order, gaps)

    def error(loglik: float) -> float:
        return -np.ravel(loglik)[0] / n

    peers = {"R arima": RPeer(y=y).measure(f"arima(y, c({order}, 0, 0))$loglik", error)}
    if n <= _MOST_FOR_STATSMODELS:
        peers["statsmodels"] = measure(lambda: _sarimax(y, order), error)
    work = f"Fit AR({order}), {n:,} points" + (f", {gaps:.0%} gaps" if gaps else "")
    return Row(work, measure(lambda: covary.fit_ar(y, order).loglik, error), peers)


def _selection(n: int) -> Row:
    y = _series(n, 3)
    peers = {"R ar.mle": RPeer(y=y).measure("suppressWarnings(ar.mle(y, order.max = 12))")}
    return Row(
        f"Choose an AR order up to 12, {n:,} points", measure(lambda: covary.fit_ar(y)), peers
    )


def _calibration(n: int) -> Row:
    """A straight line, which the peers can fit too. AR(1) plus noise is ARMA(1, 1)."""
    x = np.linspace(0, 1, n)
    y = 2 * x + _series(n, 1) + np.random.default_rng(0).normal(0, 0.5, n)

    def error(loglik: float) -> float:
        return -np.ravel(loglik)[0] / n

    def calibrate() -> float:
        return covary.calibrate_simulator(lambda x, t: t[0] + t[1] * x, x, y, [0, 0]).loglik

    peers = {"R arima": RPeer(x=x, y=y).measure("arima(y, c(1, 0, 1), xreg = x)$loglik", error)}
    if n <= _MOST_FOR_STATSMODELS:
        peers["statsmodels"] = measure(
            lambda: _sarimax(y, 1, exog=x, measurement_error=True), error
        )
    work = f"Calibrate a line with AR(1) discrepancy and noise, {n:,} points"
    return Row(work, measure(calibrate, error), peers)


def _correlogram(n: int) -> Row:
    y = _series(n, 2)
    peers = {
        "R": RPeer(y=y).measure("list(acf(y, 40, plot = FALSE), pacf(y, 40, plot = FALSE))"),
        "statsmodels": measure(lambda: (stattools.acf(y, nlags=40), stattools.pacf(y, 40, "ywm"))),
    }
    return Row(f"ACF and PACF, {n:,} points", measure(lambda: covary.correlogram(y, 40)), peers)


def rows() -> Iterator[Row]:
    for n, order, gaps in [(100, 1, 0), (5000, 12, 0.05), (10**6, 2, 0), (10**6, 2, 0.1)]:
        yield _fit(n, order, gaps)
    yield from map(_selection, (200, 20_000))
    yield from map(_calibration, (200, 5000, 10**6))
    yield from map(_correlogram, (200, 10**6))
