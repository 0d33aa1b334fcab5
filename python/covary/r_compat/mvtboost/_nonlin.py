"""mvtboost's three measures of departure from additivity."""

import itertools
from typing import Any

import numpy as np
import pandas as pd

from covary import _checks
from covary.effects import TreeSum
from covary.effects.grids import Grid
from covary.r_compat._mirror import mirror
from covary.r_compat._result import RList
from covary.r_compat.mvtboost._result import Mvtb, fitted


@mirror("mvtboost", "mvtb.nonlin")
def mvtb_nonlin(
    object: Mvtb,
    Y: Any,
    X: Any,
    n_trees: int | None = None,
    detect: str = "grid",
    scale: bool = True,
) -> RList:
    """By outcome, a table of all pairs (``nonlin_full``) and its largest cells (``rank_list``).

    "grid" also scores curved main effects; ``covary.interactions`` does not.
    """
    fit = fitted(object)
    count, (values, _) = fit._count(n_trees), fit._read(Y, X)
    _checks.choice("detect", detect, ("grid", "influence", "lm"))
    _checks.flag("scale", scale)
    outcomes, columns = range(len(fit.ynames)), range(values.shape[1])
    if detect == "influence":
        tables = [_by_influence(fit, k, count, scale) for k in outcomes]
    elif detect == "grid":
        grids = [fit._grid(j) for j in columns]
        tables = [_by_grid(fit, k, count, grids) for k in outcomes]
    else:
        grids, row = [fit._grid(j, 20, values) for j in columns], _typical_row(fit, values)
        tables = [_twisted(fit, k, count, grids, row) for k in outcomes]
    return RList(
        {name: _ranked(table, fit.xnames) for name, table in zip(fit.ynames, tables, strict=True)}
    )


def _by_influence(fit: Mvtb, outcome: int, n_trees: int, scale: bool) -> np.ndarray:
    """The gains of later splits on each column (across), in trees rooted on each column (down)."""
    trees, columns, gains = fit._models[outcome].splits(n_trees)
    roots = np.searchsorted(trees, trees)
    later = roots < np.arange(len(trees))
    table = np.zeros((len(fit.xnames), len(fit.xnames)))
    np.add.at(table, (columns[roots[later]], columns[later]), gains[later])
    return 100 * table / table.sum() if scale and table.any() else table


def _by_grid(fit: Mvtb, outcome: int, n_trees: int, grids: list[Grid]) -> np.ndarray:
    """1000 times the mean squared residual of each pair's dependence from a linear model."""
    trees, weights = fit._sum(outcome, n_trees), fit._models[outcome].leaf_weights
    bends = np.zeros(len(grids))
    for j in np.unique(fit._models[outcome].splits(n_trees)[1]):
        bends[j] = _bend(_dependence(trees, weights, grids[j]), grids[j])
    # The dependence on two predictors that share no tree is the sum of their own.
    table = np.triu(bends[:, None] + bends, 1)
    for i, j in _pairs_in_a_tree(fit, outcome, n_trees):
        surface = _dependence(trees, weights, grids[i], grids[j])
        table[i, j] = (
            _twist(surface) + _bend(surface.mean(1), grids[i]) + _bend(surface.mean(0), grids[j])
        )
    return 1000 * table


def _twisted(
    fit: Mvtb, outcome: int, n_trees: int, grids: list[Grid], row: np.ndarray
) -> np.ndarray:
    """The same for predictions at a typical row, from a model that takes both as factors."""
    trees, table = fit._sum(outcome, n_trees), np.zeros((len(grids), len(grids)))
    for i, j in _pairs_in_a_tree(fit, outcome, n_trees):
        table[i, j] = _twist(_dependence(trees, row, grids[i], grids[j]))
    return np.round(1000 * table, 2)


def _pairs_in_a_tree(fit: Mvtb, outcome: int, n_trees: int) -> set[tuple[int, int]]:
    trees, columns, _ = fit._models[outcome].splits(n_trees)
    groups = itertools.groupby(
        zip(trees.tolist(), columns.tolist(), strict=True), lambda split: split[0]
    )
    used = {frozenset(column for _, column in splits) for _, splits in groups}
    return {pair for together in used for pair in itertools.combinations(sorted(together), 2)}


def _dependence(trees: TreeSum, background: np.ndarray, *grids: Grid) -> np.ndarray:
    return trees.on_grid([(grid.column, grid.codes) for grid in grids], background)[0, 0]


def _twist(surface: np.ndarray) -> float:
    """The mean square left by row and column effects."""
    centred = surface - surface.mean(axis=0)
    return float(np.mean((centred - centred.mean(axis=1, keepdims=True)) ** 2))


def _bend(curve: np.ndarray, grid: Grid) -> float:
    """The mean square left by a straight line over even steps; a factor leaves nothing."""
    if grid.discrete or len(curve) < 2:
        return 0.0
    steps, centred = np.linspace(-1, 1, len(curve)), curve - curve.mean()
    return float(np.mean((centred - steps * (steps @ centred) / (steps @ steps)) ** 2))


def _typical_row(fit: Mvtb, X: np.ndarray) -> np.ndarray:
    """Each predictor's mean, or its commonest level."""
    row = np.full((1, X.shape[1]), np.nan, order="F")
    for j, levels in enumerate(fit._schema.levels):
        if len(seen := X[~np.isnan(X[:, j]), j]):
            row[0, j] = seen.mean() if levels is None else np.bincount(seen.astype(int)).argmax()
    return row


def _ranked(table: np.ndarray, names: pd.Series) -> RList:
    sizes, labels = table.ravel(order="F"), names.to_numpy()
    top = np.argsort(sizes, kind="stable")[::-1][: max(2, round(table.size / 20))]
    columns, rows = np.divmod(top, len(table))
    ranks = {
        "var1_index": columns + 1,
        "var1_names": labels[columns],
        "var2_index": rows + 1,
        "var2_names": labels[rows],
        "nonlin_size": sizes[top],
    }
    return RList(
        rank_list=pd.DataFrame(ranks, pd.RangeIndex(1, len(top) + 1)),
        nonlin_full=pd.DataFrame(table, labels, labels),
    )
