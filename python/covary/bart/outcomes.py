"""Outcomes as functions of normal ones: continuous, binary, or shares of a total."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from covary import _checks
from covary._input import Numbers
from covary._saving import expect
from covary.bart.shares import expected_shares, project
from covary.sampler import CovariancePrior, Latent, Noise

MOST_OUTCOMES = 200
# Shares that sum to the total within this fraction of it do so but for rounding.
_ROUNDING = 1e-6
_COLLAPSED = 0.3


@dataclass
class Outcomes:
    """The sampler sees each normal outcome less ``offset``, over ``scale``.

    Attributes:
        names: The outcomes' names.
        is_vector: Whether results drop the outcome axis.
        offset: On the outcome's scale; for a binary outcome, on the probit's.
        scale: Zero for an outcome that never varies.
        binary: The positions of outcomes that are 1 where their normal is positive.
        shares: The positions of outcomes that together are the nearest point to their normals
            that is non-negative and sums to at most ``total``.
        total: See ``shares``.
    """

    names: list[str]
    is_vector: bool
    offset: np.ndarray
    scale: np.ndarray
    binary: list[int]
    shares: list[int]
    total: float

    @classmethod
    def learn(
        cls,
        y: Numbers,
        weights: np.ndarray | None,
        binary: Any,
        shares: Any = False,
        total: float = 1,
    ) -> "Outcomes":
        if len(y.names) > MOST_OUTCOMES:
            raise ValueError(
                f"y has {len(y.names)} columns, and at most {MOST_OUTCOMES} are allowed"
            )
        binary, shares = (
            _positions("binary", binary, y.names),
            _positions("shares", shares, y.names),
        )
        if both := set(binary) & set(shares):
            raise ValueError(f"{y.names[min(both)]!r} cannot be in both binary and shares")
        moments = [_moments(name, v, weights) for name, v in zip(y.names, y.values.T, strict=True)]
        offset, scale = np.array(moments).T.copy()
        total = _checks.number("share_total", total, 0)
        outcomes = cls(y.names, y.is_vector, offset, scale, binary, shares, total)
        outcomes.check(y.values)
        if constant := [k for k in binary if scale[k] == 0]:
            raise ValueError(f"the binary outcome {y.names[constant[0]]!r} has only one class")
        offset[binary], scale[binary] = ndtri(offset[binary]), 1
        scale[shares] = np.maximum(scale[shares], _ROUNDING * total)
        return outcomes

    def _check_saved(self) -> None:
        count, bounded = len(self.names), self.binary + self.shares
        expect.that(count == 1 if self.is_vector else count, f"there are {count} outcomes")
        expect.numbers("offset", self.offset, [count])
        expect.numbers("scale", self.scale, [count], 0)
        expect.labels("binary and shares", bounded, 0)
        expect.that(set(bounded) <= set(range(count)), "binary or shares is out of range")
        expect.that(self.scale[bounded].all(), "a bounded outcome has no scale")
        _checks.number("total", self.total, 0)

    @property
    def is_linear(self) -> bool:
        return not (self.binary or self.shares)

    def check(self, y: np.ndarray) -> None:
        for k in self.binary:
            if (bad := ~np.isnan(y[:, k]) & (y[:, k] != 0) & (y[:, k] != 1)).any():
                raise ValueError(
                    f"the binary outcome {self.names[k]!r} holds {y[bad, k][0]:g}, not 0 or 1"
                )
        shares, absent = y[:, self.shares], np.isnan(y[:, self.shares])
        problems = {
            "are negative": (shares < 0).any(axis=1),
            f"sum to more than share_total, {self.total:g},": shares.sum(1)
            > self.total * (1 + _ROUNDING),
            "must be all present or all missing, but are not": absent.any(1) & ~absent.all(1),
        }
        for problem, rows in problems.items():
            if rows.any():
                row = np.argmax(rows)
                raise ValueError(f"the shares in y {problem} in row {row}: {shares[row].tolist()}")

    def is_degenerate(self, y: np.ndarray) -> bool:
        """Whether one of several outcomes is constant, or a linear function of the others."""
        return (len(self.names) > 1 and not self.scale.all()) or self.is_collinear(y)

    def is_collinear(self, y: np.ndarray) -> bool:
        """Whether an outcome that varies is a linear function of the others. Shares may be."""
        free = [k for k in np.flatnonzero(self.scale) if k not in self.shares]
        complete = y[~np.isnan(y).any(axis=1)][:, free]
        if not 1 < len(free) < len(complete):
            return False
        centred = (complete - complete.mean(axis=0)) / self.scale[free]
        return bool(np.linalg.matrix_rank(centred, rtol=1e-6) < len(free))

    def standardise(self, y: np.ndarray) -> tuple[np.ndarray, dict[str, Latent]]:
        """The normal outcomes, with each latent one at its bound, and the parts that free them."""
        bounds, axes = y.copy(), np.eye(len(self.names))
        bounds[:, self.binary] = 0
        scale = np.where(self.scale > 0, self.scale, 1)
        normal = np.nan_to_num((bounds - self.offset) / scale)
        # Name -> the rows, the direction, and whether only its positive multiples are allowed.
        latents = {f"missing {k}": (np.isnan(y[:, k]), axis, False) for k, axis in enumerate(axes)}
        for k, sign in itertools.product(self.binary, (-1, 1)):
            latents[f"binary {k} {sign}"] = (y[:, k] == (sign > 0), sign * axes[k], True)
        for k in self.shares:
            latents[f"zero {k}"] = (y[:, k] == 0, -axes[k], True)
        if self.shares:
            full = y[:, self.shares].sum(axis=1) >= self.total * (1 - _ROUNDING)
            latents["full"] = (full, axes[self.shares].sum(axis=0) / scale, True)
        return normal, {
            name: Latent(np.flatnonzero(rows), direction, positive)
            for name, (rows, direction, positive) in latents.items()
            if rows.any()
        }

    def noise(self) -> Noise:
        """Half-t sds and uniform correlations. Several outcomes leave a binary one's scale free."""
        if len(self.names) == len(self.binary) == 1:
            return Noise(1.0)
        continuous = ~np.isin(np.arange(len(self.names)), self.binary)
        return Noise(np.ones(len(self.names)), CovariancePrior(2, 2.0 - continuous, continuous))

    def observe(self, normal: np.ndarray) -> np.ndarray:
        """The outcomes that standardised normal ones stand for. It overwrites ``normal``."""
        normal *= self.scale
        normal += self.offset
        if self.binary:
            normal[..., self.binary] = normal[..., self.binary] > 0
        if self.shares:
            normal[..., self.shares] = project(normal[..., self.shares], self.total)
        return normal

    def expect(self, mean: np.ndarray, root: np.ndarray, spread: np.ndarray) -> np.ndarray:
        """The outcomes' means, where the normal ones have errors ``spread * root @ z``.

        ``mean`` is (draw, row, outcome), ``root`` is (draw, outcome, outcome), and ``spread`` is
        (draw, row, 1).
        """
        expected = mean * self.scale + self.offset
        if self.binary:
            sd = np.linalg.norm(root[:, None, self.binary], axis=-1) * spread
            expected[..., self.binary] = ndtr(expected[..., self.binary] / sd)
        if self.shares:
            on_scale = root[:, self.shares] * self.scale[self.shares, None]
            expected[..., self.shares] = expected_shares(
                expected[..., self.shares], on_scale, spread, self.total
            )
        return expected


