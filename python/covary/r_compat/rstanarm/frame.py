"""The rows of a fit or of a prediction, as arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from covary._input import as_frame, read_numbers, read_vector
from covary._input.columns import Labelled
from covary.r_compat._arguments import positions
from covary.r_compat.rstanarm.formula import Design, Factor, Terms, is_factor, variables_of
from covary.r_compat.rstanarm.variables import evaluate


@dataclass(frozen=True)
class Response:
    """A formula's left side. ``levels`` is set where a binomial response is a factor."""

    name: str
    is_binomial: bool
    levels: Factor | None

    @classmethod
    def learn(cls, name: str, value: Any, is_binomial: bool) -> "Response":
        if not is_binomial or value.ndim == 2 or not is_factor(value):
            return cls(name, is_binomial, None)
        is_flag = pd.api.types.infer_dtype(value) == "boolean"
        factor = None if is_flag else Factor.learn(name, value, None)
        if factor and len(factor.levels) != 2:
            raise ValueError(f"a binomial {name} must have 2 levels, not {len(factor.levels)}")
        return cls(name, True, factor)

    def read(self, value: Any) -> tuple[np.ndarray, np.ndarray]:
        """Each row's outcome, and its number of trials."""
        if self.levels:
            return self.levels.codes(self.name, value).astype(float), np.ones(len(value))
        if not self.is_binomial or value.ndim == 1:
            y = read_vector(value, self.name)
            if self.is_binomial and not np.isin(y, (0, 1)).all():
                raise ValueError(f"{self.name} must be 0 or 1, or else cbind(successes, failures)")
            return y, np.ones(len(y))
        counts = read_numbers(value.to_numpy(float), self.name).values
        if (counts < 0).any() or (counts % 1).any():
            raise ValueError(f"{self.name} must hold counts")
        return counts[:, 0], counts.sum(1)


def read_data(data: Any, name: str) -> pd.DataFrame:
    if data is None:
        raise TypeError(f"{name} must be a table: Python has no formula environment to look in")
    frame = as_frame(data, name)[0]
    return frame if frame.columns.inferred_type == "string" else frame.rename(columns=str)


def along_rows(value: Any, name: str, data: pd.DataFrame) -> pd.Series:
    """An argument that R looks up in the data: a vector, or the text of a variable."""
    if isinstance(value, str):
        return evaluate(value, data, "data")
    return pd.Series(read_vector(value, name, len(data), missing=True), data.index)


def model_frame(
    terms: Terms, data: pd.DataFrame, extras: dict[str, Any], subset: Any, na_action: Any
) -> dict[str, Any]:
    """Every variable on the rows that are used, with ``(weights)`` and ``(offset)`` if given."""
    if na_action not in (None, "na.omit", "na.fail"):
        raise ValueError(f'na_action must be None, "na.omit" or "na.fail", not {na_action!r}')
    variables = variables_of([terms.response, *terms.predictors, *terms.offsets], data, "data")
    variables |= {f"({k})": along_rows(v, k, data) for k, v in extras.items() if v is not None}
    if isinstance(subset, str):
        subset = evaluate(subset, data, "data").fillna(False).to_numpy(bool)
    rows = np.arange(len(data)) if subset is None else positions("subset", subset, len(data))
    for name, value in variables.items():
        missing = _is_missing(name, value)[rows]
        if missing.any() and (na_action == "na.fail" or missing.all()):
            raise ValueError(f"{name} is missing in {missing.sum()} of the rows that are left")
        rows = rows[~missing]
    if len(rows) == 0:
        raise ValueError("data has no rows to fit")
    return {name: value.iloc[rows] for name, value in variables.items()}


def _is_missing(name: str, value: Any) -> np.ndarray:
    if value.ndim == 2 or not is_factor(value):
        return pd.isna(value.to_numpy()).reshape(len(value), value.ndim).any(axis=1)
    column = Labelled.of(value, name)
    return np.isnan(column.encode(column.levels())[0])


def total_offset(design: Design, variables: dict[str, Any], n_rows: int) -> np.ndarray:
    names = [name for name in [*design.terms.offsets, "(offset)"] if name in variables]
    return sum((read_vector(variables[name], name) for name in names), np.zeros(n_rows))
