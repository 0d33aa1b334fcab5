"""What a sampler is fitted to."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from covary import _checks
from covary._input import Schema, read_numbers, read_table, read_vector


@dataclass
class Data:
    """Coded predictors, normal outcomes and weights.

    Attributes:
        schema: The predictors' columns; ``schema.encode`` codes new rows for a forest.
        X: (row, column), as ``schema`` codes it.
        y: (row, outcome). A model of classes alone has no outcome here.
        weights: Each row's positive precision, or None.
        max_bins: The most bins into which an ordered column is cut.
    """

    schema: Schema
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None = None
    max_bins: int = 255

    def __post_init__(self) -> None:
        self.max_bins = _checks.integer("max_bins", self.max_bins, 2)

    @classmethod
    def read(cls, X: Any, y: Any = None, weights: Any = None, max_bins: int = 255) -> "Data":
        """Reads any table, any vector or table of outcomes, and any vector of weights.

        They are copied, so later edits to them change nothing here.
        """
        schema, coded = read_table(X)
        outcomes = (
            np.empty((len(coded), 0)) if y is None else read_numbers(y, "y", len(coded)).values
        )
        weights = None if weights is None else read_vector(weights, "weights", len(coded)).copy()
        return cls(schema, coded.copy("F"), outcomes.copy("F"), weights, max_bins)

    @property
    def n_levels(self) -> list[int]:
        return self.schema.n_levels
