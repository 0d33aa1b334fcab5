"""The linear algebra that reduces a regression before it is sampled."""

from collections.abc import Callable
from typing import Any

import numpy as np

from covary import _checks
from covary._run import Chains, interruptibly

_BLOCK_CELLS = 2**18


def _joined(parts: tuple[np.ndarray, ...], weights: np.ndarray | None, rows: slice) -> np.ndarray:
    block = np.concatenate([part[rows] for part in parts], axis=1)
    if weights is not None:
        block *= np.sqrt(weights[rows])[:, None]
    return block


def cross_products(*parts: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """A'WA, where A is the parts side by side."""
    width = sum(part.shape[1] for part in parts)
    _checks.fits_in_memory("the cross-products", 4, width, width)
    size, products = max(512, _BLOCK_CELLS // max(1, width)), np.zeros((width, width))
    for start in range(0, len(parts[0]), size):
        block = _joined(parts, weights, slice(start, start + size))
        products += block.T @ block
    return products


def compress(*parts: np.ndarray, weights: np.ndarray | None) -> list[np.ndarray]:
    """The parts with the same weighted cross-products, but no more rows than columns in all.

    The columns must be of like scale.
    """
    widths = [part.shape[1] for part in parts]
    if len(parts[0]) <= sum(widths):
        root = _joined(parts, weights, slice(None))
    else:
        values, vectors = interruptibly(np.linalg.eigh, cross_products(*parts, weights=weights))
        real = values >= 1e-15 * values[-1]
        root = (vectors[:, real] * np.sqrt(values[real])).T
    return np.split(root, np.cumsum(widths)[:-1], axis=1)


def decompose(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """U, d and V with ``matrix`` = U diag(d) V', without the directions that are rounding error."""
    left, singular, right = interruptibly(np.linalg.svd, matrix, full_matrices=False)
    real = singular > 1e-14 * singular.max(initial=0.0)
    signs = orientation(right[real].T)
    return left[:, real] * signs, singular[real], right[real].T * signs


def orientation(basis: np.ndarray) -> np.ndarray:
    """A sign for each column, so that a seed's draws do not turn on LAPACK's arbitrary choice."""
    return np.where(np.sqrt(np.arange(2, len(basis) + 2)) @ basis < 0, -1.0, 1.0)


def balanced_normals(seed: int, *shape: int) -> np.ndarray:
    """Standard normals that sum to 0 along the first axis, the draw.

    A direction about which the data is silent then adds no Monte Carlo error to the mean.
    """
    normals = np.random.default_rng(seed).standard_normal(shape)
    if shape[0] > 1:
        normals -= normals.mean(0)
        normals *= np.sqrt(shape[0] / (shape[0] - 1))
    return normals


def sample(chains: Chains, kernel: Callable[..., list[np.ndarray]], *data: Any) -> np.ndarray:
    """A kernel's draws as (draw, value), one chain after another."""
    return np.concatenate(chains.run(kernel, *data)).reshape(chains.n_chains * chains.n_draws, -1)


def check_memory(chains: Chains, n_values: int) -> None:
    """Refuses draws of ``n_values`` each that, with their working copies, would not fit."""
    _checks.fits_in_memory("the draws", 3, chains.n_chains, chains.n_draws, n_values)
