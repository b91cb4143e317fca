"""A mixture's outputs as operations, for the exporters."""

from typing import TYPE_CHECKING

import numpy as np

from mixlet.export.operations import Vector, join, total

if TYPE_CHECKING:
    from mixlet.losses.mixture import MixtureNLL, Units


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
    loss: MixtureNLL, table: Vector, units: Units
) -> dict[str, tuple[Vector, tuple[int, ...]]]:
    """Return the arrays of the `Mixture` for a (group, any K) table of activated outputs."""
    factors, shifts, families = units
    L, K, n_scales = loss.n_targets, table.width // len(factors), loss.n_scales
    table = table * factors.repeat(K) + shifts.repeat(K)
    groups = [table[g * K : (g + 1) * K] for g in range(len(factors))]
    scales = [groups[1 + j % n_scales] for j in range(L)]
    means, extras = groups[1 + n_scales :][:L], groups[1 + n_scales + L :]
    for j, family in enumerate(families):
        if family.is_periodic:
            low, high = family.bounds
            means[j] -= ((means[j] - low) / (high - low)).apply("floor") * (high - low)

    def by_component(parts: list[Vector], *shape: int) -> tuple[Vector, tuple[int, ...]]:
        order = np.arange(len(parts) * K).reshape(-1, K).T
        return join(parts)[order], (K, *shape) if L > 1 else (K,)

    outputs = {}
    if loss.is_correlated:
        covariances = _covariances(scales, extras)
        scales = [covariances[j * L + j].apply("sqrt") for j in range(L)]
        outputs["covariances"] = by_component(covariances, L, L)
    elif extras:
        outputs["dof"] = by_component(extras, len(extras))
    return {
        "weights": (groups[0], (K,)),
        "means": by_component(means, L),
        "scales": by_component(scales, L),
    } | outputs


def _covariances(scales: list[Vector], couplings: list[Vector]) -> list[Vector]:
    """Return the L * L entries. A residual is noise, less its couplings times those before."""
    L, next_coupling = len(scales), iter(couplings)
    entries: dict[tuple[int, int], Vector] = {}
    for i in range(L):
        slopes = [next(next_coupling) * -1.0 for j in range(i)]
        for j in range(i):
            entries[i, j] = entries[j, i] = total([slopes[p] * entries[p, j] for p in range(i)])
        entries[i, i] = total(
            [scales[i] * scales[i], *(slopes[p] * entries[i, p] for p in range(i))]
        )
    return [entries[i, j] for i in range(L) for j in range(L)]
