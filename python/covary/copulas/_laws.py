"""The mathematics of the normal and t laws, as elliptical copulas need it.

With few degrees of freedom a t quantile overflows, so values travel as signs and logarithms.
"""

import functools
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from covary.copulas._numerics import log_gamma_draws, softplus, unit_nodes

_KNOTS_PER_UNIT, _REACH, _DEGREE = 32, 16, 8
_WORTH_A_TABLE = 256
_PANEL, _PANEL_NODES = 2.0, np.polynomial.legendre.leggauss(16)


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
        return special.ndtr(x * np.exp(log_scale))

    def quantile(self, u: np.ndarray) -> Scores:
        return Scores.of(special.ndtri(u))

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
        return np.zeros_like(p)

    def owen(self, log_size: np.ndarray, slope: np.ndarray) -> np.ndarray:
        """Owen's T: the chance of the wedge x > exp(log_size), 0 < y < slope x."""
        return special.owens_t(np.exp(log_size), slope)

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
        tail = np.minimum(u, 1 - u)
        log_size = (self._log_tail_constant() - np.log(tail)) / self.df
        near = log_size <= self._far
        log_size[near] = np.log(np.abs(self._lower_quantile(tail[near])))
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
        table = _taylor_table(self.df)
        position = np.clip(x, -_REACH, _REACH) * _KNOTS_PER_UNIT
        knot = np.rint(position)
        position -= knot
        index = knot.astype(np.intp) + _REACH * _KNOTS_PER_UNIT
        result = table[-1].take(index, mode="clip")
        for coefficients in table[-2::-1]:
            result *= position
            result += coefficients.take(index, mode="clip")
        if (outside := np.abs(x) > _REACH).any():
            result[outside] = special.stdtr(self.df, x[outside])
        return result

    def _lower_quantile(self, p: np.ndarray) -> np.ndarray:
        """Interpolates the table, then corrects by the quantile function's own series."""
        df = self.df
        if df < 1 or p.size < _WORTH_A_TABLE:
            return special.stdtrit(df, p)
        tabled = _taylor_table(df)[0, : _REACH * _KNOTS_PER_UNIT + 1]
        x = np.interp(np.log(p), np.log(tabled), np.linspace(-_REACH, 0, len(tabled)))
        step = (p - self._plain_cdf(x)) * np.exp(-self.log_density(np.log(x * x), 1))
        ratio = (df + 1) / (df + x * x)
        bend, twist = ratio * x, ratio * (df - x * x) / (df + x * x)
        x += step * (1 + step * (bend / 2 + step * (2 * bend * bend + twist) / 6))
        if (outside := p < tabled[0]).any():
            x[outside] = special.stdtrit(df, p[outside])
        return x

    def log_density(self, log_square: np.ndarray, dim: int) -> np.ndarray:
        ratios = special.poch((self.df + np.arange(dim)) / 2, 0.5) / math.sqrt(self.df * math.pi)
        return np.log(ratios).sum() - (self.df + dim) / 2 * softplus(log_square - math.log(self.df))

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

    def owen(self, log_size: np.ndarray, slope: np.ndarray) -> np.ndarray:
        """The radius's survival function, integrated over the angle arctan(sinh s)."""
        log_ratio = 2 * log_size - math.log(self.df)
        share, end = special.expit(log_ratio), np.minimum(np.arcsinh(np.abs(slope)), 36)
        nodes, weights = _PANEL_NODES
        total = np.zeros(end.shape)
        for start in np.arange(0, end.max(initial=0), _PANEL):
            going = end > start
            half = np.minimum(end[going] - start, _PANEL) / 2
            square = np.sinh(start + np.outer(nodes + 1, half)) ** 2
            survival = np.exp(-self.df / 2 * np.log1p(share[going] * square))
            total[going] += half * (weights @ (survival / np.sqrt(1 + square)))
        return np.sign(slope) * total * np.exp(-self.df / 2 * softplus(log_ratio)) / (2 * np.pi)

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
def _taylor_table(df: float) -> np.ndarray:
    """(power, knot) coefficients of the t CDF, from (ν + x²) f′ = −(ν + 1) x f."""
    x = np.linspace(-_REACH, _REACH, 2 * _REACH * _KNOTS_PER_UNIT + 1)
    lower = special.stdtr(df, x[x <= 0])
    rows = [np.concatenate([lower, 1 - lower[-2::-1]])]
    before, term = 0 * x, np.exp(Student(df).log_density(np.log(x * x), 1))
    for k in range(_DEGREE):
        rows.append(term / ((k + 1) * float(_KNOTS_PER_UNIT) ** (k + 1)))
        following = -((2 * k + df + 1) * x * term + (k + df) * before) / ((k + 1) * (df + x * x))
        before, term = term, following
    return np.array(rows)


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
