"""Azadkia and Chatterjee's coefficient of conditional dependence, and selection by it (FOCI)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from covary import _checks, _plot
from covary._input import check_rows, read_ordinal_vector, warn_if_reordered
from covary._input.tables import by_column
from covary._result import TableResult
from covary._run import RandomState, n_threads, seed_from
from covary.measures.nearest import read_columns
from covary.measures.neighbours import random_neighbour
from covary.measures.ranks import rank_values
from covary.measures.scaling import SCALES, ranges, scaling


@dataclass(frozen=True, repr=False, eq=False)
class FociSelection(TableResult):
    """The columns that FOCI chose.

    Attributes:
        selected: Their names, in the order chosen.
        steps: For each, ``dependence``, that of ``y`` on it and the earlier ones together, and
            ``conditional``, that of ``y`` on it given the earlier ones.
        n_rows: The complete rows, on which these were measured.
    """

    selected: list[str]
    steps: pd.DataFrame
    n_rows: int

    def _heading(self) -> str:
        return f"FOCI chose {len(self.selected)} column(s) on {self.n_rows:,} rows"

    def _shown(self) -> pd.DataFrame:
        return self.steps

    def plot(self, ax: Any = None) -> Any:
        """Draws the dependence reached after each step, and returns the axes."""
        ax = _plot.axes(ax)
        places = range(len(self.selected))
        ax.plot(places, self.steps["dependence"], "o-", color=_plot.COLOURS[0])
        ax.set_xticks(places, map(_plot.text, self.selected), **_plot.SLANTED)
        ax.set(xlabel="column added", ylabel="dependence of y on the columns so far")
        ax.set_ylim(min(0.0, ax.get_ylim()[0]), 1)
        return ax


def conditional_dependence(
    X: Any,
    y: Any,
    given: Any = None,
    *,
    scale: str | None = "standard",
    random_state: RandomState = 0,
    n_jobs: int | None = -1,
) -> float:
    """How far ``y`` depends on ``X`` once ``given`` is known: Azadkia and Chatterjee's T.

    It tends to 0 if they are conditionally independent, and to 1 if ``y`` is a function of
    ``X`` and ``given``. Rows with a missing value are left out, with a warning.

    Args:
        X: One column or several.
        y: Numbers, times, ordered categories or two labels.
        given: One column or several; None measures plain dependence.
        scale: Columns are "standard"-ised, scaled to "minmax", or with None left as they are.
        random_state: Seeds the choice among equally near neighbours.
        n_jobs: The threads that search for neighbours.
    """
    warn_if_reordered(X=X, y=y, given=given)
    tables = {"X": X} if given is None else {"given": given, "X": X}
    sample = _Sample(tables, y, scale, random_state, n_jobs)
    everything = list(range(len(sample.names)))
    if given is None:
        return sample.dependence(sample.agreement(everything))
    before = sample.agreement(everything[: sample.widths[0]])
    if before == sample.perfect:
        raise ValueError("y is a function of given, so its conditional dependence is undefined")
    return sample.conditional(sample.agreement(everything), before)


def foci(
    X: Any,
    y: Any,
    *,
    max_features: int | None = None,
    stop: bool = True,
    scale: str | None = "standard",
    random_state: RandomState = 0,
    n_jobs: int | None = -1,
) -> FociSelection:
    """Forward selection without a model: each step adds the column that tells most about ``y``.

    Args:
        X: The candidate columns. A constant or empty one is never chosen.
        y: Numbers, times, ordered categories or two labels.
        max_features: The most columns to choose.
        stop: Whether to stop once no column has a positive `conditional_dependence`.
        scale: As for `conditional_dependence`.
        random_state: Seeds the choice among equally near neighbours.
        n_jobs: The threads that search for neighbours.
    """
    warn_if_reordered(X=X, y=y)
    _checks.flag("stop", stop)
    limit = np.inf if max_features is None else _checks.integer("max_features", max_features, 1)
    sample = _Sample({"X": X}, y, scale, random_state, n_jobs)
    candidates = np.flatnonzero(sample.useful).tolist()
    chosen: list[int] = []
    rows, before = [], sample.chance
    while candidates and len(chosen) < limit:
        agreements = [sample.agreement([*chosen, column]) for column in candidates]
        after = max(agreements)
        if stop and after <= before:
            break
        chosen.append(candidates.pop(agreements.index(after)))
        rows.append((sample.dependence(after), sample.conditional(after, before)))
        before = after
    names = [sample.names[column] for column in chosen]
    steps = pd.DataFrame(rows, names, ["dependence", "conditional"], dtype=float)
    return FociSelection(names, steps, len(sample.points))


class _Sample:
    """The complete rows, as points and the ranks of their ``y``.

    Every coefficient comes from an *agreement*: the sum over rows of the lesser of a row's rank
    and its nearest neighbour's. It is ``perfect`` if they are all equal, and about ``chance``
    under independence.
    """

    def __init__(
        self,
        tables: dict[str, Any],
        y: Any,
        scale: str | None,
        random_state: RandomState,
        n_jobs: int | None,
    ) -> None:
        _checks.choice("scale", scale, SCALES)
        self.rng, self.threads = np.random.default_rng(seed_from(random_state)), n_threads(n_jobs)
        outcome = read_ordinal_vector(y, "y")
        read = {name: read_columns(data, name) for name, data in tables.items()}
        for name, (_, values) in read.items():
            check_rows(name, len(values), len(outcome))
        self.names = [name for schema, _ in read.values() for name in schema.names]
        self.widths = [len(schema.names) for schema, _ in read.values()]
        values = np.hstack([by_column(values) for _, values in read.values()])
        values, outcome = _complete(values, outcome)
        self.useful = np.less(*ranges(values)[:2])
        categories = np.concatenate([schema.n_levels for schema, _ in read.values()]) > 2
        self.points = _place(values, self.useful, categories, scale)
        self._rank(outcome)

    def _rank(self, outcome: np.ndarray) -> None:
        self.ranks = rank_values(outcome[:, None], "max", False, None, 1)[:, 0]
        at_least = len(outcome) + 1 - rank_values(outcome[:, None], "min", False, None, 1)
        if at_least.min() == len(outcome):
            raise ValueError("y is constant, so its dependence is undefined")
        self.perfect = float(self.ranks.sum())
        self.chance = float((at_least**2).mean())

    def agreement(self, columns: list[int]) -> float:
        neighbour = random_neighbour(self.points[:, columns], self.rng, self.threads)
        return float(np.minimum(self.ranks, self.ranks[neighbour]).sum())

    def conditional(self, after: float, before: float) -> float:
        """The share of the way to perfect agreement that is gained; 0 if none was left."""
        return (after - before) / (self.perfect - before) if before < self.perfect else 0.0

    def dependence(self, agreement: float) -> float:
        return self.conditional(agreement, self.chance)


def _complete(values: np.ndarray, outcome: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows with nothing missing. A column that is wholly missing costs no row."""
    missing = np.isnan(values)
    kept = ~(missing[:, ~missing.all(axis=0)].any(axis=1) | np.isnan(outcome))
    if kept.sum() < 2:
        raise ValueError(f"X and y need at least two complete rows, but have {kept.sum()}")
    if not kept.all():
        _checks.warn(f"{(~kept).sum():,} of {len(kept):,} rows lack a value and are left out")
    return values[kept], outcome[kept]


def _place(
    values: np.ndarray, useful: np.ndarray, categories: np.ndarray, scale: str | None
) -> np.ndarray:
    """The rows as points. Categories lie so far apart that a neighbour is of the same one."""
    points = np.zeros(values.shape, order="F")
    numeric = useful & ~categories
    numbers = values[:, numeric]
    shrink, centre, spread = scaling(numbers, scale, ranges(numbers))
    scaled = (numbers * shrink - centre) / spread
    # One factor for all keeps the neighbours, and keeps squared distances in range.
    points[:, numeric] = np.ldexp(scaled, -np.frexp(np.abs(scaled).max(initial=0))[1])
    points[:, useful & categories] = values[:, useful & categories] * 2 * (numeric.sum() + 1)
    return points
