"""Programs as one C99 file, which needs only math.h and allocates nothing."""

import re
from collections.abc import Mapping

import numpy as np

from mixlet._checks import Array
from mixlet.export.operations import Program, Vector
from mixlet.export.text import comment_lines, numbers, wrapped

_TYPES = {"float64": "double", "float32": "float", "int64": "long", "int32": "long"}
_FORMULAS = {  # {f} ends the name of a function of floats
    "add": "{0} + {1}",
    "subtract": "{0} - {1}",
    "multiply": "{0} * {1}",
    "divide": "{0} / {1}",
    "minimum": "fmin{f}({0}, {1})",
    "maximum": "fmax{f}({0}, {1})",
    "exp": "exp{f}({0})",
    "sqrt": "sqrt{f}({0})",
    "floor": "floor{f}({0})",
    "sin": "sin{f}({0})",
    "tanh": "tanh{f}({0})",
    "sigmoid": "1 / (1 + exp{f}(-{0}))",
    "relu": "{0} < 0 ? 0 : {0}",
    "if_nan": "isnan({0}) ? {1} : {2}",
    "if_equal": "{0} == {1} ? {2} : {3}",
    "if_less": "{0} < {1} ? {2} : {3}",
    "cast": "({type}){0}",
}


def source_text(programs: Mapping[str, Program], prefix: str) -> str:
    """Return a file with a function ``prefix_name`` for each program."""
    if not isinstance(prefix, str) or not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", prefix):
        raise ValueError(f"prefix must be a C identifier, not {prefix!r}")
    constants: dict[tuple[str, bytes], tuple[str, Array]] = {}
    functions = [
        _Function(program, constants).text(f"{prefix}_{name}") for name, program in programs.items()
    ]
    tables = [
        f"static const {_TYPES[array.dtype.name]} {name}[{array.size}] = "
        f"{{\n{wrapped(numbers(array, 'f'))}\n}};\n"
        for name, array in constants.values()
    ]
    head = "// Written by mixlet. The functions are at the end; link with -lm.\n#include <math.h>\n"
    return "\n".join([head, *tables, *functions])


class _Function:
    """Writes one loop for each operation."""

    def __init__(
        self, program: Program, constants: dict[tuple[str, bytes], tuple[str, Array]]
    ) -> None:
        self.program, self.constants, self.variables = program, constants, program.variables()

    def text(self, name: str) -> str:
        outputs = self.program.outputs
        _, *computed = self.variables
        # The widest vector that a variable holds comes last, and sets its size.
        widest = {self._name(v): v for v in sorted(computed, key=lambda vector: vector.width)}
        body = [f"{_TYPES[v.dtype.name]} {variable}[{v.width}];" for variable, v in widest.items()]
        body += [statement for vector in computed for statement in self._statements(vector)]
        arguments = [f"const double x[{self.program.n_inputs}]"]
        notes = comment_lines(self.program)
        for output, (vector, shape) in outputs.items():
            body.append(_loop(vector.width, f"{output}[i] = {self._name(vector)}[i];"))
            arguments.append(f"double {output}[{vector.width}]")
            notes += [f"{output}: shape {shape}"] if shape[1:] else []

        signature = f"void {name}({', '.join(arguments)})"
        head = [*(f"// {note}" for note in notes), f"{signature};", "", f"{signature} {{"]
        return "\n".join([*head, *(f"  {line}" for line in body), "}\n"])

    def _name(self, operand: Vector | Array) -> str:
        if isinstance(operand, Vector):
            return "x" if operand.operation == "input" else f"v{self.variables[operand]}"
        key = operand.dtype.name, operand.tobytes()
        return self.constants.setdefault(key, (f"c{len(self.constants)}", operand))[0]

    def _element(self, operand: Vector | Array) -> str:
        if isinstance(operand, Vector) or operand.ndim:
            return f"{self._name(operand)}[i]"
        return numbers(operand, "f")[0]

    def _statements(self, vector: Vector) -> list[str]:
        out, width, operands = self._name(vector), vector.width, vector.operands
        kind, f = _TYPES[vector.dtype.name], "f" if vector.dtype == np.float32 else ""
        x = self._name(operands[0])
        if vector.operation == "take":
            return [_loop(width, f"{out}[i] = {x}[{self._element(operands[1])}];")]
        if vector.operation == "lookup":
            return [_loop(width, f"{out}[i] = {self._name(operands[1])}[(long){x}[i]];")]
        if vector.operation == "join":
            starts = np.cumsum([0, *(part.width for part in operands)])
            return [
                _loop(p.width, f"{out}[{s} + i] = {self._element(p)};")
                for p, s in zip(operands, starts, strict=False)
            ]
        if vector.operation == "dense":
            n, weights, biases = operands[0].width, self._name(operands[1]), self._name(operands[2])
            return [
                _loop(width, "{"),
                f"  {kind} sum = {biases}[i];",
                f"  for (long j = 0; j < {n}; ++j) sum += {weights}[i * {n} + j] * {x}[j];",
                f"  {out}[i] = sum;",
                "}",
            ]
        if vector.operation == "softmax":
            return [
                "{",
                f"  {kind} top = {x}[0], sum = 0;",
                "  " + _loop(width, f"top = fmax{f}(top, {x}[i]);"),
                "  " + _loop(width, f"sum += {out}[i] = exp{f}({x}[i] - top);"),
                "  " + _loop(width, f"{out}[i] /= sum;"),
                "}",
            ]
        formula = _FORMULAS[vector.operation].format(*map(self._element, operands), f=f, type=kind)
        return [_loop(width, f"{out}[i] = {formula};")]


def _loop(count: int, statement: str) -> str:
    return f"for (long i = 0; i < {count}; ++i) {statement}"
