"""A mixture's queries in vectorised NumPy and SciPy, as fast as we know how to write them."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

ROOT_TWO_PI = np.sqrt(2 * np.pi)


def in_blocks(n_rows: int) -> Callable[..., Any]:
    """Work on a few rows at a time, as (K, rows) arrays: temporaries then stay in cache."""

    def decorate(function: Callable[..., np.ndarray]) -> Callable[..., np.ndarray]:
        @wraps(function)
        def blocked(*arrays: np.ndarray, **options: Any) -> np.ndarray:
            size = max(1, n_rows // arrays[0].shape[1])
            blocks = (
                [a[i : i + size].T.copy() for a in arrays] for i in range(0, len(arrays[0]), size)
            )
            with np.errstate(all="ignore"):
                return np.concatenate([function(*block, **options) for block in blocks])

        return blocked

    return decorate


@in_blocks(16_000)
def logpdf(w: Any, mu: Any, sigma: Any, y: Any) -> np.ndarray:
    logs = np.log(w / sigma) - 0.5 * ((y - mu) / sigma) ** 2
    top = logs.max(axis=0)
    return top + np.log(np.exp(logs - top).sum(axis=0) / ROOT_TWO_PI)


@in_blocks(16_000)
def cdf(w: Any, mu: Any, sigma: Any, y: Any) -> np.ndarray:
    return (w * ndtr((y - mu) / sigma)).sum(axis=0)


@in_blocks(16_000)
def crps(w: Any, mu: Any, sigma: Any, y: Any) -> np.ndarray:
    def mean_size(m: Any, s: Any) -> Any:
        z = m / s
        return m * (2 * ndtr(z) - 1) + 2 / ROOT_TWO_PI * s * np.exp(-0.5 * z * z)

    total = (w * (mean_size(y - mu, sigma) - w * sigma / np.sqrt(np.pi))).sum(axis=0)
    variance = sigma**2
    for k in range(1, len(w)):
        total -= w[k] * (
            w[:k] * mean_size(mu[:k] - mu[k], np.sqrt(variance[:k] + variance[k]))
        ).sum(axis=0)
    return total


@in_blocks(16_000)
def sample(w: Any, mu: Any, sigma: Any, size: int) -> np.ndarray:
    random, n = np.random.default_rng(), w.shape[1]
    uniform, chosen = random.random((size, n)), np.zeros((size, n), dtype=np.uint8)
    for threshold in np.cumsum(w[:-1], axis=0):
        chosen += uniform > threshold
    flat = chosen.astype(np.intp) * n + np.arange(n)
    return (mu.take(flat) + sigma.take(flat) * random.standard_normal((size, n))).T


def newton(f: Callable[..., Any], low: Any, high: Any, x: Any, tolerance: float) -> np.ndarray:
    """Safeguarded Newton on a rising f(x, which) -> value, slope; solved entries drop out."""
    result, which = x.copy(), np.arange(len(x))
    for step in range(100):
        value, slope = f(x, which)
        result[which] = x
        low, high = np.where(value < 0, x, low), np.where(value < 0, high, x)
        x = x - value / slope
        may_be_cycling = step > 6 and step % 3 == 0
        x = np.where((low < x) & (x < high) & (not may_be_cycling), x, (low + high) / 2)
        left = abs(value) > tolerance
        x, low, high, which = x[left], low[left], high[left], which[left]
        if not len(x):
            break
    return result


@in_blocks(50_000)
def quantiles(w: Any, mu: Any, sigma: Any, levels: Any, bisect: bool = False) -> np.ndarray:
    def solve(level: float) -> np.ndarray:
        def gap(x: Any, rows: Any) -> Any:
            weights, scales = w[:, rows], sigma[:, rows]
            z = (x - mu[:, rows]) / scales
            density = (weights / scales * np.exp(-0.5 * z * z)).sum(axis=0) / ROOT_TWO_PI
            return (weights * ndtr(z)).sum(axis=0) - level, density

        ends = mu + sigma * ndtri(level)
        low, high = ends.min(axis=0), ends.max(axis=0)
        if not bisect:
            return newton(gap, low, high, (w * ends).sum(axis=0), 1e-14)
        for _ in range(48):
            middle = (low + high) / 2
            is_below = (w * ndtr((middle - mu) / sigma)).sum(axis=0) < level
            low, high = np.where(is_below, middle, low), np.where(is_below, high, middle)
        return low

    return np.column_stack([solve(level) for level in levels])


def _derivatives(height: Any, mu: Any, sigma: Any, x: Any, rows: Any) -> Any:
    inverse = 1 / sigma[:, rows]
    z = (x - mu[:, rows]) * inverse
    parts = height[:, rows] * np.exp(-0.5 * z * z)
    return (
        parts.sum(axis=0),
        -(parts * z * inverse).sum(axis=0),
        (parts * (z * z - 1) * inverse**2).sum(axis=0),
    )


def _turns(height: Any, mu: Any, sigma: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the row and place of each peak and valley, from a grid of 5 points per component."""
    grid = np.sort(np.concatenate([mu + sigma * z for z in (-2, -1, 0, 1, 2)]), axis=0)
    slope = np.zeros_like(grid)
    for h, m, s in zip(height / sigma, mu, sigma, strict=True):
        z = (grid - m) / s
        slope -= h * z * np.exp(-0.5 * z * z)
    rows, cells = np.nonzero(((slope[1:] > 0) != (slope[:-1] > 0)).T)
    low, high, sign = grid[cells, rows], grid[cells + 1, rows], -np.sign(slope[cells, rows])

    def gap(x: Any, which: Any) -> Any:
        p, first, second = _derivatives(height, mu, sigma, x, rows[which])
        return sign[which] * first / p, sign[which] * (second / p - (first / p) ** 2)

    return rows, newton(gap, low, high, (low + high) / 2, 1e-11)


