"""What ``bart`` and ``bcf`` fit, including where R's own are at fault."""

import dataclasses
import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from covary.r_compat import base, plot, predict, stochtree, summary
from covary.r_compat.stochtree import OutcomeModel, bart, bcf
from covary.r_compat.stochtree._params import DEFAULTS

SMALL = {"num_trees": 20}


@pytest.fixture(autouse=True)
def seed():
    base.set_seed(1)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def rmse(draws, truth):
    return np.sqrt(np.mean((draws.mean(axis=-1) - truth) ** 2))


def test_list_keys_and_defaults_are_rs():
    recorded = json.loads((Path(__file__).parent / "reference/lists.json").read_text())
    literals = {"NULL": None, "TRUE": True, "FALSE": False}
    literals['OutcomeModel(outcome = "continuous", link = "identity")'] = OutcomeModel()
    for function, lists in recorded.items():
        for name, keys in lists.items():
            theirs = {k: literals[v] if v in literals else json.loads(v) for k, v in keys.items()}
            assert DEFAULTS[function][name] == theirs


@pytest.mark.parametrize("name", ["bart_probit", "bart_basis_variance_rfx", "bcf"])
def test_default_priors_fields_and_shapes_are_rs(name):
    r = json.loads((Path(__file__).parent / f"reference/{name}.expected.json").read_text())
    names = {"W": "leaf_basis", "g": "rfx_group_ids", "B": "rfx_basis"}
    given = {names.get(k[0], k[0]) + k[1:]: v for k, v in r["inputs"].items()}
    given |= {"num_burnin": 50, "num_mcmc": 5}
    forests = {"bcf": ["prognostic", "treatment_effect"], "bart_probit": ["mean"]}
    for forest in forests.get(name, ["mean", "variance"]):
        given[f"{forest}_forest_params"] = {"num_trees": 10}
    kind = OutcomeModel(**r["model_params"]["outcome_model"])
    fit = (bcf if name == "bcf" else bart)(**given, general_params={"outcome_model": kind})
    assert set(fit) == set(r["fit_fields"])
    for field, shape in r["fit_fields"].items():
        assert isinstance(shape, str) or list(np.shape(fit[field])) == shape
    assert set(fit.model_params) == set(r["model_params"])
    for key, value in r["model_params"].items():
        expected = value if isinstance(value, str | dict) else pytest.approx(np.array(value))
        assert fit.model_params[key] == expected, key


def test_fitted_values_are_predictions(case):
    found = {"y_hat": "y_hat_train", "tau": "tau_hat_train", "rfx": "rfx_preds_train"}
    found["variance_forest"] = "sigma2_x_hat_train"
    for term, field in found.items():
        if field in case.fit:
            assert np.array_equal(predict(case.fit, **case.inputs, terms=term), case.fit[field])
            empty = {name: value[:0] for name, value in case.inputs.items()}
            assert len(predict(case.fit, **empty, terms=term, type="mean")) == 0


def test_a_model_prints_summarises_and_plots(case):
    from matplotlib.figure import Figure

    assert f"{case.fit.model_params.num_samples} draws" in repr(case.fit)
    assert np.isfinite(summary(case.fit).table).all(axis=None)
    trace = plot(case.fit, ax=Figure().add_subplot()).lines[0]
    assert len(trace.get_ydata()) == case.fit.model_params.num_samples


def test_a_warm_start_continues_from_the_chosen_draw(case):
    # Enough trees that each makes only one move in a sweep.
    forests = {
        key
        for key, value in case.arguments.items()
        if key.endswith("forest_params") and value["num_trees"]
    }
    case = dataclasses.replace(
        case, settings=case.settings | {key: {"num_trees": 25} for key in forests}
    )
    text = case.export("save{}ModelToJsonString")(case.fit)
    general = case.settings.get("general_params", {}) | {"num_chains": 2}
    warm = {"previous_model_json": text, "previous_model_warmstart_sample_num": 5}
    more = case.function(**case.arguments | warm | {"num_gfr": 0, "general_params": general})
    field = next(field for field in case.fit.FORESTS.values() if field in case.fit)
    for first, source in (0, 4), (7, 3):
        before = case.fit[field].get_granular_split_counts(10)[source].sum(axis=1)
        after = more[field].get_granular_split_counts(10)[first].sum(axis=1)
        assert np.abs(after - before).max() <= 1


