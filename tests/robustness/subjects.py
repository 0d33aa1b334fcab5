"""Every public function and estimator that reads data, behind one call: numbers from (X, y)."""

from collections.abc import Callable
from dataclasses import dataclass

import covary
import numpy as np
import pandas as pd
import pytest
from covary import r_compat
from covary.r_compat import stochtree
from scipy import stats

CHAINS = {"n_chains": 2, "n_warmup": 30, "n_draws": 15, "random_state": 0}
FOREST = CHAINS | {"n_trees": 8, "thin": 1}


def data(n_rows=60, n_columns=3):
    """X holds whole numbers, which every numeric type keeps exactly."""
    rng = np.random.default_rng(n_rows)
    X = np.argsort(rng.random((n_rows, n_columns)), axis=0) + 1.0
    return X, 4 * X[:, 0] / n_rows + 0.3 * rng.normal(size=n_rows)


def frame(X):
    return pd.DataFrame(X).add_prefix("c")


def _arm(X):
    return np.arange(len(X)) % 2


@dataclass(frozen=True)
class Model:
    """An estimator. A classifier is told whether y is above its median."""

    kind: type
    settings: dict
    trees: bool = False

    @property
    def classifies(self):
        return hasattr(self.kind, "predict_proba")

    def build(self, **changes):
        known = self.kind().get_params()
        return self.kind(**self.settings | {k: v for k, v in changes.items() if k in known})

    def given(self, X):
        if self.kind is not covary.BCFRegressor:
            return {}
        return {"treatment": _arm(X), "propensity": np.full(len(X), 0.5)}

    def target(self, y):
        """What is not a finite number is left for the estimator to judge."""
        if not self.classifies or not len(y):
            return y
        values = np.asarray(y, float)
        return np.where(np.isfinite(values), values > np.nanmedian(values), values)

    def fit(self, X, y, model=None, **extra):
        model = self.build() if model is None else model
        return model.fit(X, self.target(y), **self.given(X) | extra)

    def mean(self, model, X):
        if self.classifies:
            return model.predict_proba(X)[:, 1]
        return model.predict(X, **self.given(X))

    def draws(self, model, X):
        if not hasattr(model, "predict_draws"):
            return self.mean(model, X)
        return model.predict_draws(X, **self.given(X))

    def __call__(self, X, y, n_jobs=1):
        return self.mean(self.fit(X, y, self.build(n_jobs=n_jobs)), X)


MODELS = {
    "BARTRegressor": Model(covary.BARTRegressor, FOREST, True),
    "BARTRegressor, grown": Model(
        covary.BARTRegressor, FOREST | {"method": "grow", "n_warmup": 3, "n_draws": 5}, True
    ),
    "BARTClassifier": Model(covary.BARTClassifier, FOREST, True),
    "BCFRegressor": Model(covary.BCFRegressor, FOREST | {"n_effect_trees": 4}, True),
    "MultiBoostRegressor": Model(
        covary.MultiBoostRegressor,
        {"n_trees": 25, "learning_rate": 0.3, "min_samples_leaf": 5, "random_state": 0},
        True,
    ),
    "BayesianLinearRegression": Model(covary.BayesianLinearRegression, CHAINS),
    "BayesianLogisticRegression": Model(covary.BayesianLogisticRegression, CHAINS),
    "SpikeSlabRegressor": Model(covary.SpikeSlabRegressor, CHAINS),
    "CurdsAndWheyRegressor": Model(covary.CurdsAndWheyRegressor, {}),
}


@dataclass(frozen=True)
class Subject:
    """``traits`` says what holds for the answer.

    X, y: it reads that input. "X units", "y units": it changes with them. "y scale": it is in
    y's units. "y gaps": y may have NaN. "ranks y": y may be infinite. "NaN": it passes NaN on.
    "labels": X may hold categories. "threads": it takes n_jobs. "pandas only": as it says.
    """

    call: Callable
    traits: str

    def has(self, trait):
        return trait in self.traits.split(", ")

    def __call__(self, X, y, **options):
        result = self.call(X, y, **options)
        result = getattr(result, "table", result)
        if isinstance(result, pd.DataFrame):
            result = result.select_dtypes("number")
        return np.asarray(result, float)


