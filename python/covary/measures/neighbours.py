"""One nearest neighbour for each row, drawn at random from those that are equally near."""

import numpy as np
import pandas as pd

from covary._core import rank as kernel
from covary._run import Job
from covary.measures.scaling import UNSCALED

# Distances this close are equal but for rounding.
_TIED = 1 + 1e-9
# The most neighbours that are held at once.
_HELD = 2**22


def random_neighbour(points: np.ndarray, rng: np.random.Generator, threads: int) -> np.ndarray:
    """Each row's nearest other row, drawn evenly from those that are equally near."""
    cells = _cells_of(points)
    sizes = np.bincount(cells)
    if len(sizes) == len(points):
        return _nearest_cell(points, cells, sizes, rng, threads)
    members, starts = np.argsort(cells, kind="stable"), np.cumsum(sizes) - sizes
    target, alone = np.arange(len(sizes)), np.flatnonzero(sizes == 1)
    target[alone] = _nearest_cell(points[members[starts]], alone, sizes, rng, threads)
    target = target[cells]
    twinned = target == cells
    drawn = members[starts[target] + rng.integers(sizes[target] - twinned)]
    # A row that drew itself takes its cell's last member, which the draw left out.
    last = members[starts[target] + sizes[target] - 1]
    return np.where(drawn == np.arange(len(cells)), last, drawn)


def _cells_of(points: np.ndarray) -> np.ndarray:
    """A number for each row, shared by equal rows and rising from 0 with first appearance."""
    cells = np.zeros(len(points), np.int64)
    for column in points.T:
        codes, distinct = pd.factorize(column + 0.0)
        if len(distinct) == len(points):
            return codes
        cells = pd.factorize(cells * len(distinct) + codes)[0]
    return cells


def _nearest_cell(
    points: np.ndarray, cells: np.ndarray, sizes: np.ndarray, rng: np.random.Generator, threads: int
) -> np.ndarray:
    """For each cell, the nearest other one; among equally near ones, a draw weighted by size."""
    points, caps = np.asfortranarray(points), [np.inf] * points.shape[1]
    scaling = UNSCALED.repeat(len(caps), axis=1).tolist()
    found, pending, k = np.empty_like(cells), np.arange(len(cells)), 3
    while len(pending):
        k, unsettled = min(k, len(points)), []
        for asking in np.array_split(pending, -(-len(pending) * k // _HELD)):
            own = cells[asking]
            queries = points.T.take(own, 1).T
            others, distances = kernel.nearest(Job(threads), points, queries, scaling, caps, k)
            found[asking] = others[:, 1]
            # The cell itself comes first. The second stands alone unless the third is as near.
            reach = distances[:, 1] * _TIED
            unsettled.append(asking[(distances[:, -1] <= reach) & (k < len(points))])
            rows = np.flatnonzero((distances[:, min(2, k - 1)] <= reach) | (others[:, 0] != own))
            tied = (distances[rows] <= reach[rows, None]) & (others[rows] != own[rows, None])
            found[asking[rows]] = others[rows, _draw(sizes[others[rows]] * tied, rng)]
        pending, k = np.concatenate(unsettled), 3 * k
    return found


def _draw(weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A column for each row, in proportion to its whole-number weight."""
    totals = weights.cumsum(axis=1)
    return (totals > rng.integers(totals[:, -1])[:, None]).argmax(axis=1)
