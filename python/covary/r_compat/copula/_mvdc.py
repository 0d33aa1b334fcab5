"""``mvdc``: a distribution made of a copula and margins."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from covary import _checks, copulas
from covary._input import read_numbers
from covary.copulas._numerics import quiet
from covary.r_compat._mirror import Call, Check, mirror
from covary.r_compat._result import RList
from covary.r_compat.copula import _fitted
from covary.r_compat.copula._fit import check_columns, hidden
from covary.r_compat.copula._fitted import Fitted
from covary.r_compat.copula._functions import on_rows, pCopula, rCopula, read_rows
from covary.r_compat.copula._margins import maker, named_parameters
from covary.r_compat.copula._objects import RCopula, checked


class Mvdc(RList):
    """R's "mvdc": ``copula``, ``margins``, ``paramMargins`` and ``marginsIdentical``."""

    def to_covary(self) -> copulas.JointDistribution:
        """The same distribution in covary's own API."""
        pairs = zip(self.margins, self.paramMargins, strict=True)
        margins = [maker(margin)(**parameters) for margin, parameters in pairs]
        return copulas.JointDistribution(self.copula.to_covary(), margins)

    def _as_r(self) -> Call:
        lists = [{k.rstrip("_"): v for k, v in one.items()} for one in self.paramMargins]
        return Call("copula::mvdc", self.copula, self.margins, lists, self.marginsIdentical)

    def _free(self) -> dict[str, float]:
        shared = self.marginsIdentical
        own = {
            f"m{'' if shared else number}.{key.rstrip('_')}": value
            for number, one in enumerate(self.paramMargins[: 1 if shared else None], 1)
            for key, value in one.items()
        }
        return own | self.copula._free()

    def _with(self, free: np.ndarray) -> "Mvdc":
        values, shared = iter(free.tolist()), self.marginsIdentical
        own = [{key: next(values) for key in one} for one in self.paramMargins[: shared or None]]
        lists = own * len(self.margins) if shared else own
        return Mvdc(self, paramMargins=lists, copula=self.copula._with(np.array(list(values))))


def _checked(mvdc: Any) -> Mvdc:
    if not isinstance(mvdc, Mvdc):
        raise TypeError(f"mvdc must come from mvdc(), but is a {type(mvdc).__name__}")
    return mvdc


@mirror("copula", check=Check(lambda m: m.margins, "function(m) m@margins"))
def mvdc(
    copula: RCopula,
    margins: Any,
    paramMargins: Any,
    marginsIdentical: bool = False,
    check: bool = True,
    fixupNames: bool = True,
) -> Mvdc:
    """A copula with margins such as ``["norm", "exp"]``, at ``[{"sd": 2}, {"rate": 3}]``.

    A margin may also be a function from its parameters to a scipy distribution. With
    ``fixupNames``, parameters may be listed in order without names. With ``check``, invalid ones
    are an error now, and not when they are used.
    """
    dim = checked(copula).dimension
    margins = [margins] if isinstance(margins, str) else list(margins)
    lists = list(paramMargins.values() if isinstance(paramMargins, Mapping) else paramMargins)
    if _checks.flag("marginsIdentical", marginsIdentical):
        margins, lists = (items * dim if len(items) == 1 else items for items in (margins, lists))
    if len(margins) != dim or len(lists) != dim:
        raise ValueError(f"margins and paramMargins must each have {dim} items, as copula has")
    if not _checks.flag("fixupNames", fixupNames) and not all(
        isinstance(p, Mapping) for p in lists
    ):
        raise ValueError("each item of paramMargins must be a dict, unless fixupNames is True")
    lists = [named_parameters(margins[j], lists[j], f"paramMargins[{j}]") for j in range(dim)]
    if marginsIdentical and any(m != margins[0] for m in margins):
        raise ValueError(f"marginsIdentical is True, but the margins are {margins}")
    made = Mvdc(
        copula=copula, margins=margins, paramMargins=lists, marginsIdentical=marginsIdentical
    )
    if _checks.flag("check", check) and not pd.isna(list(made._free().values())).any():
        made.to_covary()
    return made


@mirror("copula", check=Check(tolerance=1e-9))
def rMvdc(n: int, mvdc: Mvdc) -> np.ndarray:
    """``n`` draws: those of ``rCopula``, through the margins' quantile functions."""
    margins, u = _checked(mvdc).to_covary()._margins, rCopula(n, mvdc.copula)
    return np.column_stack([m.ppf(column) for m, column in zip(margins, u.T, strict=True)])


@mirror("copula", check=Check(tolerance=1e-9))
@quiet
def dMvdc(x: Any, mvdc: Mvdc, log: bool = False) -> np.ndarray:
    """The density at each row; along a discrete margin, the chance."""
    joint, rows = _checked(mvdc).to_covary(), read_rows(x, "x", mvdc.copula.dimension)
    values = on_rows(joint.logpdf, rows, np.isfinite(rows).all(axis=1), -np.inf)
    return values if _checks.flag("log", log) else np.exp(values)


@mirror("copula", check=Check(tolerance=1e-6))
def pMvdc(x: Any, mvdc: Mvdc) -> np.ndarray:
    """The distribution function at each row."""
    margins, rows = _checked(mvdc).to_covary()._margins, read_rows(x, "x", mvdc.copula.dimension)
    u = np.column_stack([m.cdf(column) for m, column in zip(margins, rows.T, strict=True)])
    return pCopula(u, mvdc.copula)


@mirror("copula", check=_fitted.ESTIMATES)
def fitMvdc(
    data: Any,
    mvdc: Mvdc,
    start: Any,
    optim_control: Any = None,
    method: str = "BFGS",
    lower: Any = -math.inf,
    upper: Any = math.inf,
    estimate_variance: bool | None = None,
    hideWarnings: bool = True,
) -> Fitted:
    """Maximises the likelihood in the margins' parameters and then the copula's, all together."""
    x, size = read_numbers(data, "data").values, len(_checked(mvdc)._free())
    check_columns("data", x, mvdc.copula)
    if len(x) <= size:
        raise ValueError(f"data has {len(x)} rows, but needs more than the {size} parameters")
    slots = {"nsample": len(x), "method": _fitted.optim_method("method", method)}
    search = _fitted.search_of(
        lambda free: mvdc._with(free).to_covary().logpdf(x).sum(), size, lower, upper, optim_control
    )
    with hidden(hideWarnings):
        best, settled = search.run(_fitted.numbers("start", start, size))
    wanted = settled if estimate_variance is None else estimate_variance
    cov = search.covariance(best) if _checks.flag("estimate_variance", wanted) else None
    if cov is not None and np.isnan(cov).any():
        _checks.warn("an estimate is at the edge of its range, so there are no standard errors")
    fitted = mvdc._with(best)
    return Fitted.of(fitted._free(), cov, settled, mvdc=fitted, loglik=-search.loss(best), **slots)
