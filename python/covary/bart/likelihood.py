"""The log likelihood of normal outcomes, some of which are seen only in part."""

import numpy as np
from scipy.special import log_ndtr, logsumexp, ndtri_exp

from covary.bart.outcomes import Outcomes

_N_POINTS = 64


def log_likelihood(
    outcomes: Outcomes, y: np.ndarray, mean: np.ndarray, cov: np.ndarray, spread: np.ndarray
) -> np.ndarray:
    """(draw, row), where standardised errors have covariance ``spread ** 2 * cov``."""
    if (outcomes.scale == 0).any():
        raise ValueError("y never varied in the fit, so it has no likelihood")
    normal, by_name = outcomes.standardise(y)
    latents = list(by_name.values())
    member = np.zeros((len(y), len(latents)), bool)
    for j, latent in enumerate(latents):
        member[latent.rows, j] = True
    result, spread = np.empty(mean.shape[:2]), np.broadcast_to(spread, (*mean.shape[:2], 1))
    patterns, position = np.unique(member, axis=0, return_inverse=True)
    for number, pattern in enumerate(patterns):
        rows, free = (
            position == number,
            [part for part, has in zip(latents, pattern, strict=True) if has],
        )
        errors = (normal[rows] - mean[:, rows]) / spread[:, rows]
        directions = np.reshape([part.direction for part in free], (len(free), y.shape[1])).T
        positive = np.array([part.positive for part in free], bool)
        result[:, rows] = _integrate(errors, cov, directions, positive)
        result[:, rows] -= (y.shape[1] - len(free)) * np.log(spread[:, rows, 0])
        result[:, rows] += _log_jacobian(outcomes.scale, directions)
    return result


def _log_jacobian(scale: np.ndarray, directions: np.ndarray) -> float:
    """From the standardised outcomes to the surface that the seen ones span, on their scale."""
    unscaled = directions * scale[:, None]
    return 0.5 * np.linalg.slogdet(unscaled.T @ unscaled)[1] - np.log(scale).sum()


def _integrate(
    errors: np.ndarray, cov: np.ndarray, directions: np.ndarray, positive: np.ndarray
) -> np.ndarray:
    """The log of the normal density of ``errors + directions @ s``, integrated over s."""
    precision = np.linalg.inv(cov)
    free_cov = np.linalg.inv(directions.T @ precision @ directions)
    pull = errors @ (precision @ directions)
    centre = -pull @ free_cov
    distance = ((errors @ precision) * errors).sum(axis=-1) + (pull * centre).sum(axis=-1)
    volume = np.linalg.slogdet(2 * np.pi * cov)[1] - np.linalg.slogdet(2 * np.pi * free_cov)[1]
    bounded = _log_orthant(centre[..., positive], free_cov[:, positive][:, :, positive])
    return bounded - 0.5 * (distance + volume[:, None])


def _log_orthant(mean: np.ndarray, cov: np.ndarray) -> np.ndarray:
    """log P(N(mean, cov) > 0): exact in one dimension, and else by Genz's sequential method."""
    dim = mean.shape[-1]
    if dim < 2:
        return log_ndtr(mean / np.sqrt(np.diagonal(cov, axis1=1, axis2=2))[:, None]).sum(axis=-1)
    from scipy.stats import qmc

    root, estimates = np.linalg.cholesky(cov), []
    for point in qmc.Sobol(dim, scramble=False).random(_N_POINTS) + 0.5 / _N_POINTS:
        centre, estimate = mean.copy(), np.zeros(mean.shape[:2])
        for k in range(dim):
            log_chance = log_ndtr(centre[..., k] / root[:, None, k, k])
            estimate += log_chance
            centre -= ndtri_exp(log_chance + np.log(point[k]))[..., None] * root[:, None, :, k]
        estimates.append(estimate)
    return logsumexp(estimates, axis=0) - np.log(_N_POINTS)
