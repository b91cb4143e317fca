"""A mixture's queries on 100,000 rows, against vectorised NumPy and SciPy."""

import numpy as np

import mixlet as mx
import numpy_queries as peer
from timing import Table, best_times

N_ROWS = 100_000
LEVELS = [0.05, 0.5, 0.95]


def measure(K: int, table: Table) -> None:
    random = np.random.default_rng(0)
    parameters = (
        random.dirichlet(np.ones(K), N_ROWS),
        random.normal(size=(N_ROWS, K)),
        np.exp(random.normal(-1, 0.5, (N_ROWS, K))),
    )
    dist, y = mx.Mixture(*parameters), random.normal(size=N_ROWS)
    pairs = {
        "logpdf": (lambda: peer.logpdf(*parameters, y), lambda: dist.logpdf(y)),
        "cdf": (lambda: peer.cdf(*parameters, y), lambda: dist.cdf(y)),
        "3 quantiles": (
            lambda: peer.quantiles(*parameters, levels=LEVELS),
            lambda: dist.quantiles(LEVELS),
        ),
        "3 quantiles, peer bisects": (
            lambda: peer.quantiles(*parameters, levels=LEVELS, bisect=True),
            lambda: dist.quantiles(LEVELS),
        ),
        "crps": (lambda: peer.crps(*parameters, y), lambda: dist.crps(y)),
        "1 sample": (lambda: peer.sample(*parameters, size=1), lambda: dist.sample(1)),
        "100 samples": (lambda: peer.sample(*parameters, size=100), lambda: dist.sample(100)),
        "modes": (lambda: peer.mode(*parameters), lambda: dist.modes().locations[:, 0]),
        "hdr": (
            lambda: peer.hdr_length(*parameters, coverage=0.9),
            lambda: np.nansum(np.diff(dist.hdr(0.9)), axis=(1, 2)),
        ),
    }
    for name, (theirs, ours) in pairs.items():
        if "sample" in name:
            np.testing.assert_allclose(theirs().std(), ours().std(), rtol=0.02)
        else:  # the peer's coarse grid misses a few peaks, which is to its advantage
            assert np.isclose(theirs(), ours(), rtol=1e-6, atol=1e-8).mean() > 0.95, name
        table.add(f"{name}, K = {K}", best_times({"NumPy": theirs, "mixlet": ours}, rounds=1))


if __name__ == "__main__":
    table = Table("Query")
    for K in 5, 40:
        measure(K, table)
