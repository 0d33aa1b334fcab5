"""A calibrated simulator: its estimates, their uncertainty, and predictive bands."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from covary import _checks, _plot
from covary._posterior import tails
from covary._result import TableResult
from covary._run import RandomState, seed_from
from covary.series.process import ARProcess, Forecast, draw_band, label_axes, read_noise
from covary.series.simulator import Simulator
from covary.series.timeline import plottable

_LEAST_DEGREES = 2.0


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """The variances that intervals are built from, estimated by restricted likelihood.

    Each ``*_shifts`` holds how its namesake moves under each independent error of one sd in that
    estimate. They give Satterthwaite's degrees of freedom.
    """

    cov: np.ndarray
    process: ARProcess
    noise: float
    most_degrees: int
    cov_shifts: np.ndarray
    process_shifts: np.ndarray
    noise_shifts: np.ndarray

    def spread(
        self, slopes: np.ndarray, level: float, variance: Any = 0.0, shifts: Any = 0.0
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each row, the sd of slopes · θ plus an error of this variance, and its t quantile."""
        total = ((slopes @ self.cov) * slopes).sum(1) + variance
        moves = np.stack([((slopes @ shift) * slopes).sum(1) for shift in self.cov_shifts], 1)
        relative = (moves + shifts) / np.where(total > 0, total, np.inf)[:, None]
        # The quantile is smooth in 1 / degrees, and too slow to compute for a million rows.
        grid = np.linspace(1 / self.most_degrees, 1 / _LEAST_DEGREES, 256)
        quantiles = stdtrit(1 / grid, tails(level)[1])
        return np.sqrt(total), np.interp((relative**2).sum(1) / 2, grid, quantiles)


