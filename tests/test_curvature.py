"""Jacobians and Hessians, against finite differences and the definition of Fisher information."""

import numpy as np
import pytest

import mixlet as mx
from helpers import LOSSES, assert_close, random_data, random_network


def differences(function, x, step=1e-6):
    """Central differences along the last axis of x, as a new last axis."""
    steps = step * np.eye(x.shape[-1])
    return np.stack([function(x + h) - function(x - h) for h in steps], axis=-1) / (2 * step)


def at(net, weights):
    moved = net.copy()
    moved.weights = weights
    return moved


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("loss", LOSSES, ids=str)
def test_random_graphs_match_finite_differences(loss, seed):
    net = random_network(seed, loss)
    X, T = random_data(seed, net, [1, 7, 65, 130, 20][seed])
    random = np.random.default_rng(seed)
    counts, v = random.uniform(size=len(X)), random.normal(size=net.n_weights)
    assert_close(net.jacobian(X), differences(net.forward, X), 1e-6)

    hessian = net.hessian(X, T, counts)
    expected = differences(
        lambda w: at(net, w).error_and_gradient(X, T, counts)[1], net.weights, 1e-7
    )
    assert_close(hessian, expected, 1e-6)
    assert (hessian == hessian.T).all()
    assert_close(net.hessian_vector(X, T, v, counts), hessian @ v, 1e-12)
    assert_close(net.copy("float32").hessian_vector(X, T, v, counts), hessian @ v, 1e-4)

    gauss_newton = net.hessian(X, T, counts, kind="gauss_newton")
    assert np.linalg.eigvalsh(gauss_newton).min() > -1e-12 * gauss_newton.max()
    assert_close(net.hessian_vector(X, T, v, counts, kind="gauss_newton"), gauss_newton @ v, 1e-12)


def test_gauss_newton_for_squared_error_is_the_outer_product():
    net = random_network(1, LOSSES[0])
    X, T = random_data(0, net, 70)
    J = differences(lambda w: mx.reference.forward(at(net, w), X), net.weights).reshape(140, -1)
    assert_close(net.hessian(X, T, kind="gauss_newton"), J.T @ J, 1e-7)


@pytest.mark.parametrize("covariance", ["spherical", "diag", "full"])
def test_gauss_newton_for_one_component_is_the_expected_hessian(covariance):
    net = mx.Network.mlp(
        1, [2], mx.losses.MixtureNLL(1, 3, covariance, min_scale=0.3), random_state=0
    )
    mx.init.normal(net, 0.7)
    dist = net.predict_dist([0.5])
    # The Hessian is quadratic in the targets, so these six points give its exact mean.
    axes = np.sqrt(3) * np.linalg.cholesky(dist.cov()[0]).T
    X, T = np.full(6, 0.5), dist.mean() + np.vstack([axes, -axes])
    assert_close(net.hessian(X, T, kind="gauss_newton"), net.hessian(X, T), 1e-12)


def test_bits_do_not_depend_on_the_thread_count():
    net = mx.Network.mlp(3, [9], LOSSES[4], random_state=0)
    X, T = random_data(0, net, 900)
    assert (net.hessian(X, T, n_threads=1) == net.hessian(X, T, n_threads=3)).all()


def test_a_large_matrix_is_refused_with_the_alternative():
    net = mx.Network.mlp(1, [80, 80])
    with pytest.raises(ValueError, match=r"limit is 5,000.*hessian_vector"):
        net.hessian([0], [0])
    with pytest.raises(ValueError, match=r"limit is 5,000.*validation data"):
        mx.train(net, [0], [0], weight_decay="evidence")
