"""Every estimator in scikit-learn's pipelines, searches and cross-validation."""

import pickle

import covary
import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.utils import estimator_html_repr

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(120, 3)), columns=["<script>a</script>", "b", "c"])
y, z = 3 * X.iloc[:, 0].to_numpy() + rng.normal(size=120), rng.integers(2, size=120)
CHAINS = {"n_chains": 2, "n_warmup": 40, "n_draws": 20, "thin": 1, "random_state": 1}
TREES = CHAINS | {"n_trees": 10}
MODELS = [
    covary.BARTRegressor(**TREES),
    covary.BARTClassifier(**TREES),
    covary.BCFRegressor(**TREES),
    covary.BayesianLinearRegression(**CHAINS),
    covary.BayesianLogisticRegression(**CHAINS),
    covary.SpikeSlabRegressor(**CHAINS),
    covary.CurdsAndWheyRegressor(),
    covary.MultiBoostRegressor(100, random_state=1),
    covary.ConformalRegressor(covary.BayesianLinearRegression(**CHAINS), random_state=1),
]


@pytest.fixture(params=MODELS, ids=lambda model: type(model).__name__)
def case(request):
    """An estimator, its outcome, and what else it needs about each row."""
    model = clone(request.param)
    if not isinstance(model, covary.BCFRegressor):
        yield model, np.where(y > 0, "yes", "no") if is_classifier(model) else y, {}
        return
    with sklearn.config_context(enable_metadata_routing=True):
        yield model, y + 2 * z, {"treatment": z}


def piped(model):
    return make_pipeline(StandardScaler().set_output(transform="pandas"), model)


def test_every_estimator_is_tested():
    public = [getattr(covary, name) for name in covary.__all__]
    kinds = {kind for kind in public if isinstance(kind, type) and issubclass(kind, BaseEstimator)}
    assert kinds == set(map(type, MODELS))


def test_a_pipeline_predicts_as_its_steps_do_and_pickles(case):
    model, outcome, given = case
    scaled = piped(model)[0].fit_transform(X)
    expected = clone(model).fit(scaled, outcome, **given).predict(scaled, **given)
    pipeline = pickle.loads(pickle.dumps(piped(model).fit(X, outcome, **given)))
    np.testing.assert_array_equal(pipeline.predict(X, **given), expected)


def test_cross_val_score_finds_the_signal(case):
    model, outcome, given = case
    scores = cross_val_score(piped(model), X, outcome, cv=2, params=given, error_score="raise")
    assert scores.min() > 0.6


def test_a_search_prefers_the_columns_that_matter(case):
    model, outcome, given = case
    without_signal = FunctionTransformer(lambda table: table[["b", "c"]])
    grid = {"standardscaler": [without_signal, "passthrough"]}
    search = GridSearchCV(piped(model), grid, cv=KFold(2), error_score="raise")
    assert search.fit(X, outcome, **given).best_params_ == {"standardscaler": "passthrough"}


@pytest.mark.parametrize("model", MODELS[:2], ids=["regressor", "classifier"])
def test_groups_are_routed_on_request(model):
    outcome = z if is_classifier(model) else z + 0.05 * X.b
    with sklearn.config_context(enable_metadata_routing=True):
        model = clone(model).set_fit_request(groups=True).set_score_request(groups=True)
        assert cross_val_score(model, X, outcome, cv=2, params={"groups": z}).min() > 0.9


def test_a_notebook_shows_the_estimator_and_no_markup_from_the_data(case):
    model, outcome, given = case
    for page in estimator_html_repr(model), model.fit(X, outcome, **given)._repr_html_():
        assert type(model).__name__ in page
        assert "<script>a" not in page
