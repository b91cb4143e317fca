"""Random problems, and fresh interpreters."""

import os
import subprocess
import sys
import textwrap

import numpy as np

import mixlet as mx
from mixlet.network.topology import ACTIVATIONS

LOSSES = [
    mx.losses.SquaredError(2),
    mx.losses.BinaryCrossEntropy(3),
    mx.losses.SoftmaxCrossEntropy(4),
    mx.losses.MixtureNLL(1),
    mx.losses.MixtureNLL(3),
    mx.losses.MixtureNLL(2, 3, min_scale=0.2),
    mx.losses.MixtureNLL(2, 2, "diag"),
    mx.losses.MixtureNLL(2, 3, "full", min_scale=(0.1, 0, 0.3)),
    mx.losses.MixtureNLL(2, family="student_t"),
    mx.losses.MixtureNLL(2, family=mx.families.VonMises(-1, 2), min_scale=0.05),
    mx.losses.MixtureNLL(2, 2, "full", family="lognormal", max_scale=2),
    mx.losses.MixtureNLL(
        2, 3, "diag", family=[mx.families.Normal(0, 1), "student_t", mx.families.Normal(0)]
    ),
]

AWKWARD_NAMES = ["a b", 'say "hi"', "it's", "two\nlines", "*/", "$x^$", "速度", "lambda", "TRUE"]
AWKWARD_NAMES += ["np", "tanh", "unit1", "", "1st", "coding: utf-7", "x\\", "??/", "double"]


def random_network(seed, loss, dtype="float64", activations=ACTIVATIONS):
    """A graph with skip links, sparse links and missing biases, made in no particular order."""
    random = np.random.default_rng(seed)
    kinds = ["hidden"] * random.integers(0, 25) + ["output"] * loss.n_outputs
    kinds = ["input"] * random.integers(1, 12) + list(random.permutation(kinds))
    g, units = mx.Graph(), {}
    for i in random.permutation(len(kinds)):
        activation = str(random.choice(activations))
        if kinds[i] == "input":
            (units[i],) = g.inputs(f"u{i}")
        elif kinds[i] == "hidden":
            (units[i],) = g.units(f"u{i}", activation=activation)
        else:
            (units[i],) = g.outputs(
                f"u{i}", activation="identity" if loss.takes_raw_scores else activation
            )
    density = random.choice([0.1, 0.4, 1.0])
    for i in range(kinds.count("input"), len(kinds)):
        candidates = [g.bias, *(units[j] for j in range(i))]
        chosen = [unit for unit in candidates if random.uniform() < density]
        g.link(chosen or candidates[random.integers(len(candidates))], units[i])
    return mx.Network(g, loss, dtype=dtype, random_state=seed)


def random_data(seed, net, n_rows):
    random = np.random.default_rng(seed + 1)
    X = random.normal(size=(n_rows, net.n_inputs))
    if isinstance(net.loss, mx.losses.SoftmaxCrossEntropy):
        return X, random.integers(net.loss.n_classes, size=n_rows)
    return X, random.uniform(size=(n_rows, net.loss.target_width))


def inverse_problem(seed, n_rows=200):
    """The inputs and targets of PRML figure 5.19, right."""
    random = np.random.default_rng(seed)
    x = random.uniform(0, 1, n_rows)
    return x + 0.3 * np.sin(2 * np.pi * x) + random.uniform(-0.1, 0.1, n_rows), x


def assert_close(actual, expected, tolerance):
    """Compare relative to the largest entry."""
    assert np.shape(actual) == np.shape(expected)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * np.abs(expected).max())


def run_python(code, **environment):
    result = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout
