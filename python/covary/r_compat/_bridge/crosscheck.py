"""Makes one call in covary and in R, and compares the results."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from covary.r_compat._bridge import session
from covary.r_compat._bridge.compare import Comparison, compare_runs, compare_values
from covary.r_compat._bridge.from_r import from_r
from covary.r_compat._bridge.to_r import mirror_of, to_r
from covary.r_compat._generics import Generic
from covary.r_compat._mirror import Call, Check
from covary.r_compat._stream import next_seed, stream

_SWAP_SEED = """function(new) {
    old <- get0(".Random.seed", globalenv(), inherits = FALSE)
    assign(".Random.seed", new, globalenv())
    if (is.null(new)) rm(".Random.seed", envir = globalenv())
    old
}"""


def crosscheck(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Comparison:
    """Calls a function of ``r_compat`` and the R function that it mirrors, and compares them.

    Both start from the current state of the random stream. A deterministic result must agree to
    rounding. An MCMC fit runs several times on each side, and must agree within Monte Carlo error.
    An argument that each side has to make for itself, such as a fit, is given as a ``Call``.

    Returns:
        A table of field, difference, tolerance and verdict, with ``passed`` and ``verify()``.
    """
    if not isinstance(function, Generic):
        session.require(mirror_of(function).package)
    session.interface()
    call = Call(function, *args, **kwargs)
    ours, theirs, checks = _both(call)
    check, n_runs = checks[-1], max(check.n_runs for check in checks)
    if n_runs == 1:
        return Comparison.of(compare_values(ours, theirs, check))
    # The first run may have used the caller's seed, and counts as one more of its kind.
    runs = [(ours, theirs), *(_again(call) for _ in range(n_runs - 1))]
    return Comparison.of(compare_runs([run[0] for run in runs], [run[1] for run in runs], check))


@contextmanager
def r_stream_from(state: tuple[list[int], int, bool]) -> Iterator[None]:
    """Puts R's generator in a state of ours, and afterwards back as it was."""
    words, position, rounding = state
    seed = np.array([403 if rounding else 10403, position, *words], np.uint32).view(np.intc)
    before = session.run(_SWAP_SEED, session.interface().IntSexpVector.from_memoryview(seed.data))
    try:
        with session.interruptible():
            yield
    finally:
        session.run(_SWAP_SEED, before)


def _again(call: Call) -> tuple[Any, Any]:
    """Another run, on a new stream. Ours may use few numbers, so R would meet the same ones."""
    stream().restart(seed := next_seed(), None)
    return _both(call, seed)[:2]


def _both(call: Call, seed: int | None = None) -> tuple[Any, Any, list[Check]]:
    """What each side gives to compare, and the checks of the calls made, the outermost last."""
    state, checks = stream().__getstate__(), list[Check]()
    ours, made = _make(call, seed, checks)
    check = checks[-1]
    with r_stream_from(state):
        theirs = from_r(session.run(check.r_fields, to_r(made)))
    return check.fields(ours) if check.fields else ours, theirs, checks


def _make(call: Any, seed: int | None, checks: list[Check]) -> tuple[Any, Any]:
    """Makes a call in covary. Returns its result, and the call as R must make it."""
    if not isinstance(call, Call):
        return call, call
    args = [_make(value, seed, checks) for value in call.args]
    kwargs = {key: _make(value, seed, checks) for key, value in call.kwargs.items()}
    function = call.function
    if isinstance(function, Generic):
        function = function.method(function.subject(tuple(args), kwargs)[0])
    spec = mirror_of(function)
    named, rest = spec.match(tuple(args), kwargs)
    calls = []
    for side in (0, 1):
        values = {key: pair[side] for key, pair in named.items()}
        if seed is not None and spec.check.reseed:
            values = spec.check.reseed(values, seed)
        first = [values.pop(key) for key in spec.leading] if rest else []
        calls.append(Call(function, *first, *(pair[side] for pair in rest), **values))
    checks.append(spec.check)
    return function(*calls[0].args, **calls[0].kwargs), calls[1]  # type: ignore[operator]
