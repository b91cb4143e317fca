"""Mixture density networks, and small feed-forward networks of any acyclic shape."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mixlet.config import __version__, show_config

if TYPE_CHECKING:
    from mixlet import families, init, losses, metrics, plot, reference, solvers
    from mixlet.censoring import censored
    from mixlet.estimators import MDNRegressor, NetClassifier, NetRegressor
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

# Each name loads on first use, and with it SciPy, scikit-learn or Matplotlib if it needs them.
_SUBMODULES = ["families", "init", "losses", "metrics", "plot", "reference", "solvers"]
_NAMES = {
    "censoring": ["censored"],
    "estimators": ["MDNRegressor", "NetClassifier", "NetRegressor"],
    "evidence": ["Evidence"],
    "files": ["load"],
    "gradient_check": ["GradientCheck", "check_gradient"],
    "graph": ["Graph", "Unit"],
    "minimize": ["scg"],
    "mixture": ["Mixture", "Modes"],
    "network": ["Network"],
    "penalties": ["weight_groups"],
    "posterior": ["Posterior"],
    "rows": ["Feature", "RowView"],
    "training": ["Progress", "TrainResult", "train"],
    "wrappers": ["predict_dist"],
}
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


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"mixlet.{name}")
    for module, names in _NAMES.items():
        if name in names:
            return globals().setdefault(name, getattr(import_module(f"mixlet.{module}"), name))
    raise AttributeError(f"module 'mixlet' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
