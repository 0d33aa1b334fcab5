"""A live test skips where R or its package is missing, unless the R environment should have it."""

import re
from pathlib import Path

import pytest
from covary.r_compat._bridge.session import MissingR

ENVIRONMENT = Path(__file__).parents[1] / "r_compat" / "environment.yml"


def pytest_addoption(parser):
    parser.addoption(
        "--require-r",
        action="store_true",
        help="fail a live test that skips for anything but an R package outside environment.yml",
    )


def _is_promised(name):
    promised = re.findall(r"^\s*- r-([\w.]+)", ENVIRONMENT.read_text(), re.MULTILINE)
    return name.lower() in {"r", "rpy2", *promised}


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if call.excinfo is None or not item.get_closest_marker("r"):
        return report
    error, required = call.excinfo.value, item.config.getoption("--require-r")
    if isinstance(error, MissingR):
        if not (required and _is_promised(error.name)):
            report.outcome = "skipped"
            report.longrepr = (str(item.path), item.location[1] + 1, str(error))
    elif required and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"a live check skipped: {error}"
    return report
