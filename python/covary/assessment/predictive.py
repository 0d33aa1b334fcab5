"""Posterior predictive checks: a statistic of the data, beside its values on replicated data."""

import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from covary import _checks, _plot
from covary._input import read_numbers
from covary._posterior import tails
from covary._result import TableResult
from covary._run import RandomState, seed_from
from covary.assessment.data import Data
from covary.assessment.folds import seed_for
from covary.assessment.models import Model, check_given, fit_copy, is_fitted
from covary.assessment.scores import read_draws
from covary.series.correlogram import autocorrelations

Statistic = Callable[[np.ndarray], Any]

_SERIES_REPLICATES = 1000


def _present(values: np.ndarray) -> np.ndarray:
    return values[~np.isnan(values)]


def _moment(values: np.ndarray, power: int) -> float:
    centred = _present(values) - np.nanmean(values)
    return float(np.mean((centred / (centred.std() or 1.0)) ** power))


def _lag1(values: np.ndarray) -> float:
    centred = values - np.nanmean(values)
    return float(autocorrelations(centred, 1)[1]) if np.nanstd(centred) else 0.0


_BUILT_IN: dict[str, Statistic] = {
    "mean": lambda values: _present(values).mean(),
    "median": lambda values: np.median(_present(values)),
    "sd": lambda values: _present(values).std(ddof=1),
    "min": np.fmin.reduce,
    "max": np.fmax.reduce,
    "skew": lambda values: _moment(values, 3),
    "kurtosis": lambda values: _moment(values, 4) - 3,
    "lag1": _lag1,
}


