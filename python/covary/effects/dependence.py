"""Partial dependence as a result: its table and its pictures."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from covary import _checks, _plot
from covary._result import TableResult
from covary.effects.grids import Grid
from covary.effects.sums import TreeSum

_MOST_TICKS = 30


@dataclass(frozen=True, repr=False, eq=False)
class PartialDependence(TableResult):
    """A model's mean prediction as one predictor or two are set to each point of a grid.

    Attributes:
        grids: Each predictor's points; ``labels`` holds them as the user knows them.
        outcomes: The outcomes' names.
        estimate: (outcome, first predictor[, second predictor]); for BART, the posterior mean.
        lower: The lower end of each point's credible interval, or None for boosting.
        upper: The upper end, likewise.
    """

    grids: list[Grid]
    outcomes: list[str]
    estimate: np.ndarray
    lower: np.ndarray | None = None
    upper: np.ndarray | None = None

    @classmethod
    def of(
        cls, sums: Sequence[TreeSum], grids: list[Grid], background: np.ndarray, level: float = 0.95
    ) -> "PartialDependence":
        sizes, axes = [len(g.codes) for g in grids], [(g.column, g.codes) for g in grids]
        parts = []
        for one in sums:
            _checks.fits_in_memory(
                "the partial dependence", 2, one.ensemble.n_draws, len(one.names), *sizes
            )
            parts.append(one.summarise(one.on_grid(axes, background), level))
        return cls(
            grids, [name for one in sums for name in one.names], *np.concatenate(parts, axis=1)
        )

    @property
    def table(self) -> pd.DataFrame:  # type: ignore[override]
        """A row for each outcome and point."""
        axes = [pd.Index(self.outcomes, name="outcome"), *(grid.labels for grid in self.grids)]
        columns = {"estimate": self.estimate, "lower": self.lower, "upper": self.upper}
        present = {name: values.ravel() for name, values in columns.items() if values is not None}
        return pd.DataFrame(present, pd.MultiIndex.from_product(axes))

    def _heading(self) -> str:
        return f"Partial dependence on {' and '.join(str(g.labels.name) for g in self.grids)}"

    def plot(
        self, ax: Any = None, outcome: str | int | None = None, kind: str | None = None
    ) -> Any:
        """Draws a panel for each outcome. Returns the axes, or a list of them if there are several.

        Args:
            ax: Where to draw one outcome. A surface needs axes with ``projection="3d"``.
            outcome: The name or position of the one outcome to draw.
            kind: For a pair, "surface" (the default, unless ``ax`` is flat) or "heatmap".
        """
        kinds = ["line"] if len(self.grids) == 1 else ["surface", "heatmap"]
        flat = ax is not None and ax.name != "3d"
        kind = kinds[-1 if flat else 0] if kind is None else _checks.choice("kind", kind, kinds)
        if kind == "surface" and flat:
            raise ValueError('ax must have projection="3d" for a surface')
        chosen = choose_outcomes(self.outcomes, outcome, ax)
        panels = (
            [ax] if ax is not None else new_panels(len(chosen), "3d" if kind == "surface" else None)
        )
        draw = {"line": self._line, "surface": self._surface, "heatmap": self._heat_map}[kind]
        for panel, k in zip(panels, chosen, strict=True):
            draw(panel, k)
        return panels[0] if len(panels) == 1 else panels

    def _line(self, ax: Any, k: int) -> None:
        (grid,), colour = self.grids, _plot.COLOURS[0]
        x = _along(ax.xaxis, grid)
        if self.lower is not None and self.upper is not None:
            band, alpha = (ax.vlines, 1.0) if grid.discrete else (ax.fill_between, 0.25)
            band(
                x,
                self.lower[k],
                self.upper[k],
                color=colour,
                alpha=alpha,
                linewidth=float(grid.discrete),
            )
        ax.plot(x, self.estimate[k], "o" if grid.discrete or len(x) == 1 else "-", color=colour)
        ax.set_ylabel(_plot.text(self.outcomes[k]))

    def _surface(self, ax: Any, k: int) -> None:
        x, y = _along(ax.xaxis, self.grids[0]), _along(ax.yaxis, self.grids[1])
        mesh = np.meshgrid(ax.xaxis.convert_units(x), ax.yaxis.convert_units(y), indexing="ij")
        ax.plot_surface(
            *mesh,
            self.estimate[k],
            cmap=_plot.SEQUENTIAL,
            rcount=100,
            ccount=100,
            antialiased=False,
        )
        ax.set_zlabel(_plot.text(self.outcomes[k]))
        ax.tick_params(labelsize=8, pad=0)
        ax.set_box_aspect(None, zoom=0.85)
        for axis, grid in zip((ax.xaxis, ax.yaxis), self.grids, strict=True):
            axis.labelpad = 22 if grid.discrete else 4
        if self.grids[1].discrete:
            _plot.pyplot().setp(
                ax.get_yticklabels(), ha="left", rotation=-20, rotation_mode="anchor"
            )

    def _heat_map(self, ax: Any, k: int) -> None:
        x, y = _along(ax.xaxis, self.grids[0]), _along(ax.yaxis, self.grids[1])
        image = ax.pcolormesh(x, y, self.estimate[k].T, cmap=_plot.SEQUENTIAL, shading="nearest")
        ax.figure.colorbar(image, ax=ax, label=_plot.text(self.outcomes[k]))


def choose_outcomes(outcomes: list[str], outcome: str | int | None, ax: Any) -> list[int]:
    """The positions of the outcomes to show: all, unless one is named or there is room for one."""
    if isinstance(outcome, str):
        return [outcomes.index(_checks.choice("outcome", outcome, outcomes))]
    if outcome is not None:
        return [_checks.integer("outcome", outcome, 0, len(outcomes) - 1)]
    if ax is not None and len(outcomes) > 1:
        raise ValueError(f"outcome must say which of {outcomes} to show")
    return list(range(len(outcomes)))


def new_panels(count: int, projection: str | None = None) -> list[Any]:
    return _plot.panels(count, size=(5.5, 4.8) if projection else (4.8, 3.6), projection=projection)


def _along(axis: Any, grid: Grid) -> np.ndarray:
    """Labels an axis for a grid, and returns where its points lie."""
    name = _plot.text(grid.labels.name)
    if grid.discrete:
        ticks = np.arange(0, len(grid.codes), -(-len(grid.codes) // _MOST_TICKS))
        slanted = axis.axis_name == "x" and sum(len(str(label)) + 2 for label in grid.labels) > 36
        slant = _plot.SLANTED if slanted else {}
        axis.set_ticks(ticks, [_plot.text(label) for label in grid.labels[ticks]], **slant)
        points = np.arange(len(grid.codes))
    elif grid.labels.dtype.kind == "M":
        points = grid.labels.to_numpy()
        with _plot.pyplot().rc_context({"date.converter": "concise"}):
            axis.update_units(points)
    else:
        points, name = grid.codes, f"{name} (seconds)" if grid.labels.dtype.kind == "m" else name
    axis.set_label_text(name)
    return points