def test_grow_from_root_starts_from_a_previous_model(d):
    settings = {"general_params": {"random_seed": 1}, "mean_forest_params": SMALL, "num_mcmc": 1}
    fresh = bart(d.X, d.y, **settings)
    text = stochtree.saveBARTModelToJsonString(fresh)
    warm = bart(d.X, d.y, previous_model_json=text, **settings)
    assert not np.array_equal(warm.y_hat_train, fresh.y_hat_train)


def test_draws_come_in_rs_order_with_burn_in_kept_for_several_chains(d):
    def draws(**general):
        general |= {"random_seed": 1, "keep_gfr": True, "keep_burnin": True}
        settings = {"general_params": general, "mean_forest_params": SMALL}
        return bart(d.X, y=d.y, num_burnin=3, num_mcmc=4, **settings).sigma2_global_samples

    one, two = draws(), draws(num_chains=2)
    assert (len(one), len(two)) == (5 + 7, 5 + 14)
    assert np.array_equal(two[:12], one)
    assert np.array_equal(two, draws(num_chains=2, num_threads=2))
    assert bart(d.X, d.y, num_mcmc=0).y_hat_train.shape == (len(d.y), 5)


@pytest.mark.parametrize("general", [{}, {"random_seed": 3}])
def test_either_seed_repeats_a_fit_and_its_propensity_model(d, general):
    def run(seed):
        base.set_seed(seed)
        return bcf(d.X, d.Z, d.y, num_gfr=1, num_mcmc=2, general_params=general).tau_hat_train

    assert np.array_equal(run(1), run(1))
    assert np.array_equal(run(1), run(2)) == bool(general)


def test_a_flat_likelihood_returns_the_tree_prior_wherever_the_covariates_lie(rng):
    flat = {"sample_sigma2_global": False, "sigma2_global_init": 1e12}
    forest = {"num_trees": 3000, "sample_sigma2_leaf": False, "max_depth": 2, "min_samples_leaf": 1}
    X, y = rng.uniform(size=(500, 2)) - 10, rng.normal(size=500)
    fit = bart(X, y, None, num_gfr=0, num_burnin=150, num_mcmc=1, general_params=flat,
               mean_forest_params=forest)  # fmt: skip
    splits = fit.mean_forests.get_granular_split_counts(2).sum(axis=2).ravel()
    p = 0.95 / 4
    prior = np.array([0.05, 0.95 * (1 - p) ** 2, 0.95 * 2 * p * (1 - p), 0.95 * p**2])
    error = np.sqrt(prior * (1 - prior) / len(splits))
    assert (np.abs(np.bincount(splits) / len(splits) - prior) < 4 * error).all()


def test_weights_are_precisions_and_zero_removes_a_row(rng):
    X, y = np.repeat(rng.uniform(size=(100, 1)), 2, axis=0), np.tile([0.0, 10.0], 100)
    fit = bart(X, y, observation_weights=np.tile([9, 1], 100), mean_forest_params=SMALL)
    assert fit.y_hat_train.mean() == pytest.approx(1, abs=0.3)
    settings = {"general_params": {"random_seed": 1}, "num_mcmc": 2, "mean_forest_params": SMALL}
    some = bart(X, y, observation_weights=np.arange(200) < 150, **settings)
    fewer = bart(X[:150], y[:150], X_test=X, observation_weights=np.ones(150), **settings)
    assert np.array_equal(some.y_hat_train, fewer.y_hat_test)


def test_an_outcome_that_is_not_standardized_is_fitted(d):
    general = {"standardize": False}
    assert rmse(bart(d.X, d.y, general_params=general).y_hat_train, d.y) < d.y.std()
    assert rmse(bcf(d.X, d.Z, d.y, d.X[:, 0], general_params=general).y_hat_train, d.y) < 1


def test_grow_from_root_finds_a_signal_in_tied_values(rng):
    X = rng.integers(0, 2, size=(1000, 3))
    fit = bart(X, 3 * X[:, 0] + rng.normal(size=1000), num_mcmc=0, mean_forest_params=SMALL)
    assert rmse(fit.y_hat_train, 3 * X[:, 0]) < 0.2


