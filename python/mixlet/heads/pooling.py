"""From the members' outputs to one mixture: forwards, backwards, and as operations."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from mixlet import _core, tuning
from mixlet._checks import Array
from mixlet.export.operations import Vector, join
from mixlet.heads.base import Outputs
from mixlet.heads.far import Tail
from mixlet.losses import MixtureNLL, mixture_operations
from mixlet.losses.mixture import Units
from mixlet.mixture import Mixture


@dataclass(frozen=True, eq=False)
class Pooling:
    """The members' components are put side by side, moved, widened by doubt, and given a tail.

    Attributes
    ----------
    tilts : ndarray of shape (n_targets,) or None
        Each component's centre moves by so many of its own scales, or a count's by so much. That
        makes the means add up at the least cost to the likelihood: a sharp component hardly moves.
    tops : ndarray of shape (n_targets,) or None
        First, a component that reaches above these moves down. The likelihood cannot see where one
        of next to no weight goes, but on a logarithmic scale it would swamp the mean. They rise
        with a row's doubt, so that a trend can go on.
    """

    loss: MixtureNLL
    units: Units
    tail: Tail | None
    tilts: Array | None
    tops: Array | None

    def mixture(
        self, members: Sequence[_core.Member], n_threads: int, spread: Array | None
    ) -> Mixture:
        """Return the answer, less sure by the (n,) spread."""
        table = self.loss.table(self._with_tail(members), self.units, n_threads)
        self._move(table, len(members), spread)
        self._widen(table, len(members), spread)
        return self.loss.mixture_of(table, self.units.families, n_threads, tuning.RIPPLE)

    def tilts_for(
        self, members: Sequence[_core.Member], weights: Array, totals: Array, n_threads: int
    ) -> Array:
        """Return the tilts that give the means, with (n, L) weights, these (L,) totals or NaN."""
        plain = self.loss.table(members, self.units, n_threads)

        def misses(tilts: Array) -> Array:
            replace(self, tilts=tilts)._move(table := plain.copy(order="K"), len(members), None)
            means = self.loss.mixture_of(table, self.units.families, n_threads).mean()
            return np.nan_to_num(np.sum(weights * means.reshape(weights.shape), axis=0) - totals)

        before, tilts = np.zeros(len(totals)), np.full(len(totals), 0.01)
        missed = misses(before)
        for _ in range(tuning.N_SECANTS):
            change = (now := misses(tilts)) - missed
            step = now * (tilts - before) / np.where(change == 0, np.inf, change)
            before, missed, tilts = tilts, now, (tilts - step).clip(-1, 1)
            if abs(step).max() < 0.05:  # the means are all but linear over such a step
                break
        return np.where(np.isnan(totals), 0, tilts)

    def gradient(
        self,
        members: Sequence[_core.Member],
        n_threads: int,
        spread: Array | None,
        level: float | None,
    ) -> tuple[Array, Array]:
        """Return the (n, L, n_columns) derivatives by the columns, and the (n, L) by the spread."""
        loss, table = self.loss, self.loss.table(self._with_tail(members), self.units, n_threads)
        n_own, of_scales = len(members) * loss.n_components, slice(1, 1 + loss.n_scales)
        lowered = self._move(table, len(members), spread)
        unwidened = table[:, :n_own, of_scales].copy(order="K") if lowered else np.empty(0)
        rows, added, slopes = self._widen(table, len(members), spread)
        dist = loss.mixture_of(table, self.units.families, n_threads)
        share_added = (added / table[rows, :n_own, of_scales]).transpose(2, 0, 1)
        by_columns, by_spread = [], np.zeros((len(table), loss.n_targets))
        weighted = self._with_tail(members)[: len(members)]
        for j in range(loss.n_targets):
            by_table = loss.sensitivities(dist, table, j, level)[:, :, :n_own]
            by_scales = by_table[of_scales, rows]
            by_spread[rows, j] = np.einsum("snk,nks->n", by_scales * share_added, slopes)
            by_table[of_scales, rows] = by_scales * np.sqrt(np.maximum(1 - share_added**2, 0))
            by_scale, by_mean = by_table[1 + j % loss.n_scales], by_table[of_scales.stop + j]
            by_scale += self._tilts_by_scale[j] * by_mean
            if j in lowered:
                is_lowered, reaches = lowered[j]
                by_top = by_mean * is_lowered
                by_mean -= by_top
                by_scale -= by_top * 2 * reaches / unwidened[..., j % loss.n_scales]
                by_table[0] += by_top * reaches / (tuning.LIGHT + table[:, :n_own, 0])
                by_spread[:, j] += by_top.sum(axis=1) * self._rises[j]
            by_columns.append(_core.pull_back(weighted, by_table, self.units.factors, n_threads))
        return np.stack(by_columns, axis=1), by_spread

    def exported(self, parameters: list[Vector], weights: Vector, spread: Vector | None) -> Outputs:
        """Return the arrays of the `Mixture`, from the members' activated outputs."""
        loss, K, M, parts = self.loss, self.loss.n_components, len(parameters), []
        of_scales, of_means = loss.outputs_of("log_scales"), loss.outputs_of("means")
        for i, one in enumerate(parameters):
            scales, means = one[of_scales], one[of_means]
            shares = one[:K] * (weights[i] * (1 - (self.tail.share if self.tail else 0)))
            own = scales[np.arange(means.width) % scales.width]
            if self.tops is not None:
                means = means.apply("minimum", self._exported_tops(own, shares, spread))
            if self.tilts is not None:
                means += own * self._tilts_by_scale.repeat(K) + (
                    self.tilts - self._tilts_by_scale
                ).repeat(K)
            if spread is not None and (doubt := _doubts(M)[i]):
                added = spread[[0] * scales.width] * doubt
                added = added.apply("minimum", self._most_spread.repeat(K))
                scales = (scales * scales + added * added).apply("sqrt")
            parts += [shares, scales, means, one[of_means.stop :]]
        if self.tail:
            constants = _core.average(self.tail.beside([], 1), 1)[0] / self.tail.share
            constants[:K] *= self.tail.share
            parts.append(weights[[0] * loss.n_outputs] * 0 + constants)
        table = join([part for part in parts if part.width])
        by_group = np.arange(table.width).reshape(M + bool(self.tail), -1, K).swapaxes(0, 1)
        return mixture_operations.exported(loss, table[by_group], self.units)

    def _with_tail(self, members: Sequence[_core.Member]) -> list[_core.Member]:
        return self.tail.beside(list(members), len(members[0][0])) if self.tail else list(members)

    def _exported_tops(self, scales: Vector, weights: Vector, spread: Vector | None) -> Vector:
        """Return the highest of one member's standardised centres, as `_move` finds them."""
        K, factors = weights.width, self.units.factors[self._means]
        tops = np.minimum((self.tops - self.units.shifts[self._means]) / factors, 1e30)
        reaches = _reach(scales, weights[np.arange(scales.width) % K])
        is_log = [family.is_log for family in self.units.families]
        highest = reaches * -(factors * is_log).repeat(K) + tops.repeat(K)
        return highest if spread is None else highest + spread[[0] * scales.width] * tuning.RISE

    def _move(
        self, table: Array, n_members: int, spread: Array | None
    ) -> dict[int, tuple[Array, Array]]:
        """Lower and tilt the centres. Return, by target, which were lowered and their reaches."""
        own = table[:, : n_members * self.loss.n_components]
        (weights, all_scales, means, _), lowered = self.loss.groups_of(own), {}
        for j, family in enumerate(self.units.families):
            scales, centres = all_scales[..., j % self.loss.n_scales], means[..., j]
            if self.tops is not None and np.isfinite(self.tops[j]):
                reaches = _reach(scales, weights) if family.is_log else np.zeros(1)
                rise = 0 if spread is None else self._rises[j] * spread[:, None]
                highest = self.tops[j] + rise - reaches
                lowered[j] = centres > highest, reaches
                np.minimum(centres, highest, out=centres)
            if self.tilts is not None:
                centres += self.tilts[j] if family.is_count else self.tilts[j] * scales
        return lowered

    def _widen(
        self, table: Array, n_members: int, spread: Array | None
    ) -> tuple[Array, Array, Array]:
        """Return the rows that have spread, what their scales got, and its slope by that."""
        K, factors = self.loss.n_components, self.units.factors[1 : 1 + self.loss.n_scales]
        spread = np.empty(0) if spread is None else spread
        rows, doubts = np.flatnonzero(spread), _doubts(n_members).repeat(K)[:, None]
        amounts = spread[rows, None, None] * doubts
        added = np.minimum(amounts, self._most_spread) * factors
        if rows.size:
            scales = self.loss.groups_of(table[:, : n_members * K])[1]
            scales[rows] = np.hypot(scales[rows], added)
        return rows, added, (amounts < self._most_spread) * doubts * factors

    @cached_property
    def _tilts_by_scale(self) -> Array:
        is_scaled = np.array([not family.is_count for family in self.units.families])
        return np.zeros(len(is_scaled)) if self.tilts is None else self.tilts * is_scaled

    @cached_property
    def _rises(self) -> Array:
        """(n_targets,) Those of the tops, for each unit of spread."""
        return tuning.RISE * self.units.factors[self._means]

    @property
    def _means(self) -> slice:
        return slice(1 + self.loss.n_scales, 1 + self.loss.n_scales + self.loss.n_targets)

    @cached_property
    def _most_spread(self) -> Array:
        """(n_scales,) A logarithm's would soon overflow, and an angle can only be anywhere."""
        limits = [
            tuning.MAX_LOG_SCALE
            if f.is_log or f.is_count
            else tuning.MAX_SCALE
            if f.is_periodic
            else 1e12
            for f in self.units.families
        ]
        return np.array(limits if self.loss.n_scales > 1 else [min(limits)])


def _reach(scales: Any, weights: Any) -> Any:
    """Return how far above its centre a light lognormal has the bulk of its mean square."""
    return scales * scales * (2 * tuning.LIGHT) / (weights + tuning.LIGHT)


def _doubts(n_members: int) -> Array:
    """Return each member's multiple of the spread. They may be right, so half get none."""
    takes_it = np.arange(n_members) % 2 == 0
    return np.asarray(takes_it / np.sqrt(takes_it.mean()))
