import numpy as np
from covary._run import Job

def ranks(
    job: Job,
    values: np.ndarray,
    ties: str,
    unit: bool,
    seed: int,
    groups: np.ndarray | None = None,
    sizes: np.ndarray | None = None,
    salts: np.ndarray | None = None,
) -> np.ndarray:
    """Each column's ranks; with ``unit``, over one more than its number of values.

    Rows are ranked within their ``groups``, or within successive runs of these uint32 ``sizes``.
    A run's values and its uint64 salt seed its shuffle.
    """

def correlation(job: Job, x: np.ndarray, y: np.ndarray, method: str) -> tuple[float, int]:
    """Kendall's or Spearman's measure, NaN if it is undefined, and the rows used."""

def xi(
    job: Job, x: np.ndarray, y: np.ndarray, n_permutations: int, seed: int
) -> tuple[float, int, float, int]:
    """Xi, the rows used, the null variance of √n xi, and the permutations that reach xi."""

def dependence(
    job: Job, values: np.ndarray, method: str, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """The measure of each pair of columns, and the rows that the pair shares."""

def ranges(values: np.ndarray) -> np.ndarray:
    """A row for each column: its least value, its greatest, and a power of two to shrink it by."""

def nearest(
    job: Job,
    values: np.ndarray,
    queries: np.ndarray,
    scaling: list[list[float]],
    caps: list[float],
    k: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Each query's ``k`` nearest rows and their distances; a column adds at most its cap.

    Both tables may be in either order. ``scaling`` is the columns' shrinks, centres and spreads.
    """
