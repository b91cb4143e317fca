import copy
import pickle

import numpy as np
import pytest

import mixlet as mx
from helpers import LOSSES, random_data, random_network


@pytest.fixture
def g():
    graph = mx.Graph()
    graph.inputs("x"), graph.units("a", "b"), graph.outputs("y")
    graph.link("x", "a")
    graph.link("a", "b")
    graph.link("b", "y")
    return graph


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda g: g.link("b", "a"), "cycle: 'a' -> 'b' -> 'a'"),
        (lambda g: g.link("y", "a"), "cycle: 'a' -> 'b' -> 'y' -> 'a'"),
        (lambda g: g.link("a", "a"), "cycle: 'a' -> 'a'"),
        (lambda g: g.units("c", "a"), "already a unit named 'a'"),
        (lambda g: g.units("c", "c"), "already a unit named 'c'"),
        (lambda g: g.link("a", "b"), "from 'a' to 'b' is repeated"),
        (lambda g: g.link(["x", "x"], "y"), "from 'x' to 'y' is repeated"),
        (lambda g: g.link("x", ["y", "y"]), "from 'x' to 'y' is repeated"),
        (lambda g: g.link("a", "x"), "'a'.* into 'x', which is an input"),
        (lambda g: g.link("a", g.bias), "into 'bias'"),
        (lambda g: g.link(mx.Graph().inputs("x"), "y"), "'x' belongs to another graph"),
        (lambda g: g.link("w", "y"), "no unit named 'w'"),
        (lambda g: g.outputs("lonely"), "nothing feeds 'lonely'"),
        (lambda g: g.units("c", activation="tan"), "activation must be one of .*'tan'"),
    ],
)
def test_malformed_graphs_name_the_units(g, mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake(g)
        mx.Network(g)


def test_a_refused_link_leaves_the_graph_unchanged(g):
    with pytest.raises(ValueError, match="repeated"):
        g.link("x", ["y", "a"])
    assert mx.Network(g).n_weights == 3


def test_outputs_must_suit_the_loss(g):
    with pytest.raises(ValueError, match="needs 9 outputs, but the graph has 1"):
        mx.Network(g, mx.losses.MixtureNLL(3))
    g.link("b", g.outputs("p", activation="sigmoid"))
    with pytest.raises(ValueError, match="'p' has a sigmoid activation"):
        mx.Network(g, mx.losses.BinaryCrossEntropy(2))


@pytest.mark.parametrize(
    ("hidden", "limit"), [([90_000, 90_000], "50,000,000"), ([10**6], "200,000")]
)
def test_a_huge_network_is_refused_with_the_limit(hidden, limit):
    with pytest.raises(ValueError, match=f"the limit is {limit}"):
        mx.Network.mlp(1, hidden)


def test_a_long_chain_and_a_wide_sparse_graph_work():
    g = mx.Graph()
    inputs = g.inputs(*(f"x{i}" for i in range(5000)))
    wide = g.units(*(f"z{i}" for i in range(5000)), activation="identity")
    chain = [*g.outputs("y"), *g.units(*(f"c{i}" for i in range(3000)), activation="identity")]
    for source, target in [*zip(inputs, wide, strict=True), *zip(chain[1:], chain, strict=False)]:
        g.link(source, target)
    g.link(wide, chain[-1])
    net = mx.Network(g)
    net.weights = np.ones(net.n_weights)
    assert net.predict(np.ones((1, 5000))) == [5000]


def test_flat_order_of_the_mixture_network():
    net = mx.Network.mlp(1, [5], mx.losses.MixtureNLL(3))
    net.weights = np.arange(64)
    assert [net["bias", f"y{k}"] for k in range(1, 10)] == list(range(10, 64, 6))
    assert (net["bias", "z2"], net["x1", "z2"], net["z3", "y1"]) == (2, 3, 13)


def test_weights_are_a_checked_read_only_copy(g):
    net = mx.Network(g, dtype="float32")
    before = net.weights
    with pytest.raises(ValueError, match="read-only"):
        before[0] = 1
    for bad, message in ([1, 2], "shape"), ([1, np.nan, 2], "finite"), ([1, 1e60, 2], "dtype"):
        with pytest.raises(ValueError, match=message):
            net.weights = bad
    with pytest.raises(KeyError, match="no link from 'x' to 'y'"):
        net["x", "y"]
    output = net.predict([0.1])
    net["x", "a"] = 7
    assert net.predict([0.1]) != output
    assert list(net.weights) == [7, *before[1:]]
    assert before[0] != 7


def test_first_weights_scale_with_fan_in_and_leave_the_global_generator_alone():
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    net = mx.Network.mlp(399, [50], random_state=0)
    assert net.weights[:20_000].std() == pytest.approx(5 / 3 / 20, rel=0.03)
    assert (net.weights == mx.Network.mlp(399, [50], random_state=0).weights).all()
    assert (net.weights != mx.Network.mlp(399, [50]).weights).all()
    assert (np.random.get_state()[1] == state).all()  # noqa: NPY002


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda net: pickle.loads(pickle.dumps(net))]
)
def test_copies_are_equal_and_independent(clone):
    net = random_network(0, LOSSES[5], "float32")
    X, T = random_data(0, net, 10)
    other, error = clone(net), net.error(X, T)
    assert other.error(X, T) == error
    other[other.topology.link(0)] = 9
    assert net.error(X, T) == error
