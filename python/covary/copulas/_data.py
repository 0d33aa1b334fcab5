"""The tables that copulas are fitted to."""

from typing import Any

import numpy as np

from covary._core.copula import degenerate_pair
from covary._input import read_ordinal
from covary.copulas import _points


def read_data(data: Any, least_rows: int = 3) -> tuple[np.ndarray, list[str] | None]:
    """A complete table of ordered values, and its columns' names if it has any."""
    table = read_ordinal(data, "data")
    values, (n_rows, dim) = table.values, table.values.shape
    if not 2 <= dim <= _points.MAX_DIM:
        raise ValueError(f"data must have from 2 to {_points.MAX_DIM:,} columns, but has {dim}")
    if n_rows < least_rows:
        raise ValueError(f"data must have at least {least_rows} rows, but has {n_rows}")
    if table.labels is not None and table.labels.has_duplicates:
        repeated = table.names[table.names.duplicated()][0]
        raise ValueError(f"data has more than one column named {repeated!r}")
    if np.count_nonzero(missing := np.isnan(values)):
        row, column = np.argwhere(missing)[0]
        raise ValueError(
            f"column {table.names[column]!r} of data is missing in row {row}: drop the "
            f"{missing.any(axis=1).sum():,} incomplete rows, or fill them with covary.impute"
        )
    return values, None if table.labels is None else _points.checked_names(table.labels, dim)


def check_varied(u: np.ndarray, names: list[str] | None) -> None:
    """Refuses pseudo-observations for which no family has a best parameter."""
    if (pair := degenerate_pair(u)) is None:
        return
    first, second = (_points.names_or_default(names, u.shape[1])[j] for j in pair)
    if first == second:
        raise ValueError(f"column {first!r} of data is constant")
    raise ValueError(
        f"columns {first!r} and {second!r} of data are perfectly dependent: "
        "one is a monotone function of the other, so leave one out"
    )
