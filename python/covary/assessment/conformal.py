"""Split-conformal intervals around any regressor."""

import math
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, MetaEstimatorMixin, is_classifier
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from covary import _checks, _plot, _tables
from covary._run import RandomState, seed_from
from covary._scoring import Regressor
from covary.assessment.data import Data
from covary.assessment.folds import seed_for
from covary.assessment.models import Model, check_given, fit_copy

_TABLE_LEVELS = (0.5, 0.8, 0.9, 0.95, 0.99)


class ConformalRegressor(Regressor, MetaEstimatorMixin, BaseEstimator):
    """Intervals that cover at least as often as stated, for rows exchangeable with the fit's.

    Part of the rows fit the estimator, and the sizes of its errors on the rest set the width.

    Args:
        estimator: Any covary or scikit-learn regressor. Each outcome gets its own interval.
        calibration: The share of the rows that is held back.
        prefit: The estimator is fitted already, to other rows, so all rows calibrate it.
        random_state: Seeds the split, and the estimator if it has no seed.

    Attributes:
        estimator_: The fitted estimator.
        errors_: The held-back absolute errors, sorted, with a column for each outcome.
    """

    def __init__(
        self,
        estimator: Any,
        *,
        calibration: float = 0.25,
        prefit: bool = False,
        random_state: RandomState = 0,
    ):
        self.estimator = estimator
        self.calibration = calibration
        self.prefit = prefit
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.input_tags, tags.target_tags = inner.input_tags, inner.target_tags
        return tags

    def fit(self, X: Any, y: Any, **given: Any) -> "ConformalRegressor":
        """``given`` holds whatever else the estimator takes for each row."""
        weights = given.pop("sample_weight", None)
        data = Data.read(self.estimator, X, y, given, weights)
        check_given(self.estimator, data)
        if is_classifier(self.estimator):
            raise TypeError("estimator must be a regressor, but is a classifier")
        if data.weights is not None:
            data = data.take(np.flatnonzero(data.weights))
        if _checks.flag("prefit", self.prefit):
            model = Model(self.estimator)
        else:
            model, data = self._fit_on_part(data)
        data = data.complete()
        errors = np.sort(np.abs(data.target - model.point(data)), axis=0)
        table = pd.DataFrame(errors, columns=_tables.labels(data.outcomes), copy=False)
        # A model that was fitted beforehand predicts the outcomes in its own order.
        known = [str(name) for name in getattr(model.core, "outcome_names_", ())]
        self.errors_ = table[known] if sorted(known) == sorted(data.outcomes) else table
        self.estimator_ = model.estimator
        return self

    def _fit_on_part(self, data: Data) -> tuple[Model, Data]:
        held = math.ceil(_checks.number("calibration", self.calibration, 0, 1) * len(data))
        if held == len(data):
            raise ValueError(f"calibration leaves none of the {len(data)} sample(s) to fit to")
        seed = seed_for(seed_from(self.random_state))
        order = np.random.default_rng(seed).permutation(len(data))
        model = fit_copy(self.estimator, data.take(np.sort(order[held:])), seed)
        return model, data.take(order[:held])

    @property
    def n_features_in_(self) -> int:
        return int(self.estimator_.n_features_in_)

    @property
    def outcome_names_(self) -> list[str]:
        return list(self.errors_.columns)

    def predict(self, X: Any, **given: Any) -> np.ndarray:
        """The wrapped estimator's prediction, the middle of each interval."""
        check_is_fitted(self)
        return np.asarray(self.estimator_.predict(X, **given))

    def predict_interval(
        self, X: Any, level: float = 0.95, **given: Any
    ) -> tuple[np.ndarray, np.ndarray]:
        """(lower, upper), each of the shape of ``predict``."""
        middle, count = self.predict(X, **given), len(self.errors_)
        if (rank := self._rank(_checks.number("level", level, 0, 1))) > count:
            raise ValueError(
                f"level={level:g} needs {math.ceil(level / (1 - level) - 1e-9)} calibration rows, "
                f"but there are {count}"
            )
        half = self.errors_.to_numpy()[rank - 1]
        return middle - half, middle + half

    def _rank(self, level: float) -> int:
        return max(1, math.ceil(level * (len(self.errors_) + 1) - 1e-9))

    def summary(self) -> pd.DataFrame:
        """Each outcome's half-width at the usual levels, as far as the calibration rows reach."""
        check_is_fitted(self)
        levels = [level for level in _TABLE_LEVELS if self._rank(level) <= len(self.errors_)]
        rows = self.errors_.iloc[[self._rank(level) - 1 for level in levels]]
        return rows.set_axis(pd.Index(levels, name="level"))

    def plot(self, ax: Any = None) -> Any:
        """The half-width against the level. Returns the axes."""
        check_is_fitted(self)
        ax, count = _plot.axes(ax), len(self.errors_)
        ax.set_prop_cycle(color=_plot.COLOURS)
        for name, errors in self.errors_.items():
            ax.step(np.arange(1, count + 1) / (count + 1), errors, label=_plot.text(name))
        ax.set(xlabel="level", ylabel="half-width of the interval")
        ax.legend(title="outcome")
        return ax
