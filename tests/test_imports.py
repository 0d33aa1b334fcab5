"""Imports point one way: r_compat and the plugins, then subjects, the private ground, bindings."""

import ast
import graphlib
from pathlib import Path

import covary

PACKAGE = Path(covary.__file__).parent
ON_TOP = {"r_compat", "plugins"}


def imported(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def uses():
    """For each module or package directly in covary, the others that it imports."""
    found = {}
    for path in PACKAGE.rglob("*.py"):
        own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        others = {name.split(".")[1] for name in imported(path) if name.startswith("covary.")}
        found.setdefault(own, set()).update(others - {own})
    return found


USES = uses()


def test_nothing_imports_r_compat_or_the_plugins():
    assert [name for name, others in USES.items() if others & ON_TOP] == []


def test_the_private_ground_imports_no_subject():
    ground = {name: others for name, others in USES.items() if name.startswith("_")}
    assert "_input" in ground["_estimator"]
    assert [(a, b) for a, others in ground.items() for b in others if not b.startswith("_")] == []


def test_no_packages_import_each_other():
    order = list(graphlib.TopologicalSorter(USES).static_order())
    assert order.index("_core") < order.index("bart") and set(order) <= {*USES, "_core"}
