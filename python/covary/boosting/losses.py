"""What boosting minimises, and which outcomes each loss can take."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from covary._input import Numbers

_BINARY = ("logistic", "exponential", "hinge")
_LINKS = {"poisson": "log", "logistic": "logit"}
# Squares of outcomes beyond these would overflow or vanish.
_SMALLEST, _LARGEST = 1e-100, 1e100


@dataclass(frozen=True)
class Loss:
    """A loss by the kernel's name. ``parameter`` is a quantile's level, or Student's freedom."""

    name: str
    parameter: float = 0.0

    @property
    def link(self) -> str | None:
        """The function of the outcome's mean that the trees add up to, unless it is the outcome."""
        return _LINKS.get(self.name)

    def unlink(self, scores: np.ndarray) -> np.ndarray:
        if self.link is None:
            return scores
        return np.exp(scores) if self.link == "log" else expit(scores)

    def check(self, outcomes: Numbers, argument: str) -> None:
        for name, y in zip(outcomes.names, outcomes.values.T, strict=True):
            where = argument if outcomes.names == [argument] else f"column {name!r} of {argument}"
            if self.name in _BINARY and not np.isin(y, (0, 1)).all():
                raise ValueError(f"{where} must hold only 0 and 1 for this loss")
            if self.name == "poisson" and y.min() < 0:
                raise ValueError(f"{where} must not be negative for the Poisson loss")
            if (size := np.abs(y).max()) > _LARGEST or 0 < size < _SMALLEST:
                raise ValueError(f"{where} has values of size {size:.1e}: rescale it")
