"""Whether a model's probabilities and intervals mean what they say."""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betaincinv
from sklearn.base import is_classifier

from covary import _checks, _plot, _tables
from covary._input import read_numbers
from covary._posterior import quantiles, tails
from covary._result import TableResult
from covary._run import RandomState, seed_from
from covary.assessment.data import Data
from covary.assessment.held_out import measured
from covary.assessment.models import Model
from covary.assessment.scores import read_draws, read_probabilities

_MOST_BINS = 1000


@dataclass(frozen=True, repr=False, eq=False)
class CalibrationCurve(TableResult):
    """How often a class occurred, against the probability that it was given.

    Attributes:
        table: For each class and bin, the mean ``predicted`` probability, the ``observed``
            frequency with its Clopper–Pearson band, and the ``count`` of rows.
        level: The confidence of each band.
        method: Where the predictions came from.
    """

    table: pd.DataFrame
    level: float
    method: str

    @classmethod
    def from_predictions(
        cls, y: Any, probability: Any, n_bins: int = 10, level: float = 0.95, classes: Any = None
    ) -> "CalibrationCurve":
        """For probabilities from anywhere, given as for ``brier_score``."""
        table = _curves(*read_probabilities(y, probability, classes), n_bins, level)
        return cls(table, level, "given probabilities")

    def _heading(self) -> str:
        return f"Calibration with {100 * self.level:g}% bands; {self.method}"

    def plot(self, ax: Any = None) -> Any:
        """Each curve and its band, beside the diagonal. Returns the axes."""
        ax = _diagonal_plot(ax, self.table, "predicted", "observed")
        ax.set(xlabel="predicted probability", ylabel="observed frequency")
        return ax


@dataclass(frozen=True, repr=False, eq=False)
class PITHistogram(TableResult):
    """Where the outcomes fell in their predictive distributions; level if those are right.

    Attributes:
        table: For each outcome and bin, the ``density``, and the range (``lower``, ``upper``) that
            a calibrated model stays inside with probability ``level``.
        values: Each row's probability integral transform.
        level: The probability of the range.
        method: Where the predictions came from.
    """

    table: pd.DataFrame
    values: pd.DataFrame
    level: float
    method: str

    @classmethod
    def from_predictions(
        cls,
        y: Any,
        draws: Any,
        n_bins: int = 10,
        level: float = 0.95,
        random_state: RandomState = 0,
    ) -> "PITHistogram":
        """For draws from anywhere, given as for ``crps``."""
        pit = randomised(_draw_steps(*read_draws(y, draws)), random_state)
        values = pd.DataFrame(pit, columns=read_numbers(y, "y").names)
        return cls(_histogram(values, n_bins, level), values, level, "given draws")

    def _heading(self) -> str:
        outside = ~self.table["density"].between(self.table["lower"], self.table["upper"])
        return (
            f"PIT of {len(self.values):,} rows: {outside.sum()} of {len(outside)} bins are outside "
            f"the {100 * self.level:g}% range; {self.method}"
        )

    def plot(self, ax: Any = None) -> Any:
        """The histogram over the range that chance allows. Returns the axes."""
        ax, first = _plot.axes(ax), self.table.iloc[0]
        label = f"{100 * self.level:g}% range if calibrated"
        ax.axhspan(first["lower"], first["upper"], color="0.88", label=label)
        ax.axhline(1, color="black", linewidth=0.8)
        for colour, name, rows in _coloured(self.table):
            edges = np.linspace(0, 1, len(rows) + 1)
            ax.stairs(rows["density"], edges, color=colour, linewidth=2, label=name)
        ax.set(xlabel="probability integral transform", ylabel="density", ylim=(0, None))
        ax.legend()
        return ax


@dataclass(frozen=True, repr=False, eq=False)
class Coverage(TableResult):
    """How often the predictive intervals held the outcome.

    Attributes:
        table: For each outcome and ``level``, the ``coverage`` with its 95% Clopper–Pearson
            interval, and the intervals' mean ``width``.
        method: Where the predictions came from.
    """

    table: pd.DataFrame
    method: str

    def _heading(self) -> str:
        return f"Coverage of predictive intervals; {self.method}"

    def plot(self, ax: Any = None) -> Any:
        """Coverage against the stated level, beside the diagonal. Returns the axes."""
        ax = _diagonal_plot(ax, self.table.reset_index("level"), "level", "coverage")
        ax.set(xlabel="stated level", ylabel="coverage")
        return ax


