"""Pseudo-observations, Kendall's matrix, and matrices as vectors of pairs."""

import math
from typing import Any

import numpy as np
import pandas as pd

from covary import _checks
from covary._input import like, read_numbers, read_ordinal, read_vector
from covary.copulas._structures import Unstructured
from covary.measures.matrix import measure_pairs
from covary.measures.ranks import POBS_TIES, rank_values
from covary.r_compat import base
from covary.r_compat._arguments import match_arg
from covary.r_compat._mirror import mirror

_USES = ("everything", "all.obs", "complete.obs", "na.or.complete", "pairwise.complete.obs")


@mirror("copula")
def pobs(
    x: Any, na_last: Any = "keep", ties_method: str = "average", lower_tail: bool = True
) -> Any:
    """Each column's ranks over one more than their number. ``na_last`` is as for ``base.rank``."""
    values, ties = read_ordinal(x, "x").values, match_arg("ties_method", ties_method, POBS_TIES)
    if isinstance(na_last, str) and na_last == "keep" and ties != "random":
        u = rank_values(values, ties, True, None, -1)
    else:
        columns = [base.rank(column, na_last, ties) for column in values.T]
        if len({len(column) for column in columns}) > 1:
            raise ValueError("na_last drops missing values, which leaves x's columns uneven")
        u = np.column_stack([ranks / ((~np.isnan(ranks)).sum() + 1) for ranks in columns])
    u = u if _checks.flag("lower_tail", lower_tail) else 1 - u
    return like(x, u) if len(u) == len(values) else u[:, 0] if u.shape[1] == 1 else u


@mirror("copula")
def corKendall(x: Any, checkNA: bool = True, use: str | None = None) -> Any:
    """Kendall's tau-b of each pair of columns. ``use`` treats missing values as in R's ``cor``."""
    table = read_ordinal(x, "x")
    values, missing = table.values, np.isnan(table.values)
    default = "pairwise" if _checks.flag("checkNA", checkNA) else "everything"
    use = match_arg("use", use or default, _USES)
    if use in ("everything", "all.obs") and missing.any():
        name = table.names[missing.any(axis=0).argmax()]
        raise ValueError(f"column {name!r} of x has missing values, but use is {use!r}")
    if use in ("complete.obs", "na.or.complete"):
        values = np.asfortranarray(values[~missing.any(axis=1)])
    matrix = measure_pairs(values, "kendall")[0]
    if np.isnan(matrix).any():
        _checks.warn("Kendall's tau is undefined (NaN) for columns of x that do not vary")
    return matrix if table.labels is None else pd.DataFrame(matrix, table.labels, table.labels)


@mirror("copula")
def p2P(param: Any, d: int | None = None) -> np.ndarray:
    """The symmetric matrix with a unit diagonal that has ``param`` below it, column by column."""
    values = read_vector(np.ravel(param), "param", missing=True)
    dim = 1 + math.isqrt(2 * len(values)) if d is None else _checks.integer("d", d, 1)
    _checks.fits_in_memory("the matrix", 2, dim, dim)
    if len(values) not in (1, size := Unstructured(dim).size):
        raise ValueError(f"param has {len(values)} values, but d = {dim} takes {size}")
    return Unstructured(dim).matrix(values)


@mirror("copula")
def P2p(P: Any) -> np.ndarray:
    """The values below a matrix's diagonal, column by column."""
    matrix = read_numbers(P, "P", missing=True).values
    if matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"P must be square, but has the shape {matrix.shape}")
    return matrix.T[Unstructured(len(matrix)).pairs]
