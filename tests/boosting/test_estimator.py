import _thread
import pickle
import threading
import time

import covary
import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from covary import MultiBoostRegressor
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.metrics import log_loss, mean_poisson_deviance
from sklearn.utils.estimator_checks import check_estimator


def boost(n_trees=60, **options):
    return MultiBoostRegressor(n_trees, **{"learning_rate": 0.2, "random_state": 0} | options)


def test_influence_adds_the_gains_of_each_predictors_splits():
    rng = np.random.default_rng(0)
    X = rng.random((200, 4))
    Y = np.column_stack([X[:, 0] + X[:, 1] ** 2, X[:, 2] * X[:, 3], np.ones(200)])
    model = MultiBoostRegressor(23, progress=False).fit(X, Y)
    for count in 0, 1, 6, 23:
        raw = np.column_stack([np.bincount(*m.splits(count)[1:], 4) for m in model.models_])
        np.testing.assert_allclose(model.relative_influence(count, "raw"), raw)
    np.testing.assert_allclose(model.relative_influence(scale="total"), 100 * raw / raw.sum())
    shares = raw / np.maximum(raw.sum(0), 1e-300)
    np.testing.assert_allclose(model.relative_influence(), 100 * shares)
    np.testing.assert_allclose(model.feature_importances_, shares.mean(1))


def test_scikit_learn_protocol():
    reason = "a weight is a precision, and min_samples_leaf counts rows"
    expected = {"check_sample_weight_equivalence_on_dense_data": reason}
    check_estimator(boost(20), expected_failed_checks=expected, on_skip=None)


@pytest.mark.parametrize("leaves", [2, 4, 20])
@pytest.mark.parametrize("weighted", [False, True])
def test_exact_splits_give_scikit_learns_trees(leaves, weighted):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(1500, 4)).astype(np.float32)
    y = X[:, 0] * X[:, 1] + rng.standard_t(3, 1500)
    w = rng.exponential(size=1500) if weighted else None
    peer = GradientBoostingRegressor(
        n_estimators=25,
        learning_rate=0.2,
        max_leaf_nodes=leaves,
        max_depth=None,
        min_samples_leaf=10,
    ).fit(X, y, w)
    model = boost(25, max_leaves=leaves, max_bins=None).fit(X, y, w)
    assert_allclose(model.predict(X), peer.predict(X), atol=1e-9)
    assert_allclose(model.feature_importances_, peer.feature_importances_, atol=1e-9)


def test_an_outcome_is_fitted_as_if_alone(mixed):
    X, Y = mixed
    both = boost(subsample=0.6).fit(X, Y).predict(X)
    assert_array_equal(both[:, 1], boost(subsample=0.6).fit(X, Y["v"]).predict(X))


def test_predictions_at_any_tree_counts(mixed):
    X, Y = mixed
    model = boost().fit(X, Y)
    stages = model.predict(X, [40, 0, 7, 40])
    assert stages.shape == (600, 2, 4)
    assert_allclose(stages[:, :, 1], np.tile(Y.mean(), (600, 1)))
    assert_allclose(stages[:, :, 2], boost(7).fit(X, Y).predict(X), atol=1e-12)
    assert_array_equal(stages[:, :, 0], stages[:, :, 3])
    assert_array_equal(model.predict(X[:2], 40), stages[:2, :, 0])
    assert_allclose(((Y - stages[:, :, 0]) ** 2).mean(), model.train_loss_.loc[40])
    assert model.predict(X[:0]).shape == (0, 2)


def test_test_rows_are_never_trained_on(mixed):
    X, Y = mixed
    model = boost(test_fraction=0.25).fit(X, Y)
    test = model.test_rows_
    alone = boost().fit(X.drop(test), Y.drop(test))
    assert len(test) == 150
    assert_array_equal(model.predict(X, 60), alone.predict(X))
    errors = (Y.iloc[test] - alone.predict(X.iloc[test])) ** 2
    assert_allclose(model.test_loss_.loc[60], errors.mean())