def _on_table(function, traits="X", **fixed):
    return Subject(lambda X, y, **options: function(X, **fixed, **options), traits)


def _on_both(function, traits, **fixed):
    return Subject(lambda X, y, **options: function(X, y, **fixed, **options), f"X, y, {traits}")


def _judging(function, traits, model="BayesianLinearRegression", **fixed):
    def call(X, y, **options):
        return function(
            MODELS[model].build(n_jobs=1), X, MODELS[model].target(y), **fixed, **options
        )

    return Subject(call, f"X, y, labels, {traits}")


def _effects(function, *args):
    def call(X, y):
        return function(MODELS["MultiBoostRegressor"].fit(X, y), X, *args)

    return call


def _conformal(X, y):
    model = covary.ConformalRegressor(covary.CurdsAndWheyRegressor()).fit(X, y)
    return model.predict_interval(X, 0.5)


def _sparse(X, y):
    return covary.sparse_summary(X, MODELS["BayesianLinearRegression"].fit(X, y))


def _imputed(method):
    def call(X, y, n_jobs=1):
        return covary.impute(X, method, n_jobs=n_jobs, **CHAINS).correlation

    return Subject(call, "X, threads")


def _stochtree(fit, *forests):
    def call(X, y):
        run = {"num_gfr": 2, "num_mcmc": 10, "general_params": {"random_seed": 0}}
        sizes = {f"{forest}_forest_params": {"num_trees": 8} for forest in forests}
        inputs = (X, y) if fit is stochtree.bart else (X, _arm(X), y, np.full(len(X), 0.5))
        return fit(*inputs, **run, **sizes).y_hat_train.mean(axis=1)

    return Subject(call, "X, y, y scale, labels")


def _mvtb(X, y):
    fit = r_compat.mvtboost.mvtb(y, X, n_trees=10, seednum=1)
    return r_compat.predict(fit, newdata=X)


def _stan_glm(X, y):
    table = frame(X).assign(y=y) if isinstance(X, np.ndarray) else X.assign(y=y)
    fit = r_compat.rstanarm.stan_glm("y ~ .", data=table, chains=2, iter=40, seed=1)
    return r_compat.rstanarm.posterior_epred(fit).mean(axis=0)


def _simulator(X, y):
    return covary.calibrate_simulator(
        lambda x, level: np.full(x, level), len(y), y, {"level": 1.0}, observation_variance=0
    )


def _scored(score):
    return Subject(
        lambda X, y: score(y, np.linspace(0, 4, 6 * len(X)).reshape(2, 3, -1)), "y, y units"
    )


def _scored_jointly(score):
    def call(X, y):
        return score(X, np.linspace(0, 60, 6 * np.size(X)).reshape(2, 3, *np.shape(X)))

    return Subject(call, "X, X units")


def _scored_classes(score, **fixed):
    def call(X, y):
        labels = MODELS["BARTClassifier"].target(y)
        return score(labels, np.linspace(0, 1, len(X)), classes=[0, 1], **fixed)

    return Subject(call, "y")


def _fit_copula_as_r(X, y):
    family = r_compat.copula.normalCopula(dim=np.shape(X)[1])
    return r_compat.coef(r_compat.copula.fitCopula(family, r_compat.copula.pobs(X)))


