"""Interaction scores as a result: their table and their picture."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from covary import _checks, _plot
from covary._core import boost
from covary._input import Schema
from covary._result import TableResult
from covary._run import Job
from covary.effects.dependence import choose_outcomes, new_panels
from covary.effects.grids import cells
from covary.effects.sums import TreeSum

_FEWEST_CELLS, _MOST_CELLS = 4, 20


@dataclass(frozen=True, repr=False, eq=False)
class Interactions(TableResult):
    """How far each pair's partial dependence is from additive, in the outcome's units.

    Attributes:
        table: ``score`` and, for BART, ``lower`` and ``upper``, indexed by outcome and pair, with
            each outcome's largest first. A pair that no tree splits one below the other scores 0
            and has no row.
        predictors: The predictors' names.
        outcomes: The outcomes' names.
    """

    table: pd.DataFrame
    predictors: list[str]
    outcomes: list[str]

    @classmethod
    def of(
        cls, sums: Sequence[TreeSum], schema: Schema, X: np.ndarray, level: float, job: Job
    ) -> "Interactions":
        size = int(np.clip(np.sqrt(len(X) / 2), _FEWEST_CELLS, _MOST_CELLS))
        cut = [
            cells(x, n_levels > 0, size) for x, n_levels in zip(X.T, schema.n_levels, strict=True)
        ]
        names, tables = np.array(schema.names, dtype=object), {}
        for one in sums:
            pairs, scores = boost.interactions(job, one.ensemble, one.n_used, X, cut)
            index = pd.MultiIndex.from_arrays(list(names[pairs.T]), names=["first", "second"])
            summary = one.summarise(np.moveaxis(scores * np.abs(one.scale), 0, -1), level)
            columns = ["score", "lower", "upper"][: len(summary)]
            for k, name in enumerate(one.names):
                table = pd.DataFrame(summary[:, k].T, index, columns)
                tables[name] = table.sort_values("score", ascending=False, kind="stable")
        return cls(pd.concat(tables, names=["outcome"]), schema.names, list(tables))

    def _of(self, k: int) -> pd.DataFrame:
        return self.table[self.table.index.get_level_values(0) == self.outcomes[k]].droplevel(0)

    def matrix(self, outcome: str | int | None = None) -> pd.DataFrame:
        """One outcome's scores, as a symmetric table of all pairs."""
        (k,) = choose_outcomes(self.outcomes, outcome, ax=True)
        scores, names = self._of(k)["score"], pd.Index(self.predictors)
        values = np.zeros((len(names), len(names)))
        first, second = (names.get_indexer(scores.index.get_level_values(i)) for i in (0, 1))
        values[first, second] = values[second, first] = scores
        return pd.DataFrame(values, names, names)

    def plot(self, ax: Any = None, outcome: str | int | None = None, most: int = 10) -> Any:
        """Draws each outcome's ``most`` largest scores. Returns the axes, or a list of them."""
        chosen, most = choose_outcomes(self.outcomes, outcome, ax), _checks.integer("most", most, 1)
        panels = [ax] if ax is not None else new_panels(len(chosen))
        for panel, k in zip(panels, chosen, strict=True):
            top = self._of(k).head(most)[::-1]
            places = np.arange(len(top))
            panel.barh(places, top["score"], color=_plot.COLOURS[5])
            if "lower" in top:
                panel.hlines(places, top["lower"], top["upper"], color="black")
            panel.set_yticks(places, [_plot.text(f"{a} × {b}") for a, b in top.index])
            panel.set_xlabel(
                _plot.text(f"departure from additivity, in units of {self.outcomes[k]}")
            )
        return panels[0] if len(panels) == 1 else panels

    def _heading(self) -> str:
        if self.table.empty:
            return "No interactions: the model is additive"
        return "Largest departures from additivity, in each outcome's units"

    def _shown(self) -> pd.DataFrame:
        return self.table.groupby(level=0, sort=False).head(5)
