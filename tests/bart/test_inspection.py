"""The tree table, leaf indices, similarity and predictions all tell of the same trees."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal


@pytest.fixture(scope="module")
def fitted(quick):
    rng = np.random.default_rng(0)
    columns = {
        "x": np.where(rng.random(120) < 0.15, np.nan, rng.random(120)),
        "site": rng.choice([*"abcde", None], 120),
        "size": pd.Categorical.from_codes(rng.integers(3, size=120), ["S", "M", "L"], ordered=True),
    }
    X = pd.DataFrame(columns, [f"r{k}" for k in range(120)])
    y = 3 * X["x"].fillna(1) + X["site"].isin(["a", "d"]) + X["size"].cat.codes
    return quick().fit(X, y + rng.normal(0, 0.3, 120)), X


def walk(nodes, row):
    node = nodes[0]
    while pd.isna(node["leaf"]):
        value = row[node["variable"]]
        if pd.isna(value):
            left = node["missing_left"]
        else:
            left = value <= node["threshold"] if node["levels"] is None else value in node["levels"]
        node = [child for child in nodes if child["parent"] == node["node"]][0 if left else 1]
    return node


def test_walking_the_table_gives_the_leaves_and_the_prediction(fitted):
    model, X = fitted
    table = model.trees(draw=(1, 4))
    assert set(table["variable"].dropna()) == set(X)
    trees = [nodes.to_dict("records") for _, nodes in table.groupby("tree")]
    ends = [[walk(nodes, row) for nodes in trees] for row in X.to_dict("records")]
    leaves = [[node["leaf"] for node in row] for row in ends]
    assert_array_equal(leaves, model.leaf_indices(X, draw=(1, 4)))
    assert_array_equal(leaves, model.leaf_indices(X)[1, 4])
    sums = np.array([sum(node["value"] for node in row) for row in ends])
    expected = model.outcomes_.offset + model.outcomes_.scale * sums
    assert_allclose(model.predict_draws(X, noise=False)[1, 4], expected, atol=1e-5)


def test_the_table_holds_the_counted_splits(case):
    table, names = case.model.trees(), case.model.schema_.names
    counts = pd.crosstab([table["chain"], table["draw"]], table["variable"])
    counts = counts.reindex(columns=names, fill_value=0).to_numpy().reshape(2, 20, -1)
    assert_array_equal(counts, case.model.split_counts())
    assert case.model.feature_importances_.sum() == pytest.approx(1)


def test_the_fit_knows_its_trees(case):
    assert case.model.n_trees_ == case.model.n_trees


def test_similarity_is_the_share_of_common_leaves(case):
    model, X = case.model, case.X[:12]
    given = {"propensity": case.given["propensity"][:12]} if "propensity" in case.given else {}
    leaves = model.leaf_indices(X, **given)
    shares = (leaves[:, :, :, None] == leaves[:, :, None]).mean(axis=-1)
    assert_allclose(model.similarity(X, **given), shares.mean(axis=(0, 1)))
    assert_allclose(model.similarity(X, draw=-1, **given), shares[-1, -1])


def test_nearest_ranks_the_similarities(fitted):
    model, X = fitted
    similar, nearest = model.similarity(X), model.nearest(X, k=3)
    assert (nearest["row"] != nearest["neighbour"]).all()
    for row, found in nearest.groupby("row"):
        assert_allclose(found["similarity"], similar.loc[row].drop(row).nlargest(3))
        assert_allclose(found["similarity"], similar.loc[row, found["neighbour"]])
    assert_allclose(model.similarity(X[:5], X[5:]), similar.iloc[:5, 5:])
    assert len(model.nearest(X[:5], X[5:7], k=10)) == 10
    assert model.nearest(X[:1]).empty


def test_nearest_skips_the_row_itself_in_every_block(fitted):
    model, X = fitted
    nearest = model.nearest(pd.concat([X] * 5, ignore_index=True), k=4, draw=0)
    assert (nearest["row"] != nearest["neighbour"]).all()
    assert_allclose(nearest["similarity"], 1)


def test_a_variance_forest_counts_only_when_asked_for(cases):
    model, X = cases["joint"].model, cases["joint"].X
    assert "variance" not in set(model.trees(draw=0)["forest"])
    assert model.leaf_indices(X, forest="variance").shape == (2, 20, len(X), 5)
