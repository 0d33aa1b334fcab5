"""R's XICOR package."""

import math
from typing import Any

import numpy as np
import pandas as pd

from covary import _checks
from covary._input import as_frame, check_rows, read_ordinal, read_ordinal_vector
from covary._input.columns import is_vector, kind_of
from covary.measures.chatterjee import upper_tail, xi, xi_or_nan, xi_test
from covary.measures.ranks import rank_values
from covary.r_compat import base
from covary.r_compat._mirror import Check, mirror
from covary.r_compat._result import RList

__all__ = ["xicor"]


# R finds its p-value as one minus a probability.
@mirror("XICOR", check=Check(absolute=1e-15))
def xicor(
    x: Any,
    y: Any = None,
    pvalue: bool = False,
    ties: bool = True,
    method: str = "asymptotic",
    nperm: int = 1000,
    factor: bool = False,
) -> Any:
    """Chatterjee's xi of two vectors, or of each pair of a matrix's columns.

    Ties in ``x`` are broken by R's own draws, so after ``base.set_seed`` the result is R's.

    Args:
        x: A vector, or without ``y`` a matrix.
        y: A vector.
        pvalue: Whether to return the list of ``xi``, ``sd`` and ``pval``.
        ties: With False, the test uses the variance 2 / (5n) of a continuous ``y``.
        method: "asymptotic" or "permutation".
        nperm: The number of permutations.
        factor: Whether text and factors are allowed. They count in the order of their levels.
    """
    _checks.flag("ties", ties)
    _checks.flag("factor", factor)
    _checks.choice("method", method, ("asymptotic", "permutation"))
    if y is None:
        if is_vector(x):
            raise ValueError("supply both x and y, or a matrix-like x")
        if _checks.flag("pvalue", pvalue):
            raise ValueError("pvalue is not available for a matrix: supply both x and y")
        return _matrix(_admit(x, "x", factor))
    first = read_ordinal_vector(_admit(x, "x", factor), "x")
    second = read_ordinal_vector(_admit(y, "y", factor), "y")
    check_rows("y", len(second), len(first))
    first, second = _untie(first, second)
    if not _checks.flag("pvalue", pvalue):
        return xi(first, second)
    test = xi_test(first, second, n_jobs=1)
    if method == "permutation":
        return _permutation_test(test.statistic, second, _checks.integer("nperm", nperm, 2))
    sd = test.sd if ties else math.sqrt(0.4 / test.n_rows)
    return RList(xi=test.statistic, sd=sd, pval=upper_tail(test.statistic / sd))


def _admit(data: Any, name: str, factor: bool) -> Any:
    """The data, with each factor in the order of its levels."""
    if getattr(getattr(data, "dtype", None), "kind", "") in ("f", "i"):
        return data
    frame = as_frame(data, name)[0].copy(deep=False)
    for place, (_, series) in enumerate(list(frame.items())):
        if kind_of(series) == "category":
            if not factor:
                raise ValueError(f"{name} must be numeric, unless factor=True")
            frame.isetitem(place, pd.Categorical(series).as_ordered())
    return frame


def _untie(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The complete rows, with ``x`` ordered as by ``order(x, runif(n))``, which R always draws."""
    if (missing := np.isnan(x) | np.isnan(y)).any():
        x, y = x[~missing], y[~missing]
    draws = base.runif(len(x))
    levels = rank_values(x[:, None], "dense", False, None, 1)[:, 0]
    if levels.max(initial=0) == len(x):
        return levels, y
    within = rank_values(draws[:, None], "first", False, None, 1)[:, 0]
    return levels.astype(np.int64) * len(x) + within.astype(np.int64), y


def _xi(x: np.ndarray, y: np.ndarray) -> float:
    x, y = _untie(x, y)
    return xi_or_nan(read_ordinal_vector(x, "x"), y, 0)


def _permutation_test(observed: float, y: np.ndarray, nperm: int) -> RList:
    null = np.array([_xi(base.runif(len(y)), y) for _ in range(nperm)])
    return RList(xi=observed, sd=float(null.std(ddof=1)), pval=float((null >= observed).mean()))


def _matrix(data: Any) -> Any:
    table = read_ordinal(data, "x")
    columns = table.values.T
    _checks.fits_in_memory("the matrix", len(columns), len(columns))
    result = np.empty((len(columns), len(columns)))
    for i, j in zip(*np.tril_indices(len(columns)), strict=True):
        result[i, j] = _xi(columns[i], columns[j])
        result[j, i] = _xi(columns[j], columns[i])
    if np.isnan(result).any():
        name = table.names.tolist()[np.argwhere(np.isnan(result))[0, 1]]
        _checks.warn(f"xi is undefined (NaN) for column {name!r} of x, which does not vary")
    return result if table.labels is None else pd.DataFrame(result, table.labels, table.labels)
