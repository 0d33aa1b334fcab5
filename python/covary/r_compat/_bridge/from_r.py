"""R objects as Python values."""

from typing import Any

import numpy as np
import pandas as pd

from covary.r_compat._bridge import session
from covary.r_compat._bridge.to_r import NA_INTEGER
from covary.r_compat._result import RList

_ATOMIC = ("LGLSXP", "INTSXP", "REALSXP", "STRSXP")


def from_r(value: Any) -> Any:
    """An R object as a Python value.

    ``NULL`` is None, a named list or an S4 object is an ``RList``, a factor is a categorical, and
    a vector of length 1 is a scalar. Vectors and matrices are numpy's or, if they have names,
    pandas'. ``NA`` is missing. Functions, environments and formulas stay rpy2's objects.
    """
    r = session.interface()
    if not isinstance(value, r.Sexp):
        raise TypeError(f"value must be an R object, not a {type(value).__name__}")
    kind, classes = value.typeof.name, set(session.run("class", value))
    if kind == "NILSXP":
        return None
    if "POSIXlt" in classes:
        return from_r(session.run("as.POSIXct", value))
    if "data.frame" in classes:
        return _frame(value)
    if kind == "S4SXP":
        return from_r(session.run("function(x) attributes(x)[methods::slotNames(x)]", value))
    if kind == "VECSXP":
        return _list(value)
    if kind not in _ATOMIC:
        return value
    if shape := _attribute(value, "dim"):
        return _array(value, shape)
    vector = _vector(value)
    if names := _attribute(value, "names"):
        return pd.Series(vector, index=names)
    if len(vector) == 1:
        return vector[0].item() if isinstance(vector[0], np.generic) else vector[0]
    return vector


def _attribute(value: Any, name: str) -> list[Any]:
    found = session.run("function(x, a) attr(x, a, exact = TRUE)", value, session.strings(name))
    return _plain(found)


def _plain(vector: Any) -> list[Any]:
    r = session.interface()
    if vector.typeof.name == "NILSXP":
        return []
    return [None if item is r.NA_Character else item for item in vector]


def _list(value: Any) -> Any:
    items, names = [from_r(item) for item in value], _attribute(value, "names")
    if not names:
        return items
    fields = RList()
    for number, (name, item) in enumerate(zip(names, items, strict=True), 1):
        fields[name if name and name not in fields else f"{name or ''}[[{number}]]"] = item
    return fields


def _frame(value: Any) -> pd.DataFrame:
    # A matrix column becomes several columns.
    flatten = """function(x) {
        if (!any(lengths(lapply(x, dim)) > 0)) return(x)
        columns <- lapply(x, function(v) {
            if (is.matrix(v)) unclass(v) else if (is.list(v) && !is.data.frame(v)) I(v) else v
        })
        do.call(data.frame, c(columns, list(check.names = FALSE, row.names = attr(x, "row.names"))))
    }"""
    value = session.run(flatten, value)
    rows = session.run('function(x) attr(x, "row.names")', value)
    index = pd.Index(_plain(rows)) if rows.typeof.name == "STRSXP" else pd.RangeIndex(len(rows))
    frame = pd.DataFrame(dict(enumerate(map(_vector, value))), index=index)
    return frame.set_axis(_attribute(value, "names"), axis=1)


def _array(value: Any, shape: list[int]) -> Any:
    array = np.asarray(_vector(value)).reshape(shape, order="F")
    if value.typeof.name == "LGLSXP" and array.dtype == object:
        array = np.where(pd.isna(array), np.nan, array).astype(float)
    labels: list[Any] = [_plain(axis) or None for axis in _attribute(value, "dimnames")]
    if not any(labels) or len(shape) > 2:
        return array
    return pd.Series(array, *labels) if len(shape) == 1 else pd.DataFrame(array, *labels)


def _vector(value: Any) -> Any:
    kind, classes = value.typeof.name, set(session.run("class", value))
    if kind == "VECSXP":
        return np.fromiter(map(from_r, value), object, len(value))
    if kind not in ("LGLSXP", "INTSXP", "REALSXP"):
        return np.array(_plain(value), dtype=object)
    if "integer64" in classes:
        whole = np.array(value.memoryview()).view(np.int64)
        return pd.arrays.IntegerArray(whole, whole == np.iinfo(np.int64).min)
    if "factor" in classes:
        return _factor(value, "ordered" in classes)
    if classes & {"Date", "POSIXct", "difftime"}:
        return _times(value, classes)
    numbers = np.array(value.memoryview()) if len(value) else np.empty(0)
    if kind == "REALSXP":
        return np.where(np.isnan(numbers), np.nan, numbers)
    missing = numbers == NA_INTEGER
    if kind == "LGLSXP":
        return pd.arrays.BooleanArray(numbers != 0, missing) if missing.any() else numbers != 0
    whole = numbers.astype(np.int64)
    return pd.arrays.IntegerArray(whole, missing) if missing.any() else whole


def _factor(value: Any, ordered: bool) -> pd.Categorical:
    value = session.run("function(x) factor(x, levels(x), exclude = NA)", value)
    codes = np.nan_to_num(_doubles(value), nan=0).astype(int) - 1
    return pd.Categorical.from_codes(codes, pd.Index(_attribute(value, "levels")), ordered)


def _doubles(value: Any) -> np.ndarray:
    return _vector(session.run("as.double", value))


def _times(value: Any, classes: set[str]) -> Any:
    if "difftime" in classes:
        seconds = _doubles(session.run('function(x) as.double(x, units = "secs")', value))
    else:
        seconds = _doubles(value) * (86_400 if "Date" in classes else 1)
    spans = np.round(seconds * 1e6).astype("timedelta64[us]")
    if "difftime" in classes:
        return pd.TimedeltaIndex(spans).array
    times = pd.DatetimeIndex(np.datetime64(0, "us") + spans)
    zone = [*_attribute(value, "tzone"), ""][0] or "UTC"
    return times.array if "Date" in classes else times.tz_localize("UTC").tz_convert(zone).array
