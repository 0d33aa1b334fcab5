"""How much better a model scores than a reference."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from covary import _plot, _tables
from covary._result import TableResult
from covary._run import RandomState, seed_from
from covary.assessment.data import Data
from covary.assessment.folds import Averager, Candidate, Folds
from covary.assessment.models import check_given
from covary.assessment.rules import DensityRule, rule_for


@dataclass(frozen=True, repr=False, eq=False)
class Skill(TableResult):
    """A model's score beside a reference's, on the same rows.

    Attributes:
        table: The ``estimate``, ``se`` and 95% interval of the model's score, the reference's,
            their difference and the skill.
        losses: Each tested row's score under the model and under the reference.
        score_name: The score that was used.
        method: How the rows were split.
    """

    table: pd.DataFrame
    losses: pd.DataFrame
    score_name: str
    method: str

    def _cell(self, row: str, column: str = "estimate") -> float:
        return float(self.table.at[row, column])  # type: ignore[arg-type]

    @property
    def skill(self) -> float:
        """1 − score / reference score: 1 is perfect, and 0 no better than the reference."""
        return self._cell("skill")

    @property
    def se(self) -> float:
        """The paired standard error of ``skill``."""
        return self._cell("skill", "se")

    @property
    def score(self) -> float:
        return self._cell("model")

    @property
    def reference_score(self) -> float:
        return self._cell("reference")

    @property
    def difference(self) -> float:
        """The reference's score less the model's."""
        return self._cell("difference")

    @property
    def difference_se(self) -> float:
        return self._cell("difference", "se")

    def _heading(self) -> str:
        return (
            f"Skill {self.skill:.3f} (se {self.se:.3f}) by {self.score_name} "
            f"on {len(self.losses):,} rows, {self.method}"
        )

    def plot(self, ax: Any = None) -> Any:
        """Both scores and their paired difference, with 95% intervals. Returns the axes."""
        ax, rows = _plot.axes(ax, (6.0, 2.6)), self.table.drop("skill")[::-1]
        half = rows["upper"] - rows["estimate"]
        ax.errorbar(rows["estimate"], rows.index, xerr=half, fmt="o", color=_plot.COLOURS[0])
        ax.axvline(0, color="black", linewidth=0.8)
        ax.margins(y=0.25)
        title = f"skill {self.skill:.3f} (se {self.se:.3f}), {self.method}"
        ax.set(xlabel=f"{_plot.text(self.score_name)}, with 95% interval", title=title)
        return ax


def skill(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    score: Any = None,
    reference: Any = None,
    cv: Any = 10,
    groups: Any = None,
    sample_weight: Any = None,
    given: Mapping[str, Any] | None = None,
    n_jobs: int | None = None,
    random_state: RandomState = 0,
    progress: bool = True,
) -> Skill:
    """The gain of a model over a reference, with a paired standard error. Copies are refitted.

    Args:
        estimator: Any covary or scikit-learn estimator.
        X: The predictors.
        y: The outcome, or several.
        score: For a classifier "brier" (the default), "log", "decision" or a ``Decision``. For a
            regressor "squared_error" (the default) or "absolute_error" and, if it has draws, "log",
            "crps", "energy" or "variogram". Or ``score(y, prediction)``, giving each row's loss.
        reference: The estimator to beat; by default the best that uses no predictors.
        cv: A number of shuffled folds, "loo", "in_sample", a scikit-learn splitter, or a list of
            (train, test) rows.
        groups: A label for each row. Folds and the standard error keep a group together.
        sample_weight: Passed to ``fit``, and weighs each row's score.
        given: Other inputs with one value a row, such as ``{"treatment": z}``. Each is passed by
            keyword to ``fit`` and to the predictions.
        n_jobs: The refits to run at once, through joblib.
        random_state: Seeds the folds, and any estimator that has no seed.
        progress: Show a progress bar on a long run.
    """
    data = Data.read(estimator, X, y, given, sample_weight)
    check_given(estimator, data)
    rule, folds = rule_for(score, data), Folds(cv, data, groups)
    plain = Candidate(rule.reference(data), Data.complete)
    candidates = [Candidate(estimator), plain if reference is None else Candidate(reference)]
    losses = folds.losses(candidates, rule.losses, seed_from(random_state), n_jobs, progress)
    tested = ~np.isnan(losses[0])
    mine, theirs = losses.compress(tested, axis=1)
    averager = folds.averager(tested)
    rows = {"model": mine, "reference": theirs, "difference": theirs - mine}
    estimates = {name: (averager.mean(row), averager.se(row)) for name, row in rows.items()}
    if isinstance(rule, DensityRule):
        estimates["skill"] = _density_skill(*estimates["difference"])
    else:
        estimates["skill"] = _ratio_skill(mine, theirs, averager)
    estimate, se = np.array(list(estimates.values())).T
    half = averager.quantile * se
    columns = {"estimate": estimate, "se": se, "lower": estimate - half, "upper": estimate + half}
    table = _tables.of(columns, _tables.labels(list(estimates)))
    each = _tables.of({"model": mine, "reference": theirs}, data.index[tested])
    return Skill(table, each, rule.name, folds.description)


def _ratio_skill(mine: np.ndarray, theirs: np.ndarray, averager: Averager) -> tuple[float, float]:
    if (base := averager.mean(theirs)) <= 0:
        raise ValueError(
            "skill is a fraction of the reference's score, which must be positive but is "
            f"{base:g}: y may be constant"
        )
    ratio = averager.mean(mine) / base
    return 1 - ratio, averager.se(mine - ratio * theirs) / base


def _density_skill(difference: float, se: float) -> tuple[float, float]:
    """A log density has no zero, so a ratio would depend on y's units.

    This form does not, and for normal errors is the skill by squared error.
    """
    unexplained = float(np.exp(-2 * difference))
    return 1 - unexplained, 2 * unexplained * se
