"""Families, censoring and gaps, against SciPy, quadrature and the reference."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, signal, stats

import mixlet as mx
from helpers import assert_close, random_network
from mixlet.families import LogNormal, Normal, StudentT, VonMises
from test_curvature import at, differences

CIRCLE = VonMises(0, 360)
FAMILIES = [Normal(0), Normal(-1, 2), StudentT(), LogNormal(), LogNormal(0.5, 9), CIRCLE]
each_family = pytest.mark.parametrize("family", FAMILIES, ids=str)


class Arc:
    """SciPy's von Mises, in degrees, with its CDF starting at `cut`."""

    def __init__(self, mean, scale, cut):
        self.cut = cut
        self.law = stats.vonmises(np.radians(scale) ** -2, np.radians(mean))

    def pdf(self, y):
        return self.law.pdf(np.radians(y)) * np.pi / 180

    def cdf(self, y):
        y, centres = (
            self.cut + (y - self.cut) % 360,
            np.degrees(self.law.args[1]) + np.arange(-1, 2) * 360,
        )
        knots = [knot for knot in centres if self.cut < knot < y]
        return integrate.quad(
            self.pdf, self.cut, y, points=knots or None, epsabs=0, epsrel=1e-12, limit=200
        )[0]


class Exponential:
    def __init__(self, law):
        self.pdf = lambda y: law.pdf(np.log(y)) / y
        self.cdf = lambda y: law.cdf(np.log(y))


def random_mixture(seed, family, K):
    """Return one row, and its components in SciPy."""
    random = np.random.default_rng(seed)
    weights, means = random.dirichlet(np.ones(K)), random.normal(0, 2, K)
    scales, dof = 10 ** random.uniform(-1, 0.3, K), 2 + 10 ** random.uniform(-0.5, 3, K)
    if family == CIRCLE:
        means, scales = random.uniform(0, 360, K), 60 * scales
    low, high = family.bounds
    law = {
        StudentT: lambda m, s, nu: stats.t(nu, m, s),
        LogNormal: lambda m, s, nu: Exponential(
            stats.truncnorm((low - m) / s, (high - m) / s, m, s)
        ),
        VonMises: lambda m, s, nu: Arc(m, s, dist.mean()[0] - 180),
        Normal: lambda m, s, nu: stats.truncnorm((low - m) / s, (high - m) / s, m, s),
    }[type(family)]
    dist = mx.Mixture(
        [weights], [means], [scales], family=family, dof=[dof] if family.has_dof else None
    )
    return dist, list(map(law, means, scales, dof, strict=True))


seeds, sizes = st.integers(0, 10**6), st.integers(1, 4)


@each_family
@given(seeds, sizes)
def test_density_cdf_and_quantiles_match_scipy(family, seed, K):
    dist, laws = random_mixture(seed, family, K)
    levels = np.array([1e-10, 0.2, 0.9, 1 - 1e-7])
    y = dist.quantiles(levels)[0]
    np.testing.assert_allclose(
        dist.pdf_grid(y)[0], dist.weights[0] @ [law.pdf(y) for law in laws], 1e-9
    )
    expected = dist.weights[0] @ [[law.cdf(value) for value in y] for law in laws]
    rounding = 1e-15 + 1e-13 * dist.pdf_grid(y)[0] * np.isfinite(
        family.bounds[0]
    )  # SciPy's, near a bound
    assert (abs(dist.cdf_grid(y)[0] - expected) <= 1e-9 * expected + 100 * rounding).all()
    assert (abs(dist.cdf_grid(y)[0] - levels) <= 1e-9 * levels + rounding).all()
    assert dist.sf(y[-1]) == pytest.approx(1e-7, rel=1e-6, abs=rounding[-1])


