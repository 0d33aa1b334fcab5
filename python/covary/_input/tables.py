"""Any container as a table whose plain numbers are read together, and other columns one by one."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from covary._core import input as kernel
from covary._input.columns import (
    as_array,
    as_frame,
    has_names,
    to_pandas,
    without_arrow,
    wrap_frame,
)

# Up to this many cells, a second copy costs less than a visit to each column.
_MOST_COPIED_TWICE = 2**20
_TILE_CELLS, _TILE_COLUMNS = 2**15, 128
# polars and narwhals name these types alike.
_PLAIN_NUMBERS = {"Float64", "Float32", "Int64", "Int32", "Int16", "Int8", "Boolean"}
_PLAIN_NUMBERS |= {"UInt32", "UInt16", "UInt8"}
_PYTHON_NUMBERS = {float, int, np.float64}
_FLOAT = np.dtype(np.float64)


class Table(ABC):
    """A user's table, as it came.

    Attributes:
        labels: The columns' labels.
        named: Whether the labels are the user's.
        is_plain: Whether each column holds numbers of a machine type.
        n_rows: The number of rows.
    """

    labels: Sequence[Any]
    named: bool
    is_plain: list[bool]
    n_rows: int

    @abstractmethod
    def column(self, place: int) -> pd.Series:
        """One column, in pandas' types."""

    @abstractmethod
    def _block(self, places: list[int] | None) -> np.ndarray:
        """Some plain columns, or all, as a matrix."""

    @abstractmethod
    def vector(self, place: int) -> np.ndarray:
        """One plain column, in its own type."""

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_rows, len(self.is_plain)

    def not_plain(self) -> list[int]:
        """The places of the columns that need a look."""
        return [] if all(self.is_plain) else [j for j, it in enumerate(self.is_plain) if not it]

    def numbers(self, places: Sequence[int] | None = None) -> np.ndarray:
        """The columns at ``places``, or all, as a matrix in which only the plain ones are filled.

        A whole table of plain columns may share memory with it, in any order. Any other is new.
        """
        if places is None and all(self.is_plain):
            return np.asarray(self._block(None), np.float64)
        places = range(len(self.is_plain)) if places is None else places
        values = np.empty((self.n_rows, len(places)), order="F")
        plain = [j for j, place in enumerate(places) if self.is_plain[place]]
        if len(plain) > 4 and self.n_rows * len(plain) <= _MOST_COPIED_TWICE:
            values[:, plain] = self._block([places[j] for j in plain])
        else:
            for j in plain:
                values[:, j] = self.vector(places[j])
        return values


class _Array(Table):
    def __init__(self, array: np.ndarray, label: Any = None) -> None:
        self._array = array if array.ndim == 2 else array[:, None]
        self.n_rows, width = self._array.shape
        self.named, self.is_plain = label is not None, [True] * width
        self.labels = [label] if self.named else range(width)

    def column(self, place: int) -> pd.Series:
        return pd.Series(self._array[:, place], copy=False)

    def vector(self, place: int) -> np.ndarray:
        return self._array[:, place]

    def _block(self, places: list[int] | None) -> np.ndarray:
        return self._array if places is None else self._array[:, places]


class _Pandas(Table):
    def __init__(self, frame: pd.DataFrame, named: bool) -> None:
        self._frame, self.named, self.n_rows = frame, named, len(frame)
        self.labels = frame.columns.tolist()
        self.is_plain = list(map(_is_plain, frame.dtypes.tolist()))

    def column(self, place: int) -> pd.Series:
        label = self.labels[place]
        by_label = isinstance(label, str) and self._frame.columns.is_unique
        return without_arrow(self._frame[label] if by_label else self._frame.iloc[:, place])

    def _block(self, places: list[int] | None) -> np.ndarray:
        frame = self._frame if places is None else self._frame.take(places, axis=1)
        return frame.to_numpy(np.float64)

    def vector(self, place: int) -> np.ndarray:
        return self.column(place).to_numpy()


class _Narwhals(Table):
    def __init__(self, frame: nw.DataFrame[Any], ordered_enums: bool) -> None:
        self._frame, self._ordered_enums, self.n_rows = frame, ordered_enums, len(frame)
        schema = frame.collect_schema()
        self.labels, self.named = list(schema), all(schema)
        self.is_plain = _are_plain(schema.values())

    def column(self, place: int) -> pd.Series:
        series = self._frame.get_column(self.labels[place])
        return pd.Series(to_pandas(series, self._ordered_enums), copy=False)

    def _block(self, places: list[int] | None) -> np.ndarray:
        return (self._frame if places is None else self._frame[:, places]).to_numpy()

    def vector(self, place: int) -> np.ndarray:
        return self._frame.get_column(self.labels[place]).to_numpy()


