"""HTML in which users' text stays text."""

from collections.abc import Iterable
from html import escape
from string.templatelib import Template


class Html(str):
    """Markup that is safe as it is."""


def html(template: Template) -> Html:
    """Return the markup. Each value is escaped unless it is `Html`, or a list of such."""
    return Html("".join(part if isinstance(part, str) else _safe(part.value) for part in template))


def _safe(value: object) -> str:
    if isinstance(value, Iterable) and not isinstance(value, str):
        return "".join(map(_safe, value))
    return value if isinstance(value, Html) else escape(str(value))
