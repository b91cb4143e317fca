"""Reaching a model through scikit-learn's wrappers."""

from typing import Any

from mixlet.mixture import Mixture


def predict_dist(model: Any, X: Any) -> Mixture:
    """Predict distributions with a model, or with a fitted pipeline or search that ends in one.

    Parameters
    ----------
    model : estimator, Network, Pipeline, or a search such as GridSearchCV
        They may be nested.
    X : array_like of shape (n, n_features)

    Returns
    -------
    Mixture
    """
    while not hasattr(model, "predict_dist"):
        if hasattr(model, "best_estimator_"):
            model = model.best_estimator_
        elif hasattr(model, "steps"):
            # Step by step: a slice of a pipeline counts as unfitted if its last step is stateless.
            *transformers, model = (step for _, step in model.steps)
            for transformer in transformers:
                if transformer is not None and transformer != "passthrough":
                    X = transformer.transform(X)
        else:
            raise TypeError(
                f"{type(model).__name__} predicts no distribution; expected a mixture model, or a "
                "fitted Pipeline or search (with refit) that ends in one"
            )
    distribution: Mixture = model.predict_dist(X)
    return distribution
