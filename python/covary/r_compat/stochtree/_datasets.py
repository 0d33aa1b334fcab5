"""What a custom sampler reads and updates: predictors, residuals, groups and random numbers."""

from typing import Any, TypeVar

import numpy as np

from covary import _checks
from covary._input import read_numbers, read_vector
from covary.r_compat._mirror import mirror
from covary.r_compat._stream import next_seed

T = TypeVar("T")


def expect(name: str, value: Any, kind: type[T]) -> T:
    if not isinstance(value, kind):
        raise TypeError(f"{name} must be a {kind.__name__}, not a {type(value).__name__}")
    return value


def index(name: str, value: Any, count: int) -> int:
    """A position from 0, as in R's custom samplers."""
    if count == 0:
        raise ValueError(f"{name} is {value!r}, but there is nothing to choose from yet")
    return _checks.integer(name, value, 0, count - 1)


def whole_numbers(name: str, values: Any, low: int, high: int) -> np.ndarray:
    numbers = read_vector(np.atleast_1d(values), name)
    if (bad := (numbers < low) | (numbers > high) | (numbers % 1 != 0)).any():
        raise ValueError(
            f"{name} must hold whole numbers from {low} to {high}, not {numbers[bad][0]:g}"
        )
    return numbers.astype(int)


def own_matrix(values: Any, name: str, n_rows: int | None = None, **options: bool) -> np.ndarray:
    return np.array(read_numbers(values, name, n_rows, **options).values, order="F")


def seed_of(random_seed: Any) -> int:
    """-1 and None take a seed from the stream that ``base.set_seed`` governs."""
    seed = -1 if random_seed is None else _checks.integer("random_seed", random_seed, -1, 2**64 - 1)
    return next_seed() if seed == -1 else seed


class CppRNG:
    """The random numbers of a custom sampler."""

    def __init__(self, random_seed: int = -1) -> None:
        self.generator = np.random.default_rng(seed_of(random_seed))


class Outcome:
    """The outcome less every mean term, which each step of a sampler keeps up to date."""

    def __init__(self, outcome: Any) -> None:
        self.values = read_vector(outcome, "outcome").copy()

    def get_data(self) -> np.ndarray:
        return self.values.copy()

    def add_vector(self, update_vector: Any) -> None:
        self.values = self.values + read_vector(update_vector, "update_vector", len(self.values))

    def subtract_vector(self, update_vector: Any) -> None:
        self.values = self.values - read_vector(update_vector, "update_vector", len(self.values))

    def update_data(self, new_vector: Any) -> None:
        self.values = read_vector(new_vector, "new_vector", len(self.values)).copy()


class _Dataset:
    """Rows that may have a basis, and weights that multiply their variance."""

    def __init__(self, n_rows: int, basis: Any, variance_weights: Any) -> None:
        self._n_rows = n_rows
        self.basis = None if basis is None else own_matrix(basis, "basis", n_rows)
        self.variance_weights: np.ndarray | None = None
        if variance_weights is not None:
            self.update_variance_weights(variance_weights)

    def update_basis(self, basis: Any) -> None:
        new = own_matrix(basis, "basis", self._n_rows)
        if new.shape[1] != self.num_basis():
            raise ValueError(f"basis must keep its {self.num_basis()} columns, not {new.shape[1]}")
        self.basis = new

    def update_variance_weights(self, variance_weights: Any, exponentiate: bool = False) -> None:
        weights = read_vector(variance_weights, "variance_weights", self._n_rows).copy()
        weights = np.exp(weights) if _checks.flag("exponentiate", exponentiate) else weights
        if not ((weights > 0) & np.isfinite(weights)).all():
            raise ValueError("variance_weights must be positive and finite")
        self.variance_weights = weights

    def precisions(self) -> np.ndarray | None:
        return None if self.variance_weights is None else 1 / self.variance_weights

    def num_observations(self) -> int:
        return self._n_rows

    def num_basis(self) -> int:
        return 0 if self.basis is None else self.basis.shape[1]

    def has_basis(self) -> bool:
        return self.basis is not None

    def has_variance_weights(self) -> bool:
        return self.variance_weights is not None

    def get_basis(self) -> np.ndarray:
        if self.basis is None:
            raise ValueError("the dataset has no basis")
        return self.basis.copy()

    def get_variance_weights(self) -> np.ndarray:
        if self.variance_weights is None:
            raise ValueError("the dataset has no variance_weights")
        return self.variance_weights.copy()


class ForestDataset(_Dataset):
    """Numeric covariates, with an optional leaf basis and variance weights."""

    def __init__(self, covariates: Any, basis: Any = None, variance_weights: Any = None) -> None:
        self.covariates = own_matrix(covariates, "covariates", missing=True)
        self._auxiliary: list[np.ndarray] = []
        super().__init__(len(self.covariates), basis, variance_weights)

    def num_covariates(self) -> int:
        return self.covariates.shape[1]

    def get_covariates(self) -> np.ndarray:
        return self.covariates.copy()

    def has_auxiliary_dimension(self, dim_idx: int) -> bool:
        return _checks.integer("dim_idx", dim_idx) < len(self._auxiliary)

    def add_auxiliary_dimension(self, dim_size: int) -> None:
        self._auxiliary.append(np.zeros(_checks.integer("dim_size", dim_size)))

    def get_auxiliary_data_vector(self, dim_idx: int) -> np.ndarray:
        return self._lane(dim_idx).copy()

    def get_auxiliary_data_value(self, dim_idx: int, element_idx: int) -> float:
        lane = self._lane(dim_idx)
        return float(lane[index("element_idx", element_idx, len(lane))])

    def set_auxiliary_data_value(self, dim_idx: int, element_idx: int, value: float) -> None:
        lane = self._lane(dim_idx)
        lane[index("element_idx", element_idx, len(lane))] = _checks.number("value", value)

    def _lane(self, dim_idx: int) -> np.ndarray:
        return self._auxiliary[index("dim_idx", dim_idx, len(self._auxiliary))]


def group_numbers(name: str, labels: Any) -> np.ndarray:
    return whole_numbers(name, labels, 1 - 2**31, 2**31 - 1)


class RandomEffectsDataset(_Dataset):
    """Whole-number group labels and a basis, with optional variance weights."""

    def __init__(self, group_labels: Any, basis: Any, variance_weights: Any = None) -> None:
        self.group_labels = group_numbers("group_labels", group_labels)
        basis = np.ones(len(self.group_labels)) if basis is None else basis
        super().__init__(len(self.group_labels), basis, variance_weights)

    def has_group_labels(self) -> bool:
        return True

    def get_group_labels(self) -> np.ndarray:
        return self.group_labels.copy()


@mirror("stochtree")
def createCppRNG(random_seed: int = -1) -> CppRNG:
    """A random number generator. Without a seed, it follows ``base.set_seed``."""
    return CppRNG(random_seed)


@mirror("stochtree")
def createOutcome(outcome: Any) -> Outcome:
    """A copy of the outcome, to serve as a sampler's residual."""
    return Outcome(outcome)


@mirror("stochtree")
def createForestDataset(
    covariates: Any, basis: Any = None, variance_weights: Any = None
) -> ForestDataset:
    """The data of a forest. ``variance_weights`` multiply each row's error variance."""
    return ForestDataset(covariates, basis, variance_weights)


@mirror("stochtree")
def createRandomEffectsDataset(
    group_labels: Any, basis: Any, variance_weights: Any = None
) -> RandomEffectsDataset:
    """The data of random effects. ``variance_weights`` multiply each row's error variance."""
    return RandomEffectsDataset(group_labels, basis, variance_weights)
