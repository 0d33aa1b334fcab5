"""Pictures of the dependence among a table's columns."""

from typing import Any

import numpy as np
import pandas as pd

from covary import _checks, _plot
from covary._input import as_frame, read_ordinal
from covary._input.columns import kind_of
from covary._run import RandomState, seed_from
from covary.measures.matrix import METHODS, DependenceMatrix, dependence

_MAX_PAIRED = 12


def heat_map(matrix: DependenceMatrix, ax: Any = None) -> Any:
    side = min(3.2 + 0.35 * len(matrix), 10.0)
    ax = _plot.axes(ax, (side + 1.2, side))
    image = _plot.correlations(ax, matrix.to_numpy(), list(matrix.columns))
    ax.figure.colorbar(image, ax=ax, label=METHODS[matrix.method], shrink=0.8)
    if matrix.method == "xi":
        ax.set(xlabel="y, the column explained", ylabel="x, the column that explains")
    return ax


def plot_pairs(
    table: Any, method: str = "xi", *, max_points: int = 5000, random_state: RandomState = 0
) -> np.ndarray:
    """Draws each pair of columns, with histograms on the diagonal and `dependence` above it.

    Args:
        table: Up to 12 columns. Pass ``pobs(table)`` to see the dependence without the margins.
        method: As for `dependence`.
        max_points: The scatter plots show a random sample of so many rows. The rest uses all.
        random_state: Seeds that sample, and xi's tie-break.

    Returns:
        The square array of axes.
    """
    max_points, seed = _checks.integer("max_points", max_points, 1), seed_from(random_state)
    values = read_ordinal(table, "table").values
    n_rows, width = values.shape
    if width > _MAX_PAIRED:
        raise ValueError(
            f"table has {width} columns, and a pairs plot holds {_MAX_PAIRED}: "
            "choose some, or draw dependence(table).plot()"
        )
    matrix = dependence(table, method, random_state=seed)
    shown = values[np.random.default_rng(seed).choice(n_rows, min(n_rows, max_points), False)]
    grid = np.array(_plot.panels(width**2, width, (1.9, 1.8))).reshape(width, width)
    for (i, j), ax in np.ndenumerate(grid):
        if i < j:
            _write(ax, matrix, i, j)
            continue
        if i == j:
            _histogram(ax, values[:, j])
        else:
            alpha = float(np.clip(20 / np.sqrt(len(shown)), 0.15, 0.8))
            ax.plot(*shown[:, [j, i]].T, ".", color=_plot.COLOURS[0], alpha=alpha, markersize=3)
            ax.sharex(grid[j, j])
        ax.tick_params(labelsize=8, labelbottom=i == width - 1, labelleft=j == 0)
    for place, label in enumerate(map(_plot.text, matrix.columns)):
        grid[-1, place].set_xlabel(label)
        grid[place, 0].set_ylabel(label)
    for place, (_, series) in enumerate(as_frame(table, "table", ordered_enums=True)[0].items()):
        # The first row holds only a histogram, whose height has no ticks.
        for axis in (grid[-1, place].xaxis, grid[place, 0].yaxis)[: 1 + (place > 0)]:
            _name_codes(axis, series, values[:, place])
    grid[0, 0].figure.suptitle(f"Pairs of columns, with {METHODS[method]}")
    return grid


def _name_codes(axis: Any, series: pd.Series, codes: np.ndarray) -> None:
    """Ticks an axis of dates or categories with a few of the column's own values."""
    if kind_of(series) == "number" or np.isnan(codes).all():
        return
    spaced = np.linspace(np.nanmin(codes), np.nanmax(codes), 4)
    rows = np.unique([np.nanargmin(np.abs(codes - point)) for point in spaced])
    labels = [_plot.text(label[:19]) for label in series.iloc[rows].astype(str)]
    axis.set_ticks(codes[rows], labels, **(_plot.SLANTED if axis.axis_name == "x" else {}))


def _histogram(ax: Any, column: np.ndarray) -> None:
    ax.hist(column[np.isfinite(column)], bins=20, color=_plot.COLOURS[5])
    ax.set_yticks([])


def _write(ax: Any, matrix: DependenceMatrix, i: int, j: int) -> None:
    ways = [(i, j), (j, i)] if matrix.method == "xi" else [(i, j)]
    link = "→" if matrix.method == "xi" else "and"
    names = [_plot.text(str(name)[:14]) for name in matrix.columns]
    values = matrix.to_numpy()
    lines = [f"{names[a]} {link} {names[b]}\n{_plot.number(values[a, b])}" for a, b in ways]
    ax.text(0.5, 0.5, "\n\n".join(lines), ha="center", va="center", size=9, transform=ax.transAxes)
    ax.set_axis_off()
