"""Models whose outcomes, or their latent ones, are normal about a sum of terms."""

import dataclasses
import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from covary import _checks
from covary._estimator import Normals, Rows, row_blocks, stratified_normals
from covary._input import Numbers, Schema, read_numbers, read_vector, read_weights, refuse_swamping
from covary._posterior import Draws
from covary.bart import likelihood
from covary.bart.base import Plan, check_keywords
from covary.bart.groups import Groups, needed
from covary.bart.inspection import InspectableTrees
from covary.bart.layout import Layout
from covary.bart.outcomes import Outcomes
from covary.bart.settings import log_linear_prior
from covary.bart.start import with_noise
from covary.sampler import Data, Part, Trees, VarianceForest

# The prior sd of the log of a row's error variance, under a variance forest.
_LOG_VARIANCE_SD = 1.5
ROW_KEYWORDS = ("sample_weight", "groups", "group_slopes")


@dataclass
class Training:
    """The rows that count: those with a positive weight and an outcome."""

    kept: Any
    y: Numbers
    weights: np.ndarray | None

    @classmethod
    def read(cls, y: Any, sample_weight: Any, n_rows: int) -> "Training":
        numbers = read_numbers(y, "y", n_rows, missing=True)
        if len(numbers.names) == 1:
            read_numbers(numbers.values, "y")
        weights = read_weights(sample_weight, n_rows)
        refuse_swamping(weights)
        counts = ~np.isnan(numbers.values).all(axis=1) & (True if weights is None else weights > 0)
        if not counts.any():
            raise ValueError("y is missing in every row that has a positive weight")
        if counts.sum() == 1:
            raise ValueError("y has only 1 sample to learn from, and its errors need at least 2")
        kept = slice(None) if counts.all() else counts
        numbers = dataclasses.replace(numbers, values=numbers.values[kept])
        return cls(kept, numbers, None if weights is None else weights[kept])


