"""Intervals, phrases and plots that this subject's results share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from covary import _plot
from covary._posterior import quantiles, tails


def intervals(draws: np.ndarray, level: float, prefix: str = "") -> dict[str, np.ndarray]:
    """The columns ``lower`` and ``upper`` for (draw, ...). One draw gives no interval."""
    if len(draws) < 2:
        return {}
    lower, upper = quantiles(draws[None], tails(level))
    return {f"{prefix}lower": lower, f"{prefix}upper": upper}


def estimates(name: str, draws: np.ndarray, level: float) -> dict[str, np.ndarray]:
    return {name: draws.sum(0) / len(draws)} | intervals(draws, level)


def in_words(draws: np.ndarray, level: float) -> str:
    """A scalar's posterior mean and interval."""
    ends = [f"{end:.4g}" for end in intervals(draws, level).values()]
    interval = f" ({100 * level:g}% interval {ends[0]} to {ends[1]})" if ends else ""
    return f"{draws.mean():.4g}{interval}"


def listed(names: Sequence[str], most: int = 12) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def plot_rows(
    ax: Any, names: Sequence[str], values: Any, table: pd.DataFrame, prefix: str = ""
) -> Any:
    """One labelled dot for each row, from the top down, on the table's interval if it has one."""
    longest = max(map(len, names), default=0)
    ax = _plot.axes(ax, size=(5.0 + 0.08 * longest, min(40.0, max(2.4, 1.2 + 0.28 * len(names)))))
    rows = np.arange(len(names))
    if f"{prefix}lower" in table:
        ends = table[f"{prefix}lower"], table[f"{prefix}upper"]
        ax.hlines(rows, *ends, color=_plot.COLOURS[5], linewidth=3, label="posterior draws")
    ax.plot(values, rows, "o", color=_plot.COLOURS[0], label="posterior mean")
    ax.set_yticks(rows, [_plot.text(name) for name in names])
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.grid(alpha=0.25)
    return ax


def mark_selected(ax: Any, n_selected: int, n_rows: int) -> None:
    """Shades the rows of a path that lie beyond the selected subset."""
    if n_selected < n_rows:
        ax.axhspan(n_selected - 0.5, n_rows - 0.4, color="0.9", zorder=0, label="not selected")
