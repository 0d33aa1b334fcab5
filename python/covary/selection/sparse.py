"""Decoupled shrinkage and selection (Hahn and Carvalho 2015)."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg.lapack import dposv
from scipy.special import chdtri

from covary import _checks, _tables
from covary._core import summary
from covary._posterior import quantiles
from covary._result import TableResult
from covary._run import Job
from covary.selection import report
from covary.selection.additive import LinearSummary, summarise
from covary.selection.design import Design
from covary.selection.fit import Variables, read_inputs
from covary.selection.spread import share

# Gives the full projection unique coefficients where columns are collinear or outnumber the rows.
_RIDGE = 1e-8


@dataclass(frozen=True, repr=False, eq=False)
class SparseSummary(TableResult):
    """Ever larger linear summaries of a posterior, and the smallest that is good enough.

    Attributes:
        selected: The variables of that summary, in the order in which they entered.
        table: One row for each size: the ``variable`` that entered, the summary's ``r2``, and the
            ``loss`` of fit from using it in place of the model, each with its interval.
        r2_draws: (draw, size from 1): the share of each draw that its projection explains.
        loss_draws: (draw, size from 1): how much the root mean square error of prediction rises.
        level: The probability inside intervals.
    """

    selected: list[str]
    table: pd.DataFrame
    r2_draws: np.ndarray
    loss_draws: np.ndarray
    level: float
    _design: Design = field(repr=False)
    _order: list[int] = field(repr=False)

    def summary(self, n_variables: int | None = None) -> LinearSummary:
        """The effects of the selected variables, or of the path's first ``n_variables``."""
        size = len(self.selected) if n_variables is None else n_variables
        size = _checks.integer("n_variables", size, 0, len(self._order))
        return LinearSummary(*summarise(self._design, self._order[:size], self.level)[0])

    def _heading(self) -> str:
        return f"Sparse summary: selected {report.listed(self.selected) or 'no variable'}"

    def plot(self, ax: Any = None, most: int = 30) -> Any:
        """The loss of fit over the first ``most`` steps, from the top down. Returns the axes."""
        table = self.table.iloc[: _checks.integer("most", most, 1)]
        ax = report.plot_rows(ax, list(table["variable"]), table["loss"], table, "loss_")
        report.mark_selected(ax, len(self.selected), len(table))
        ax.set(xlabel="loss of fit (rise in root mean square error)", ylabel="variable added")
        ax.set_xlim(left=0)
        ax.legend(loc="best")
        return ax


def sparse_summary(
    X: Any,
    fit: Any,
    *,
    noise_sd: Any = 0.0,
    variables: Variables = None,
    outcome: str | int | None = None,
    level: float = 0.9,
) -> SparseSummary:
    """Finds a sparse linear summary of a posterior, whatever the prior was.

    Variables enter in the order of an adaptive lasso on the posterior mean. The smallest summary
    is selected whose distance from the full linear one lies within the posterior's uncertainty.

    Args:
        X: Predictors, at the rows that the summary should describe.
        fit: A Bayesian model or its draws, as for ``select_variables``.
        noise_sd: The outcome's residual standard deviation: a number, or one for each draw. With
            it, the loss is the excess error in predicting outcomes; without it, the distance from
            the mean function. It does not affect what is selected.
        variables: The columns to choose among, if not all.
        outcome: Which outcome to summarise, if there are several.
        level: The probability inside intervals.
    """
    level = _checks.number("level", level, 0, 1)
    schema, values, source = read_inputs(X, fit, variables)
    if source.n_draws < 2:
        raise ValueError("fit must be a Bayesian model or posterior draws, not fitted values")
    if len(values) < 3:
        raise ValueError(f"X needs at least 3 rows, but has {len(values)}")
    noise = _read_noise(noise_sd, source.n_draws)
    design = Design.of(schema, values, source.only(outcome), df=1)
    order = _entry_order(design)
    nested = _Nested.of(design, order)
    r2 = share(nested.explained[1:], design.totals).T
    loss = (np.sqrt(nested.errors[1:] / design.n_rows + noise**2) - noise).T
    names = [schema.names[j] for j in order]
    columns = {"r2": r2.mean(0), **report.intervals(r2, level, "r2_")}
    columns |= {"loss": loss.mean(0), **report.intervals(loss, level, "loss_")}
    table = _tables.of(columns, pd.RangeIndex(1, len(order) + 1, name="size"))
    table.insert(0, "variable", names)
    selected = names[: nested.enough(design, level)]
    return SparseSummary(selected, table, r2, loss, level, design, order)


