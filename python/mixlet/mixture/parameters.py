"""The arrays behind a `Mixture`, and the operations that turn one mixture exactly into another."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mixlet import _checks, _core, _threads
from mixlet._checks import Array
from mixlet.families import Family, Normal, as_families, to_working

_SMALLEST_SCALE = 1e-300  # its inverse must be finite


@dataclass(frozen=True, eq=False)
class Parameters:
    """n mixtures of K components over L targets. Nothing writes to the arrays."""

    weights: Array  # (n, K)
    means: Array  # (n, K, L)
    scales: Array  # (n, K, L), those of each target on its own
    families: tuple[Family, ...]  # (L); means and scales are on their working scales
    dof: Array | None = None  # (n, K, L), if any target is Student-t
    factors: Array | None = None  # (n, K, L, L), lower triangular, with F'F the precision
    n_threads: int = field(default_factory=lambda: _threads.count(None))  # for queries
    ripple: float = 0.0  # the least mass of a mode, by default
    names: tuple[str, ...] = ()  # of the targets, or none

    @classmethod
    def checked(
        cls, weights: Any, means: Any, scales: Any, covariances: Any, family: Any, dof: Any
    ) -> Parameters:
        """Check and copy the arguments of `Mixture`."""
        weights, means = _checks.finite(weights, "weights"), _checks.finite(means, "means")
        if weights.ndim != 2 or not weights.shape[1]:
            raise ValueError(f"weights must have shape (n, K), not {weights.shape}")
        n, K = weights.shape
        if means.shape[:2] != (n, K) or means.shape[2:] == (0,) or means.ndim > 3:
            raise ValueError(
                f"means must have shape ({n}, {K}) or ({n}, {K}, L), not {means.shape}"
            )
        totals = weights.sum(axis=1)
        _checks.require_all(weights >= 0, weights, "weights", "no negative weights")
        _checks.require_all(abs(totals - 1) < 1e-4, totals, "the sum of the weights", "1")
        weights = weights / totals[:, None]
        if (scales is None) == (covariances is None):
            raise ValueError("give either scales or covariances")
        families = as_families(family, np.atleast_3d(means).shape[2])
        dof = _checked_dof(dof, families, means.shape)
        if scales is None:
            if not all(family.is_gaussian for family in families):
                raise ValueError("covariances are for normal and lognormal targets; give scales")
            means = np.atleast_3d(means.copy())
            return cls.correlated(weights, means, _factors_of(covariances, means.shape), families)

        scales = _checks.finite(scales, "scales")
        if scales.shape != means.shape:
            raise ValueError(
                f"scales must have the shape of means, {means.shape}, not {scales.shape}"
            )
        _checks.require_all(scales >= _SMALLEST_SCALE, scales, "scales", "positive numbers")
        return cls(
            weights, np.atleast_3d(means.copy()), np.atleast_3d(scales.copy()), families, dof
        )

    @classmethod
    def correlated(
        cls,
        weights: Array,
        means: Array,
        factors: Array,
        families: tuple[Family, ...],
        n_threads: int | None = None,
    ) -> Parameters:
        """Make normal components from the factors of their precisions."""
        n_threads = _threads.count(n_threads)
        if means.shape[2] == 1:
            return cls(weights, means, 1 / factors[..., 0], families, n_threads=n_threads)
        scales = _core.marginal_scales(factors, n_threads)
        return cls(weights, means, scales, families, None, factors, n_threads)

    def core(self) -> _core.Batch:
        """Return the core's view of the arrays."""
        families = [family.core_options() for family in self.families]
        return _core.Batch(
            self.weights, self.means, self.scales, self.dof, self.factors, families, self.n_threads
        )

    def scale_matrices(self) -> Array:
        """Return each component's (n, K, L, L) scale matrix."""
        plain = replace(self.apart(), families=(Normal(),) * len(self.families))
        _, matrices = plain.core().moments(True)
        return matrices.reshape(*self.weights.shape, *matrices.shape[1:])

    def log_likelihood(self, lower: Array, upper: Array) -> Array:
        """Return the (n,) log-likelihoods of (n, 1, L) intervals, in which NaN is unmeasured."""
        if self.factors is None or (lower < upper).any():
            return self.core().log_likelihood(lower, upper)[:, 0]
        logs = np.zeros(len(lower))
        patterns, which = np.unique(~np.isnan(lower[:, 0]), axis=0, return_inverse=True)
        for i in np.flatnonzero(patterns.any(axis=1)):
            rows, kept = which.ravel() == i, np.flatnonzero(patterns[i]).tolist()
            core = self.take(rows).marginal(kept).core()
            logs[rows] = core.density(lower[rows][..., kept], True)[:, 0]
        return logs

    def take(self, rows: Any) -> Parameters:
        """Return some of the rows."""
        return self._map(lambda array: array[rows])

    def heaviest(self) -> Parameters:
        """Keep only each row's heaviest component."""
        rows, components = np.arange(len(self.weights)), self.weights.argmax(axis=1)
        chosen = self._map(lambda array: array[rows, components, None])
        return replace(chosen, weights=np.ones_like(chosen.weights))

    def likeliest_peak(self) -> Array:
        """Return the (n, L) likeliest of the targets' own modes, and of the components'."""

        def peaks(parameters: Parameters) -> Array:
            tops = [
                parameters.marginal([j]).core().modes(0, 0, 1) for j in range(len(self.families))
            ]
            return np.stack([top[:, 0, 0].reshape(len(self.weights), -1) for top in tops], axis=2)

        points = np.concatenate([peaks(self), peaks(self.apart())], axis=1)
        return points[np.arange(len(points)), self.core().density(points, True).argmax(axis=1)]

    def split(self, n_parts: int) -> list[Parameters]:
        """Undo `mix`, for parts with equal numbers of components."""
        K = self.weights.shape[1] // n_parts
        parts = (self.take(np.s_[:, i * K : (i + 1) * K]) for i in range(n_parts))
        return [replace(p, weights=p.weights / p.weights.sum(1, keepdims=True)) for p in parts]

    def marginal(self, kept: list[int]) -> Parameters:
        """Integrate the other targets out."""
        factors = None
        if self.factors is not None and len(kept) > 1:
            factors = self._reordered_factors(kept)[:, :, : len(kept), : len(kept)]
        families = tuple(self.families[j] for j in kept)
        dof = (
            self.dof[:, :, kept]
            if self.dof is not None and any(f.has_dof for f in families)
            else None
        )
        means, scales = self.means[:, :, kept], self.scales[:, :, kept]
        names = tuple(self.names[j] for j in kept if self.names)
        return replace(
            self,
            means=means,
            scales=scales,
            families=families,
            dof=dof,
            factors=factors,
            names=names,
        )

    def condition(self, given: list[int], values: Array) -> Parameters:
        """Fix some targets at (n, len(given)) values."""
        known = self.marginal(given)
        n, K, m = known.means.shape
        points = np.repeat(values, K, axis=0)[:, None]
        with np.errstate(divide="ignore"):
            log_joint = np.log(self.weights) + known.apart().core().density(points, True).reshape(
                n, K
            )
        top = log_joint.max(axis=1, keepdims=True)
        _checks.require_all(np.isfinite(top[:, 0]), values[:, 0], "given", "a density above zero")
        weights = np.exp(log_joint - top)
        weights /= weights.sum(axis=1, keepdims=True)

        free = self._others(given)
        if self.factors is None:
            return replace(self.marginal(free), weights=weights)
        factors = self._reordered_factors(given)
        working = to_working(known.families, values)
        offsets = _core.conditional_offsets(factors, working[:, None] - known.means, self.n_threads)
        means, families = self.means[:, :, free] + offsets, tuple(self.families[j] for j in free)
        result = self.correlated(weights, means, factors[:, :, m:, m:], families, self.n_threads)
        return replace(result, names=tuple(self.names[j] for j in free if self.names))

    def affine(self, factor: Array, shift: Array) -> Parameters:
        """Return the parameters of ``factor * y + shift``; both are (n, 1, L)."""
        maps = [f.affine(factor[..., j], shift[..., j]) for j, f in enumerate(self.families)]
        families, *parts = zip(*maps, strict=True)
        factor, shift = (np.stack(part, axis=2) for part in parts)
        factors = None
        if self.factors is not None:  # each row's sign is free, and keeps the diagonal positive
            factors = self.factors / factor[:, :, None, :] * np.sign(factor)[:, :, :, None]
        means, scales = self.means * factor + shift, self.scales * abs(factor)
        return replace(self, means=means, scales=scales, families=families, factors=factors)

    @classmethod
    def mix(cls, parts: Sequence[Parameters], shares: Array) -> Parameters:
        """Pool the components of batches with the same rows; `shares` is (n or 1, len(parts))."""
        scaled = [replace(p, weights=p.weights * shares[:, i, None]) for i, p in enumerate(parts)]
        return cls._join(scaled, axis=1)

    @classmethod
    def concatenate(cls, parts: Sequence[Parameters]) -> Parameters:
        """Put the rows of batches one after another."""
        most = max(part.weights.shape[1] for part in parts)
        return cls._join([part._padded(most) for part in parts], axis=0)

    @classmethod
    def _join(cls, parts: Sequence[Parameters], axis: int) -> Parameters:
        if len({part.families for part in parts}) > 1:
            raise ValueError("the mixtures must have the same targets, of the same families")
        dofs = [part.dof for part in parts if part.dof is not None]
        factors = None
        if any(part.factors is not None for part in parts):
            factors = np.concatenate([part._all_factors() for part in parts], axis)
        return cls(
            np.concatenate([part.weights for part in parts], axis),
            np.concatenate([part.means for part in parts], axis),
            np.concatenate([part.scales for part in parts], axis),
            parts[0].families,
            np.concatenate(dofs, axis) if dofs else None,
            factors,
            n_threads=parts[0].n_threads,
            ripple=max(part.ripple for part in parts),
            names=parts[0].names,
        )

    def _map(self, function: Callable[[Array], Array]) -> Parameters:
        arrays = {name: a for name, a in vars(self).items() if isinstance(a, np.ndarray)}
        changed: dict[str, Any] = {name: function(array) for name, array in arrays.items()}
        return replace(self, **changed)

    def apart(self) -> Parameters:
        """Make each component a row of its own."""
        apart = self._map(lambda array: array.reshape(self.weights.size, 1, *array.shape[2:]))
        return replace(apart, weights=np.broadcast_to(1.0, apart.weights.shape))

    def _padded(self, n_components: int) -> Parameters:
        """Add copies of the last component, with no weight."""
        K = self.weights.shape[1]
        if n_components == K:
            return self
        padded = self._map(lambda array: array[:, np.arange(n_components).clip(max=K - 1)])
        return replace(padded, weights=padded.weights * (np.arange(n_components) < K))

    def _all_factors(self) -> Array:
        if self.factors is None:
            return np.eye(self.means.shape[2]) / self.scales[..., None]
        return self.factors

    def _others(self, targets: list[int]) -> list[int]:
        return [target for target in range(self.means.shape[2]) if target not in targets]

    def _reordered_factors(self, first: list[int]) -> Array:
        """Return the factors for these targets followed by the others."""
        order = first + self._others(first)
        return _core.reorder_factors(self._all_factors(), order, self.n_threads)


