"""Too little memory, Ctrl-C, several threads, and long loops."""

import gc
import inspect
import pickle
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import covary
import numpy as np
import pytest
from covary import _checks, r_compat, sampler
from models import MODELS, data
from numpy.testing import assert_array_equal
from subjects import SUBJECTS, each_model

ENDLESS = {"n_warmup": 10**9, "progress": False}
X, Y = data(200)
GAPPY = np.where(X % 7 == 0, np.nan, X)


def is_bayesian(model):
    return "n_draws" in model.settings


@pytest.fixture
def one_gigabyte(monkeypatch):
    monkeypatch.setattr(_checks, "_memory", lambda: 10**9)
    return lambda: pytest.raises(MemoryError, match=r"would need [\d,.]+ GB")


@each_model(is_bayesian)
def test_too_many_draws_are_refused_with_their_size(model, one_gigabyte):
    with one_gigabyte():
        model.fit(X, Y, model.build(n_draws=10**9))
    fit, rows = model.fit(X, Y, model.build(n_draws=500)), np.zeros((200_000, 3))
    y = model.target(np.arange(200_000.0))
    with one_gigabyte():
        fit.predict_draws(rows, **model.given(rows))
    with one_gigabyte():
        fit.log_likelihood(rows, y, **model.given(rows))


def _sample(n_warmup, n_draws):
    parts = [sampler.MeanForest(sampler.Trees(4), 0.25)]
    return sampler.sample(
        sampler.Data.read(X, Y), parts, sampler.Chains(2, n_warmup, n_draws, 1, 0)
    )


def _stan_glm(**run):
    return r_compat.rstanarm.stan_glm("y ~ x", data={"x": X[:, 0], "y": Y}, **run)


TOO_LARGE = {
    "impute": lambda: covary.impute(GAPPY, n_draws=10**9),
    "dependence": lambda: covary.dependence(np.eye(3, 50_000)),
    "nearest_rows": lambda: covary.nearest_rows(np.arange(1e5)[:, None], k=10**4),
    "copula": lambda: covary.ClaytonCopula(2).sample(10**11),
    "multivariate_normal": lambda: covary.multivariate_normal(10**11, [0, 0], np.eye(2)),
    "random_correlation": lambda: covary.random_correlation(10**5),
    "ARProcess": lambda: covary.ARProcess([0.5]).simulate(10**9, 1000),
    "boosting": lambda: covary.MultiBoostRegressor(10**7).fit(X, np.tile(X, 50)),
    "stochtree": lambda: r_compat.stochtree.bart(X, Y, num_mcmc=10**9),
    "multivariate_t": lambda: covary.multivariate_t(10**11, [0, 0], np.eye(2), 4),
    "ar_correlation": lambda: covary.ar_correlation(10**5, 0.5),
    "JointDistribution": lambda: covary.fit_joint(X, "gaussian").sample(10**11),
    "forecast": lambda: covary.fit_ar(Y, 1).simulate(n_paths=10**9),
    "similarity": lambda: MODELS["BARTRegressor"].fit(X, Y).similarity(np.zeros((10**5, 3))),
    "nearest": lambda: MODELS["BARTRegressor"].fit(X, Y).nearest(np.zeros((10**5, 3)), k=10**4),
    "variogram_score": lambda: covary.variogram_score(np.eye(1, 10**5), np.zeros((2, 1, 10**5))),
    "resume": lambda: MODELS["BARTRegressor"].fit(X, Y).resume(X, Y, n_draws=10**9),
    "sampler.sample": lambda: _sample(n_warmup=0, n_draws=10**9),
    "bcf": lambda: r_compat.stochtree.bcf(X, X[:, 1] % 2, Y, X[:, 2] / 201, num_mcmc=10**9),
    "stan_glm": lambda: _stan_glm(iter=10**9),
    "rCopula": lambda: r_compat.copula.rCopula(10**9, r_compat.copula.claytonCopula(2)),
    "mvrnorm": lambda: r_compat.MASS.mvrnorm(10**9, [0, 0], np.eye(2)),
    "rmvnorm": lambda: r_compat.mvtnorm.rmvnorm(10**9, [0, 0]),
    "rmvt": lambda: r_compat.mvtnorm.rmvt(10**9, np.eye(2)),
    "rWishart": lambda: r_compat.base.rWishart(10**9, 3, np.eye(2)),
    "sample_int": lambda: r_compat.base.sample_int(5, 10**9, True),
    "rnorm": lambda: r_compat.base.rnorm(10**11),
}


