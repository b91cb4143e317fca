"""A fitted model in a few small tables."""

from collections import Counter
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
    lines: list[tuple[str, ...]]

    def shown(self) -> list[tuple[str, ...]]:
        """Return the lines, cut short if they are many."""
        n_more = len(self.lines) - _MOST_LINES
        more = [(f"and {n_more:,} more", *[""] * (len(self.header) - 1))] * (n_more > 0)
        return self.lines[:_MOST_LINES] + more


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
            parts += ["  " + "  ".join(map(str.ljust, line, widths, strict=False)).rstrip() for line in lines]
        return "\n".join(parts)

    def _repr_html_(self) -> Html:
        return html(
            t'<div class="tex2jax_ignore mathjax_ignore"><p><b>{self.title}</b></p>{map(as_html, self.sections)}</div>'
        )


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
    head, targets, scores, sections = model.head, model.targets, model.scores, []
    title = f"{kind} of {', '.join(targets[:8])}{', ...' * (len(targets) > 8)}, from {len(names):,} column(s)"
    if scores is not None:
        title += f" and {scores.n_trained:,} rows"
        of = [f", {target}" * (len(targets) > 1) for target in targets]
        errors = [(name + of[j], *(f"{v:,.0f}" if 1e3 <= v < 1e12 else f"{v:.4g}" for v in found)) for name, j, *found in scores.errors]
        shares = [(name + of[j], f"{a:.0%}", f"{b:.1%}") for name, j, a, b in scores.calibration]
        sections += [
            Section(
                f"Errors on {scores.n_scored:,} held-out rows; lower is better",
                ("", "This model", "A linear model", "A constant"),
                errors,
            ),
            Section("Calibration on those rows", ("", "Should be right", "Was right"), shares),
        ]
    choices = [("Held out", model.folds)]
    if isinstance(head, Densities):
        for target, family, reason in zip(targets, head.families, head.reasons, strict=True):
            choices.append((f"Family of {target}", f"{family}: {reason}"))
        if head.tail:
            choices.append(
                ("Far targets", f"{head.tail.share:.2%} of the rows, in a light, wide component")
            )
    if isinstance(head, Classes):
        choices.append(("Classes", _some(head.classes.tolist())))
    columns = [
        (name, _reading(column)) for name, column in zip(names, model.schema.columns, strict=True)
    ]
    sizes, weights = Counter(member.recipe for member in model.members), Counter[str]()
    for member in model.members:
        weights[member.recipe] += member.weight  # type: ignore[assignment]
    members = [(name, str(sizes[name]), f"{weight:.0%}") for name, weight in weights.most_common()]
    sections += [
        Section("Choices", ("What", "How, and why"), choices),
        Section("Columns", ("Name", "Read as"), columns),
        Section("Members", ("Recipe", "Networks", "Weight"), members),
    ]
    return Summary(title, [section for section in sections if section.lines])


def _reading(column: Column) -> str:
    return (
        _READINGS.get(column.kind) or f"{len(column.levels):,} categories: {_some(column.levels)}"
    )


def _some(labels: list[object]) -> str:
    return ", ".join(str(label)[:24] for label in labels[:5]) + ", ..." * (len(labels) > 5)


def _printable(text: str) -> str:
    return text if text.isprintable() else repr(text)
