"""R's random numbers, ``scale`` and ``rank``: the parts of base R that a ported analysis needs."""

from covary.r_compat.base._draws import (
    rbeta,
    rbinom,
    rchisq,
    rexp,
    rgamma,
    rnorm,
    rpois,
    rt,
    runif,
    rWishart,
)
from covary.r_compat.base._sample import sample, sample_int
from covary.r_compat.base._seed import RNGkind, set_seed
from covary.r_compat.base._transforms import rank, scale

__all__ = [
    "RNGkind",
    "rWishart",
    "rank",
    "rbeta",
    "rbinom",
    "rchisq",
    "rexp",
    "rgamma",
    "rnorm",
    "rpois",
    "rt",
    "runif",
    "sample",
    "sample_int",
    "scale",
    "set_seed",
]
