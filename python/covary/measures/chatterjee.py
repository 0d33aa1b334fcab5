"""Chatterjee's xi, and tests of independence built on it."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from covary import _checks
from covary._core import rank as kernel
from covary._input import check_rows, read_ordinal_vector, warn_if_reordered
from covary._run import Job, RandomState, seed_from, watched


@dataclass(frozen=True)
class XiTest:
    """A test of independence against the alternative that ``y`` depends on ``x``.

    Attributes:
        statistic: Xi.
        pvalue: The chance of a xi at least as large if the two were independent.
        sd: Xi's asymptotic standard deviation under independence.
        n_rows: The rows that have both values.
        method: "asymptotic" or "permutation".
    """

    statistic: float
    pvalue: float
    sd: float
    n_rows: int
    method: str

    def __repr__(self) -> str:
        pvalue = f"= {self.pvalue:.3g}" if self.pvalue else "< 1e-300"
        return (
            f"Chatterjee's xi = {self.statistic:.4f} on {self.n_rows:,} rows\n"
            f"Under independence: sd {self.sd:.3g}, {self.method} p {pvalue}"
        )


def xi(x: Any, y: Any, *, random_state: RandomState = 0) -> float:
    """Chatterjee's xi: near 0 under independence, and near 1 if ``y`` is a function of ``x``.

    Rows are paired by position, and those that lack either value are left out.

    Args:
        x: Numbers, times or categories.
        y: Numbers, times, ordered categories or two labels.
        random_state: Seeds the order in which ties in ``x`` are broken. With one seed, the result
            is the same for every order of the rows.

    Raises:
        ValueError: ``y`` is constant, or fewer than two rows are complete.
    """
    value, n_rows, _, _ = kernel.xi(Job(), *read_pair(x, y), 0, seed_from(random_state))
    return _defined(value, n_rows)


def xi_test(
    x: Any,
    y: Any,
    method: str = "asymptotic",
    *,
    n_permutations: int = 9999,
    random_state: RandomState = 0,
    n_jobs: int | None = -1,
    progress: bool = True,
) -> XiTest:
    """Tests whether ``x`` and ``y`` are independent, by `xi`.

    Args:
        x: As for `xi`.
        y: As for `xi`.
        method: "asymptotic" uses xi's normal limit, with a variance that allows for ties.
            "permutation" is exact, and suits few rows or a ``y`` that is nearly constant.
        n_permutations: The permutation p-value is at least 1 / (n_permutations + 1).
        random_state: Seeds the tie-break and the permutations.
        n_jobs: The threads that share the permutations.
        progress: Whether a long run shows a progress bar.
    """
    _checks.choice("method", method, ("asymptotic", "permutation"))
    n_permutations = _checks.integer("n_permutations", n_permutations, 1, 10**8)
    count = n_permutations if method == "permutation" else 0
    with watched(n_jobs, count, "permutation", progress) as job:
        found = kernel.xi(job, *read_pair(x, y), count, seed_from(random_state))
    value, n_rows, variance, n_reached = found
    _defined(value, n_rows)
    sd = math.sqrt(variance / n_rows)
    pvalue = (n_reached + 1) / (count + 1) if count else upper_tail(value / sd)
    return XiTest(value, pvalue, sd, n_rows, method)


def xi_or_nan(x: np.ndarray, y: np.ndarray, seed: int) -> float:
    """Xi of two float64 vectors; NaN where it is undefined."""
    return kernel.xi(Job(), x, y, 0, seed)[0]


def upper_tail(z: float) -> float:
    """The standard normal's upper tail."""
    return math.erfc(z / math.sqrt(2)) / 2


def read_pair(x: Any, y: Any, unordered: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """Two vectors of one length. With ``unordered``, ``x`` may hold categories with no order."""
    first, second = read_ordinal_vector(x, "x", unordered), read_ordinal_vector(y, "y")
    check_rows("y", len(second), len(first))
    if hasattr(y, "iloc"):
        warn_if_reordered(x=x, y=y)
    return first, second


def _defined(value: float, n_rows: int) -> float:
    if n_rows < 2:
        raise ValueError(f"xi needs at least two rows that have both x and y, but has {n_rows}")
    if math.isnan(value):
        raise ValueError("y is constant, so xi is undefined")
    return value
