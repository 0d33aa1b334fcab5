"""Putting columns on one scale, so that distances between rows mean something."""

from dataclasses import dataclass

import numpy as np

from covary import _checks

SCALES = ("minmax", "standard", None)


def shrinkage(values: np.ndarray) -> np.ndarray:
    """For each column, the power of two that brings it near 1, where its squares are safe."""
    largest = np.fmax(np.fmax.reduce(values), -np.fmin.reduce(values))
    return np.ldexp(1.0, -np.frexp(largest)[1].clip(-1000, 1000))


def varying(values: np.ndarray) -> np.ndarray:
    """Whether each column has two distinct values."""
    return np.fmax.reduce(values) > np.fmin.reduce(values)


@dataclass(frozen=True)
class Scaling:
    """Maps each column to ``(value * shrink - centre) / spread``."""

    shrink: np.ndarray | float = 1.0
    centre: np.ndarray | float = 0.0
    spread: np.ndarray | float = 1.0

    @classmethod
    def of(cls, values: np.ndarray, scale: str | None) -> "Scaling":
        """The scaling of columns that all vary."""
        if _checks.choice("scale", scale, SCALES) is None:
            return cls()
        shrink = shrinkage(values)
        shrunk = values * shrink
        if scale == "standard":
            return cls(shrink, np.nanmean(shrunk, axis=0), np.nanstd(shrunk, axis=0, ddof=1))
        low = np.fmin.reduce(shrunk)
        return cls(shrink, low, np.fmax.reduce(shrunk) - low)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return (values * self.shrink - self.centre) / self.spread
