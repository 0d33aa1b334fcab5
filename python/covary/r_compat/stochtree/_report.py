"""Printing, summarising and plotting a fitted model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from covary import _plot
from covary._result import TableResult
from covary.r_compat._generics import plot, summary
from covary.r_compat._mirror import mirror
from covary.r_compat.stochtree._inspect import getRandomEffectSamples
from covary.r_compat.stochtree._model import BARTModel, BCFModel, Model

_QUANTILES = 0.025, 0.1, 0.25, 0.5, 0.75, 0.9, 0.975
# The fields whose draws are summarised, in the order in which a trace plot prefers them.
_PARAMETERS = {
    "sigma2_global_samples": "error variance",
    "tau_0_samples": "treatment effect intercept",
    "b_0_samples": "control coding",
    "b_1_samples": "treated coding",
    "sigma2_leaf_samples": "leaf variance",
    "sigma2_leaf_mu_samples": "prognostic leaf variance",
    "sigma2_leaf_tau_samples": "treatment leaf variance",
    "cloglog_cutpoint_samples": "cutpoint",
}
_FITTED = {"y_hat": "prediction", "tau_hat": "treatment effect", "sigma2_x_hat": "error variance"}


def describe(model: Model) -> str:
    params, kind = model.model_params, model.model_params.outcome_model
    terms = [
        f"{name} forest ({model[field].num_trees()} trees)"
        for name, field in model.FORESTS.items()
        if field in model
    ]
    if params.has_rfx:
        terms.append(f"random effects ({len(model.rfx_unique_group_ids)} groups)")
    scaling = ", standardized" if params.standardize else ""
    lines = [
        f"stochtree.{model.NAME.lower()}() with {', '.join(terms)}",
        f"Outcome: {kind.outcome}, {kind.link} link{scaling}",
    ]
    if isinstance(model, BCFModel):
        treatment = "binary" if params.binary_treatment else f"{params.treatment_dim} continuous"
        source = "estimated" if params.internal_propensity_model else "given"
        propensity = "no" if params.propensity_covariate == "none" else source
        coding = ", adaptive coding" if params.adaptive_coding else ""
        lines.append(f"Treatment: {treatment}{coding}; {propensity} propensity")
    lines.append(
        f"{params.num_samples} draws from {params.num_gfr} grow-from-root sweeps and "
        f"{params.num_chains} chain(s) of {params.num_burnin} burn-in and {params.num_mcmc} MCMC "
        f"draws, thinned by {params.keep_every}"
    )
    return "\n".join(lines)


@dataclass(repr=False)
class ModelSummary(TableResult):
    """A ``table`` of each parameter over its draws, and of each posterior mean over the rows."""

    description: str
    table: pd.DataFrame

    def _heading(self) -> str:
        return self.description


def _each(label: str, values: np.ndarray) -> dict[str, np.ndarray]:
    rows = np.atleast_2d(values)
    return {f"{label} {k}" if len(rows) > 1 else label: row for k, row in enumerate(rows, 1)}


def _summarise(model: Model) -> ModelSummary:
    found: dict[str, np.ndarray] = {}
    for field, label in _PARAMETERS.items():
        found |= _each(label, model[field]) if field in model else {}
    for field, label in _FITTED.items():
        for rows in "train", "test":
            if f"{field}_{rows}" in model and len(draws := model[f"{field}_{rows}"]):
                found |= _each(f"{label} ({rows} rows)", draws.mean(axis=-1).T)
    if model.has("rfx"):
        effects = getRandomEffectSamples(model).beta_samples
        found |= _each("random effect", effects.reshape(model.model_params.num_rfx_basis, -1))
    columns = ["mean", "sd", *(f"{100 * level:g}%" for level in _QUANTILES)]
    cells = [[v.mean(), pd.Series(v).std(), *np.quantile(v, _QUANTILES)] for v in found.values()]
    return ModelSummary(describe(model), pd.DataFrame(cells, list(found), columns))


def _trace_plot(model: Model, ax: Any) -> Any:
    traces = {label: model[field] for field, label in _PARAMETERS.items() if field in model}
    if "sigma2_global_samples" not in model:
        held = [(f"{field}_train", f"mean {label}") for field, label in _FITTED.items()]
        traces = {label: model[f].mean(axis=0) for f, label in held if f in model} or traces
    if not traces:
        raise ValueError("the model holds no sampled variance and no fitted values to plot")
    label, draws = next(iter(traces.items()))
    ax = _plot.axes(ax)
    ax.plot(np.arange(1, draws.shape[-1] + 1), draws.T, color=_plot.COLOURS[0], linewidth=1)
    ax.set(xlabel="draw", ylabel=label, title=f"Trace of the {label}")
    return ax


@summary.register(BARTModel)
@mirror("stochtree", "summary.bartmodel")
def summary_bartmodel(object: BARTModel) -> ModelSummary:
    """The model, and the spread of its parameters and predictions."""
    return _summarise(object)


@summary.register(BCFModel)
@mirror("stochtree", "summary.bcfmodel")
def summary_bcfmodel(object: BCFModel) -> ModelSummary:
    """The model, and the spread of its parameters, predictions and treatment effects."""
    return _summarise(object)


@plot.register(BARTModel)
@mirror("stochtree", "plot.bartmodel")
def plot_bartmodel(x: BARTModel, *, ax: Any = None) -> Any:
    """The trace of the error variance or, if that is fixed, of the mean fitted value."""
    return _trace_plot(x, ax)


@plot.register(BCFModel)
@mirror("stochtree", "plot.bcfmodel")
def plot_bcfmodel(x: BCFModel, *, ax: Any = None) -> Any:
    """The trace of the error variance or, if that is fixed, of the mean fitted value."""
    return _trace_plot(x, ax)
