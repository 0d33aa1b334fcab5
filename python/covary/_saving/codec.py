"""Objects as JSON plus numeric arrays, and back. Only the classes in ``KINDS`` are ever built."""

import math
import pkgutil
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from covary._saving.kinds import KINDS


def encode(value: Any, arrays: list[np.ndarray]) -> Any:
    """The value as JSON. Its numeric arrays are appended to ``arrays`` and cited by position."""
    match value:
        case np.generic() if value.dtype.kind in "biufU":
            return encode(value.item(), arrays)
        case float() if not math.isfinite(value):
            return {"float": repr(value)}
        case None | bool() | int() | float() | str():
            return value
        case list() | range():
            return [encode(item, arrays) for item in value]
        case tuple():
            return {"tuple": encode(list(value), arrays)}
        case dict():
            return {"dict": [encode(list(pair), arrays) for pair in value.items()]}
        case np.ndarray() if value.dtype.hasobject:
            return {"objects": encode([list(value.shape), list(value.flat)], arrays)}
        case np.ndarray():
            arrays.append(value)
            return {"array": len(arrays) - 1}
        case pd.Interval():
            return {"interval": encode([value.left, value.right, value.closed], arrays)}
        case pd.Index() if value.nlevels == 1:
            return {"index": encode([value.to_numpy(), value.name], arrays)}
        case pd.Series():
            return {"series": encode([value.to_numpy(), value.index, value.name], arrays)}
        case pd.DataFrame():
            columns = [series.to_numpy() for _, series in value.items()]
            return {"frame": encode([columns, value.index, value.columns], arrays)}
        case np.random.Generator() | np.random.RandomState():
            return None
    return {"object": _encode_object(value, arrays)}


def _encode_object(value: Any, arrays: list[np.ndarray]) -> list[Any]:
    name = type(value).__name__
    for kind, path in KINDS.items():
        if path.endswith(f":{name}") and pkgutil.resolve_name(path) is type(value):
            state = vars(value) if hasattr(value, "__dict__") else value.state()
            return [kind, encode(state, arrays)]
    raise TypeError(f"a {name} cannot be saved in covary's format")


def decode(value: Any, array: Callable[[int], np.ndarray]) -> Any:
    """The inverse of ``encode``; ``array`` fetches an array by its position."""
    if isinstance(value, list):
        return [decode(item, array) for item in value]
    if not isinstance(value, dict):
        return value
    ((tag, content),) = value.items()
    match tag, decode(content, array):
        case "float", str(text):
            return float(text)
        case "tuple", list(items):
            return tuple(items)
        case "dict", list(pairs):
            return dict(pairs)
        case "objects", [shape, items]:
            return np.fromiter(items, object).reshape(shape)
        case "array", int(position):
            return array(position)
        case "interval", [left, right, closed]:
            return pd.Interval(left, right, closed)
        case "index", [values, name]:
            return pd.Index(values, name=name)
        case "series", [values, index, name]:
            return pd.Series(values, index, name=name)
        case "frame", [columns, index, names]:
            return pd.DataFrame(dict(enumerate(columns)), index).set_axis(names, axis=1)
        case "object", [str(kind), dict(state)] if kind in KINDS:
            return _decode_object(pkgutil.resolve_name(KINDS[kind]), state)
    raise ValueError(f"unreadable entry of type {tag[:40]!r}")


def _decode_object(cls: Any, state: dict[str, Any]) -> Any:
    if cls.__module__.startswith("covary._core"):
        return cls(state)
    value = object.__new__(cls)
    vars(value).update(state)
    return value
