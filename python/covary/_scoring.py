"""scikit-learn's ``score``, with y read as ``fit`` reads it."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin

from covary._input import read_labels, read_numbers, read_weights


class Regressor(RegressorMixin):
    """For an estimator with ``predict`` and ``outcome_names_``."""

    def score(self, X: Any, y: Any, sample_weight: Any = None, **given: Any) -> float:
        """R², averaged over the outcomes, each on the rows where it is present."""
        from sklearn.metrics import r2_score

        predicted, names = self.predict(X, **given), self.outcome_names_
        fitted = predicted.reshape(-1, len(names))
        observed = read_numbers(y, "y", len(fitted), missing=len(names) > 1).select(names, "y")
        weights = read_weights(sample_weight, len(fitted))
        scores = [
            r2_score(
                values[seen], fit[seen], sample_weight=None if weights is None else weights[seen]
            )
            for values, fit in zip(observed.T, fitted.T, strict=True)
            if (seen := ~np.isnan(values)).any()
        ]
        if not scores:
            raise ValueError("y has no values to score")
        return float(np.mean(scores))


class Classifier(ClassifierMixin):
    """For an estimator with ``predict``."""

    def score(self, X: Any, y: Any, sample_weight: Any = None, **given: Any) -> float:
        """The share of rows whose most probable class is their own."""
        from sklearn.metrics import accuracy_score

        predicted = self.predict(X, **given)
        labels, numbers = read_labels(y, "y", len(predicted))
        return float(accuracy_score(labels[numbers], predicted, sample_weight=sample_weight))
