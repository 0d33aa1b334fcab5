"""The rows of a table that are most like given ones."""

from typing import Any

import numpy as np
import pandas as pd

from covary import _checks
from covary._core import rank as kernel
from covary._input import Schema, as_frame, read_table_in_place
from covary._input.columns import is_vector
from covary._input.tables import contiguous
from covary._run import Job, n_threads
from covary.measures.scaling import UNSCALED, ranges, scaling


def nearest_rows(
    table: Any,
    rows: Any = None,
    *,
    new: Any = None,
    k: int = 5,
    scale: str | None = "minmax",
    n_jobs: int | None = -1,
) -> pd.DataFrame:
    """The ``k`` rows of a table that lie nearest to each of its own rows, or to each new row.

    Distance is Euclidean on the scaled columns, and two different categories are 1 apart. Columns
    that either row lacks are left out, and the sum of squares is scaled up to match. Constant
    columns play no part.

    Args:
        table: The rows to search. They are known by pandas' index, or else by position.
        rows: One of those rows or a list of them; by default, all. No row is its own neighbour.
        new: Instead of ``rows``, another table with the same columns.
        k: The neighbours for each row, if there are so many.
        scale: "minmax" puts each column of ``table`` on [0, 1], "standard" gives it mean 0 and
            standard deviation 1, and None leaves it as it is.
        n_jobs: The threads that search.

    Returns:
        A table with the columns ``row``, ``rank`` (1 is nearest), ``neighbour`` and ``distance``.
    """
    if rows is not None and new is not None:
        raise ValueError("give rows or new, not both")
    schema, values = read_columns(table, "table")
    index, own = _index(table, len(values)), new is None
    k = min(_checks.integer("k", k, 1) + own, len(values))
    if own:
        positions = _positions(index, rows)
        queries, asked = (values, index) if rows is None else (values[positions], index[positions])
    else:
        queries = schema.encode_in_place(new, "new", "table")
        asked = _index(new, len(queries))
    _checks.fits_in_memory("the neighbours", len(queries), k, itemsize=64)
    categories = np.array(schema.n_levels) > 2
    scaled = _scaled(values, queries, categories, scale)
    found, distances = kernel.nearest(Job(n_threads(n_jobs)), *scaled, k)
    if own:
        # A row that is not among its own nearest, as a copy may not be, has one too many.
        others = (found != positions[:, None]) | np.isinf(distances)
        others[:, -1] &= ~np.asfortranarray(others).all(axis=1)
        found, distances = (part[others].reshape(-1, k - 1) for part in (found, distances))
    return _listed(asked, index, found, distances)


def _listed(
    asked: pd.Index, index: pd.Index, found: np.ndarray, distances: np.ndarray
) -> pd.DataFrame:
    """One line for each neighbour that is not infinitely far."""
    kept = np.isfinite(distances)
    if not (reached := kept[:, 0]).all():
        _checks.warn(f"row {asked[~reached].tolist()[0]!r} shares no observed column with another")
    n_asked, k = found.shape
    columns: dict[str, Any] = {
        "row": asked.repeat(k),
        "rank": np.tile(np.arange(1, k + 1), n_asked),
        "neighbour": index.take(found.ravel()),
        "distance": distances.ravel(),
    }
    if not kept.all():
        columns = {name: column[kept.ravel()] for name, column in columns.items()}
    return pd.DataFrame(columns, copy=False)


def read_columns(data: Any, name: str) -> tuple[Schema, np.ndarray]:
    """As ``read_table_in_place``, but a vector is one column."""
    return read_table_in_place(as_frame(data, name)[0] if is_vector(data) else data, name)


def _index(data: Any, n_rows: int) -> pd.Index:
    if isinstance(data, pd.DataFrame | pd.Series):
        return data.index.to_flat_index()
    return pd.RangeIndex(n_rows)


def _positions(index: pd.Index, rows: Any) -> np.ndarray:
    if rows is None:
        return np.arange(len(index))
    several = pd.api.types.is_list_like(rows) and not (isinstance(rows, tuple) and rows in index)
    labels = list(rows) if several else [rows]
    for label in labels:
        if isinstance(label, bool | np.bool_) or label not in index:
            hint = _checks.suggest(label, index[:10_000]) if isinstance(label, str) else ""
            raise ValueError(f"rows names {label!r}, which is not a row of table{hint}")
    return index.get_indexer_for(pd.Index(labels, tupleize_cols=False))


def _scaled(
    values: np.ndarray, queries: np.ndarray, categories: np.ndarray, scale: str | None
) -> tuple[np.ndarray, np.ndarray, list[list[float]], list[float]]:
    """The columns that vary, their scaling, and the most that each can add to a distance."""
    extent = ranges(values)
    useful = extent[1] > extent[0]
    if not useful.any():
        raise ValueError("table needs a column that varies, and so at least two rows")
    numeric, labelled = np.flatnonzero(useful & ~categories), np.flatnonzero(useful & categories)

    def chosen(part: np.ndarray) -> np.ndarray:
        return contiguous(part if len(numeric) == len(useful) else part[:, [*numeric, *labelled]])

    points = chosen(values)
    scaled = scaling(points[:, : len(numeric)], scale, extent[:, numeric])
    scaled = np.hstack([scaled, UNSCALED.repeat(len(labelled), axis=1)])
    caps = [np.inf] * len(numeric) + [1.0] * len(labelled)
    return points, points if queries is values else chosen(queries), scaled.tolist(), caps
