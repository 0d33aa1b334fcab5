"""A prior covariance across a leaf's coefficients, where the kernel has one variance for all."""

from typing import Any

import numpy as np

from covary._core.trees import Ensemble
from covary.r_compat.stochtree._draws import Draws
from covary.sampler.parts import covariance


def square(name: str, value: Any, dim: int) -> np.ndarray:
    """A covariance of ``dim`` rows, from itself, its diagonal or one variance."""
    matrix = covariance(name, value)
    if len(matrix) not in (1, dim):
        raise ValueError(f"{name} must be a number or a {dim} × {dim} matrix")
    return matrix if len(matrix) == dim else matrix[0, 0] * np.eye(dim)


class LeafScale:
    """The covariance ``variance * root @ root.T``. The kernel's basis is ``basis @ root``."""

    def __init__(self, name: str, value: Any, dim: int) -> None:
        self.matrix = square(name, value, dim)
        self.variance = float(self.matrix[0, 0])
        self.root = np.linalg.cholesky(self.matrix / self.variance)

    def basis(self, basis: np.ndarray | None) -> np.ndarray | None:
        return None if basis is None else basis @ self.root

    def from_kernel(self, ensemble: Ensemble) -> Draws:
        return Draws.sampled(ensemble, lambda values: values @ self.root.T)

    def to_kernel(self, draw: Draws, n_columns: int, factor: float = 1.0) -> Ensemble:
        inverse = factor * np.linalg.inv(self.root).T
        return Draws(draw.ensemble(n_columns)).changed(lambda v: v @ inverse).ensemble(n_columns)


class LogVariance(LeafScale):
    """A variance forest, whose leaves the kernel holds as log precisions."""

    def __init__(self) -> None:
        super().__init__("", 1.0, 1)
        self.root = -self.root
