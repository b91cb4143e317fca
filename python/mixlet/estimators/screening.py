"""Finding the few inputs that matter among many, by a group lasso on a small network."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from mixlet._checks import Array
from mixlet.estimators.tasks import Task
from mixlet.network import Network
from mixlet.rows import RowView
from mixlet.solvers import MemberAdam
from mixlet.training import train

_N_UNITS = 32
_N_ROUNDS, _ROWS_PER_ROUND = 16, 15_000
_PENALTY = 0.3  # times the root of the number of rows, as a lasso needs to beat chance
_GROWTH = 1.2  # of the penalty, after a round that leaves too many inputs
_LEAST_SHARE = 0.1  # of the strongest input's weights
_MOST_KEPT = 1 / 3  # of the inputs


def screen(
    task: Task,
    X: RowView,
    T: Array,
    counts: Array | None,
    seed: int,
    is_cancelled: Callable[[], bool],
) -> Array:
    """Return the ascending numbers of the inputs to keep."""
    n_rows, n_inputs = X.shape
    net = Network.mlp(
        n_inputs, [_N_UNITS], task.loss, activation="silu", dtype="float32", random_state=seed
    )
    task.initialise(net)
    graph, random = net.topology, np.random.default_rng(seed)
    is_first = np.isin(graph.sources, graph.inputs)
    inputs = graph.sources[is_first] - graph.inputs[0]
    counts = None if counts is None else counts / counts.mean()

    # A decay of 1 / |w| pulls as the lasso does, so each round takes it from the last.
    sizes, totals = np.ones(n_inputs), np.zeros(n_inputs)
    penalty, n_most = _PENALTY * np.sqrt(n_rows), int(_MOST_KEPT * n_inputs)
    for _ in range(_N_ROUNDS):
        decay = np.where(graph.is_bias, 0, penalty)
        decay[is_first] /= sizes[inputs] + 0.01
        train(
            net,
            X,
            T,
            MemberAdam(clip_norm=10),
            max(1, _ROWS_PER_ROUND // n_rows),
            sample_weight=counts,
            weight_decay=decay,
            progress=False,
            n_threads=1,
            random_state=random,
        )
        if is_cancelled():
            break
        sizes = np.sqrt(np.bincount(inputs, net.weights[is_first] ** 2))
        totals = totals / 2 + sizes
        if np.sum(sizes >= _LEAST_SHARE * sizes.max()) > n_most:
            penalty *= _GROWTH
    strongest = np.argsort(-totals, kind="stable")[:n_most]
    return np.sort(strongest[totals[strongest] >= _LEAST_SHARE * totals.max()])
