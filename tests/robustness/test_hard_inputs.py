"""Ordinary but awkward data, through everything that can meet it."""

import inspect
import re
import tracemalloc

import covary
import numpy as np
import pandas as pd
import pytest
from covary.r_compat import predict
from covary.r_compat.rstanarm import posterior_epred
from faults import assert_numbers_or_our_errors
from models import MODELS, data, frame
from numpy.testing import assert_allclose, assert_array_equal
from r_subjects import bart, bcf, mvtb, stan_glm
from subjects import each_model, each_subject

NAMES_Y = r"(?i)\b(y|y_train|fit|fhat|outcome|values|residuals)\b|X has 60 rows, but 59"


def with_value(array, index, value):
    array = array.copy()
    array[index] = value
    return array


def degenerate_cases():
    X, y = data()
    return {
        "no rows": (X[:0], y[:0]),
        **{f"{n} rows": (X[:n], y[:n]) for n in (1, 2, 5)},
        "more columns than rows": data(8, 12),
        "one column": (X[:, :1], y),
        "constant y": (X, np.full(len(y), 0.1)),
        "y is a column": (X, X[:, 0]),
        "a constant column": (with_value(X, np.s_[:, 1], 0.1), y),
        "only constant columns": (np.ones_like(X), y),
        "an empty column": (with_value(X, np.s_[:, 1], np.nan), y),
        "identical columns": (X[:, [0, 0, 1]], y),
        "two values": (1.0 * (X > 30), y),
        "a tenth missing": (with_value(X, np.s_[::10, 0], np.nan), y),
        "an infinite cell": (with_value(X, (3, 1), np.inf), y),
        "an outlier": (with_value(X, (3, 1), 1e15), with_value(y, 5, 1e15)),
    }


@each_subject()
def test_degenerate_data_gets_numbers_or_an_error_of_our_own(subject):
    assert_numbers_or_our_errors(subject, degenerate_cases(), may_be_nan=subject.has("NaN"))


@each_subject("y")
def test_a_bad_outcome_is_named(subject):
    X, y = data()
    bad = [] if subject.has("y gaps") else [with_value(y, 3, np.nan)]
    bad += [] if subject.has("ranks y") else [with_value(y, 3, np.inf)]
    bad += [y[:-1]] if subject.has("X") and not subject.has("pandas only") else []
    for outcome in bad:
        with pytest.raises(ValueError, match=NAMES_Y):
            subject(X, outcome)
    assert np.isfinite(subject(X, y)).all()


@each_model()
def test_columns_are_matched_by_name_and_no_axis_is_dropped(model):
    X, y = data()
    X = frame(X).assign(tree=np.where(X[:, 1] > 30, "ash", "elm"))
    fit = model.fit(X, y)
    expected = model.mean(fit, X)
    assert_array_equal(model.mean(fit, X.assign(extra="x").iloc[:, ::-1]), expected)
    with pytest.raises(ValueError, match="'c1'"):
        model.mean(fit, X.drop(columns="c1"))
    for n_rows in 0, 1:
        assert_allclose(model.mean(fit, X[:n_rows]), expected[:n_rows], 1e-12, strict=True)
        assert model.draws(fit, X[:n_rows]).shape[-1] == n_rows


@each_model()
def test_an_unseen_level_is_treated_as_missing_with_a_warning(model):
    X, y = data()
    X = frame(X).assign(tree=np.where(X[:, 1] > 30, "ash", "elm"))
    fit = model.fit(X, y)
    with pytest.warns(UserWarning, match="'tree'.*'yew'"):
        found = model.mean(fit, X.assign(tree="yew"))
    assert np.isfinite(found).all()
    assert_array_equal(found, model.mean(fit, X.assign(tree=None)))


