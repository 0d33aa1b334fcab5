"""The parts of a model. Each describes one step of a Gibbs sweep, and holds no state.

All but the two for classes share this likelihood: row i's outcomes, less every mean term, are
normal with covariance ``error_cov / weight[i]``.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from covary import _checks
from covary._input import read_numbers, read_vector


def covariance(name: str, value: Any) -> np.ndarray:
    """A symmetric positive definite matrix, from itself, its diagonal or one variance."""
    values = read_numbers(np.atleast_1d(value), name)
    matrix = np.diag(values.values[:, 0]) if values.is_vector else values.values.copy("F")
    symmetric = matrix.shape == matrix.T.shape and np.allclose(matrix, matrix.T, atol=0)
    if not symmetric or not len(matrix) or np.linalg.eigvalsh(matrix)[0] <= 0:
        raise ValueError(f"{name} must be a positive number or a positive definite matrix")
    return matrix


def _positions(name: str, values: Any) -> np.ndarray:
    numbers = read_vector(values, name)
    if ((numbers < 0) | (numbers >= 2**31) | (numbers % 1 != 0)).any():
        raise ValueError(f"{name} must hold whole numbers from 0")
    return numbers.astype(np.uint32)


def _check_kind(name: str, value: Any, kind: type, optional: bool = False) -> None:
    if not (isinstance(value, kind) or (optional and value is None)):
        raise TypeError(f"{name} must be a {kind.__name__}, not {value!r}")


def _gamma(name: str, prior: Any) -> tuple[float, float]:
    if np.shape(prior) != (2,):
        raise ValueError(f"{name} must be a shape and a rate, not {prior!r}")
    return _checks.number(name, prior[0], 0), _checks.number(name, prior[1], 0)


@dataclass
class Trees:
    """A forest's size, and the prior over its trees.

    Attributes:
        n_trees: The number of trees.
        alpha: A node at depth d splits with probability ``alpha * (1 + d) ** -beta``. None is
            0.95 below the root, and samples the root's chance, recorded as ``root_chance``.
        beta: See ``alpha``.
        min_samples_leaf: Trees with a smaller leaf have prior probability zero.
        max_depth: The greatest depth; None is 64, and 0 makes every tree one leaf.
        variable_weights: The relative chance that a split is on each column.
        sparse_after: If set, those chances have a Dirichlet prior centred on the weights, and
            are sampled once this many sweeps have passed.
        grid_size: The most cuts that a column offers in a node, in grow-from-root.
        max_features: The columns drawn for each tree in grow-from-root; None is all.
    """

    n_trees: int = 200
    alpha: float | None = 0.95
    beta: float = 2.0
    min_samples_leaf: int = 5
    max_depth: int | None = None
    variable_weights: Any = None
    sparse_after: int | None = None
    grid_size: int = 100
    max_features: int | None = None

    def __post_init__(self) -> None:
        self.n_trees = _checks.integer("n_trees", self.n_trees, 1, 1_000_000)
        if self.alpha is not None:
            self.alpha = _checks.number("alpha", self.alpha, 0, 1)
        self.beta = _checks.number("beta", self.beta, 0, ends="[)")
        self.min_samples_leaf = _checks.integer("min_samples_leaf", self.min_samples_leaf, 1)
        self.grid_size = _checks.integer("grid_size", self.grid_size, 1)
        for name, least in ("max_depth", 0), ("sparse_after", 0), ("max_features", 1):
            if getattr(self, name) is not None:
                setattr(self, name, _checks.integer(name, getattr(self, name), least))
        if self.variable_weights is not None:
            self.variable_weights = read_vector(self.variable_weights, "variable_weights").tolist()


@dataclass
class CovariancePrior:
    """An inverse Wishart prior, in which each variance is IG(``dof`` / 2, ``scale`` / 2).

    Attributes:
        dof: The degrees of freedom of each variance. With 2, each correlation is uniform.
        scale: One number, or one for each variance.
        half_t: Where true, the standard deviation is instead half-t, with ``dof`` degrees of
            freedom and scale √``scale``.
        diagonal: Fix the correlations at zero.
    """

    dof: float
    scale: Any
    half_t: Any = False
    diagonal: bool = False

    def __post_init__(self) -> None:
        self.dof = _checks.number("dof", self.dof, 0, ends="[)")
        self.scale = read_vector(np.atleast_1d(self.scale), "scale").copy()
        self.half_t = np.atleast_1d(self.half_t).astype(bool)


@dataclass
class MeanForest:
    """A sum of trees in the mean. It records ``forest`` and ``leaf_cov``.

    Attributes:
        trees: The forest's size and tree prior.
        leaf_cov: The covariance of a leaf's values across its outcomes, or their variances.
        leaf_prior: If given, ``leaf_cov`` is sampled.
        outcomes: The positions of the outcomes that it adds to; by default the first ones.
        basis: (row, column). A leaf then holds a coefficient for each column and outcome.
    """

    trees: Trees
    leaf_cov: Any
    leaf_prior: CovariancePrior | None = None
    outcomes: Sequence[int] | None = None
    basis: Any = None

    def __post_init__(self) -> None:
        _check_kind("trees", self.trees, Trees)
        _check_kind("leaf_prior", self.leaf_prior, CovariancePrior, optional=True)
        self.leaf_cov = covariance("leaf_cov", self.leaf_cov)
        if self.outcomes is not None:
            self.outcomes = [_checks.integer("outcomes", k) for k in self.outcomes]
        if self.basis is not None:
            self.basis = read_numbers(self.basis, "basis").values.copy("F")


@dataclass
class CodedForests:
    """Forests whose basis is a sampled code for each arm of a binary treatment.

    It records ``codes``, and each forest as a part.

    Attributes:
        forests: Forests of one outcome. The codes take the place of any basis that they have.
        treated: Whether each row is treated.
        codes: The codes of control and treated rows to start from.
        variance: The variance of each code's normal prior.
    """

    forests: Sequence[MeanForest]
    treated: Any
    codes: tuple[float, float] = (-0.5, 0.5)
    variance: float = 0.5

    def __post_init__(self) -> None:
        for forest in self.forests:
            _check_kind("each of forests", forest, MeanForest)
        treated = read_vector(self.treated, "treated")
        if not np.isin(treated, (0, 1)).all():
            raise ValueError("treated must hold only 0 and 1")
        self.treated = treated.astype(bool)


@dataclass
class RandomEffects:
    """Effects by group. It records ``alpha``, ``xi`` and ``cov``.

    Group g has a coefficient for each basis column and outcome: ``alpha * xi[g]``, where
    ``xi[g]`` is N(``mean``, ``cov``) and ``alpha`` is N(``factor_mean``, ``factor_cov``).

    Attributes:
        groups: Each row's group, numbered from 0.
        cov: The covariance of ``xi[g]``, or its diagonal.
        prior: If given, ``cov`` is sampled.
        basis: (row, column); by default a column of ones.
        factor_cov: By default the identity.
        n_groups: By default one more than the largest group.
        mean: One number, or one for each coefficient.
        factor_mean: Likewise.
    """

    groups: Any
    cov: Any = 1.0
    prior: CovariancePrior | None = None
    basis: Any = None
    factor_cov: Any = None
    n_groups: int | None = None
    mean: Any = 0.0
    factor_mean: Any = 0.0

    def __post_init__(self) -> None:
        _check_kind("prior", self.prior, CovariancePrior, optional=True)
        self.groups, self.cov = _positions("groups", self.groups), covariance("cov", self.cov)
        basis = np.ones(len(self.groups)) if self.basis is None else self.basis
        self.basis = read_numbers(basis, "basis", len(self.groups)).values.copy("F")
        factor_cov = np.eye(len(self.cov)) if self.factor_cov is None else self.factor_cov
        self.factor_cov = covariance("factor_cov", factor_cov)
        self.n_groups = self.n_groups or int(self.groups.max(initial=0)) + 1
        for name in "mean", "factor_mean":
            given = read_vector(np.atleast_1d(getattr(self, name)), name).copy()
            setattr(self, name, given.repeat(len(self.cov)) if len(given) == 1 else given)


@dataclass
class Noise:
    """The errors' covariance. It records ``error_cov``.

    Attributes:
        error_cov: The covariance, or its diagonal.
        prior: If given, ``error_cov`` is sampled.
        independent_for: The correlations stay at zero for so many sweeps of warm-up.
    """

    error_cov: Any = 1.0
    prior: CovariancePrior | None = None
    independent_for: int = 0

    def __post_init__(self) -> None:
        _check_kind("prior", self.prior, CovariancePrior, optional=True)
        self.error_cov = covariance("error_cov", self.error_cov)
        self.independent_for = _checks.integer("independent_for", self.independent_for)


@dataclass
class VarianceForest:
    """A forest that multiplies each row's weight by the exponential of its sum.

    A model may have one. It records ``forest``, whose sum is minus the log of the variance factor,
    and ``level``, that sum's mean over the rows.

    Attributes:
        trees: The forest's size and tree prior.
        leaf_prior: The shape and rate of the gamma prior on the exponential of a leaf's value.
    """

    trees: Trees
    leaf_prior: tuple[float, float]

    def __post_init__(self) -> None:
        _check_kind("trees", self.trees, Trees)
        self.leaf_prior = _gamma("leaf_prior", self.leaf_prior)


@dataclass
class Latent:
    """In ``rows``, the outcomes are those given plus an unknown multiple of ``direction``.

    A missing outcome takes any multiple of its own axis. A binary or censored one is given at its
    bound, and takes a ``positive`` multiple of the direction that leads away from it.
    """

    rows: Any
    direction: Any
    positive: bool = True

    def __post_init__(self) -> None:
        self.rows = _positions("rows", self.rows)
        self.direction = read_vector(np.atleast_1d(self.direction), "direction").copy()


@dataclass
class _ClassForest:
    trees: Trees
    leaf_prior: tuple[float, float]
    classes: Any = field(repr=False)
    intercepts: Any

    def __post_init__(self) -> None:
        _check_kind("trees", self.trees, Trees)
        self.leaf_prior = _gamma("leaf_prior", self.leaf_prior)
        self.classes = _positions("classes", self.classes)
        self.intercepts = read_vector(self.intercepts, "intercepts").copy()


@dataclass
class OrdinalForest(_ClassForest):
    """P(y = k | y ≥ k) = 1 − exp(−exp(f + intercept k)). It records ``forest`` and ``intercepts``.

    Attributes:
        trees: The forest's size and tree prior.
        leaf_prior: The shape and rate of the gamma prior on the exponential of a leaf's value.
        classes: Each row's class, numbered from 0.
        intercepts: One for each class but the last.
        intercept_prior: If given, the intercepts are sampled, and the exponential of each has a
            gamma prior with this shape and rate.
        n_fixed: So many of the first intercepts are never sampled.
    """

    intercept_prior: tuple[float, float] | None = None
    n_fixed: int = 0


@dataclass
class MultinomialForests(_ClassForest):
    """P(y = k) is proportional to exp(f k + intercept k). It records each forest as a part.

    Attributes:
        trees: Each forest's size and tree prior.
        leaf_prior: The shape and rate of the gamma prior on the exponential of a leaf's value.
        classes: Each row's class, numbered from 0.
        intercepts: One for each class, fixed.
    """


Part = (
    MeanForest
    | CodedForests
    | RandomEffects
    | Noise
    | VarianceForest
    | Latent
    | OrdinalForest
    | MultinomialForests
)
