"""The one random stream behind ``r_compat``, which ``base.set_seed`` restarts."""

import numpy as np

_generator = np.random.default_rng()


def next_seed() -> int:
    """A ``random_state`` for work that was given no seed."""
    return int(_generator.integers(1, 2**31))
