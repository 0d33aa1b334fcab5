"""What every plot shares: the optional import, colours, and labels that stay text."""

from typing import Any

from covary import _checks

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
SEQUENTIAL = "viridis"
DIVERGING = "RdBu_r"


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


def text(label: object) -> str:
    """A user's label, safe from matplotlib reading it as mathematics or hiding it in a legend."""
    escaped = str(label).replace("$", r"\$")
    return f" {escaped}" if escaped.startswith("_") else escaped
