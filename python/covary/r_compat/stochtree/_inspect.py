"""A fitted model's parameters and leaves."""

from typing import Any

import numpy as np

from covary import _checks
from covary._input import read_numbers
from covary.r_compat._mirror import mirror
from covary.r_compat._result import RList
from covary.r_compat.stochtree import _covariates
from covary.r_compat.stochtree._datasets import whole_numbers
from covary.r_compat.stochtree._draws import Draws
from covary.r_compat.stochtree._forest_samples import ForestSamples
from covary.r_compat.stochtree._model import BARTModel, BCFModel, Model

# Each field, and the names that ``extractParameter`` takes for it.
_PARAMETERS = {
    "sigma2_global_samples": ("sigma2", "global_error_scale", "sigma2_global"),
    "sigma2_leaf_samples": ("sigma2_leaf", "leaf_scale"),
    "sigma2_leaf_mu_samples": ("sigma2_leaf_mu", "leaf_scale_mu", "mu_leaf_scale"),
    "sigma2_leaf_tau_samples": ("sigma2_leaf_tau", "leaf_scale_tau", "tau_leaf_scale"),
    "cloglog_cutpoint_samples": ("cloglog_cutpoints", "cutpoints"),
    "tau_0_samples": ("tau_0", "treatment_intercept", "tau_intercept"),
    "b_0_samples": ("adaptive_coding",),
}
for _rows in "train", "test":
    _PARAMETERS |= {f"{t}_hat_{_rows}": (f"{t}_hat_{_rows}",) for t in ("y", "mu", "tau")}
    _PARAMETERS[f"sigma2_x_hat_{_rows}"] = f"sigma2_x_{_rows}", f"var_x_{_rows}"

_LEAF_VARIANCES = {"mean": "leaf", "prognostic": "leaf_mu", "treatment": "leaf_tau"}


def _model(name: str, value: Any) -> Model:
    if not isinstance(value, Model):
        raise TypeError(f"{name} must come from bart() or bcf(), not be a {type(value).__name__}")
    return value


@mirror("stochtree")
def extractParameter(object: BARTModel | BCFModel, term: str) -> np.ndarray:
    """The draws of a parameter, such as "sigma2", "y_hat_train" or "adaptive_coding"."""
    model = _model("object", object)
    held = {name: key for key, names in _PARAMETERS.items() if key in model for name in names}
    if _checks.choice("for this model, term", term, held) == "adaptive_coding":
        return np.array([model.b_0_samples, model.b_1_samples])
    return model[held[term]]


@mirror("stochtree")
def getRandomEffectSamples(object: BARTModel | BCFModel) -> RList:
    """The draws of beta = alpha × xi, and of xi's variance sigma.

    As in R, each of the first three is multiplied by the outcome's scale, and sigma by its square.
    """
    if not _model("object", object).has("rfx"):
        _checks.warn("the model has no random effects")
        return RList()
    scale, found = object.model_params.outcome_scale, object.rfx_samples.extract_parameter_samples()
    return RList({key: found[key] * scale ** (1 + (key == "sigma_samples")) for key in found})


def _forest_type(model: Model, forest_type: Any) -> str:
    held = [key for key, field in model.FORESTS.items() if field in model]
    if forest_type is None and len(held) == 1:
        return held[0]
    return _checks.choice("for this model, forest_type", forest_type, held)


def _numbers(forest_inds: Any, count: int) -> list[int]:
    return whole_numbers("forest_inds", forest_inds, 0, count - 1).tolist()


def _draws(model: Any, forest_type: Any, forest_inds: Any) -> Draws:
    if not isinstance(model, ForestSamples):
        model = _model("model_object", model)[model.FORESTS[_forest_type(model, forest_type)]]
    draws = model.draws
    return draws if forest_inds is None else draws.select(_numbers(forest_inds, len(draws)))


@mirror("stochtree")
def computeForestLeafIndices(
    model_object: BARTModel | BCFModel | ForestSamples,
    covariates: Any,
    forest_type: str | None = None,
    propensity: Any = None,
    forest_inds: Any = None,
) -> np.ndarray:
    """The leaf of each row in each tree, as (tree × row, draw), with the first tree's rows first.

    As in R, leaves count from 0 and run on across trees, and ``forest_inds`` counts from 0.
    """
    draws = _draws(model_object, forest_type, forest_inds)
    if propensity is not None and not isinstance(model_object, BCFModel):
        raise ValueError("propensity is only for a model from bcf()")
    if isinstance(model_object, ForestSamples):
        return draws.leaf_indices(read_numbers(covariates, "covariates", missing=True).values)
    X = _covariates.encode(covariates, model_object.train_set_metadata, "covariates")
    if isinstance(model_object, BCFModel):
        X = model_object.with_propensity(X, propensity)
    return draws.leaf_indices(X)


@mirror("stochtree")
def computeForestMaxLeafIndex(
    model_object: BARTModel | BCFModel | ForestSamples,
    forest_type: str | None = None,
    forest_inds: Any = None,
) -> np.ndarray:
    """The largest leaf index in each draw: one less than its number of leaves."""
    return _draws(model_object, forest_type, forest_inds).n_leaves().sum(axis=1) - 1


@mirror("stochtree")
def computeForestLeafVariances(
    model_object: BARTModel | BCFModel, forest_type: str, forest_inds: Any = None
) -> np.ndarray:
    """The draws of a forest's leaf variance, which must have been sampled."""
    model = _model("model_object", model_object)
    field = f"sigma2_{_LEAF_VARIANCES.get(_forest_type(model, forest_type))}_samples"
    if field not in model:
        raise ValueError(f"the leaf variance of the {forest_type} forest was not sampled")
    draws = model[field]
    return draws if forest_inds is None else draws[_numbers(forest_inds, len(draws))]
