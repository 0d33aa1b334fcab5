"""A user's own Gibbs loop."""

import numpy as np
import pytest
from covary import BARTRegressor
from covary.sampler import (
    Chain,
    Chains,
    CodedForests,
    CovariancePrior,
    Data,
    Latent,
    MeanForest,
    MultinomialForests,
    Noise,
    OrdinalForest,
    RandomEffects,
    Trace,
    Trees,
    VarianceForest,
    sample,
)
from numpy.testing import assert_allclose, assert_array_equal

TREES = Trees(10)
FOREST = MeanForest(TREES, 0.1)


@pytest.fixture
def data(rng):
    X = rng.random((100, 2))
    return Data.read(X, np.sign(X[:, 0] - 0.5) + rng.normal(0, 0.3, 100))


def test_a_loop_in_python_equals_the_estimator_draw_for_draw(data):
    X, y, prior = data.X, 10 + 3 * data.y[:, 0], {"alpha": 0.9, "beta": 1.5, "min_samples_leaf": 4}
    run = {"n_chains": 2, "n_warmup": 70, "n_draws": 10, "thin": 2, "n_grow": 3, "random_state": 7}
    model = BARTRegressor(n_trees=16, leaf_scale=1, **prior, **run).fit(X, y)

    scaled = Data.read(X, (y - y.mean()) / y.std())
    for number in range(2):
        chain = Chain(scaled, random_state=7, number=number)
        forest = chain.add(MeanForest(Trees(16, **prior), leaf_cov=1 / 16))
        noise = chain.add(Noise(1, CovariancePrior(2, 1, half_t=True)))
        for sweep in range(90):
            forest.update(grow=sweep < 3)
            noise.update()
            if sweep >= 70 and sweep % 2:
                forest.record()
                noise.record()
        draws = forest.trace().predict(scaled)[..., 0] * y.std() + y.mean()
        assert_array_equal(draws, model.predict_draws(X, noise=False)[number])
        assert_allclose(noise.trace()["error_cov"] * y.var(), model.error_cov_[number], rtol=1e-14)


def assert_same(a, b):
    assert a.values.keys() == b.values.keys()
    for name in a.values:
        assert_array_equal(a[name], b[name])
    if a.forest is not None:
        np.testing.assert_equal(a.forest.state()["values"], b.forest.state()["values"])
    for pair in zip(a.parts, b.parts, strict=True):
        assert_same(*pair)


def test_stepping_any_models_parts_gives_its_draws(case):
    model = case.model
    plan = model._plan_again(case.X, case.y, **case.given)
    chain = Chain(plan.data, model.seed_, number=1)
    steps = [chain.add(part) for part in plan.parts.values()]
    for sweep in range(model.n_warmup + 1):
        for step in steps:
            step.update(grow=model.method == "grow" or sweep < model.n_grow)
    first = Trace(parts=list(model.traces_.values())).select([model.n_draws_])
    assert_same(Trace(parts=[step.current() for step in steps]), first)


def test_residuals_are_the_outcomes_less_the_fit(rng):
    X = np.where(rng.random((200, 2)) < 0.1, np.nan, rng.random((200, 2)))
    data = Data.read(X, np.nan_to_num(X[:, 0], nan=2) + rng.normal(0, 0.1, 200))
    chain = Chain(data, 0)
    forest, chain.error_cov = chain.add(FOREST), 0.01
    for _ in range(40):
        forest.update()
    saved = forest.current()
    assert_allclose(data.y - chain.residuals, saved.predict(data, X)[0], atol=1e-4)
    forest.update(grow=True)
    forest.restore(saved)
    assert_allclose(data.y - chain.residuals, saved.predict(data)[0], atol=1e-4)


def test_a_step_of_ones_own_on_the_residuals(data, rng):
    w = rng.normal(size=(100, 1))
    chain, slope, slopes = Chain(Data.read(data.X, data.y + 2 * w), 0), 0.0, []
    steps = chain.add(FOREST), chain.add(Noise(1, CovariancePrior(3, 0.1)))
    for _ in range(300):
        for step in steps:
            step.update()
        partial, squares = chain.residuals + slope * w, (w * w).sum()
        slope = rng.normal((w * partial).sum() / squares, np.sqrt(chain.error_cov.item() / squares))
        chain.residuals = partial - slope * w
        slopes.append(slope)
    assert abs(np.mean(slopes[100:]) - 2) < 3 * np.std(slopes[100:]) < 0.2


def test_assigned_weights_count(data):
    chain = Chain(Data.read(data.X, np.arange(100) % 2), 0)
    mean = chain.add(MeanForest(Trees(1, max_depth=0), 100))
    mean.update()
    chain.weights = np.tile([1e4, 3e4], 50)
    mean.update()
    assert mean.current().predict(data).mean() == pytest.approx(0.75, abs=0.005)


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        (lambda: [MeanForest(TREES, -1)], "leaf_cov"),
        (lambda: [MeanForest(TREES, [1, 1])], "outcomes"),
        (lambda: [MeanForest(TREES, 1, outcomes=[-1])], "outcomes"),
        (lambda: [MeanForest(10, 1)], "trees"),
        (lambda: [MeanForest(TREES, 1, basis=np.ones(5))], "basis"),
        (lambda: [MeanForest(Trees(variable_weights=[1]), 1)], "weight"),
        (lambda: [Noise([[1, 2], [2, 1]])], "error_cov"),
        (lambda: [Noise([1, 1])], "error_cov"),
        (lambda: [Noise(1, (3, 1))], "prior"),
        (lambda: [Noise(1, CovariancePrior(2, -1))], "scale"),
        (lambda: [RandomEffects([0, 1])], "groups"),
        (lambda: [RandomEffects(np.arange(100), n_groups=5)], "groups"),
        (lambda: [Latent([100], 1)], "rows"),
        (lambda: [Latent([1], 0)], "direction"),
        (lambda: [VarianceForest(TREES, (0, 1))], "leaf_prior"),
        (lambda: [VarianceForest(TREES, (9, 9))] * 2, "only one"),
        (lambda: [CodedForests([FOREST], [0, 2])], "treated"),
        (lambda: [CodedForests([TREES], [0, 1] * 50)], "forests"),
        (lambda: [OrdinalForest(TREES, (9, 9), np.arange(100), [0])], "class"),
        (lambda: [MultinomialForests(TREES, (9, 9), [0, 1], [0, 0])], "class"),
        (lambda: [TREES], "part"),
    ],
)
def test_a_bad_part_is_named(data, parts, message):
    with pytest.raises((ValueError, TypeError), match=message):
        sample(data, parts(), Chains(1, 1, 1, 1, seed=0))


def test_bad_assignments_and_starts_are_named(data):
    chain = Chain(data, 0)
    step = chain.add(FOREST)
    for name, value in ("residuals", [1.0]), ("error_cov", np.eye(2)), ("weights", np.zeros(100)):
        with pytest.raises(ValueError, match=name):
            setattr(chain, name, value)
    with pytest.raises(ValueError, match="no forest"):
        step.trace().predict(data)
    with pytest.raises(ValueError, match="trees"):
        chain.add(MeanForest(Trees(3), 1)).restore(step.current())
    with pytest.raises(ValueError, match="starts"):
        sample(data, [FOREST], Chains(2, 0, 1, 1, seed=0), starts=[Trace()])
    for name, chains in ("n_chains", Chains(0, 1, 1, 1, 0)), ("thin", Chains(1, 1, 1, 0, 0)):
        with pytest.raises(ValueError, match=name):
            sample(data, [FOREST], chains)
