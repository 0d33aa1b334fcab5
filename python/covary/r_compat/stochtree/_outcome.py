"""What kind of outcome a model has, how it is scaled, and how its link is undone."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from covary import _checks
from covary._input import as_frame, read_labels, read_vector
from covary._input.columns import kind_of
from covary.r_compat._mirror import Call, mirror
from covary.r_compat._result import RList
from covary.r_compat.stochtree._datasets import whole_numbers

LINKS = {"continuous": ("identity",), "binary": ("probit", "cloglog"), "ordinal": ("cloglog",)}
_MOST_CLASSES = 10_000


class OutcomeKind(RList):
    """An ``outcome`` and its ``link``."""

    def _as_r(self) -> Call:
        return Call(OutcomeModel, self.outcome, self.link)


@mirror("stochtree")
def OutcomeModel(outcome: str = "continuous", link: str | None = None) -> OutcomeKind:
    """A continuous outcome; a binary one, by probit or cloglog; or an ordinal one, by cloglog."""
    links = LINKS[_checks.choice("outcome", outcome, LINKS)]
    link = _checks.choice(f"the link of a {outcome} outcome", link or links[0], links)
    return OutcomeKind(outcome=outcome, link=link)


@dataclass
class Response:
    """The outcome as a sampler sees it.

    Attributes:
        values: (y − ``centre``) / ``scale``, or each latent outcome's bound.
        variance: That of ``values``, which sets the default priors; 1 under a link.
        classes: Each row's class from 0, under a link.
    """

    kind: OutcomeKind
    values: np.ndarray
    centre: float = 0.0
    scale: float = 1.0
    variance: float = 1.0
    classes: np.ndarray = field(default_factory=lambda: np.empty(0, int))

    @classmethod
    def of(cls, y: np.ndarray, kind: OutcomeKind, standardize: bool) -> "Response":
        if y.min() == y.max():
            raise ValueError("y_train must vary, but has one value in every row that has weight")
        if kind.link == "identity":
            size = float(np.abs(y).max())
            mean, sd = float((y / size).mean() * size), float((y / size).std(ddof=1) * size)
            if standardize:
                return cls(kind, (y - mean) / sd, mean, sd)
            return cls(kind, y, variance=sd * sd)
        if kind.outcome == "binary":
            classes = whole_numbers("y_train", y, 0, 1)
        else:
            classes = whole_numbers("y_train", y, 0, _MOST_CLASSES) - (y.min() > 0)
        if kind.link == "cloglog":
            return cls(kind, np.empty((len(y), 0)), classes=classes)
        from scipy.special import ndtri

        centre = float(ndtri(y.mean()))
        return cls(kind, np.full(len(y), -centre), centre, classes=classes)


def read_outcome(y: Any, kind: OutcomeKind, n_rows: int) -> np.ndarray:
    """Numbers; under a link, an ordered factor becomes the numbers of its levels."""
    linked = kind.link != "identity" and y is not None
    if linked and kind_of(as_frame(y, "y_train")[0].iloc[:, 0]) == "ordered":
        return read_labels(y, "y_train", n_rows)[1].astype(float)
    return read_vector(y, "y_train", n_rows)


def exceedance(linear: np.ndarray, link: str, cutpoints: np.ndarray | None) -> np.ndarray:
    """P(y = 1) or, for an ordinal outcome, P(y > k) as (row, k, draw)."""
    if link == "probit":
        from scipy.special import ndtr

        return ndtr(linear)
    with np.errstate(over="ignore"):
        rate = np.exp(linear)
        return np.exp(-rate if cutpoints is None else -rate[:, None] * np.exp(cutpoints).cumsum(0))


def probabilities(linear: np.ndarray, link: str, cutpoints: np.ndarray | None) -> np.ndarray:
    """P(y = 1) or, for an ordinal outcome, P(y = k) as (row, k, draw)."""
    above = exceedance(linear, link, cutpoints)
    return above if cutpoints is None else np.abs(np.diff(above, axis=1, prepend=1, append=0))
