"""Models that R wrote, models that we write, and damaged ones."""

import copy
import json
import pickle
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from covary.r_compat import predict, stochtree

HERE = Path(__file__).parent
REFERENCES = "bart_basis_variance_rfx", "bart_factor", "bart_probit", "bcf"


def reference(name):
    load = getattr(stochtree, f"create{name.split('_')[0].upper()}ModelFromJsonFile")
    expected = json.loads((HERE / "reference" / f"{name}.expected.json").read_text())
    results = {key: result["value"] for key, result in expected["results"].items()}
    return load(HERE / "reference" / f"{name}.model.json"), expected["inputs"], results


def assert_same(ours, theirs):
    if hasattr(theirs, "keys"):
        assert list(ours) == list(theirs)
        for key in theirs:
            assert_same(ours[key], theirs[key])
    else:
        np.testing.assert_allclose(ours, np.array(theirs, float), 1e-12, 1e-12, strict=False)
        assert np.shape(ours) == np.shape(theirs)


def test_r_model_with_a_basis_a_variance_forest_and_random_effects():
    fit, given, r = reference("bart_basis_variance_rfx")
    inputs = [given[f"{name}_test"] for name in "XWgB"]
    assert_same(predict(fit, *inputs), r["posterior"])
    assert_same(predict(fit, *inputs, type="mean"), r["mean"])
    assert_same(stochtree.getRandomEffectSamples(fit), r["random_effects"])
    for forest in "mean", "variance":
        leaves = stochtree.computeForestLeafIndices(fit, inputs[0], forest)
        assert_same(leaves, r[f"leaf_indices_{forest}"])


@pytest.mark.filterwarnings("ignore:column 'g' of .* has unseen level 'z'")
def test_r_model_with_factors_a_missing_value_and_an_unseen_level():
    fit, given, r = reference("bart_factor")
    X = pd.DataFrame(given["X_test"]).iloc[:, ::-1]
    coded = stochtree.preprocessPredictionData(X, fit.train_set_metadata)
    assert_same(coded, r["X_test_processed"])
    assert_same(predict(fit, X), r["posterior"])
    assert_same(predict(fit, X, type="mean", terms="y_hat"), r["mean"])
    assert_same(stochtree.computeBARTPosteriorInterval(fit, "y_hat", 0.9, X=X), r["interval"])
    assert_same(stochtree.computeForestLeafIndices(fit, X, "mean"), r["leaf_indices_mean"])
    assert_same(stochtree.computeForestMaxLeafIndex(fit, "mean"), r["max_leaf_index_mean"])
    assert_same(stochtree.computeForestLeafVariances(fit, "mean"), r["leaf_variances"])
    assert_same(stochtree.extractParameter(fit, "sigma2"), r["sigma2_global"])
    assert_same(fit.mean_forests.get_aggregate_split_counts(7), r["split_counts"])


def test_r_probit_model():
    fit, given, r = reference("bart_probit")
    X, one = given["X_test"], {"terms": "y_hat"}
    assert_same(predict(fit, X), r["posterior"])
    assert_same(predict(fit, X, scale="probability", **one), r["probability"])
    assert_same(predict(fit, X, scale="probability", type="mean", **one), r["probability_mean"])
    assert_same(predict(fit, X, scale="class", **one), r["class"])
    assert_same(stochtree.computeForestLeafIndices(fit, X, "mean"), r["leaf_indices_mean"])


def test_r_causal_forest():
    fit, given, r = reference("bcf")
    X, Z, propensity = (given[f"{name}_test"] for name in ("X", "Z", "propensity"))
    assert_same(predict(fit, X, Z, propensity), r["posterior"])
    assert_same(predict(fit, X, Z, propensity, type="mean"), r["mean"])
    assert_same(fit.tau_0_samples, r["tau_0"])
    for forest in "prognostic", "treatment":
        leaves = stochtree.computeForestLeafIndices(fit, X, forest, propensity)
        assert_same(leaves, r[f"leaf_indices_{forest}"])


@pytest.mark.parametrize("name", ["ordinal", "cloglog", "coded", "treatments"])
def test_other_models_recorded_from_r(name):
    r = json.loads((HERE / "recorded" / f"{name}.json").read_text())
    fit = getattr(stochtree, f"create{r['kind']}ModelFromJsonString")(r["model"])
    assert_same(predict(fit, **r["inputs"], scale=r["scale"]), r["posterior"])
    interval = getattr(stochtree, f"compute{r['kind']}PosteriorInterval")
    assert_same(interval(fit, "y_hat", scale=r["scale"], **r["inputs"]), r["interval"])


def outline(value):
    """Each key and the kind of its value, with one draw and one tree standing for all."""
    if not isinstance(value, dict):
        return "number" if type(value) in (int, float) else type(value)
    return {k: outline(v) for k, v in value.items() if not k[-1].isdigit() or k.endswith("_0")}


@pytest.mark.parametrize("name", REFERENCES)
def test_a_loaded_model_is_written_with_rs_keys_and_leaf_order(name):
    fit = reference(name)[0]
    text = getattr(stochtree, f"save{fit.NAME}ModelToJsonString")(fit)
    ours, theirs = json.loads(text), json.loads((HERE / f"reference/{name}.model.json").read_text())
    assert outline(ours) == outline(theirs)
    assert json.loads(ours["preprocessor_metadata"]) == json.loads(theirs["preprocessor_metadata"])
    for t in range(10):
        a, b = (one["forests"]["forest_0"]["forest_4"][f"tree_{t}"] for one in (ours, theirs))
        assert a["leaves"] == b["leaves"]
        assert sorted(a["leaf_parents"]) == sorted(b["leaf_parents"])


