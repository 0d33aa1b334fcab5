"""R's nonlinvarsel: variable selection by fitting a big tree to a model's fit.

These score trees in sample, as the original does, which can rank noise above real predictors.
``covary.select_variables`` scores held-out rows.
"""

import builtins
from typing import Any

import numpy as np
import pandas as pd

from covary import _checks
from covary._input import read_table, read_vector
from covary._run import Job, n_threads
from covary.r_compat._generics import Generic, plot
from covary.r_compat._mirror import mirror
from covary.r_compat._result import RList
from covary.selection import report, search
from covary.selection.selected import step_labels
from covary.selection.surrogate import InSample, Predictors

__all__ = ["plot", "print", "vsa", "vsb", "vsf"]

print = Generic("print", first="x")


class VarSel(RList):
    """The result of a search.

    Attributes:
        R2: The in-sample R² of the best subset of each size from 1.
        xnames: The columns' names, indexed from 1.
        vrank: ``varorder`` lists every column's index, in the order of entry and then in the
            table's order. ``rank`` is each column's place there; those that never enter tie last.
        subsets: The indices of the best subset of each size.
    """

    def __repr__(self) -> str:
        return self.vrank.rank.to_string()


def _run(name: str, method: search.Search, X: Any, fhat: Any, pMax: Any) -> VarSel:
    schema, values = read_table(X)
    n_rows, n_columns = values.shape
    fit = read_vector(fhat, "fhat", n_rows)
    if np.ptp(fit) == 0:
        raise ValueError("fhat is constant, so it has no variance to explain")
    size = n_columns if pMax is None else min(n_columns, _checks.integer("pMax", pMax, 1))
    if method is search.all_subsets:
        search.check_subsets(n_columns, size, "pMax")
    job = Job(n_threads(-1))
    scorer = InSample(Predictors(values, schema.n_levels, job.n_threads), fit[:, None], job)
    subsets, scores = [], []
    for subset, score in method(scorer, size):
        subsets.append(subset)
        scores.append(score)
        builtins.print(f"in {name}, on iteration:  {len(scores)} ")
    names = schema.names if schema.named else [f"x{j + 1}" for j in range(n_columns)]
    return _result(search.Path(subsets, scores, [], size), names)


def _result(path: search.Path, names: list[str]) -> VarSel:
    entered = path.order()
    ranks = np.full(len(names), len(entered) + 1)
    ranks[entered] = np.arange(1, len(entered) + 1)
    return VarSel(
        R2=np.array(path.scores),
        xnames=pd.Series(names, index=range(1, len(names) + 1)),
        vrank=RList(varorder=np.argsort(ranks, kind="stable") + 1, rank=pd.Series(ranks, names)),
        subsets=[np.array(subset) + 1 for subset in path.subsets],
    )


@mirror("nonlinvarsel")
def vsf(X: Any, fhat: Any, pMax: int | None = None) -> VarSel:
    """Forward search for up to ``pMax`` columns, by default all."""
    return _run("vsf", search.forward, X, fhat, pMax)


@mirror("nonlinvarsel")
def vsb(X: Any, fhat: Any, pMax: int | None = None) -> VarSel:
    """Backward search. The result starts from the last column left, so it reads as ``vsf``'s."""
    return _run("vsb", search.backward, X, fhat, pMax)


@mirror("nonlinvarsel")
def vsa(X: Any, fhat: Any, pMax: int | None = None) -> VarSel:
    """Search of all subsets of up to ``pMax`` columns; at most 65,536 subsets."""
    return _run("vsa", search.all_subsets, X, fhat, pMax)


@print.register(VarSel)
@mirror("nonlinvarsel", "print")
def print_varsel(x: VarSel) -> pd.Series:
    """Prints and returns each variable's rank, which Python's own ``print`` cannot return."""
    builtins.print(x)
    return x.vrank.rank.copy()


@plot.register(VarSel)
@mirror("nonlinvarsel", "plot")
def plot_varsel(x: VarSel, *, ax: Any = None) -> Any:
    """R² as variables enter, from the top down. Returns the axes."""
    labels = step_labels([list(x.xnames[subset]) for subset in x.subsets])
    ax = report.plot_rows(ax, labels, x.R2, pd.DataFrame())
    ax.set(xlabel="share of the fit's variance explained (in-sample R²)", ylabel="variable added")
    return ax
