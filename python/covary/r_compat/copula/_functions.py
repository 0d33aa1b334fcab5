"""A copula's density, distribution, draws and measures of dependence."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from covary import _checks
from covary._core.copula import are_ready
from covary._input import read_numbers, read_ordinal
from covary.copulas._elliptical import correlation_for
from covary.copulas._family import ARCHIMEDEAN
from covary.copulas._numerics import quiet
from covary.copulas._structures import STRUCTURES, Unstructured
from covary.r_compat._arguments import positions
from covary.r_compat._mirror import Check, mirror
from covary.r_compat.base._draws import count
from covary.r_compat.copula import _objects
from covary.r_compat.copula._families import empirical
from covary.r_compat.copula._objects import DISPERSIONS, RCopula, checked, unrotated

_TO_NINE = Check(tolerance=1e-9)


def read_rows(points: Any, name: str, dim: int | None = None) -> np.ndarray:
    """A matrix that may hold NaN and infinities; a vector is one row."""
    rows = read_ordinal(points, name).values
    rows = rows.T if np.ndim(points) == 1 else rows
    if dim is not None and rows.shape[1] != dim:
        raise ValueError(f"{name} must have {dim} columns, but has {rows.shape[1]}")
    return rows


def on_rows(
    function: Callable[[np.ndarray], np.ndarray], rows: np.ndarray, use: Any, otherwise: float
) -> np.ndarray:
    """``function`` at the complete rows to ``use``, NaN at incomplete ones, else ``otherwise``."""
    missing = np.isnan(rows).any(axis=1)
    if (use := use & ~missing).all():
        return function(rows)
    values = np.where(missing, np.nan, otherwise)
    values[use] = function(rows[use])
    return values


def _share(copula: RCopula) -> float:
    inner = unrotated(copula)
    return len(inner.X) / (len(inner.X) + inner.offset) if "offset" in inner else 1.0


@mirror("copula", check=_TO_NINE)
@quiet
def rCopula(n: int, copula: RCopula) -> np.ndarray:
    """``n`` draws. After ``set_seed`` they are R's for the normal, t and Clayton families."""
    n = count("n", n)
    _checks.fits_in_memory("the draws", 3, n, checked(copula).dimension)
    return copula._draws(n)


@mirror("copula", check=_TO_NINE)
@quiet
def dCopula(u: Any, copula: RCopula, log: bool = False) -> np.ndarray:
    """The density at each row, which is 0 outside the open unit cube."""
    model, rows = checked(copula).to_covary(), read_rows(u, "u", copula.dimension)
    inside = ((rows > 0) & (rows < 1)).all(axis=1)
    values = on_rows(model.logpdf, rows, inside, -np.inf) + np.log(_share(copula))
    return values if _checks.flag("log", log) else np.exp(values)


@mirror("copula", check=Check(tolerance=1e-6))
@quiet
def pCopula(u: Any, copula: RCopula, *, log_p: bool = False) -> np.ndarray:
    """The distribution function at each row."""
    model, rows = checked(copula).to_covary(), read_rows(u, "u", copula.dimension)
    is_ready = are_ready(rows, model.dim)
    values = model.cdf(rows) if is_ready else on_rows(model.cdf, np.clip(rows, 0, 1), True, 0)
    values *= _share(copula)
    return np.log(values) if _checks.flag("log_p", log_p) else values


@mirror("copula", check=_TO_NINE)
@quiet
def cCopula(
    u: Any,
    copula: RCopula,
    indices: Any = None,
    inverse: bool = False,
    log: bool = False,
    drop: bool = False,
) -> np.ndarray:
    """The columns ``indices`` of the Rosenblatt transform, or of its inverse."""
    model, rows = checked(copula).to_covary(), read_rows(u, "u")
    wanted = np.arange(model.dim) if indices is None else positions("indices", indices, model.dim)
    if not len(wanted) or not wanted.max() < rows.shape[1] <= model.dim:
        raise ValueError(
            f"u has {rows.shape[1]} columns, but must reach the last of indices and have at most "
            f"{model.dim}"
        )
    padded = np.pad(rows, [(0, 0), (0, model.dim - rows.shape[1])], constant_values=0.5)
    transform = model.inverse_rosenblatt if _checks.flag("inverse", inverse) else model.rosenblatt
    values = transform(padded)[:, wanted]
    values = np.log(values) if _checks.flag("log", log) else values
    return values[:, 0] if _checks.flag("drop", drop) and len(wanted) == 1 else values


