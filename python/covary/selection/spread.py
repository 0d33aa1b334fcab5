"""Each posterior draw's mean and sums of squares, gathered over blocks of rows."""

import math

import numpy as np

from covary._core import summary
from covary.selection.fit import refuse_non_finite

# Squares about zero are precise enough if the mean's square is at most this share of them.
_NEAR_ZERO = 0.995


class Spread:
    """Sums of the draws less ``origin``, which is 0 unless a draw is constant or far from 0."""

    def __init__(self, n_draws: int) -> None:
        self.origin, self.sums, self.squares = np.zeros((3, n_draws))
        self.n_rows, self._is_moved = 0, False

    def add(self, rows: slice, block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Takes one outcome's block. Returns it as (draw, row) less ``origin``, and its mean."""
        draws = by_draw(block)
        if self._is_moved:
            draws = draws - self.origin[:, None]
        sums, squares, mean = summary.moments(draws)
        if not math.isfinite(float(squares.max()) * rows.stop):
            refuse_non_finite(rows, block)
            raise ValueError("fit has values too large to square: rescale it")
        is_first = not (self.n_rows or self._is_moved)
        if is_first and (sums * sums >= _NEAR_ZERO * len(mean) * squares).any():
            self.origin, self._is_moved = draws[:, 0].copy(), True
            return self.add(rows, block)
        self.n_rows += len(mean)
        self.sums += sums
        self.squares += squares
        return draws, mean

    def means(self) -> np.ndarray:
        return self.origin + self.sums / self.n_rows

    def totals(self) -> np.ndarray:
        """Each draw's sum of squares about its mean."""
        return np.maximum(self.squares - self.sums * (self.sums / self.n_rows), 0)

    def doubts(self, with_mean: np.ndarray, of_mean: float) -> np.ndarray:
        """Each draw's squared distance from the posterior mean, both centred.

        Takes the inner products of what ``add`` returned: the draws' with the mean, and its own.
        """
        apart = self.sums - self.sums.sum() / len(self.sums)
        return np.maximum(self.squares - 2 * with_mean + of_mean - apart * (apart / self.n_rows), 0)


def by_draw(block: np.ndarray) -> np.ndarray:
    """One outcome's block as (draw, row), with each draw's values side by side in memory."""
    draws = block[:, :, 0]
    is_usable = draws.strides[1] == draws.itemsize and draws.flags.aligned
    return draws if is_usable else draws.copy()


def share(explained: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """R², which is 0 for a constant draw."""
    return np.minimum(explained / np.where(totals > 0, totals, np.inf), 1)
