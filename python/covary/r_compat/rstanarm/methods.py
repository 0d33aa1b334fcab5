"""What rstanarm computes from a fit. Matrices are (draw, row), as in R."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import gammaln

from covary import _checks
from covary._input import read_vector
from covary._posterior import diagnose, tails
from covary._run import seed_from
from covary.linear.binomial import log_probability
from covary.linear.gaussian import log_density
from covary.r_compat import _generics, _stream
from covary.r_compat._mirror import Check, mirror
from covary.r_compat._result import RList
from covary.r_compat.rstanarm.fit import StanReg
from covary.r_compat.rstanarm.formula import variables_of
from covary.r_compat.rstanarm.frame import read_data, total_offset
from covary.r_compat.rstanarm.variables import evaluate

_BY_COLUMN = Check(
    fields=lambda draws: draws.mean(0), r_fields="function(x) unname(colMeans(x))", n_runs=6
)
_AS_IT_IS = Check(n_runs=6)
_BLOCK_CELLS = 2**22


def _fit(object: Any) -> StanReg:
    if not isinstance(object, StanReg):
        raise TypeError(f"object must be a fit from stan_glm, not a {type(object).__name__}")
    return object


def _rows(fit: StanReg, newdata: Any, offset: Any) -> tuple[np.ndarray, np.ndarray]:
    """The model matrix and the offset. As in R, an ``offset`` replaces that of the formula."""
    x: Any = fit._observed.x
    own = fit._observed.offset
    if newdata is not None:
        if fit._needs_offset and offset is None:
            raise ValueError("offset must be given with newdata, since the fit was given one")
        data, terms = read_data(newdata, "newdata"), fit._design.terms
        needed = terms.predictors + (terms.offsets if offset is None else [])
        variables = variables_of(needed, data, "newdata")
        names, matrix = fit._design.matrix(variables, len(data))
        columns, ones = dict(zip(names, matrix.T, strict=True)), np.ones(len(data))
        x = np.array([columns.get(name, ones) for name in x.columns.tolist()]).T
        own = total_offset(fit._design, variables, len(data))
    given = own if offset is None else read_vector(np.ravel(offset), "offset", len(x))
    return np.asarray(x, float), given


def _chosen(fit: StanReg, count: Any, re_form: Any, rng: Any = None) -> np.ndarray:
    """All the draws, or a random ``count`` of them."""
    if re_form is not None:
        raise ValueError("re_form applies to group-level terms, which stan_glm does not have")
    draws = fit._draws.to_numpy()
    if count is None or _checks.integer("draws", count, 1, len(draws)) == len(draws):
        return draws
    return (rng or _generator(None)).choice(draws, int(count), replace=False)


def _generator(seed: Any) -> np.random.Generator:
    return np.random.default_rng(seed_from(_stream.next_seed() if seed is None else seed))


def _by_block(
    draws: np.ndarray, rows: tuple[np.ndarray, np.ndarray], compute: Callable[..., np.ndarray]
) -> np.ndarray:
    """Fills (draw, row) with ``compute(linear predictor, draws)``, some draws at a time."""
    x, offset = rows
    _checks.fits_in_memory("the draws", len(draws), len(x))
    result, size = np.empty((len(draws), len(x))), 1 + _BLOCK_CELLS // max(1, len(x))
    for start in range(0, len(draws), size):
        block = draws[start : start + size]
        result[start : start + size] = compute(block[:, : x.shape[1]] @ x.T + offset, block)
    return result


@mirror("rstanarm", "posterior_linpred.stanreg", _BY_COLUMN)
def posterior_linpred(
    object: StanReg,
    transform: bool = False,
    newdata: Any = None,
    draws: int | None = None,
    re_form: None = None,
    offset: Any = None,
    XZ: bool = False,
) -> np.ndarray:
    """Draws of the linear predictor or, with ``XZ``, the model matrix."""
    fit, transform = _fit(object), _checks.flag("transform", transform)
    rows = _rows(fit, newdata, offset)
    if _checks.flag("XZ", XZ):
        return rows[0].copy()
    chosen = _chosen(fit, draws, re_form)
    return _by_block(chosen, rows, lambda eta, _: fit._mean(eta) if transform else eta)


@mirror("rstanarm", "posterior_epred.stanreg", _BY_COLUMN)
def posterior_epred(
    object: StanReg,
    newdata: Any = None,
    draws: int | None = None,
    re_form: None = None,
    offset: Any = None,
    XZ: bool = False,
) -> np.ndarray:
    """Draws of each row's mean or probability."""
    return posterior_linpred(object, True, newdata, draws, re_form, offset, XZ)


def _response(fit: StanReg, newdata: Any) -> tuple[np.ndarray, np.ndarray]:
    if newdata is None:
        return fit._observed.y, fit._observed.trials
    return fit._response.read(
        evaluate(fit._response.name, read_data(newdata, "newdata"), "newdata")
    )


