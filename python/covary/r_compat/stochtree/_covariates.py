"""Tables as stochtree codes them: numbers, then ordered factors, then indicator columns."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from covary import _checks
from covary._input import Schema, as_frame, read_table
from covary._input.columns import Label, Labelled, is_vector, kind_of, to_label
from covary.r_compat._mirror import mirror
from covary.r_compat._result import RList
from covary.r_compat.stochtree._document import Document
from covary.r_compat.stochtree._json import CppJson, document_of

_FACTORS = "ordered", "unordered"
_KINDS = "numeric", "ordered_cat", "unordered_cat"
MISSING = -1


def label_text(label: Label) -> str:
    """A label as R's ``as.character`` writes it."""
    if isinstance(label, bool):
        return str(label).upper()
    return f"{label:.15g}" if isinstance(label, float) else str(label)


def seen_levels(series: pd.Series, where: str) -> list[str]:
    """The levels that occur: in their declared order, or else sorted."""
    levels = Labelled.of(series, where).levels()
    if isinstance(series.dtype, pd.CategoricalDtype):
        order = {to_label(level): place for place, level in enumerate(series.cat.categories)}
        levels.sort(key=order.__getitem__)
    return list(dict.fromkeys(map(label_text, levels)))


def match_levels(
    series: pd.Series, levels: Sequence[str], where: str
) -> tuple[np.ndarray, list[str]]:
    """Each row's level from 0, or ``MISSING``; and the unseen labels, which are numbered on."""
    known: dict[Any, int] = {}
    for place, level in enumerate(levels):
        known.setdefault(level.strip(), place)
        with contextlib.suppress(ValueError):
            known.setdefault(float(level), place)  # R writes 100000 as 1e+05.
    known |= {level: place for place, level in enumerate(levels)}
    try:
        positions, cells = pd.factorize(series)
    except TypeError as error:
        raise TypeError(f"{where} must hold text or numbers: {error}") from error
    unseen: dict[str, int] = {}

    def place_of(cell: Any) -> int:
        if isinstance(cell, str) and cell in known:
            return known[cell]
        if (label := to_label(cell)) is None:
            return MISSING
        text = label_text(label)
        place = known.get(text, known.get(label))
        return unseen.setdefault(text, len(levels) + len(unseen)) if place is None else place

    return np.array([*map(place_of, cells), MISSING])[positions], list(unseen)


def warn_unseen(where: str, unseen: list[str], treatment: str) -> None:
    if unseen:
        listed = ", ".join(map(repr, unseen[:5])) + (", ..." if unseen[5:] else "")
        _checks.warn(f"{where} has unseen level {listed}, which {treatment}")


def names_of(metadata: Mapping[str, Any], kind: str) -> list[str]:
    return list(metadata.get(f"{kind}_vars", ()))


def column_names(metadata: Mapping[str, Any]) -> list[str]:
    """The names of the user's columns, in the user's order."""
    names = [name for kind in _KINDS for name in names_of(metadata, kind)]
    places = dict.fromkeys(np.asarray(metadata["original_var_indices"]).tolist())
    return [name for _, name in sorted(zip(places, names, strict=True))]


def _describe(names: list[str], levels: dict[str, dict[str, list[str]]]) -> RList:
    """``levels`` has those of each ordered factor, and those of each unordered one."""
    places = {name: place for place, name in enumerate(names, 1)}
    numeric = [name for name in names if not any(name in levels[kind] for kind in _FACTORS)]
    indicators = [name for name, found in levels["unordered"].items() for _ in [*found, None]]
    sources = [*numeric, *levels["ordered"], *indicators]
    metadata = RList(
        feature_types=(np.arange(len(sources)) >= len(numeric)).astype(int),
        original_var_indices=np.array([places[name] for name in sources]),
    )
    for kind, found in zip(_KINDS, [numeric, *levels.values()], strict=True):
        metadata[f"num_{kind}_vars"] = len(found)
        if found:
            metadata[f"{kind}_vars"] = list(found)
    for kind in _FACTORS:
        if levels[kind]:
            metadata[f"{kind}_unique_levels"] = levels[kind]
    return metadata


