"""Ranks and pseudo-observations."""

from typing import Any

import numpy as np
import pandas as pd

from covary import _checks
from covary._core import rank as kernel
from covary._input import as_frame, check_rows, like, read_ordinal
from covary._run import Job, RandomState, n_threads, seed_from

POBS_TIES = ("average", "first", "last", "random", "max", "min")
RANK_TIES = (*POBS_TIES, "dense")


def rank(
    X: Any,
    ties: str = "average",
    *,
    by: Any = None,
    random_state: RandomState = None,
    n_jobs: int | None = -1,
) -> Any:
    """The ranks of a vector, or of each column of a table, counted from 1.

    Args:
        X: Numbers, times or ordered categories. Missing values stay missing and take no rank.
        ties: What equal values get: their "average", "min" or "max" rank; distinct ranks that
            rise ("first") or fall ("last") with the row, or are dealt at "random"; or, with
            "dense", the number of distinct values up to theirs.
        by: Each row's group, as one column or several, to rank within groups. A row whose group
            is missing gets no rank.
        random_state: Seeds ``ties="random"``.
        n_jobs: The threads that share the columns.

    Returns:
        Floats, in the shape and container type of ``X``.
    """
    _checks.choice("ties", ties, RANK_TIES)
    return like(X, rank_values(read_ordinal(X, "X").values, ties, False, random_state, n_jobs, by))


def pobs(
    X: Any,
    ties: str = "average",
    *,
    by: Any = None,
    random_state: RandomState = None,
    n_jobs: int | None = -1,
) -> Any:
    """Pseudo-observations: each column's ranks over one more than its number of values.

    They lie strictly between 0 and 1. The arguments and the result are those of `rank`, except
    that ``ties`` cannot be "dense".
    """
    _checks.choice("ties", ties, POBS_TIES)
    return like(X, rank_values(read_ordinal(X, "X").values, ties, True, random_state, n_jobs, by))


def rank_values(
    values: np.ndarray,
    ties: str,
    unit: bool,
    random_state: RandomState,
    n_jobs: int | None,
    by: Any = None,
) -> np.ndarray:
    """The ranks, or with ``unit`` the pseudo-observations, of a float64 Fortran matrix."""
    seed = 0 if random_state is None and ties != "random" else seed_from(random_state)
    groups = None if by is None else _groups(by, len(values))
    return kernel.ranks(Job(n_threads(n_jobs)), values, ties, unit, seed, groups)


def _groups(by: Any, n_rows: int) -> np.ndarray:
    """One number for each row, equal within a group and NaN where any of its keys is missing."""
    if isinstance(by, np.ndarray) and by.dtype == np.float64 and by.ndim == 1:
        check_rows("by", len(by), n_rows)
        return np.ascontiguousarray(by)
    keys = as_frame(by, "by")[0]
    check_rows("by", len(keys), n_rows)
    groups = np.zeros(n_rows)
    for place, (_, key) in enumerate(keys.items()):
        codes, labels = pd.factorize(key)
        if place:
            groups = rank_values(groups[:, None], "dense", False, None, 1)[:, 0] * len(labels)
        groups += np.where(codes < 0, np.nan, codes)
    return groups
