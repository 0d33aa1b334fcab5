"""Work on a real Dask cluster, of worker processes on loopback, equals work on one machine."""

import os
import threading
import time
import uuid
from collections import Counter

import covary
import joblib
import numpy as np
import psutil
import pytest
from covary import _cluster
from covary._run import in_parallel
from covary.r_compat import base, mvtboost, rstanarm, stochtree
from distributed import Client
from sklearn.model_selection import cross_val_score

rng = np.random.default_rng(0)
X = rng.normal(size=(200, 30))
Y = np.column_stack([np.sin(X[:, 0]), X[:, 1]]) + rng.normal(size=(200, 2))
y, z = Y[:, 1], rng.integers(2, size=200)
GAPS = np.where(rng.random(X.shape) < 0.02, np.nan, X)
CHAINS = {"n_chains": 3, "n_warmup": 20, "n_draws": 15, "thin": 1, "random_state": 1}
TREES = CHAINS | {"n_trees": 10}


@pytest.fixture(scope="module")
def client():
    with _cluster._local(2) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


def on(client):
    return joblib.parallel_config(backend="dask", client=client)


def on_workers(client, read):
    return client.run(lambda dask_worker: read(dask_worker.state))


def n_done(client):
    return sum(on_workers(client, lambda state: state.executed_count).values())


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def with_r_stream():
    base.set_seed(3)
    return mvtboost.mvtb(Y, X, n_trees=20, cv_folds=3, bag_fraction=0.5).cv_err


def resumed():
    return covary.BARTRegressor(**TREES).fit(X, y).resume(X, y).predict_draws(X)


def from_stochtree():
    general = {"num_chains": 3, "random_seed": 1}
    return stochtree.bart(X, y, num_mcmc=10, general_params=general).y_hat_train


def from_stan_glm():
    data = {"z": z, "x": y}
    return rstanarm.as_matrix(rstanarm.stan_glm("z ~ x", "binomial", data, iter=60, seed=1))


JOBS = {
    "joint BART": lambda: covary.BARTRegressor(**TREES).fit(X, Y).predict_draws(X),
    "resumed BART": resumed,
    "classes": lambda: covary.BARTClassifier(**TREES).fit(X, z).predict_proba_draws(X),
    "BCF": lambda: covary.BCFRegressor(**TREES).fit(X, y, z).effect_draws(X),
    "linear": lambda: covary.BayesianLinearRegression(**CHAINS).fit(X, Y).coef_draws_,
    "logistic": lambda: covary.BayesianLogisticRegression(**CHAINS).fit(X, z).coef_draws_,
    "spike and slab": lambda: covary.SpikeSlabRegressor(**CHAINS).fit(X, y).coef_draws_,
    "normal imputation": lambda: covary.impute(GAPS, **CHAINS).completed(3),
    "copula imputation": lambda: covary.impute(GAPS, "copula", **CHAINS).completed(3),
    "stochtree": from_stochtree,
    "stan_glm": from_stan_glm,
    "boosting's folds": lambda: (
        covary.MultiBoostRegressor(n_trees=30, cv_folds=3, random_state=1).fit(X, Y).cv_loss_
    ),
    "mvtb's folds": with_r_stream,
    "skill": lambda: covary.skill(covary.BARTRegressor(**TREES), X, y, cv=3, random_state=1).table,
    "variable importance": lambda: (
        covary.variable_importance(
            covary.BayesianLinearRegression(**CHAINS), X[:, :3], y, cv=2, random_state=1
        ).table
    ),
    "observation importance": lambda: (
        covary.observation_importance(
            covary.CurdsAndWheyRegressor(), X[:12, :2], Y[:12], random_state=1
        ).table
    ),
    "bootstrap": lambda: (
        covary.goodness_of_fit(Y, "frank", n_replicates=120, random_state=1).replicates
    ),
    "calibration": lambda: (
        covary.pit_histogram(covary.BayesianLinearRegression(**CHAINS), X, y, random_state=1).table
    ),
    "selection": lambda: (
        covary.select_variables(
            X[:, :4], covary.BARTRegressor(**TREES).fit(X[:, :4], y), random_state=1
        ).table
    ),
    "cross_val_score": lambda: cross_val_score(covary.BARTRegressor(**TREES), X, y, cv=3),
}


@pytest.mark.parametrize("name", JOBS)
def test_a_cluster_does_the_work_and_gives_the_same_numbers(client, name):
    expected, before = JOBS[name](), n_done(client)
    with on(client):
        found = JOBS[name]()
    np.testing.assert_array_equal(found, expected)
    assert n_done(client) >= before + 3


