"""Every mirrored function, against the signatures that r_compat/record/signatures.R records."""

import ast
import functools
import importlib
import inspect
import json
import math
import pkgutil
import re
from pathlib import Path

import pytest
from covary import r_compat
from covary.r_compat._arguments import python_name
from covary.r_compat._generics import Generic
from covary.r_compat._mirror import Mirror

RECORDED = Path(__file__).parent / "recorded" / "signatures"
# Neither this package nor its manual can be had, so its mirror is built from scripts that use it.
UNRECORDED = {"nonlinvarsel"}
COMPUTED = object()
WORDS = {"TRUE": True, "FALSE": False, "NULL": None, "Inf": math.inf, "-Inf": -math.inf}


def find_mirrors():
    found = {}
    for module in pkgutil.walk_packages(r_compat.__path__, "covary.r_compat."):
        values = list(vars(importlib.import_module(module.name)).values())
        for value in values:
            if isinstance(value, Generic):
                values += value.methods.values()
            elif isinstance(value, type) and value.__module__ == module.name:
                values += [member for member in vars(value).values() if inspect.isfunction(member)]
            if isinstance(spec := getattr(value, "mirror", None), Mirror):
                found[id(spec)] = spec
    return [spec for spec in found.values() if spec.package not in UNRECORDED]


@functools.cache
def recorded(package):
    return json.loads((RECORDED / f"{package}.json").read_text())


def allowed_defaults(source):
    """The Python defaults that stand for R's; COMPUTED if it is an expression."""
    if source is None:
        return [inspect.Parameter.empty, None]
    if source in WORDS:
        return [WORDS[source]]
    if source == "list()":
        return [None, {}]
    try:
        value = ast.literal_eval(re.sub(r"^c(?=\()|(?<=\d)L$", "", source))
    except (SyntaxError, ValueError):
        return COMPUTED
    if isinstance(value, tuple):
        return [value, list(value), None, *[value[0]] * isinstance(value[0], str)]
    return [value]


def faults(signature, r_arguments):
    ours = {
        name: one
        for name, one in signature.parameters.items()
        if name != "self" and one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)
    }
    theirs = {python_name(name): default for name, default in r_arguments.items() if name != "..."}
    shared = [name for name in ours if name in theirs]
    if shared != list(theirs):
        yield f"R has {list(theirs)}, but the mirror has {shared}"
    for name, one in ours.items():
        if name not in theirs:
            if "..." not in r_arguments or one.kind is not one.KEYWORD_ONLY:
                yield f"R has no argument {name} in this place"
        elif (allowed := allowed_defaults(theirs[name])) is COMPUTED:
            if one.default is one.empty:
                yield f"{name} needs a default for R's {theirs[name]}"
        elif one.default not in allowed:
            yield f"{name} is {one.default!r}, but {theirs[name]} in R"


@pytest.mark.parametrize("spec", find_mirrors(), ids=lambda spec: f"{spec.package}::{spec.name}")
def test_names_order_and_defaults_are_rs(spec):
    found = [list(faults(spec.signature, one)) for one in recorded(spec.package)[spec.name]]
    assert min(found, key=len) == []


@pytest.mark.parametrize(
    "wrong",
    [
        lambda n, sd=1, mean=0: None,
        lambda n, mean=0, sd=2: None,
        lambda n, mean=0: None,
        lambda n=1, mean=0, sd=1: None,
        lambda n, mean=0, sd=1, *, seed=None: None,
    ],
)
def test_a_wrong_signature_is_caught(wrong):
    assert list(faults(inspect.signature(wrong), recorded("stats")["rnorm"][0]))


@pytest.mark.parametrize(
    "module", [name for name in r_compat.__all__ if inspect.ismodule(getattr(r_compat, name))]
)
def test_every_public_function_is_a_mirror(module):
    members = vars(getattr(r_compat, module))
    public = members.get("__all__") or [name for name in members if not name.startswith("_")]
    own = [
        members[name]
        for name in public
        if inspect.isfunction(members.get(name))
        and members[name].__module__.startswith(f"covary.r_compat.{module}")
    ]
    assert [function.__name__ for function in own if not hasattr(function, "mirror")] == []