@each_model(lambda model: model.trees)
def test_trees_learn_from_gaps_and_few_values_and_ignore_empty_columns(model):
    X, noise = data(300)[0], np.random.default_rng(0).normal(0, 0.1, 300)
    gap, high = X[:, 1] <= 30, X[:, 2] > 150
    for column, signal in (np.where(gap, np.nan, X[:, 0]), gap), (1.0 * high, high):
        table = np.column_stack([np.full(300, 7.0), column, np.full(300, np.nan)])
        y = signal + noise * (not model.classifies)
        fit = model.fit(table, y)
        mean = model.mean(fit, table)
        assert mean[signal].mean() - mean[~signal].mean() > 0.6
        assert_allclose(fit.feature_importances_, [0, 1, 0])


def takes_weights(model):
    return "sample_weight" in inspect.signature(model.kind.fit).parameters


@each_model(takes_weights)
def test_weights_count_and_a_zero_removes_its_row(model):
    x = np.repeat(np.arange(50.0), 2)
    order = np.argsort(np.arange(100) % 4 // 2, kind="stable").reshape(2, -1).T.ravel()
    X, y, weights = x[order, None], np.tile([0.0, 10.0], 50)[order], np.tile([9, 1], 50)[order]
    fit = model.fit(X, y, sample_weight=weights)
    assert model.mean(fit, X).mean() * (10 if model.classifies else 1) == pytest.approx(1, abs=0.5)

    X, y = data()
    spoilt = np.vstack([X, X[:2] * 99]), np.append(y, [-1e6, 1e6])
    removed = model.fit(*spoilt, sample_weight=np.arange(62) < 60)
    assert_allclose(model.mean(removed, X), model.mean(model.fit(X, y), X), 1e-9)
    with pytest.raises(ValueError, match="sample_weight is negative"):
        model.fit(X, y, sample_weight=X[:, 0] - 2)


WEIGHTED = {
    **{
        name: lambda X, y, w, model=model: model.mean(model.fit(X, y, sample_weight=w), X)
        for name, model in MODELS.items()
        if takes_weights(model) and not model.classifies
    },
    "bart": lambda X, y, w: bart(X, y, observation_weights=w).y_hat_train.mean(axis=1),
    "bcf": lambda X, y, w: bcf(X, y, observation_weights=w).y_hat_train.mean(axis=1),
    "mvtb": lambda X, y, w: predict(mvtb(X, y, w=w, n_trees=25, shrinkage=0.3), newdata=X).ravel(),
    "stan_glm": lambda X, y, w: posterior_epred(stan_glm(X, y, weights=w)).mean(axis=0),
}


@pytest.mark.parametrize("name", WEIGHTED)
def test_extreme_weights_give_a_sound_fit_or_an_error_that_names_them(name):
    X, y = data(300)
    truth, first, faults = 4 * X[:, 0] / 300, np.arange(300) == 0, []
    # The heavy row is as precise as its weight says.
    y[0] = truth[0]
    cases = {f"all {size:g}": np.full(300, size) for size in (1e6, 1e300, 1e308)}
    cases |= {
        f"one {size:g}": np.where(first, size, 1) for size in (1e-300, 1e6, 5e11, 1e20, 1e300)
    }
    for case, weights in cases.items():
        try:
            error = np.std(WEIGHTED[name](X, y, weights) - truth)
            faults += [] if error < 0.5 else [f"{case}: the error is {error:.2f}"]
        except Exception as refusal:
            if type(refusal) is not ValueError or not re.search(r"weight|\bw\b", str(refusal)):
                faults.append(f"{case}: {refusal!r}")
    assert not faults, "\n".join(faults)


def test_gains_that_overflow_give_no_influence():
    X, y = data()
    with np.errstate(over="ignore"):
        fit = MODELS["MultiBoostRegressor"].fit(X, y * 1e50, sample_weight=np.full(60, 1e250))
    with pytest.raises(ValueError, match="rescale y or sample_weight"):
        fit.relative_influence()


def test_a_count_that_would_swamp_all_other_rows_is_refused():
    X, y = data()
    with pytest.raises(ValueError, match="sample_weight counts rows"):
        MODELS["BayesianLogisticRegression"].fit(X, y, sample_weight=np.where(y > 3, 1e20, 1))


@each_model()
def test_a_fit_to_degenerate_data_can_be_loaded(model, tmp_path):
    n_fits = 0
    for X, y in degenerate_cases().values():
        try:
            fit = model.fit(X, y)
        except ValueError:
            continue
        fit.save(tmp_path / "fit")
        assert_array_equal(model.mean(covary.load(tmp_path / "fit"), X), model.mean(fit, X))
        n_fits += 1
    assert n_fits > 5


@each_model(lambda model: model.settings and "method" not in model.settings)
def test_a_bad_value_of_any_parameter_is_named(model):
    X, y = data()
    faults = []
    for name in model.build().get_params():
        for value in "wrong", -1.5, np.nan, [[]]:
            try:
                model.fit(X, y, model.build(**{name: value}))
                faults.append(f"{name}={value!r} is accepted")
            except (TypeError, ValueError) as error:
                faults += [] if name in str(error) else [f"{name}={value!r}: {error!r}"]
    assert not faults, "\n".join(faults)


@each_model()
def test_a_misspelt_keyword_is_named(model):
    X, y = data()
    with pytest.raises(TypeError, match="sample_wieght"):
        model.fit(X, y, sample_wieght=y)
    with pytest.raises(TypeError, match="gruops"):
        model.fit(X, y).predict(X, **model.given(X), gruops=y)


@each_model(lambda model: model.classifies)
@pytest.mark.parametrize("labels", [["yes", "no"], ["no", "yes"]], ids="-".join)
def test_probabilities_follow_classes_even_if_these_are_separated(model, labels):
    X = data()[0]
    y = pd.Categorical(np.where(X[:, 0] > 30, *labels), labels)
    fit = model.build().fit(X, y)
    chances = fit.predict_proba(X)
    assert ((chances > 0) & (chances < 1)).all()
    assert (fit.classes_[chances.argmax(axis=1)] == y).mean() > 0.85


@pytest.mark.parametrize("name", ["BARTRegressor", "BCFRegressor"])
def test_an_unseen_group_gets_a_wider_interval(name):
    model, (X, y) = MODELS[name], data(200)
    group = X[:, 1].astype(int) % 8
    fit = model.fit(
        X, y + group, model.build(n_draws=100), groups=np.array(list("abcdefgh"))[group]
    )
    widths = [
        np.ptp(fit.predict_interval(X, groups=[label] * 200, **model.given(X)), axis=0).mean()
        for label in "az"
    ]
    assert widths[1] > 2 * widths[0]


def test_a_treatment_may_be_boolean_but_must_vary():
    model, (X, y) = MODELS["BCFRegressor"], data()
    z = X[:, 1] > 30
    assert_array_equal(
        *(model.fit(X, y, treatment=t).predict(X, **model.given(X)) for t in (z, 1 * z))
    )
    with pytest.raises(ValueError, match="treatment"):
        model.fit(X, y, treatment=np.ones(60, bool))


@each_model(lambda model: "n_draws" in model.settings and "method" not in model.settings)
def test_means_and_intervals_never_hold_all_rows_by_all_draws(model):
    fit = model.fit(*data(), model.build(n_draws=500))
    X = data(20_000)[0]
    tracemalloc.start()
    try:
        model.mean(fit, X)
        for method in "predict_interval", "predict_proba_interval":
            if hasattr(fit, method):
                getattr(fit, method)(X, **model.given(X))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 20_000 * 1000 * 8


def test_an_energy_score_of_many_draws_is_summed_in_blocks():
    draws = np.random.default_rng(0).normal(size=(2, 1500, 2, 1))
    y = [[0.0], [1.0]]
    assert covary.energy_score(y, draws) == pytest.approx(covary.crps(y, draws), 1e-12)


def test_rows_of_different_lengths_are_refused_without_a_warning(recwarn):
    for rows in [[1, 2], [3]], [range(2), range(3)]:
        with pytest.raises(ValueError, match="differ in length"):
            covary.dependence(rows)
    assert not recwarn
