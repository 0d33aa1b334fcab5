"""Posterior draws for logistic regression with standard normal coefficients."""

from dataclasses import dataclass

import numpy as np

from covary._core import gibbs
from covary._run import Chains, interruptibly
from covary.linear.algebra import (
    balanced_normals,
    check_memory,
    compress,
    cross_products,
    decompose,
    orientation,
    row_slices,
    sample,
)

_MOST_NEWTON_STEPS = 100


def probability(log_odds: np.ndarray) -> np.ndarray:
    """The logistic function, by numpy's vectorised exp, which is several times scipy's speed."""
    with np.errstate(over="ignore"):
        result = np.exp(-log_odds)
    result += 1
    return np.reciprocal(result, out=result)


def log_probability(log_odds: np.ndarray) -> np.ndarray:
    return np.minimum(log_odds, 0) - np.log1p(np.exp(-np.abs(log_odds)))


@dataclass(frozen=True)
class Counts:
    """Each row's successes and failures, which need not be whole, and its fixed log odds."""

    successes: np.ndarray
    failures: np.ndarray
    offset: np.ndarray

    def log_likelihood(self, effect: np.ndarray) -> float:
        log_odds = self.offset + effect
        trials = self.successes + self.failures
        return float(trials @ log_probability(log_odds) - self.failures @ log_odds)


def sample_binomial(chains: Chains, x: np.ndarray, scale: np.ndarray, counts: Counts) -> np.ndarray:
    """(draw, term), for columns of like size and coefficients that are N(0, ``scale``²).

    ``x`` is overwritten.
    """
    check_memory(chains, x.shape[1])
    informed = decompose(compress(x, weights=None)[0] * scale)[2]
    is_full = informed.shape[1] == x.shape[1]
    basis = np.eye(x.shape[1]) if is_full else informed * orientation(informed)
    reduced = np.multiply(x, scale, out=x) if is_full else x @ (scale[:, None] * basis)
    mode, curvature = _laplace(reduced, counts)

    precision, axes = interruptibly(np.linalg.eigh, curvature)
    precision, axes = precision.clip(1.0), axes * orientation(basis @ axes)
    spread = axes / np.sqrt(precision)
    offset = counts.offset + reduced @ mode
    reduced = np.asfortranarray(reduced)
    for block in row_slices(*reduced.shape):
        reduced[block] = (spread.T @ reduced[block].T).T
    rows = (reduced, offset, counts.successes, counts.failures)
    prior = ((-np.sqrt(precision) * (mode @ axes)).tolist(), (1 / precision).tolist())
    draws = sample(chains, gibbs.logistic, rows, prior) @ (basis @ spread).T + basis @ mode
    if not is_full:
        free = balanced_normals(chains.seed, *draws.shape)
        draws += free - free @ basis @ basis.T
    return draws * scale


def _laplace(x: np.ndarray, counts: Counts) -> tuple[np.ndarray, np.ndarray]:
    """The posterior's mode and curvature. They only set coordinates, and need not be exact."""
    trials, mode = counts.successes + counts.failures, np.zeros(x.shape[1])
    effect = np.zeros(len(x))
    height = counts.log_likelihood(effect)
    for _ in range(_MOST_NEWTON_STEPS):
        chance = probability(counts.offset + effect)
        slope = (counts.successes - trials * chance) @ x - mode
        curvature = cross_products(x, weights=trials * chance * (1 - chance)) + np.eye(len(mode))
        step = interruptibly(np.linalg.solve, curvature, b=slope)
        if step @ slope < 1e-3:
            break
        change = x @ step
        for fraction in 0.5 ** np.arange(50):
            moved = mode + fraction * step
            reached = counts.log_likelihood(effect + fraction * change) - 0.5 * moved @ moved
            if reached > height:
                break
        mode, effect, height = moved, effect + fraction * change, reached
    return mode, curvature
