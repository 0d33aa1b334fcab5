"""The functions that make copulas."""

import math
from typing import Any

import numpy as np

from covary import _checks, copulas
from covary._input import read_numbers, read_vector
from covary.copulas import _points
from covary.copulas._family import ARCHIMEDEAN
from covary.copulas._structures import STRUCTURES
from covary.r_compat._arguments import match_arg
from covary.r_compat._mirror import Check, mirror
from covary.r_compat._stream import next_seed
from covary.r_compat.copula import _objects
from covary.r_compat.copula._objects import DISPERSIONS, RCopula

EMPIRICAL_TIES = ("max", "average", "first", "last", "random", "min")

_SLOTS = Check(
    fields=lambda copula: {"dimension": copula.dimension, "theta": list(copula._free().values())},
    r_fields="""function(copula) list(dimension = dim(copula),
        theta = if (!is(copula, "empCopula")) unname(copula::getTheta(copula)))""",
)


def _dimension(dim: Any) -> int:
    return _checks.integer("dim", dim, 2, _points.MAX_DIM)


def _parameters(param: Any, size: int) -> np.ndarray:
    """``size`` numbers; all NaN if they are left to be fitted."""
    values = read_vector(np.ravel(math.nan if param is None else param), "param", missing=True)
    if len(values) == 1 and np.isnan(values[0]):
        return np.full(size, np.nan)
    if len(values) != size:
        raise ValueError(f"param must have length {size} for this copula, but has {len(values)}")
    return values.copy()


def _validated(copula: RCopula) -> RCopula:
    if not np.isnan(copula.parameters).any():
        copula.to_covary()
    return copula


def _elliptical_slots(param: Any, dim: int, dispstr: str) -> dict[str, Any]:
    dim, dispstr = _dimension(dim), _checks.choice("dispstr", dispstr, DISPERSIONS)
    size = STRUCTURES[DISPERSIONS[dispstr]](dim).size
    names, values = [f"rho.{k}" for k in range(1, size + 1)], _parameters(param, size)
    return {"dimension": dim, "dispstr": dispstr, "parameters": values, "param_names": names}


@mirror("copula", check=_SLOTS)
def normalCopula(param: Any = math.nan, dim: int = 2, dispstr: str = "ex") -> RCopula:
    """The Gaussian copula; ``dispstr`` is "ex", "ar1", "toep" or "un"."""
    slots = _elliptical_slots(param, dim, dispstr)
    return _validated(_objects.Gaussian(slots, fullname="Normal copula"))


@mirror("copula", check=_SLOTS)
def tCopula(
    param: Any = math.nan,
    dim: int = 2,
    dispstr: str = "ex",
    df: float = 4,
    df_fixed: bool = False,
    df_min: float = 0.01,
) -> RCopula:
    """The t copula. Unless ``df_fixed``, a fit estimates ``df``, which is at least ``df_min``."""
    slots, least = _elliptical_slots(param, dim, dispstr), _checks.number("df_min", df_min, 0)
    df = _checks.number("df", df, least, math.inf, "[]")
    slots |= {"df_fixed": _checks.flag("df_fixed", df_fixed), "df_min": least}
    slots["parameters"] = np.append(slots["parameters"], df)
    slots["param_names"].append("df")
    return _validated(_objects.Student(slots, fullname="t-copula"))


@mirror("copula", check=_SLOTS)
def ellipCopula(
    family: str = "normal",
    param: Any = math.nan,
    dim: int = 2,
    dispstr: str = "ex",
    df: float = 4,
    *,
    df_fixed: bool = False,
    df_min: float = 0.01,
) -> RCopula:
    """``normalCopula`` or ``tCopula``."""
    if match_arg("family", family, ("normal", "t")) == "t":
        return tCopula(param, dim, dispstr, df, df_fixed, df_min)
    return normalCopula(param, dim, dispstr)


