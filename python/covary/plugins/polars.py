"""The ``.covary`` namespace of polars' expressions."""

import math
from collections.abc import Sequence

import numpy as np
import polars as pl

from covary import _checks
from covary._input import read_ordinal_vector
from covary._run import RandomState, seed_from
from covary.measures.chatterjee import xi_or_nan
from covary.measures.ranks import POBS_TIES, RANK_TIES, rank_values

Key = str | pl.Expr | list[str | pl.Expr]

_EXACT_TYPES = frozenset(
    [pl.Float64, pl.Float32, pl.Int8, pl.Int16, pl.Int32, pl.UInt8, pl.UInt16, pl.UInt32]
)


@pl.api.register_expr_namespace("covary")
class ExprNamespace:
    """``pl.col("a").covary``. Null and NaN are both missing, and give null.

    A seed is fixed when the expression is made, so running a query twice gives one result.
    """

    def __init__(self, expr: pl.Expr) -> None:
        self._expr = expr

    def rank(
        self, ties: str = "average", *, by: Key | None = None, random_state: RandomState = None
    ) -> pl.Expr:
        """`covary.rank` of the column, or of each group.

        ``by="g"`` gives what ``.over("g")`` does, in one call for all the groups.
        """
        return self._ranks(_checks.choice("ties", ties, RANK_TIES), False, by, random_state)

    def pobs(
        self, ties: str = "average", *, by: Key | None = None, random_state: RandomState = None
    ) -> pl.Expr:
        """`covary.pobs` of the column, or of each group; ``by`` is as for `rank`."""
        return self._ranks(_checks.choice("ties", ties, POBS_TIES), True, by, random_state)

    def xi(self, y: str | pl.Expr, *, random_state: RandomState = 0) -> pl.Expr:
        """How far ``y`` is a function of this column; null where `covary.xi` is undefined."""
        if not isinstance(y, str | pl.Expr):
            raise TypeError(f"y must be a column's name or an expression, not {type(y).__name__}")
        seed = seed_from(random_state)

        def measure(pair: Sequence[pl.Series]) -> float | None:
            value = xi_or_nan(_read(pair[0], unordered=True), _read(pair[1]), seed)
            return None if math.isnan(value) else value

        return pl.map_batches([self._expr, y], measure, pl.Float64, returns_scalar=True)

    def _ranks(self, ties: str, unit: bool, by: Key | None, random_state: RandomState) -> pl.Expr:
        seed = seed_from(random_state) if ties == "random" else None

        def ranks(columns: Sequence[pl.Series]) -> pl.Series:
            series = columns[0]
            groups = None if by is None else _groups(columns[1])
            values = rank_values(_read(series)[:, None], ties, unit, seed, 1, groups)[:, 0]
            complete = not len(values) or not math.isnan(values.max())
            return pl.Series(series.name, values, nan_to_null=not complete)

        keys = [] if by is None else [by if isinstance(by, str | pl.Expr) else pl.struct(by)]
        return pl.map_batches([self._expr, *keys], ranks, pl.Float64)


def _read(series: pl.Series, unordered: bool = False) -> np.ndarray:
    if type(series.dtype) in _EXACT_TYPES:
        return np.ascontiguousarray(series.to_numpy(), np.float64)
    return read_ordinal_vector(series, series.name or "the column", unordered)


def _groups(key: pl.Series) -> np.ndarray:
    """A number for each row's group. As in ``over``, the nulls are a group."""
    if key.dtype == pl.String:
        key = key.cast(pl.Categorical)
    key = key.to_physical()
    if not key.dtype.is_integer() or key.null_count():
        key = key.rank("dense").fill_null(0)
    return _read(key)
