"""A measure of dependence for every pair of a table's columns."""

import math
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from covary import _checks
from covary._core import rank as kernel
from covary._input import as_frame, read_ordinal, read_table
from covary._run import Job, RandomState, interruptibly, n_threads, seed_from
from covary.measures.scaling import ranges

METHODS = {
    "xi": "Chatterjee's ξ",
    "kendall": "Kendall's τ",
    "spearman": "Spearman's ρ",
    "pearson": "Pearson's r",
}
# Up to so many products of cells, the kernel's own loop is done before numpy's calls have started.
_FEW = 20_000


class DependenceMatrix(pd.DataFrame):
    """A pandas frame of one measure for each pair of columns.

    Attributes:
        method: The measure's name.
    """

    _metadata: ClassVar[list[str]] = ["method", "_counts"]
    method: str
    _counts: np.ndarray

    @property
    def n_rows(self) -> pd.DataFrame:
        """The number of rows that each pair has in common."""
        return pd.DataFrame(self._counts, self.index, self.columns)

    def plot(self, ax: Any = None) -> Any:  # type: ignore[override, unused-ignore]
        """Draws a heat map, and returns its axes."""
        from covary.measures.plots import heat_map

        return heat_map(self, ax)


def dependence(
    table: Any, method: str = "xi", *, random_state: RandomState = 0, n_jobs: int | None = -1
) -> DependenceMatrix:
    """The dependence between each pair of columns, on the rows where both are present.

    Args:
        table: Columns of numbers, times, ordered categories or two labels.
        method: "xi", "kendall" (tau-b), "spearman" or "pearson". Xi is not symmetric: the entry
            in row ``a`` and column ``b`` is ``xi(table[a], table[b])``, which says how far ``b``
            is a function of ``a``.
        random_state: Seeds xi's tie-break.
        n_jobs: The threads that share the pairs.

    Returns:
        A labelled matrix. Where a pair has too few rows or a constant column the measure is
        undefined: the entry is NaN, and a warning names the pair.
    """
    _checks.choice("method", method, METHODS)
    columns = read_ordinal(table, "table")
    values, names = columns.values, columns.names
    if len(values) < 2 or not len(names):
        raise ValueError(f"table needs at least two rows and a column, but is {values.shape}")
    _checks.fits_in_memory("the matrix", len(names), len(names), itemsize=32)
    if method == "pearson" and (columns.recoded or np.count_nonzero(np.isinf(values))):
        values = read_table(as_frame(table, "table", ordered_enums=True)[0], "table")[1]
    measures, counts = measure_pairs(values, method, seed_from(random_state), n_threads(n_jobs))
    if math.isnan(np.vdot(measures, measures)):
        _warn_of_undefined(measures, counts, names)
    result = DependenceMatrix(measures, names.view(), names.view(), copy=False)
    vars(result).update(method=method, _counts=counts)
    return result


def measure_pairs(
    values: np.ndarray, method: str, seed: int = 0, threads: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """For a float64 Fortran matrix, each pair's measure (NaN if undefined) and its shared rows."""
    job = Job(threads)
    is_few = values.size * values.shape[1] < _FEW
    if method in ("xi", "kendall") or is_few or np.isnan(values).any():
        return kernel.dependence(job, values, method, seed)
    if method == "pearson":
        scores = values * ranges(values)[2]
    else:
        scores = kernel.ranks(job, values, "average", False, seed)
    return _correlate(scores), np.full((values.shape[1],) * 2, len(values))


def _correlate(scores: np.ndarray) -> np.ndarray:
    """Pearson's r of complete columns, as one matrix product. Overwrites ``scores``."""
    # Measured from its first row, a constant column is exactly zero.
    scores -= scores[0].copy()
    scores -= scores.mean(axis=0)
    products = interruptibly(lambda matrix: matrix.T @ matrix, scores)
    squares = products.diagonal()
    with np.errstate(invalid="ignore"):
        return (products / np.sqrt(np.outer(squares, squares))).clip(-1, 1)


def _warn_of_undefined(measures: np.ndarray, counts: np.ndarray, names: pd.Index) -> None:
    undefined = np.isnan(measures)
    if (constant := undefined.diagonal()).any():
        listed = ", ".join(map(repr, names[constant][:10]))
        _checks.warn(f"dependence is undefined (NaN) for constant or empty columns: {listed}")
    if len(pairs := np.argwhere(undefined & ~constant & ~constant[:, None])):
        i, j = pairs[0]
        _checks.warn(
            f"dependence is undefined (NaN) for pairs such as {names[i]!r} and {names[j]!r}, "
            f"which do not both vary on the {counts[i, j]} rows that they share"
        )
