"""Queries of several targets."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, optimize, stats

import mixlet as mx
from helpers import LOSSES, random_data


def random_mixture(seed, K, L, correlated, n=3):
    random = np.random.default_rng(seed)
    weights, means = random.dirichlet(np.ones(K), n), 1.5 * random.normal(size=(n, K, L))
    scales = 10 ** random.uniform(-0.8, 0.3, (n, K, L))
    if not correlated:
        return mx.Mixture(weights, means, scales), np.eye(L) * scales[..., None] ** 2
    roots = np.linalg.qr(random.normal(size=(n, K, L, L)))[0] * scales[..., None, :]
    covariances = roots @ roots.swapaxes(2, 3)
    return mx.Mixture(weights, means, covariances=covariances), covariances


def cases(sizes):
    return st.builds(random_mixture, st.integers(0, 10**6), st.integers(1, 8), sizes, st.booleans())


def scipy_pdf(dist, covariances, row, points):
    parts = zip(dist.weights[row], dist.means[row], covariances[row], strict=True)
    return sum(
        weight * stats.multivariate_normal(mean, cov).pdf(points) for weight, mean, cov in parts
    )


@given(cases(st.integers(2, 5)))
def test_density_and_moments(case):
    dist, covariances = case
    y = dist.sample(1, random_state=0)[:, 0]
    np.testing.assert_allclose(
        dist.pdf(y), [scipy_pdf(dist, covariances, i, y[i]) for i in range(3)]
    )
    np.testing.assert_allclose(dist.covariances, covariances, atol=1e-12)
    mean = np.einsum("nk,nkl->nl", dist.weights, dist.means)
    offsets = dist.means - mean[:, None]
    cov = np.einsum(
        "nk,nkij->nij", dist.weights, covariances + offsets[..., None] * offsets[..., None, :]
    )
    np.testing.assert_allclose(dist.mean(), mean)
    np.testing.assert_allclose(dist.cov(), cov, atol=1e-12)
    np.testing.assert_allclose(dist.var(), cov.diagonal(axis1=1, axis2=2))
    draws = dist.sample(40_000, random_state=0)[0]
    spread = np.sqrt(np.outer(*[cov[0].diagonal()] * 2))
    np.testing.assert_allclose(np.cov(draws.T) / spread, cov[0] / spread, atol=0.15)


@given(cases(st.integers(3, 5)))
def test_marginal_times_conditional_is_the_joint(case):
    dist, covariances = case
    y = dist.sample(1, random_state=0)[:, 0]
    marginal = dist.marginal([2, 0])
    np.testing.assert_allclose(
        marginal.covariances, covariances[:, :, [2, 0]][..., [2, 0]], atol=1e-12
    )
    conditional = dist.condition({2: y[:, 2], 0: y[:, 0]})
    rest = np.delete(y, [0, 2], axis=1)
    np.testing.assert_allclose(
        marginal.logpdf(y[:, [2, 0]]) + conditional.logpdf(rest), dist.logpdf(y), atol=1e-10
    )
    for query in "cdf", "crps":
        np.testing.assert_allclose(
            getattr(dist, query)(y)[:, 1], getattr(dist.marginal(1), query)(y[:, 1])
        )
    factor = np.arange(dist.n_targets) - 1.5
    moved = dist.affine(factor, 7)
    np.testing.assert_allclose(
        moved.logpdf(y * factor + 7), dist.logpdf(y) - np.log(abs(factor)).sum(), atol=1e-10
    )


@given(cases(st.just(2)))
def test_modes_include_every_peak_of_a_dense_grid(case):
    dist, covariances = case
    modes = dist[0].modes()
    found = modes.locations[0]
    assert modes.masses.sum() == pytest.approx(1)

    def depth(point):
        return -dist[0].logpdf(point).item()

    for point in found:  # all are peaks
        assert min(
            depth(point + step)
            for step in 1e-4 * np.vstack([np.eye(2), -np.eye(2), [1, 1], [1, -1]])
        ) > depth(point)
    points = np.stack(np.meshgrid(*[np.linspace(-7, 7, 350)] * 2), axis=-1)
    heights = scipy_pdf(dist, covariances, 0, points)
    for start in points[(ndimage.maximum_filter(heights, 7) == heights) & (heights > 1e-12)]:
        simplex = start + 0.01 * np.eye(3, 2)
        peak = optimize.minimize(
            depth, start, method="Nelder-Mead", options={"initial_simplex": simplex, "fatol": 1e-9}
        )
        assert np.linalg.norm(found - peak.x, axis=1).min() < 0.01


@pytest.mark.parametrize(("n_targets", "n_components"), [(2, 3), (2, 40), (3, 12), (4, 30)])
def test_the_mode_is_the_highest_of_the_modes(n_targets, n_components):
    random, shape = np.random.default_rng(0), (300, n_components, n_targets)
    roots = random.normal(size=(*shape, n_targets)) * random.lognormal(-1, 0.7, shape)[:, :, None]
    dist = mx.Mixture(
        random.dirichlet([3] * n_components, 300),
        random.normal(size=shape),
        covariances=roots @ roots.swapaxes(2, 3) + 0.01 * np.eye(n_targets),
    )
    shortfalls = np.log(dist.modes().densities[:, 0]) - dist.logpdf(dist.mode())
    assert np.mean(shortfalls > 1e-9) < 0.01 and shortfalls.max() < 0.03


def test_there_can_be_more_modes_than_components():
    crossing = mx.Mixture([[0.5, 0.5]], [[[1, 0], [0, 1]]], [[[1, 0.1], [0.1, 1]]])
    assert crossing.modes().locations.shape == (1, 3, 2)
    angles = 2 * np.pi * np.arange(3) / 3
    triangle = mx.Mixture(
        [[1 / 3] * 3], [np.column_stack([np.cos(angles), np.sin(angles)])], np.full((1, 3, 2), 0.72)
    )
    assert triangle.modes().locations.shape == (1, 4, 2)
    assert triangle.modes(min_prominence=0.1).masses == pytest.approx(1)


@pytest.mark.parametrize("n", [1, 3])
def test_shapes_when_sizes_coincide(n):
    dist, _ = random_mixture(0, 3, 3, True, n)
    y = np.zeros((n, 3))
    assert dist.logpdf(y).shape == dist.pdf(y[0]).shape == (n,)
    for answer in (
        dist.cdf(y),
        dist.ppf(0.5),
        dist.mode(),
        dist.std(),
        dist.prob(0, 1),
        dist.tail_mean(0.5),
    ):
        assert answer.shape == (n, 3)
    assert dist.quantiles([0.1, 0.9]).shape == dist.sample(2).shape == (n, 2, 3)
    np.testing.assert_array_equal(dist.ppf(np.linspace(0.2, 0.8, n))[0], dist.ppf(0.2)[0])
    for query in dist.hdr, dist.pdf_grid, dist.cdf_grid, dist.mean_pdf:
        with pytest.raises(ValueError, match="marginal"):
            query(0.5)


def test_independent_and_correlated_components_mix():
    (a, _), (b, _) = random_mixture(0, 2, 2, False), random_mixture(1, 3, 2, True)
    np.testing.assert_allclose(
        mx.Mixture.mix([a, b]).pdf([0, 1]), (a.pdf([0, 1]) + b.pdf([0, 1])) / 2
    )


@pytest.mark.parametrize("loss", LOSSES[5:], ids=str)
def test_a_networks_distribution_is_the_one_it_was_trained_on(loss):
    net = mx.Network.mlp(2, [4], loss, random_state=0)
    X, T = random_data(0, net, 30)
    assert -net.predict_dist(X).logpdf(T).sum() == pytest.approx(net.error(X, T))


def test_targets_that_are_all_but_equal():
    x, t, noise = np.random.default_rng(0).normal(size=(3, 200))
    T = np.column_stack([t, t + 1e-9 * noise])
    net = mx.Network.mlp(1, [3], mx.losses.MixtureNLL(2, 2, "full"), random_state=0)
    assert -np.inf < mx.train(net, x, T).error < 0
    dist = net.predict_dist(x)
    assert np.isfinite([dist.logpdf(T), dist.marginal([1, 0]).logpdf(T), dist.mode()[:, 0]]).all()
    np.testing.assert_allclose(dist.condition({1: t}).mean(), t, atol=0.02)
