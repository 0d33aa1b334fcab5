"""The subjects in covary.r_compat, and its models as functions of new rows."""

import matplotlib.pyplot as plt
import numpy as np
from covary import r_compat
from covary.r_compat import XICOR, base, copula, mvtboost, mvtnorm, nonlinvarsel, rstanarm
from covary.r_compat import stochtree as st
from models import Subject, arm, as_pandas, joined

_RUN = {"num_gfr": 2, "num_mcmc": 10, "general_params": {"random_seed": 0}}
_FEW = {"num_trees": 8}


def _half(X):
    return np.full(len(X), 0.5)


def bart(X, y, **more):
    return st.bart(X, y, **_RUN, mean_forest_params=_FEW, **more)


def bcf(X, y, **more):
    sizes = {"prognostic_forest_params": _FEW, "treatment_effect_forest_params": _FEW}
    return st.bcf(X, arm(X), y, _half(X), **_RUN, **sizes, **more)


def mvtb(X, y, **more):
    return mvtboost.mvtb(y, X, **{"n_trees": 10, "seednum": 1} | more)


def stan_glm(X, y, **more):
    table = as_pandas(X).assign(y=y)
    return rstanarm.stan_glm("y ~ .", data=table, chains=2, iter=40, seed=1, **more)


def _seeded(function):
    def call(*args, **options):
        base.set_seed(0)
        return function(*args, **options)

    return call


def _causal(X):
    return {"X": X, "Z": arm(X), "propensity": _half(X)}


# Name -> how to fit, and the numbers that the fit gives for new rows.
R_PREDICTORS = {
    "stochtree.predict_bartmodel": (bart, lambda fit, X: st.predict_bartmodel(fit, X).y_hat),
    "stochtree.predict_bcfmodel": (
        bcf,
        lambda fit, X: st.predict_bcfmodel(fit, **_causal(X)).y_hat,
    ),
    "stochtree.computeBARTPosteriorInterval": (
        bart,
        lambda fit, X: st.computeBARTPosteriorInterval(fit, "y_hat", X=X).lower,
    ),
    "stochtree.computeBCFPosteriorInterval": (
        bcf,
        lambda fit, X: st.computeBCFPosteriorInterval(fit, "cate", **_causal(X)).lower,
    ),
    "stochtree.computeContrastBARTModel": (
        bart,
        lambda fit, X: st.computeContrastBARTModel(fit, X, X),
    ),
    "stochtree.computeContrastBCFModel": (
        bcf,
        lambda fit, X: st.computeContrastBCFModel(fit, X, X, 0 * arm(X), arm(X), *[_half(X)] * 2),
    ),
    "stochtree.computeForestLeafIndices": (
        bart,
        lambda fit, X: st.computeForestLeafIndices(fit, X, "mean"),
    ),
    "stochtree.sampleBARTPosteriorPredictive": (bart, _seeded(st.sampleBARTPosteriorPredictive)),
    "stochtree.sampleBCFPosteriorPredictive": (
        bcf,
        lambda fit, X: _seeded(st.sampleBCFPosteriorPredictive)(fit, **_causal(X)),
    ),
    "stochtree.preprocessPredictionData": (
        lambda X, y: st.preprocessTrainData(X).metadata,
        lambda metadata, X: st.preprocessPredictionData(X, metadata),
    ),
    "mvtboost.predict_mvtb": (mvtb, lambda fit, X: mvtboost.predict_mvtb(fit, newdata=X)),
    "rstanarm.posterior_epred": (stan_glm, rstanarm.posterior_epred),
    "rstanarm.posterior_linpred": (stan_glm, lambda f, X: rstanarm.posterior_linpred(f, newdata=X)),
    "rstanarm.posterior_predict": (stan_glm, lambda f, X: rstanarm.posterior_predict(f, X, seed=1)),
    "rstanarm.log_lik": (stan_glm, lambda fit, X: rstanarm.log_lik(fit, X.assign(y=1.0))),
}


def _custom_sampler(X, y):
    data, residual = st.createForestDataset(X), st.createOutcome(y)
    sizes = {"num_trees": 4, "num_features": np.shape(X)[1]}
    config = st.createForestModelConfig(**sizes, leaf_model_type=0)
    noise, rng = st.createGlobalModelConfig(), st.createCppRNG(1)
    model = st.createForestModel(data, config, noise)
    forest, samples = st.createForest(4, 1, True), st.createForestSamples(4, 1, True)
    forest.prepare_for_sampler(data, residual, model, 0, 0.0)
    model.sample_one_iteration(data, residual, samples, forest, rng, config, noise)
    return samples.predict(data)


def _mvtb_plots(X, y):
    fit = mvtb(X, y)
    try:
        mvtboost.mvtb_perspec(fit, predictor_no=[1, np.shape(X)[1]])
        return joined(mvtboost.plot_mvtb(fit, X=X, return_grid=True).iloc[:, -1])
    finally:
        plt.close("all")


def _mvtb_nonlin(X, y):
    [found] = mvtboost.mvtb_nonlin(mvtb(X, y), y, X).values()
    return found.nonlin_full


def _with_copula(function, traits="X", also=""):
    def call(X, y):
        return function(copula.claytonCopula(2, dim=np.shape(X)[1]), copula.pobs(X))

    return Subject(call, traits, also)


