"""Backpropagation against central differences (PRML 5.69)."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from mixlet import _checks, _threads
from mixlet._checks import Array
from mixlet.network.network import Network, Rows


@dataclass(frozen=True)
class GradientCheck:
    """The outcome of `check_gradient`.

    Attributes
    ----------
    analytic, numeric : ndarray of shape (n_weights,)
    max_error : float
        The largest absolute difference between them.
    worst : (str, str)
        The source and the target of the weight that has it.
    """

    analytic: Array = field(repr=False)
    numeric: Array = field(repr=False)
    max_error: float
    worst: tuple[str, str]


def check_gradient(
    net: Network, X: Rows, T: Rows, step: float = 1e-6, sample_weight: ArrayLike | None = None
) -> GradientCheck:
    """Compare a network's gradient with central differences, at two passes for each weight.

    The differences are taken in float64, whatever the network's dtype.

    Parameters
    ----------
    net : Network
        It is not changed.
    X, T, sample_weight
        As for `Network.error`.
    step : float

    Returns
    -------
    GradientCheck
    """
    step = _checks.number(step, "step", positive=True)
    _, analytic = net.error_and_gradient(X, T, sample_weight)
    exact = net.copy("float64")
    data = exact.core_data(X, T, sample_weight)

    def error_after(position: int, change: float) -> float:
        weights = exact.own_weights.copy()
        weights[position] += change
        return exact.engine.evaluate(weights, data, False, _threads.count(None))[0]

    differences = [error_after(i, step) - error_after(i, -step) for i in range(net.n_weights)]
    numeric = np.array(differences) / (2 * step)
    errors = abs(analytic - numeric)
    worst = int(errors.argmax())
    return GradientCheck(analytic, numeric, float(errors[worst]), net.topology.link(worst))
