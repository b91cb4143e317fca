"""The mixture's negative log-likelihood (PRML 5.148 to 5.157), in every family.

Each kernel returns the (n, K) log-likelihoods of one target, and their derivatives by the mean, by
log sigma and by the degrees of freedom.
"""

import numpy as np
from scipy import special, stats

from mixlet._checks import Array
from mixlet.data.censoring import ends, exposure_of
from mixlet.families import Family
from mixlet.losses import MixtureNLL
from mixlet.losses.mixture import AnchoredNLL


def mixture_nll(loss: MixtureNLL, y: Array, t: Array) -> tuple[Array, Array]:
    """Return the (n,) errors, and their (n, n_outputs) derivatives by the outputs y."""
    n, K, L = len(y), loss.n_components, loss.n_targets
    n_scales = 1 if loss.covariance == "spherical" else L
    groups = y.reshape(n, -1, K).swapaxes(1, 2)  # (n, K, group)
    logits, log_scales, mu, extras = np.split(groups, np.cumsum([1, n_scales, L]), axis=2)
    log_pi = special.log_softmax(logits[:, :, 0], axis=1)  # (5.150)
    span = np.subtract(loss.max_scale, loss.min_scale)
    excess = 1 / (np.exp(-log_scales) + 1 / span)
    sigma = np.broadcast_to(np.asarray(loss.min_scale) + excess, mu.shape)  # (5.151)

    lower, upper = (end.reshape(n, L).astype(float) for end in ends(t, "T"))
    is_log = np.array([family.is_log for family in loss.families])
    shifts = np.array([family.shift for family in loss.families])
    for j, family in enumerate(loss.families):
        if family.is_count:
            mu = mu + np.log(_exposure(t))[..., None] * (np.arange(L) == j)
        elif family.is_clipped:  # a point mass is all that would be rounded or clipped to it
            (low, high), radius = family.support, family.lattice[0] / 2
            a, b = lower[:, j] - radius, upper[:, j] + radius
            lower[:, j], upper[:, j] = (
                np.where(a <= low, -np.inf, a),
                np.where(b >= high, np.inf, b),
            )
    with np.errstate(all="ignore"):  # open ends and gaps are masked as they arise
        lower, upper = (np.where(is_log, np.log((e + shifts).clip(0)), e) for e in (lower, upper))
        if loss.covariance == "full" and L > 1:
            log_f, by_mu, by_log_sigma, by_extras = _correlated(mu, sigma, extras, lower)
        else:
            log_f, by_mu, by_log_sigma, by_extras = _independent(
                loss, mu, sigma, extras, lower, upper
            )
    log_jacobian = np.sum(lower, axis=1, where=is_log & (lower == upper))

    log_p = np.logaddexp.reduce(log_pi + log_f, axis=1)  # (5.153)
    gamma = np.exp(log_pi + log_f - log_p[:, None])[:, :, None]  # (5.154)
    by_scales = (
        (by_log_sigma * excess * (1 - excess / span) / sigma)
        .reshape(n, K, n_scales, -1)
        .sum(axis=3)
    )
    by_logits = np.exp(log_pi)[:, :, None] - gamma  # (5.155)
    deltas = np.dstack([by_logits, -gamma * by_scales, -gamma * by_mu, -gamma * by_extras])
    return log_jacobian - log_p, deltas.swapaxes(1, 2).reshape(n, -1)


def _correlated(mu: Array, sigma: Array, couplings: Array, t: Array) -> tuple[Array, ...]:
    """Normal components whose precision is A' diag(sigma)^-2 A, with A unit lower triangular."""
    n, K, L = mu.shape
    rows, columns = np.tril_indices(L, -1)
    A = np.tile(np.eye(L), (n, K, 1, 1))
    A[:, :, rows, columns] = couplings
    residual = t[:, None] - mu
    z = np.einsum("nkij,nkj->nki", A, residual) / sigma
    log_f = -np.sum(z**2 / 2 + np.log(sigma * np.sqrt(2 * np.pi)), axis=2)
    by_couplings = -(z / sigma)[:, :, rows] * residual[:, :, columns]
    return log_f, np.einsum("nkij,nki->nkj", A, z / sigma), z**2 - 1, by_couplings


def _independent(
    loss: MixtureNLL, mu: Array, sigma: Array, log_dof: Array, lower: Array, upper: Array
) -> tuple[Array, ...]:
    terms = np.zeros((4, *mu.shape))
    is_student = np.array([family.has_dof for family in loss.families])
    excess_dof = np.zeros_like(mu)
    excess_dof[:, :, is_student] = np.exp(np.minimum(log_dof, 12))
    for j, family in enumerate(loss.families):
        m, s, a, b = mu[:, :, j], sigma[:, :, j], lower[:, j, None], upper[:, j, None]
        if family.has_dof:
            terms[..., j] = student_t(m, s, 2.01 + excess_dof[:, :, j], a)
        elif family.is_count:
            terms[:3, ..., j] = negative_binomial(m, s, a)
        elif family.is_periodic:
            terms[:3, ..., j] = von_mises(family, m, s, a)
        else:
            terms[:3, ..., j] = normal(family, m, s, a, b)
    log_f, by_mu, by_log_sigma, by_dof = np.where(np.isnan(lower)[:, None], 0, terms)
    return (
        log_f.sum(axis=2),
        by_mu,
        by_log_sigma,
        (by_dof * excess_dof)[:, :, is_student] * (log_dof < 12),
    )


