"""Tables as users have them."""

import tracemalloc

import covary
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def X(rng):
    return rng.random((200, 3))


@pytest.fixture
def signal(X, rng):
    return 4 * X[:, 0] - 2 + rng.normal(0, 0.3, len(X))


@pytest.fixture
def frame(X):
    return pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "site": np.where(X[:, 2] > 0.5, "n", "s")})


def test_containers_give_one_fit(subject, frame, signal):
    expected = subject.mean(subject.fit(frame, signal), frame)
    tables = [
        frame.astype({"site": "category", "a": "Float64"}),
        frame.astype({"site": object}).set_axis(np.arange(200)[::-1]),
        frame.convert_dtypes(dtype_backend="pyarrow"),
        pl.from_pandas(frame),
        pa.Table.from_pandas(frame),
        frame.to_numpy().tolist(),
    ]
    for table, y in zip(
        tables, [pd.Series(signal), signal.tolist(), pl.Series(signal)] * 2, strict=True
    ):
        assert_array_equal(subject.mean(subject.fit(table, y), table), expected)


def test_column_types_fit_as_their_numbers(subject, X, signal):
    days, bins = (X[:, 0] * 50).astype(int), pd.cut(X[:, 1], 4)
    counts = np.where(X[:, 2] < 0.1, np.nan, days % 7)
    typed = pd.DataFrame(
        {
            "date": pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"),
            "bin": bins,
            "flag": X[:, 2] > 0.5,
            "count": pd.array(counts, "Int64"),
        }
    )
    plain = np.column_stack([days, bins.codes, X[:, 2] > 0.5, counts])
    fits = [subject.mean(subject.fit(table, signal), table) for table in (typed, plain)]
    assert_array_equal(*fits)


def test_a_series_is_one_predictor(subject, X, signal):
    column = pd.Series(X[:, 0], name="a")
    fits = [subject.mean(subject.fit(table, signal), table) for table in (column, X[:, :1])]
    assert_array_equal(*fits)


def test_array_layouts_give_the_same_draws_and_are_not_changed(subject, X, signal):
    whole, signal = np.round(X * 100), signal.astype(np.float32)
    frozen = whole.copy()
    frozen.flags.writeable = False
    expected = subject.mean(subject.fit(whole.copy(), signal.astype(float)), whole)
    strided = np.repeat(whole, 2, axis=1)[:, ::2]
    for table in whole.astype("f4"), whole.astype(int), np.asfortranarray(whole), strided, frozen:
        y = signal.astype(float).repeat(2)[::2]
        assert_array_equal(subject.mean(subject.fit(table, y), table), expected)
        assert_array_equal(table, whole)
        assert_array_equal(y, signal)


@pytest.mark.parametrize("sign", [-1, 1])
def test_trees_learn_which_way_missing_goes(subject, X, signal, sign):
    X[::10, 0], signal[::10] = np.nan, 2 * sign
    assert (sign * subject.mean(subject.fit(X, signal), X)[::10] > 0.2).all()


@pytest.mark.parametrize(("scale", "shift"), [(60, 1.7e9), (1, -100), (1e-20, 0)])
def test_a_predictors_scale_does_not_matter(subject, X, signal, scale, shift, rng):
    new = rng.random((500, 3))
    model = subject.fit(X * scale + shift, signal)
    right = np.sign(subject.mean(model, new * scale + shift)) == np.sign(new[:, 0] - 0.5)
    assert right[np.abs(new[:, 0] - 0.5) > 0.15].all()


@pytest.mark.parametrize("scale", [1e12, 1e-12, 1e200])
@pytest.mark.parametrize("subject", ["BARTRegressor", "BCFRegressor"], indirect=True)
def test_the_fit_follows_the_outcomes_scale(subject, X, signal, scale):
    moved = subject.mean(subject.fit(X, signal * scale), X)
    assert_allclose(moved / scale, subject.mean(subject.fit(X, signal), X), atol=1e-4)


@pytest.mark.parametrize("subject", ["BARTRegressor", "BCFRegressor"], indirect=True)
def test_the_fit_follows_a_shift_of_the_outcome(subject, X, signal, rmse):
    """Adding 1e9 rounds y, which can part a chain from its twin as another seed would."""
    first, second = (subject.mean(subject.fit(X, signal, random_state=k), X) for k in (0, 1))
    moved = subject.mean(subject.fit(X, signal + 1e9), X)
    assert rmse(moved - 1e9, first) < 1.5 * rmse(second, first)


