"""The rows that a model is fitted to and judged on."""

import dataclasses
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import is_classifier

from covary._input import (
    as_frame,
    check_rows,
    read_labels,
    read_numbers,
    read_vector,
    read_weights,
    warn_if_reordered,
)
from covary._input.columns import is_vector
from covary.assessment.scores import positions

_BLOCK_ROWS = 512


@dataclass(frozen=True, eq=False)
class Data:
    """Predictors and outcomes in the forms that estimators take, and the outcomes as numbers.

    Attributes:
        X: A pandas table or series, a numpy array or a sparse matrix.
        y: The outcomes, for ``fit``.
        target: Each row's position in ``classes``, or else the outcomes as (row, outcome).
        classes: A classifier's labels; None for a regressor.
        outcomes: A regressor's outcomes' names.
        given: Further inputs with one value a row, by keyword.
        weights: The sample weights, if any.
    """

    X: Any
    y: Any
    target: np.ndarray
    classes: np.ndarray | None
    outcomes: list[str]
    given: dict[str, Any]
    weights: np.ndarray | None

    @classmethod
    def read(
        cls,
        estimator: Any,
        X: Any,
        y: Any,
        given: Mapping[str, Any] | None = None,
        sample_weight: Any = None,
        suffix: str = "",
    ) -> "Data":
        """``suffix`` ends the arguments' names in messages."""
        if isinstance(estimator, type) or not hasattr(estimator, "get_params"):
            kind = type(estimator).__name__
            raise TypeError(f"estimator must be a covary or scikit-learn estimator, not a {kind}")
        warn_if_reordered(**{"X": X, "y": y, "sample_weight": sample_weight, **(given or {})})
        X = _rows(X, "X" + suffix)
        if not (n_rows := X.shape[0]):
            raise ValueError(f"X{suffix} has no rows")
        extras = {name: _rows(value, name) for name, value in (given or {}).items()}
        for name, value in extras.items():
            check_rows(name, value.shape[0], n_rows)
            extras[name] = _in_step(value, X)
        weights = read_weights(sample_weight, n_rows)
        if is_classifier(estimator):
            classes, codes = read_labels(y, "y" + suffix, n_rows)
            y = _in_step(_labels(y, classes, codes), X)
            return cls(X, y, codes, classes, [], extras, weights)
        numbers = read_numbers(y, "y" + suffix, n_rows, missing=True)
        values = numbers.values
        if np.isnan(values).any(1).all():
            raise ValueError(f"y{suffix} contains NaN in every row, which leaves none to score")
        if values.shape[1] == 1:
            y = read_vector(values, "y" + suffix).copy()
        else:
            y = pd.DataFrame(values, columns=numbers.names) if numbers.named else values.copy()
        return cls(X, _in_step(y, X), values, None, numbers.names, extras, weights)

    def __len__(self) -> int:
        return len(self.target)

    @property
    def index(self) -> pd.Index:
        has_labels = isinstance(self.X, pd.DataFrame | pd.Series)
        return self.X.index if has_labels else pd.RangeIndex(len(self))

    @property
    def shares(self) -> np.ndarray:
        """Each row's part in a mean."""
        weights = np.ones(len(self)) if self.weights is None else self.weights
        return weights / weights.sum()

    @property
    def scorable(self) -> np.ndarray:
        """Which rows have every outcome. A joint model learns from the others too."""
        return ~np.isnan(self.target.reshape(len(self), len(self.outcomes) or 1)).any(1)

    def complete(self) -> "Data":
        return self if (rows := self.scorable).all() else self.take(np.flatnonzero(rows))

    def coded_as(self, other: "Data") -> "Data":
        """These rows with another set's classes, or with its outcomes' order."""
        if other.classes is not None:
            return self.with_classes(other.classes)
        if self.outcomes == other.outcomes or sorted(self.outcomes) != sorted(other.outcomes):
            return self
        y = self.y[other.outcomes]
        return dataclasses.replace(self, y=y, target=y.to_numpy(), outcomes=other.outcomes)

    def with_classes(self, known: np.ndarray) -> "Data":
        """These rows numbered by a model's classes, some of which they may not hold."""
        assert self.classes is not None
        codes = positions(self.classes, known, "the training data")[self.target]
        return dataclasses.replace(self, target=codes, classes=known)

    def take(self, rows: np.ndarray | slice) -> "Data":
        def part(value: Any) -> Any:
            if type(value) is np.ndarray and value.flags.c_contiguous and type(rows) is np.ndarray:
                # Several times as fast as indexing, for short rows.
                return value.take(rows, axis=0)
            return None if value is None else getattr(value, "iloc", value)[rows]

        return dataclasses.replace(
            self,
            X=part(self.X),
            y=part(self.y),
            target=part(self.target),
            given={name: part(value) for name, value in self.given.items()},
            weights=part(self.weights),
        )

    def blocks(self) -> Iterator["Data"]:
        """A few rows at a time, so that their draws take bounded memory."""
        if len(self) <= _BLOCK_ROWS:
            return iter([self])
        starts = range(0, len(self), _BLOCK_ROWS)
        return (self.take(slice(start, start + _BLOCK_ROWS)) for start in starts)


def _rows(data: Any, name: str) -> Any:
    """A container whose rows can be selected; its cells are left for the estimator to read."""
    if data is None:
        raise ValueError(f"{name} is needed, but is None")
    if isinstance(data, pd.DataFrame | pd.Series) or (
        isinstance(data, np.ndarray) and data.ndim and not data.dtype.names
    ):
        return data
    if sparse.issparse(data):
        return data.tocsr()
    frame, _ = as_frame(data, name)
    return frame.iloc[:, 0] if is_vector(data) and frame.shape[1] == 1 else frame


def _in_step(data: Any, X: Any) -> Any:
    """With X's index, so that no fit doubts again that their rows match."""
    tables = pd.DataFrame | pd.Series
    return data.set_axis(X.index) if isinstance(data, tables) and isinstance(X, tables) else data


def _labels(y: Any, classes: np.ndarray, codes: np.ndarray) -> Any:
    """A declared order of the classes is passed on."""
    dtype = getattr(y, "dtype", None)
    return pd.Series(y) if getattr(dtype, "ordered", False) else classes[codes]
