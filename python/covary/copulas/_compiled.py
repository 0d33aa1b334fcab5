"""Copulas whose functions run in the kernel."""

from abc import abstractmethod
from typing import Any

import numpy as np

from covary._core import copula as kernel
from covary.copulas._base import Copula

Prepared = kernel.Generator | kernel.Elliptical


class CompiledCopula(Copula):
    """Keeps the kernel's object in a slot, which no file, pickle or copy takes with it.

    It is made again once an attribute is assigned, or its array of parameters is edited.
    """

    __slots__ = ("_prepared",)

    @abstractmethod
    def _prepare(self) -> Prepared: ...

    def __getstate__(self) -> dict[str, Any]:
        return vars(self)

    def __setattr__(self, name: str, value: Any) -> None:
        object.__setattr__(self, name, value)
        object.__setattr__(self, "_prepared", None)

    def _compiled(self) -> Prepared:
        if (prepared := getattr(self, "_prepared", None)) is None or not prepared.is_current():
            object.__setattr__(self, "_prepared", prepared := self._prepare())
        return prepared

    def _apply(self, method: str, u: Any, name: str) -> Any:
        try:
            values = self._prepared.if_ready(method, u)  # type: ignore[attr-defined]
        except AttributeError:
            values = self._compiled().if_ready(method, u)
        return super()._apply(method, u, name) if values is None else values

    def _evaluate(self, name: str, rows: np.ndarray, n_known: int = 1) -> np.ndarray:
        return self._compiled().evaluate(name, np.asfortranarray(rows), n_known)

    def _logpdf(self, u: np.ndarray) -> np.ndarray:
        return self._evaluate("logpdf", u)

    def _cdf(self, u: np.ndarray) -> np.ndarray:
        return self._evaluate("cdf", u)

    def _rosenblatt(self, u: np.ndarray) -> np.ndarray:
        return self._evaluate("rosenblatt", u)

    def _extend(self, known: np.ndarray, w: np.ndarray) -> np.ndarray:
        return self._evaluate("inverse_rosenblatt", np.vstack([known.T, w.T]).T, known.shape[1])
