"""Files from earlier releases still open, and new ones hold all that is needed and no more."""

import datetime
import decimal
import fractions
import io
import json
import re
import shutil
import types
import zipfile

import covary
import numpy as np
import pandas as pd
import polars as pl
import pytest
import specimens
from covary._saving.kinds import KINDS
from covary.measures.ranks import POBS_TIES
from freeze import FOLDER, freeze
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from specimens import CHAINS, FOREST, X, Y

FILES = sorted(FOLDER.glob("*.covary"))


def manifest(path):
    with zipfile.ZipFile(path) as archive:
        return archive.read("manifest.json").decode()


def edited(name, old, new, folder):
    source, target = FOLDER / f"{name}.covary", folder / "edited"
    assert old in manifest(source)
    with zipfile.ZipFile(source) as read, zipfile.ZipFile(target, "w") as written:
        for member in read.namelist():
            written.writestr(member, read.read(member).replace(old.encode(), new.encode()))
    return target


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_a_kept_file_opens_and_answers_as_it_did(path):
    model = covary.load(path)
    found = specimens.answers(path.stem, model)
    for key, expected in json.loads(path.with_suffix(".json").read_text())["answers"].items():
        assert_allclose(found[key], np.array(expected), 1e-8, 1e-10, strict=True)
    assert repr(model)


@pytest.mark.parametrize(("name", "y"), [("bart-shares", Y / 10), ("bart", Y.u)])
def test_a_kept_forest_resumes_under_the_prior_that_it_had(name, y):
    model = covary.load(FOLDER / f"{name}.covary").resume(X, y)
    assert (model.n_draws_, model.alpha) == (2 * CHAINS["n_draws"], 0.95)


def test_every_kind_is_in_a_kept_file():
    kept = {kind for path in FILES for kind in re.findall(r'"object": \["(\w+)"', manifest(path))}
    assert kept == set(KINDS), "add a specimen of the new kind, and run freeze.py"


def test_freezing_adds_what_is_absent_and_touches_nothing_else(tmp_path):
    shutil.copytree(FOLDER, tmp_path, dirs_exist_ok=True)
    (tmp_path / "linear.covary").unlink()
    (tmp_path / "bart.covary").write_text("old")
    assert freeze(tmp_path) == ["linear"]
    assert (tmp_path / "bart.covary").read_text() == "old"


@pytest.mark.parametrize("name", specimens.BUILDERS)
def test_a_file_holds_no_rows_and_no_caches(name, tmp_path):
    model = specimens.BUILDERS[name]()
    model.save(tmp_path / "fresh")
    specimens.answers(name, model)
    model.save(tmp_path / "used")
    assert manifest(tmp_path / "used") == manifest(tmp_path / "fresh")
    with np.load(tmp_path / "used") as members:
        arrays = [members[key] for key in members if key != "manifest.json"]
    outcomes = [np.isin(array, Y).any() for array in arrays if array.dtype.kind == "f"]
    by_row = [array.ndim > 1 and specimens.N_ROWS in array.shape for array in arrays]
    # An empirical copula or margin is its sample.
    assert any(outcomes + by_row) == (name in ("copula-empirical", "distribution"))


UNUSUAL = [
    (covary.BARTRegressor, {"variable_weights": pd.Series({"size": 2})}),
    (covary.BARTRegressor, {"variable_weights": types.MappingProxyType({"size": np.int8(2)})}),
    (covary.BARTRegressor, {"variable_weights": pl.Series([1, 2, 3, 4])}),
    (covary.BARTRegressor, {"variable_weights": range(1, 5), "max_depth": np.uint8(3)}),
    (covary.BARTRegressor, {"binary": {"v"}, "alpha": fractions.Fraction(1, 2)}),
    (covary.BARTRegressor, {"binary": pd.Index(["v"]), "sparse": np.True_}),
    (covary.BARTRegressor, {"random_state": np.random.default_rng(0), "n_trees": 5.0}),
    (covary.BayesianLinearRegression, {"predictors": {"u": {"size": 1}.keys(), 1: X.columns}}),
    (covary.BayesianLinearRegression, {"predictors": {"u": np.array(["size"])}, "n_jobs": None}),
    (covary.BayesianLinearRegression, {"random_state": 2**64 - 1, "prior_scale": np.float16(2)}),
    (covary.MultiBoostRegressor, {"random_state": np.random.RandomState(0), "cv_folds": 2}),
    (covary.MultiBoostRegressor, {"loss": np.str_("quantile"), "quantile": np.longdouble(0.3)}),
]


@pytest.mark.parametrize(("kind", "changes"), UNUSUAL)
def test_any_valid_parameters_can_be_saved(kind, changes, tmp_path):
    settings = {covary.BARTRegressor: FOREST, covary.BayesianLinearRegression: CHAINS}
    y = Y.assign(v=Y.v > 1)
    model = kind(**settings.get(kind, {"n_trees": 5}) | changes).fit(X, y)
    model.save(tmp_path / "model")
    loaded = covary.load(tmp_path / "model")
    assert_array_equal(loaded.predict(X), model.predict(X))
    refits = [one.set_params(random_state=1).fit(X, y).predict(X) for one in (model, loaded)]
    assert_array_equal(*refits)