def test_cross_validation_stops_overfitting_whatever_the_outcomes_scales(mixed):
    X, Y = mixed
    model = boost(300, cv_folds=4, max_leaves=8).fit(X, Y)
    assert 10 < model.best_n_trees_ < 150
    assert_array_equal(model.predict(X), model.predict(X, model.best_n_trees_))
    rescaled = boost(300, cv_folds=4, max_leaves=8).fit(X, Y * [1, 1024])
    assert rescaled.best_n_trees_ == model.best_n_trees_


def test_leave_one_out_loss_is_that_of_refits(mixed):
    X, y = mixed[0][:30], mixed[1]["u"][:30]
    model = boost(5, min_samples_leaf=3, cv_folds=30).fit(X, y)
    refits = (boost(5, min_samples_leaf=3).fit(X.drop(i), y.drop(i)) for i in range(30))
    errors = [y[i] - refit.predict(X[i : i + 1])[0] for i, refit in enumerate(refits)]
    assert model.cv_loss_.iloc[-1, 0] == pytest.approx(np.mean(np.square(errors)))


def test_threads_and_processes_change_nothing(mixed):
    def losses(n_jobs):
        return boost(cv_folds=3, subsample=0.5, n_jobs=n_jobs).fit(*mixed).cv_loss_

    assert_array_equal(losses(1), losses(2))
    with joblib.parallel_config("loky"):
        assert_array_equal(losses(1), losses(2))


