"""Correlation and covariance matrices: checking, making and mending them, and drawing from them."""

import contextlib
from typing import Any

import numpy as np
import pandas as pd

from covary import _checks
from covary._input import like, read_numbers, read_vector
from covary._run import RandomState, interruptibly
from covary.copulas import _points
from covary.copulas._laws import Normal, Student, vectors
from covary.copulas._nearest import nearest_valid
from covary.copulas._numerics import unit_gram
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
    factor, order = rng.standard_normal((dim, dim)), np.arange(dim)
    factor *= order[:, None] > order
    factor.flat[:: dim + 1] = np.sqrt(rng.chisquare(2 * eta + order[::-1]) + 1e-12)
    return unit_gram(factor)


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
    centre, matrix, names = _location_and_spread(mean, cov, "cov")
    n, rng = _checked_count(n, len(matrix)), _points.generator(random_state)
    if not _checks.flag("exact", exact):
        return _points.labelled(
            vectors(Normal(), rng, n, centre, _lower_root(matrix, "cov")), names
        )
    root = _root(matrix, "cov")
    if n <= len(root):
        raise ValueError(f"exact=True needs n above the {len(root)} variables, not {n}")
    draws = rng.standard_normal((n, len(root)))
    left, _, right = np.linalg.svd(draws - draws.mean(axis=0), full_matrices=False)
    return _points.labelled(left @ (right @ root.T * np.sqrt(n - 1)) + centre, names)


def multivariate_t(
    n: int, mean: Any, scale: Any, df: float, *, random_state: RandomState = None
) -> Any:
    """``n`` draws from a t distribution, whose covariance is ``scale`` times df/(df − 2).

    The other arguments and the result are those of `multivariate_normal`.
    """
    centre, matrix, names = _location_and_spread(mean, scale, "scale")
    root = _lower_root(matrix, "scale")
    law, rng = Student(_checks.number("df", df, 0)), _points.generator(random_state)
    return _points.labelled(vectors(law, rng, _checked_count(n, len(root)), centre, root), names)


def _checked_count(n: int, dim: int) -> int:
    n = _checks.integer("n", n, 0, 2**62)
    _checks.fits_in_memory("the draws", 2, n, dim)
    return n


def _location_and_spread(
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
    return centre, values, names


def _lower_root(matrix: np.ndarray, name: str) -> np.ndarray:
    """A `_root` that is lower triangular."""
    with contextlib.suppress(np.linalg.LinAlgError):
        return np.linalg.cholesky(matrix)
    upper: Any = np.linalg.qr(_root(matrix, name).T, mode="r")
    return upper.T


def _root(matrix: np.ndarray, name: str) -> np.ndarray:
    """A matrix R with RRᵀ = matrix. The check is on correlations, so units do not sway it."""
    spread = np.sqrt(np.abs(np.diag(matrix)))
    divisor = np.where(spread > 0, spread, 1)
    eigenvalues, axes = interruptibly(np.linalg.eigh, matrix / np.outer(divisor, divisor))
    if eigenvalues[0] < -_ROUNDING * eigenvalues[-1] or matrix[spread == 0].any():
        raise ValueError(f"{name} has a negative eigenvalue, so it is no covariance; {_MEND}")
    return spread[:, None] * (axes * np.sqrt(np.maximum(eigenvalues, 0)) @ axes.T)
