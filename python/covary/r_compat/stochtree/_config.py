"""The settings that a custom sampler passes to each step."""

from typing import Any

import numpy as np

from covary import _checks
from covary._input import read_vector
from covary.r_compat._mirror import mirror
from covary.r_compat.stochtree._datasets import whole_numbers
from covary.r_compat.stochtree._leaf_scale import square


class TreePrior:
    """The four settings of the prior over trees."""

    def __init__(self, alpha: float, beta: float, min_samples_leaf: int, max_depth: int) -> None:
        self.update_alpha(alpha)
        self.update_beta(beta)
        self.update_min_samples_leaf(min_samples_leaf)
        self.update_max_depth(max_depth)

    def update_alpha(self, alpha: float) -> None:
        self.alpha = _checks.number("alpha", alpha, 0, 1)

    def update_beta(self, beta: float) -> None:
        self.beta = _checks.number("beta", beta, 0, ends="[)")

    def update_min_samples_leaf(self, min_samples_leaf: int) -> None:
        self.min_samples_leaf = _checks.integer("min_samples_leaf", min_samples_leaf, 1)

    def update_max_depth(self, max_depth: int) -> None:
        self.max_depth = _checks.integer("max_depth", max_depth, -1)

    def get_alpha(self) -> float:
        return self.alpha

    def get_beta(self) -> float:
        return self.beta

    def get_min_samples_leaf(self) -> int:
        return self.min_samples_leaf

    def get_max_depth(self) -> int:
        return self.max_depth

    def settings(self) -> dict[str, Any]:
        return {key: vars(self)[key] for key in ("alpha", "beta", "min_samples_leaf", "max_depth")}


def split_weights(values: Any, count: int) -> np.ndarray:
    if values is None:
        return np.full(count, 1 / count)
    weights = read_vector(np.atleast_1d(values), "variable_weights").copy()
    if len(weights) != count or (weights < 0).any() or not weights.any():
        raise ValueError(f"variable_weights must be {count} non-negative numbers, not all zero")
    return weights


