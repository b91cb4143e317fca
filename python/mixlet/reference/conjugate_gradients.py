"""Scaled conjugate gradients, in the steps of M. F. Møller, Neural Networks 6 (1993), 525-533."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from mixlet._checks import Array


def scg(
    function: Callable[[Array], tuple[float, Array]],
    start: ArrayLike,
    max_iter: int,
    restart_every: int | None = None,
) -> tuple[Array, dict[str, Array]]:
    """Minimise a function for a fixed number of iterations.

    Parameters
    ----------
    function : callable
        Takes (d,) weights, and returns the value and the (d,) gradient.
    start : array_like of shape (d,)
    max_iter : int
    restart_every : int, optional
        Accepted steps between returns to steepest descent. By default, d.

    Returns
    -------
    weights : ndarray of shape (d,)
    history : dict of str to ndarray of shape (n_iter,)
        ``"error"`` and ``"comparison_ratio"``.
    """
    w = np.array(start, dtype=float)
    error, gradient = function(w)
    p = -gradient  # step 1
    damping, success, n_steps = 1e-6, True, 0
    errors, ratios = [], []

    for _ in range(max_iter):
        if not gradient.any():  # step 9
            break
        if success:  # step 2: the curvature along p, from a difference of gradients
            sigma = 1e-4 / np.linalg.norm(p)
            curvature = p @ (function(w + sigma * p)[1] - gradient) / sigma / (p @ p)
        if curvature + damping <= 0:  # step 4: make it positive
            damping = -2 * curvature
        delta = (curvature + damping) * (p @ p)  # step 3

        mu = -p @ gradient  # step 5: the step size
        trial = w + mu / delta * p
        with np.errstate(all="ignore"):  # a step may well be too long
            trial_error, trial_gradient = function(trial)
            ratio = 2 * delta * (error - trial_error) / mu**2  # step 6
        if not np.isfinite(ratio) or not np.isfinite(trial_gradient).all():
            ratio = -np.inf

        if ratio >= 0.75:  # steps 7 and 8, with a limit on the growth
            damping /= 4
        elif ratio < 0.25:
            damping += (curvature + damping) * min(1 - ratio, 10)

        success = ratio >= 0
        if success:  # step 7: move, and choose the next direction
            beta = trial_gradient @ (trial_gradient - gradient) / mu
            w, error, gradient = trial, trial_error, trial_gradient
            p, n_steps = beta * p - gradient, n_steps + 1
            if n_steps == (restart_every or len(w)) or p @ gradient >= 0:
                p, n_steps = -gradient, 0
        errors.append(error)
        ratios.append(ratio)
    return w, {"error": np.array(errors), "comparison_ratio": np.array(ratios)}
