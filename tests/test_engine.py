"""The compiled passes against the NumPy reference and finite differences."""

import numpy as np
import pytest
from scipy import special, stats

import mixlet as mx
from helpers import LOSSES, assert_close, random_data, random_network

TOLERANCE = {"float64": 1e-10, "float32": 1e-4}


@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize("n_rows", [1, 63, 64, 65, 300])
@pytest.mark.parametrize("loss", LOSSES, ids=str)
def test_random_graphs_match_the_reference(loss, n_rows, dtype):
    for seed in range(n_rows, n_rows + 8):
        net = random_network(seed, loss, dtype)
        X, T = random_data(seed, net, n_rows)
        counts = np.random.default_rng(seed).uniform(0, 2, n_rows) if seed % 2 else None
        error, gradient = net.error_and_gradient(X, T, counts)
        expected = mx.reference.error_and_gradient(net, X, T, counts)
        assert error == pytest.approx(expected[0], rel=TOLERANCE[dtype])
        assert error == net.error(X, T, counts)
        assert gradient.dtype == dtype
        assert_close(gradient, expected[1], TOLERANCE[dtype])
        assert_close(net.forward(X), mx.reference.forward(net, X), TOLERANCE[dtype])


@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize("hidden", [(), (7, 33), (100,), (128, 64), (3,) * 12])
def test_perceptrons_match_the_reference(hidden, dtype):
    net = mx.Network.mlp(37, hidden, LOSSES[5], skip=len(hidden) == 2, dtype=dtype, random_state=0)
    X, T = random_data(0, net, 700)
    expected = mx.reference.error_and_gradient(net, X, T)[1]
    assert_close(net.error_and_gradient(X, T)[1], expected, TOLERANCE[dtype])


@pytest.mark.parametrize("loss", LOSSES, ids=str)
def test_gradient_matches_finite_differences(loss):
    for seed in range(6):
        net = random_network(seed, loss)
        check = mx.check_gradient(net, *random_data(seed, net, 9))
        assert check.max_error < 1e-6 * max(1, abs(check.numeric).max())


def test_gradient_check_names_a_wrong_weight():
    class Wrong(mx.Network):
        def error_and_gradient(self, *arguments):
            error, gradient = super().error_and_gradient(*arguments)
            gradient[self.topology.position("x2", "z1")] += 0.5
            return error, gradient

    net = Wrong.mlp(2, [3], dtype="float32", random_state=0)
    check = mx.check_gradient(net, *random_data(0, net, 5))
    assert check.worst == ("x2", "z1")
    assert check.max_error == pytest.approx(0.5, abs=1e-4)


@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize(("activation", "exact"), [("tanh", np.tanh), ("sigmoid", special.expit)])
def test_activations_are_accurate_everywhere(activation, exact, dtype):
    g = mx.Graph()
    g.link(g.inputs("x"), g.outputs("y", activation=activation))
    net = mx.Network(g, dtype=dtype)
    net.weights = [1]
    sizes = np.concatenate([np.geomspace(1e-30, 1e30, 5000), np.linspace(0, 20, 50000)])
    x = np.concatenate([sizes, -sizes]).astype(dtype)
    limits = np.finfo(dtype)
    y = net.predict(x)
    np.testing.assert_allclose(
        y, exact(x.astype(float)), rtol=3 * limits.eps, atol=1e5 * limits.tiny
    )
    assert abs(y).max() == 1


def test_mixture_error_is_scipys_and_the_distributions():
    net = mx.Network.mlp(2, [4], mx.losses.MixtureNLL(3, 2, min_scale=0.1), random_state=0)
    X, T = random_data(0, net, 20)
    y = net.forward(X)
    means, scales = y[:, 6:].reshape(20, 2, 3), 0.1 + np.exp(y[:, None, 3:6])
    densities = stats.norm.pdf(T[:, :, None], means, scales).prod(axis=1)
    expected = np.log(np.sum(special.softmax(y[:, :3], axis=1) * densities, axis=1))
    assert net.error(X, T) == pytest.approx(-expected.sum())
    np.testing.assert_allclose(net.predict_dist(X).logpdf(T), expected)


@pytest.mark.parametrize("dtype", TOLERANCE)
def test_extreme_outputs_stay_finite(dtype):
    net = mx.Network.mlp(1, [], mx.losses.MixtureNLL(2), dtype=dtype)
    net.weights = np.zeros(12)
    net["bias", "y3"] = -1000  # the first component has collapsed, far from the target
    error, gradient = net.error_and_gradient([1.0], [100.0])
    assert error == pytest.approx(np.log(2) - stats.norm.logpdf(100))
    assert np.isfinite(gradient).all()

    for loss in mx.losses.BinaryCrossEntropy(), mx.losses.SoftmaxCrossEntropy(2):
        net = mx.Network.mlp(1, [], loss, dtype=dtype)
        net.weights = np.eye(net.n_weights)[-1]
        assert net.error([1e4, -1e4], [0, 1]) == 2e4


def test_predictions_are_probabilities():
    X = np.linspace(-3, 3, 7)
    net = mx.Network.mlp(1, [3], mx.losses.SoftmaxCrossEntropy(4), random_state=0)
    np.testing.assert_allclose(net.predict(X), special.softmax(net.forward(X), axis=1))
    net = mx.Network.mlp(1, [3], mx.losses.BinaryCrossEntropy(), random_state=0)
    np.testing.assert_allclose(net.predict(X), special.expit(net.forward(X)[:, 0]))


def test_weights_count_as_dropped_and_repeated_rows():
    net = random_network(0, LOSSES[4])
    X, T = random_data(0, net, 90)
    counts = np.tile([0, 1, 3], 30)
    T[0] = 1e200  # its error overflows, but it is dropped
    error, gradient = net.error_and_gradient(X, T, counts)
    expected = net.error_and_gradient(X.repeat(counts, axis=0), T.repeat(counts, axis=0))
    assert error == pytest.approx(expected[0])
    assert_close(gradient, expected[1], 1e-12)


@pytest.mark.parametrize("dtype", TOLERANCE)
def test_bits_do_not_depend_on_the_thread_count(dtype):
    def run(n_threads):
        net = mx.Network.mlp(5, [70, 70], LOSSES[4], dtype=dtype, random_state=0)
        X, T = random_data(0, net, 3001)
        mx.train(net, X, T, max_iter=3, n_threads=n_threads)
        mx.train(net, X, T, mx.solvers.Adam(batch_size=500), 1, n_threads=n_threads, random_state=0)
        mx.train(net, X, T, "adam", 1, n_threads=n_threads, random_state=0)
        outputs = net.forward(X, n_threads=n_threads)
        return *net.error_and_gradient(X, T, n_threads=n_threads), outputs

    np.testing.assert_equal(run(2), run(1))
    np.testing.assert_equal(run(5), run(1))