@mirror("rstanarm", "posterior_predict.stanreg", _BY_COLUMN)
def posterior_predict(
    object: StanReg,
    newdata: Any = None,
    draws: int | None = None,
    re_form: None = None,
    fun: Callable[[np.ndarray], Any] | None = None,
    seed: int | None = None,
    offset: Any = None,
) -> np.ndarray:
    """Draws of new outcomes. For ``cbind`` responses, ``newdata`` gives the numbers of trials."""
    fit, rng = _fit(object), _generator(seed)
    trials = _response(fit, newdata)[1] if fit._response.name.startswith("cbind(") else None

    def simulate(eta: np.ndarray, block: np.ndarray) -> np.ndarray:
        if not fit._response.is_binomial:
            return eta + block[:, -1:] * rng.standard_normal(eta.shape)
        if trials is None:
            return rng.random(eta.shape) < fit._mean(eta)
        return rng.binomial(trials.astype(int), fit._mean(eta))

    result = _by_block(_chosen(fit, draws, re_form, rng), _rows(fit, newdata, offset), simulate)
    return result if fun is None else fun(result)


@mirror("rstanarm", "log_lik.stanreg", _BY_COLUMN)
def log_lik(object: StanReg, newdata: Any = None, offset: Any = None) -> np.ndarray:
    """Each row's log-likelihood; that of a fitted row is multiplied by its weight."""
    fit = _fit(object)
    y, trials = _response(fit, newdata)
    weights = fit.weights if newdata is None and fit.weights is not None else 1.0

    def compute(eta: np.ndarray, block: np.ndarray) -> np.ndarray:
        if not fit._response.is_binomial:
            return weights * log_density((y - eta)[..., None], block[:, -1, None, None] ** 2)
        ways = gammaln(trials + 1) - gammaln(y + 1) - gammaln(trials - y + 1)
        return weights * (ways + trials * log_probability(eta) - (trials - y) * eta)

    return _by_block(fit._draws.to_numpy(), _rows(fit, newdata, offset), compute)


def _selected(draws: pd.DataFrame, pars: Any, regex_pars: Any) -> pd.DataFrame:
    if pars is None and regex_pars is None:
        return draws.copy()
    named, patterns = (np.ravel([] if one is None else one).tolist() for one in (pars, regex_pars))
    names = [_checks.choice("pars", name, list(draws)) for name in named]
    names += [
        name for name in draws.columns if any(re.search(pattern, name) for pattern in patterns)
    ]
    if not names:
        raise ValueError("regex_pars matches no parameter")
    return draws[list(dict.fromkeys(names))]


def _quantiles(draws: pd.DataFrame, probabilities: Any) -> pd.DataFrame:
    return draws.quantile(probabilities).T.rename(columns=lambda p: f"{100 * p:g}%")


@mirror("rstanarm", "as.matrix.stanreg", _BY_COLUMN)
def as_matrix(x: StanReg, *, pars: Any = None, regex_pars: Any = None) -> pd.DataFrame:
    """The draws, with one named column for each parameter."""
    return _selected(_fit(x)._draws, pars, regex_pars)


@mirror("rstanarm", "posterior_interval.stanreg", _AS_IT_IS)
def posterior_interval(
    object: StanReg,
    prob: float = 0.9,
    type: str = "central",
    pars: Any = None,
    regex_pars: Any = None,
) -> pd.DataFrame:
    """Each parameter's central interval."""
    _checks.choice("type", type, ["central"])
    ends = tails(_checks.number("prob", prob, 0, 1))
    return _quantiles(_selected(_fit(object)._draws, pars, regex_pars), ends)


@mirror("rstanarm", "prior_summary.stanreg")
def prior_summary(object: StanReg, digits: int = 2) -> RList:
    """The priors, with the scales that autoscaling gave them. ``digits`` has no effect."""
    return _fit(object).prior_info


@_generics.coef.register(StanReg)
@mirror("rstanarm", "coef.stanreg", _AS_IT_IS)
def coef(object: StanReg) -> pd.Series:
    """The coefficients' posterior medians."""
    return object.coefficients.copy()


@_generics.summary.register(StanReg)
@mirror("rstanarm", "summary.stanreg")
def summary(
    object: StanReg,
    pars: Any = None,
    regex_pars: Any = None,
    probs: Any = (0.1, 0.5, 0.9),
    *,
    digits: int = 1,
) -> pd.DataFrame:
    """Each parameter's mean, sd, quantiles and diagnostics. ``digits`` has no effect."""
    draws, chains = object._draws, object._chains
    if object._mean_PPD:
        draws = draws.assign(mean_PPD=posterior_predict(object, seed=chains.seed).mean(1))
    draws = _selected(draws, pars, regex_pars)
    checks = diagnose(draws.to_numpy().reshape(chains.n_chains, chains.n_draws, -1))
    moments = pd.DataFrame({"mean": draws.mean(), "mcse": checks["mcse"], "sd": draws.std()})
    table = moments.join(_quantiles(draws, np.ravel(probs)))
    return table.assign(n_eff=checks["ess"].round(), Rhat=checks["r_hat"])
