"""The mathematics of each Archimedean family.

The copula is ψ(φ(u₁) + … + φ(u_d)), where φ inverts the generator ψ. Everything is held as a
logarithm, since t = φ(u) leaves the range of a float long before the copula stops being useful.
"""

import functools
import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import optimize, special

from covary.copulas._numerics import (
    BELOW_ONE,
    TINY,
    cloglog,
    inverse_cloglog,
    log1mexp,
    log_abs_expm1,
    log_add,
    log_gamma_draws,
    log_polynomial,
    softplus,
    unit_nodes,
)


@dataclass(frozen=True)
class Generator(ABC):
    theta: float

    @abstractmethod
    def log_inverse(self, u: np.ndarray) -> np.ndarray:
        """log φ(u)."""

    @abstractmethod
    def log_slope(self, u: np.ndarray) -> np.ndarray:
        """log(−φ′(u))."""

    @abstractmethod
    def log_derivative(self, log_t: np.ndarray, order: int) -> np.ndarray:
        """log|ψ⁽ᵒʳᵈᵉʳ⁾(t)| for a vector of t; for order 0, any shape."""

    @abstractmethod
    def log_frailty(self, rng: np.random.Generator, n: int) -> np.ndarray:
        """Logarithms of draws whose Laplace transform is ψ; only for positive dependence."""

    @abstractmethod
    def tau(self) -> float:
        """Kendall's tau."""

    def tails(self) -> tuple[float, float, float]:
        """Tail dependence in the lower, the upper and the two opposite corners."""
        return 0.0, 0.0, 0.0

    def value(self, log_t: np.ndarray) -> np.ndarray:
        """ψ(t)."""
        return np.exp(self.log_derivative(log_t, 0))

    def rho(self) -> float:
        """Spearman's rho, from the copula's integral where it is positive and v < u."""
        nodes, weights = unit_nodes()
        log_end = self.log_inverse(np.zeros(1))
        corner = self.value(log_end - math.log(2))
        u = corner + (1 - corner) * nodes
        log_t = self.log_inverse(u)
        floor = self.value(log_end + log1mexp(log_t - log_end)) if corner > 0 else 0 * u
        v = floor + np.outer(nodes, u - floor)
        inner = weights @ self.value(log_add(log_t, self.log_inverse(v))) * (u - floor)
        return float(24 * (1 - corner[0]) * (inner @ weights) - 3)

    def log_step(self, log_t: np.ndarray, w: np.ndarray, order: int) -> np.ndarray:
        """log s, where ψ⁽ᵒʳᵈᵉʳ⁾(t + s) = w ψ⁽ᵒʳᵈᵉʳ⁾(t). Newton's method inside a bracket."""
        here, target = self.log_derivative(log_t, order), -np.log(w)
        low, high = (np.full(len(w), end) for end in self.log_inverse(np.array([BELOW_ONE, TINY])))
        guess = np.log(target) + here - self.log_derivative(log_t, order + 1)
        log_s, rows = np.clip(guess, low, high), np.arange(len(w))
        for _ in range(100):
            s = log_s[rows]
            total = log_add(log_t[rows], s)
            there = self.log_derivative(total, order)
            fall = here[rows] - there
            miss = fall - target[rows]
            low[rows], high[rows] = np.where(miss < 0, [s, high[rows]], [low[rows], s])
            slope = np.exp(self.log_derivative(total, order + 1) - there + s) / fall
            moved = s - np.log(fall / target[rows]) / slope
            inside = (low[rows] <= moved) & (moved <= high[rows])
            moved = np.where(inside, moved, (low[rows] + high[rows]) / 2)
            unsettled = (np.abs(miss) > 4e-15 * (1 + np.abs(there))) & (np.abs(moved - s) > 1e-14)
            rows = rows[unsettled]
            log_s[rows] = moved[unsettled]
            if not len(rows):
                break
        return log_s


