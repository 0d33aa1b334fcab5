"""Predictions, and what is made of their draws: intervals, contrasts and new outcomes."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from covary import _checks
from covary.r_compat import base
from covary.r_compat._generics import predict
from covary.r_compat._mirror import Check, mirror
from covary.r_compat._result import RList
from covary.r_compat.stochtree._datasets import expect
from covary.r_compat.stochtree._model import BARTModel, BCFModel, Model
from covary.r_compat.stochtree._outcome import exceedance, probabilities
from covary.r_compat.stochtree._rows import Rows

Link = Callable[[np.ndarray, str, np.ndarray | None], np.ndarray]

_TYPES = "posterior", "mean"
_SCALES = "linear", "probability"
_PREDICTIVE_DRAWS = 1000
_PREDICTIVE_CHECK = Check(
    lambda draws: draws.reshape(len(draws), -1).mean(axis=1), "rowMeans", n_runs=8
)


def _chosen(model: Model, terms: Any) -> list[str]:
    """The requested terms that the model has, in R's order."""
    asked = [terms] if isinstance(terms, str) else np.ravel(terms).tolist()
    for term in asked:
        _checks.choice("terms", term, [*model.TERMS, "all"])
    found = [term for term in model.TERMS if (term in asked or "all" in asked) and model.has(term)]
    if not found:
        _checks.warn(f"the model has none of the terms {asked}")
    return found


def _check_scale(model: Model, scale: str, options: Sequence[str] = _SCALES) -> None:
    linked = model.model_params.outcome_model.link != "identity"
    if _checks.choice("scale", scale, options) != "linear" and not linked:
        raise ValueError(f"scale {scale!r} needs a model with a probit or cloglog link")


def _draws(model: Model, rows: Rows, terms: list[str], scale: str, undo: Link) -> list[np.ndarray]:
    found, link = model.evaluate(rows, terms), model.model_params.outcome_model.link
    return found if scale == "linear" else [undo(one, link, model.cutpoints()) for one in found]


def _named(model: Model, terms: list[str], results: Sequence[Any]) -> Any:
    """One term bare, and several as a list."""
    if len(terms) == 1:
        return results[0]
    return RList({model.TERMS[term]: found for term, found in zip(terms, results, strict=True)})


def _of_type(
    model: Model, count: int, type: str, draws: Callable[[int, int], list[np.ndarray]]
) -> list[np.ndarray]:
    if _checks.choice("type", type, _TYPES) == "posterior":
        return draws(0, count)
    return model.in_blocks(count, lambda *ends: [one.mean(axis=-1) for one in draws(*ends)])


def _predict(model: Model, type: str, terms: Any, scale: str, **inputs: Any) -> Any:
    if not (chosen := _chosen(model, terms)):
        return None
    if scale == "class" and (chosen, type) != (["y_hat"], "posterior"):
        raise ValueError("scale 'class' needs terms='y_hat' and type='posterior'")
    rows = model.rows(chosen, **inputs)

    def draws(start: int, stop: int) -> list[np.ndarray]:
        return _draws(model, rows.block(start, stop), chosen, scale, probabilities)

    found = _of_type(model, rows.count, type, draws)
    if scale == "class":
        return (found[0] >= 0.5).astype(int) if found[0].ndim == 2 else found[0].argmax(axis=1) + 1
    return _named(model, chosen, found)


def _interval(model: Model, terms: Any, level: float, scale: str, **inputs: Any) -> Any:
    tail = (1 - _checks.number("level", level, 0, 1)) / 2
    _check_scale(model, scale)
    if not (chosen := _chosen(model, terms)):
        return None
    rows = model.rows(chosen, **inputs)

    def summarise(start: int, stop: int) -> list[np.ndarray]:
        found = _draws(model, rows.block(start, stop), chosen, scale, exceedance)
        return [bound for draws in found for bound in _quantiles(draws, (tail, 1 - tail))]

    bounds = model.in_blocks(rows.count, summarise)
    pairs = zip(bounds[::2], bounds[1::2], strict=True)
    return _named(model, chosen, [RList(lower=lower, upper=upper) for lower, upper in pairs])


def _quantiles(draws: np.ndarray, levels: Sequence[float]) -> list[np.ndarray]:
    """R's default quantiles. A vectorised sort is several times faster than numpy's selection."""
    (ordered := np.array(draws, order="C")).sort()
    last, found = draws.shape[-1] - 1, []
    for below, weight in (divmod(level * last, 1) for level in levels):
        low, high = ordered[..., int(below)], ordered[..., min(int(below) + 1, last)]
        found.append(low + weight * (high - low))
    return found


