"""Checks on single arguments. Each returns the value or raises an error that names the argument."""

import difflib
import functools
import importlib
import inspect
import math
import numbers
import os
import traceback
import warnings
from collections.abc import Collection, Iterable
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def integer(name: str, value: Any, low: int = 0, high: int = 2**31 - 1) -> int:
    """A whole number from ``low`` to ``high``; ``1e3`` counts as one."""
    if type(value) is int and low <= value <= high:
        return value
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if not low <= value <= high or value % 1:  # type: ignore[operator]
        raise ValueError(f"{name} must be a whole number from {low} to {high:,}, not {value!r}")
    return int(value)  # type: ignore[call-overload]


def number(
    name: str, value: Any, low: float = -math.inf, high: float = math.inf, ends: str = "()"
) -> float:
    """A number between ``low`` and ``high``; ``ends`` such as ``"(]"`` says which are allowed."""
    if type(value) is float and low < value < high:
        return value
    if isinstance(value, bool) or not isinstance(value, (int, float, numbers.Real)):
        raise TypeError(f"{name} must be a number, not {value!r}")
    value = float(value)
    if not (
        low < value < high or (ends[0], value) == ("[", low) or (ends[1], value) == ("]", high)
    ):
        raise ValueError(f"{name} must lie in {ends[0]}{low:g}, {high:g}{ends[1]}, not {value!r}")
    return value


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, (bool, np.bool_)):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def choice(name: str, value: T, options: Collection[Any]) -> T:
    if type(value) is str and value in options:
        return value
    if not any(isinstance(value, type(option)) and value == option for option in options):
        listed = ", ".join(map(repr, options))
        raise ValueError(f"{name} must be one of {listed}, not {value!r}{suggest(value, options)}")
    return value


def suggest(word: object, known: Iterable[object]) -> str:
    """The end of an error message that offers the nearest known name, if one is near."""
    by_folded = {str(name).strip().casefold(): name for name in known}
    near = difflib.get_close_matches(str(word).strip().casefold(), by_folded, n=1)
    return f"; did you mean {by_folded[near[0]]!r}?" if near else ""


@functools.cache
def _memory() -> int:
    """The machine's memory, or less if this is a container with a limit."""
    try:
        return min(int(_CONTAINER_LIMIT.read_text()), _physical_memory())
    except (OSError, ValueError):
        return _physical_memory()


def _physical_memory() -> int:
    if hasattr(os, "sysconf"):
        return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    import psutil

    return int(psutil.virtual_memory().total)


def fits_in_memory(what: str, *shape: float, itemsize: int = 8) -> None:
    """Raises MemoryError, with the size, if an array of this shape exceeds the machine's memory."""
    size = math.prod(map(float, shape)) * itemsize
    if size > _memory():
        raise MemoryError(f"{what} would need {size / 1e9:,.1f} GB of memory")


def optional(module: str, extra: str) -> ModuleType:
    """Imports a module that comes with one of covary's extras."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"this needs {module.partition('.')[0]}, which comes with covary's {extra!r} extra: "
            f'run pip install ".[{extra}]" in a clone of covary'
        ) from error


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warns at the call into covary, past any frames of numpy's or joblib's in between."""
    package = str(Path(__file__).parent) + os.sep
    files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(inspect.currentframe()))
    level = 1 + max(depth for depth, file in enumerate(files, 1) if file.startswith(package))
    warnings.warn(message, category, stacklevel=level)
