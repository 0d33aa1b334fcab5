"""Ordering a table's rows and columns by hierarchical clustering, and its heat map."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from covary import _plot

_MOST_LABELLED_CELLS = 600
_MOST_TICKS = 60

# Gives scipy's linkage matrix for the rows of an array.
Linker = Callable[[np.ndarray], np.ndarray]


def clustered(table: pd.DataFrame, link: Linker) -> pd.DataFrame:
    """The table with its rows and its columns each in their dendrogram's order."""
    from scipy.cluster.hierarchy import leaves_list

    def order(points: np.ndarray) -> np.ndarray:
        return leaves_list(link(points)) if len(points) > 1 else np.arange(len(points))

    values = table.to_numpy(dtype=float)
    return table.iloc[order(values), order(values.T)]


def heat_map(
    table: pd.DataFrame,
    shades: np.ndarray,
    label: str,
    write: Callable[[float], str],
    ax: Any = None,
    colours: Any = None,
) -> Any:
    """Draws ``shades`` on the table's grid, with each cell's value in it if there is room."""
    n_rows, n_columns = table.shape
    ax = _plot.axes(ax, (min(3.0 + 0.6 * n_columns, 16), min(2.0 + 0.45 * n_rows, 14)))
    top, signed = np.abs(shades).max() or 1.0, shades.min() < 0
    colours = colours or (_plot.DIVERGING if signed else "Reds")
    image = ax.imshow(shades, colours, aspect="auto", vmin=-top if signed else 0, vmax=top)
    ax.figure.colorbar(image, ax=ax, label=label)
    for axis, labels in ((ax.xaxis, table.columns), (ax.yaxis, table.index)):
        ticks = range(0, len(labels), -(-len(labels) // _MOST_TICKS))
        axis.set_ticks(ticks, [_plot.text(labels[tick]) for tick in ticks])
    _plot.pyplot().setp(ax.get_xticklabels(), rotation=45, ha="right", rotation_mode="anchor")
    if table.size <= _MOST_LABELLED_CELLS and n_columns <= 24:
        dark = image.to_rgba(shades)[..., :3] @ [0.3, 0.59, 0.11] < 0.5
        for (i, j), value in np.ndenumerate(table.to_numpy()):
            colour = "white" if dark[i, j] else "black"
            ax.text(j, i, _plot.text(write(value)), ha="center", va="center", color=colour, size=9)
    return ax
