"""Joint draws for many rows. A Gaussian copula ties them together, and leaves each its own law."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr

from mixlet._checks import Array
from mixlet.mixture import Mixture

_LEAST_POOL = 500  # draws of each row, from which worlds with several targets choose


@dataclass(frozen=True)
class Sharing:
    """The shares of a row's variance that it has in common with its group, and with every row."""

    in_group: float
    in_all: float

    @classmethod
    def estimate(cls, scores: Array, groups: Array) -> Self:
        """Find them from held-out rows' (m,) normal scores, and their groups' numbers."""
        scores = (scores - scores.mean()) / (scores.std() or 1)
        sizes, sums = np.bincount(groups), np.bincount(groups, scores)
        n_pairs = np.sum(sizes * (sizes - 1.0))
        shared = float(np.clip((np.sum(sums**2) - np.sum(scores**2)) / max(n_pairs, 1), 0, 1))
        # The model's level is off by the mean error of its training rows.
        return cls(shared, float((1 + shared * n_pairs / len(scores)) / len(scores)))


def simulate(
    dist: Mixture,
    bulk: Mixture,
    members: list[Mixture],
    weights: Array,
    sharing: Sharing,
    groups: Array | None,
    size: int,
    random: np.random.Generator,
) -> Array:
    """Return (n, size) or (n, size, L) draws.

    `bulk` is `dist` without any far targets' tail. `members` are its parts without what distance
    from the data adds, and `weights` their (n, n_members) shares. Their disagreement, and that
    addition, are errors of the model: one world has the same for all its rows.
    """

    def first(values: Array) -> Array:
        return values.reshape(len(dist), -1)[:, 0]

    means = np.column_stack([first(member.mean()) for member in members])
    variances = np.column_stack([first(member.var()) for member in members])
    total, noise = first(bulk.var()), np.sum(weights * variances, axis=1)
    leanings = np.sqrt(weights) * (means - np.sum(weights * means, axis=1, keepdims=True))
    beyond = np.maximum(total - noise - np.sum(leanings**2, axis=1), 0)
    noise += 1e-300  # a point mass can be certain
    loadings = np.column_stack([leanings, np.sqrt(beyond + sharing.in_all * noise)])
    latent = np.einsum("nm,ms->ns", loadings, random.normal(size=(loadings.shape[1], size)))

    own = random.normal(size=latent.shape)
    if groups is not None:
        common = random.normal(size=(groups.max() + 1, size))[groups]
        own = np.sqrt(1 - sharing.in_group) * own + np.sqrt(sharing.in_group) * common
    latent += np.sqrt(noise)[:, None] * own
    levels = ndtr(latent / np.sqrt(np.sum(loadings**2, axis=1) + noise)[:, None]).clip(
        1e-15, 1 - 1e-15
    )
    if dist.n_targets == 1:
        return dist.quantiles_by_row(levels)
    # Whole draws keep the targets' dependence. The first target ranks them.
    pool = dist.sample(max(size, _LEAST_POOL), random)
    ranks = (levels * pool.shape[1]).astype(np.intp)
    chosen = np.take_along_axis(pool[:, :, 0].argsort(axis=1), ranks, axis=1)
    return np.take_along_axis(pool, chosen[:, :, None], axis=1)