@pytest.mark.parametrize("name", ["joint BART", "boosting's folds", "skill"])
def test_the_data_leave_the_caller_once(client, name, monkeypatch):
    sizes, pack = [], _cluster.Parcel.of

    def measured(value):
        parcel = pack(value)
        sizes.append(len(parcel._pickled))
        return parcel

    monkeypatch.setattr(_cluster.Parcel, "of", measured)
    with on(client):
        JOBS[name]()
    assert len(sizes) > 3
    assert X.nbytes < sum(sizes) < 2 * X.nbytes


def test_each_worker_unpacks_the_data_once(client):
    class NewOnArrival:
        def __reduce__(self):
            return uuid.uuid4, ()

    def task(copy):
        time.sleep(0.05)
        return os.getpid(), copy

    with on(client):
        copies = set(in_parallel(task, NewOnArrival(), [()] * 20, 20, None))
    assert list(Counter(pid for pid, _ in copies).values()) == [1, 1]


def test_chains_stay_here_unless_the_backend_is_chosen(client, monkeypatch):
    monkeypatch.setattr(joblib, "Parallel", None)
    before = n_done(client)
    with client.as_current():
        JOBS["joint BART"]()
    assert n_done(client) == before


@pytest.mark.parametrize(
    "model", [covary.BARTRegressor(**TREES), covary.MultiBoostRegressor(10, cv_folds=3)]
)
def test_the_parts_of_a_refit_stay_on_its_worker(client, model):
    before = n_done(client)
    with on(client):
        cross_val_score(model, X, y, cv=2)
    assert n_done(client) == before + 2


def test_an_error_on_a_worker_is_raised_here(client):
    with on(client), pytest.raises(ValueError, match="n_trees"):
        covary.skill(covary.BARTRegressor(n_trees=-1), X, y)


def test_on_cluster_uses_a_client_or_an_address_and_leaves_the_cluster_running(client):
    pids = set(client.run(os.getpid).values())
    for cluster in client, client.scheduler.address:
        with covary.on_cluster(cluster):
            assert set(in_parallel(lambda _: os.getpid(), None, [()] * 3, 3, None)) <= pids
        assert _cluster.backend() is None
    assert set(client.run(os.getpid).values()) == pids


def test_on_cluster_starts_workers_on_loopback_and_stops_them():
    with covary.on_cluster(n_workers=1):
        (pid,) = in_parallel(lambda _: os.getpid(), None, [()], 1, None)
        sockets = [*psutil.Process().net_connections(), *psutil.Process(pid).net_connections()]
        assert {one.laddr.ip for one in sockets if one.status == "LISTEN"} == {"127.0.0.1"}
    wait_until(lambda: not psutil.pid_exists(pid))


def running_chains(client):
    def read(state):
        return any(task.key.startswith("covary_chain") for task in state.executing)

    return [address for address, is_running in on_workers(client, read).items() if is_running]


def test_workers_stop_when_the_caller_is_interrupted(client, monkeypatch):
    def interrupted(future):
        wait_until(lambda: running_chains(client))
        raise KeyboardInterrupt

    monkeypatch.setattr("distributed.Future.result", interrupted)
    with on(client), pytest.raises(KeyboardInterrupt):
        covary.BARTRegressor(**TREES | {"n_warmup": 2_000_000_000}).fit(X, y)
    wait_until(lambda: not any(on_workers(client, lambda state: len(state.tasks)).values()))


@pytest.mark.parametrize("n_chains", [1, 3])
def test_stopping_a_worker_in_mid_chain_changes_nothing(client, n_chains, tmp_path, monkeypatch):
    """The first worker to start a chain dies in it; with one chain, no other has the data."""
    client.wait_for_workers(2)
    model = covary.BARTRegressor(**TREES | {"n_chains": n_chains})
    run = covary._core.sampler.run

    def dies_once(*arguments):
        try:
            (tmp_path / "died").touch(exist_ok=False)
        except FileExistsError:
            return run(*arguments)
        threading.Timer(0.05, os._exit, [1]).start()
        job, chains, *rest = arguments
        return run(job, type(chains)(**vars(chains) | {"n_warmup": 2_000_000_000}), *rest)

    expected, pids = model.fit(X, Y).predict_draws(X), set(client.run(os.getpid).values())
    monkeypatch.setattr("covary.sampler.chain.kernel", type("Kernel", (), {"run": dies_once}))
    with on(client):
        found = model.fit(X, Y).predict_draws(X)
    np.testing.assert_array_equal(found, expected)
    assert len(pids - set(client.run(os.getpid).values())) == 1
