import pickle

import covary
import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold, TimeSeriesSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC


def test_birthwt_figures(birthwt, maximum_likelihood):
    X, y = pd.get_dummies(birthwt[0], drop_first=True).to_numpy(float), birthwt[1]
    inside = covary.skill(maximum_likelihood, X, y, cv="in_sample")
    assert (inside.score, inside.reference_score) == pytest.approx((0.179, 0.215), abs=5e-4)
    assert inside.skill == pytest.approx(0.166, abs=1e-3)
    out = covary.skill(maximum_likelihood, X, y, cv="loo")
    assert (out.score, out.reference_score) == pytest.approx((0.2027, 0.2170), abs=5e-5)
    assert (out.skill, out.difference, out.difference_se) == pytest.approx(
        (0.066, 0.014, 0.013), abs=5e-4
    )
    assert [covary.brier_score(y, p) for p in (0, 1)] == pytest.approx([0.312, 0.688], abs=5e-4)
    decided = covary.skill(maximum_likelihood, X, y, cv="in_sample", score=covary.Decision(0.5))
    assert 0.25 <= decided.score <= 0.275
    assert covary.skill(maximum_likelihood, X, y).skill < 0.12


def test_losses_are_those_of_the_splitter(linear_data):
    X, y = linear_data(60)
    found = covary.skill(LinearRegression(), X, y, cv=KFold(4), reference=Ridge(50))
    for name, model in (("model", LinearRegression()), ("reference", Ridge(50))):
        expected = (y - cross_val_predict(model, X, y, cv=KFold(4))) ** 2
        np.testing.assert_allclose(found.losses[name], expected)
    gain = found.losses["reference"] - found.losses["model"]
    assert (found.difference, found.difference_se) == pytest.approx((gain.mean(), gain.sem()))
    assert "Skill" in repr(pickle.loads(pickle.dumps(found)))
    assert found.plot().get_xlabel()


def test_the_standard_error_of_skill_matches_its_spread(exact, linear_data):
    split = [(np.arange(200), np.arange(200, 400))]
    runs = [covary.skill(exact(1), *linear_data(400, seed), cv=split) for seed in range(100)]
    # The spread of 100 runs is known to 7%.
    assert np.mean([r.se for r in runs]) == pytest.approx(np.std([r.skill for r in runs]), rel=0.22)


def test_copies_of_a_row_in_one_group_add_no_certainty(linear_data):
    X, y = (part.to_numpy() for part in linear_data(12))
    once = covary.skill(LinearRegression(), X, y, cv="loo")
    groups = np.repeat(list("abcdefghijkl"), 5)
    copied = covary.skill(LinearRegression(), X.repeat(5, 0), y.repeat(5), cv="loo", groups=groups)
    pd.testing.assert_frame_equal(once.table, copied.table)


def test_forward_folds_allow_for_autocorrelation():
    x, error = covary.ARProcess(0.9).simulate(1200, 2, random_state=0)
    found = covary.skill(LinearRegression(), x[:, None], x + error, cv=TimeSeriesSplit(3))
    assert found.losses.index.tolist() == list(range(300, 1200))
    assert found.difference_se > 1.5 * (found.losses["reference"] - found.losses["model"]).sem()


@pytest.mark.parametrize("container", [pl.from_pandas, np.asarray, sparse.csr_array, "list"])
def test_containers_agree(container, linear_data):
    X, y = linear_data(40)
    given = X.to_numpy().tolist() if container == "list" else container(X)
    expected = covary.skill(LinearRegression(), X, y, cv=3).skill
    assert covary.skill(LinearRegression(), given, y.tolist(), cv=3).skill == pytest.approx(
        expected
    )


def test_workers_give_the_same_numbers(linear_data):
    X, y = linear_data(40)
    alone = covary.skill(ExtraTreesRegressor(3), X, y, cv=3)
    with joblib.parallel_config("threading"):
        shared = covary.skill(ExtraTreesRegressor(3), X, y, cv=3, n_jobs=2)
    pd.testing.assert_frame_equal(alone.losses, shared.losses)


def test_a_zero_weight_removes_the_row(linear_data):
    X, y = linear_data(30)
    weights = np.r_[0, np.ones(29)]
    spoilt = y.where(weights > 0, 1e3)
    weighted = covary.skill(LinearRegression(), X, spoilt, cv="loo", sample_weight=weights)
    removed = covary.skill(LinearRegression(), X[1:], y[1:], cv="loo")
    pd.testing.assert_frame_equal(weighted.table, removed.table)


def test_a_class_that_a_fold_lacks_has_probability_zero():
    X, y = np.arange(9.0)[:, None], ["a", *"bbbbcccc"]
    found = covary.skill(LogisticRegression(), X, y, cv="loo")
    assert found.losses["model"].iloc[0] > 1
    assert covary.skill(SVC(), X[1:], y[1:], cv=2).score <= 0.5


@pytest.mark.parametrize(
    ("score", "expected"),
    [
        ("log", 5 / 6),
        ("crps", 1 - 6**-0.5),
        ("energy", 1 - 6**-0.5),
        ("absolute_error", 1 - 6**-0.5),
    ],
)
def test_scores_of_draws_reach_their_known_skill(score, expected, exact, linear_data):
    model = make_pipeline(StandardScaler(with_mean=False), exact(50))
    found = covary.skill(model, *linear_data(1100), score=score, cv=2)
    assert found.skill == pytest.approx(expected, abs=3 * found.se)


@pytest.mark.parametrize("score", ["squared_error", "log", "crps", "energy", "variogram"])
def test_joint_outcomes(score, exact, linear_data):
    X, y = linear_data(100)
    Y = pd.DataFrame({"a": y, "b": -3 * X["weak"] + np.random.default_rng(1).normal(size=100)})
    assert covary.skill(exact(50), X, Y, score=score, cv=2).table.loc["skill", "lower"] > 0.3


def test_own_loss_and_a_search(linear_data):
    search = GridSearchCV(Ridge(), {"alpha": [0.1, 1]}, cv=2)
    own = covary.skill(search, *linear_data(40), cv=2, score=lambda y, p: (y - p) ** 2)
    assert own.skill == covary.skill(search, *linear_data(40), cv=2).skill


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"score": "crsp"}, "did you mean 'crps'"),
        ({"score": "crps"}, "predict_draws"),
        ({"score": lambda y, p: 1.0}, "each row"),
        ({"cv": 1}, "cv"),
        ({"cv": None}, "cv"),
        ({"cv": []}, "cv"),
        ({"groups": [1, 2]}, "groups has 2 rows"),
        ({"given": {"treatment": np.ones(20)}}, "'treatment'"),
        ({"y": np.ones(20)}, "constant"),
        ({"y": np.full(20, np.nan)}, "y contains NaN"),
    ],
)
def test_bad_input_is_named(options, message, linear_data):
    X, y = linear_data(20)
    with pytest.raises((ValueError, TypeError), match=message):
        covary.skill(LinearRegression(), X, **({"y": y} | options))
