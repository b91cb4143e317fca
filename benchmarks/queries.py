"""A mixture's queries on 100,000 rows, against vectorised NumPy and SciPy."""

from functools import partial
from typing import Any

import numpy as np
from scipy import special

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


def measure_masses(table: Table, n_rows: int = 10_000, K: int = 5) -> None:
    """Time quantiles with point masses. SciPy has none of mixtures, so the peer bisects."""
    random = np.random.default_rng(0)
    weights, means = random.dirichlet(np.ones(K), n_rows), random.normal(1.5, 1, (n_rows, K))
    scales = np.exp(random.normal(-0.7, 0.4, (n_rows, K)))
    odds = scales**2 * np.exp(means)
    cdfs = {
        "count": lambda y: special.betainc(scales**-2, y + 1, 1 / (1 + odds)),
        "integer": lambda y: special.ndtr((y + 0.5 - means) / scales),
        "nonnegative": lambda y: special.ndtr((y - means) / scales),
    }
    for family, cdf in cdfs.items():
        dist = mx.Mixture(weights, means, scales, family=family)
        start, end = dist.ppf(min(LEVELS)).min(), dist.ppf(max(LEVELS)).max()
        is_whole = dist.families[0].is_discrete

        def theirs(
            cdf: Any = cdf, ends: Any = (start - is_whole, end), is_whole: bool = is_whole
        ) -> np.ndarray:
            found = []
            for level in LEVELS:
                low, high = np.full((2, n_rows), np.c_[list(ends)])
                while (high - low).max() > (1 if is_whole else 1e-10):
                    middle = np.ceil((low + high) / 2) if is_whole else (low + high) / 2
                    is_enough = np.einsum("nk,nk->n", weights, cdf(middle[:, None])) >= level
                    low, high = np.where(is_enough, [low, middle], [middle, high])
                found.append(high)
            return np.column_stack(found)

        np.testing.assert_allclose(theirs(), dist.quantiles(LEVELS), atol=1e-8)
        calls = {"NumPy": theirs, "mixlet": partial(dist.quantiles, LEVELS)}
        table.add(f"3 quantiles of {n_rows:,} rows, {family}, K = {K}", best_times(calls, rounds=2))


if __name__ == "__main__":
    table = Table("Query")
    measure_masses(table)
    for K in 5, 40:
        measure(K, table)
