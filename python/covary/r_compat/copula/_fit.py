"""``fitCopula`` and ``loglikCopula``."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from covary import _checks
from covary.copulas._elliptical_fitter import EllipticalFitter
from covary.copulas._family import pair_measures
from covary.copulas._fit import assess, uniforms
from covary.copulas._search import Search
from covary.copulas._structures import STRUCTURES
from covary.r_compat._arguments import match_arg
from covary.r_compat._mirror import Check, mirror
from covary.r_compat.copula import _fitted
from covary.r_compat.copula._fitted import Fitted, is_na, numbers
from covary.r_compat.copula._functions import dCopula
from covary.r_compat.copula._objects import RCopula, Student, checked, unrotated

METHODS = {
    "mpl": "maximum pseudo-likelihood",
    "ml": "maximum likelihood",
    "itau": "inversion of Kendall's tau",
    "irho": "inversion of Spearman's rho",
    "itau.mpl": "itau for dispersion matrix P and maximum likelihood for df",
}


@mirror("copula", check=Check(tolerance=1e-9))
def loglikCopula(
    param: Any = None, u: Any = None, copula: Any = None, error: str = "-Inf"
) -> float:
    """The log-likelihood at the free parameters ``param``, which is −∞ if they are invalid."""
    error = match_arg("error", error, ("-Inf", "warn-Inf", "let-it-be"))
    if u is None:
        raise TypeError("loglikCopula() needs the argument 'u'")
    if param is None:
        return float(dCopula(u, copula, log=True).sum())
    copula = checked(copula)._with(numbers("param", param, len(copula._free())))
    try:
        copula.to_covary()
    except ValueError as invalid:
        if error == "warn-Inf":
            _checks.warn(str(invalid))
        return -math.inf
    return float(dCopula(u, copula, log=True).sum())


@contextmanager
def hidden(hide: bool) -> Iterator[None]:
    if not _checks.flag("hideWarnings", hide):
        yield
        return
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        yield


def for_method(copula: RCopula, method: str) -> tuple[RCopula, str]:
    """The copula as the method leaves it free, and covary's name for the method."""
    inner = unrotated(checked(copula))
    if method == "itau.mpl":
        if not isinstance(inner, Student) or inner.df_fixed:
            raise ValueError('method "itau.mpl" is for a tCopula whose df is not fixed')
        return copula, "itau"
    if method in ("itau", "irho") and isinstance(inner, Student) and not inner.df_fixed:
        _checks.warn(f'"{method}" cannot estimate df, which stays at {inner.parameters[-1]:g}')
        return copula._with_df_fixed(), method
    return copula, method


def check_columns(name: str, u: np.ndarray, copula: RCopula) -> None:
    if u.shape[1] != copula.dimension:
        raise ValueError(f"{name} has {u.shape[1]} columns, but copula has dim={copula.dimension}")


@mirror("copula", check=_fitted.ESTIMATES)
def fitCopula(
    copula: RCopula,
    data: Any,
    method: str = "mpl",
    posDef: bool | None = None,
    start: Any = None,
    lower: Any = None,
    upper: Any = None,
    optim_method: str | None = None,
    optim_control: Any = None,
    estimate_variance: Any = None,
    hideWarnings: bool = False,
) -> Fitted:
    """Fits a copula's free parameters. Except for "itau" and "irho", ``data`` lies in (0, 1).

    covary's own search runs first. With ``start``, or bounds that exclude its result, a general
    search runs too, for at most ``optim_control["maxit"]`` steps, and the better result is kept.
    """
    r_method = match_arg("method", method, tuple(METHODS))
    _fitted.optim_method("optim_method", optim_method)
    wanted = is_na(estimate_variance) or _checks.flag("estimate_variance", estimate_variance)
    with hidden(hideWarnings):
        copula, method = for_method(copula, r_method)
        family, size = copula._family(), len(copula._free())
        u, _ = uniforms(data, "mpl" if r_method in ("itau", "irho") else "ml")
        check_columns("data", u, copula)
        search = _fitted.search_of(
            lambda free: loglikCopula(free, u, copula), size, lower, upper, optim_control
        )
        if "df" in copula._free():
            search.lower[-1] = max(search.lower[-1], unrotated(copula).df_min)
        values, settled = family._estimate(u, method)[0]._values[:size], True
        if method in ("mpl", "ml"):
            values, settled = _best(search, values, start)
        elif not (start is None and lower is None and upper is None):
            raise ValueError(f'start, lower and upper are for "mpl" and "ml", not "{r_method}"')
        model = copula._with(values).to_covary()
        fit = assess(u, family, model, None, method, "model" if wanted else None)
    if posDef is not None and not _checks.flag("posDef", posDef) and method in ("itau", "irho"):
        values = _unmended(family._fitter, u, method[1:], values, copula.get("flip", False))
    copula = copula._with(values)
    slots = {"loglik": fit.loglik, "nsample": len(u), "method": METHODS[r_method]}
    return Fitted.of(copula._free(), fit.cov, settled, copula=copula, **slots)


def _best(search: Search, own: np.ndarray, start: Any) -> tuple[np.ndarray, bool]:
    inside = (search.lower <= own).all() and (own <= search.upper).all()
    if inside and start is None:
        return own, True
    other, settled = search.run(own if start is None else numbers("start", start, len(own)))
    if inside and search.loss(own) <= search.loss(other) + 1e-8:
        return own, True
    return other, settled


def _unmended(
    fitter: Any, u: np.ndarray, measure: str, values: np.ndarray, flip: Any
) -> np.ndarray:
    """The pairwise estimates as they were before they were made positive definite."""
    if not isinstance(fitter, EllipticalFitter):
        return values
    pairs = fitter.correlations(measure, pair_measures(np.where(flip, 1 - u, u), measure))
    pooled = STRUCTURES[fitter.structure](u.shape[1]).pool(pairs)
    return np.append(pooled, values[len(pooled) :])
