"""The importance of each variable: how much the score worsens on refitting without it."""

import dataclasses
import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from covary import _checks, _plot
from covary._result import TableResult
from covary._run import RandomState, seed_from
from covary.assessment.data import Data
from covary.assessment.folds import Candidate, Folds, seed_for
from covary.assessment.models import check_given
from covary.assessment.ranking import error_of_mean, rank_range
from covary.assessment.rules import Rule, rule_for


@dataclass(frozen=True, repr=False, eq=False)
class VariableImportance(TableResult):
    """What each variable adds to the others.

    Attributes:
        table: By variable, the most important first. ``score`` is that without it, ``importance``
            the rise over the full model's, and ``se`` the paired standard error over rows.
            ``mc_error`` is the part due to seeds and folds, which leaves its rank anywhere from
            ``best_rank`` to ``worst_rank``.
        score: The full model's score.
        score_name: The score that was used.
        method: How the rows were split.
    """

    table: pd.DataFrame
    score: float
    score_name: str
    method: str

    @property
    def importance(self) -> pd.Series:
        return self.table["importance"]

    def _heading(self) -> str:
        return (
            f"Rise in {self.score_name} without each variable, from {self.score:.4g}; {self.method}"
        )

    def plot(self, ax: Any = None, most: int = 30) -> Any:
        """The ``most`` important variables, with both kinds of error. Returns the axes."""
        rows = self.table.head(_checks.integer("most", most, 1))[::-1]
        ax, at = _plot.axes(ax, (6.0, 1.8 + 0.25 * len(rows))), np.arange(len(rows))
        middle, blue, orange = rows["importance"], _plot.COLOURS[0], _plot.COLOURS[4]
        for column, width, colour, label in [
            ("mc_error", 6, orange, "± 2 Monte Carlo errors"),
            ("se", 1.2, blue, "± 2 standard errors"),
        ]:
            ends = middle - 2 * rows[column], middle + 2 * rows[column]
            ax.hlines(at, *ends, color=colour, linewidth=width, label=label)
        ax.plot(middle, at, "o", color="black", markersize=4)
        ax.axvline(0, color="black", linewidth=0.8)
        ax.set_yticks(at, list(map(_plot.text, rows.index)))
        ax.set(xlabel=f"rise in {_plot.text(self.score_name)} without the variable")
        ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
        return ax


def variable_importance(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    variables: Any = None,
    score: Any = None,
    cv: Any = 5,
    n_repeats: int = 5,
    groups: Any = None,
    sample_weight: Any = None,
    given: Mapping[str, Any] | None = None,
    n_jobs: int | None = None,
    random_state: RandomState = 0,
    progress: bool = True,
) -> VariableImportance:
    """Refits without each variable in turn. The arguments not listed are those of ``skill``.

    Args:
        variables: The columns to try, by name or position; by default all. A dict from a name to
            several columns removes those together.
        n_repeats: Runs with fresh seeds and folds, whose spread gives the Monte Carlo error. They
            stop at two if those agree exactly.
        random_state: Seeds the folds and every refit, in place of the estimator's own seed.
    """
    data = Data.read(estimator, X, y, given, sample_weight)
    check_given(estimator, data)
    rule, folds, seed = rule_for(score, data), Folds(cv, data, groups), seed_from(random_state)
    removed = _column_sets(variables, data)
    candidates = [Candidate(estimator, reseed=True)]
    candidates += [_without(columns, estimator, rule, data) for columns in removed.values()]
    runs: list[np.ndarray] = []
    for repeat in range(_checks.integer("n_repeats", n_repeats, 2, 10_000)):
        runs.append(folds.losses(candidates, rule.losses, seed_for(seed, repeat), n_jobs, progress))
        if repeat == 1 and np.array_equal(runs[0], runs[1], equal_nan=True):
            break
    losses = np.ma.masked_invalid(runs)
    rises = losses[:, 1:] - losses[:, :1]
    mc_error = error_of_mean(np.asarray(np.ma.average(rises, 2, data.shares)))
    tested = losses[:, 0].count(0) > 0
    averager, by_row = folds.averager(tested), np.asarray(rises.mean(0)[:, tested])
    full, importance = (
        averager.mean(np.asarray(losses[:, 0].mean(0)[tested])),
        by_row @ averager.shares,
    )
    columns = {
        "score": full + importance,
        "importance": importance,
        "se": list(map(averager.se, by_row)),
        "mc_error": mc_error,
        **rank_range(importance, mc_error, len(runs) - 1),
    }
    table = pd.DataFrame(columns, pd.Index(list(removed), name="variable", tupleize_cols=False))
    table = table.sort_values("importance", ascending=False, kind="stable")
    return VariableImportance(table, full, rule.name, folds.description)


def _column_sets(variables: Any, data: Data) -> dict[Any, list[int]]:
    if data.X.ndim != 2:
        raise ValueError("X must be a table, but has one axis")
    width = data.X.shape[1]
    named = isinstance(data.X, pd.DataFrame) and not data.X.columns.equals(pd.RangeIndex(width))
    names = list(map(str, data.X.columns)) if named else [f"x{j}" for j in range(width)]
    if len(set(names)) < width:
        raise ValueError("X has more than one column of the same name")

    def find(columns: Any) -> list[int]:
        found = []
        for column in [columns] if np.isscalar(columns) else columns:
            if isinstance(column, str):
                column = names.index(_checks.choice("each of variables", column, names))
            found.append(_checks.integer("each of variables", column, 0, width - 1))
        if not found:
            raise ValueError("variables must name at least one column")
        return found

    if isinstance(variables, Mapping) and variables:
        return {name: find(columns) for name, columns in variables.items()}
    return {names[j]: [j] for j in find(range(width) if variables is None else variables)}


def _without(columns: list[int], estimator: Any, rule: Rule, data: Data) -> Candidate:
    kept = np.setdiff1d(np.arange(data.X.shape[1]), columns)
    if not len(kept) and not data.given:
        return Candidate(rule.reference(data), Data.complete)
    if len(kept) and not _may_cite_columns(estimator):
        return Candidate(estimator, functools.partial(_keep, kept), reseed=True)
    fillers = {} if sparse.issparse(data.X) else {j: _first_present(data.X, j) for j in columns}
    return Candidate(estimator, functools.partial(_flatten, kept, fillers), reseed=True)


def _may_cite_columns(estimator: Any) -> bool:
    """Such as a ColumnTransformer's lists. Then columns keep their places, made constant."""
    return any(
        isinstance(value, list | dict | np.ndarray) and not name.endswith("steps")
        for name, value in estimator.get_params().items()
    )


def _first_present(X: Any, column: int) -> Any:
    values = pd.Series(getattr(X, "iloc", X)[:, column])
    return values.iloc[int(values.notna().to_numpy().argmax())]


def _keep(kept: np.ndarray, data: Data) -> Data:
    return dataclasses.replace(data, X=getattr(data.X, "iloc", data.X)[:, kept])


def _flatten(kept: np.ndarray, fillers: dict[int, Any], data: Data) -> Data:
    if sparse.issparse(data.X):
        mask = np.isin(np.arange(data.X.shape[1]), kept).astype(float)
        return dataclasses.replace(data, X=data.X @ sparse.diags_array(mask))
    X = data.X.copy()
    for column, filler in fillers.items():
        getattr(X, "iloc", X)[:, column] = filler
    return dataclasses.replace(data, X=X)
