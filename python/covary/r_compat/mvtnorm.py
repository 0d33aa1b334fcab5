"""Draws and densities of the multivariate normal and t, as in R's mvtnorm."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg, special

from covary import _checks
from covary._input import read_numbers
from covary.r_compat._arguments import match_arg
from covary.r_compat._covariance import (
    ON_MATRICES,
    ROUNDING,
    names_of,
    read_centre,
    read_covariance,
    spectrum,
    upper_root,
    with_any_signs,
)
from covary.r_compat._mirror import mirror
from covary.r_compat.base import _draws

__all__ = ["dmvnorm", "dmvt", "rmvnorm", "rmvt"]


@mirror("mvtnorm", check=ON_MATRICES)
def rmvnorm(
    n: int,
    mean: Any = None,
    sigma: Any = None,
    method: str = "eigen",
    pre0_9_9994: bool = False,
    checkSymmetry: bool = True,
    rnorm: Callable[[int], Any] | None = None,
) -> Any:
    """``n`` rows from N(mean, sigma). Names on ``mean`` name the columns of a data frame."""
    if mean is None and sigma is None:
        raise TypeError("rmvnorm() needs mean or sigma")
    size = len(read_centre(mean, "mean")) if sigma is None else None
    covariance = _covariance(sigma, size, checkSymmetry)
    n, centre = _draws.count("n", n), read_centre(mean, "mean", len(covariance))
    root = _root(covariance, match_arg("method", method, ("eigen", "svd", "chol")))
    normals = np.asarray((rnorm or _draws.rnorm)(n * len(root)))
    by_column = _checks.flag("pre0_9_9994", pre0_9_9994)
    draws = root.T @ (
        normals.reshape(len(root), n) if by_column else normals.reshape(n, len(root)).T
    )
    draws += centre[:, None]
    names = names_of(mean)
    return draws.T if names is None else pd.DataFrame(draws.T, columns=names, copy=False)


@mirror("mvtnorm", check=ON_MATRICES, r_names={"pre0_9_9994": "pre0.9_9994"})
def rmvt(
    n: int,
    sigma: Any = None,
    df: float = 1,
    delta: Any = None,
    type: str = "shifted",
    *,
    method: str = "eigen",
    pre0_9_9994: bool = False,
    checkSymmetry: bool = True,
    rnorm: Callable[[int], Any] | None = None,
) -> Any:
    """``n`` rows of a t with the scale matrix ``sigma``; a ``df`` of 0 or infinity is the normal.

    ``delta`` is added after the normal draw is divided or, for ``"Kshirsagar"``, before.
    """
    covariance = _covariance(sigma, 2, checkSymmetry)
    centre, df = read_centre(delta, "delta", len(covariance)), _degrees(df)
    shifted = match_arg("type", type, ("shifted", "Kshirsagar")) == "shifted" and df < math.inf
    mean = None if shifted else delta
    draws = rmvnorm(n, mean, covariance, method, pre0_9_9994, checkSymmetry, rnorm)
    if df < math.inf:
        draws /= np.sqrt(_draws.rchisq(len(draws), df) / df)[:, None]
    if shifted:
        draws += centre
    return draws


@mirror("mvtnorm", check=ON_MATRICES)
def dmvnorm(
    x: Any, mean: Any = None, sigma: Any = None, log: bool = False, checkSymmetry: bool = True
) -> np.ndarray:
    """The density of N(mean, sigma) at each row of ``x``, or at one point."""
    return _density(x, mean, "mean", sigma, math.inf, log, checkSymmetry)


@mirror("mvtnorm", check=ON_MATRICES)
def dmvt(
    x: Any,
    delta: Any = None,
    sigma: Any = None,
    df: float = 1,
    log: bool = True,
    type: str = "shifted",
    checkSymmetry: bool = True,
) -> np.ndarray:
    """The density of the shifted t at each row of ``x``. As in R, its logarithm is the default."""
    match_arg("type", type, ("shifted",))
    return _density(x, delta, "delta", sigma, _degrees(df), log, checkSymmetry)


def _degrees(df: Any) -> float:
    return _checks.number("df", df, 0, math.inf, "[]") or math.inf


def _covariance(sigma: Any, size: Any, check_symmetry: bool) -> np.ndarray:
    check_symmetry = _checks.flag("checkSymmetry", check_symmetry)
    return np.eye(size) if sigma is None else read_covariance(sigma, "sigma", check_symmetry)


def _root(covariance: np.ndarray, method: str) -> np.ndarray:
    """A matrix whose cross-product is the covariance."""
    roots, vectors = spectrum(covariance, "sigma", ROUNDING, with_any_signs)
    if method != "chol":
        # For a covariance, the singular values and vectors are the eigenvalues and vectors.
        half = vectors * np.sqrt(roots)
        return half @ half.T
    factor, pivots, rank, _ = linalg.lapack.dpstrf(covariance)
    factor[rank:] = 0
    return np.triu(factor)[:, np.argsort(pivots)]


def _density(
    x: Any, centre: Any, centre_name: str, sigma: Any, df: float, log: bool, check_symmetry: bool
) -> np.ndarray:
    table = read_numbers([x] if np.isscalar(x) else x, "x", missing=True)
    points = table.values if table.is_vector else table.values.T
    p, covariance = len(points), _covariance(sigma, len(points), check_symmetry)
    if len(covariance) != p:
        raise ValueError(f"x has {p} columns, but sigma has {len(covariance)}")
    root = upper_root(covariance, "sigma")
    centred = np.subtract(points.T, read_centre(centre, centre_name, p), order="F")
    standard = linalg.blas.dtrsm(1.0, root, centred, side=1, overwrite_b=True)
    squares = np.einsum("ij,ij->i", standard, standard)
    if df == math.inf:
        values = -0.5 * (squares + p * math.log(2 * math.pi))
    else:
        constant = (
            math.lgamma(p / 2) - special.betaln(df / 2, p / 2) - p / 2 * math.log(math.pi * df)
        )
        values = constant - (df + p) / 2 * np.log1p(squares / df)
    values -= np.log(root.diagonal()).sum()
    return values if _checks.flag("log", log) else np.exp(values)
