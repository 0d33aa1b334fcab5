"""One way to fit and to question any estimator, of covary or of scikit-learn."""

import inspect
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from covary import _checks
from covary._input import read_labels, read_weights
from covary.assessment.data import Data
from covary.assessment.scores import positions

_MOST_PAST_OUTCOMES = 2000


def is_fitted(estimator: Any) -> bool:
    try:
        check_is_fitted(estimator)
    except NotFittedError:
        return False
    return True


def fit_copy(estimator: Any, data: Data, seed: int, reseed: bool = False) -> "Model":
    """Fits a quiet copy. ``seed`` serves each unset ``random_state``, or all if ``reseed``."""
    copy = clone(estimator)
    settings: dict[str, Any] = {}
    for path, value in copy.get_params().items():
        name = path.rpartition("__")[2]
        if name == "random_state" and (reseed or value is None):
            settings[path] = (seed + len(settings)) % 2**32
        elif name == "progress":
            settings[path] = False
    if settings:
        copy.set_params(**settings)
    prefix, last = _last_step(copy)
    extras = _accepted(last.fit, data.given)
    if data.weights is not None:
        extras["sample_weight"] = data.weights
    copy.fit(data.X, data.y, **{prefix + name: value for name, value in extras.items()})
    return Model(copy)


def check_given(estimator: Any, data: Data) -> None:
    """Refuses a keyword that the estimator would never see."""
    last = _last_step(estimator)[1]
    for name in data.given.keys() - _accepted(last.fit, data.given).keys():
        hint = _checks.suggest(name, inspect.signature(last.fit).parameters)
        raise ValueError(f"given has {name!r}, which {type(last).__name__}.fit does not take{hint}")


def _last_step(estimator: Any) -> tuple[str, Any]:
    prefix = ""
    while isinstance(estimator, Pipeline):
        name, estimator = estimator.steps[-1]
        prefix += f"{name}__"
    return prefix, estimator


def _accepted(method: Callable[..., Any], extras: Mapping[str, Any]) -> dict[str, Any]:
    if not extras:
        return {}
    parameters = inspect.signature(method).parameters
    takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
    return {name: value for name, value in extras.items() if takes_any or name in parameters}