@pytest.mark.parametrize(
    ("dist", "law", "y"),
    [
        (mx.Mixture([[1]], [[0]], [[1]], family="student_t", dof=2.5), stats.t(2.5), 1e40),
        (mx.Mixture([[1]], [[0]], [[1]], family="student_t", dof=1e5), stats.t(1e5), 30),
        (mx.Mixture([[1]], [[0]], [[1]], family="lognormal"), stats.lognorm(1), 1e13),
        (
            mx.Mixture([[1]], [[-200]], [[1]], family=Normal(0)),
            stats.truncnorm(200, np.inf, -200),
            1,
        ),
        (mx.Mixture([[1]], [[0]], [[1e9]], family=Normal(0, 1)), stats.uniform(), 0.999),
    ],
)
def test_far_tails(dist, law, y):
    assert dist.sf(y) == pytest.approx(law.sf(y), rel=1e-9, abs=0)
    assert dist.logpdf(y) == pytest.approx(law.logpdf(y), abs=1e-9)


@pytest.mark.parametrize("narrow", [1e-2, 1e-7, 1e-30])
def test_quadrature_matches_the_closed_form_where_a_bound_is_out_of_reach(narrow):
    parameters = [[0.5, 0.3, 0.2]] * 4, [[1e3, 1001, 990]] * 4, [[narrow, 1, 5]] * 4
    plain, bounded = mx.Mixture(*parameters), mx.Mixture(*parameters, family=Normal(low=0))
    y = [900, 999.5, 1e3, 1010]
    np.testing.assert_allclose(bounded.crps(y), plain.crps(y), rtol=1e-10)
    np.testing.assert_allclose(bounded.tail_mean(0.9), plain.tail_mean(0.9), rtol=1e-12)


@each_family
@pytest.mark.parametrize("seed", range(4))
def test_integrals_and_samples(family, seed):
    dist, _ = random_mixture(seed, family, 3)
    if family == CIRCLE:  # with its mean in the middle, its order is that of the numbers
        dist = mx.Mixture(
            dist.weights, (dist.means + 180 - dist.mean()) % 360, dist.scales, family=CIRCLE
        )
    tails = np.geomspace(1e-15, 0.01, 60)
    knots = dist.quantiles(np.r_[tails, np.linspace(0.011, 0.989, 200), 1 - tails[::-1]])[0]
    y, edge = dist.ppf(0.35).item(), dist.ppf(0.8).item()
    knots = np.unique(
        np.r_[
            knots,
            y,
            edge,
            (np.geomspace if family.is_log else np.linspace)(knots[45], knots[-45], 500),
        ]
    )
    nodes, node_weights = np.polynomial.legendre.leggauss(12)
    half = np.diff(knots)[:, None] / 2
    x, dx = (knots[:-1, None] + half * (1 + nodes)).ravel(), (half * node_weights).ravel()
    mass = dist.pdf_grid(x)[0] * dx
    assert mass.sum() == pytest.approx(1, abs=1e-7)
    assert dist.tail_mean(0.8) == pytest.approx(x * (x > edge) @ mass / 0.2, rel=1e-5)
    assert dist.tail_mean(0.8, "lower") == pytest.approx(x * (x < edge) @ mass / 0.8, rel=1e-5)
    if family == CIRCLE:
        resultant = np.exp(1j * np.radians(x)) @ mass
        assert dist.mean() == pytest.approx(np.angle(resultant, deg=True) % 360)
        assert dist.std() == pytest.approx(np.degrees(np.sqrt(-2 * np.log(abs(resultant)))))
        grid = np.arange(0.25, 360, 0.5)
        p = dist.pdf_grid(grid)[0] / 2
        apart = abs((grid[:, None] - np.r_[y, grid] + 180) % 360 - 180)
        assert dist.crps(y) == pytest.approx(p @ apart[:, 0] - p @ apart[:, 1:] @ p / 2, rel=1e-3)
    else:
        assert dist.mean() == pytest.approx(x @ mass, rel=1e-5)
        assert dist.var() == pytest.approx(
            (x - dist.mean()) ** 2 @ mass, rel=0.02 if family.has_dof else 1e-3
        )
        assert dist.crps(y) == pytest.approx((dist.cdf_grid(x)[0] - (x > y)) ** 2 @ dx, rel=1e-6)
    draws = dist.sample(3000, random_state=seed)[0]
    low, high = family.bounds if family == CIRCLE else dist.quantiles([0, 1])[0]
    assert low <= draws.min() and draws.max() <= high
    assert stats.kstest(dist.cdf_grid(draws)[0], "uniform").pvalue > 1e-3


