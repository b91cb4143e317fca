"""Prediction, one row and many, against onnxruntime, PyTorch and JAX."""

from typing import Any

import jax
import numpy as np
import onnx
import onnxruntime
import torch

import mixlet as mx
import peers
from cases import STANDARD, Case
from timing import Table, best_times, fastest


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
    session, tensors = bare_onnx(case, layers), jax.tree.map(torch.tensor, layers)
    rows = torch.tensor(X)

    def jax_call(axis: int) -> Any:
        function = jax.jit(lambda layers, X: peers.outputs(peers.JAX, case, layers, X, axis))
        arguments = jax.device_put((layers, X if axis else X.T))
        return lambda: function(*arguments).block_until_ready()

    np.testing.assert_allclose(session.run(None, {"X": X})[0], net.forward(X), atol=1e-4)
    return best_times(
        {
            "onnxruntime": lambda: session.run(None, {"X": X}),
            "PyTorch": lambda: peers.outputs(peers.TORCH, case, tensors, rows, 1),
            "JAX jit": fastest([jax_call(0), jax_call(1)]),
            "mixlet": lambda: net.forward(X),
        },
        seconds=0.3,
    )


def torch_ensemble(model: mx.MDNRegressor) -> Any:
    """Return a function from raw rows to the mixture's weights, scales and means."""
    members, fitted = [], model.model_
    for member in model.members_:
        net = member.network
        hidden = np.bincount(np.delete(net.topology.depths, net.topology.outputs))[1:]
        case = Case(0, net.n_inputs, tuple(hidden), net.loss, "silu")
        column, *recipe = torch.tensor(member.features.T[:6].copy())
        members.append(
            (
                case,
                column.long(),
                recipe,
                jax.tree.map(torch.tensor, peers.split(case, net.weights)),
                member.weight,
            )
        )

    @torch.inference_mode()
    def predict(X: np.ndarray) -> Any:
        rows, parts = torch.from_numpy(X), []
        for case, column, (center, factor, low, high, _), layers, weight in members:
            inputs = torch.clamp((rows[:, column] - center) * factor, low, high).float()
            logits, log_scales, means = peers.outputs(peers.TORCH, case, layers, inputs, 1).chunk(
                3, 1
            )
            parts.append(
                (weight * logits.softmax(1), case.loss.min_scale + log_scales.exp(), means)
            )
        weights, scales, means = (torch.cat(part, 1).double() for part in zip(*parts, strict=True))
        return weights, scales * fitted.scale[0], means * fitted.scale[0] + fitted.center[0]

    return predict


if __name__ == "__main__":
    table = Table("Network.forward, float32")
    for name in "tiny", "medium", "large":
        table.add(f"{name}, one row", measure_forward(STANDARD[name], 1))
    for name in "small", "medium", "large":
        table.add(f"{name}, all rows", measure_forward(STANDARD[name], STANDARD[name].n_rows))

    X = np.random.default_rng(0).normal(size=(22_000, 8))
    y = (
        np.sin(2 * X[:, 0]) * X[:, 1]
        + np.sign(X[:, 2])
        + 0.2 * np.random.default_rng(1).normal(size=len(X))
    )
    model = mx.MDNRegressor(random_state=0).fit(X[:2000], y[:2000])
    theirs = torch_ensemble(model)
    np.testing.assert_allclose(theirs(X[:9])[2], model.predict_dist(X[:9]).means, atol=1e-4)
    table = Table(f"predict_dist, {len(model.members_)} members")
    for rows in X[:1], X[2000:]:
        calls = {
            "PyTorch": lambda rows=rows: theirs(rows),
            "mixlet": lambda rows=rows: model.predict_dist(rows),
        }
        table.add(f"{len(rows):,} row(s)", best_times(calls))
