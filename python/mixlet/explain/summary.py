"""A fitted model in a few small tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from mixlet.data.schema import Column
from mixlet.explain.markup import Html, html
from mixlet.heads.classes import Classes
from mixlet.heads.densities import Densities
from mixlet.model.model import Model

_MOST_LINES = 60  # of one table
_READINGS = {
    "number": "numbers",
    "date": "dates",
    "instant": "dates, in UTC",
    "time": "times of day",
    "duration": "durations",
    "unused": "left out, because its text differs in every row",
}


class Section(NamedTuple):
    """A titled table of text."""

    title: str
    header: tuple[str, ...]
    lines: Sequence[tuple[str, ...]]

    def shown(self) -> list[tuple[str, ...]]:
        """Return the lines, cut short if they are many."""
        n_more = len(self.lines) - _MOST_LINES
        more = [(f"and {n_more:,} more", *[""] * (len(self.header) - 1))] * (n_more > 0)
        return [*self.lines[:_MOST_LINES], *more]


@dataclass(frozen=True, repr=False)
class Summary:
    """What `summary` returns. It prints as text, and as HTML in a notebook.

    Attributes
    ----------
    title : str
    sections : list of (title, header, lines)
        With every line, of which only the first 60 are printed.
    """

    title: str
    sections: list[Section]

    def __repr__(self) -> str:
        parts = [self.title]
        for section in self.sections:
            lines = [list(map(_printable, line)) for line in (section.header, *section.shown())]
            widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
            parts += ["", section.title]
            for line in lines:
                parts.append("  " + "  ".join(map(str.ljust, line, widths, strict=True)).rstrip())
        return "\n".join(parts)

    def _repr_html_(self) -> Html:
        tables = map(as_html, self.sections)
        # In these classes, a notebook reads no $ in a name as mathematics.
        return html(t'<div class="tex2jax_ignore mathjax_ignore"><b>{self.title}</b>{tables}</div>')


def as_html(section: Section) -> Html:
    """Return a section's title and table."""
    header = [html(t'<th style="text-align:left">{cell}</th>') for cell in section.header]
    lines = [
        [html(t'<td style="text-align:left">{cell}</td>') for cell in line]
        for line in section.shown()
    ]
    rows = [html(t"<tr>{cells}</tr>") for cells in (header, *lines)]
    return html(t"<h3>{section.title}</h3><table>{rows}</table>")


def summarise(kind: str, model: Model, names: list[str]) -> Summary:
    """Describe a model whose columns have these names."""
    if not model.folds:
        raise ValueError("this model is from a file of format 1, and has no summary; fit again")
    title = f"{kind} of {_some(model.targets)}, from {len(names):,} column(s)"
    title += f" and {model.scores.n_trained:,} rows" if model.scores else ""
    columns = list(zip(names, map(_reading, model.schema.columns), strict=True))
    members = []
    for recipe in dict.fromkeys(member.recipe for member in model.members):
        weights = [member.weight for member in model.members if member.recipe == recipe]
        members.append((recipe, str(len(weights)), f"{sum(weights):.0%}"))
    sections = [
        *score_sections(model),
        Section("Choices", ("What", "How, and why"), _choices(model)),
        Section("Columns", ("Name", "Read as"), columns),
        Section("Members", ("Recipe", "Networks", "Weight"), members),
    ]
    return Summary(title, sections)


def score_sections(model: Model) -> list[Section]:
    """Return the held-out errors and calibration, as far as the model has them."""
    if (scores := model.scores) is None:
        return []
    of = [f", {target}" * (len(model.targets) > 1) for target in model.targets]
    errors = [(name + of[j], *map(_figure, found)) for name, j, *found in scores.errors]
    shares = [(name + of[j], f"{a:.0%}", f"{b:.1%}") for name, j, a, b in scores.calibration]
    title = f"Errors on {scores.n_scored:,} held-out rows; lower is better"
    sections = [
        Section(title, ("", "This model", "A linear model", "A constant"), errors),
        Section("Calibration on those rows", ("", "Should be right", "Was right"), shares),
    ]
    return [section for section in sections if section.lines]


def _choices(model: Model) -> list[tuple[str, str]]:
    head, choices = model.head, [("Held out", model.folds)]
    if isinstance(head, Classes):
        choices.append(("Classes", _some(head.classes.tolist())))
    if isinstance(head, Densities):
        for target, family, reason in zip(model.targets, head.families, head.reasons, strict=True):
            choices.append((f"Family of {target}", f"{family}: {reason}"))
        if head.tail:
            choices.append(("Far targets", f"{head.tail.share:.2%} of the rows, kept apart"))
    return choices


def _figure(value: float) -> str:
    return f"{value:,.0f}" if 1e3 <= value < 1e12 else f"{value:.4g}"


def _reading(column: Column) -> str:
    return (
        _READINGS.get(column.kind) or f"{len(column.levels):,} categories: {_some(column.levels)}"
    )


def _some(labels: Sequence[object]) -> str:
    return ", ".join(str(label)[:40] for label in labels[:5]) + ", ..." * (len(labels) > 5)


def _printable(text: str) -> str:
    return text if text.isprintable() else repr(text)
