"""R's distributions, by the names that follow d, p and q, as scipy's."""

import inspect
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from covary import _checks
from covary.r_compat._arguments import python_name


class Law:
    """A scipy family at given parameters. Freezing one takes longer than a likelihood does."""

    def __init__(self, name: str, *shapes: float, **place: float) -> None:
        from scipy import stats

        self.family, self.shapes, self.place = getattr(stats, name), shapes, place
        self.discrete = hasattr(self.family, "pmf")

    def cdf(self, x: Any) -> Any:
        return self.family.cdf(x, *self.shapes, **self.place)

    def ppf(self, p: Any) -> Any:
        return self.family.ppf(p, *self.shapes, **self.place)

    def logpdf(self, x: Any) -> Any:
        function = self.family.logpmf if self.discrete else self.family.logpdf
        return function(x, *self.shapes, **self.place)

    def __repr__(self) -> str:
        listed = [*map(str, self.shapes), *(f"{key}={value}" for key, value in self.place.items())]
        return f"{self.family.name}({', '.join(listed)})"


def _scale(rate: float) -> float:
    return 1 / _checks.number("rate", rate, 0)


def _nbinom(size: float, prob: float | None = None, mu: float | None = None) -> Law:
    if prob is not None and mu is None:
        return Law("nbinom", size, prob)
    return Law("nbinom", size, size / (size + _checks.number("mu, given in place of prob,", mu, 0)))


MARGINS: dict[str, Callable[..., Law]] = {
    "norm": lambda mean=0, sd=1: Law("norm", loc=mean, scale=sd),
    "lnorm": lambda meanlog=0, sdlog=1: Law("lognorm", sdlog, scale=np.exp(meanlog)),
    "exp": lambda rate=1: Law("expon", scale=_scale(rate)),
    "gamma": lambda shape, rate=1, scale=None: Law(
        "gamma", shape, scale=_scale(rate) if scale is None else scale
    ),
    "beta": lambda shape1, shape2: Law("beta", shape1, shape2),
    "t": lambda df, ncp=None: Law("t", df) if ncp is None else Law("nct", df, ncp),
    "chisq": lambda df, ncp=0: Law("ncx2", df, ncp) if ncp else Law("chi2", df),
    "f": lambda df1, df2, ncp=0: Law("ncf", df1, df2, ncp) if ncp else Law("f", df1, df2),
    "unif": lambda min=0, max=1: Law("uniform", loc=min, scale=max - min),
    "weibull": lambda shape, scale=1: Law("weibull_min", shape, scale=scale),
    "cauchy": lambda location=0, scale=1: Law("cauchy", loc=location, scale=scale),
    "logis": lambda location=0, scale=1: Law("logistic", loc=location, scale=scale),
    "pois": lambda lambda_: Law("poisson", lambda_),
    "binom": lambda size, prob: Law("binom", size, prob),
    "geom": lambda prob: Law("geom", prob, loc=-1),
    "nbinom": _nbinom,
    "hyper": lambda m, n, k: Law("hypergeom", m + n, m, k),
}


def maker(margin: Any) -> Callable[..., Any]:
    """A margin is R's name for it, or a function from parameters to a scipy distribution."""
    return margin if callable(margin) else MARGINS[_checks.choice("margins", margin, MARGINS)]


def named_parameters(margin: Any, given: Any, where: str) -> dict[str, float]:
    """A dict or a list of a margin's parameters, under their names."""
    signature = inspect.signature(maker(margin))
    if not isinstance(given, Mapping):
        if np.size(given) > len(signature.parameters):
            raise ValueError(f"{where} has too many values for {margin}{signature}")
        given = dict(zip(signature.parameters, np.ravel(given).tolist(), strict=False))
    named = {python_name(key): value for key, value in given.items()}
    for key, value in named.items():
        _checks.choice(f"a key of {where}", key, signature.parameters)
        if not pd.isna(value):
            _checks.number(f"{key} in {where}", value, -math.inf, math.inf, "[]")
    for key, parameter in signature.parameters.items():
        if parameter.default is parameter.empty and key not in named:
            raise ValueError(f"{where} lacks {key!r}")
    return named
