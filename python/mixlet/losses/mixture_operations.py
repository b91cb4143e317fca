"""A mixture's outputs as operations, for the exporters."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from mixlet._checks import Array
from mixlet.families import Family
from mixlet.operations import Vector, join, total

if TYPE_CHECKING:
    from mixlet.losses.mixture import MixtureNLL


def activated(loss: MixtureNLL, raw: Vector, dtype: np.dtype) -> Vector:
    """Return the weights, scales, means and extras that the core's `activate` gives."""
    groups = {name: raw[loss.outputs_of(name)] for name in loss.output_groups}
    groups["logits"] = groups["logits"].apply("softmax")
    limit = 0.68 * np.finfo(dtype).maxexp
    excess = groups["log_scales"].clip(-limit, limit).apply("exp")
    floors, ceilings = (
        np.repeat(bound, excess.width // np.size(bound))
        for bound in (loss.min_scale, loss.max_scale)
    )
    if np.isfinite(ceilings).any():
        excess = excess / (excess * (1 / (ceilings - floors)) + 1)
    groups["log_scales"] = excess + floors
    if "log_dof" in groups:
        groups["log_dof"] = groups["log_dof"].apply("minimum", 12).apply("exp") + 2.01
    return join(list(groups.values()))


def exported(
    loss: MixtureNLL, table: Vector, center: Array, scale: Array, families: tuple[Family, ...]
) -> dict[str, tuple[Vector, tuple[int, ...]]]:
    """Return the arrays of the `Mixture` for a (group, any K) table of activated outputs."""
    L, n_groups = loss.n_targets, loss.n_outputs // loss.n_components
    K = table.width // n_groups
    groups = [table[g * K : (g + 1) * K] for g in range(n_groups)]
    n_scales = 1 if loss.covariance == "spherical" else L
    scales = [groups[1 + j % n_scales] * scale[j] for j in range(L)]
    means = [groups[1 + n_scales + j] * scale[j] + center[j] for j in range(L)]
    extras = groups[1 + n_scales + L :]
    for j, family in enumerate(families):
        if family.is_periodic:
            low, high = family.bounds
            means[j] -= ((means[j] - low) / (high - low)).apply("floor") * (high - low)

    def by_component(parts: list[Vector], *shape: int) -> tuple[Vector, tuple[int, ...]]:
        return join(parts)[np.arange(len(parts) * K).reshape(-1, K).T], (K, *shape) if L > 1 else (
            K,
        )

    outputs = {}
    if loss._is_correlated:
        covariances = _covariances(scales, extras, scale)
        scales = [covariances[j * L + j].apply("sqrt") for j in range(L)]
        outputs["covariances"] = by_component(covariances, L, L)
    elif extras:
        outputs["dof"] = by_component(extras, len(extras))
    return {
        "weights": (groups[0], (K,)),
        "means": by_component(means, L),
        "scales": by_component(scales, L),
    } | outputs


def _covariances(scales: list[Vector], couplings: list[Vector], units: Array) -> list[Vector]:
    """Return the L * L entries. A residual is noise, less its couplings times those before."""
    L, next_coupling = len(scales), iter(couplings)
    entries: dict[tuple[int, int], Vector] = {}
    for i in range(L):
        slopes = [next(next_coupling) * (-units[i] / units[j]) for j in range(i)]
        for j in range(i):
            entries[i, j] = entries[j, i] = total([slopes[p] * entries[p, j] for p in range(i)])
        entries[i, i] = total(
            [scales[i] * scales[i], *(slopes[p] * entries[i, p] for p in range(i))]
        )
    return [entries[i, j] for i in range(L) for j in range(L)]
