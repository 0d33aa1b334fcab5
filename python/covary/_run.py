"""Threads, seeds and progress for calls into the kernel."""

import functools
import numbers
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from covary import _checks, _cluster

T = TypeVar("T")
RandomState = int | np.random.Generator | np.random.RandomState | None

_QUIET_SECONDS = 2.0
_BRIEF_CELLS = 500_000


@dataclass(frozen=True)
class Job:
    """What every long kernel call takes first. ``report`` is told the units of work done."""

    n_threads: int = 1
    report: Callable[[int], None] | None = None


@functools.cache
def _n_cpus() -> int:
    import joblib

    return int(joblib.cpu_count())


def n_threads(n_jobs: int | None) -> int:
    """The threads that ``n_jobs`` means: None is 1, -1 is every core, -2 all but one."""
    count = 1 if n_jobs is None else _checks.integer("n_jobs", n_jobs, -1024, 1024)
    if count == 0:
        raise ValueError("n_jobs must be positive, or -1 for every core, not 0")
    return count if count > 0 else max(1, _n_cpus() + 1 + count)


def seed_from(random_state: RandomState) -> int:
    """A 64-bit seed. An integer is its own seed; None takes a new one from the system."""
    if isinstance(random_state, int | numbers.Real):
        return _checks.integer("random_state", random_state, 0, 2**64 - 1)
    if random_state is None:
        random_state = np.random.default_rng()
    if not isinstance(random_state, np.random.Generator | np.random.RandomState):
        raise TypeError(
            f"random_state must be an integer, a numpy generator or None, not {random_state!r}"
        )
    return int.from_bytes(random_state.bytes(8), "little")


@contextmanager
def watched(n_jobs: int | None, total: int, unit: str, progress: bool = True) -> Iterator[Job]:
    """A job that shows a progress bar once it has run for two seconds."""
    started = time.monotonic()
    bar = None

    def report(done: int) -> None:
        nonlocal bar
        if bar is not None:
            bar.update(done - bar.n)
        elif time.monotonic() - started > _QUIET_SECONDS:
            from tqdm import tqdm

            bar = tqdm(total=total, initial=done, unit=unit, leave=False, mininterval=0.5)

    shown = report if _checks.flag("progress", progress) else None
    try:
        yield Job(n_threads(n_jobs), _cluster.watchdog() or shown)
    finally:
        if bar is not None:
            bar.close()


def interruptibly(decompose: Callable[..., Any], matrix: np.ndarray, **options: Any) -> Any:
    """Calls LAPACK. A large call runs on its own thread, which Ctrl-C leaves to finish unheeded."""
    if matrix.size < _BRIEF_CELLS:
        return decompose(matrix, **options)
    result: Future[Any] = Future()

    def work() -> None:
        try:
            result.set_result(decompose(matrix, **options))
        except Exception as error:
            result.set_exception(error)

    worker = threading.Thread(target=work, daemon=True)
    worker.start()
    while worker.is_alive():
        worker.join(0.1)
    return result.result()


def in_parallel(
    task: Callable[..., T],
    shared: Any,
    items: Iterable[tuple[Any, ...]],
    total: int,
    n_jobs: int | None,
    progress: bool = True,
    unit: str = "fit",
) -> Iterator[T]:
    """``task(shared, *item)`` for each of ``total`` items, in order, on joblib's active backend."""
    with watched(n_jobs, total, unit, progress) as job:
        if (cluster := _cluster.backend()) is None:
            results = _on_this_machine(task, shared, items, n_jobs)
        else:
            results = _cluster.run(cluster, task, shared, items)
        with closing(results):
            for done, result in enumerate(results, 1):
                if job.report is not None:
                    job.report(done)
                yield result


def _on_this_machine(
    task: Callable[..., T], shared: Any, items: Iterable[tuple[Any, ...]], n_jobs: int | None
) -> Generator[T, None, None]:
    import joblib

    backend, _ = joblib.parallel.get_active_backend()
    return_as = "generator" if backend.supports_return_generator else "list"
    calls = (joblib.delayed(task)(shared, *item) for item in items)
    yield from joblib.Parallel(n_jobs, _cluster.local_backend(), return_as=return_as)(calls)


@dataclass(frozen=True)
class Chains:
    """How many chains to run, for how long, and where."""

    n_chains: int
    n_warmup: int
    n_draws: int
    thin: int
    seed: int
    n_jobs: int | None = -1
    progress: bool = True

    @classmethod
    def of(cls, settings: Any) -> "Chains":
        """Checks and reads the like-named parameters of an estimator."""
        return cls(
            _checks.integer("n_chains", settings.n_chains, 1, 100_000),
            _checks.integer("n_warmup", settings.n_warmup),
            _checks.integer("n_draws", settings.n_draws, 1),
            _checks.integer("thin", settings.thin, 1),
            seed_from(settings.random_state),
            settings.n_jobs,
            settings.progress,
        )

    def run(self, kernel: Callable[..., list[T]], *data: Any) -> list[T]:
        """One result for each chain, from ``kernel(job, self, chain_numbers, *data)``.

        A chain's result must depend only on its number and the seed, so that any subset of
        the chains can run anywhere. ``kernel`` and ``data`` must pickle.
        """
        count = self.n_chains
        if _cluster.backend() is None:
            return self._run_here(list(range(count)), kernel, *data)
        shared, items = (self, kernel, data), ((number,) for number in range(count))
        return list(in_parallel(_chain, shared, items, count, self.n_jobs, self.progress, "chain"))

    def _run_here(self, numbers: list[int], kernel: Callable[..., list[T]], *data: Any) -> list[T]:
        total = len(numbers) * (self.n_warmup + self.n_draws * self.thin)
        with watched(self.n_jobs, total, "sweep", self.progress) as job:
            return kernel(job, self, numbers, *data)


def _chain(shared: tuple[Chains, Callable[..., list[T]], tuple[Any, ...]], number: int) -> T:
    chains, kernel, data = shared
    return chains._run_here([number], kernel, *data)[0]
