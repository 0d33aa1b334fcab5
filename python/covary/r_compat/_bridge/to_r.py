"""Python values as R objects. Nothing here passes through R's parser."""

import datetime
import os
from collections.abc import Mapping, Sequence
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from covary._input import as_frame
from covary._input.columns import is_vector, kind_of, to_numbers
from covary.r_compat._arguments import python_name
from covary.r_compat._bridge import session
from covary.r_compat._mirror import Arguments, Call, Mirror

NA_INTEGER = -(2**31)
_NA_REAL = np.array(0x7FF00000000007A2, np.uint64).view(np.float64)

# The call cites each argument by a symbol, so that R never deparses the data into a label.
_CALL = """function(f, name, values) {
    symbols <- sprintf("argument%d", seq_along(values))
    scope <- list2env(setNames(c(list(f), values), c(name, symbols)), parent = globalenv())
    # A model looks for its weights and offset in its formula's environment.
    for (s in symbols) if (inherits(scope[[s]], "formula")) environment(scope[[s]]) <- scope
    call <- as.call(c(as.name(name), setNames(lapply(symbols, as.name), names(values))))
    # rstanarm reads the name of the function three frames up, and fails if that has none.
    identity(eval(call, scope))
}"""


def to_r(value: Any) -> Any:
    """A Python value as an R object.

    None is ``NULL``, a dict is a named list, a table is a data frame, a categorical is a factor,
    an array keeps its shape, and whatever is missing is ``NA``.
    """
    r = session.interface()
    match value:
        case None:
            return r.NULL
        case r.Sexp():
            return value
        case Call():
            return _evaluate(value)
        case _ if hasattr(type(value), "_as_r"):
            return to_r(value._as_r())
        case _ if isinstance(spec := getattr(value, "mirror", None), Mirror):
            return session.function(spec.package, spec.name)
        case Mapping():
            return _list([value[key] for key in value], list(value))
        case os.PathLike():
            return to_r(os.fspath(value))
        case int() if not isinstance(value, bool):
            return _doubles(_exactly(np.array([value], dtype=object)))
        case _ if pd.api.types.is_scalar(value):
            return _vector(pd.Series([value]))
        case list() | tuple() | range():
            return _sequence(value)
        case np.ndarray() if value.dtype.names is None:
            return _array(value)
        case pd.Series() if value.index.inferred_type == "string":
            return _with(_vector(value), names=session.strings(*value.index))
    return _table(value)


def call_mirrored(spec: Mirror, named: Arguments, rest: Sequence[Any] = ()) -> Any:
    """Calls the R function that ``spec`` mirrors, with arguments that have Python's names."""
    function = session.function(spec.package, spec.name)
    formals = session.run("function(f) as.character(names(formals(args(f))))", function)
    r_names = {python_name(formal): formal for formal in formals} | dict(spec.r_names)
    if spec.check.r_arguments:
        named = spec.check.r_arguments(dict(named))
    # None also stands for a default that R computes, so R is left to apply its own.
    defaults = {key: one.default for key, one in spec.signature.parameters.items()}
    named = {k: v for k, v in named.items() if v is not None or defaults.get(k, 0) is not None}
    names = [r_names.get(key, key.rstrip("_").replace("_", ".")) for key in named]
    return _call(function, spec.name, [*named.values(), *rest], names + [""] * len(rest))


def _evaluate(call: Call) -> Any:
    if isinstance(call.function, str):
        package, _, name = call.function.rpartition("::")
        values, names = [*call.args, *call.kwargs.values()], [""] * len(call.args) + [*call.kwargs]
        return _call(session.function(package or "base", name), name, values, names)
    spec = mirror_of(call.function)
    return call_mirrored(spec, *spec.match(call.args, call.kwargs))


def mirror_of(function: Any) -> Mirror:
    if not isinstance(spec := getattr(function, "mirror", None), Mirror):
        name = getattr(function, "__name__", function)
        raise TypeError(f"function must be one of r_compat's mirrors of R, but {name!r} is not")
    return spec


def _call(function: Any, name: str, values: list[Any], names: list[str]) -> Any:
    return session.run(_CALL, function, session.strings(name), _list(values, names))


def _with(vector: Any, **attributes: Any) -> Any:
    setter = "function(x, more) `attributes<-`(x, c(attributes(x), more))"
    values = session.interface().ListSexpVector(list(attributes.values()))
    named = session.run("stats::setNames", values, session.strings(*attributes))
    return session.run(setter, vector, named)


def _list(values: Sequence[Any], names: Sequence[Any] | None = None) -> Any:
    items = session.interface().ListSexpVector([to_r(value) for value in values])
    return _with(items, names=session.strings(*map(str, names))) if names else items


