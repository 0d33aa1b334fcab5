"""Columns of which only the order of the values matters."""

import functools
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from covary import _tables
from covary._input.columns import as_array
from covary._input.schema import learn_column
from covary._input.tables import Table, open_table

_EXACT = 2**53
_FLOAT = np.dtype(np.float64)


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
        return _tables.fresh(_default_labels(self.values.shape[1]))


@functools.lru_cache(8)
def _default_labels(n_columns: int) -> pd.Index:
    return pd.Index([f"x{j}" for j in range(n_columns)])


def read_ordinal(data: Any, name: str, unordered: bool = False) -> Ordinal:
    """Numbers that are ordered and tied as the data is. Plain numbers stay as they are.

    A category of more than two levels has no order, and is an error unless ``unordered``.
    """
    if (array := _plain_numbers(data, name)) is not None and _fits_float(array):
        return Ordinal(_for_kernel(array if array.ndim == 2 else array[:, None]))
    if isinstance(data, list | tuple) and not data:
        return Ordinal(np.empty((0, 1)))
    table = open_table(data, name, ordered_enums=True)
    values, recoded = table.numbers(), False
    if places := table.not_plain() + _huge(table, values):
        values = np.array(values, order="F") if all(table.is_plain) else values
    for j in places:
        series, is_table = table.column(j), table.named or table.shape[1] > 1
        where = f"column {table.labels[j]!r} of {name}" if is_table else name
        values[:, j] = _column(series, where, unordered)
        if _has_merged(series, values[:, j]):
            codes = pd.factorize(series, sort=True)[0]
            values[:, j], recoded = np.where(codes < 0, np.nan, codes), True
    return Ordinal(_for_kernel(values), _labels(data, table), recoded)


def read_ordinal_vector(data: Any, name: str, unordered: bool = False) -> np.ndarray:
    """One column as `read_ordinal` reads it."""
    if type(data) is np.ndarray and data.dtype == _FLOAT and data.ndim == 1 and data.flags.aligned:
        return np.ascontiguousarray(data)
    values = read_ordinal(data, name, unordered).values
    if values.shape[1] != 1:
        raise ValueError(f"{name} must be one column, but has {values.shape[1]}")
    return values[:, 0]


def _for_kernel(matrix: np.ndarray) -> np.ndarray:
    values = np.asfortranarray(matrix, _FLOAT)
    return values if values.flags.aligned else values.copy("F")


def _labels(data: Any, table: Table) -> pd.Index | None:
    if not table.named:
        return None
    return data.columns if isinstance(data, pd.DataFrame) else pd.Index(table.labels)


def _huge(table: Table, values: np.ndarray) -> list[int]:
    """The plain columns that hold a number past those which float64 counts exactly."""
    if not np.count_nonzero(huge := (values >= _EXACT) | (values <= -_EXACT)):
        return []
    return [j for j in np.flatnonzero(huge.any(axis=0)).tolist() if table.is_plain[j]]


def _plain_numbers(data: Any, name: str) -> np.ndarray | None:
    """The array behind numbers that need no look at each column."""
    if isinstance(data, np.ndarray):
        return as_array(data, name) if data.dtype.kind in "biuf" else None
    if isinstance(data, pd.Series):
        plain = isinstance(dtype := data.dtype, np.dtype) and dtype.kind in "biuf"
        return np.asarray(data.values) if plain else None
    if isinstance(data, pd.DataFrame | list | tuple):
        return None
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