def calibration_curve(
    estimator: Any, X: Any, y: Any, *, n_bins: int = 10, level: float = 0.95, **options: Any
) -> CalibrationCurve:
    """The calibration of a classifier's probabilities: of its second class, or of each of several.

    A fitted model is judged as it is, so give it rows that it has not seen. An unfitted one is
    cross-validated.

    Args:
        n_bins: The bins of predicted probability, with about as many rows in each.
        level: The confidence of each band.
        **options: ``cv``, ``groups``, ``given``, ``n_jobs``, ``random_state`` and ``progress``, as
            for ``skill``. With ``cv`` or ``groups``, even a fitted model is cross-validated.
    """
    _check_bins(n_bins, level)
    if hasattr(estimator, "get_params") and not is_classifier(estimator):
        raise TypeError("calibration_curve needs a classifier; for a regressor use pit_histogram")
    found = measured(Model.point, estimator, X, y, **options)
    assert found.data.classes is not None
    table = _curves(found.data.classes, found.data.target, found.values, n_bins, level)
    return CalibrationCurve(table, level, found.method)


def pit_histogram(
    estimator: Any, X: Any, y: Any, *, n_bins: int = 10, level: float = 0.95, **options: Any
) -> PITHistogram:
    """The probability integral transform of each outcome, randomised where it is discrete.

    It takes a regressor with draws or any classifier, and the arguments of ``calibration_curve``.
    """
    _check_bins(n_bins, level)
    found = measured(cdf_steps, estimator, X, y, **options)
    pit = randomised(found.values, options.get("random_state", 0))
    values = pd.DataFrame(pit, found.data.index, found.data.outcomes or ["y"])
    return PITHistogram(_histogram(values, n_bins, level), values, level, found.method)


def interval_coverage(
    estimator: Any, X: Any, y: Any, *, levels: Any = (0.5, 0.8, 0.9, 0.95), **options: Any
) -> Coverage:
    """The coverage of a regressor's equal-tailed intervals at each of ``levels``.

    It needs draws or ``predict_interval``, and takes the options of ``calibration_curve``.
    """
    levels = sorted({_checks.number("levels", level, 0, 1) for level in np.ravel(levels).tolist()})
    if not levels:
        raise ValueError("levels must hold at least one level")
    if hasattr(estimator, "get_params") and is_classifier(estimator):
        raise TypeError(
            "interval_coverage needs a regressor; for a classifier use calibration_curve"
        )
    found = measured(functools.partial(_intervals, levels), estimator, X, y, **options)
    lower, upper, target = found.values[..., 0], found.values[..., 1], found.data.target[..., None]
    hits = ((lower <= target) & (target <= upper)).sum(0).ravel()
    columns = {
        "coverage": hits / len(target),
        **_binomial_band(hits, len(target), 0.95),
        "width": (upper - lower).mean(0).ravel(),
    }
    index = pd.MultiIndex.from_product([found.data.outcomes, levels], names=["outcome", "level"])
    return Coverage(pd.DataFrame(columns, index), found.method)


def _intervals(levels: Sequence[float], model: Model, data: Data) -> np.ndarray:
    """(row, outcome, level, end)."""
    if model.has("predict_draws"):
        ends = [end for level in levels for end in tails(level)]
        found = np.hstack([quantiles(model.draws(block)[None], ends) for block in data.blocks()])
    else:
        found = np.array([model.call("predict_interval", data, level) for level in levels])
    return found.reshape(len(levels), 2, *data.target.shape).transpose(2, 3, 0, 1)


def cdf_steps(model: Model, data: Data) -> np.ndarray:
    """(row, outcome, 2): the predictive distribution function just below y, and at it."""
    if data.classes is None:
        return np.concatenate([_draw_steps(b.target, model.draws(b)) for b in data.blocks()])
    probability, rows = model.point(data), np.arange(len(data))
    at = probability.cumsum(1)[rows, data.target]
    return np.stack([at - probability[rows, data.target], at], -1)[:, None].clip(0, 1)


