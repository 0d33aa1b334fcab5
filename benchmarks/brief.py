"""Times calls that may last microseconds. They run in a loop, so that no clock or bridge shows."""

from collections.abc import Callable
from typing import Any

from harness import Row, Timing, measure
from r_peer import RPeer

BUDGET = 0.1
_LOOP_SECONDS = 1e-3


def _repeats(once: Timing) -> int:
    return min(200, int(_LOOP_SECONDS / max(once.seconds, 1e-7)))


def timed(call: Callable[[], Any]) -> Timing:
    def loop() -> None:
        for _ in range(repeats):
            call()

    once = measure(call, budget=BUDGET)
    if BUDGET / 4 < once.seconds < 1:
        # Its few runs may all have paid for memory that the process had never touched.
        return Timing(min(once.seconds, measure(call, budget=2 * BUDGET).seconds))
    if (repeats := _repeats(once)) < 10:
        return once
    return Timing(measure(loop, budget=BUDGET / 2).seconds / repeats)


def timed_in_r(peer: RPeer, code: str) -> Timing:
    once = peer.measure(code, budget=2 * BUDGET)
    if (repeats := _repeats(once)) < 10:
        return once
    loop = peer.measure(f"for (i in 1:{repeats}) {{ {code} }}", budget=BUDGET / 2)
    return Timing(loop.seconds / repeats)


def row(work: str, ours: Callable[[], Any], peers: dict[str, Any], target: float = 2.0) -> Row:
    """Each peer is a call, or its timing."""
    timings = {name: timed(peer) if callable(peer) else peer for name, peer in peers.items()}
    # A first call may import what it needs.
    ours()
    return Row(work, timed(ours), timings, target)
