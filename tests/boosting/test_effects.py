import itertools
import pickle

import covary
import numpy as np
import pandas as pd
import pytest
from covary import BARTRegressor, MultiBoostRegressor
from numpy.testing import assert_allclose


@pytest.fixture(scope="module")
def boosted(mixed):
    return MultiBoostRegressor(60, max_leaves=6, learning_rate=0.2).fit(*mixed)


@pytest.fixture(scope="module")
def sampled(mixed):
    X, Y = mixed
    return BARTRegressor(n_trees=20, n_chains=2, n_warmup=50, n_draws=20, random_state=0).fit(
        X, Y * [1, 50] + 7
    )


def set_to(X, result):
    for point in itertools.product(*(grid.labels for grid in result.grids)):
        yield X.assign(
            **{g.labels.name: value for g, value in zip(result.grids, point, strict=True)}
        )


@pytest.mark.parametrize("columns", ["a", "group", ["b", "group"], ["grade", "a"], [0, 2]])
def test_dependence_is_the_mean_prediction(mixed, boosted, columns):
    X = mixed[0][:300]
    result = boosted.partial_dependence(X, columns, grid=5, n_trees=50)
    means = [boosted.predict(table, 50).mean(axis=0) for table in set_to(X, result)]
    assert_allclose(result.table["estimate"], np.transpose(means).ravel(), atol=1e-12)
    assert result.lower is None


@pytest.mark.parametrize("columns", ["a", ["b", "group"]])
def test_bands_are_quantiles_of_the_draws_means(mixed, sampled, columns):
    X = mixed[0][:100]
    result = covary.partial_dependence(sampled, X, columns, grid=4, level=0.8)
    draws = np.array(
        [sampled.predict_draws(t, noise=False).mean(axis=2) for t in set_to(X, result)]
    )
    wanted = [draws.mean((1, 2)), *np.quantile(draws, [0.1, 0.9], axis=(1, 2))]
    assert_allclose(result.table, np.column_stack([part.T.ravel() for part in wanted]), atol=1e-9)


def test_given_grids_and_dates(mixed, boosted, figures):
    result = boosted.partial_dependence(
        mixed[0], ["a", "group"], grid={"a": [0, np.nan], "group": ["q"]}
    )
    wanted = boosted.predict(mixed[0].assign(a=np.nan, group="q")).mean(axis=0)
    assert_allclose(result.estimate[:, 1, 0], wanted)
    X = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=90), "z": np.arange(90) % 5})
    model = MultiBoostRegressor(5).fit(X, np.arange(90))
    assert list(model.partial_dependence(X, "day").grids[0].labels) == list(X.day)
    for columns, kind in [("day", None), (["day", "z"], "surface"), (["z", "day"], "heatmap")]:
        model.partial_dependence(X, columns).plot(kind=kind)


def planted(correlation):
    """x0 and x1 interact; x2 and x3 have far larger curved main effects."""
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (2000, 5))
    X[:, 3] = correlation * X[:, 2] + (1 - correlation) * X[:, 3]
    y = 2 * X[:, 0] * X[:, 1] + 6 * X[:, 2] ** 2 + 3 * np.sin(3 * X[:, 3])
    return X, y + rng.normal(0, 0.5, 2000)


@pytest.mark.parametrize("correlation", [0, 0.7])
@pytest.mark.parametrize(
    "model",
    [
        MultiBoostRegressor(800, learning_rate=0.1),
        BARTRegressor(n_trees=50, n_chains=2, n_warmup=400, n_draws=40, random_state=0),
    ],
)
def test_an_interaction_scores_and_a_curve_does_not(model, correlation):
    X, y = planted(correlation)
    result = covary.interactions(model.fit(X, y), X)
    first, second = result.table.iloc[0], result.table.iloc[1]
    assert first.name == ("y", "x0", "x1")
    assert first.score == pytest.approx(2 / 3, rel=0.1)
    assert second.score < first.score / 4
    if isinstance(model, BARTRegressor):
        assert second.upper < first.lower < first.score < first.upper


