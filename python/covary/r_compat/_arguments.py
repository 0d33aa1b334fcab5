"""R's rules for arguments: names, partial matching, choices, lists and indices from 1."""

import keyword
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from covary import _checks


def python_name(r_name: str) -> str:
    """A dot becomes an underscore, and a Python keyword gains one."""
    name = r_name.replace(".", "_")
    return f"{name}_" if keyword.iskeyword(name) else name


def completions(start: str, names: Collection[str]) -> list[str]:
    """The name that equals ``start`` or else, as in R, all that begin with it."""
    return [start] if start in names else [name for name in names if name.startswith(start)]


def match_arg(name: str, value: Any, options: Sequence[str]) -> str:
    """R's ``match.arg``: an option or its unique beginning; None or all of them mean the first."""
    if value is None or (isinstance(value, list | tuple) and list(value) == list(options)):
        return options[0]
    if isinstance(value, str) and len(found := completions(value, options)) == 1:
        return found[0]
    return _checks.choice(name, value, options)


def with_defaults(name: str, given: Any, defaults: Mapping[str, Any]) -> dict[str, Any]:
    """An R list of settings laid over its defaults. A key that has no default is an error."""
    if given is None or (isinstance(given, list | tuple) and not given):
        given = {}
    if not isinstance(given, Mapping):
        raise TypeError(f"{name} must be a dict, not a {type(given).__name__}")
    settings = dict(defaults)
    for key, value in given.items():
        if (known := python_name(str(key))) not in defaults:
            hint = _checks.suggest(known, defaults) or f"; its keys are {', '.join(defaults)}"
            raise ValueError(f"{name} has no key {key!r}{hint}")
        settings[known] = value
    return settings


def positions(name: str, index: Any, among: int | Sequence[Any]) -> np.ndarray:
    """Positions from 0 for an R index: numbers from 1, negative ones to drop, names or a mask.

    ``among`` is the names of the things indexed, or how many there are.
    """
    labels, count = ([], int(among)) if isinstance(among, int | np.integer) else (among, len(among))
    values = np.ravel(index if hasattr(index, "dtype") else np.array(index, dtype=object))
    if values.dtype.kind not in "biuf":
        known = {str(label): number for number, label in enumerate(labels, 1)}
        values = np.array([_number_of(name, value, known) for value in values])
    if values.dtype.kind == "b":
        if len(values) != count:
            raise ValueError(f"{name} is a mask of length {len(values)}, but {count} is needed")
        return np.flatnonzero(values)
    drops = len(values) > 0 and bool((values < 0).all())
    numbers = -values if drops else values
    if (bad := ~((numbers >= 1) & (numbers <= count) & (numbers == np.floor(numbers)))).any():
        raise ValueError(
            f"{name} counts from 1 to {count}, as in R, but holds {values[np.argmax(bad)]:g}"
        )
    found = numbers.astype(np.intp) - 1
    return np.setdiff1d(np.arange(count), found) if drops else found


def position(name: str, index: Any, among: int | Sequence[Any]) -> int:
    """As ``positions``, for an index that must pick exactly one."""
    found = positions(name, index, among)
    if len(found) != 1:
        raise ValueError(f"{name} must pick one item, but picks {len(found)}")
    return int(found[0])


def from_one(values: Any, name: str | None = None) -> pd.Series:
    """A vector that R's indices look up: a Series indexed from 1."""
    series = pd.Series(values, name=name)
    return series.set_axis(pd.RangeIndex(1, len(series) + 1))


def _number_of(name: str, value: Any, known: Mapping[str, int]) -> Any:
    if isinstance(value, int | float | np.number | np.bool_):
        return value
    if not isinstance(value, str):
        raise TypeError(f"{name} must hold numbers from 1 or names, not {value!r}")
    if value not in known:
        raise ValueError(f"{name} names {value!r}, which is unknown{_checks.suggest(value, known)}")
    return known[value]