@pytest.mark.parametrize("call", TOO_LARGE.values(), ids=TOO_LARGE)
def test_too_large_a_result_is_refused_with_its_size(call, one_gigabyte):
    with one_gigabyte():
        call()


@pytest.mark.parametrize(("limit", "refused"), [("1000000\n", True), ("max\n", False)])
def test_a_container_s_limit_counts(limit, refused, tmp_path, monkeypatch):
    (path := tmp_path / "memory.max").write_text(limit)
    monkeypatch.setattr(_checks, "_CONTAINER_LIMIT", path)
    assert (_checks._memory.__wrapped__() == 10**6) == refused


@contextmanager
def interrupted():
    """Runs Ctrl-C's handler once the process has worked for a twentieth of a second."""
    if not hasattr(signal, "setitimer"):
        pytest.skip("needs an interval timer")
    presses = []

    def press(*_):
        presses.append(True)
        raise KeyboardInterrupt

    previous = signal.signal(signal.SIGPROF, press)
    # Python drops an exception that is raised in a finaliser.
    gc.disable()
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_PROF, 0.05, 10)
            yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous)
        gc.enable()
    assert len(presses) == 1, "the first Ctrl-C was lost"


@each_model(lambda model: model.settings)
def test_ctrl_c_leaves_an_estimator_as_it_was(model):
    endless = ENDLESS if is_bayesian(model) else {"n_trees": 10**5, "progress": False}
    other = data(5000, 4)
    for estimator in model.build(), model.fit(X, Y):
        before = pickle.dumps(estimator.set_params(**endless))
        with interrupted():
            model.fit(*other, estimator)
        assert pickle.dumps(estimator) == before


def test_ctrl_c_leaves_resumed_chains_as_they_were():
    fit = MODELS["BARTRegressor"].fit(X, Y).set_params(thin=10**9, progress=False)
    before = pickle.dumps(fit)
    with interrupted():
        fit.resume(X, Y)
    assert pickle.dumps(fit) == before


