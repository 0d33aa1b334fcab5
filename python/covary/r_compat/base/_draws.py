"""Draws from R's distributions. Each returns an array, and recycles vectors of parameters."""

import math
from typing import Any

import numpy as np

from covary import _checks
from covary._input import read_vector
from covary._run import Job
from covary.r_compat._covariance import ON_MATRICES, read_covariance, upper_root
from covary.r_compat._mirror import mirror
from covary.r_compat._stream import stream

_fill = stream().fill
_SURELY_FITS = 10**7
_FLOAT = np.dtype(np.float64)
_COUNT = np.dtype(np.int64)
_JOB = Job()
_PARAMETERS = {
    "beta": ("shape1", "shape2"),
    "binom": ("size", "prob"),
    "chisq": ("df", ""),
    "exp": ("rate", ""),
    "gamma": ("shape", "scale"),
    "noncentral": ("df", "ncp"),
    "norm": ("mean", "sd"),
    "pois": ("lambda_", ""),
    "t": ("df", ""),
    "unif": ("min", "max"),
}


class _Default(int):
    """A default that R treats otherwise than the same number given by the caller."""


_ZERO, _ONE = _Default(0), _Default(1)


def count(name: str, value: Any) -> int:
    """A number of draws, which R rounds down, once it is known to fit in memory."""
    if type(value) is int and 0 <= value < _SURELY_FITS:
        return value
    if np.size(value) == 1:
        value = np.ravel(value).tolist()[0]
    whole = int(_checks.number(name, value, 0, math.inf, "[)"))
    _checks.fits_in_memory(f"{name} = {whole:,} draws", whole)
    return whole


def flat(name: str, value: Any) -> np.ndarray:
    """The numbers of a scalar, vector or matrix, in R's order."""
    if type(value) is np.ndarray and value.dtype == _FLOAT and value.ndim == 1:
        return np.ascontiguousarray(value)
    values = np.ravel(value, order="F")
    if values.dtype.kind not in "biuf" or np.ma.is_masked(values):
        values = read_vector(values, name)
    return np.ascontiguousarray(values, float)


def _parameter(name: str, value: Any) -> Any:
    if isinstance(value, float | int):
        return float(value)
    if not len(values := flat(name, value)):
        raise ValueError(f"{name} has no values")
    return np.require(values, None, ["E", "A"])


def _positive(name: str, value: Any, ends: str = "()") -> Any:
    """A parameter that is finite and positive, or with ``ends="[)"`` may be 0."""
    value = _parameter(name, value)
    if type(value) is float and 0 < value < math.inf:
        return value
    for extreme in [value] if isinstance(value, float) else [value.min(), value.max()]:
        _checks.number(name, extreme, 0, ends=ends)
    return value


def _draw(law: str, n: Any, first: Any, second: Any = 0, dtype: np.dtype = _FLOAT) -> np.ndarray:
    """Plain numbers and vectors go straight to the kernel, which checks them."""
    if type(n) is not int or not 0 <= n < _SURELY_FITS:
        n = count("n", n) if np.size(n) == 1 else np.size(n)
    out = np.empty(n, dtype)
    if not _fill(law, first, second, out):
        names = _PARAMETERS[law]
        _fill(law, _parameter(names[0], first), _parameter(names[1], second), out)
    return out


@mirror("stats")
def runif(n: Any, min: Any = 0, max: Any = 1) -> np.ndarray:
    """Uniform draws."""
    return _draw("unif", n, min, max)


@mirror("stats")
def rnorm(n: Any, mean: Any = 0, sd: Any = 1) -> np.ndarray:
    """Normal draws."""
    return _draw("norm", n, mean, sd)


@mirror("stats")
def rexp(n: Any, rate: Any = 1) -> np.ndarray:
    """Exponential draws."""
    return _draw("exp", n, rate)


@mirror("stats")
def rgamma(n: Any, shape: Any, rate: Any = _ONE, scale: Any = None) -> np.ndarray:
    """Gamma draws, with a ``rate`` or a ``scale``."""
    if scale is None and rate is _ONE:
        scale = 1
    elif scale is None:
        rate = _parameter("rate", rate)
        if not (rate > 0 if isinstance(rate, float) else (rate > 0).all()):
            raise ValueError(f"rate must be positive, not {np.min(rate)}")
        scale = 1 / rate
    elif rate is not _ONE:
        raise TypeError("rgamma() takes rate or scale, but not both")
    return _draw("gamma", n, shape, scale)


@mirror("stats")
def rchisq(n: Any, df: Any, ncp: Any = _ZERO) -> np.ndarray:
    """Chi-squared draws."""
    if ncp is _ZERO:
        return _draw("chisq", n, df)
    return _draw("noncentral", n, df, ncp)


@mirror("stats")
def rt(n: Any, df: Any, ncp: Any = None) -> np.ndarray:
    """Draws of Student's t."""
    if ncp is None:
        return _draw("t", n, df)
    df = _positive("df", df)
    shifted = _draw("norm", n, _parameter("ncp", ncp), 1)
    squares = _draw("chisq", n, df)
    squares /= df if isinstance(df, float) else df[np.arange(len(shifted)) % len(df)]
    return np.divide(shifted, np.sqrt(squares, squares), shifted)


@mirror("stats")
def rbeta(n: Any, shape1: Any, shape2: Any, ncp: Any = _ZERO) -> np.ndarray:
    """Beta draws."""
    if ncp is _ZERO:
        return _draw("beta", n, shape1, shape2)
    shape1, shape2 = _positive("shape1", shape1, "[)"), _positive("shape2", shape2)
    first = _draw("noncentral", n, 2 * shape1, ncp)
    return first / (first + _draw("chisq", n, 2 * shape2))


@mirror("stats")
def rbinom(n: Any, size: Any, prob: Any) -> np.ndarray:
    """Binomial counts."""
    return _draw("binom", n, size, prob, _COUNT)


@mirror("stats")
def rpois(n: Any, lambda_: Any) -> np.ndarray:
    """Poisson counts."""
    return _draw("pois", n, lambda_, 0, _COUNT)


@mirror("stats", check=ON_MATRICES)
def rWishart(n: Any, df: float, Sigma: Any) -> np.ndarray:
    """Wishart draws, as an array of (row, column, draw)."""
    root = upper_root(read_covariance(Sigma, "Sigma"), "Sigma")
    shape = (*root.shape, max(count("n", n), 1))
    if (size := math.prod(shape)) >= _SURELY_FITS:
        _checks.fits_in_memory("the Wishart draws", size)
    out = np.empty(size)
    stream().wishart(_JOB, _checks.number("df", df), root.ravel(), out)
    return out.reshape(shape, order="F")
