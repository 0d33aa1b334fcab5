"""Draws in the form that ArviZ takes: ``InferenceData`` before its 1.0, and then a ``DataTree``."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

import covary
from covary import _checks
from covary._posterior import Draws


@dataclass(frozen=True)
class Observed:
    """Some rows' outcomes, and what a model makes of them.

    Attributes:
        index: The rows' labels.
        y: (row, ...), as numbers.
        log_likelihood: (chain, draw, row).
        predictive: Draws of new outcomes, as (chain, draw, row, ...).
        axes: The labels along the axes of ``y`` after the first.
    """

    index: pd.Index
    y: np.ndarray
    log_likelihood: np.ndarray
    predictive: np.ndarray | None = None
    axes: Mapping[str, Any] = field(default_factory=dict)


def wants_rows(X: Any, y: Any, given: Mapping[str, Any]) -> bool:
    """Checks, before any work, that ArviZ is installed and that the data are whole or absent."""
    _checks.optional("arviz", "arviz")
    if X is None and y is None and all(value is None for value in given.values()):
        return False
    if X is None or y is None:
        raise ValueError(f"{'X' if X is None else 'y'} is needed too, for the log-likelihood")
    return True


def index_of(data: Any, n_rows: int) -> pd.Index:
    return data.index if isinstance(data, pd.DataFrame | pd.Series) else pd.RangeIndex(n_rows)


def convert(unknowns: Mapping[str, Draws], observed: Observed | None = None) -> Any:
    """The posterior and, with ``observed``, the groups in which the outcomes are called "y"."""
    arviz, xarray = (_checks.optional(name, "arviz") for name in ("arviz", "xarray"))
    posterior = _dataset({name: draws for name, draws in unknowns.items() if draws.values.size})
    groups = {"posterior": posterior.copy(deep=True)}
    if observed is not None:
        rows: dict[str, Any] = {"row": observed.index}
        cells = rows | dict(observed.axes)
        groups["log_likelihood"] = _dataset({"y": Draws(observed.log_likelihood, rows)})
        groups["observed_data"] = _dataset({"y": Draws(observed.y.copy(), cells)}, leading=())
        if observed.predictive is not None:
            groups["posterior_predictive"] = _dataset({"y": Draws(observed.predictive, cells)})
    if arviz.__version__.startswith("0."):
        return arviz.InferenceData(**groups)
    return xarray.DataTree.from_dict(groups)


def _dataset(variables: Mapping[str, Draws], leading: tuple[str, ...] = ("chain", "draw")) -> Any:
    """Axes of one name are shared, unless their labels differ."""
    import xarray

    coords: dict[str, np.ndarray] = {}
    arrays = {}
    for name, draws in variables.items():
        coords |= dict(zip(leading, map(np.arange, draws.values.shape), strict=False))
        dims = list(leading)
        for axis, labels in draws.axes.items():
            values = _coordinate(labels)
            is_free = np.array_equal(coords.get(axis, values), values) and axis not in variables
            dims.append(axis if is_free else f"{name}_{axis}")
            coords[dims[-1]] = values
        arrays[name] = dims, draws.values
    source = {"inference_library": "covary", "inference_library_version": covary.__version__}
    return xarray.Dataset(arrays, coords, source)


def _coordinate(labels: Any) -> np.ndarray:
    """Labels that netCDF can store. Repeated ones cannot select, and become positions."""
    values = np.asarray(labels.to_flat_index() if isinstance(labels, pd.Index) else labels)
    if values.dtype.kind not in "iufM":
        values = np.array([str(label) for label in labels], dtype=str)
    return values if pd.Index(values).is_unique else np.arange(len(values))
