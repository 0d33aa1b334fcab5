"""Whole models in stochtree's JSON, which R reads and writes too."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from covary.r_compat._result import RList
from covary.r_compat.stochtree import _covariates
from covary.r_compat.stochtree._document import Document
from covary.r_compat.stochtree._effect_samples import loadRandomEffectSamplesJson
from covary.r_compat.stochtree._forest_samples import ForestSamples, loadForestContainerJson
from covary.r_compat.stochtree._json import CppJson, document_of
from covary.r_compat.stochtree._model import BARTModel, BCFModel, Model
from covary.r_compat.stochtree._outcome import LINKS, OutcomeModel

M = TypeVar("M", bound=Model)

_FORMAT_VERSION = "0.4.5"
_SCHEDULE = "num_gfr", "num_burnin", "num_mcmc", "num_samples"
_COUNTS = (*_SCHEDULE, "num_chains", "keep_every", "num_covariates", "num_rfx_basis")
_FLAGS = (
    *("standardize", "sample_sigma2_global", "include_variance_forest"),
    *("has_rfx", "has_rfx_basis", "probit_outcome_model"),
)
_OWN_COUNTS = {"BART": ("num_basis",), "BCF": ("treatment_dim",)}
_OWN_FLAGS = {
    "BART": ("sample_sigma2_leaf", "include_mean_forest", "requires_basis"),
    "BCF": (
        *("sample_sigma2_leaf_mu", "sample_sigma2_leaf_tau", "sample_tau_0", "adaptive_coding"),
        *("binary_treatment", "multivariate_treatment", "internal_propensity_model"),
    ),
}
# Each field with one number a draw: its name in the file, and the flag that says it is there.
_VECTORS = {
    f"sigma2_{name}_samples": (f"sigma2_{name}_samples", f"sample_sigma2_{name}")
    for name in ("global", "leaf", "leaf_mu", "leaf_tau")
} | {f"b_{arm}_samples": (f"b{arm}_samples", "adaptive_coding") for arm in (0, 1)}
_ARRAYS = (*_VECTORS, "tau_0_samples", "cloglog_cutpoint_samples")
_SPECS = "custom", "intercept_only", "intercept_plus_treatment"


def document(model: Model) -> CppJson:
    params, saved = model.model_params, CppJson()
    for name in model.FORESTS.values():
        if name in model:
            saved.add_forest(model[name])
    keys = [*_COUNTS, *_FLAGS, *_OWN_COUNTS[model.NAME], *_OWN_FLAGS[model.NAME]]
    keys += "outcome_mean", "outcome_scale", "rfx_model_spec"
    saved.fields |= _covariates.name_fields(model.train_set_metadata)
    saved.fields |= {key: params[key] for key in keys} | {
        "stochtree_version": _FORMAT_VERSION,
        "sigma2_init": params[model.START],
        "outcome_model": dict(params.outcome_model),
        "preprocessor_metadata": _covariates.savePreprocessorToJsonString(model.train_set_metadata),
    }
    for name, (key, _) in _VECTORS.items():
        if name in model:
            saved.add_vector(key, model[name], "parameters")
    if params.has_rfx:
        saved.add_random_effects(model.rfx_samples)
        saved.add_string_vector("rfx_unique_group_ids", model.rfx_unique_group_ids)
    (_write_bcf if isinstance(model, BCFModel) else _write_bart)(model, saved)
    return saved


def _write_bart(model: Model, saved: CppJson) -> None:
    if count := model.model_params.cloglog_num_categories:
        saved.add_scalar("cloglog_num_categories", count)
    for number, draws in enumerate(model.get("cloglog_cutpoint_samples", ()), 1):
        saved.add_vector(f"cloglog_cutpoint_samples_{number}", draws, "parameters")


def _write_bcf(model: Model, saved: CppJson) -> None:
    saved.add_string("propensity_covariate", model.model_params.propensity_covariate)
    if "_n_propensities" in vars(model):
        saved.add_integer("num_propensities", model._n_propensities)
    if "tau_0_samples" in model:
        saved.add_scalar("tau_0_dim", len(model.tau_0_samples))
        saved.add_vector("tau_0_samples", model.tau_0_samples, "parameters")
    if "bart_propensity_model" in model:
        text = document(model.bart_propensity_model).return_json_string()
        saved.add_string("bart_propensity_model", text)


def _read_params(kind: type[Model], top: Document) -> RList:
    if ("propensity_covariate" in top) != (kind is BCFModel) and "outcome_scale" in top:
        found = "BART" if kind is BCFModel else "BCF"
        raise ValueError(f"the JSON holds a {found} model, not a {kind.NAME} model")
    outcome = top.folder("outcome_model").text("outcome", tuple(LINKS))
    params = RList(
        {key: top.count(key, key == "num_samples") for key in (*_COUNTS, *_OWN_COUNTS[kind.NAME])}
        | {key: top.flag(key) for key in (*_FLAGS, *_OWN_FLAGS[kind.NAME])},
        outcome_mean=top.number("outcome_mean"),
        outcome_scale=top.number("outcome_scale", above=0),
        outcome_model=OutcomeModel(
            outcome, top.folder("outcome_model").text("link", LINKS[outcome])
        ),
        rfx_model_spec=top.text("rfx_model_spec", _SPECS[: 3 if kind is BCFModel else 2]),
    )
    params[kind.START] = top.number("sigma2_init", above=0)
    return params


def _read_forests(model: Model, saved: CppJson, dims: dict[str, int]) -> None:
    """``dims`` has the basis columns of each ``forest_type`` that is there."""
    params, top = model.model_params, document_of(saved)
    if params.include_variance_forest:
        dims = dims | {"variance": 0}
    width: float = len(model.train_set_metadata.feature_types)
    if vars(params).get("propensity_covariate", "none") != "none":
        # R's files do not say how many propensities there were.
        width += top.count("num_propensities", 1) if "num_propensities" in top else np.inf
    for number, (forest_type, dim) in enumerate(dims.items()):
        forest = loadForestContainerJson(saved, f"forest_{number}")
        found = forest.num_samples(), forest.leaf_dimension(), forest.is_leaf_constant()
        logs = forest.is_exponentiated() == (forest_type == "variance")
        if found != (params.num_samples, max(dim, 1), not dim) or not logs:
            raise top.damaged(
                "does not have the model's draws or leaves", f"forests.forest_{number}"
            )
        if forest.draws.n_columns > width:
            raise top.damaged("splits on a column that is not there", f"forests.forest_{number}")
        model[model.FORESTS[forest_type]] = forest


def _read_bart(model: Model, saved: CppJson) -> None:
    params, top = model.model_params, document_of(saved)
    if params.requires_basis != (params.num_basis > 0):
        raise top.damaged("disagrees with requires_basis", "num_basis")
    _read_forests(model, saved, {"mean": params.num_basis} if params.include_mean_forest else {})
    if not (params.include_mean_forest or params.include_variance_forest):
        raise top.damaged("has no forest")
    count = top.count("cloglog_num_categories", 2) if params.outcome_model.link == "cloglog" else 0
    params["cloglog_num_categories"] = count
    if params.outcome_model.outcome == "ordinal":
        keys = (f"cloglog_cutpoint_samples_{number}" for number in range(1, count))
        draws = [top.folder("parameters").numbers(key, params.num_samples) for key in keys]
        model["cloglog_cutpoint_samples"] = np.array(draws)


def _read_bcf(model: Model, saved: CppJson) -> None:
    params, top = model.model_params, document_of(saved)
    forests = "none", "prognostic", "treatment_effect", "both"
    params["propensity_covariate"] = top.text("propensity_covariate", forests)
    if params.outcome_model.link == "cloglog":
        params["outcome_model"] = OutcomeModel()  # R records this link, but fits a normal outcome.
    _read_forests(model, saved, {"prognostic": 0, "treatment": top.count("treatment_dim", 1)})
    if "num_propensities" in top:
        model["_n_propensities"] = top.count("num_propensities", 1)
    if params.sample_tau_0:
        shape = params.num_samples, params.treatment_dim
        model["tau_0_samples"] = top.folder("parameters").numbers("tau_0_samples", *shape).T
    if params.internal_propensity_model:
        inner = CppJson.parse(top.text("bart_propensity_model"), "bart_propensity_model")
        model["bart_propensity_model"] = read_model(BARTModel, inner)


def _read_effects(model: Model, saved: CppJson) -> None:
    params, top = model.model_params, document_of(saved)
    model["rfx_samples"] = samples = loadRandomEffectSamplesJson(saved, 0)
    model["rfx_unique_group_ids"] = labels = top.texts("rfx_unique_group_ids")
    built_in = [params.num_rfx_basis, 1, 1 + params.get("treatment_dim", 0)]
    widths = {params.num_rfx_basis, built_in[_SPECS.index(params.rfx_model_spec)]}
    found = samples.num_samples(), samples.num_groups(), {samples.num_components()}
    if found != (params.num_samples, len(labels), widths) or len(set(labels)) < len(labels):
        raise top.damaged("does not have the model's draws, groups or basis", "random_effects")


def read_model(kind: type[M], saved: CppJson) -> M:
    top = document_of(saved)
    params = _read_params(kind, top)
    metadata = Document.parse(top.text("preprocessor_metadata"), "preprocessor_metadata")
    model = kind(model_params=params, train_set_metadata=_covariates.read_metadata(metadata))
    (_read_bcf if kind is BCFModel else _read_bart)(model, saved)
    for name, (key, flag) in _VECTORS.items():
        if params.get(flag):
            least = 0 if name.startswith("sigma2") else -np.inf
            model[name] = top.folder("parameters").numbers(key, params.num_samples, above=least)
    if params.has_rfx:
        _read_effects(model, saved)
    return model


def _identity(saved: CppJson, model: Model) -> dict[str, Any]:
    """What models must share for their draws to be draws of one model."""
    varying = (*_SCHEDULE, "num_chains", "keep_every", "outcome_mean", "outcome_scale", model.START)
    return {key: value for key, value in model.model_params.items() if key not in varying} | {
        "columns": _covariates.name_fields(model.train_set_metadata),
        "groups": model.get("rfx_unique_group_ids"),
        "propensity model": saved.fields.get("bart_propensity_model"),
    }


def combine(kind: type[M], documents: Sequence[CppJson]) -> M:
    model, *others = (read_model(kind, saved) for saved in documents)
    params, identity = model.model_params, _identity(documents[0], model)
    scales = ["outcome_mean", "outcome_scale", *[kind.START] * (not params.sample_sigma2_global)]
    for saved, other in zip(documents[1:], others, strict=True):
        differ = [key for key, value in _identity(saved, other).items() if value != identity[key]]
        close = {"rtol": 1e-9, "atol": 1e-12 * params.outcome_scale}
        differ += [
            key for key in scales if not np.isclose(params[key], other.model_params[key], **close)
        ]
        if differ:
            raise ValueError(f"models cannot be combined, because they differ in {differ[0]}")
        for key in _SCHEDULE:
            params[key] += other.model_params[key]
        for name, value in list(model.items()):
            if name in _ARRAYS:
                model[name] = np.concatenate([value, other[name]], axis=-1)
            elif isinstance(value, ForestSamples) or name == "rfx_samples":
                value.extend(other[name])
    return model
