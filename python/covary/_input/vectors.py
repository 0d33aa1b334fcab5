"""Outcomes, weights, labels and other inputs that run along the rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from covary._core import input as kernel
from covary._input.columns import is_vector, kind_of, to_label, to_numbers
from covary._input.tables import by_column, open_table, surely_finite

_MOST_RATIO = 1e12
_FEW_ROWS = 10
_FLOAT = np.dtype(np.float64)


@dataclass(frozen=True)
class Numbers:
    """One or several numeric columns.

    Attributes:
        values: (row, column) float64 in Fortran order, read-only, NaN where missing.
        names: The columns' names, made from the argument's name where they had none.
        named: Whether the names are the user's.
        is_vector: Whether the input had one axis, so that results should have no column axis.
    """

    values: np.ndarray
    names: list[str]
    named: bool
    is_vector: bool

    def select(self, names: list[str], name: str) -> np.ndarray:
        """The columns that a fit knew as ``names``: by name if all are here, else by position."""
        if self.named and set(names) <= set(self.names):
            return np.asfortranarray(self.values[:, [self.names.index(n) for n in names]])
        if len(self.names) != len(names) or (self.named and set(names) & set(self.names)):
            raise ValueError(f"{name} must have the columns {names}, but has {self.names}")
        return self.values


def check_rows(name: str, length: int, n_rows: int | None) -> None:
    if n_rows is not None and length != n_rows:
        raise ValueError(f"{name} has {length} rows, but {n_rows} are needed to match the data")


def read_numbers(data: Any, name: str, n_rows: int | None = None, missing: bool = False) -> Numbers:
    """A vector or table of finite numbers; NaN is an error unless ``missing``."""
    _require(data, name)
    is_empty = isinstance(data, (list, tuple)) and not data
    table = open_table(np.empty(0) if is_empty else data, name)
    named, values = table.named, table.numbers()
    names = list(map(str, table.labels)) if named else _default_names(name, table.shape[1])
    for j in table.not_plain():
        series, where = table.column(j), _where(name, names, j)
        if kind_of(series) in ("time", "duration"):
            raise ValueError(f"{where} must hold numbers, not dates or durations")
        values[:, j] = to_numbers(series, "number", where)
    if not names or len(set(names)) < len(names):
        raise ValueError(f"{name} needs at least one column, each with its own name")
    check_rows(name, len(values), n_rows)
    values = by_column(values)
    if (
        not surely_finite(values)
        and (bad := np.isinf(values) if missing else ~np.isfinite(values)).any()
    ):
        row, column = np.argwhere(bad)[0]
        found = "NaN" if np.isnan(values[row, column]) else "infinity"
        raise ValueError(f"{_where(name, names, column)} contains {found} in row {row}")
    return Numbers(values, names, named, is_vector(data))


def read_vector(
    data: Any, name: str, n_rows: int | None = None, missing: bool = False
) -> np.ndarray:
    """One column of numbers, as a read-only contiguous vector."""
    if _is_ready(data) and n_rows in (None, len(data)):
        (ready := data.view()).setflags(write=False)
        return ready
    values = read_numbers(data, name, n_rows, missing).values
    if values.shape[1] != 1:
        raise ValueError(f"{name} must be one column, but has {values.shape[1]}")
    return values[:, 0]


def read_weights(
    data: Any, n_rows: int, name: str = "sample_weight", limit: float = 1e300
) -> np.ndarray | None:
    """Non-negative weights, of which some are positive; None stays None."""
    if data is None:
        return None
    weights = read_vector(np.full(n_rows, data) if np.isscalar(data) else data, name, n_rows)
    if (weights < 0).any():
        raise ValueError(f"{name} is negative in row {np.argmax(weights < 0)}")
    if not weights.any():
        raise ValueError(f"{name} must contain at least one non-zero weight, but all are zero")
    if not 1 / limit <= (largest := weights.max()) <= limit:
        raise ValueError(f"{name} is at most {largest:.1e}, which is out of range: rescale it")
    return weights


def refuse_swamping(weights: np.ndarray | None, name: str = "sample_weight") -> None:
    """For a fit whose sums would lose all rows in rounding, but for a few that outweigh them."""
    if weights is None:
        return
    n_felt = np.count_nonzero(weights > weights.max() / _MOST_RATIO)
    if n_felt < _FEW_ROWS and 10 * n_felt < np.count_nonzero(weights):
        raise ValueError(
            f"{name} is over {_MOST_RATIO:g} times as large in row {weights.argmax()} as in nearly "
            "all others, which would be lost in rounding: lower it, or set theirs to 0"
        )


def read_labels(data: Any, name: str, n_rows: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """One column's distinct labels, sorted or in declared order, and each row's number."""
    is_array = type(data) is np.ndarray and data.ndim == 1 and n_rows in (None, len(data))
    if is_array and (found := _small_integers(data)) is not None:
        return found
    _require(data, name)
    table = open_table(data, name)
    if table.shape[1] != 1:
        raise ValueError(f"{name} must be one column, but has {table.shape[1]}")
    check_rows(name, table.n_rows, n_rows)
    if all(table.is_plain) and (found := _small_integers(table.vector(0))) is not None:
        return found
    series = table.column(0)
    if kind_of(series) != "ordered" and isinstance(series.dtype, pd.CategoricalDtype):
        series = series.astype(object).infer_objects()
    numbers, labels = pd.factorize(series, sort=True)
    if any(isinstance(label, str) and label != to_label(label) for label in labels):
        tidy = [to_label(label) if isinstance(label, str) else label for label in labels]
        merged, labels = pd.factorize(pd.Index(tidy), sort=kind_of(series) != "ordered")
        numbers = np.append(merged, -1)[numbers]
    if (numbers < 0).any():
        raise ValueError(f"{name} contains NaN or a missing label in row {np.argmax(numbers < 0)}")
    plain = np.asarray(labels)
    return (
        plain if plain.dtype != object else pd.Series(plain).infer_objects().to_numpy()
    ), numbers


def _is_ready(data: Any) -> bool:
    """Whether this is a vector of finite float64 as the kernel takes it."""
    is_plain = type(data) is np.ndarray and data.ndim == 1 and data.dtype == _FLOAT
    return is_plain and (flags := data.flags).forc and flags.aligned and kernel.all_finite(data)


def _small_integers(values: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """The labels and their numbers where these are the usual few codes, which need no hashing."""
    if (dtype := values.dtype).kind not in "biu" or not dtype.isnative:
        return None
    labels = kernel.number_codes(numbers := values.astype(np.int64))
    return None if labels is None else (np.array(labels, dtype), numbers)


def _require(data: Any, name: str) -> None:
    if data is None:
        raise ValueError(f"this requires {name} to be passed, but the target {name} is None")


def _default_names(name: str, count: int) -> list[str]:
    return [name] if count == 1 else [f"{name}{j}" for j in range(count)]


def _where(name: str, names: list[str], column: int) -> str:
    return name if names == [name] else f"column {names[column]!r} of {name}"
