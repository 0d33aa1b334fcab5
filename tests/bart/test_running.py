"""Threads, instruction sets, interrupts, other processes, and continuing a fit."""

import copy
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
import time

import joblib
import numpy as np
import pytest
from covary import _run
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

# Loads, refits and resumes each model in a folder.
ELSEWHERE = """
import pickle, sys, covary, joblib, sklearn
folder, results = sys.argv[1], {}
for name, (X, y, given) in pickle.load(open(f"{folder}/data", "rb")).items():
    loaded = covary.load(f"{folder}/{name}.covary")
    refitted = sklearn.clone(loaded).fit(X, y, **given)
    models = loaded, joblib.load(f"{folder}/{name}.joblib"), refitted
    results[name] = [model.log_likelihood(X, y, **given) for model in models]
    results[name].append(loaded.resume(X, y, n_draws=2, **given).log_likelihood(X, y, **given))
pickle.dump((covary.simd_path(), results), open(f"{folder}/results", "wb"))
"""


def fingerprint(case, model=None):
    """It depends on every unknown of every draw."""
    return (model or case.model).log_likelihood(case.X, case.y, **case.given)


def resumed(case, **options):
    return copy.deepcopy(case.model).resume(case.X, case.y, **case.given, **options)


def test_two_threads_give_the_draws_of_one(case):
    again = clone(case.model).set_params(n_jobs=2).fit(case.X, case.y, **case.given)
    assert_array_equal(fingerprint(case, again), fingerprint(case))
    assert_array_equal(*(m.predict_draws(case.X, **case.given) for m in (again, case.model)))


def test_chains_and_seeds_differ(cases):
    case = cases["plain"]
    assert not np.allclose(*fingerprint(case))
    other = clone(case.model).set_params(random_state=1).fit(case.X, case.y)
    assert not np.allclose(fingerprint(case, other), fingerprint(case))


def test_copies_predict_alike(case):
    expected = case.model.predict_draws(case.X, **case.given)
    for model in copy.deepcopy(case.model), pickle.loads(pickle.dumps(case.model)):
        assert_array_equal(model.predict_draws(case.X, **case.given), expected)


@pytest.mark.parametrize("path", ["portable", "avx2", "avx512"])
def test_a_new_process_on_each_instruction_set_loads_refits_and_resumes(cases, tmp_path, path):
    for name, case in cases.items():
        case.model.save(tmp_path / f"{name}.covary")
        joblib.dump(case.model, tmp_path / f"{name}.joblib")
    data = {name: (case.X, case.y, case.given) for name, case in cases.items()}
    (tmp_path / "data").write_bytes(pickle.dumps(data))
    command = [sys.executable, "-c", ELSEWHERE, str(tmp_path)]
    subprocess.run(command, env=os.environ | {"COVARY_SIMD": path}, check=True)
    used, results = pickle.loads((tmp_path / "results").read_bytes())
    if used != path:
        pytest.skip(f"this processor has no {path}")
    for name, case in cases.items():
        *same, longer = results[name]
        assert_array_equal(same, [fingerprint(case)] * 3, err_msg=name)
        assert_array_equal(longer, fingerprint(case, resumed(case, n_draws=2)), err_msg=name)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_fits_after_its_parent(cases):
    case = cases["plain"]
    model = clone(case.model).set_params(n_jobs=2).fit(case.X, case.y)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        child = pool.apply_async(model.fit, (case.X, case.y)).get(timeout=60)
    assert_array_equal(fingerprint(case, child), fingerprint(case))


@pytest.mark.parametrize("call", ["fit", "grow", "resume"])
def test_ctrl_c_stops_at_once_and_leaves_the_estimator_as_it_was(cases, call):
    case, pressed = cases["plain"], []
    model = copy.deepcopy(case.model).set_params(n_jobs=2, thin=10**9, progress=False)
    model.set_params(method="grow" if call == "grow" else "mcmc")

    def press():
        pressed.append(time.process_time())
        signal.raise_signal(signal.SIGINT)

    before, timer = dict(vars(model)), threading.Timer(0.2, press)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            (model.resume if call == "resume" else model.fit)(case.X, case.y)
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, handler)
    # Processor time, which a busy machine does not stretch.
    assert time.process_time() - pressed[0] < 1
    assert vars(model).keys() == before.keys()
    assert all(vars(model)[name] is value for name, value in before.items())


