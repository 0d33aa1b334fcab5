"""R's rstanarm: ``stan_glm`` for the gaussian and binomial families, with normal priors."""

from covary.r_compat.rstanarm.fit import stan_glm
from covary.r_compat.rstanarm.methods import (
    as_matrix,
    log_lik,
    posterior_epred,
    posterior_interval,
    posterior_linpred,
    posterior_predict,
    prior_summary,
)
from covary.r_compat.rstanarm.priors import UNSUPPORTED as _UNSUPPORTED
from covary.r_compat.rstanarm.priors import binomial, exponential, gaussian, normal

__all__ = [
    "as_matrix",
    "binomial",
    "exponential",
    "gaussian",
    "log_lik",
    "normal",
    "posterior_epred",
    "posterior_interval",
    "posterior_linpred",
    "posterior_predict",
    "prior_summary",
    "stan_glm",
]


def __getattr__(name: str) -> None:
    if name in _UNSUPPORTED:
        raise AttributeError(f"{name} is not supported: {_UNSUPPORTED[name]}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
