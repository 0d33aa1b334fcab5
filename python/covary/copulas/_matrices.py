"""Correlation and covariance matrices: checking, making and mending them, and drawing from them."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import optimize

from covary import _checks
from covary._input import like, read_numbers, read_vector
from covary._run import RandomState, interruptibly
from covary.copulas import _points
from covary.copulas._laws import Student
from covary.copulas._structures import Autoregressive

_ROUNDING = 1e-8
_MEND = "covary.nearest_correlation finds the nearest valid correlation matrix"


def read_symmetric(matrix: Any, name: str) -> tuple[np.ndarray, list[str] | None]:
    """A symmetric matrix, and its columns' names if it has any."""
    numbers = read_numbers(matrix, name)
    values = numbers.values
    if values.shape[0] != values.shape[1]:
        raise ValueError(f"{name} must be a square matrix, but has the shape {values.shape}")
    if isinstance(matrix, pd.DataFrame) and set(matrix.index) == set(matrix.columns):
        values = values[matrix.index.get_indexer(matrix.columns)]
    scale = np.sqrt(np.abs(np.diag(values)))
    room = 100 * _ROUNDING * np.maximum(np.outer(scale, scale), np.abs(values))
    if (uneven := np.abs(values - values.T) > room).any():
        i, j = np.argwhere(uneven)[0]
        raise ValueError(
            f"{name} must be symmetric, but holds {values[i, j]:g} at [{i}, {j}] "
            f"and {values[j, i]:g} at [{j}, {i}]"
        )
    return (values + values.T) / 2, numbers.names if numbers.named else None


def is_definite(matrix: np.ndarray) -> bool:
    try:
        return bool(np.diag(np.linalg.cholesky(matrix)).min() > 3e-8)
    except np.linalg.LinAlgError:
        return False


def check_correlation(matrix: np.ndarray, name: str) -> None:
    if (off := np.abs(np.diag(matrix) - 1)).max() > 100 * _ROUNDING:
        found = np.diag(matrix)[off.argmax()]
        raise ValueError(f"{name} must have ones on its diagonal, but has {found:g}")
    if not is_definite(matrix):
        raise ValueError(
            f"{name} must give a positive definite matrix, but its least eigenvalue is "
            f"{np.linalg.eigvalsh(matrix)[0]:.3g}; {_MEND}"
        )


def ar_correlation(dim: int, rho: float) -> np.ndarray:
    """The correlation matrix rho^|i − j| of a first-order autoregression."""
    structure = Autoregressive(_checks.integer("dim", dim, 1))
    _checks.fits_in_memory("the matrix", dim, dim)
    return structure.matrix(np.array([_checks.number("rho", rho, -1, 1)]))


def random_correlation(dim: int, eta: float = 1.0, random_state: RandomState = None) -> np.ndarray:
    """A positive definite correlation matrix, with a density proportional to det^(eta − 1).

    This is the distribution of Lewandowski, Kurowicka and Joe. With ``eta=1`` all valid matrices
    are equally likely; a larger ``eta`` gives weaker correlations.
    """
    dim, eta = _checks.integer("dim", dim, 1), _checks.number("eta", eta, 0)
    _checks.fits_in_memory("the matrix", 3, dim, dim)
    rng = _points.generator(random_state)
    factor = np.tril(rng.standard_normal((dim, dim)), -1)
    squares = rng.chisquare(2 * eta + np.arange(dim)[::-1])
    np.fill_diagonal(factor, np.sqrt(squares + 1e-12))
    return _unit_diagonal(factor @ factor.T)


def nearest_correlation(matrix: Any, min_eigenvalue: float = 1e-8) -> Any:
    """The correlation matrix nearest to a symmetric one, in the sum of squared differences.

    Args:
        matrix: A symmetric matrix, such as correlations worked out pair by pair.
        min_eigenvalue: The least eigenvalue that the result may have.

    Returns:
        A matrix of the type that came in.
    """
    values, _ = read_symmetric(matrix, "matrix")
    floor = _checks.number("min_eigenvalue", min_eigenvalue, 0, 1, "[)")
    result = nearest_valid(values, floor)
    if isinstance(matrix, pd.DataFrame) and set(matrix.index) == set(matrix.columns):
        result = result[matrix.columns.get_indexer(matrix.index)]
    return like(matrix, result)