def _checked_dof(dof: Any, families: tuple[Family, ...], shape: tuple[int, ...]) -> Array | None:
    is_student = [family.has_dof for family in families]
    if any(is_student) != (dof is not None):
        raise ValueError("dof must be given if, and only if, some family is Student-t")
    if dof is None:
        return None
    dof = _checks.floats(dof, "dof")
    if dof.shape not in ((), shape):
        raise ValueError(f"dof must be a number or have the shape of means, not {dof.shape}")
    dof = np.where(is_student, np.atleast_3d(np.broadcast_to(dof, shape)), np.inf).astype(
        np.float64
    )
    is_good = (dof > 2) & (np.isfinite(dof) == is_student)
    _checks.require_all(is_good, dof, "dof", "finite numbers above 2")
    return np.asarray(dof)


def _factors_of(covariances: Any, shape: tuple[int, ...]) -> Array:
    covariances = _checks.finite(covariances, "covariances")
    if covariances.shape != (*shape, shape[2]):
        raise ValueError(
            f"covariances must have shape {(*shape, shape[2])}, not {covariances.shape}"
        )
    spreads = np.sqrt(abs(np.diagonal(covariances, axis1=2, axis2=3)))
    asymmetry = abs(covariances - covariances.swapaxes(2, 3))
    is_symmetric = asymmetry <= 1e-6 * spreads[..., None] * spreads[..., None, :]
    _checks.require_all(is_symmetric, covariances, "covariances", "symmetric matrices")
    try:
        # Inverting the upper triangle takes no pivots, so it is plain back substitution.
        return np.linalg.inv(np.linalg.cholesky(covariances).swapaxes(2, 3)).swapaxes(2, 3)
    except np.linalg.LinAlgError:
        row, k = np.unravel_index(np.linalg.eigvalsh(covariances)[..., 0].argmin(), shape[:2])
        raise ValueError(f"covariances[{row}, {k}] is not positive definite") from None
