"""``scale`` and ``rank``."""

from typing import Any

import numpy as np
import pandas as pd

from covary import _checks
from covary._input import read_numbers, read_ordinal, read_ordinal_vector
from covary.measures.ranks import rank_values
from covary.r_compat._arguments import match_arg
from covary.r_compat._covariance import read_centre
from covary.r_compat._mirror import mirror
from covary.r_compat.base._draws import runif

TIES_METHODS = ("average", "first", "last", "random", "max", "min")


class Matrix(np.ndarray):
    """An array with R's attributes in ``attrs``, where a data frame keeps them too."""

    attrs: dict[str, Any]

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else np.asarray(array)


@mirror("base")
def scale(x: Any, center: Any = True, scale: Any = True) -> Any:
    """Centres each column, then divides it by its root mean square, with n - 1 as the divisor.

    A table with names gives a data frame, and anything else a matrix. Its ``attrs`` hold
    ``"scaled:center"`` and ``"scaled:scale"``. Missing values are left out of both.
    """
    table = read_numbers(x, "x", missing=True)
    values, attrs = np.array(table.values), {}
    present = True if np.isfinite(values).all() else ~np.isnan(values)
    counts = np.broadcast_to(
        len(values) if present is True else np.sum(present, 0), values.shape[1]
    )
    with np.errstate(invalid="ignore", divide="ignore"):
        if _is_wanted(center):
            given = _given(center, "center", len(counts))
            shift = values.sum(0, where=present) / counts if given is None else given
            values -= shift
            attrs["scaled:center"] = shift.tolist()
        if _is_wanted(scale):
            given = _given(scale, "scale", len(counts))
            spread = _root_mean_square(values, present, counts) if given is None else given
            if not spread.all():
                _checks.warn(f"column {table.names[spread.argmin()]!r} of x is divided by 0")
            values /= spread
            attrs["scaled:scale"] = spread.tolist()
    result: Any = values.view(Matrix)
    if table.named and not table.is_vector:
        index = x.index if isinstance(x, pd.DataFrame) else None
        result = pd.DataFrame(values, index, table.names, copy=False)
    result.attrs = attrs
    return result


def _is_wanted(step: Any) -> bool:
    return not isinstance(step, bool | np.bool_) or bool(step)


def _given(step: Any, name: str, size: int) -> np.ndarray | None:
    return None if isinstance(step, bool | np.bool_) else read_centre(step, name, size)


def _root_mean_square(values: np.ndarray, present: Any, counts: np.ndarray) -> np.ndarray:
    filled = values if present is True else np.where(present, values, 0)
    squares = np.vecdot(filled.T, filled.T)
    return np.where(counts > 0, np.sqrt(squares / np.maximum(counts - 1, 1)), np.nan)


@mirror("base")
def rank(x: Any, na_last: Any = True, ties_method: str = "average") -> Any:
    """The ranks of a vector, from 1. A Series keeps its labels.

    Missing values rank last, or first if ``na_last`` is False; ``"keep"`` leaves them missing, and
    NaN or ``pd.NA`` drops them.
    """
    ties = match_arg("ties_method", ties_method, TIES_METHODS)
    values = _ordinal(x)
    missing = np.isnan(values)
    is_flag = isinstance(na_last, bool | np.bool_)
    drops = not is_flag and na_last is not None and pd.isna(na_last) is True
    if not drops and not is_flag:
        _checks.choice("na_last", na_last, (True, False, "keep"))
    n_missing = np.count_nonzero(missing)
    ranks = _ranks(values[~missing] if n_missing else values, ties)
    if n_missing and not drops:
        ranks = _with_missing(ranks, missing, na_last)
    if isinstance(x, pd.Series):
        return pd.Series(ranks, x.index[~missing] if drops else x.index, name=x.name)
    return ranks


def _ordinal(x: Any) -> np.ndarray:
    if type(x) is np.ndarray and x.ndim == 1:
        return read_ordinal_vector(x, "x")
    if isinstance(getattr(x, "dtype", None), pd.CategoricalDtype):
        codes = pd.Categorical(x).codes
        return np.where(codes < 0, np.nan, codes)
    return read_ordinal(np.ravel(x) if np.isscalar(x) else x, "x").values.ravel(order="F")


def _ranks(values: np.ndarray, ties: str) -> np.ndarray:
    if ties == "random":
        shuffled = np.argsort(runif(len(values)), kind="stable")
        ranks = np.empty(len(values), np.int64)
        ranks[shuffled] = _ranks(values[shuffled], "first")
        return ranks
    found = rank_values(values[:, None], ties, False, None, 1)[:, 0]
    return found if ties == "average" else found.astype(np.int64)


def _with_missing(ranks: np.ndarray, missing: np.ndarray, na_last: Any) -> np.ndarray:
    if isinstance(na_last, str):
        result = np.full(len(missing), np.nan)
        result[~missing] = ranks
        return result
    result, n_missing = np.empty(len(missing), ranks.dtype), len(missing) - len(ranks)
    result[~missing] = ranks + (0 if na_last else n_missing)
    result[missing] = np.arange(1, n_missing + 1) + (len(ranks) if na_last else 0)
    return result