@each_family
@given(seeds, sizes)
def test_modes_and_regions(family, seed, K):
    dist, _ = random_mixture(seed, family, K)
    grid = dist.quantiles(np.linspace(0, 1, 2001).clip(1e-13, 1 - 1e-13))[0]
    grid = np.unique(
        np.r_[
            grid,
            np.geomspace(grid[0], grid[-1], 4000)
            if family.is_log
            else np.linspace(grid[0], grid[-1], 4000),
        ]
    )
    heights, modes = dist.pdf_grid(grid)[0], dist.modes()
    assert modes.densities[0, 0] >= heights.max() * (1 - 1e-9)
    np.testing.assert_allclose(dist.pdf_grid(modes.locations[0]), modes.densities)
    assert modes.masses.sum() == pytest.approx(1)
    padded = np.r_[0, np.roll(heights, -heights.argmin()) if family == CIRCLE else heights, 0]
    assert modes.masses.size >= len(signal.find_peaks(padded, prominence=1e-9)[0])

    pieces = dist.hdr(0.8)[0]
    assert (np.diff(pieces.ravel()) >= 0).all()
    assert sum(dist.prob(low, high) for low, high in pieces) == pytest.approx(0.8, abs=1e-8)
    inside = ((pieces[:, 0] <= grid[:, None]) & (grid[:, None] <= pieces[:, 1])).any(axis=1)
    assert heights[inside].min() >= heights[~inside].max() * (1 - 1e-7)


def test_an_angle_on_the_seam():
    dist = mx.Mixture([[0.5, 0.5]], [[355, 5]], [[20, 20]], family=CIRCLE)
    assert dist.modes().locations.shape == (1, 1)
    np.testing.assert_allclose(np.cos(np.radians([dist.mode(), dist.mean()])), 1)
    (start, right), (left, end) = dist.hdr(0.9)[0]
    assert (start, end, left + right) == pytest.approx((0, 360, 360))
    assert dist.prob(left, right) == dist.prob(left - 360, right) == pytest.approx(0.9)
    assert dist.pdf(370) == pytest.approx(dist.pdf(10))
    assert (dist.cdf(0), dist.cdf(360), dist.prob(0, 360)) == pytest.approx((0.5, 0.5, 1))
    assert dist.affine(np.pi / 180).families == (VonMises(0, 2 * np.pi),)


def test_joint_modes_and_moments_across_families():
    families = [CIRCLE, Normal(0), "lognormal"]
    dist = mx.Mixture(
        [[0.5, 0.5]], [[[355, -1, 0], [5, -1, 0]]], [[[20, 1, 0.5]] * 2], family=families
    )
    ((angle, *rest),) = dist.modes().locations[0]
    np.testing.assert_allclose([np.cos(np.radians(angle)), *rest], [1, 0, np.exp(-0.25)], atol=1e-8)

    covariance = np.array([[0.3, -0.2, 0.1], [-0.2, 0.4, 0.1], [0.1, 0.1, 1]])
    dist = mx.Mixture(
        [[1]],
        [[[0, 1, 2]]],
        covariances=[[covariance]],
        family=["lognormal", "lognormal", "normal"],
    )
    peak = [0, 1, 2] - covariance @ [1, 1, 0]
    np.testing.assert_allclose(dist.mode()[0], [*np.exp(peak[:2]), peak[2]])
    np.testing.assert_allclose(dist.cov()[0], np.cov(dist.sample(400_000, 0)[0].T), rtol=0.04)
    assert dist.condition({0: np.e}).marginal(1).mean() == pytest.approx(2 + 0.1 / 0.3)


