"""Pictures of fits and networks.

Each function takes Matplotlib axes, or makes new ones, and returns them.
A `model` is anything with `predict` or `predict_dist`, such as a `Network`.
"""

from mixlet.plot.distributions import fan, hdr, joint, pdf, pit
from mixlet.plot.fits import clusters, density, fit, parameters
from mixlet.plot.networks import hinton, history, network, relevance
from mixlet.plot.tables import bands, effects

__all__ = [
    "bands",
    "clusters",
    "density",
    "effects",
    "fan",
    "fit",
    "hdr",
    "hinton",
    "history",
    "joint",
    "network",
    "parameters",
    "pdf",
    "pit",
    "relevance",
]
