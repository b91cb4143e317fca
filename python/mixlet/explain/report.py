"""One page about a model, for a reader who does not know mixlet. It needs no other file."""

from base64 import b64encode
from collections.abc import Iterator
from io import BytesIO
from os import PathLike
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from mixlet import _threads
from mixlet.data.censoring import exposure_of, without_exposure
from mixlet.data.table import require_same_order
from mixlet.ensemble.held_out import HeldOut
from mixlet.explain import figures
from mixlet.explain.cases import Cases, read_targets
from mixlet.explain.markup import Html, html
from mixlet.explain.summary import as_html, score_sections
from mixlet.files.atomic import write_atomically
from mixlet.model.model import Model
from mixlet.wrappers import require_exposure

_MOST_ROWS, _MOST_TARGETS, _MOST_COLUMNS = 3000, 4, 15  # that are drawn
_HELD_OUT = "Held-out rows were kept out of training, so they show how it does on new data. "
_READINGS = {
    "Can its probabilities be trusted?": "Each dot is a group of rows. On the diagonal, a class "
    "turns out right as often as the model says.",
    "Which classes does it confuse?": "Each line counts the rows of one true class by the class "
    "that was predicted.",
    "Predicted against actual": "Each dot is a row. The nearer to the diagonal, the better.",
    "Can its ranges be trusted?": "Where each actual value fell within its predicted distribution. "
    "Flat is right; a U means too sure, and a hump too cautious. Most bars of a perfect model end "
    "in the grey band.",
    "Which inputs matter?": "How much worse the whole model's predictions get when one column is "
    "shuffled. Columns that say the same thing share their importance.",
    "How do they change the answer?": "The average prediction as one input changes and the others "
    "stay. Any bands are the ranges that single outcomes fall in. It is a pattern in the data, and "
    "need not be a cause.",
    "A few rows": "Each row's whole predicted distribution, from a low prediction to a high one. "
    "The dashed line is the actual value.",
}
_GLOSSES = {
    "RMSE": "RMSE is the typical size of a miss. ",
    "CRPS": "CRPS is like an average miss, but also rewards ranges of the right width. ",
    "Log loss": "Log loss is small when the true class was given a high probability. ",
}
_STYLE = Html(
    "body{font:16px/1.5 system-ui,sans-serif;max-width:60rem;margin:2rem auto;padding:0 1rem;"
    "color:#1c2330;overflow-wrap:anywhere}h2{margin-top:2.2rem;border-bottom:1px solid #d5dae2}"
    "img{max-width:100%}table{border-collapse:collapse}td,th{padding:.15rem 1.5rem .15rem 0;"
    "vertical-align:top}th{border-bottom:1px solid #d5dae2}td:first-child{min-width:8rem}"
)


def write_report(
    estimator: Any,
    X: Any,
    y: Any,
    names: list[str],
    held_out: HeldOut | None,
    path: str | PathLike[str],
) -> None:
    """Write the page, or on any failure nothing."""
    model: Model = estimator.model_
    summary = estimator.summary()
    cases, source = _cases(estimator, X, y, held_out)
    scores, targets = score_sections(model), ", ".join(model.targets[:_MOST_TARGETS])
    measures = {name for name, *_ in model.scores.errors} if model.scores else set()
    glosses = [text for name, text in _GLOSSES.items() if name in measures]
    body = [
        html(t"<h1>A model of {targets}</h1><p>{summary.title}.</p>"),
        *[html(t"<h2>How good is it?</h2><p>{_HELD_OUT}{glosses}</p>")] * bool(scores),
        *map(as_html, scores),
        html(t"<p>{source}</p>"),
        *(_block(*one) for one in _pictures(estimator, X, cases, names)),
        Html("<h2>How it was made</h2>"),
        *map(as_html, summary.sections[len(scores) :]),
    ]
    page = html(
        t'<!doctype html><html lang="en"><head><meta charset="utf-8"><meta name="viewport" '
        t'content="width=device-width"><title>{summary.title}</title><style>{_STYLE}</style></head>'
        t"<body>{body}</body></html>\n"
    )
    write_atomically(path, [page.encode("utf-8", "xmlcharrefreplace")])


def _cases(estimator: Any, X: Any, y: Any, held_out: HeldOut | None) -> tuple[Cases, str]:
    """Return some of the rows with their predictions, and where those come from in words."""
    model, matrix = estimator.model_, estimator.numeric_inputs(X)
    require_same_order(X, y, ("X", "y"))
    if np.shape(y)[:1] != (len(matrix),):
        raise ValueError(f"X has {len(matrix)} rows, but y has shape {np.shape(y)}")
    values, exposure = read_targets(model, without_exposure(y)), exposure_of(y)
    found = held_out.find(matrix, values) if held_out else None
    if found is None:
        require_exposure(estimator, exposure)
    rows = np.arange(len(matrix)) if found is None else found[0]
    chosen = np.sort(np.random.default_rng(0).permutation(len(rows))[:_MOST_ROWS])
    rows, n_threads = rows[chosen], _threads.count(estimator.n_threads)
    exposure = None if exposure is None else exposure[rows]
    cases = Cases(model, matrix[rows], values[rows], rows, exposure, n_threads)
    shown = f"The pictures show {len(rows):,} of the {len(matrix):,} rows given"
    if held_out and found:
        cases = cases.with_held_out(held_out[found[1][chosen]])
        return cases, f"{shown}. They are training rows, so each has its held-out prediction."
    doubt = " If the model was trained on them, they look better than new rows would." * (
        held_out is None
    )
    return cases.predicted(), f"{shown}.{doubt}"


def _pictures(
    estimator: Any, X: Any, cases: Cases, names: list[str]
) -> Iterator[tuple[str, Figure]]:
    """Yield each one's title and figure."""
    targets = list(enumerate(cases.model.targets))[:_MOST_TARGETS]
    if cases.classes is not None:
        yield "Can its probabilities be trusted?", figures.reliability(cases)
        yield "Which classes does it confuse?", figures.confusion(cases)
    else:
        yield "Predicted against actual", figures.against_actual(cases, targets)
    if cases.has_distributions:
        yield "Can its ranges be trusted?", figures.calibration(cases, targets)
    losses = cases.importances(estimator)
    order = np.argsort(-losses, kind="stable")[:_MOST_COLUMNS]
    yield "Which inputs matter?", figures.importances(losses[order], [names[j] for j in order])
    leading = order[: 6 if len(targets) == 1 else 3].tolist()
    yield "How do they change the answer?", figures.effects(estimator, X, leading, targets)
    if cases.has_distributions:
        yield "A few rows", figures.examples(cases, targets)


def _block(title: str, figure: Figure) -> Html:
    figure.savefig(buffer := BytesIO(), format="png", dpi=100, metadata={"Software": None})
    source = "data:image/png;base64," + b64encode(buffer.getvalue()).decode("ascii")
    return html(t'<h2>{title}</h2><p>{_READINGS[title]}</p><img alt="{title}" src="{source}">')