@mirror("copula", check=_SLOTS)
def archmCopula(
    family: str, param: Any = math.nan, dim: int = 2, *, use_indepC: Any = "message"
) -> RCopula:
    """The "clayton", "frank", "amh", "gumbel" or "joe" copula.

    At the parameter of independence this is ``indepCopula``, unless ``use_indepC`` is False.
    """
    name = match_arg("family", str(family).lower(), tuple(ARCHIMEDEAN))
    if isinstance(use_indepC, bool):
        use_indepC = str(use_indepC).upper()
    simplify = match_arg("use_indepC", use_indepC, ("message", "TRUE", "FALSE")) != "FALSE"
    values = _parameters(param, 1)
    if simplify and values[0] == ARCHIMEDEAN[name]._independent:
        return indepCopula(dim)
    slots = {"dimension": _dimension(dim), "parameters": values, "param_names": ["alpha"]}
    fullname = f"{ARCHIMEDEAN[name].title} copula"
    return _validated(_objects.Archimedean(slots, fullname=fullname, _name=name))


@mirror("copula", check=_SLOTS)
def claytonCopula(param: Any = math.nan, dim: int = 2, use_indepC: Any = "message") -> RCopula:
    """The Clayton copula."""
    return archmCopula("clayton", param, dim, use_indepC=use_indepC)


@mirror("copula", check=_SLOTS)
def gumbelCopula(param: Any = math.nan, dim: int = 2, use_indepC: Any = "message") -> RCopula:
    """The Gumbel copula."""
    return archmCopula("gumbel", param, dim, use_indepC=use_indepC)


@mirror("copula", check=_SLOTS)
def frankCopula(param: Any = math.nan, dim: int = 2, use_indepC: Any = "message") -> RCopula:
    """The Frank copula."""
    return archmCopula("frank", param, dim, use_indepC=use_indepC)


@mirror("copula", check=_SLOTS)
def joeCopula(param: Any = math.nan, dim: int = 2, use_indepC: Any = "message") -> RCopula:
    """The Joe copula."""
    return archmCopula("joe", param, dim, use_indepC=use_indepC)


@mirror("copula", check=_SLOTS)
def amhCopula(param: Any = math.nan, dim: int = 2, use_indepC: Any = "message") -> RCopula:
    """The Ali-Mikhail-Haq copula."""
    return archmCopula("amh", param, dim, use_indepC=use_indepC)


def _no_parameters(dim: int, fullname: str) -> dict[str, Any]:
    return {"dimension": dim, "parameters": np.empty(0), "param_names": [], "fullname": fullname}


@mirror("copula", check=_SLOTS)
def indepCopula(dim: int = 2) -> RCopula:
    """The independence copula."""
    return _objects.Independent(_no_parameters(_dimension(dim), "Independence copula"))


@mirror("copula", check=_SLOTS)
def rotCopula(copula: RCopula, flip: Any = True) -> RCopula:
    """The copula with the variables reversed for which ``flip`` is True."""
    dim, flips = _objects.checked(copula).dimension, np.ravel(flip)
    if flips.dtype != bool or len(flips) not in (1, dim):
        raise ValueError(f"flip must be True or False, once or {dim} times, not {flip!r}")
    flips = flips ^ copula.get("flip", np.zeros(dim, bool))
    inner = _objects.unrotated(copula)
    return _objects.Rotated(
        copula=inner, flip=flips, dimension=dim, fullname=f"Rotated {inner.fullname}"
    )


@mirror("copula", check=_SLOTS)
def empCopula(
    X: Any, smoothing: str = "none", offset: float = 0, ties_method: str = "max"
) -> RCopula:
    """The empirical copula of the pseudo-observations ``X``; sums are divided by n + ``offset``."""
    rows = read_numbers(X, "X").values.copy(order="F")
    _points.check_unit(rows, "X")
    return empirical(rows, smoothing, offset, ties_method)


def empirical(rows: np.ndarray, smoothing: str, offset: float, ties_method: str) -> RCopula:
    kind = match_arg("smoothing", smoothing, ("none", "beta", "checkerboard", "schaake.shuffle"))
    ties = match_arg("ties_method", ties_method, EMPIRICAL_TIES)
    model = copulas.EmpiricalCopula(
        rows,
        "none" if kind == "schaake.shuffle" else kind,
        ties=ties,
        random_state=next_seed() if ties == "random" else 0,
    )
    slots = _no_parameters(model.dim, "Empirical copula")
    slots |= {"X": rows, "smoothing": kind, "offset": _checks.number("offset", offset, -len(rows))}
    return _objects.Empirical(slots, ties_method=ties, _model=model)
