"""``stan_glm``, and the object that it returns."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from covary import _arviz, _checks
from covary._input import read_weights, refuse_swamping
from covary._posterior import Draws
from covary._run import Chains, seed_from
from covary.linear.binomial import Counts, probability
from covary.linear.glm import NormalPrior, binomial_draws, gaussian_draws, prior_draws
from covary.r_compat import _stream
from covary.r_compat._arguments import match_arg
from covary.r_compat._mirror import Arguments, Call, Check, mirror
from covary.r_compat._result import RList
from covary.r_compat.rstanarm import priors
from covary.r_compat.rstanarm.formula import Design, Terms
from covary.r_compat.rstanarm.frame import Response, model_frame, read_data, total_offset

_ALGORITHMS = ("sampling", "optimizing", "meanfield", "fullrank")


@dataclass(frozen=True)
class Observed:
    """The fitted rows. ``x`` starts with a column of ones if the model has an intercept."""

    x: pd.DataFrame
    y: np.ndarray
    trials: np.ndarray
    offset: np.ndarray
    weights: np.ndarray | None


class StanReg(RList):
    """A fit. As in R, ``coefficients`` are posterior medians and ``ses`` are scaled MADs."""

    _draws: pd.DataFrame
    _observed: Observed
    _design: Design
    _response: Response

    def _coefficient_draws(self) -> pd.DataFrame:
        return self._draws.iloc[:, : self._observed.x.shape[1]]

    @functools.cached_property
    def coefficients(self) -> pd.Series:
        return self._coefficient_draws().median()

    @property
    def ses(self) -> pd.Series:
        return _mad(self._coefficient_draws())

    @property
    def covmat(self) -> pd.DataFrame:
        return self._coefficient_draws().cov()

    @property
    def linear_predictors(self) -> pd.Series:
        return self._observed.x @ self.coefficients + self._observed.offset

    @property
    def fitted_values(self) -> pd.Series:
        eta = self.linear_predictors
        return pd.Series(self._mean(eta.to_numpy()), eta.index)

    @property
    def residuals(self) -> pd.Series:
        return self._observed.y / self._observed.trials.clip(1) - self.fitted_values

    def to_arviz(self) -> Any:
        """The draws, with the fitted rows' log-likelihood and predictive draws, for ArviZ."""
        from covary.r_compat.rstanarm.methods import log_lik, posterior_predict

        def by_chain(draws: Any) -> np.ndarray:
            return np.reshape(draws, (self._chains.n_chains, -1, *draws.shape[1:]))

        x, draws = self._observed.x, self._draws.to_numpy()
        unknowns = {"coef": Draws(by_chain(draws[:, : x.shape[1]]), {"term": list(x.columns)})}
        if not self._response.is_binomial:
            unknowns["sigma"] = Draws(by_chain(draws[:, -1]))
        logs = by_chain(log_lik(self))
        drawn = by_chain(posterior_predict(self, seed=self._chains.seed))
        return _arviz.convert(unknowns, _arviz.Observed(x.index, self._observed.y, logs, drawn))

    def _mean(self, eta: np.ndarray) -> np.ndarray:
        return probability(eta) if self._response.is_binomial else eta

    def __repr__(self) -> str:
        table = pd.DataFrame({"Median": self._draws.median(), "MAD_SD": _mad(self._draws)})
        n_rows, n_terms = self._observed.x.shape
        return (
            f"stan_glm\n family:       {self.family.family} [{self.family.link}]\n"
            f" formula:      {self.formula}\n observations: {n_rows}\n predictors:   {n_terms}\n"
            f"------\n{table.to_string(float_format='{:.3g}'.format)}"
        )


def _mad(draws: pd.DataFrame) -> pd.Series:
    return (draws - draws.median()).abs().median() / ndtri(0.75)


def _for_r(arguments: Arguments) -> Arguments:
    return {"refresh": 0} | arguments | {"formula": Call("stats::as.formula", arguments["formula"])}


