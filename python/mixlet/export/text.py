"""What the writers of source text share."""

import json
import textwrap
from string.templatelib import Template

import numpy as np

from mixlet import _checks
from mixlet._checks import Array
from mixlet.export.operations import Program


def language(name: str) -> str:
    """Return the checked name of a language, in lower case."""
    return _checks.choice(
        name.lower() if isinstance(name, str) else name, "language", ["python", "r", "c"]
    )


def comment(template: Template) -> str:
    """Return the text of a comment. Its values become JSON in ASCII, and so cannot leave it."""
    line = "".join(part if isinstance(part, str) else json.dumps(part.value) for part in template)
    return line.replace("?", "\\u003f").replace("*", "\\u002a")  # C reads ?? as a trigraph


def comment_lines(program: Program) -> list[str]:
    """Return the program's notes."""
    return [f"{key}: " + comment(t"{value}") for key, value in program.notes.items()]


def numbers(array: Array, suffix: str = "") -> list[str]:
    """Return the shortest digits that give back each number, in any locale."""
    if array.dtype == np.float32:
        return [np.format_float_scientific(value, trim="0") + suffix for value in array.ravel()]
    return [repr(value) for value in array.ravel().tolist()]


def wrapped(items: list[str], separator: str = ", ", width: int = 100) -> str:
    """Return the items as indented lines."""
    return textwrap.fill(
        separator.join(items),
        width,
        initial_indent="  ",
        subsequent_indent="  ",
        break_on_hyphens=False,
    )
