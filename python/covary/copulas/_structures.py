"""Ways to fill a correlation matrix from a few parameters."""

import functools
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy import linalg


@dataclass(frozen=True)
class Structure(ABC):
    """Pairs of columns run (0, 1), (0, 2), …, (1, 2), …, as in R's ``P2p``."""

    dim: int

    @abstractmethod
    def labels(self, names: list[str]) -> list[str]:
        """A name for each parameter."""

    @abstractmethod
    def matrix(self, values: np.ndarray) -> np.ndarray:
        """The matrix, which need not be positive definite."""

    @abstractmethod
    def pool(self, pairs: np.ndarray) -> np.ndarray:
        """The parameters, from an estimate of each pair's correlation."""

    @property
    def size(self) -> int:
        """The number of parameters."""
        return 1

    @property
    def pairs(self) -> tuple[np.ndarray, np.ndarray]:
        return _pairs(self.dim)

    @property
    def lags(self) -> np.ndarray:
        first, second = self.pairs
        return second - first

    def pool_changes(self, pairs: np.ndarray, changes: np.ndarray) -> np.ndarray:
        """The effect on `pool` of each row of small changes to the pairs."""
        return self.pool(changes)

    def change(self, values: np.ndarray, step: np.ndarray) -> np.ndarray:
        """The matrix's derivative along a step; as written, for a linear structure."""
        return self.matrix(step) - np.eye(self.dim)

    def scoring_step(self, values: np.ndarray, excess: np.ndarray) -> np.ndarray:
        """Fisher's scoring step, given how far the data's scatter exceeds the matrix."""
        precision = np.linalg.inv(self.matrix(values))
        slopes = precision @ [self.change(values, unit) for unit in np.eye(self.size)]
        information = np.tensordot(slopes, slopes, ([1, 2], [2, 1]))
        return np.linalg.solve(information, np.tensordot(slopes, excess @ precision))


class Exchangeable(Structure):
    def labels(self, names: list[str]) -> list[str]:
        return ["correlation"]

    def matrix(self, values: np.ndarray) -> np.ndarray:
        return np.where(np.eye(self.dim), 1.0, values[0])

    def pool(self, pairs: np.ndarray) -> np.ndarray:
        return pairs.mean(axis=-1, keepdims=True)


class Autoregressive(Structure):
    def labels(self, names: list[str]) -> list[str]:
        return ["correlation"]

    def matrix(self, values: np.ndarray) -> np.ndarray:
        return linalg.toeplitz(values[0] ** np.arange(self.dim))

    def change(self, values: np.ndarray, step: np.ndarray) -> np.ndarray:
        lags = np.arange(self.dim)
        return linalg.toeplitz(lags * values[0] ** np.maximum(lags - 1, 0)) * step[0]

    def pool(self, pairs: np.ndarray) -> np.ndarray:
        """Regresses log correlation on lag; without logarithms, averages the neighbours."""
        if (pairs > 0).all():
            return np.exp([np.log(pairs) @ self.lags / (self.lags @ self.lags)])
        return pairs[self.lags == 1].mean(keepdims=True)

    def pool_changes(self, pairs: np.ndarray, changes: np.ndarray) -> np.ndarray:
        lags = self.lags
        if (pairs > 0).all():
            pooled = self.pool(pairs)
            return np.outer(changes @ (lags / pooled**lags), pooled / (lags @ lags))
        return changes[:, self.lags == 1].mean(axis=1, keepdims=True)


class Toeplitz(Structure):
    @property
    def size(self) -> int:
        return self.dim - 1

    def labels(self, names: list[str]) -> list[str]:
        return [f"lag {lag}" for lag in range(1, self.dim)]

    def matrix(self, values: np.ndarray) -> np.ndarray:
        return linalg.toeplitz(np.append(1.0, values))

    def pool(self, pairs: np.ndarray) -> np.ndarray:
        lags = self.lags
        return np.stack([pairs[..., lags == k].mean(axis=-1) for k in range(1, self.dim)], axis=-1)


class Unstructured(Structure):
    @property
    def size(self) -> int:
        return self.dim * (self.dim - 1) // 2

    def labels(self, names: list[str]) -> list[str]:
        return [f"{names[i]} ~ {names[j]}" for i, j in zip(*self.pairs, strict=True)]

    def matrix(self, values: np.ndarray) -> np.ndarray:
        matrix = np.eye(self.dim)
        matrix[self.pairs] = matrix.T[self.pairs] = values
        return matrix

    def pool(self, pairs: np.ndarray) -> np.ndarray:
        return pairs

    def scoring_step(self, values: np.ndarray, excess: np.ndarray) -> np.ndarray:
        """The free step is the excess itself; multipliers hold the diagonal at one."""
        matrix = self.matrix(values)
        multipliers = np.linalg.solve(matrix * matrix, np.diag(excess))
        return (excess - matrix * multipliers @ matrix)[self.pairs]


@functools.lru_cache(maxsize=4)
def _pairs(dim: int) -> tuple[np.ndarray, np.ndarray]:
    first, second = np.triu_indices(dim, 1)
    return first, second


STRUCTURES: dict[str, type[Structure]] = {
    "exchangeable": Exchangeable,
    "ar1": Autoregressive,
    "toeplitz": Toeplitz,
    "unstructured": Unstructured,
}
