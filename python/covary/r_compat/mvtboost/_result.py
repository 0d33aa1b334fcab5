"""R's class ``mvtb``."""

import functools
from typing import Any

import numpy as np
import pandas as pd

from covary import _checks
from covary._input import Schema, read_numbers
from covary._input.columns import is_vector
from covary.boosting.fitting import Data, Settings
from covary.boosting.trees import BoostedTrees
from covary.effects import TreeSum
from covary.effects.grids import Grid
from covary.r_compat._result import RList


class Mvtb(RList):
    """A fit. Like R's, it keeps its data."""

    _schema: Schema
    _data: Data
    _settings: Settings
    _models: list[BoostedTrees]

    @functools.cached_property
    def covex(self) -> pd.DataFrame:
        """The covariance explained by all the trees, which version 0.3 kept in the fit."""
        from covary.r_compat.mvtboost._covex import explained

        return explained(self, self._data.X, self._data.Y, self._settings.n_trees).covex

    def _count(self, n_trees: Any) -> int:
        if n_trees is None:
            return min(count for count in self.best_trees.values() if count is not None)
        return _checks.integer("n_trees", n_trees, 0, self._settings.n_trees)

    def _read(self, Y: Any, X: Any) -> tuple[np.ndarray, np.ndarray]:
        values = self._schema.encode(as_table(X))
        return values, read_numbers(Y, "Y", len(values)).select(list(self.ynames), "Y")

    def _sum(self, outcome: int, n_trees: int) -> TreeSum:
        model = self._models[outcome]
        return TreeSum(model.ensemble, [self.ynames.iloc[outcome]], [model.start], [1.0], n_trees)

    def _grid(self, column: int, size: int = 100, X: np.ndarray | None = None) -> Grid:
        """Even steps over the range of ``X`` or of the training rows, or the levels found there."""
        values = self._data.X[self.s - 1, column] if X is None else X[:, column]
        observed = values[~np.isnan(values)]
        if not len(observed):
            points = np.array([np.nan])
        elif self._schema.levels[column] is None:
            points = np.linspace(observed.min(), observed.max(), size)
        else:
            points = np.unique(observed)
        return Grid.of_codes(self._schema, column, points)


def fitted(value: Any, name: str = "object") -> Mvtb:
    if not isinstance(value, Mvtb):
        raise TypeError(f"{name} must be a fit from mvtb, not a {type(value).__name__}")
    return value


def as_table(X: Any) -> Any:
    """As in R, a bare vector is one predictor."""
    return pd.Series(X) if isinstance(X, np.ndarray | list | tuple) and is_vector(X) else X