_CHECK = Check(
    fields=lambda fit: {"mean": fit._draws.mean(), "sd": fit._draws.std()},
    r_fields="function(f) list(mean = colMeans(as.matrix(f)), sd = apply(as.matrix(f), 2, sd))",
    n_runs=6,
    r_arguments=_for_r,
    reseed=lambda arguments, seed: arguments | {"seed": seed},
)


@mirror("rstanarm", check=_CHECK)
def stan_glm(
    formula: str,
    family: Any = None,
    data: Any = None,
    weights: Any = None,
    subset: Any = None,
    na_action: str | None = None,
    offset: Any = None,
    model: bool = True,
    x: bool = False,
    y: bool = True,
    contrasts: Any = None,
    *,
    prior: Any = priors.DEFAULT,
    prior_intercept: Any = priors.DEFAULT,
    prior_aux: Any = priors.DEFAULT,
    prior_PD: bool = False,
    algorithm: str = "sampling",
    mean_PPD: bool | None = None,
    adapt_delta: float | None = None,
    QR: bool = False,
    sparse: bool = False,
    chains: int = 4,
    iter: int = 2000,
    warmup: int | None = None,
    thin: int = 1,
    seed: int | None = None,
    cores: int = 1,
    refresh: int | None = None,
) -> StanReg:
    """Bayesian linear or logistic regression, with rstanarm's priors.

    ``formula`` is text. ``weights``, ``subset`` and ``offset`` are vectors, or the text of an
    expression in the data's columns. ``adapt_delta`` steers only Stan, and has no effect.
    """
    _refuse_unsupported(algorithm, QR=QR, sparse=sparse)
    schedule = _schedule(chains, iter, warmup, thin, seed, cores, refresh)
    family, table = priors.read_family(family), read_data(data, "data")
    terms = Terms.parse(formula, list(table.columns))
    variables = model_frame(terms, table, {"weights": weights, "offset": offset}, subset, na_action)
    design = Design.learn(terms, variables, contrasts)
    response = Response.learn(
        terms.response, variables[terms.response], family.family == "binomial"
    )
    observed = _observe(design, response, variables)
    info = _priors(observed, terms.has_intercept, family, prior, prior_intercept, prior_aux)
    is_prior = _checks.flag("prior_PD", prior_PD)
    fit = StanReg(formula=formula, family=family, algorithm="sampling", prior_info=info)
    fit["_draws"] = _sample(schedule, observed, info, is_prior)
    vars(fit).update(_observed=observed, _design=design, _response=response, _chains=schedule)
    fit["_mean_PPD"] = not is_prior if mean_PPD is None else _checks.flag("mean_PPD", mean_PPD)
    fit["_needs_offset"] = offset is not None
    fit["weights"], fit["offset"] = (
        observed.weights,
        observed.offset if observed.offset.any() else None,
    )
    fit["x"] = observed.x if _checks.flag("x", x) else None
    fit["y"] = variables[terms.response].copy() if _checks.flag("y", y) else None
    fit["model"] = _as_table(variables) if _checks.flag("model", model) else None
    return fit


def _as_table(variables: dict[str, Any]) -> pd.DataFrame:
    index = next(iter(variables.values())).index
    columns = {k: v.array if v.ndim == 1 else list(v.to_numpy()) for k, v in variables.items()}
    return pd.DataFrame(columns, index)


def _refuse_unsupported(algorithm: str, **flags: bool) -> None:
    if match_arg("algorithm", algorithm, _ALGORITHMS) != "sampling":
        raise ValueError(f'algorithm must be "sampling", not {algorithm!r}')
    for name, value in flags.items():
        if _checks.flag(name, value):
            raise ValueError(f"{name}=True changes what the priors apply to, and is not supported")


