"""Marks a Python function as the mirror of an R function."""

import functools
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from covary import _checks
from covary.r_compat._arguments import completions, python_name

T = TypeVar("T")
Arguments = dict[str, Any]


@dataclass(frozen=True)
class Check:
    """How ``crosscheck`` compares a function's result with R's.

    Attributes:
        fields: Picks what to compare from covary's result. By default, all of it.
        r_fields: The source of an R function that picks the same from R's result.
        tolerance: The difference allowed, relative to a value's size plus its field's mean size.
        absolute: A further difference allowed, for a value that R finds by cancellation.
        n_runs: Above 1, the result is random and does not follow R's stream. Each side then runs
            so many times, and the fields' means are compared by their Monte Carlo error.
        r_arguments: Rewrites the named arguments for the call in R.
        reseed: Rewrites them for a run with the given seed, if they can hold a seed of their own.
    """

    fields: Callable[[Any], Any] | None = None
    r_fields: str = "identity"
    tolerance: float = 1e-10
    absolute: float = 0.0
    n_runs: int = 1
    r_arguments: Callable[[Arguments], Arguments] | None = None
    reseed: Callable[[Arguments, int], Arguments] | None = None


@dataclass(frozen=True)
class Mirror:
    """Which R function a Python function stands for."""

    package: str
    name: str
    signature: inspect.Signature
    check: Check = Check()
    r_names: Mapping[str, str] = field(default_factory=dict)

    def _of_kind(self, kind: Any) -> list[str]:
        return [name for name, one in self.signature.parameters.items() if one.kind is kind]

    @functools.cached_property
    def leading(self) -> list[str]:
        return self._of_kind(inspect.Parameter.POSITIONAL_OR_KEYWORD)

    @functools.cached_property
    def trailing(self) -> list[str]:
        return self._of_kind(inspect.Parameter.KEYWORD_ONLY)

    def match(
        self, args: tuple[Any, ...], kwargs: Mapping[str, Any]
    ) -> tuple[Arguments, list[Any]]:
        """The arguments by full name, and the unnamed ones left over.

        As in R, whole names are matched first, then their beginnings, then positions.
        """
        given = {python_name(key): value for key, value in kwargs.items()}
        named: Arguments = {}
        for key, value in given.items():
            if (full := self._complete(key, given)) in named:
                raise TypeError(f"{self.name}() got two values for {full!r}")
            named[full] = value
        free = [name for name in self.leading if name not in named]
        return dict(zip(free, args, strict=False)) | named, list(args[len(free) :])

    def _complete(self, key: str, given: Arguments) -> str:
        if key in self.leading or key in self.trailing:
            return key
        for names in (self.leading, self.trailing):
            found = completions(key, [name for name in names if name not in given])
            if len(found) > 1:
                raise TypeError(f"{self.name}(): {key!r} could mean {' or '.join(found)}")
            if found:
                return found[0]
        if self._of_kind(inspect.Parameter.VAR_KEYWORD):
            return key
        known = self.leading + self.trailing
        hint = _checks.suggest(key, known) or f"; its arguments are {', '.join(known)}"
        raise TypeError(f"{self.name}() has no argument {key!r}{hint}")


def mirror(
    package: str,
    name: str | None = None,
    check: Check | None = None,
    r_names: Mapping[str, str] | None = None,
) -> Callable[[Callable[..., T]], Callable[..., T]]:
    """Gives a function R's argument matching, and tells ``crosscheck`` what to call in R.

    Args:
        package: The R package.
        name: The R function, if its name is not the Python function's.
        check: How results are compared, if not field by field to rounding.
        r_names: R's names for arguments that it takes through ``...``. One that is not listed
            gets dots for its underscores.
    """

    def decorate(function: Callable[..., T]) -> Callable[..., T]:
        signature = inspect.signature(function)
        spec = Mirror(
            package, name or function.__name__, signature, check or Check(), r_names or {}
        )
        plain = [{*spec.leading[n:], *spec.trailing} for n in range(len(spec.leading) + 1)]

        @functools.wraps(function)
        def matched(*args: Any, **kwargs: Any) -> T:
            if not kwargs or plain[min(len(args), len(plain) - 1)].issuperset(kwargs):
                return function(*args, **kwargs)
            named, rest = spec.match(args, kwargs)
            first = [named.pop(key) for key in spec.leading] if rest else []
            return function(*first, *rest, **named)

        matched.mirror = spec  # type: ignore[attr-defined]
        return matched

    return decorate


class Call:
    """A call that each side of a cross-check makes for itself, such as the fit behind ``predict``.

    ``function`` is a function of ``r_compat``, or ``"package::name"`` for one that only R has.
    An object can go to R if its method ``_as_r`` returns the ``Call`` that builds it there.
    """

    def __init__(self, function: Callable[..., Any] | str, /, *args: Any, **kwargs: Any) -> None:
        self.function, self.args, self.kwargs = function, args, kwargs