@mirror("copula", "C.n")
def C_n(
    u: Any, X: Any, smoothing: str = "none", offset: float = 0, ties_method: str = "max"
) -> np.ndarray:
    """The empirical copula of ``X`` at each row of ``u``."""
    copula = empirical(read_numbers(X, "X").values, smoothing, offset, ties_method)
    return copula.to_covary().cdf(read_rows(u, "u", copula.dimension)) * _share(copula)


def _by_parameter(copula: RCopula, measure: Any) -> Any:
    """A measure for each correlation parameter, or one for all pairs, or else for each pair."""
    if isinstance(measure, float):
        return float(measure)
    dim = copula.dimension
    pairs = np.broadcast_to(measure, (dim, dim))[Unstructured(dim).pairs]
    if "dispstr" in copula:
        pairs = pairs[: STRUCTURES[DISPERSIONS[copula.dispstr]](dim).size]
    elif np.ptp(pairs) == 0:
        pairs = pairs[:1]
    return float(pairs[0]) if len(pairs) == 1 else pairs


@mirror("copula", check=Check(tolerance=1e-7))
def tau(copula: RCopula) -> Any:
    """Kendall's tau."""
    return _by_parameter(copula, checked(copula).to_covary()._tau())


@mirror("copula", check=Check(tolerance=1e-7))
@quiet
def rho(copula: RCopula) -> Any:
    """Spearman's rho."""
    return _by_parameter(copula, checked(copula).to_covary()._rho())


@mirror("copula", "lambda")
@quiet
def lambda_(copula: RCopula) -> pd.Series:
    """The "lower" and "upper" coefficients of tail dependence, numbered if there are several."""
    tails = checked(copula).to_covary()._tails()
    found: dict[str, float] = {}
    for name, matrix in zip(("lower", "upper"), tails, strict=False):
        values = _by_parameter(copula, matrix)
        many = np.ndim(values)
        found |= {f"{name}{k}": v for k, v in enumerate(values, 1)} if many else {name: values}
    return pd.Series(found)


@quiet
def _inverse(copula: RCopula, measure: str, given: Any) -> Any:
    values, inner = np.asarray(given, dtype=float), unrotated(checked(copula))
    least, most = values.min(initial=0), values.max(initial=0)
    if not -1 <= least <= most <= 1:
        raise ValueError(f"{measure} must lie between -1 and 1, not {given!r}")
    if inner is not copula and copula.flip[0] != copula.flip[1]:
        values, least, most = -values, -most, -least
    if isinstance(inner, _objects.Gaussian):
        law = inner._with(np.zeros(len(inner._with_df_fixed()._free()))).to_covary()._law
        return correlation_for(law, measure, values)[()]
    family = ARCHIMEDEAN[inner._family().name]
    low, high = family._reach(measure)
    if least < low - 1e-9 or most > high + 1e-9:
        _checks.warn(
            f"{measure} of the {inner.fullname} lies in [{low:.4g}, {high:.4g}]; "
            "a value outside is replaced by the nearest inside"
        )
    found = [family._nearest(measure, value) for value in values.ravel().tolist()]
    return np.array(found).reshape(values.shape)[()]


@mirror("copula", check=Check(tolerance=1e-6))
def iTau(copula: RCopula, tau: Any) -> Any:
    """The parameter that gives each value of Kendall's tau."""
    return _inverse(copula, "tau", tau)


@mirror("copula", check=Check(tolerance=1e-6))
def iRho(copula: RCopula, rho: Any) -> Any:
    """The parameter that gives each value of Spearman's rho."""
    return _inverse(copula, "rho", rho)


@mirror("copula")
def getSigma(copula: RCopula) -> np.ndarray:
    """The correlation matrix of a normal or t copula."""
    if not isinstance(checked(copula), _objects.Gaussian):
        raise TypeError(f"copula must be a normal or t copula, not the {copula.fullname}")
    structure = STRUCTURES[DISPERSIONS[copula.dispstr]](copula.dimension)
    return structure.matrix(copula.parameters[: structure.size])
