"""Scores as applied to a model: what each asks of it, and how each follows reweighted draws."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logsumexp
from sklearn.dummy import DummyRegressor

from covary import _checks
from covary.assessment import scores
from covary.assessment.data import Data
from covary.assessment.models import Model, PastClasses, PastOutcomes

# Takes (set, draw) weights that sum to 1 in each set, and gives each set's mean score.
Reweighted = Callable[[np.ndarray], np.ndarray]

# The distance between draws is averaged over this many partners for each, not over all pairs.
_PARTNERS = 16


@dataclass(frozen=True)
class Rule(ABC):
    name: str

    @abstractmethod
    def losses(self, model: Model, data: Data) -> np.ndarray:
        """Each row's score."""

    @abstractmethod
    def draws(self, model: Model, data: Data) -> np.ndarray:
        """What the score depends on: (draw, row, ...)."""

    @abstractmethod
    def reweighted(self, draws: np.ndarray, data: Data) -> Reweighted: ...

    def reference(self, data: Data) -> Any:
        """The estimator that does best by this score without predictors."""
        return PastOutcomes()


@dataclass(frozen=True)
class PointRule(Rule):
    """A loss of the class probabilities, or of the predicted means."""

    loss: Callable[[np.ndarray, np.ndarray], np.ndarray]
    centre: str = "mean"

    def losses(self, model: Model, data: Data) -> np.ndarray:
        return self.loss(data.target, model.point(data))

    def draws(self, model: Model, data: Data) -> np.ndarray:
        return model.point_draws(data)

    def reweighted(self, draws: np.ndarray, data: Data) -> Reweighted:
        return lambda weights: self.loss(data.target, np.tensordot(weights, draws, 1)) @ data.shares

    def reference(self, data: Data) -> Any:
        return DummyRegressor(strategy=self.centre) if data.classes is None else PastClasses()


class DensityRule(Rule):
    """Minus the log of the posterior predictive density."""

    def losses(self, model: Model, data: Data) -> np.ndarray:
        blocks = (self.draws(model, block) for block in data.blocks())
        return np.concatenate([np.log(len(draws)) - logsumexp(draws, 0) for draws in blocks])

    def draws(self, model: Model, data: Data) -> np.ndarray:
        return model.log_likelihood(data).reshape(-1, len(data))

    def reweighted(self, draws: np.ndarray, data: Data) -> Reweighted:
        peak = draws.max(0)
        density = np.exp(draws - peak)
        return lambda weights: -(np.log(weights @ density) + peak) @ data.shares


@dataclass(frozen=True)
class DistanceRule(Rule):
    """E d(Y, y) − ½ E d(Y, Y′), for a distance d."""

    distance: Callable[[np.ndarray], np.ndarray]

    def losses(self, model: Model, data: Data) -> np.ndarray:
        return np.concatenate([self._losses(b.target, model.draws(b)) for b in data.blocks()])

    def _losses(self, y: np.ndarray, draws: np.ndarray) -> np.ndarray:
        if self.distance is _mean_absolute or y.shape[1] == 1:
            return scores.crps_losses(y, draws).mean(1)
        apart = np.mean([self.distance(draws - draws[p]).mean(0) for p in _partners(len(draws))], 0)
        return self.distance(draws - y).mean(0) - apart / 2

    def draws(self, model: Model, data: Data) -> np.ndarray:
        return model.draws(data)

    def reweighted(self, draws: np.ndarray, data: Data) -> Reweighted:
        misses, partners = self.distance(draws - data.target) @ data.shares, _partners(len(draws))
        apart = [self.distance(draws - draws[partner]) @ data.shares for partner in partners]

        def score(weights: np.ndarray) -> np.ndarray:
            total, mass = np.zeros((2, len(weights)))
            for partner, distances in zip(partners, apart, strict=True):
                pairs = weights * weights[:, partner]
                total, mass = total + pairs @ distances, mass + pairs.sum(1)
            return weights @ misses - total / mass / 2

        return score


class VariogramRule(Rule):
    def losses(self, model: Model, data: Data) -> np.ndarray:
        each = [scores.variogram_losses(b.target, model.draws(b)) for b in data.blocks()]
        return np.concatenate(each)

    def draws(self, model: Model, data: Data) -> np.ndarray:
        return scores.contrasts(model.draws(data), *scores.outcome_pairs(data.target))

    def reweighted(self, draws: np.ndarray, data: Data) -> Reweighted:
        seen = scores.contrasts(data.target, *scores.outcome_pairs(data.target))
        return lambda w: 2 * ((np.tensordot(w, draws, 1) - seen) ** 2).sum(-1) @ data.shares


def _partners(count: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    return rng.permuted(np.broadcast_to(np.arange(count), (_PARTNERS, count)), axis=1)


def _mean_absolute(differences: np.ndarray) -> np.ndarray:
    return np.abs(differences).mean(-1)


def _squared_error(y: np.ndarray, mean: np.ndarray) -> np.ndarray:
    return ((mean - y) ** 2).mean(-1)


def _absolute_error(y: np.ndarray, mean: np.ndarray) -> np.ndarray:
    return _mean_absolute(mean - y)


def _users_loss(
    loss: Callable[..., Any], classes: np.ndarray | None, target: np.ndarray, point: np.ndarray
) -> np.ndarray:
    if point.ndim == 3:
        return np.array([_users_loss(loss, classes, target, each) for each in point])
    if classes is not None:
        target = classes[target]
    elif target.shape[1] == 1:
        target, point = target[:, 0], point[:, 0]
    losses = np.asarray(loss(target, point), dtype=float)
    if losses.shape != (len(target),) or not np.isfinite(losses).all():
        raise ValueError("score(y, prediction) must return a finite loss for each row")
    return losses


_FOR_CLASSES: dict[str, Rule] = {
    "brier": PointRule("Brier score", functools.partial(scores.class_losses, "brier")),
    "log": PointRule("log score", functools.partial(scores.class_losses, "log")),
    "decision": PointRule("error rate", scores.Decision().losses),
}
_FOR_NUMBERS: dict[str, Rule] = {
    "squared_error": PointRule("squared error", _squared_error),
    "absolute_error": PointRule("absolute error", _absolute_error, "median"),
    "log": DensityRule("log score"),
    "crps": DistanceRule("CRPS", _mean_absolute),
    "energy": DistanceRule("energy score", scores.euclidean),
    "variogram": VariogramRule("variogram score"),
}


def rule_for(score: Any, data: Data) -> Rule:
    """The rule that a ``score`` argument means; None is the Brier score or the squared error."""
    if isinstance(score, scores.Decision):
        if data.classes is None:
            raise ValueError("score is a Decision, which needs a classifier")
        return PointRule("decision cost", score.losses)
    if callable(score):
        name = getattr(score, "__name__", "<lambda>").replace("<lambda>", "loss")
        return PointRule(name, functools.partial(_users_loss, score, data.classes))
    rules = _FOR_NUMBERS if data.classes is None else _FOR_CLASSES
    return rules[_checks.choice("score", next(iter(rules)) if score is None else score, rules)]