def _contrast(model: Model, type: str, scale: str, **pairs: tuple[Any, Any]) -> np.ndarray:
    _check_scale(model, scale)
    if not model.has("y_hat"):
        raise ValueError("a contrast needs a model with a mean forest or random effects")
    control, treated = (
        model.rows(["y_hat"], f"_{side}", **{name: pair[side] for name, pair in pairs.items()})
        for side in (0, 1)
    )
    if control.count != treated.count:
        raise ValueError(f"X_0 has {control.count} rows, but X_1 has {treated.count}")

    def draws(start: int, stop: int) -> list[np.ndarray]:
        (first,), (second,) = (
            _draws(model, rows.block(start, stop), ["y_hat"], scale, exceedance)
            for rows in (control, treated)
        )
        return [second - first]

    return _of_type(model, control.count, type, draws)[0]


def _predictive(model: Model, count: int | None, **inputs: Any) -> np.ndarray:
    params, terms = model.model_params, [t for t in ("y_hat", "variance_forest") if model.has(t)]
    count = -(-_PREDICTIVE_DRAWS // params.num_samples) if count is None else count
    rows = model.rows(terms, **inputs)
    shape = rows.count, params.num_samples, _checks.integer("num_draws_per_sample", count, 1)
    _checks.fits_in_memory("the predictive draws", *shape)
    values = dict(zip(terms, model.evaluate(rows, terms), strict=True))
    mean, size = np.asarray(values.get("y_hat", params.outcome_mean)), math.prod(shape)
    if (link := params.outcome_model.link) == "identity":
        out = base.rnorm(size).reshape(shape, order="F")
        out *= np.sqrt(values.get("variance_forest", model.noise_variance()))[..., None]
        out += mean[..., None]
    else:
        above = exceedance(mean, link, model.cutpoints())
        uniform = base.runif(size).reshape(shape, order="F")
        out = np.full(shape, int(above.ndim == 3), order="F")
        for chance in [above] if above.ndim == 2 else above.swapaxes(0, 1):
            out += uniform < chance[..., None]
    return out[..., 0] if shape[2] == 1 else out


@predict.register(BARTModel)
@mirror("stochtree", "predict.bartmodel")
def predict_bartmodel(
    object: BARTModel,
    X: Any,
    leaf_basis: Any = None,
    rfx_group_ids: Any = None,
    rfx_basis: Any = None,
    type: str = "posterior",
    terms: Any = "all",
    scale: str = "linear",
) -> Any:
    """The draws, as (row, draw), or the means of y_hat, mean_forest, rfx and variance_forest.

    One term gives an array, and several a list. ``scale`` is "linear", "probability" or "class".
    """
    _check_scale(expect("object", object, BARTModel), scale, (*_SCALES, "class"))
    inputs = {"leaf_basis": leaf_basis, "rfx_group_ids": rfx_group_ids, "rfx_basis": rfx_basis}
    return _predict(object, type, terms, scale, X=X, **inputs)


@predict.register(BCFModel)
@mirror("stochtree", "predict.bcfmodel")
def predict_bcfmodel(
    object: BCFModel,
    X: Any,
    Z: Any,
    propensity: Any = None,
    rfx_group_ids: Any = None,
    rfx_basis: Any = None,
    type: str = "posterior",
    terms: Any = "all",
    scale: str = "linear",
) -> Any:
    """The draws or means of y_hat, mu, tau, prognostic_function, cate, rfx and variance_forest.

    As in R, the "probability" scale transforms each term by itself. For a risk difference, use
    ``computeContrastBCFModel``.
    """
    _check_scale(expect("object", object, BCFModel), scale)
    inputs = {"propensity": propensity, "rfx_group_ids": rfx_group_ids, "rfx_basis": rfx_basis}
    return _predict(object, type, terms, scale, X=X, Z=Z, **inputs)


@mirror("stochtree")
def computeBARTPosteriorInterval(
    model_object: BARTModel,
    terms: Any,
    level: float = 0.95,
    scale: str = "linear",
    X: Any = None,
    leaf_basis: Any = None,
    rfx_group_ids: Any = None,
    rfx_basis: Any = None,
) -> Any:
    """Equal-tailed ``lower`` and ``upper`` bounds. An ordinal probability is P(y > k)."""
    model = expect("model_object", model_object, BARTModel)
    inputs = {"leaf_basis": leaf_basis, "rfx_group_ids": rfx_group_ids, "rfx_basis": rfx_basis}
    return _interval(model, terms, level, scale, X=X, **inputs)


@mirror("stochtree")
def computeBCFPosteriorInterval(
    model_object: BCFModel,
    terms: Any,
    level: float = 0.95,
    scale: str = "linear",
    X: Any = None,
    Z: Any = None,
    propensity: Any = None,
    rfx_group_ids: Any = None,
    rfx_basis: Any = None,
) -> Any:
    """Equal-tailed ``lower`` and ``upper`` bounds for the terms that ``predict`` gives."""
    model = expect("model_object", model_object, BCFModel)
    inputs = {"propensity": propensity, "rfx_group_ids": rfx_group_ids, "rfx_basis": rfx_basis}
    return _interval(model, terms, level, scale, X=X, Z=Z, **inputs)


@mirror("stochtree")
def computeContrastBARTModel(
    object: BARTModel,
    X_0: Any,
    X_1: Any,
    leaf_basis_0: Any = None,
    leaf_basis_1: Any = None,
    rfx_group_ids_0: Any = None,
    rfx_group_ids_1: Any = None,
    rfx_basis_0: Any = None,
    rfx_basis_1: Any = None,
    type: str = "posterior",
    scale: str = "linear",
) -> np.ndarray:
    """y_hat at the inputs marked 1, less y_hat at those marked 0."""
    return _contrast(
        expect("object", object, BARTModel),
        type,
        scale,
        X=(X_0, X_1),
        leaf_basis=(leaf_basis_0, leaf_basis_1),
        rfx_group_ids=(rfx_group_ids_0, rfx_group_ids_1),
        rfx_basis=(rfx_basis_0, rfx_basis_1),
    )


@mirror("stochtree")
def computeContrastBCFModel(
    object: BCFModel,
    X_0: Any,
    X_1: Any,
    Z_0: Any,
    Z_1: Any,
    propensity_0: Any = None,
    propensity_1: Any = None,
    rfx_group_ids_0: Any = None,
    rfx_group_ids_1: Any = None,
    rfx_basis_0: Any = None,
    rfx_basis_1: Any = None,
    type: str = "posterior",
    scale: str = "linear",
) -> np.ndarray:
    """y_hat at the inputs marked 1, less y_hat at those marked 0."""
    return _contrast(
        expect("object", object, BCFModel),
        type,
        scale,
        X=(X_0, X_1),
        Z=(Z_0, Z_1),
        propensity=(propensity_0, propensity_1),
        rfx_group_ids=(rfx_group_ids_0, rfx_group_ids_1),
        rfx_basis=(rfx_basis_0, rfx_basis_1),
    )


@mirror("stochtree", check=_PREDICTIVE_CHECK)
def sampleBARTPosteriorPredictive(
    model_object: BARTModel,
    X: Any = None,
    leaf_basis: Any = None,
    rfx_group_ids: Any = None,
    rfx_basis: Any = None,
    num_draws_per_sample: int | None = None,
) -> np.ndarray:
    """New outcomes, as (row, draw, repeat): by default enough repeats to make 1,000 in all."""
    model = expect("model_object", model_object, BARTModel)
    inputs = {"leaf_basis": leaf_basis, "rfx_group_ids": rfx_group_ids, "rfx_basis": rfx_basis}
    return _predictive(model, num_draws_per_sample, X=X, **inputs)


@mirror("stochtree", check=_PREDICTIVE_CHECK)
def sampleBCFPosteriorPredictive(
    model_object: BCFModel,
    X: Any = None,
    Z: Any = None,
    propensity: Any = None,
    rfx_group_ids: Any = None,
    rfx_basis: Any = None,
    num_draws_per_sample: int | None = None,
) -> np.ndarray:
    """New outcomes, as (row, draw, repeat): by default enough repeats to make 1,000 in all."""
    model = expect("model_object", model_object, BCFModel)
    inputs = {"propensity": propensity, "rfx_group_ids": rfx_group_ids, "rfx_basis": rfx_basis}
    return _predictive(model, num_draws_per_sample, X=X, Z=Z, **inputs)
