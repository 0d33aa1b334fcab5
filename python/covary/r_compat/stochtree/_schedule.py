"""R's order of sweeps: grow-from-root once, then chains that start from its last draws."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from covary import _checks
from covary.r_compat.stochtree._datasets import seed_of
from covary.r_compat.stochtree._params import Params
from covary.sampler import Chains, Data, Part, Trace, sample


@dataclass(frozen=True)
class Schedule:
    num_gfr: int
    num_burnin: int
    num_mcmc: int
    keep_every: int
    num_chains: int
    keep_gfr: bool
    keep_burnin: bool
    num_threads: int
    verbose: bool
    seed: int

    @classmethod
    def of(cls, num_gfr: Any, num_burnin: Any, num_mcmc: Any, general: Params) -> "Schedule":
        num_gfr = _checks.integer("num_gfr", num_gfr)
        num_mcmc = _checks.integer("num_mcmc", num_mcmc)
        num_chains = general.integer("num_chains", 1, 100_000)
        if not num_gfr and not num_mcmc:
            raise ValueError("num_gfr or num_mcmc must be positive")
        if num_mcmc and 0 < num_gfr < num_chains:
            raise ValueError(f"num_gfr must be 0, or at least num_chains ({num_chains})")
        return cls(
            num_gfr,
            _checks.integer("num_burnin", num_burnin),
            num_mcmc,
            general.integer("keep_every", 1),
            num_chains,
            general.flag("keep_gfr") or not num_mcmc,
            general.flag("keep_burnin"),
            general.integer("num_threads", -1, 1024) or 1,
            general.flag("verbose"),
            seed_of(general.get("random_seed")),
        )

    @property
    def num_samples(self) -> int:
        each = self.num_mcmc and self.num_mcmc + self.keep_burnin * self.num_burnin
        return self.keep_gfr * self.num_gfr + self.num_chains * each

    @property
    def n_starts(self) -> int:
        return 1 if self.num_gfr else self.num_chains

    def params(self) -> dict[str, int]:
        keys = "num_samples", "num_gfr", "num_burnin", "num_mcmc", "keep_every", "num_chains"
        return {key: getattr(self, key) for key in keys}

    def stage_seed(self, stage: int) -> int:
        return int(np.random.SeedSequence([self.seed, stage]).generate_state(1, np.uint64)[0])

    def run(self, data: Data, parts: Sequence[Part], starts: list[Trace]) -> Trace:
        """The kept draws in R's order: grow-from-root, then each chain's burn-in and MCMC."""

        def stage(number: int, warmup: int, draws: int, thin: int = 1, grow: int = 0) -> Trace:
            settings = self.stage_seed(number), self.num_threads, self.verbose
            chains = Chains(len(starts), warmup, draws, thin, *settings)
            return sample(data, parts, chains, grow, starts)

        gfr, burnin, mcmc, chains = self.num_gfr, self.num_burnin, self.num_mcmc, self.num_chains
        keeps_burnin, kept = self.keep_burnin and burnin > 0, []
        if not (self.keep_gfr or keeps_burnin or (gfr and chains > 1)):
            return stage(0, gfr + burnin, mcmc, self.keep_every, gfr)
        if gfr:
            grown = stage(0, 0, gfr, grow=gfr)
            if not mcmc:
                return grown
            kept = [grown] * self.keep_gfr
            starts = [grown.select([gfr - 1 - chain]) for chain in range(chains)]
        if not keeps_burnin:
            return Trace.concatenate([*kept, stage(2, burnin, mcmc, self.keep_every)])
        burnt = stage(1, 0, burnin)
        starts = [burnt.select([(chain + 1) * burnin - 1]) for chain in range(chains)]
        drawn = stage(2, 0, mcmc, self.keep_every)
        for chain in range(chains):
            for trace, length in (burnt, burnin), (drawn, mcmc):
                kept.append(trace.select(range(chain * length, (chain + 1) * length)))
        return Trace.concatenate(kept)
