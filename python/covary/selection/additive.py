"""Linear and additive summaries of a posterior (Woody, Carvalho and Murray 2021)."""

import functools
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from covary import _checks, _plot, _tables
from covary._input import Schema
from covary._result import TableResult
from covary.selection import report
from covary.selection.design import Curve, Design, Projection, Term, basis_at
from covary.selection.fit import Variables, read_inputs

_GRID = 100
_MOST_PANELS = 12
_MOST_TICKS = 16


@dataclass(frozen=True, repr=False, eq=False)
class LinearSummary(TableResult):
    """The best linear approximation to each posterior draw.

    Attributes:
        table: Each average partial ``effect`` with its credible interval: per unit of a numeric
            column, and against the first level of a categorical one.
        effect_draws: Those effects, with one row for each draw.
        r2_draws: The share of each draw's variance that the summary explains.
        aliased: Effects that cannot be told from those of earlier columns, and are left out.
        level: The probability inside intervals.
    """

    table: pd.DataFrame
    effect_draws: pd.DataFrame
    r2_draws: np.ndarray
    aliased: list[str]
    level: float

    @property
    def r2(self) -> float:
        """The posterior mean of the summary's R²."""
        return float(self.r2_draws.mean())

    def _heading(self) -> str:
        kind = type(self).__name__.removesuffix("Summary")
        lines = [f"{kind} summary: R² {report.in_words(self.r2_draws, self.level)}"]
        if self.aliased:
            lines.append(f"Left out, as others determine them: {report.listed(self.aliased)}")
        return "\n".join(lines)

    def plot(self, ax: Any = None) -> Any:
        """The effects and their intervals. Returns the axes."""
        ax = report.plot_rows(ax, list(self.table.index), self.table["effect"], self.table)
        ax.axvline(0, color="0.4", linewidth=0.8)
        ax.set(xlabel="average partial effect", ylabel="variable")
        return ax


@dataclass(frozen=True, repr=False, eq=False)
class AdditiveSummary(LinearSummary):
    """The best sum of smooth curves for each draw. A numeric column's effect is its mean slope."""

    _projection: Projection = field(repr=False)
    _kinds: list[str] = field(repr=False)

    @functools.cached_property
    def curves(self) -> dict[str, pd.DataFrame]:
        """Each variable's centred contribution, as ``effect`` and its interval, by its values."""
        design, coefficients = self._projection.design, self._projection.coefficients()
        return {
            term.name: _curve(term, kind, coefficients[:, span], self.level)
            for term, kind, span in zip(design.terms, self._kinds, design.spans, strict=True)
        }

    def __getstate__(self) -> dict[str, Any]:
        """The curves, in place of the far larger projection that they come from."""
        state = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        return state | {"curves": self.curves}

    def plot(self, ax: Any = None, variables: Variables = None) -> Any:
        """One panel for each curve, by default the twelve that vary most. Returns the figure.

        With ``ax``, draws one variable there and returns it.
        """
        if variables is None:
            ranked = sorted(self.curves, key=lambda name: -np.ptp(self.curves[name]["effect"]))
            names = [name for name in self.curves if name in ranked[: 1 if ax else _MOST_PANELS]]
        else:
            given = [variables] if isinstance(variables, str) else variables
            names = [str(_checks.choice("variables", name, self.curves)) for name in given]
        if ax is not None and len(names) != 1:
            raise ValueError("ax holds one curve, so variables must name one column")
        panels = [ax] if ax else _plot.panels(len(names), size=(3.4, 2.7))
        for panel, name in zip(panels, names, strict=True):
            _plot_curve(panel, name, self.curves[name])
            if panel is not panels[0]:
                panel.sharey(panels[0])
                panel.autoscale(axis="y")
        return ax or panels[0].figure


