"""Seeding R's stream, and choosing its rules."""

from typing import Any

from covary import _checks
from covary.r_compat._arguments import match_arg
from covary.r_compat._mirror import mirror
from covary.r_compat._stream import restart, stream
from covary.r_compat.base._draws import runif


@mirror("base", "set.seed")
def set_seed(
    seed: int | None,
    kind: str | None = None,
    normal_kind: str | None = None,
    sample_kind: str | None = None,
) -> None:
    """Restarts the stream behind all of ``r_compat``; None takes a seed from the system.

    ``sample_kind="Rounding"`` gives the samples of R before 3.6, and holds until it is changed.
    """
    rounding = _is_rounding(kind, normal_kind, sample_kind)
    if seed is not None:
        seed = int(_checks.number("seed", seed, -(2**31), 2**31))
    restart(seed, rounding)


@mirror("base")
def RNGkind(
    kind: str | None = None, normal_kind: str | None = None, sample_kind: str | None = None
) -> list[str]:
    """Sets the rule for samples, and returns the three kinds that were in use."""
    rounding = _is_rounding(kind, normal_kind, sample_kind)
    if kind is not None:
        # R seeds a generator that is named from the one before, even if they are the same.
        seed = int(runif(1)[0] * (2**32 - 1))
        stream().restart((seed + 2**31) % 2**32 - 2**31)
    words, position, was_rounding = stream().__getstate__()
    stream().__setstate__((words, position, was_rounding if rounding is None else rounding))
    return ["Mersenne-Twister", "Inversion", "Rounding" if was_rounding else "Rejection"]


def _is_rounding(kind: Any, normal_kind: Any, sample_kind: Any) -> bool | None:
    match_arg("kind", kind, ("Mersenne-Twister", "default"))
    match_arg("normal_kind", normal_kind, ("Inversion", "default"))
    if sample_kind is None:
        return None
    return match_arg("sample_kind", sample_kind, ("Rejection", "Rounding", "default")) == "Rounding"
