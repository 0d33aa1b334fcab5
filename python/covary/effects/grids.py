"""The values that a predictor is set to."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from covary._input import Schema

_TAIL = 0.005


@dataclass(frozen=True)
class Grid:
    """Points of one predictor, as the kernel codes them and as the user knows them."""

    column: int
    codes: np.ndarray
    labels: pd.Index
    discrete: bool

    @classmethod
    def of_codes(cls, schema: Schema, column: int, codes: np.ndarray) -> "Grid":
        codes = np.ascontiguousarray(codes, dtype=float)
        kind, levels = schema.kinds[column], schema.levels[column]
        labels: Any = codes
        if levels is not None:
            labels = [None if np.isnan(code) else levels[int(code)] for code in codes]
        elif kind != "number":
            labels = (pd.to_datetime if kind == "time" else pd.to_timedelta)(codes, unit="s")
        return cls(column, codes, pd.Index(labels, name=schema.names[column]), levels is not None)

    @classmethod
    def given(cls, schema: Schema, column: int, points: Any) -> "Grid":
        if np.ndim(points) != 1 or not len(points):
            raise ValueError(f"grid must list at least one value of {schema.names[column]!r}")
        alone = Schema(
            [schema.names[column]], True, [schema.kinds[column]], [schema.levels[column]]
        )
        codes = alone.encode(pd.DataFrame({alone.names[0]: list(points)}), "grid")
        return cls.of_codes(schema, column, codes[:, 0])

    @classmethod
    def spanning(cls, schema: Schema, column: int, values: np.ndarray, size: int) -> "Grid":
        """Every level or value that occurs or, of over ``size`` numbers, so many quantiles."""
        ordered = np.sort(values)
        observed = ordered[: np.searchsorted(ordered, np.nan)]
        if not len(observed):
            raise ValueError(
                f"column {schema.names[column]!r} of X has no value to make a grid from"
            )
        is_new = np.append(True, observed[1:] != observed[:-1])
        if schema.levels[column] is None and np.count_nonzero(is_new) > size:
            shares = np.linspace(_TAIL, 1 - _TAIL, size)
            points = np.unique(observed[(shares * len(observed)).astype(int)])
        else:
            points = observed[is_new]
        return cls.of_codes(schema, column, points)


def cells(values: np.ndarray, unordered: bool, size: int) -> tuple[np.ndarray, np.ndarray]:
    """A column in about ``size`` cells: a value for each, and each row's cell.

    Missing values have a cell. Numbers are grouped by rank, and a cell's value is its median. Of
    too many levels the commonest are kept, and the other rows get a cell that is off the grid.
    """
    points, of_row, counts = np.unique(values, return_inverse=True, return_counts=True)
    if unordered:
        order = np.argsort(-counts, kind="stable")
        points, of_row = points[order[: 4 * size]], np.argsort(order)[of_row]
    elif len(points) > size:
        middles = np.cumsum(counts) - counts / 2
        shares = np.where(np.isnan(points), size, middles * size // len(values))
        _, starts, groups = np.unique(shares, return_index=True, return_inverse=True)
        ends = np.cumsum(np.add.reduceat(counts, starts))
        centres = ends - np.diff(ends, prepend=0) / 2
        points, of_row = points[np.searchsorted(np.cumsum(counts), centres)], groups[of_row]
    return points, of_row.astype(np.uint32)
