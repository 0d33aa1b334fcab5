"""BART for binary, ordered and unordered classes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from scipy.special import log_ndtr, log_softmax, ndtr

from covary import _checks
from covary._core.trees import Ensemble
from covary._estimator import Normals, Rows, read_classes, routed, row_blocks, stratified_normals
from covary._input import as_frame, read_labels, read_table, warn_if_reordered
from covary._posterior import Draws, quantiles, tails
from covary._run import RandomState
from covary._saving import expect
from covary._scoring import Classifier
from covary.bart.base import Plan, TreeModel, check_keywords
from covary.bart.layout import Layout
from covary.bart.normal import NormalTrees, Training
from covary.bart.outcomes import Outcomes
from covary.bart.settings import log_linear_prior, mean_forest, with_fixed_root
from covary.effects import TreeEffects, TreeSum
from covary.sampler import Data, MultinomialForests, OrdinalForest, Part, Trees

MOST_CLASSES = 200
_LINKS = ("auto", "probit", "cloglog", "softmax")


class _Fitted:
    """Declared apart, because a dataclass would take them for parameters."""

    classes_: np.ndarray
    link_: str
    intercepts_: np.ndarray
    # Which of these a fit has depends on its link.
    _OPTIONAL = ("intercepts_", "outcomes_", "mean_weight_")


@dataclass(kw_only=True, repr=False, eq=False)
class BARTClassifier(_Fitted, TreeEffects, Classifier, NormalTrees):
    """Bayesian additive regression trees for classes.

    It also takes the parameters of ``Settings``.

    Attributes:
        link: "probit" for two classes; "cloglog" for ordered ones, in which
            P(y = k | y ≥ k) = 1 − exp(−exp(f + γₖ)); "softmax" for unordered ones, with a forest of
            ``n_trees`` for each. "auto" takes the first that suits, and sees an order only in an
            ordered categorical.
    """

    link: Literal["auto", "probit", "cloglog", "softmax"] = "auto"

    __metadata_request__predict = __metadata_request__predict_proba = __metadata_request__score = (
        routed("groups", "group_slopes")
    )

    def fit(self, X: Any, y: Any, *, groups: Any = None, group_slopes: Any = None) -> Self:
        """Samples the posterior.

        Args:
            X: A table of predictors.
            y: Each row's class.
            groups: Each row's group, for a random intercept; with the probit link only.
            group_slopes: Columns whose slopes vary by group.
        """
        return self._fit(self._plan(X, y, groups=groups, group_slopes=group_slopes))

    def _plan(self, X: Any, y: Any, *, groups: Any = None, group_slopes: Any = None) -> Plan:
        warn_if_reordered(X=X, y=y, groups=groups)
        schema, coded = table = read_table(X)
        if self.link == "cloglog":
            y = as_frame(y, "y", ordered_enums=True)[0]
        classes, numbers = read_classes(y, len(coded))
        link, trees = self._link(y, classes), self._trees(schema, len(coded))
        if link == "probit":
            training, scale = Training.read(numbers, None, len(coded)), self._leaf_scale()
            forests: dict[str, Part] = {
                "mean": mean_forest(trees, [0], scale or 1.5, scale is None)
            }
            outcomes = Outcomes.learn(training.y, None, binary=True)
            plan = self._normal_plan(table, training, outcomes, forests, (groups, group_slopes))
        elif groups is not None or group_slopes is not None:
            raise ValueError(
                f"groups and group_slopes need the probit link, and have no sampler with {link}"
            )
        else:
            part = (self._ordinal if link == "cloglog" else self._multinomial)(trees, numbers)
            data = Data(schema, coded, np.empty((len(coded), 0)), None, self.max_bins)
            plan = Plan(data, {"mean": part}, {"groups_": None, "intercepts_": part.intercepts})
        plan.fitted |= {"classes_": classes, "link_": link}
        return plan

    def _link(self, y: Any, classes: np.ndarray) -> str:
        if not 2 <= (count := len(classes)) <= MOST_CLASSES:
            raise ValueError(
                f"y must have from 2 to {MOST_CLASSES} classes, but has {count} class(es)"
            )
        ordered = getattr(as_frame(y, "y")[0].dtypes.iloc[0], "ordered", False)
        if _checks.choice("link", self.link, _LINKS) == "auto":
            return "probit" if count == 2 else "cloglog" if ordered else "softmax"
        if self.link == "probit" and count > 2:
            raise ValueError(f"link='probit' needs two classes, but y has {count}")
        if self.link == "cloglog" and count > 2 and not ordered and isinstance(classes[0], str):
            raise ValueError(
                "link='cloglog' needs the order of the classes: give y as numbers, or as an "
                "ordered categorical"
            )
        return self.link

    def _ordinal(self, trees: Trees, numbers: np.ndarray) -> OrdinalForest:
        counts = np.bincount(numbers)
        hazards = (counts / counts[::-1].cumsum()[::-1])[:-1]
        prior = log_linear_prior(trees.n_trees, self._leaf_scale() or 1.5)
        return OrdinalForest(
            with_fixed_root(trees), prior, numbers, np.log(-np.log1p(-hazards)), (0.5, 0.1)
        )

    def _multinomial(self, trees: Trees, numbers: np.ndarray) -> MultinomialForests:
        prior = log_linear_prior(trees.n_trees, self._leaf_scale() or 2.0)
        return MultinomialForests(
            trees, prior, numbers, np.log(np.bincount(numbers) / len(numbers))
        )

    def _layout(self) -> dict[str, Layout]:
        expect.classes(self.classes_)
        count = len(self.classes_)
        if _checks.choice("link_", self.link_, _LINKS[1:]) == "probit":
            found = count, len(self.outcomes_.names), self.outcomes_.binary
            expect.that(found == (2, 1, [0]), "a probit needs two classes and one binary outcome")
            return self._normal_layout() | {"mean": Layout(1)}
        expect.that(self.groups_ is None, "only a probit has groups")
        if self.link_ == "cloglog":
            expect.numbers("intercepts_", self.intercepts_, [count - 1])
            return {"mean": Layout(1, {"intercepts": (count - 1,), "level": (1,)})}
        expect.numbers("intercepts_", self.intercepts_, [count])
        return {"mean": Layout(parts=[Layout(1)] * count)}

    def _rows(self, X: Any, **given: Any) -> Rows:
        check_keywords(given, ("groups", "group_slopes"))
        return self._normal_rows(self._encode(X), given)

    def _forest_mean(self, rows: Rows, averaged: bool) -> np.ndarray:
        return self._sum(self.traces_["mean"], rows["X"], averaged)

    def _log_probabilities(self, rows: Rows, normals: Normals) -> np.ndarray:
        """(draw, row, class)."""
        trace = self.traces_["mean"]
        if self.link_ == "probit":
            latent = self._mean(rows, normals) + self.outcomes_.offset
            return log_ndtr(latent * [-1, 1])
        if self.link_ == "softmax":
            sums = np.concatenate([self._sum(part, rows["X"]) for part in trace.parts], axis=2)
            return log_softmax(sums + self.intercepts_, axis=2)
        hazards = np.exp(self._sum(trace, rows["X"]) + trace["intercepts"][:, None])
        logs = np.zeros((*hazards.shape[:2], len(self.classes_)))
        logs[..., :-1] = np.log(-np.expm1(-hazards))
        logs[..., 1:] -= hazards.cumsum(axis=2)
        return logs

    def _probabilities(self, rows: Rows, normals: Normals) -> np.ndarray:
        if self.link_ != "probit":
            return np.exp(self._log_probabilities(rows, normals))
        second = ndtr(self._mean(rows, normals) + self.outcomes_.offset)
        return np.concatenate([1 - second, second], axis=2)

    def _blocks(self, rows: Rows) -> Iterator[Rows]:
        return row_blocks(rows, self.n_chains_ * self.n_draws_ * len(self.classes_))

    def predict_proba(self, X: Any, **given: Any) -> np.ndarray:
        """The posterior mean probabilities, as (row, class); the columns follow ``classes_``."""
        blocks = self._blocks(self._rows(X, **given))
        draws = (self._probabilities(block, stratified_normals(self.seed_)) for block in blocks)
        return np.concatenate([block.mean(axis=0) for block in draws])

    def predict_proba_interval(
        self, X: Any, level: float = 0.95, **given: Any
    ) -> tuple[np.ndarray, np.ndarray]:
        """Equal-tailed intervals for the probabilities, as (lower, upper), each (row, class)."""
        ends, blocks = tails(level), self._blocks(self._rows(X, **given))
        draws = (self._probabilities(block, stratified_normals(self.seed_)) for block in blocks)
        lower, upper = np.concatenate([quantiles(block[None], ends) for block in draws], axis=1)
        return lower, upper

    def predict(self, X: Any, **given: Any) -> np.ndarray:
        """The most probable class."""
        likeliest = self.predict_proba(X, **given).argmax(axis=1)
        return self.classes_[likeliest]

    def _probability_draws(self, rows: Rows, rng: np.random.Generator) -> np.ndarray:
        _checks.fits_in_memory(
            "the draws", self.n_chains_, self.n_draws_, len(rows["X"]), len(self.classes_)
        )
        return self._by_chain(self._probabilities(rows, rng.standard_normal))

    def predict_proba_draws(
        self, X: Any, *, random_state: RandomState = None, **given: Any
    ) -> np.ndarray:
        """The probabilities, as (chain, draw, row, class)."""
        rows = self._rows(X, **given)
        return self._probability_draws(rows, self._generator(random_state, rows))

    def predict_draws(
        self, X: Any, *, random_state: RandomState = None, **given: Any
    ) -> np.ndarray:
        """Drawn classes, as (chain, draw, row)."""
        rows = self._rows(X, **given)
        rng = self._generator(random_state, rows)
        totals = self._probability_draws(rows, rng)[..., :-1].cumsum(axis=-1)
        return self.classes_[(totals <= rng.random((*totals.shape[:3], 1))).sum(axis=-1)]

    def log_likelihood(self, X: Any, y: Any, **given: Any) -> np.ndarray:
        """The log probability of each row's class, as (chain, draw, row)."""
        rows = self._rows(X, **given)
        labels, numbers = read_labels(y, "y", len(rows["X"]))
        if ((known := pd.Index(self.classes_).get_indexer(pd.Index(labels))) < 0).any():
            raise ValueError(f"y holds {labels[known < 0][0]!r}, which is not among classes_")
        _checks.fits_in_memory("the log likelihood", 2, self.n_chains_, self.n_draws_, len(numbers))
        parts = []
        for block in self._blocks({**rows, "y": known[numbers]}):
            logs = self._log_probabilities(block, stratified_normals(self.seed_))
            parts.append(logs[:, np.arange(logs.shape[1]), block["y"]])
        return self._by_chain(np.concatenate(parts, axis=1))

    def _mean_draws(self, X: Any, **given: Any) -> Draws:
        draws = self.predict_proba_draws(X, **given)
        return Draws(draws, {"row": range(draws.shape[2]), "class": list(self.classes_)})

    def _forests(self) -> dict[str, Ensemble]:
        if self.link_ != "softmax":
            return super()._forests()
        parts = zip(self.classes_, self.traces_["mean"].parts, strict=True)
        return {f"class: {label}": part.forest for label, part in parts if part.forest}

    def _tree_sums(self) -> list[TreeSum]:
        """On the link's scale."""
        forests = list(self._forests().values())
        if self.link_ == "probit":
            return [
                TreeSum(forests[0], [f"probit of {self.classes_[1]}"], self.outcomes_.offset, [1])
            ]
        if self.link_ == "cloglog":
            return [TreeSum(forests[0], ["log hazard"], [0], [1])]
        parts = zip(forests, self.classes_, self.intercepts_, strict=True)
        return [TreeSum(trees, [f"log weight of {label}"], [at], [1]) for trees, label, at in parts]

    def parameter_draws(self) -> dict[str, Draws]:
        """The posterior draws of the model's named unknowns."""
        self._check_fitted()
        if self.link_ == "probit":
            return super().parameter_draws()
        unknowns = TreeModel.parameter_draws(self)
        if self.link_ == "softmax":
            return unknowns
        intercepts = self._by_chain(
            self.traces_["mean"]["intercepts"] + self.traces_["mean"]["level"]
        )
        return {"intercept": Draws(intercepts, {"class": list(self.classes_[:-1])}), **unknowns}
