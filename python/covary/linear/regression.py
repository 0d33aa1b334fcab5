"""Bayesian linear regression, of one outcome or several."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from covary import _checks
from covary._input import warn_if_reordered
from covary._run import Chains
from covary.linear import gaussian
from covary.linear.algebra import compress
from covary.linear.base import LinearRegressor, Outcomes
from covary.linear.design import Training, term_columns
from covary.linear.settings import ChainSettings

_INTERCEPT_SCALE = 2.5


@dataclass(kw_only=True, repr=False, eq=False)
class BayesianLinearRegression(ChainSettings, LinearRegressor):
    """Linear regression; with several outcomes, seemingly unrelated regression.

    It also takes the parameters of ``ChainSettings``.

    Attributes:
        prior_scale: The sd of each coefficient's normal prior, in sds of the outcome for each sd
            of the predictor.
        predictors: For some outcomes, by name or position, the columns of X that they use.
            An outcome that is not listed uses them all.
    """

    prior_scale: float = 2.5
    predictors: Mapping[str | int, Any] | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Samples the posterior. A row of weight w has error covariance ``error_cov_`` / w."""
        chains = Chains.of(self)
        prior_scale = _checks.number("prior_scale", self.prior_scale, 1e-8, 1e8, "[]")
        warn_if_reordered(X=X, y=y, sample_weight=sample_weight)
        data = Training.read(X, sample_weight, chains)
        outcomes = Outcomes(y, data)
        uses = self._uses(data, outcomes.names)
        scale = np.r_[_INTERCEPT_SCALE, np.full(data.standard.shape[1], prior_scale)]
        *terms, target = compress(data.ones, data.standard, outcomes.standard, weights=data.weights)
        x = np.hstack(terms)
        n_rows = len(data.standard)
        if (uses == uses[0]).all():
            scale *= uses[0]
            draws, covariance = gaussian.sample_shared(chains, x * scale, target, n_rows)
        else:
            draws, covariance = gaussian.sample_separate(chains, x * scale, target, n_rows, uses)
        draws *= scale
        self._keep_regression(chains, data, outcomes, draws, covariance)
        return self

    def _uses(self, data: Training, names: list[str]) -> np.ndarray:
        """Whether each outcome uses the intercept and each term that varies."""
        if not isinstance(self.predictors, Mapping | None):
            raise TypeError("predictors must be a dict from each outcome to its columns of X")
        uses = np.ones((len(names), 1 + data.standard.shape[1]), bool)
        sources = term_columns(data.schema)[data.scaling.scale > 0]
        for outcome, columns in (self.predictors or {}).items():
            if isinstance(outcome, str):
                outcome = names.index(_checks.choice("each key of predictors", outcome, names))
            listed = [columns] if isinstance(columns, str | int) else columns
            positions = [data.schema.position(column, "predictors") for column in listed]
            row = _checks.integer("each key of predictors", outcome, 0, len(names) - 1)
            uses[row, 1:] = np.isin(sources, positions)
        return uses
