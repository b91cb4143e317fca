"""A fitted ensemble as operations: input preparation, every member, and their pool."""

from typing import Any

import numpy as np

from mixlet.export.operations import Program, Vector, join
from mixlet.model.model import Member, Model
from mixlet.network import lowering

_UNITS = {
    "date": "seconds since 1970",
    "instant": "seconds since 1970 in UTC",
    "time": "seconds since midnight",
    "duration": "seconds",
    "unused": "ignored",
}


def program(model: Model, notes: dict[str, Any]) -> Program:
    """Return the program that goes from the matrix of columns to answers in the user's units."""
    columns = dict(enumerate(model.schema.columns))
    row = Vector("input", (), len(columns))
    parameters = [_parameters(member, row) for member in model.members]
    first = row[:1]
    zero = first.apply("if_nan", 0, first).apply("minimum", 0).apply("maximum", 0)
    weights, spread = zero[[0] * len(parameters)] + model.weights, None
    if model.doubt is not None:
        n_unknown, spread = model.doubt.exported(row)
    if model.stand_ins:
        others = {member: _parameters(member, row) for member in dict.fromkeys(model.places)}

        def chosen(usual: Vector, other: Vector | list[float]) -> Vector:
            return n_unknown[[0] * usual.width].apply("if_equal", 0, usual, other)

        pairs = zip(parameters, model.places, strict=True)
        parameters = [chosen(usual, others[member]) for usual, member in pairs]
        weights = chosen(weights, [member.weight for member in model.places])
    with_levels = {j: column for j, column in columns.items() if column.has_levels}
    about_columns = {
        "category codes, by column": {j: column.levels for j, column in with_levels.items()},
        "code of any other category": sorted({repr(c.unseen) for c in with_levels.values()}),
        "units, by column": {j: _UNITS[c.kind] for j, c in columns.items() if c.kind in _UNITS},
    }
    notes = notes | {key: note for key, note in about_columns.items() if note} | model.head.notes
    return Program(row.width, model.head.exported(parameters, weights, spread), notes)


def _parameters(member: Member, columns: Vector) -> Vector:
    inputs, (net, leverage) = lowering.features(columns, member.features), member.precise
    parameters = net.loss.activated(lowering.layers(net, inputs), net.dtype)
    if leverage is None:
        return parameters
    u = lowering.layers(leverage, inputs)
    widening = (u * u).dense(np.ones((1, u.width)), np.ones(1)).apply("sqrt")
    place = net.loss.outputs_of("log_scales")
    scales = (parameters[place] * widening).apply("minimum", np.minimum(member.ceilings, 1e300))
    return join([parameters[: place.start], scales, parameters[place.stop :]])
