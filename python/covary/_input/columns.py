"""Any container as a list of columns, and any column as numbers or labels."""

import datetime
import decimal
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
_BAND = re.compile(r"(\d+(?:\.\d+)?)\s?-\s?(\d+(?:\.\d+)?)")
_FEW_LEVELS = 12
_NUMBERS = (numbers.Real, np.bool_, decimal.Decimal)
_ARRAYS = (np.ndarray, pd.DataFrame, pd.Series)


def as_frame(data: Any, name: str, ordered_enums: bool = False) -> tuple[pd.DataFrame, bool]:
    """The data as a pandas frame, and whether its columns came with names.

    polars' ``Enum`` holds plain categories as often as ordered ones, so the caller says which.
    """
    if isinstance(data, pd.DataFrame):
        return _own_types(data), has_names(data)
    if isinstance(data, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        series = without_arrow(pd.Series(data, copy=False))
        return series.to_frame(), series.name is not None
    if (wrapped := wrap_frame(data)) is not None:
        columns = {part.name: to_pandas(part, ordered_enums) for part in wrapped.iter_columns()}
        return pd.DataFrame(columns, copy=False), all(columns)
    # A sparse matrix in "dictionary of keys" form is a mapping too.
    is_plain = isinstance(data, Mapping | list | tuple) and not hasattr(data, "toarray")
    if is_plain or _is_record_array(data):
        if isinstance(data, list | tuple) and _is_ragged(data):
            raise ValueError(f"the rows of {name} differ in length")
        try:
            frame = pd.DataFrame(list(data) if isinstance(data, tuple) else data)
        except (TypeError, ValueError) as error:
            raise ValueError(f"{name} is not a table: {error}") from error
        return as_frame(frame, name)
    array = as_array(data, name)
    return pd.DataFrame(array, copy=False), False


def as_array(data: Any, name: str) -> np.ndarray:
    """The data as an array of one or two dimensions; masked cells become missing."""
    if type(data) is np.ndarray and data.ndim in (1, 2) and data.dtype.isnative:
        return data
    if (sparse := sys.modules.get("scipy.sparse")) and sparse.issparse(data):
        raise TypeError(f"{name} is a sparse matrix, but dense data is required: use .toarray()")
    if np.ma.is_masked(data):
        data = np.where(data.mask, np.nan if data.dtype.kind in "biuf" else None, data.data)
    array = np.asarray(data)
    if not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="))
    if array.ndim not in (1, 2):
        got = f"{array.ndim} dimensions" if array.ndim else f"a {type(data).__name__}"
        raise ValueError(f"{name} must be a table or a vector, but is {got}")
    return array


def is_vector(data: Any) -> bool:
    """Whether the data has one axis and not two."""
    if isinstance(data, _ARRAYS):
        return data.ndim == 1 and not _is_record_array(data)
    if isinstance(data, list | tuple):
        return not (data and (np.ndim(data[0]) or isinstance(data[0], Mapping)))
    if isinstance(data, Mapping) or hasattr(data, "collect") or hasattr(data, "columns"):
        return False
    return len(data.shape if hasattr(data, "shape") else np.asarray(data).shape) == 1


def has_names(frame: pd.DataFrame) -> bool:
    """Whether the columns' labels are other than pandas' default."""
    labels = frame.columns
    return isinstance(labels.dtype, pd.StringDtype) or not labels.equals(pd.RangeIndex(len(labels)))


def without_arrow(series: pd.Series) -> pd.Series:
    """The column, with pandas' own types for Arrow's categories and times."""
    if not _is_foreign(series.dtype):
        return series
    return pd.Series(
        series.array.__arrow_array__().to_pandas().array, series.index, name=series.name
    )


def _own_types(frame: pd.DataFrame) -> pd.DataFrame:
    for place, dtype in enumerate(frame.dtypes.to_numpy()):
        if _is_foreign(dtype):
            frame = frame.copy(deep=False)
            frame.isetitem(place, without_arrow(frame.iloc[:, place]).array)
    return frame


def _is_foreign(dtype: Any) -> bool:
    return isinstance(dtype, pd.ArrowDtype) and dtype.kind not in "biuf"


def _is_record_array(data: Any) -> bool:
    return isinstance(data, np.ndarray) and data.dtype.names is not None


def _is_ragged(rows: list[Any] | tuple[Any, ...]) -> bool:
    nested = (list, tuple, range, np.ndarray)
    if not any(issubclass(kind, nested) for kind in set(map(type, rows))):
        return False
    return len({len(row) if isinstance(row, nested) else None for row in rows}) > 1


def wrap_frame(data: Any) -> nw.DataFrame[Any] | None:
    """A table or column of polars, Arrow or the like, collected; None for other containers."""
    if isinstance(data, np.ndarray | list | tuple | Mapping | pd.Series | pd.Index):
        return None
    if (arrow := sys.modules.get("pyarrow")) and isinstance(data, arrow.RecordBatch):
        data = arrow.table(data)
    elif arrow and isinstance(data, arrow.Array):
        data = arrow.chunked_array([data])
    frame = nw.from_native(data, allow_series=True, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, nw.Series):
        frame = frame.to_frame()
    return frame if isinstance(frame, nw.DataFrame) else None


def to_pandas(series: nw.Series[Any], ordered_enums: bool) -> Any:
    dtype = series.dtype
    if isinstance(dtype, nw.Enum):
        return pd.Categorical(series.to_numpy(), list(dtype.categories), ordered_enums)
    if dtype == nw.Categorical:
        if series.implementation.is_pyarrow():
            return series.to_native().to_pandas().array
        return pd.Categorical(series.cast(nw.String).to_numpy())
    if dtype in (nw.Int128, nw.UInt128) or dtype.is_nested():
        return pd.Series(series.to_list(), dtype=object)
    if dtype.is_integer() and series.null_count():
        return pd.arrays.IntegerArray(series.fill_null(0).to_numpy(), series.is_null().to_numpy())
    return series.to_numpy()


def kind_of(series: pd.Series) -> Kind:
    if isinstance(series.dtype, pd.CategoricalDtype):
        return "ordered" if series.dtype.ordered else "category"
    if series.dtype.kind in "biuf":
        return "number"
    if series.dtype.kind == "c":
        raise ValueError("Complex data not supported")
    if isinstance(series.dtype, pd.StringDtype) and series.count():
        return "category"
    values = series.dropna().astype(object) if series.dtype.kind == "O" else series
    inferred = pd.api.types.infer_dtype(values)
    if inferred.startswith("mixed") and all(isinstance(value, _NUMBERS) for value in values):
        return "number"
    return _INFERRED.get(inferred, "category")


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
            positions, values = series.array.factorize()
        except TypeError as error:
            raise TypeError(
                f"each cell of {where} as an argument must be a string or a number: {error}"
            ) from error
        return cls([to_label(value) for value in values.tolist()], positions)

    def levels(self) -> list[Label]:
        """The labels in an order that depends on neither the container nor the rows' order."""
        present = {label for label in self.labels if label is not None}
        return sorted(present, key=lambda label: (isinstance(label, str), label))

    def encode(self, levels: list[Label]) -> tuple[np.ndarray, list[Label]]:
        """Each row's level number, NaN where missing or unknown; and the unknown labels."""
        known = dict(zip(levels, range(len(levels)), strict=True))
        lookup = np.array([known.get(label, np.nan) for label in [*self.labels, None]])  # type: ignore[arg-type]
        unknown = [label for label in self.labels if label is not None and label not in known]
        return lookup[self.positions], unknown

    def refuse_numeric_text(self, where: str) -> None:
        """Numbers or dates that were read as text would lose their order as categories."""
        levels = self.levels()
        numeric = [text for text in map(str, levels) if _NUMERIC_TEXT.fullmatch(text)]
        measured = len(numeric) > _FEW_LEVELS or not all(map(_is_code, numeric))
        if len(numeric) > max(2, 0.7 * len(levels)) and measured:
            stray = [level for level in levels if not _NUMERIC_TEXT.fullmatch(str(level))]
            raise ValueError(
                f"{where} holds numbers or dates as text, such as {numeric[-1]!r}"
                + (f", beside {stray[0]!r}" if stray else "")
                + ": convert it to numbers or dates or, if these are labels, to a categorical type"
            )


def _is_code(text: str) -> bool:
    """Whether text is a whole number, or a band such as "25-34": a few of those are labels."""
    band = _BAND.fullmatch(text)
    return text.isdigit() or (band is not None and float(band[1]) < float(band[2]))


def to_label(value: Any) -> Label | None:
    """A cell as a plain label. Space around text does not count, and blank text is missing."""
    if isinstance(value, str):
        return str(value).strip() or None
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real):
        return int(float(value)) if float(value).is_integer() else float(value)
    return str(value).strip() or None
