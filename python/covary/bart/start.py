"""Where the chains of a joint model start.

If outcomes nearly determine each other, the errors in that direction soon shrink to nothing, and a
tree that differs between those outcomes can no longer move. So either the trees start out agreeing,
or the errors stay independent until the trees have learned the signal.
"""

import dataclasses

import numpy as np

from covary.bart.outcomes import Outcomes
from covary.sampler import MeanForest, Part

_RIDGE = 1e-9


def with_noise(
    forests: dict[str, Part], outcomes: Outcomes, y: np.ndarray, n_warmup: int
) -> dict[str, Part]:
    """The forests and then the errors, each with its start."""
    noise = outcomes.noise()
    if len(outcomes.names) == 1:
        return {**forests, "noise": noise}
    sampled = {k: v for k, v in forests.items() if isinstance(v, MeanForest) and v.leaf_prior}
    if all(len(forest.leaf_cov) == 1 for forest in sampled.values()):
        return {**forests, "noise": dataclasses.replace(noise, independent_for=n_warmup // 2)}
    correlation = _correlation(outcomes, y)
    aligned = {name: _aligned(forest, correlation) for name, forest in sampled.items()}
    return {**forests, **aligned, "noise": dataclasses.replace(noise, error_cov=correlation)}


def _aligned(forest: MeanForest, correlation: np.ndarray) -> MeanForest:
    """With leaves that vary as its outcomes do, given the others."""
    own = list(forest.outcomes or ())
    shape = correlation
    if len(own) < len(correlation):
        shape = np.linalg.inv(np.linalg.inv(correlation)[np.ix_(own, own)])
    return dataclasses.replace(forest, leaf_cov=forest.leaf_cov[0, 0] * shape)


def _correlation(outcomes: Outcomes, y: np.ndarray) -> np.ndarray:
    """Of the complete rows, kept invertible; zero for a binary outcome, or from few rows."""
    complete, identity = y[~np.isnan(y).any(axis=1)], np.eye(y.shape[1])
    correlation = identity.copy()
    if len(complete) > 4 * y.shape[1]:
        used = np.setdiff1d(np.flatnonzero(np.ptp(complete, axis=0)), outcomes.binary)
        if len(used) > 1:
            standard = (complete[:, used] - outcomes.offset[used]) / outcomes.scale[used]
            correlation[np.ix_(used, used)] = np.corrcoef(standard.T)
    return (correlation + correlation.T) / 2 + _RIDGE * identity
