"""Prediction, one row and many, against onnxruntime, PyTorch and JAX."""

from importlib.util import find_spec
from typing import Any

import numpy as np

import mixlet as mx
import peers
from cases import STANDARD, Case
from timing import Table, best_times, fastest

peers.needs("jax")
import jax  # noqa: E402

if peers.HAS_TORCH:
    import torch
if HAS_ONNX := find_spec("onnxruntime") is not None:
    import onnx
    import onnxruntime

HIDDEN = 64, 64


def bare_onnx(case: Case, layers: peers.Layers) -> onnxruntime.InferenceSession:
    """Return the network in float32 from end to end, with no casts around it."""
    helper, nodes, constants, name = onnx.helper, [], [], "X"
    for i, (W, b) in enumerate(layers):
        if i:
            nodes.append(helper.make_node("Tanh", [name], [name := f"z{i}"]))
        constants += [
            onnx.numpy_helper.from_array(W, f"W{i}"),
            onnx.numpy_helper.from_array(b, f"b{i}"),
        ]
        nodes.append(
            helper.make_node("Gemm", [name, f"W{i}", f"b{i}"], [name := f"a{i}"], transB=1)
        )
    ends = [
        [helper.make_tensor_value_info(end, onnx.TensorProto.FLOAT, [None, None])]
        for end in ("X", name)
    ]
    graph = helper.make_graph(nodes, "network", *ends, constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    return onnxruntime.InferenceSession(model.SerializeToString())


def measure_forward(case: Case, n_rows: int) -> dict[str, float]:
    net, X, _ = case.build("float32")
    X, layers = X[:n_rows], peers.split(case, net.weights)

    def jax_call(axis: int) -> Any:
        function = jax.jit(lambda layers, X: peers.outputs(peers.JAX, case, layers, X, axis))
        arguments = jax.device_put((layers, X if axis else X.T))
        return lambda: function(*arguments).block_until_ready()

    calls = {}
    if HAS_ONNX:
        session = bare_onnx(case, layers)
        np.testing.assert_allclose(session.run(None, {"X": X})[0], net.forward(X), atol=1e-4)
        calls["onnxruntime"] = lambda: session.run(None, {"X": X})
    if peers.HAS_TORCH:
        tensors, rows = jax.tree.map(torch.tensor, (layers, X))
        calls["PyTorch"] = lambda: peers.outputs(peers.TORCH, case, tensors, rows, 1)
    calls["JAX jit"] = fastest([jax_call(0), jax_call(1)])
    return best_times(calls | {"mixlet": lambda: net.forward(X)}, seconds=0.3)


def torch_ensemble(model: mx.MDNRegressor, X: np.ndarray) -> Any:
    """Return a call that gives the mixture's weights, scales and means.

    It starts from each member's finished inputs, and measures no distance, so it does less.
    """
    members, head = [], model.model_.head
    for member in model.members_:
        net, inputs = member.network, mx.RowView(X, None, member.features).inputs()
        case = Case(0, net.n_inputs, HIDDEN, net.loss, "silu")
        layers = jax.tree.map(torch.tensor, peers.split(case, net.weights))
        members.append((case, torch.tensor(inputs).float(), layers, member.weight))

    @torch.inference_mode()
    def predict() -> Any:
        parts = []
        for case, inputs, layers, weight in members:
            logits, logs, means = peers.outputs(peers.TORCH, case, layers, inputs, 1).chunk(3, 1)
            scales = case.loss.min_scale + 1 / ((-logs).exp() + 1 / case.loss.max_scale)
            parts.append((weight * logits.softmax(1), scales, means))
        weights, scales, means = (torch.cat(part, 1).double() for part in zip(*parts, strict=True))
        means += head.tilts[0] * scales
        return weights, scales * head.scale[0], means * head.scale[0] + head.center[0]

    return predict


if __name__ == "__main__":
    table = Table("Network.forward, float32")
    for name in "tiny", "medium", "large":
        table.add(f"{name}, one row", measure_forward(STANDARD[name], 1))
    for name in "small", "medium", "large":
        table.add(f"{name}, all rows", measure_forward(STANDARD[name], STANDARD[name].n_rows))

    peers.needs("torch")
    X = np.random.default_rng(0).standard_normal((22_000, 8), dtype=np.float32)
    y = (
        np.sin(2 * X[:, 0]) * X[:, 1]
        + np.sign(X[:, 2])
        + 0.2 * np.random.default_rng(1).normal(size=len(X))
    )
    model = mx.MDNRegressor(hidden=HIDDEN, solver="adam", n_members=10, random_state=0)
    means = model.fit(X[:2000], y[:2000]).predict_dist(X[:9]).means
    np.testing.assert_allclose(torch_ensemble(model, X[:9])()[2], means, atol=1e-4)
    table = Table(f"predict_dist, {len(model.members_)} members")
    for rows in X[:1], X[2000:]:
        calls = {
            "PyTorch": torch_ensemble(model, rows),
            "mixlet": lambda rows=rows: model.predict_dist(rows),
        }
        table.add(f"{len(rows):,} row(s)", best_times(calls))
