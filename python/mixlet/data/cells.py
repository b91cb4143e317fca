"""What one cell of a table means, be it a Python object or text."""

import datetime as dt
import math
import re
from contextlib import suppress
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

type Label = str | int | float

#: The kinds of cell that stand for a number, and their names in messages. Times are in seconds.
KINDS = {
    "number": "real numbers",
    "date": "dates without a time zone",
    "instant": "dates with a time zone",
    "time": "times of day",
    "duration": "durations",
}
_EPOCH = dt.datetime(1970, 1, 1)
_GAPS = frozenset(
    ["", "-", "--", ".", "?", "na", "n/a", "#n/a", "<na>", "nan", "nat", "none", "null"]
)
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_FIGURES = re.compile(
    rf"[-+($€£¥<>\s]*(\d|{_MONTH}\W+\d)(\d|[-+.,:/'%)$€£¥\s]|{_MONTH}|[ap]m|utc|gmt)*",
    re.IGNORECASE,
)


def label(value: Any) -> Label | None:
    """Return a value as one that a model file can hold, or None for a gap."""
    if value is None or type(value).__name__ in ("NAType", "MaskedConstant") or value != value:
        return None
    if isinstance(value, np.datetime64):
        value = value.astype("datetime64[us]")
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, str | int | float) else str(value)


def meaning(value: Any) -> tuple[str, float]:
    """Return the cell's kind, which is one of `KINDS`, "gap" or "text", and its number."""
    match value:
        case _ if label(value) is None:
            return "gap", math.nan
        case str():
            return _parsed(value.strip())
        case np.datetime64() | np.timedelta64():
            return "date" if value.dtype.kind == "M" else "duration", float(seconds(value))
        case Real() | Decimal() | np.bool_():
            return "number", float(value)
        case dt.datetime() if (offset := value.utcoffset()) is not None:
            return "instant", (value.replace(tzinfo=None) - offset - _EPOCH).total_seconds()
        case dt.datetime():
            return "date", (value - _EPOCH).total_seconds()
        case dt.date():
            return "date", (value - _EPOCH.date()).total_seconds()
        case dt.time():
            return "time", (dt.datetime.combine(_EPOCH, value, None) - _EPOCH).total_seconds()
        case dt.timedelta():
            return "duration", value.total_seconds()
        case _ if hasattr(value, "to_timestamp"):  # a period
            return meaning(value.to_timestamp())
    return "text", math.nan


def looks_numeric(value: Any) -> bool:
    """Return whether a person would take this for a number or a date, as "1,5" or "3/4/2020"."""
    return isinstance(value, complex) or bool(isinstance(value, str) and _FIGURES.fullmatch(value))


def seconds(times: Any) -> Any:
    """Return NumPy's durations in seconds, or its dates in those since 1970. NaT becomes NaN."""
    whole = times.astype(f"{times.dtype.kind}8[us]")  # which a float64 holds exactly
    return (whole - np.zeros((), whole.dtype)) / np.timedelta64(1, "s")


def _parsed(text: str) -> tuple[str, float]:
    if text.lower() in _GAPS:
        return "gap", math.nan
    if text[0] in "+-.0123456789" and "_" not in text:
        for parse in float, dt.datetime.fromisoformat, *[dt.time.fromisoformat] * (":" in text):
            with suppress(ValueError):
                return meaning(parse(text))
    return "text", math.nan
