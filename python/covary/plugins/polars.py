"""The ``.covary`` namespace of polars' expressions."""

import inspect
import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from covary import _checks
from covary._core import rank as kernel
from covary._input import read_ordinal_vector
from covary._input.tables import surely_finite
from covary._run import Job, RandomState, seed_from
from covary.measures.chatterjee import xi_or_nan
from covary.measures.ranks import POBS_TIES, RANK_TIES

Key = str | pl.Expr | list[str | pl.Expr]

_EXACT_TYPES = frozenset(
    [pl.Float64, pl.Float32, pl.Int8, pl.Int16, pl.Int32, pl.UInt8, pl.UInt16, pl.UInt32]
)
_JOB = Job()
_LISTS = pl.List(pl.Float64)
# Older versions of polars turn every empty list into a null.
_KEEPS_EMPTY = "empty_as_null" in inspect.signature(pl.Expr.explode).parameters


@pl.api.register_expr_namespace("covary")
class ExprNamespace:
    """``pl.col("a").covary``. Null and NaN are both missing, and give null.

    A seed is fixed when the expression is made, so running a query twice gives one result. The one
    exception is random ties with no ``random_state``, in groups that hold the very same values.
    """

    def __init__(self, expr: pl.Expr) -> None:
        self._expr = expr

    def rank(
        self, ties: str = "average", *, by: Key | None = None, random_state: RandomState = None
    ) -> pl.Expr:
        """`covary.rank` of the column, or of each group.

        ``by="g"`` gives what ``.over("g")`` does.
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

        def measure(pair: Sequence[pl.Series], **_: Any) -> float | None:
            value = xi_or_nan(_read(pair[0], unordered=True), _read(pair[1]), seed)
            return None if math.isnan(value) else value

        return pl.map_batches([self._expr, y], measure, pl.Float64, returns_scalar=True)

    def _ranks(self, ties: str, unit: bool, by: Key | None, random_state: RandomState) -> pl.Expr:
        seed = seed_from(random_state) if ties == "random" else 0
        ranker = _Ranker(ties, unit, seed, repeats=random_state is not None)
        if by is not None:
            key = by if isinstance(by, str | pl.Expr) else pl.struct(by)
            return pl.map_batches([self._expr, key], ranker.columns, pl.Float64)
        if not _KEEPS_EMPTY:
            return pl.map_batches([self._expr], ranker.columns, pl.Float64)
        # polars calls a function once for each group, unless it is elementwise. So each group
        # becomes one element, a list, and one call ranks them all.
        lists = pl.map_batches([self._expr.implode()], ranker.lists, _LISTS, is_elementwise=True)
        return lists.explode(empty_as_null=False)


@dataclass(frozen=True)
class _Ranker:
    """The functions that polars calls. They take its keywords, or it would call each twice."""

    ties: str
    unit: bool
    seed: int
    repeats: bool

    def columns(self, columns: Sequence[pl.Series], **_: Any) -> pl.Series:
        """The ranks of the first column, within the groups of the second if there is one."""
        return self._ranks(columns[0], _groups(columns[1]) if len(columns) > 1 else None)

    def lists(self, columns: Sequence[pl.Series], **_: Any) -> pl.Series:
        """The ranks within each list."""
        lists, name = columns[0], columns[0].name
        if len(lists) == 1:
            return pl.Series(name, [self._ranks(lists[0].alias(name))])
        sizes = lists.list.len().to_numpy().astype(np.uint32)
        if not sizes.any():
            return pl.Series(name, [[]] * len(lists), _LISTS)
        return _as_lists(self._ranks(lists.explode(empty_as_null=False), None, sizes), sizes)

    def _ranks(
        self, series: pl.Series, groups: np.ndarray | None = None, sizes: np.ndarray | None = None
    ) -> pl.Series:
        values = _read(series)[:, None]
        if self.ties != "random":
            ranks = kernel.ranks(_JOB, values, self.ties, self.unit, 0, groups, sizes)[:, 0]
        elif groups is not None:
            ranks = self._shuffled(values, self.seed ^ zlib.crc32(values.tobytes()), groups, None)
        else:
            ranks = self._shuffled_runs(values, sizes)
        return pl.Series(series.name, ranks, nan_to_null=not surely_finite(ranks))

    def _shuffled(self, values: np.ndarray, seed: int, groups: Any, sizes: Any) -> np.ndarray:
        return kernel.ranks(_JOB, values, "random", self.unit, seed, groups, sizes)[:, 0]

    def _shuffled_runs(self, values: np.ndarray, sizes: np.ndarray | None) -> np.ndarray:
        """polars hands over columns and groups in any order, so their values seed their shuffles.

        That leaves twins, groups of the same values, with nothing but chance to tell them apart.
        """
        if sizes is None:
            return self._shuffled(values, self.seed, None, np.array([len(values)], np.uint32))
        ranks, twins = self._shuffled(values, self.seed, None, sizes), _twins(values[:, 0], sizes)
        if twins.any() and self.repeats:
            _checks.warn(
                "with a random_state, groups that hold the same values get the same random ranks "
                "under over and agg: give the groups as by= to draw each afresh"
            )
        elif twins.any():
            rows, groups = twins.repeat(sizes), np.arange(float(len(sizes))).repeat(sizes)
            ranks[rows] = self._shuffled(values[rows], seed_from(None), groups[rows], None)
        return ranks


def _twins(values: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Whether each successive group has ties, and the same values as another."""
    lists = _as_lists(pl.Series(values, nan_to_null=True), sizes).list.drop_nulls()
    has_ties = lists.list.n_unique() < lists.list.len()
    return (has_ties & lists.to_frame().is_duplicated()).to_numpy()


def _as_lists(values: pl.Series, sizes: np.ndarray) -> pl.Series:
    """Cuts a series into successive lists of the given sizes."""
    numbers = pl.Series("list", np.arange(len(sizes), dtype=np.uint32).repeat(sizes)).set_sorted()
    frame = pl.DataFrame({"list": numbers, "values": values})
    lists = frame.group_by("list", maintain_order=True).agg("values")["values"].alias(values.name)
    if len(lists) == len(sizes):
        return lists
    # An empty list is none of the first.
    return lists.gather((np.cumsum(sizes > 0) - 1) * (sizes > 0)).list.head(
        pl.lit(pl.Series(sizes))
    )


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
