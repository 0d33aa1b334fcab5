"""Objects as JSON plus numeric arrays, and back. Only the classes in ``KINDS`` are ever built."""

import math
import numbers
import pkgutil
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np

from covary._saving import distributions, objects, tables
from covary._saving.kinds import KINDS


class NewerFileError(Exception):
    """The file is sound, but holds what only a later covary can read."""


def encode(value: Any, arrays: list[np.ndarray]) -> Any:
    """The value as JSON. Its numeric arrays are appended to ``arrays`` and cited by position."""
    match value:
        case np.generic() if value.dtype.kind in "biufU":
            return encode(float(value) if value.dtype.kind == "f" else value.item(), arrays)
        case np.datetime64() | np.timedelta64():
            return {"scalar": encode(np.asarray(value), arrays)}
        case float() if not math.isfinite(value):
            return {"float": repr(value)}
        case None | bool() | int() | float() | str():
            return value
        case numbers.Real():
            return encode(float(value), arrays)
        case list():
            return [encode(item, arrays) for item in value]
        case tuple():
            return {"tuple": encode(list(value), arrays)}
        case Mapping():
            return {"dict": [encode(list(pair), arrays) for pair in value.items()]}
        case np.ndarray() if value.dtype.hasobject:
            return {"objects": encode([list(value.shape), list(value.flat)], arrays)}
        case np.ndarray():
            arrays.append(value)
            return {"array": len(arrays) - 1}
        case np.random.Generator() | np.random.RandomState():
            return None
    if tagged := tables.take_apart(value) or distributions.take_apart(value):
        return {tagged[0]: encode(tagged[1], arrays)}
    if hasattr(value, "__array__"):
        return encode(np.asarray(value), arrays)
    if isinstance(value, Collection):
        return encode(list(value), arrays)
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
    parts = decode(content, array)
    match tag, parts:
        case "float", str(text):
            return float(text)
        case "tuple", list(items):
            return tuple(items)
        case "dict", list(pairs):
            return dict(pairs)
        case "objects", [list(shape), list(items)]:
            return np.fromiter(items, object).reshape(shape)
        case "array", int(position):
            return array(position)
        case "scalar", np.ndarray(shape=()) as cell:
            return cell[()]
        case "object", [str(kind), dict(state)]:
            if kind not in KINDS:
                raise NewerFileError(f"it holds a {kind[:40]!r}, which this covary does not know")
            return objects.build(pkgutil.resolve_name(KINDS[kind]), state)
        case "distribution", [str(name), list(args), dict(keywords)]:
            return distributions.put_together(name, args, keywords)
    return tables.put_together(tag, parts)
