import shutil
import subprocess

import numpy as np
import pytest

import mixlet as mx
from helpers import AWKWARD_NAMES, LOSSES, assert_close, random_data, random_network


def awkward_network():
    g = mx.Graph()
    inputs, hidden = g.inputs(*AWKWARD_NAMES[:5]), g.units(*AWKWARD_NAMES[5:-2])
    g.link(inputs, hidden)
    g.link(hidden, g.outputs(*AWKWARD_NAMES[-2:]))
    return mx.Network(g, random_state=0)


NETWORKS = {
    **{f"random {seed}": random_network(seed, LOSSES[seed]) for seed in range(4)},
    "awkward names": awkward_network(),
    "long sums": mx.Network.mlp(1, [250, 8], random_state=0),
}
each_network = pytest.mark.parametrize("net", NETWORKS.values(), ids=NETWORKS)


@each_network
def test_python_runs_as_printed(net):
    X, _ = random_data(0, net, 3)
    namespace = {}
    exec(net.dump("python").encode(), namespace)
    outputs = np.broadcast_arrays(X[:, 0], *namespace["forward"](*X.T))[1:]
    assert_close(np.column_stack(outputs), net.forward(X), 1e-12)


@pytest.mark.skipif(not shutil.which("Rscript"), reason="Rscript is not installed")
@each_network
def test_r_runs_as_printed(net, tmp_path):
    X, _ = random_data(0, net, 1)
    call = f"cat(sprintf('%.17g', unlist(forward({', '.join(map(repr, X[0].tolist()))}))))"
    (tmp_path / "net.R").write_text(net.dump("r") + call)
    printed = subprocess.check_output(["Rscript", tmp_path / "net.R"], text=True)
    assert_close(np.array(printed.split(), dtype=float), net.forward(X)[0], 1e-12)