def test_copies_predict_identically(case, tmp_path):
    case.export("save{}ModelToJsonFile")(case.fit, tmp_path / "model.json")
    loaded = case.export("create{}ModelFromJsonFile")(tmp_path / "model.json")
    expected = predict(case.fit, **case.inputs)
    for other in loaded, pickle.loads(pickle.dumps(case.fit)), copy.deepcopy(loaded):
        assert_same(predict(other, **case.inputs), expected)
        assert repr(other) == repr(case.fit)


def test_combined_models_hold_the_draws_of_each(case):
    document = case.export("save{}ModelToJson")(case.fit)
    both = case.export("create{}ModelFromCombinedJson")([document, document])
    term = "y_hat" if "y_hat_train" in case.fit else "variance_forest"
    once = predict(case.fit, **case.inputs, terms=term)
    assert_same(predict(both, **case.inputs, terms=term), np.hstack([once, once]))


def test_models_of_other_data_are_not_combined(d):
    fits = [stochtree.bart(d.X, y, num_mcmc=1) for y in (d.y, d.y + 1)]
    texts = [stochtree.saveBARTModelToJsonString(fit) for fit in fits]
    with pytest.raises(ValueError, match="differ in outcome_mean"):
        stochtree.createBARTModelFromCombinedJsonString(texts)
    with pytest.raises(ValueError, match="holds a BART model, not a BCF model"):
        stochtree.createBCFModelFromJsonString(texts[0])


TREE = "forests", "forest_0", "forest_0", "tree_0"


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        ((*TREE, "left", 1), 0, "reached twice"),
        ((*TREE, "right", 0), 99, "do not fit together"),
        ((*TREE, "split_index", 0), 7, "a column that is not there"),
        ((*TREE, "leaf_value", 5), None, "finite values"),
        ((*TREE, "leaves"), [1], "does not list"),
        (("forests", "forest_0", "num_samples"), 2e9, "forest_5 is missing"),
        (("outcome_scale",), 0, "outcome_scale is out of range"),
        (("parameters", "sigma2_global_samples"), [1], "has 1 values, not 5"),
        (("preprocessor_metadata",), "{", "not valid JSON"),
    ],
)
def test_damage_is_named(path, value, message):
    document = place = json.loads((HERE / "reference/bart_factor.model.json").read_text())
    for key in path[:-1]:
        place = place[key]
    place[path[-1]] = value
    with pytest.raises(ValueError, match=message):
        stochtree.createBARTModelFromJsonString(json.dumps(document))


@pytest.mark.parametrize("text", ["", '{"forests": {', "[]", "[" * 100_000, "{}", b"\xff\xfe\xfd"])
def test_text_that_is_no_model_is_refused(text):
    with pytest.raises(ValueError, match="JSON"):
        stochtree.createBARTModelFromJsonString(text)


def damage(document, rng):
    """Changes or removes one value, at any depth."""
    place = document
    while True:
        key = rng.choice(list(place) if isinstance(place, dict) else range(len(place)))
        if not isinstance(place[key], dict | list) or not place[key] or rng.random() < 0.1:
            break
        place = place[key]
    values = [None, -1, 0, 1, 2, 2.5, 2**31 - 1, 10**400, float("nan"), "x", [], {}, [[]], True]
    if rng.random() < 0.2:
        del place[key]
    else:
        place[key] = rng.choice(values)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["everything", "ordinal", "bcf two treatments"])
def test_random_damage_is_refused_or_harmless(cases, name):
    case, rng, refused = cases[name], random.Random(0), 0
    text = case.export("save{}ModelToJsonString")(case.fit)
    for _ in range(80):
        document = json.loads(text)
        damage(document if rng.random() < 0.5 else document["forests"], rng)
        try:
            loaded = case.export("create{}ModelFromJsonString")(json.dumps(document))
            assert not np.isnan(predict(loaded, **case.inputs, terms="y_hat")).any()
        except ValueError:
            refused += 1
    assert refused > 10


def test_a_document_holds_values_forests_and_random_effects(cases):
    fit, document = cases["everything"].fit, stochtree.createCppJson()
    document.add_forest(fit.variance_forests)
    document.add_random_effects(fit.rfx_samples)
    document.add_scalar("a", 1.5, "folder")
    document.add_list("b", {"c": [1, 2]})
    document.add_string_vector("d", "one")
    text = document.return_json_string()
    document = stochtree.createCppJsonString(text)
    assert stochtree.loadScalarJson(document, "a", "folder") == 1.5
    assert stochtree.loadVectorJson(document, "c", "b").tolist() == [1, 2]
    assert (document.get_string_vector("d"), document.forest_labels) == (["one"], ["forest_0"])
    forests = stochtree.loadForestContainerCombinedJsonString([text, text], "forest_0")
    effects = stochtree.loadRandomEffectSamplesCombinedJsonString([text, text], 0)
    assert forests.num_samples() == effects.num_samples() == 14
    expected = fit.rfx_samples.predict([3, 1], np.eye(2))
    assert_same(effects.predict([3, 1], np.eye(2))[:, 7:], expected)