@pytest.mark.parametrize("factor", [1e-12, 1e12])
def test_the_fit_follows_the_outcomes_scale(d, factor):
    fits = [
        bart(d.X, y, num_mcmc=3, general_params={"random_seed": 1}) for y in (d.y, d.y * factor)
    ]
    assert fits[1].y_hat_train / factor == pytest.approx(fits[0].y_hat_train, rel=1e-4)


def test_missing_values_are_told_from_the_lowest_ones(rng):
    x = np.where(np.arange(2000) < 8, np.nan, rng.uniform(size=2000))
    fit = bart(x[:, None], 5 * np.isnan(x) + 0.1 * rng.normal(size=2000), mean_forest_params=SMALL)
    means = predict(fit, [[np.nan], [np.nanmin(x)]], type="mean", terms="y_hat")
    assert means == pytest.approx([5, 0], abs=0.5)


def test_containers_give_the_same_fit(d):
    table = {"place": d.groups.tolist(), "x": d.X[:, 0].tolist(), "flag": (d.Z > 0).tolist()}
    tables = table, pl.DataFrame(table), pd.DataFrame(table).astype({"place": "category"})
    first, *others = (bart(X, d.y, num_mcmc=1, general_params={"random_seed": 1}) for X in tables)
    assert all(np.array_equal(first.y_hat_train, other.y_hat_train) for other in others)
    with pytest.raises(ValueError, match="lacks the fitted column 'x'"):
        predict(first, pd.DataFrame(table).drop(columns="x"))


@pytest.mark.parametrize("chosen", [{"keep_vars": "x"}, {"keep_vars": [2]}, {"drop_vars": [1, 3]}])
def test_columns_are_chosen_by_name_or_from_one(d, chosen):
    fit = bart(d.frame, d.y, num_mcmc=5, mean_forest_params=SMALL | chosen)
    assert np.flatnonzero(fit.mean_forests.get_aggregate_split_counts(6)).tolist() == [0]


def test_a_variance_forest_and_a_leaf_basis_are_recovered(rng):
    X, W = rng.uniform(size=(2000, 2)), rng.normal(size=(2000, 2))
    sd, mean = np.where(X[:, 1] < 0.5, 2.0, 6.0), np.where(X[:, 0] < 0.5, 10, -10) * W[:, 0]
    leaves = SMALL | {"sigma2_leaf_init": [[0.1, 0.05], [0.05, 0.2]]}
    y = mean + sd * rng.normal(size=2000)
    fit = bart(X, y, W, mean_forest_params=leaves, variance_forest_params={"num_trees": 10})
    assert rmse(fit.y_hat_train, mean) < 1
    assert rmse(np.sqrt(fit.sigma2_x_hat_train), sd) < 0.6


@pytest.mark.parametrize(
    "general",
    [
        {"probit_outcome_model": True},
        {"outcome_model": OutcomeModel("binary", "cloglog")},
        {"outcome_model": OutcomeModel("ordinal")},
    ],
)
def test_probabilities_are_recovered(rng, general):
    X = rng.uniform(size=(1500, 2))
    chance = np.where(X[:, 0] < 0.5, 0.2, 0.8)
    ordinal = general.get("outcome_model") == OutcomeModel("ordinal")
    y = 1 + rng.binomial(2, chance) if ordinal else rng.binomial(1, chance)
    fit = bart(X, y, num_burnin=100, general_params=general, mean_forest_params={"num_trees": 10})
    found = predict(fit, X, terms="y_hat", scale="probability")
    assert rmse(found[:, 2] if ordinal else found, chance ** (1 + ordinal)) < 0.08
    draws = stochtree.sampleBARTPosteriorPredictive(fit, X, num_draws_per_sample=1)
    assert draws.mean() == pytest.approx(y.mean(), abs=0.03)
    assert not ordinal or not fit.cloglog_cutpoint_samples[0].any()


def test_the_cloglog_prior_keys_take_effect(d):
    tight = {"num_trees": 5, "cloglog_leaf_prior_shape": 1e6, "cloglog_leaf_prior_scale": 1e6}
    general = {"outcome_model": OutcomeModel("binary", "cloglog")}
    fit = bart(d.X, d.binary, general_params=general, mean_forest_params=tight)
    assert np.abs(fit.y_hat_train).max() < 0.05


