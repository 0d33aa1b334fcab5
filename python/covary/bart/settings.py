"""The parameters that every BART estimator takes, and the priors that they stand for."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.special import digamma

from covary import _checks
from covary._input import Schema, read_vector
from covary._run import RandomState
from covary.sampler import CovariancePrior, MeanForest, Trees

# Among fewer columns, learning which of them matter gains little. Among more, a default chain would
# settle on some before it had tried them all.
_SPARSE_WIDTHS = range(11, 1001)


@dataclass(kw_only=True, repr=False, eq=False)
class Settings:
    """The parameters of every BART estimator.

    Attributes:
        n_trees: The trees in each outcome's mean. By default one for every ten rows, from 50 to
            200, because more trees than that absorb noise and understate the errors.
        n_chains: Independent chains. A chain stays near one mode, so intervals need several.
        n_warmup: The sweeps that each chain discards.
        n_draws: The draws that each chain keeps.
        thin: The sweeps from one kept draw to the next.
        n_grow: So many of the warm-up sweeps grow their trees from the root (XBART).
        method: "mcmc", or "grow" to grow from the root in every sweep. That is not exact, costs
            about a hundred times as much a sweep, and needs far fewer sweeps.
        alpha: A node at depth d splits with prior probability ``alpha * (1 + d) ** -beta``. By
            default it is 0.95 below the root, and the root's chance is sampled, so that trees
            which the data do not need stay single leaves.
        beta: See ``alpha``.
        min_samples_leaf: The fewest rows in a leaf.
        max_depth: The greatest depth of a tree, if any.
        max_bins: The most bins into which an ordered column is cut. Up to 255 is fastest.
        leaf_scale: The prior sd of the forest's sum, in sds of the outcome or on a link's scale.
            By default it is sampled, or for log-linear links fixed at a value that suits them.
        variable_weights: The relative chance of a split on each column: a vector, or a mapping
            from names in which an absent column has 1.
        sparse: Learn those chances under a Dirichlet prior, for data where few columns matter.
            By default they are learned among 11 to 1,000 columns, unless they are given.
        n_jobs: The threads; -1 is every core. The draws do not depend on it.
        random_state: The seed.
        progress: Show a progress bar once a fit has run for two seconds.
    """

    n_trees: int | None = None
    n_chains: int = 8
    n_warmup: int = 250
    n_draws: int = 125
    thin: int = 2
    n_grow: int = 0
    method: Literal["mcmc", "grow"] = "mcmc"
    alpha: float | None = None
    beta: float = 2.0
    min_samples_leaf: int = 1
    max_depth: int | None = None
    max_bins: int = 255
    leaf_scale: float | None = None
    variable_weights: Any = None
    sparse: bool | None = None
    n_jobs: int | None = -1
    random_state: RandomState = None
    progress: bool = True

    def _trees(self, schema: Schema, n_rows: int) -> Trees:
        # Shares that are learned before the trees have found the signal can shut it out.
        delay = _checks.integer("n_warmup", self.n_warmup) // 4
        return Trees(
            min(200, max(50, n_rows // 10)) if self.n_trees is None else self.n_trees,
            self.alpha,
            self.beta,
            self.min_samples_leaf,
            self.max_depth,
            column_weights("variable_weights", self.variable_weights, schema),
            delay if self._is_sparse(len(schema.names)) else None,
        )

    def _is_sparse(self, n_columns: int) -> bool:
        if self.sparse is None:
            return n_columns in _SPARSE_WIDTHS and self.variable_weights is None
        return _checks.flag("sparse", self.sparse)

    def _leaf_scale(self) -> float | None:
        return None if self.leaf_scale is None else _checks.number("leaf_scale", self.leaf_scale, 0)

    def _n_grow(self) -> int:
        n_grow = _checks.integer("n_grow", self.n_grow)
        if _checks.choice("method", self.method, ("mcmc", "grow")) == "grow":
            return 2**63
        if n_grow > self.n_warmup:
            raise ValueError(f"n_grow, {n_grow}, must be at most n_warmup, {self.n_warmup}")
        return n_grow


def column_weights(name: str, given: Any, schema: Schema) -> np.ndarray:
    weights = np.ones(len(schema.names))
    if isinstance(given, Mapping) or (
        isinstance(given, pd.Series) and given.index.dtype.kind == "O"
    ):
        column: Any
        for column, weight in given.items():
            weights[schema.position(column, name)] = _checks.number(name, weight)
    elif given is not None:
        weights = read_vector(given, name)
    if len(weights) != len(schema.names) or (weights < 0).any() or not weights.any():
        raise ValueError(
            f"{name} must hold a non-negative number for each of the {len(schema.names)} columns, "
            "not all zero"
        )
    return weights


def with_fixed_root(trees: Trees) -> Trees:
    """For the models in which sampling the root's chance of a split leaves too few splits."""
    return replace(trees, alpha=trees.alpha or Trees.alpha)


def mean_forest(
    trees: Trees, outcomes: list[int], sd: float, sampled: bool, basis: np.ndarray | None = None
) -> MeanForest:
    """A forest whose sum has this prior sd or, if ``sampled``, a half-t sd of this scale."""
    variance = sd**2 / trees.n_trees / (1 if basis is None else basis.shape[1])
    prior = CovariancePrior(2, variance, half_t=True) if sampled else None
    return MeanForest(trees, np.full(len(outcomes), variance), prior, outcomes, basis)


def intercept(n_outcomes: int, sd: float, basis: np.ndarray | None = None) -> MeanForest:
    """Coefficients that all rows share: a forest of one leaf."""
    return MeanForest(Trees(1, max_depth=0), np.full(n_outcomes, sd**2), basis=basis)


def log_linear_prior(n_trees: int, sd: float) -> tuple[float, float]:
    """The gamma prior on a leaf's factor that gives a forest's sum mean 0 and about this sd."""
    shape = n_trees / sd**2 + 0.5
    return shape, math.exp(digamma(shape))
