"""The objects from which users write their own samplers."""

import inspect
import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from covary.r_compat import base
from covary.r_compat import stochtree as st


def sampler(X, y, kind=0, basis=None, start=0.0, dataset=None, **settings):
    dim = 1 if basis is None else basis.shape[1]
    s = SimpleNamespace(rng=st.createCppRNG(1), noise=st.createGlobalModelConfig(0.25))
    s.data, s.outcome = dataset or st.createForestDataset(X, basis), st.createOutcome(y)
    s.config = st.createForestModelConfig(
        num_trees=10, num_features=X.shape[1], leaf_dimension=dim, leaf_model_type=kind, **settings
    )
    s.model = st.createForestModel(s.data, s.config, s.noise)
    s.forest = st.createForest(10, dim, basis is None, kind == 3)
    s.samples = st.createForestSamples(10, dim, basis is None, kind == 3)
    s.forest.prepare_for_sampler(s.data, s.outcome, s.model, kind, [start] * dim)

    def sweep(count, gfr=False):
        for _ in range(count):
            s.model.sample_one_iteration(
                s.data, s.outcome, s.samples, s.forest, s.rng, s.config, s.noise, gfr=gfr
            )

    s.sweep = sweep
    return s


def assert_balanced(s, y):
    assert s.outcome.get_data() + s.forest.predict(s.data) == pytest.approx(y, abs=1e-10)


def test_every_export_is_mirrored_or_documented_and_methods_have_rs_signatures():
    tests = Path(__file__).parents[1]
    recorded = json.loads((tests / "r_compat/recorded/signatures/stochtree.json").read_text())
    absent = (tests.parent / "docs/stochtree.md").read_text().split("## What is not mirrored")[1]
    config = st.createForestModelConfig(num_trees=1, num_features=1)
    words = {None: inspect.Parameter.empty, "NULL": None, "TRUE": True, "FALSE": False, "F": False}
    for name, (arguments,) in recorded.items():
        kind, _, method = name.partition("$")
        if not method:
            assert hasattr(st, name.replace(".", "_")) or f"`{name}`" in absent
            continue
        owner = config if kind == "ForestModelConfig" else getattr(st, kind)
        found = getattr(st, kind) if method == "initialize" else getattr(owner, method)
        ours = [(p.name, p.default) for p in inspect.signature(found).parameters.values()]
        theirs = [(key, words[v] if v in words else float(v)) for key, v in arguments.items()]
        assert [pair for pair in ours if pair[0] != "self"] == theirs


def test_a_gibbs_loop_recovers_the_mean_the_noise_and_the_groups():
    rng = np.random.default_rng(0)
    X, groups = rng.uniform(size=(600, 2)), rng.choice([10, 20, 30], 600)
    truth = 2 * (X[:, 0] > 0.5) + (groups - 20) / 10
    y = truth + 0.3 * rng.normal(size=600)
    s, tracker = sampler(X, y, start=y.mean()), st.createRandomEffectsTracker(groups)
    s.forest.adjust_residual(s.data, s.outcome, s.model, False, False)
    data, model = (
        st.createRandomEffectsDataset(groups, np.ones(600)),
        st.createRandomEffectsModel(1, 3),
    )
    effects = st.createRandomEffectSamples(1, 3, tracker)
    for sweep in range(80):
        s.sweep(1, gfr=sweep < 5)
        variance = st.sampleGlobalErrorVarianceOneIteration(s.outcome, s.data, s.rng, 0, 0)
        s.noise.update_global_error_variance(variance)
        s.config.update_leaf_model_scale(st.sampleLeafVarianceOneIteration(s.forest, s.rng, 3, 0.1))
        model.sample_random_effect(data, s.outcome, tracker, effects, True, variance, s.rng)
    draws = s.samples.predict(s.data) + effects.predict(groups)
    assert np.sqrt(np.mean((draws[:, 30:].mean(axis=1) - truth) ** 2)) < 0.12
    assert variance == pytest.approx(0.09, rel=0.25)
    assert_balanced(s, y - model.predict(data, tracker))
    st.resetActiveForest(s.forest, s.samples, 3)
    st.resetForestModel(s.model, s.forest, s.data, s.outcome, True)
    st.resetRandomEffectsModel(model, effects, 3, 1)
    st.resetRandomEffectsTracker(tracker, model, data, s.outcome, effects)
    assert s.outcome.get_data() == pytest.approx(y - draws[:, 3])
    st.rootResetRandomEffectsModel(model, [0], np.zeros((1, 3)), 1, 1, 1, 1)
    st.rootResetRandomEffectsTracker(tracker, model, data, s.outcome)
    s.sweep(1)
    assert_balanced(s, y)


def test_leaves_have_their_conjugate_posterior_under_weights_and_a_full_prior(d):
    scale, weights = np.array([[0.002, 0.001], [0.001, 0.003]]), 1 + d.X[:, 0]
    data = st.createForestDataset(d.X, d.W, 100 * weights)
    s = sampler(d.X, d.y, 2, d.W, dataset=data, max_depth=0, leaf_model_scale=scale)
    s.sweep(600)
    draws, precisions = s.samples.predict_raw(data)[0].T, 1 / (0.25 * 100 * weights)
    cov = np.linalg.inv(np.linalg.inv(10 * scale) + d.W.T * precisions @ d.W)
    error = np.sqrt(np.diag(cov) / len(draws))
    assert (np.abs(draws.mean(axis=0) - cov @ (d.W.T * precisions) @ d.y) < 4.5 * error).all()
    assert draws.var(axis=0) == pytest.approx(np.diag(cov), rel=4 * np.sqrt(2 / 600))