def test_only_a_long_fit_shows_progress(cases, monkeypatch, capsys):
    case = cases["plain"]
    model = clone(case.model).fit(case.X, case.y)
    assert capsys.readouterr() == ("", "")
    monkeypatch.setattr(_run, "_QUIET_SECONDS", 0)
    model.set_params(n_trees=20, n_warmup=49980, progress=False).fit(case.X, case.y)
    assert capsys.readouterr() == ("", "")
    model.set_params(progress=True).fit(case.X, case.y)
    assert "/100000" in capsys.readouterr().err


def test_resume_appends_to_each_chain(case):
    longer = fingerprint(case, resumed(case, n_draws=5))
    assert longer.shape == (2, 25, len(case.X))
    assert_allclose(longer[:, :20], fingerprint(case), rtol=1e-4)
    fresh = fingerprint(case, resumed(case, n_draws=5, keep=False))
    assert_allclose(fresh, longer[:, 20:], rtol=1e-4)


def test_resume_goes_on_from_each_chains_own_trees(cases, quick):
    X, y = cases["plain"].X, cases["plain"].y
    leaves = quick(n_trees=40, alpha=0.95).fit(X, y).resume(X, y, n_draws=1).leaf_indices(X)
    sizes = leaves.max(axis=2).astype(int)
    assert np.abs(sizes[:, 20] - sizes[:, 19]).max() <= 1, "a sweep makes one move a tree"
    own, other = ((leaves[:, 20] == leaves[order, 19]).all(axis=1) for order in ([0, 1], [1, 0]))
    assert own.sum(axis=1).min() > other.sum(axis=1).max()


def test_resume_refuses_another_posterior(cases):
    case = cases["weighted, sparse"]
    X, y, weights = case.X, case.y, case.given["sample_weight"]
    for data in (X[::-1], y, weights), (X, 2 * y, weights), (X, y, None):
        with pytest.raises(ValueError, match="resume needs"):
            copy.deepcopy(case.model).resume(*data)
    for changes in {"alpha": 0.5}, {"variable_weights": [1, 2, 3]}, {"sparse": False}:
        with pytest.raises(ValueError, match="resume needs"):
            copy.deepcopy(case.model).set_params(**changes).resume(X, y, weights)
    model = copy.deepcopy(case.model).set_params(n_warmup=8, thin=3, beta=np.float64(2))
    assert model.resume(X, y, weights).n_draws_ == 40


def test_grown_trees_can_go_on_by_exact_moves(cases):
    case = cases["grown"]
    model = copy.deepcopy(case.model).set_params(method="mcmc").resume(case.X, case.y, keep=False)
    assert model.score(case.X, case.y) == pytest.approx(case.model.score(case.X, case.y), abs=0.05)


def test_summary_describes_the_draws(case):
    table = case.model.summary()
    assert list(table) == ["mean", "sd", "lower", "upper", "mcse", "ess", "r_hat"]
    assert table.index.is_unique
    assert np.isfinite(table).all(axis=None)
    assert (table["lower"] <= table["upper"]).all()


def test_summary_of_predictions(cases):
    model, X = cases["plain"].model, cases["plain"].X[:2]
    table = model.summary(X, level=0.8)
    assert table.loc["error_sd[y]", "mean"] == pytest.approx(np.sqrt(model.error_cov_).mean())
    rows = table.loc[["prediction[0]", "prediction[1]"]]
    assert_allclose(rows["mean"], model.predict(X))
    assert_allclose(rows[["lower", "upper"]].T, model.predict_interval(X, 0.8, noise=False))
