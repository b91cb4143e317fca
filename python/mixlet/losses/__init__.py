"""Error functions, each of which says what a network's outputs mean.

The arithmetic of each is the C++ file, and the function in `mixlet.reference`, of the same name.
"""

from mixlet.losses.base import Loss
from mixlet.losses.mixture import MixtureNLL
from mixlet.losses.simple import BinaryCrossEntropy, SoftmaxCrossEntropy, SquaredError

__all__ = ["BinaryCrossEntropy", "Loss", "MixtureNLL", "SoftmaxCrossEntropy", "SquaredError"]