@pytest.mark.parametrize("coded", [False, True])
def test_a_causal_forest_recovers_effects_under_confounding(rng, coded):
    X = rng.uniform(size=(1500, 3))
    Z, effect = rng.uniform(size=1500) < 0.2 + 0.6 * X[:, 0], 1 + 2 * (X[:, 1] > 0.5)
    y = 6 * X[:, 0] + effect * Z + 0.5 * rng.normal(size=1500)
    general = {"adaptive_coding": coded}
    fit = bcf(X, Z, y, num_burnin=100, general_params=general, prognostic_forest_params=SMALL)
    assert rmse(fit.tau_hat_train, effect) < 0.25
    assert rmse(fit.mu_hat_train, 6 * X[:, 0]) < 0.25
    contrast = stochtree.computeContrastBCFModel(fit, X, X, 0 * Z, 0 * Z + 1)
    assert contrast == pytest.approx(fit.tau_hat_train)


def test_a_probit_causal_forest_recovers_a_risk_difference(rng):
    X, Z = rng.uniform(size=(3000, 2)), rng.integers(0, 2, 3000)
    general = {"outcome_model": OutcomeModel("binary"), "propensity_covariate": "none"}
    y = rng.binomial(1, 0.2 + 0.5 * Z)
    fit = bcf(X, Z, y, general_params=general, prognostic_forest_params=SMALL)
    risk = stochtree.computeContrastBCFModel(fit, X, X, 0 * Z, 0 * Z + 1, scale="probability")
    assert risk.mean() == pytest.approx(y[Z == 1].mean() - y[Z == 0].mean(), abs=0.02)


def test_a_causal_forests_variance_forest_has_its_prior_and_its_leaf_indices(d):
    tight = {"num_trees": 4, "var_forest_prior_shape": 1e6, "var_forest_prior_scale": 1e6}
    fit = bcf(d.X, d.Z, d.y, d.X[:, 0], num_mcmc=3, variance_forest_params=tight)
    assert fit.sigma2_x_hat_train == pytest.approx(d.y.var(ddof=1), rel=0.02)
    assert stochtree.computeForestLeafIndices(fit, d.X, "variance", d.X[:, 0]).shape == (480, 3)


def test_random_effects_keep_their_priors_under_a_flat_likelihood(d):
    flat = {"sample_sigma2_global": False, "sigma2_global_init": 1e12}
    priors = {"model_spec": "intercept_only", "variance_prior_shape": 6, "variance_prior_scale": 10}
    priors |= {"working_parameter_prior_mean": 3, "group_parameter_prior_mean": -2}
    settings = {"mean_forest_params": {"num_trees": 1}, "num_mcmc": 2000, "num_gfr": 0}
    general = flat | {"keep_every": 3}
    fit = bart(d.X, d.y, None, d.groups, general_params=general, random_effects_params=priors,
               **settings)  # fmt: skip
    draws = fit.rfx_samples.extract_parameter_samples()
    for name, mean in ("alpha", 3), ("xi", -2), ("sigma", 10 / (6 - 1)):
        values = draws[f"{name}_samples"]
        assert abs(values.mean() - mean) < 4 * values.std() / np.sqrt(values.size)


def test_random_effects_heed_weights(rng):
    groups, precise = np.repeat([1, 2], 100), np.arange(200) % 2 == 0
    y = np.where(precise, 1, -1) * np.where(groups == 1, 1.0, -1.0) + 0.1 * rng.normal(size=200)
    fit = bart(
        np.zeros((200, 1)), y, None, groups, np.ones(200), observation_weights=1 + 98 * precise
    )
    assert fit.y_hat_train[[0, -1]].mean(axis=1) == pytest.approx([0.98, -0.98], abs=0.1)


def test_an_unseen_group_has_a_wider_interval(d):
    fit = bart(d.X, d.y, None, d.groups, random_effects_params={"model_spec": "intercept_only"})
    with pytest.warns(UserWarning, match="unseen level 'south'"):
        bounds = stochtree.computeBARTPosteriorInterval(
            fit, "y_hat", X=d.X[[0, 0]], rfx_group_ids=["east", "south"]
        )
    seen, unseen = bounds.upper - bounds.lower
    assert unseen > seen