_SUMMARY = "labels, X units, y units"
SUBJECTS = {
    name: Subject(model, "X, y, labels, threads" + ", y scale" * (not model.classifies))
    for name, model in MODELS.items()
} | {
    "ConformalRegressor": Subject(_conformal, "X, y, y scale, labels"),
    "rank": _on_table(covary.rank, "X, threads, NaN"),
    "pobs": _on_table(covary.pobs, "X, threads, NaN"),
    "with_margins": _on_table(covary.with_margins, "X, NaN", margins=stats.norm()),
    "nearest_rows": _on_table(
        lambda X, **o: covary.nearest_rows(X, k=1, **o).distance, "X, threads"
    ),
    **{
        f"dependence, {method}": _on_table(covary.dependence, "X, threads", method=method)
        for method in ("xi", "kendall", "spearman", "pearson")
    },
    "xi": Subject(lambda X, y: covary.xi(np.arange(len(X)), y), "y, y gaps, ranks y"),
    "xi_test": Subject(
        lambda X, y, **o: covary.xi_test(np.arange(len(X)), y, "permutation", **o).pvalue,
        "y, y gaps, ranks y, threads",
    ),
    "conditional_dependence": _on_both(covary.conditional_dependence, "threads, y gaps, ranks y"),
    "foci": _on_both(lambda X, y, **o: covary.foci(X, y, **o).steps, "threads, y gaps, ranks y"),
    "impute, normal": _imputed("normal"),
    "impute, copula": _imputed("copula"),
    "fit_copula": _on_table(covary.fit_copula),
    "select_copula": _on_table(covary.select_copula, families=["gaussian", "frank"]),
    "goodness_of_fit": _on_table(
        lambda X, **o: (
            covary.goodness_of_fit(X, "frank", n_replicates=3, random_state=0, **o).pvalue
        )
    ),
    "EmpiricalCopula": _on_table(lambda X: covary.EmpiricalCopula(X).sample(5, 0)),
    "fit_joint": _on_table(lambda X: covary.fit_joint(X, "gaussian").sample(5, 0), "X, X units"),
    "select_variables": _on_both(covary.select_variables, "labels, threads", max_variables=1),
    "linear_summary": _on_both(covary.linear_summary, _SUMMARY),
    "additive_summary": _on_both(covary.additive_summary, _SUMMARY),
    "tree_summary": _on_both(covary.tree_summary, "labels, y units"),
    "sparse_summary": Subject(_sparse, f"X, y, {_SUMMARY}"),
    "partial_dependence": Subject(_effects(covary.partial_dependence, 0), f"X, y, {_SUMMARY}"),
    "interactions": Subject(_effects(covary.interactions), "X, y, labels, y units"),
    "skill": _judging(covary.skill, "y units", cv=2),
    "variable_importance": _judging(covary.variable_importance, "y units", cv=2, n_repeats=2),
    "observation_importance": _judging(
        covary.observation_importance, "y units", "CurdsAndWheyRegressor", n_repeats=2
    ),
    "calibration_curve": _judging(covary.calibration_curve, "", "BayesianLogisticRegression", cv=2),
    # These three draw noise that is seeded by the rows' values.
    "pit_histogram": _judging(covary.pit_histogram, "X units", cv=2),
    "interval_coverage": _judging(covary.interval_coverage, "X units, y units", cv=2),
    "check_residuals": _judging(covary.check_residuals, "y units", cv=2),
    "predictive_check": _judging(covary.predictive_check, "X units, y units"),
    "crps": _scored(covary.crps),
    "energy_score": _scored_jointly(covary.energy_score),
    "variogram_score": _scored_jointly(covary.variogram_score),
    "brier_score": _scored_classes(covary.brier_score),
    "log_score": _scored_classes(covary.log_score),
    "decision_score": _scored_classes(covary.decision_score, threshold=0.3),
    "fit_ar": Subject(lambda X, y: covary.fit_ar(y, 1).process.coef, "y, y gaps"),
    "correlogram": Subject(lambda X, y: covary.correlogram(y), "y, y gaps"),
    "calibrate_simulator": Subject(_simulator, "y, y gaps, y units"),
    "stochtree.bart": _stochtree(stochtree.bart, "mean"),
    "stochtree.bcf": _stochtree(stochtree.bcf, "prognostic", "treatment_effect"),
    "copula.fitCopula": Subject(_fit_copula_as_r, "X"),
    "mvtboost.mvtb": Subject(_mvtb, "X, y, y scale, labels"),
    "XICOR.xicor": Subject(
        lambda X, y: r_compat.XICOR.xicor(np.arange(len(X)), y), "y, y gaps, ranks y"
    ),
    "rstanarm.stan_glm": Subject(_stan_glm, "X, y, y scale, y gaps, labels, pandas only"),
}


def each_subject(*traits, without=()):
    chosen = {
        name: subject
        for name, subject in SUBJECTS.items()
        if all(map(subject.has, traits)) and not any(map(subject.has, without))
    }
    return pytest.mark.parametrize("subject", chosen.values(), ids=chosen)


def each_model(keep=lambda model: True):
    chosen = {name: model for name, model in MODELS.items() if keep(model)}
    return pytest.mark.parametrize("model", chosen.values(), ids=chosen)
