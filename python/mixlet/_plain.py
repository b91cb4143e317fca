"""Dataclasses whose caches are no part of their value."""

from dataclasses import fields
from typing import Any


class Plain:
    """It pickles only its fields, so using it changes neither its pickle nor `joblib.hash`."""

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}  # type: ignore[arg-type]
