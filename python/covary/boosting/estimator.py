"""The scikit-learn estimator."""

import functools
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import MultiOutputMixin

from covary import _checks, _plot
from covary._core import boost
from covary._estimator import Estimator
from covary._input import (
    Schema,
    read_numbers,
    read_table,
    read_weights,
    refuse_swamping,
    warn_if_reordered,
)
from covary._run import Job, RandomState, n_threads, seed_from
from covary._saving import expect
from covary._scoring import Regressor
from covary.boosting import trees
from covary.boosting.covariance import CovarianceExplained, pair_table
from covary.boosting.fitting import MAX_LEAVES, MAX_TREES, Data, Plan, Settings, fit_all
from covary.boosting.losses import Loss
from covary.effects import TreeEffects, TreeSum

_LOSSES = ("squared", "absolute", "quantile", "poisson", "logistic")
_MOST_LONE_LEVELS = 20
# Making a job costs a tenth of predicting one row.
_job = functools.cache(Job)


class MultiBoostRegressor(TreeEffects, MultiOutputMixin, Regressor, Estimator):
    """Gradient boosted trees for one outcome or several.

    Each outcome has its own trees. They share the rows, folds and bags, and one best number of
    trees, so that predictors can be compared across outcomes.

    Args:
        n_trees: The trees grown for each outcome.
        learning_rate: The share of each tree's fit that is added.
        max_leaves: The most leaves in a tree; 2 gives an additive model.
        min_samples_leaf: The fewest rows in a leaf, whatever their weights.
        max_bins: The most bins for a numeric predictor. None tries every split.
        subsample: The share of the training rows drawn, without replacement, for each tree.
        test_fraction: The share of the rows set aside at random, and never trained on.
        cv_folds: Above 1, the number of folds for cross-validation within the training rows.
        loss: "squared", "absolute", "quantile", "poisson" (counts) or "logistic" (0 and 1).
        quantile: The quantile that the "quantile" loss estimates.
        n_jobs: Threads for the folds and outcomes; -1 is every core.
        random_state: Seeds the test rows, folds and bags.
        progress: Show a bar once a fit has run for two seconds.

    Attributes:
        best_n_trees_: The count with the least cross-validated loss or, without folds, test loss;
            otherwise ``n_trees``. Each outcome's loss counts relative to its loss with no tree.
            Every method uses this count unless it is given another.
        train_loss_: The mean loss, with a row for each number of trees from 0 and a column for
            each outcome.
        test_loss_: The same on the test rows, or None.
        cv_loss_: The same across the folds, or None.
        test_rows_: The positions of the test rows.
        outcome_names_: The outcomes' names.
        models_: Each outcome's trees.
    """

    best_n_trees_: int
    models_: list[trees.BoostedTrees]
    loss_: Loss
    outcome_names_: list[str]
    outcome_is_vector_: bool
    train_loss_: pd.DataFrame | None
    test_loss_: pd.DataFrame | None
    cv_loss_: pd.DataFrame | None
    test_rows_: np.ndarray

    def __init__(
        self,
        n_trees: int = 500,
        *,
        learning_rate: float = 0.05,
        max_leaves: int = 4,
        min_samples_leaf: int = 10,
        max_bins: int | None = 255,
        subsample: float = 1.0,
        test_fraction: float = 0.0,
        cv_folds: int = 1,
        loss: str = "squared",
        quantile: float = 0.5,
        n_jobs: int | None = -1,
        random_state: RandomState = None,
        progress: bool = True,
    ) -> None:
        self.n_trees = n_trees
        self.learning_rate = learning_rate
        self.max_leaves = max_leaves
        self.min_samples_leaf = min_samples_leaf
        self.max_bins = max_bins
        self.subsample = subsample
        self.test_fraction = test_fraction
        self.cv_folds = cv_folds
        self.loss = loss
        self.quantile = quantile
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.progress = progress

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fits trees to each column of ``y``. A row of zero weight is left out of everything."""
        settings = self._settings()
        warn_if_reordered(X=X, y=y, sample_weight=sample_weight)
        schema, values = read_table(X)
        outcomes = read_numbers(y, "y", len(values))
        settings.loss.check(outcomes, "y")
        weights = read_weights(sample_weight, len(values))
        refuse_swamping(weights)
        rows = np.arange(len(values)) if weights is None else np.flatnonzero(weights)
        plans = self._plans(rows)
        data = Data(_without_identifiers(schema, values), schema.n_levels, outcomes.values, weights)
        main, *folds = fit_all(data, settings, plans, self.n_jobs, self.progress)

        cv_loss = None
        if folds:
            sizes = [
                len(p.held_out) if weights is None else weights[p.held_out].sum() for p in plans[1:]
            ]
            cv_loss = np.average(np.array([fold.held_out_loss for fold in folds]), 0, sizes)
        curves = [
            None
            if curve is None
            else pd.DataFrame(curve, columns=outcomes.names).rename_axis("n_trees")
            for curve in (main.train_loss, main.held_out_loss, cv_loss)
        ]
        judged = main.held_out_loss if cv_loss is None else cv_loss
        self.best_n_trees_ = settings.n_trees if judged is None else int(_pooled(judged).argmin())
        self.train_loss_, self.test_loss_, self.cv_loss_ = curves
        self.models_, self.loss_, self.test_rows_ = main.models, settings.loss, plans[0].held_out
        self.outcome_names_, self.outcome_is_vector_ = outcomes.names, outcomes.is_vector
        self.schema_ = schema
        return self

    def _check_saved(self) -> None:
        count = len(self.outcome_names_)
        expect.that(count == 1 if self.outcome_is_vector_ else count, f"there are {count} outcomes")
        sizes = [(model.ensemble.n_columns, model.ensemble.n_trees) for model in self.models_]
        n_trees = max((size[1] for size in sizes), default=0)
        expect.that(sizes == [(self.n_features_in_, n_trees)] * count, "models_ do not suit X, y")
        _checks.integer("best_n_trees_", self.best_n_trees_, 0, n_trees)
        _checks.choice("loss_", self.loss_.name, _LOSSES)
        for name in "train_loss_", "test_loss_", "cv_loss_":
            if (curve := getattr(self, name)) is not None:
                expect.numbers(name, curve.fillna(0.0), (1 + n_trees, count), -np.inf, np.inf)

    def _settings(self) -> Settings:
        name = _checks.choice("loss", self.loss, _LOSSES)
        level = _checks.number("quantile", self.quantile, 0, 1)
        if name != "quantile" and level != 0.5:
            raise ValueError(f'quantile={level:g} needs loss="quantile", but loss is {name!r}')
        return Settings(
            Loss(name, level),
            _checks.integer("n_trees", self.n_trees, 1, MAX_TREES),
            _checks.number("learning_rate", self.learning_rate, 0, 1, "(]"),
            _checks.integer("max_leaves", self.max_leaves, 2, MAX_LEAVES) - 1,
            _checks.integer("min_samples_leaf", self.min_samples_leaf, 1),
            _checks.number("subsample", self.subsample, 0, 1, "(]"),
            None if self.max_bins is None else _checks.integer("max_bins", self.max_bins, 2),
        )

    def _plans(self, rows: np.ndarray) -> list[Plan]:
        """The main fit, and then the folds."""
        seed = seed_from(self.random_state)
        share = _checks.number("test_fraction", self.test_fraction, 0, 1, "[)")
        n_folds = _checks.integer("cv_folds", self.cv_folds, 1)
        if share == 0 and n_folds == 1:
            return [Plan(rows, rows[:0], (seed, 0))]
        n_test = max(1, round(share * len(rows))) if share else 0
        if len(rows) - n_test < n_folds:
            raise ValueError(
                f"X has {len(rows)} sample(s), too few for test_fraction={share:g} "
                f"and cv_folds={n_folds}"
            )
        test, train = np.split(np.random.default_rng(seed).permutation(rows), [n_test])
        plans = [Plan(np.sort(train), np.sort(test), (seed, 0))]
        for fold in range(n_folds if n_folds > 1 else 0):
            inside = np.sort(np.delete(train, slice(fold, None, n_folds)))
            plans.append(Plan(inside, np.sort(train[fold::n_folds]), (seed, fold + 1), False))
        return plans

    def _counts(self, n_trees: Any) -> list[int]:
        self._check_fitted()
        return trees.tree_counts(n_trees, self.models_[0].ensemble.n_trees, self.best_n_trees_)

    def _count(self, n_trees: int | None) -> int:
        return self._counts(None if n_trees is None else _checks.integer("n_trees", n_trees))[0]

    def predict(self, X: Any, n_trees: Any = None) -> np.ndarray:
        """Predictions as (row[, outcome]); a list of tree counts adds a last axis, in its order."""
        counts = self._counts(n_trees)
        coded = self.schema_.encode_in_place(X, "X", type(self).__name__)
        scores = trees.scores(self.models_, coded, counts, _job(n_threads(self.n_jobs)))
        stages = 0 if n_trees is None or not np.ndim(n_trees) else slice(None)
        return self.loss_.unlink(scores[:, 0 if self.outcome_is_vector_ else slice(None), stages])

    def relative_influence(
        self, n_trees: int | None = None, scale: str = "outcome"
    ) -> pd.DataFrame:
        """The gains of each predictor's splits: a row a predictor, and a column an outcome.

        Args:
            n_trees: The trees to count.
            scale: "outcome" makes each column sum to 100, "total" the whole table, and "raw"
                leaves the falls in the sum of squares.
        """
        count, scale = (
            self._count(n_trees),
            _checks.choice("scale", scale, ("outcome", "total", "raw")),
        )
        gains = boost.influence(self.models_, count, scale).T
        return pd.DataFrame(gains, self.schema_.names, self.outcome_names_)

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each predictor's share of the influence, averaged over the outcomes."""
        self._check_fitted()
        return boost.importances(self.models_, self.best_n_trees_)

    def covariance_explained(
        self, X: Any, y: Any, n_trees: int | None = None
    ) -> CovarianceExplained:
        """Divides ``cov(y) - cov(y - predict(X))`` among the predictors, with nothing left over.

        The rows may be the training rows or new ones. With standardised outcomes, the entries
        are parts of correlations.
        """
        count = self._count(n_trees)
        values = self.schema_.encode_in_place(X, "X", type(self).__name__)
        if self.loss_.link:
            raise ValueError(
                f"covariance_explained needs trees that add up to y, not its {self.loss_.link}"
            )
        names = self.outcome_names_
        Y = read_numbers(y, "y", len(values)).select(names, "y")
        ensembles = [model.ensemble for model in self.models_]
        parts, _ = boost.covariance_explained(Job(), ensembles, count, values, Y)
        before = pair_table(np.atleast_2d(np.cov(Y.T))[None], ["covariance"], names)["covariance"]
        return CovarianceExplained(pair_table(parts, self.schema_.names, names), before, count)

    def _tree_sums(self) -> list[TreeSum]:
        link = self.loss_.link
        return [
            TreeSum(
                model.ensemble,
                [f"{link}({name})" if link else name],
                [model.start],
                [1.0],
                self.best_n_trees_,
            )
            for model, name in zip(self.models_, self.outcome_names_, strict=True)
        ]

    def plot(self, ax: Any = None) -> Any:
        """Draws the losses against the number of trees, and returns the axes."""
        self._check_fitted()
        ax = _plot.axes(ax)
        curves = {
            "training": self.train_loss_,
            "test": self.test_loss_,
            "cross-validation": self.cv_loss_,
        }
        for k, (label, curve) in enumerate(curves.items()):
            if curve is not None:
                losses = _pooled(curve.to_numpy())
                ax.plot(losses, _plot.LINES[k], color=_plot.COLOURS[k], label=label)
        ax.axvline(
            self.best_n_trees_, color="grey", linestyle=":", label=f"{self.best_n_trees_:,} trees"
        )
        ax.set(xlabel="number of trees", ylabel="loss, relative to no tree", ylim=(0, None))
        ax.legend()
        return ax


def _without_identifiers(schema: Schema, values: np.ndarray) -> np.ndarray:
    """Greedy splits on a label for each row would fit y outright, and leave nothing to learn."""
    for j, count in enumerate(schema.n_levels):
        if count > _MOST_LONE_LEVELS and count > np.count_nonzero(~np.isnan(values[:, j])) / 2:
            _checks.warn(
                f"column {schema.names[j]!r} of X has {count:,} levels, with under two rows for "
                "each, so it is taken for an identifier and is not used"
            )
            values = values.copy(order="K")
            values[:, j] = np.nan
    return values


def _pooled(losses: np.ndarray) -> np.ndarray:
    """The outcomes' losses, each relative to its loss with no tree, averaged."""
    return np.divide(losses, losses[0], out=np.ones_like(losses), where=losses[0] > 0).mean(axis=1)