class Gumbel(Generator):
    """ψ(t) = exp(−t^(1/θ)). At θ = 1 this is independence."""

    def log_inverse(self, u: np.ndarray) -> np.ndarray:
        return self.theta * np.log(-np.log(u))

    def log_slope(self, u: np.ndarray) -> np.ndarray:
        log_u = np.log(u)
        return math.log(self.theta) + (self.theta - 1) * np.log(-log_u) - log_u

    def log_derivative(self, log_t: np.ndarray, order: int) -> np.ndarray:
        log_x = log_t / self.theta
        if order == 0:
            return -np.exp(log_x)
        polynomial = log_polynomial(_gumbel_coefficients(1 / self.theta, order), log_x)
        return log_x - np.exp(log_x) - order * log_t + polynomial

    def log_frailty(self, rng: np.random.Generator, n: int) -> np.ndarray:
        """Positive stable, by Kanter's representation."""
        if self.theta == 1:
            return np.zeros(n)
        angle, alpha = np.pi * (1 - rng.random(n)), 1 / self.theta
        rest = np.log(np.sin((1 - alpha) * angle) / rng.standard_exponential(n))
        lead = np.log(np.sin(alpha * angle)) - self.theta * np.log(np.sin(angle))
        return lead + (self.theta - 1) * rest

    def tau(self) -> float:
        return 1 - 1 / self.theta

    def rho(self) -> float:
        return 0.0 if self.theta == 1 else super().rho()

    def tails(self) -> tuple[float, float, float]:
        return 0.0, 2 - 2 ** (1 / self.theta), 0.0


class Clayton(Generator):
    """ψ(t) = max(1 + θt, 0)^(−1/θ)."""

    def log_inverse(self, u: np.ndarray) -> np.ndarray:
        return log_abs_expm1(-self.theta * np.log(u)) - math.log(abs(self.theta))

    def log_slope(self, u: np.ndarray) -> np.ndarray:
        return -(1 + self.theta) * np.log(u)

    def _log_base(self, log_t: np.ndarray) -> np.ndarray:
        scaled = log_t + math.log(abs(self.theta))
        return softplus(scaled) if self.theta > 0 else log1mexp(np.minimum(scaled, 0))

    def log_derivative(self, log_t: np.ndarray, order: int) -> np.ndarray:
        base = self._log_base(log_t)
        result = np.log1p(self.theta * np.arange(order)).sum() - (1 / self.theta + order) * base
        return result if self.theta > 0 else np.where(base > -np.inf, result, -np.inf)

    def log_step(self, log_t: np.ndarray, w: np.ndarray, order: int) -> np.ndarray:
        growth = -self.theta * np.log(w) / max(1 + order * self.theta, 0.0)
        return self._log_base(log_t) + log_abs_expm1(growth) - math.log(abs(self.theta))

    def log_frailty(self, rng: np.random.Generator, n: int) -> np.ndarray:
        return log_gamma_draws(rng, 1 / self.theta, n) + math.log(self.theta)

    def tau(self) -> float:
        return self.theta / (self.theta + 2)

    def tails(self) -> tuple[float, float, float]:
        return 2 ** (-1 / self.theta) if self.theta > 0 else 0.0, 0.0, float(self.theta == -1)


