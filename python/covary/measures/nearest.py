"""The rows of a table that are most like given ones."""

from typing import Any

import numpy as np
import pandas as pd

from covary import _checks
from covary._core import rank as kernel
from covary._input import as_frame, read_table
from covary._run import Job, n_threads
from covary.measures import neighbours
from covary.measures.scaling import Scaling, varying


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
    schema, values = read_table(as_frame(table, "table")[0], "table")
    index, own = _index(table, len(values)), new is None
    k = min(_checks.integer("k", k, 1) + own, len(values))
    if own:
        positions = _positions(index, rows)
        queries, asked = values[positions], index[positions]
    else:
        queries = schema.encode(new, "new", "table")
        asked = _index(new, len(queries))
    _checks.fits_in_memory("the neighbours", len(queries), k, itemsize=64)
    categories = np.array(schema.n_levels) > 2
    found, distances = _search(*_scaled(values, queries, categories, scale), k, n_threads(n_jobs))
    kept = np.isfinite(distances)
    if own:
        kept &= found != positions[:, None]
        kept &= kept.cumsum(axis=1) < k
    if not (reached := kept.any(axis=1)).all():
        _checks.warn(f"row {asked[~reached].tolist()[0]!r} shares no observed column with another")
    return pd.DataFrame(
        {
            "row": asked[np.nonzero(kept)[0]],
            "rank": kept.cumsum(axis=1)[kept],
            "neighbour": index[found[kept]],
            "distance": distances[kept],
        },
        copy=False,
    )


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
) -> tuple[np.ndarray, np.ndarray, list[float]]:
    """The table and the queries as points, and the most that each column can add to a distance."""
    useful = varying(values)
    if not useful.any():
        raise ValueError("table needs a column that varies, and so at least two rows")
    numeric, categories = useful & ~categories, useful & categories
    scaling = Scaling.of(values[:, numeric], scale)
    points, targets = (
        np.asfortranarray(np.hstack([scaling(part[:, numeric]), part[:, categories]]))
        for part in (values, queries)
    )
    return points, targets, [np.inf] * numeric.sum() + [1.0] * categories.sum()


def _search(
    points: np.ndarray, queries: np.ndarray, caps: list[float], k: int, threads: int
) -> tuple[np.ndarray, np.ndarray]:
    # The rows that a tree must visit double with each column.
    pays = min(len(points), 16 * len(queries)) > 300 * 2 ** min(len(caps), 30)
    if not pays or min(caps) == 1 or np.isnan(points).any() or np.isnan(queries).any():
        return kernel.nearest(Job(threads), points, queries, caps, k)
    # More than k copies of a row cannot matter, and would slow the tree.
    cells = pd.Series(neighbours.cells_of(points))
    kept = np.flatnonzero(cells.groupby(cells).cumcount() < k)
    tree = neighbours.build(points[kept])
    order = neighbours.build(queries).indices
    found, distances = np.empty((len(queries), k), np.int64), np.empty((len(queries), k))
    for block, near, positions in neighbours.search(tree, queries[order], k, threads):
        found[order[block]], distances[order[block]] = kept.take(positions, mode="clip"), near
    return found, distances
