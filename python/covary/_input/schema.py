"""Predictors: what a table's columns are, and how later tables are matched to them."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from covary import _checks
from covary._input.columns import (
    Kind,
    Label,
    Labelled,
    as_array,
    as_frame,
    is_vector,
    kind_of,
    to_label,
    to_numbers,
)

_BLOCK_CELLS = 2**15


@dataclass(frozen=True)
class Schema:
    """The columns of a training table.

    Attributes:
        names: The columns' names; ``x0``, ``x1`` and so on where they had none.
        named: Whether the names are the user's.
        kinds: What each column holds.
        levels: The levels of each "category" or "ordered" column, which is coded from 0.
        numbered: Whether the columns had pandas' default labels, which follow a column if it moves.
    """

    names: list[str]
    named: bool
    kinds: list[Kind]
    levels: list[list[Label] | None]
    numbered: bool = False

    def _check_saved(self) -> None:
        if not len(self.names) == len(self.kinds) == len(self.levels):
            raise ValueError("the columns' names, kinds and levels differ in number")

    @property
    def n_levels(self) -> list[int]:
        """As the kernel takes it: the number of levels of a category, and 0 for other columns."""
        pairs = zip(self.kinds, self.levels, strict=True)
        return [len(levels or ()) if kind == "category" else 0 for kind, levels in pairs]

    def position(self, column: str | int, argument: str) -> int:
        """The position of a column that ``argument`` gives by name or by position."""
        if not isinstance(column, str):
            return _checks.integer(argument, column, 0, len(self.names) - 1)
        if column not in self.names:
            hint = _checks.suggest(column, self.names)
            raise ValueError(f"{argument} names {column!r}, which is not a column{hint}")
        return self.names.index(column)

    def encode(self, data: Any, name: str = "X", owner: str = "the model") -> np.ndarray:
        """Another table in this one's coding. Columns are matched by name where both have names."""
        if (array := _plain_matrix(data, name)) is not None and set(self.kinds) == {"number"}:
            self._check_width(array.shape[1], name, owner)
            return _finite(array, self.names, name)
        frame, named = _table(data, name)
        if isinstance(data, pd.DataFrame) and self._has_same_numbers(frame):
            columns = [frame[int(label.removeprefix("x"))] for label in self.names]
        elif named and self.named:
            columns = self._match(frame, name)
        else:
            self._check_width(frame.shape[1], name, owner)
            columns = [series for _, series in frame.items()]
        values = np.empty((len(frame), len(columns)), order="F")
        for j, series in enumerate(columns):
            values[:, j] = self._encode_column(j, series, f"column {self.names[j]!r} of {name}")
        return _finite(values, self.names, name)

    def _has_same_numbers(self, frame: pd.DataFrame) -> bool:
        """Whether both tables have the labels 0, 1 and so on, in whatever order."""
        numbers = range(len(self.names))
        if frame.columns.dtype.kind != "i" or sorted(frame.columns) != list(numbers):
            return False
        return self.numbered or set(self.names) == set(map(str, numbers))

    def _check_width(self, width: int, name: str, owner: str) -> None:
        if width != len(self.names):
            raise ValueError(
                f"{name} has {width} features, but {owner} is expecting {len(self.names)} "
                "features as input"
            )

    def _match(self, frame: pd.DataFrame, name: str) -> list[pd.Series]:
        columns = dict(zip(_names(frame, name), (s for _, s in frame.items()), strict=True))
        if absent := [column for column in self.names if column not in columns]:
            hint = _checks.suggest(absent[0], columns.keys() - self.names)
            raise ValueError(f"{name} lacks the fitted column {', '.join(map(repr, absent))}{hint}")
        return [columns[column] for column in self.names]

    def _encode_column(self, j: int, series: pd.Series, where: str) -> np.ndarray:
        kind, levels = self.kinds[j], self.levels[j]
        if levels is not None:
            codes, unknown = Labelled.of(series, where).encode(levels)
            if unknown:
                listed = ", ".join(map(repr, unknown[:5])) + (", ..." if unknown[5:] else "")
                _checks.warn(f"{where} has unseen level {listed}, which is treated as missing")
            return codes
        found = kind_of(series)
        if found != kind and found not in ("category", "ordered"):
            if series.isna().all():
                return np.full(len(series), np.nan)
            raise ValueError(f"{where} holds {found}s, but held {kind}s in the fit")
        return to_numbers(series, kind, where)


