"""The one random stream behind ``r_compat``, which ``base.set_seed`` restarts."""

import os
import secrets

import numpy as np

from covary._core.random import RStream
from covary._run import Job

_stream = RStream(secrets.randbits(31))
_is_seeded = False


def stream() -> RStream:
    return _stream


def restart(seed: int | None, rounding: bool | None = None) -> None:
    """None takes a seed from the system, or keeps the rule for indices."""
    global _is_seeded
    _is_seeded = seed is not None
    _stream.restart(secrets.randbits(31) if seed is None else seed, rounding)


def next_seed() -> int:
    """A ``random_state`` for work that was given no seed: R's ``sample.int(2^31 - 1, 1)``."""
    drawn = np.empty(1, np.uintp)
    _stream.sample(Job(), 2**31 - 1, True, False, drawn)
    return int(drawn[0])


def _part_from_parent() -> None:
    if not _is_seeded:
        restart(None)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_part_from_parent)
