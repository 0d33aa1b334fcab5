"""The manual's examples run, and its API reference is whole."""

import inspect
import pkgutil
import re
import runpy
from pathlib import Path

import covary
import covary.r_compat
import pytest
from covary._saving.kinds import KINDS

DOCS = Path(__file__).parents[1] / "docs"
RUNNER = runpy.run_path(str(DOCS / "run_pages.py"))
PAGES = [page for page in RUNNER["PAGES"] if "```python" in page.read_text(encoding="utf-8")]


@pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_runs_and_draws_its_pictures(page):
    drawn = [path for path, _ in RUNNER["run"](page)]
    assert len(drawn) == page.read_text(encoding="utf-8").count("pictures/")
    assert all(path.is_file() for path in drawn)


def test_every_picture_is_shown():
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    assert {path.name for path in DOCS.glob("pictures/*")} == set(
        re.findall(r"pictures/([^)]+)\)", text)
    )


def _public(value, name):
    """Each object that a module exports, at any depth, by its dotted name."""
    if not inspect.ismodule(value):
        return {name: value}
    members = (_public(getattr(value, member), f"{name}.{member}") for member in value.__all__)
    return {name: value for found in members for name, value in found.items()}


def test_the_reference_has_every_public_name_and_every_class_of_result():
    text = "".join(page.read_text(encoding="utf-8") for page in DOCS.glob("api/*.md"))
    names = re.findall(r"^::: (\S+)", text, re.MULTILINE)
    listed = [v for name in names for v in _public(pkgutil.resolve_name(name), name).values()]
    native = _public(covary, "covary")
    results = [getattr(value, "__annotations__", {}).get("return") for value in native.values()]
    wanted = native | _public(covary.r_compat, "covary.r_compat")
    wanted |= {str(cls): cls for cls in results if str(cls).startswith("<class 'covary")}
    assert [name for name, value in wanted.items() if not any(value is v for v in listed)] == []


def test_the_file_format_names_every_kind():
    text = (DOCS / "file-format.md").read_text(encoding="utf-8")
    assert [kind for kind in KINDS if f"`{kind}`" not in text] == []
