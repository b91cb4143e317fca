"""Reaching a model through scikit-learn's wrappers."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mixlet.families import LogNormal, NonNegative, Normal
from mixlet.mixture import Mixture


def predict_dist(model: Any, X: Any) -> Mixture:
    """Predict distributions with a model, or with a fitted wrapper that ends in one.

    Parameters
    ----------
    model : estimator, Network, Pipeline, TransformedTargetRegressor, or a search
        They may be nested. A target's transform must be affine, or a logarithm.
    X : array_like of shape (n, n_features)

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
    for wrapper in reversed(wrappers):
        if hasattr(wrapper, "regressor_"):
            dist = _carried_back(dist, wrapper.transformer_)
    return dist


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
    y, is_apart = np.diag(found[0]), not np.any(changes * (1 - np.eye(L)))
    if is_apart and np.allclose(own / own[1], steps[:, None], 0, 1e-5):
        slope = own[-1] / (steps[-1] * unit)
        return dist.affine(np.squeeze(slope), np.squeeze(y - slope * middle))
    size = own[1] / np.expm1(rate)  # y is size * exp(rate * (u - middle) / unit) + floor
    if is_apart and np.allclose(own / own[1], curve, 1e-6, 1e-6) and (size > 0).all():
        floors = np.where(abs(y - size) < 1e-9 * size, 0, y - size)
        logs = dist.affine(np.squeeze(rate / unit), np.squeeze(np.log(size) - rate / unit * middle))
        families = list(map(_exponential, logs.families, floors, strict=False))
        if None not in families:
            return logs.with_families(families)
    raise TypeError(
        f"{transformer!r} does not keep {dist.families[0]} a mixture; fit y as it is, or use an "
        "affine transform, or a logarithm with family='normal'"
    )


def _exponential(family: Any, floor: float) -> Any:
    """Return the family of ``exp(u) + floor``, if there is one."""
    if family == Normal():
        return LogNormal(float(f"{floor:.9g}"))
    low, high = family.support
    if family.is_clipped and not family.is_discrete and np.isclose(np.exp(low), -floor, 1e-6, 0):
        return NonNegative(high=np.exp(high) + floor if high < np.inf else None, log_shift=-floor)
    return None
