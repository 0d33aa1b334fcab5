"""Results in the container type that the user's data came in."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from covary._input.columns import as_frame, is_vector
from covary._input.tables import is_float_matrix


def like(data: Any, values: np.ndarray, names: Any = None) -> Any:
    """A (row, column) float matrix, with the rows of ``data``, in the container type of ``data``.

    A vector gives a vector, and lists give an array. pandas keeps its index, and in polars and
    Arrow NaN becomes null. The columns are named as those of ``data``, unless ``names`` is given.
    The result may share memory with ``values``.
    """
    if isinstance(data, pd.DataFrame):
        return pd.DataFrame(
            values, data.index, data.columns if names is None else names, copy=False
        )
    if isinstance(data, pd.Series):
        return pd.Series(values[:, 0], data.index, name=data.name, copy=False)
    if isinstance(data, Mapping):
        return dict(zip(data if names is None else names, values.T, strict=True))
    if not isinstance(data, np.ndarray | list | tuple):
        wrapped = nw.from_native(data, allow_series=True, pass_through=True)
        if isinstance(wrapped, nw.Series):
            return _series(wrapped.name, values[:, 0], wrapped.implementation).to_native()
        if isinstance(wrapped, nw.DataFrame | nw.LazyFrame):
            return _frame(wrapped, values, names)
    return values[:, 0] if is_vector(data) else values


def with_columns(data: Any, columns: Iterable[tuple[int, Any]]) -> Any:
    """A copy of a table, in its container type, with new float columns at some positions.

    The other columns keep their types. Lists give an array.
    """
    if is_float_matrix(data):
        copied = data.copy("K")
        for position, values in columns:
            copied[:, position] = values
        return copied
    if not isinstance(data, pd.DataFrame):
        wrapped = nw.from_native(data, pass_through=True)
        if isinstance(wrapped, nw.DataFrame | nw.LazyFrame):
            frame = _eager(wrapped)
            new = [_series(frame.columns[j], v, frame.implementation) for j, v in columns]
            return _native(frame.with_columns(new), wrapped)
    table = as_frame(data, "the table")[0].copy()
    for position, values in columns:
        table.isetitem(position, values)
    if isinstance(data, pd.DataFrame):
        return table
    if isinstance(data, Mapping):
        return {name: series.to_numpy(copy=True) for name, series in table.items()}
    if is_vector(data):
        return like(data, table.to_numpy(copy=True))
    return table.to_numpy(copy=True)


def _series(name: str, values: np.ndarray, backend: Any) -> nw.Series[Any]:
    series = nw.new_series(name, np.ascontiguousarray(values), backend=backend)
    return series.fill_nan(None) if np.isnan(values).any() else series


def _frame(wrapped: Any, values: np.ndarray, names: Sequence[Any] | None) -> Any:
    labels = wrapped.collect_schema().names() if names is None else [str(name) for name in names]
    backend = _eager(wrapped.head(0)).implementation
    columns = {name: _series(name, v, backend) for name, v in zip(labels, values.T, strict=True)}
    return _native(nw.from_dict(columns, backend=backend), wrapped)


def _eager(wrapped: Any) -> nw.DataFrame[Any]:
    return wrapped.collect() if isinstance(wrapped, nw.LazyFrame) else wrapped


def _native(frame: nw.DataFrame[Any], wrapped: Any) -> Any:
    return (frame.lazy() if isinstance(wrapped, nw.LazyFrame) else frame).to_native()
