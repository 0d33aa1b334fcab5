"""The multivariate normal of R's MASS."""

from typing import Any

import numpy as np
import pandas as pd

from covary import _checks
from covary.r_compat._covariance import (
    ON_MATRICES,
    as_in_r,
    names_of,
    read_centre,
    read_covariance,
    spectrum,
)
from covary.r_compat._mirror import mirror
from covary.r_compat.base._draws import count, rnorm

__all__ = ["mvrnorm"]


@mirror("MASS", check=ON_MATRICES)
def mvrnorm(
    n: int = 1,
    mu: Any = None,
    Sigma: Any = None,
    tol: float = 1e-6,
    empirical: bool = False,
    EISPACK: bool = False,
) -> Any:
    """``n`` rows from N(mu, Sigma), or one vector. Names on ``mu`` or ``Sigma`` name the columns.

    With ``empirical``, the sample's own mean and covariance are ``mu`` and ``Sigma``. The draws
    are R's wherever LAPACK gives the eigenvectors R's signs.
    """
    if _checks.flag("EISPACK", EISPACK):
        raise ValueError("EISPACK must be False: R no longer has it")
    n, covariance = count("n", n), read_covariance(Sigma, "Sigma")
    if mu is None:
        raise TypeError("mvrnorm() needs the argument 'mu'")
    centre = read_centre(mu, "mu", p := len(covariance))
    tol = _checks.number("tol", tol, 0, ends="[)")
    roots, vectors = spectrum(covariance, "Sigma", tol, as_in_r)
    if _checks.flag("empirical", empirical) and n <= p:
        raise ValueError(f"with empirical, n must exceed the {p} dimensions, but is {n}")
    normals = rnorm(n * p).reshape(p, n)
    draws = (vectors * roots) @ (_whitened(normals) if empirical else normals)
    draws += centre[:, None]
    names = names_of(Sigma) if names_of(mu) is None else names_of(mu)
    if n == 1:
        return draws[:, 0] if names is None else pd.Series(draws[:, 0], names)
    return draws.T if names is None else pd.DataFrame(draws.T, columns=names, copy=False)


def _whitened(normals: np.ndarray) -> np.ndarray:
    """The principal components of (variable, row), each with variance 1."""
    centred = normals - normals.mean(1, keepdims=True)
    # LAPACK's SVD of a tall matrix is that of its QR factor, signs included.
    is_tall = centred.shape[1] >= 2 * len(centred)
    reduced = np.linalg.qr(centred.T, mode="r") if is_tall else centred.T
    _, sizes, axes = np.linalg.svd(reduced, full_matrices=False)
    return (axes * (np.sqrt(centred.shape[1] - 1) / sizes[:, None])) @ centred
