"""Runs every ``bench_*.py``, or those named, and prints the table with the worst ratio first.

Each module has a ``rows()`` that yields ``harness.Row``.
"""

import importlib
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from harness import HEADER, Row

_THREADS = ("OMP", "OPENBLAS", "MKL", "RAYON", "POLARS_MAX")


def measured(module: str) -> list[Row]:
    rows = []
    for row in importlib.import_module(module).rows():
        print(row, file=sys.stderr, flush=True)
        rows.append(row)
    return rows


def main(names: list[str]) -> None:
    for library in _THREADS:
        os.environ[f"{library}_THREADS" if "_" in library else f"{library}_NUM_THREADS"] = "1"
    every = sorted(path.stem for path in Path(__file__).parent.glob("bench_*.py"))
    rows = []
    # A process for each module, because one module's R packages mask another's functions.
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for module in [f"bench_{name}" for name in names] or every:
            rows += pool.submit(measured, module).result()
    print(HEADER, *sorted(rows, key=lambda row: row.ratio), sep="\n")


if __name__ == "__main__":
    main(sys.argv[1:])