def _draw_steps(y: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """y counts as one more draw, which makes its rank exactly uniform."""
    return np.stack([(draws < y).sum(0), (draws <= y).sum(0) + 1], -1) / (len(draws) + 1)


def randomised(steps: np.ndarray, random_state: RandomState) -> np.ndarray:
    """A uniform point inside each step of ``cdf_steps``."""
    # Data simulated from the same small seed must not meet the same uniforms again.
    rng = np.random.default_rng(seed_from(random_state)).spawn(3)[-1]
    return steps[..., 0] + rng.random(steps.shape[:-1]) * (steps[..., 1] - steps[..., 0])


def _check_bins(n_bins: int, level: float) -> int:
    tails(level)
    return _checks.integer("n_bins", n_bins, 1, _MOST_BINS)


def _curves(
    classes: np.ndarray, codes: np.ndarray, probability: np.ndarray, n_bins: int, level: float
) -> pd.DataFrame:
    n_bins, first = _check_bins(n_bins, level), int(len(classes) == 2)
    columns = probability.T[-1:] if first else probability.T
    curves = [_curve(predicted, codes == j, n_bins) for j, predicted in enumerate(columns, first)]
    count, hits, total = map(np.concatenate, zip(*curves, strict=True))
    sizes = [len(curve[0]) for curve in curves]
    levels: Any = [pd.Index(classes[first:]), pd.RangeIndex.from_range(range(max(sizes)))]
    places: Any = np.nonzero(np.arange(max(sizes)) < np.array(sizes)[:, None])
    index = pd.MultiIndex(levels, places, names=["class", "bin"], verify_integrity=False)
    shares = {"predicted": total / count, "observed": hits / count}
    return _tables.of(shares | _binomial_band(hits, count, level) | {"count": count}, index)


def _curve(predicted: np.ndarray, occurred: np.ndarray, n_bins: int) -> tuple[np.ndarray, ...]:
    """For each bin between quantiles that has rows: their count, hits and total probability."""
    ordered = np.sort(predicted)
    # A bin ends with the last value at or below a type-7 quantile.
    tops = ordered[np.arange(1, n_bins + 1) * (len(ordered) - 1) // n_bins]
    ends = np.zeros((2, n_bins + 1), np.int64)
    ends[0, 1:] = ordered.searchsorted(tops, "right")
    ends[1, 1:] = np.sort(predicted.compress(occurred)).searchsorted(tops, "right")
    count, hits = ends[:, 1:] - ends[:, :-1]
    used = count.nonzero()[0]
    return count[used], hits[used], np.add.reduceat(ordered, ends[0, used])


def _binomial_band(hits: np.ndarray, count: Any, level: float) -> dict[str, np.ndarray]:
    low, high = tails(level)
    return {
        "lower": np.where(hits > 0, betaincinv(hits, count - hits + 1, low), 0.0),
        "upper": np.where(hits < count, betaincinv(hits + 1, count - hits, high), 1.0),
    }


def _histogram(values: pd.DataFrame, n_bins: int, level: float) -> pd.DataFrame:
    from scipy.stats import binom

    n_bins, parts = _check_bins(n_bins, level), {}
    expected = len(values) / n_bins
    lower, upper = binom.ppf(tails(level), len(values), 1 / n_bins) / expected
    for name, column in values.items():
        counts, edges = np.histogram(column, n_bins, (0, 1))
        columns = {"from": edges[:-1], "to": edges[1:], "density": counts / expected}
        parts[name] = pd.DataFrame(columns).assign(lower=lower, upper=upper)
    return pd.concat(parts, names=["outcome", "bin"])


def _coloured(table: pd.DataFrame) -> list[tuple[str, str, pd.DataFrame]]:
    groups = enumerate(table.groupby(level=0, sort=False))
    colours = _plot.COLOURS
    return [(colours[j % len(colours)], _plot.text(name), rows) for j, (name, rows) in groups]


def _diagonal_plot(ax: Any, table: pd.DataFrame, x: str, y: str) -> Any:
    ax = _plot.axes(ax, (4.8, 4.5))
    ax.plot([0, 1], [0, 1], "--", color="black", linewidth=0.8)
    for (colour, name, rows), marker in zip(_coloured(table), itertools.cycle(_plot.MARKERS)):
        ax.fill_between(rows[x], rows["lower"], rows["upper"], color=colour, alpha=0.2)
        ax.plot(rows[x], rows[y], marker=marker, color=colour, markersize=5, label=name)
    ax.legend(title=table.index.names[0])
    return ax
