"""What the linear estimators share once they are fitted."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from covary import _checks
from covary._core import gibbs
from covary._estimator import BayesianRegressor, Estimator, Normals, Rows, row_blocks
from covary._input import read_numbers, read_weights
from covary._input.tables import surely_finite
from covary._posterior import Draws
from covary._run import Chains
from covary._saving import expect
from covary.linear import gaussian
from covary.linear.algebra import row_slices
from covary.linear.design import Scaling, Standardised, Training, centred_terms, term_names


class LinearModel(Estimator):
    """A model with one coefficient for each term of a table."""

    scaling_: Scaling

    @property
    def coef_names_(self) -> list[str]:
        """The terms: each numeric column, and ``name[level]`` for a category's later levels."""
        return term_names(self.schema_)

    def _check_saved(self) -> None:
        count = len(self.coef_names_)
        expect.numbers("the terms' centre", self.scaling_.centre, [count])
        expect.numbers("the terms' scale", self.scaling_.scale, [count], 0)

    def _terms(self, X: Any) -> np.ndarray:
        coded = self._encode(X)
        return centred_terms(self.schema_, coded, self.scaling_)

    def _plane(self, X: Any, level: Any, slopes: np.ndarray) -> np.ndarray:
        """At each row, the ``level`` plus the ``slopes``, ([outcome, ]term), times its terms."""
        coded = self.schema_.encode_unchecked(X, "X", type(self).__name__)
        if (
            slopes.ndim == 1
            and coded.flags.forc
            and coded.flags.aligned
            and not any(self.schema_.levels)
        ):
            heights = np.empty(len(coded))
            gibbs.plane(coded, level, self.scaling_.centre, np.ascontiguousarray(slopes), heights)
            if surely_finite(heights):
                return heights
        coded = self.schema_.refuse_infinite(coded, "X")
        blocks = row_slices(len(coded), slopes.shape[-1])
        terms = (centred_terms(self.schema_, coded[b], self.scaling_, b.start) for b in blocks)
        return np.concatenate([block @ slopes.T + level for block in terms])


class LinearPosterior(LinearModel):
    """Draws of a linear function.

    Attributes:
        coef_draws_: (chain, draw[, outcome], term), in the data's units.
        level_draws_: (chain, draw[, outcome]), the function's value at the terms' means.
    """

    coef_draws_: np.ndarray
    level_draws_: np.ndarray
    seed_: int

    def _keep(self, chains: Chains, data: Training, **draws: np.ndarray) -> None:
        shape = (chains.n_chains, chains.n_draws)
        fitted = {name: part.reshape(*shape, *part.shape[1:]) for name, part in draws.items()}
        self.__dict__.update(fitted, scaling_=data.scaling, seed_=chains.seed, schema_=data.schema)

    def _check_draws(self, *outcomes: int) -> None:
        _checks.integer("seed_", self.seed_, 0, 2**64 - 1)
        expect.that(self.level_draws_.ndim > 1 and self.level_draws_.size, "there are no draws")
        shape = (*self.level_draws_.shape[:2], *outcomes)
        expect.numbers("level_draws_", self.level_draws_, shape)
        expect.numbers("coef_draws_", self.coef_draws_, (*shape, len(self.scaling_.scale)))

    @property
    def coef_(self) -> np.ndarray:
        """The posterior mean of the coefficients, ([outcome, ]term)."""
        return self.coef_draws_.mean((0, 1))

    @property
    def intercept_draws_(self) -> np.ndarray:
        return self.level_draws_ - self.coef_draws_ @ self.scaling_.centre

    @property
    def intercept_(self) -> Any:
        return self.intercept_draws_.mean((0, 1))

    def _function(self, terms: np.ndarray) -> np.ndarray:
        """(chain, draw, row[, outcome])."""
        level = self.level_draws_
        values = self.coef_draws_.reshape(level.size, -1) @ terms.T
        values += level.reshape(-1, 1)
        return np.moveaxis(values.reshape(*level.shape, len(terms)), -1, 2)

    def _by_block(self, rows: Rows, compute: Callable[[Rows], np.ndarray], *rest: int) -> Any:
        """(chain, draw, row, *rest), filled a block of rows at a time."""
        shape = (*self.level_draws_.shape[:2], len(rows["X"]), *rest)
        _checks.fits_in_memory("the draws", *shape)
        result, start = np.empty(shape), 0
        for block in row_blocks(rows, self.level_draws_.size):
            result[:, :, start : start + len(block["X"])] = compute(block)
            start += len(block["X"])
        return result