class NormalTrees(InspectableTrees):
    """Groups, errors and the outcomes' kinds. A subclass supplies the forests in the mean.

    Attributes:
        outcomes_: The outcomes' names, kinds and scaling.
        groups_: The groups, if the model has random effects.
        mean_weight_: The mean training weight, which a row to predict has by default.
    """

    outcomes_: Outcomes
    groups_: Groups | None
    mean_weight_: float

    @abstractmethod
    def _forest_mean(self, rows: Rows, averaged: bool) -> np.ndarray:
        """The standardised sum of the forests: a new array of (draw, row, outcome)."""

    def _normal_layout(self) -> dict[str, Layout]:
        _checks.number("mean_weight_", self.mean_weight_, 0)
        count = len(self.outcomes_.names)
        layout = {"noise": Layout(values={"error_cov": (count, count)})}
        if "variance" in self.traces_:
            layout["variance"] = Layout(1, {"level": (1,)})
        if self.groups_:
            width = len(self.groups_.terms) * count
            effects = (len(self.groups_.labels) * width,)
            layout["groups"] = Layout(0, {"alpha": (width,), "cov": (width, width), "xi": effects})
        return layout

    def _normal_plan(
        self,
        table: tuple[Schema, np.ndarray],
        training: Training,
        outcomes: Outcomes,
        forests: dict[str, Part],
        groups: tuple[Any, Any],
        variance: Trees | None = None,
    ) -> Plan:
        (schema, X), weights = table, training.weights
        if outcomes.binary and ((weights is not None and np.ptp(weights) > 0) or variance):
            raise ValueError(
                "a binary outcome has no error variance, so it cannot go with unequal "
                "sample_weight or with n_variance_trees"
            )
        if variance and outcomes.is_degenerate(training.y.values):
            raise ValueError(
                "an outcome in y is constant or follows from the others, so it has no errors of "
                "its own for n_variance_trees to scale: leave it out"
            )
        y, latents = outcomes.standardise(training.y.values)
        parts: dict[str, Part] = {**latents}
        if grouping := Groups.learn(*groups, len(X), training.kept):
            rows = {
                name: part[training.kept] for name, part in grouping.rows(*groups, len(X)).items()
            }
            parts["groups"] = grouping.part(rows, y.shape[1])
        parts |= with_noise(forests, outcomes, training.y.values, self.n_warmup)
        if variance:
            parts["variance"] = VarianceForest(
                variance, log_linear_prior(variance.n_trees, _LOG_VARIANCE_SD)
            )
        mean_weight = 1.0 if weights is None or outcomes.binary else float(weights.mean())
        relative = None if weights is None or np.ptp(weights) == 0 else weights / mean_weight
        data = Data(schema, np.asfortranarray(X[training.kept]), y, relative, self.max_bins)
        return Plan(
            data, parts, {"outcomes_": outcomes, "groups_": grouping, "mean_weight_": mean_weight}
        )

    def _normal_rows(self, X: np.ndarray, given: dict[str, Any]) -> Rows:
        check_keywords(given, ROW_KEYWORDS)
        sample_weight, groups, group_slopes = map(given.get, ROW_KEYWORDS)
        rows = {"X": X}
        if sample_weight is not None:
            if self.outcomes_.binary:
                raise ValueError("a binary outcome has no error variance for sample_weight to set")
            weights = (
                np.full(len(X), sample_weight) if np.isscalar(sample_weight) else sample_weight
            )
            rows["weights"] = read_vector(weights, "sample_weight", len(X))
            if (rows["weights"] <= 0).any():
                raise ValueError("sample_weight must be positive here: it is each row's precision")
        if needed("groups", groups, self.groups_) and self.groups_:
            return rows | self.groups_.rows(groups, group_slopes, len(X))
        needed("group_slopes", group_slopes, None)
        return rows

    def _draw_shape(self) -> tuple[int, ...]:
        self._check_fitted()
        outcomes = () if self.outcomes_.is_vector else (len(self.outcomes_.names),)
        return self.n_chains_, self.n_draws_, *outcomes

    def _flat(self, normals: Normals) -> Any:
        """``normals`` as a function of (count, width) that gives (draw, count, width)."""
        chains, draws = self.n_chains_, self.n_draws_
        return lambda *shape: normals((chains, draws, *shape)).reshape(chains * draws, *shape)

    def _mean(self, rows: Rows, normals: Normals | None) -> np.ndarray:
        """The standardised mean as (draw, row, outcome); without ``normals``, its average."""
        mean = self._forest_mean(rows, averaged=normals is None)
        if self.groups_:
            mean += self.groups_.effects(
                self.traces_["groups"], rows, normals and self._flat(normals)
            )
        return mean

    def _spread(self, rows: Rows) -> np.ndarray:
        """The factor on each row's errors; it broadcasts to (draw, row, 1)."""
        spread = np.sqrt(self.mean_weight_ / rows.get("weights", np.array([self.mean_weight_])))
        spread = spread[None, :, None]
        if "variance" in self.traces_:
            return spread * np.exp(-0.5 * self._sum(self.traces_["variance"], rows["X"]))
        return spread

    def _error_root(self) -> np.ndarray:
        return np.linalg.cholesky(self.traces_["noise"]["error_cov"])

    def _expect(self, mean: np.ndarray, rows: Rows) -> np.ndarray:
        if self.outcomes_.is_linear:
            return self.outcomes_.observe(mean)
        return self.outcomes_.expect(mean, self._error_root(), self._spread(rows))

    def _shaped(self, draws: np.ndarray) -> np.ndarray:
        return self._by_chain(draws[..., 0] if self.outcomes_.is_vector else draws)

    def _draws(self, rows: Rows, noise: bool, normals: Normals) -> np.ndarray:
        mean = self._mean(rows, normals)
        if not noise:
            return self._shaped(self._expect(mean, rows))
        z, root = self._flat(normals)(*mean.shape[1:]), self._error_root()
        mean += (
            z * (root * self._spread(rows))
            if root.shape[1] == 1
            else z @ root.mT * self._spread(rows)
        )
        return self._shaped(self.outcomes_.observe(mean))

    def _blocks(self, rows: Rows) -> Any:
        return row_blocks(rows, math.prod(self._draw_shape()))

    def _predict(self, rows: Rows) -> np.ndarray:
        if self.outcomes_.is_linear:
            blocks = row_blocks(rows, math.prod(self._draw_shape()) if self.groups_ else 8)
            mean = np.concatenate([self.outcomes_.observe(self._mean(b, None))[0] for b in blocks])
            return mean[:, 0] if self.outcomes_.is_vector else mean
        draws = (self._draws(b, False, stratified_normals(self.seed_)) for b in self._blocks(rows))
        return np.concatenate([block.mean(axis=(0, 1)) for block in draws])

    def _log_likelihood(self, rows: Rows, y: np.ndarray) -> np.ndarray:
        _checks.fits_in_memory("the log likelihood", len(y), 2, *self._draw_shape()[:2])
        self.outcomes_.check(y)
        cov, parts = self.traces_["noise"]["error_cov"], []
        for block in self._blocks({**rows, "y": y}):
            mean = self._mean(block, stratified_normals(self.seed_))
            parts.append(
                likelihood.log_likelihood(
                    self.outcomes_, block["y"], mean, cov, self._spread(block)
                )
            )
        return self._by_chain(np.concatenate(parts, axis=1))

    def _outcome_scale(self) -> np.ndarray:
        """(draw, outcome): from the sampler's scale to each outcome's, or to a unit probit's."""
        cov, binary = self.traces_["noise"]["error_cov"], self.outcomes_.binary
        scale = np.tile(self.outcomes_.scale, (len(cov), 1))
        scale[:, binary] = cov[:, binary, binary] ** -0.5
        return scale

    def _typical_cov(self) -> np.ndarray:
        """The standardised error covariance at weight 1, and at a variance forest's mean."""
        level = self.traces_["variance"]["level"][:, None] if "variance" in self.traces_ else 0
        return self.traces_["noise"]["error_cov"] * self.mean_weight_ * np.exp(-level)

    def _error_draws(self) -> dict[str, Draws]:
        cov, names = self._typical_cov(), self.outcomes_.names
        sd = np.sqrt(np.diagonal(cov, axis1=1, axis2=2))
        unknowns = {}
        if free := [k for k in range(len(names)) if k not in self.outcomes_.binary]:
            scaled = (sd * self.outcomes_.scale)[:, free]
            unknowns["error_sd"] = Draws(
                self._by_chain(scaled), {"outcome": [names[k] for k in free]}
            )
        if len(names) > 1:
            a, b = np.triu_indices(len(names), 1)
            pairs = [f"{names[i]}, {names[j]}" for i, j in zip(a, b, strict=True)]
            correlation = cov[:, a, b] / (sd[:, a] * sd[:, b])
            unknowns["error_correlation"] = Draws(self._by_chain(correlation), {"pair": pairs})
        return unknowns

    def _on_group_scale(self, values: np.ndarray, groups: Groups) -> np.ndarray:
        """Standardised (draw, group, term × outcome) as (draw, group, term, outcome)."""
        by_term = values.reshape(*values.shape[:2], len(groups.terms), -1)
        return by_term * self._outcome_scale()[:, None, None] / groups.term_scale[:, None]

    def group_effects(self) -> Draws:
        """Each group's intercept and slopes: ``values`` is (chain, draw, group, term, outcome)."""
        self._check_fitted()
        if not (groups := self.groups_):
            raise ValueError("the model was fitted without groups")
        effects = self._on_group_scale(groups.known(self.traces_["groups"]), groups)
        axes = {"group": groups.labels, "term": groups.terms, "outcome": self.outcomes_.names}
        return Draws(self._by_chain(effects), axes)  # type: ignore[arg-type]

    def parameter_draws(self) -> dict[str, Draws]:
        """The posterior draws of the model's named unknowns."""
        self._check_fitted()
        unknowns = self._error_draws()
        if groups := self.groups_:
            trace = self.traces_["groups"]
            sd = np.abs(trace["alpha"]) * np.sqrt(np.diagonal(trace["cov"], axis1=1, axis2=2))
            scaled = self._by_chain(self._on_group_scale(sd[:, None], groups)[:, 0])
            unknowns["group_sd"] = Draws(
                scaled, {"term": groups.terms, "response": self.outcomes_.names}
            )
        return unknowns | super().parameter_draws()
