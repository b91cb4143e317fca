"""Programs as one C99 file, which needs only math.h and allocates nothing."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from mixlet._checks import Array
from mixlet.export.operations import Program, Vector
from mixlet.export.queries import N_HALVINGS, Queries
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
    "log": "log{f}({0})",
    "betainc": "incomplete_beta({0}, {1}, {2})",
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
_HEAD = """// Written by mixlet. The functions are at the end; link with -lm.
#include <math.h>

#if defined(_M_FP_FAST) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "A gap is NaN, which -ffast-math and -ffinite-math-only assume away; compile without them"
#endif
"""
_INCOMPLETE_BETA = """// By the continued fraction DLMF 8.17.22.
static double incomplete_beta(double x, double a, double b) {
  if (x <= 0 || x >= 1) return x >= 1;
  const int is_mirrored = x * (a + b + 2) > a + 1;
  const double kernel = exp(lgamma(a + b) - lgamma(a) - lgamma(b) + a * log(x) + b * log1p(-x));
  const double p = is_mirrored ? b : a, q = is_mirrored ? a : b, t = is_mirrored ? 1 - x : x;
  double fraction = 1, above = 1, below = 0;
  for (long i = 1; i < 1000000 && kernel > 0; ++i) {
    const double m = (double)(i / 2);
    const double d = (i % 2 ? -(p + m) * (p + q + m) : m * (q - m)) * t / ((p + i - 1) * (p + i));
    above = 1 + d / above;
    below = 1 / (1 + d * below);
    fraction *= above * below;
    if (i % 2 && fabs(above * below - 1) < 1e-14) break;
  }
  return is_mirrored ? 1 - kernel / (p * fraction) : kernel / (p * fraction);
}
"""
_QUERIES = """void {prefix}_mean({x}, double mean[{L}]);
void {prefix}_cdf({x}, const double y[{L}], double cdf[{L}]);
void {prefix}_quantile({x}, double level, double quantile[{L}]);

void {prefix}_mean({x}, double mean[{L}]) {{
  {start}
  mean_of(p, mean);
}}

void {prefix}_cdf({x}, const double y[{L}], double cdf[{L}]) {{
  {start}
  for (long i = 0; i < {L}; ++i) p[{size} + i] = y[i];
  cdf_of(p, cdf);
}}

void {prefix}_quantile({x}, double level, double quantile[{L}]) {{
  {start}
  for (long i = 0; i < {L}; ++i) p[{size} + i] = level;
  for (int step = 0; step < {n}; ++step) halving_of(p, p + {size} + {L});
  for (long i = 0; i < {L}; ++i) quantile[i] = p[{size} + {L} + i];
}}
"""


def source_text(
    programs: Mapping[str, Program], prefix: str, queries: Queries | None = None
) -> str:
    """Return a file with a function ``prefix_name`` for each program, and for each query."""
    if not isinstance(prefix, str) or not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", prefix):
        raise ValueError(f"prefix must be a C identifier, not {prefix!r}")
    constants: dict[tuple[str, bytes], tuple[str, Array]] = {}
    functions = [
        _Function(program, constants).text(f"{prefix}_{name}") for name, program in programs.items()
    ]
    if queries is not None:
        functions += _queries(queries, programs["predict"], prefix, constants)
    tables = [
        f"static const {_TYPES[array.dtype.name]} {name}[{array.size}] = "
        f"{{\n{wrapped(numbers(array, 'f'))}\n}};\n"
        for name, array in constants.values()
    ]
    helpers = [_INCOMPLETE_BETA] * any(
        "= incomplete_beta(" in text for text in functions[len(programs) :]
    )
    return "\n".join([_HEAD, *helpers, *tables, *functions])


def _queries(queries: Queries, model: Program, prefix: str, constants: Any) -> list[str]:
    steps = [
        _Function(getattr(queries, name), constants).text(f"{name}_of", "static ")
        for name in ("mean", "cdf", "halving")
    ]
    widths = {name: vector.width for name, (vector, _) in model.outputs.items()}
    starts = dict(
        zip(queries.parameters, np.cumsum([0, *map(widths.get, queries.parameters)]), strict=False)
    )
    L, size = queries.mean.outputs["mean"][0].width, queries.mean.n_inputs
    others = "".join(f", {name}[{width}]" for name, width in widths.items() if name not in starts)
    places = ", ".join(f"p + {starts[name]}" if name in starts else name for name in widths)
    start = f"double p[{size + 4 * L}] = {{0}}{others};\n  {prefix}_predict(x, {places});"
    texts = _QUERIES.format(
        prefix=prefix,
        x=f"const double x[{model.n_inputs}]",
        start=start,
        L=L,
        size=size,
        n=N_HALVINGS,
    )
    return [*steps, texts]


class _Function:
    """Writes one loop for each operation."""

    def __init__(
        self, program: Program, constants: dict[tuple[str, bytes], tuple[str, Array]]
    ) -> None:
        self.program, self.constants, self.variables = program, constants, program.variables()

    def text(self, name: str, linkage: str = "") -> str:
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

        signature = f"{linkage}void {name}({', '.join(arguments)})"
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
