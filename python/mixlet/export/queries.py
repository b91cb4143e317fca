"""A mixture's mean, CDF and quantiles as operations, for each of its L targets on its own."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from mixlet.export import components
from mixlet.export.operations import Program, Vector, join
from mixlet.families import Family

#: Of bisection, which leaves no digit of a double to find.
N_HALVINGS = 60


@dataclass(frozen=True)
class Queries:
    """Programs whose input starts with a row's `parameters`, end to end.

    Attributes
    ----------
    parameters : list of str
        Names of the model's outputs.
    mean : Program
    cdf : Program
        L values follow in its input.
    halving : Program
        L levels follow in its input, and then a state of 3 L numbers, of which it gives the next.
        From zeros, after `N_HALVINGS`, the first L of those are the quantiles.
    """

    parameters: list[str]
    mean: Program
    cdf: Program
    halving: Program

    @classmethod
    def of(cls, model: Program, families: Sequence[Family]) -> Self:
        """Return those for a model's outputs."""
        names = [name for name in model.outputs if name != "covariances"]
        widths, L = [model.outputs[name][0].width for name in names], len(families)
        starts = np.cumsum([0, *widths])

        def program(n_more: int, query: str) -> Program:
            row = Vector("input", (), int(starts[-1]) + n_more * L)
            arrays = {
                name: row[start:end]
                for name, start, end in zip(names, starts, starts[1:], strict=False)
            }
            answers = [
                getattr(target, query)(*(row[starts[-1] + i * L + j] for i in range(n_more)))
                for j, target in enumerate(_targets(arrays, families))
            ]
            by_kind = np.arange(L * answers[0].width).reshape(L, -1).T
            shape = () if by_kind.size == 1 else (by_kind.size,)
            return Program(row.width, {query: (join(answers)[by_kind], shape)}, {})

        return cls(names, program(0, "mean"), program(1, "cdf"), program(4, "halving"))


def with_mean(model: Program, families: Sequence[Family]) -> Program:
    """Return the model, with the mean as one more output."""
    arrays = {name: vector for name, (vector, _) in model.outputs.items()}
    mean = join([target.mean() for target in _targets(arrays, families)])
    outputs = model.outputs | {"mean": (mean, () if mean.width == 1 else (mean.width,))}
    return Program(model.n_inputs, outputs, model.notes)


@dataclass(frozen=True)
class _Target:
    """One target's components. Its answers are vectors of one number."""

    family: Family
    weights: Vector
    centers: Vector
    scales: Vector
    dof: Vector | None

    def mean(self) -> Vector:
        if not self.family.is_periodic:
            return self._average(components.means(self.family, self.centers, self.scales))
        return self._wrapped(self._direction() / self._radians)

    def cdf(self, y: Vector) -> Vector:
        return y.apply("if_nan", y, self._cdf(y.apply("if_nan", 0, y).clip(-1e300, 1e300)))

    def halving(self, level: Vector, answer: Vector, low: Vector, high: Vector) -> Vector:
        """Halve the range of t, which starts at -1 and 1, and whose `_value` rises with it."""
        low, high = low.apply("if_equal", high, -1, low), low.apply("if_equal", high, 1, high)
        middle = (low + high) * 0.5
        reached = self._cdf(self._value(middle))
        low, high = (
            reached.apply("if_less", level, middle, low),
            reached.apply("if_less", level, high, middle),
        )
        (least, most), answer = np.clip(self.family.support, -1e300, 1e300), self._value(high)
        if self.family.is_periodic:
            answer = self._wrapped(answer)
        elif self.family.is_discrete:
            answer = self._floor(answer)
        else:
            answer = self._value(low).apply("if_less", least, least, answer)
        return join([answer.clip(least, most), low, high])

    def _cdf(self, y: Vector) -> Vector:
        family, (least, most) = self.family, np.clip(self.family.support, -1e300, 1e300)
        if family.is_periodic:
            cut = self._direction() - math.pi
            turns = (y * self._radians - cut) * (0.5 / math.pi)
            ends = cut, cut + (turns - turns.apply("floor")) * (2 * math.pi)
            scales, backwards = self.scales * self._radians, self.centers * -self._radians
            first, last = (components.turns_below(scales, backwards + end) for end in ends)
            return self._average(last - first)
        u = y
        if family.is_discrete:
            y = self._floor(y)
            u = y.clip(0, 1e15) if family.is_count else y + family.lattice[0] / 2
            least, most = least - family.lattice[0] / 2, most - family.lattice[0] / 2
        elif family.is_log:
            u = (y + family.shift).apply("maximum", 1e-300).apply("log")
        inside = self._average(components.cdfs(family, self.centers, self.scales, self.dof, u))
        return y.apply("if_less", least, 0, y.apply("if_less", most, inside, 1))

    def _value(self, t: Vector) -> Vector:
        if self.family.is_periodic:
            return (self._direction() + t * math.pi) / self._radians
        growth = (t * 40).apply("exp")
        u = growth - (t * -40).apply("exp")
        if self.family.is_count:
            return u
        heaviest = self._average(self.weights * self.centers) / self._average(self.weights)
        u = u * self._average(self.scales.apply("log")).apply("exp") + heaviest
        return u.clip(-700, 700).apply("exp") - self.family.shift if self.family.is_log else u

    def _direction(self) -> Vector:
        """Return the mean in radians. Each step cubes the error, and needs no arctangent."""
        angles, lengths = (
            self.centers * self._radians,
            components.resultants(self.scales * self._radians),
        )
        sine, cosine = (
            self._average(lengths * (angles + phase).apply("sin")) for phase in (0, math.pi / 2)
        )
        length = (sine * sine + cosine * cosine + 1e-300).apply("sqrt")
        angle = cosine.apply("if_less", 0, math.pi, 0)
        for _ in range(5):
            angle += (
                sine * (angle + math.pi / 2).apply("sin") - cosine * angle.apply("sin")
            ) / length
        return angle

    def _average(self, values: Vector) -> Vector:
        return (self.weights * values).dense(np.ones((1, values.width)), np.zeros(1))

    def _floor(self, y: Vector) -> Vector:
        step, origin = self.family.lattice
        slack = 0 if step % 1 == origin % 1 == 0 else 1e-6
        return ((y - origin) / step + slack).apply("floor") * step + origin

    def _wrapped(self, y: Vector) -> Vector:
        low, high = self.family.bounds
        return y - ((y - low) / (high - low)).apply("floor") * (high - low)

    @property
    def _radians(self) -> float:
        return float(2 * math.pi / np.ptp(self.family.bounds))


def _targets(arrays: dict[str, Vector], families: Sequence[Family]) -> list[_Target]:
    L, with_dof = len(families), [j for j, family in enumerate(families) if family.has_dof]
    return [
        _Target(
            family,
            arrays["weights"],
            arrays["means"][j::L],
            arrays["scales"][j::L],
            arrays["dof"][with_dof.index(j) :: len(with_dof)] if family.has_dof else None,
        )
        for j, family in enumerate(families)
    ]
