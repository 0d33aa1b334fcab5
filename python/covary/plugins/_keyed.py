"""A polars expression that learns the keys of the ``over`` that follows it.

A lazy ``over`` deals its groups into batches at random, so only its key can name a group, and
polars does not pass that to a function.
"""

import functools
import inspect
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import polars as pl

# Makes the expression, given the names of the columns that tell groups apart.
Build = Callable[[Sequence[str]], pl.Expr]

_NOT_OPERATORS = {"__init__", "__getattr__", "__getstate__", "__setstate__"}


class Keyed:
    """Stays keyed through its own methods and operators, but not as another's argument.

    It passes for an ``Expr`` and is no subclass. Python would turn ``a < subclass`` round, and
    polars would then name the result after the wrong column.
    """

    def __init__(self, build: Build, plain: pl.Expr) -> None:
        self._build, self._plain = build, plain

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return pl.Expr

    def __reduce__(self) -> tuple[Any, ...]:
        return Keyed, (self._build, self._plain)

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._plain, name)
        is_step = inspect.ismethod(found) and not name.startswith("_")
        return functools.wraps(found)(functools.partial(_step, self, name)) if is_step else found

    def over(self, partition_by: Any = None, *more: Any, **options: Any) -> pl.Expr:
        partition_by = _reusable(partition_by)
        first = partition_by if isinstance(partition_by, list | tuple) else [partition_by]
        names = dict.fromkeys(name for key in (*first, *more) for name in column_names(key))
        return self._build(list(names)).over(partition_by, *more, **options)


def keyed(build: Build) -> Any:
    return Keyed(build, build(()))


def column_names(expr: Any) -> list[str]:
    """The columns that an expression reads, unless it has several outputs."""
    expr = pl.col(expr) if isinstance(expr, str) else expr
    is_one = isinstance(expr, pl.Expr) and not expr.meta.has_multiple_outputs()
    return expr.meta.root_names() if is_one else []


def _step(expr: Keyed, name: str, /, *arguments: Any, **options: Any) -> Any:
    """Calls a method, and remembers how to call it again with keys."""
    options = {key: _reusable(value) for key, value in options.items()}
    build = functools.partial(_call, name, [expr, *map(_reusable, arguments)], options)
    return Keyed(build, result) if type(result := build(())) is pl.Expr else result


def _call(name: str, arguments: list[Any], options: dict[str, Any], keys: Sequence[str]) -> Any:
    def built(value: Any) -> Any:
        if type(value) is not Keyed:
            return value
        return value._build(keys) if keys else value._plain

    expr, *rest = map(built, arguments)
    return getattr(expr, name)(*rest, **options)


def _reusable(argument: Any) -> Any:
    return list(argument) if isinstance(argument, Iterator) else argument


# Python looks operators up on the class, past `__getattr__`.
for _name, _member in vars(pl.Expr).items():
    if _name.endswith("__") and inspect.isfunction(_member) and _name not in _NOT_OPERATORS:
        setattr(Keyed, _name, functools.partialmethod(_step, _name))