def _plot_curve(ax: Any, name: str, curve: pd.DataFrame) -> None:
    ends = [curve[end] for end in ("lower", "upper") if end in curve]
    if curve.index.dtype.kind in "fM":
        if ends:
            ax.fill_between(curve.index, *ends, color=_plot.COLOURS[5], alpha=0.5, linewidth=0)
        ax.plot(curve.index, curve["effect"], color=_plot.COLOURS[0])
    else:
        places = np.arange(len(curve))
        if ends:
            ax.vlines(places, *ends, color=_plot.COLOURS[5], linewidth=3)
        ax.plot(places, curve["effect"], "o", color=_plot.COLOURS[0])
        step = -(-len(curve) // _MOST_TICKS)
        ax.set_xticks(places[::step], map(_plot.text, curve.index[::step]))
    if curve.index.dtype.kind != "f":
        _plot.pyplot().setp(ax.get_xticklabels(), fontsize=8, **_plot.SLANTED)
    ax.set(xlabel=_plot.text(name), ylabel="contribution to the fit")


def linear_summary(
    X: Any,
    fit: Any,
    *,
    variables: Variables = None,
    outcome: str | int | None = None,
    level: float = 0.95,
) -> LinearSummary:
    """Projects every posterior draw onto a linear function of the predictors.

    Args:
        X: Predictors, at the rows that the summary should describe.
        fit: A model, its values or its draws, as for ``select_variables``. Values alone give
            no intervals.
        variables: The columns to use, if not all.
        outcome: Which outcome to summarise, if there are several.
        level: The probability inside intervals.
    """
    _, design = _design(X, fit, variables, outcome, level, df=1)
    return LinearSummary(*summarise(design, list(range(len(design.terms))), level)[0])


def additive_summary(
    X: Any,
    fit: Any,
    *,
    df: int = 5,
    variables: Variables = None,
    outcome: str | int | None = None,
    level: float = 0.95,
) -> AdditiveSummary:
    """Projects every posterior draw onto a sum of one natural cubic spline for each predictor.

    ``df`` is each spline's degrees of freedom. The other arguments are ``linear_summary``'s.
    """
    schema, design = _design(X, fit, variables, outcome, level, _checks.integer("df", df, 1, 100))
    fields, projection = summarise(design, list(range(len(design.terms))), level)
    return AdditiveSummary(*fields, projection, list(schema.kinds))


def _design(
    X: Any, fit: Any, variables: Variables, outcome: str | int | None, level: float, df: int
) -> tuple[Schema, Design]:
    _checks.number("level", level, 0, 1)
    schema, values, source = read_inputs(X, fit, variables)
    design = Design.of(schema, values, source.only(outcome), df)
    if (width := np.count_nonzero(design.gram.diagonal())) >= design.n_rows or design.n_rows < 2:
        raise ValueError(
            f"X has {design.n_rows} rows, too few for {width + 1} coefficients: give more rows, "
            "choose columns with variables, or use sparse_summary"
        )
    return schema, design


Fields = tuple[pd.DataFrame, pd.DataFrame, np.ndarray, list[str], float]


def summarise(design: Design, variables: list[int], level: float) -> tuple[Fields, Projection]:
    """The fields of a ``LinearSummary`` on these variables, and the projection behind them."""
    projection = design.project(variables)
    names = [name for j in variables for name in design.effects[j][0]]
    weights, first = np.zeros((len(design.gram), len(names))), 0
    for j in variables:
        top, part = design.spans[j][0], design.effects[j][1].T
        weights[top : top + len(part), first : first + part.shape[1]] = part
        first += part.shape[1]
    left_out = design.gram.diagonal() > 0
    left_out[projection.columns] = False
    is_aliased = np.asarray(weights[left_out].any(axis=0))
    aliased = list(compress(names, is_aliased))
    index = pd.Index(list(compress(names, ~is_aliased)))
    draws = projection.combined(weights[:, ~is_aliased])
    table = _tables.of(report.estimates("effect", draws, level), index)
    effect_draws = pd.DataFrame(draws, columns=index.view(), copy=False)
    return (table, effect_draws, projection.r2(), aliased, level), projection


def _curve(term: Term, kind: str, coefficients: np.ndarray, level: float) -> pd.DataFrame:
    if isinstance(term, Curve):
        low, high = (term.knots[0], term.knots[-1]) if term.knots else (0.0, 0.0)
        grid = np.linspace(low, high, _GRID if high > low else 1)
        index = pd.to_datetime(grid, unit="s") if kind == "time" else pd.Index(grid)
    else:
        grid, index = np.array(term.codes, float), pd.Index(term.labels)
    draws = (basis_at(term, grid) @ coefficients.T).T
    return _tables.of(report.estimates("effect", draws, level), index.rename(term.name))