def incomplete_targets(seed, n_rows):
    """Three targets in (0, 1): exact, open at either end, wide, very narrow, or missing."""
    random = np.random.default_rng(seed)
    values = random.uniform(0.05, 0.95, (n_rows, 3))
    below, above = np.array(
        [[0, 0], [np.inf, 0], [0, np.inf], [0.3, 0.2], [2e-3, 0], [np.nan] * 2]
    )[random.integers(6, size=(n_rows, 3))].transpose(2, 0, 1)
    return mx.censored(values - below, values + above)


@pytest.mark.parametrize("covariance", ["spherical", "diag"])
@pytest.mark.parametrize("seed", range(4))
def test_censored_and_missing_targets(covariance, seed):
    loss = mx.losses.MixtureNLL(
        2, 3, covariance, 0.05, family=["normal", "lognormal", Normal(0, 1)]
    )
    net = random_network(seed, loss)
    X, T = np.random.default_rng(seed).normal(size=(70, net.n_inputs)), incomplete_targets(seed, 70)
    error, gradient = mx.reference.error_and_gradient(net, X, T)
    for dtype, tolerance in ("float64", 1e-10), ("float32", 1e-4):
        ours = net.copy(dtype).error_and_gradient(X, T)
        assert ours[0] == pytest.approx(error, rel=tolerance)
        assert_close(ours[1], gradient, tolerance)
    assert mx.check_gradient(net, X, T).max_error < 1e-6 * abs(gradient).max()
    assert_close(
        net.hessian(X, T),
        differences(lambda w: at(net, w).error_and_gradient(X, T)[1], net.weights),
        1e-5,
    )
    np.testing.assert_allclose(net.row_errors(X, T), -net.predict_dist(X).logpdf(T), atol=1e-8)
    gaps = np.where(T["lower"] == T["upper"], T["lower"], np.nan)
    np.testing.assert_allclose(
        net.row_errors(X, gaps), -net.predict_dist(X).logpdf(gaps), atol=1e-10
    )


def test_censoring_far_in_a_tail():
    net = mx.Network.mlp(1, [], mx.losses.MixtureNLL(1))
    net.weights = np.zeros(6)
    T = mx.censored([100, -np.inf, -np.inf], [np.inf, -60, np.inf])
    np.testing.assert_allclose(net.row_errors([0, 0, 0], T), -stats.norm.logsf([100, 60, -np.inf]))
    np.testing.assert_allclose(
        net.predict_dist([0, 0, 0]).logpdf(T), stats.norm.logsf([100, 60, -np.inf])
    )


@pytest.mark.parametrize(
    ("settings", "y", "message"),
    [
        ({"family": "lognormal"}, [1, 2, 0, -1], r"0.0 in row 2.*LogNormal.*'nonnegative'"),
        ({"family": "lognormal"}, [1, -2, 0, -1], "-2.0 in row 1.*family='normal'"),
        ({"family": Normal(0, 1)}, [0, 1, 1.5, 2], "1.5 in row 2.*wider range"),
        ({"family": CIRCLE}, [0, 360, 361, 2], "361.0 in row 2.*VonMises"),
        ({"family": "von_mises"}, [0, 1, 2, 3], r"VonMises\(0, 360\)"),
        ({"family": "student_t"}, mx.censored(0, [1, 2, 3, 4]), "cannot be censored.*'lognormal'"),
        ({"family": [CIRCLE, "normal"], "covariance": "full"}, np.eye(4, 2), "covariance='diag'"),
        ({"covariance": "full"}, [[1, 2], [np.nan, 1], [2, 5], [3, 0]], "covariance='diag'"),
        ({"family": ["normal"] * 3}, np.eye(4, 2), "3 families, but there are 2 targets"),
    ],
)
def test_what_does_not_combine_is_refused_with_an_alternative(settings, y, message):
    X = np.arange(4.0)[:, None]
    with pytest.raises(ValueError, match=message):
        mx.MDNRegressor(**settings).fit(X, y)
    with pytest.raises(ValueError, match=message):
        mx.Network.mlp(1, [], mx.losses.MixtureNLL(1, np.size(y) // 4, **settings)).error(X, y)


def test_intervals_must_be_in_order():
    with pytest.raises(ValueError, match="in row 1; expected lower <= upper"):
        mx.censored([0, 2], [1, 1])