def _table(data: Any) -> Any:
    """As in R, a vector is one column."""
    if data is not None and is_vector(data) and isinstance(data, np.ndarray | list | tuple):
        return pd.DataFrame(data)
    return data


def _default_names(count: int) -> list[str]:
    return [f"x{number}" for number in range(1, count + 1)]


def learn(data: Any, name: str) -> tuple[np.ndarray, RList]:
    """The coded table, which may share memory with ``data``, and its metadata."""
    schema, values = read_table(data := _table(data), name)
    names = schema.names if schema.named else _default_names(len(schema.names))
    levels: dict[str, dict[str, list[str]]] = {kind: {} for kind in _FACTORS}
    if not any(found is not None for found in schema.levels):
        return values, _describe(names, levels)
    frame, _ = as_frame(data, name)
    for j, (kind, found) in enumerate(zip(schema.kinds, schema.levels, strict=True)):
        if kind == "ordered":
            levels["ordered"][names[j]] = list(dict.fromkeys(map(label_text, found or ())))
        elif kind == "category":
            levels["unordered"][names[j]] = seen_levels(frame.iloc[:, j], name)
    metadata = _describe(names, levels)
    return encode(frame, metadata, name), metadata


def encode(data: Any, metadata: Mapping[str, Any], name: str) -> np.ndarray:
    """A table in the training table's coding. Columns are matched by name if they have names."""
    names, data = column_names(metadata), _table(data)
    numeric = names_of(metadata, "numeric")
    if isinstance(data, np.ndarray) and data.dtype.kind in "biuf" and numeric == names:
        return Schema(names, False, ["number"] * len(names), [None] * len(names)).encode(data, name)
    columns = _columns(data, names, name)
    _checks.fits_in_memory(f"{name}, coded", len(columns[names[0]]), len(metadata["feature_types"]))
    out = np.zeros((len(columns[names[0]]), len(metadata["feature_types"])), order="F")
    if numeric:
        found = [kind_of(columns[column]) for column in numeric]
        kinds: Any = [kind if kind in ("time", "duration") else "number" for kind in found]
        table = pd.DataFrame({column: columns[column].array for column in numeric}, copy=False)
        out[:, : len(numeric)] = Schema(numeric, True, kinds, [None] * len(kinds)).encode(
            table, name
        )
    start = len(numeric)
    for kind in _FACTORS:
        for column in names_of(metadata, f"{kind}_cat"):
            levels, where = (
                metadata[f"{kind}_unique_levels"][column],
                f"column {column!r} of {name}",
            )
            codes, unseen = match_levels(columns[column], levels, where)
            warn_unseen(where, unseen, "is coded as one more level, as in R")
            missing, codes = codes == MISSING, codes.clip(max=len(levels))
            if kind == "ordered":
                out[:, start] = np.where(missing, np.nan, codes + 1)
            else:
                out[np.arange(len(out)), start + np.where(missing, len(levels), codes)] = 1
            start += 1 if kind == "ordered" else len(levels) + 1
    return out


def _columns(data: Any, names: list[str], name: str) -> dict[str, pd.Series]:
    frame, named = as_frame(data, name)
    given = [str(column) for column in frame.columns]
    if not named or (names == _default_names(len(names)) and not set(names) & set(given)):
        if len(given) != len(names):
            raise ValueError(f"{name} has {len(given)} columns, but the fit had {len(names)}")
        given = names
    columns = dict(zip(given, (series for _, series in frame.items()), strict=True))
    if absent := [column for column in names if column not in columns]:
        hint = _checks.suggest(absent[0], columns.keys() - set(names))
        raise ValueError(f"{name} lacks the fitted column {', '.join(map(repr, absent))}{hint}")
    if len(columns) < len(given) and any(given.count(column) > 1 for column in names):
        raise ValueError(f"{name} has more than one column of the same name")
    return columns