def nearest_valid(values: np.ndarray, floor: float) -> np.ndarray:
    """Solves the dual problem (Malick 2004), which has one smooth unknown for each variable."""
    identity = np.eye(len(values))
    target = np.where(identity, 1.0, values)
    if np.linalg.eigvalsh(target)[0] >= floor:
        return target
    target = (target - floor * identity) / (1 - floor)

    def positive_root(shift: np.ndarray) -> np.ndarray:
        eigenvalues, vectors = interruptibly(np.linalg.eigh, target + np.diag(shift))
        return vectors * np.sqrt(np.maximum(eigenvalues, 0))

    def dual(shift: np.ndarray) -> tuple[float, np.ndarray]:
        squares = positive_root(shift) ** 2
        return (squares.sum(axis=0) ** 2).sum() / 2 - shift.sum(), squares.sum(axis=1) - 1

    options = {"gtol": 1e-10, "ftol": 0, "maxiter": 2000}
    start = np.zeros(len(values))
    found = optimize.minimize(dual, start, jac=True, method="L-BFGS-B", options=options)
    root = positive_root(found.x)
    return np.where(identity, 1.0, (1 - floor) * _unit_diagonal(root @ root.T))


def _unit_diagonal(matrix: np.ndarray) -> np.ndarray:
    scale = np.sqrt(np.diag(matrix))
    return np.where(np.eye(len(matrix)), 1.0, matrix / np.outer(scale, scale))


def multivariate_normal(
    n: int, mean: Any, cov: Any, *, exact: bool = False, random_state: RandomState = None
) -> Any:
    """``n`` normal draws, as rows; a frame if ``cov`` or ``mean`` has names.

    Args:
        n: The number of draws.
        mean: A vector, or one number for all variables.
        cov: The covariance. It may be singular, but a negative eigenvalue is an error.
        exact: Whether the draws' own mean and covariance are to be exactly these.
        random_state: A seed or a numpy generator.
    """
    centre, root, names = _location_and_root(mean, cov, "cov")
    draws = _standard_normals(_points.generator(random_state), n, len(root))
    if _checks.flag("exact", exact):
        if n <= len(root):
            raise ValueError(f"exact=True needs n above the {len(root)} variables, not {n}")
        left, _, right = np.linalg.svd(draws - draws.mean(axis=0), full_matrices=False)
        draws = left @ right * np.sqrt(n - 1)
    return _points.labelled(draws @ root.T + centre, names)


def multivariate_t(
    n: int, mean: Any, scale: Any, df: float, *, random_state: RandomState = None
) -> Any:
    """``n`` draws from a t distribution, whose covariance is ``scale`` times df/(df − 2).

    The other arguments and the result are those of `multivariate_normal`.
    """
    centre, root, names = _location_and_root(mean, scale, "scale")
    law, rng = Student(_checks.number("df", df, 0)), _points.generator(random_state)
    draws = _standard_normals(rng, n, len(root)) @ root.T
    draws *= np.exp(law.log_mixing(rng, len(draws)))[:, None]
    return _points.labelled(draws + centre, names)


def _standard_normals(rng: np.random.Generator, n: int, dim: int) -> np.ndarray:
    n = _checks.integer("n", n, 0, 2**62)
    _checks.fits_in_memory("the draws", 2, n, dim)
    return rng.standard_normal((n, dim))


def _location_and_root(
    mean: Any, matrix: Any, name: str
) -> tuple[np.ndarray, np.ndarray, list[str] | None]:
    values, names = read_symmetric(matrix, name)
    if isinstance(mean, pd.Series) and not isinstance(mean.index, pd.RangeIndex):
        mean = mean.rename(str)
        names = names or list(mean.index)
        if set(names) != set(mean.index):
            raise ValueError(f"mean has the names {list(mean.index)}, but {name} has {names}")
        mean = mean[names]
    centre = read_vector(np.full(len(values), mean) if np.isscalar(mean) else mean, "mean")
    if len(centre) != len(values):
        raise ValueError(f"mean has {len(centre)} values, but {name} has {len(values)} variables")
    return centre, _root(values, name), names


def _root(matrix: np.ndarray, name: str) -> np.ndarray:
    """A matrix R with RRᵀ = matrix. The check is on correlations, so units do not sway it."""
    spread = np.sqrt(np.abs(np.diag(matrix)))
    divisor = np.where(spread > 0, spread, 1)
    eigenvalues, vectors = np.linalg.eigh(matrix / np.outer(divisor, divisor))
    if eigenvalues[0] < -_ROUNDING * eigenvalues[-1] or matrix[spread == 0].any():
        raise ValueError(f"{name} has a negative eigenvalue, so it is no covariance; {_MEND}")
    return spread[:, None] * (vectors * np.sqrt(np.maximum(eigenvalues, 0)) @ vectors.T)
