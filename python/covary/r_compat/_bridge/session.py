"""The embedded R session, which starts on first use."""

import functools
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from covary import _checks

_NOT_ON_CRAN = {"mvtboost": 'remotes::install_github("patr1ckm/mvtboost")'}


class MissingR(ImportError):
    """R, rpy2 or an R package is not installed. ``name`` says which."""


class RError(RuntimeError):
    """R stopped with an error."""


@functools.cache
def interface() -> Any:
    """rpy2's low-level interface, with R running."""
    try:
        _checks.optional("rpy2", "r")
    except ModuleNotFoundError as error:
        raise MissingR(f"{error}; R itself must be installed too", name="rpy2") from error
    try:
        from rpy2 import rinterface

        rinterface.initr()
    except (ImportError, OSError, RuntimeError, ValueError) as error:
        raise MissingR(
            f"rpy2 could not start R ({error}): install R 4.5 or later, and put it on the PATH "
            "or set R_HOME",
            name="R",
        ) from error
    return rinterface


def _evaluate(source: str) -> Any:
    r = interface()
    return r.baseenv["eval"](r.parse(source), r.baseenv["new.env"](parent=r.globalenv))


_compiled = functools.cache(_evaluate)

# Arguments come in a list and are quoted, so that one which is itself R code is not run. Errors are
# caught inside R, so that they are raised once and not printed as well.
_GUARDED = """function(f, arguments) {
    tryCatch(
        list(do.call(f, arguments, quote = TRUE)),
        error = function(e) conditionMessage(e),
        interrupt = function(e) "interrupted"
    )
}"""


def run(source: str, /, *args: Any) -> Any:
    """Calls the R function whose ``source`` is given. Data go in ``args``, as R objects."""
    outcome = _compiled(_GUARDED)(_compiled(source), interface().ListSexpVector(args))
    if isinstance(outcome, interface().StrSexpVector):
        raise RError(outcome[0])
    return outcome[0]


@contextmanager
def interruptible() -> Iterator[None]:
    """Passes Ctrl-C on to R. rpy2 would raise it inside one of its callbacks, where it is lost."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    flags, pressed = interface().openrlib.rlib, []

    def interrupt(number: int, frame: object) -> None:
        pressed.append(number)
        flags.R_interrupts_pending = 1

    before = signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler if before is None else before)
        if pressed:
            flags.R_interrupts_pending = 0
            raise KeyboardInterrupt from None


def strings(*values: str) -> Any:
    return interface().StrSexpVector(values)


@functools.cache
def require(package: str) -> None:
    """Loads an R package's namespace, or says how to install it."""
    loads = "function(name) suppressMessages(requireNamespace(name, quietly = TRUE))"
    if not run(loads, strings(package))[0]:
        command = _NOT_ON_CRAN.get(package, f'install.packages("{package}")')
        raise MissingR(f"this needs the R package {package}: run {command} in R", name=package)


def function(package: str, name: str) -> Any:
    """An R function, exported or not, as its package sees it."""
    require(package)
    find = 'function(name, package) get(name, asNamespace(package), mode = "function")'
    return run(find, strings(name), strings(package))
