"""R's generic functions, which pick a method by the class of their first argument."""

from collections.abc import Callable
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])


class Generic:
    """A generic function. A module joins it with ``@predict.register(TheClass)``.

    An object of covary's Python API has no registered method, and answers through its own
    attribute ``native``.
    """

    def __init__(self, name: str, first: str = "object", native: str | None = None) -> None:
        self.__name__, self.first, self.native = name, first, native
        self.methods: dict[type, Callable[..., Any]] = {}

    def register(self, *classes: type) -> Callable[[F], F]:
        def decorate(method: F) -> F:
            self.methods |= dict.fromkeys(classes, method)
            return method

        return decorate

    def subject(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """The argument whose class picks the method."""
        if self.first not in kwargs and not args:
            raise TypeError(f"{self.__name__}() needs the argument {self.first!r}")
        return kwargs[self.first] if self.first in kwargs else args[0]

    def method(self, subject: Any) -> Callable[..., Any]:
        for cls in type(subject).__mro__:
            if cls in self.methods:
                return self.methods[cls]
        if self.native is None or not hasattr(subject, self.native):
            raise TypeError(f"{self.__name__}() has no method for a {type(subject).__name__}")
        return self._ask_subject

    def _ask_subject(self, *args: Any, **kwargs: Any) -> Any:
        if self.first in kwargs:
            args = (kwargs.pop(self.first), *args)
        member = getattr(args[0], str(self.native))
        return member(*args[1:], **kwargs) if callable(member) or args[1:] or kwargs else member

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.method(self.subject(args, kwargs))(*args, **kwargs)

    def __repr__(self) -> str:
        return f"<R generic {self.__name__}>"


predict = Generic("predict", native="predict")
summary = Generic("summary", native="summary")
plot = Generic("plot", first="x", native="plot")
coef = Generic("coef", native="coef")
logLik = Generic("logLik", native="loglik")
vcov = Generic("vcov", native="cov")
