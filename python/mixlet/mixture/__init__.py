"""Predicted distributions."""

from mixlet.mixture.distribution import Mixture, Modes

__all__ = ["Mixture", "Modes"]
