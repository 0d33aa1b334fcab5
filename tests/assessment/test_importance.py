import pickle

import covary
import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.linear_model import LinearRegression
from sklearn.tree import ExtraTreeRegressor


@pytest.mark.filterwarnings("ignore")
def test_birthwt_variables_through_a_pipeline_that_names_columns(birthwt, coded_pipeline):
    table = covary.variable_importance(coded_pipeline, *birthwt, cv="in_sample").table
    assert list(table.index[[0, -1]]) == ["ht", "age"]
    assert table.loc[["ht", "age"], "score"].tolist() == pytest.approx([0.1886, 0.1792], abs=5e-4)
    assert not table["mc_error"].any()


def test_variables_are_ranked_only_as_far_as_noise_allows(exact, linear_data):
    X, y = linear_data(300)
    X = X.assign(**{f"${j}": np.random.default_rng(j + 1).normal(size=300) for j in range(3)})
    found = covary.variable_importance(exact(1), X, y)
    table = found.table
    assert table["importance"].iloc[:2].tolist() == pytest.approx([4, 1], rel=0.25)
    assert table["worst_rank"].iloc[:2].tolist() == [1, 2]
    assert (table["worst_rank"] > table["best_rank"]).iloc[2:].any()
    pickle.loads(pickle.dumps(found)).plot().figure.canvas.draw()


def test_sets_of_variables_and_the_last_one(exact, linear_data):
    X, y = linear_data(50)
    sets = {"signal": ["strong", 1], "all": list(X)}
    found = covary.variable_importance(exact(1), X, y, variables=sets, cv="in_sample")
    assert found.table.loc["all", "score"] == pytest.approx(y.var(ddof=0))
    without = covary.skill(exact(1), X[["noise"]], y, cv="in_sample")
    assert found.table.loc["signal", "score"] == pytest.approx(without.score)
    with pytest.raises(ValueError, match="did you mean 'weak'"):
        covary.variable_importance(exact(1), X, y, variables="week")


def exact_changes(X, y, score):
    """The closed form for ExactLinear, scored on all rows."""

    def without(rows):
        kept = np.delete(X, rows, 0)
        cov = np.linalg.inv(kept.T @ kept)
        error = y - X @ cov @ kept.T @ np.delete(y, rows)
        sd = np.sqrt(1 + ((X @ cov) * X).sum(1))
        z = error / sd
        crps = sd * (z * (2 * norm.cdf(z) - 1) + 2 * norm.pdf(z) - 1 / np.sqrt(np.pi))
        return {"squared_error": error**2, "log": -norm.logpdf(error, 0, sd), "crps": crps}[score]

    return np.array([without([row]).mean() for row in range(len(y))]) - without([]).mean()


@pytest.mark.parametrize("score", ["squared_error", "log", "crps"])
@pytest.mark.parametrize("method", ["auto", "refit"])
def test_observations_match_the_closed_form_within_their_error(score, method, exact, linear_data):
    X, y = (part.to_numpy(copy=True) for part in linear_data(30))
    X[0], y[0] = [8, 8, 0], 19
    model = exact(1000 if method == "auto" else 100)
    table = covary.observation_importance(model, X, y, score=score, method=method).table
    z = (table["importance"] - exact_changes(X, y, score)) / table["mc_error"]
    assert z.abs().max() < 4.5
    assert 0.4 < z.std() < 1.6
    assert table["method"][0] == "refit"
    assert (table["method"] == "psis").sum() >= (20 if method == "auto" else 0)


@pytest.mark.parametrize("score", ["energy", "variogram"])
def test_reweighted_joint_scores_agree_with_refits(score, exact, linear_data):
    X, y = linear_data(15)
    Y = np.column_stack([y, np.random.default_rng(1).normal(size=15)])
    fast, slow = (
        covary.observation_importance(exact(500), X, Y, score=score, method=method).table
        for method in ("auto", "refit")
    )
    errors = np.hypot(fast["mc_error"], slow["mc_error"])
    assert ((fast["importance"] - slow["importance"]).abs() < 4 * errors).all()


def test_plain_estimators_are_refitted_and_scored_on_fixed_rows(linear_data):
    (X, y), (X_test, y_test) = linear_data(12), linear_data(20, 1)
    X.index = y.index = list("abcdefghijkl")
    found = covary.observation_importance(LinearRegression(), X, y, X_test=X_test, y_test=y_test)
    refit = LinearRegression().fit(X.drop("c"), y.drop("c"))
    assert found.table.loc["c", "score"] == pytest.approx(
        ((refit.predict(X_test) - y_test) ** 2).mean()
    )
    assert not found.table["mc_error"].any()
    assert "12 refitted" in repr(found)
    assert found.plot().get_ylabel()
    with pytest.raises(ValueError, match="y_test"):
        covary.observation_importance(LinearRegression(), X, y, X_test=X_test)


def test_a_random_estimators_noise_is_no_ranking(linear_data):
    X, y = linear_data(20)
    table = covary.observation_importance(ExtraTreeRegressor(max_depth=2), X, y).table
    assert pd.Series(table["worst_rank"] - table["best_rank"]).median() >= 17
