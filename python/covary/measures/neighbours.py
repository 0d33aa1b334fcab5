"""Nearest neighbours among complete numeric rows, by a k-d tree."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

# Distances this close are equal but for rounding.
_TIED = 1 + 1e-9
# The cells of the table that one call into the tree may have to visit, so that Ctrl-C is heard.
_WORK = 2**29


def cells_of(points: np.ndarray) -> np.ndarray:
    """A number for each row, shared by equal rows and rising from 0 with first appearance."""
    cells = np.zeros(len(points), np.int64)
    for column in points.T:
        codes, distinct = pd.factorize(column + 0.0)
        if len(distinct) == len(points):
            return codes
        cells = pd.factorize(cells * len(distinct) + codes)[0]
    return cells


def build(points: np.ndarray) -> Any:
    from scipy.spatial import KDTree

    return KDTree(points, leafsize=24, balanced_tree=False, compact_nodes=False)


def search(
    tree: Any, queries: np.ndarray, k: int, threads: int
) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
    """Blocks of the queries, each with the distances and positions of its ``k`` nearest points."""
    visited = min(tree.n, 16 * k * 2**tree.m) * tree.m
    size = max(1, min(_WORK // visited, 2**18 // k))
    for start in range(0, len(queries), size):
        block = slice(start, start + size)
        workers = threads if len(queries) * visited > 2**20 else 1
        distances, positions = tree.query(queries[block], k, workers=workers)
        yield block, distances.reshape(-1, k), positions.reshape(-1, k)


def random_neighbour(points: np.ndarray, rng: np.random.Generator, threads: int) -> np.ndarray:
    """Each row's nearest other row, drawn evenly from those that are equally near."""
    cells = cells_of(points)
    sizes = np.bincount(cells)
    members, starts = np.argsort(cells, kind="stable"), np.cumsum(sizes) - sizes
    target = np.arange(len(sizes))
    if (sizes == 1).any():
        tree = build(points[members[starts]])
        # In the tree's own order, successive queries walk the same nodes.
        alone = tree.indices[sizes[tree.indices] == 1]
        target[alone] = _nearest_cell(tree, alone, sizes, rng, threads)
    target = target[cells]
    twinned = target == cells
    drawn = members[starts[target] + rng.integers(sizes[target] - twinned)]
    # A row that drew itself takes its cell's last member, which the draw left out.
    last = members[starts[target] + sizes[target] - 1]
    return np.where(drawn == np.arange(len(cells)), last, drawn)


def _nearest_cell(
    tree: Any, cells: np.ndarray, sizes: np.ndarray, rng: np.random.Generator, threads: int
) -> np.ndarray:
    """For each cell, the nearest other one; among equally near ones, a draw weighted by size."""
    found, pending, k = np.empty_like(cells), np.arange(len(cells)), 3
    while len(pending):
        k, unsettled = min(k, tree.n), []
        for block, distances, others in search(tree, tree.data[cells[pending]], k, threads):
            asking = pending[block]
            reach = distances[:, 1:2] * _TIED
            tied = (distances <= reach) & (others != cells[asking, None])
            weights = (sizes[others] * tied).cumsum(axis=1)
            choice = (weights > rng.integers(weights[:, -1])[:, None]).argmax(axis=1)
            found[asking] = others[np.arange(len(asking)), choice]
            unsettled.append(asking[(distances[:, -1] <= reach[:, 0]) & (k < tree.n)])
        pending, k = np.concatenate(unsettled), 3 * k
    return found
