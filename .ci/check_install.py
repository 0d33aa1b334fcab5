"""Installs a wheel, an sdist or a git URL into a new environment, and runs ``smoke.py`` there.

python .ci/check_install.py dist/covary-*.whl
python .ci/check_install.py "git+file://$PWD"
"""

import argparse
import os
import subprocess
import tempfile
import venv
from pathlib import Path


def check(source: str, folder: Path) -> None:
    venv.create(folder / "env", with_pip=True, symlinks=os.name != "nt")
    programs = folder / "env" / ("Scripts" if os.name == "nt" else "bin")
    python = [str(programs / "python"), "-I"]
    # Neither Rust nor R can be found from this environment.
    bare = {k: v for k, v in os.environ.items() if k != "R_HOME"} | {"PATH": str(programs)}
    install = [*python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    if source.endswith(".whl"):
        subprocess.check_call([*install, "--no-compile", "--only-binary=:all:", source], env=bare)
    else:
        subprocess.check_call([*install, "--no-compile", source])
    smoke = Path(__file__).resolve().with_name("smoke.py")
    subprocess.check_call([*python, str(smoke)], cwd=folder, env=bare)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Tries covary in a new environment.")
    parser.add_argument("source", help="a wheel, an sdist or a git URL")
    with tempfile.TemporaryDirectory() as scratch:
        check(parser.parse_args().source, Path(scratch))
