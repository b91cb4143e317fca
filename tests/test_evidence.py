import numpy as np
import pytest
from scipy import special, stats
from sklearn.linear_model import BayesianRidge

import mixlet as mx
from helpers import inverse_problem


def linear_data(n_rows=40):
    random = np.random.default_rng(0)
    X = random.normal(size=(n_rows, 5))
    return X, X @ [1, -0.5, 0.2, 0, 0.3] + 2 + random.normal(0, 0.7, n_rows)


def test_a_linear_network_is_bayesian_linear_regression():
    X, t = linear_data()
    net = mx.Network.mlp(5, [], random_state=0)
    result = mx.train(net, X, t, weight_decay="evidence")
    posterior, design = result.posterior, np.column_stack([np.ones(40), X])
    assert result.stop_reason == "converged"

    def log_evidence(alpha_factor=1.0, noise_factor=1.0):
        precisions = posterior.precisions * [1, *[alpha_factor] * 5]
        covariance = design / precisions @ design.T + (
            noise_factor * posterior.noise
        ) ** 2 * np.eye(40)
        return stats.multivariate_normal(cov=covariance).logpdf(t)

    assert posterior.log_evidence == pytest.approx(log_evidence(), abs=1e-9)
    for factor in 0.9999, 1.0001:
        assert (
            max(log_evidence(alpha_factor=factor), log_evidence(noise_factor=factor))
            < log_evidence()
        )

    curvature = design.T @ design / posterior.noise**2
    covariance = np.linalg.inv(curvature + np.diag(posterior.precisions))
    np.testing.assert_allclose(
        net.weights, covariance @ design.T @ t / posterior.noise**2, atol=1e-7
    )
    assert posterior.n_effective == pytest.approx(np.trace(covariance @ curvature))
    variances = np.einsum("ni,ij,nj->n", design, covariance, design)
    np.testing.assert_allclose(posterior.std(X, noise=False), np.sqrt(variances))
    np.testing.assert_allclose(posterior.predict_dist(X).var(), variances + posterior.noise**2)
    np.testing.assert_allclose(posterior.relevance, abs(net.weights[1:]))


def test_penalty_and_noise_match_scikit_learn():
    X, t = linear_data()
    g = mx.Graph()
    g.link(g.inputs(*"abcde"), g.outputs("y"))
    posterior = mx.train(mx.Network(g, random_state=0), X, t, weight_decay="evidence").posterior
    ridge = BayesianRidge(
        fit_intercept=False, tol=1e-12, alpha_1=0, alpha_2=0, lambda_1=0, lambda_2=0
    ).fit(X, t)
    assert posterior.penalties == {("inputs", "outputs"): pytest.approx(ridge.lambda_, rel=1e-5)}
    np.testing.assert_allclose(posterior.std(X), ridge.predict(X, return_std=True)[1], rtol=1e-5)


def test_weights_count_as_dropped_and_repeated_rows():
    X, t = linear_data(30)
    counts = np.tile([0, 1, 3], 10)
    weighted = mx.train(mx.Network.mlp(5, []), X, t, sample_weight=counts, weight_decay="evidence")
    repeated = mx.train(
        mx.Network.mlp(5, []), X.repeat(counts, 0), t.repeat(counts), weight_decay="evidence"
    )
    assert weighted.posterior.log_evidence == pytest.approx(repeated.posterior.log_evidence)


def test_thirty_rows_and_thirty_hidden_units_give_a_smooth_fit():
    x, grid, errors = np.linspace(0, 1, 30), np.linspace(0, 1, 200), []
    for seed in range(20):
        t = np.sin(2 * np.pi * x) + np.random.default_rng(seed).normal(0, 0.3, 30)
        net = mx.Network.mlp(1, [30], random_state=seed)
        mx.train(net, x, t, weight_decay="evidence")
        errors.append(np.sqrt(np.mean((net.predict(grid) - np.sin(2 * np.pi * grid)) ** 2)))
    assert np.median(errors) <= 0.17
    assert max(errors) <= 0.35


