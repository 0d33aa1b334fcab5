"""Creates the conda environment of ``environment.yml`` in the folder given."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

CHANNEL = ["--override-channels", "--channel", "conda-forge"]
# A mirror of conda-forge may have these only as builds for older versions of R. They load all
# the same, but the solver refuses them, so they are then installed by their addresses.
UNSOLVED = ["r-copula", "r-pspline", "r-adgoftest"]
UNSOLVED += ["r-bayesm", "r-boom", "r-boomspikeslab", "r-coda", "r-mcmc", "r-mcmcpack"]


def find_tool() -> str:
    for name in ("micromamba", "mamba", "conda"):
        if path := shutil.which(name):
            return path
    sys.exit("The R environment needs micromamba, mamba or conda on the PATH.")


def newest_address(tool: str, package: str) -> str:
    found = json.loads(subprocess.check_output([tool, "search", *CHANNEL, "--json", package]))
    builds = found["result"]["pkgs"] if "result" in found else found[package]
    return max(builds, key=lambda build: build.get("timestamp", 0))["url"]


def main(prefix: Path) -> None:
    tool = find_tool()
    listing = Path(__file__).with_name("environment.yml").read_text().partition("dependencies:")[2]
    packages = re.findall(r"^\s*- (\S+)", listing, re.MULTILINE)
    options = ["--yes", "--quiet", "--prefix", str(prefix.resolve())]
    create = [tool, "create", *options, *CHANNEL]
    if subprocess.run([*create, *packages], capture_output=True).returncode == 0:
        return
    print(f"Solving without {', '.join(UNSOLVED)}, and installing them afterwards.", flush=True)
    subprocess.check_call([*create, *(name for name in packages if name not in UNSOLVED)])
    addresses = [newest_address(tool, name) for name in UNSOLVED]
    subprocess.check_call([tool, "install", *options, *addresses])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
