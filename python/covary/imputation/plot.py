"""A column's observed values beside its imputed ones."""

from typing import Any

import numpy as np
import pandas as pd

from covary import _plot


def histograms(ax: Any, parts: dict[str, pd.Series]) -> None:
    numbers = {name: _as_numbers(part) for name, part in parts.items() if len(part)}
    edges = np.histogram_bin_edges(np.concatenate(list(numbers.values())), 25)
    for colour, (name, part) in zip(_plot.COLOURS, numbers.items(), strict=False):
        ax.stairs(np.histogram(part, edges)[0] / len(part), edges, color=colour, label=name, lw=2)


def _as_numbers(part: pd.Series) -> np.ndarray:
    return (part.cat.codes if part.dtype == "category" else part).to_numpy(float)


def bars(ax: Any, parts: dict[str, pd.Series], levels: list[Any]) -> None:
    for k, (name, part) in enumerate(parts.items()):
        shares = [(part == level).sum() / max(1, len(part)) for level in levels]
        ax.bar(
            np.arange(len(levels)) + 0.4 * k - 0.2, shares, 0.4, color=_plot.COLOURS[k], label=name
        )
    ax.margins(y=0.25)  # room for the legend
    ax.set_xticks(range(len(levels)), [_plot.text(level) for level in levels])
