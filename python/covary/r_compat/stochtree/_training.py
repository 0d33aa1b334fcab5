"""What ``bart`` and ``bcf`` share: the data, R's default priors, and the run."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from covary import _checks
from covary._input import read_weights, refuse_swamping
from covary._run import n_threads
from covary.r_compat.stochtree import _covariates
from covary.r_compat.stochtree._config import split_weights
from covary.r_compat.stochtree._effect_model import variance_prior
from covary.r_compat.stochtree._forest_model import kernel_data
from covary.r_compat.stochtree._leaf_scale import LeafScale, LogVariance, square
from covary.r_compat.stochtree._outcome import OutcomeKind, OutcomeModel, Response, read_outcome
from covary.r_compat.stochtree._params import Params
from covary.r_compat.stochtree._rows import built_in_basis, read_basis, read_groups
from covary.r_compat.stochtree._schedule import Schedule
from covary.r_compat.stochtree._terms import (
    EffectsTerm,
    ForestTerm,
    NoiseTerm,
    Resumption,
    Term,
    fields_of,
)
from covary.sampler import (
    CovariancePrior,
    Latent,
    MeanForest,
    Noise,
    RandomEffects,
    Trace,
    Trees,
    VarianceForest,
)


def _outcome_kind(general: Params) -> OutcomeKind:
    given = general.get("outcome_model")
    if not isinstance(given, Mapping):
        raise TypeError(f"{general.label('outcome_model')} must come from OutcomeModel()")
    if general.flag("probit_outcome_model") and "outcome_model" not in general.given:
        return OutcomeModel("binary", "probit")
    return OutcomeModel(**given)


class Training:
    """A model as it is put together. Each ``add`` appends a term, and notes its ``params``."""

    def __init__(self, X: Any, y: Any, weights: Any, general: Params, schedule: Schedule) -> None:
        self.general, self.schedule, self.terms = general, schedule, list[Term]()
        self.group_labels: list[str] = []
        self.X, self.metadata = _covariates.learn(X, "X_train")
        self.n_rows, self.names = len(self.X), _covariates.column_names(self.metadata)
        # They reach the kernel's single precision as they are.
        self.weights = read_weights(weights, self.n_rows, "observation_weights", limit=1e30)
        refuse_swamping(self.weights, "observation_weights")
        self.used: Any = slice(None) if self.weights is None else self.weights > 0
        kind = _outcome_kind(general)
        standardize = general.flag("standardize") and kind.link == "identity"
        self.response = Response.of(
            read_outcome(y, kind, self.n_rows)[self.used], kind, standardize
        )
        self.params: dict[str, Any] = schedule.params() | {
            "outcome_mean": self.response.centre,
            "outcome_scale": self.response.scale,
            "standardize": standardize,
            "num_covariates": len(self.names),
            "outcome_model": kind,
            "probit_outcome_model": general.flag("probit_outcome_model"),
        }
        _checks.fits_in_memory("the fitted values", self.n_rows, schedule.num_samples)
        if kind.link == "probit":
            for label, direction in (1, 1.0), (0, -1.0):
                rows = np.flatnonzero(self.response.classes == label)
                self.terms.append(Term(Latent(rows, direction)))

    @property
    def link(self) -> str:
        return self.response.kind.link

    def trees(self, forest: Params, extra_weight: float = 0.0) -> Trees:
        """``extra_weight`` is that of each column of ``X`` beyond the user's."""
        sources = self.metadata.original_var_indices - 1
        own = split_weights(self.general.get("variable_weights"), len(self.names))
        own = (own * forest.columns(self.names) / np.bincount(sources))[sources]
        weights = np.append(own, np.full(self.X.shape[1] - len(own), extra_weight))
        if not weights.any():
            raise ValueError(f"{forest.name} and variable_weights leave no column to split on")
        depth = forest.integer("max_depth", -1)
        return Trees(
            forest.integer("num_trees", 1, 1_000_000),
            forest.positive("alpha", high=1),
            forest.non_negative("beta"),
            forest.integer("min_samples_leaf", 1),
            None if depth < 0 else depth,
            weights,
            grid_size=self.general.integer("cutpoint_grid_size", 1),
            max_features=forest.integer("num_features_subsample", 1, len(weights), len(weights)),
        )

    def mean_forest(
        self,
        name: str,
        suffix: str,
        forest: Params,
        defaults: tuple[float, float],
        basis: np.ndarray | None = None,
        extra_weight: float = 0.0,
    ) -> ForestTerm:
        """``defaults`` are the leaf variance and its prior's scale, for all the trees together."""
        trees, dim = self.trees(forest, extra_weight), 1 if basis is None else basis.shape[1]
        start = forest.get("sigma2_leaf_init", defaults[0] / trees.n_trees)
        leaves = LeafScale(forest.label("sigma2_leaf_init"), start, dim)
        shape = forest.non_negative("sigma2_leaf_shape")
        scale = forest.non_negative("sigma2_leaf_scale", defaults[1] / trees.n_trees)
        sampled = forest.unless("sample_sigma2_leaf", "several basis columns" if dim > 1 else None)
        self.params |= {
            f"initial_sigma2_leaf{suffix}" if suffix else "sigma2_leaf_init": (
                leaves.matrix if np.ndim(start) or (dim > 1 and not suffix) else leaves.variance
            ),
            f"a_leaf{suffix}": shape,
            f"b_leaf{suffix}": scale,
            f"sample_sigma2_leaf{suffix}": sampled,
        }
        prior = CovariancePrior(shape, scale) if sampled else None
        used = None if basis is None else basis[self.used]
        part = MeanForest(trees, leaves.variance, prior, basis=leaves.basis(used))
        uncentred = basis is None and self.link == "identity" and not self.params["standardize"]
        level = float(self.response.values.mean()) if uncentred else 0.0
        variance_name = f"sigma2_leaf{suffix}_samples" if sampled else ""
        return ForestTerm(part, name, self.X.shape[1], leaves, variance_name, level)

    def add_noise(self, variance: Params, forest_name: str, start_name: str) -> None:
        """The variance forest, if there is one, and the global variance."""
        has_forest, general = variance.integer("num_trees", 0) > 0, self.general
        obstacle = None if self.link == "identity" else f"a {self.link} link"
        if has_forest and obstacle:
            raise ValueError(f"a model with {obstacle} cannot have a variance forest")
        sampled = general.unless(
            "sample_sigma2_global", "a variance forest" if has_forest else obstacle
        )
        start = general.positive("sigma2_global_init", self.response.variance)
        if obstacle and start != 1:
            raise ValueError(f"{general.label('sigma2_global_init')} must be 1 with {obstacle}")
        shape, scale = (general.non_negative(f"sigma2_global_{key}") for key in ("shape", "scale"))
        self.params |= {start_name: start, "a_global": shape, "b_global": scale}
        self.params |= {"sample_sigma2_global": sampled, "include_variance_forest": has_forest}
        self.params |= {"a_forest": 1.0, "b_forest": 1.0}
        if has_forest:
            self._add_variance_forest(variance, forest_name)
        if self.link == "identity":
            self.terms.append(
                NoiseTerm(Noise(start, variance_prior(shape, scale) if sampled else None))
            )

    def _add_variance_forest(self, forest: Params, name: str) -> None:
        trees = self.trees(forest)
        spread = trees.n_trees / forest.positive("leaf_prior_calibration_param") ** 2
        shape = forest.positive("var_forest_prior_shape", spread + 0.5)
        scale = forest.positive("var_forest_prior_scale", spread)
        self.params |= {"a_forest": shape, "b_forest": scale}
        key = next(key for key in forest.values if key.endswith("_init"))
        level = np.log(forest.positive(key, self.response.variance))
        part = VarianceForest(trees, (shape, scale))
        self.terms.append(ForestTerm(part, name, self.X.shape[1], LogVariance(), level=level))

    def add_effects(
        self, groups: Any, basis: Any, effects: Params, treatment: np.ndarray | None = None
    ) -> None:
        specs = "custom", "intercept_only", "intercept_plus_treatment"
        spec = effects.choice("model_spec", specs[: 2 if treatment is None else 3])
        self.params |= {"rfx_model_spec": spec, "num_rfx_basis": 0}
        self.params |= dict.fromkeys(["has_rfx", "has_rfx_basis"], groups is not None)
        if groups is None:
            if basis is not None:
                raise ValueError("rfx_basis_train needs rfx_group_ids_train")
            return
        series = read_groups(groups, "rfx_group_ids_train", self.n_rows)
        self.group_labels = labels = _covariates.seen_levels(series, "rfx_group_ids_train")
        codes, _ = _covariates.match_levels(series, labels, "rfx_group_ids_train")
        if (codes < 0).any():
            raise ValueError(f"rfx_group_ids_train is missing in row {np.argmax(codes < 0)}")
        values = built_in_basis(spec, self.n_rows, treatment)
        if basis is not None:
            given = read_basis(basis, "rfx_basis_train", self.n_rows)
            if values is not None and not np.array_equal(values, given):
                raise ValueError(f"rfx_basis_train is not the basis of model_spec {spec!r}")
            values = given
        if values is None:
            raise ValueError("rfx_basis_train is needed, unless model_spec is 'intercept_only'")
        self.params["num_rfx_basis"] = values.shape[1]
        part = self._effects_part(codes[self.used], len(labels), values[self.used], effects)
        self.terms.append(EffectsTerm(part, labels))

    def _effects_part(
        self, codes: np.ndarray, n_groups: int, basis: np.ndarray, effects: Params
    ) -> RandomEffects:
        dim = basis.shape[1]

        def cov(key: str, default: Any = 1.0) -> np.ndarray:
            return square(effects.label(key), effects.get(key, default), dim)

        def mean(key: str) -> Any:
            if np.size(value := effects.get(key, 0.0)) not in (1, dim):
                raise ValueError(f"{effects.label(key)} must be one number, or {dim}")
            return value

        prior = (effects.non_negative(f"variance_prior_{key}") for key in ("shape", "scale"))
        return RandomEffects(
            codes,
            cov("group_parameter_prior_cov", self.general.get("rfx_prior_var", 1.0)),
            variance_prior(*prior),
            basis,
            cov("working_parameter_prior_cov"),
            n_groups,
            mean("group_parameter_prior_mean"),
            mean("working_parameter_prior_mean"),
        )

    def _starts(self, previous: Mapping[str, Any] | None, sample_num: Any) -> list[Trace]:
        count = self.schedule.n_starts
        if previous is None:
            if sample_num is not None:
                raise ValueError("previous_model_warmstart_sample_num needs previous_model_json")
            return [Trace(parts=[term.start() for term in self.terms])] * count
        if _covariates.name_fields(previous["train_set_metadata"]) != _covariates.name_fields(
            self.metadata
        ):
            raise ValueError(
                "previous_model_json was fitted to other columns or levels than X_train"
            )
        last = total = previous["model_params"]["num_samples"]
        if sample_num is not None:
            last = _checks.integer("previous_model_warmstart_sample_num", sample_num, 1, total)
        if count > last:
            _checks.warn(
                f"there are more chains than earlier samples, so all start from sample {last}"
            )
        draws = [last - 1 - (count <= last) * chain for chain in range(count)]
        earlier = [Resumption(previous, draw, self.response.scale) for draw in draws]
        return [Trace(parts=[term.resume(one) for term in self.terms]) for one in earlier]

    def run(self, previous: Mapping[str, Any] | None, sample_num: Any) -> dict[str, Any]:
        """The sampled fields of the model."""
        X, grid = self.X[self.used], self.general.integer("cutpoint_grid_size", 1)
        weights = None if self.weights is None else self.weights[self.used]
        y = self.response.values
        data = kernel_data(X, y if y.ndim == 2 else y[:, None], weights, grid)
        parts = [term.part for term in self.terms]
        trace = self.schedule.run(data, parts, self._starts(previous, sample_num))
        fields = fields_of(self.terms, trace, self.response.scale)
        fields["_keeps_burnin"] = self.schedule.keep_burnin
        return fields | {"_n_threads": n_threads(self.schedule.num_threads)}
