"""Posterior draws for regression with normal errors and standard normal coefficients.

``x`` and ``y`` may be any rows with the data's cross-products. Each function returns the
coefficients as (draw, outcome, term) and the error covariance as (draw, outcome, outcome).
"""

import numpy as np

from covary._core import gibbs
from covary._run import Chains
from covary.linear.algebra import balanced_normals, check_memory, project, row_slices, sample

# Separate predictors need a Cholesky factorisation of this order in every sweep.
_MOST_SEPARATE = 1500


def sample_shared(
    chains: Chains, x: np.ndarray, y: np.ndarray, n_rows: float, sigma_rate: float = 1.0
) -> tuple[np.ndarray, np.ndarray]:
    """Every outcome has all the predictors. A lone error's sd is exponential with that rate."""
    n_outcomes = y.shape[1]
    check_memory(chains, n_outcomes * (x.shape[1] + n_outcomes))
    projected, singular, right, outside = project(x, y)
    spectrum = (singular, projected, outside.T @ outside, float(n_rows))
    if n_outcomes == 1:
        covariance = sample(chains, gibbs.error_variance, spectrum, sigma_rate)
    else:
        covariance = sample(chains, gibbs.error_covariance, spectrum)
    covariance = covariance.reshape(-1, n_outcomes, n_outcomes)
    return _coefficients(chains.seed, covariance, singular, projected, right), covariance


def _coefficients(
    seed: int, covariance: np.ndarray, d: np.ndarray, projected: np.ndarray, right: np.ndarray
) -> np.ndarray:
    """Prior draws, moved to the posterior along the directions that the data informs."""
    n_draws, n_outcomes, _ = covariance.shape
    draws = balanced_normals(seed, n_draws, n_outcomes, len(right))
    # Where every direction is informed, the normals can be taken as already rotated.
    is_full = len(d) == len(right)
    for rows in row_slices(n_draws, n_outcomes * len(right)):
        flat = draws[rows].reshape(-1, len(right))
        prior = (flat if is_full else flat @ right).reshape(len(draws[rows]), n_outcomes, len(d))
        moved = _posterior(covariance[rows], d, projected.T, prior)
        if is_full:
            np.matmul(moved.reshape(flat.shape), right.T, out=flat)
        else:
            flat += (moved - prior).reshape(len(flat), len(d)) @ right.T
    return draws


def _posterior(
    covariance: np.ndarray, d: np.ndarray, projected: np.ndarray, prior: np.ndarray
) -> np.ndarray:
    """From (draw, outcome, direction) standard normals, along directions of strengths ``d``."""

    def independent(variance: np.ndarray, target: np.ndarray, start: np.ndarray) -> np.ndarray:
        root = variance + d * d
        np.sqrt(root, out=root)
        moved = start * np.sqrt(variance)
        moved += target * d / root
        return np.divide(moved, root, out=moved)

    if covariance.shape[-1] == 1:
        return independent(covariance, projected, prior)
    variances, axes = np.linalg.eigh(covariance)
    return axes @ independent(variances.clip(0)[..., None], axes.mT @ projected, axes.mT @ prior)


def sample_separate(
    chains: Chains, x: np.ndarray, y: np.ndarray, n_rows: float, uses: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each outcome has the predictors that ``uses``, (outcome, term), marks."""
    outcomes, terms = np.nonzero(uses)
    if len(terms) > _MOST_SEPARATE:
        raise ValueError(
            f"predictors gives the outcomes {len(terms):,} coefficients in all, and the limit is "
            f"{_MOST_SEPARATE:,}; there is none if every outcome has every predictor"
        )
    n_outcomes = len(uses)
    check_memory(chains, uses.size + n_outcomes**2)
    equations = (x[:, terms], y, outcomes.tolist(), float(n_rows))
    draws = sample(chains, gibbs.separate_equations, equations)
    coefficients = np.zeros((len(draws), *uses.shape))
    coefficients[:, uses] = draws[:, n_outcomes**2 :]
    return coefficients, draws[:, : n_outcomes**2].reshape(-1, n_outcomes, n_outcomes)


def log_density(errors: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """Of errors (..., row, outcome) under ``covariance`` (..., outcome, outcome), as (..., row)."""
    if covariance.shape[-1] == 1:
        variance = covariance[..., 0]
        return -0.5 * (errors[..., 0] ** 2 / variance + np.log(2 * np.pi * variance))
    root = np.linalg.cholesky(covariance)
    white = errors @ np.linalg.inv(root).mT
    constant = np.log(np.sqrt(2 * np.pi) * np.diagonal(root, axis1=-2, axis2=-1)).sum(-1)
    return -0.5 * np.einsum("...k,...k->...", white, white) - constant[..., None]