def _sequence(values: Sequence[Any]) -> Any:
    """Scalars of one type are a vector, equal rows of numbers a matrix, and the rest a list."""
    if len(values) and all(map(pd.api.types.is_scalar, values)):
        series = pd.Series(values, dtype=object)
        if pd.api.types.infer_dtype(series.dropna()) not in ("mixed", "mixed-integer"):
            return _vector(series)
    elif len(values) and all(isinstance(row, list | tuple) for row in values):
        cells = [cell for row in values for cell in row]
        numeric = all(isinstance(cell, int | float | np.number) for cell in cells)
        if numeric and len({len(row) for row in values}) == 1:
            return _array(np.array(values))
    return _list(values)


def _array(array: np.ndarray) -> Any:
    series = pd.Series(np.ma.getdata(array).ravel(order="F"), copy=False)
    if np.ma.is_masked(array):
        series = series.astype(object).mask(np.ma.getmaskarray(array).ravel(order="F"))
    vector = _vector(series)
    return _with(vector, dim=_integers(np.array(array.shape))) if array.ndim > 1 else vector


def _table(value: Any) -> Any:
    pandas = isinstance(value, pd.DataFrame | pd.Index | pd.api.extensions.ExtensionArray)
    foreign = nw.from_native(value, allow_series=True, pass_through=True) is not value
    if not (pandas or foreign or hasattr(value, "__array__")):
        raise TypeError(f"a {type(value).__name__} cannot be sent to R")
    frame, _ = as_frame(value, "the value")
    if is_vector(value):
        return _vector(frame.iloc[:, 0])
    labelled = frame.index.inferred_type == "string" and frame.index.is_unique
    rows = session.strings(*frame.index) if labelled else _integers(np.arange(len(frame)) + 1)
    attributes = {
        "names": session.strings(*map(str, frame.columns)),
        "row.names": rows,
        "class": session.strings("data.frame"),
    }
    return _with(_list([_vector(series) for _, series in frame.items()]), **attributes)


def _vector(series: pd.Series) -> Any:
    kind = kind_of(series)
    if kind == "ordered" or isinstance(series.dtype, pd.CategoricalDtype):
        return _factor(pd.Categorical(series), ordered=kind == "ordered")
    if kind == "time":
        return _times(series)
    if kind == "duration":
        seconds = _doubles(to_numbers(series, kind, "the value"))
        return session.run('function(x) .difftime(x, "secs")', seconds)
    if kind == "number":
        return _numbers(series)
    r = session.interface()
    cells = zip(series, series.isna(), strict=True)
    return r.StrSexpVector([r.NA_Character if missing else str(cell) for cell, missing in cells])


def _numbers(series: pd.Series) -> Any:
    values = to_numbers(series, "number", "the value")
    kind = pd.api.types.infer_dtype(series.dropna() if series.dtype == object else series)
    if kind in ("boolean", "empty"):
        return session.run("as.logical", _integers(values))
    if kind == "integer" and (np.abs(values) >= 2**31).any():
        _exactly(series.dropna().to_numpy())
    elif kind == "integer":
        return _integers(values)
    return _doubles(values)


def _exactly(whole: np.ndarray) -> np.ndarray:
    for number in whole[(whole > 2**53) | (whole < -(2**53))]:
        if int(float(number)) != int(number):
            raise ValueError(f"R cannot hold the integer {number} exactly: send it as text")
    return whole.astype(float)


def _factor(values: pd.Categorical, ordered: bool) -> Any:
    codes = _integers(np.where(values.codes < 0, np.nan, values.codes + 1.0))
    classes = session.strings(*["ordered"] * ordered, "factor")
    return _with(codes, levels=session.strings(*map(str, values.categories)), **{"class": classes})


def _times(series: pd.Series) -> Any:
    seconds = to_numbers(series, "time", "the value")
    if series.dtype == object and all(type(day) is datetime.date for day in series.dropna()):
        return session.run(".Date", _doubles(seconds / 86_400))
    zone = getattr(getattr(series.dtype, "tz", None), "key", "UTC")
    return session.run(".POSIXct", _doubles(seconds), session.strings(zone))


def _doubles(values: np.ndarray) -> Any:
    filled = np.where(np.isnan(values), _NA_REAL, values)
    return session.interface().FloatSexpVector.from_memoryview(filled.data)


def _integers(values: np.ndarray) -> Any:
    filled = np.where(np.isnan(values), NA_INTEGER, values).astype(np.intc)
    return session.interface().IntSexpVector.from_memoryview(filled.data)