class LinearRegressor(BayesianRegressor, LinearPosterior):
    """A linear function plus normal errors.

    Attributes:
        error_cov_: (chain, draw, outcome, outcome), for a row of weight 1.
        mean_weight_: The mean training weight, which a row to predict has by default.
        outcome_names_: The outcomes' names.
        mean_function_: ([outcome, ]1 + term), the means of the level and the coefficients.
    """

    error_cov_: np.ndarray
    mean_weight_: float
    outcome_names_: list[str]
    mean_function_: np.ndarray

    def _keep_regression(
        self,
        chains: Chains,
        data: Training,
        outcomes: "Outcomes",
        coefficients: np.ndarray,
        covariance: np.ndarray,
    ) -> None:
        """From standardised draws: (draw, outcome, intercept and terms), and the covariance."""
        scale = outcomes.scale
        slopes = data.unscaled(coefficients[..., 1:])
        slopes *= scale[:, None]
        level = outcomes.centre + scale * coefficients[..., 0]
        if outcomes.is_vector:
            slopes, level = slopes[:, 0], level[:, 0]
        covariance = covariance * np.outer(scale, scale) * data.mean_weight
        mean = np.concatenate([level.mean(0)[..., None], slopes.mean(0)], axis=-1)
        self._keep(chains, data, coef_draws_=slopes, level_draws_=level, error_cov_=covariance)
        self.outcome_names_, self.mean_function_ = outcomes.names, mean
        self.mean_weight_ = data.mean_weight

    def _check_saved(self) -> None:
        super()._check_saved()
        count = len(self.outcome_names_)
        outcomes = [] if count == 1 and self.level_draws_.ndim == 2 else [count]
        self._check_draws(*outcomes)
        *draws, n_terms = self.coef_draws_.shape
        shape = (*draws[:2], count, count)
        if 1e-50 < _checks.number("mean_weight_", self.mean_weight_, 0) < 1e50:
            expect.covariances("error_cov_", self.error_cov_, shape)
        else:
            # Such weights can take the covariance out of range, and leave the means sound.
            expect.numbers("error_cov_", self.error_cov_, shape, -np.inf, np.inf)
        expect.numbers("mean_function_", self.mean_function_, (*outcomes, 1 + n_terms))

    def predict(self, X: Any) -> np.ndarray:
        """The posterior mean, as (row[, outcome])."""
        self._check_fitted()
        return self._plane(X, self.mean_function_[..., 0], self.mean_function_[..., 1:])

    def log_likelihood(self, X: Any, y: Any, sample_weight: Any = None) -> np.ndarray:
        """The log density of each row's outcomes, as (chain, draw, row)."""
        rows = self._rows(X, sample_weight)
        rows["y"] = read_numbers(y, "y", len(rows["X"])).select(self.outcome_names_, "y")

        def compute(block: Rows) -> np.ndarray:
            mean = self._function(block["X"]).reshape(*self.error_cov_.shape[:2], *block["y"].shape)
            errors = (block["y"] - mean) / block["spread"]
            jacobian = errors.shape[-1] * np.log(block["spread"][:, 0])
            return gaussian.log_density(errors, self.error_cov_) - jacobian

        return self._by_block(rows, compute)

    def parameter_draws(self) -> dict[str, Draws]:
        self._check_fitted()
        names, sd = self.outcome_names_, np.sqrt(np.diagonal(self.error_cov_, axis1=2, axis2=3))
        outcomes = {"outcome": names} if self.level_draws_.ndim == 3 else {}
        draws = {
            "intercept": Draws(self.intercept_draws_, outcomes),
            "coef": Draws(self.coef_draws_, outcomes | {"term": self.coef_names_}),
            "sigma": Draws(sd.reshape(self.level_draws_.shape), outcomes),
        }
        if len(names) > 1:
            first, second = np.triu_indices(len(names), 1)
            correlation = self.error_cov_[..., first, second] / (sd[..., first] * sd[..., second])
            pairs = [f"{names[a]}, {names[b]}" for a, b in zip(first, second, strict=True)]
            draws["error_correlation"] = Draws(correlation, {"pair": pairs})
        return draws

    def _rows(self, X: Any, sample_weight: Any = None) -> Rows:
        terms = self._terms(X)
        weights = read_weights(sample_weight, len(terms))
        if weights is not None and not weights.all():
            raise ValueError("sample_weight must be positive for a row that is predicted")
        spread = (np.full(len(terms), self.mean_weight_) if weights is None else weights) ** -0.5
        return {"X": terms, "spread": spread[:, None]}

    def _draw_shape(self) -> tuple[int, ...]:
        return self.level_draws_.shape

    def _draws(self, rows: Rows, noise: bool, normals: Normals) -> np.ndarray:
        draws = self._function(rows["X"])
        if noise:
            root = np.linalg.cholesky(self.error_cov_)
            white = normals((*draws.shape[:3], math.prod(draws.shape[3:])))
            errors = white * root if root.shape[-1] == 1 else white @ root.mT
            errors *= rows["spread"]
            draws += errors.reshape(draws.shape)
        return draws


class Outcomes:
    """A regression's outcomes, standardised."""

    def __init__(self, y: Any, data: Training) -> None:
        numbers = read_numbers(y, "y", data.n_given)
        self.standard = Standardised(numbers.values[data.kept], data.weights)
        scaling = self.standard.scaling
        self.names, self.is_vector, self.centre = numbers.names, numbers.is_vector, scaling.centre
        # A constant outcome has no scale but its own rounding error.
        rounding = np.spacing(np.maximum(np.abs(scaling.centre), 1e-100))
        self.scale = np.where(scaling.scale > 0, scaling.scale, rounding)
