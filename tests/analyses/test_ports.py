"""Each port in r_compat/analyses, against everything that its R script prints."""

import functools
import json
import re
import runpy
from pathlib import Path

import numpy as np
import pytest
from covary.r_compat import run_script
from covary.r_compat._bridge import session
from covary.r_compat._bridge.script import compare_variables

ANALYSES = Path(__file__).parents[2] / "r_compat" / "analyses"
RECORDED = Path(__file__).parent / "recorded"
NAMES = sorted(path.stem for path in ANALYSES.glob("*.R"))

# Anything else must agree to rounding, even the Gibbs samplers, which follow R's stream.
ROUNDING = 1e-8
OPTIMISER = 1e-5
# Splits that tie on a bag are settled by rounding error in R.
BAGGED = 0.01
# R's tree moves target another posterior, which the forests' tolerances allow for. The rest are
# about four standard deviations of the difference between two runs.
TOLERANCES = {
    "autocorrelation": dict.fromkeys(["ar1", "forecast", "theta", "discrepancy"], OPTIMISER),
    "boosting": {"cv_error": BAGGED, "r2": BAGGED},
    "joint_outcomes": {
        "residual_correlation": 0.025,
        "shared_forecast": 0.06,
        "rmse": 0.05,
        "similarity": 0.08,
    },
    "skill": {
        "in_sample": 0.001,
        "decision": 0.03,
        "variable_importance": 0.08,
        "left_out": 0.004,
        "skill": 0.04,
    },
    "variable_selection": {"rmse": 0.02, "R2": 0.01, "held_out_R2": 0.01, "effects": 0.01},
}


def printed(source):
    return re.findall(r"^print\((\w+)\)$", source, re.MULTILINE)


def script(name):
    return (ANALYSES / f"{name}.R").read_text()


@functools.cache
def port(name):
    return runpy.run_path(str(ANALYSES / f"{name}.py"))


def recorded(name):
    values = json.loads((RECORDED / f"{name}.json").read_text())
    return {key: one if isinstance(one, dict) else np.array(one) for key, one in values.items()}


def to_compare(name, variables):
    """The port's values, and their tolerances."""
    values = {key: port(name)[key] for key in variables}
    return values, {key: TOLERANCES[name].get(key, ROUNDING) for key in variables}


@pytest.mark.parametrize("name", NAMES)
def test_a_port_gives_rs_recorded_output(name):
    in_r = recorded(name)
    assert list(in_r) == printed(script(name)) == printed((ANALYSES / f"{name}.py").read_text())
    values, tolerances = to_compare(name, in_r)
    compare_variables(values, in_r, tolerances).verify()


def test_a_port_that_strays_is_caught():
    in_r = recorded("boosting")
    values, tolerances = to_compare("boosting", in_r)
    values["influence"] = values["influence"] * (1 + 1e-6)
    assert not compare_variables(values, in_r, tolerances).passed


@pytest.mark.r
@pytest.mark.parametrize("name", NAMES)
def test_a_port_agrees_with_its_script(name):
    """A script quits where it lacks a package. From there on, the recorded output stands in."""
    first_part = script(name).split("if (!requireNamespace(")[0]
    for package in re.findall(r"library\((\w+)\)", first_part):
        session.require(package)
    r = run_script(ANALYSES / f"{name}.R")
    reached = [key for key in printed(script(name)) if key in r]
    assert set(printed(first_part)) <= set(reached)
    if reached:
        r.compare(*to_compare(name, reached)).verify()
    if rest := {key: value for key, value in recorded(name).items() if key not in reached}:
        values, tolerances = to_compare(name, rest)
        compare_variables(values, rest, tolerances).verify()
    if "draws" in r:
        r.compare({"draws": port(name)["draws"]}, draws=["draws"]).verify()