class _Polars(Table):
    """polars' own methods take a fraction of the time that they do through narwhals."""

    def __init__(self, frame: Any, ordered_enums: bool) -> None:
        self._frame, self._ordered_enums = frame, ordered_enums
        self.labels, self.n_rows = frame.columns, frame.height
        self.named = all(self.labels)
        self.is_plain = _are_plain(frame.dtypes)

    def column(self, place: int) -> pd.Series:
        series = nw.from_native(self._frame.to_series(place), series_only=True)
        return pd.Series(to_pandas(series, self._ordered_enums), copy=False)

    def _block(self, places: list[int] | None) -> np.ndarray:
        if places is None:
            # polars makes a row's cells several times as fast as it makes its matrix.
            is_row = self.n_rows == 1
            return np.array([self._frame.row(0)], float) if is_row else self._frame.to_numpy()
        columns = self._frame.get_columns()
        return type(self._frame)([columns[place] for place in places]).to_numpy()

    def vector(self, place: int) -> np.ndarray:
        return self._frame.to_series(place).to_numpy()


def open_table(data: Any, name: str, ordered_enums: bool = False) -> Table:
    """The data as a table; a vector is one column. ``ordered_enums`` is as in `as_frame`."""
    if isinstance(data, np.ndarray) and data.dtype.kind in "biuf":
        return _Array(as_array(data, name))
    if isinstance(data, pd.Series) and _is_plain(data.dtype):
        return _Array(data.to_numpy(), data.name)
    if isinstance(data, pd.DataFrame):
        return _Pandas(data, has_names(data))
    if isinstance(data, list | tuple):
        if (array := _from_lists(data)) is not None:
            return _Array(array)
    elif (polars := sys.modules.get("polars")) and type(data) in (polars.DataFrame, polars.Series):
        return _Polars(data.to_frame() if type(data) is polars.Series else data, ordered_enums)
    elif (frame := wrap_frame(data)) is not None:
        return _Narwhals(frame, ordered_enums)
    return _Pandas(*as_frame(data, name))


def is_float_matrix(data: Any) -> bool:
    return type(data) is np.ndarray and data.ndim == 2 and data.dtype == _FLOAT


def surely_finite(values: np.ndarray) -> bool:
    """Whether every value is finite."""
    if (flags := values.flags).forc and flags.aligned and values.dtype == _FLOAT:
        return kernel.all_finite(values)
    return bool(np.isfinite(values).all())


def by_column(values: np.ndarray) -> np.ndarray:
    """A matrix in Fortran order, read-only."""
    if (flags := values.flags).f_contiguous and flags.aligned:
        result = values.view()
    else:
        result = values.copy("F") if values.size <= _TILE_CELLS else _copy_in_tiles(values)
    result.setflags(write=False)
    return result


def contiguous(values: np.ndarray) -> np.ndarray:
    """A matrix in either of the orders that the kernel reads."""
    return values if (flags := values.flags).forc and flags.aligned else by_column(values)


def _copy_in_tiles(values: np.ndarray) -> np.ndarray:
    """Wide rows go through a buffer of odd width, or they could all share one set of the cache."""
    result, width = np.empty(values.shape, order="F"), min(values.shape[1], _TILE_COLUMNS)
    buffer = np.empty((height := _TILE_CELLS // width, width | 1))
    for left in range(0, values.shape[1], width):
        for top in range(0, len(values), height):
            tile = values[cells := (slice(top, top + height), slice(left, left + width))]
            if width == _TILE_COLUMNS:
                (staged := buffer[: len(tile), : tile.shape[1]])[:] = tile
                tile = staged
            result[cells] = tile
    return result


def _is_plain(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf"


def _are_plain(dtypes: Iterable[Any]) -> list[bool]:
    kinds = list(map(type, dtypes))
    plain = {kind for kind in set(kinds) if kind.__name__ in _PLAIN_NUMBERS}
    return list(map(plain.__contains__, kinds))


def _from_lists(data: Sequence[Any]) -> np.ndarray | None:
    """Python's numbers, or equal rows of them, as an array if that changes none."""
    is_nested = set(map(type, data)) <= {list, tuple} and len(set(map(len, data))) == 1
    kinds = {type(cell) for row in data for cell in row} if is_nested else set(map(type, data))
    if not kinds or not kinds <= _PYTHON_NUMBERS:
        return None
    array = np.array(data)
    is_exact = array.dtype.kind != "O" and (int not in kinds or np.abs(array).max() < 2**53)
    return array if is_exact else None
