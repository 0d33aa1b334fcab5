"""The mean density of two variables over boxes, of which either side may have no width."""

import numpy as np

from covary.copulas._base import Copula
from covary.copulas._numerics import in_blocks

_LEAST_CHANCE = 1e-15
_CORNERS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]], bool)[:, None]
_SIGNS = np.array([1.0, -1.0, -1.0, 1.0])


class Boxes:
    """Where an exchangeable copula must be evaluated, worked out once for a whole search.

    Args:
        low, high: The (box, column) corners.
        owners: A number for each box. Boxes of one owner share their corners' values.

    Attributes:
        places: The points that need the log density, the conditional CDF of the second coordinate,
            and the CDF.
        owners: Those of each of these points.
    """

    def __init__(self, low: np.ndarray, high: np.ndarray, owners: np.ndarray) -> None:
        wide = high > low
        n_wide = wide[:, 0].astype(int) + wide[:, 1]
        self._rows = exact, half, full = [np.flatnonzero(n_wide == count) for count in range(3)]
        self._log_sizes = np.log(np.where(wide, high - low, 1)) @ np.ones(2)

        ends = np.stack([low[half], high[half]])
        ends = np.where(wide[half, :1], ends[..., ::-1], ends).reshape(-1, 2)
        self._at_ends = ends[:, 1].copy()
        self._inner_ends = np.flatnonzero((self._at_ends > 0) & (self._at_ends < 1))

        corners = np.where(_CORNERS, high[full], low[full]).reshape(-1, 2)
        self._at_corners = corners.min(axis=1)
        self._inner_corners = np.flatnonzero((self._at_corners > 0) & (corners.max(axis=1) < 1))
        labelled = np.column_stack([np.tile(owners[full], 4), corners])[self._inner_corners]
        shared, self._sharing = np.unique(labelled, axis=0, return_inverse=True)

        points = high[exact], ends[self._inner_ends], shared[:, 1:]
        self.places = [np.asfortranarray(part) for part in points]
        of_ends = np.tile(owners[half], 2)[self._inner_ends]
        self.owners = [owners[exact], of_ends, shared[:, 0].astype(int)]

    def log_densities(self, copula: Copula) -> np.ndarray:
        functions = copula._logpdf, lambda u: copula._rosenblatt(u)[:, 1], copula._cdf
        pairs = zip(functions, self.places, strict=True)
        return self.combine(*(in_blocks(f, u) if len(u) else np.empty(0) for f, u in pairs))

    def combine(self, logpdf: np.ndarray, conditional: np.ndarray, cdf: np.ndarray) -> np.ndarray:
        """Each box's log mean density, from the values at ``places``."""
        (exact, half, full), result = self._rows, np.empty(len(self._log_sizes))
        at_ends, at_corners = self._at_ends.copy(), self._at_corners.copy()
        at_ends[self._inner_ends], at_corners[self._inner_corners] = conditional, cdf[self._sharing]
        result[exact] = np.maximum(logpdf, -700)
        result[half] = np.log(
            np.maximum(at_ends[len(half) :] - at_ends[: len(half)], _LEAST_CHANCE)
        )
        result[full] = np.log(np.maximum(_SIGNS @ at_corners.reshape(4, -1), _LEAST_CHANCE))
        return result - self._log_sizes
