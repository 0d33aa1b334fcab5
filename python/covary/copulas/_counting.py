"""Sums over the rows that lie below or above a point."""

import numpy as np

from covary.copulas._numerics import in_blocks

_ROWS_A_BLOCK = 2048
_FEW_COLUMNS = 100


def count_below(rows: np.ndarray, points: np.ndarray) -> np.ndarray:
    """For each point, the number of rows that exceed it in no column.

    In a block of rows, those below a value in one column are a set of bits; a point's count is the
    size of the intersection of its columns' sets.
    """
    counts = np.zeros(len(points))
    if len(points) < 32:
        return counts + [(rows <= point).all(axis=1).sum() for point in points]
    # A block's sets take columns × rows² bits.
    size = _ROWS_A_BLOCK if rows.shape[1] <= _FEW_COLUMNS else _ROWS_A_BLOCK // 8
    for start in range(0, len(rows), size):
        counts += _count_in_block(rows[start : start + size], points)
    return counts


def _count_in_block(rows: np.ndarray, points: np.ndarray) -> np.ndarray:
    order = np.argsort(rows.T, axis=1)
    ordered = np.take_along_axis(rows.T, order, axis=1)
    dim, n = order.shape
    sets = np.zeros((dim, n + 1, -(-n // 64)), np.uint64)
    bits = np.uint64(1) << (order & 63).astype(np.uint64)
    sets[np.arange(dim)[:, None], np.arange(1, n + 1), order >> 6] = bits
    np.bitwise_or.accumulate(sets, axis=1, out=sets)

    def count(some: np.ndarray) -> np.ndarray:
        shared = sets[0].take(ordered[0].searchsorted(some[:, 0], "right"), axis=0)
        for j in range(1, dim):
            shared &= sets[j].take(ordered[j].searchsorted(some[:, j], "right"), axis=0)
        return np.einsum("ij->i", np.bitwise_count(shared), dtype=np.uint16)

    return in_blocks(count, points, 16)


def mean_above(column: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """For each row, the sum of ``terms`` over the rows at or above it in ``column``, over n."""
    order = np.argsort(-column)
    last = np.empty_like(order)
    last[order] = np.searchsorted(-column[order], -column[order], "right") - 1
    return np.cumsum(terms[order], axis=0)[last] / len(column)
