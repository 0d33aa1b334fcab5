"""The points that users evaluate at, and the tables that they get back."""

import functools
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from covary import _checks
from covary._input import read_numbers
from covary._run import RandomState, seed_from

MAX_DIM = 2000


def checked_names(names: Any, dim: int) -> list[str] | None:
    if names is None:
        return None
    listed = [str(name) for name in ([names] if isinstance(names, str) else names)]
    if len(listed) != dim or len(set(listed)) != dim:
        raise ValueError(f"names must be {dim} different names, not {listed}")
    return listed


def names_or_default(names: list[str] | None, dim: int) -> list[str]:
    return names or [f"x{j}" for j in range(dim)]


def is_plain_point(data: Any) -> bool:
    """Whether this is a vector that numpy reads just as `read_points` would."""
    if type(data) is np.ndarray:
        return data.ndim == 1
    return type(data) in (list, tuple) and all(isinstance(value, float) for value in data)


def read_points(data: Any, name: str, dim: int, names: list[str] | None) -> tuple[np.ndarray, bool]:
    """A matrix, matched by name where both sides have names, and whether it is one point."""
    if isinstance(data, Mapping) and all(map(np.isscalar, data.values())):
        data = pd.Series(data)
    is_row = isinstance(data, pd.Series) and names is not None and set(names) <= set(data.index)
    numbers = read_numbers(data[names] if is_row else data, name)
    if numbers.is_vector:
        values = numbers.values.T
    else:
        values = numbers.select(names, name) if names and numbers.named else numbers.values
    if values.shape[1] != dim:
        raise ValueError(f"{name} must have {dim} coordinates a point, but has {values.shape[1]}")
    return values, numbers.is_vector


def check_unit(u: np.ndarray, name: str) -> None:
    if u.size and not (u.min() >= 0 and u.max() <= 1):
        row, column = np.argwhere(~((u >= 0) & (u <= 1)))[0]
        raise ValueError(
            f"{name} must lie between 0 and 1, but holds {u[row, column]:g} in row {row}, column "
            f"{column}; covary.pobs turns data into such values"
        )


def read_given(given: Any, names: list[str] | None, dim: int, n: int) -> dict[int, np.ndarray]:
    """Each given column's position, and its value in each of ``n`` rows."""
    if not isinstance(given, Mapping | pd.DataFrame | pd.Series):
        raise TypeError(f"given must map columns to values, as in {{0: 0.9}}, not {given!r}")
    known, columns = names_or_default(names, dim), {}
    for key, value in given.items():
        if isinstance(key, str):
            key = known.index(_checks.choice("a key of given", key, known))
        position = _checks.integer("a key of given", key, 0, dim - 1)
        if position in columns:
            raise ValueError(f"given holds column {known[position]!r} twice")
        where = f"given[{known[position]!r}]"
        cells = read_numbers([value] if np.isscalar(value) else value, where).values
        if cells.shape not in ((1, 1), (n, 1)):
            raise ValueError(f"{where} must be one number or {n}, but has {cells.size}")
        columns[position] = np.broadcast_to(cells[:, 0], n)
    return columns


def labelled(values: np.ndarray, names: list[str] | None) -> Any:
    return values if names is None else pd.DataFrame(values, columns=names, copy=False)


def generator(random_state: RandomState) -> np.random.Generator:
    return (
        _unseeded(os.getpid())
        if random_state is None
        else np.random.default_rng(seed_from(random_state))
    )


@functools.lru_cache(maxsize=1)
def _unseeded(process: int) -> np.random.Generator:
    """Seeding takes longer than a small draw. A forked child needs a stream of its own."""
    return np.random.default_rng()
