"""The covariance between outcomes that each predictor explains."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from covary import _checks
from covary._result import TableResult
from covary.boosting.clustering import clustered, heat_map

_METHODS = ("single", "complete", "average", "weighted", "centroid", "median", "ward")


def pair_table(matrices: np.ndarray, predictors: list[str], outcomes: list[str]) -> pd.DataFrame:
    """Symmetric (predictor, outcome, outcome) matrices, with a row for each pair of outcomes."""
    columns, rows = np.triu_indices(len(outcomes))
    pairs = [f"{outcomes[i]}-{outcomes[j]}" for i, j in zip(rows, columns, strict=True)]
    return pd.DataFrame(matrices[:, rows, columns].T, pairs, predictors)


@dataclass(frozen=True, repr=False, eq=False)
class CovarianceExplained(TableResult):
    """The fall from the outcomes' covariance to the residuals', divided among the predictors.

    Attributes:
        table: A row for each pair of outcomes, and a column for each predictor.
        covariance: For each pair, the outcomes' covariance before any tree.
        n_trees: The number of trees for each outcome.
    """

    table: pd.DataFrame
    covariance: pd.Series
    n_trees: int

    @property
    def total(self) -> pd.Series:
        """For each pair, the outcomes' covariance less the residuals'."""
        return self.table.sum(axis=1).rename("explained")

    def cluster(self, method: str = "ward", metric: str = "euclidean") -> "CovarianceExplained":
        """The same result with like predictors side by side, and like pairs.

        Args:
            method: The linkage, as in ``scipy.cluster.hierarchy.linkage``.
            metric: The distance, as in ``scipy.spatial.distance.pdist``.
        """
        from scipy.cluster.hierarchy import linkage

        _checks.choice("method", method, _METHODS)
        table = clustered(self.table, lambda points: linkage(points, method, metric))
        return replace(self, table=table, covariance=self.covariance[table.index])

    def plot(self, ax: Any = None) -> Any:
        """Draws a heat map, and returns its axes."""
        values = self.table.to_numpy()
        digits = int(2 - np.ceil(np.log10(np.abs(values).max() or 1.0)))
        style = f"z.{max(digits, 0)}f" if -3 <= digits <= 4 else ".0e"
        ax = heat_map(self.table, values, "covariance explained", lambda v: format(v, style), ax)
        ax.set(xlabel="predictor", ylabel="pair of outcomes")
        return ax

    def _heading(self) -> str:
        return f"Covariance explained by each predictor, after {self.n_trees:,} trees"

    def _shown(self) -> pd.DataFrame:
        sums = {"(explained)": self.total, "(covariance)": self.covariance}
        return pd.concat([self.table.T, pd.DataFrame(sums).T])
