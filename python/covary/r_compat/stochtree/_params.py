"""The lists of settings that ``bart`` and ``bcf`` take, with R's keys and defaults."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from covary import _checks
from covary.r_compat._arguments import positions, with_defaults
from covary.r_compat.stochtree._outcome import OutcomeModel


def _forest(
    num_trees: int, alpha: float = 0.95, beta: float = 2, max_depth: int = 10
) -> dict[str, Any]:
    prior = {"alpha": alpha, "beta": beta, "min_samples_leaf": 5, "max_depth": max_depth}
    columns = dict.fromkeys(["keep_vars", "drop_vars", "num_features_subsample"])
    return {"num_trees": num_trees} | prior | columns


_GENERAL = {
    "cutpoint_grid_size": 100,
    "standardize": True,
    "sample_sigma2_global": True,
    "sigma2_global_init": None,
    "sigma2_global_shape": 0,
    "sigma2_global_scale": 0,
    "variable_weights": None,
    "random_seed": -1,
    "keep_burnin": False,
    "keep_gfr": False,
    "keep_every": 1,
    "num_chains": 1,
    "verbose": False,
    "outcome_model": OutcomeModel(),
    "probit_outcome_model": False,
    "num_threads": 1,
}
_LEAVES = {
    "sample_sigma2_leaf": True,
    "sigma2_leaf_init": None,
    "sigma2_leaf_shape": 3,
    "sigma2_leaf_scale": None,
}
_VARIANCE = _forest(0) | {
    "leaf_prior_calibration_param": 1.5,
    "var_forest_prior_shape": None,
    "var_forest_prior_scale": None,
}
_EFFECTS = {
    "model_spec": "custom",
    "working_parameter_prior_mean": None,
    "group_parameter_prior_mean": None,
    "working_parameter_prior_cov": None,
    "group_parameter_prior_cov": None,
    "variance_prior_shape": 1,
    "variance_prior_scale": 1,
}
_CLOGLOG = {"cloglog_leaf_prior_shape": 2, "cloglog_leaf_prior_scale": 2}
_TREATMENT = {
    "propensity_covariate": "prognostic",
    "adaptive_coding": False,
    "control_coding_init": -0.5,
    "treated_coding_init": 0.5,
    "rfx_prior_var": None,
}
_EFFECT_LEAVES = _LEAVES | {
    "sample_sigma2_leaf": False,
    "delta_max": 0.9,
    "sample_intercept": True,
    "tau_0_prior_var": None,
}

DEFAULTS: dict[str, dict[str, Mapping[str, Any]]] = {
    "bart": {
        "general_params": _GENERAL,
        "mean_forest_params": _forest(200) | _LEAVES | _CLOGLOG,
        "variance_forest_params": _VARIANCE | {"var_forest_leaf_init": None},
        "random_effects_params": _EFFECTS,
    },
    "bcf": {
        "general_params": _GENERAL | _TREATMENT,
        "prognostic_forest_params": _forest(250) | _LEAVES,
        "treatment_effect_forest_params": _forest(100, 0.25, 3, 5) | _EFFECT_LEAVES,
        "variance_forest_params": _VARIANCE | {"variance_forest_init": None},
        "random_effects_params": _EFFECTS,
    },
}


class Params:
    """One list of settings. Each is checked as it is read, and None means its default."""

    def __init__(self, function: str, name: str, given: Any) -> None:
        defaults = DEFAULTS[function][name]
        merged = with_defaults(name, given, dict.fromkeys(defaults))
        self.name, self.given = name, {key for key, value in merged.items() if value is not None}
        self.values = {key: merged[key] if key in self.given else defaults[key] for key in defaults}

    def label(self, key: str) -> str:
        return f"{self.name}[{key!r}]"

    def get(self, key: str, default: Any = None) -> Any:
        return default if self.values.get(key) is None else self.values[key]

    def flag(self, key: str) -> bool:
        return _checks.flag(self.label(key), self.values[key])

    def integer(self, key: str, low: int, high: int = 2**31 - 1, default: Any = None) -> int:
        return _checks.integer(self.label(key), self.get(key, default), low, high)

    def positive(self, key: str, default: Any = None, high: float = np.inf) -> float:
        return _checks.number(self.label(key), self.get(key, default), 0, high)

    def non_negative(self, key: str, default: Any = None) -> float:
        return _checks.number(self.label(key), self.get(key, default), 0, ends="[)")

    def choice(self, key: str, options: tuple[str, ...]) -> str:
        return _checks.choice(self.label(key), self.values[key], options)

    def unless(self, key: str, obstacle: str | None) -> bool:
        """A flag that an ``obstacle`` turns off, with a warning if the user asked for it."""
        if self.flag(key) and obstacle and key in self.given:
            _checks.warn(f"{self.label(key)} is turned off, because the model has {obstacle}")
        return self.flag(key) and not obstacle

    def columns(self, names: list[str]) -> np.ndarray:
        """Whether a forest may split on each column. ``keep_vars`` overrides ``drop_vars``."""
        for key, keep in ("keep_vars", True), ("drop_vars", False):
            if (chosen := self.get(key)) is not None:
                allowed = np.full(len(names), not keep)
                allowed[positions(self.label(key), chosen, names)] = keep
                return allowed
        return np.full(len(names), True)
