"""Arithmetic on logarithms, quadrature nodes, and work in blocks of rows."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

TINY = float(np.finfo(float).tiny)
BELOW_ONE = 1 - 2.0**-53
BLOCK_CELLS = 2**15

# Infinite logarithms are ordinary values here, and `np.where` computes both of its branches.
quiet = np.errstate(divide="ignore", over="ignore", under="ignore", invalid="ignore")

_LOG_HALF = float(np.log(0.5))
_LOG_EPSILON = -37.0


def interior(u: np.ndarray) -> np.ndarray:
    """Probabilities, with 0 and 1 moved to the nearest numbers between them."""
    return np.minimum(np.maximum(u, TINY), BELOW_ONE)


def softplus(x: Any) -> np.ndarray:
    """log(1 + eˣ)."""
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))


def log1mexp(x: Any) -> np.ndarray:
    """log(1 − eˣ) for negative x, to a small relative error."""
    return np.where(x > _LOG_HALF, np.log(-np.expm1(x)), np.log1p(-np.exp(x)))


def cloglog(log_p: np.ndarray) -> np.ndarray:
    """log(−log(1 − p)) from log p."""
    return np.where(log_p < _LOG_EPSILON, log_p, np.log(-log1mexp(log_p)))


def log_add(a: Any, b: Any) -> np.ndarray:
    """log(eᵃ + eᵇ). numpy's version is not vectorised, and takes five times as long."""
    top = np.maximum(a, b)
    return top + np.log1p(np.exp(np.fmin(np.minimum(a, b) - top, 0)))


def log_sum(terms: np.ndarray) -> np.ndarray:
    """log Σ exp(terms) down the first axis. scipy's version costs ten times as much when small."""
    top = np.maximum(np.minimum(terms.max(axis=0), 1e300), -1e300)
    return top + np.log(np.exp(terms - top).sum(axis=0))


def log_gamma_draws(rng: np.random.Generator, shape: float, n: int) -> np.ndarray:
    """Logarithms of gamma draws, which for a small shape would themselves underflow."""
    if shape >= 1:
        return np.log(rng.standard_gamma(shape, n))
    return np.log(rng.standard_gamma(shape + 1, n)) - rng.standard_exponential(n) / shape


def unit_gram(rows: np.ndarray) -> np.ndarray:
    """The cosines between rows, which make a correlation matrix."""
    units = rows / np.sqrt(np.vecdot(rows, rows))[:, None]
    matrix = units @ units.T
    matrix.flat[:: len(rows) + 1] = 1
    return matrix


@functools.cache
def unit_nodes(count: int = 97) -> tuple[np.ndarray, np.ndarray]:
    """Tanh-sinh nodes and weights on (0, 1). The nodes reversed are exactly one minus them."""
    t, step = np.linspace(-3, 3, count, retstep=True)
    nodes = special.expit(np.pi * np.sinh(t))
    return nodes, step * np.pi * np.cosh(t) * nodes * nodes[::-1]


@functools.lru_cache(maxsize=8)
def sobol_points(count: int, dim: int) -> np.ndarray:
    """The same evenly spread (point, coordinate) array at every call."""
    from scipy.stats import qmc

    return np.asfortranarray(interior(qmc.Sobol(dim, rng=0).random(count)))


def in_blocks(
    function: Callable[[np.ndarray], np.ndarray], rows: np.ndarray, width: int | None = None
) -> np.ndarray:
    """``function`` on a few rows at a time, each of which takes ``width`` numbers of memory."""
    size = max(1, BLOCK_CELLS // (width or rows.shape[1]))
    if len(rows) <= size:
        return function(rows)
    return np.concatenate([function(rows[i : i + size]) for i in range(0, len(rows), size)])


def distinct(u: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A table's distinct values, each (column, row) cell's position among them, and their counts.

    Columns of ranks share their values, so a function of one value is worked out once for all.
    """
    values, positions, counts = np.unique(u.T, return_inverse=True, return_counts=True)
    return values, positions, counts.astype(float)
