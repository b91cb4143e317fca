"""Published numbers, from articles on PRML chapter 5 by take-pwave and by shuyo."""

import numpy as np
import pytest

import mixlet as mx
from helpers import inverse_problem


@pytest.mark.parametrize(
    "evaluate", [mx.Network.error_and_gradient, mx.reference.error_and_gradient]
)
def test_mixture_gradient(evaluate):
    net = mx.Network.mlp(1, [1], mx.losses.MixtureNLL(1))
    net.weights = [
        *(-1.14339938022, 0.626829670558, 0.147625024973, 0.269208141326),
        *(-0.126939642185, -0.0395784292044, 0.0589154048316, 0.0677724926114),
    ]
    error, gradient = evaluate(net, [0.0], [1.0])
    assert error == pytest.approx(1.4240980867672688, abs=1e-10)
    expected = [
        -0.024679341566,
        0,
        0,
        0,
        -0.199641572236,
        0.162818802495,
        -1.20402804974,
        0.981951820123,
    ]
    np.testing.assert_allclose(gradient, expected, rtol=0, atol=1e-10)
    assert mx.check_gradient(net, [0.0], [1.0]).max_error < 1e-9


def test_network_that_is_not_layered():
    weights = {
        ("x1", "z1"): -1.09452152850896,
        ("x2", "z1"): -0.164124254873188,
        ("x2", "z2"): 0.174092041861453,
        ("z1", "z2"): -0.163732466505426,
        ("x1", "z3"): -0.823260928657359,
        ("z1", "z3"): -0.743349301302604,
        ("x1", "y1"): 0.741514177328782,
        ("z3", "y1"): 1.30098908005562,
        ("z2", "y2"): -0.560284110426476,
        ("z3", "y2"): -0.360757120405139,
    }
    g = mx.Graph()
    g.inputs("x1", "x2"), g.units("z1", "z2", "z3"), g.outputs("y1", "y2")
    for link in reversed(weights):
        g.link(*link)
    net = mx.Network(g)
    for link, weight in weights.items():
        net[link] = weight
    assert list(net.weights) == list(weights.values())
    np.testing.assert_allclose(
        net.forward([[1, 2]]), [[0.533149306592727, -0.198458406447339]], atol=1e-12
    )


def test_curve_fitting():
    x = np.linspace(0, 1, 10).round(6)
    t = [
        0.349486,
        0.830839,
        1.007332,
        0.971507,
        0.133066,
        0.166823,
        -0.848307,
        -0.445686,
        -0.563567,
        0.261502,
    ]
    net = mx.Network.mlp(1, [4])
    net.weights = [
        *(2.545193412289, -5.31010443290274, 3.47733946208869, -3.13481519530539),
        *(0.401839456737652, 2.84592543698541, -1.00660409988017, 1.03309548242672),
        *(
            0.107151296381274,
            1.54193033910729,
            -2.11515890793226,
            2.25018511144192,
            0.119938514493498,
        ),
    ]
    assert net.error(x, t) == pytest.approx(0.23821449213435447, abs=1e-10)


def test_inverse_problem_reaches_the_published_error():
    errors = []
    for seed in range(40):
        t, x = inverse_problem(seed)
        inputs, targets = (t - t.mean()) / t.std(), (x - x.mean()) / x.std()
        net = mx.Network.mlp(1, [5], mx.losses.MixtureNLL(3), random_state=seed)
        mx.init.kmeans(net, targets, random_state=seed)
        errors.append(mx.train(net, inputs, targets, max_iter=330).error + 200 * np.log(x.std()))
    assert np.median(errors) <= -228
    assert np.mean(np.array(errors) <= -212.66) >= 0.8