def test_grow_from_root_learns_from_few_distinct_values(subject, rng):
    X = np.column_stack([rng.integers(2, size=300), rng.integers(3, size=300)])
    truth = np.where((X[:, 0] == 1) & (X[:, 1] > 0), 1.0, -1.0)
    model = subject.fit(X, truth + rng.normal(0, 0.3, 300), method="grow", n_warmup=10)
    assert (truth * subject.mean(model, X) > 0.3).all()


def test_useless_columns_keep_their_place(subject, X, signal):
    table = pd.DataFrame({"same": 1.0, "gone": np.nan, "a": X[:, 0], "word": "x", "none": None})
    model = subject.fit(table, signal)
    assert model.feature_importances_.tolist() == [0, 0, 1, 0, 0]
    assert model.inclusion_probability_.to_dict() == dict.fromkeys(table, 0) | {"a": 1}


@pytest.mark.parametrize("method", ["mcmc", "grow"])
def test_no_usable_column_gives_one_prediction(subject, signal, method):
    model = subject.fit(np.ones((200, 2)), signal, method=method, sparse=True)
    assert not model.feature_importances_.any()
    assert np.abs(subject.mean(model, np.eye(2))).max() < 0.5


def test_columns_are_matched_by_name(subject, frame, signal):
    model = subject.fit(frame, signal)
    moved = frame[["site", "b", "a"]].assign(extra=1)
    assert_array_equal(subject.mean(model, moved), subject.mean(model, frame))
    with pytest.raises(ValueError, match="'b'"):
        subject.mean(model, frame.drop(columns="b"))


def test_an_unseen_category_is_missing(subject, frame, signal):
    model = subject.fit(frame, signal + frame["site"].eq("n"))
    with pytest.warns(UserWarning, match="'site'.*'west'"):
        unseen = subject.mean(model, frame.assign(site="west"))
    assert_array_equal(unseen, subject.mean(model, frame.assign(site=None)))


def test_one_split_separates_any_set_of_levels(quick, rng):
    level = rng.integers(6, size=300)
    X, truth = pd.DataFrame({"level": pd.Categorical(level)}), level % 2
    model = quick(n_trees=1, max_depth=1, n_warmup=2000).fit(X, truth + rng.normal(0, 0.1, 300))
    assert_allclose(model.predict(X), truth, atol=0.05)


@pytest.mark.parametrize("n_rows", [1, 2, 5])
def test_a_few_rows(subject, rng, n_rows):
    X, y = rng.random((n_rows, 8)), np.resize([-1.0, 1.0], n_rows)
    if n_rows == 1:
        with pytest.raises(ValueError, match=r"1 class|1 sample"):
            subject.fit(X, y)
        return
    mean = subject.mean(subject.fit(X, y), X)
    assert mean.shape == (n_rows,)
    assert (np.abs(mean) <= 1.5).all()


@pytest.mark.parametrize("changes", [{}, {"n_variance_trees": 10}, {"method": "grow"}])
def test_a_constant_outcome_is_predicted_as_itself(quick, X, changes):
    model = quick(**changes | {"n_warmup": 20 if "method" in changes else 3000})
    assert_array_equal(model.fit(X, np.full(200, 3.5)).predict_interval(X), 3.5)


def test_a_constant_outcome_beside_another(quick, X, signal):
    model = quick(n_warmup=3000).fit(X, np.column_stack([signal, np.full(200, 3.5)]))
    assert_array_equal(model.predict_draws(X)[..., 1], 3.5)
    assert np.corrcoef(model.predict(X)[:, 0], signal)[0, 1] > 0.9
    assert np.isfinite(model.summary()[["mean", "sd"]]).all(axis=None)


@pytest.mark.parametrize("changes", [{}, {"n_variance_trees": 10}])
def test_an_outcome_without_noise(quick, X, changes):
    y = np.round(X[:, 0])
    model = quick(n_warmup=3000, **changes).fit(np.round(X), y)
    assert_allclose(model.predict_interval(np.round(X)), [y, y], atol=0.02)


