"""Counts, integers and clipped targets, against SciPy, plain sums and the reference."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

import mixlet as mx
from helpers import assert_close, random_network
from mixlet.families import Clipped, Count, Integer, NonNegative, Normal, VonMises
from mixlet.losses.mixture import AnchoredNLL
from test_curvature import at, differences

DISCRETE = [Count(), Integer(), Integer(1, 5), Integer(0, None, 2), Integer(None, 3, 0.5)]
CLIPPED = [NonNegative(), Clipped(-1, 2), NonNegative(high=9, log_shift=0.5)]
seeds, sizes = st.integers(0, 10**6), st.integers(1, 4)


def random_mixture(seed, family, K):
    random = np.random.default_rng(seed)
    means, scales = random.normal(1, 1.5, K), 10 ** random.uniform(-1, 0.2, K)
    if family.is_discrete and not family.is_count:
        scales *= 10 ** random.uniform(0, 2, K)
    return mx.Mixture([random.dirichlet(np.ones(K))], [means], [scales], family=family)


def table_of(dist):
    """Every value of a discrete row, and its probability by SciPy."""
    family, weights, means, scales = (
        dist.families[0],
        dist.weights[0],
        dist.means[0],
        dist.scales[0],
    )
    if family.is_count:
        values, r = np.arange(40_000.0), scales**-2
        return values, stats.nbinom.pmf(values[:, None], r, r / (r + np.exp(means))) @ weights
    (low, high), step = np.clip(family.support, -2000, 2000), family.step
    values = np.arange(low, high + step / 2, step)
    cdf = stats.norm.cdf(values[:-1, None] + step / 2, means, scales) @ weights
    return values, np.diff(cdf, prepend=0, append=1)


@pytest.mark.parametrize("family", DISCRETE, ids=str)
@given(seeds, sizes)
def test_discrete_queries_match_plain_sums(family, seed, K):
    dist = random_mixture(seed, family, K)
    (values, p), step = table_of(dist), family.lattice[0]
    cdf, levels = np.cumsum(p), [1e-5, 0.2, 0.5, 0.9, 0.9999]
    places = np.searchsorted(cdf, levels)
    quantiles = dist.quantiles(levels)[0]
    assert quantiles.tolist() == values[places].tolist()
    assert dist.quantiles(levels * 20)[0].tolist() == quantiles.tolist() * 20  # from a table
    np.testing.assert_allclose(dist.pdf_grid(quantiles)[0], p[places], 1e-7)
    np.testing.assert_allclose(dist.cdf_grid(quantiles + step / 3)[0], cdf[places], 1e-7)
    assert dist.ppf(dist.cdf(quantiles[1])) == quantiles[1] or cdf[places[1]] > 1 - 1e-12
    assert dist.pdf(quantiles[2] + step / 2) == 0
    assert dist.prob(*quantiles[[1, 3]]) == pytest.approx(p[places[1] : places[3] + 1].sum())

    mean, y = p @ values, quantiles[3] + step / 4
    assert dist.mean() == pytest.approx(mean, abs=1e-7, rel=1e-7)
    assert dist.var() == pytest.approx(p @ (values - mean) ** 2, rel=1e-5, abs=1e-7)
    assert dist.crps(y) == pytest.approx(p @ abs(values - y) - step * cdf @ (1 - cdf), rel=1e-6)
    excess = p @ np.maximum(values - quantiles[3], 0)
    assert dist.tail_mean(0.9) == pytest.approx(quantiles[3] + excess / 0.1, rel=1e-6, abs=1e-6)

    assert dist.pdf(dist.mode()) == pytest.approx(p.max())
    assert dist.modes().masses.sum() == pytest.approx(1)
    pieces = dist.hdr(0.8)[0]
    inside = ((pieces[:, 0] <= values[:, None]) & (values[:, None] <= pieces[:, 1])).any(axis=1)
    assert inside.sum() == 1 + np.searchsorted(np.cumsum(np.sort(p)[::-1]), 0.8)
    assert p[inside].min() >= p[~inside].max(initial=0) * (1 - 1e-7)


@pytest.mark.parametrize("mean", [1e-3, 4, 1e5, 1e9])
def test_poisson_is_the_limit(mean):
    dist, law = mx.Mixture([[1]], [[np.log(mean)]], [[1e-14]], family="count"), stats.poisson(mean)
    values = law.ppf([1e-6, 0.3, 0.999])
    assert dist.quantiles([1e-6, 0.3, 0.999])[0].tolist() == values.tolist()
    np.testing.assert_allclose(dist.cdf_grid(values)[0], law.cdf(values), 1e-7)
    np.testing.assert_allclose(dist.pdf_grid(values)[0], law.pmf(values), 1e-5)
    assert dist.cdf(-1e-9) == 0
    assert dist.with_exposure(7).var() == pytest.approx(7 * mean)


@pytest.mark.parametrize("family", CLIPPED, ids=str)
@pytest.mark.parametrize("seed", range(4))
def test_clipped_queries_match_quadrature(family, seed):
    dist, (low, high) = random_mixture(seed, family, 3), family.support

    def cdf(y):
        return stats.norm.cdf(family.to_working(y), dist.means[0], dist.scales[0]) @ dist.weights[0]

    def integral(f, start, end):
        return integrate.quad(f, start, min(end, 30), limit=300, epsabs=1e-11)[0]

    first, last, y = cdf(low), 1 - cdf(high), low + 0.7
    assert (dist.cdf(low), dist.pdf(low), dist.prob(low, low)) == pytest.approx((first,) * 3)
    assert dist.pdf(high) == pytest.approx(last, abs=1e-12)
    assert (dist.cdf(low - 1e-9), dist.pdf(low - 1e-9), dist.cdf(high)) == (0, 0, 1)
    assert dist.pdf(y) == pytest.approx((cdf(y + 1e-5) - cdf(y - 1e-5)) / 2e-5, rel=1e-4, abs=1e-9)
    assert dist.quantiles([first * 0.99, 1 - last * 0.99]).tolist() == [[low, high]]
    assert dist.ppf(cdf(y)) == pytest.approx(y)
    mean = low + integral(lambda t: 1 - cdf(t), low, high)
    assert dist.mean() == pytest.approx(mean)
    second = integral(lambda t: 2 * (t - low) * (1 - cdf(t)), low, high)
    assert dist.var() == pytest.approx(second - (mean - low) ** 2)
    crps = integral(lambda t: cdf(t) ** 2, low, y) + integral(lambda t: (1 - cdf(t)) ** 2, y, high)
    assert dist.crps(y) == pytest.approx(crps)
    assert dist.tail_mean(first / 2) == pytest.approx((mean - low * first / 2) / (1 - first / 2))
    coverage = max(0.9, first + last)
    assert sum(dist.prob(*piece) for piece in dist.hdr(coverage)[0]) == pytest.approx(coverage)
    assert dist.modes().masses.sum() == pytest.approx(1)


def test_a_point_mass_is_the_mode_unless_it_is_faint():
    dist = mx.Mixture(
        [[0.3, 0.7], [1e-3, 0.999]], [[-9, 5]] * 2, [[1, 1]] * 2, family="nonnegative"
    )
    assert dist.mode() == pytest.approx([0, 5])
    assert dist.hdr(0.2)[0, 0].tolist() == [0, 0]
    pair = mx.Mixture(
        [[0.4, 0.6]], [[[0, 0], [2.1, 7]]], [[[0.1, 1]] * 2], family=["integer", "normal"]
    )
    assert pair.mode()[0] == pytest.approx([2, 7])


@pytest.mark.parametrize("family", DISCRETE + CLIPPED, ids=str)
def test_checks_are_right_for_a_calibrated_model(family):
    dist = random_mixture(1, family, 3)[np.zeros(4000, int)]
    y = dist.sample(random_state=0)[:, 0]
    assert np.isfinite(dist.logpdf(y)).all()
    assert stats.kstest(dist.pit(y, random_state=0), "uniform").statistic < 0.035
    lower, upper = dist.interval(0.8)
    assert mx.metrics.coverage(dist, y, 0.8) == np.mean((lower <= y) & (y <= upper)) > 0.77


def test_checks_understand_censoring_and_ties():
    random = np.random.default_rng(0)
    y, limit = random.normal(size=(2, 4000))
    dist = mx.Mixture(np.ones((4000, 1)), np.zeros((4000, 1)), np.ones((4000, 1)))
    seen = mx.censored(np.minimum(y, limit), np.where(y > limit, np.inf, y))
    assert stats.kstest(dist.pit(seen, 0), "uniform").statistic < 0.035
    assert mx.metrics.coverage(dist, seen) == pytest.approx(0.9, abs=0.02)
    assert dist.pit(y).tolist() == dist.cdf(y).tolist()

    spiked = mx.Mixture([[0.5, 0.5]], [[0, 9]], [[1e-3, 1]], family=Normal(0))[np.zeros(4000, int)]
    tied = (9 + y) * (limit > 0)
    assert stats.kstest(spiked.pit(tied, 0), "uniform").statistic < 0.035
    assert mx.metrics.coverage(spiked, tied) == pytest.approx(0.95, abs=0.02)


def test_a_value_outside_the_support_is_costly_but_finite():
    dist = mx.Mixture([[1]], [[3]], [[1]], family=Integer(1, 5))
    assert dist.logpdf(6) == dist.logpdf(2.5) == -np.inf
    assert mx.metrics.nll(dist, 6) == pytest.approx(np.log(1e6) - dist.logpdf(5))


LOSS_FAMILIES = [[f] for f in DISCRETE[:3] + CLIPPED] + [
    [Count(), "normal", Integer(1, 5), Count()]
]


def problem(loss, seed):
    net, random = random_network(seed, loss), np.random.default_rng(seed)
    X = random.normal(size=(70, net.n_inputs))
    source = [random_mixture(seed, family, 2).sample(70, seed)[0] for family in loss.families]
    T = np.column_stack(source)
    has_count = any(family.is_count for family in loss.families)
    return net, X, mx.exposed(T, random.uniform(0.1, 30, 70)) if has_count and seed % 2 else T


@pytest.mark.parametrize("families", LOSS_FAMILIES, ids=str)
@pytest.mark.parametrize("seed", range(2))
def test_losses_match_the_reference_and_finite_differences(families, seed):
    net, X, T = problem(mx.losses.MixtureNLL(2, len(families), "diag", 0.05, families), seed)
    error, gradient = mx.reference.error_and_gradient(net, X, T)
    for dtype, tolerance in ("float64", 1e-10), ("float32", 1e-4):
        ours = net.copy(dtype).error_and_gradient(X, T)
        assert ours[0] == pytest.approx(error, rel=tolerance)
        assert_close(ours[1], gradient, tolerance)
    assert mx.check_gradient(net, X, T).max_error < 1e-6 * abs(gradient).max()
    slopes = differences(lambda w: at(net, w).error_and_gradient(X, T)[1], net.weights)
    assert_close(net.hessian(X, T), slopes, 1e-5)
    assert np.linalg.eigvalsh(net.hessian(X, T, kind="gauss_newton")).min() > -1e-8
    dist = net.predict_dist(X)
    if T.dtype.names:
        dist, T, errors = dist.with_exposure(T["exposure"][:, 0]), T["lower"], net.row_errors(X, T)
    else:
        errors = net.row_errors(X, T)
    np.testing.assert_allclose(errors, -dist.logpdf(T), atol=1e-8)


@pytest.mark.parametrize(
    "family", [Count(), Integer(1, 5), Clipped(-1, 2), Normal(0), Normal(None, 3)], ids=str
)
def test_the_anchor_holds_the_true_mean(family):
    net, X, T = problem(AnchoredNLL(3, family=family, min_scale=0.1, max_scale=9, anchor=0.7), 1)
    error, gradient = mx.reference.error_and_gradient(net, X, T)
    assert net.error(X, T) == pytest.approx(error, rel=1e-9)
    assert_close(net.error_and_gradient(X, T)[1], gradient, 1e-7)
    assert mx.check_gradient(net, X, T).max_error < 1e-6 * abs(gradient).max()


def test_censored_ratings():
    net = mx.Network.mlp(1, [], mx.losses.MixtureNLL(2, family=Integer(1, 5)), random_state=0)
    T, dist = mx.censored([2, -np.inf, 4], [3, 2, np.inf]), net.predict_dist([0, 0, 0])
    p = dist.pdf_grid(range(1, 6))[0]
    np.testing.assert_allclose(np.exp(-net.row_errors([0, 0, 0], T)), p[[1, 0, 3]] + p[[2, 1, 4]])
    np.testing.assert_allclose(dist.pdf(T), p[[1, 0, 3]] + p[[2, 1, 4]])


def test_an_angles_quantiles_go_around_its_own_centre():
    dist = mx.Mixture([[1]] * 2, [[359.5], [180]], [[5]] * 2, family=VonMises(0, 360))
    reach = np.degrees(stats.vonmises(np.radians(5) ** -2).ppf(0.95))
    np.testing.assert_allclose(dist.median(), [359.5, 180])
    ends = (dist.median() + np.c_[[-reach, reach]]) % 360
    np.testing.assert_allclose(dist.interval(0.9), ends, atol=1e-4)  # SciPy's is approximate
    np.testing.assert_allclose(dist.cdf(dist.ppf(0.8)), 0.8)
    assert mx.metrics.coverage(dist, [3, 3]) == 0.5


def test_extreme_parameters_are_right_or_refused():
    t = mx.Mixture([[1]], [[0]], [[1]], family="student_t", dof=1e15)
    np.testing.assert_allclose(t.cdf_grid([-3, 0.5, 2])[0], stats.norm.cdf([-3, 0.5, 2]), 1e-9)
    assert mx.Mixture([[1]], [[0]], [[1e9]], family=Normal(0, 1)).std() == pytest.approx(12**-0.5)
    assert mx.Mixture([[1]], [[-1e6]], [[1]], family=Normal(0)).std() == pytest.approx(1e-6)
    assert mx.Mixture([[0.5, 0.5]], [[-3e160, 3e160]], [[4e160] * 2]).std() == pytest.approx(5e160)
    assert mx.Mixture([[1]], [[1e26]], [[1]], family="integer").mean() == pytest.approx(1e26)
    with pytest.raises(ValueError, match="other units"):
        mx.MDNRegressor().fit(np.eye(4), 1e160 * np.arange(4))


@pytest.mark.parametrize(
    ("family", "y", "message"),
    [
        ("count", [0, 1, 2.5, 3], "2.5 in row 2.*'nonnegative'"),
        ("count", [0, -1, 2, 3], "-1.0 in row 1.*'integer'"),
        (Integer(1, 5), [1, 2, 3, 6], "6.0 in row 3.*other bounds"),
        ("nonnegative", [0, 1, -2, 3], "-2.0 in row 2"),
        ("count", mx.censored([0, 1, 2, 3], np.inf), "cannot be censored"),
        ("normal", mx.exposed([0, 1, 2, 3], 2), "exposure is for counts"),
    ],
)
def test_values_outside_a_family_are_named(family, y, message):
    X = np.arange(4.0)[:, None]
    with pytest.raises(ValueError, match=message):
        mx.MDNRegressor(family=family).fit(X, y)
    with pytest.raises(ValueError, match=message):
        mx.Network.mlp(1, [], mx.losses.MixtureNLL(1, family=family)).error(X, y)
