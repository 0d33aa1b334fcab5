"""A fit's MCMC draws by chain, and their likelihood, for ArviZ."""

from typing import Any

import numpy as np

from covary import _arviz
from covary._input import read_weights
from covary._posterior import Draws
from covary.linear.gaussian import log_density
from covary.r_compat.stochtree._datasets import whole_numbers
from covary.r_compat.stochtree._model import Model
from covary.r_compat.stochtree._outcome import probabilities, read_outcome


def to_arviz(model: Model, X: Any, y: Any, weights: Any, inputs: dict[str, Any]) -> Any:
    has_rows = _arviz.wants_rows(X, y, inputs | {"observation_weights": weights})
    kept = _mcmc_draws(model)

    def by_chain(draws: np.ndarray) -> np.ndarray:
        return np.moveaxis(draws, -1, 0)[kept]

    unknowns = {}
    for name, draws in vars(model).items():
        if name.endswith("_samples") and isinstance(draws, np.ndarray):
            axes = {"component": range(len(draws))} if draws.ndim == 2 else {}
            unknowns[name.removesuffix("_samples")] = Draws(by_chain(draws), axes)
    forests = {kind: model[field] for kind, field in model.FORESTS.items() if model.get(field)}
    if forests:
        sizes = np.array([forest.draws.n_leaves().mean(axis=1) for forest in forests.values()])
        unknowns["leaves_per_tree"] = Draws(by_chain(sizes), {"forest": list(forests)})
    if not has_rows:
        return _arviz.convert(unknowns)
    values, logs = _log_likelihood(model, y, weights, inputs | {"X": X})
    index = _arviz.index_of(X, len(values))
    return _arviz.convert(unknowns, _arviz.Observed(index, values, by_chain(logs)))


def _mcmc_draws(model: Model) -> np.ndarray:
    """(chain, draw): the places of the samples that are neither grow-from-root nor burn-in."""
    params = model.model_params
    total, count, n_chains = params.num_samples, params.num_mcmc, params.num_chains
    if not count:
        raise ValueError("the fit has num_mcmc=0, and grow-from-root draws are not a posterior")
    # The JSON does not say what was kept, so for a model read from it the count must tell.
    lengths = [count, count + params.num_burnin]
    if "_keeps_burnin" in vars(model):
        lengths = [lengths[model._keeps_burnin]]
    fitting = {each for each in lengths if total - n_chains * each in (0, params.num_gfr)}
    if len(fitting) != 1:
        raise ValueError("the model does not say which samples belong to which chain")
    return np.arange(total - n_chains * fitting.pop(), total).reshape(n_chains, -1)[:, -count:]


def _log_likelihood(
    model: Model, y: Any, weights: Any, inputs: dict[str, Any]
) -> tuple[np.ndarray, np.ndarray]:
    """The outcomes, and their log-likelihood as (row, sample)."""
    params, terms = model.model_params, [t for t in ("y_hat", "variance_forest") if model.has(t)]
    rows, kind = model.rows(terms, **inputs), params.outcome_model
    y = read_outcome(y, kind, rows.count)
    weights = read_weights(weights, rows.count, "observation_weights")
    if weights is not None and (kind.link != "identity" or not weights.all()):
        raise ValueError("observation_weights must be positive, and need a continuous outcome")
    values = dict(zip(terms, model.evaluate(rows, terms), strict=True))
    mean = np.asarray(values.get("y_hat", params.outcome_mean))
    if kind.link == "identity":
        variance = values.get("variance_forest", model.noise_variance())
        variance = variance if weights is None else variance / weights[:, None]
        errors = (y[:, None] - mean)[..., None, None]
        return y, log_density(errors, variance[..., None, None])[..., 0]
    chances = probabilities(mean, kind.link, model.cutpoints())
    if chances.ndim == 2:
        chances = np.stack([1 - chances, chances], axis=1)
    # An ordinal outcome counts from 1, unless it holds a 0.
    first = int(kind.outcome == "ordinal" and y.min() > 0)
    classes = whole_numbers("y", y, first, first + chances.shape[1] - 1) - first
    with np.errstate(divide="ignore"):
        return y, np.log(chances[np.arange(len(y)), classes])