def _schedule(
    chains: int, total: int, warmup: int | None, thin: int, seed: Any, cores: int, refresh: Any
) -> Chains:
    total, thin = _checks.integer("iter", total, 1), _checks.integer("thin", thin, 1)
    warmup = total // 2 if warmup is None else _checks.integer("warmup", warmup, 0, total - 1)
    return Chains(
        _checks.integer("chains", chains, 1, 100_000),
        warmup,
        -((warmup - total) // thin),
        thin,
        seed_from(_stream.next_seed() if seed is None else _checks.integer("seed", seed)),
        _checks.integer("cores", cores, 1, 1024),
        refresh is None or _checks.number("refresh", refresh) > 0,
    )


def _observe(design: Design, response: Response, variables: dict[str, Any]) -> Observed:
    index = variables[response.name].index
    names, matrix = design.matrix(variables, len(index))
    x = pd.DataFrame(matrix, index, names)
    if (constant := np.ptp(matrix, axis=0) == 0).any():
        _checks.warn(f"dropped the constant columns {', '.join(x.columns[constant])}")
        x = x.loc[:, ~constant]
    if x.columns.has_duplicates:
        raise ValueError(
            f"two coefficients would be named {x.columns[x.columns.duplicated()][0]!r}"
        )
    if design.terms.has_intercept:
        x.insert(0, "(Intercept)", 1.0)
    if x.shape[1] == 0:
        raise ValueError("formula has neither an intercept nor a predictor")
    y, trials = response.read(variables[response.name])
    weights = read_weights(variables.get("(weights)"), len(y), "weights")
    refuse_swamping(weights, "weights")
    weights = None if weights is None else weights.copy()
    return Observed(x, y.copy(), trials, total_offset(design, variables, len(y)), weights)


def _priors(
    observed: Observed, has_intercept: bool, family: RList, slopes: Any, intercept: Any, aux: Any
) -> RList:
    """The priors, with the scales that autoscaling gives them."""
    is_gaussian, y = family.family == "gaussian", observed.y
    if is_gaussian and np.ptp(y) == 0:
        raise ValueError("the response is constant, so a gaussian model has nothing to fit")
    centre, spread = (y.mean(), y.std(ddof=1)) if is_gaussian else (0.0, 1.0)
    slopes = priors.read_prior("prior", slopes, priors.normal(autoscale=True))
    intercept = priors.read_prior(
        "prior_intercept", intercept, priors.normal(centre, autoscale=True)
    )
    aux = priors.read_prior("prior_aux", aux, priors.exponential(autoscale=True))
    factors = spread / observed.x.iloc[:, int(has_intercept) :].std().to_numpy()
    info = RList(
        prior=priors.adjusted("prior", slopes, factors), prior_intercept=None, prior_aux=None
    )
    if has_intercept:
        info["prior_intercept"] = priors.adjusted("prior_intercept", intercept, np.array([spread]))
    if is_gaussian:
        scaled = aux.scale * spread if aux.autoscale else None
        info["prior_aux"] = RList(dist="exponential", scale=aux.scale, adjusted_scale=scaled)
    return info


def _sample(chains: Chains, rows: Observed, info: RList, is_prior: bool) -> pd.DataFrame:
    parts = [part for part in (info.prior_intercept, info.prior) if part is not None]
    x, names = rows.x.to_numpy(float), list(rows.x.columns)
    prior = NormalPrior(
        np.concatenate([part.location for part in parts]),
        np.concatenate([priors.final_scale(part) for part in parts]),
        has_intercept=info.prior_intercept is not None,
        sigma_scale=None if info.prior_aux is None else priors.final_scale(info.prior_aux),
    )
    weights = np.ones(len(x)) if rows.weights is None else rows.weights
    if is_prior:
        draws = prior_draws(chains, x, prior)
    elif prior.sigma_scale is None:
        counts = Counts(weights * rows.y, weights * (rows.trials - rows.y), rows.offset)
        draws = binomial_draws(chains, x, counts, prior)
    else:
        draws = gaussian_draws(chains, x, rows.y - rows.offset, weights, prior)
    return pd.DataFrame(draws, columns=[*names, "sigma"][: draws.shape[1]])
