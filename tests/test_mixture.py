"""Queries of one target, against SciPy, quadrature, dense grids and one another."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, signal, special, stats

import mixlet as mx

LEVELS = np.array([1e-12, 1e-6, 0.01, 0.3, 0.5, 0.77, 0.999, 1 - 1e-9, 1 - 1e-12])


def random_mixture(seed, K, decades, n=11):
    """Scales span `decades` on either side of 1. Some weights are tiny, and some zero."""
    random = np.random.default_rng(seed)
    weights = random.uniform(size=(n, K)) ** random.choice([1, 20], size=(n, K))
    weights[:, 1:] *= random.uniform(size=(n, K - 1)) > 0.15
    means = random.normal(size=(n, K)) * 2 * 10 ** random.uniform(-decades, decades, (n, K))
    scales = 10 ** random.uniform(-decades, decades, (n, K))
    return mx.Mixture(weights / weights.sum(axis=1, keepdims=True), means, scales)


mixtures = st.builds(
    random_mixture,
    st.integers(0, 10**6),
    st.sampled_from([1, 2, 3, 5, 17, 100]),
    st.sampled_from([0.3, 2, 6]),
)


def scipy_sum(dist, function, y):
    """The weighted sum of a SciPy function over the components, at (n, m) values."""
    return np.einsum(
        "nk,nmk->nm",
        dist.weights,
        function(y[..., None], dist.means[:, None], dist.scales[:, None]),
    )


def dense_grid(one, n_points=400):
    return np.unique(
        one.means[0, :, None] + one.scales[0, :, None] * np.linspace(-12, 12, n_points)
    )


@given(mixtures)
def test_density_and_tails_match_scipy(dist):
    for y in np.hstack(
        [dist.sample(3, random_state=0), dist.quantiles([1e-200, 1e-12, 1 - 1e-15])]
    ).T:
        logs = stats.norm.logpdf(y[:, None], dist.means, dist.scales)
        logs = np.where(dist.weights > 0, logs, -np.inf)
        np.testing.assert_allclose(
            dist.logpdf(y), special.logsumexp(logs, 1, dist.weights), 1e-12, 1e-12
        )
        np.testing.assert_allclose(
            dist.cdf(y), scipy_sum(dist, stats.norm.cdf, y[:, None])[:, 0], 1e-11
        )
        np.testing.assert_allclose(
            dist.sf(y), scipy_sum(dist, stats.norm.sf, y[:, None])[:, 0], 1e-11
        )


@given(mixtures)
def test_quantiles_invert_the_cdf_in_both_tails(dist):
    y = dist.quantiles(LEVELS)
    below, above = y - 2 * np.spacing(abs(y)), y + 2 * np.spacing(abs(y))
    assert (scipy_sum(dist, stats.norm.cdf, below) <= LEVELS * (1 + 1e-10)).all()
    assert (scipy_sum(dist, stats.norm.cdf, above) >= LEVELS * (1 - 1e-10)).all()
    assert (scipy_sum(dist, stats.norm.sf, above) <= (1 - LEVELS) * (1 + 1e-10)).all()
    assert (scipy_sum(dist, stats.norm.sf, below) >= (1 - LEVELS) * (1 - 1e-10)).all()
    assert (np.diff(y) >= 0).all()
    np.testing.assert_array_equal(dist.ppf(np.resize(LEVELS, 11))[:9], y.diagonal())
    np.testing.assert_array_equal(dist.median(), y[:, 4])


@given(mixtures)
def test_integrals_match_quadrature(dist):
    one = dist[0]
    y, edge = one.sample(1, random_state=0).item(), one.ppf(0.8).item()
    knots = np.union1d(dense_grid(one, 25), [y, edge])
    nodes, node_weights = np.polynomial.legendre.leggauss(8)
    half = np.diff(knots)[:, None] / 2
    x, dx = (knots[:-1, None] + half * (1 + nodes)).ravel(), (half * node_weights).ravel()
    mass, cdf, sf = (
        scipy_sum(one, f, x[None])[0] for f in (stats.norm.pdf, stats.norm.cdf, stats.norm.sf)
    )
    mass *= dx
    size = abs(x) @ mass
    # A narrow component far from zero is itself only resolved to about 1e-4 by the nodes.
    rounding = 1e-7 + np.max(np.spacing(abs(one.means)) / one.scales * one.weights)
    assert one.mean().item() == pytest.approx(x @ mass, abs=rounding * size)
    assert one.var().item() == pytest.approx((x - one.mean()) ** 2 @ mass, rel=10 * rounding)
    assert one.crps(y).item() == pytest.approx(np.where(x < y, cdf, sf) ** 2 @ dx, rel=1e-6)
    assert one.tail_mean(0.8).item() == pytest.approx(
        edge + sf * (x > edge) @ dx / 0.2, abs=1e-7 * size
    )
    assert one.tail_mean(0.8, "lower").item() == pytest.approx(
        edge - cdf * (x < edge) @ dx / 0.8, abs=1e-7 * size
    )


@given(mixtures)
def test_modes_are_peaks_and_include_those_of_a_dense_grid(dist):
    modes = dist.modes()
    np.testing.assert_allclose(np.nansum(modes.masses, axis=1), 1)
    np.testing.assert_array_equal(dist.mode(), modes.locations[:, 0])
    for row in range(4):
        one = dist[row]
        found = modes.locations[row][~np.isnan(modes.locations[row])]
        np.testing.assert_allclose(modes.densities[row, : len(found)], one.pdf_grid(found)[0])
        assert (np.diff(modes.densities[row, : len(found)]) <= 0).all()

        grid = dense_grid(one)
        logs = one[[0] * len(grid)].logpdf(grid)
        _, peaks = signal.find_peaks(logs, prominence=1e-9)
        for left, right in zip(peaks["left_bases"], peaks["right_bases"], strict=True):
            assert ((grid[left] <= found) & (found <= grid[right])).any()
        assert len(found) >= len(peaks["prominences"])
        nudge = 1e-4 * np.maximum(one.scales, abs(found[:, None] - one.means)).min(axis=1)
        for side in -nudge, nudge:
            assert (one.pdf_grid(found + side) <= one.pdf_grid(found) * (1 + 1e-13)).all()


@pytest.mark.parametrize(
    ("gap", "n_modes"), [(1.9, 1), (2.0, 1), (2.00001, 2), (2.01, 2), (500, 2)]
)
def test_two_equal_components_split_at_two_sigma(gap, n_modes):
    modes = mx.Mixture([[0.5, 0.5]], [[0, gap]], [[1, 1]]).modes()
    np.testing.assert_allclose(modes.masses, np.full((1, n_modes), 1 / n_modes), atol=1e-6)
    assert modes.locations.mean() == pytest.approx(gap / 2, abs=1e-3)


def test_the_mode_is_not_the_heaviest_mean_and_minor_modes_can_be_dropped():
    dist = mx.Mixture([[0.3, 0.69, 0.01]], [[0, 30, 60]], [[0.1, 1, 1]])
    np.testing.assert_allclose([dist.mode(), dist.dominant_mean()], [[0], [30]], atol=1e-12)
    np.testing.assert_allclose(dist.modes().masses, [[0.3, 0.69, 0.01]])
    np.testing.assert_allclose(dist.modes(min_prominence=0.05).masses, [[0.3, 0.7]])
    np.testing.assert_allclose(dist.modes(max_modes=2).locations, [[0, 30]], atol=1e-12)


@given(mixtures, st.sampled_from([0.05, 0.5, 0.9, 0.999999]))
def test_regions_hold_their_mass_above_one_level(dist, coverage):
    regions = dist.hdr(coverage)
    for row, pieces in enumerate(regions[:4]):
        one, edges = dist[row], pieces[~np.isnan(pieces)]
        assert (np.diff(edges) >= 0).all()
        rounding = 1e-9 + 4 * np.max(np.spacing(abs(one.means)) / one.scales)
        cdf = scipy_sum(one, stats.norm.cdf, edges[None])[0]
        assert np.sum(cdf[1::2] - cdf[::2]) == pytest.approx(coverage, abs=rounding)
        heights = one.pdf_grid(edges)[0]
        level, slack = np.median(heights), 1 + 100 * rounding
        np.testing.assert_allclose(heights, level, rtol=slack - 1)
        grid = dense_grid(one, 49)
        inside, density = np.searchsorted(edges, grid) % 2 == 1, one.pdf_grid(grid)[0]
        assert (density[inside] >= level / slack).all()
        assert (density[~inside] <= level * slack).all()


@given(mixtures)
def test_samples_follow_the_cdf(dist):
    draws = dist.sample(2000, random_state=0)
    uniform = scipy_sum(dist[:3], stats.norm.cdf, draws[:3])
    assert stats.kstest(uniform.ravel(), "uniform").pvalue > 1e-4
    assert abs(np.corrcoef(uniform)[0, 1]) < 0.1
    np.testing.assert_array_equal(draws, dist.sample(2000, random_state=0))


def test_a_component_narrower_than_rounding():
    dist = mx.Mixture([[1], [1]], [[0], [1]], [[1], [1e-20]])
    assert list(dist.hdr(0.9)[1, 0]) == [dist.mode()[1], dist.ppf(0.3)[1]] == [1, 1]


def test_ends_and_far_tails():
    dist = mx.Mixture([[0.5, 0.5]], [[0, 1]], [[0.01, 100]])
    assert list(dist.quantiles([0, 1])[0]) == list(dist.hdr(1).ravel()) == [-np.inf, np.inf]
    assert list(dist.cdf_grid([-np.inf, np.inf])[0]) == [0, 1]
    assert dist.logpdf(np.inf) == -np.inf
    assert dist.logpdf(1e9) == pytest.approx(stats.norm.logpdf(1e9, 1, 100) + np.log(0.5))
    assert dist.prob(3001, 3101) == pytest.approx(
        (stats.norm.sf(30) - stats.norm.sf(31)) / 2, rel=1e-11, abs=0
    )
    assert dist.prob(0, np.inf) == pytest.approx(dist.sf(0))
    assert dist.tail_mean(0) == dist.tail_mean(1, "lower") == 0.5
    assert dist.tail_mean(1) == -dist.tail_mean(0, "lower") == np.inf
    assert integrate.quad(lambda y: dist.pdf(y).item(), -0.1, 0.1)[0] == pytest.approx(
        dist.prob(-0.1, 0.1).item()
    )


@pytest.mark.parametrize("n", [0, 1, 3])
def test_shapes(n):
    dist = random_mixture(0, 3, 1)[:n]
    y = np.full(n, 0.25)
    for query in dist.logpdf, dist.pdf, dist.cdf, dist.sf, dist.crps, dist.ppf, dist.tail_mean:
        assert query(y).shape == (n,)
        np.testing.assert_equal([query(y[:, None]), query(0.25)], [query(y)] * 2)
    for query in dist.mean, dist.median, dist.var, dist.std, dist.mode, dist.dominant_mean:
        assert query().shape == (n,)
    for query in dist.quantiles, dist.pdf_grid, dist.cdf_grid:
        assert query([0.1, 0.2, 0.3]).shape == (n, 3)
    assert dist.sample(3).shape == (n, 3)
    assert dist.hdr(0.5).shape[::2] == (n, 2)
    assert np.shape(dist.interval(0.5)) == (2, n)


def test_mean_pdf_is_the_weighted_average():
    dist, grid = random_mixture(0, 4, 0.5, n=999), np.linspace(-3, 3, 37)
    weights = np.arange(999)
    np.testing.assert_allclose(
        dist.mean_pdf(grid, weights), np.average(dist.pdf_grid(grid), 0, weights)
    )


def test_mixing_joining_and_units_are_exact():
    a, b = random_mixture(0, 2, 0.5), random_mixture(1, 5, 0.5)
    np.testing.assert_allclose(
        mx.Mixture.mix([a, b], [1, 3]).cdf(0.3), (a.cdf(0.3) + 3 * b.cdf(0.3)) / 4
    )
    np.testing.assert_allclose(
        mx.Mixture.concatenate([a, b[2]]).crps(1), [*a.crps(1), b.crps(1)[2]]
    )
    np.testing.assert_allclose(a.affine(-2, 5).ppf(0.1), 5 - 2 * a.ppf(0.9))
    np.testing.assert_allclose(a.affine(-2, 5).logpdf(3), a.logpdf(1) - np.log(2))
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(a))[a.mean() > 0].means, a.means[a.mean() > 0]
    )


def test_a_mixture_owns_its_parameters():
    means = np.zeros((1, 1))
    dist = mx.Mixture([[1]], means, [[1]])
    means += 1
    assert dist.mean() == 0
    with pytest.raises(ValueError, match="read-only"):
        dist.means[0] = 1


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (
            lambda d: mx.Mixture([[0.5, 0.6]], [[0, 0]], [[1, 1]]),
            "sum of the weights has 1.1 in row 0",
        ),
        (lambda d: mx.Mixture([[-1, 2]], [[0, 0]], [[1, 1]]), "weights has -1"),
        (lambda d: mx.Mixture([[1]], [[np.nan]], [[1]]), "means has nan"),
        (lambda d: mx.Mixture([[1]], [[0]], [[0]]), "scales has 0"),
        (lambda d: mx.Mixture([[1]], [[0]], [[1, 1]]), "scales must have the shape"),
        (
            lambda d: mx.Mixture([[1]], [[[0, 0]]], covariances=[[[[1, 2], [2, 1]]]]),
            "covariances.* definite",
        ),
        (lambda d: mx.Mixture([[1]], [[[0, 0]]], covariances=[[[[1, 0], [0.5, 1]]]]), "symmetric"),
        (lambda d: d.ppf(1.5), "q has 1.5"),
        (lambda d: d.quantiles([0.5, np.nan]), "levels has nan"),
        (lambda d: d.interval(90), "coverage has 90"),
        (lambda d: d.hdr(-1), "coverage has -1"),
        (
            lambda d: d.logpdf([1, 2]),
            "y must be a scalar or have one value for each of the 11 rows",
        ),
        (lambda d: d.cdf(np.zeros((1, 11))), "y must be"),
        (lambda d: d.prob(1, 0), "low has 1"),
        (lambda d: d.tail_mean(0.5, "both"), "side"),
        (lambda d: d.modes(min_prominence=2), "min_prominence"),
        (lambda d: d.sample(-1), "size"),
        (lambda d: d.affine(0), "scale has 0"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake(random_mixture(0, 2, 1))


def test_metrics_of_the_true_distribution():
    dist = mx.Mixture(np.ones((20_000, 1)), np.zeros((20_000, 1)), np.full((20_000, 1), 2.0))
    y = np.random.default_rng(0).normal(0, 2, 20_000)
    assert mx.metrics.nll(dist, y) == pytest.approx(stats.norm(0, 2).entropy(), abs=0.02)
    assert mx.metrics.crps(dist, y) == pytest.approx(2 / np.sqrt(np.pi), abs=0.02)
    assert mx.metrics.coverage(dist, y, 0.8) == pytest.approx(0.8, abs=0.01)
    assert mx.metrics.coverage(dist, y, 0.8, sample_weight=abs(y) < 1) == 1
