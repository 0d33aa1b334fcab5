"""Bayesian causal forests (Hahn, Murray and Carvalho 2020)."""

import dataclasses
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from covary import _checks
from covary._core.trees import Ensemble
from covary._estimator import Rows, routed, row_blocks, stratified_normals
from covary._input import Schema, read_numbers, read_table, warn_if_reordered
from covary._posterior import Draws, quantiles, summarise, tails
from covary._run import seed_from
from covary._saving import expect
from covary.bart.base import Plan, check_keywords
from covary.bart.groups import weigh
from covary.bart.layout import Layout
from covary.bart.normal import ROW_KEYWORDS
from covary.bart.regression import TreeRegressor
from covary.bart.regressor import BARTRegressor
from covary.bart.settings import column_weights, intercept, mean_forest
from covary.bart.treatment import Treatments, fit_propensity
from covary.sampler import CodedForests, Part, Trace, Trees


class _Fitted:
    """Declared apart, because a dataclass would take them for parameters."""

    treatments_: Treatments
    propensity_models_: list[BARTRegressor] | None


@dataclass(kw_only=True, repr=False, eq=False)
class BCFRegressor(_Fitted, TreeRegressor):
    """The outcome is μ(x, propensity) + τ(x) × treatment, with a forest for each of μ and τ.

    Its effects are causal only if X holds every confounder. It also takes the parameters of
    ``Settings`` and ``RegressionSettings``, where those about trees are μ's.

    Attributes:
        n_effect_trees: The trees in τ.
        effect_alpha: As ``alpha``, for τ. The default favours an effect that is the same for all.
        effect_beta: As ``beta``, for τ.
        effect_weights: As ``variable_weights``, for τ; a zero keeps a column out of it.
        control: The label of the untreated, where treatment holds labels; a list for several
            columns. An ordered categorical needs none, and has its first.
        adaptive_coding: Learn how each arm of one binary treatment is coded.
        sparse: Off by default, because it can shut out a confounder that is weak on the outcome.
    """

    n_effect_trees: int = 50
    effect_alpha: float = 0.25
    effect_beta: float = 3.0
    effect_weights: Any = None
    control: Any = None
    adaptive_coding: bool = False
    sparse: bool = False

    # Under scikit-learn's metadata routing, the treatment and propensity need no request.
    __metadata_request__fit = __metadata_request__predict = __metadata_request__score = routed(
        "groups", "group_slopes"
    ) | {"treatment": True, "propensity": True}

    def fit(
        self,
        X: Any,
        y: Any,
        treatment: Any = None,
        *,
        propensity: Any = None,
        sample_weight: Any = None,
        groups: Any = None,
        group_slopes: Any = None,
    ) -> Self:
        """Samples the posterior.

        Args:
            X: A table of confounders and effect modifiers.
            y: A vector, or a table of outcomes.
            treatment: A vector or table. A column is 0 or 1, a dose, or labels; see ``control``.
            propensity: Each treatment's mean given X. By default BART estimates it.
            sample_weight: As in ``BARTRegressor.fit``.
            groups: As in ``BARTRegressor.fit``.
            group_slopes: As in ``BARTRegressor.fit``.
        """
        given = {"sample_weight": sample_weight, "groups": groups, "group_slopes": group_slopes}
        return self._fit(self._plan(X, y, treatment, propensity=propensity, **given))

    def _plan(
        self,
        X: Any,
        y: Any,
        treatment: Any = None,
        *,
        propensity: Any = None,
        sample_weight: Any = None,
        groups: Any = None,
        group_slopes: Any = None,
        models: list[BARTRegressor] | None = None,
    ) -> Plan:
        warn_if_reordered(X=X, y=y, treatment=treatment, sample_weight=sample_weight, groups=groups)
        schema, coded = read_table(X)
        training, outcomes = self._read_outcomes(y, sample_weight, len(coded))
        treatments = Treatments.learn(treatment, self.control, len(coded), training.kept)
        treatments.check_apart(treatment, schema, coded)
        values = treatments.read(treatment, len(coded))
        trees = self._trees(schema, len(training.y.values))
        if propensity is None and models is None:
            seed = seed_from(self.random_state)
            models = fit_propensity(X, values, training.kept, treatments, self, seed)
        scores = _propensity(coded, propensity, models, len(treatments.names))
        weights = np.append(
            trees.variable_weights, np.full(scores.shape[1], max(trees.variable_weights))
        )
        trees, scale = dataclasses.replace(trees, variable_weights=weights), self._leaf_scale()
        everyone = list(range(len(outcomes.names)))
        forests: dict[str, Part] = {
            "prognostic": mean_forest(trees, everyone, scale or 1.0, scale is None)
        }
        forests |= self._effect_forests(trees, schema, everyone, treatments, values[training.kept])
        table = _with_propensity(schema, treatments), np.hstack([coded, scores])
        variance = self._variance_trees(trees)
        plan = self._normal_plan(
            table, training, outcomes, forests, (groups, group_slopes), variance
        )
        plan.fitted |= {"schema_": schema, "treatments_": treatments, "propensity_models_": models}
        return plan

    def _plan_again(self, X: Any, y: Any, *args: Any, **given: Any) -> Plan:
        return self._plan(X, y, *args, **given, models=self.propensity_models_)

    def _effect_forests(
        self,
        trees: Trees,
        schema: Schema,
        outcomes: list[int],
        treatments: Treatments,
        values: np.ndarray,
    ) -> dict[str, Part]:
        weights = column_weights("effect_weights", self.effect_weights, schema)
        trees = dataclasses.replace(
            trees,
            n_trees=_checks.integer("n_effect_trees", self.n_effect_trees, 1, 1_000_000),
            alpha=_checks.number("effect_alpha", self.effect_alpha, 0, 1),
            beta=_checks.number("effect_beta", self.effect_beta, 0, ends="[)"),
            variable_weights=np.append(weights, np.zeros(values.shape[1])),
        )
        coded = _checks.flag("adaptive_coding", self.adaptive_coding)
        basis = None if coded else (values - treatments.centre) / treatments.scale
        common, varying = (
            intercept(len(outcomes), 2.0, basis),
            mean_forest(trees, outcomes, 0.5, True, basis),
        )
        if not coded:
            return {"effect intercept": common, "effect": varying}
        if treatments.indicator.tolist() != [True] or len(outcomes) > 1:
            raise ValueError("adaptive_coding needs one binary treatment and one outcome")
        return {"coded": CodedForests([common, varying], values[:, 0])}

    def _layout(self) -> dict[str, Layout]:
        n_outcomes, n_treatments = len(self.outcomes_.names), len(self.treatments_.names)
        layout = self._normal_layout() | {"prognostic": Layout(n_outcomes)}
        if "coded" in self.traces_ and n_outcomes == n_treatments == 1:
            return layout | {"coded": Layout(0, {"codes": (2,)}, [Layout(1)] * 2)}
        effect = Layout(n_treatments * n_outcomes)
        return layout | {"effect intercept": effect, "effect": effect}

    def _check_saved(self) -> None:
        super()._check_saved()
        if (models := self.propensity_models_) is not None:
            found = [(m.n_features_in_, m.outcomes_.is_vector, m.basis_, m.groups_) for m in models]
            plain = [(self.n_features_in_, True, None, None)] * len(self.treatments_.names)
            expect.that(found == plain, "propensity_models_ do not suit the treatments")

    def _forest_schema(self) -> Schema:
        return _with_propensity(self.schema_, self.treatments_)

    def _coded(self, X: Any, *, propensity: Any = None, **given: Any) -> np.ndarray:
        check_keywords(given, ["propensity"])
        coded = self._encode(X)
        scores = _propensity(
            coded, propensity, self.propensity_models_, len(self.treatments_.names)
        )
        return np.asfortranarray(np.hstack([coded, scores]))

    def _rows(self, X: Any, *, treatment: Any = None, propensity: Any = None, **given: Any) -> Rows:
        rows = self._normal_rows(self._coded(X, propensity=propensity), given)
        return rows | {"treatment": self.treatments_.read(treatment, len(rows["X"]))}

    def _effect_traces(self) -> list[Trace]:
        if "coded" in self.traces_:
            return self.traces_["coded"].parts
        return [self.traces_["effect intercept"], self.traces_["effect"]]

    def _forests(self) -> dict[str, Ensemble]:
        forest = self._effect_traces()[1].forest
        return super()._forests() | ({"effect": forest} if forest else {})

    def _tau(self, X: np.ndarray, averaged: bool = False) -> np.ndarray:
        common, varying = self._effect_traces()
        return self._sum(varying, X, averaged) + self._sum(common, X[:1], averaged)

    def _treated(self, tau: np.ndarray, values: np.ndarray) -> np.ndarray:
        """What these treatments add to the standardised mean, as (draw, row, outcome)."""
        if "coded" not in self.traces_:
            return weigh(tau, (values - self.treatments_.centre) / self.treatments_.scale)
        control, treated = self.traces_["coded"]["codes"].T[:, :, None, None]
        return tau * (control + values * (treated - control))

    def _forest_mean(self, rows: Rows, averaged: bool) -> np.ndarray:
        if averaged and "coded" in self.traces_:
            draws = (self._treated(self._tau(b["X"]), b["treatment"]) for b in self._blocks(rows))
            treated = np.concatenate([block.mean(axis=0) for block in draws])
        else:
            treated = self._treated(self._tau(rows["X"], averaged), rows["treatment"])
        return self._sum(self.traces_["prognostic"], rows["X"], averaged) + treated

    def _effect_rows(self, X: Any, given: dict[str, Any]) -> Rows:
        self._check_fitted()
        check_keywords(given, ["propensity", *ROW_KEYWORDS])
        control = np.where(self.treatments_.indicator, 0, self.treatments_.centre)
        if self.outcomes_.is_linear:
            # Only τ matters, and it does not see the propensity or the groups.
            rows = {"X": np.pad(self._encode(X), ((0, 0), (0, len(control))))}
        else:
            rows = self._normal_rows(
                self._coded(X, propensity=given.pop("propensity", None)), given
            )
        return rows | {"treatment": np.tile(control, (len(rows["X"]), 1))}

    def _effects(self, rows: Rows) -> np.ndarray:
        """(chain, draw, row[, treatment][, outcome])."""
        tau, control = self._tau(rows["X"]), rows["treatment"]
        base = self._treated(tau, control)
        changes = [self._treated(tau, control + unit) - base for unit in np.eye(control.shape[1])]
        if self.outcomes_.is_linear:
            effects = [change * self.outcomes_.scale for change in changes]
        else:
            mean = self._mean(rows, stratified_normals(self.seed_))
            untreated = self._expect(mean, rows)
            effects = [self._expect(mean + change, rows) - untreated for change in changes]
        return self._shaped(effects[0] if self.treatments_.is_vector else np.stack(effects, axis=2))

    def _effect_blocks(self, X: Any, given: dict[str, Any]) -> Any:
        rows = self._effect_rows(X, given)
        cells = int(np.prod(self._draw_shape())) * len(self.treatments_.names)
        return map(self._effects, row_blocks(rows, cells))

    def effect_draws(self, X: Any, **given: Any) -> np.ndarray:
        """Each row's conditional effect, as ``(chain, draw, row[, treatment][, outcome])``.

        It is the change in the outcome's mean from no treatment to each one; for a dose, from the
        mean dose to one unit more. For a binary outcome that is a difference of probabilities.
        """
        rows = self._effect_rows(X, given)
        _checks.fits_in_memory("the draws", *rows["treatment"].shape, 3, *self._draw_shape())
        return self._effects(rows)

    def effect(self, X: Any, **given: Any) -> np.ndarray:
        """The posterior mean of ``effect_draws``."""
        return np.concatenate([block.mean(axis=(0, 1)) for block in self._effect_blocks(X, given)])

    def effect_interval(
        self, X: Any, level: float = 0.95, **given: Any
    ) -> tuple[np.ndarray, np.ndarray]:
        """Equal-tailed intervals for ``effect_draws``, as (lower, upper)."""
        ends, blocks = tails(level), self._effect_blocks(X, given)
        lower, upper = np.concatenate([quantiles(block, ends) for block in blocks], axis=1)
        return lower, upper

    def average_effect_draws(self, X: Any, **given: Any) -> np.ndarray:
        """The mean effect over the rows of X, as ``(chain, draw[, treatment][, outcome])``."""
        blocks = [(block.sum(axis=2), block.shape[2]) for block in self._effect_blocks(X, given)]
        if not (n_rows := sum(count for _, count in blocks)):
            raise ValueError("X has no rows to average over")
        return np.sum([total for total, _ in blocks], axis=0) / n_rows

    def average_effect(self, X: Any, level: float = 0.95, **given: Any) -> pd.DataFrame:
        """The summary of ``average_effect_draws``. Treated rows alone give the effect on them."""
        return summarise(self._average_effect(X, given), level)

    def _estimands(self, X: Any, *, treatment: Any = None, **given: Any) -> dict[str, Draws]:
        return self._average_effect(X, given)

    def _average_effect(self, X: Any, given: dict[str, Any]) -> dict[str, Draws]:
        draws = self.average_effect_draws(X, **given)
        axes = {} if self.treatments_.is_vector else {"treatment": self.treatments_.names}
        axes |= {} if self.outcomes_.is_vector else {"outcome": self.outcomes_.names}
        return {"average_effect": Draws(draws, axes)}


def _propensity(
    coded: np.ndarray, given: Any, models: list[BARTRegressor] | None, width: int
) -> np.ndarray:
    if given is None:
        if models is None:
            raise ValueError("the model was fitted with propensity, so it needs it here")
        return np.stack([model._predict({"X": coded}) for model in models], axis=1)
    if models is not None:
        raise ValueError("the model estimated its own propensity, so it cannot use one here")
    scores = read_numbers(given, "propensity", len(coded)).values
    if scores.shape[1] != width:
        raise ValueError(f"propensity must have {width} column(s), one for each treatment")
    return scores


def _with_propensity(schema: Schema, treatments: Treatments) -> Schema:
    names = [f"propensity of {name}" for name in treatments.names]
    kinds, levels = (
        [*schema.kinds, *["number"] * len(names)],
        [*schema.levels, *[None] * len(names)],
    )
    return Schema([*schema.names, *names], schema.named, kinds, levels)  # type: ignore[arg-type]