def test_predictive_noise_is_on_the_outcomes_scale_when_its_variance_is_fixed(d):
    general = {"sample_sigma2_global": False, "sigma2_global_init": 0.25}
    fit = bart(d.X, 100 * d.y, general_params=general, mean_forest_params=SMALL)
    draws = stochtree.sampleBARTPosteriorPredictive(fit, d.X)
    assert draws.shape == (120, 100, 10)
    assert (draws - fit.y_hat_train[..., None]).std() == pytest.approx(
        50 * d.y.std(ddof=1), rel=0.01
    )


def test_means_and_intervals_in_blocks_match_the_draws(cases, rng, monkeypatch):
    monkeypatch.setattr(stochtree._model, "_CELLS_PER_BLOCK", 1)
    fit, X = cases["plain"].fit, rng.uniform(size=(600, 3))
    draws = predict(fit, X, terms="y_hat")
    assert predict(fit, X, terms="y_hat", type="mean") == pytest.approx(draws.mean(axis=1))
    bounds = stochtree.computeBARTPosteriorInterval(fit, "y_hat", 0.8, X=X)
    assert np.array(list(bounds.values())) == pytest.approx(np.quantile(draws, [0.1, 0.9], axis=1))
    with pytest.warns(UserWarning, match="none of the terms"):
        assert predict(fit, X, terms="rfx") is None


def test_ten_rows_can_be_fitted(d):
    assert np.isfinite(bart(d.X[:10], d.y[:10]).y_hat_train).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"general_params": {"num_chain": 2}}, "did you mean 'num_chains'"),
        ({"mean_forest_params": {"alpha": 1.5}}, r"mean_forest_params\['alpha'\]"),
        ({"general_params": {"num_chains": 6}}, "at least num_chains"),
        ({"observation_weights": -np.ones(120)}, "observation_weights is negative"),
        ({"y_train": np.ones(120)}, "y_train must vary"),
        ({"y_train": np.full(120, np.nan)}, "y_train contains NaN"),
        ({"y_train": np.arange(5)}, "y_train has 5 rows"),
        ({"general_params": {"probit_outcome_model": True}}, "y_train must hold whole numbers"),
        ({"rfx_group_ids_train": np.arange(120) % 2}, "rfx_basis_train is needed"),
        ({"X_test": np.ones((2, 2)), "num_burnin": 10**9}, "X_test has 2 features"),
        ({"leaf_basis_test": np.ones(2)}, "leaf_basis_test needs X_test"),
        ({"mean_forest_params": {"num_trees": 0}}, "num_trees must be positive"),
    ],
)
def test_bad_arguments_are_named(d, change, message):
    with pytest.raises(ValueError, match=message):
        bart(**{"X_train": d.X, "y_train": d.y} | change)


def test_a_causal_forest_refuses_what_it_cannot_fit(d):
    with pytest.raises(ValueError, match="Z_train must vary"):
        bcf(d.X, np.ones(120), d.y)
    with pytest.raises(ValueError, match="probit"):
        bcf(d.X, d.Z, d.binary, general_params={"outcome_model": OutcomeModel("binary", "cloglog")})


def test_cuts_come_from_a_grid(rng):
    x = np.sort(rng.uniform(size=3000))
    fit = bart(x[:, None], np.sin(20 * x), num_mcmc=20, general_params={"keep_gfr": True})
    assert 100 < len(np.unique(fit.y_hat_train, axis=0)) <= 255


@pytest.mark.parametrize("coded", [False, True])
def test_the_treatment_intercept_and_coding_heed_weights(rng, coded):
    Z, precise = np.repeat([0, 1], 200), np.arange(400) % 2 == 0
    y = np.where(precise, 1, -1) * Z + 0.1 * rng.normal(size=400)
    general = {"adaptive_coding": coded, "propensity_covariate": "none"}
    fit = bcf(
        np.zeros((400, 1)),
        Z,
        y,
        observation_weights=1 + 98 * precise,
        general_params=general,
        treatment_effect_forest_params={"sigma2_leaf_init": 1e-12},
    )
    assert fit.tau_hat_train[:, 20:].mean() == pytest.approx(0.98, abs=0.1)