def read_table(data: Any, name: str = "X") -> tuple[Schema, np.ndarray]:
    """A table's schema, and its values as a float64 matrix in Fortran order, NaN where missing.

    The matrix may share memory with ``data``, so it is read-only.
    """
    if (array := _plain_matrix(data, name)) is not None:
        _check_size(array.shape, name)
        names = [f"x{j}" for j in range(array.shape[1])]
        schema = Schema(names, False, ["number"] * len(names), [None] * len(names))
        return schema, _finite(array, names, name)
    frame, named = _table(data, name)
    _check_size(frame.shape, name)
    names = _names(frame, name) if named else [f"x{j}" for j in range(frame.shape[1])]
    schema = Schema(names, named, [], [], isinstance(data, pd.DataFrame) and not named)
    values = np.empty(frame.shape, order="F")
    for j, (_, series) in enumerate(frame.items()):
        kind, levels, values[:, j] = learn_column(series, f"column {names[j]!r} of {name}")
        schema.kinds.append(kind)
        schema.levels.append(levels)
    return schema, _finite(values, names, name)


def learn_column(series: pd.Series, where: str) -> tuple[Kind, list[Label] | None, np.ndarray]:
    kind = kind_of(series)
    if kind not in ("category", "ordered"):
        return kind, None, to_numbers(series, kind, where)
    column = Labelled.of(series, where)
    if kind == "ordered":
        declared = map(to_label, series.astype("category").cat.categories)
        levels = [level for level in dict.fromkeys(declared) if level is not None]
    else:
        if not isinstance(series.dtype, pd.CategoricalDtype):
            column.refuse_numeric_text(where)
        levels = column.levels()
    return kind, levels, column.encode(levels)[0]


def _plain_matrix(data: Any, name: str) -> np.ndarray | None:
    """A numeric numpy matrix needs no look at its columns."""
    if isinstance(data, np.ndarray) and data.ndim == 2 and data.dtype.kind in "biuf":
        return as_array(data, name)
    return None


def _table(data: Any, name: str) -> tuple[pd.DataFrame, bool]:
    if is_vector(data) and isinstance(data, np.ndarray | list | tuple):
        raise ValueError(
            f"{name} must be a table, but has one axis. Reshape your data: "
            f"{name}.reshape(-1, 1) is one column, and {name}.reshape(1, -1) one row"
        )
    return as_frame(data, name)


def _names(frame: pd.DataFrame, name: str) -> list[str]:
    names = [str(column) for column in frame.columns]
    if repeated := [column for column, count in Counter(names).items() if count > 1]:
        raise ValueError(f"{name} has more than one column named {repeated[0]!r}")
    return names


def _check_size(shape: tuple[int, ...], name: str) -> None:
    for size, unit in zip(shape, ("sample", "feature"), strict=True):
        if size == 0:
            raise ValueError(
                f"{name} has 0 {unit}(s) (shape={shape}) while a minimum of 1 is required."
            )


def _by_column(values: np.ndarray) -> np.ndarray:
    """As float64 in Fortran order. Rows are copied in blocks that stay in the cache."""
    n_rows = max(64, _BLOCK_CELLS // max(1, values.shape[1]))
    if values.flags.f_contiguous or len(values) <= n_rows:
        return np.require(values, np.float64, ["F", "A"])
    copied = np.empty(values.shape, order="F")
    for start in range(0, len(values), n_rows):
        copied[start : start + n_rows] = values[start : start + n_rows]
    return copied


def _finite(values: np.ndarray, names: list[str], name: str) -> np.ndarray:
    values = _by_column(values).view()
    values.flags.writeable = False
    if np.isinf(values).any():
        row, column = np.argwhere(np.isinf(values))[0]
        raise ValueError(f"column {names[column]!r} of {name} is infinite in row {row}")
    return values