WIDE = np.random.default_rng(0).random((100_000, 40))
LONG = {
    "impute": lambda: covary.impute(GAPPY, **ENDLESS),
    "impute, copula": lambda: covary.impute(GAPPY, "copula", **ENDLESS),
    "xi_test": lambda: covary.xi_test(X[:, 1], Y, "permutation", n_permutations=10**8),
    "dependence": lambda: covary.dependence(data(1000, 1000)[0], "kendall"),
    "goodness_of_fit": lambda: covary.goodness_of_fit(X, n_replicates=10**6),
    "skill": lambda: covary.skill(covary.BARTRegressor(**ENDLESS), X, Y),
    "variable_importance": lambda: covary.variable_importance(
        covary.BARTRegressor(**ENDLESS), X, Y
    ),
    "observation_importance": lambda: covary.observation_importance(
        covary.BARTRegressor(**ENDLESS), X, Y
    ),
    **{
        judge.__name__: lambda judge=judge: judge(covary.BARTRegressor(**ENDLESS), X, Y)
        for judge in (covary.pit_histogram, covary.interval_coverage, covary.check_residuals)
    },
    "calibration_curve": lambda: covary.calibration_curve(
        covary.BARTClassifier(**ENDLESS), X, Y > 2
    ),
    "predictive_check": lambda: covary.predictive_check(covary.BARTRegressor(**ENDLESS), X, Y),
    "ConformalRegressor": lambda: covary.ConformalRegressor(covary.BARTRegressor(**ENDLESS)).fit(
        X, Y
    ),
    "select_variables": lambda: covary.select_variables(WIDE[:, :15], WIDE[:, -1], search="all"),
    "nearest_rows": lambda: covary.nearest_rows(WIDE, n_jobs=2),
    "nearest_rows, by a tree": lambda: covary.nearest_rows(WIDE.reshape(-1, 10), n_jobs=2),
    "conditional_dependence": lambda: covary.conditional_dependence(WIDE, WIDE[:, 0], n_jobs=2),
    "foci": lambda: covary.foci(WIDE, WIDE[:, 0], stop=False, n_jobs=2),
    "sampler.sample": lambda: _sample(n_warmup=10**9, n_draws=1),
    "vsa": lambda: r_compat.nonlinvarsel.vsa(WIDE[:, :15], WIDE[:, -1]),
    "xicor": lambda: r_compat.XICOR.xicor(X[:, 1], Y, True, method="permutation", nperm=10**8),
    "gofCopula": lambda: r_compat.copula.gofCopula(r_compat.copula.frankCopula(dim=3), X, 10**6),
    "stan_glm": lambda: _stan_glm(iter=10**9, warmup=10**9 - 1),
    "bcf": lambda: r_compat.stochtree.bcf(X, X[:, 1] % 2, Y, X[:, 2] / 201, num_burnin=10**9),
    "stochtree": lambda: r_compat.stochtree.bart(X, Y, num_burnin=10**9),
    "mvtb": lambda: r_compat.mvtboost.mvtb(*data(5000)[::-1], n_trees=10**5),
}


@pytest.mark.parametrize("call", LONG.values(), ids=LONG)
def test_ctrl_c_stops_a_long_call(call):
    started = time.process_time()
    with interrupted():
        call()
    # Some of the calls do end, but only after far more work than this.
    assert time.process_time() - started < 5


def test_every_function_that_takes_threads_or_shows_progress_is_interrupted_here():
    functions = (getattr(covary, name) for name in covary.__all__)
    long = {
        function.__name__
        for function in filter(inspect.isfunction, functions)
        if {"n_jobs", "progress"} & inspect.signature(function).parameters.keys()
    }
    # These cost a sort, which ends before a signal could be timed to meet it.
    assert long - LONG.keys() <= {"rank", "pobs", "kendall", "spearman"}


def test_everything_gives_the_same_when_it_all_runs_at_once():
    calls = [one for one in SUBJECTS.values() if not (one.has("R's stream") or one.has("costly"))]
    expected = [call(X, Y) for call in calls]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda call: call(X, Y), [c for c in calls for _ in range(2)]))
    for number, result in enumerate(found):
        assert_array_equal(result, expected[number // 2])


@each_model()
def test_threads_can_share_one_fit(model):
    fit, tables = model.fit(X, Y), [data(n_rows)[0] for n_rows in range(200, 1000, 100)]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda rows: model.draws(fit, rows), tables))
    for rows, draws in zip(tables, found, strict=True):
        assert_array_equal(draws, model.draws(fit, rows))


def resident_pages():
    gc.collect()
    return int(Path("/proc/self/statm").read_text().split()[1])


def pages_gained_in_a_thousand_fits():
    def fit(count):
        models = list(MODELS.values())
        for number in range(count):
            models[number % len(models)](X, Y)

    fit(100)
    before = resident_pages()
    fit(1000)
    return resident_pages() - before


@pytest.mark.skipif(not Path("/proc/self/statm").exists(), reason="reads Linux's page counts")
def test_a_thousand_fits_do_not_grow_memory():
    """In a new process, because the count in this one depends on the heap that other tests left."""
    code = "import test_running; print(test_running.pages_gained_in_a_thousand_fits())"
    gained = subprocess.check_output([sys.executable, "-c", code], cwd=Path(__file__).parent)
    assert int(gained) < 500
