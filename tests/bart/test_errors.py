"""Bad arguments, and combinations that have no sampler."""

import copy

import numpy as np
import pandas as pd
import pytest
from covary import BARTClassifier, BARTRegressor, BCFRegressor
from sklearn.exceptions import NotFittedError

N = 60
X = pd.DataFrame(np.random.default_rng(0).random((N, 2)), columns=["age", "dose"])
Y = pd.DataFrame({"a": X["age"] / 2, "b": X["dose"] / 2})
Z, ONES, THREE = np.arange(N) % 2, np.ones(N), np.arange(N) % 3
MIXED, WORDS = Y.assign(b=Z), np.array(["low", "mid", "high"])[THREE]


def spoiled(values, value):
    values = np.array(values, float)
    values.flat[6] = value
    return values


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("alpha", 1.5),
        ("beta", -1),
        ("n_trees", 0),
        ("n_trees", "many"),
        ("n_chains", 0),
        ("n_warmup", -1),
        ("n_draws", 2.5),
        ("thin", 0),
        ("n_grow", 61),
        ("method", "xbart"),
        ("min_samples_leaf", 0),
        ("max_depth", -1),
        ("max_bins", 1),
        ("leaf_scale", 0),
        ("variable_weights", [1]),
        ("variable_weights", [0, 0]),
        ("variable_weights", {"agee": 2}),
        ("variable_weights", {"age": -1}),
        ("sparse", "yes"),
        ("n_jobs", 0),
        ("random_state", -1),
        ("progress", None),
    ],
)
def test_a_bad_setting_is_named(subject, name, value):
    with pytest.raises((ValueError, TypeError), match=name):
        subject.fit(X, Y["a"] - 0.25, **{name: value})


REGRESSOR = [
    ({}, spoiled(ONES, np.nan), {}, "y contains NaN in row 6"),
    ({}, spoiled(Y, np.inf), {}, "of y contains infinity in row 3"),
    ({}, ONES[1:], {}, "y has 59 rows"),
    ({}, Y.assign(b=np.nan), {}, "'b' in y is missing in every row"),
    ({}, WORDS, {}, "y"),
    ({}, np.ones((N, 201)), {}, "y has 201 columns"),
    ({}, Y, {"sample_weight": spoiled(ONES, -1)}, "sample_weight is negative in row 6"),
    ({"joint": "separate"}, np.c_[Y, 1 - Y], {}, "cannot be separate"),
    ({}, Y, {"sample_weight": 0 * ONES}, "sample_weight"),
    ({}, Y, {"basis": ONES[1:]}, "basis has 59 rows"),
    ({}, Y, {"basis": spoiled(ONES, np.nan)}, "basis contains NaN"),
    ({}, Y, {"groups": spoiled(Z, np.nan)}, "groups is missing in row 6"),
    ({}, Y, {"groups": Z[1:]}, "groups has 59 rows"),
    ({}, Y, {"groups": "age"}, "groups"),
    ({}, Y, {"groups": Y}, "groups must be one column"),
    ({}, Y, {"group_slopes": ONES}, "group_slopes needs groups"),
    ({"joint": "seperate"}, Y, {}, "joint.*did you mean 'separate'"),
    ({"binary": "c"}, MIXED, {}, "binary must be one of"),
    ({"binary": 2}, MIXED, {}, "binary must be"),
    ({"binary": "a"}, MIXED, {}, "binary outcome 'a' holds"),
    ({"binary": True}, ONES, {}, "only one class"),
    ({"binary": "b", "shares": True}, MIXED, {}, "'b' cannot be in both"),
    ({"binary": "b", "n_variance_trees": 5}, MIXED, {}, "n_variance_trees"),
    ({"binary": "b"}, MIXED, {"sample_weight": 1 + Z}, "sample_weight"),
    ({"shares": True}, -Y, {}, "negative in row 0"),
    ({"shares": True}, 100 * Y, {}, "share_total"),
    ({"shares": True}, spoiled(Y, np.nan), {}, "all present or all missing.*row 3"),
    ({"shares": True, "share_total": 0}, Y, {}, "share_total"),
    ({"n_variance_trees": 5}, Y.assign(b=1), {}, "constant or follows from the others"),
    ({"n_variance_trees": 5}, Y.assign(b=1 - Y["a"]), {}, "constant or follows from the others"),
    ({"n_variance_trees": -1}, Y, {}, "n_variance_trees"),
]
CLASSIFIER = [
    ({}, ONES, {}, "1 class"),
    ({}, Y["a"], {}, "continuous"),
    ({}, spoiled(Z, np.nan), {}, "y contains NaN"),
    ({}, Z[1:], {}, "y has 59 rows"),
    ({"link": "logit"}, Z, {}, "link"),
    ({"link": "probit"}, THREE, {}, "two classes"),
    ({"link": "cloglog"}, WORDS, {}, "order of the classes"),
    ({}, THREE, {"groups": Z}, "probit link"),
    ({"link": "cloglog"}, Z, {"groups": Z}, "probit link"),
]
CAUSAL = [
    ({}, Y, {}, "treatment is needed"),
    ({}, Y, {"treatment": "dose"}, "treatment must hold a value for each row"),
    ({}, Y, {"treatment": ONES > 0}, "treatment must vary"),
    ({}, Y, {"treatment": ["a"] * N}, "treatment must vary"),
    ({}, Y, {"treatment": Z, "sample_weight": Z}, "treatment must vary"),
    ({}, Y, {"treatment": Z[1:]}, "treatment has 59 rows"),
    ({}, Y, {"treatment": spoiled(Z, np.nan)}, "treatment is missing.*row 6"),
    ({}, Y, {"treatment": X["dose"]}, "'dose' of X is the treatment"),
    ({}, Y, {"treatment": np.eye(3)[THREE]}, "follows from the others"),
    ({}, Y, {"treatment": WORDS}, "name one of them as control"),
    ({"control": "none"}, Y, {"treatment": WORDS}, "control is 'none'"),
    ({"control": ["low", "mid"]}, Y, {"treatment": WORDS}, "name one of them as control"),
    ({}, Y, {"treatment": Z, "propensity": Y}, "propensity must have 1 column"),
    ({"adaptive_coding": True}, Y, {"treatment": Z, "propensity": ONES}, "adaptive_coding"),
    ({"adaptive_coding": True}, Z, {"treatment": THREE, "propensity": ONES}, "adaptive_coding"),
    ({"effect_alpha": 2}, Y, {"treatment": Z, "propensity": ONES}, "effect_alpha"),
    ({"effect_weights": {"z": 1}}, Y, {"treatment": Z, "propensity": ONES}, "effect_weights"),
]
KINDS = {BARTRegressor: REGRESSOR, BARTClassifier: CLASSIFIER, BCFRegressor: CAUSAL}


