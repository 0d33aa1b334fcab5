"""The rank correlations of two vectors."""

from typing import Any

from covary._core import rank as kernel
from covary._run import Job
from covary.measures.chatterjee import read_pair

_JOB = Job()


def kendall(x: Any, y: Any) -> float:
    """Kendall's tau-b of two vectors. For a table's columns, see `dependence`.

    Rows are paired by position, and those that lack either value are left out.

    Args:
        x: Numbers, times, ordered categories or two labels.
        y: The same.

    Raises:
        ValueError: Either is constant, or fewer than two rows are complete.
    """
    return _correlation(x, y, "kendall")


def spearman(x: Any, y: Any) -> float:
    """Spearman's rho of two vectors, which are read as by `kendall`."""
    return _correlation(x, y, "spearman")


def _correlation(x: Any, y: Any, method: str) -> float:
    value, n_rows = kernel.correlation(_JOB, *read_pair(x, y, unordered=False), method)
    if value != value:
        raise ValueError(
            f"{method} is undefined, as x and y do not both vary on the {n_rows} rows they share"
        )
    return value
