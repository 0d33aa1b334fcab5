"""A fitted model as sums of trees, which is all that effects need to know of it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from covary._core import boost
from covary._core.trees import Ensemble
from covary._posterior import quantiles, tails
from covary._run import Job


@dataclass(frozen=True)
class TreeSum:
    """Outcome ``names[d]`` is ``offset[d] + scale[d] *`` the sum of a draw's leaf values ``d``.

    ``n_trees`` is the number of boosted trees to use. It is None for draws from a posterior.
    """

    ensemble: Ensemble
    names: Sequence[str]
    offset: Sequence[float] | np.ndarray
    scale: Sequence[float] | np.ndarray
    n_trees: int | None = None

    @property
    def n_used(self) -> int:
        return self.ensemble.n_trees if self.n_trees is None else self.n_trees

    def on_grid(self, axes: Sequence[tuple[int, np.ndarray]], background: np.ndarray) -> np.ndarray:
        """Partial dependence as (draw, outcome, first axis[, second axis]).

        ``background`` is the rows to average over or, for gbm's walk, the leaves' weights.
        """
        values = boost.partial_dependence(Job(), self.ensemble, self.n_used, axes, background)
        values *= np.reshape(self.scale, (-1, 1, 1))
        values += np.reshape(self.offset, (-1, 1, 1))
        return values[..., 0] if len(axes) == 1 else values

    def summarise(self, draws: np.ndarray, level: float) -> np.ndarray:
        """Along the first axis, the draws' mean and, for a posterior, the ends of their band."""
        ends, mean = tails(level), draws.mean(axis=0, keepdims=True)
        return (
            np.concatenate([mean, quantiles(draws[None], ends)]) if self.n_trees is None else mean
        )
