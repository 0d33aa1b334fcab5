"""What the BART regressors share."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np

from covary import _checks
from covary._estimator import BayesianRegressor
from covary._input import read_numbers
from covary._posterior import Draws
from covary.bart.normal import NormalTrees, Training
from covary.bart.outcomes import Outcomes
from covary.bart.settings import Settings
from covary.sampler import Trees


@dataclass(kw_only=True, repr=False, eq=False)
class RegressionSettings(Settings):
    """The further parameters of the BART regressors.

    Attributes:
        n_variance_trees: If positive, a forest of so many trees scales the errors by row.
        binary: The outcomes that are 0 or 1, by name or position; True is all. Each is a probit.
        shares: The outcomes that are non-negative and sum to at most ``share_total``, as will
            every draw of them; True is all.
        share_total: 1 for proportions, 100 for percentages.
    """

    n_variance_trees: int = 0
    binary: Any = False
    shares: Any = False
    share_total: float = 1.0

    def _variance_trees(self, trees: Trees) -> Trees | None:
        count = _checks.integer("n_variance_trees", self.n_variance_trees, 0, 1_000_000)
        return dataclasses.replace(trees, n_trees=count) if count else None


class TreeRegressor(RegressionSettings, NormalTrees, BayesianRegressor):
    """Each method takes, by keyword, whatever ``fit`` took about the rows beside X and y."""

    def _read_outcomes(self, y: Any, sample_weight: Any, n_rows: int) -> tuple[Training, Outcomes]:
        training = Training.read(y, sample_weight, n_rows)
        kinds = self.binary, self.shares, self.share_total
        return training, Outcomes.learn(training.y, training.weights, *kinds)

    def _observed(self, y: Any, n_rows: int) -> np.ndarray:
        """(row, outcome), in the fit's order."""
        names = self.outcomes_.names
        return read_numbers(y, "y", n_rows, missing=len(names) > 1).select(names, "y")

    def predict(self, X: Any, **given: Any) -> np.ndarray:
        """The posterior mean, as (row,) or (row, outcome); a binary outcome's is a probability."""
        return self._predict(self._rows(X, **given))

    def log_likelihood(self, X: Any, y: Any, **given: Any) -> np.ndarray:
        """The log density of each row's observed outcomes, as (chain, draw, row)."""
        rows = self._rows(X, **given)
        return self._log_likelihood(rows, self._observed(y, len(rows["X"])))

    def error_sd_draws(self, X: Any, **given: Any) -> np.ndarray:
        """The sd of each row's normal error, as (chain, draw, row[, outcome])."""
        rows = self._rows(X, **given)
        _checks.fits_in_memory("the draws", len(rows["X"]), *self._draw_shape())
        sd = np.linalg.norm(self._error_root(), axis=2) * self._outcome_scale()
        return self._shaped(sd[:, None] * self._spread(rows) * np.ones((len(rows["X"]), 1)))

    @property
    def error_cov_(self) -> np.ndarray:
        """(chain, draw, outcome, outcome), for a row of weight 1.

        Under a variance forest it is the geometric mean over the training rows.
        """
        self._check_fitted()
        scale = self._outcome_scale()
        return self._by_chain(self._typical_cov() * scale[:, :, None] * scale[:, None, :])

    @property
    def outcome_names_(self) -> list[str]:
        return self.outcomes_.names

    def _mean_draws(self, X: Any, **given: Any) -> Draws:
        draws = self.predict_draws(X, noise=False, **given)
        outcomes = {} if self.outcomes_.is_vector else {"outcome": self.outcomes_.names}
        return Draws(draws, {"row": range(draws.shape[2]), **outcomes})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
