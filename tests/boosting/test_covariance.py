import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from covary import MultiBoostRegressor
from numpy.testing import assert_allclose


@pytest.fixture(scope="module")
def planted():
    """``shared`` moves the first two outcomes apart, and each has a predictor of its own."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        list(itertools.product([-1.0, 1.0], repeat=4)) * 375,
        columns=["own_a", "shared", "own_b", "idle"],
    )
    means = {"a": X.shared + 2 * X.own_a, "b": -0.5 * X.shared + X.own_b, "c": X.own_b}
    Y = pd.DataFrame(means) + rng.normal(0, 0.3, (6000, 3))
    return MultiBoostRegressor(100, learning_rate=0.1).fit(X, Y), X, Y


@pytest.mark.parametrize("n_trees", [0, 1, 80])
@pytest.mark.parametrize("rows", [slice(300), slice(300, None), slice(2)])
def test_it_sums_to_the_fall_in_covariance(mixed, n_trees, rows):
    X, Y = mixed
    model = MultiBoostRegressor(80, max_leaves=6, subsample=0.7, random_state=0).fit(
        X[:300], Y[:300]
    )
    X, Y = X[rows], Y[rows]
    result = model.covariance_explained(X, Y[["v", "u"]], n_trees)
    fall = Y.cov() - (Y - model.predict(X, n_trees)).cov()
    assert list(result.table.index) == ["u-u", "v-u", "v-v"]
    assert_allclose(result.total, [fall.u.u, fall.u.v, fall.v.v], atol=1e-12)


def test_each_predictor_gets_its_own_part(planted):
    model, X, Y = planted
    table = model.covariance_explained(X, Y).table
    truth = {
        "own_a": [4, 0, 0, 0, 0, 0],
        "shared": [1, -0.5, 0, 0.25, 0, 0],
        "own_b": [0, 0, 0, 1, 1, 1],
        "idle": [0] * 6,
    }
    # The design is balanced, so only the noise is random: four sd of the largest entry is 0.06.
    assert_allclose(table, pd.DataFrame(truth), atol=0.06)


def test_clustering_printing_and_the_heat_map(planted, figures):
    model, X, Y = planted
    result = pickle.loads(pickle.dumps(model.covariance_explained(X, Y)))
    ordered = result.cluster()
    assert ordered.table.equals(result.table.loc[ordered.table.index, ordered.table.columns])
    assert abs(ordered.table.index.get_loc("c-b") - ordered.table.index.get_loc("c-c")) == 1
    assert "shared" in repr(ordered)
    assert len(ordered.plot().texts) == 24


def test_one_outcome_and_a_link(planted):
    _, X, Y = planted
    model = MultiBoostRegressor(5).fit(X[["shared"]], Y["a"])
    assert model.covariance_explained(X, Y["a"]).cluster().table.shape == (1, 1)
    with pytest.raises(ValueError, match="logit"):
        MultiBoostRegressor(5, loss="logistic").fit(X, Y > 0).covariance_explained(X, Y > 0)
