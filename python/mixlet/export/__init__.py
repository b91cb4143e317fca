"""Networks as source text in other languages."""

from mixlet.export.formulas import source_text

__all__ = ["source_text"]
