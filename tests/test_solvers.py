import numpy as np
import pytest
from scipy import optimize

import mixlet as mx
from helpers import LOSSES, assert_close, random_data, random_network
from mixlet.solvers import SCG, SGD, Adam

SOLVERS = ["scg", "sgd", "adam"]


def problem(n_rows=50):
    net = mx.Network.mlp(2, [4], LOSSES[4], random_state=0)
    return net, *random_data(0, net, n_rows)


@pytest.mark.parametrize("loss", LOSSES, ids=str)
def test_first_scg_iterations_match_the_reference(loss):
    for seed in range(3):
        net = random_network(seed, loss, activations=["tanh", "silu"])
        X, T = random_data(seed, net, 80)
        weights, history = mx.reference.scg(
            lambda w, n=net, X=X, T=T: mx.reference.error_and_gradient(n, X, T, None, 0.1, w),
            net.weights,
            max_iter=10,
            restart_every=4,
        )
        result = mx.train(net, X, T, SCG(restart_every=4), max_iter=10, weight_decay=0.1)
        np.testing.assert_allclose(
            result.history["error"] + result.history["penalty"], history["error"], 1e-7
        )
        ratios = [h["comparison_ratio"].clip(-1e100) for h in (result.history, history)]  # overflow
        np.testing.assert_allclose(*ratios, rtol=1e-4)
        assert_close(net.weights, weights, 1e-6)
        assert result.error == net.error(X, T) == result.history["error"][-1]


@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-7), ("float32", 2e-3)])
def test_scg_converges_to_ridge_regression(dtype, tolerance):
    net = mx.Network.mlp(5, [], dtype=dtype, random_state=0)
    X, T = random_data(0, net, 40)
    result = mx.train(net, X, T, weight_decay=3.0)
    A = np.column_stack([np.ones(40), X])
    assert_close(
        net.weights,
        np.linalg.solve(A.T @ A + np.diag([0, 3, 3, 3, 3, 3]), A.T @ T[:, 0]),
        tolerance,
    )
    assert result.stop_reason == "converged"


def test_sgd_takes_the_mean_gradient():
    net, X, T = problem()
    counts = np.arange(50.0)
    gradient = mx.reference.error_and_gradient(net, X, T, counts, 2.0)[1]
    expected = net.weights - 0.1 * gradient / counts.sum()
    mx.train(net, X, T, SGD(0.1, batch_size=500), 1, sample_weight=counts, weight_decay=2.0)
    assert_close(net.weights, expected, 1e-12)


def test_sgd_visits_each_row_once_in_a_shuffled_order():
    orders = set()
    for seed in range(40):
        net = mx.Network.mlp(1, [])
        net.weights = [0, 0]
        mx.train(net, [0, 0, 0], [8, 80, 800], SGD(0.5), 1, random_state=seed)
        orders.add(net.weights[0])
    assert orders == {124, 142, 214, 241, 412, 421}


def test_adam_matches_the_papers():
    net, X, T = problem()
    w, m, v, average = net.weights.copy(), 0, 0, 0
    rates = [0.025, 0.05, *(0.025 * (1 + np.cos(np.pi * np.arange(8) / 8)))]
    for step, rate in enumerate(rates, 1):
        g = mx.reference.error_and_gradient(net, X, T, weights=w)[1] / 50
        g *= min(1, 0.6 / np.linalg.norm(g))
        m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g**2
        update = m / (1 - 0.9**step) / (np.sqrt(v / (1 - 0.999**step)) + 1e-8)
        w = w - rate * (update + 0.3 * w * ~net.topology.is_bias)
        average = 0.8 * average + 0.2 * w
    mx.train(net, X, T, Adam(0.05, 64, 0.3, warmup=0.2, clip_norm=0.6, averaging=0.8), 10)
    assert_close(net.weights, average / (1 - 0.8**10), 1e-9)


@pytest.mark.parametrize("solver", ["scg", SGD(0.02), Adam(0.03, 8, schedule="constant")], ids=str)
def test_early_stopping_keeps_the_best_weights(solver):
    net = mx.Network.mlp(5, [30], random_state=0)
    (X, T), validation = random_data(0, net, 30), random_data(1, net, 100)
    result = mx.train(net, X, T, solver, validation=validation, patience=7, random_state=0)
    assert result.stop_reason == "early_stopping"
    assert result.n_iter == result.best_iter + 7
    assert net.error(*validation) == result.history["validation_error"].min()
    assert result.error == net.error(X, T)


