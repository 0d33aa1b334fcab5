"""R's named list."""

import functools
from collections.abc import Iterator, Mapping
from typing import Any

from covary import _checks
from covary.r_compat._arguments import python_name


class RList(Mapping[str, Any]):
    """Fields by attribute and by key: ``fit.best_trees``, or ``fit["best.trees"]``.

    A subclass stands for an R class. Its public properties are fields too, computed when they
    are read. An attribute whose name starts with an underscore is not a field.
    """

    def __init__(self, fields: Mapping[str, Any] | None = None, /, **more: Any) -> None:
        for name, value in (dict(fields or {}) | more).items():
            self[name] = value

    def _names(self) -> list[str]:
        names = dict.fromkeys([*vars(self), *_computed(type(self))])
        return [name for name in names if name[:1] != "_"]

    def _missing(self, name: object) -> str:
        names = self._names()
        hint = _checks.suggest(name, names) or f"; the fields are {', '.join(names)}"
        return f"there is no field {name!r}{hint}"

    def __getitem__(self, name: str) -> Any:
        if name not in self:
            raise KeyError(self._missing(name))
        return getattr(self, python_name(name))

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401

    def __setitem__(self, name: str, value: Any) -> None:
        vars(self)[python_name(name)] = value

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(name if name[:1] == "_" else self._missing(name))

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and python_name(name) in self._names()

    def __iter__(self) -> Iterator[str]:
        return iter(self._names())

    def __len__(self) -> int:
        return len(self._names())

    def __repr__(self) -> str:
        stored = vars(self)
        lines = [f" $ {n}: {_brief(stored[n]) if n in stored else '...'}" for n in self]
        return "\n".join([f"List of {len(self)}", *lines])


@functools.cache
def _computed(kind: type) -> list[str]:
    return [
        name
        for owner in reversed(kind.__mro__)
        for name, member in vars(owner).items()
        if isinstance(member, property | functools.cached_property)
    ]


def _brief(value: Any) -> str:
    if isinstance(value, Mapping):
        return f"list of {len(value)}"
    if shape := getattr(value, "shape", ()):
        return f"{type(value).__name__} [{' x '.join(map(str, shape))}]"
    text = " ".join(str(value).split())
    return text if len(text) <= 70 else f"{text[:67]}..."
