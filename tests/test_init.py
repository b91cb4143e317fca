import numpy as np
import pytest

import mixlet as mx


def silent_network(loss):
    net = mx.Network.mlp(1, [5], loss)
    mx.init.normal(net, std=0)
    return net


def test_normal_draws_each_kind_at_its_own_spread():
    net = mx.Network.mlp(99, [99], mx.losses.MixtureNLL(30), random_state=0)
    before = net.weights
    mx.init.normal(net, std={"hidden": 2, "logits": 0.25, "means": 0.1})
    hidden, logits, log_scales, means = np.split(net.weights, [9900, 12900, 15900])
    np.testing.assert_allclose([hidden.std(), logits.std(), means.std()], [2, 0.25, 0.1], rtol=0.05)
    assert (log_scales == before[12900:15900]).all()
    with pytest.raises(ValueError, match="'sigma'"):
        mx.init.normal(net, std={"sigma": 1})


def test_mixture_sets_the_parameters_above_the_floor():
    net = silent_network(mx.losses.MixtureNLL(2, 2, min_scale=0.1))
    mx.init.mixture(net, [0.25, 0.75], [[1, 2], [3, 4]], [0.5, 2])
    dist = net.predict_dist([0])
    np.testing.assert_allclose(dist.weights, [[0.25, 0.75]])
    np.testing.assert_allclose(dist.means, [[[1, 2], [3, 4]]])
    np.testing.assert_allclose(dist.scales, [[[0.5, 0.5], [2, 2]]])
    with pytest.raises(ValueError, match="scales has 0"):
        mx.init.mixture(net, [0.25, 0.75], [[1, 2], [3, 4]], [0, 2])


def test_kmeans_finds_proportions_centres_and_spreads():
    random = np.random.default_rng(0)
    low, high = random.normal(-5, 0.5, 300), random.normal(5, 1, 100)
    net = silent_network(mx.losses.MixtureNLL(2))
    clusters = mx.init.kmeans(net, np.concatenate([high, low]), random_state=0)
    assert list(clusters.labels) == [1] * 100 + [0] * 300
    dist = net.predict_dist([0])
    np.testing.assert_allclose(dist.weights, [[0.75, 0.25]])
    np.testing.assert_allclose(dist.means, [[low.mean(), high.mean()]])
    np.testing.assert_allclose(dist.scales, [[low.std(), high.std()]])


def test_kmeans_weights_count_as_dropped_and_repeated_rows():
    X, T = np.random.default_rng(0).normal(size=(2, 90))
    counts = np.tile([0, 1, 3], 30)
    weighted, repeated = (silent_network(mx.losses.MixtureNLL(4)) for _ in range(2))
    mx.init.kmeans(weighted, T, X, sample_weight=counts, random_state=0)
    mx.init.kmeans(repeated, T.repeat(counts), X.repeat(counts), random_state=0)
    np.testing.assert_allclose(weighted.weights, repeated.weights)


@pytest.mark.parametrize("T", [[0.1] * 9, [1.0], [1, 1, 2, 2]])
def test_kmeans_copes_with_fewer_values_than_components(T):
    clusters = mx.init.kmeans(silent_network(mx.losses.MixtureNLL(3)), T, random_state=0)
    np.testing.assert_allclose(clusters.means[clusters.labels], T)
    assert clusters.scales.min() > 0.01