@dataclass(frozen=True, repr=False, eq=False)
class SimulatorFit(TableResult):
    """The maximum-likelihood fit of y = F(x; θ) + discrepancy + observation error.

    Attributes:
        theta: The estimate of θ.
        loglik: The log likelihood at its maximum.
        identified: Whether the data tell the two variances apart. If not, each is None and only
            ``total_variance`` is given.
        y: The observations.
        fitted: F(x; θ) at the estimate.
    """

    theta: pd.Series
    loglik: float
    identified: bool
    y: pd.Series
    fitted: pd.Series
    _simulator: Simulator
    _jacobian: np.ndarray
    _process: ARProcess
    _noise: np.ndarray
    _known: np.ndarray | None
    _uncertainty: Uncertainty
    # Whatever makes a table: building one would take a tenth of a short fit.
    _error_table: Any

    @property
    def cov(self) -> pd.DataFrame:
        """The covariance of the estimate of θ."""
        return pd.DataFrame(self._uncertainty.cov, self.theta.index, self.theta.index)

    @property
    def coef(self) -> np.ndarray:
        """The discrepancy's autoregressive coefficients."""
        return self._process.coef

    @property
    def discrepancy_variance(self) -> float | None:
        """The variance of the discrepancy at one point: σ² / (1 − ρ²) for AR(1)."""
        return self._process.marginal_variance if self.identified else None

    @property
    def innovation_variance(self) -> float | None:
        """The variance σ² of the discrepancy's innovations."""
        return self._process.variance if self.identified else None

    @property
    def observation_variance(self) -> float | np.ndarray | None:
        if not self.identified:
            return None
        return float(self._noise[0]) if len(self._noise) == 1 else self._noise

    @property
    def total_variance(self) -> float:
        """The sum of the two variances, averaged over the points."""
        return self._process.marginal_variance + float(self._noise.mean())

    @property
    def aic(self) -> float:
        order = len(self.coef)
        n_variances = 1 + (self._known is None and order > 0)
        return 2 * (len(self.theta) + order + n_variances - self.loglik)

    @property
    def residuals(self) -> pd.Series:
        return pd.Series(self.y.to_numpy() - self.fitted.to_numpy(), self.y.index, name="residual")

    @property
    def table(self) -> pd.DataFrame:  # type: ignore[override]
        """θ and the errors' parameters: ``estimate``, ``se``, and a 95% interval."""
        return pd.concat([self.intervals(), pd.DataFrame(self._error_table, dtype=float)])

    def intervals(self, level: float = 0.95) -> pd.DataFrame:
        """θ's ``estimate``, ``se``, ``lower`` and ``upper``, kept inside its bounds."""
        se, quantile = self._uncertainty.spread(np.eye(len(self.theta)), level)
        lower = np.maximum(self.theta - quantile * se, self._simulator.lower)
        upper = np.minimum(self.theta + quantile * se, self._simulator.upper)
        return pd.DataFrame({"estimate": self.theta, "se": se, "lower": lower, "upper": upper})

    def _heading(self) -> str:
        errors = f"an AR({len(self.coef)})" if len(self.coef) else "an independent"
        heading = (
            f"Simulator calibrated to {self.y.count():,} points with {errors} discrepancy\n"
            f"log likelihood {self.loglik:.2f}, AIC {self.aic:.2f}"
        )
        if not self.identified:
            heading += (
                "\nThe variances of discrepancy and observation error cannot be told apart; "
                f"their sum is {self.total_variance:.4g}."
            )
        return heading

    def whiten(self) -> pd.Series:
        """The residuals' one-step errors, each over its standard deviation; NaN at gaps."""
        noise = self._noise[0] if len(self._noise) == 1 else self._noise
        return self._process.whiten(self.residuals.to_numpy(), noise).set_axis(self.y.index)

    def predict(self, x: Any = None) -> np.ndarray:
        """F(x; θ) at the estimate; by default at the x of the fit."""
        if x is None:
            return self.fitted.to_numpy(copy=True)
        return self._simulator.run(x, self.theta.to_numpy())

    def predict_interval(
        self,
        x: Any = None,
        level: float = 0.95,
        *,
        of: str = "observation",
        observation_variance: Any = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Pointwise bands around F(x; θ), as (lower, upper), for a fresh run of the errors.

        Args:
            x: By default the x of the fit.
            level: The probability inside each interval.
            of: "simulator" allows for the uncertainty of θ, "state" adds the discrepancy, and
                "observation" adds observation error too.
            observation_variance: That of the new points, where the fit was told it.
        """
        _checks.choice("of", of, ("observation", "state", "simulator"))
        if of == "state" and not self.identified:
            raise ValueError(
                "of='state' needs the discrepancy's own variance, which these data cannot tell "
                "from observation error: fit with a known observation_variance"
            )
        middle, known = self.predict(x), self._uncertainty
        variance: Any = 0.0
        shifts: Any = 0.0
        if of != "simulator":
            variance, shifts = known.process.marginal_variance, known.process_shifts
        if of == "observation":
            variance = variance + self._new_noise(observation_variance, len(middle), x is None)
            shifts = shifts + known.noise_shifts
        sd, quantile = known.spread(self._slopes(x), level, variance, shifts)
        return middle - quantile * sd, middle + quantile * sd

    def forecast(
        self, x: Any, level: float = 0.95, *, observation_variance: Any = None
    ) -> Forecast:
        """The observations that follow, given the discrepancy that has been seen so far.

        Args:
            x: Covers the points of the fit and then those to forecast.
            level: The probability inside each interval.
            observation_variance: That of the points to forecast, where the fit was told it.
        """
        output, known, n = self.predict(x), self._uncertainty, len(self.y)
        tolerance = 1e-2 * np.sqrt(self.total_variance)
        if len(output) <= n or np.abs(output[:n] - self.fitted.to_numpy()).max() > tolerance:
            raise ValueError(f"x must cover the {n} points of the fit, and then those to forecast")
        steps, slopes = len(output) - n, self._slopes(x)
        past = np.broadcast_to(self._new_noise(None, n, True), n)
        ahead = np.broadcast_to(self._new_noise(observation_variance, steps, False), steps)
        columns = np.column_stack([np.append(self.residuals, np.full(steps, np.nan)), slopes])
        means, variances = known.process.one_step(columns, np.append(past, ahead))
        # The errors' variance is taken to be as uncertain, relatively, as the total.
        total = known.process.marginal_variance + ahead
        shifts = np.outer(variances[n:] / total, known.process_shifts + known.noise_shifts)
        sd, quantile = known.spread(slopes[n:] - means[n:, 1:], level, variances[n:], shifts)
        return Forecast.of(self.y.copy(), output[n:] + means[n:, 0], sd, quantile, level)

    def simulate(self, n_paths: int | None = None, random_state: RandomState = None) -> np.ndarray:
        """New observations at the fitted parameters: (n,), or (n_paths, n)."""
        rng = np.random.default_rng(seed_from(random_state))
        paths = self._process.simulate(len(self.y), n_paths, rng)
        paths += self.fitted.to_numpy() + np.sqrt(self._noise) * rng.standard_normal(paths.shape)
        return paths

    def plot(self, ax: Any = None, level: float = 0.95) -> Any:
        """The observations, the simulator and its predictive band. Returns the axes."""
        ax, times = _plot.axes(ax), plottable(self.y.index)
        ax.plot(times, self.y, ".", color="black", markersize=4, label="observed", zorder=3)
        lower, upper = self.predict_interval(level=level)
        draw_band(ax, times, self.fitted, lower, upper, "simulator", level)
        label_axes(ax, self.y)
        return ax

    def _slopes(self, x: Any) -> np.ndarray:
        return self._jacobian if x is None else self._simulator.jacobian(x, self.theta.to_numpy())

    def _new_noise(self, given: Any, count: int, same_points: bool) -> np.ndarray:
        if self._known is None:
            if given is not None:
                raise ValueError("observation_variance was estimated, so it cannot be given here")
            return np.array([self._uncertainty.noise])
        if given is not None:
            return read_noise(given, np.zeros(count))
        if len(self._known) > 1 and not same_points:
            raise ValueError("observation_variance was given per point, so new points need it too")
        return self._known