def _normal_margins(X):
    width = np.shape(X)[1]
    margins = [{"mean": 30, "sd": 20}] * width
    return copula.mvdc(copula.claytonCopula(2, dim=width), ["norm"] * width, margins)


def _fit_mvdc(X, y):
    X = X[:, :2] if np.shape(X)[1] > 3 else X  # A search over many margins is slow.
    start = [30, 20] * np.shape(X)[1] + [0.5]
    return r_compat.coef(copula.fitMvdc(X, _normal_margins(X), start))


def _fit_copula(X, y):
    family = copula.normalCopula(dim=np.shape(X)[1])
    return r_compat.coef(copula.fitCopula(family, copula.pobs(X)))


def _test_copula(X, y):
    family = copula.normalCopula(dim=np.shape(X)[1])
    return _seeded(copula.gofCopula)(family, X, N=3, verbose=False).statistic


def _search(search):
    return Subject(lambda X, y: search(X, y, 2).R2, "X, y, labels")


_FITS = "X, y, y scale, labels"
R_SUBJECTS = {
    "stochtree.bart": Subject(lambda X, y: bart(X, y).y_hat_train.mean(axis=1), _FITS),
    "stochtree.bcf": Subject(lambda X, y: bcf(X, y).y_hat_train.mean(axis=1), _FITS),
    "stochtree.preprocessTrainData": Subject(
        lambda X, y: st.preprocessTrainData(X).data, "X, X units, labels, NaN"
    ),
    "stochtree.calibrateInverseGammaErrorVariance": Subject(
        lambda X, y: st.calibrateInverseGammaErrorVariance(y, X), "X, y"
    ),
    "stochtree.createForestDataset": Subject(
        _custom_sampler, "X, y, y units", "ForestDataset createOutcome Outcome"
    ),
    "stochtree.createRandomEffectsDataset": Subject(
        lambda X, y: st.createRandomEffectsDataset(arm(X), X).get_basis(),
        "X, X units",
        "RandomEffectsDataset",
    ),
    "mvtboost.mvtb": Subject(
        lambda X, y: r_compat.predict(mvtb(X, y), newdata=X), f"{_FITS}, R's stream"
    ),
    "mvtboost.mvtb_covex": Subject(
        lambda X, y: mvtboost.mvtb_covex(mvtb(X, y), y, X), "X, y, y units, labels, R's stream"
    ),
    "mvtboost.mvtb_nonlin": Subject(_mvtb_nonlin, "X, y, y units, labels, R's stream"),
    "mvtboost.plot_mvtb": Subject(_mvtb_plots, f"{_FITS}, costly", "mvtb_perspec"),
    "nonlinvarsel.vsf": _search(nonlinvarsel.vsf),
    "nonlinvarsel.vsb": _search(nonlinvarsel.vsb),
    "nonlinvarsel.vsa": _search(nonlinvarsel.vsa),
    "rstanarm.stan_glm": Subject(
        lambda X, y: rstanarm.posterior_epred(stan_glm(X, y)).mean(axis=0),
        f"{_FITS}, y gaps, pandas only",
    ),
    "XICOR.xicor": Subject(
        lambda X, y: XICOR.xicor(np.arange(len(X)), y), "y, y gaps, ranks y, R's stream"
    ),
    "base.rank": Subject(lambda X, y: base.rank(y), "y, y gaps, ranks y"),
    "base.scale": Subject(lambda X, y: base.scale(X), "X, NaN"),
    "mvtnorm.dmvnorm": Subject(lambda X, y: mvtnorm.dmvnorm(X, log=True), "X, X units, NaN"),
    "mvtnorm.dmvt": Subject(lambda X, y: mvtnorm.dmvt(X), "X, X units, NaN"),
    "copula.pobs": Subject(lambda X, y: copula.pobs(X), "X, NaN"),
    "copula.corKendall": Subject(lambda X, y: copula.corKendall(X), "X, NaN"),
    "copula.C_n": Subject(lambda X, y: copula.C_n(np.full((1, np.shape(X)[1]), 0.5), X), "X"),
    "copula.empCopula": Subject(
        lambda X, y: copula.pCopula(copula.pobs(X), copula.empCopula(copula.pobs(X))), "X"
    ),
    "copula.dCopula": _with_copula(lambda c, u: copula.dCopula(u, c), "X, NaN"),
    "copula.pCopula": _with_copula(lambda c, u: copula.pCopula(u, c), "X, NaN"),
    "copula.cCopula": _with_copula(lambda c, u: copula.cCopula(u, c), "X, NaN"),
    "copula.loglikCopula": _with_copula(lambda c, u: copula.loglikCopula(2, u, c), "X, NaN"),
    "copula.dMvdc": Subject(lambda X, y: copula.dMvdc(X, _normal_margins(X)), "X, X units, NaN"),
    "copula.pMvdc": Subject(lambda X, y: copula.pMvdc(X, _normal_margins(X)), "X, X units, NaN"),
    "copula.fitMvdc": Subject(_fit_mvdc, "X, X units, costly"),
    "copula.fitCopula": Subject(_fit_copula, "X"),
    "copula.gofCopula": Subject(_test_copula, "X, R's stream"),
}
