"""Ranks that allow for Monte Carlo error."""

import numpy as np
from scipy.special import stdtrit


def rank_range(importance: np.ndarray, mc_error: np.ndarray, degrees: int) -> dict[str, np.ndarray]:
    """The best and worst rank that each could have, from 1, given which 95% intervals overlap."""
    half = stdtrit(max(degrees, 1), 0.975) * mc_error
    lower, upper = importance - half, importance + half
    surely_above = len(lower) - np.searchsorted(np.sort(lower), upper, "right")
    surely_below = np.searchsorted(np.sort(upper), lower, "left")
    return {"best_rank": 1 + surely_above, "worst_rank": len(lower) - surely_below}


def error_of_mean(replicates: np.ndarray) -> np.ndarray:
    """The standard error of the mean over the first axis; one replicate is taken as exact."""
    if len(replicates) == 1:
        return np.zeros(replicates.shape[1:])
    return replicates.std(0, ddof=1) / np.sqrt(len(replicates))
