"""The pictures that copulas and their fits draw."""

from typing import Any

import numpy as np
import pandas as pd

from covary import _plot


def scatter(ax: Any, points: np.ndarray, labels: list[str], title: str) -> Any:
    ax = _plot.axes(ax, (4.6, 4.6))
    ax.scatter(*points.T, s=6, alpha=0.5, color=_plot.COLOURS[0], linewidths=0)
    ax.set(xlabel=_plot.text(labels[0]), ylabel=_plot.text(labels[1]), title=title)
    return ax


def bars(ax: Any, values: pd.Series, label: str) -> Any:
    ax = _plot.axes(ax, (6.0, 1.2 + 0.25 * len(values)))
    names = [_plot.text(name) for name in values.index]
    drawn = ax.barh(np.arange(len(values)), values, color=_plot.COLOURS[0], tick_label=names)
    ax.bar_label(drawn, fmt="%.1f", padding=3)
    ax.margins(x=0.12, y=0.02)
    ax.invert_yaxis()
    ax.set_xlabel(label)
    return ax


def null_distribution(ax: Any, draws: np.ndarray, observed: float, name: str, title: str) -> Any:
    ax = _plot.axes(ax)
    ax.hist(draws, bins=30, color=_plot.COLOURS[0], label="if the family is right")
    ax.axvline(observed, color=_plot.COLOURS[1], linewidth=2, label="the data")
    ax.set(xlabel=f"distance from the fit ({name})", ylabel="replicates", title=title)
    ax.legend()
    return ax
