"""A small regression tree as the summary of a posterior."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from covary import _checks
from covary._core import select
from covary._input import Schema
from covary._result import TableResult
from covary._run import Job
from covary.selection import report
from covary.selection.design import Spread, share
from covary.selection.fit import Fit, Variables, read_inputs
from covary.selection.surrogate import Limits, Predictors

# For each node that splits: its column, and the share of the variance that it explains.
# The root is node 1, and node i has the children 2i and 2i + 1.
Splits = dict[int, tuple[int, float]]


@dataclass(frozen=True, repr=False, eq=False)
class TreeSummary(TableResult):
    """Subgroups in which the fit differs, and each posterior draw's mean in them.

    Attributes:
        table: For each leaf, indexed by its rule: ``n_rows``, and the ``mean`` with its interval.
        mean_draws: Those means, with one row for each draw. The difference of two columns is the
            posterior of the effect of belonging to one subgroup and not the other.
        r2_draws: The share of each draw's variance that the leaves explain.
        leaves: Each row's leaf, as a position in ``table``.
        level: The probability inside intervals.
    """

    table: pd.DataFrame
    mean_draws: pd.DataFrame
    r2_draws: np.ndarray
    leaves: np.ndarray
    level: float

    @property
    def r2(self) -> float:
        """The posterior mean of the summary's R²."""
        return float(self.r2_draws.mean())

    def _heading(self) -> str:
        return f"Tree summary: R² {report.in_words(self.r2_draws, self.level)}"

    def plot(self, ax: Any = None) -> Any:
        """The subgroups' means and their intervals. Returns the axes."""
        ax = report.plot_rows(ax, list(self.table.index), self.table["mean"], self.table)
        ax.set(xlabel="mean of the fit", ylabel="subgroup")
        return ax


