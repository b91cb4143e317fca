"""NetClassifier against scikit-learn's MLP, and one network's training time for the same passes.

python benchmarks/classification.py [oilflow.npz]
"""

import sys
import warnings

import numpy as np
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import data
import mixlet as mx
from timing import Table, best_times

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    sets = {
        "digits": load_digits(return_X_y=True),
        "breast cancer": load_breast_cancer(return_X_y=True),
    }
    if sys.argv[1:]:  # Bishop's oil-flow data
        oil = np.load(sys.argv[1])
        sets["oil flow"] = oil["DataTrn"], oil["DataTrnLbls"].argmax(axis=1)
    print("| Log loss, 5 folds | MLPClassifier | NetClassifier |\n|---|--:|--:|")
    for name, (X, y) in sets.items():
        models = (
            make_pipeline(StandardScaler(), MLPClassifier(random_state=0)),
            mx.NetClassifier(random_state=0),
        )
        losses = [
            np.mean(
                [
                    log_loss(y_test, model.fit(A, b).predict_proba(X_test))
                    for A, b, X_test, y_test in data.random_splits(X, y, 5)
                ]
            )
            for model in models
        ]
        print(f"| {name} | {losses[0]:.4f} | {losses[1]:.4f} |", flush=True)

    table = Table("100 ReLU units, 50 passes in batches of 200")
    inputs = np.random.default_rng(0).normal(size=(8000, 8))
    problems = {
        "digits": (
            MLPClassifier,
            mx.NetClassifier,
            StandardScaler().fit_transform(sets["digits"][0]),
            sets["digits"][1],
        ),
        "regression, 8,000 rows": (
            MLPRegressor,
            mx.NetRegressor,
            inputs,
            np.sin(inputs).sum(axis=1),
        ),
    }
    for name, (theirs, ours, X, y) in problems.items():
        models = {
            "scikit-learn": theirs(max_iter=50, n_iter_no_change=50),
            "mixlet": ours(
                (100,),
                activation="relu",
                solver=mx.solvers.Adam(batch_size=200),
                max_iter=50,
                n_members=1,
            ),
        }
        table.add(
            name, best_times({k: lambda m=m, X=X, y=y: m.fit(X, y) for k, m in models.items()})
        )
