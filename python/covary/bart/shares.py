"""Shares: the nearest point to a normal one that is non-negative and sums to at most a total."""

import numpy as np
from scipy.special import ndtr

# A bound further than this many sds from the mean cannot meet another to any effect.
_REACH = 4.0
_N_PAIRS = 16


def project(points: np.ndarray, total: float) -> np.ndarray:
    """The nearest points whose last axis is non-negative and sums to at most ``total``."""
    nearest = np.maximum(points, 0)
    over = _sum(nearest)[..., 0] > total * (1 - 1e-14)
    outside = nearest[over]
    sums = np.cumsum(np.sort(outside)[:, ::-1], axis=1)
    excess = ((sums - total) / np.arange(1, points.shape[-1] + 1)).max(axis=1, keepdims=True)
    outside = np.maximum(outside - excess, 0)
    # Just inside the total, so that the sum stays within it however it is rounded.
    nearest[over] = outside * (total * (1 - 1e-14) / _sum(outside))
    return nearest


def expected_shares(
    centre: np.ndarray, root: np.ndarray, spread: np.ndarray, total: float
) -> np.ndarray:
    """The mean of ``project(centre + spread * root @ z)`` over standard normal z.

    ``centre`` is (draw, row, share), ``root`` is (draw, share, any), and ``spread`` broadcasts to
    (draw, row, 1). The mean has a closed form but near a corner, where a zero meets the total.
    There it is simulated, at points that do not depend on the rows.
    """
    count, excess = centre.shape[-1], _sum(centre) - total
    sd = np.linalg.norm(root, axis=2)[:, None] * spread
    sum_sd = np.linalg.norm(root.sum(axis=1), axis=1)[:, None, None] * spread
    mean = _mean_above_zero(centre, sd) - _mean_above_zero(excess, sum_sd) / count

    lowest, most = centre - _REACH * sd, excess + _REACH * sum_sd
    near_total = most > _sum(np.minimum(lowest, 0))
    near_zero = _sum(lowest < np.maximum(most, 0) / count) > 0
    draws, rows, _ = np.nonzero(near_total & near_zero)
    corners, size = centre[draws, rows], np.broadcast_to(spread, excess.shape)[draws, rows]
    sums = np.zeros_like(corners)
    for z in np.random.default_rng(0).normal(size=(_N_PAIRS, len(root), root.shape[2], 1)):
        errors = size * (root @ z)[draws, :, 0]
        sums += project(corners + errors, total) + project(corners - errors, total)
    mean[draws, rows] = sums / (2 * _N_PAIRS)
    return project(mean, total)


def _sum(points: np.ndarray) -> np.ndarray:
    """Over the last axis, which is kept. That axis is short, and a product is then far faster."""
    return (points @ np.ones(points.shape[-1]))[..., None]


def _mean_above_zero(mean: np.ndarray, sd: np.ndarray) -> np.ndarray:
    """E max(N(mean, sd²), 0)."""
    z = mean / sd
    return mean * ndtr(z) + sd * np.exp(-0.5 * z * z) / np.sqrt(2 * np.pi)
