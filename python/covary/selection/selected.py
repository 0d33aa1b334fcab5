"""The result of ``select_variables``."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from covary._result import TableResult
from covary.selection import report
from covary.selection.search import Path


@dataclass(frozen=True)
class Uncertainty:
    """What the search found on posterior draws.

    Attributes:
        frequency: The share of draws that select each column.
        r2: (draw, subset): how well each subset of the main search explains each draw.
        variances: Each draw's variance over the rows, standardised and averaged over outcomes.
    """

    frequency: np.ndarray
    r2: np.ndarray
    variances: np.ndarray

    def distances(self, scale: np.ndarray) -> np.ndarray:
        """(draw, size from 0). Only one outcome has units to return to."""
        unexplained = np.column_stack([np.ones(len(self.r2)), np.maximum(1 - self.r2, 0)])
        return np.sqrt(unexplained * self.variances[:, None]) * (scale[0] if len(scale) == 1 else 1)


@dataclass(frozen=True, repr=False, eq=False)
class VariableSelection(TableResult):
    """The variables that reproduce a fit.

    Attributes:
        selected: Their names, in the order in which they entered.
        subsets: The best subset of each size that was tried, from 1.
        table: One row for each of those: the ``variable`` that entered, the share ``r2`` of the
            fit's variance that is explained, its ``gain``, and what ``noise`` could have gained.
            With draws: the interval of R² over them, and their mean ``distance``.
        stand_ins: Each selected ``variable`` that an unselected ``stand_in`` could replace, and
            the share of its contribution that is then ``recovered``.
        frequency: For every column, the share of posterior draws that select it.
        distance: For each draw, the root mean square distance from its projection onto the
            selected variables. It is in the outcome's units or, for several outcomes, in standard
            deviations of the fit. This and ``frequency`` are None without draws.
        held_out: Whether R² was scored on held-out rows.
        level: The probability inside intervals.
    """

    selected: list[str]
    subsets: list[list[str]]
    table: pd.DataFrame
    stand_ins: pd.DataFrame
    frequency: pd.Series | None
    distance: np.ndarray | None
    held_out: bool
    level: float

    @classmethod
    def of(
        cls,
        names: list[str],
        path: Path,
        held_out: bool,
        stand_ins: pd.DataFrame,
        uncertainty: Uncertainty | None,
        level: float,
        scale: np.ndarray,
    ) -> "VariableSelection":
        subsets = [[names[j] for j in subset] for subset in path.subsets]
        columns: dict[str, Any] = {"variable": step_labels(subsets), "r2": path.scores}
        columns["gain"] = np.diff(path.scores, prepend=0)
        if path.noise:
            columns["noise"] = path.noise
        frequency = distance = None
        if uncertainty is not None:
            distances = uncertainty.distances(scale)
            columns |= report.intervals(uncertainty.r2, level, "r2_")
            columns["distance"] = distances[:, 1:].mean(0)
            distance = distances[:, path.n_selected]
            frequency = pd.Series(uncertainty.frequency, names, name="frequency")
        table = pd.DataFrame(columns, pd.RangeIndex(1, len(subsets) + 1, name="size"))
        selected = [names[j] for j in path.selected()]
        return cls(selected, subsets, table, stand_ins, frequency, distance, held_out, level)

    @property
    def r2(self) -> float:
        """The share of the fit's variance that the selected variables explain."""
        return float(self.table["r2"].iloc[len(self.selected) - 1]) if self.selected else 0.0

    def _statistic(self) -> str:
        return "held-out R²" if self.held_out else "in-sample R²"

    def _shown(self) -> pd.DataFrame:
        return self.table.round(
            dict.fromkeys(self.table.columns.drop("distance", errors="ignore"), 4)
        )

    def _heading(self) -> str:
        found = f"Selected {report.listed(self.selected)}: {self._statistic()} {self.r2:.3f}"
        nothing = "No variable explains more of the fit than noise would"
        return "\n".join([found if self.selected else nothing, *self._notes()])

    def _notes(self) -> list[str]:
        notes = [
            f"Can stand in for {variable}: {report.listed(list(others))}"
            for variable, others in self.stand_ins.groupby("variable", sort=False)["stand_in"]
        ]
        if self.frequency is None or self.distance is None:
            return notes
        shares = self.frequency[self.frequency > 0].sort_values(ascending=False, kind="stable")
        often = report.listed([f"{name} {share:.0%}" for name, share in shares.items()], 20)
        return [
            *notes,
            f"Selected in {len(self.distance)} posterior draws: {often or 'nothing'}",
            f"Distance from the full fit: {report.in_words(self.distance, self.level)}",
        ]

    def plot(self, ax: Any = None) -> Any:
        """The variance explained as variables enter, from the top down. Returns the axes."""
        ax = report.plot_rows(ax, list(self.table["variable"]), self.table["r2"], self.table, "r2_")
        report.mark_selected(ax, len(self.selected), len(self.table))
        ax.set(xlabel=f"share of the fit's variance explained ({self._statistic()})")
        ax.set(ylabel="variable added", xlim=(min(0, self.table["r2"].min()) - 0.02, 1.02))
        if self.frequency is not None:
            ax.legend(loc="best")
        return ax


def step_labels(subsets: list[list[str]]) -> list[str]:
    """What each subset has that the one before it lacks, and what it drops."""
    labels = []
    for before, after in zip([[], *subsets], subsets, strict=False):
        added = ", ".join(name for name in after if name not in before)
        dropped = ", ".join(name for name in before if name not in after)
        labels.append(f"{added} (for {dropped})" if dropped else added)
    return labels
