"""Predictors: what a table's columns are, and how later tables are matched to them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from covary import _checks
from covary._input.columns import (
    Kind,
    Label,
    Labelled,
    is_vector,
    kind_of,
    to_label,
    to_numbers,
)
from covary._input.doubts import warn_if_respelt
from covary._input.tables import (
    Table,
    by_column,
    contiguous,
    is_float_matrix,
    open_table,
    surely_finite,
)
from covary._saving import expect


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
        expect.labels("the columns' names", self.names)
        for name, kind, levels in zip(self.names, self.kinds, self.levels, strict=True):
            labelled = kind in ("category", "ordered")
            expect.that(labelled == (levels is not None), f"the levels of {name!r} do not suit it")
            expect.labels(f"column {name!r}", levels or [], 0)
        if self.numbered:
            numbers = [f"x{j}" for j in range(len(self.names))]
            expect.that(self.names == numbers, "the columns' numbers are out of order")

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
        return by_column(self.refuse_infinite(self.encode_unchecked(data, name, owner), name))

    def encode_in_place(self, data: Any, name: str = "X", owner: str = "the model") -> np.ndarray:
        """As `encode`, but a matrix in C order stays so, which saves a copy."""
        return contiguous(self.refuse_infinite(self.encode_unchecked(data, name, owner), name))

    def refuse_infinite(self, values: np.ndarray, name: str) -> np.ndarray:
        """Coded values, read-only, once none is infinite."""
        if not surely_finite(values) and (infinite := np.isinf(values)).any():
            row, column = np.argwhere(infinite)[0]
            raise ValueError(f"column {self.names[column]!r} of {name} is infinite in row {row}")
        (values := values.view()).setflags(write=False)
        return values

    def encode_unchecked(self, data: Any, name: str = "X", owner: str = "the model") -> np.ndarray:
        """As `encode`, but a matrix of numbers is returned as it lies, without a pass over it."""
        is_numeric = self.kinds.count("number") == len(self.kinds)
        if is_numeric and is_float_matrix(data) and data.shape[1] == len(self.names):
            return data
        table = _open(data, name)
        places = self._places(data, table, name, owner)
        if is_numeric and all(table.is_plain):
            return table.numbers(places)
        places = places or range(len(self.names))
        values = table.numbers(places)
        for j, place in enumerate(places):
            if self.kinds[j] != "number" or not table.is_plain[place]:
                where = f"column {self.names[j]!r} of {name}"
                values[:, j] = self._encode_column(j, table.column(place), where)
        return values

    def _places(self, data: Any, table: Table, name: str, owner: str) -> Sequence[int] | None:
        """Where each fitted column is in the table; None if all are in their own places."""
        if isinstance(data, pd.DataFrame) and self._has_same_numbers(data):
            order = np.argsort(table.labels).tolist()
            places = [order[int(label.removeprefix("x"))] for label in self.names]
            return None if places == sorted(places) else places
        if table.named and self.named:
            return None if table.labels == self.names else self._match(table, name)
        self._check_width(table.shape[1], name, owner)
        return None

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

    def _match(self, table: Table, name: str) -> list[int]:
        columns = {column: place for place, column in enumerate(_names(table, name))}
        if absent := [column for column in self.names if column not in columns]:
            hint = _checks.suggest(absent[0], columns.keys() - self.names)
            if table.shape == (len(self.names), 1) and absent[1:]:
                hint += f"; if {name} is one row, keep it a table, as {name}.iloc[[0]] does"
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
    schema, values = read_table_in_place(data, name)
    return schema, by_column(values)


def read_table_in_place(data: Any, name: str = "X") -> tuple[Schema, np.ndarray]:
    """As `read_table`, but a matrix of numbers keeps its order in memory, which saves a copy."""
    table = _open(data, name)
    _check_size(table.shape, name)
    width, values = table.shape[1], table.numbers()
    names = _names(table, name) if table.named else [f"x{j}" for j in range(width)]
    numbered = isinstance(data, pd.DataFrame) and not table.named
    schema = Schema(names, table.named, ["number"] * width, [None] * width, numbered)
    for j in table.not_plain():
        where = f"column {names[j]!r} of {name}"
        schema.kinds[j], schema.levels[j], values[:, j] = learn_column(table.column(j), where)
    return schema, schema.refuse_infinite(values, name)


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
            warn_if_respelt(column.labels, where, series)
        levels = column.levels()
    return kind, levels, column.encode(levels)[0]


def _open(data: Any, name: str) -> Table:
    if isinstance(data, (np.ndarray, list, tuple)) and is_vector(data):
        raise ValueError(
            f"{name} must be a table, but has one axis. Reshape your data: "
            f"{name}.reshape(-1, 1) is one column, and {name}.reshape(1, -1) one row"
        )
    return open_table(data, name)


def _names(table: Table, name: str) -> list[str]:
    names = list(map(str, table.labels))
    if len(set(names)) < len(names):
        repeated = next(column for column, count in Counter(names).items() if count > 1)
        raise ValueError(f"{name} has more than one column named {repeated!r}")
    return names


def _check_size(shape: tuple[int, ...], name: str) -> None:
    for size, unit in zip(shape, ("sample", "feature"), strict=True):
        if size == 0:
            raise ValueError(
                f"{name} has 0 {unit}(s) (shape={shape}) while a minimum of 1 is required."
            )
