"""Reads the centre and the covariance matrix of a multivariate law."""

from typing import Any

import numpy as np
import pandas as pd

from covary._input import read_numbers, read_vector
from covary.r_compat._mirror import Arguments, Call, Check

ROUNDING = float(np.sqrt(np.finfo(float).eps))


def read_covariance(matrix: Any, name: str, check_symmetry: bool = True) -> np.ndarray:
    values = read_numbers([[matrix]] if np.isscalar(matrix) else matrix, name).values
    if values.shape[0] != values.shape[1]:
        raise ValueError(f"{name} must be a square matrix, but has the shape {values.shape}")
    spread = np.sqrt(np.abs(values.diagonal()))
    if check_symmetry and (np.abs(values - values.T) > ROUNDING * np.outer(spread, spread)).any():
        raise ValueError(f"{name} must be a symmetric matrix")
    return values


def read_centre(centre: Any, name: str, size: int | None = None) -> np.ndarray:
    """A vector of ``size`` numbers; None is zeros."""
    if centre is None and size is not None:
        return np.zeros(size)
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
    try:
        return np.linalg.cholesky(covariance, upper=True)
    except np.linalg.LinAlgError:
        raise ValueError(f"{name} must be positive definite") from None


def spectrum(covariance: np.ndarray, name: str, tolerance: float) -> tuple[np.ndarray, np.ndarray]:
    """The roots of the eigenvalues, largest first, and the vectors, by R's LAPACK routine."""
    from scipy.linalg import eigh

    values, vectors = eigh(covariance, lower=True, driver="evr", check_finite=False)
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