@pytest.mark.parametrize("folds", [1, 2])
def test_an_interrupt_stops_every_thread_and_leaves_the_model(mixed, folds):
    model = boost().fit(*mixed)
    before = model.predict(mixed[0])
    threading.Timer(0.3, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        model.set_params(n_trees=2_000_000, cv_folds=folds, n_jobs=2).fit(*mixed)
    time.sleep(0.5)
    spent = time.process_time()
    time.sleep(0.3)
    assert time.process_time() - spent < 0.05
    assert_array_equal(model.predict(mixed[0]), before)


def test_weights(mixed):
    x = np.repeat(np.arange(40.0), 2)[:, None]
    assert_allclose(boost().fit(x, np.tile([0, 10], 40), np.tile([9, 1], 40)).predict(x), 1)
    X, Y = mixed
    w = np.arange(600) % 3
    options = {"min_samples_leaf": 1, "max_bins": None}
    repeated = boost(**options).fit(X.loc[X.index.repeat(w)], Y.loc[X.index.repeat(w)])
    for unit in (1, 1e-200, 1e200):
        assert_allclose(
            boost(**options).fit(X, Y, w * unit).predict(X), repeated.predict(X), atol=1e-9
        )
    options = {"subsample": 0.5, "cv_folds": 3}
    removed = boost(**options).fit(X[w > 0], Y[w > 0], w[w > 0])
    assert_array_equal(boost(**options).fit(X, Y, w).predict(X), removed.predict(X))


@pytest.mark.parametrize("max_bins", [255, None])
def test_missing_values_are_learned(max_bins):
    x = np.random.default_rng(0).random(900)
    gone = np.arange(900) % 10 == 0
    cases = [(np.where(gone, np.nan, x), gone | (x < 0.5)), (np.where(gone, np.nan, 1.0), gone)]
    cases += [(np.where(gone, np.nan, x), gone | (x > 0.5)), (np.where(gone, np.nan, x), gone)]
    for column, y in cases:
        stump = boost(1, learning_rate=1, max_leaves=2, max_bins=max_bins).fit(column[:, None], y)
        assert np.abs(stump.predict(column[:, None]) - y).mean() < 0.01


def test_many_levels_and_unseen_ones():
    level = np.arange(6000) % 300
    X, y = pd.DataFrame({"shop": [f"s{i}" for i in level]}), level % 7 == 0
    stump = boost(1, learning_rate=1, max_leaves=2).fit(X, y)
    assert_allclose(stump.predict(X), y, atol=1e-12)
    with pytest.warns(UserWarning, match="shop.*new"):
        assert_allclose(stump.predict(pd.DataFrame({"shop": ["new", None]})), 0, atol=1e-12)


@pytest.mark.parametrize("max_bins", [255, None])
@pytest.mark.parametrize(("scale", "shift"), [(1e-12, 0), (1e12, 0), (1, 1e9)])
def test_shifting_and_rescaling_change_nothing(max_bins, scale, shift):
    rng = np.random.default_rng(2)
    X = np.column_stack([rng.integers(30, size=800), rng.random(800)])
    y = np.round(64 * (np.sin(X[:, 0]) + X[:, 1] + rng.normal(size=800))) / 64
    moved = X * [0.1, 1e-20] + [-100, 0]
    plain = boost(subsample=0.3, max_bins=max_bins).fit(X, y).predict(X)
    other = boost(subsample=0.3, max_bins=max_bins).fit(moved, y * scale + shift).predict(moved)
    assert_allclose((other - shift) / scale, plain, atol=1e-5 if shift else 1e-10)


def test_containers_and_column_order(mixed):
    X, Y = mixed[0].drop(columns="grade"), mixed[1]
    model = boost().fit(X, Y)
    assert_array_equal(model.predict(X.iloc[:, ::-1]), model.predict(X))
    assert_array_equal(
        boost().fit(pl.from_pandas(X), pl.from_pandas(Y)).predict(X), model.predict(X)
    )


@pytest.mark.parametrize("n_rows", [1, 2, 5, 50])
@pytest.mark.parametrize("loss", ["squared", "absolute", "quantile", "poisson", "logistic"])
def test_constant_outcomes_and_few_rows(n_rows, loss):
    X = np.random.default_rng(0).random((n_rows, 8))
    Y = np.tile([0, 1 if loss == "logistic" else 0.1], (n_rows, 1))
    model = boost(loss=loss, subsample=0.5).fit(X, Y)
    assert_allclose(model.predict(X), Y, atol=1e-7)
    assert not model.relative_influence().to_numpy().any()


def test_influence(mixed):
    X, Y = mixed
    model = boost().fit(X.assign(flat=1.0, empty=np.nan, blank=pd.Categorical([None] * 600)), Y)
    table = model.relative_influence()
    assert_allclose(table.sum(), 100)
    assert not table.loc[["flat", "empty", "blank"]].to_numpy().any()
    assert table.loc["c", "v"] > 50 > 5 > table.loc["c", "u"]
    fall = 600 * (model.train_loss_.iloc[0] - model.train_loss_.iloc[-1])
    assert_allclose(model.relative_influence(scale="raw").sum() * 0.2 * 1.8, fall)
    assert model.relative_influence(5, "total").to_numpy().sum() == pytest.approx(100)


def test_losses_estimate_what_they_should():
    rng = np.random.default_rng(3)
    x = np.repeat([[0.0], [1.0]], 1001, axis=0)
    skewed, counts = rng.exponential(1 + x[:, 0]), rng.poisson(1 + 4 * x[:, 0])
    cases = [
        ({"loss": "absolute"}, skewed, np.median),
        ({"loss": "quantile", "quantile": 0.9}, skewed, lambda y: np.quantile(y, 0.9)),
        ({"loss": "poisson"}, counts, np.mean),
        ({"loss": "logistic"}, counts > 2, np.mean),
    ]
    for options, y, centre in cases:
        found = boost(150, **options).fit(x, y).predict([[0], [1]])
        assert_allclose(found, [centre(y[:1001]), centre(y[1001:])], rtol=1e-6)


def test_saving(mixed, tmp_path):
    X, Y = mixed
    model = boost(cv_folds=2, test_fraction=0.2).fit(X, Y)
    model.save(tmp_path / "model")
    for copy in (covary.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(copy.predict(X), model.predict(X))
        assert copy.relative_influence().equals(model.relative_influence())
        assert copy.cv_loss_.equals(model.cv_loss_)


@pytest.mark.parametrize(
    "options",
    [
        {"n_trees": 0},
        {"learning_rate": 0},
        {"max_leaves": 1},
        {"max_bins": 1},
        {"subsample": 1.5},
        {"test_fraction": 1},
        {"cv_folds": 601},
        {"loss": "squard"},
        {"quantile": 0.9},
        {"min_samples_leaf": 0},
    ],
)
def test_bad_settings_are_named(mixed, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        boost(**options).fit(*mixed)


def test_bad_outcomes_and_counts_are_named(mixed):
    X, Y = mixed
    for options, y in [({"loss": "poisson"}, Y), ({"loss": "logistic"}, Y), ({}, Y * 1e200)]:
        with pytest.raises(ValueError, match="column 'u' of y"):
            boost(**options).fit(X, y)
    for n_trees in (61, [1, -1], [], 2.5):
        with pytest.raises(ValueError, match="n_trees"):
            boost().fit(X, Y).predict(X, n_trees)


def test_the_loss_plot(mixed, figures):
    ax = boost(cv_folds=2, test_fraction=0.2).fit(*mixed).plot()
    assert [line.get_label() for line in ax.lines[:3]] == ["training", "test", "cross-validation"]


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.filterwarnings("ignore:.*taken for an identifier")
def test_awkward_tables_give_finite_and_consistent_fits(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.choice([3, 30, 400, 1200]))
    wide = rng.standard_cauchy(n) * 10.0 ** rng.integers(-200, 200)
    X = pd.DataFrame({"wide": wide, "tied": rng.poisson(0.3, n) * rng.random(n)})
    X["near"] = 1 + rng.integers(5, size=n) * 2.0**-52
    X["level"] = pd.Categorical(rng.integers(rng.choice([1, 3, 400]), size=n))
    X = X.mask(rng.random(X.shape) < rng.choice([0, 0.05, 0.9], 4))
    y, w = rng.standard_cauchy(n), 10.0 ** rng.uniform(-20, 0, n) if seed % 2 else None
    model = boost(
        15,
        max_leaves=rng.choice([2, 5, 60]),
        min_samples_leaf=rng.choice([1, 7]),
        max_bins=[None, 3, 255, 300][rng.integers(4)],
        subsample=rng.choice([0.2, 1]),
        loss=["squared", "absolute"][seed % 5 == 0],
    ).fit(X, y, w)
    errors = np.abs(y - model.predict(X)) ** (2 if seed % 5 else 1)
    assert model.train_loss_.iloc[-1, 0] == pytest.approx(np.average(errors, weights=w))
    assert np.isfinite(model.interactions(X).table["score"]).all()
    assert (model.relative_influence().to_numpy() >= 0).all()


@pytest.mark.parametrize("leaves", [2, 60])
def test_a_prediction_ignores_the_other_rows_and_their_order_in_memory(leaves):
    rng = np.random.default_rng(0)
    X = np.where(rng.random((1500, 4)) < 0.1, np.nan, rng.random((1500, 4)))
    model = boost(20, max_leaves=leaves).fit(X, np.nansum(X, axis=1)[:, None] * [1, -2])
    whole = model.predict(np.asfortranarray(X))
    for rows in (slice(1), slice(9), slice(40), slice(300), slice(None), slice(None, None, 3)):
        assert_array_equal(model.predict(X[rows]), whole[rows])


@pytest.mark.parametrize("loss", ["poisson", "logistic"])
def test_the_training_loss_is_the_deviance(loss):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(777, 2))
    y = rng.poisson(np.exp(2 * X[:, 0])) if loss == "poisson" else 1 * (X[:, 0] + X[:, 1] > 0)
    weights = rng.gamma(2, size=777)
    model = boost(loss=loss).fit(X, y, weights)
    score, factor = (mean_poisson_deviance, 1) if loss == "poisson" else (log_loss, 2)
    expected = factor * score(y, model.predict(X), sample_weight=weights)
    assert_allclose(model.train_loss_.iloc[-1], expected, rtol=1e-11)
