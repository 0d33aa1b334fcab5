"""Runs a user's R script, and compares its variables with Python's."""

import os
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from covary import _checks
from covary.r_compat._arguments import python_name
from covary.r_compat._bridge import session
from covary.r_compat._bridge.compare import Comparison, Row, compare_draws, compare_values
from covary.r_compat._bridge.crosscheck import r_stream_from
from covary.r_compat._bridge.from_r import from_r
from covary.r_compat._bridge.to_r import to_r
from covary.r_compat._mirror import Check
from covary.r_compat._stream import stream

# The script's own quit() ends the script, and leaves Python running.
_RUN = """function(path, inputs) {
    outer <- new.env(parent = globalenv())
    scope <- list2env(inputs, parent = outer)
    outer$q <- outer$quit <- function(save = "no", status = 0, ...) {
        if (status != 0) stop("the script quit with status ", status)
        invokeRestart("finish")
    }
    directory <- getwd()
    on.exit(setwd(directory))
    withRestarts(source(path, scope, encoding = "UTF-8-BOM"), finish = function() NULL)
    scope
}"""


class Variables(Mapping[str, Any]):
    """The variables that an R script left, by R's names or Python's. Each converts when read."""

    def __init__(self, scope: Any) -> None:
        self._scope = scope

    def __iter__(self) -> Iterator[str]:
        return iter(session.run("ls", self._scope))

    def __len__(self) -> int:
        return len(list(iter(self)))

    def __getitem__(self, name: str) -> Any:
        names = {python_name(known): known for known in self} | {known: known for known in self}
        if name not in names:
            raise KeyError(f"the script has no variable {name!r}{_checks.suggest(name, self)}")
        return from_r(self._scope[names[name]])

    def __repr__(self) -> str:
        return f"<R variables: {', '.join(self)}>"

    def compare(
        self,
        values: Mapping[str, Any],
        tolerance: float | Mapping[str, float] = Check.tolerance,
        draws: Collection[str] = (),
    ) -> Comparison:
        """Compares Python values with the variables of the same names.

        Args:
            values: Numbers, text, arrays, tables, or dicts of them. A dict may leave out some of
                an R list's fields.
            tolerance: The relative difference allowed: one for all, or one for each name listed.
            draws: The names that hold MCMC draws, a row a draw, with the chains in front if
                Python's have several. Their means and variances are compared by Monte Carlo error.
        """
        return compare_variables(values, self, tolerance, draws)


def compare_variables(
    values: Mapping[str, Any],
    in_r: Mapping[str, Any],
    tolerance: float | Mapping[str, float] = Check.tolerance,
    draws: Collection[str] = (),
) -> Comparison:
    """As ``Variables.compare``, for any values of R's, such as recorded ones. It needs no R."""
    draws = [draws] if isinstance(draws, str) else draws
    each = tolerance if isinstance(tolerance, Mapping) else dict.fromkeys(values, tolerance)
    for name in [*each, *draws]:
        _checks.choice("a name in tolerance or draws", name, values)
    rows: list[Row] = []
    for name, value in values.items():
        if name in draws:
            rows += compare_draws(name, value, in_r[name])
            continue
        allowed = _checks.number("tolerance", each.get(name, Check.tolerance), 0, ends="[)")
        found = compare_values({name: value}, {name: in_r[name]}, Check(tolerance=allowed))
        rows += _demanded(name, found)
    return Comparison.of(rows)


def _demanded(name: str, rows: list[Row]) -> list[Row]:
    """Whatever the user asks to compare must be in R."""
    if all(row[3] == "only in R" for row in rows):
        return [(name, float("nan"), float("nan"), "DIFFERS: there is nothing to compare")]
    return [(*row[:3], row[3].replace("only in covary", "DIFFERS: not in R")) for row in rows]


def run_script(path: str | os.PathLike[str], /, **inputs: Any) -> Variables:
    """Runs a UTF-8 R script in a scope of its own, in which ``inputs`` are variables.

    R's generator starts from the state of ``r_compat``'s stream, which the script does not advance.
    """
    path = Path(path).expanduser().resolve(strict=True)
    with r_stream_from(stream().__getstate__()):
        return Variables(session.run(_RUN, to_r(path), to_r(inputs)))
