"""A stored forest as columns of a table, one node a row."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from covary._core.trees import Ensemble
from covary._input import Schema

_FIELDS = ["node", "parent", "depth", "leaf", "variable", "threshold", "levels", "missing_left"]


def tree_table(forest: Ensemble, schema: Schema) -> dict[str, Any]:
    """Nodes in preorder. A row goes left if it is at most ``threshold``, or among ``levels``."""
    state = forest.state()
    nodes = pd.DataFrame(_nodes(state, schema), columns=_FIELDS)
    nodes = nodes.astype({"leaf": "Int64", "threshold": float, "missing_left": "boolean"})
    starts = np.append(np.flatnonzero(nodes["node"] == 0), len(nodes))
    sizes = np.diff(starts)[state["shapes"]]
    tree = np.repeat(np.arange(len(sizes)), sizes)
    within = np.arange(len(tree)) - (np.cumsum(sizes) - sizes)[tree]
    nodes = nodes.take(starts[state["shapes"]][tree] + within).reset_index(drop=True)

    values = np.full((len(nodes), forest.dim), np.nan)
    values[nodes["leaf"].notna()] = state["values"].reshape(-1, forest.dim)
    names = ["value"] if forest.dim == 1 else [f"value{k}" for k in range(forest.dim)]
    draw, tree = np.divmod(tree, forest.n_trees)
    return {"draw": draw, "tree": tree, **nodes, **dict(zip(names, values.T, strict=True))}


def _nodes(state: dict[str, Any], schema: Schema) -> Iterator[tuple[Any, ...]]:
    columns, thresholds, sets = (iter(state[k].tolist()) for k in ("columns", "thresholds", "sets"))
    waiting: list[tuple[int, int]] = []
    for kind in state["kinds"].tolist():
        if not waiting:
            waiting, node, n_leaves = [(-1, 0)], 0, 0
        parent, depth = waiting.pop()
        if kind == 0:
            yield node, parent, depth, n_leaves, None, None, None, None
            n_leaves += 1
        else:
            column = next(columns)
            rule = _rule(kind & 3, schema.levels[column], thresholds, sets)
            yield node, parent, depth, None, schema.names[column], *rule, bool(kind & 4)
            waiting += [(node, depth + 1)] * 2
        node += 1


def _rule(
    kind: int, levels: list[Any] | None, thresholds: Iterator[float], sets: Iterator[int]
) -> tuple[float | None, tuple[Any, ...] | None]:
    if kind == 2:
        bits = sum(next(sets) << 64 * word for word in range(next(sets)))
        return None, tuple(level for i, level in enumerate(levels or ()) if bits >> i & 1)
    threshold = next(thresholds)
    if levels is None:
        return threshold, None
    return None, tuple(level for i, level in enumerate(levels) if i <= threshold)
