"""Builds an object from the attributes in a file, which must be those that its class declares.

An attribute may be absent if the class has a default for it, or lists it in ``_OPTIONAL``.
A class whose attributes have ranges, or must agree, checks that in ``_check_saved``, with
``expect``. It runs once the objects within it have passed their own.
"""

import functools
import inspect
import numbers
import types
import typing
from typing import Any, Literal

from covary._saving import expect

# No sum of such leaves overflows.
_LARGEST_LEAF = 1e300
_WIDER = {float: numbers.Real, int: numbers.Integral}


def build(cls: Any, state: dict[str, Any]) -> Any:
    if cls.__module__.startswith("covary._core"):
        leaves = state["values"]
        expect.numbers("a leaf", leaves, [len(leaves)], -_LARGEST_LEAF, _LARGEST_LEAF)
        return cls(state)
    parameters = _parameters(cls)
    for name, hint in _hints(cls).items():
        if name in parameters:
            continue
        if name in state and not _is_a(state[name], hint):
            raise ValueError(f"the {name} of a {cls.__name__} is of the wrong type")
        if name in state and hint is float:
            state[name] = float(state[name])
        if not (name in state or hasattr(cls, name) or name in getattr(cls, "_OPTIONAL", ())):
            raise ValueError(f"a {cls.__name__} lacks its {name}")
    for name in state.keys() - parameters.keys() - _hints(cls).keys():
        if not isinstance(name, str) or hasattr(cls, name):
            raise ValueError(f"a {cls.__name__} cannot have a field named {name!r:.40}")
    value = object.__new__(cls)
    # A parameter that is newer than the file takes its default.
    vars(value).update(parameters | state)
    if hasattr(value, "_check_saved"):
        value._check_saved()
    return value


@functools.cache
def _parameters(cls: Any) -> dict[str, Any]:
    """An estimator's parameters, which only ``fit`` checks, with their defaults."""
    if not hasattr(cls, "get_params"):
        return {}
    return {name: p.default for name, p in inspect.signature(cls).parameters.items()}


_hints = functools.cache(typing.get_type_hints)


def _is_a(value: Any, hint: Any) -> bool:
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if origin in (types.UnionType, typing.Union):
        return any(_is_a(value, part) for part in parts)
    if origin is Literal:
        return isinstance(value, str) and value in parts
    if origin is list:
        return isinstance(value, list) and all(_is_a(item, parts[0]) for item in value)
    if origin is dict:
        return isinstance(value, dict) and all(
            _is_a(key, parts[0]) and _is_a(item, parts[1]) for key, item in value.items()
        )
    if isinstance(value, bool) and hint in _WIDER:
        return False
    return hint is Any or isinstance(value, _WIDER.get(hint, origin or hint))
