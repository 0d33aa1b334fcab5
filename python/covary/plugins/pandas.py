"""The ``.covary`` accessor of pandas' series and frames, and of their groups."""

from typing import Any

import numpy as np
import pandas as pd
from pandas.api.typing import DataFrameGroupBy, SeriesGroupBy

from covary import _checks
from covary._run import RandomState, seed_from
from covary.measures import ranks
from covary.measures.chatterjee import read_pair, xi_or_nan
from covary.measures.matrix import DependenceMatrix, dependence


class GroupsAccessor:
    """``data.groupby(key).covary``, which ranks every group in one call."""

    def __init__(self, grouped: Any, data: Any = None) -> None:
        self._data = _selected(grouped) if data is None else data
        self._groups = _group_numbers(grouped)

    def rank(self, ties: str = "average", **options: Any) -> Any:
        """`covary.rank` within each group, with the index kept."""
        return ranks.rank(self._data, ties, by=self._groups, **options)

    def pobs(self, ties: str = "average", **options: Any) -> Any:
        """`covary.pobs` within each group."""
        return ranks.pobs(self._data, ties, by=self._groups, **options)


for _grouping in (SeriesGroupBy, DataFrameGroupBy):
    _grouping.covary = property(GroupsAccessor)  # type: ignore[union-attr, unused-ignore]


class _Accessor:
    def __init__(self, data: Any) -> None:
        self._data = data

    def rank(self, ties: str = "average", *, by: Any = None, **options: Any) -> Any:
        """`covary.rank`, with the index kept.

        ``by`` is whatever ``groupby`` takes. Columns that it names are left out of the result.
        """
        if by is None:
            return ranks.rank(self._data, ties, **options)
        return self._grouped(by).rank(ties, **options)

    def pobs(self, ties: str = "average", *, by: Any = None, **options: Any) -> Any:
        """`covary.pobs`, with the index kept; ``by`` is as for `rank`."""
        if by is None:
            return ranks.pobs(self._data, ties, **options)
        return self._grouped(by).pobs(ties, **options)

    def _grouped(self, by: Any) -> GroupsAccessor:
        grouped = self._data.groupby(by, sort=False, observed=True)
        if isinstance(data := grouped.obj, pd.DataFrame):
            keys = filter(pd.api.types.is_hashable, by if isinstance(by, list) else [by])
            return GroupsAccessor(
                grouped, data.drop(columns=[k for k in keys if k in data.columns])
            )
        return GroupsAccessor(grouped)


@pd.api.extensions.register_series_accessor("covary")
class SeriesAccessor(_Accessor):
    """``series.covary``."""

    def xi(self, y: Any, *, random_state: RandomState = 0) -> float:
        """How far ``y`` is a function of this series; NaN where `covary.xi` is undefined.

        As in ``Series.corr``, another series is matched by its index.
        """
        x = self._data
        if isinstance(y, pd.Series) and not x.index.equals(y.index):
            if not (x.index.is_unique or y.index.is_unique):
                raise ValueError("y cannot be matched by index, as both indexes repeat labels")
            x, y = x.align(y, join="inner")
        return _xi(x, y, random_state)


@pd.api.extensions.register_dataframe_accessor("covary")
class FrameAccessor(_Accessor):
    """``frame.covary``."""

    def xi(self, x: Any, y: Any, *, random_state: RandomState = 0) -> float:
        """How far column ``y`` is a function of column ``x``; NaN where that is undefined."""
        return _xi(self._column(x, "x"), self._column(y, "y"), random_state)

    def dependence(self, method: str = "xi", **options: Any) -> DependenceMatrix:
        """`covary.dependence` of the frame's columns."""
        return dependence(self._data, method, **options)

    def _column(self, label: Any, argument: str) -> pd.Series:
        if not pd.api.types.is_hashable(label):
            raise TypeError(f"{argument} must be a column's name, not a {type(label).__name__}")
        if label not in self._data.columns:
            hint = _checks.suggest(label, self._data.columns)
            raise ValueError(f"{argument} names {label!r}, which is not a column{hint}")
        return self._data[label]


def _selected(grouped: Any) -> Any:
    """The columns that a grouping's own methods act on."""
    if isinstance(data := grouped.obj, pd.Series):
        return data
    labels = grouped.shift(0).columns
    return data if labels.equals(data.columns) else data[labels.unique()]


def _group_numbers(grouped: Any) -> np.ndarray:
    """A number for each row's group, or NaN."""
    # `ngroup` ranks the codes of a categorical key, which takes longer than all the rest.
    codes = getattr(getattr(grouped, "_grouper", None), "ids", None)
    return grouped.ngroup().to_numpy(float) if codes is None else np.where(codes < 0, np.nan, codes)


def _xi(x: Any, y: Any, random_state: RandomState) -> float:
    value = xi_or_nan(*read_pair(x, y), seed_from(random_state))
    if value != value:
        _checks.warn("xi is undefined (NaN), as y does not vary on the rows that have both values")
    return value
