"""scikit-learn estimators that take raw data, and need no tuning."""

from mixlet.estimators.mdn import MDNRegressor
from mixlet.estimators.point import NetClassifier, NetRegressor

__all__ = ["MDNRegressor", "NetClassifier", "NetRegressor"]
