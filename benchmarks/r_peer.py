"""Times R code beside covary, in the embedded R session, on the one thread that run.py allows."""

from collections.abc import Callable
from typing import Any

from covary.r_compat import from_r, to_r
from covary.r_compat._bridge import session
from harness import Timing, measure


class RPeer:
    """An R scope that holds the given data, with the given packages attached.

    ``RPeer("XICOR", x=x, y=y).measure("xicor(x, y)")``
    """

    def __init__(self, *packages: str, **data: Any) -> None:
        for package in packages:
            session.require(package)
            attach = "function(name) suppressMessages(library(name, character.only = TRUE))"
            session.run(attach, to_r(package))
        self._scope = session.run("function() new.env(parent = globalenv())")
        for name, value in data.items():
            self._scope[name] = to_r(value)

    def _prepared(self, code: str) -> Callable[[], Any]:
        wrap = """function(code, scope) {
            code <- parse(text = code)
            function() eval(code, scope)
        }"""
        return session.run(wrap, to_r(code), self._scope)

    def run(self, code: str) -> None:
        """Runs code whose assignments stay in the scope."""
        self._prepared(code)()

    def value(self, code: str) -> Any:
        return from_r(self._prepared(code)())

    def measure(
        self, code: str, error: Callable[[Any], float] | None = None, budget: float = 1.0
    ) -> Timing:
        """As ``harness.measure``. Conversions are not timed, and nor is the bridge into R."""
        score = None if error is None else lambda result: error(from_r(result))
        timing = measure(self._prepared(code), score, budget)
        bridge = measure(self._prepared("NULL")).seconds
        return Timing(max(timing.seconds - bridge, 1e-7), timing.error)