def normal(family: Family, mu: Array, sigma: Array, lower: Array, upper: Array) -> Array:
    """A normal, perhaps truncated, at a value or over an interval."""
    z = (lower - mu) / sigma
    # (5.156), and (5.157), which early printings have wrong
    terms = np.array([-(z**2) / 2 - np.log(sigma * np.sqrt(2 * np.pi)), z / sigma, z**2 - 1])
    low, high = (-np.inf, np.inf) if family.is_clipped else family.bounds
    if (lower < upper).any():
        terms = np.where(
            lower < upper, _log_mass(mu, sigma, lower.clip(low), upper.clip(max=high)), terms
        )
    return terms - _log_mass(mu, sigma, low, high) if np.isfinite([low, high]).any() else terms


def _log_mass(mu: Array, sigma: Array, low: Array | float, high: Array | float) -> Array:
    a, b = (low - mu) / sigma, (high - mu) / sigma
    near, far = special.log_ndtr(np.where(a > 0, [-a, -b], [b, a]))
    log_mass = near + np.log(-np.expm1(far - near))
    at_a, at_b = np.exp(stats.norm.logpdf([a, b]) - log_mass)
    return np.array(
        [log_mass, (at_a - at_b) / sigma, np.nan_to_num(a) * at_a - np.nan_to_num(b) * at_b]
    )


def student_t(mu: Array, sigma: Array, nu: Array, t: Array) -> Array:
    """Student's t (PRML 2.159)."""
    z = (t - mu) / sigma
    pull = (nu + 1) * z / (nu + z**2)
    by_nu = (
        special.digamma((nu + 1) / 2)
        - special.digamma(nu / 2)
        - np.log1p(z**2 / nu)
        + (pull * z - 1) / nu
    )
    return np.array([stats.t.logpdf(t, nu, mu, sigma), pull / sigma, pull * z - 1, by_nu / 2])


def negative_binomial(log_mean: Array, sigma: Array, t: Array) -> Array:
    """A Poisson count, whose mean has a gamma distribution with the relative spread sigma."""
    mean, r = np.exp(log_mean), sigma**-2.0
    p = r / (r + mean)
    by_r = special.digamma(t + r) - special.digamma(r) + np.log(p) + (mean - t) / (r + mean)
    return np.array([stats.nbinom.logpmf(t, r, p), (t - mean) * p, -2 * r * by_r])


def von_mises(family: Family, mu: Array, sigma: Array, t: Array) -> Array:
    """The von Mises distribution (PRML 2.179), with sigma = 1 / sqrt(kappa) in radians."""
    period = family.bounds[1] - family.bounds[0]
    radians = 2 * np.pi / period
    kappa, angle = (radians * sigma) ** -2.0, radians * (t - mu)
    log_f = kappa * (np.cos(angle) - 1) - np.log(period * special.i0e(kappa))
    by_kappa = np.cos(angle) - special.i1e(kappa) / special.i0e(kappa)
    return np.array([log_f, kappa * radians * np.sin(angle), -2 * kappa * by_kappa])


def anchored_nll(loss: AnchoredNLL, y: Array, t: Array) -> tuple[Array, Array]:
    """Add the error of one Gaussian about the mixture's mean, for exact targets."""
    n, K, L = len(y), loss.n_components, loss.n_targets
    errors, deltas = mixture_nll(loss, y[:, :-L], t)
    deltas, pi = np.hstack([deltas, np.zeros((n, L))]), special.softmax(y[:, :K], axis=1)
    for j, family in enumerate(loss.families):
        target, precision = ends(t, "T")[0].reshape(n, L)[:, j], np.exp(-2 * y[:, j - L])
        centers = loss.outputs_of("means").start + j * K + np.arange(K)
        scales = K + j % loss.n_scales * K + np.arange(K)
        floor, ceiling = (np.resize(limit, L)[j] for limit in (loss.min_scale, loss.max_scale))
        excess = 1 / (np.exp(-y[:, scales]) + 1 / (ceiling - floor))
        means, by_mu, by_sigma = _means(family, y[:, centers], floor + excess, _exposure(t))
        mean = np.sum(pi * means, axis=1)
        deviance = 2 * special.kl_div(target, mean) if family.is_count else (mean - target) ** 2
        by_mean = precision * (mean - target) / (mean if family.is_count else 1)
        pull = loss.anchor * by_mean[:, None] * pi
        errors += loss.anchor * (precision * deviance / 2 + y[:, j - L])
        deltas[:, :K] += pull * (means - mean[:, None])
        deltas[:, centers] += pull * by_mu
        deltas[:, scales] += pull * by_sigma * excess * (1 - excess / (ceiling - floor))
        deltas[:, j - L] = loss.anchor * (1 - precision * deviance)
    return errors, deltas


def _means(family: Family, mu: Array, sigma: Array, exposure: Array) -> tuple[Array, Array, Array]:
    """Return the components' means, without rounding, and their derivatives by mu and sigma."""
    if family.is_count:
        return (mean := exposure * np.exp(mu)), mean, 0 * mean
    a, b = (np.clip((end - mu) / sigma, -1e3, 1e3) for end in family.support)
    if family.is_clipped:
        inside, by_sigma = special.ndtr(b) - special.ndtr(a), stats.norm.pdf(a) - stats.norm.pdf(b)
        return (
            mu + sigma * (by_sigma + a * special.ndtr(a) + b * special.ndtr(-b)),
            inside,
            by_sigma,
        )
    z, variance, skew = stats.truncnorm.stats(a, b, moments="mvs")
    return mu + sigma * z, variance, skew * variance**1.5 + 2 * z * variance


def _exposure(t: Array) -> Array:
    return np.ones((1, 1)) if (exposure := exposure_of(t)) is None else exposure[:, None]
