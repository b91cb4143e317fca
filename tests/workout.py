"""Every part of the compiled core, with so little Python that it suits an emulated CPU.

python tests/workout.py save answers.npz       # with an instruction set that the tests have passed
python tests/workout.py compare answers.npz    # with the one in question
"""

import sys

import numpy as np

import mixlet as mx
from helpers import LOSSES, random_data, random_network


def passes(dtype):
    for seed, loss in enumerate(LOSSES):
        net = random_network(seed, loss, dtype, ["tanh", "sigmoid", "silu", "identity"])
        for n_rows in 1, 37, 208:
            X, T = random_data(seed, net, n_rows)
            yield from net.error_and_gradient(X, T, np.arange(n_rows) % 3 + 1, n_threads=2)
            yield net.predict(X)
        yield net.jacobian(X[:20])
        for kind in "exact", "gauss_newton":
            yield net.hessian_vector(X, T, net.weights, kind=kind)


def training(dtype):
    for n_inputs, hidden in (3, [7, 33]), (37, [100]), (131, [21]):
        net = mx.Network.mlp(n_inputs, hidden, LOSSES[4], dtype=dtype, random_state=0)
        X, T = random_data(0, net, 150)
        for rows in X, X.astype(np.float32), np.asfortranarray(X):
            yield net.error_and_gradient(rows, T)[1]
        yield net.error_and_gradient(X, mx.censored(T, np.where(T > 0.5, np.inf, T)))[1]
        features = [mx.Feature(j // 2, 0.1, 2, -1, 1, noise=0.1) for j in range(n_inputs)]
        view = mx.RowView(X, np.arange(150)[::-1], features)
        for solver in "scg", mx.solvers.SGD(batch_size=50), mx.solvers.Adam(averaging=0.9):
            if solver != "scg" or dtype == "float64":  # its finite differences magnify rounding
                yield mx.train(net.copy(), view, T, solver, 2, random_state=0).error


def queries():
    for seed, loss in enumerate(LOSSES[3:]):
        loss = mx.losses.MixtureNLL(11, loss.n_targets, loss.covariance, 0.1, loss.family, 2)
        net = mx.Network.mlp(2, [5], loss, random_state=seed)
        X, T = random_data(seed, net, 11)
        dist = net.predict_dist(X)
        yield from (dist.logpdf(T), dist.cdf(T), dist.quantiles([1e-6, 0.7]), dist.var())
        yield from (dist.sample(9, random_state=0), dist[:2].crps(T[:2]), dist[:3].mode())
        if loss.n_targets == 1:
            yield from (dist[:3].hdr(0.5), dist.logpdf(mx.censored(T, T + 0.3)))
        else:
            yield from (dist.cov(), dist.condition({1: T[:, 1]}).mean())


def answers():
    """Yield each answer with its tolerance."""
    for dtype, tolerance in ("float64", 1e-9), ("float32", 1e-3):
        yield from ((answer, tolerance) for answer in (*passes(dtype), *training(dtype)))
    yield from ((answer, 1e-7) for answer in queries())


if __name__ == "__main__":
    mx.show_config()
    action, path = sys.argv[1:]
    found = list(answers())
    if action == "save":
        np.savez(path, *(answer for answer, _ in found))
    else:
        with np.load(path) as saved:
            for (answer, tolerance), (name, expected) in zip(found, saved.items(), strict=True):
                limit = tolerance * np.nanmax(abs(expected))
                np.testing.assert_allclose(answer, expected, rtol=0, atol=limit, err_msg=name)
        print(f"all {len(found)} answers agree on {mx._isa.CHOSEN}")
