"""A program as a Python or R function of a matrix of rows, in float64."""

import math
from itertools import batched

from mixlet._checks import Array
from mixlet.export.operations import Program, Vector
from mixlet.export.queries import N_HALVINGS, Queries
from mixlet.export.text import comment_lines, numbers, wrapped

# In both, a vector is a matrix with one column for each row of the data.
_FORMULAS = {  # (Python, R)
    "input": ("X.T", "t(X)"),
    "add": ("{0} + {1}",) * 2,
    "subtract": ("{0} - {1}",) * 2,
    "multiply": ("{0} * {1}",) * 2,
    "divide": ("{0} / {1}",) * 2,
    "minimum": ("np.minimum({0}, {1})", "pmin({0}, {1})"),
    "maximum": ("np.maximum({0}, {1})", "pmax({0}, {1})"),
    **{
        name: (f"np.{name}({{0}})", f"{name}({{0}})")
        for name in ("exp", "log", "sqrt", "floor", "sin", "tanh")
    },
    "sigmoid": ("np.exp(-np.logaddexp(0, -{0}))", "1 / (1 + exp(-{0}))"),
    "relu": ("np.maximum({0}, 0)", "pmax({0}, 0)"),
    "betainc": ("betainc({1}, {2}, {0})", "array(pbeta({0}, {1}, {2}), dim({0}))"),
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

_R_LINE = 2000  # characters; Rscript parses a statement again at each of its lines
_READERS = (
    """

def mixlet_read(X, n_columns):
    X = np.atleast_2d(X)
    if X.dtype.kind not in "fiubO" or (X.dtype == object and str in map(type, X.flat)):
        raise ValueError("X must hold numbers; mixlet's numeric_inputs makes them from a table")
    X = X.T if n_columns == len(X) == 1 else X
    if X.shape[1:] != (n_columns,):
        raise ValueError(f"X must have {n_columns} columns, not shape {X.shape}")
    return X.astype(float)

""",
    """mixlet_read <- function(X, n_columns) {
  X <- if (is.null(dim(X)) && n_columns > 1) rbind(X) else as.matrix(X)
  if (!is.numeric(X) && !is.logical(X))
    stop("X must hold numbers; mixlet's numeric_inputs makes them from a table")
  if (ncol(X) != n_columns) stop("X must have ", n_columns, " columns, not ", ncol(X))
  matrix(as.numeric(X), ncol = n_columns)
}""",
)
_QUERIES = (
    """def mixlet_parameters(X, *values):
    found = mixlet_predict(X)
    n = len(found["weights"])
    values = [np.asarray(v, dtype=float) for v in values]
    values = [np.broadcast_to(v.reshape(-1, 1) if {L} == 1 else v, (n, {L})) for v in values]
    return np.hstack([found[name].reshape(n, -1) for name in ({names})] + values)


def mixlet_mean(X):
    return mixlet_mean_of(mixlet_parameters(X))["mean"]


def mixlet_cdf(X, y):
    return mixlet_cdf_of(mixlet_parameters(X, y))["cdf"]


def mixlet_quantile(X, level):
    given = mixlet_parameters(X, level)
    state = np.zeros((len(given), 3 * {L}))
    for _ in range({n}):
        state = mixlet_halving_of(np.hstack([given, state]))["halving"]
    return state[:, {columns}]""",
    """mixlet_parameters <- function(X, values = NULL) {{
  found <- mixlet_predict(X)
  n <- nrow(found$weights)
  if (!length(values) %in% c(0, 1, {L}, n * {L})) stop("expected one value, or one for each row")
  rows <- lapply(found[c({names})], function(a) matrix(aperm(a), n, byrow = TRUE))
  more <- if (length(values)) matrix(values, n, {L}, byrow = is.null(dim(values)))
  cbind(do.call(cbind, rows), more)
}}
mixlet_mean <- function(X) mixlet_mean_of(mixlet_parameters(X))$mean
mixlet_cdf <- function(X, y) mixlet_cdf_of(mixlet_parameters(X, y))$cdf
mixlet_quantile <- function(X, level) {{
  given <- mixlet_parameters(X, level)
  state <- matrix(0, nrow(given), 3 * {L})
  for (i in 1:{n}) state <- mixlet_halving_of(cbind(given, state))$halving
  state[, {columns}]
}}""",
)


def source_text(model: Program, language: str, queries: Queries | None = None) -> str:
    """Return the text of a function ``mixlet_predict(X)``, which gives a dict or a named list."""
    script = _Script(language == "r")
    notes = [f"# {line}" for line in comment_lines(model)]
    functions = [_READERS[script.is_r], *notes, *script.function("mixlet_predict", model)]
    if queries is not None:
        for name in "mean", "cdf", "halving":
            functions += script.function(
                f"mixlet_{name}_of", getattr(queries, name), is_checked=False
            )
        (_, shape), names = queries.mean.outputs["mean"], ", ".join(map(repr, queries.parameters))
        L, first = math.prod(shape), "1:" if script.is_r else ":"
        columns = f"{first}{L}" if shape else int(script.is_r)
        functions.append(
            _QUERIES[script.is_r].format(names=names, L=L, columns=columns, n=N_HALVINGS)
        )
    if script.is_r:
        return "\n".join(["mixlet_constants <- new.env()", *functions, *script.constants]) + "\n"
    imports = [
        "import numpy as np",
        *["from scipy.special import betainc"] * ("betainc" in script.used),
    ]
    return "\n".join([*imports, "", *script.constants, *functions]) + "\n"


class _Script:
    """Writes one statement for each operation."""

    def __init__(self, is_r: bool) -> None:
        self.is_r, self.constants, self.used = is_r, list[str](), set[str]()
        self._known: dict[tuple[str, bytes], str] = {}

    def function(self, name: str, program: Program, is_checked: bool = True) -> list[str]:
        names = {vector: f"v{number}" for vector, number in program.variables().items()}
        body = [f"X {'<-' if self.is_r else '='} mixlet_read(X, {program.n_inputs})"] * is_checked
        for vector in names:
            operands = [
                names[v] if isinstance(v, Vector) else self._constant(v) for v in vector.operands
            ]
            formula = _FORMULAS[vector.operation][self.is_r].format(
                *operands, all=", ".join(operands), width=vector.width
            )
            body.append(f"{names[vector]} {'<-' if self.is_r else '='} {formula}")
            self.used.add(vector.operation)
        outputs = [(output, names[v], shape) for output, (v, shape) in program.outputs.items()]
        if self.is_r:
            results = ", ".join(f"{output} = {_r_result(v, shape)}" for output, v, shape in outputs)
            # eval() hides the body from the slow byte compiler.
            head = f"{name} <- local(envir = mixlet_constants, function(X) eval(expression({{"
            return [
                head,
                *(f"  {'; '.join(some)}" for some in batched(body, 20, strict=False)),
                f"  list({results})",
                "})))",
            ]
        results = ", ".join(
            f'"{output}": {v}.T.reshape({(-1, *shape)})' for output, v, shape in outputs
        )
        return [
            f"def {name}(X):",
            *(f"    {line}" for line in body),
            f"    return {{{results}}}",
            "",
            "",
        ]

    def _constant(self, array: Array) -> str:
        if not array.ndim:
            return numbers(array)[0]
        if (key := (array.dtype.name, array.tobytes())) not in self._known:
            name = self._known[key] = f"c{len(self.constants)}"
            digits = wrapped(numbers(array), " ", _R_LINE if self.is_r else 100)
            # As text, since both languages are slow to parse a long list of literals.
            self.constants.append(
                f'mixlet_constants${name} <- scan(quiet = TRUE, text = "\n{digits}")'
                if self.is_r
                else f'{name} = np.array("""\n{digits}""".split(), dtype=float)[:, None]'
            )
        return self._known[key]


def _r_result(name: str, shape: tuple[int, ...]) -> str:
    if not shape:
        return f"as.vector({name})"
    return f"aperm(array({name}, c({', '.join(map(str, reversed(shape)))}, ncol({name}))))"
