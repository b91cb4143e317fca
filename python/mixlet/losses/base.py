"""What every loss has."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from mixlet import _core
from mixlet._checks import Array
from mixlet._plain import Plain
from mixlet.data.rows import as_rows
from mixlet.export.operations import Vector
from mixlet.mixture import Mixture


class Loss(Plain):
    """What a network needs to know about its error function."""

    #: Whether the outputs are raw scores, which the loss itself turns into probabilities or scales.
    takes_raw_scores: ClassVar[bool] = True
    #: Whether the loss stands for Gaussian noise of a size that it does not itself predict.
    has_noise: ClassVar[bool] = False
    #: A factor on the first weights into the outputs.
    output_gain: ClassVar[float] = 1.0

    @property
    def output_groups(self) -> dict[str, int]:
        """The kinds of output, in order, and how many there are of each."""
        raise NotImplementedError

    @property
    def n_outputs(self) -> int:
        """The number of outputs that the network must have."""
        return sum(self.output_groups.values())

    @property
    def target_width(self) -> int:
        """The number of columns of `T`."""
        return self.n_outputs

    def outputs_of(self, group: str) -> slice:
        """Return the place among the outputs of one of `output_groups`."""
        sizes = self.output_groups
        start = sum(list(sizes.values())[: list(sizes).index(group)])
        return slice(start, start + sizes[group])

    def core_options(self) -> dict[str, list[float]]:
        """Return the options of the core's loss of the same name."""
        return {name: [value] for name, value in vars(self).items()}

    def target_rows(self, T: Any, name: str) -> tuple[Array | _core.View, int]:
        """Return the targets in the core's form, and their number of rows."""
        return as_rows(T, name, self.target_width)

    def prediction(self, network: _core.Fitted, X: _core.Rows, n_threads: int) -> Array:
        """Return a network's point predictions."""
        engine, weights = network
        return self.squeeze(engine.forward(weights, X, True, n_threads))

    def distribution(self, members: Sequence[_core.Member], n_threads: int) -> Mixture:
        """Return the networks' pooled distributions."""
        raise TypeError(f"{type(self).__name__} predicts no mixture; use predict, or MixtureNLL")

    def squeeze(self, values: Array) -> Array:
        """Return (n, n_outputs) values, as (n,) for one output."""
        return values[:, 0] if self.n_outputs == 1 else values

    def moderated(self, outputs: Array, covariances: Array) -> Array | None:
        """Average the prediction over uncertain outputs; None if that leaves it as it is."""
        return None

    def activated(self, raw: Vector, dtype: np.dtype[Any]) -> Vector:
        """For the exporters: the operations that the core's `activate` does."""
        return raw

    def exported(self, parameters: Vector) -> dict[str, tuple[Vector, tuple[int, ...]]]:
        """For the exporters: the named answers, and their shapes for one row."""
        name = "probabilities" if self.takes_raw_scores else "prediction"
        return {name: (parameters, () if self.n_outputs == 1 else (self.n_outputs,))}

    def _keep(self, **checked: object) -> None:
        """Store checked arguments as plain Python values, although the class is frozen."""
        vars(self).update(checked)
