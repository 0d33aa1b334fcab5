"""Tasks on the Dask cluster that the user has made joblib's backend.

They go to that backend's client, and not through ``joblib.Parallel``, which scatters large
arguments: scattered data are lost with the worker that holds them, and the call never returns.
Here the data are a task's result, which the scheduler can make again.
"""

import collections
import itertools
import pickle
import sys
import threading
import uuid
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

from covary import _checks

T = TypeVar("T")

_AHEAD_PER_THREAD = 8


@contextmanager
def on_cluster(cluster: Any = None, *, n_workers: int | None = None) -> Iterator[Any]:
    """Makes a Dask cluster joblib's backend within a ``with`` block, and gives its client.

    Chains, folds, refits and bootstrap replicates then run there, with unchanged results.
    The block closes only what it opened.

    Args:
        cluster: A Dask client, a Dask cluster or a scheduler's address. By default, worker
            processes are started on this machine, on loopback and without a dashboard.
        n_workers: How many processes to start; by default one for each core.
    """
    distributed = _checks.optional("distributed", "dask")
    import joblib

    if cluster is not None and n_workers is not None:
        raise ValueError("n_workers is for a new local cluster, and cannot be given with cluster")
    with ExitStack() as opened:
        if cluster is None:
            count = joblib.cpu_count() if n_workers is None else n_workers
            cluster = opened.enter_context(_local(_checks.integer("n_workers", count, 1, 1024)))
        if not isinstance(client := cluster, distributed.Client):
            client = opened.enter_context(distributed.Client(cluster, set_as_default=False))
        with joblib.parallel_config(backend="dask", client=client):
            yield client


def _local(n_workers: int) -> Any:
    from distributed import LocalCluster

    return LocalCluster(
        n_workers=n_workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        # The scheduler serves HTTP even without a dashboard, by default on a fixed port.
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    )


class Parcel:
    """A value that travels as bytes, and is unpacked once in each process that opens it.

    Dask then neither looks inside it nor hands the kernel unaligned views of a network buffer.
    """

    def __init__(self, pickled: bytes) -> None:
        self._pickled, self._contents, self._lock = pickled, list[Any](), threading.Lock()

    @classmethod
    def of(cls, value: Any) -> "Parcel":
        import cloudpickle

        return cls(cloudpickle.dumps(value))

    def open(self) -> Any:
        with self._lock:
            if not self._contents:
                self._contents.append(pickle.loads(self._pickled))
        return self._contents[0]

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        return Parcel, (self._pickled,)


def _worker() -> Any:
    """The Dask worker whose task this thread is running, if any."""
    try:
        return sys.modules["distributed"].get_worker()
    except (KeyError, AttributeError, ValueError):
        return None


def backend() -> Any:
    """joblib's Dask backend, if it is active here. A task's own parts stay on its worker."""
    if "distributed" not in sys.modules or _worker() is not None:
        return None
    import distributed
    import joblib

    active, _ = joblib.parallel.get_active_backend()
    return active if isinstance(getattr(active, "client", None), distributed.Client) else None


def local_backend() -> str | None:
    """The joblib backend for work that must not leave a worker; elsewhere, the active one."""
    return None if _worker() is None else "threading"


def watchdog() -> Callable[[int], None] | None:
    """On a worker, a ``Job.report`` that stops the kernel once no one wants the task's result."""
    if (worker := _worker()) is None:
        return None
    from distributed import Reschedule

    task = worker.state.tasks.get(worker.get_current_task())

    def report(_done: int) -> None:
        if task is not None and task.state == "cancelled":
            # Unlike an error, this does no harm if the task is wanted again after all.
            raise Reschedule

    return report


def run(
    dask_backend: Any, task: Callable[..., T], shared: Any, items: Iterable[tuple[Any, ...]]
) -> Generator[T, None, None]:
    """``task(shared, *item)`` for each item, in order. A worker is sent ``shared`` once."""
    import dask

    client, options = dask_backend.client, dask_backend.submit_kwargs
    n_ahead = _AHEAD_PER_THREAD * max(1, dask_backend.effective_n_jobs(-1))

    def submit(name: str, function: Callable[..., Parcel], *arguments: Any) -> Any:
        # Dask's advice for a large task is to scatter it.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": sys.maxsize}):
            key = f"covary_{name}-{uuid.uuid4().hex}"
            return client.submit(function, *arguments, key=key, **options)

    data = submit("data", _hold, Parcel.of((task, shared)))
    name = getattr(task, "__name__", "task").strip("_")
    futures = (submit(name, _call, data, Parcel.of(item)) for item in items)
    pending = collections.deque[Any]()
    try:
        pending.extend(itertools.islice(futures, n_ahead))
        while pending:
            result = pending[0].result().open()
            pending.popleft()
            pending.extend(itertools.islice(futures, 1))
            yield result
    finally:
        for future in (*pending, data):
            future.release()


def _hold(parcel: Parcel) -> Parcel:
    return parcel


def _call(data: Parcel, item: Parcel) -> Parcel:
    task, shared = data.open()
    return Parcel.of(task(shared, *item.open()))
