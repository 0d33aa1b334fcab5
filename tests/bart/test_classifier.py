import numpy as np
import pandas as pd
import polars as pl
import pytest
from covary import BARTClassifier
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import ndtr, softmax

pytestmark = pytest.mark.filterwarnings("error")


def probit(X):
    chance = ndtr(3 * X[:, 0] - 2)
    return np.column_stack([1 - chance, chance])


def cloglog(X):
    beyond = np.exp(-np.exp(2 * X[:, :1] + [-2, -1.5]).cumsum(axis=1))
    return -np.diff(beyond, prepend=1, append=0)


def unordered(X):
    return softmax(np.column_stack([3 * X[:, 0], 3 * X[:, 1], np.ones(len(X))]), axis=1)


@pytest.mark.parametrize(
    ("link", "truth"), [("probit", probit), ("cloglog", cloglog), ("softmax", unordered)]
)
def test_each_link_recovers_its_probabilities(thorough, rng, rmse, link, truth):
    X, new = rng.random((1000, 3)), rng.random((300, 3))
    y = rng.multinomial(1, truth(X)).argmax(axis=1)
    model = thorough(BARTClassifier, link=link).fit(X, y)
    chances = model.predict_proba(new)
    assert_allclose(chances.sum(axis=1), 1)
    assert rmse(chances, truth(new)) < 0.085
    assert_array_equal(model.predict(new), chances.argmax(axis=1))
    lower, upper = model.predict_proba_interval(new)
    assert ((lower < truth(new)) & (truth(new) < upper)).mean() > 0.9
    drawn = model.predict_draws(new)
    assert_allclose(np.bincount(drawn.ravel()) / drawn.size, chances.mean(axis=0), atol=0.007)


@pytest.mark.parametrize("link", ["probit", "cloglog", "softmax"])
@pytest.mark.parametrize("labels", [("yes", "no"), ("no", "yes")])
def test_columns_follow_classes_even_when_separated(quick, link, labels):
    X = np.linspace(0, 1, 100)[:, None]
    y = np.repeat(labels, 50)
    model = quick(BARTClassifier, link=link, n_warmup=1000).fit(X, y)
    assert model.classes_.tolist() == ["no", "yes"]
    assert model.predict_proba(X[:1])[0, model.classes_ == labels[0]] > 0.9
    assert model.predict([[0], [1]]).tolist() == list(labels)
    assert np.isfinite(model.log_likelihood(X, y[::-1])).all()


def test_the_link_follows_the_type_of_y(quick, rng):
    X, order = rng.random((90, 2)), ["low", "mid", "high"]
    words = np.array(order)[(3 * X[:, 0]).astype(int)]
    assert quick(BARTClassifier).fit(X, words == "low").link_ == "probit"
    assert quick(BARTClassifier).fit(X, words).link_ == "softmax"
    ordered = quick(BARTClassifier).fit(X, pd.Categorical(words, order, ordered=True))
    assert (ordered.link_, ordered.classes_.tolist()) == ("cloglog", order)
    enum = quick(BARTClassifier, link="cloglog").fit(X, pl.Series(words, dtype=pl.Enum(order)))
    assert_array_equal(enum.predict_proba(X), ordered.predict_proba(X))


def test_groups_shift_a_probit(thorough, rng):
    X, groups = rng.random((800, 2)), np.arange(800) % 20
    effects = rng.normal(size=20)
    model = thorough(BARTClassifier).fit(X, rng.random(800) < ndtr(effects[groups]), groups=groups)
    found = model.group_effects().values.mean(axis=(0, 1)).ravel()
    assert np.corrcoef(found, effects)[0, 1] > 0.9
    lower, upper = model.predict_proba_interval(X[[0, 0]], groups=[0, 99])
    assert (upper - lower)[1, 0] > 1.5 * (upper - lower)[0, 0]
