"""The correlations of many censored pairs under one elliptical law, all sought together."""

import numpy as np

from covary.copulas._censored import Batch
from covary.copulas._laws import Law
from covary.copulas._orthant import below_two

_WIDEST_ANGLE, _STEP, _LONGEST_MOVE, _SETTLED = 6.0, 1e-3, 0.7, 1e-4
_MOST_MOVES = 60


class Polychoric:
    """A batch's log-likelihoods, with all that does not depend on the correlations done once."""

    def __init__(self, law: Law, batch: Batch) -> None:
        self.law, self.batch = law, batch
        exact, ends, self._corners = (law.quantile(u.T) for u in batch.boxes.places)
        self._exact = *exact.scaled(), law.log_density(2 * exact.log_size, 1).sum(axis=0)
        first, log_scale = ends.at(np.s_[:1]).scaled()
        second = np.exp(np.minimum(ends.log_size[1] - log_scale, 300)) * ends.sign[1]
        self._ends = np.array([first[0], second]) / law.spread(first[0] ** 2, log_scale, 1)

    def logliks(self, angles: np.ndarray) -> np.ndarray:
        """For each pair, at the correlation tanh(angle)."""
        boxes, r, rest = self.batch.boxes, np.tanh(angles), 1 / np.cosh(angles)
        functions = self._logpdf, self._conditional, self._cdf
        parts = zip(functions, boxes.owners, strict=True)
        values = (f(r[own], rest[own]) if len(own) else np.empty(0) for f, own in parts)
        return np.bincount(self.batch.owners, self.batch.counts * boxes.combine(*values))

    def _logpdf(self, r: np.ndarray, rest: np.ndarray) -> np.ndarray:
        (x, y), log_scale, margins = self._exact
        log_square = np.log(x * x + ((y - r * x) / rest) ** 2) + 2 * log_scale
        return self.law.log_density(log_square, 2) - np.log(rest) - margins

    def _conditional(self, r: np.ndarray, rest: np.ndarray) -> np.ndarray:
        return self.law.given(1).cdf((self._ends[1] - r * self._ends[0]) / rest)

    def _cdf(self, r: np.ndarray, _: np.ndarray) -> np.ndarray:
        return below_two(self.law, r, self.batch.boxes.places[2].T, self._corners)

    def maximise(self, angles: np.ndarray) -> tuple[np.ndarray, float]:
        """The best angles and their total log-likelihood, by Newton's method inside brackets."""
        low, high = np.full((2, len(angles)), [[-_WIDEST_ANGLE], [_WIDEST_ANGLE]])
        for _ in range(_MOST_MOVES):
            down, level, up = (self.logliks(angles + shift) for shift in (-_STEP, 0, _STEP))
            slope, bend = (up - down) / (2 * _STEP), (2 * level - up - down) / _STEP**2
            low, high = np.where(slope > 0, angles, low), np.where(slope < 0, angles, high)
            move = slope / np.maximum(bend, np.abs(slope) / _LONGEST_MOVE + 1e-300)
            inside = (low <= angles + move) & (angles + move <= high)
            move = np.where(inside, move, (low + high) / 2 - angles)
            angles = angles + move
            if np.abs(move).max() < _SETTLED:
                break
        return angles, float(level.sum() + slope @ move / 2)
