"""pandas' objects as a tag and plainer parts, and back."""

import datetime
import decimal
from typing import Any

import numpy as np
import pandas as pd


def take_apart(value: Any) -> tuple[str, list[Any]] | None:
    """None if the value is not one of pandas', or a date, time, decimal or bytes."""
    match value:
        case pd.DataFrame():
            return "frame", [[_cells(s) for _, s in value.items()], value.index, value.columns]
        case pd.Series():
            return "series", [_cells(value), value.index, value.name]
        case pd.MultiIndex():
            return "levels", [value.get_level_values(j) for j in range(value.nlevels)]
        case pd.Index():
            return "index", [_cells(value), value.name]
        case pd.Categorical():
            return "categorical", [value.codes, value.categories, value.ordered]
        case pd.arrays.DatetimeArray() if value.tz is not None:
            return "zoned", [value.tz_convert(None).to_numpy(), str(value.tz)]
        case pd.api.extensions.ExtensionArray():
            cells = np.array(value.astype(object))
            cells[np.asarray(value.isna())] = None
            return "typed", [cells, str(value.dtype)]
    return _take_apart_scalar(value)


def _take_apart_scalar(value: Any) -> tuple[str, list[Any]] | None:
    if value is pd.NA or value is pd.NaT:
        return "missing", ["NA" if value is pd.NA else "NaT"]
    match value:
        case pd.Interval():
            return "interval", [value.left, value.right, value.closed]
        case pd.Period():
            return "period", [value.ordinal, value.freqstr]
        case datetime.datetime() | datetime.timedelta():
            return "cell", [_cells(pd.Series([value]))]
        case datetime.date():
            return "date", [value.isoformat()]
        case datetime.time():
            return "time", [value.isoformat()]
        case decimal.Decimal():
            return "decimal", [str(value)]
        case bytes():
            return "bytes", [value.hex()]
    return None


def _cells(column: pd.Series | pd.Index) -> Any:
    return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array


def put_together(tag: str, parts: Any) -> Any:
    """The inverse of ``take_apart``."""
    match tag, parts:
        case "frame", [list(columns), pd.Index() as index, pd.Index() as names]:
            rows = pd.RangeIndex(len(index))
            frame = pd.DataFrame({j: _series(c, rows) for j, c in enumerate(columns)}, rows)
            return frame.set_axis(index).set_axis(names, axis=1)
        case "series", [cells, pd.Index() as index, name]:
            return _series(cells, index, name)
        case "levels", list(levels):
            return pd.MultiIndex.from_arrays(levels)
        case "index", [cells, name]:
            return pd.Index(cells, cells.dtype, name=name, tupleize_cols=False)
        case "categorical", [codes, categories, bool(ordered)]:
            return pd.Categorical.from_codes(codes, categories, ordered)
        case "zoned", [np.ndarray() as utc, str(zone)]:
            return pd.DatetimeIndex(utc, tz="UTC").tz_convert(zone).array
        case "typed", [np.ndarray() as cells, str(dtype)]:
            # Before pandas 3, "str" would turn a missing cell into the text "None".
            known: Any = pd.Index([""]).dtype if dtype == "str" else dtype
            return pd.array(cells, known)
    return _put_together_scalar(tag, parts)


def _put_together_scalar(tag: str, parts: Any) -> Any:
    match tag, parts:
        case "missing", ["NA" | "NaT" as name]:
            return getattr(pd, name)
        case "interval", [left, right, closed]:
            return pd.Interval(left, right, closed)
        case "period", [int(ordinal), str(frequency)]:
            return pd.Period(ordinal=ordinal, freq=frequency)
        case "cell", [cells]:
            return pd.Series(cells).item()
        case "date", [str(text)]:
            return datetime.date.fromisoformat(text)
        case "time", [str(text)]:
            return datetime.time.fromisoformat(text)
        case "decimal", [str(text)]:
            return decimal.Decimal(text)
        case "bytes", [str(text)]:
            return bytes.fromhex(text)
    raise ValueError(f"unreadable entry of type {tag[:40]!r}")


def _series(cells: Any, index: pd.Index, name: Any = None) -> pd.Series:
    return pd.Series(cells, index, cells.dtype, name)
