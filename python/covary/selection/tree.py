"""A small regression tree as the summary of a posterior."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from covary import _checks, _tables
from covary._core import select, summary
from covary._input import Schema
from covary._result import TableResult
from covary._run import Job
from covary.selection import report
from covary.selection.fit import Fit, Variables, read_inputs
from covary.selection.spread import Spread, by_draw, share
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
    data, spread = Predictors(values, schema.n_levels, 1), Spread(source.n_draws)
    mean = np.concatenate([spread.add(rows, block)[1] for rows, block in source.blocks()])
    grown, nodes = select.Trees([data.columns], mean[:, None], limits).outline(Job())
    splits = _pruned({node: (j, gain) for node, j, gain in grown}, 1, limits.complexity)
    under = _leaves_under(splits, 1, 0)
    leaves = _leaf_of_node(under, limits.max_depth).take(nodes.view(np.int64))
    rules = pd.Index(_Describer(schema, data.values, splits, under, leaves).rules(), name="rule")
    counts = np.bincount(leaves)
    means, r2 = _project(source, spread, leaves, counts)
    table = _tables.of({"n_rows": counts} | report.estimates("mean", means, level), rules)
    mean_draws = pd.DataFrame(means, columns=rules.view(), copy=False)
    return TreeSummary(table, mean_draws, r2, leaves.astype(int), level)


def _pruned(splits: Splits, node: int, cost: float) -> Splits:
    if node not in splits:
        return {}
    branch = (
        {node: splits[node]} | _pruned(splits, 2 * node, cost) | _pruned(splits, 2 * node + 1, cost)
    )
    return branch if sum(gain - cost for _, gain in branch.values()) > 0 else {}


def _leaves_under(splits: Splits, node: int, first: int) -> dict[int, range]:
    """For each node of a branch, the positions of its leaves, which count from ``first``."""
    if node not in splits:
        return {node: range(first, first + 1)}
    low = _leaves_under(splits, 2 * node, first)
    high = _leaves_under(splits, 2 * node + 1, low[2 * node].stop)
    return {node: range(first, high[2 * node + 1].stop)} | low | high


def _leaf_of_node(under: dict[int, range], depth: int) -> np.ndarray:
    """For each leaf of the tree before pruning, by its number, the leaf that now holds it."""
    leaves = [0]
    for node in range(1, 2 ** (depth + 1)):
        leaves.append(under[node].start if node in under else leaves[node // 2])
    return np.array(leaves, np.uint32)


def _project(
    fit: Fit, spread: Spread, leaves: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each draw's mean in each leaf, and its R²."""
    means = np.zeros((fit.n_draws, len(counts)))
    for rows, block in fit.blocks():
        means += summary.group_sums(by_draw(block), spread.origin, leaves[rows], len(counts))
    means /= counts
    explained = (means - spread.sums[:, None] / len(leaves)) ** 2 @ counts.astype(float)
    return means + spread.origin[:, None], share(explained, spread.totals())


@dataclass(frozen=True)
class _Range:
    """The values of one numeric column that reach a node."""

    above: str | None = None
    at_most: str | None = None


class _Describer:
    """Reads each split's question from what the leaves on its two sides hold."""

    def __init__(
        self,
        schema: Schema,
        values: np.ndarray,
        splits: Splits,
        under: dict[int, range],
        leaves: np.ndarray,
    ) -> None:
        self.schema, self.splits, self.under = schema, splits, under
        used, count = {j for j, _ in splits.values()}, len(under[1])
        self.extents = {j: summary.extents(values, j, leaves, count) for j in used}
        self.present = {
            j: _levels_by_leaf(values[:, j], levels, leaves, count)
            for j in used
            if (levels := schema.levels[j]) is not None
        }

    def rules(self, node: int = 1, asked: dict[int, _Range] | None = None) -> list[str]:
        """The rule of each leaf under a node."""
        asked = asked or {}
        if node not in self.splits:
            clauses = [self._clause(j, self.under[node][0], bounds) for j, bounds in asked.items()]
            return [" and ".join(clauses) or "all rows"]
        j = self.splits[node][0]
        bounds, cut = asked.get(j, _Range()), self._cut(j, node)
        return [
            *self.rules(2 * node, asked | {j: _Range(bounds.above, cut or bounds.at_most)}),
            *self.rules(2 * node + 1, asked | {j: _Range(cut or bounds.above, bounds.at_most)}),
        ]

    def _cut(self, j: int, node: int) -> str | None:
        """The shortest number that parts the sides; None for levels, or missing from present."""
        below = max(self.extents[j][leaf][1] for leaf in self.under[2 * node])
        above = min(self.extents[j][leaf][0] for leaf in self.under[2 * node + 1])
        if j in self.present or math.isinf(below):
            return None
        if self.schema.kinds[j] == "time":
            return str(pd.Timestamp(below, unit="s").ceil("us")).removesuffix(" 00:00:00")
        rounded = (float(f"{below / 2 + above / 2:.{digits}g}") for digits in range(1, 18))
        return repr(next((cut for cut in rounded if below <= cut < above), below)).removesuffix(
            ".0"
        )

    def _clause(self, j: int, leaf: int, bounds: _Range) -> str:
        name, (least, _, has_missing) = self.schema.names[j], self.extents[j][leaf]
        if math.isinf(least):
            return f"{name} is missing"
        if j in self.present:
            clause = f"{name} in {{{', '.join(self.present[j][leaf])}}}"
        elif bounds.at_most:
            clause = (f"{bounds.above} < " if bounds.above else "") + f"{name} ≤ {bounds.at_most}"
        else:
            clause = f"{name} > {bounds.above}" if bounds.above else f"{name} is not missing"
        return f"({clause} or missing)" if has_missing else clause


def _levels_by_leaf(
    codes: np.ndarray, levels: list[Any], leaves: np.ndarray, count: int
) -> list[list[str]]:
    pairs = pd.unique((leaves * float(len(levels)) + codes)[~np.isnan(codes)])
    present: list[list[str]] = [[] for _ in range(count)]
    for pair in np.sort(pairs).astype(int).tolist():
        present[pair // len(levels)].append(str(levels[pair % len(levels)]))
    return present
