"""Reaching a model through scikit-learn's wrappers."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np

from mixlet._checks import Array
from mixlet.families import Clipped, LogNormal
from mixlet.mixture import Mixture


def predict_dist(model: Any, X: Any, exposure: Any = None) -> Mixture:
    """Predict distributions with a model, or with a fitted wrapper that ends in one.

    Parameters
    ----------
    model : estimator, Network, Pipeline, TransformedTargetRegressor, or a search
        They may be nested. A target's transform must be affine, or a logarithm. After the second,
        a row whose mean would be beyond its 99.9% quantile has its widest components narrowed.
    X : array_like of shape (n, n_features)
    exposure : float, or array_like of shape (n,), optional
        For counts.

    Returns
    -------
    Mixture
    """
    *wrappers, last = _layers(model)
    if not hasattr(last, "predict_dist"):
        raise TypeError(
            f"{type(last).__name__} predicts no distribution; expected a mixture model, or a "
            "fitted Pipeline or search (with refit) that ends in one"
        )
    for wrapper in wrappers:
        # Step by step: a slice of a pipeline counts as unfitted if its last step is stateless.
        for _, transformer in getattr(wrapper, "steps", [])[:-1]:
            if transformer is not None and transformer != "passthrough":
                X = transformer.transform(X)
    dist: Mixture = last.predict_dist(X)
    if exposure is not None:
        dist = dist.with_exposure(exposure)
    for wrapper in reversed(wrappers):
        if hasattr(wrapper, "regressor_"):
            dist = _carried_back(dist, wrapper.transformer_)
    return dist


def require_exposure(model: Any, exposure: Any) -> None:
    """Refuse to compare counts with a rate."""
    if exposure is None and getattr(final_step(model), "has_exposure_", False):
        raise ValueError(
            "the model was fitted with exposures, so these counts need theirs. Pass exposure=, or "
            "for y pass mixlet.exposed(y, exposure), which also goes through searches"
        )


def final_step(model: Any) -> Any:
    """Return the model inside all wrappers."""
    return list(_layers(model))[-1]


def _layers(model: Any) -> Iterator[Any]:
    while model is not None:
        yield model
        inner = getattr(model, "best_estimator_", getattr(model, "regressor_", None))
        model = model.steps[-1][1] if hasattr(model, "steps") else inner


def _carried_back(dist: Mixture, transformer: Any) -> Mixture:
    """Return the distribution of ``inverse_transform(u)``, whose form is found by trying it."""
    L, steps = dist.n_targets, np.array([0, 1, 2, -1.5, 0.3, 3.7])
    # Each target moves alone, over the whole range that the rows' distributions have.
    low, high = (f(dist.quantiles([0.001, 0.999]).reshape(-1, L), axis=0) for f in (np.min, np.max))
    middle, unit = (low + high) / 2, (high - low) / 8 + 1e-9 * abs(high) + 1e-100
    points = middle + (steps[:, None, None] * np.diag(unit)).reshape(-1, L)
    with np.errstate(all="ignore"):
        found = np.asarray(transformer.inverse_transform(points)).reshape(len(steps), L, L)
        changes = found - found[0]
        own = np.diagonal(changes, axis1=1, axis2=2)
        rate = np.log(own[2] / own[1] - 1)
        curve = np.expm1(rate * steps[:, None]) / np.expm1(rate)
        size = own[1] / np.expm1(rate)  # y is size * exp(rate * (u - middle) / unit) + floor
    y, is_apart = np.diag(found[0]), not np.any(changes * (1 - np.eye(L)))
    with suppress(ValueError):  # from a family that cannot be moved so
        if is_apart and np.allclose(own / own[1], steps[:, None], 0, 1e-5):
            slope = own[-1] / (steps[-1] * unit)
            return _shifted(dist.affine(np.squeeze(slope)), y - slope * middle, abs(own[1]))
        if is_apart and np.allclose(own / own[1], curve, 1e-6, 1e-6) and (size > 0).all():
            factor = rate / unit
            logs = dist.affine(np.squeeze(factor), np.squeeze(np.log(size) - factor * middle))
            return _shifted(_exponential(logs), y - size, np.minimum(size, 1))
    raise TypeError(
        f"{transformer!r} does not keep {dist.families[0]} a mixture; fit y as it is, or use an "
        "affine transform or a logarithm, with family='normal'"
    )


def _exponential(logs: Mixture) -> Mixture:
    """Return the distribution of ``exp(u)``."""
    if not all(f.has_normal_kernel and not (f.is_log or f.is_discrete) for f in logs.families):
        raise ValueError("only a normal has a family for its exponential")
    families = [
        (Clipped if f.is_clipped else LogNormal)(
            *(np.exp(end) or None for end in f.support), log_shift=0.0
        )
        for f in logs.families
    ]
    dist = logs.with_families(families)
    # A light, wide component did no harm to u, but can make the mean of exp(u) anything.
    if logs.n_targets == 1 and (is_wild := ~(dist.mean() <= dist.ppf(0.999))).any():
        widest = np.where(
            is_wild, np.ptp(logs.quantiles([0.001, 0.999]), axis=1) / 4 + 1e-9, np.inf
        )
        return Mixture(
            logs.weights, logs.means, np.minimum(logs.scales, widest[:, None]), family=families
        )
    return dist


def _shifted(dist: Mixture, shifts: Array, sizes: Array) -> Mixture:
    """Add the (L,) shifts. Bounds are rounded far below `sizes`, so that 0 comes back as 0."""
    is_log = np.array([family.is_log for family in dist.families])
    dist, families = dist.affine(shift=np.squeeze(shifts * ~is_log)), []
    for f, shift, size in zip(dist.families, shifts * is_log, sizes, strict=True):
        changes = {"low": shift, "high": shift, "log_shift": -shift}
        given = {name: v for name in changes if (v := getattr(f, name, None)) is not None}
        digits = 8 - int(np.log10(size))
        moved = {name: round(float(v + changes[name]), digits) + 0.0 for name, v in given.items()}
        kind: Any = Clipped if isinstance(f, Clipped) else partial(replace, cast(Any, f))
        families.append(kind(**moved))
    return dist.with_families(families)