class Frank(Generator):
    """ψ(t) = −log(1 − z)/θ, where z = (1 − e^(−θ)) e^(−t)."""

    def log_inverse(self, u: np.ndarray) -> np.ndarray:
        whole = log_abs_expm1(-self.theta)
        log_ratio = log_abs_expm1(-self.theta * u) - whole
        log_rest = log_abs_expm1(-self.theta * (1 - u)) - self.theta * u - whole
        return np.where(log_ratio < -1, np.log(-log_ratio), cloglog(log_rest))

    def log_slope(self, u: np.ndarray) -> np.ndarray:
        return math.log(abs(self.theta)) - log_abs_expm1(self.theta * u)

    def _logs(self, log_t: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """log|z| and log(1 − z)."""
        t = np.exp(log_t)
        log_z = log_abs_expm1(-self.theta) - t
        if self.theta < 0:
            return log_z, softplus(log_z)
        near_one = log_add(inverse_cloglog(log_t), -self.theta - t)
        return log_z, np.where(log_z < -1, np.log1p(-np.exp(log_z)), near_one)

    def log_derivative(self, log_t: np.ndarray, order: int) -> np.ndarray:
        log_z, log_rest = self._logs(log_t)
        if order == 0:
            return np.log(-log_rest / self.theta)
        polynomial = log_polynomial(_eulerian(order - 1), log_z, self.theta)
        return log_z - math.log(abs(self.theta)) + polynomial - order * log_rest

    def log_step(self, log_t: np.ndarray, w: np.ndarray, order: int) -> np.ndarray:
        if order > 1:
            return super().log_step(log_t, w, order)
        return _log_softplus(self._logs(log_t)[1] - special.logit(w))

    def log_frailty(self, rng: np.random.Generator, n: int) -> np.ndarray:
        """Logarithmic, as a mixture of geometric distributions."""
        return _log_geometric(rng, cloglog(-self.theta * rng.random(n)))

    def tau(self) -> float:
        return math.copysign(4 * _debye_excess(abs(self.theta), 1), self.theta)

    def rho(self) -> float:
        size = abs(self.theta)
        return math.copysign(24 * _debye_excess(size, 2) - 12 * _debye_excess(size, 1), self.theta)


class Joe(Generator):
    """ψ(t) = 1 − (1 − e^(−t))^(1/θ)."""

    def log_inverse(self, u: np.ndarray) -> np.ndarray:
        return cloglog(self.theta * np.log1p(-u))

    def log_slope(self, u: np.ndarray) -> np.ndarray:
        log_rest = np.log1p(-u)
        return (
            math.log(self.theta)
            + (self.theta - 1) * log_rest
            - log_abs_expm1(self.theta * log_rest)
        )

    def log_derivative(self, log_t: np.ndarray, order: int) -> np.ndarray:
        log_base = inverse_cloglog(log_t)
        if order == 0:
            return log1mexp(log_base / self.theta)
        log_y = -np.exp(log_t) - log_base
        polynomial = log_polynomial(_joe_coefficients(1 / self.theta, order), log_y)
        return log_base / self.theta + log_y + polynomial

    def log_frailty(self, rng: np.random.Generator, n: int) -> np.ndarray:
        """Sibuya: geometric, with a beta chance of success."""
        alpha = 1 / self.theta
        log_odds = log_gamma_draws(rng, alpha, n) - log_gamma_draws(rng, 1 - alpha, n)
        return _log_geometric(rng, _log_softplus(log_odds))

    def tau(self) -> float:
        gap = 2 / self.theta - 1
        if abs(gap) < 1e-4:
            slope = special.polygamma(1, 2 + gap / 2) + special.polygamma(3, 2) * gap**2 / 24
        else:
            slope = (special.digamma(2 + gap) - special.digamma(2)) / gap
        return float(1 - 2 / self.theta * slope)

    def tails(self) -> tuple[float, float, float]:
        return Gumbel(self.theta).tails()


class AliMikhailHaq(Generator):
    """ψ(t) = (1 − θ)/(eᵗ − θ)."""

    def log_inverse(self, u: np.ndarray) -> np.ndarray:
        return _log_softplus(math.log1p(-self.theta) + np.log1p(-u) - np.log(u))

    def log_slope(self, u: np.ndarray) -> np.ndarray:
        return math.log1p(-self.theta) - np.log(u) - np.log(1 - self.theta + self.theta * u)

    def log_derivative(self, log_t: np.ndarray, order: int) -> np.ndarray:
        t = np.exp(log_t)
        log_rest = np.log(1 - self.theta - self.theta * np.expm1(-t))
        polynomial = log_polynomial(_eulerian(order), math.log(abs(self.theta)) - t, self.theta)
        return math.log1p(-self.theta) - t + polynomial - (order + 1) * log_rest

    def log_frailty(self, rng: np.random.Generator, n: int) -> np.ndarray:
        return _log_geometric(rng, np.full(n, math.log(-math.log(self.theta))))

    def tau(self) -> float:
        theta = self.theta
        if abs(theta) < 0.1:
            return sum(4 / 3 * theta**k / (k * (k + 1) * (k + 2)) for k in range(1, 16))
        return 1 - 2 * (theta + (1 - theta) ** 2 * math.log1p(-theta)) / (3 * theta**2)


def _log_softplus(x: np.ndarray) -> np.ndarray:
    return np.where(x < -37, x, np.log(softplus(x)))


def _log_geometric(rng: np.random.Generator, log_rate: np.ndarray) -> np.ndarray:
    """Logarithms of draws from 1, 2, … that exceed k with chance exp(−k rate)."""
    log_wait = np.log(rng.standard_exponential(len(log_rate))) - log_rate
    return np.where(log_wait < 36, np.log1p(np.floor(np.exp(log_wait))), log_wait)


def _recur(first: float, order: int, same: Any, previous: Any) -> np.ndarray:
    """Logarithms of row ``order`` of aₖ₊₁,ⱼ = same(k, j) aₖ,ⱼ + previous(k, j) aₖ,ⱼ₋₁, j from 1."""
    row = np.array([math.log(first)])
    for k in range(1, order):
        j = np.arange(1.0, k + 1)
        kept, raised = row + np.log(same(k, j)), row + np.log(previous(k, j + 1))
        row = np.concatenate([kept[:1], np.logaddexp(kept[1:], raised[:-1]), raised[-1:]])
    return row


@functools.lru_cache(maxsize=256)
def _gumbel_coefficients(alpha: float, order: int) -> np.ndarray:
    return _recur(alpha, order, lambda k, j: k - alpha * j, lambda k, j: alpha)


@functools.lru_cache(maxsize=256)
def _joe_coefficients(alpha: float, order: int) -> np.ndarray:
    return _recur(alpha, order, lambda k, j: j, lambda k, j: j - 1 - alpha)


@functools.lru_cache(maxsize=256)
def _eulerian(order: int) -> np.ndarray:
    """The polynomial A in the polylogarithm Li₋ₖ(z) = z Aₖ(z)/(1 − z)ᵏ⁺¹."""
    return _recur(1.0, order, lambda k, j: j, lambda k, j: k + 2 - j)


@functools.cache
def eulerian_root(order: int) -> float:
    """The root of Aₖ nearest zero. Past it a derivative of ψ changes sign, and no copula exists."""
    if order <= 2:
        return -math.inf if order < 2 else -1.0
    if order > 30:
        return 0.0
    polynomial = np.polynomial.Polynomial(np.exp(_eulerian(order)))
    return float(optimize.newton(polynomial, 0.0, polynomial.deriv(), tol=TINY, rtol=1e-13))


def _debye_excess(x: float, power: int) -> float:
    """∫₀ˣ tᵖ⁻¹ (t/(eᵗ − 1) − 1 + t/2) dt / xᵖ⁺¹, from which Frank's tau and rho follow."""
    if x < 2:
        k = np.arange(1, 19)
        terms = -2 * special.zeta(2 * k) * (-((x / (2 * np.pi)) ** 2)) ** (k - 1) / (2 * k + power)
        return float(-x / (2 * np.pi) ** 2 * terms.sum())
    k = np.arange(1, 26)
    beyond = (special.gammaincc(power + 1, k * x) / k ** (power + 1)).sum()
    integral = math.factorial(power) * (special.zeta(power + 1) - beyond)
    return float(integral * (1 / x) ** (power + 1) - 1 / (power * x) + 1 / (2 * power + 2))
