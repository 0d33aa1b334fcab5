"""The ``.covary`` namespace of polars' expressions."""

import functools
import inspect
import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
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
from covary.plugins._keyed import column_names, keyed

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

    A seed is fixed when the expression is made, so running a query twice gives one result. Random
    ties in groups of the very same values need a ``random_state`` for that.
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
            return ranker.by(self._expr, by if isinstance(by, str | pl.Expr) else pl.struct(by))
        build = functools.partial(ranker.within, self._expr)
        return keyed(build) if ties == "random" else build()


@dataclass(frozen=True)
class _Ranker:
    """Makes expressions. polars' callbacks take its keywords, or it would call each twice."""

    ties: str
    unit: bool
    seed: int
    repeats: bool
    # For the numbers of values and of groups in each batch without keys: whether it had twins.
    _batches: dict[tuple[int, int], bool] = field(default_factory=dict, compare=False)

    def by(self, values: pl.Expr, key: str | pl.Expr) -> pl.Expr:
        return pl.map_batches([values, key], self._columns, pl.Float64)

    def within(self, values: pl.Expr, keys: Sequence[str] = ()) -> pl.Expr:
        """Ranks within whatever groups the query has, which the columns ``keys`` may tell apart."""
        if not _KEEPS_EMPTY:
            return pl.map_batches([values], self._columns, pl.Float64)
        # polars calls a function once for each group, unless it is elementwise. So each group
        # becomes one element, a list, and one call ranks them all.
        inputs = [values, _row_numbers(values)] if self.ties == "random" else [values]
        if keys:
            inputs.append(pl.struct(pl.col(*keys).head(1)).hash())
        lists = [each.implode() for each in inputs]
        ranks = pl.map_batches(lists, self._lists, _LISTS, is_elementwise=True)
        return ranks.explode(empty_as_null=False)

    def _columns(self, columns: Sequence[pl.Series], **_: Any) -> pl.Series:
        """The ranks of the first column, within the groups of the second if there is one."""
        values = _read(columns[0])
        if len(columns) == 1:
            return self._ranks(columns[0].name, values, None, np.array([len(values)], np.uint32))
        return self._ranks(columns[0].name, values, _groups(columns[1]))

    def _lists(self, columns: Sequence[pl.Series], **_: Any) -> pl.Series:
        """The ranks within each list of the first column. The others are for `_salts`."""
        lists, name = columns[0], columns[0].name
        if len(lists) == 1 and self.ties != "random":
            return pl.Series(name, [self._ranks(name, _read(lists[0].alias(name)))])
        sizes = lists.list.len().to_numpy().astype(np.uint32)
        if not sizes.any():
            return pl.Series(name, [[]] * len(lists), _LISTS)
        values = _read(lists.explode(empty_as_null=False))
        salts = self._salts(values, sizes, *columns[1:]) if self.ties == "random" else None
        return _as_lists(self._ranks(name, values, None, sizes, salts), sizes)

    def _ranks(self, name: str, values: np.ndarray, groups: Any = None, *runs: Any) -> pl.Series:
        is_salted = self.ties == "random" and groups is not None
        seed = self.seed ^ zlib.crc32(values.tobytes()) if is_salted else self.seed
        ranks = kernel.ranks(_JOB, values[:, None], self.ties, self.unit, seed, groups, *runs)
        return pl.Series(name, ranks[:, 0], nan_to_null=not surely_finite(ranks))

    def _salts(
        self, values: np.ndarray, sizes: np.ndarray, rows: pl.Series, keys: pl.Series | None = None
    ) -> np.ndarray:
        """What seeds each group's shuffle beside its values, as groups come in any order.

        That is the hash of its keys, if they are known. Twins, which agree in both, differ by
        their first rows or, without a ``random_state``, by chance.
        """
        hashes = pl.Series(np.zeros(len(sizes), np.uint64)) if keys is None else keys.list.first()
        salts, twins = hashes.to_numpy().copy(), _twins(values, sizes, hashes)
        if keys is None and self.repeats and len(sizes) > 1:
            self._warn_if_dealt((len(values), len(sizes)), bool(twins.any()))
        if twins.any():
            starts = rows.list.first().to_numpy()[twins]
            seed = zlib.crc32(np.sort(starts).tobytes()) if self.repeats else None
            drawn = np.random.default_rng(seed).integers(2**64, size=len(starts), dtype=np.uint64)
            salts[np.flatnonzero(twins)[starts.argsort(kind="stable")]] ^= drawn
        return salts

    def _warn_if_dealt(self, batch: tuple[int, int], has_twins: bool) -> None:
        """First rows count within a batch, so they tell twins apart only if there is one batch."""
        self._batches[batch] = has_twins or self._batches.get(batch, False)
        if len(self._batches) > 1 and True in self._batches.values():
            _checks.warn(
                "these random ranks saw their groups in several batches, without the keys. If they "
                "are inside a function under a lazy over, groups that hold the same values may "
                "share a shuffle, and random_state does not repeat it: give the groups as by="
            )


def _row_numbers(values: pl.Expr) -> pl.Expr:
    """Each row's place in the frame: an elementwise function sees a plain column ungrouped."""

    def numbered(columns: Sequence[pl.Series], **_: Any) -> pl.Series:
        return pl.Series(np.arange(float(len(columns[0]))))

    column = pl.col(names[0]) if (names := column_names(values)) else values
    return pl.map_batches([column], numbered, pl.Float64, is_elementwise=True)


def _twins(values: np.ndarray, sizes: np.ndarray, hashes: pl.Series) -> np.ndarray:
    """Whether each successive group has ties, and the same values and hash as another."""
    if len(sizes) == 1:
        return np.zeros(1, bool)
    lists = _as_lists(pl.Series(values, nan_to_null=True), sizes).list.drop_nulls()
    has_ties = lists.list.n_unique() < lists.list.len()
    return (has_ties & pl.DataFrame({"values": lists, "hash": hashes}).is_duplicated()).to_numpy()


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
        # Categories of its own, or the codes would depend on what else is in memory.
        key = key.cast(pl.Categorical(pl.Categories.random()))
    key = key.to_physical()
    if not key.dtype.is_integer() or key.null_count():
        key = key.rank("dense").fill_null(0)
    return _read(key)