@pytest.mark.parametrize("solver", SOLVERS)
def test_callbacks_see_and_stop_the_run(solver):
    net, X, T = problem()
    seen = []

    def fail_at_four(progress):
        seen.append(net.weights)
        if progress.iteration == 4:
            raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        mx.train(net, X, T, solver, callback=fail_at_four)
    assert (net.weights == seen[-1]).all()
    assert (seen[0] != seen[-1]).any()
    result = mx.train(net, X, T, solver, callback=lambda progress: progress.iteration == 2)
    assert (result.stop_reason, result.n_iter) == ("callback", 2)
    assert mx.train(net, X, T, solver, max_iter=0).n_iter == 0


def test_divergence_is_reported_and_never_reaches_the_weights():
    net = mx.Network.mlp(2, [], random_state=0)
    with pytest.warns(RuntimeWarning, match="lower the learning rate"):
        result = mx.train(net, *random_data(0, net, 50), SGD(100.0), random_state=0)
    assert result.stop_reason == "diverged"
    assert np.isfinite(net.weights).all()


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_a_collapsing_mixture_keeps_finite_weights(dtype):
    net = mx.Network.mlp(1, [3], mx.losses.MixtureNLL(2), dtype=dtype, random_state=0)
    first_scale = net.predict_dist(np.arange(10)).scales.min()
    result = mx.train(net, np.arange(10), np.ones(10), max_iter=3000)
    assert np.isfinite(net.weights).all()
    # The likelihood has no maximum, and rounding decides how far the collapse goes.
    assert np.isfinite(result.error)
    assert net.predict_dist(np.arange(10)).scales.min() < first_scale / 30
    assert (np.diff(result.history["error"]) <= 0).all()


def test_progress_bar_is_shown_on_request_only(capsys):
    mx.train(*problem(), max_iter=20)
    assert capsys.readouterr().err == ""
    mx.train(*problem(), max_iter=20, progress=True)
    assert "20/20" in capsys.readouterr().err


@pytest.mark.parametrize(
    "options",
    [
        {"solver": "lbfgs"},
        {"max_iter": -1},
        {"weight_decay": -1},
        {"n_threads": 0},
        {"validation": 0.1},
    ],
)
def test_bad_options_are_named(options):
    with pytest.raises((ValueError, TypeError), match=next(iter(options))):
        mx.train(*problem(), **options)


def test_scipy_method_solves_rosenbrock():
    path = []
    result = optimize.minimize(
        optimize.rosen,
        [-1.2, 1, 0.5],
        jac=optimize.rosen_der,
        method=mx.scg,
        tol=1e-9,
        callback=path.append,
    )
    assert result.success
    np.testing.assert_allclose(result.x, 1, atol=1e-7)
    assert len(path) == result.nit
    assert result.nfev <= 2 * result.nit + 2


@pytest.mark.parametrize("outside", [np.nan, np.inf, -np.inf])
def test_non_finite_trial_steps_are_rejected(outside):
    def barrier(x):
        return (x[0] - np.log(x[0]), 1 - 1 / x) if x[0] > 0 else (outside, x * np.nan)

    result = optimize.minimize(barrier, [30.0], jac=True, method=mx.scg)
    assert result.success
    assert result.x == pytest.approx(1, abs=1e-4)

    def island(x):
        return (1.0, np.ones(1)) if x[0] == 0 else (outside, x)

    result = optimize.minimize(island, [0.0], jac=True, method=mx.scg, options={"maxiter": 1e5})
    assert (result.success, result.status, result.x) == (False, 2, 0)


def test_scipy_method_refuses_what_it_cannot_do():
    with pytest.raises(ValueError, match="needs the gradient"):
        optimize.minimize(optimize.rosen, [0, 0], method=mx.scg)
    with pytest.raises(ValueError, match="bounds"):
        optimize.minimize(
            optimize.rosen, [0, 0], jac=optimize.rosen_der, bounds=[(0, 1)] * 2, method=mx.scg
        )
    with pytest.raises(ValueError, match="not finite at the start"):
        optimize.minimize(lambda x: (np.nan, x), [0, 0], jac=True, method=mx.scg)
