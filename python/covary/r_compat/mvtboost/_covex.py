"""mvtboost's covariance explained, its clustering and its heat map."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from covary import _checks, _plot
from covary._core import boost
from covary._input import as_frame, read_numbers
from covary._run import Job
from covary.boosting.clustering import clustered, heat_map
from covary.boosting.covariance import pair_table
from covary.boosting.trees import BoostedTrees
from covary.r_compat._arguments import match_arg
from covary.r_compat._mirror import mirror
from covary.r_compat._result import RList
from covary.r_compat.mvtboost._result import Mvtb, fitted

# hclust's method -> scipy's, and the power of the distances under which the two agree.
_LINKAGES = {
    "ward.D": ("ward", 0.5),
    "ward.D2": ("ward", 1),
    "single": ("single", 1),
    "complete": ("complete", 1),
    "average": ("average", 1),
    "mcquitty": ("weighted", 1),
    "median": ("median", 0.5),
    "centroid": ("centroid", 0.5),
}


def _canberra(a: np.ndarray, b: np.ndarray) -> float:
    """R leaves out the places where both are zero, and scales the rest up."""
    sizes = np.abs(a) + np.abs(b)
    return len(a) * np.mean(np.abs(a - b)[sizes > 0] / sizes[sizes > 0]) if sizes.any() else 0.0


_METRICS: dict[str, Any] = {
    "euclidean": "euclidean",
    "maximum": "chebyshev",
    "manhattan": "cityblock",
    "canberra": _canberra,
    "binary": "jaccard",
    "minkowski": "euclidean",
}


@mirror("mvtboost", "mvtb.covex")
def mvtb_covex(
    object: Mvtb, Y: Any, X: Any, n_trees: int | None = None, iter_details: bool = False
) -> Any:
    """The package's statistic, with a row for each pair of outcomes and a column a predictor.

    It nearly doubles the entries off the diagonal; ``MultiBoostRegressor.covariance_explained``
    adds up. ``iter_details`` gives a list of ``covex`` and, by tree and outcome, the sum of squared
    changes in the covariance (``loss``), its share (``rel_loss``) and the predictor (``bestxs``).
    """
    fit = fitted(object)
    details = explained(fit, *fit._read(Y, X), fit._count(n_trees))
    return details if _checks.flag("iter_details", iter_details) else details.covex


def explained(fit: Mvtb, X: np.ndarray, Y: np.ndarray, n_trees: int) -> RList:
    ensembles, q = [model.ensemble for model in fit._models], Y.shape[1]
    _, falls = boost.covariance_explained(Job(), ensembles, n_trees, X, Y)
    loss = (falls**2 * (2 - np.eye(q))).sum(axis=2)
    leaders = np.column_stack([_leaders(model, n_trees) for model in fit._models])
    falls = falls * np.where(np.eye(q), 1, 2 - fit._settings.learning_rate)
    matrices = np.zeros((X.shape[1], q, q))
    for k in range(q):
        falls[leaders[:, k] == leaders[:, k - 1], k, :k] = 0
        np.add.at(matrices[:, k], leaders[:, k], falls[:, k])
    matrices = np.where(np.eye(q), matrices, matrices + matrices.transpose(0, 2, 1))
    totals = loss.sum(axis=1, keepdims=True)
    return RList(
        covex=pair_table(matrices, list(fit.xnames), list(fit.ynames)),
        loss=loss,
        rel_loss=loss / np.where(totals > 0, totals, 1),
        bestxs=leaders + 1,
    )


def _leaders(model: BoostedTrees, n_trees: int) -> np.ndarray:
    """Each tree's predictor of largest total gain; the first, on a tie."""
    trees, columns, gains = model.splits(n_trees)
    width = model.ensemble.n_columns
    keys, of_split = np.unique(trees * width + columns, return_inverse=True)
    ranked = keys[np.lexsort((-np.bincount(of_split, gains), keys // width))]
    numbers, firsts = np.unique(ranked // width, return_index=True)
    leaders = np.zeros(n_trees, int)
    leaders[numbers] = ranked[firsts] % width
    return leaders


@mirror("mvtboost", "mvtb.cluster")
def mvtb_cluster(
    x: Any,
    clust_method: str = "complete",
    dist_method: str = "euclidean",
    plot: bool = False,
    **heat: Any,
) -> pd.DataFrame:
    """A table, or a fit's ``covex``, with its rows and columns in ``hclust``'s order.

    With ``plot``, further arguments go to ``mvtb_heat``.
    """
    table = _ordered(x, clust_method, dist_method)
    if _checks.flag("plot", plot):
        mvtb_heat(table, None, **heat)
    elif heat:
        hint = _checks.suggest(name := next(iter(heat)), ["clust_method", "dist_method", "plot"])
        raise TypeError(f"mvtb_cluster() has no use for {name!r} without plot=True{hint}")
    return table


@mirror("mvtboost", "mvtb.heat")
def mvtb_heat(
    x: Any,
    clust_method: str | None = "ward.D",
    dist_method: str = "manhattan",
    dec: int = 2,
    numformat: Callable[[float], str] | None = None,
    col: str | Sequence[Any] | None = None,
    cexRow: float | None = None,
    cexCol: float | None = None,
    *,
    main: str | None = None,
    ax: Any = None,
) -> Any:
    """Shades a table's absolute values, and returns the axes.

    The table is clustered unless ``clust_method`` is None.
    ``col`` is a list of colours or the name of a matplotlib colour map.
    """
    table = _table(x) if clust_method is None else _ordered(x, clust_method, dist_method)
    dec = _checks.integer("dec", dec, 0, 15)
    if col is not None and not isinstance(col, str):
        col = _checks.optional("matplotlib.colors", "plot").ListedColormap(list(col))
    write = numformat or (lambda value: re.sub(r"\b0\.", ".", f"{value:z.{dec}f}"))
    ax = heat_map(table, np.abs(table.to_numpy()), "absolute value", write, ax, col)
    for axis, name, size in (("y", "cexRow", cexRow), ("x", "cexCol", cexCol)):
        if size is not None:
            ax.tick_params(axis, labelsize=10 * _checks.number(name, size, 0))
    if main is not None:
        ax.set_title(_plot.text(main))
    return ax


def _table(x: Any) -> pd.DataFrame:
    if isinstance(x, Mvtb):
        return x.covex
    frame, _ = as_frame(x, "x")
    if frame.empty:
        raise ValueError("x must have at least one row and one column")
    return pd.DataFrame(read_numbers(frame, "x").values, frame.index, frame.columns)


def _ordered(x: Any, clust_method: str, dist_method: str) -> pd.DataFrame:
    from scipy.cluster.hierarchy import linkage
    from scipy.spatial.distance import pdist

    clust_method = "ward.D" if clust_method == "ward" else clust_method
    method, power = _LINKAGES[match_arg("clust_method", clust_method, list(_LINKAGES))]
    metric = _METRICS[match_arg("dist_method", dist_method, list(_METRICS))]
    table = clustered(_table(x), lambda points: linkage(pdist(points, metric) ** power, method))
    largest = np.abs(table.to_numpy()).max()
    # R's zapsmall.
    return table.round(max(0, int(np.floor(7.5 - np.log10(largest)))) if largest else 7)