def missing_lowest(X: np.ndarray) -> np.ndarray:
    """For training: missing values in a bin of their own below the rest, so that they go left."""
    if not (missing := np.isnan(X)).any():
        return X
    X = X.copy(order="F")
    for j in np.flatnonzero(missing.any(axis=0)):
        seen = X[~missing[:, j], j]
        low, high = (seen.min(), seen.max()) if len(seen) else (0.0, 0.0)
        X[missing[:, j], j] = np.nextafter(low - (high / 50 - low / 50), -np.inf)
    return X


def name_fields(metadata: Mapping[str, Any]) -> dict[str, Any]:
    """The names and levels, which a model's JSON repeats at its top level."""
    fields: dict[str, Any] = {}
    for kind in _KINDS:
        fields[f"num_{kind}_vars"] = len(names := names_of(metadata, kind))
        if names:
            fields[f"{kind}_vars"] = names
    for key in (f"{kind}_unique_levels" for kind in _FACTORS):
        if key in metadata:
            fields[key] = {column: list(levels) for column, levels in metadata[key].items()}
    return fields


def read_metadata(document: Document) -> RList:
    numeric, *factors = (
        document.texts(f"{kind}_vars") if document.count(f"num_{kind}_vars") else []
        for kind in _KINDS
    )
    levels = {
        kind: {name: document.folder(f"{kind}_unique_levels").texts(name) for name in names}
        for kind, names in zip(_FACTORS, factors, strict=True)
    }
    names, sources = [*numeric, *factors[0], *factors[1]], document.integers("original_var_indices")
    places = list(dict.fromkeys(sources.tolist()))
    if names and len(set(names)) == len(names) and sorted(places) == [*range(1, len(names) + 1)]:
        metadata = _describe([name for _, name in sorted(zip(places, names, strict=True))], levels)
        if np.array_equal(metadata["original_var_indices"], sources):
            return metadata
    raise document.damaged("does not match the columns' names and levels", "original_var_indices")


@mirror("stochtree")
def preprocessTrainData(input_data: Any) -> RList:
    """The table as a numeric matrix, ``data``, and the ``metadata`` that codes others alike."""
    data, metadata = learn(input_data, "input_data")
    return RList(data=np.array(data), metadata=metadata)


@mirror("stochtree")
def preprocessPredictionData(input_data: Any, metadata: Mapping[str, Any]) -> np.ndarray:
    """A table coded as the training table was."""
    return np.array(encode(input_data, metadata, "input_data"))


@mirror("stochtree")
def savePreprocessorToJson(object: Mapping[str, Any]) -> CppJson:
    """The ``metadata`` of ``preprocessTrainData`` as a document."""
    saved = CppJson()
    saved.fields |= name_fields(object)
    for key in "feature_types", "original_var_indices":
        saved.add_vector(key, object[key])
    for kind in _FACTORS:
        for number, name in enumerate(names_of(object, f"{kind}_cat"), 1):
            saved.add_string(f"key_{number}", name, f"{kind}_unique_level_keys")
    return saved


@mirror("stochtree")
def savePreprocessorToJsonString(object: Mapping[str, Any]) -> str:
    """The ``metadata`` of ``preprocessTrainData`` as JSON text."""
    return savePreprocessorToJson(object).return_json_string()


@mirror("stochtree")
def createPreprocessorFromJson(json_object: CppJson) -> RList:
    """The ``metadata`` in a document."""
    return read_metadata(document_of(json_object))


@mirror("stochtree")
def createPreprocessorFromJsonString(json_string: str) -> RList:
    """The ``metadata`` in JSON text."""
    return read_metadata(Document.parse(json_string, "json_string"))
