"""Each Archimedean family's frailty and measures of dependence.

The copula is ψ(φ(u₁) + … + φ(u_d)), where φ inverts the generator ψ. The kernel holds both.
"""

import functools
import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from covary._core import copula as kernel
from covary.copulas._numerics import (
    TINY,
    cloglog,
    log1mexp,
    log_add,
    log_gamma_draws,
    softplus,
    unit_nodes,
)


@dataclass
class Generator(ABC):
    theta: float

    @abstractmethod
    def log_frailty(self, rng: np.random.Generator, n: int) -> np.ndarray:
        """Logarithms of draws whose Laplace transform is ψ; only for positive dependence."""

    @abstractmethod
    def tau(self) -> float:
        """Kendall's tau."""

    def tails(self) -> tuple[float, float, float]:
        """Tail dependence in the lower, the upper and the two opposite corners."""
        return 0.0, 0.0, 0.0

    def rho(self) -> float:
        """Spearman's rho, from the copula's integral where it is positive and v < u."""
        (nodes, weights), pair = unit_nodes(), kernel.Generator(type(self).__name__, self.theta, 2)
        log_end = pair.log_inverse(np.zeros(1))
        corner = pair.value(log_end - math.log(2))[0] if log_end[0] < math.inf else 0.0
        u = corner + (1 - corner) * nodes
        log_t = pair.log_inverse(u)
        floor = pair.value(log_end + log1mexp(log_t - log_end)) if corner > 0 else 0.0
        log_s = pair.log_inverse(floor + nodes[:, None] * (u - floor))
        inner = weights @ pair.value(log_add(log_t, log_s)) * (u - floor)
        return float(24 * (1 - corner) * (inner @ weights) - 3)


class Gumbel(Generator):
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
    def log_frailty(self, rng: np.random.Generator, n: int) -> np.ndarray:
        return log_gamma_draws(rng, 1 / self.theta, n) + math.log(self.theta)

    def tau(self) -> float:
        return self.theta / (self.theta + 2)

    def rho(self) -> float:
        return kernel.clayton_rho(self.theta) if self.theta > 0 else super().rho()

    def tails(self) -> tuple[float, float, float]:
        return 2 ** (-1 / self.theta) if self.theta > 0 else 0.0, 0.0, float(self.theta == -1)


class Frank(Generator):
    def log_frailty(self, rng: np.random.Generator, n: int) -> np.ndarray:
        """Logarithmic, as a mixture of geometric distributions."""
        return _log_geometric(rng, cloglog(-self.theta * rng.random(n)))

    def tau(self) -> float:
        return kernel.frank_tau(self.theta)

    def rho(self) -> float:
        return kernel.frank_rho(self.theta)


class Joe(Generator):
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


@functools.cache
def eulerian_root(order: int) -> float:
    """The root nearest zero of the polynomial in the polylogarithm Li₋ₖ(z) = z Aₖ(z)/(1 − z)ᵏ⁺¹.

    Past it a derivative of ψ changes sign, and no copula exists.
    """
    if order <= 2:
        return -math.inf if order < 2 else -1.0
    if order > 30:
        return 0.0
    signed = [(-1) ** i * math.comb(order + 1, i) for i in range(order)]
    numbers = [sum(signed[i] * (k - i) ** order for i in range(k)) for k in range(1, order + 1)]
    polynomial = np.polynomial.Polynomial(np.array(numbers, float))
    return float(optimize.newton(polynomial, 0.0, polynomial.deriv(), tol=TINY, rtol=1e-13))
