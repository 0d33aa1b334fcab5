"""The page for R's users names only functions and tests that exist."""

import operator
import re
from pathlib import Path

import covary
import pytest
from covary import r_compat

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "coming-from-r.md").read_text(encoding="utf-8")


def rows_under(heading):
    section = PAGE.split(f"## {heading}\n")[1].split("\n## ")[0]
    rows = [line.split("|")[1:-1] for line in section.splitlines() if line.startswith("|")][2:]
    assert rows
    return rows


@pytest.mark.parametrize(("column", "module"), [(1, r_compat), (2, covary)])
def test_the_names_exist(column, module):
    for row in rows_under("Names"):
        for name in re.findall("`(.+?)`", row[column]):
            assert operator.attrgetter(name)(module)


def test_each_difference_cites_tests_that_exist():
    for row in rows_under("Differences from R"):
        cited = re.findall(r"(tests/\S+)::(\w+)", row[-1])
        assert cited, row
        for path, name in cited:
            assert f"def {name}(" in (ROOT / path).read_text(encoding="utf-8"), (path, name)


def test_every_pair_is_listed():
    listed = {row[0].strip(" `") for row in rows_under("Five ported analyses")}
    assert listed == {path.stem for path in (ROOT / "r_compat" / "analyses").glob("*.R")}
