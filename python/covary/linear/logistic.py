"""Bayesian logistic regression."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from covary import _checks
from covary._estimator import BayesianEstimator, Rows, read_classes, row_blocks
from covary._input import read_labels, warn_if_reordered
from covary._posterior import Draws
from covary._run import Chains, RandomState
from covary._saving import expect
from covary._scoring import Classifier
from covary.linear.algebra import side_by_side
from covary.linear.base import LinearPosterior
from covary.linear.binomial import Counts, log_probability, probability, sample_binomial
from covary.linear.design import Training
from covary.linear.settings import ChainSettings

# Beside a heavier row, a row of weight 1 is lost in rounding.
_MOST_TRIALS = 1e15


class _Fitted:
    """Declared apart, because a dataclass would take it for a parameter."""

    classes_: np.ndarray


@dataclass(kw_only=True, repr=False, eq=False)
class BayesianLogisticRegression(
    _Fitted, ChainSettings, Classifier, BayesianEstimator, LinearPosterior
):
    """Logistic regression for two classes, with normal priors that keep it finite under separation.

    The coefficients are on the log odds of ``classes_[1]``. The warm-up also tunes the sampler.

    It also takes the parameters of ``ChainSettings``.

    Attributes:
        prior_scale: The prior sd of each coefficient, in log odds for each sd of the predictor.
        intercept_scale: The prior sd of the log odds at the predictors' means.
    """

    prior_scale: float = 2.5
    intercept_scale: float = 2.5

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Samples the posterior. A row of weight w counts as w rows."""
        chains = Chains.of(self)
        prior_scale = _checks.number("prior_scale", self.prior_scale, 1e-8, 1e4, "[]")
        intercept_scale = _checks.number("intercept_scale", self.intercept_scale, 1e-8, 1e4, "[]")
        warn_if_reordered(X=X, y=y, sample_weight=sample_weight)
        data = Training.read(X, sample_weight, chains, least_rows=1)
        classes, second = _two_classes(y, data.n_given)
        trials = data.mean_weight * (1.0 if data.weights is None else data.weights)
        if np.max(trials) > _MOST_TRIALS:
            raise ValueError(f"sample_weight counts rows, and must be at most {_MOST_TRIALS:g}")
        second = second[data.kept]
        counts = Counts(trials * second, trials * ~second, np.zeros(len(second)))
        scale = np.r_[intercept_scale, np.full(data.standard.shape[1], prior_scale)]
        draws = sample_binomial(chains, side_by_side(data.ones, data.standard), scale, counts)
        slopes, level = data.unscaled(draws[:, 1:]), draws[:, 0].copy()
        self._keep(chains, data, coef_draws_=slopes, level_draws_=level)
        self.classes_ = classes
        return self

    def _check_saved(self) -> None:
        super()._check_saved()
        self._check_draws()
        expect.shape("classes_", self.classes_, [2])
        expect.classes(self.classes_)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each class's posterior mean probability, as (row, class)."""
        blocks = row_blocks({"X": self._terms(X)}, 16 * self.level_draws_.size)
        means = [probability(self._function(block["X"])).mean((0, 1)) for block in blocks]
        second = np.concatenate(means)
        return np.column_stack([1 - second, second])

    def predict(self, X: Any) -> np.ndarray:
        """The more probable class."""
        likelier = self.predict_proba(X).argmax(1)
        return self.classes_[likelier]

    def predict_proba_draws(self, X: Any) -> np.ndarray:
        """Draws of each class's probability, as (chain, draw, row, class)."""

        def compute(block: Rows) -> np.ndarray:
            log_odds = self._function(block["X"])
            return np.stack([probability(-log_odds), probability(log_odds)], axis=-1)

        return self._by_block({"X": self._terms(X)}, compute, 2)

    def predict_draws(self, X: Any, *, random_state: RandomState = None) -> np.ndarray:
        """Drawn labels, as (chain, draw, row). By default the fit and the rows seed them."""
        rows = {"X": self._terms(X)}
        generator = self._generator(random_state, rows)

        def compute(block: Rows) -> np.ndarray:
            chance = probability(self._function(block["X"]))
            return generator.random(chance.shape) < chance

        drawn = self._by_block(rows, compute).astype(np.uint8)
        return self.classes_[drawn]

    def log_likelihood(self, X: Any, y: Any) -> np.ndarray:
        """The log probability of each row's class, as (chain, draw, row)."""
        terms = self._terms(X)
        labels, numbers = read_labels(y, "y", len(terms))
        if ((known := pd.Index(self.classes_).get_indexer(pd.Index(labels))) < 0).any():
            raise ValueError(f"y holds {labels[known < 0][0]!r}, which is not among classes_")
        rows = {"X": terms, "sign": 2.0 * known[numbers] - 1}
        return self._by_block(rows, lambda b: log_probability(b["sign"] * self._function(b["X"])))

    def parameter_draws(self) -> dict[str, Draws]:
        self._check_fitted()
        return {
            "intercept": Draws(self.intercept_draws_),
            "coef": Draws(self.coef_draws_, {"term": self.coef_names_}),
        }


def _two_classes(y: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The classes, and whether each row is of the second. A lone 0 or 1 implies the other."""
    classes, numbers = read_classes(y, n_rows)
    if len(classes) > 2:
        raise ValueError(
            f"Only binary classification is supported. y has {len(classes)} classes, which "
            "BARTClassifier can model"
        )
    if len(classes) == 2:
        return classes, numbers == 1
    if classes.dtype.kind not in "biuf" or classes[0] not in (0, 1):
        raise ValueError(f"y has only one class, {classes[0]!r}: code it as 0 or 1")
    return np.array([0, 1], classes.dtype), np.full(n_rows, classes[0] == 1)