@pytest.mark.parametrize("weight_decay", ["evidence", mx.Evidence(per="input")], ids=str)
def test_relevance_ranks_the_real_inputs_first(weight_decay):
    n_right = 0
    for seed in range(20):
        random = np.random.default_rng(seed)
        X = random.normal(size=(300, 10))
        t = np.sin(2 * X[:, 0]) + 0.5 * X[:, 1] + random.normal(0, 0.3, 300)
        result = mx.train(
            mx.Network.mlp(10, [8], random_state=seed), X, t, weight_decay=weight_decay
        )
        n_right += set(np.argsort(result.posterior.relevance)[-2:]) == {0, 1}
    assert n_right >= 19


@pytest.mark.parametrize(
    "loss", [mx.losses.BinaryCrossEntropy(), mx.losses.SoftmaxCrossEntropy(2)], ids=str
)
def test_moderated_probabilities_are_the_average_over_the_posterior(loss):
    random = np.random.default_rng(0)
    x = random.normal(size=40)
    net = mx.Network.mlp(1, [], loss, random_state=0)
    posterior = mx.train(
        net, x, random.uniform(size=40) < special.expit(2 * x), weight_decay="evidence"
    ).posterior
    grid, draws = np.linspace(-4, 4, 9), []
    plain = net.predict(grid)
    for step in random.normal(size=(4000, net.n_weights)) @ posterior.root:
        net.weights = posterior.network.weights + step
        draws.append(net.predict(grid))
    np.testing.assert_allclose(posterior.predict(grid), np.mean(draws, axis=0), atol=0.015)
    assert (abs(posterior.predict(grid) - 0.5) < abs(plain - 0.5)).all()


def test_the_evidence_prefers_three_components_for_three_branches():
    t, x = inverse_problem(0)
    X, T, log_evidence = (t - t.mean()) / t.std(), (x - x.mean()) / x.std(), []
    for K in 1, 3:
        net = mx.Network.mlp(
            1, [5], mx.losses.MixtureNLL(K, min_scale=0.01), dtype="float32", random_state=0
        )
        mx.init.kmeans(net, T, random_state=0)
        log_evidence.append(mx.train(net, X, T, weight_decay="evidence").posterior.log_evidence)
    assert log_evidence[1] > log_evidence[0] + 20


@pytest.mark.parametrize("targets", [lambda x: 2 * x, np.zeros_like, lambda x: 1e6 * x + 1e9])
def test_noise_free_targets(targets):
    x = np.linspace(-1, 1, 20)
    net = mx.Network.mlp(1, [], random_state=0)
    posterior = mx.train(net, x, targets(x), weight_decay="evidence").posterior
    np.testing.assert_allclose(net.predict(x), targets(x), rtol=1e-6, atol=1e-6)
    assert np.isfinite([posterior.log_evidence, *posterior.std(x)]).all()


def test_callbacks_count_across_updates():
    seen = []
    result = mx.train(
        mx.Network.mlp(5, [3], random_state=0),
        *linear_data(),
        weight_decay=mx.Evidence(update_every=4),
        callback=lambda progress: seen.append(progress.iteration) or progress.iteration == 10,
    )
    assert seen == list(result.history["iteration"]) == list(range(1, 11))
    assert result.stop_reason == "callback"


def test_penalties_by_group():
    net = mx.Network.mlp(2, [3], skip=True)
    sizes = {group: len(members) for group, members in mx.weight_groups(net).items()}
    assert sizes == {("inputs", "layer 1"): 6, ("inputs", "outputs"): 2, ("layer 1", "outputs"): 3}

    X, t = linear_data()
    net, design = mx.Network.mlp(5, []), np.column_stack([np.ones(40), X])
    mx.train(net, X, t, weight_decay={("inputs", "outputs"): 1, ("x2", "outputs"): 50})
    expected = np.linalg.solve(design.T @ design + np.diag([0, 1, 51, 1, 1, 1]), design.T @ t)
    np.testing.assert_allclose(net.weights, expected, atol=1e-7)
    with pytest.raises(ValueError, match="no group 'hidden'"):
        mx.train(net, X, t, weight_decay={"hidden": 1})
