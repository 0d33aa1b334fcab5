"""Regression on a model matrix, under priors that are stated in the data's own units.

Each function returns (draw, coefficient), and then the error's sd if the model has one.
"""

from dataclasses import dataclass

import numpy as np

from covary._run import Chains
from covary.linear.algebra import check_memory, compress
from covary.linear.binomial import Counts, sample_binomial
from covary.linear.gaussian import sample_shared


@dataclass(frozen=True)
class NormalPrior:
    """Independent normal priors on the coefficients.

    Attributes:
        has_intercept: Whether the first column is ones. Its prior then applies to the value at
            the other columns' means.
        sigma_scale: The mean of the exponential prior on the error's sd.
    """

    location: np.ndarray
    scale: np.ndarray
    has_intercept: bool
    sigma_scale: float | None = None

    def centre(self, x: np.ndarray) -> np.ndarray:
        return np.r_[0, x[:, 1:].mean(0)] if self.has_intercept else np.zeros(x.shape[1])

    def coefficients(self, x: np.ndarray, deviations: np.ndarray) -> np.ndarray:
        """From the centred model's deviations from ``location``."""
        draws = deviations + self.location
        draws[:, 0] -= draws @ self.centre(x)
        return draws


def _sized(x: np.ndarray, prior: NormalPrior) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The centred columns at unit size; their sizes; each row's prior mean."""
    centred = x - prior.centre(x)
    size = np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(x))
    return centred / size, size, centred @ prior.location


def gaussian_draws(
    chains: Chains, x: np.ndarray, y: np.ndarray, counts: np.ndarray, prior: NormalPrior
) -> np.ndarray:
    """Each row's likelihood is raised to the power ``counts``."""
    columns, size, expected = _sized(x, prior)
    unit = np.sqrt(np.mean((y - expected) ** 2)) or y.std()
    root, target = compress(columns, (y - expected)[:, None] / unit, weights=counts)
    rate = unit / (prior.sigma_scale or unit)
    draws, variance = sample_shared(
        chains, root * (prior.scale * size / unit), target, counts.sum(), rate
    )
    return np.c_[prior.coefficients(x, draws[:, 0] * prior.scale), unit * np.sqrt(variance[:, 0])]


def binomial_draws(chains: Chains, x: np.ndarray, counts: Counts, prior: NormalPrior) -> np.ndarray:
    columns, size, expected = _sized(x, prior)
    shifted = Counts(counts.successes, counts.failures, counts.offset + expected)
    return prior.coefficients(
        x, sample_binomial(chains, columns, prior.scale * size, shifted) / size
    )


def prior_draws(chains: Chains, x: np.ndarray, prior: NormalPrior) -> np.ndarray:
    check_memory(chains, x.shape[1])
    rng, count = np.random.default_rng(chains.seed), chains.n_chains * chains.n_draws
    draws = prior.coefficients(x, prior.scale * rng.standard_normal((count, x.shape[1])))
    return (
        draws
        if prior.sigma_scale is None
        else np.c_[draws, rng.exponential(prior.sigma_scale, count)]
    )
