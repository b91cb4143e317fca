"""Programs as one ONNX model, with a dynamic batch axis."""

import json
from collections.abc import Iterable
from typing import Any

import numpy as np

from mixlet._checks import Array
from mixlet.config import __version__
from mixlet.export.operations import Program, Vector

try:
    from onnx import ModelProto, TensorProto, helper, numpy_helper
except ImportError as error:
    raise ImportError("to_onnx needs the onnx package: pip install onnx") from error

_OPSET, _IR_VERSION = 17, 8
_SAME = {
    "add": "Add",
    "subtract": "Sub",
    "multiply": "Mul",
    "divide": "Div",
    "minimum": "Min",
    "maximum": "Max",
    **{
        name: name.title()
        for name in ("exp", "sqrt", "floor", "sin", "tanh", "sigmoid", "relu", "softmax")
    },
}


def model(programs: Iterable[Program]) -> ModelProto:
    """Return a model with the float64 input "X", and the outputs of all the programs."""
    programs = list(programs)
    merged = Program(
        programs[0].n_inputs,
        {name: output for program in programs for name, output in program.outputs.items()},
        {key: note for program in programs for key, note in program.notes.items()},
    )
    graph = _Graph()
    for vector in merged.operations():
        graph.names[vector] = graph.translate(vector)
    outputs = []
    for name, (vector, shape) in merged.outputs.items():
        sizes = graph.name_of(np.array([-1, *shape], dtype=np.int64))
        graph.nodes.append(helper.make_node("Reshape", [graph.names[vector], sizes], [name]))
        outputs.append(helper.make_tensor_value_info(name, TensorProto.DOUBLE, ["n", *shape]))
    inputs = [helper.make_tensor_value_info("X", TensorProto.DOUBLE, ["n", merged.n_inputs])]
    result = helper.make_model(
        helper.make_graph(graph.nodes, "mixlet", inputs, outputs, list(graph.constants.values())),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="mixlet",
        producer_version=__version__,
    )
    helper.set_model_props(result, {key: json.dumps(note) for key, note in merged.notes.items()})
    return result


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: dict[Any, TensorProto] = {}
        self.names: dict[Vector, str] = {}

    def name_of(self, operand: Vector | Array) -> str:
        if isinstance(operand, Vector):
            return self.names[operand]
        if (key := (operand.dtype.name, operand.shape, operand.tobytes())) not in self.constants:
            self.constants[key] = numpy_helper.from_array(operand, f"c{len(self.constants)}")
        return self.constants[key].name

    def node(self, kind: str, *inputs: str, **attributes: Any) -> str:
        name = f"v{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], name, **attributes))
        return name

    def translate(self, vector: Vector) -> str:
        operands = [self.name_of(operand) for operand in vector.operands]
        match vector.operation:
            case "input":
                return "X"
            case "cast":
                return self.node(
                    "Cast", *operands, to=helper.np_dtype_to_tensor_dtype(vector.dtype)
                )
            case "take":
                return self.node("Gather", *operands, axis=1)
            case "join":
                return self.node("Concat", *operands, axis=1)
            case "dense":
                return self.node("Gemm", *operands, transB=1)
            case "if_nan":  # only NaN differs from itself; IsNaN on doubles is newer than Equal
                x, if_nan, otherwise = operands
                return self.node("Where", self.node("Equal", x, x), otherwise, if_nan)
            case "if_equal" | "if_less":
                test = self.node(vector.operation.removeprefix("if_").title(), *operands[:2])
                return self.node("Where", test, *operands[2:])
            case "lookup":
                places = self.node("Cast", operands[0], to=TensorProto.INT64)
                return self.node("Gather", operands[1], places)
        return self.node(_SAME[vector.operation], *operands)
