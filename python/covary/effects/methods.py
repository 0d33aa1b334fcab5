"""The public functions, and the same as methods of a model."""

import numbers
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from covary import _checks
from covary._input import Schema
from covary._run import Job, n_threads
from covary.effects.dependence import PartialDependence
from covary.effects.grids import Grid
from covary.effects.interaction import Interactions
from covary.effects.sums import TreeSum

# The default points on each axis, for one predictor and for two.
_POINTS = {1: 100, 2: 30}


def partial_dependence(
    model: Any,
    X: Any,
    columns: Any,
    *,
    grid: Any = None,
    level: float = 0.95,
    n_trees: int | None = None,
) -> PartialDependence:
    """The mean prediction over the rows of ``X``, as one predictor or two are set to grid points.

    Args:
        model: A fitted boosting or BART model.
        X: The rows to average over, usually the training rows.
        columns: A predictor's name or position, or a pair of them.
        grid: The number of quantiles to use for a numeric predictor; one predictor's points; or
            a dict of either by predictor.
        level: For BART, the probability inside each point's credible interval.
        n_trees: For boosting, the number of trees, if not the best.
    """
    sums, values = _read(model, X, n_trees)
    schema: Schema = model.schema_
    listed = list(columns) if np.ndim(columns) else [columns]
    positions = [schema.position(column, "columns") for column in listed]
    if len(positions) not in _POINTS or len(set(positions)) < len(positions):
        raise ValueError(f"columns must be one predictor or two different ones, not {columns!r}")
    wanted = _grids_by_column(schema, positions, grid)
    grids = [
        _grid(schema, j, values[:, j], wanted.get(j, _POINTS[len(positions)])) for j in positions
    ]
    return PartialDependence.of(sums, grids, values, level)


def interactions(
    model: Any, X: Any, *, level: float = 0.95, n_trees: int | None = None, max_rows: int = 2000
) -> Interactions:
    """Scores each pair of predictors by how far its partial dependence is from additive.

    The score is the root mean square, over the rows of ``X``, of what is left when the best sum
    of two curves of any shape is taken away. A curved main effect therefore scores nothing.

    Args:
        model: A fitted boosting or BART model.
        X: The rows to average over, usually the training rows.
        level: For BART, the probability inside each score's credible interval.
        n_trees: For boosting, the number of trees, if not the best.
        max_rows: Of more rows than this, a fixed random sample is used.
    """
    sums, values = _read(model, X, n_trees)
    if len(values) > (size := _checks.integer("max_rows", max_rows, 1)):
        values = values[np.random.default_rng(0).choice(len(values), size, False)]
    values = np.asfortranarray(values)
    return Interactions.of(sums, model.schema_, values, level, Job(n_threads(model.n_jobs)))


class TreeEffects:
    """Gives the two functions as methods to an estimator that has ``_tree_sums``."""

    partial_dependence = partial_dependence
    """``covary.partial_dependence`` of this model."""
    interactions = interactions
    """``covary.interactions`` of this model."""


def _read(model: Any, X: Any, n_trees: int | None) -> tuple[list[TreeSum], np.ndarray]:
    if not hasattr(model, "_tree_sums"):
        raise TypeError(
            f"model must be a boosting or BART model of covary, not a {type(model).__name__}"
        )
    model._check_fitted()
    values = model.schema_.encode_in_place(X, "X", type(model).__name__)
    if not len(values):
        raise ValueError("X must have at least one row to average over")
    sums = model._tree_sums()
    if n_trees is None:
        return sums, values
    if sums[0].n_trees is None:
        raise ValueError("n_trees is for boosted models: BART uses all its trees")
    count = _checks.integer("n_trees", n_trees, 0, sums[0].ensemble.n_trees)
    return [replace(one, n_trees=count) for one in sums], values


def _grids_by_column(schema: Schema, positions: list[int], grid: Any) -> dict[int, Any]:
    if not isinstance(grid, Mapping):
        if len(positions) > 1 and not isinstance(grid, numbers.Real | None):
            raise TypeError("grid must be a number of points or a dict, for a pair of predictors")
        return {} if grid is None else dict.fromkeys(positions, grid)
    wanted = {schema.position(column, "grid"): points for column, points in grid.items()}
    if stray := wanted.keys() - positions:
        raise ValueError(f"grid names {schema.names[stray.pop()]!r}, which is not in columns")
    return wanted


def _grid(schema: Schema, column: int, values: np.ndarray, wanted: Any) -> Grid:
    if isinstance(wanted, numbers.Real):
        return Grid.spanning(schema, column, values, _checks.integer("grid", wanted, 2, 100_000))
    return Grid.given(schema, column, wanted)
