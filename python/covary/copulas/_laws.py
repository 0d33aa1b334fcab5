"""The mathematics of the normal and t laws, as elliptical copulas need it.

With few degrees of freedom a t quantile overflows, so values travel as signs and logarithms.
"""

import functools
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from covary._core import copula as kernel
from covary.copulas._numerics import log_gamma_draws, softplus, unit_nodes


class Scores(NamedTuple):
    """Numbers as their signs and the logarithms of their sizes."""

    sign: np.ndarray
    log_size: np.ndarray

    @classmethod
    def of(cls, x: np.ndarray) -> "Scores":
        return cls(np.copysign(1.0, x), np.log(np.abs(x)))

    def at(self, index: Any) -> "Scores":
        return Scores(self.sign[index], self.log_size[index])

    def over(self, log_scale: Any) -> np.ndarray:
        return self.sign * np.exp(self.log_size - log_scale)

    def scaled(self) -> tuple[np.ndarray, np.ndarray]:
        """Each point of a (coordinate, point) array shrunk into [−1, 1], and the log factors."""
        log_scale = np.maximum(self.log_size.max(axis=0), 0)
        return self.over(log_scale), log_scale


@dataclass(frozen=True)
class Normal:
    df, compiled = math.inf, None

    def cdf(self, x: np.ndarray, log_scale: Any = 0.0) -> np.ndarray:
        """The distribution function at x exp(log_scale)."""
        return kernel.normal_cdf(x * np.exp(log_scale))

    def quantile(self, u: np.ndarray) -> Scores:
        return Scores.of(kernel.normal_quantile(u))

    def log_density(self, log_square: np.ndarray, dim: int) -> np.ndarray:
        """The spherical density, at points whose squared length is exp(log_square)."""
        return -0.5 * (np.exp(log_square) + dim * math.log(2 * math.pi))

    def log_weight(self, log_square: np.ndarray, dim: int) -> np.ndarray:
        """A point's weight in the scatter matrix that the likelihood's gradient depends on."""
        return np.zeros_like(log_square)

    def given(self, count: int) -> "Normal":
        """The law of a coordinate when ``count`` others are known."""
        return self

    def spread(self, square: np.ndarray, log_scale: np.ndarray, count: int) -> np.ndarray:
        """That law's scale. Both it and the others' ``square`` are in units of exp(log_scale)."""
        return np.exp(-log_scale)

    def log_mixing(self, rng: np.random.Generator, n: int) -> Any:
        """Draws of the log factor that turns a normal vector into one of this law."""
        return 0.0

    def log_mixing_quantile(self, p: np.ndarray) -> np.ndarray:
        """Quantiles of that factor; none, as it is always 0."""
        return np.empty(0)

    def rho(self, correlation: Any) -> Any:
        return 6 / np.pi * np.arcsin(correlation / 2)

    def tail(self, correlation: np.ndarray) -> np.ndarray:
        return (correlation == 1).astype(float)


@dataclass(frozen=True)
class Student:
    """The t law, with the methods of `Normal`."""

    df: float

    @property
    def compiled(self) -> kernel.Student:
        return _compiled(self.df)

    def cdf(self, x: np.ndarray, log_scale: Any = 0.0) -> np.ndarray:
        if self.df >= 1:
            return self.compiled.cdf(x * np.exp(log_scale))
        tail = self.compiled.tail(np.log(np.abs(x)) + log_scale)
        return np.where(x < 0, tail, 1 - tail)

    def quantile(self, u: np.ndarray) -> Scores:
        return Scores(np.copysign(1.0, u - 0.5), self.compiled.log_sizes(u))

    def log_density(self, log_square: np.ndarray, dim: int) -> np.ndarray:
        fall = (self.df + dim) / 2 * softplus(log_square - math.log(self.df))
        return self.compiled.log_peak(dim) - fall

    def log_weight(self, log_square: np.ndarray, dim: int) -> np.ndarray:
        return math.log1p(dim / self.df) - softplus(log_square - math.log(self.df))

    def given(self, count: int) -> "Student":
        return Student(self.df + count)

    def spread(self, square: np.ndarray, log_scale: np.ndarray, count: int) -> np.ndarray:
        return np.sqrt((self.df * np.exp(-2 * log_scale) + square) / (self.df + count))

    def log_mixing(self, rng: np.random.Generator, n: int) -> Any:
        return 0.5 * (math.log(self.df / 2) - log_gamma_draws(rng, self.df / 2, n))

    def log_mixing_quantile(self, p: np.ndarray) -> np.ndarray:
        shape = self.df / 2
        small = (np.log1p(-p) + special.gammaln(shape + 1)) / shape
        log_gamma = np.where(small < -40, small, np.log(special.gammainccinv(shape, p)))
        return 0.5 * (math.log(shape) - log_gamma)

    def rho(self, correlation: Any) -> Any:
        """6/π E arcsin(rW), where W depends on the mixing factors of three independent draws."""
        shrinkage, weights = _rho_nodes(self.df)
        values, positions = np.unique(correlation, return_inverse=True)
        return 6 / np.pi * np.array([np.arcsin(r * shrinkage) @ weights for r in values])[positions]

    def tail(self, correlation: np.ndarray) -> np.ndarray:
        distance = np.sqrt((self.df + 1) * (1 - correlation) / (1 + correlation))
        return 2 * special.stdtr(self.df + 1, -distance)


Law = Normal | Student


def vectors(
    law: Law, rng: np.random.Generator, n: int, centre: np.ndarray, root: np.ndarray
) -> np.ndarray:
    """``n`` draws as rows, whose scale matrix has this lower triangular root."""
    factors = np.exp(law.log_mixing(rng, n)) if isinstance(law, Student) else np.empty(0)
    seed, parts = rng.bit_generator.random_raw(), map(np.ascontiguousarray, (centre, root, factors))
    return kernel.elliptical_draws(seed, n, *parts)


_compiled = functools.lru_cache(maxsize=64)(kernel.Student)


@functools.lru_cache(maxsize=4)
def _rho_nodes(df: float) -> tuple[np.ndarray, np.ndarray]:
    """W² = G₁G₂/((G₀ + G₁)(G₀ + G₂)) for gamma G, on a grid of two independent beta variables."""
    nodes, weights = unit_nodes(193)
    shape = df / 2
    first = special.betaincinv(shape, shape, nodes)[:, None]
    pair = special.betaincinv(2 * shape, shape, nodes)
    third = special.betaincinv(shape, 2 * shape, nodes[::-1])
    second = third / (third + first[::-1] * pair)
    return np.sqrt(first * np.nan_to_num(second)).ravel(), np.outer(weights, weights).ravel()
