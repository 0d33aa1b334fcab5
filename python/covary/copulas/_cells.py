"""A discrete value stands for a range of its uniform variable, and so a row for a box."""

from typing import Any

import numpy as np

from covary.copulas._base import Copula
from covary.copulas._numerics import in_blocks, interior, sobol_points

_CELL_POINTS = 256


class Cells:
    """Boxes in a copula's leading coordinates, of which the first ``n_exact`` have no width."""

    def __init__(self, copula: Copula, n_exact: int) -> None:
        self.copula, self.n_exact = copula, n_exact

    def _walk(self, low: np.ndarray, high: np.ndarray, w: np.ndarray) -> tuple[np.ndarray, Any]:
        """A point in each box, a coordinate at a time, and the chance of staying in on the way."""
        u, chance = np.full((len(low), self.copula.dim), 0.5), np.ones(len(low))
        u[:, : low.shape[1]] = interior(high)
        for j in range(self.n_exact, low.shape[1]):
            ends = []
            for end in (low[:, j], high[:, j]):
                u[:, j] = interior(end)
                ends.append(np.where(end % 1 > 0, self.copula._rosenblatt(u)[:, j], end))
            chance *= (width := np.maximum(ends[1] - ends[0], 0))
            u[:, j] = interior(ends[0] + w[:, j - self.n_exact] * width)
            if j:
                u[:, j] = interior(self.copula._extend(u[:, :j], u[:, j:])[:, j])
        return u, chance

    def _trials(self, low: np.ndarray, high: np.ndarray, w: np.ndarray) -> tuple[np.ndarray, Any]:
        """`_walk` for (box, trial, coordinate) uniforms."""
        low, high = (np.repeat(ends, w.shape[1], axis=0) for ends in (low, high))
        u, chance = self._walk(low, high, w.reshape(len(low), -1))
        return u.reshape(*w.shape[:2], -1), chance.reshape(w.shape[:2])

    def log_mean_density(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """The copula's mean density over each box; exact with one discrete coordinate."""
        dim, n_open = low.shape[1], low.shape[1] - self.n_exact
        points = sobol_points(1 if n_open == 1 else _CELL_POINTS, n_open)

        def block(boxes: np.ndarray) -> np.ndarray:
            w = np.broadcast_to(points, (len(boxes), *points.shape))
            return self._trials(boxes[:, :dim], boxes[:, dim:], w)[1].mean(axis=1)

        boxes, which = np.unique(np.hstack([low, high]), axis=0, return_inverse=True)
        total = np.log(in_blocks(block, boxes, dim * len(points)))[which]
        if self.n_exact > 1:
            exact = self.copula._reordered(list(range(self.n_exact)))
            total += exact._logpdf(interior(high[:, : self.n_exact]))
        widths = (high - low)[:, self.n_exact :]
        # The chance of a thin box, or of one far in a conditional tail, is lost to rounding.
        lost = (widths.min(axis=1) < 1e-9) | np.isneginf(total)
        at_centre = self.copula._logpdf(interior((low + high) / 2))
        return np.where(lost, at_centre, total - np.log(widths).sum(axis=1))

    def sample(self, rng: np.random.Generator, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """A draw from each box; with several discrete coordinates, by importance resampling."""
        size, n_open = low.shape[1], low.shape[1] - self.n_exact
        n_trials = 1 if n_open == 1 else _CELL_POINTS

        def block(boxes: np.ndarray) -> np.ndarray:
            w = rng.random((len(boxes), n_trials, n_open))
            u, chance = self._trials(boxes[:, :size], boxes[:, size:], w)
            picked = (chance / rng.standard_exponential(chance.shape)).argmax(axis=1)
            return u[np.arange(len(boxes)), picked, :size]

        return in_blocks(block, np.hstack([low, high]), self.copula.dim * n_trials)
