"""What ``fitCopula`` and ``fitMvdc`` share: the search's settings, the result and its methods."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from covary import _checks
from covary.copulas._search import Search
from covary.r_compat._arguments import match_arg, with_defaults
from covary.r_compat._generics import coef, logLik, summary, vcov
from covary.r_compat._mirror import Check, mirror
from covary.r_compat._result import RList

OPTIM_METHODS = ("BFGS", "Nelder-Mead", "CG", "L-BFGS-B", "SANN", "Brent")
_TUNING = ("trace", "REPORT", "reltol", "abstol", "factr", "pgtol", "ndeps", "parscale", "lmm")

# R's optimisers stop at about three digits.
ESTIMATES = Check(
    fields=lambda fit: {"estimate": fit.estimate},
    r_fields="function(fit) list(estimate = fit@estimate)",
    tolerance=2e-3,
)


def is_na(value: Any) -> bool:
    return value is None or pd.isna(value) is True


def numbers(name: str, value: Any, size: int, default: float | None = None) -> np.ndarray:
    """A number for each parameter; with a default, one may stand for all."""
    values = np.array(default if value is None else value, float).ravel()
    if np.isnan(values).any() or (len(values) != size and (default is None or len(values) != 1)):
        raise ValueError(f"{name} must hold a number for each of {size} parameters, not {value!r}")
    return np.resize(values, size)


def search_of(
    loglik: Callable[[np.ndarray], float], size: int, lower: Any, upper: Any, control: Any
) -> Search:
    low, high = numbers("lower", lower, size, -np.inf), numbers("upper", upper, size, np.inf)
    if (low >= high).any():
        raise ValueError(f"lower must be below upper, but they are {lower!r} and {upper!r}")
    settings = with_defaults("optim_control", control, {"maxit": 1000, **dict.fromkeys(_TUNING)})
    return Search(loglik, low, high, _checks.integer("maxit", settings["maxit"], 1))


def optim_method(name: str, value: Any) -> str:
    return match_arg(name, value, OPTIM_METHODS)


class Fitted(RList):
    """R's "fitCopula" and "fitMvdc": ``estimate``, ``var_est``, ``loglik`` and more."""

    @classmethod
    def of(cls, free: dict[str, float], cov: Any, settled: bool, **slots: Any) -> "Fitted":
        if not settled:
            _checks.warn("the search for the maximum did not settle; raise maxit, or change start")
        return cls(
            slots,
            estimate=np.array(list(free.values())),
            var_est=np.empty((0, 0)) if cov is None else np.asarray(cov),
            fitting_stats=RList(convergence=int(not settled)),
            _labels=list(free),
        )

    def __repr__(self) -> str:
        return repr(_summary(self))


class Summary(RList):
    def __repr__(self) -> str:
        return (
            f'Fit based on "{self.method}" and {self._n_rows} observations\n'
            f"{self.coefficients.to_string()}\nThe log-likelihood is {self.loglik:.7g}"
        )


@coef.register(Fitted)
@mirror("stats", "coef", check=Check(tolerance=2e-3), r_names={"SE": "SE"})
def _coef(object: Fitted, *, SE: bool = False) -> Any:
    estimates = pd.Series(object.estimate, object._labels)
    if not _checks.flag("SE", SE):
        return estimates
    errors = np.sqrt(np.diag(object.var_est)) if object.var_est.size else np.nan
    return pd.DataFrame({"Estimate": estimates, "Std. Error": errors})


@vcov.register(Fitted)
@mirror("stats", "vcov", check=Check(tolerance=1e-2))
def _vcov(object: Fitted) -> pd.DataFrame:
    if not object.var_est.size:
        raise ValueError("the fit has no covariance: make it with estimate_variance=True")
    return pd.DataFrame(object.var_est, object._labels, object._labels)


@logLik.register(Fitted)
@mirror("stats", "logLik", check=Check(tolerance=1e-5))
def _logLik(object: Fitted) -> float:
    return object.loglik


@summary.register(Fitted)
@mirror(
    "base",
    "summary",
    check=Check(r_fields='function(s) s[c("loglik", "coefficients")]', tolerance=1e-2),
)
def _summary(object: Fitted) -> Summary:
    return Summary(
        method=object.method,
        loglik=object.loglik,
        convergence=object.fitting_stats.convergence,
        coefficients=_coef(object, SE=True),
        _n_rows=object.nsample,
    )
