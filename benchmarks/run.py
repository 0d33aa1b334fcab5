"""Runs every ``bench_*.py``, or those named, and prints the table with the worst ratio first.

Each module has a ``rows()`` that yields ``harness.Row``.
"""

import importlib
import os
import sys
from pathlib import Path

_THREADS = ("OMP", "OPENBLAS", "MKL", "RAYON", "POLARS_MAX")


def main(names: list[str]) -> None:
    for library in _THREADS:
        os.environ[f"{library}_THREADS" if "_" in library else f"{library}_NUM_THREADS"] = "1"
    from harness import HEADER

    modules = [f"bench_{name}" for name in names]
    rows = []
    for module in modules or sorted(p.stem for p in Path(__file__).parent.glob("bench_*.py")):
        for row in importlib.import_module(module).rows():
            print(row, file=sys.stderr, flush=True)
            rows.append(row)
    print(HEADER, *sorted(rows, key=lambda row: row.ratio), sep="\n")


if __name__ == "__main__":
    main(sys.argv[1:])
