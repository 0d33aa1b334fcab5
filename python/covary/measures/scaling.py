"""Putting columns on one scale, so that distances between rows mean something."""

import numpy as np

from covary import _checks
from covary._core import rank as kernel
from covary._input.tables import contiguous

SCALES = ("minmax", "standard", None)
# Each column counts as ``(value * shrink - centre) / spread``. These three leave it as it is.
UNSCALED = np.array([[1.0], [0.0], [1.0]])


def ranges(values: np.ndarray) -> np.ndarray:
    """Three rows: each column's least value, its greatest (NaN if it has none), and its shrink.

    That is the power of two which brings the column near 1, where its squares are safe.
    """
    return kernel.ranges(contiguous(values)).T


def scaling(values: np.ndarray, scale: str | None, extent: np.ndarray) -> np.ndarray:
    """The shrinks, centres and spreads of columns that all vary, given their `ranges`."""
    if _checks.choice("scale", scale, SCALES) is None:
        return UNSCALED.repeat(values.shape[1], axis=1)
    low, high, shrink = extent
    if scale == "standard":
        shrunk = np.multiply(values, shrink, order="F")
        return np.array([shrink, np.nanmean(shrunk, axis=0), np.nanstd(shrunk, axis=0, ddof=1)])
    return np.array([shrink, low * shrink, high * shrink - low * shrink])
