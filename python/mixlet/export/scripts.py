"""A program as a Python or R function of a matrix of rows, in float64."""

from mixlet._checks import Array
from mixlet.export.operations import Program, Vector
from mixlet.export.text import comment_lines, numbers, wrapped

# In both, a vector is a matrix with one column for each row of the data.
_FORMULAS = {  # (Python, R)
    "input": (
        "np.atleast_2d(np.asarray(X, dtype=float)).T",
        "t(matrix(as.numeric(as.matrix(X)), ncol = {width}))",
    ),
    "add": ("{0} + {1}",) * 2,
    "subtract": ("{0} - {1}",) * 2,
    "multiply": ("{0} * {1}",) * 2,
    "divide": ("{0} / {1}",) * 2,
    "minimum": ("np.minimum({0}, {1})", "pmin({0}, {1})"),
    "maximum": ("np.maximum({0}, {1})", "pmax({0}, {1})"),
    **{
        name: (f"np.{name}({{0}})", f"{name}({{0}})")
        for name in ("exp", "sqrt", "floor", "sin", "tanh")
    },
    "sigmoid": ("np.exp(-np.logaddexp(0, -{0}))", "1 / (1 + exp(-{0}))"),
    "relu": ("np.maximum({0}, 0)", "pmax({0}, 0)"),
    "if_nan": ("np.where(np.isnan({0}), {1}, {2})", "ifelse(is.na({0}), {1}, {2})"),
    "if_equal": ("np.where({0} == {1}, {2}, {3})", "ifelse({0} == {1}, {2}, {3})"),
    "if_less": ("np.where({0} < {1}, {2}, {3})", "ifelse({0} < {1}, {2}, {3})"),
    "lookup": ("{1}[{0}.astype(int), 0]", "array({1}[as.vector({0}) + 1], dim({0}))"),
    "cast": ("{0}",) * 2,
    "take": ("{0}[{1}[:, 0].astype(int)]", "{0}[{1} + 1, , drop = FALSE]"),
    "join": ("np.vstack([{all}])", "rbind({all})"),
    "dense": (
        "{1}.reshape({width}, -1) @ {0} + {2}",
        "matrix({1}, {width}, byrow = TRUE) %*% {0} + {2}",
    ),
    "softmax": (
        "np.exp({0} - np.logaddexp.reduce({0}, axis=0))",
        "proportions(exp(sweep({0}, 2, apply({0}, 2, max))), 2)",
    ),
}


def source_text(program: Program, language: str) -> str:
    """Return the text of a function ``mixlet_predict(X)``, which gives a dict or a named list."""
    is_r = language == "r"
    names = {vector: f"v{number}" for vector, number in program.variables().items()}
    constants: list[str] = []
    known: dict[tuple[str, bytes], str] = {}
    body = []

    def name_of(operand: Vector | Array) -> str:
        if isinstance(operand, Vector):
            return names[operand]
        if not operand.ndim:
            return numbers(operand)[0]
        if (key := (operand.dtype.name, operand.tobytes())) in known:
            return known[key]
        name = known[key] = f"c{len(constants)}"
        digits = wrapped(numbers(operand), " ")
        # As text, since both languages are slow to parse a long list of literals.
        constants.append(
            f'environment(mixlet_predict)${name} <- scan(quiet = TRUE, text = "\n{digits}")'
            if is_r
            else f'{name} = np.array("""\n{digits}""".split(), dtype=float)[:, None]'
        )
        return name

    for vector in names:
        operands = [name_of(operand) for operand in vector.operands]
        formula = _FORMULAS[vector.operation][is_r].format(
            *operands, all=", ".join(operands), width=vector.width
        )
        body.append(
            f"  {names[vector]} <- {formula}" if is_r else f"    {names[vector]} = {formula}"
        )

    notes = [f"# {line}" for line in comment_lines(program)]
    outputs = [
        (output, names[vector], shape) for output, (vector, shape) in program.outputs.items()
    ]
    if is_r:
        results = ", ".join(
            f"{output} = {_r_result(name, shape)}" for output, name, shape in outputs
        )
        # Rscript parses a statement again at each of its lines, so each constant is one of its own.
        # eval() hides the body from the slow byte compiler.
        lines = [
            *notes,
            "mixlet_predict <- local(function(X) eval(expression({",
            *body,
            f"  list({results})",
            "})))",
            *constants,
        ]
    else:
        results = ", ".join(
            f'"{output}": {name}.T.reshape{(-1, *shape) if shape else "(-1)"}'
            for output, name, shape in outputs
        )
        lines = [
            "import numpy as np",
            "",
            *constants,
            "",
            "",
            *notes,
            "def mixlet_predict(X):",
            *body,
            f"    return {{{results}}}",
        ]
    return "\n".join(lines) + "\n"


def _r_result(name: str, shape: tuple[int, ...]) -> str:
    if not shape:
        return f"as.vector({name})"
    return f"aperm(array({name}, c({', '.join(map(str, reversed(shape)))}, ncol({name}))))"
