"""How BART's time and memory follow the threads and the rows. Times are by the wall clock."""

import resource
import sys
import time

import covary
import numpy as np
from bart_peers import Problem


def seconds(problem: Problem, **settings: int) -> float:
    model = covary.BARTRegressor(random_state=0, progress=False, **settings)  # type: ignore[arg-type]
    started = time.perf_counter()
    model.fit(problem.X, problem.y)
    return time.perf_counter() - started


def threads() -> None:
    problem = Problem.friedman(5000)
    settings = {"n_chains": 2, "n_warmup": 500, "n_draws": 500, "thin": 1}
    one, two = np.min(
        [[seconds(problem, n_jobs=n, **settings) for n in (1, 2)] for _ in range(9)], axis=0
    )
    print(
        f"Two chains of 5,000 rows: {one:.3f} s on one thread, {two:.3f} s on two: {one / two:.2f}x"
    )


def rows() -> None:
    for n_rows in 10_000, 100_000, 1_000_000:
        elapsed = seconds(Problem.friedman(n_rows, 20), n_jobs=2)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
            1e9 if sys.platform == "darwin" else 1e6
        )
        print(f"{n_rows:,} × 20, defaults, two threads: {elapsed:.1f} s, peak memory {peak:.2f} GB")


if __name__ == "__main__":
    threads()
    rows()
