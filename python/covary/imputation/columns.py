"""Which of a table's columns an imputation fills, and which only inform it."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from covary import _checks
from covary._input import Schema
from covary._input.columns import kind_of
from covary._input.schema import learn_column
from covary._input.tables import Table

# A complete category informs the imputation if it has at most so many levels, and enough rows.
_MOST_LEVELS = 30
_ROWS_PER_LEVEL = 5
_MOST_SLOWNESS = 50
# Each sweep factorises a matrix of this order, and more for the patterns.
_MOST_COLUMNS = 500


@dataclass
class Columns:
    """A table's columns by their part in the model, each under its position.

    Attributes:
        modelled: Columns that vary, as numbers, NaN where missing.
        constant: Columns with one observed value, likewise.
        indicators: Of the levels of complete categories that are not modelled.
    """

    modelled: dict[int, np.ndarray] = field(default_factory=dict)
    constant: dict[int, np.ndarray] = field(default_factory=dict)
    indicators: list[np.ndarray] = field(default_factory=list)

    @classmethod
    def read(cls, table: Table, names: list[str], chosen: Any, by_rank: bool) -> "Columns":
        columns = cls()
        for j in range(len(names)) if chosen is None else _positions(chosen, names):
            where = f"column {names[j]!r} of table"
            problem = columns._add(j, table.column(j), where, by_rank)
            if len(columns.modelled) + len(columns.indicators) > _MOST_COLUMNS:
                raise ValueError(
                    f"table has too many columns and indicators to model, as the limit is "
                    f"{_MOST_COLUMNS}: choose some with columns="
                )
            if problem and chosen is not None:
                raise ValueError(problem)
            if problem:
                _checks.warn(f"{problem}; it is returned as it came")
        if not columns.modelled:
            raise ValueError("table has no column that varies and that this method can model")
        return columns

    def _add(self, j: int, series: pd.Series, where: str, by_rank: bool) -> str | None:
        """Gives a column its part. If it seems to have gaps that will remain, returns why."""
        kind = kind_of(series)
        try:
            _, levels, values = learn_column(series, where)
        except (TypeError, ValueError) as error:
            if kind == "number":
                raise
            return str(error)
        values = values.copy()
        observed = values.compress(~np.isnan(values))
        _check(observed, len(values), where)
        is_flag = kind == "number" and pd.api.types.infer_dtype(series) == "boolean"
        is_rankable = is_flag or kind == "ordered" or (levels is not None and len(levels) <= 2)
        if not by_rank and len(observed) < len(values) and _exceeds_floats(series, observed):
            return f'{where} holds integers too large for floats: use method="copula"'
        if (kind == "number" and not is_flag) or (by_rank and is_rankable):
            (self.modelled if np.ptp(observed) > 0 else self.constant)[j] = values
        elif len(observed) < len(values):
            able = 'only method="copula" fills' if is_rankable else "neither method fills"
            return f"{where} has missing cells, but is of a kind that {able}"
        elif is_flag or levels is not None:
            present = np.unique(values)
            if len(present) <= min(_MOST_LEVELS, len(values) / _ROWS_PER_LEVEL):
                self.indicators += [(values == level).astype(float) for level in present[1:]]
        return None

    def slowness(self) -> int:
        """The least thinning that the emptiest column needs.

        A sweep forgets at least as slowly as the share of a column that is observed.
        """
        observed = min(np.mean(~np.isnan(values)) for values in self.modelled.values())
        return min(math.ceil(0.2 / observed), _MOST_SLOWNESS)

    def standardised(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The modelled columns and then the indicators, standardised; their means; their sds."""
        parts = [*self.modelled.values(), *self.indicators]
        values = np.empty((len(parts[0]), len(parts)), order="F")
        centre, scale = np.empty((2, len(parts)))
        for j, column in enumerate(parts):
            centre[j], scale[j] = _standardise(column, values[:, j])
        return values, centre, scale

    def ranked(self) -> np.ndarray:
        """The modelled columns as they are, and then the indicators, standardised."""
        parts = [*self.modelled.values(), *self.indicators]
        values = np.array(parts).T
        for j in range(len(self.modelled), len(parts)):
            _standardise(parts[j], values[:, j])
        return values


def _standardise(column: np.ndarray, out: np.ndarray) -> tuple[float, float]:
    observed = column.compress(~np.isnan(column))
    centre, reach = observed.mean(), np.ptp(observed)
    observed -= centre
    observed /= reach
    scale = reach * math.sqrt(np.square(observed, out=observed).mean())
    np.divide(np.subtract(column, centre, out=out), scale, out=out)
    return centre, scale


def _exceeds_floats(series: pd.Series, observed: np.ndarray) -> bool:
    return pd.api.types.infer_dtype(series) == "integer" and np.abs(observed).max() >= 2**53


def _check(observed: np.ndarray, n_rows: int, where: str) -> None:
    if len(observed) < min(2, n_rows):
        found = "has only one observed cell" if len(observed) else "is empty"
        raise ValueError(f"{where} {found}, so it cannot be imputed: leave it out with columns=")
    if np.isinf(observed).any():
        raise ValueError(f"{where} holds an infinite value")


def _positions(chosen: Any, names: list[str]) -> list[int]:
    schema = Schema(names, True, [], [])
    listed = [chosen] if isinstance(chosen, str | int) else chosen
    return sorted({schema.position(column, "columns") for column in listed})
