"""Every Bayesian fit in ArviZ, whichever of its major versions is installed."""

import arviz as az
import covary
import numpy as np
import pandas as pd
import pytest
from covary._arviz import convert
from covary._estimator import BayesianEstimator
from covary._posterior import Draws
from covary.r_compat import predict, rstanarm, stochtree
from scipy import stats

pytestmark = pytest.mark.filterwarnings("ignore:.*(Pareto|shape parameter)")

rng = np.random.default_rng(0)
N = 80
X = pd.DataFrame(rng.normal(size=(N, 3)), [f"site {i}" for i in range(N)], ["a", "b", "c"])
Y = pd.DataFrame({"u": 3 * X.a, "v": X.b}) + rng.normal(size=(N, 2))
y, z, weights = Y.u, rng.integers(2, size=N), rng.uniform(1, 2, N)
kind, grade = np.where(y > 0, "wet", "dry"), pd.qcut(y, 3, ["low", "mid", "high"])
CHAINS = {"n_chains": 2, "n_warmup": 50, "n_draws": 100, "thin": 1, "random_state": 1}
TREES = CHAINS | {"n_trees": 10}

FITS = {
    "BART": (covary.BARTRegressor(**TREES), y, {"sample_weight": weights}),
    "joint BART": (covary.BARTRegressor(**TREES), Y.mask(np.eye(N, 2) > 0), {"groups": z}),
    "probit": (covary.BARTClassifier(**TREES), kind, {}),
    "ordinal": (covary.BARTClassifier(**TREES), grade, {}),
    "softmax": (covary.BARTClassifier(**TREES), grade.astype(str), {}),
    "BCF": (covary.BCFRegressor(**TREES), y, {"treatment": z}),
    "linear": (covary.BayesianLinearRegression(**CHAINS), y, {"sample_weight": weights}),
    "joint linear": (covary.BayesianLinearRegression(**CHAINS), Y, {}),
    "logistic": (covary.BayesianLogisticRegression(**CHAINS), kind, {}),
    "spike and slab": (covary.SpikeSlabRegressor(**CHAINS), y, {}),
}


def check_loo(data, logs):
    """Leaving a row out lowers its density, but by less than the worst draw would."""
    np.testing.assert_allclose(data["log_likelihood"]["y"], logs, rtol=1e-9)
    result = az.loo(data, pointwise=True)
    each = np.asarray(result.elpd_i if hasattr(result, "elpd_i") else result.loo_i)
    assert (each <= np.log(np.exp(logs).mean((0, 1))) + 1e-9).all()
    assert (each >= logs.min((0, 1)) - 1e-9).all()


def test_every_bayesian_estimator_is_tested():
    public = [getattr(covary, name) for name in covary.__all__]
    kinds = {k for k in public if isinstance(k, type) and issubclass(k, BayesianEstimator)}
    assert kinds == {type(model) for model, _, _ in FITS.values()}


@pytest.mark.parametrize("name", FITS)
def test_summary_and_loo_of_an_estimator(name):
    model, outcome, given = FITS[name]
    data = model.fit(X, outcome, **given).to_arviz(X, outcome, **given)
    own, theirs = model.summary(), az.summary(data, kind="stats", round_to="none")
    np.testing.assert_allclose(theirs.loc[own.index, "mean"], own["mean"], atol=1e-12)
    check_loo(data, model.log_likelihood(X, outcome, **given))
    assert list(data["log_likelihood"]["row"].values) == list(X.index)
    seen, drawn = data["observed_data"]["y"], data["posterior_predictive"]["y"]
    assert drawn.dims == ("chain", "draw", *seen.dims)
    assert pd.Series(np.ravel(seen)).corr(pd.Series(np.ravel(drawn.mean(("chain", "draw"))))) > 0.7


def test_outcomes_are_matched_by_name_and_the_result_is_a_copy():
    model = covary.BayesianLinearRegression(**CHAINS).fit(X, Y)
    data = model.to_arviz(X, Y[["v", "u"]])
    np.testing.assert_array_equal(data["observed_data"]["y"].sel(outcome="u"), y)
    data["posterior"]["coef"].values[:] = 0
    assert model.coef_draws_.all()


def test_a_causal_forest_adds_its_average_effect():
    model = covary.BCFRegressor(**TREES).fit(X, y, z)
    found = model.to_arviz(X, y, treatment=z)["posterior"]["average_effect"]
    np.testing.assert_array_equal(found, model.average_effect_draws(X))


def test_compare_ranks_fits_of_different_kinds():
    blind = X[["c"]]
    general = {"num_chains": 2, "random_seed": 1}
    fits = {
        "blind": covary.BayesianLinearRegression(**CHAINS).fit(blind, y).to_arviz(blind, y),
        "BART": covary.BARTRegressor(**TREES).fit(X, y).to_arviz(X, y),
        "stochtree": stochtree.bart(X, y, general_params=general).to_arviz(X, y),
        "true": rstanarm.stan_glm("u ~ a", data=X.join(Y), iter=200, seed=1).to_arviz(),
    }
    order = list(az.compare(fits).index)
    assert (set(order), order[-1]) == (set(fits), "blind")


def test_without_data_there_is_a_posterior_and_half_the_data_is_refused():
    model = covary.BayesianLinearRegression(**CHAINS).fit(X, y)
    assert model.to_arviz()["posterior"]["coef"].sel(term="a").shape == (2, 100)
    assert "log_likelihood" not in model.to_arviz()
    with pytest.raises(ValueError, match="y is needed"):
        model.to_arviz(X)