class Model:
    """A fitted estimator, reached through any pipeline or search that holds it.

    Class probabilities follow the data's classes, and outcomes always have their own axis.
    """

    def __init__(self, estimator: Any):
        self.estimator = self.core = estimator
        self.transformers = []
        while isinstance(self.core, Pipeline) or hasattr(self.core, "best_estimator_"):
            if isinstance(self.core, Pipeline):
                self.transformers += [self.core[:-1]] if len(self.core) > 1 else []
                self.core = self.core[-1]
            else:
                self.core = self.core.best_estimator_

    def has(self, method: str) -> bool:
        return hasattr(self.core, method)

    def call(self, method: str, data: Data, *arguments: Any, **options: Any) -> np.ndarray:
        if not self.has(method):
            raise TypeError(
                f"this needs a model with {method}, as covary's Bayesian models have, "
                f"but {type(self.core).__name__} has none"
            )
        X, function = data.X, getattr(self.core, method)
        for transformer in self.transformers:
            X = transformer.transform(X)
        return np.asarray(function(X, *arguments, **_accepted(function, data.given) | options))

    def point(self, data: Data) -> np.ndarray:
        """(row, class) or (row, outcome). A classifier with only labels is taken to be certain."""
        if data.classes is None:
            return self._by_outcome(self.call("predict", data), data, 0)
        if self.has("predict_proba"):
            return self._by_class(self.call("predict_proba", data), data)
        return self._by_class(self.call("predict", data)[:, None] == self.core.classes_, data)

    def point_draws(self, data: Data) -> np.ndarray:
        """The posterior of ``point``: (draw, row, class or outcome)."""
        if data.classes is None:
            return self._by_outcome(self.call("predict_draws", data, noise=False), data, 2)
        draws = self.call("predict_proba_draws", data)
        return self._by_class(draws.reshape(-1, *draws.shape[2:]), data)

    def draws(self, data: Data) -> np.ndarray:
        """New outcomes of a regressor: (draw, row, outcome)."""
        return self._by_outcome(self.call("predict_draws", data), data, 2)

    def log_likelihood(self, data: Data) -> np.ndarray:
        """(chain, draw, row)."""
        return self.call("log_likelihood", data, data.y)

    def weighs_likelihood(self) -> bool:
        return bool(_accepted(self.core.log_likelihood, {"sample_weight": None}))

    def training_log_likelihood(self, data: Data) -> np.ndarray:
        """Each row's part in the posterior, under the weights of the fit."""
        if data.weights is None:
            return self.log_likelihood(data)
        weights = np.where(data.weights > 0, data.weights, 1.0)
        return self.call("log_likelihood", data, data.y, sample_weight=weights) * (data.weights > 0)

    def _by_outcome(self, values: np.ndarray, data: Data, n_leading: int) -> np.ndarray:
        n_outcomes = math.prod(values.shape[n_leading + 1 :])
        if n_outcomes != len(data.outcomes):
            raise ValueError(f"y has {len(data.outcomes)} outcomes, but the model has {n_outcomes}")
        if not np.isfinite(values).all():
            raise ValueError(f"{type(self.core).__name__} predicted NaN or infinity")
        known = [str(name) for name in getattr(self.core, "outcome_names_", ())]
        if known != data.outcomes and sorted(known) == sorted(data.outcomes):
            values = values[..., [known.index(name) for name in data.outcomes]]
        return values.reshape(*([-1] if n_leading else []), *data.target.shape)

    def _by_class(self, probability: np.ndarray, data: Data) -> np.ndarray:
        """A class that the fit never saw has probability 0."""
        assert data.classes is not None
        columns = positions(np.asarray(self.core.classes_), data.classes, "the data")
        if np.array_equal(columns, np.arange(len(data.classes))):
            return probability.astype(float, copy=False)
        full = np.zeros((*probability.shape[:-1], len(data.classes)))
        full[..., columns] = probability
        return full


class PastClasses(ClassifierMixin, BaseEstimator):
    """The forecast that ignores X: each class's share of the training rows."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "PastClasses":
        self.classes_, codes = read_labels(y, "y")
        totals = np.bincount(codes, read_weights(sample_weight, len(codes)))
        self.shares_ = totals / totals.sum()
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        return np.tile(self.shares_, (X.shape[0], 1))


class PastOutcomes(RegressorMixin, BaseEstimator):
    """The forecast that ignores X: the training outcomes as draws, and their normal density."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "PastOutcomes":
        y = np.asarray(y).reshape(len(y), -1)
        self.mean_ = np.average(y, 0, sample_weight)
        self.cov_ = np.atleast_2d(np.cov(y.T, aweights=sample_weight))
        if sample_weight is not None or len(y) > _MOST_PAST_OUTCOMES:
            order = y[:, 0].argsort()
            totals = np.cumsum(np.ones(len(y)) if sample_weight is None else sample_weight[order])
            evenly = (np.arange(_MOST_PAST_OUTCOMES) + 0.5) / _MOST_PAST_OUTCOMES
            y = y[order[np.searchsorted(totals, evenly * totals[-1])]]
        self.outcomes_ = y
        return self

    def predict(self, X: Any) -> np.ndarray:
        return np.tile(self.mean_, (X.shape[0], 1))

    def predict_draws(self, X: Any) -> np.ndarray:
        count, width = self.outcomes_.shape
        return np.broadcast_to(self.outcomes_[None, :, None], (1, count, X.shape[0], width))

    def log_likelihood(self, X: Any, y: Any) -> np.ndarray:
        from scipy.stats import multivariate_normal

        sd = np.sqrt(np.diag(self.cov_))
        if not sd.all():
            raise ValueError("y is constant in a training fold, so it has no density")
        standard = (np.asarray(y).reshape(len(y), -1) - self.mean_) / sd
        density = multivariate_normal(cov=self.cov_ / np.outer(sd, sd)).logpdf(standard)
        return np.reshape(density - np.log(sd).sum(), (1, 1, -1))
