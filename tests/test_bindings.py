"""No argument that Python can pass, even to the private core, crashes the process."""

import contextlib
import random

import numpy as np
import pytest

import mixlet as mx
from helpers import LOSSES
from mixlet import _core

NET = mx.Network.mlp(2, [3], mx.losses.MixtureNLL(2), random_state=0)
X, T, W = np.ones((5, 2)), np.ones(5), NET.weights
PACKED = NET.engine.pack(W)
DATA, ONES = (X, T, None), np.ones((5, 2, 1))
ODD = [
    None,
    -1,
    0,
    3,
    np.nan,
    "cdf",
    (),
    (X,),
    (X, X, X),
    (T, T, T),
    [],
    np.empty(0),
    np.empty((0, 2)),
    np.float64(1),
]
ODD += [
    X,
    X.T,
    T,
    W[::-1],
    W * np.nan,
    ONES * np.inf,
    -ONES,
    0 * ONES,
    ONES[:, :0],
    np.array(1.0),
    np.arange(9),
    np.array([-5, 99]),
]


def minimize(solver, weights, max_iter, penalties):
    return NET.engine.objective(DATA, penalties, False, 2).minimize(solver, weights, max_iter)


def query(weights, means, scales, dof, factors, families, points):
    batch = _core.Batch(weights, means, scales, dof, factors, families, 2)
    batch.moments(True), batch.sample(2, 0), batch.modes(0.1, 0.01, 5), batch.highest_joint_peak()
    batch.density(points, True), batch.highest_density_region(points[:, 0, 0])
    batch.log_likelihood(points, points + 1), batch.group_components(1)
    batch.sensitivities(0, None), batch.sensitivities(0, points[:, 0, 0])
    for name in "cdf", "quantile", "crps", "excess_above", "mass":
        batch.answer(name, points, points)


def pool(rows, engine, weights, first_scale, ceilings, factors, shifts):
    leverage = NET.packed(), first_scale, ceilings
    members = [(rows, (engine, weights), 0.5, leverage), (X, NET.packed(), 0.5, None)]
    _core.average(members, 2), _core.join(members, factors, shifts, 2)


def hidden(columns, values, rate):
    (view := _core.View(X, None, _core.Features(np.zeros((0, 8)), []))).hide(columns, values, rate)
    engine, solver = (
        NET.engine,
        _core.AdamOptions(
            _core.Batching(2, 0, 1, True, 0.1), 0.1, 0, True, 0, [0], 1, 0.9, 0.9, 1, 0.1
        ),
    )
    engine.objective((view, T, None), W**2, False, 2).minimize(solver, W.copy(), 2)


FACTORS = np.ones((5, 2, 2, 2))
graph = NET.topology
CALLS = [
    (NET.engine.evaluate, [W, DATA, True, 2]),
    (NET.engine.row_errors, [W, DATA, 2]),
    (NET.engine.forward, [PACKED, X, True, 2]),
    (NET.engine.jacobian, [W, X, 2]),
    (NET.engine.curvature, [W, DATA, True, W, 2]),
    (NET.engine.output_covariance, [W, X, W, 1, 2]),
    (NET.engine.layers, [W]),
    (pool, [X, NET.engine, PACKED, 2, T[:2], T[:3], T[:3]]),
    (_core.factors_from_couplings, [np.ones((5, 2, 2)), ONES, 2]),
    (_core.marginal_scales, [FACTORS, 2]),
    (_core.reorder_factors, [FACTORS, [1, 0], 2]),
    (_core.conditional_offsets, [FACTORS, ONES, 2]),
    (_core.posterior_root, [np.eye(5), T]),
    (
        lambda array, rows, table, *curve: _core.View(
            array, rows, _core.Features(table, [curve])
        ).read32(2),
        [X, np.arange(3), -np.ones((2, 8)), 1, 0.5, 3, T.cumsum(), T],
    ),
    (hidden, [[0, -1], [0.0, 1.0], 0.5]),
    (_core.matmul, [X, X.T]),
    (
        minimize,
        [
            _core.AdamOptions(
                _core.Batching(2, 0, 1, True, 0.1), 0.1, 0, True, 0, [0], 1, 0.9, 0.9, 1, 0.1
            ),
            W.copy(),
            2,
            W**2,
        ],
    ),
    (minimize, [_core.ScgOptions(5, 0), W.copy(), 2, W**2]),
    (
        _core.Engine64,
        [
            graph.offsets,
            graph.sources,
            0 * graph.depths,
            graph.depths,
            graph.inputs,
            graph.outputs,
            "MixtureNLL",
            NET.loss.core_options(),
        ],
    ),
    *(
        (
            query,
            [
                X / 2,
                ONES * [[0.2], [0.7]],
                ONES,
                3 * ONES,
                None,
                [family.core_options()],
                ONES[:, :1] / 2,
            ],
        )
        for loss in [LOSSES[3], *LOSSES[8:]]
        for family in loss.families[:1]
    ),
]


@pytest.mark.parametrize(("function", "arguments"), CALLS)
@pytest.mark.filterwarnings("ignore")
def test_odd_arguments_raise_or_return(function, arguments):
    function(*arguments)
    dice, n_refused = random.Random(0), 0
    for place in range(len(arguments)):
        for odd in ODD:
            for n_changes in 1, 2:
                changed = [
                    *arguments[:place],
                    odd.copy() if isinstance(odd, np.ndarray) else odd,
                    *arguments[place + 1 :],
                ]
                if n_changes == 2:
                    changed[dice.randrange(len(changed))] = dice.choice(ODD[:12])
                with contextlib.suppress(ValueError, TypeError, IndexError, RuntimeError):
                    function(*changed)
                    continue
                n_refused += 1
    assert n_refused > len(ODD) / 2
