"""Fitted models, and the value of each of their terms at given rows."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from covary import _checks
from covary.r_compat._mirror import Call
from covary.r_compat._result import RList
from covary.r_compat.stochtree import _covariates
from covary.r_compat.stochtree._effect_samples import apply_basis
from covary.r_compat.stochtree._rows import Rows, built_in_basis, read_basis, read_groups

_CELLS_PER_BLOCK = 2**21


class Model(RList):
    """What a BART model and a causal forest share."""

    # Each term that can be asked for, and its name in a list of predictions.
    TERMS: ClassVar[dict[str, str]]
    # Each ``forest_type``, and the field that holds it, in the order of the JSON.
    FORESTS: ClassVar[dict[str, str]]
    # The field of each term's fitted values, less "_train" or "_test".
    FITTED: ClassVar[dict[str, str]]
    # What the forests need about a row, beside X.
    INPUTS: ClassVar[tuple[str, ...]]
    NAME: ClassVar[str]
    START: ClassVar[str]
    _n_threads = 1

    def _as_r(self) -> Call:
        from covary.r_compat.stochtree._files import document

        loader = f"stochtree::create{self.NAME}ModelFromJsonString"
        return Call(loader, document(self).return_json_string())

    def __repr__(self) -> str:
        from covary.r_compat.stochtree._report import describe

        return describe(self)

    def to_arviz(
        self, X: Any = None, y: Any = None, *, observation_weights: Any = None, **given: Any
    ) -> Any:
        """The MCMC draws by chain, for ArviZ; with ``X`` and ``y``, also their log-likelihood.

        ``given`` is what else ``predict`` needs about the rows, such as ``Z`` or ``leaf_basis``.
        """
        from covary.r_compat.stochtree._posterior import to_arviz

        inputs = dict.fromkeys([*self.INPUTS, "rfx_group_ids", "rfx_basis"])
        inputs |= {_checks.choice("a keyword", name, inputs): given[name] for name in given}
        return to_arviz(self, X, y, observation_weights, inputs)

    def has(self, term: str) -> bool:
        flag = {"rfx": "has_rfx"}.get(term, f"include_{term}")
        return vars(self.model_params).get(flag, True)

    def cutpoints(self) -> np.ndarray | None:
        return vars(self).get("cloglog_cutpoint_samples")

    def noise_variance(self) -> np.ndarray:
        """Each draw's σ², on the outcome's scale."""
        params = self.model_params
        fixed = np.full(params.num_samples, params[self.START] * np.square(params.outcome_scale))
        return vars(self).get("sigma2_global_samples", fixed)

    @abstractmethod
    def rows(self, terms: Collection[str], suffix: str = "", **inputs: Any) -> Rows:
        """Reads what ``terms`` need. Each input's name in an error message ends in ``suffix``."""

    @abstractmethod
    def at(self, rows: Rows) -> "Values":
        """The model's terms at those rows."""

    def _with_effects(self, rows: Rows | None, groups: Any, basis: Any, suffix: str) -> Rows:
        name = f"rfx_group_ids{suffix}"
        series = read_groups(groups, name, rows.count if rows else None)
        codes, unseen = _covariates.match_levels(series, self.rfx_unique_group_ids, name)
        if (codes < 0).any():
            raise ValueError(f"{name} is missing in row {np.argmax(codes < 0)}")
        _covariates.warn_unseen(name, unseen, "gets an effect drawn from the groups' distribution")
        rows, params = rows or Rows(len(codes)), self.model_params
        if basis is None:
            basis = built_in_basis(params.rfx_model_spec, rows.count, rows.basis)
        if basis is not None or params.rfx_model_spec == "custom":
            basis = read_basis(basis, f"rfx_basis{suffix}", rows.count, params.num_rfx_basis)
        return replace(rows, groups=codes, rfx_basis=basis, unseen=tuple(unseen))

    def _refuse(self, suffix: str, reason: str, **inputs: Any) -> None:
        for name, value in inputs.items():
            if value is not None:
                raise ValueError(f"{name}{suffix} was given, but the model has no {reason}")

    def _encode(self, X: Any, suffix: str) -> np.ndarray:
        if X is None:
            raise ValueError(f"X{suffix} is needed")
        return _covariates.encode(X, self.train_set_metadata, f"X{suffix}")

    def evaluate(self, rows: Rows, terms: Sequence[str]) -> list[np.ndarray]:
        """Each term's draws, in an array of its own."""
        _checks.fits_in_memory(
            "the predictions", len(terms), rows.count, self.model_params.num_samples
        )
        values, found = self.at(rows), list[np.ndarray]()
        for term in terms:
            draws = getattr(values, term)
            found.append(draws.copy(order="K") if any(draws is one for one in found) else draws)
        return found

    def in_blocks(
        self, count: int, summarise: Callable[[int, int], list[np.ndarray]]
    ) -> list[np.ndarray]:
        """Joins the summaries of a few rows at a time, so that all draws are never held at once."""
        step = max(256, _CELLS_PER_BLOCK // self.model_params.num_samples)
        blocks = [summarise(start, start + step) for start in range(0, max(count, 1), step)]
        return [np.concatenate(pieces) for pieces in zip(*blocks, strict=True)]

    def keep_fitted(self, rows: Rows, suffix: str) -> None:
        terms = [term for term in self.FITTED if self.has(term)]
        for term, draws in zip(terms, self.evaluate(rows, terms), strict=True):
            self[self.FITTED[term] + suffix] = draws


class Values:
    """The terms of a model at some rows, as (row, draw), each computed once."""

    def __init__(self, model: Model, rows: Rows) -> None:
        self.model, self.rows = model, rows
        self.centre, self.scale = model.model_params.outcome_mean, model.model_params.outcome_scale

    def _forest(self, forest_type: str) -> np.ndarray:
        forest = vars(self.model)[self.model.FORESTS[forest_type]]
        return forest.evaluate(self.rows.X, self.rows.basis, self.model._n_threads)

    def _on_outcome_scale(self, forest_type: str) -> np.ndarray:
        sums = self._forest(forest_type)
        sums *= self.scale
        sums += self.centre
        return sums

    @cached_property
    def _coefficients(self) -> np.ndarray:
        """The random effects, as (row, component, draw)."""
        table = self.model.rfx_samples.coefficients(self.rows.unseen) * self.scale
        return table[self.rows.groups]

    @cached_property
    def rfx(self) -> np.ndarray:
        if self.rows.rfx_basis is None:
            raise ValueError("Z or rfx_basis is needed for the random effects")
        return apply_basis(self._coefficients, self.rows.rfx_basis)

    @cached_property
    def variance_forest(self) -> np.ndarray:
        return self._forest("variance") * self.model.noise_variance()


class _BARTValues(Values):
    @cached_property
    def mean_forest(self) -> np.ndarray:
        return self._on_outcome_scale("mean")

    @cached_property
    def y_hat(self) -> np.ndarray:
        mean = self.mean_forest if self.model.has("mean_forest") else self.centre
        return mean + self.rfx if self.model.has("rfx") else mean


class BARTModel(Model):
    """R's ``bartmodel``. Draws are on the last axis. A term that was not fitted has no field."""

    NAME, START = "BART", "sigma2_init"
    INPUTS = ("leaf_basis",)
    TERMS: ClassVar = {
        "y_hat": "y_hat",
        "mean_forest": "mean_forest_predictions",
        "rfx": "rfx_predictions",
        "variance_forest": "variance_forest_predictions",
    }
    FORESTS: ClassVar = {"mean": "mean_forests", "variance": "variance_forests"}
    FITTED: ClassVar = {"y_hat": "y_hat", "variance_forest": "sigma2_x_hat", "rfx": "rfx_preds"}

    def has(self, term: str) -> bool:
        if term == "y_hat":
            return self.has("mean_forest") or self.has("rfx")
        return super().has(term)

    def at(self, rows: Rows) -> Values:
        return _BARTValues(self, rows)

    def rows(self, terms: Collection[str], suffix: str = "", **inputs: Any) -> Rows:
        params, rows = self.model_params, None
        groups, rfx_basis = inputs.get("rfx_group_ids"), inputs.get("rfx_basis")
        if not params.requires_basis:
            self._refuse(suffix, "leaf basis", leaf_basis=inputs.get("leaf_basis"))
        if inputs["X"] is not None or set(terms) != {"rfx"}:
            X, basis = self._encode(inputs["X"], suffix), None
            if params.requires_basis and {"y_hat", "mean_forest"} & set(terms):
                basis = read_basis(
                    inputs["leaf_basis"], f"leaf_basis{suffix}", len(X), params.num_basis
                )
            rows = Rows(len(X), X, basis)
        if not self.has("rfx"):
            self._refuse(suffix, "random effects", rfx_group_ids=groups, rfx_basis=rfx_basis)
        elif {"y_hat", "rfx"} & set(terms):
            return self._with_effects(rows, groups, rfx_basis, suffix)
        assert rows is not None
        return rows


class _BCFValues(Values):
    @cached_property
    def _moderator(self) -> np.ndarray:
        """τ₀ + τ(x), as (row, treatment, draw), before any coding of the treatment."""
        model = self.model
        sums = model.forests_tau.draws.predict(self.rows.X, model._n_threads)
        sums *= self.scale
        sums += vars(model).get("tau_0_samples", 0.0)
        return sums

    @cached_property
    def _effects(self) -> np.ndarray:
        if not self.model.model_params.adaptive_coding:
            return self._moderator
        return self._moderator * (self.model.b_1_samples - self.model.b_0_samples)

    @staticmethod
    def _shaped(effects: np.ndarray) -> np.ndarray:
        return effects[:, 0] if effects.shape[1] == 1 else effects

    @cached_property
    def mu(self) -> np.ndarray:
        sums = self._on_outcome_scale("prognostic")
        if self.model.model_params.adaptive_coding:
            sums += self._moderator[:, 0] * self.model.b_0_samples
        return sums

    @cached_property
    def tau(self) -> np.ndarray:
        return self._shaped(self._effects)

    @cached_property
    def prognostic_function(self) -> np.ndarray:
        if "prognostic_function" not in self.model.terms_with_effects():
            return self.mu
        return self.mu + self._coefficients[:, 0]

    @cached_property
    def cate(self) -> np.ndarray:
        if "cate" not in self.model.terms_with_effects():
            return self.tau
        return self._shaped(self._effects + self._coefficients[:, 1:])

    @cached_property
    def y_hat(self) -> np.ndarray:
        total = np.einsum("rvd,rv->dr", self._effects, self.rows.basis).T
        total += self.mu
        return total + self.rfx if self.model.has("rfx") else total


class BCFModel(Model):
    """R's ``bcfmodel``. Draws are on the last axis. A term that was not fitted has no field."""

    NAME, START = "BCF", "initial_sigma2"
    INPUTS = ("Z", "propensity")
    TERMS: ClassVar = {
        "y_hat": "y_hat",
        "mu": "mu_hat",
        "tau": "tau_hat",
        "prognostic_function": "prognostic_function",
        "cate": "cate",
        "rfx": "rfx_predictions",
        "variance_forest": "variance_forest_predictions",
    }
    FORESTS: ClassVar = {
        "prognostic": "forests_mu",
        "treatment": "forests_tau",
        "variance": "forests_variance",
    }
    FITTED: ClassVar = {"mu": "mu_hat", "tau": "tau_hat"} | BARTModel.FITTED

    def at(self, rows: Rows) -> Values:
        return _BCFValues(self, rows)

    def terms_with_effects(self) -> list[str]:
        count = {"custom": 2, "intercept_only": 3}.get(self.model_params.rfx_model_spec, 4)
        return ["y_hat", "rfx", "prognostic_function", "cate"][: count * self.has("rfx")]

    def with_propensity(self, X: np.ndarray, propensity: Any, suffix: str = "") -> np.ndarray:
        """Coded covariates, followed by the propensities if a forest reads them."""
        if self.model_params.propensity_covariate == "none":
            return X
        if propensity is None and "bart_propensity_model" in vars(self):
            propensity = mean_of(self.bart_propensity_model, X)
        width = vars(self).get("_n_propensities")
        return np.vstack([X.T, read_basis(propensity, f"propensity{suffix}", len(X), width).T]).T

    def rows(self, terms: Collection[str], suffix: str = "", **inputs: Any) -> Rows:
        params, rows, Z = self.model_params, None, inputs["Z"]
        groups, rfx_basis = inputs.get("rfx_group_ids"), inputs.get("rfx_basis")
        if inputs["X"] is not None or set(terms) != {"rfx"}:
            X = self.with_propensity(
                self._encode(inputs["X"], suffix), inputs["propensity"], suffix
            )
            rows = Rows(len(X), X)
        if Z is not None or "y_hat" in terms:
            Z = read_basis(Z, f"Z{suffix}", rows.count if rows else None, params.treatment_dim)
            if params.adaptive_coding and not np.isin(Z, (0, 1)).all():
                raise ValueError(f"Z{suffix} must hold only 0 and 1 under adaptive coding")
            rows = replace(rows or Rows(len(Z)), basis=Z)
        if not self.has("rfx"):
            self._refuse(suffix, "random effects", rfx_group_ids=groups, rfx_basis=rfx_basis)
        elif set(self.terms_with_effects()) & set(terms):
            return self._with_effects(rows, groups, rfx_basis, suffix)
        assert rows is not None
        return rows


def mean_of(model: Model, X: np.ndarray) -> np.ndarray:
    """The posterior mean of a model that has only a mean forest.

    It is summed in extended precision, as in R, whose trees split at these very values.
    """
    rows = model.rows(["y_hat"], X=X)

    def summarise(start: int, stop: int) -> list[np.ndarray]:
        return [
            model.evaluate(rows.block(start, stop), ["y_hat"])[0]
            .mean(axis=-1, dtype=np.longdouble)
            .astype(float)
        ]

    return model.in_blocks(rows.count, summarise)[0]
