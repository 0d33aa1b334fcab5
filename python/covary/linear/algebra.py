"""The linear algebra that reduces a regression before it is sampled."""

import contextlib
import itertools
from collections.abc import Callable, Iterator
from typing import Any, Protocol

import numpy as np

from covary import _checks
from covary._run import Chains, interruptibly

_BLOCK_CELLS = 2**16
# From this order on, a decomposition through cross-products saves a time that matters.
_LARGE = 64


class Part(Protocol):
    """A matrix, or what gives a matrix's rows on demand."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, rows: slice, /) -> np.ndarray: ...


def row_slices(n_rows: int, width: int) -> list[slice]:
    """Blocks of rows that stay in the cache, yet suit BLAS; no rows give one empty block."""
    size = max(_BLOCK_CELLS // max(1, width), min(1024, 2**22 // max(1, width) + 1))
    return [slice(start, start + size) for start in range(0, max(1, n_rows), size)]


def _blocks(
    parts: tuple[Part, ...], weights: np.ndarray | None
) -> Iterator[tuple[slice, np.ndarray]]:
    for rows in row_slices(parts[0].shape[0], _width(parts)):
        block = np.concatenate([part[rows].T for part in parts]).T
        if weights is not None:
            block *= np.sqrt(weights[rows])[:, None]
        yield rows, block


def _width(parts: tuple[Part, ...]) -> int:
    return sum(part.shape[1] for part in parts)


def side_by_side(*parts: Part, weights: np.ndarray | None = None) -> np.ndarray:
    """One matrix, in Fortran order, with each row times the root of its weight."""
    shape = parts[0].shape[0], _width(parts)
    _checks.fits_in_memory("the model's terms", 2, *shape)
    matrix = np.empty(shape, order="F")
    for rows, block in _blocks(parts, weights):
        matrix[rows] = block
    return matrix


def cross_products(*parts: Part, weights: np.ndarray | None) -> np.ndarray:
    """A'WA, where A is the parts side by side."""
    _checks.fits_in_memory("the cross-products", 4, (width := _width(parts)) ** 2)
    products = np.zeros((width, width))
    for _, block in _blocks(parts, weights):
        block = np.asfortranarray(block)
        products += block.T @ block
    return products


def compress(*parts: Part, weights: np.ndarray | None) -> list[np.ndarray]:
    """The parts with the same weighted cross-products, but no more rows than columns in all.

    The columns must be of like scale.
    """
    if parts[0].shape[0] <= _width(parts):
        root = side_by_side(*parts, weights=weights)
    else:
        root = _root(cross_products(*parts, weights=weights))
    ends = itertools.accumulate((part.shape[1] for part in parts), initial=0)
    return [root[:, start:end] for start, end in itertools.pairwise(ends)]


def _root(products: np.ndarray) -> np.ndarray:
    """R with R'R = ``products``, without the directions that are rounding error."""
    with contextlib.suppress(np.linalg.LinAlgError):
        root = interruptibly(np.linalg.cholesky, products).T
        if min(diagonal := root.diagonal().tolist()) > 1e-4 * max(diagonal):
            return root
    values, vectors = interruptibly(np.linalg.eigh, products)
    real = values >= 1e-15 * values[-1]
    return (vectors[:, real] * np.sqrt(values[real])).T


def decompose(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """U, d and V with ``matrix`` = U diag(d) V', without the directions that are rounding error."""
    if (found := _well_conditioned(matrix)) is None:
        return _by_svd(matrix)
    singular, right = found
    return interruptibly(np.dot, matrix, b=right) / singular, singular, right


def project(matrix: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, ...]:
    """As `decompose`, with U'``target`` in place of U; then the part of ``target`` outside U."""
    if (found := _well_conditioned(matrix)) is None:
        left, singular, right = _by_svd(matrix)
        inside = left @ (projected := left.T @ target)
    else:
        singular, right = found
        projected = right.T @ (matrix.T @ target) / singular[:, None]
        inside = matrix @ (right @ (projected / singular[:, None]))
    signs = orientation(right)
    return projected * signs[:, None], singular, right * signs, target - inside


def _by_svd(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    left, singular, right = interruptibly(np.linalg.svd, matrix, full_matrices=False)
    rank = np.count_nonzero(singular > 1e-14 * singular[:1])
    return left[:, :rank], singular[:rank], right[:rank].T


def _well_conditioned(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """A large, tall matrix's d and V in a third of the time, if that loses few digits."""
    if not len(matrix) >= matrix.shape[1] >= _LARGE:
        return None
    values, vectors = interruptibly(np.linalg.eigh, cross_products(matrix, weights=None))
    if not values[0] > 1e-6 * values[-1]:
        return None
    return np.sqrt(values[::-1]), vectors[:, ::-1].copy()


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