def _positions(name: str, chosen: Any, names: list[str]) -> list[int]:
    """The outcomes that an argument picks: all, none, or some by name or position."""
    if chosen is None or isinstance(chosen, bool | np.bool_):
        return list(range(len(names))) if chosen else []
    return sorted(
        {
            names.index(_checks.choice(name, str(item), names))
            if isinstance(item, str)
            else _checks.integer(name, item, 0, len(names) - 1)
            for item in ([chosen] if np.isscalar(chosen) else chosen)
        }
    )


def _moments(name: str, values: np.ndarray, weights: np.ndarray | None) -> tuple[float, float]:
    seen = ~np.isnan(values)
    if not seen.any():
        raise ValueError(f"the outcome {name!r} in y is missing in every row")
    values, weights = values[seen], None if weights is None else weights[seen]
    if values.min() == values.max():
        return values[0], 0.0
    # In units of a power of two, which is exact and keeps the squares from overflowing.
    unit = np.ldexp(0.5, np.frexp(np.abs(values).max())[1])
    mean, sd = _mean_and_sd(values / unit, weights)
    # A row that outweighs the rest takes the sd towards 0, and with it the leaves' prior.
    if weights is not None and weights.max() > 100 * (typical := np.median(weights)):
        capped = _mean_and_sd(values / unit, np.minimum(weights, typical))
        mean, sd = capped if sd < _COLLAPSED * capped[1] else (mean, sd)
    return unit * mean, unit * sd


def _mean_and_sd(values: np.ndarray, weights: np.ndarray | None) -> tuple[Any, Any]:
    mean = np.average(values, weights=weights)
    return mean, np.sqrt(np.average((values - mean) ** 2, weights=weights))
