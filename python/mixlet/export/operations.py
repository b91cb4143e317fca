"""A model as a list of plain operations, which every exporter reads.

Arithmetic on a `Vector` computes nothing: it records an operation. Each vector stands for `width`
numbers of one row.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from mixlet._checks import Array


@dataclass(frozen=True, eq=False, repr=False)
class Vector:
    """The result of one operation.

    ======================================  =====================================================
    input                                   the row of raw inputs
    add, subtract, multiply, divide,        of two operands, element by element
    minimum, maximum
    exp, log, sqrt, floor, sin, tanh,       of one
    sigmoid, relu
    betainc                                 (x, a, b): the regularised incomplete beta function
    if_nan                                  (x, a, b): a where x is NaN, otherwise b
    if_equal                                (x, y, a, b): a where x equals y, otherwise b
    if_less                                 (x, y, a, b): a where x is below y, otherwise b
    lookup                                  (x, table): the entries at the whole numbers x
    cast                                    (x,), to `dtype`
    take                                    (x, indices)
    join                                    any number of vectors, end to end
    dense                                   (x, weights of shape (width, x.width), biases)
    softmax                                 (x,)
    ======================================  =====================================================

    An operand of an element-by-element operation is a vector of the same width and dtype, or a
    constant array of shape () or (width,).
    """

    operation: str
    operands: tuple[Any, ...]
    width: int
    dtype: np.dtype[Any] = field(default_factory=lambda: np.dtype(np.float64))

    __array_ufunc__ = None  # so that an array times a vector is a vector

    def apply(self, operation: str, *others: Vector | ArrayLike) -> Vector:
        """Record an element-by-element operation on this and the others, or a softmax."""
        return Vector(operation, (self, *map(self._operand, others)), self.width, self.dtype)

    def __add__(self, other: Vector | ArrayLike) -> Vector:
        return self if _is_all(other, 0) else self.apply("add", other)

    def __sub__(self, other: Vector | ArrayLike) -> Vector:
        return self if _is_all(other, 0) else self.apply("subtract", other)

    def __mul__(self, other: Vector | ArrayLike) -> Vector:
        return self if _is_all(other, 1) else self.apply("multiply", other)

    def __truediv__(self, other: Vector | ArrayLike) -> Vector:
        return self.apply("divide", other)

    def __getitem__(self, indices: Any) -> Vector:
        chosen = np.arange(self.width)[indices].ravel()
        if np.array_equal(chosen, np.arange(self.width)):
            return self
        return Vector("take", (self, chosen), len(chosen), self.dtype)

    def clip(self, low: Vector | ArrayLike, high: Vector | ArrayLike) -> Vector:
        """Record a limit on either side."""
        return self.apply("maximum", low).apply("minimum", high)

    def lookup(self, table: Array) -> Vector:
        """Record ``table[self]``."""
        return Vector("lookup", (self, table), self.width)

    def cast(self, dtype: DTypeLike) -> Vector:
        """Record a change of precision."""
        return self if self.dtype == dtype else Vector("cast", (self,), self.width, np.dtype(dtype))

    def dense(self, weights: Array, biases: Array) -> Vector:
        """Record ``weights @ self + biases``."""
        constants = weights.astype(self.dtype), biases.astype(self.dtype)
        return Vector("dense", (self, *constants), len(biases), self.dtype)

    def _operand(self, other: Vector | ArrayLike) -> Vector | Array:
        if isinstance(other, Vector):
            return other[np.zeros(self.width, dtype=int)] if other.width == 1 else other
        constant = np.asarray(other, dtype=self.dtype)
        return constant.ravel()[:1].reshape(()) if _is_all(constant, constant.flat[0]) else constant


def join(vectors: Sequence[Vector]) -> Vector:
    """Record vectors laid end to end."""
    if len(vectors) == 1:
        return vectors[0]
    return Vector("join", tuple(vectors), sum(vector.width for vector in vectors), vectors[0].dtype)


def total(vectors: Sequence[Vector]) -> Vector:
    """Record the sum of vectors."""
    return sum(vectors[1:], vectors[0])


@dataclass(frozen=True)
class Program:
    """A whole model.

    Attributes
    ----------
    n_inputs : int
    outputs : dict
        From each output's name to its float64 vector, and its shape for one row.
    notes : dict
        What a user needs to know to call it, such as the names of the inputs. JSON can hold it.
    """

    n_inputs: int
    outputs: dict[str, tuple[Vector, tuple[int, ...]]]
    notes: dict[str, Any]

    def operations(self) -> list[Vector]:
        """Return every vector that the outputs need, each after its operands."""
        ordered: dict[Vector, None] = {}
        pending = [(vector, False) for vector, _ in reversed(self.outputs.values())]
        while pending:
            vector, is_ready = pending.pop()
            if is_ready:
                ordered[vector] = None
            elif vector not in ordered:
                pending.append((vector, True))
                pending += [(v, False) for v in reversed(vector.operands) if isinstance(v, Vector)]
        return list(ordered)

    def variables(self) -> dict[Vector, int]:
        """Return the operations in order, each with the number of the variable that holds it.

        A variable is used again once nothing needs its value, so memory stays small. It always
        holds the same dtype, and never an operand of the operation that writes it.
        """
        operations = self.operations()
        last_use = {v: op for op in operations for v in op.operands if isinstance(v, Vector)}
        for vector in operations[0], *(vector for vector, _ in self.outputs.values()):
            last_use.pop(vector, None)  # the input, and the outputs
        numbers: dict[Vector, int] = {}
        free: dict[Any, list[int]] = defaultdict(list)
        unused = count()
        for vector in operations:
            numbers[vector] = free[vector.dtype].pop() if free[vector.dtype] else next(unused)
            for operand in vector.operands:
                if isinstance(operand, Vector) and last_use.get(operand) is vector:
                    free[operand.dtype].append(numbers[operand])
                    del last_use[operand]
        return numbers


def _is_all(other: Vector | ArrayLike, value: float) -> bool:
    return not isinstance(other, Vector) and bool(np.all(np.asarray(other) == value))