def test_the_score_is_the_residual_of_a_two_way_fit(mixed):
    X = mixed[0].assign(grade=mixed[0].grade.cat.codes.where(mixed[0].b.notna()))
    model = MultiBoostRegressor(60, max_leaves=8).fit(X, mixed[1]["u"] * X.grade.fillna(0))
    grid = {"group": [*"pqrstu", None], "grade": [0, 1, 2, 3, np.nan]}
    surface = model.partial_dependence(X, list(grid), grid=grid).estimate[0]
    i, j = X.group.cat.codes.to_numpy(), X.grade.fillna(4).to_numpy(int)
    design, values = np.hstack([np.eye(7)[i], np.eye(5)[j]]), surface[i, j]
    residual = values - design @ np.linalg.lstsq(design, values)[0]
    assert model.interactions(X).matrix().loc["grade", "group"] == pytest.approx(residual.std())


def test_stumps_have_no_interaction(mixed, figures):
    result = MultiBoostRegressor(50, max_leaves=2).fit(*mixed).interactions(mixed[0])
    assert not result.matrix("u").to_numpy().any()
    assert "additive" in repr(result)
    assert len(result.plot()) == 2


def test_plots_printing_and_pickling(mixed, sampled, figures):
    X = mixed[0]
    curve, pair = sampled.partial_dependence(X, "a"), sampled.partial_dependence(X, ["b", "group"])
    assert [ax.get_ylabel() for ax in curve.plot()] == ["u", "v"]
    assert len(curve.plot(outcome="v").collections) == 1
    assert pair.plot(outcome=0).name == "3d"
    assert pair.plot(outcome=0, kind="heatmap").get_ylabel() == "group"
    for result in (curve, pair, sampled.interactions(X, max_rows=200)):
        assert "lower" in repr(result)
        assert pickle.loads(pickle.dumps(result)).table.equals(result.table)


def test_bad_requests_are_named(mixed, boosted, sampled):
    X = mixed[0]
    for columns, options, word in [
        ("grup", {}, "did you mean 'group'"),
        (["a", "a"], {}, "columns"),
        (["a", "b", "c"], {}, "columns"),
        ("a", {"grid": {"b": 3}}, "grid"),
        ("a", {"grid": []}, "grid"),
        ("a", {"level": 2}, "level"),
        ("a", {"n_trees": 61}, "n_trees"),
    ]:
        with pytest.raises(ValueError, match=word):
            boosted.partial_dependence(X, columns, **options)
    with pytest.raises(ValueError, match="n_trees"):
        sampled.interactions(X, n_trees=3)
    with pytest.raises(ValueError, match="row"):
        boosted.interactions(X[:0])
    with pytest.raises(TypeError, match="model"):
        covary.interactions(object(), X)


@pytest.mark.parametrize("order", "CF")
def test_dependence_of_deep_exact_trees_is_the_mean_prediction(order):
    rng = np.random.default_rng(0)
    X = np.where(rng.random((1300, 3)) < 0.1, np.nan, rng.standard_cauchy((1300, 3)))
    model = MultiBoostRegressor(40, max_leaves=60, max_bins=None).fit(X, rng.normal(size=1300))
    result = model.partial_dependence(np.array(X, order=order), 0, grid=[-1.0, 0.5])
    expected = [model.predict(np.where([1, 0, 0], point, X)).mean() for point in (-1.0, 0.5)]
    assert_allclose(result.estimate[0], expected, atol=1e-13)


def test_dependence_averages_over_hundreds_of_levels():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.random(3000), "id": pd.Categorical(rng.integers(400, size=3000))})
    model = MultiBoostRegressor(20).fit(X, X["x"] * (X["id"].cat.codes % 3))
    result = model.partial_dependence(X, "x", grid=[0.2, 0.9])
    expected = [model.predict(X.assign(x=point)).mean() for point in (0.2, 0.9)]
    assert_allclose(result.estimate[0], expected, atol=1e-13)
