"""Rows from calls that have not been timed yet, in Python or in R."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from harness import Row, Timing, measure
from r_peer import RPeer

_BUDGET = 0.1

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


Work = Call | InR | PerThousand


def timed(work: Work, error: Error = None) -> Timing:
    if isinstance(work, PerThousand):
        whole = timed(work.call, work.ess)
        return Timing(1000 * whole.seconds / whole.error)
    run = partial(work.peer.measure, work.code) if isinstance(work, InR) else partial(measure, work)
    first = run(error, _BUDGET)
    # A lone call may have paid for an import.
    again = run(None, 0) if _BUDGET / 2 < first.seconds < 1 else first
    return Timing(min(first.seconds, again.seconds), first.error)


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
