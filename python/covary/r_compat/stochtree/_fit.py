"""``bart`` and ``bcf``."""

from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np

from covary import _checks
from covary.r_compat._mirror import Arguments, Check, mirror
from covary.r_compat._result import RList
from covary.r_compat.stochtree._files import read_model
from covary.r_compat.stochtree._json import CppJson
from covary.r_compat.stochtree._leaf_scale import LeafScale
from covary.r_compat.stochtree._model import BARTModel, BCFModel, Model, mean_of
from covary.r_compat.stochtree._params import Params
from covary.r_compat.stochtree._rows import read_basis
from covary.r_compat.stochtree._schedule import Schedule
from covary.r_compat.stochtree._terms import CodedTerm, InterceptTerm, OrdinalTerm, Term
from covary.r_compat.stochtree._training import Training
from covary.sampler import CodedForests, MeanForest, OrdinalForest, Trees

M = TypeVar("M", bound=Model)
Settings = Mapping[str, Any] | None

# The gamma prior on the exponential of each cutpoint of an ordinal outcome.
_CUTPOINT_PRIOR = 2.0, 2.0
# Φ⁻¹(0.84135) φ(0), which turns the largest plausible risk difference into a prior deviation.
_RISK_PER_DEVIATION = 1.0000217133229992 * 0.3989422804014327


def _summaries(fit: Model) -> dict[str, np.ndarray]:
    """Posterior means in units of the outcome's deviation."""
    centre, scale = fit.model_params.outcome_mean, fit.model_params.outcome_scale
    found = {}
    for name in "y_hat_train", "tau_hat_train", "sigma2_x_hat_train", "sigma2_global_samples":
        if name in fit:
            draws = np.sqrt(fit[name]) if name.startswith("sigma2") else fit[name]
            draws = np.atleast_2d(draws - centre * (name == "y_hat_train")) / scale
            found[name] = draws.mean(axis=-1).ravel(order="F")
    return found


_R_SUMMARIES = """function(fit) {
    wanted <- c("y_hat_train", "tau_hat_train", "sigma2_x_hat_train", "sigma2_global_samples")
    sapply(intersect(wanted, names(fit)), simplify = FALSE, function(name) {
        draws <- if (startsWith(name, "sigma2")) sqrt(fit[[name]]) else fit[[name]]
        draws <- draws - fit$model_params$outcome_mean * (name == "y_hat_train")
        means <- rowMeans(matrix(draws, ncol = fit$model_params$num_samples))
        means / fit$model_params$outcome_scale
    })
}"""


def _reseed(arguments: Arguments, seed: int) -> Arguments:
    general = dict(arguments.get("general_params") or {}) | {"random_seed": seed}
    return arguments | {"general_params": general}


# R's tree moves do not target its tree prior, so the two posteriors differ by more than chance.
_CHECK = Check(_summaries, _R_SUMMARIES, absolute=0.05, n_runs=8, reseed=_reseed)


def _previous(kind: type[M], text: Any) -> M | None:
    return None if text is None else read_model(kind, CppJson.parse(text, "previous_model_json"))


def _finish(model: M, training: Training, warm: tuple[Any, Any], train: Any, test: Any) -> M:
    """Samples, and adds the fitted values. Bad test data are refused before the long part."""
    model["model_params"], model["train_set_metadata"] = RList(training.params), training.metadata
    has_test = test["X"] is not None
    if stray := [name for name, value in test.items() if value is not None and not has_test]:
        raise ValueError(f"{stray[0]}_test needs X_test")
    if training.group_labels:
        model["rfx_unique_group_ids"] = training.group_labels
    terms = [term for term in model.FITTED if model.has(term)]
    rows = model.rows(terms, "_test", **test) if has_test else None
    if rows is not None:
        _checks.fits_in_memory("the test predictions", rows.count, training.schedule.num_samples)
    vars(model).update(training.run(*warm))
    model.keep_fitted(model.rows(terms, "_train", **train), "_train")
    if rows is not None:
        model.keep_fitted(rows, "_test")
    return model


def _add_mean_forest(training: Training, forest: Params, basis: np.ndarray | None) -> None:
    included, dim = forest.integer("num_trees", 0) > 0, 0 if basis is None else basis.shape[1]
    training.params |= dict.fromkeys(["leaf_regression", "requires_basis", "has_basis"], dim > 0)
    training.params |= {
        "leaf_dimension": max(dim, 1),
        "is_leaf_constant": not dim,
        "num_basis": dim,
    }
    training.params |= {"include_mean_forest": included, "cloglog_num_categories": 0}
    training.params["sample_sigma2_leaf"] = False
    if training.link == "cloglog":
        _add_cloglog_forest(training, forest)
    elif included:
        variance = training.response.variance
        defaults = 2 * variance, 1.0 if training.link == "probit" else variance / 2
        training.terms.append(training.mean_forest("mean_forests", "", forest, defaults, basis))
    elif dim:
        raise ValueError("leaf_basis_train needs a mean forest, but its num_trees is 0")


