"""Archimedean copulas: everything that follows from a generator, and each family's range."""

import functools
import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy import optimize

from covary import _checks
from covary._core import copula as kernel
from covary.copulas import _generators
from covary.copulas._compiled import CompiledCopula
from covary.copulas._generators import Generator, eulerian_root
from covary.copulas._numerics import interior, quiet

STRONGEST = 1e12


class ArchimedeanCopula(CompiledCopula):
    """The copula ψ(φ(u₁) + … + φ(u_d)) of a generator ψ with the inverse φ.

    Args:
        theta: The strength of the dependence.
        dim: The number of variables.
        names: Their names.
    """

    theta: float
    _kind: type[Generator]
    _independent, _highest = 0.0, STRONGEST
    # At moderate dependence, theta is roughly this times tau / (1 - |tau|) from independence.
    _pace = 1.5

    def __init__(self, theta: float, dim: int = 2, *, names: Sequence[str] | None = None) -> None:
        super().__init__(dim, names)
        name, low = self._range(self.dim)
        vars(self)["theta"] = _checks.number(name, theta, low, self._highest, "[]")

    @classmethod
    @functools.lru_cache(maxsize=64)
    def _range(cls, dim: int) -> tuple[str, float]:
        """What to call theta in an error, and its least value."""
        return f"theta of the {cls.title} copula of {dim} variables", cls._lowest(dim)

    def _check_saved(self) -> None:
        type(self)(self.theta, self.dim, names=self.names)

    @classmethod
    def from_tau(cls, tau: float, dim: int = 2, *, names: Sequence[str] | None = None) -> Self:
        """The copula with this Kendall's tau."""
        return cls(cls._exactly("tau", tau), dim, names=names)

    @classmethod
    def from_rho(cls, rho: float, dim: int = 2, *, names: Sequence[str] | None = None) -> Self:
        """The copula with this Spearman's rho."""
        return cls(cls._exactly("rho", rho), dim, names=names)

    @classmethod
    def _lowest(cls, dim: int) -> float:
        return cls._independent

    @classmethod
    def _lowest_for(cls, u: np.ndarray) -> float:
        """The least theta at which every row has a positive density."""
        return cls._lowest(u.shape[1])

    @classmethod
    def _generator_at(cls, theta: float) -> Generator:
        if abs(theta - cls._independent) < 1e-100:
            return _generators.Gumbel(1.0)
        return cls._kind(theta)

    @classmethod
    def _measure(cls, measure: str, theta: float) -> float:
        return getattr(cls._generator_at(theta), measure)()

    @classmethod
    @functools.cache
    def _reach(cls, measure: str) -> tuple[float, float]:
        """The least and the greatest tau or rho of a pair."""
        return cls._measure(measure, cls._lowest(2)), cls._measure(measure, cls._highest)

    @classmethod
    @quiet
    def _exactly(cls, measure: str, value: float) -> float:
        low, high = cls._reach(measure)
        name = f"{measure} of the {cls.title} copula"
        value = _checks.number(name, value, low - 1e-14 * abs(low), high + 1e-14, "[]")
        return cls._nearest(measure, value)

    @classmethod
    def _nearest(cls, measure: str, value: float) -> float:
        """The theta whose tau or rho is nearest to a value."""
        if value == 0:
            return cls._independent
        end = cls._highest if value > 0 else cls._lowest(2)
        if abs(value) >= abs(cls._reach(measure)[int(value > 0)]):
            return end

        reach = end - cls._independent
        last = reach / (cls._pace + abs(reach))

        def theta_at(x: float) -> float:
            return end if x == last else cls._near_tau(x)

        def miss(x: float) -> float:
            return cls._measure(measure, theta_at(x)) - value

        theta = theta_at(optimize.brentq(miss, 0, last, xtol=1e-15))
        return min(theta, end) if value > 0 else max(theta, end)

    @classmethod
    def _near_tau(cls, tau: float) -> float:
        return cls._independent + cls._pace * tau / (1 - abs(tau))

    @property
    def _generator(self) -> Generator:
        return self._generator_at(self.theta)

    @property
    def _values(self) -> np.ndarray:
        return np.array([self.theta])

    @property
    def _labels(self) -> list[str]:
        return ["theta"]

    def _with(self, values: np.ndarray) -> Self:
        return self._changed(theta=float(values[0]))

    def _prepare(self) -> kernel.Generator:
        return kernel.Generator(self._kind.__name__, self.theta, self.dim)

    def _sample(self, rng: np.random.Generator, n: int) -> np.ndarray:
        """Marshall and Olkin's (1988) shared frailty, where there is one."""
        if self.theta <= self._independent:
            return super()._sample(rng, n)
        log_t = np.log(rng.standard_exponential((self.dim, n)))
        return self._value(log_t - self._generator.log_frailty(rng, n)).T

    def _value(self, log_t: np.ndarray) -> np.ndarray:
        """ψ(t)."""
        return kernel.Generator(self._kind.__name__, self.theta, 2).value(log_t)

    def _tau(self) -> Any:
        return self._generator.tau()

    def _rho(self) -> Any:
        return self._generator.rho()

    def _tails(self) -> tuple[Any, Any, Any]:
        return self._generator.tails()


class ClaytonCopula(ArchimedeanCopula):
    """Dependence in the lower tail. ``theta`` is at least −1/(dim − 1); 0 is independence."""

    title, _kind = "Clayton", _generators.Clayton

    @classmethod
    def _lowest(cls, dim: int) -> float:
        return -1 / (dim - 1)

    @classmethod
    def _lowest_for(cls, u: np.ndarray) -> float:
        log_u = np.log(interior(u.T))

        def room(theta: float) -> float:
            return 1 + np.expm1(-theta * log_u).sum(axis=0).min()

        lowest = cls._lowest(u.shape[1])
        edge = lowest if room(lowest) >= 0 else optimize.brentq(room, lowest, 0, xtol=1e-15)
        return edge * (1 - 1e-10)


class GumbelCopula(ArchimedeanCopula):
    """Dependence in the upper tail. ``theta`` is at least 1, which is independence."""

    title, _kind, _independent, _pace = "Gumbel", _generators.Gumbel, 1.0, 1.0


class FrankCopula(ArchimedeanCopula):
    """No tail dependence. ``theta`` is any number for two variables; 0 is independence.

    For three variables it is at least −log 2, and the bound nears 0 as they grow in number.
    """

    title, _kind, _pace = "Frank", _generators.Frank, 6.5

    @classmethod
    def _lowest(cls, dim: int) -> float:
        return max(-math.log1p(-eulerian_root(dim - 1)), -STRONGEST)


class JoeCopula(ArchimedeanCopula):
    """Strong dependence in the upper tail. ``theta`` is at least 1, which is independence."""

    title, _kind, _independent, _pace = "Joe", _generators.Joe, 1.0, 1.7


class AliMikhailHaqCopula(ArchimedeanCopula):
    """Weak dependence. ``theta`` runs from −1 to 1 for two variables; 0 is independence.

    For three variables it is at least √3 − 2, and the bound nears 0 as they grow in number.
    """

    title, _kind, _highest = "Ali-Mikhail-Haq", _generators.AliMikhailHaq, 1.0

    @classmethod
    def _lowest(cls, dim: int) -> float:
        return eulerian_root(dim)

    @classmethod
    def _generator_at(cls, theta: float) -> Generator:
        return _generators.Clayton(1.0) if theta == 1 else super()._generator_at(theta)
