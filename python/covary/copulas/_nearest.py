"""The nearest correlation matrix, by Qi and Sun's (2006) Newton method.

The answer is the positive part of the matrix, once its diagonal is so shifted that this part has
ones there. The shift minimises a smooth convex function, the dual problem's.
"""

import math
from collections.abc import Callable

import numpy as np

from covary._run import interruptibly
from covary.copulas._numerics import unit_gram

_MOST_STEPS = 200
_TOLERANCE = 1e-10
_STRIDE = 10
# Beside a larger entry, rounding would hide the diagonal.
_LARGEST = 1e12


class _Trial:
    """A shift of the diagonal, with the dual's value and gradient there."""

    def __init__(self, target: np.ndarray, shift: np.ndarray) -> None:
        shifted = target.copy()
        shifted.flat[:: len(shift) + 1] += shift
        self.shift, (self.values, self.vectors) = shift, interruptibly(np.linalg.eigh, shifted)
        self.kept = np.maximum(self.values, 0)
        self.gradient = self.vectors**2 @ self.kept - 1
        self.level = self.kept @ self.kept / 2 - shift.sum()
        self.miss = math.sqrt(self.gradient @ self.gradient)

    def newton_step(self) -> np.ndarray:
        """Solved only as exactly as the distance left to go deserves."""
        count = self.values.searchsorted(0, "right")
        low, high = self.vectors[:, :count], self.vectors[:, count:]
        weights = 2 * self.values[count:] / (self.values[count:] - self.values[:count, None])
        among_high = (high @ high.T) ** 2
        among_high.flat[:: len(low) + 1] += 1e-12

        def hessian_times(x: np.ndarray) -> np.ndarray:
            return among_high @ x + np.vecdot(low @ (weights * ((low.T * x) @ high)), high)

        diagonal = among_high.diagonal() + np.vecdot(low**2 @ weights, high**2)
        enough = max(min(0.1, self.miss) * self.miss, _TOLERANCE / 3)
        return _solve(hessian_times, diagonal, -self.gradient, enough)


def _solve(
    times: Callable[[np.ndarray], np.ndarray], diagonal: np.ndarray, rest: np.ndarray, enough: float
) -> np.ndarray:
    """Conjugate gradients. scipy's version takes longer to start than a small matrix in all."""
    direction = rest / diagonal
    x, size = 0 * rest, rest @ direction
    for _ in range(_MOST_STEPS):
        image = times(direction)
        length = size / (direction @ image)
        x, rest = x + length * direction, rest - length * image
        if rest @ rest < enough**2:
            break
        scaled, before = rest / diagonal, size
        size = rest @ scaled
        direction = scaled + size / before * direction
    return x


def _improved(target: np.ndarray, here: _Trial) -> _Trial | None:
    """Halves Newton's step until the dual falls or, where rounding hides that, its gradient."""
    step, rounding = here.newton_step(), 1e-14 * (here.kept[-1] * abs(here.values).sum())
    for _ in range(60):
        there, hoped = _Trial(target, here.shift + step), -(step @ here.gradient)
        if hoped < rounding:
            return there if there.miss < here.miss else None
        if here.level - there.level > 1e-4 * hoped:
            return there
        step = step / 2
    return None


def _best(target: np.ndarray) -> _Trial:
    """Newton's method crawls if the entries are far over 1, unless it starts from the answer for
    smaller ones."""
    is_large = np.abs(target).max() > _STRIDE
    start = _STRIDE * _best(target / _STRIDE).shift if is_large else np.ones(len(target))
    here = _Trial(target, start)
    for _ in range(_MOST_STEPS):
        if here.miss < _TOLERANCE or (there := _improved(target, here)) is None:
            break
        here = there
    return here


def nearest_valid(values: np.ndarray, floor: float) -> np.ndarray:
    """The correlation matrix nearest to a symmetric one, with no eigenvalue under ``floor``."""
    identity = np.eye(len(values))
    target = np.where(identity, 0.0, values / (1 - floor))
    best = _best(target / max(1, np.abs(target).max() / _LARGEST))
    if best.values[0] >= 0 and (best.shift == 1).all():
        return np.where(identity, 1.0, values)
    return np.where(identity, 1.0, (1 - floor) * unit_gram(best.vectors * np.sqrt(best.kept)))
