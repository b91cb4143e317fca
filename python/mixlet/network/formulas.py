"""A network as a Python or R function, with one readable formula for each unit."""

import keyword
import re
from collections.abc import Iterator
from dataclasses import dataclass

from mixlet._checks import Array
from mixlet.export.text import comment
from mixlet.network.topology import BIAS, Topology

# Both languages parse a sum recursively, so a long one is split over several statements.
_TERMS_PER_STATEMENT = 100
_MANY_WEIGHTS = 200

_RESERVED = {
    *keyword.kwlist,
    *(
        "forward",
        "np",
        "sigmoid",
        "relu",
        "silu",
        "tanh",
        "sin",
        "exp",
        "pmax",
        "list",
        "eval",
        "expression",
    ),
    *("function", "repeat", "next", "TRUE", "FALSE", "NULL", "Inf", "NaN", "NA"),
    *("NA_integer_", "NA_real_", "NA_character_", "NA_complex_"),
}


@dataclass(frozen=True)
class _Language:
    preamble: str
    helpers: dict[str, str]  # the definitions of the activations that are not built in
    function: str
    long_function: str  # for networks with many weights
    assignment: str
    namespace: str  # of the activations that are built in
    result: str  # one output in the list that is returned


_PYTHON_FUNCTION = "def forward({inputs}):\n{body}\n    return ({outputs},)\n"
_LANGUAGES = {
    "python": _Language(
        preamble="import numpy as np\n\n\n",
        helpers={
            "sigmoid": "def sigmoid(a):\n    return np.exp(-np.logaddexp(0, -a))\n\n\n",
            "relu": "def relu(a):\n    return np.maximum(a, 0)\n\n\n",
            "silu": "def silu(a):\n    return a * np.exp(-np.logaddexp(0, -a))\n\n\n",
        },
        function=_PYTHON_FUNCTION,
        long_function=_PYTHON_FUNCTION,
        assignment="    {} = {}",
        namespace="np.",
        result="{0}",
    ),
    "r": _Language(
        preamble="",
        helpers={
            "sigmoid": "sigmoid <- function(a) 1 / (1 + exp(-a))\n",
            "relu": "relu <- function(a) pmax(a, 0)\n",
            "silu": "silu <- function(a) a / (1 + exp(-a))\n",
        },
        function="forward <- function({inputs}) {{\n{body}\n  list({outputs})\n}}\n",
        long_function=(
            "# eval() hides the formulas from R's byte compiler, which would take minutes.\n"
            "forward <- function({inputs}) eval(expression({{\n{body}\n  list({outputs})\n}}))\n"
        ),
        assignment="  {} <- {}",
        namespace="",
        result="{0} = {0}",
    ),
}


def source_text(topology: Topology, weights: Array, language: str) -> str:
    """Return the text of a function `forward`, and of the activations that it needs."""
    syntax = _LANGUAGES[language]
    names = _identifiers(topology.names)
    renamed = "".join(
        f"# {name} " + comment(t"is the unit {original}.") + "\n"
        for name, original in zip(names, topology.names, strict=True)
        if name != original
    )
    body = [
        syntax.assignment.format(names[unit], formula)
        for unit in topology.order
        for formula in _formulas(topology, weights, names, unit, syntax)
    ]
    helpers = "".join(text for name, text in syntax.helpers.items() if name in topology.activations)
    template = syntax.long_function if len(weights) > _MANY_WEIGHTS else syntax.function
    function = template.format(
        inputs=", ".join(names[unit] for unit in topology.inputs),
        body="\n".join(body),
        outputs=", ".join(syntax.result.format(names[unit]) for unit in topology.outputs),
    )
    # The first two lines of a Python file can set its encoding, so no name may stand there.
    return syntax.preamble + helpers + renamed + function


def _formulas(
    topology: Topology, weights: Array, names: list[str], unit: int, syntax: _Language
) -> Iterator[str]:
    """Yield the values to assign to the unit, one after another."""
    links = topology.links_into(unit)
    terms = [
        repr(weight) if source == BIAS else f"{weight!r} * {names[source]}"
        for source, weight in zip(topology.sources[links], weights[links].tolist(), strict=True)
    ]
    while len(terms) > _TERMS_PER_STATEMENT:
        yield _sum(terms[:_TERMS_PER_STATEMENT])
        terms[:_TERMS_PER_STATEMENT] = [names[unit]]
    activation = topology.activations[unit]
    function = activation if activation in syntax.helpers else syntax.namespace + activation
    yield _sum(terms) if activation == "identity" else f"{function}({_sum(terms)})"


def _sum(terms: list[str]) -> str:
    return " + ".join(terms).replace("+ -", "- ")


def _identifiers(names: tuple[str, ...]) -> list[str]:
    """Keep the names that are safe in both languages, and number the others."""
    taken = set(names)
    identifiers = []
    for number, name in enumerate(names):
        if name in _RESERVED or not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,200}", name):
            name = f"unit{number}"
            while name in taken:
                name += "_"
        identifiers.append(name)
    return identifiers