@pytest.mark.parametrize(
    ("kind", "changes", "y", "given", "message"),
    [(kind, *row) for kind, rows in KINDS.items() for row in rows],
)
def test_bad_data_is_named(quick, kind, changes, y, given, message):
    model = quick(kind, **changes)
    with pytest.raises(ValueError, match=message):
        model.fit(X, y, **given)
    with pytest.raises(NotFittedError):
        model.predict(X)


@pytest.mark.parametrize(
    "method", ["predict", "predict_draws", "summary", "leaf_indices", "similarity", "nearest"]
)
def test_a_misspelt_keyword_is_named(cases, method):
    for case in cases["plain"], cases["softmax"], cases["coded"]:
        with pytest.raises(TypeError, match="'grups'"):
            getattr(case.model, method)(case.X, grups=1)


def test_a_prediction_needs_what_the_fit_had(case):
    for name in case.given.keys() - {"sample_weight"}:
        with pytest.raises(ValueError, match=name):
            case.model.predict(case.X, **case.given | {name: None})
    for name in {"groups", "group_slopes", "basis", "propensity"} - case.given.keys():
        with pytest.raises((ValueError, TypeError), match=name):
            case.model.predict(case.X, **case.given | {name: np.ones(len(case.X))})


@pytest.mark.parametrize(
    ("name", "call", "message"),
    [
        ("plain", lambda m, X: m.predict_interval(X, 95), "level"),
        ("plain", lambda m, X: m.predict_interval(X, sample_weight=0), "sample_weight"),
        ("plain", lambda m, X: m.trees(forest="variance"), "forest"),
        ("plain", lambda m, X: m.trees(draw=(2, 0)), "chain"),
        ("plain", lambda m, X: m.trees(draw=40), "draw"),
        ("plain", lambda m, X: m.nearest(X, k=0), "k must"),
        ("plain", lambda m, X: m.group_effects(), "without groups"),
        ("mixed", lambda m, X: m.predict_draws(X, sample_weight=2), "binary"),
        ("mixed", lambda m, X: m.log_likelihood(X, X[:, [0, 2]]), "not 0 or 1"),
        ("mixed", lambda m, X: m.partial_dependence(X, [0]), "binary"),
        ("softmax", lambda m, X: m.log_likelihood(X[:1], [7]), "not among classes_"),
        ("coded", lambda m, X: m.average_effect(X[:0]), "no rows"),
        ("causal", lambda m, X: m.predict(X[:1], treatment="z", propensity=[[0] * 5]), "'z'"),
    ],
)
def test_a_bad_question_is_named(cases, name, call, message):
    with pytest.raises(ValueError, match=message):
        call(cases[name].model, cases[name].X)


def test_a_failed_fit_leaves_the_last_one(cases):
    model, rows = copy.deepcopy(cases["plain"].model), cases["plain"].X
    with pytest.raises(ValueError, match="share_total"):
        model.set_params(shares=True).fit(X, 100 * Y)
    np.testing.assert_array_equal(model.predict(rows), cases["plain"].model.predict(rows))


def test_the_columns_shares_count_towards_memory(quick):
    model = quick(sparse=True, n_trees=1, n_chains=1, n_draws=2_000_000)
    with pytest.raises(MemoryError, match="GB"):
        model.fit(np.eye(5, 100_000), np.arange(5))


def test_a_fit_too_large_for_memory_is_refused(quick):
    with pytest.raises(MemoryError, match="GB"):
        quick(n_trees=10**6, n_draws=10**8).fit(X, Y)
