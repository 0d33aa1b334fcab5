"""Every public function and estimator that reads data, behind one call: numbers from (X, y)."""

import functools

import covary
import covary.plugins
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from covary import sampler
from models import CHAINS, MODELS, Subject, as_pandas, joined
from r_subjects import R_SUBJECTS
from scipy import stats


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


def _curve(X, y):
    labels = MODELS["BARTClassifier"].target(y)
    return covary.CalibrationCurve.from_predictions(labels, np.linspace(0, 1, len(X)))


def _pairs(X, y):
    try:
        grid = covary.plot_pairs(as_pandas(np.asarray(X)).iloc[:, :2] if _is_wide(X) else X)
        return [bar.get_height() for ax in grid.diagonal() for bar in ax.patches][:20]
    finally:
        plt.close("all")


def _is_wide(X):
    """A plot of many pairs is slow."""
    return np.shape(X)[1] > 3


def _density(family, *parameters):
    def call(X, y):
        copula, u = family(*parameters, dim=np.shape(X)[1]), covary.pobs(X)
        return joined(copula.logpdf(u), copula.rosenblatt(u))

    return Subject(call, "X")


def _joint(X, y):
    copula = covary.ClaytonCopula(2, np.shape(X)[1])
    joint = covary.JointDistribution(copula, stats.norm(30, 20))
    return joined(joint.logpdf(X), joint.cdf(X))


_PARTS = [
    sampler.MeanForest(sampler.Trees(4), 0.25),
    sampler.Noise(1, sampler.CovariancePrior(2, 1)),
]


def _sampled(X, y, n_jobs=1):
    data = sampler.Data.read(X, y)
    trace = sampler.sample(data, _PARTS, sampler.Chains(2, 5, 3, 1, 0, n_jobs))
    return trace.parts[0].predict(data)


def _stepped(X, y):
    data = sampler.Data.read(X, y)
    forest = sampler.Chain(data, random_state=0).add(_PARTS[0])
    forest.update(grow=True)
    return forest.current().predict(data, X)


def _accessor(method):
    return lambda X, y: getattr(as_pandas(X).covary, method)()


def as_polars(X):
    return pl.from_pandas(X) if isinstance(X, pd.DataFrame) else pl.DataFrame(X.astype(float))


def _expression(method):
    return lambda X, y: as_polars(X).select(getattr(pl.all().covary, method)())


def _polars_xi(X, y):
    table = pl.DataFrame({"y": pl.Series(np.asarray(y))}).with_row_index("x")
    return table.select(pl.col("x").covary.xi("y"))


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
    "kendall": Subject(lambda X, y: covary.kendall(np.arange(len(X)), y), "y, y gaps, ranks y"),
    "spearman": Subject(lambda X, y: covary.spearman(np.arange(len(X)), y), "y, y gaps, ranks y"),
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
    "plot_pairs": Subject(_pairs, "X, costly"),
    "pool": Subject(lambda X, y: covary.pool(X, np.ones(np.shape(X))).estimate, "X, X units"),
    "EmpiricalMargin": Subject(
        lambda X, y: covary.EmpiricalMargin(y, discrete=False).ppf([0.1, 0.5]), "y, y gaps, y scale"
    ),
    "JointDistribution": Subject(_joint, "X, X units"),
    **{
        family.__name__: _density(family, *parameters)
        for family, *parameters in [
            (covary.AliMikhailHaqCopula, 0.5),
            (covary.ClaytonCopula, 2),
            (covary.FrankCopula, 5),
            (covary.GaussianCopula, 0.5),
            (covary.GumbelCopula, 2),
            (covary.IndependenceCopula,),
            (covary.JoeCopula, 2),
            (covary.StudentCopula, 0.5),
        ]
    },
    "copulas.RotatedCopula": _density(lambda dim: covary.GumbelCopula(2, dim).rotated()),
    "ARProcess": Subject(
        lambda X, y: covary.ARProcess(0.5).log_likelihood(y), "y, y gaps, y units"
    ),
    "CalibrationCurve": Subject(_curve, "y"),
    "PITHistogram": _scored(
        functools.partial(covary.PITHistogram.from_predictions, random_state=0)
    ),
    "check_residuals, plain": Subject(lambda X, y: covary.check_residuals(y), "y, y gaps, y units"),
    "sampler.sample": Subject(_sampled, "X, y, y units, labels, threads", "Data"),
    "sampler.Chain": Subject(_stepped, "X, y, y units, labels"),
    **{
        f"plugins.{library}.{method}": Subject(plugin(method), "X, NaN, pandas only")
        for library, plugin in (("pandas", _accessor), ("polars", _expression))
        for method in ("rank", "pobs")
    },
    "plugins.pandas.dependence": Subject(_accessor("dependence"), "X, pandas only"),
    "plugins.pandas.xi": Subject(
        lambda X, y: pd.Series(np.arange(len(X))).covary.xi(y), "y, y gaps, ranks y"
    ),
    "plugins.polars.xi": Subject(_polars_xi, "y, y gaps, ranks y, NaN"),
}
SUBJECTS |= {f"r_compat.{name}": subject for name, subject in R_SUBJECTS.items()}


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
