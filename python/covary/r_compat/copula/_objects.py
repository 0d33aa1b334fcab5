"""R's copula objects. One may lack its parameters, and then only names a family to fit."""

import copy
import dataclasses
import math
from abc import abstractmethod
from typing import Any, Self

import numpy as np

from covary import copulas
from covary.copulas._base import reflect
from covary.copulas._family import ARCHIMEDEAN
from covary.copulas._numerics import TINY, in_blocks, interior
from covary.r_compat import base, mvtnorm
from covary.r_compat._mirror import Call
from covary.r_compat._result import RList
from covary.r_compat._stream import next_seed

DISPERSIONS = {"ex": "exchangeable", "ar1": "ar1", "toep": "toeplitz", "un": "unstructured"}


class RCopula(RList):
    """R's slots are the fields: ``dimension``, ``parameters``, ``param_names`` and so on."""

    @abstractmethod
    def to_covary(self) -> copulas.Copula:
        """The same copula in covary's own API."""

    @abstractmethod
    def _as_r(self) -> Call: ...

    def _family(self) -> copulas.Family:
        raise ValueError(f"copula has no parameters to fit: it is the {self.fullname}")

    def _free(self) -> dict[str, float]:
        """The parameters that a fit estimates, by R's names."""
        return dict(zip(self.param_names, self.parameters, strict=True))

    def _with(self, free: np.ndarray) -> Self:
        """A copy with other free parameters, which are checked when it is used."""
        changed = copy.copy(self)
        changed["parameters"] = np.append(free, self.parameters[len(free) :])
        return changed

    def _with_df_fixed(self) -> Self:
        return self

    def _draws(self, n: int) -> np.ndarray:
        """Draws from R's stream where R's recipe is followed, and otherwise seeded by it."""
        return np.asarray(self.to_covary().sample(n, next_seed()))

    def _known(self) -> np.ndarray:
        if any(map(math.isnan, self.parameters.tolist())):
            raise ValueError(f"the {self.fullname} has no parameters yet: give them, or fit it")
        return self.parameters

    def __repr__(self) -> str:
        pairs = zip(self.param_names, self.parameters, strict=True)
        lines = [f"  {name} = {value:.7g}" for name, value in pairs]
        return "\n".join([f"{self.fullname}, dim. d = {self.dimension}", *lines])


class Independent(RCopula):
    def to_covary(self) -> copulas.Copula:
        return copulas.IndependenceCopula(self.dimension)

    def _as_r(self) -> Call:
        return Call("copula::indepCopula", self.dimension)

    def _draws(self, n: int) -> np.ndarray:
        return _uniforms(n, self.dimension)


class Archimedean(RCopula):
    def to_covary(self) -> copulas.ArchimedeanCopula:
        return ARCHIMEDEAN[self._name](self._known()[0], self.dimension)

    def _as_r(self) -> Call:
        return Call(f"copula::{self._name}Copula", self.parameters, self.dimension, "FALSE")

    def _family(self) -> copulas.Family:
        return copulas.Family(self._name)

    def _draws(self, n: int) -> np.ndarray:
        copula = self.to_covary()
        if self._name != "clayton":
            return super()._draws(n)
        uniforms = _uniforms(n, self.dimension)
        if self.dimension == 2 or copula.theta <= 0:
            return copula.inverse_rosenblatt(uniforms)
        log_frailty = _log_gamma(n, 1 / copula.theta) + math.log(copula.theta)
        return interior(copula._value(np.log(-np.log(uniforms)) - log_frailty[:, None]))


class Gaussian(RCopula):
    def to_covary(self) -> copulas.EllipticalCopula:
        return copulas.GaussianCopula(self._known(), self.dimension, DISPERSIONS[self.dispstr])

    def _as_r(self) -> Call:
        return Call("copula::normalCopula", self.parameters, self.dimension, self.dispstr)

    def _family(self) -> copulas.Family:
        return copulas.Family("gaussian", DISPERSIONS[self.dispstr])

    def _draws(self, n: int) -> np.ndarray:
        copula = self.to_covary()
        normals, df = mvtnorm.rmvnorm(n, sigma=copula.correlation), copula._law.df
        log_scale = 0.0 if df == math.inf else (math.log(df / 2) - _log_gamma(n, df / 2)) / 2
        rows = np.column_stack([normals, np.broadcast_to(log_scale, n)])
        return interior(in_blocks(lambda some: copula._law.cdf(some[:, :-1], some[:, -1:]), rows))


