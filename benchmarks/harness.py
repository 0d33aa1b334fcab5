"""Times covary beside its peers, and prints each ratio beside its target."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Timing:
    """The CPU seconds of a call and, where it has one, the error of its answer."""

    seconds: float
    error: float | None = None

    def __str__(self) -> str:
        return f"{self.seconds:.3g} s" + ("" if self.error is None else f" ({self.error:.3g})")


@dataclass(frozen=True)
class Row:
    """One piece of work, done by covary and by each peer in the same run."""

    work: str
    covary: Timing
    peers: Mapping[str, Timing]
    target: float = 2.0

    @property
    def ratio(self) -> float:
        return min(peer.seconds for peer in self.peers.values()) / self.covary.seconds

    def __str__(self) -> str:
        peers = "; ".join(f"{name} {timing}" for name, timing in self.peers.items())
        verdict = "met" if self.ratio >= self.target else "MISSED"
        cells = [self.work, self.covary, peers, f"{self.ratio:.1f}x", f"{self.target:g}x {verdict}"]
        return f"| {' | '.join(map(str, cells))} |"


HEADER = "| Work | covary (error) | Peers (error) | Ratio | Target |\n|---|---|---|---|---|"


def measure(
    call: Callable[[], Any], error: Callable[[Any], float] | None = None, budget: float = 1.0
) -> Timing:
    """The least CPU time over repeats that fill ``budget`` seconds; ``error`` scores the result."""
    times: list[float] = []
    while not times or (sum(times) < budget and len(times) < 200):
        started = time.process_time()
        result = call()
        times.append(time.process_time() - started)
    return Timing(min(times), None if error is None else float(error(result)))