def test_the_residual_follows_a_new_basis_and_a_new_outcome(d):
    s = sampler(d.X, d.y, 1, d.W[:, :1])
    s.sweep(2, gfr=True)
    s.data.update_basis(d.W[:, 1])
    s.model.propagate_basis_update(s.data, s.outcome, s.forest)
    assert_balanced(s, d.y)
    s.outcome.update_data(-d.y)
    s.model.propagate_residual_update(s.outcome)
    s.sweep(2)
    assert_balanced(s, -d.y)


def test_a_variance_forest_updates_the_weights():
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(2000, 1))
    sd = np.where(X[:, 0] < 0.5, 0.25, 1.0)
    priors = {"variance_forest_shape": 5, "variance_forest_scale": 4.5}
    data = st.createForestDataset(X, variance_weights=np.full(2000, 2))
    s = sampler(X, sd * rng.normal(size=2000), 3, start=2.0, dataset=data, **priors)
    s.sweep(3, gfr=True)
    s.sweep(40)
    assert s.data.get_variance_weights() == pytest.approx(2 * s.forest.predict(s.data))
    found = np.sqrt(0.5 * s.samples.predict(s.data)[:, 10:].mean(axis=1))
    assert np.median(np.abs(found / sd - 1)) < 0.08


def test_only_the_chosen_trees_are_updated_and_settings_can_change(d):
    s = sampler(d.X, d.y, sweep_update_indices=[2, 5])
    s.sweep(2, gfr=True)
    assert np.flatnonzero(s.samples.get_granular_split_counts(3)[1].sum(axis=1)).tolist() == [2, 5]
    s.config.update_sweep_indices(None)
    s.config.update_max_depth(1)
    s.config.update_variable_weights([0, 0, 1])
    s.sweep(1, gfr=True)
    assert not s.forest.get_forest_split_counts(3)[:2].any()
    assert s.forest.average_max_depth() <= 1
    assert_balanced(s, d.y)


def test_unordered_features_split_by_level_and_survive_json(tmp_path):
    X = (np.arange(700) % 70)[:, None]
    s = sampler(X, 3.0 * (X[:, 0] % 2), feature_types=[2])
    s.sweep(2, gfr=True)
    assert s.samples.is_categorical_split_node(0, 0, 0)
    assert len(set(s.samples.node_split_categories(0, 0, 0) % 2)) == 1
    s.samples.save_json(tmp_path / "forest.json")
    (loaded := st.createForestSamples(1)).load_json(tmp_path / "forest.json")
    assert np.array_equal(loaded.predict(s.data), s.samples.predict(s.data))


def test_trees_built_by_hand_answer_as_rs_do():
    samples, data = st.createForestSamples(2, 1, True), st.createForestDataset([[0, 0.1], [0, 0.9]])
    for value in range(1, 6):
        samples.add_forest_with_constant_leaves(value)
    samples.add_numeric_split_tree(4, 0, 0, 1, 0.5, -1, 1)
    samples.add_numeric_split_tree(4, 0, 1, 1, 0.2, -2, 2)
    assert samples.nodes(4, 0).tolist() == [0, 2, 1, 4, 3]
    assert samples.leaves(4, 0).tolist() == [2, 3, 4]
    assert [samples.parent_node(4, 0, node) for node in range(5)] == [-1, 0, 0, 1, 1]
    assert (samples.node_split_threshold(4, 0, 1), samples.node_depth(4, 0, 4)) == (0.2, 2)
    assert (samples.num_leaf_parents(4, 0), samples.sum_leaves_squared(4)) == (1, 34)
    assert samples.average_max_depth() == 0.2
    leaves = st.computeForestLeafIndices(samples, data.covariates, forest_inds=4)
    assert leaves.ravel().tolist() == [1, 0, 3, 3]
    samples.collapse(2)
    assert samples.predict(data).tolist() == [[5, 5.5], [5, 7]]
    samples.combine_forests([0, 1])
    samples.multiply_forest(1, 2)
    assert samples.predict(data).tolist() == [[10.5, 11], [12, 14]]
    samples.delete_sample(0)
    assert samples.predict(data).tolist() == [[11], [14]]


def test_forests_merge_and_shift(d):
    s, other = sampler(d.X, d.y), st.createForest(2, 1, True)
    s.sweep(1, gfr=True)
    assert other.is_empty()
    other.set_root_leaves(1.5)
    other.merge_forest(s.forest)
    other.add_constant(1)
    other.multiply_constant(2)
    assert other.predict(s.data) == pytest.approx(2 * (s.forest.predict(s.data) + 3 + 12))
    with pytest.raises(ValueError, match="single leaf"):
        other.set_root_leaves(0)


def test_objects_that_do_not_belong_together_are_refused(d):
    s = sampler(d.X, d.y)
    with pytest.raises(ValueError, match="forest_num"):
        s.samples.num_nodes(0, 0)
    s.outcome = st.createOutcome(d.y[:5])
    with pytest.raises(ValueError, match="5 rows"):
        s.sweep(1)
    s.forest = st.createForest(10)
    with pytest.raises(ValueError, match="is_leaf_constant"):
        s.sweep(1)


def test_the_helpers(d):
    from scipy.stats import invgamma

    design = np.column_stack([np.ones(120), d.X])
    variance = np.linalg.lstsq(design, d.y, rcond=None)[1][0] / 120
    found = st.calibrateInverseGammaErrorVariance(d.y, d.X + 1e6, standardize=False)
    assert invgamma.cdf(variance, 3, scale=3 * found) == pytest.approx(0.9)
    base.set_seed(1)
    assert sorted(st.sample_without_replacement([7, 8, 9], [0.5, 0, 0.5], 2)) == [7, 9]
