"""Columns of which only the order of the values matters."""

from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from covary._input.columns import as_array, as_frame
from covary._input.schema import learn_column

_EXACT = 2**53


@dataclass(frozen=True)
class Ordinal:
    """A table, or a vector as a table of one column.

    Attributes:
        values: (row, column) float64 in Fortran order, NaN where missing. It may share memory
            with the input, and may hold infinities.
        labels: The columns' labels as they came; None where they had none.
        recoded: Whether a column too fine for float64 was replaced by codes in the same order.
    """

    values: np.ndarray
    labels: pd.Index | None = None
    recoded: bool = False

    @property
    def names(self) -> pd.Index:
        if self.labels is not None:
            return self.labels
        return pd.Index([f"x{j}" for j in range(self.values.shape[1])])


def read_ordinal(data: Any, name: str, unordered: bool = False) -> Ordinal:
    """Numbers that are ordered and tied as the data is. Plain numbers stay as they are.

    A category of more than two levels has no order, and is an error unless ``unordered``.
    """
    if (array := _plain_numbers(data, name)) is not None and _fits_float(array):
        values = np.require(array if array.ndim == 2 else array[:, None], np.float64, ["F", "A"])
        return Ordinal(values, _labels(data))
    frame, named = as_frame(data, name, ordered_enums=True)
    if frame.shape == (0, 0) and isinstance(data, list | tuple):
        return Ordinal(np.empty((0, 1)))
    values, recoded = np.empty(frame.shape, order="F"), False
    for j, (label, series) in enumerate(frame.items()):
        where = f"column {label!r} of {name}" if named or frame.shape[1] > 1 else name
        values[:, j] = _column(series, where, unordered)
        if _has_merged(series, values[:, j]):
            codes = pd.factorize(series, sort=True)[0]
            values[:, j], recoded = np.where(codes < 0, np.nan, codes), True
    return Ordinal(values, frame.columns if named else None, recoded)


def read_ordinal_vector(data: Any, name: str, unordered: bool = False) -> np.ndarray:
    """One column as `read_ordinal` reads it."""
    values = read_ordinal(data, name, unordered).values
    if values.shape[1] != 1:
        raise ValueError(f"{name} must be one column, but has {values.shape[1]}")
    return values[:, 0]


def _labels(data: Any) -> pd.Index | None:
    if isinstance(data, pd.DataFrame) and not isinstance(data.columns, pd.RangeIndex):
        return data.columns
    return None


def _plain_numbers(data: Any, name: str) -> np.ndarray | None:
    """The array behind numbers that need no look at each column."""
    if isinstance(data, np.ndarray):
        return as_array(data, name) if data.dtype.kind in "biuf" else None
    if isinstance(data, pd.Series):
        plain = isinstance(data.dtype, np.dtype) and data.dtype.kind in "biuf"
        return data.to_numpy() if plain else None
    if isinstance(data, pd.DataFrame):
        plain = all(dtype == np.float64 for dtype in data.dtypes.array)
        return data.to_numpy(np.float64) if plain else None
    if isinstance(series := nw.from_native(data, series_only=True, pass_through=True), nw.Series):
        complete = series.dtype.is_integer() and not series.null_count()
        array = series.to_numpy() if complete or series.dtype.is_float() else None
        return array if array is not None and array.dtype.kind in "iuf" else None
    return None


def _fits_float(array: np.ndarray) -> bool:
    if array.dtype.kind not in "iu" or array.itemsize < 8 or not array.size:
        return True
    return bool(array.min() >= -_EXACT and array.max() <= _EXACT)


def _column(series: pd.Series, where: str, unordered: bool) -> np.ndarray:
    kind, levels, values = learn_column(series, where)
    if kind == "category" and len(levels or ()) > 2 and not unordered:
        raise ValueError(
            f"{where} holds categories that have no order, such as {(levels or [])[0]!r}: "
            "leave it out, or make it an ordered categorical"
        )
    return values


def _has_merged(series: pd.Series, values: np.ndarray) -> bool:
    """Whether float64 is too coarse to keep the column's integers or nanoseconds apart."""
    if series.dtype.kind in "mM":
        fine = getattr(series.dt, "unit", None) == "ns"
    else:
        fine = series.dtype.kind != "f" and bool((np.abs(values) >= _EXACT).any())
    return fine and series.nunique() > pd.Series(values).nunique()