class Student(Gaussian):
    def to_covary(self) -> copulas.EllipticalCopula:
        values, structure = self._known(), DISPERSIONS[self.dispstr]
        if values[-1] == math.inf:
            return copulas.GaussianCopula(values[:-1], self.dimension, structure)
        return copulas.StudentCopula(values[:-1], self.dimension, structure, df=values[-1])

    def _as_r(self) -> Call:
        rho, df = self.parameters[:-1], self.parameters[-1]
        return Call("copula::tCopula", rho, self.dimension, self.dispstr, df, self.df_fixed)

    def _family(self) -> copulas.Family:
        df = self.parameters[-1] if self.df_fixed else None
        if df == math.inf:
            return super()._family()
        return copulas.Family("t", DISPERSIONS[self.dispstr], df)

    def _free(self) -> dict[str, float]:
        return {k: v for k, v in super()._free().items() if k != "df" or not self.df_fixed}

    def _with_df_fixed(self) -> Self:
        changed = copy.copy(self)
        changed["df_fixed"] = True
        return changed


class Rotated(RCopula):
    @property
    def parameters(self) -> np.ndarray:
        return self.copula.parameters

    @property
    def param_names(self) -> list[str]:
        return self.copula.param_names

    def to_covary(self) -> copulas.Copula:
        return self.copula.to_covary().rotated(self.flip)

    def _as_r(self) -> Call:
        return Call("copula::rotCopula", self.copula, self.flip)

    def _family(self) -> copulas.Family:
        return dataclasses.replace(self.copula._family(), rotation=self.flip)

    def _free(self) -> dict[str, float]:
        return self.copula._free()

    def _around(self, inner: RCopula) -> Self:
        changed = copy.copy(self)
        changed["copula"] = inner
        return changed

    def _with(self, free: np.ndarray) -> Self:
        return self._around(self.copula._with(free))

    def _with_df_fixed(self) -> Self:
        return self._around(self.copula._with_df_fixed())

    def _draws(self, n: int) -> np.ndarray:
        return reflect(self.copula._draws(n), self.flip)


class Empirical(RCopula):
    def to_covary(self) -> copulas.Copula:
        if self.smoothing == "schaake.shuffle":
            raise ValueError('smoothing="schaake.shuffle" is for rCopula only')
        return self._model

    def _as_r(self) -> Call:
        return Call("copula::empCopula", self.X, self.smoothing, self.offset, self.ties_method)

    def _draws(self, n: int) -> np.ndarray:
        rows = self.X
        if self.smoothing == "schaake.shuffle":
            ladders = np.sort(_uniforms(*rows.shape), axis=0)
            rows = np.take_along_axis(ladders, self._model.ranks.astype(int) - 1, axis=0)
        elif self.smoothing != "none":
            return super()._draws(n)
        return rows[base.sample_int(len(rows), n, replace=True) - 1]


def checked(copula: Any) -> RCopula:
    if not isinstance(copula, RCopula):
        raise TypeError(
            "copula must come from a function such as normalCopula(), or be a fit's .copula, "
            f"but is a {type(copula).__name__}"
        )
    return copula


def unrotated(copula: RCopula) -> RCopula:
    return copula.copula if isinstance(copula, Rotated) else copula


def _uniforms(n: int, dim: int) -> np.ndarray:
    return base.runif(n * dim).reshape(dim, n).T


def _log_gamma(n: int, shape: float) -> np.ndarray:
    """R's gamma draws. One that underflows is drawn anew from the law's extreme lower tail."""
    logs = np.log(base.rgamma(n, shape))
    if (lost := logs < math.log(TINY)).any():
        logs[lost] = math.log(TINY) - base.rexp(int(lost.sum())) / shape
    return logs
