"""Any container as a list of columns, and any column as numbers or labels."""

import datetime
import numbers
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import narwhals as nw
import numpy as np
import pandas as pd

Kind = Literal["number", "time", "duration", "ordered", "category"]
Label = str | int | float | bool

_INFERRED: dict[str, Kind] = {
    **dict.fromkeys(["floating", "integer", "mixed-integer-float", "decimal"], "number"),
    **dict.fromkeys(["boolean", "empty"], "number"),
    **dict.fromkeys(["datetime64", "datetime", "date", "period"], "time"),
    **dict.fromkeys(["timedelta64", "timedelta", "time"], "duration"),
    "interval": "ordered",
}
_NUMERIC_TEXT = re.compile(r"[-+−(]?[$€£]?\s?[.,]?\d[\d\s.,'/:T-]*([eE][-+]?\d+)?\s?[%$€£)Z]?")
_FEW_LEVELS = 12


def as_frame(data: Any, name: str) -> tuple[pd.DataFrame, bool]:
    """The data as a pandas frame, and whether its columns came with names."""
    if isinstance(data, pd.DataFrame):
        return data, not data.columns.equals(pd.RangeIndex(data.shape[1]))
    if isinstance(data, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        series = pd.Series(data)
        return series.to_frame(), series.name is not None
    if (frame := _from_narwhals(data)) is not None:
        return frame, all(frame.columns)
    # A sparse matrix in "dictionary of keys" form is a mapping too.
    is_plain = isinstance(data, Mapping | list | tuple) and not hasattr(data, "toarray")
    if is_plain or _is_record_array(data):
        try:
            frame = pd.DataFrame(list(data) if isinstance(data, tuple) else data)
        except ValueError as error:
            raise ValueError(f"{name} is not a table: {error}") from error
        if isinstance(data, list | tuple) and _is_ragged(data):
            raise ValueError(f"the rows of {name} differ in length")
        return as_frame(frame, name)
    array = as_array(data, name)
    return pd.DataFrame(array, copy=False), False


def as_array(data: Any, name: str) -> np.ndarray:
    """The data as an array of one or two dimensions; masked cells become missing."""
    if (sparse := sys.modules.get("scipy.sparse")) and sparse.issparse(data):
        raise TypeError(f"{name} is a sparse matrix, but dense data is required: use .toarray()")
    if np.ma.is_masked(data):
        data = np.where(data.mask, np.nan if data.dtype.kind in "biuf" else None, data.data)
    array = np.asarray(data)
    if array.ndim not in (1, 2):
        got = f"{array.ndim} dimensions" if array.ndim else f"a {type(data).__name__}"
        raise ValueError(f"{name} must be a table or a vector, but is {got}")
    return array


def is_vector(data: Any) -> bool:
    """Whether the data has one axis and not two."""
    if isinstance(data, list | tuple):
        return not (data and (np.ndim(data[0]) or isinstance(data[0], Mapping)))
    if isinstance(data, Mapping) or _is_record_array(data):
        return False
    if hasattr(data, "columns") or hasattr(data, "collect"):
        return False
    return len(data.shape if hasattr(data, "shape") else np.asarray(data).shape) == 1


def _is_record_array(data: Any) -> bool:
    return isinstance(data, np.ndarray) and data.dtype.names is not None


def _is_ragged(rows: list[Any] | tuple[Any, ...]) -> bool:
    return len({len(row) for row in rows if isinstance(row, list | tuple | np.ndarray)}) > 1


def _from_narwhals(data: Any) -> pd.DataFrame | None:
    if isinstance(data, np.ndarray | list | tuple | Mapping):
        return None
    frame = nw.from_native(data, allow_series=True, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, nw.Series):
        frame = frame.to_frame()
    if not isinstance(frame, nw.DataFrame):
        return None
    return pd.DataFrame({name: _to_pandas(frame[name]) for name in frame.columns}, copy=False)


def _to_pandas(series: nw.Series[Any]) -> Any:
    if series.dtype in (nw.Categorical, nw.Enum):
        return pd.Categorical(series.cast(nw.String).to_numpy())
    if series.dtype.is_integer() and series.null_count():
        return pd.array(series.to_list())
    return series.to_numpy()


def kind_of(series: pd.Series) -> Kind:
    if isinstance(series.dtype, pd.CategoricalDtype):
        return "ordered" if series.dtype.ordered else "category"
    if series.dtype.kind in "biuf":
        return "number"
    if series.dtype.kind == "c":
        raise ValueError("Complex data not supported")
    values = series.dropna().astype(object) if series.dtype.kind == "O" else series
    return _INFERRED.get(pd.api.types.infer_dtype(values), "category")


def to_numbers(series: pd.Series, kind: Kind, where: str) -> np.ndarray:
    """A column of numbers, times or durations as float64; times are seconds since 1970, UTC."""
    try:
        if kind == "time":
            if isinstance(series.dtype, pd.PeriodDtype):
                series = series.dt.to_timestamp()
            times = pd.to_datetime(series, utc=True, format="ISO8601").dt.tz_localize(None)
            return (times.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "s")
        if kind == "duration":
            if series.dtype.kind == "O":
                series = series.map(lambda v: str(v) if isinstance(v, datetime.time) else v)
            return pd.to_timedelta(series).to_numpy() / np.timedelta64(1, "s")
        if series.dtype.kind not in "biuf":
            series = series.astype(object)
        return series.to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{where} must hold {kind}s: {error}") from error


@dataclass(frozen=True)
class Labelled:
    """A column as its distinct labels, and each row's position among them; -1 is missing."""

    labels: list[Label | None]
    positions: np.ndarray

    @classmethod
    def of(cls, series: pd.Series, where: str) -> "Labelled":
        try:
            positions, values = pd.factorize(series)
        except TypeError as error:
            raise TypeError(
                f"each cell of {where} as an argument must be a string or a number: {error}"
            ) from error
        return cls([to_label(value) for value in values], positions)

    def levels(self) -> list[Label]:
        """The labels in an order that depends on neither the container nor the rows' order."""
        present = {label for label in self.labels if label is not None}
        return sorted(present, key=lambda label: (isinstance(label, str), label))

    def encode(self, levels: list[Label]) -> tuple[np.ndarray, list[Label]]:
        """Each row's level number, NaN where missing or unknown; and the unknown labels."""
        known = {level: float(number) for number, level in enumerate(levels)}
        lookup = np.array([known.get(label, np.nan) for label in [*self.labels, None]])  # type: ignore[arg-type]
        unknown = [label for label in self.labels if label is not None and label not in known]
        return lookup[self.positions], unknown

    def refuse_numeric_text(self, where: str) -> None:
        """Numbers or dates that were read as text would lose their order as categories."""
        levels = self.levels()
        numeric = [text for text in map(str, levels) if _NUMERIC_TEXT.fullmatch(text)]
        measured = len(numeric) > _FEW_LEVELS or not all(map(str.isdigit, numeric))
        if len(numeric) > max(2, 0.7 * len(levels)) and measured:
            stray = [level for level in levels if not _NUMERIC_TEXT.fullmatch(str(level))]
            raise ValueError(
                f"{where} holds numbers or dates as text, such as {numeric[-1]!r}"
                + (f", beside {stray[0]!r}" if stray else "")
                + ": convert it to numbers or dates or, if these are labels, to a categorical type"
            )


def to_label(value: Any) -> Label | None:
    """A cell as a plain label. Space around text does not count, and blank text is missing."""
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real):
        return int(float(value)) if float(value).is_integer() else float(value)
    return str(value).strip() or None
