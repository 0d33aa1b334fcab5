"""Reads the centre and the covariance matrix of a multivariate law."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import lapack

from covary._input import read_numbers, read_vector
from covary.r_compat._mirror import Arguments, Call, Check

ROUNDING = float(np.sqrt(np.finfo(float).eps))
# The eigenvalues in rising order, the vectors, and LAPACK's error code.
Eigen = tuple[np.ndarray, np.ndarray, int]


def _is_plain(data: Any, ndim: int) -> bool:
    """Whether this is an array of finite floats already, as it is in a simulation's inner loop."""
    is_floats = type(data) is np.ndarray and data.ndim == ndim and data.dtype == np.float64
    return is_floats and data.size > 0 and math.isfinite(np.vdot(data, data))


def read_covariance(matrix: Any, name: str, check_symmetry: bool = True) -> np.ndarray:
    values = matrix
    if not _is_plain(matrix, 2):
        values = read_numbers([[matrix]] if np.isscalar(matrix) else matrix, name).values
    if values.shape[0] != values.shape[1]:
        raise ValueError(f"{name} must be a square matrix, but has the shape {values.shape}")
    if not check_symmetry or values.tobytes("C") == values.tobytes("F"):
        return values
    spread = np.sqrt(np.abs(values.diagonal()))
    if (np.abs(values - values.T) > ROUNDING * np.outer(spread, spread)).any():
        raise ValueError(f"{name} must be a symmetric matrix")
    return values


def read_centre(centre: Any, name: str, size: int | None = None) -> np.ndarray:
    """A vector of ``size`` numbers; None is zeros."""
    if centre is None and size is not None:
        return np.zeros(size)
    if _is_plain(centre, 1) and size in (None, len(centre)):
        return centre
    if np.ndim(centre) == 0 and centre is not None:
        centre = np.ravel(centre)
    elif isinstance(centre, np.ndarray):
        centre = centre.ravel(order="F")
    values = read_vector(centre, name)
    if size is not None and len(values) != size:
        raise ValueError(f"{name} has {len(values)} values, but the law has {size} dimensions")
    return values


def names_of(labelled: Any) -> pd.Index | None:
    """The names of a Series' items, or of a frame's columns, if it has any."""
    labels = labelled.axes[-1] if isinstance(labelled, pd.Series | pd.DataFrame) else None
    return labels if labels is not None and labels.inferred_type == "string" else None


def upper_root(covariance: np.ndarray, name: str) -> np.ndarray:
    """R's ``chol``."""
    root, failed = lapack.dpotrf(covariance)
    if failed:
        raise ValueError(f"{name} must be positive definite")
    return root


def as_in_r(covariance: np.ndarray) -> Eigen:
    """R's LAPACK routine, which gives the eigenvectors R's signs."""
    values, vectors, _, _, failed = lapack.dsyevr(covariance, lower=1, lwork=65 * len(covariance))
    return values, vectors, failed


def with_any_signs(covariance: np.ndarray) -> Eigen:
    """A faster routine for a large matrix. In a small one, R's also gives R's rounding errors."""
    return as_in_r(covariance) if len(covariance) < 100 else lapack.dsyevd(covariance, lower=1)


def spectrum(
    covariance: np.ndarray, name: str, tolerance: float, solve: Callable[[np.ndarray], Eigen]
) -> tuple[np.ndarray, np.ndarray]:
    """The roots of the eigenvalues, largest first, and the vectors."""
    values, vectors, failed = solve(covariance)
    if failed:
        raise FloatingPointError(f"the eigenvalues of {name} did not converge")
    if values[0] < -tolerance * abs(values[-1]):
        raise ValueError(
            f"{name} must be positive semi-definite, but has the eigenvalue {values[0]:.3g}"
        )
    return np.sqrt(np.maximum(values[::-1], 0)), vectors[:, ::-1]


def _as_matrices(arguments: Arguments) -> Arguments:
    return {
        name: Call("base::as.matrix", value) if hasattr(value, "columns") else value
        for name, value in arguments.items()
    }


# A table, such as the result of `frame.cov()`, stands for a matrix in R.
ON_MATRICES = Check(r_arguments=_as_matrices)
