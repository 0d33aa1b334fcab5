"""Fitting, with the training rows, folds and bags drawn as R draws them."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np

from covary import _checks
from covary._core import boost
from covary._input import read_numbers, read_table, read_weights, refuse_swamping
from covary._run import Job
from covary.boosting.fitting import MAX_LEAVES, MAX_TREES, Data, Fit, Plan, Settings, fit_all
from covary.boosting.losses import Loss
from covary.r_compat import base
from covary.r_compat._arguments import from_one, positions, with_defaults
from covary.r_compat._mirror import mirror
from covary.r_compat._result import RList
from covary.r_compat._stream import stream
from covary.r_compat.mvtboost._result import Mvtb, as_table, fitted

_LOSSES = {
    "gaussian": "squared",
    "laplace": "absolute",
    "tdist": "student",
    "quantile": "quantile",
    "bernoulli": "logistic",
    "adaboost": "exponential",
    "huberized": "hinge",
    "poisson": "poisson",
}
_PARAMETERS: dict[str, dict[str, Any]] = {"student": {"df": 4}, "quantile": {"alpha": None}}


@mirror("mvtboost")
def mvtb(
    Y: Any,
    X: Any,
    n_trees: int = 100,
    shrinkage: float = 0.01,
    interaction_depth: int = 1,
    distribution: str | Mapping[str, Any] = "gaussian",
    train_fraction: float = 1,
    bag_fraction: float = 1,
    cv_folds: int = 1,
    s: Any = None,
    seednum: int | None = None,
    compress: bool = False,
    save_cv: bool = False,
    iter_details: bool = True,
    verbose: bool = False,
    mc_cores: int = 1,
    *,
    n_minobsinnode: int = 10,
    w: Any = None,
    trainfrac: float | None = None,
    unseen_levels: str = "missing",
) -> Mvtb:
    """Boosts gbm's trees for each column of ``Y``.

    ``w`` has a weight for each row of ``X``. ``trainfrac`` is version 0.3's name for
    ``train_fraction``. With ``unseen_levels="right"`` a level that no training row has goes right
    at a split, as it did when that version's vignette was run, and not down the missing branch.
    """
    params = RList({name: value for name, value in locals().items() if name not in ("X", "Y")})
    if trainfrac is not None:
        if train_fraction != 1:
            raise TypeError("mvtb() got both trainfrac and train_fraction")
        params["train_fraction"] = trainfrac
    for name in ("compress", "save_cv", "iter_details", "verbose"):
        _checks.flag(name, params[name])
    settings = _settings(params)
    schema, values = read_table(as_table(X))
    outcomes = read_numbers(Y, "Y", len(values))
    settings.loss.check(outcomes, "Y")
    weights = read_weights(w, len(values), "w")
    refuse_swamping(weights, "w")

    rows, groups = _draw_rows(params, len(values))
    if weights is not None and weights[rows].any():
        weights = weights / weights[rows].mean()
    data = Data(values.copy("F"), schema.n_levels, outcomes.values.copy("F"), weights)
    trained = [rows[groups != fold] for fold in np.unique(groups)] + [rows]
    plans = [_plan(data, settings, train, seednum) for train in trained]
    fits = fit_all(data, settings, plans, _checks.integer("mc_cores", mc_cores, 1, 1024), verbose)

    *folds, main = [_describe(fit, settings) for fit in fits]
    cv_err = np.mean([fold.testerr for fold in folds], axis=0) if folds else None
    best = RList(best_testerr=_best(main.testerr), best_cv=_best(cv_err), last=settings.n_trees)
    errors = {"trainerr": main.trainerr, "testerr": main.testerr, "cv_err": cv_err}
    ocv = (
        RList(models_k=[*folds, main], cv_err=cv_err, cv_groups=groups)
        if save_cv and folds
        else None
    )
    return Mvtb(
        {"models": main.models, "best_trees": best, "params": params}
        | (errors if iter_details else {}),
        ocv=ocv,
        s=rows + 1,
        n=len(values),
        xnames=from_one(schema.names),
        ynames=from_one(outcomes.names),
        _schema=schema,
        _data=data,
        _settings=settings,
        _models=fits[-1].models,
    )


@mirror("mvtboost", "mvtb.uncomp")
def mvtb_uncomp(object: Mvtb) -> Mvtb:
    """The fit itself, since ``compress`` leaves every field readable."""
    return fitted(object)


def _settings(params: RList) -> Settings:
    unseen = _checks.choice("unseen_levels", params.unseen_levels, ("missing", "right"))
    return Settings(
        _loss(params.distribution),
        _checks.integer("n_trees", params.n_trees, 1, MAX_TREES),
        _checks.number("shrinkage", params.shrinkage, 0, 1, "(]"),
        _checks.integer("interaction_depth", params.interaction_depth, 1, MAX_LEAVES - 1),
        _checks.integer("n_minobsinnode", params.n_minobsinnode, 1),
        _checks.number("bag_fraction", params.bag_fraction, 0, 1, "(]"),
        None,
        "gbm" if unseen == "missing" else "early gbm",
    )


def _loss(distribution: Any) -> Loss:
    given = distribution if isinstance(distribution, Mapping) else {"name": distribution}
    if (name := given.get("name")) in ("coxph", "pairwise", "multinomial"):
        raise ValueError(f"distribution {name!r} needs more than a numeric column for each outcome")
    loss = _LOSSES[_checks.choice("distribution", str(name), _LOSSES)]
    extras = _PARAMETERS.get(loss, {})
    given = with_defaults("distribution", given, {"name": name, **extras})
    if loss == "quantile":
        if given["alpha"] is None:
            raise ValueError('distribution needs its quantile: {"name": "quantile", "alpha": 0.25}')
        return Loss(loss, _checks.number("the alpha of distribution", given["alpha"], 0, 1))
    return Loss(loss, _checks.number("the df of distribution", given["df"], 0) if extras else 0.0)


def _draw_rows(params: RList, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The training rows, from 0, and their folds, from 1, if there are any."""
    share = _checks.number("train_fraction", params.train_fraction, 0, 1, "(]")
    if params.seednum is not None:
        base.set_seed(int(_checks.number("seednum", params.seednum, -(2**31), 2**31)))
    if params.s is None:
        rows = base.sample_int(n_rows, int(n_rows * share)) - 1
    else:
        rows = positions("s", params.s, n_rows)
    n_folds = _checks.integer("cv_folds", params.cv_folds, 1, max(1, len(rows)))
    return rows, (base.sample_int(len(rows)) - 1) % n_folds + 1 if n_folds > 1 else rows[:0]