def tree_summary(
    X: Any,
    fit: Any,
    *,
    max_depth: int = 3,
    min_leaf: int = 5,
    min_gain: float = 0.01,
    variables: Variables = None,
    outcome: str | int | None = None,
    level: float = 0.95,
) -> TreeSummary:
    """Grows a small tree on the posterior mean, and projects every draw onto its leaves.

    Args:
        X: Predictors, at the rows that the summary should describe.
        fit: A model, its values or its draws, as for ``select_variables``.
        max_depth: The most questions in a rule, up to 10.
        min_leaf: The fewest rows in a leaf.
        min_gain: A branch is pruned unless it explains this share of the variance per split.
        variables: The columns to use, if not all.
        outcome: Which outcome to summarise, if there are several.
        level: The probability inside intervals.
    """
    limits = Limits(
        min_split=2,
        min_leaf=_checks.integer("min_leaf", min_leaf, 1),
        max_depth=_checks.integer("max_depth", max_depth, 1, 10),
        complexity=_checks.number("min_gain", min_gain, 0, 1, "[)"),
        level_penalty=1.0,
    )
    level = _checks.number("level", level, 0, 1)
    schema, values, source = read_inputs(X, fit, variables)
    source = source.only(outcome)
    n_leaves = min(2**limits.max_depth, len(values) // limits.min_leaf)
    _checks.fits_in_memory("the summary's draws", 4, n_leaves, source.n_draws)
    columns = Predictors(values, schema.n_levels, 1).columns
    grown, nodes = select.Trees([columns], source.thinned(0)[0], limits).outline(Job())
    splits = _pruned({node: (j, gain) for node, j, gain in grown}, 1, limits.complexity)
    groups = _Describer(schema, values, splits, nodes.astype(int)).leaves(
        1, np.arange(len(values)), {}
    )
    leaves = np.empty(len(values), dtype=int)
    for leaf, (_, rows) in enumerate(groups):
        leaves[rows] = leaf
    means, r2 = _project(source, leaves)
    rules = pd.Index([rule for rule, _ in groups], name="rule")
    table = pd.DataFrame(
        {"n_rows": np.bincount(leaves)} | report.estimates("mean", means, level), rules
    )
    return TreeSummary(table, pd.DataFrame(means, columns=rules), r2, leaves, level)


def _pruned(splits: Splits, node: int, cost: float) -> Splits:
    if node not in splits:
        return {}
    branch = (
        {node: splits[node]} | _pruned(splits, 2 * node, cost) | _pruned(splits, 2 * node + 1, cost)
    )
    return branch if sum(gain - cost for _, gain in branch.values()) > 0 else {}


def _project(fit: Fit, leaves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each draw's mean in each leaf, and its R²."""
    counts = np.bincount(leaves)
    sums, spread = np.zeros((fit.n_draws, len(counts))), Spread(fit.n_draws)
    for rows, block in fit.blocks():
        order = np.argsort(leaves[rows], kind="stable")
        present, starts = np.unique(leaves[rows][order], return_index=True)
        sums[:, present] += np.add.reduceat(spread.add(block)[:, order], starts, axis=1)
    explained = (sums / counts - spread.sums[:, None] / len(leaves)) ** 2 @ counts
    return sums / counts + spread.origin[:, None], share(explained, spread.result()[1])


@dataclass(frozen=True)
class _Range:
    """The values of one numeric column that reach a node."""

    above: str | None = None
    at_most: str | None = None


@dataclass(frozen=True)
class _Describer:
    """Reads each split's question from the rows on its two sides. ``nodes`` are unpruned leaves."""

    schema: Schema
    values: np.ndarray
    splits: Splits
    nodes: np.ndarray

    def leaves(
        self, node: int, rows: np.ndarray, asked: dict[int, _Range]
    ) -> list[tuple[str, np.ndarray]]:
        """The rule and the rows of each leaf under a node."""
        if node not in self.splits:
            clauses = [self._clause(j, self.values[rows, j], bounds) for j, bounds in asked.items()]
            return [(" and ".join(clauses) or "all rows", rows)]
        j = self.splits[node][0]
        depths = np.frexp(self.nodes[rows])[1]
        is_high = self.nodes[rows] >> (depths - node.bit_length() - 1) & 1 == 1
        low, high = rows[~is_high], rows[is_high]
        bounds, cut = (
            asked.get(j, _Range()),
            self._cut(j, self.values[low, j], self.values[high, j]),
        )
        return [
            *self.leaves(2 * node, low, asked | {j: _Range(bounds.above, cut or bounds.at_most)}),
            *self.leaves(
                2 * node + 1, high, asked | {j: _Range(cut or bounds.above, bounds.at_most)}
            ),
        ]

    def _cut(self, j: int, low: np.ndarray, high: np.ndarray) -> str | None:
        """The shortest number that parts the sides; None for levels, or missing from present."""
        if self.schema.levels[j] is not None or np.isnan(low).all():
            return None
        below, above = float(np.nanmax(low)), float(np.nanmin(high))
        if self.schema.kinds[j] == "time":
            return str(pd.Timestamp(below, unit="s").ceil("us")).removesuffix(" 00:00:00")
        rounded = (float(f"{below / 2 + above / 2:.{digits}g}") for digits in range(1, 18))
        return repr(next((cut for cut in rounded if below <= cut < above), below)).removesuffix(
            ".0"
        )

    def _clause(self, j: int, values: np.ndarray, bounds: _Range) -> str:
        name, levels, missing = self.schema.names[j], self.schema.levels[j], np.isnan(values)
        if missing.all():
            return f"{name} is missing"
        if levels is not None:
            present = [str(levels[int(code)]) for code in np.unique(values[~missing])]
            clause = f"{name} in {{{', '.join(present)}}}"
        elif bounds.at_most:
            clause = (f"{bounds.above} < " if bounds.above else "") + f"{name} ≤ {bounds.at_most}"
        else:
            clause = f"{name} > {bounds.above}" if bounds.above else f"{name} is not missing"
        return f"({clause} or missing)" if missing.any() else clause