class ForestModelConfig(TreePrior):
    """A forest's priors. Each setting is an attribute, and ``get_<setting>()`` returns it.

    ``leaf_model_type`` is 0 for constant leaves, 1 for a basis of one column, 2 for a basis of
    several, and 3 for a variance forest. A feature's type is 0 (numeric), 1 (ordered) or 2
    (unordered, coded from 0).
    """

    def __init__(
        self,
        feature_types: Any = None,
        sweep_update_indices: Any = None,
        num_trees: Any = None,
        num_features: Any = None,
        num_observations: Any = None,
        variable_weights: Any = None,
        leaf_dimension: int = 1,
        alpha: float = 0.95,
        beta: float = 2,
        min_samples_leaf: int = 5,
        max_depth: int = -1,
        leaf_model_type: int = 1,
        leaf_model_scale: Any = None,
        variance_forest_shape: float = 1,
        variance_forest_scale: float = 1,
        cloglog_forest_shape: float = 2,
        cloglog_forest_rate: float = 2,
        cutpoint_grid_size: int = 100,
        num_features_subsample: int | None = None,
    ) -> None:
        super().__init__(alpha, beta, min_samples_leaf, max_depth)
        if num_features is None and feature_types is not None:
            num_features = np.size(feature_types)
        self.num_features = _checks.integer("num_features", num_features, 1)
        self.num_trees = _checks.integer("num_trees", num_trees, 1, 1_000_000)
        self.num_observations = num_observations
        self.leaf_dimension = _checks.integer("leaf_dimension", leaf_dimension, 1, 10_000)
        self.leaf_model_type = _checks.integer("leaf_model_type", leaf_model_type, 0, 4)
        self.update_feature_types(feature_types)
        self.update_sweep_indices(sweep_update_indices)
        self.update_variable_weights(variable_weights)
        self.update_leaf_model_scale(leaf_model_scale)
        self.update_variance_forest_shape(variance_forest_shape)
        self.update_variance_forest_scale(variance_forest_scale)
        self.update_cloglog_forest_shape(cloglog_forest_shape)
        self.update_cloglog_forest_rate(cloglog_forest_rate)
        self.update_cutpoint_grid_size(cutpoint_grid_size)
        self.update_num_features_subsample(num_features_subsample)

    def __getattr__(self, name: str) -> Any:
        setting = "sweep_update_indices" if name == "get_sweep_indices" else name[4:]
        if not name.startswith("get_") or setting not in vars(self):
            raise AttributeError(f"a ForestModelConfig has no {name!r}")
        return lambda: vars(self)[setting]

    def update_feature_types(self, feature_types: Any) -> None:
        given = np.zeros(self.num_features) if feature_types is None else feature_types
        if len(types := whole_numbers("feature_types", given, 0, 2)) != self.num_features:
            raise ValueError(f"feature_types must have {self.num_features} values")
        self.feature_types = types

    def update_sweep_indices(self, sweep_update_indices: Any) -> None:
        """The trees to update, counted from 0; None is all."""
        chosen = sweep_update_indices
        if chosen is not None:
            chosen = np.unique(whole_numbers("sweep_update_indices", chosen, 0, self.num_trees - 1))
        self.sweep_update_indices = chosen

    def update_variable_weights(self, variable_weights: Any) -> None:
        self.variable_weights = split_weights(variable_weights, self.num_features)

    def update_leaf_model_scale(self, leaf_model_scale: Any) -> None:
        scale = 1 / self.num_trees if leaf_model_scale is None else leaf_model_scale
        self.leaf_model_scale = square("leaf_model_scale", scale, self.leaf_dimension)

    def update_variance_forest_shape(self, variance_forest_shape: float) -> None:
        self.variance_forest_shape = _checks.number(
            "variance_forest_shape", variance_forest_shape, 0
        )

    def update_variance_forest_scale(self, variance_forest_scale: float) -> None:
        self.variance_forest_scale = _checks.number(
            "variance_forest_scale", variance_forest_scale, 0
        )

    def update_cloglog_forest_shape(self, cloglog_forest_shape: float) -> None:
        self.cloglog_forest_shape = _checks.number("cloglog_forest_shape", cloglog_forest_shape, 0)

    def update_cloglog_forest_rate(self, cloglog_forest_rate: float) -> None:
        self.cloglog_forest_rate = _checks.number("cloglog_forest_rate", cloglog_forest_rate, 0)

    def update_cutpoint_grid_size(self, cutpoint_grid_size: int) -> None:
        self.cutpoint_grid_size = _checks.integer("cutpoint_grid_size", cutpoint_grid_size, 1)

    def update_num_features_subsample(self, num_features_subsample: int | None) -> None:
        count = self.num_features if num_features_subsample is None else num_features_subsample
        self.num_features_subsample = _checks.integer(
            "num_features_subsample", count, 1, self.num_features
        )


class GlobalModelConfig:
    """The error variance that every term shares."""

    def __init__(self, global_error_variance: float = 1) -> None:
        self.update_global_error_variance(global_error_variance)

    def update_global_error_variance(self, global_error_variance: float) -> None:
        self.global_error_variance = _checks.number(
            "global_error_variance", global_error_variance, 0
        )

    def get_global_error_variance(self) -> float:
        return self.global_error_variance


@mirror("stochtree")
def createForestModelConfig(
    feature_types: Any = None,
    sweep_update_indices: Any = None,
    num_trees: int | None = None,
    num_features: int | None = None,
    num_observations: int | None = None,
    variable_weights: Any = None,
    leaf_dimension: int = 1,
    alpha: float = 0.95,
    beta: float = 2,
    min_samples_leaf: int = 5,
    max_depth: int = -1,
    leaf_model_type: int = 1,
    leaf_model_scale: Any = None,
    variance_forest_shape: float = 1,
    variance_forest_scale: float = 1,
    cloglog_forest_shape: float = 2,
    cloglog_forest_rate: float = 2,
    cutpoint_grid_size: int = 100,
    num_features_subsample: int | None = None,
) -> ForestModelConfig:
    """A forest's priors, as ``ForestModelConfig`` describes them."""
    return ForestModelConfig(**locals())


@mirror("stochtree")
def createGlobalModelConfig(global_error_variance: float = 1) -> GlobalModelConfig:
    """The error variance that every term shares."""
    return GlobalModelConfig(global_error_variance)