LABELS = [
    [b"no", b"\xff"],
    [decimal.Decimal(1), decimal.Decimal(2)],
    [datetime.date(2020, 1, 1), datetime.date(2021, 1, 1)],
    list(pd.date_range("2020", periods=2, tz="Europe/Paris")),
]


@pytest.mark.parametrize("labels", LABELS, ids=lambda labels: type(labels[0]).__name__)
def test_labels_of_any_type_can_be_saved(labels, tmp_path):
    column = pd.Series([labels[int(high)] for high in Y.u > 2.5], dtype=object)
    covary.BARTClassifier(**FOREST).fit(X, column).save(tmp_path / "model")
    assert list(covary.load(tmp_path / "model").classes_) == labels
    causal = covary.BCFRegressor(**FOREST, control=labels[1])
    causal.fit(X, Y.v, column.astype("category"), propensity=Y.v / 2).save(tmp_path / "model")
    assert covary.load(tmp_path / "model").control == labels[1]


def test_a_parameter_that_is_newer_than_the_file_takes_its_default(tmp_path):
    model = covary.load(edited("linear", '["prior_scale", 2.5], ', "", tmp_path))
    assert model.get_params()["prior_scale"] == 2.5


@pytest.mark.parametrize(
    ("name", "old", "new", "fault"),
    [
        ("bart", '"n_chains_", 2', '"n_chains_", "2"', "wrong type"),
        ("bart", '"n_chains_"', '"chains"', "lacks its n_chains_"),
        ("bart", '"n_chains_", 2', '"n_chains_", 3', "do not hold"),
        ("bart", '"noise"', '"din"', "lacks a part"),
        ("bart", '"is_vector", true', '"is_vector", true], ["observe", 1', "cannot have a field"),
        ("bart", '"green"', '"red"', "holds a label twice"),
        ("bart-joint", '"own: v"', '"own: w"', "lacks its own trees"),
        ("bart-mixed", '["binary", [1]]', '["binary", [2]]', "out of range"),
        ("bart-ordinal", '"link_", "cloglog"', '"link_", "softmax"', "intercepts_ has the shape"),
        ("boosting", '"best_n_trees_", 6', '"best_n_trees_", 7', "best_n_trees_"),
        ("copula-student", '"df", 4.5', '"df", {"float": "nan"}', "df"),
        ("linear", '"size", ', "", "differ in number"),
        ("copula-joe", '"theta", 2.0', '"theta", 0.5', "theta"),
        ("copula-student", '"dim", 2', '"dim", 1000000', "dim"),
        ("copula-rotated", "[true, false]", "[true]", "differ in dim"),
    ],
)
def test_an_attribute_that_is_absent_or_out_of_range_is_refused(name, old, new, fault, tmp_path):
    with pytest.raises(ValueError, match=f"is damaged.*{fault}"):
        covary.load(edited(name, old, new, tmp_path))


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_nan_in_any_array_of_parameters_is_refused(path, tmp_path):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    # A column of a table is a record of the fit, and may be unknown.
    tables = "".join(re.findall(r'"frame": \[\[(.*?)\]', manifest(path)))
    for name in members.keys() - {"manifest.json"}:
        array = np.load(io.BytesIO(members[name]))
        if array.dtype.kind != "f" or not array.size or f" {name[:-4]}}}" in tables:
            continue
        array.flat[-1] = np.nan
        np.save(spoilt := io.BytesIO(), array)
        with zipfile.ZipFile(tmp_path / "model", "w") as archive:
            for member, content in (members | {name: spoilt.getvalue()}).items():
                archive.writestr(member, content)
        with pytest.raises(ValueError, match="is damaged"):
            covary.load(tmp_path / "model")


@pytest.mark.parametrize("ties", POBS_TIES)
def test_an_empirical_copula_with_any_ties_can_be_loaded(ties, tmp_path):
    copula = covary.EmpiricalCopula(Y.round(), ties=ties)
    copula.save(tmp_path / "copula")
    assert_array_equal(covary.load(tmp_path / "copula").ranks, copula.ranks)


@pytest.mark.parametrize("family", ["gaussian", "student", "clayton", "gumbel", "frank", "amh"])
@pytest.mark.filterwarnings("ignore")
def test_a_fit_on_the_edge_of_its_range_can_be_loaded(family, tmp_path):
    for sign in 1, -1:
        fit = covary.fit_copula(Y.assign(v=sign * Y.u + Y.v / 5), family)
        fit.save(tmp_path / "fit")
        assert repr(covary.load(tmp_path / "fit")) == repr(fit)


def test_a_joint_distribution_keeps_scipy_s_margins_and_refuses_others(tmp_path):
    margins = [stats.poisson(3), stats.t(4, scale=2)]
    joint = covary.JointDistribution(covary.ClaytonCopula(2), margins)
    joint.save(tmp_path / "joint")
    assert_array_equal(covary.load(tmp_path / "joint").sample(9, 0), joint.sample(9, 0))
    own = stats.rv_histogram(np.histogram(Y.u))()
    with pytest.raises(TypeError, match="cannot be saved"):
        covary.JointDistribution(joint.copula, own).save(tmp_path / "joint")
    with pytest.raises(ValueError, match="no distribution named 'describe'"):
        covary.load(edited("distribution", '"gamma"', '"describe"', tmp_path))
