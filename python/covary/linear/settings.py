"""The parameters that the linear samplers share."""

from dataclasses import dataclass

from covary._run import RandomState


@dataclass(kw_only=True, repr=False, eq=False)
class ChainSettings:
    """How a linear model is sampled.

    Attributes:
        n_chains: Independent chains.
        n_warmup: Sweeps that each chain discards.
        n_draws: Draws that each chain keeps.
        thin: Sweeps for each kept draw.
        n_jobs: Threads; -1 is every core. The draws do not depend on it.
        random_state: Seeds the fit.
        progress: Show a progress bar during a long fit.
    """

    n_chains: int = 4
    n_warmup: int = 250
    n_draws: int = 1000
    thin: int = 1
    n_jobs: int | None = -1
    random_state: RandomState = None
    progress: bool = True