@in_blocks(8_000)
def mode(w: Any, mu: Any, sigma: Any) -> np.ndarray:
    """Find every peak, and return the highest."""
    rows, x = _turns(w / sigma, mu, sigma)
    order = np.lexsort([-_derivatives(w / sigma, mu, sigma, x, rows)[0], rows])
    return x[order][np.searchsorted(rows, np.arange(w.shape[1]))]


@in_blocks(8_000)
def hdr_length(w: Any, mu: Any, sigma: Any, coverage: float) -> np.ndarray:
    """Find every piece of the region, and return their total length."""
    n, height = w.shape[1], w / sigma / ROOT_TWO_PI
    rows, x = _turns(height, mu, sigma)
    rows = np.concatenate([np.arange(n), rows, np.arange(n)])
    x = np.concatenate([(mu - 9 * sigma).min(axis=0), x, (mu + 9 * sigma).max(axis=0)])
    order = np.argsort(rows, kind="stable")
    rows, x = rows[order], x[order]
    logs = np.log(_derivatives(height, mu, sigma, x, rows)[0])
    top = np.maximum.reduceat(logs, np.searchsorted(rows, np.arange(n)))
    crossings, lengths = (x[:-1] + x[1:]) / 2, np.zeros(n)

    def mass_gap(level: Any, active: Any) -> Any:
        levels = np.full(n, np.inf)
        levels[active] = level
        above = logs > levels[rows]
        (i,) = np.nonzero(above[:-1] != above[1:])
        r, sign, slopes = rows[i], np.where(above[i], -1.0, 1.0), np.empty(len(i))

        def gap(u: Any, which: Any) -> Any:
            p, first, _ = _derivatives(height, mu, sigma, u, r[which])
            slopes[which] = sign[which] * first / p
            return sign[which] * (np.log(p) - levels[r[which]]), slopes[which]

        u = crossings[i] = newton(gap, x[i], x[i + 1], crossings[i], 1e-12)
        lengths[active] = np.bincount(r, -sign * u, n)[active]
        outside = (
            1
            + np.bincount(r, sign * (w[:, r] * ndtr((u - mu[:, r]) / sigma[:, r])).sum(axis=0), n)[
                active
            ]
        )
        return np.log(outside / (1 - coverage)), np.exp(level) * np.bincount(r, 1 / slopes, n)[
            active
        ] / outside

    newton(mass_gap, top - 25, top, top + np.log(1 - coverage), 1e-11)
    return lengths
