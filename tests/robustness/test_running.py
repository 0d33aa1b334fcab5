"""Too little memory, Ctrl-C, several threads, and long loops."""

import gc
import pickle
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import covary
import numpy as np
import pytest
from covary import _checks, r_compat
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
    previous = signal.signal(signal.SIGPROF, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_PROF, 0.05)
            yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous)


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


LONG = {
    "impute": lambda: covary.impute(GAPPY, **ENDLESS),
    "impute, copula": lambda: covary.impute(GAPPY, "copula", **ENDLESS),
    "xi_test": lambda: covary.xi_test(X[:, 1], Y, "permutation", n_permutations=10**8),
    "dependence": lambda: covary.dependence(data(1000, 1000)[0], "kendall"),
    "goodness_of_fit": lambda: covary.goodness_of_fit(X, n_replicates=10**6),
    "skill": lambda: covary.skill(covary.BARTRegressor(**ENDLESS), X, Y),
    "stochtree": lambda: r_compat.stochtree.bart(X, Y, num_burnin=10**9),
    "mvtb": lambda: r_compat.mvtboost.mvtb(*data(5000)[::-1], n_trees=10**5),
}


@pytest.mark.parametrize("call", LONG.values(), ids=LONG)
def test_ctrl_c_stops_a_long_call(call):
    with interrupted():
        call()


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


@pytest.mark.skipif(not Path("/proc/self/statm").exists(), reason="reads Linux's page counts")
def test_a_thousand_fits_do_not_grow_memory():
    def fit(count):
        models = list(MODELS.values())
        for number in range(count):
            models[number % len(models)](X, Y)

    fit(100)
    before = resident_pages()
    fit(1000)
    assert resident_pages() - before < 500
