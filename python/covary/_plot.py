"""What every plot shares: the optional import, colours, and labels that stay text."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from covary import _checks

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
# Curves that share a panel differ in these too, so that colour is never the only cue.
LINES = ("-", "--", "-.")
MARKERS = ("o", "s", "^", "D", "v", "P", "X")
SEQUENTIAL = "viridis"
DIVERGING = "RdBu_r"
# For tick labels that end at their ticks.
SLANTED = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
_MOST_NUMBERED = 12
_MOST_LABELLED = 50


def pyplot() -> Any:
    return _checks.optional("matplotlib.pyplot", "plot")


def axes(ax: Any = None, size: tuple[float, float] = (6.0, 4.0), **options: Any) -> Any:
    """The user's axes, or those of a new figure."""
    if ax is not None:
        return ax
    return pyplot().figure(figsize=size, layout="constrained").add_subplot(**options)


def panels(
    count: int, per_row: int = 3, size: tuple[float, float] = (4.0, 3.4), **options: Any
) -> list[Any]:
    """``count`` axes in one new figure; ``size`` is that of each."""
    n_columns = min(count, per_row)
    n_rows = -(-count // n_columns)
    figure = pyplot().figure(figsize=(size[0] * n_columns, size[1] * n_rows), layout="constrained")
    return [figure.add_subplot(n_rows, n_columns, i + 1, **options) for i in range(count)]


def correlations(ax: Any, values: np.ndarray, names: Sequence[object]) -> Any:
    """A square heat map from −1 to 1, with numbers if they fit. Returns its image."""
    colours = pyplot().get_cmap(DIVERGING).with_extremes(bad="0.6")
    image = ax.imshow(values, colours, vmin=-1, vmax=1)
    places = range(0, len(names), -(-len(names) // _MOST_LABELLED))
    labels = [text(names[place]) for place in places]
    ax.set_xticks(places, labels, **SLANTED)
    ax.set_yticks(places, labels)
    # A number needs about 0.35 inches.
    if 0.35 * len(names) <= ax.bbox.height / ax.figure.dpi and len(names) <= _MOST_NUMBERED:
        for (i, j), value in np.ndenumerate(values):
            colour = "white" if abs(value) > 0.6 else "black"
            ax.text(j, i, number(value), ha="center", va="center", color=colour, fontsize=9)
    return image


def number(value: float) -> str:
    return "n/a" if np.isnan(value) else f"{value:z.2f}"


def text(label: object) -> str:
    """A user's label, safe from matplotlib reading it as mathematics or hiding it in a legend."""
    escaped = str(label).replace("$", r"\$")
    return f" {escaped}" if escaped.startswith("_") else escaped
