"""A family of copulas, and its member that is closest to some data."""

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from covary import _checks
from covary.copulas import _archimedean
from covary.copulas._base import Copula, RotatedCopula, Rotation, flips_of, reflect
from covary.copulas._censored import batches, has_heavy_ties, pairs_of
from covary.copulas._elliptical_fitter import EllipticalFitter
from covary.copulas._fitters import ArchimedeanFitter, Fitter
from covary.copulas._numerics import quiet
from covary.copulas._structures import STRUCTURES, Unstructured
from covary.measures.matrix import measure_pairs

ARCHIMEDEAN: dict[str, type[_archimedean.ArchimedeanCopula]] = {
    "clayton": _archimedean.ClaytonCopula,
    "gumbel": _archimedean.GumbelCopula,
    "frank": _archimedean.FrankCopula,
    "joe": _archimedean.JoeCopula,
    "amh": _archimedean.AliMikhailHaqCopula,
}
NAMES = ("gaussian", "t", *ARCHIMEDEAN, "independence")
RANK_METHODS = ("auto", "mpl", "censored", "itau", "irho")
_SYNONYMS = {"normal": "gaussian", "student": "t", "ali-mikhail-haq": "amh"}


@dataclass(frozen=True)
class Family:
    """A set of copulas to choose from by fitting.

    Attributes:
        name: "gaussian", "t", "clayton", "gumbel", "frank", "joe", "amh" or "independence".
        structure: For "gaussian" and "t": "unstructured" (the default), "exchangeable", "ar1" or
            "toeplitz".
        df: For "t": the degrees of freedom, if they are not to be estimated.
        rotation: As for `Copula.rotated`.
    """

    name: str
    structure: str | None = None
    df: float | None = None
    rotation: Rotation = 0

    def __post_init__(self) -> None:
        folded = self.name.strip().casefold() if isinstance(self.name, str) else repr(self.name)
        vars(self)["name"] = _checks.choice("family", _SYNONYMS.get(folded, folded), NAMES)
        if self.structure is not None:
            _checks.choice("structure", self.structure, STRUCTURES)
            if self.name not in ("gaussian", "t"):
                raise ValueError(f"structure is for the Gaussian and t copulas, not {self.name!r}")
        if self.df is not None:
            _checks.number("df", self.df, 0)
            if self.name != "t":
                raise ValueError(f"df is for the t copula, not {self.name!r}")

    @classmethod
    def of(cls, family: "str | Family", **options: Any) -> "Family":
        if not isinstance(family, Family):
            return cls(family, **options)
        if given := [key for key, value in options.items() if np.any(value)]:
            raise ValueError(f"{given[0]} belongs inside the Family, when family is one")
        return family

    @property
    def _fitter(self) -> Fitter:
        return _fitter_for(self.name, self.structure, self.df)

    @quiet
    def _estimate(
        self, u: np.ndarray, method: str, names: list[str] | None = None
    ) -> tuple[Copula, float | None]:
        """The copula, and its log-likelihood if the search found that too."""
        flip, level = flips_of(self.rotation, u.shape[1]), None
        u = np.asfortranarray(reflect(u, flip))
        if method in ("mpl", "ml"):
            base, level = self._fitter.maximise(u)
        elif method == "censored":
            base = self._fitter.maximise_pairs(u, batches(pairs_of(u)))
        else:
            base = self._fitter.invert(u, method[1:], pair_measures(u, method[1:]))
        vars(base)["names"] = names
        return RotatedCopula(base, flip) if any(flip) else base, level


@functools.lru_cache(maxsize=32)
def _fitter_for(name: str, structure: str | None, df: float | None) -> Fitter:
    if name in ARCHIMEDEAN:
        return ArchimedeanFitter(ARCHIMEDEAN[name])
    if name == "independence":
        return Fitter()
    return EllipticalFitter(structure or "unstructured", df if name == "t" else math.inf)


def method_for(u: np.ndarray, method: str) -> str:
    if method != "auto":
        return method
    return "censored" if has_heavy_ties(u) else "mpl"


def pair_measures(u: np.ndarray, measure: str) -> np.ndarray:
    """The "tau" or "rho" of each pair of columns."""
    matrix = measure_pairs(np.asfortranarray(u), "kendall" if measure == "tau" else "spearman")[0]
    return matrix[Unstructured(u.shape[1]).pairs]
