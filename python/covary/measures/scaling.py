"""Putting columns on one scale, so that distances between rows mean something."""

from dataclasses import dataclass

import numpy as np

from covary import _checks

SCALES = ("minmax", "standard", None)


def ranges(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's least and greatest value; NaN if it has none."""
    return np.fmin.reduce(values), np.fmax.reduce(values)


def shrinkage(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """For each range, the power of two that brings it near 1, where its squares are safe."""
    return np.ldexp(1.0, -np.minimum(np.maximum(np.frexp(np.fmax(high, -low))[1], -1000), 1000))


@dataclass(frozen=True)
class Scaling:
    """Maps each column to ``(value * shrink - centre) / spread``."""

    shrink: np.ndarray | float = 1.0
    centre: np.ndarray | float = 0.0
    spread: np.ndarray | float = 1.0

    @classmethod
    def of(
        cls, values: np.ndarray, scale: str | None, low: np.ndarray, high: np.ndarray
    ) -> "Scaling":
        """The scaling of columns that all vary, given their `ranges`."""
        if _checks.choice("scale", scale, SCALES) is None:
            return cls()
        shrink = shrinkage(low, high)
        if scale == "standard":
            shrunk = values * shrink
            return cls(shrink, np.nanmean(shrunk, axis=0), np.nanstd(shrunk, axis=0, ddof=1))
        return cls(shrink, low * shrink, high * shrink - low * shrink)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        scaled = values * self.shrink
        scaled -= self.centre
        scaled /= self.spread
        return scaled