def _plan(data: Data, settings: Settings, train: np.ndarray, seednum: int | None) -> Plan:
    """Takes one fit's stretch of R's stream: a uniform for each row, tree and outcome."""
    held_out = np.delete(np.arange(len(data.X)), train)
    if data.weights is not None:
        train, held_out = (rows[data.weights[rows] > 0] for rows in (train, held_out))
    if len(train) * settings.bag_fraction <= 2 * settings.min_rows + 1:
        raise ValueError(
            f"{len(train)} training rows with bag_fraction={settings.bag_fraction:g} are too few "
            f"to split with n_minobsinnode={settings.min_rows}"
        )
    if seednum is not None:
        base.set_seed(seednum)
    bags = copy.copy(stream())
    boost.skip(Job(), stream(), len(train) * settings.n_trees * data.Y.shape[1])
    return Plan(train, held_out, bags)


def _describe(fit: Fit, settings: Settings) -> RList:
    models = [
        RList(
            initF=model.start,
            n_trees=settings.n_trees,
            train_error=errors[1:],
            trees=model.ensemble,
        )
        for model, errors in zip(fit.models, fit.train_loss.T, strict=True)
    ]
    test = np.full_like(fit.train_loss, np.nan) if fit.held_out_loss is None else fit.held_out_loss
    return RList(models=models, trainerr=fit.train_loss[1:].mean(1), testerr=test[1:].mean(1))


def _best(errors: np.ndarray | None) -> int | None:
    return None if errors is None or np.isnan(errors).all() else int(np.nanargmin(errors)) + 1
