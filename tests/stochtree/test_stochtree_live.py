"""Checks against R's stochtree, wherever that is installed."""

import numpy as np
import pytest
from covary.r_compat import Call, base, crosscheck, from_r, predict, stochtree, to_r
from covary.r_compat._bridge import session
from covary.r_compat._bridge.compare import Comparison, compare_values
from covary.r_compat._mirror import Check

pytestmark = pytest.mark.r


def scales(case):
    linked = case.fit.model_params.outcome_model.link != "identity"
    return ["linear", "probability"][: 1 + linked]


def agree(ours, theirs):
    Comparison.of(compare_values(ours, theirs, Check(tolerance=1e-12))).verify()


def test_a_model_fitted_here_predicts_the_same_in_r(case):
    for scale in scales(case):
        for type in "posterior", "mean":
            table = crosscheck(predict, case.fit, **case.inputs, scale=scale, type=type).verify()
            assert set(table.verdict) == {"agrees"}


def test_intervals_contrasts_and_leaves_agree(case):
    fit, inputs = case.fit, case.inputs
    for scale in scales(case):
        interval = case.export("compute{}PosteriorInterval")
        term = "y_hat" if "y_hat_train" in fit else "variance_forest"
        crosscheck(interval, fit, term, 0.8, scale, **inputs).verify()
        sides = {f"{name}_0": value for name, value in inputs.items()}
        sides |= {f"{name}_1": value[::-1] for name, value in inputs.items()}
        # R's contrast of a causal forest cannot build the basis of a built-in model_spec.
        if term == "y_hat" and not (case.name == "BCF" and "rfx_samples" in fit):
            crosscheck(case.export("computeContrast{}Model"), fit, **sides, scale=scale).verify()
    forest = next(name for name, field in fit.FORESTS.items() if field in fit)
    leaves = stochtree.computeForestLeafIndices
    # R's leaf indices cannot use a propensity model of factors.
    propensity = inputs["Z"] / 2 if "bart_propensity_model" in fit else inputs.get("propensity")
    crosscheck(leaves, fit, inputs["X"], forest, propensity).verify()
    crosscheck(stochtree.computeForestMaxLeafIndex, fit, forest).verify()
    if "rfx_samples" in fit:
        crosscheck(stochtree.getRandomEffectSamples, fit).verify()


def test_a_model_fitted_in_r_has_our_fields_and_priors_and_predicts_the_same_here(case):
    theirs = to_r(Call(case.function, **case.arguments))
    shapes = "function(fit) lapply(fit, function(x) if (is.array(x)) dim(x) else length(x))"
    shapes = from_r(session.run(shapes, theirs))
    assert set(shapes) == set(case.fit)
    for name, value in case.fit.items():
        if isinstance(value, np.ndarray):
            assert value.shape == tuple(np.atleast_1d(shapes[name]))
    params = from_r(session.run("function(fit) fit$model_params", theirs))
    ours = dict(case.fit.model_params)
    if "forests_variance" in case.fit:
        del ours["a_forest"], ours["b_forest"]
    if "forests_mu" in case.fit and ours["outcome_model"].link == "probit":
        del ours["standardize"]  # R reports True, but does not standardize.
    agree(ours, params)
    text = from_r(to_r(Call(case.export("save{}ModelToJsonString"), theirs)))
    loaded = case.export("create{}ModelFromJsonString")(text)
    expected = from_r(to_r(Call("stats::predict", theirs, **case.inputs)))
    agree(predict(loaded, **case.inputs), expected)


def test_fits_agree_within_monte_carlo_error(d):
    base.set_seed(1)
    crosscheck(stochtree.bart, d.X, d.y, mean_forest_params={"num_trees": 50}).verify()
    crosscheck(stochtree.bcf, d.X, d.Z, d.y, d.X[:, 0], num_burnin=100).verify()


def test_helpers_agree(d, cases):
    crosscheck(stochtree.calibrateInverseGammaErrorVariance, d.y, d.X, d.Z, 4, 0.8, False).verify()
    crosscheck(stochtree.preprocessTrainData, d.frame).verify()
    crosscheck(stochtree.sampleBARTPosteriorPredictive, cases["ordinal"].fit, d.X[:5]).verify()
    crosscheck(
        stochtree.sampleBARTPosteriorPredictive, cases["probit"].fit, d.X[:5], None, d.groups[:5]
    ).verify()
