"""R's random stream and the multivariate laws, beside R. Both sides give the same numbers."""

from collections.abc import Iterator

import numpy as np
from beside import InR, row
from covary.r_compat import MASS, base, mvtnorm
from harness import Row
from r_peer import RPeer

# Each call is written so that it is both R and Python.
NAMES = {name: getattr(owner, name) for owner in (base, MASS, mvtnorm) for name in owner.__all__}
NAMES |= {"TRUE": True, "FALSE": False}

LAWS = """
runif(n); rnorm(n); rexp(n); rgamma(n, 0.4); rgamma(n, 1.5); rgamma(n, 20); rchisq(n, 5); rt(n, 4);
rbeta(n, 2, 5); rbeta(n, 0.5, 0.7); rbinom(n, 1, 0.3); rbinom(n, 40, 0.4); rbinom(n, 1000, 0.3);
rpois(n, 3); rpois(n, 50); rchisq(n, 5, 2); rt(n, 4, 1); rbeta(n, 2, 5, 1)
"""
# p lies from 0.01 to 1, q is 30 times that, and m holds whole numbers up to 5,000.
VECTORS = """
runif(n, 0, p); rnorm(n, p); rexp(n, p); rbinom(n, 1, p); rbinom(n, 500, p); rbinom(n, m, p);
rpois(n, p); rpois(n, q); rpois(n, m); rgamma(n, p); rgamma(n, q); rchisq(n, q); rt(n, q);
rbeta(n, p, 2); rbeta(n, q, m); rank(p); rank(m)
"""
SAMPLES = """
sample(100); sample(1000000); sample(50000, 40000); sample(1000, 1000000, TRUE);
sample(5, 1000000, TRUE, five); sample(10000, 1000000, TRUE, w); sample(10000, 5000, FALSE, w);
sample(w, 50); sample(5, 1, FALSE, five)
"""
MULTIVARIATE = """
mvrnorm(n, mu, S); rmvnorm(n, mu, S); rmvt(n, S, 4); dmvnorm(x, mu, S); dmvt(x, mu, S, 4); scale(x)
"""


def _rows(calls: str, size: str = "", **data: object) -> Iterator[Row]:
    peer = RPeer("MASS", "mvtnorm", **data)
    for code in map(str.strip, calls.split(";")):
        ours = eval(f"lambda: {code}", NAMES | data)
        yield row(f"{code}{size}", ours, {"R": InR(peer, code)})


def rows() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    for n in (100, 10**6):
        yield from _rows(LAWS, f", n = {n:,}", n=n)
    for n in (200, 100_000):
        p, m = rng.uniform(0.01, 1, n), rng.integers(1, 5000, n).astype(float)
        yield from _rows(VECTORS, f", n = {n:,}", n=n, p=p, q=30 * p, m=m)
    yield from _rows(SAMPLES, w=rng.random(10_000), five=rng.random(5))
    for n, width in [(100, 5), (100_000, 5), (5_000, 60), (200, 500)]:
        S, x = np.cov(rng.normal(size=(width, 4 * width))), rng.normal(size=(n, width))
        yield from _rows(MULTIVARIATE, f", {n:,} × {width}", n=n, mu=x[0], S=S, x=x)
        wishart = f"rWishart({max(1, n // (2 * width))}, {width + 2}, S)"
        yield from _rows(wishart, f", {width} × {width}", S=S)
