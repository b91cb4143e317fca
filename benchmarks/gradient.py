"""One evaluation of the error and its gradient, against NumPy, PyTorch and JAX.

python benchmarks/gradient.py [standard | shapes | families] [case ...]

PEERS=jax leaves out PyTorch, whose compilation takes most of the time.
"""

import sys
from statistics import geometric_mean

import numpy as np

import mixlet as mx
import peers
from cases import DTYPES, GROUPS, Case
from timing import Table, best_times, fastest


def measure(case: Case, dtype: str) -> dict[str, float]:
    net, X, T = case.build(dtype)
    error, gradient = net.error_and_gradient(X, T)
    tolerance = 1e-9 if dtype == "float64" else 1e-3
    calls = {}
    for name, ways in peers.gradient_calls(case, net, X, T).items():
        for way in ways:
            their_error, their_gradient = way()
            np.testing.assert_allclose(float(their_error), error, rtol=tolerance)
            np.testing.assert_allclose(
                peers.join(their_gradient)[peers.dense_positions(case, net)],
                gradient,
                atol=tolerance * abs(gradient).max(),
            )
        calls[name] = fastest(ways)
    return best_times(calls | {"mixlet": lambda: net.error_and_gradient(X, T)})


if __name__ == "__main__":
    mx.show_config()
    table = Table("Error and gradient")
    cases = GROUPS[sys.argv[1] if sys.argv[1:] else "standard"]
    for name in sys.argv[2:] or cases:
        for dtype in DTYPES:
            table.add(f"{name}, {dtype}", measure(cases[name], dtype), cases[name].flops)
    print(f"\nGeometric mean of the leads: {geometric_mean(table.leads):.1f}x")
