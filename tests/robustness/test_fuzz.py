"""The first cases of the fuzzer, in a process of their own because they cap its memory."""

import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(sys.platform == "win32", reason="needs resource limits and timers")
@pytest.mark.parametrize(("reader", "n_cases"), [("covary", 500), ("stochtree", 300)])
def test_damaged_files_are_refused_or_harmless(reader, n_cases):
    command = [sys.executable, Path(__file__).with_name("fuzz.py"), reader, f"--cases={n_cases}"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"{n_cases} cases" in done.stdout
    assert "ValueError in load" in done.stdout
