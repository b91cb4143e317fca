"""A fitted ensemble as operations: input preparation, every member, and their pool."""

from __future__ import annotations

from typing import Any

import numpy as np

from mixlet.estimators.model import Member, Model
from mixlet.export import lowering
from mixlet.losses import mixture_operations
from mixlet.operations import Program, Vector, join, total


def program(model: Model, notes: dict[str, Any]) -> Program:
    """Return the program that goes from raw columns to answers in the user's units."""
    columns = Vector("input", (), model.n_columns)
    members = [_parameters(member, columns) for member in model.members]
    if model.categories:
        notes = notes | {"category codes, by column": model.categories}
    if not model.families:
        pooled = total(
            [member * weight for member, weight in zip(members, model.weights, strict=True)]
        )
        outputs = model.loss._exported(pooled * model.scale + model.center)
        return Program(model.n_columns, outputs, notes)

    loss: Any = model.loss
    K, M = loss.n_components, len(members)
    by_group = np.arange(M * loss.n_outputs).reshape(M, -1, K).swapaxes(0, 1)
    shares = np.ones(by_group.shape)
    shares[0] = model.weights[:, None]
    table = join(members)[by_group] * shares.ravel()
    outputs = mixture_operations.exported(loss, table, model.units)
    return Program(model.n_columns, outputs, notes | {"families": list(map(repr, model.families))})


def _parameters(member: Member, columns: Vector) -> Vector:
    inputs, net = lowering.features(columns, member.features), member.network
    parameters = net.loss._activated(lowering.layers(net, inputs), net.dtype)
    if member.leverage is None:
        return parameters
    u = lowering.layers(member.leverage, inputs)
    widening = (u * u).dense(np.ones((1, u.width)), np.ones(1)).apply("sqrt")
    place = net.loss.outputs_of("log_scales")
    scales = (parameters[place] * widening).apply("minimum", np.minimum(member.ceilings, 1e300))
    return join([parameters[: place.start], scales, parameters[place.stop :]])
