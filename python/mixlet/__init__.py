"""Mixture density networks, and small feed-forward networks of any acyclic shape."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mixlet import families, init, losses, metrics, solvers
from mixlet.censoring import censored
from mixlet.config import __version__, show_config
from mixlet.evidence import Evidence
from mixlet.files import load
from mixlet.gradient_check import GradientCheck, check_gradient
from mixlet.graph import Graph, Unit
from mixlet.minimize import scg
from mixlet.mixture import Mixture, Modes
from mixlet.network import Network
from mixlet.penalties import weight_groups
from mixlet.posterior import Posterior
from mixlet.rows import Feature, RowView
from mixlet.training import Progress, TrainResult, train
from mixlet.wrappers import predict_dist

if TYPE_CHECKING:
    from mixlet import plot, reference
    from mixlet.estimators import MDNRegressor, NetClassifier, NetRegressor

__all__ = [
    "Evidence",
    "Feature",
    "GradientCheck",
    "Graph",
    "MDNRegressor",
    "Mixture",
    "Modes",
    "NetClassifier",
    "NetRegressor",
    "Network",
    "Posterior",
    "Progress",
    "RowView",
    "TrainResult",
    "Unit",
    "__version__",
    "censored",
    "check_gradient",
    "families",
    "init",
    "load",
    "losses",
    "metrics",
    "plot",
    "predict_dist",
    "reference",
    "scg",
    "show_config",
    "solvers",
    "train",
    "weight_groups",
]

# These import Matplotlib, SciPy or scikit-learn, so they load on first use.
_LAZY_MODULES = {"plot", "reference"}
_ESTIMATORS = {"MDNRegressor", "NetClassifier", "NetRegressor"}


def __getattr__(name: str) -> Any:
    if name in _LAZY_MODULES:
        return import_module(f"mixlet.{name}")
    if name in _ESTIMATORS:
        return getattr(import_module("mixlet.estimators"), name)
    raise AttributeError(f"module 'mixlet' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