def test_outcomes_that_determine_each_other(quick, X, signal):
    model = quick(n_warmup=3000).fit(X, np.column_stack([signal, 100 - signal]))
    assert_allclose(model.predict_draws(X).sum(axis=-1), 100, atol=0.05)
    assert np.corrcoef(model.predict(X)[:, 0], signal)[0, 1] > 0.9


def test_no_rows_to_predict(case):
    model, X, y = case.model, case.X, case.y
    none = {name: value[:0] for name, value in case.given.items()}
    assert model.predict(X[:0], **none).shape == (0, *y.shape[1:])
    assert model.predict_draws(X[:0], **none).shape == (2, 20, 0, *y.shape[1:])
    assert model.log_likelihood(X[:0], y[:0], **none).shape == (2, 20, 0)
    if hasattr(model, "predict_interval"):
        assert model.predict_interval(X[:0], **none)[0].shape == (0, *y.shape[1:])


def test_one_column_of_outcomes_keeps_its_axis(quick, X, signal):
    model = quick().fit(X, signal[:, None])
    assert model.predict(X[:1]).shape == (1, 1)
    assert model.predict_draws(X[:1]).shape == (2, 20, 1, 1)
    assert model.error_cov_.shape == (2, 20, 1, 1)


@pytest.mark.parametrize("unit", [1, 1e-9, 1e9])
def test_weights_are_precisions(quick, X, unit):
    y, weights = np.repeat([0.0, 10.0], 200), np.repeat([9, 1], 200) * unit
    model = quick().fit(np.vstack([X, X]), y, weights)
    assert model.predict(X).mean() == pytest.approx(1, abs=0.15)
    assert model.error_cov_.mean() == pytest.approx(45 * unit, rel=0.1)
    light, heavy = (model.error_sd_draws(X[:1], sample_weight=w) for w in (1, 4))
    assert_allclose(light, 2 * heavy)


@pytest.mark.parametrize("kind", [covary.BARTRegressor, covary.BCFRegressor])
def test_a_zero_weight_removes_the_row(quick, X, signal, rng, kind):
    given = {"groups": np.arange(200) // 25, "group_slopes": rng.normal(size=200)}
    given["basis" if kind is covary.BARTRegressor else "treatment"] = rng.normal(size=200)
    weights = np.where(np.arange(200) < 150, 1 + X[:, 1], 0)
    kept = {name: value[:150] for name, value in given.items()}
    signal[150:] = 1e6
    weighted = quick(kind).fit(X, signal, sample_weight=weights, **given)
    dropped = quick(kind).fit(X[:150], signal[:150], sample_weight=weights[:150], **kept)
    assert_array_equal(weighted.predict_draws(X, **given), dropped.predict_draws(X, **given))


def test_means_and_intervals_are_computed_in_blocks(quick, X, signal, rng):
    model, new = quick(n_trees=2, n_draws=500).fit(X, signal), rng.random((20_000, 3))
    tracemalloc.start()
    mean, (lower, upper) = model.predict(new), model.predict_interval(new)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000 * 1000 * 8 / 2
    assert_allclose(mean[-3:], model.predict(new[-3:]), atol=1e-5)
    assert_allclose([lower[-3:], upper[-3:]], model.predict_interval(new[-3:]))


@pytest.mark.parametrize("kind", [covary.BARTRegressor, covary.BayesianLinearRegression])
def test_intervals_do_not_depend_on_the_weights_unit(kind, rng):
    X, weights = rng.random((100, 2)), rng.uniform(1, 2, 100)
    y, model = X[:, 0] + rng.normal(size=100), kind(n_chains=2, random_state=0)
    intervals = [model.fit(X, y, weights * unit).predict_interval(X) for unit in (1, 2.0**20)]
    np.testing.assert_allclose(*intervals)


@pytest.mark.parametrize("joint", ["both", "shared"])
def test_an_outcome_that_completes_another_costs_no_accuracy(rng, joint):
    X = rng.random((600, 5))
    truth = 10 * np.sin(3 * X[:, 0] * X[:, 1]) + 10 * X[:, 2]
    y, model = truth + rng.normal(size=600), covary.BARTRegressor(joint=joint, random_state=0)
    alone = np.std(model.fit(X, y).predict(X) - truth)
    assert np.std(model.fit(X, np.c_[y, 100 - y]).predict(X)[:, 0] - truth) < 1.1 * alone
