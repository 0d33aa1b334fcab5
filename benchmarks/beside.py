"""Rows from calls that have not been timed yet, in Python or in R."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from harness import Row, Timing, measure
from r_peer import RPeer

_BUDGET = 0.1
_LOOP_SECONDS = 1e-3

Call = Callable[[], Any]
Error = Callable[[Any], float] | None


@dataclass(frozen=True)
class InR:
    peer: RPeer
    code: str


@dataclass(frozen=True)
class PerThousand:
    """A sampler's time for each 1,000 effective draws, which ``ess`` counts in its result."""

    call: Call | InR
    ess: Callable[[Any], float]


Work = Call | InR | PerThousand | Timing


def timed(work: Work, error: Error = None) -> Timing:
    """A call of microseconds runs in a loop, so that no clock or bridge shows."""
    if isinstance(work, Timing):
        return work
    if isinstance(work, PerThousand):
        whole = timed(work.call, work.ess)
        return Timing(1000 * whole.seconds / whole.error)
    first = _measure(work, error, _BUDGET)
    seconds, repeats = first.seconds, min(200, int(_LOOP_SECONDS / max(first.seconds, 1e-7)))
    if _BUDGET / 4 < seconds < 1:
        # Its few runs may all have paid for an import, or for memory never touched before.
        seconds = min(seconds, _measure(work, None, 2 * _BUDGET).seconds)
    elif repeats >= 10:
        seconds = _measure(_looped(work, repeats), None, _BUDGET / 2).seconds / repeats
    return Timing(seconds, first.error)


def _measure(work: Call | InR, error: Error, budget: float) -> Timing:
    if isinstance(work, InR):
        return work.peer.measure(work.code, error, budget)
    return measure(work, error, budget)


def _looped(work: Call | InR, repeats: int) -> Call | InR:
    if isinstance(work, InR):
        return InR(work.peer, f"for (.turn in 1:{repeats}) {{\n{work.code}\n}}")

    def loop() -> None:
        for _ in range(repeats):
            work()

    return loop


def row(work: str, ours: Call, peers: Mapping[str, Work], target: float = 2.0) -> Row:
    """As `beside`, for one quick call, which runs once first to import what it needs."""
    ours()
    return next(beside(work, ours, peers, target=target))


def beside(
    work: str,
    native: Work | None,
    peers: Mapping[str, Work],
    ported: Work | None = None,
    error: Error = None,
    target: float = 2.0,
) -> Iterator[Row]:
    """A row for the Python API's call, and one for ``r_compat``'s."""
    theirs = {name: timed(peer, error) for name, peer in peers.items()}
    for suffix, ours in ("", native), (", r_compat", ported):
        if ours is not None:
            yield Row(work + suffix, timed(ours, error), theirs, target)


def tenfold(work: str, prepare: Callable[[int], Call], n_rows: int) -> Iterator[Row]:
    """Ten times the rows may take twelve times as long."""
    few, many = (measure(prepare(n), budget=0.5) for n in (n_rows // 10, n_rows))
    allowed = {f"12 × covary at {n_rows // 10:,} rows": Timing(12 * few.seconds)}
    yield Row(f"{work}, {n_rows:,} rows", many, allowed, 1)
