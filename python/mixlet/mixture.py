"""A batch of predicted distributions."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mixlet import _checks, _core
from mixlet._checks import Array


class Mixture:
    """A batch of n Gaussian mixtures, each with K components over L targets.

    Indexing gives a smaller batch.

    Parameters
    ----------
    weights : array_like of shape (n, K)
        Each row sums to 1.
    means, scales : array_like of shape (n, K), or (n, K, L) for several targets
        `scales` are standard deviations.
    """

    _weights: Array  # (n, K)
    _means: Array  # (n, K, L)
    _scales: Array  # (n, K, L)

    def __init__(self, weights: ArrayLike, means: ArrayLike, scales: ArrayLike) -> None:
        weights = _checks.finite(weights, "weights")
        means, scales = _checks.finite(means, "means"), _checks.finite(scales, "scales")
        if weights.ndim != 2 or means.shape[:2] != weights.shape or scales.shape != means.shape:
            raise ValueError("weights must be (n, K), and means and scales (n, K) or (n, K, L)")
        totals = weights.sum(axis=1, keepdims=True)
        _checks.require_all(weights >= 0, weights, "weights", "no negative weights")
        _checks.require_all(abs(totals - 1) < 1e-4, totals, "the sum of weights", "1")
        _checks.require_all(scales > 0, scales, "scales", "positive numbers")
        self._weights = weights / totals
        self._means, self._scales = np.atleast_3d(means.copy(), scales.copy())

    @classmethod
    def _unchecked(cls, weights: Array, means: Array, scales: Array) -> Mixture:
        batch = cls.__new__(cls)
        batch._weights, batch._means, batch._scales = weights, means, scales
        return batch

    def __len__(self) -> int:
        return len(self._weights)

    def __getitem__(self, rows: Any) -> Mixture:
        rows = np.atleast_1d(np.arange(len(self))[rows])
        return self._unchecked(self._weights[rows], self._means[rows], self._scales[rows])

    @property
    def n_components(self) -> int:
        """K."""
        return self._means.shape[1]

    @property
    def n_targets(self) -> int:
        """L."""
        return self._means.shape[2]

    @property
    def weights(self) -> Array:
        """(n, K) The mixing coefficients."""
        return _checks.read_only(self._weights.view())

    @property
    def means(self) -> Array:
        """(n, K) or (n, K, L) The components' means."""
        return _checks.read_only(self._squeeze(self._means))

    @property
    def scales(self) -> Array:
        """(n, K) or (n, K, L) The components' standard deviations."""
        return _checks.read_only(self._squeeze(self._scales))

    def logpdf(self, y: ArrayLike) -> Array:
        """Return the (n,) log-densities of a scalar, or of (n,) or (n, L) values."""
        y = _checks.floats(y, "y")
        points = y.reshape(len(self), 1, self.n_targets) if y.ndim else y
        return self._log_density(points, 1)[:, 0]

    def pdf(self, y: ArrayLike) -> Array:
        """Return the (n,) densities of a scalar, or of (n,) or (n, L) values."""
        return np.exp(self.logpdf(y))

    def pdf_grid(self, values: ArrayLike) -> Array:
        """Return the (n, m) densities of m values that all rows share."""
        values = _checks.floats(values, "values")
        return np.exp(self._log_density(values[:, None], len(values)))

    def mean(self) -> Array:
        """Return the (n,) or (n, L) means (PRML 5.158)."""
        return self._squeeze(np.einsum("nk,nkl->nl", self._weights, self._means))

    def dominant_mean(self) -> Array:
        """Return the (n,) or (n, L) means of the heaviest components."""
        return self._squeeze(self._means[np.arange(len(self)), self._weights.argmax(axis=1)])

    def _log_density(self, points: Array, m: int) -> Array:
        points = np.broadcast_to(points.astype(np.float64), (len(self), m, self.n_targets))
        return _core.log_density(self._weights, self._means, self._scales, points)

    def _squeeze(self, array: Array) -> Array:
        return array[..., 0] if self.n_targets == 1 else array.view()
