"""Breiman and Friedman's (1997) curds and whey."""

from typing import Any, Self

import numpy as np

from covary._input import warn_if_reordered
from covary._saving import expect
from covary._scoring import Regressor
from covary.linear.algebra import compress, decompose
from covary.linear.base import LinearModel, Outcomes
from covary.linear.design import Training


class CurdsAndWheyRegressor(Regressor, LinearModel):
    """Least squares for several outcomes, shrunk along their canonical coordinates.

    Generalised cross-validation sets the shrinkage, so there is nothing to tune.

    Attributes:
        coef_: ([outcome, ]term).
        level_: ([outcome]), the prediction at the terms' means.
        canonical_correlations_: Between the predictors and the outcomes, largest first.
        shrinkage_: The factor, from 0 to 1, applied along each canonical coordinate.
        outcome_names_: The outcomes' names.
    """

    coef_: np.ndarray
    level_: np.ndarray | float
    canonical_correlations_: np.ndarray
    shrinkage_: np.ndarray
    outcome_names_: list[str]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fits the model. A row's weight is the precision of its errors."""
        warn_if_reordered(X=X, y=y, sample_weight=sample_weight)
        data = Training.read(X, sample_weight)
        outcomes = Outcomes(y, data)
        x, target = compress(data.standard, outcomes.standard, weights=data.weights)
        x_left, x_singular, x_right = _well_determined(x)
        y_left, y_singular, y_right = _well_determined(target)
        n_rows, rank = len(data.standard), len(x_singular)
        if n_rows - 1 <= rank < x.shape[1]:
            raise ValueError(
                f"X has {n_rows} samples, too few for least squares on {x.shape[1]} terms: "
                "use SpikeSlabRegressor or BayesianLinearRegression"
            )
        of_x, correlations, of_y = np.linalg.svd(x_left.T @ y_left, full_matrices=False)
        correlations = np.minimum(correlations, 1)
        shrinkage = _shrinkage(correlations**2, rank / n_rows)
        canonical = (of_x * (correlations * shrinkage)) @ of_y
        slopes = (x_right / x_singular) @ canonical @ (y_right * y_singular).T
        coef = data.unscaled(slopes.T) * outcomes.scale[:, None]
        self.coef_ = coef[0] if outcomes.is_vector else coef
        self.level_ = outcomes.centre[0] if outcomes.is_vector else outcomes.centre
        self.canonical_correlations_, self.shrinkage_ = correlations, shrinkage
        self.outcome_names_, self.scaling_, self.schema_ = outcomes.names, data.scaling, data.schema
        return self

    def _check_saved(self) -> None:
        super()._check_saved()
        count, rank = len(self.outcome_names_), self.shrinkage_.size
        outcomes = [] if count == 1 and self.coef_.ndim == 1 else [count]
        expect.numbers("level_", self.level_, outcomes)
        expect.numbers("coef_", self.coef_, (*outcomes, len(self.scaling_.scale)))
        expect.numbers("canonical_correlations_", self.canonical_correlations_, [rank], 0, 1)
        expect.numbers("shrinkage_", self.shrinkage_, [rank], 0)

    @property
    def intercept_(self) -> Any:
        return self.level_ - self.coef_ @ self.scaling_.centre

    def predict(self, X: Any) -> np.ndarray:
        """The predictions, as (row[, outcome])."""
        self._check_fitted()
        return self._plane(X, self.level_, self.coef_)


def _well_determined(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The decomposition, without the directions that cross-products cannot tell from zero."""
    left, singular, right = decompose(matrix)
    rank = np.count_nonzero(singular > 1e-6 * singular[:1])
    return left[:, :rank], singular[:rank], right[:, :rank]


def _shrinkage(squared: np.ndarray, ratio: float) -> np.ndarray:
    """From squared canonical correlations and the number of predictors for each row."""
    spread = (1 - ratio) ** 2 * squared + ratio**2 * (1 - squared)
    return np.maximum((1 - ratio) * (squared - ratio) / spread, 0)