def _add_cloglog_forest(training: Training, forest: Params) -> None:
    forest.unless("sample_sigma2_leaf", "a cloglog link")
    classes, ordinal = training.response.classes, training.response.kind.outcome == "ordinal"
    training.params["cloglog_num_categories"] = count = int(classes.max()) + 1
    shape, rate = (forest.positive(f"cloglog_leaf_prior_{key}") for key in ("shape", "scale"))
    cutpoints = np.zeros(count - 1), _CUTPOINT_PRIOR if ordinal else None
    part = OrdinalForest(training.trees(forest), (shape, rate), classes, *cutpoints, n_fixed=1)
    training.terms.append(
        OrdinalTerm(part, "mean_forests", training.X.shape[1], LeafScale("", 1, 1))
    )


@mirror("stochtree", check=_CHECK)
def bart(
    X_train: Any,
    y_train: Any,
    leaf_basis_train: Any = None,
    rfx_group_ids_train: Any = None,
    rfx_basis_train: Any = None,
    X_test: Any = None,
    leaf_basis_test: Any = None,
    rfx_group_ids_test: Any = None,
    rfx_basis_test: Any = None,
    observation_weights: Any = None,
    num_gfr: int = 5,
    num_burnin: int = 0,
    num_mcmc: int = 100,
    previous_model_json: str | None = None,
    previous_model_warmstart_sample_num: int | None = None,
    general_params: Settings = None,
    mean_forest_params: Settings = None,
    variance_forest_params: Settings = None,
    random_effects_params: Settings = None,
) -> BARTModel:
    """Bayesian additive regression trees, with an optional variance forest and random effects.

    The four dicts take the keys of R's lists. ``observation_weights`` are precisions.
    """
    general = Params("bart", "general_params", general_params)
    mean = Params("bart", "mean_forest_params", mean_forest_params)
    variance = Params("bart", "variance_forest_params", variance_forest_params)
    effects = Params("bart", "random_effects_params", random_effects_params)
    schedule = Schedule.of(num_gfr, num_burnin, num_mcmc, general)
    training = Training(X_train, y_train, observation_weights, general, schedule)
    basis = leaf_basis_train
    if training.link == "cloglog":
        extras = {"leaf_basis_train": basis, "rfx_group_ids_train": rfx_group_ids_train}
        for name, value in (extras | {"observation_weights": observation_weights}).items():
            if value is not None:
                raise ValueError(f"a model with a cloglog link cannot take {name}")
    if basis is not None:
        basis = read_basis(basis, "leaf_basis_train", training.n_rows)
    _add_mean_forest(training, mean, basis)
    training.add_noise(variance, "variance_forests", BARTModel.START)
    if not (training.params["include_mean_forest"] or training.params["include_variance_forest"]):
        raise ValueError("num_trees must be positive for the mean forest or the variance forest")
    training.add_effects(rfx_group_ids_train, rfx_basis_train, effects)
    names = "X", "leaf_basis", "rfx_group_ids", "rfx_basis"
    train = dict(zip(names, (X_train, basis, rfx_group_ids_train, rfx_basis_train), strict=True))
    test = dict(
        zip(names, (X_test, leaf_basis_test, rfx_group_ids_test, rfx_basis_test), strict=True)
    )
    warm = _previous(BARTModel, previous_model_json), previous_model_warmstart_sample_num
    return _finish(BARTModel(), training, warm, train, test)


def _add_propensity(
    model: BCFModel, training: Training, Z: np.ndarray, given: Any, previous: BCFModel | None
) -> Any:
    """Appends the propensities to the covariates, from a model of its own if none are given."""
    forests = "none", "prognostic", "treatment_effect", "both"
    where = training.general.choice("propensity_covariate", forests)
    if where != "none" and given is None and Z.shape[1] > 1:
        _checks.warn("several treatments have no propensity_train, so no forest uses a propensity")
        where = "none"
    internal = where != "none" and given is None
    training.params |= {"propensity_covariate": where, "internal_propensity_model": internal}
    if internal:
        fitted = previous.get("bart_propensity_model") if previous else None
        model["bart_propensity_model"] = fitted = fitted or _propensity_model(training, Z)
        given = mean_of(fitted, training.X)
    if where != "none":
        given = read_basis(given, "propensity_train", training.n_rows)
        model["_n_propensities"] = given.shape[1]
        training.X = np.vstack([training.X.T, given.T]).T
    return given


def _propensity_model(training: Training, Z: np.ndarray) -> BARTModel:
    schedule = training.schedule
    general = {"random_seed": schedule.stage_seed(3), "num_threads": schedule.num_threads}
    X, Z = training.X[training.used], Z[training.used]
    return bart(X, Z, num_gfr=10, num_mcmc=10, general_params=general)


def _extra_weight(training: Training, forest: str, name: str) -> float:
    """The propensity's weight in a forest, whose columns are counted under ``name``."""
    reads = training.params["propensity_covariate"] in (forest, "both")
    own = len(training.metadata.feature_types)
    training.params[f"num_{name}_covariates"] = training.X.shape[1] if reads else own
    return reads / len(training.names)