@pytest.mark.parametrize(
    ("index", "expected"),
    [
        (pd.Index(["same"] * N), 1),
        (pd.MultiIndex.from_product([["p", "q"], range(N // 2)]), "('p', 1)"),
        (pd.date_range("2020", periods=N), np.datetime64("2020-01-02")),
    ],
)
def test_any_index_labels_the_rows(index, expected):
    table, outcome = X.set_axis(index), y.to_numpy()
    data = covary.BayesianLinearRegression(**CHAINS).fit(table, outcome).to_arviz(table, outcome)
    assert data["observed_data"]["y"].sel(row=expected) == outcome[1]


def test_axes_of_one_name_and_other_labels_are_kept_apart():
    values = np.zeros((1, 4, 2))
    data = convert({"p": Draws(values, {"k": ["a", "b"]}), "q": Draws(values, {"k": ["b", "c"]})})
    assert list(data["posterior"]["q"]["q_k"].values) == ["b", "c"]
    assert list(data["posterior"]["p"]["k"].values) == ["a", "b"]


def test_imputation_has_the_density_of_the_observed_cells():
    table = (10 * Y + 5).copy()
    table.iloc[0], table.iloc[1, 0] = np.nan, np.nan
    data = covary.impute(table, **CHAINS).to_arviz()
    logs, posterior = data["log_likelihood"]["y"], data["posterior"]
    mean, sd, r = (posterior[name].values[1, 7] for name in ("mean", "sd", "correlation"))
    law = stats.multivariate_normal(mean, np.outer(sd, sd) * [[1, r[0]], [r[0], 1]])
    expected = [stats.norm.logpdf(table.iloc[1, 1], mean[1], sd[1]), *law.logpdf(table[2:])]
    np.testing.assert_allclose(logs[1, 7], expected)
    np.testing.assert_allclose(posterior["mean"].mean(("chain", "draw")), table.mean(), atol=1)
    check_loo(data, logs.values)


def test_imputation_conditions_on_categories():
    table = pd.DataFrame({"u": Y.v + 20 * z, "v": X.c.mask(X.c > 1), "z": z.astype(bool)})
    with_z, without = (covary.impute(t, **CHAINS).to_arviz() for t in (table, table[["u", "v"]]))
    gain = float((with_z["log_likelihood"]["y"] - without["log_likelihood"]["y"]).mean())
    assert gain == pytest.approx(np.log(table.u.std() / Y.v.std()), abs=0.3)


def test_copula_imputation_has_its_correlations():
    result = covary.impute(Y.mask(Y > 2), "copula", **CHAINS)
    assert list(az.summary(result.to_arviz()).index) == list(result.summary().index)


@pytest.mark.parametrize(("formula", "family"), [("u ~ a", "gaussian"), ("z ~ a", "binomial")])
def test_stan_glm(formula, family):
    fit = rstanarm.stan_glm(formula, family, X.assign(u=y, z=z), chains=2, iter=200, seed=1)
    data = fit.to_arviz()
    slopes = rstanarm.as_matrix(fit)["a"].to_numpy().reshape(2, 100)
    np.testing.assert_array_equal(data["posterior"]["coef"].sel(term="a"), slopes)
    check_loo(data, rstanarm.log_lik(fit).reshape(2, 100, N))


@pytest.mark.parametrize("keep_gfr", [False, True])
@pytest.mark.parametrize("keep_burnin", [False, True])
def test_stochtree_gives_only_its_mcmc_draws(keep_gfr, keep_burnin):
    general = {"num_chains": 2, "keep_gfr": keep_gfr, "keep_burnin": keep_burnin, "random_seed": 1}
    lengths = {"num_gfr": 6, "num_burnin": 3, "num_mcmc": 50}
    fit = stochtree.bart(X, y, observation_weights=weights, general_params=general, **lengths)
    first = 6 * keep_gfr + 3 * keep_burnin
    kept = np.add.outer([first, first + 50 + 3 * keep_burnin], np.arange(50))
    data = fit.to_arviz(X, y, observation_weights=weights)
    variance = fit.sigma2_global_samples[kept]
    np.testing.assert_array_equal(data["posterior"]["sigma2_global"], variance)
    sd = np.sqrt(variance[..., None] / weights)
    check_loo(data, stats.norm.logpdf(y, fit.y_hat_train.T[kept], sd))


def test_stochtree_causal_forest_and_its_json():
    fit = stochtree.bcf(X, z, y, np.full(N, 0.5), general_params={"random_seed": 1})
    loaded = stochtree.createBCFModelFromJsonString(stochtree.saveBCFModelToJsonString(fit))
    sd = np.sqrt(fit.sigma2_global_samples)[:, None]
    for model in fit, loaded:
        data = model.to_arviz(X, y, Z=z, propensity=np.full(N, 0.5))
        check_loo(data, stats.norm.logpdf(y, fit.y_hat_train.T, sd)[None])
        assert "leaves_per_tree[treatment]" in az.summary(data, kind="stats").index


@pytest.mark.parametrize("outcome", ["binary", "ordinal"])
def test_stochtree_classes(outcome):
    classes = (y > 0).to_numpy(int) if outcome == "binary" else grade.cat.codes.to_numpy() + 1
    general = {"outcome_model": stochtree.OutcomeModel(outcome), "sample_sigma2_global": False}
    fit = stochtree.bart(X, classes, num_gfr=0, general_params=general | {"random_seed": 1})
    chances = predict(fit, X, terms="y_hat", scale="probability")
    if outcome == "binary":
        own = np.where(classes[:, None], chances, 1 - chances)
    else:
        own = chances[np.arange(N), classes - 1]
    check_loo(fit.to_arviz(X, classes), np.log(own.T)[None])
