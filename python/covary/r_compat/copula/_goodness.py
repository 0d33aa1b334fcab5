"""``gofCopula``."""

import dataclasses
import sys
from typing import Any

import numpy as np

from covary import _checks
from covary.copulas._fit import uniforms
from covary.copulas._goodness import STATISTICS, Statistic, TailWeighted, experiment
from covary.measures.ranks import POBS_TIES
from covary.r_compat._arguments import match_arg
from covary.r_compat._mirror import Check, mirror
from covary.r_compat._result import RList
from covary.r_compat._stream import next_seed
from covary.r_compat.copula._families import EMPIRICAL_TIES
from covary.r_compat.copula._fit import METHODS, check_columns, for_method
from covary.r_compat.copula._fitted import is_na
from covary.r_compat.copula._objects import RCopula
from covary.r_compat.copula._tables import pobs

_OBSERVED = Check(
    fields=lambda test: {"statistic": test.statistic, "parameter": test.parameter},
    r_fields='function(test) test[c("statistic", "parameter")]',
    tolerance=2e-3,
)


class HTest(RList):
    """R's "htest": ``method``, ``parameter``, ``statistic``, ``p_value`` and ``data_name``."""

    def __repr__(self) -> str:
        parameter = ", ".join(f"{value:.5g}" for value in np.ravel(self.parameter))
        return (
            f"{self.method}\nstatistic = {self.statistic:.5g}, parameter = {parameter}, "
            f"p-value = {self.p_value:.4g}"
        )


@mirror("copula", check=_OBSERVED)
def gofCopula(
    copula: RCopula,
    x: Any,
    N: int = 1000,
    method: str = "Sn",
    estim_method: str = "mpl",
    simulation: str = "pb",
    test_method: str = "family",
    verbose: bool | None = None,
    ties: Any = None,
    ties_method: str = "max",
    fit_ties_meth: str = "average",
    *,
    trafo_method: str | None = None,
    m: float = 0.5,
    zeta_m: float = 0,
    b: float | None = None,
) -> HTest:
    """Tests a family by the parametric bootstrap ("pb") or by multipliers ("mult").

    The statistic is R's. The replicates are covary's own, seeded by R's stream.
    """
    name, count = match_arg("method", method, tuple(STATISTICS)), _checks.integer("N", N, 1, 10**8)
    r_method = match_arg("estim_method", estim_method, tuple(METHODS))
    quick = match_arg("simulation", simulation, ("pb", "mult")) == "mult"
    _checks.choice("method", name, ("Sn", "Rn") if quick else STATISTICS)
    copula, how = for_method(copula, r_method)
    single = match_arg("test_method", test_method, ("family", "single")) == "single"
    u, _ = uniforms(x)
    check_columns("x", u, copula)
    test = experiment(
        copula.to_covary() if single or not copula._free() else copula._family(),
        "mpl" if how == "ml" else how,
        _statistic(name, trafo_method, m, zeta_m),
        pobs(u, ties_method=match_arg("fit_ties_meth", fit_ties_meth, POBS_TIES)),
        pobs(u, ties_method=match_arg("ties_method", ties_method, EMPIRICAL_TIES)),
    )
    observed = test.observed()
    if quick:
        if not np.array_equal(u, pobs(u, ties_method="max")):
            _checks.warn('x has ties, which only simulation="pb" allows for')
        draws = test.multiplier(count, next_seed(), b if b is None else _checks.number("b", b, 0))
    else:
        if not is_na(ties) and not _checks.flag("ties", ties):
            untied = pobs(u, ties_method="first")
            test = dataclasses.replace(test, for_fit=untied, for_statistic=untied)
        shown = hasattr(sys, "ps1") if verbose is None else _checks.flag("verbose", verbose)
        draws = test.bootstrap(count, next_seed(), None, shown)
    parameter = test.copula._values[: len(copula._free())]
    return HTest(
        method=f"{'Multiplier' if quick else 'Parametric'} bootstrap-based goodness-of-fit test of "
        f"{copula.fullname}, dim. d = {copula.dimension}, with 'method'=\"{name}\", "
        f"'estim.method'=\"{r_method}\":",
        parameter=float(parameter[0]) if len(parameter) == 1 else parameter,
        statistic=observed,
        p_value=float(((draws >= observed).sum() + 0.5) / (count + 1)),
        data_name="x",
    )


def _statistic(name: str, trafo: str | None, m: float, zeta: float) -> Statistic:
    match_arg(f'trafo_method, for "{name}",', trafo, ["none" if name[-1] == "n" else "cCopula"])
    power, floor = _checks.number("m", m, 0, 2, "[]"), _checks.number("zeta_m", zeta, 0, 1, "[]")
    return TailWeighted(power, floor) if name == "Rn" else STATISTICS[name]
