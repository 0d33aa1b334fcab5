"""A series' values, and the evenly spaced times that label them."""

from typing import Any

import numpy as np
import pandas as pd

from covary import _checks
from covary._input import read_vector


def read_series(data: Any, name: str = "y") -> tuple[np.ndarray, pd.Index]:
    """The values, with NaN at each gap, and their times: a pandas index, or else positions."""
    values = read_vector(data, name, missing=True)
    if not isinstance(data, (pd.Series, pd.DataFrame)):
        return values, pd.RangeIndex.from_range(range(len(values)))
    index = data.index
    if index.inferred_type == "date":
        index = pd.DatetimeIndex(index)
    if isinstance(index, pd.DatetimeIndex | pd.PeriodIndex | pd.TimedeltaIndex):
        if len(index) > 2 and _step(index) is None:
            raise ValueError(
                f"the times of {name} do not rise evenly. Sort them and mark each gap with NaN, "
                f"as {name}.sort_index().asfreq(...) does, or pass {name}.to_numpy() to take the "
                "rows as consecutive"
            )
    elif len(index) > 2 and _is_uneven(index):
        _checks.warn(
            f"the index of {name} does not rise evenly, but its rows are taken as consecutive. "
            f"Keep gaps as NaN rather than dropping them, or pass {name}.to_numpy()"
        )
    return values, index


def _is_uneven(index: pd.Index) -> bool:
    """Whether the labels are numbers, or dates as ISO text, that skip or run backwards."""
    if index.dtype.kind == "f":
        # Fractions of a year differ a little from month to month.
        steps = np.diff(index.to_numpy(float))
        return not (steps.min() > 0 and steps.max() < 1.5 * steps.min())
    if index.inferred_type == "string":
        times = pd.to_datetime(index, format="ISO8601", errors="coerce", utc=True)
        return not times.hasnans and _step(times) is None
    return index.dtype.kind in "iu" and _step(index) is None


def name_of(data: Any) -> str:
    name = getattr(data, "name", None)
    return "y" if name is None or name == "" else str(name)


def _step(index: pd.Index) -> Any:
    """What leads from each time to the next, or None if that varies."""
    if len(index) < 2 or not (index.is_monotonic_increasing and index.is_unique):
        return None
    if isinstance(index, pd.RangeIndex):
        return index.step
    if isinstance(index, pd.DatetimeIndex) and len(index) > 2:
        if frequency := index.freq or pd.DatetimeIndex(index, freq="infer").freq:
            return frequency
        # Such as the 15th of each month.
        months = np.unique(np.diff(index.year * 12 + index.month))
        if len(months) == 1 and months[0] > 0:
            return pd.DateOffset(months=int(months[0]))
        return None
    times = index.asi8 if isinstance(index, pd.PeriodIndex) else index.to_numpy()
    if times.dtype.kind not in "ium":
        return None
    steps = np.diff(times)
    return steps[0] if (steps == steps[0]).all() else None


def following(index: pd.Index, count: int) -> pd.Index:
    """The next ``count`` times, or positions where the labels cannot be continued."""
    if isinstance(index, pd.RangeIndex) and len(index) > 1 and (step := index.step) > 0:
        start = index.start + len(index) * step
        return pd.RangeIndex.from_range(range(start, start + count * step, step), index.name)
    if (step := _step(index)) is None:
        return pd.RangeIndex(len(index), len(index) + count)
    if isinstance(index, pd.DatetimeIndex):
        return pd.date_range(index[-1], periods=count + 1, freq=step, name=index.name)[1:]
    if isinstance(index, pd.PeriodIndex):
        ordinals = index[-1].ordinal + step * np.arange(1, count + 1)
        return pd.PeriodIndex.from_ordinals(ordinals, freq=index[-1].freq, name=index.name)
    return pd.Index(index.to_numpy()[-1] + step * np.arange(1, count + 1), name=index.name)


def plottable(index: pd.Index) -> Any:
    """The times as matplotlib can place them."""
    if isinstance(index, pd.PeriodIndex):
        return index.to_timestamp()
    return index if _step(index) is not None or index.dtype.kind == "f" else np.arange(len(index))
