"""Fewer components for the same distribution. A group that merges keeps its mean and variance."""

from dataclasses import replace

import numpy as np

from mixlet._checks import Array
from mixlet.families import Family, Normal
from mixlet.mixture.parameters import Parameters

_N_STEPS, _NUDGE = 12, 1e-5  # of Newton's method


def reduced(given: Parameters, k: int) -> Parameters:
    """Return k components a row; `given` has more."""
    n, K, L = given.means.shape
    if given.factors is not None:  # normals on the working scale, which merge there
        means, spreads = given.means, given.scale_matrices()
        variances = np.diagonal(spreads, axis1=2, axis2=3)
    else:
        means, variances = _moments(given, given.core().moments(False)[0][:, None])
    # A point mass has no variance, and must not seem infinitely far from its like.
    floor = 1e-6 * np.einsum("nk,nkl->nl", given.weights, variances)[:, None] + 1e-300
    is_log = np.array([family.is_log for family in given.families])
    places = np.where(is_log, given.means, means)
    widths = np.where(is_log, given.scales, np.sqrt(variances + floor))
    plain = Parameters(given.weights, places, widths, (Normal(),) * L, n_threads=given.n_threads)
    groups = plain.core().group_components(k).astype(np.intp)
    cells = (np.arange(n)[:, None] * k + groups).ravel()

    def total(values: Array) -> Array:
        sums = [np.bincount(cells, part, n * k) for part in values.reshape(n * K, -1).T]
        return np.stack(sums, axis=1).reshape(n, k, *values.shape[2:])

    def own(values: Array) -> Array:
        return values[np.arange(n)[:, None], groups]

    shares = ((given.weights + 1e-200) / own(total(given.weights + 1e-200)))[..., None]
    weights, mean = total(given.weights), total(shares * means)
    offsets = means - own(mean)
    if given.factors is not None:
        matrices = total(shares[..., None] * (spreads + offsets[..., None] * offsets[:, :, None]))
        merged = Parameters.checked(weights, mean, None, matrices, given.families, None)
        return replace(merged, names=given.names, n_threads=given.n_threads)

    variance = total(shares * (variances + offsets**2))
    is_periodic = [family.is_periodic for family in given.families]
    latent = np.where(is_periodic, means, given.means)
    centres = total(shares * latent)
    scales = np.sqrt(total(shares * (given.scales**2 + (latent - own(centres)) ** 2)))
    dof = None
    if given.dof is not None:
        with np.errstate(divide="ignore"):
            dof = 1 / total(shares / given.dof)
    merged = replace(given, weights=weights, means=centres, scales=scales, dof=dof)
    for j, family in enumerate(given.families):
        if family != Normal():
            centres[..., j], scales[..., j] = _matched(
                merged.marginal([j]), family, mean[..., [j]], variance[..., [j]]
            )
    return merged


def _moments(parameters: Parameters, near: Array) -> tuple[Array, Array]:
    """Return each component's (n, K, L) mean and variance. An angle's mean goes around `near`."""
    means, variances = (
        a.reshape(parameters.means.shape) for a in parameters.apart().core().moments(False)
    )
    for j, family in enumerate(parameters.families):
        if family.is_periodic:
            period = np.ptp(family.bounds)
            means[..., j] -= period * np.round((means[..., j] - near[..., j]) / period)
    return means, variances


def _matched(
    start: Parameters, family: Family, mean: Array, variance: Array
) -> tuple[Array, Array]:
    """Return the (n, k) centres and scales that come nearest to these (n, k, 1) moments."""
    unit = np.ones_like(mean) if family.is_count else start.scales
    floor = 1e-12 * variance + 1e-150

    def moved(steps: Array) -> Parameters:
        centres = family.wrapped(start.means + unit * steps[..., :1])
        return replace(start, means=centres, scales=start.scales * np.exp(steps[..., 1:]))

    def misses(steps: Array) -> Array:
        ours, spread = _moments(moved(steps), mean)
        # The mean matters more, where a family cannot have both.
        by_mean = 30 * (ours - mean) / np.sqrt(variance + floor)
        return np.nan_to_num(
            np.dstack([by_mean, np.log((spread + floor) / (variance + floor))])
        ).clip(-1e9, 1e9)

    steps, damping = np.zeros((*mean.shape[:2], 2)), np.full(mean.shape, 1e-4)
    for _ in range(_N_STEPS):  # Levenberg and Marquardt
        now = misses(steps)
        slopes = np.stack([misses(steps + _NUDGE * axis) - now for axis in np.eye(2)], 3) / _NUDGE
        (a, b), (_, c) = np.einsum("nkei,nkej->ijnk", slopes, slopes)
        a, c = (d + damping[..., 0] + 1e-12 * (a + c) for d in (a, c))
        u, v = np.einsum("nkei,nke->ink", slopes, now)
        step = np.dstack([c * u - b * v, a * v - b * u]) / (a * c - b * b)[..., None]
        tried = steps - step / np.maximum(1, abs(step).max(axis=2, keepdims=True))
        is_better = np.sum(misses(tried) ** 2 - now**2, axis=2, keepdims=True) < 0
        steps, damping = np.where(is_better, tried, steps), damping * np.where(is_better, 0.3, 30)
    best = moved(steps)
    return best.means[..., 0], best.scales[..., 0]