class ReturnLevel:
    """A statistic: the level that one block in ``period`` exceeds, from the blocks' maxima.

    Args:
        period: The return period, in blocks.
        block: The rows in a block, such as 365 for annual maxima of daily data. Rows after the
            last whole block are left out.
    """

    def __init__(self, period: float, block: int = 1):
        self.period = _checks.number("period", period, 1)
        self.block = _checks.integer("block", block, 1)

    def __repr__(self) -> str:
        blocks = f" (blocks of {self.block})" if self.block > 1 else ""
        return f"return level {self.period:g}{blocks}"

    def __call__(self, values: np.ndarray) -> float:
        whole = np.asarray(values, float)[: len(values) // self.block * self.block]
        maxima = _present(np.fmax.reduce(whole.reshape(-1, self.block), axis=1))
        if len(maxima) + 1 < self.period:
            raise ValueError(f"period={self.period:g} is beyond the data's {len(maxima)} blocks")
        return float(np.quantile(maxima, 1 - 1 / self.period, method="weibull"))


@dataclass(frozen=True, repr=False, eq=False)
class PredictiveCheck(TableResult):
    """Whether the model reproduces features of the data.

    Attributes:
        table: For each statistic its ``observed`` value, the replicates' ``mean`` and interval,
            and ``p_value``, the share of replicates above it, with ties counting half. A value
            near 0 or 1 shows a misfit.
        replicates: The statistics of each replicated data set.
    """

    table: pd.DataFrame
    replicates: pd.DataFrame

    def _heading(self) -> str:
        return f"Predictive check against {len(self.replicates):,} replicated data sets"

    def plot(self, most: int = 12) -> Any:
        """For each statistic, its replicates' histogram and its value. Returns the figure."""
        rows = self.table.head(_checks.integer("most", most, 1))
        panels = _plot.panels(len(rows), 2 if len(rows) == 4 else 3, (3.6, 2.8))
        for ax, (name, row) in zip(panels, rows.iterrows(), strict=True):
            ax.hist(
                self.replicates[name], 25, color=_plot.COLOURS[0], alpha=0.6, label="replicated"
            )
            ax.axvline(row["observed"], color="black", linewidth=2, label="observed")
            ax.set(xlabel=_plot.text(name), ylabel="replicates", title=f"p = {row['p_value']:.3f}")
        panels[0].legend()
        return panels[0].figure


def predictive_check(
    source: Any,
    X: Any = None,
    y: Any = None,
    statistics: Any = ("mean", "sd", "min", "max"),
    *,
    level: float = 0.95,
    given: Mapping[str, Any] | None = None,
    random_state: RandomState = 0,
) -> PredictiveCheck:
    """Compares statistics of y with those of data sets that the model draws in its place.

    Args:
        source: A Bayesian estimator, with ``X`` and ``y``, to which a copy is fitted if need be;
            a result of ``fit_ar`` or ``calibrate_simulator``; or an array of draws, with ``y``.
        X: The predictors.
        y: The outcomes.
        statistics: One, a list, or a dict by name. "mean", "median", "sd", "min", "max", "skew",
            "kurtosis", "lag1" and a ``ReturnLevel`` apply to each outcome, or to each class's
            indicator, and "correlation" to each pair. A function is given a whole data set as an
            array, and returns a number or a vector.
        level: The probability inside the replicates' interval.
        given: Other inputs with one value a row, as for ``skill``.
        random_state: Seeds the replicates of a series, and an estimator that has to be fitted.
    """
    ends, chosen = tails(level), _read_statistics(statistics)
    sample = _replicate(source, X, y, given, seed_from(random_state))
    columns: dict[str, np.ndarray] = {}
    for name, statistic in chosen:
        for label, values in sample.evaluate(name, statistic).items():
            if not np.isfinite(values).all():
                raise ValueError(f"the statistic {label!r} is not finite on every data set")
            while label in columns:
                label += "′"
            columns[label] = values
    found = pd.DataFrame(columns)
    observed, replicates = found.iloc[0], found.iloc[1:].reset_index(drop=True)
    lower, upper = np.quantile(replicates, ends, axis=0)
    p_value = ((replicates > observed).mean() + (replicates >= observed).mean()) / 2
    table = {"observed": observed, "mean": replicates.mean(), "lower": lower, "upper": upper}
    return PredictiveCheck(pd.DataFrame(table | {"p_value": p_value}), replicates)


def _read_statistics(statistics: Any) -> list[tuple[str, Any]]:
    if isinstance(statistics, Mapping):
        pairs = [(str(name), statistic) for name, statistic in statistics.items()]
    else:
        listed = [statistics] if isinstance(statistics, str) or callable(statistics) else statistics
        names = (getattr(statistic, "__name__", str(statistic)) for statistic in listed)
        pairs = [
            (n.replace("<lambda>", "statistic"), s) for n, s in zip(names, listed, strict=True)
        ]
    if not pairs:
        raise ValueError("statistics must hold at least one statistic")
    for _, statistic in pairs:
        if not callable(statistic):
            _checks.choice("each of statistics", statistic, [*_BUILT_IN, "correlation"])
    return pairs


@dataclass(frozen=True)
class _Sample:
    """The data and their replicates, each (row, outcome); or each (row,), if of ``classes``."""

    y: np.ndarray
    draws: np.ndarray
    names: list[str]
    classes: np.ndarray | None = None

    def evaluate(self, name: str, statistic: Any) -> dict[str, np.ndarray]:
        """By label, the statistic of the data and then of each replicate."""
        sets, labels = itertools.chain([self.y], self.draws), self.names
        if statistic == "correlation":
            if len(labels) < 2:
                raise ValueError("the statistic 'correlation' needs at least two outcomes")
            pairs = np.triu_indices(len(labels), 1)
            values = [np.corrcoef(self._columns(each))[pairs] for each in sets]
            labels = [", ".join(pair) for pair in itertools.combinations(labels, 2)]
        elif isinstance(statistic, str | ReturnLevel):
            function = _BUILT_IN[statistic] if isinstance(statistic, str) else statistic
            values = [list(map(function, self._columns(each))) for each in sets]
        else:
            flat = self.classes is None and len(labels) == 1
            values = [np.ravel(statistic(np.array(each[:, 0] if flat else each))) for each in sets]
            labels = list(map(str, range(len(values[0]))))
        columns = np.array(values, dtype=float).T
        if len(self.names if isinstance(statistic, str | ReturnLevel) else labels) == 1:
            return {name: columns[0]}
        return {f"{name}[{label}]": column for label, column in zip(labels, columns, strict=True)}

    def _columns(self, values: np.ndarray) -> np.ndarray:
        return values.T if self.classes is None else (self.classes[:, None] == values).astype(float)


def _replicate(source: Any, X: Any, y: Any, given: Any, seed: int) -> _Sample:
    if hasattr(source, "get_params"):
        return _of_estimator(source, Data.read(source, X, y, given), seed)
    if X is not None or given is not None:
        raise TypeError("X and given go only with an estimator as source; pass y by keyword")
    if not hasattr(source, "simulate"):
        return _Sample(*read_draws(y, source), read_numbers(y, "y").names)
    if y is not None:
        raise TypeError("a fitted series brings its own y")
    observed = source.y.to_numpy()
    paths = source.simulate(n_paths=_SERIES_REPLICATES, random_state=seed_for(seed))
    paths[:, np.isnan(observed)] = np.nan
    return _Sample(observed[:, None], paths[..., None], ["y"])


def _of_estimator(estimator: Any, data: Data, seed: int) -> _Sample:
    check_given(estimator, data)
    model = Model(estimator) if is_fitted(estimator) else fit_copy(estimator, data, seed_for(seed))
    if data.classes is None:
        data = data.complete()
        return _Sample(data.target, model.draws(data), data.outcomes)
    classes = np.asarray(model.core.classes_)
    shown, labels = classes[int(len(classes) == 2) :], classes[data.with_classes(classes).target]
    draws = model.call("predict_draws", data).reshape(-1, len(data))
    return _Sample(labels, draws, list(map(str, shown)), shown)
