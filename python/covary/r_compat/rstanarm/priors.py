"""Families and priors."""

from typing import Any

import numpy as np

from covary import _checks
from covary._input import read_vector
from covary.r_compat._mirror import Call, mirror
from covary.r_compat._result import RList

_LINKS = {"gaussian": "identity", "binomial": "logit"}
_FAMILIES = "the family must be gaussian() or binomial()"
_PRIORS = "coefficients take normal() priors, and sigma an exponential() one"
UNSUPPORTED = {
    **dict.fromkeys(["poisson", "Gamma", "inverse_gaussian", "neg_binomial_2"], _FAMILIES),
    **dict.fromkeys(["student_t", "cauchy", "laplace", "lasso", "hs", "hs_plus", "R2"], _PRIORS),
    "product_normal": _PRIORS,
}


class Family(RList):
    """Has ``family`` and ``link``."""

    def _as_r(self) -> Call:
        return Call(f"stats::{self.family}")


class Prior(RList):
    """Has ``dist``, ``location``, ``scale`` and ``autoscale``."""

    def _as_r(self) -> Call:
        if self.dist == "exponential":
            return Call(exponential, 1 / self.scale, self.autoscale)
        return Call(normal, self.location, self.scale, self.autoscale)


class _Default:
    """Stands for an argument that was left out, since None is R's flat prior."""

    def __repr__(self) -> str:
        return "default"


DEFAULT = _Default()


def _family(name: str, link: Any) -> Family:
    if link != _LINKS[name]:
        raise ValueError(f"link must be {_LINKS[name]!r} for the {name} family, not {link!r}")
    return Family(family=name, link=link)


@mirror("stats")
def gaussian(link: str = "identity") -> Family:
    """Normal errors."""
    return _family("gaussian", link)


@mirror("stats")
def binomial(link: str = "logit") -> Family:
    """Logistic regression."""
    return _family("binomial", link)


@mirror("rstanarm")
def normal(location: Any = 0, scale: Any = None, autoscale: bool = False) -> Prior:
    """A normal prior; ``scale`` defaults to 2.5. Each may be one number, or one a coefficient."""
    read_vector(np.atleast_1d(location), "location")
    if scale is not None and (read_vector(np.atleast_1d(scale), "scale") <= 0).any():
        raise ValueError(f"scale must be positive, not {scale!r}")
    autoscale = _checks.flag("autoscale", autoscale)
    return Prior(dist="normal", location=location, scale=scale, autoscale=autoscale)


@mirror("rstanarm")
def exponential(rate: float = 1, autoscale: bool = False) -> Prior:
    """An exponential prior, for the error's standard deviation."""
    scale = 1 / _checks.number("rate", rate, 0)
    autoscale = _checks.flag("autoscale", autoscale)
    return Prior(dist="exponential", location=None, scale=scale, autoscale=autoscale)


def read_family(family: Any) -> Family:
    """As in R, a family may be given by its name, its function or a call of that."""
    if family is None or family is gaussian or family is binomial:
        return (family or gaussian)()
    if isinstance(family, str) and family in _LINKS:
        return _family(family, _LINKS[family])
    if not isinstance(family, Family):
        raise ValueError(f"family is {family!r}, but {_FAMILIES}")
    return family


def read_prior(name: str, prior: Any, default: Prior) -> Prior:
    if prior is DEFAULT:
        return default
    if not isinstance(prior, Prior) or prior.dist != default.dist:
        found = "None, a flat prior" if prior is None else getattr(prior, "dist", repr(prior))
        raise ValueError(f"{name} must be a call of {default.dist}(), not {found}")
    return prior


def adjusted(name: str, prior: Prior, factors: np.ndarray) -> RList:
    """A normal prior for each coefficient; autoscaling multiplies its scale by ``factors``."""
    parts = [np.ravel(prior.location), np.ravel(2.5 if prior.scale is None else prior.scale)]
    if any(len(part) not in (1, len(factors)) for part in parts):
        raise ValueError(f"the location and scale of {name} must have length 1 or {len(factors)}")
    location, scale = (np.broadcast_to(part, factors.shape).astype(float) for part in parts)
    scaled = scale * factors if prior.autoscale else None
    return RList(dist="normal", location=location, scale=scale, adjusted_scale=scaled)


def final_scale(prior: RList) -> Any:
    return prior.scale if prior.adjusted_scale is None else prior.adjusted_scale