def _add_treatment_effect(training: Training, forest: Params, Z: np.ndarray) -> None:
    general, variance = training.general, training.response.variance
    binary = Z.shape[1] == 1 and bool(np.isin(Z, (0, 1)).all())
    coded = general.unless("adaptive_coding", None if binary else "a treatment that is not 0 or 1")
    keys = "control_coding_init", "treated_coding_init"
    control, treated = (_checks.number(general.label(key), general.get(key)) for key in keys)
    largest = (forest.positive("delta_max", high=1) / _RISK_PER_DEVIATION) ** 2
    defaults = largest if training.link == "probit" else variance / 2, variance / 2
    weight = _extra_weight(training, "treatment_effect", "treatment")
    terms: list[Term] = [training.mean_forest("forests_tau", "_tau", forest, defaults, Z, weight)]
    training.params |= {"treatment_dim": Z.shape[1], "multivariate_treatment": Z.shape[1] > 1}
    training.params |= {"binary_treatment": binary, "adaptive_coding": coded}
    training.params |= {"initial_b_0": control, "initial_b_1": treated}
    training.params["sample_tau_0"] = forest.flag("sample_intercept")
    if forest.flag("sample_intercept"):
        spread = training.response.classes.var(ddof=1) if training.link == "probit" else variance
        training.params["tau_0_prior_var"] = prior = forest.positive("tau_0_prior_var", spread)
        part = MeanForest(Trees(1, max_depth=0), prior, basis=Z[training.used])
        terms.insert(0, InterceptTerm(part, training.X.shape[1]))
    if coded:
        coding = CodedForests([term.part for term in terms], Z[training.used], (control, treated))
        terms = [CodedTerm(coding, terms)]
    training.terms += terms


@mirror("stochtree", check=_CHECK)
def bcf(
    X_train: Any,
    Z_train: Any,
    y_train: Any,
    propensity_train: Any = None,
    rfx_group_ids_train: Any = None,
    rfx_basis_train: Any = None,
    X_test: Any = None,
    Z_test: Any = None,
    propensity_test: Any = None,
    rfx_group_ids_test: Any = None,
    rfx_basis_test: Any = None,
    observation_weights: Any = None,
    num_gfr: int = 5,
    num_burnin: int = 0,
    num_mcmc: int = 100,
    previous_model_json: str | None = None,
    previous_model_warmstart_sample_num: int | None = None,
    general_params: Settings = None,
    prognostic_forest_params: Settings = None,
    treatment_effect_forest_params: Settings = None,
    variance_forest_params: Settings = None,
    random_effects_params: Settings = None,
) -> BCFModel:
    """A Bayesian causal forest: y = μ(x, propensity) + (τ₀ + τ(x)) Z + error.

    The five dicts take the keys of R's lists. ``observation_weights`` are precisions.
    """
    general = Params("bcf", "general_params", general_params)
    prognostic = Params("bcf", "prognostic_forest_params", prognostic_forest_params)
    effect = Params("bcf", "treatment_effect_forest_params", treatment_effect_forest_params)
    variance = Params("bcf", "variance_forest_params", variance_forest_params)
    effects = Params("bcf", "random_effects_params", random_effects_params)
    schedule = Schedule.of(num_gfr, num_burnin, num_mcmc, general)
    training = Training(X_train, y_train, observation_weights, general, schedule)
    if training.link == "cloglog":
        raise ValueError(
            "the outcome_model of bcf must be continuous, or binary with a probit link"
        )
    Z, model = read_basis(Z_train, "Z_train", training.n_rows), BCFModel()
    if (np.ptp(Z[training.used], axis=0) == 0).any():
        raise ValueError("Z_train must vary, but every row has the same treatment")
    previous = _previous(BCFModel, previous_model_json)
    propensity = _add_propensity(model, training, Z, propensity_train, previous)
    weight, spread = _extra_weight(training, "prognostic", "prognostic"), training.response.variance
    term = training.mean_forest("forests_mu", "_mu", prognostic, (2 * spread, spread), None, weight)
    training.terms.append(term)
    _add_treatment_effect(training, effect, Z)
    training.add_noise(variance, "forests_variance", BCFModel.START)
    has_variance = training.params["include_variance_forest"]
    training.params["num_variance_covariates"] = len(training.metadata.feature_types) * has_variance
    training.add_effects(rfx_group_ids_train, rfx_basis_train, effects, Z)
    names = "X", "Z", "propensity", "rfx_group_ids", "rfx_basis"
    train = X_train, Z, propensity, rfx_group_ids_train, rfx_basis_train
    test = X_test, Z_test, propensity_test, rfx_group_ids_test, rfx_basis_test
    inputs = (dict(zip(names, values, strict=True)) for values in (train, test))
    return _finish(model, training, (previous, previous_model_warmstart_sample_num), *inputs)