def _read_noise(noise_sd: Any, n_draws: int) -> np.ndarray:
    noise = np.ravel(noise_sd)
    valid = noise.dtype.kind in "iuf" and bool(np.all(np.isfinite(noise) & (noise >= 0)))
    if not valid or len(noise) not in (1, n_draws):
        raise ValueError(f"noise_sd must be one non-negative number, or {n_draws}: one a draw")
    return noise


def _entry_order(design: Design) -> list[int]:
    """Variables in the order in which the lasso first uses any of their columns."""
    cross = design.cross.mean(1)
    cross = cross / (np.abs(cross).max() or 1)
    ridged = design.gram + _RIDGE * np.eye(len(cross))
    weights = np.abs(dposv(ridged.T, cross, overwrite_a=True)[1])
    weights /= weights.max() or 1
    gram, n_steps = design.gram * weights * weights[:, None], min(len(cross), design.n_rows)
    steps = summary.entry_steps(Job(), gram.T, cross * weights, n_steps)
    starts = [span[0] for span in design.spans]
    ranks = (-np.maximum.reduceat(weights, starts), np.minimum.reduceat(steps, starts))
    return np.lexsort(ranks).tolist()


@dataclass(frozen=True)
class _Nested:
    """Sums of squares along the path. The first axis is the size, from 0.

    Attributes:
        widths: The number of coefficients.
        explained: What each draw's own projection explains of it.
        errors: What the posterior mean's projection misses of each draw.
        captured: What that projection explains of the posterior mean.
    """

    widths: np.ndarray
    explained: np.ndarray
    errors: np.ndarray
    captured: np.ndarray

    @classmethod
    def of(cls, design: Design, order: list[int]) -> "_Nested":
        projection = design.project(order)
        is_kept = np.zeros(len(design.gram), int)
        is_kept[projection.columns] = 1
        widths = np.zeros(len(order) + 1, int)
        widths[1:] = np.add.reduceat(is_kept, [span[0] for span in design.spans])[order].cumsum()

        def by_size(terms: np.ndarray) -> np.ndarray:
            sums = np.zeros((len(terms) + 1, *terms.shape[1:]))
            # Whole rows add many times faster than cumsum does along the first axis.
            for k, term in enumerate(terms):
                sums[k + 1] = sums[k] + term
            return sums[widths]

        scores = projection.scores
        mean = scores.mean(1, keepdims=True)
        levels = design.n_rows * (design.means - design.means.mean()) ** 2
        errors = design.totals + levels - by_size(mean * (2 * scores - mean))
        return cls(widths, by_size(scores**2), np.maximum(errors, 0), by_size(mean[:, 0] ** 2))

    def enough(self, design: Design, level: float) -> int:
        """The smallest size that gives up no more than the draws differ from their mean.

        Irrelevant columns also pick up some of a fit's non-linear part by chance, which is allowed
        for as residual variance is in a regression.
        """
        full, dropped = self.captured[-1], self.widths[-1] - self.widths
        nonlinear = max(design.totals.mean() - design.doubts.mean() - full, 0)
        variance = nonlinear / max(design.n_rows - 1 - self.widths[-1], 1)
        chance = variance * chdtri(np.maximum(dropped, 1), 1 - level)
        allowed = quantiles(design.doubts[None], [level])[0] + chance + 1e-12 * full
        return int(np.argmax(full - self.captured <= allowed))
