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

_WORTH_A_TABLE = 256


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
    df = math.inf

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

    def cdf(self, x: np.ndarray, log_scale: Any = 0.0) -> np.ndarray:
        if self.df >= 1:
            return self._plain_cdf(x * np.exp(log_scale))
        log_size = np.log(np.abs(x)) + log_scale
        far = np.exp(self._log_tail_constant() - self.df * log_size)
        near = special.stdtr(self.df, -np.exp(log_size))
        tail = np.where(log_size > self._far, far, near)
        return np.where(x < 0, tail, 1 - tail)

    def quantile(self, u: np.ndarray) -> Scores:
        if self.df < 1 or u.size < _WORTH_A_TABLE:
            return self._exact_quantile(u)
        scores = Scores.of(_quantile_table(self.df)(u))
        if (outside := np.isnan(scores.log_size)).any():
            scores.log_size[outside] = self._exact_quantile(u[outside]).log_size
        return scores

    def _exact_quantile(self, u: np.ndarray) -> Scores:
        tail = np.minimum(u, 1 - u)
        log_size = (self._log_tail_constant() - np.log(tail)) / self.df
        near = log_size <= self._far
        log_size[near] = np.log(np.abs(special.stdtrit(self.df, tail[near])))
        return Scores(np.copysign(1.0, u - 0.5), log_size)

    @property
    def _far(self) -> float:
        """The log size past which the tail is a power law to machine precision."""
        return 19 + 0.5 * math.log(self.df) + 0.5 * math.log1p(self.df)

    def _log_tail_constant(self) -> float:
        return (self.df / 2 - 1) * math.log(self.df) - special.betaln(self.df / 2, 0.5)

    def _plain_cdf(self, x: np.ndarray) -> np.ndarray:
        if x.size < _WORTH_A_TABLE:
            return special.stdtr(self.df, x)
        result = _cdf_table(self.df)(x)
        if (outside := np.isnan(result)).any():
            result[outside] = special.stdtr(self.df, x[outside])
        return result

    def density(self, x: np.ndarray) -> np.ndarray:
        return np.exp(self.log_density(np.log(x * x), 1))

    def log_density(self, log_square: np.ndarray, dim: int) -> np.ndarray:
        fall = (self.df + dim) / 2 * softplus(log_square - math.log(self.df))
        return _log_peak(self.df, dim) - fall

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


@functools.lru_cache(maxsize=64)
def _log_peak(df: float, dim: int) -> float:
    return np.log(special.poch((df + np.arange(dim)) / 2, 0.5) / math.sqrt(df * math.pi)).sum()


@functools.lru_cache(maxsize=64)
def _cdf_table(df: float) -> kernel.StudentCdf:
    x = kernel.StudentCdf.knots()
    return kernel.StudentCdf(df, special.stdtr(df, x), Student(df).density(x))


@functools.lru_cache(maxsize=64)
def _quantile_table(df: float) -> kernel.StudentQuantile:
    """One of Newton's steps polishes scipy's quantiles."""
    p, density = kernel.StudentQuantile.knots(), Student(df).density
    x = special.stdtrit(df, p)
    x = np.where(p < 0.5, x - (special.stdtr(df, x) - p) / density(x), 0.0)
    return kernel.StudentQuantile(df, x, density(x))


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
