"""A graph with weights and a loss."""

from collections.abc import Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from mixlet import _checks, _core, _threads, files
from mixlet._checks import Array, Seed
from mixlet.data.rows import RowView, as_rows
from mixlet.losses import Loss, SquaredError
from mixlet.mixture import Mixture
from mixlet.network.dask_arrays import lazy_on_dask
from mixlet.network.graph import Graph, Unit, layered
from mixlet.network.topology import ACTIVATIONS, Topology, check_matrix_size

if TYPE_CHECKING:
    from onnx import ModelProto

type Rows = ArrayLike | RowView

# First weights are larger by these factors, to make up for what the activation squeezes out.
GAINS = {"tanh": 5 / 3, "relu": 2**0.5, "silu": 2**0.5}


class Network:
    """A feed-forward network of any acyclic shape.

    Its methods take `X` of shape (n, n_inputs), or (n,) for one input, and `T` of the shape that
    the loss states. Contiguous or not, float32 and float64 arrays are never copied.

    Parameters
    ----------
    graph : Graph
        Later changes to it do not affect the network.
    loss : Loss, optional
        By default, squared error on every output.
    dtype : {"float64", "float32"}
        The precision of the weights and of all arithmetic.
    random_state : int or Generator, optional
        Seeds the first weights, which are normal with standard deviation
        ``gain / sqrt(links into the unit)``. The gain is 5/3 for tanh, sqrt(2) for ReLU and SiLU,
        1/4 for a mixture's outputs, and otherwise 1.

    Attributes
    ----------
    topology : Topology
    loss : Loss
    dtype : numpy.dtype
    """

    #: The weights that were last run forward, and the same in the core's layout.
    _packed: tuple[Array, Array] | None = None

    def __init__(
        self,
        graph: Graph,
        loss: Loss | None = None,
        *,
        dtype: DTypeLike = "float64",
        random_state: Seed = None,
    ) -> None:
        if not isinstance(graph, Graph):
            raise TypeError(f"graph must be a Graph, not {graph!r}")
        topology = graph.topology()
        self._assemble(
            topology, SquaredError(len(topology.outputs)) if loss is None else loss, dtype
        )
        draws = _checks.generator(random_state).standard_normal(self.n_weights)
        gains = [GAINS.get(activation, 1.0) for activation in topology.activations]
        spreads = gains / np.sqrt(np.maximum(topology.fan_in, 1))
        spreads[topology.outputs] *= self.loss.output_gain
        self.weights = draws * np.repeat(spreads, topology.fan_in)

    @classmethod
    def mlp(
        cls,
        n_inputs: int,
        hidden: Sequence[int],
        loss: Loss | None = None,
        *,
        activation: str = "tanh",
        skip: bool = False,
        dtype: DTypeLike = "float64",
        random_state: Seed = None,
    ) -> Network:
        """Make a multilayer perceptron with biases. Its units are x1..., z1... and y1....

        Parameters
        ----------
        n_inputs : int
        hidden : sequence of int
            The width of each hidden layer. With none, the network is linear.
        loss : Loss, optional
            It sets the number of outputs. By default, squared error on one target.
        activation : {"identity", "tanh", "sigmoid", "relu", "silu", "sin"}
            That of the hidden units.
        skip : bool
            Whether the inputs also feed the outputs directly.
        dtype, random_state
            As for `Network`.

        Returns
        -------
        Network
        """
        loss = SquaredError() if loss is None else _require_loss(loss)
        graph = layered(n_inputs, hidden, loss.n_outputs, activation, skip)
        return cls(graph, loss, dtype=dtype, random_state=random_state)

    @property
    def n_inputs(self) -> int:
        """The number of columns of `X`."""
        return len(self.topology.inputs)

    @property
    def n_outputs(self) -> int:
        """The number of output units."""
        return len(self.topology.outputs)

    @property
    def n_weights(self) -> int:
        """The number of weights, biases included."""
        return self.topology.n_weights

    @property
    def weights(self) -> Array:
        """(n_weights,) A read-only copy of the weights; assign to change them.

        They go receiving unit by receiving unit, in order of creation. Within one, the bias comes
        first, then its sources in order of creation.
        """
        return _checks.read_only(self.own_weights.copy())

    @weights.setter
    def weights(self, values: ArrayLike) -> None:
        self.own_weights = self.like_weights(values, "weights")

    def __getitem__(self, link: tuple[Unit | str, Unit | str]) -> float:
        return float(self.own_weights[self._position(link)])

    def __setitem__(self, link: tuple[Unit | str, Unit | str], value: float) -> None:
        self.own_weights[self._position(link)] = self._representable(value, "the weight")
        self._packed = None

    @lazy_on_dask
    def forward(self, X: Rows, *, n_threads: int | None = None) -> Array:
        """Compute the raw outputs.

        Parameters
        ----------
        X : array_like of shape (n, n_inputs)
        n_threads : int, optional
            By default, every CPU that the process may use. It never changes a result.

        Returns
        -------
        ndarray of shape (n, n_outputs)
        """
        engine, weights = self.packed()
        return engine.forward(weights, self.core_inputs(X), False, _threads.count(n_threads))

    @lazy_on_dask
    def predict(self, X: Rows, *, n_threads: int | None = None) -> Array:
        """Predict values, class probabilities or the mixture's mean, according to the loss.

        Parameters
        ----------
        X : array_like of shape (n, n_inputs)
        n_threads : int, optional

        Returns
        -------
        ndarray of shape (n,) for one target; otherwise (n, n_targets) or (n, n_classes)
        """
        return self.loss.prediction(self.packed(), self.core_inputs(X), _threads.count(n_threads))

    @lazy_on_dask
    def predict_dist(self, X: Rows, *, n_threads: int | None = None) -> Mixture:
        """Predict each row's distribution. The loss must be `MixtureNLL`.

        Parameters
        ----------
        X : array_like of shape (n, n_inputs)
        n_threads : int, optional

        Returns
        -------
        Mixture
        """
        member = self.core_inputs(X), self.packed(), 1.0, None
        return self.loss.distribution([member], _threads.count(n_threads))

    def error(
        self,
        X: Rows,
        T: Rows,
        sample_weight: ArrayLike | None = None,
        *,
        n_threads: int | None = None,
    ) -> float:
        """Compute the loss, summed over rows as in PRML.

        Parameters
        ----------
        X : array_like of shape (n, n_inputs)
        T : array_like of shape (n,) or (n, loss.target_width)
        sample_weight : array_like of shape (n,), optional
            How many times each row counts.
        n_threads : int, optional

        Returns
        -------
        float
        """
        data = self.core_data(X, T, sample_weight)
        return self.engine.evaluate(self.own_weights, data, False, _threads.count(n_threads))[0]

    def row_errors(self, X: Rows, T: Rows, *, n_threads: int | None = None) -> Array:
        """Compute the loss of each row.

        Parameters
        ----------
        X, T, n_threads
            As for `error`.

        Returns
        -------
        ndarray of shape (n,)
        """
        return self.engine.row_errors(
            self.own_weights, self.core_data(X, T), _threads.count(n_threads)
        )

    def error_and_gradient(
        self,
        X: Rows,
        T: Rows,
        sample_weight: ArrayLike | None = None,
        *,
        n_threads: int | None = None,
    ) -> tuple[float, Array]:
        """Compute the error and, by backpropagation, its gradient.

        Parameters
        ----------
        X, T, sample_weight, n_threads
            As for `error`.

        Returns
        -------
        error : float
        gradient : ndarray of shape (n_weights,)
        """
        data = self.core_data(X, T, sample_weight)
        return self.engine.evaluate(self.own_weights, data, True, _threads.count(n_threads))

    def jacobian(self, X: Rows, *, n_threads: int | None = None) -> Array:
        """Compute the derivatives of `forward` by the inputs (PRML 5.70).

        Parameters
        ----------
        X : array_like of shape (n, n_inputs)
        n_threads : int, optional

        Returns
        -------
        ndarray of shape (n, n_outputs, n_inputs)
        """
        return self.engine.jacobian(
            self.own_weights, self.core_inputs(X), _threads.count(n_threads)
        )

    def hessian_vector(
        self,
        X: Rows,
        T: Rows,
        v: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        kind: str = "exact",
        n_threads: int | None = None,
    ) -> Array:
        """Multiply a vector by the error's Hessian, for less than three gradients (PRML 5.4.6).

        Parameters
        ----------
        X, T, sample_weight, kind, n_threads
            As for `hessian`.
        v : array_like of shape (n_weights,)

        Returns
        -------
        ndarray of shape (n_weights,)
        """
        return self._curvature(
            self.core_data(X, T, sample_weight), kind, self.like_weights(v, "v"), n_threads
        )

    def hessian(
        self,
        X: Rows,
        T: Rows,
        sample_weight: ArrayLike | None = None,
        *,
        kind: str = "exact",
        n_threads: int | None = None,
    ) -> Array:
        """Compute the error's second derivatives by the weights, for up to 5,000 weights.

        Parameters
        ----------
        X, T, sample_weight, n_threads
            As for `error`.
        kind : {"exact", "gauss_newton"}
            The second is positive semi-definite. For a mixture it takes each component's Fisher
            information, weighted by its responsibility.

        Returns
        -------
        ndarray of shape (n_weights, n_weights)
        """
        check_matrix_size(self.n_weights, "hessian_vector")
        return self._curvature(self.core_data(X, T, sample_weight), kind, None, n_threads)

    def dump(self, language: str, prefix: str = "mixlet") -> str:
        """Write the network as source text.

        Parameters
        ----------
        language : {"python", "r", "c"}
            Python and R get a function ``forward`` with one formula for each unit. It takes one
            number or vector for each input, and returns a tuple or a list of the outputs. C gets
            ``mixlet_forward``, and ``mixlet_predict`` for values, probabilities or a mixture.
        prefix : str
            It starts the names of the C functions.

        Returns
        -------
        str
        """
        from mixlet.export import c, text
        from mixlet.network import formulas, lowering

        if (language := text.language(language)) == "c":
            return c.source_text(lowering.network_programs(self), prefix)
        return formulas.source_text(self.topology, self.own_weights, language)

    def to_onnx(self) -> ModelProto:
        """Convert the network to ONNX, which needs the `onnx` package.

        Returns
        -------
        onnx.ModelProto
            It takes float64 "X" of shape (n, n_inputs), and gives the raw "outputs" and then the
            values, probabilities or mixture parameters.
        """
        from mixlet.export import onnx_graph
        from mixlet.network import lowering

        return onnx_graph.model(lowering.network_programs(self).values())

    def save(self, path: str | PathLike[str]) -> None:
        """Write the network to a file for `mixlet.load`. A failure leaves an earlier file intact.

        Parameters
        ----------
        path : str or path
        """
        files.save(self, path)

    def copy(self, dtype: DTypeLike | None = None, *, weights: ArrayLike | None = None) -> Network:
        """Return an independent network with the same graph and loss.

        Parameters
        ----------
        dtype : {"float64", "float32"}, optional
        weights : array_like of shape (n_weights,), optional
            The copy's, if they are to differ.

        Returns
        -------
        Network
        """
        other = object.__new__(type(self))
        vars(other).update(vars(self))  # the engine never changes, so it can be shared
        if dtype is not None:
            other._assemble(self.topology, self.loss, dtype)
        other.weights = self.own_weights if weights is None else weights
        return other

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_record, (self.record(),)

    def __repr__(self) -> str:
        n_hidden = len(self.topology.names) - 1 - self.n_inputs - self.n_outputs
        return (
            f"<Network: {self.n_inputs} inputs, {n_hidden} hidden units, {self.n_outputs} outputs, "
            f"{self.n_weights} {self.dtype} weights, {self.loss}>"
        )

    def _assemble(self, topology: Topology, loss: Loss, dtype: DTypeLike) -> None:
        if np.dtype(dtype) not in _checks.FLOATS:
            raise ValueError(f"dtype must be 'float64' or 'float32', not {dtype!r}")
        _check_outputs(topology, _require_loss(loss))
        self.topology, self.loss = topology, loss
        self.dtype: np.dtype[Any] = np.dtype(dtype)
        engine = _core.Engine64 if self.dtype == np.float64 else _core.Engine32
        self.engine = engine(
            topology.offsets,
            topology.sources,
            np.array([ACTIVATIONS.index(name) for name in topology.activations], dtype=np.int32),
            topology.depths,
            topology.inputs,
            topology.outputs,
            type(loss).__name__,
            loss.core_options(),
        )

    @classmethod
    def from_parts(cls, topology: Topology, loss: Loss, weights: Array) -> Network:
        """Make a network from a finished graph and its (n_weights,) weights, in their dtype."""
        net = object.__new__(cls)
        net._assemble(topology, loss, weights.dtype)
        net.weights = weights
        return net

    def record(self) -> dict[str, Any]:
        """Return what a model file holds."""
        return {"topology": self.topology, "loss": self.loss, "weights": self.own_weights}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Network:
        """Rebuild a network from what `record` gave."""
        return cls.from_parts(**record)

    def _representable(self, values: ArrayLike, name: str) -> Array:
        values = _checks.floats(values, name)
        fits = abs(values) <= min(np.finfo(self.dtype).max, np.finfo(values.dtype).max)
        _checks.require_all(fits, values, name, "finite numbers that fit the network's dtype")
        return values.astype(self.dtype)

    def like_weights(self, values: ArrayLike, name: str) -> Array:
        """Return a checked (n_weights,) array in the network's dtype."""
        values = self._representable(values, name)
        if values.shape != (self.n_weights,):
            raise ValueError(f"{name} must have shape ({self.n_weights},), not {values.shape}")
        return values

    def _position(self, link: tuple[Unit | str, Unit | str]) -> int:
        if not isinstance(link, tuple) or len(link) != 2:
            raise TypeError(
                f"name a weight by its two ends, as in net['x1', 'z1'], not by {link!r}"
            )
        source, target = (end.name if isinstance(end, Unit) else end for end in link)
        return self.topology.position(source, target)

    def core_inputs(self, X: Rows) -> _core.Rows:
        """Return the checked inputs in the core's form."""
        return as_rows(X, "X", self.n_inputs)[0]

    def packed(self) -> _core.Fitted:
        """Return the engine, and the weights in its layout."""
        weights, packed = self.own_weights, self._packed
        if packed is None or packed[0] is not weights:
            packed = self._packed = weights, self.engine.pack(weights)
        return self.engine, packed[1]

    def _curvature(
        self, data: _core.Data, kind: str, v: Array | None, n_threads: int | None
    ) -> Array:
        is_exact = _checks.choice(kind, "kind", ["exact", "gauss_newton"]) == "exact"
        return self.engine.curvature(self.own_weights, data, is_exact, v, _threads.count(n_threads))

    def core_data(
        self, X: Rows, T: Rows, sample_weight: Any = None, *, prefix: str = ""
    ) -> _core.Data:
        """Check that the arrays fit the network and each other. `prefix` starts their names."""
        inputs, n_rows = as_rows(X, prefix + "X", self.n_inputs)
        targets, n_targets = self.loss.target_rows(T, prefix + "T")
        if n_targets != n_rows:
            raise ValueError(f"{prefix}X has {n_rows} rows, but {prefix}T has {n_targets}")
        if sample_weight is None:
            return inputs, targets, None
        weights, n_weights = as_rows(sample_weight, prefix + "sample_weight", 1)
        if n_weights != n_rows:
            raise ValueError(f"{prefix}X has {n_rows} rows, but sample_weight has {n_weights}")
        return inputs, targets, weights


def _require_loss(loss: Any) -> Loss:
    if not isinstance(loss, Loss):
        raise TypeError(f"loss must be an instance of a class in mixlet.losses, not {loss!r}")
    return loss


def _check_outputs(topology: Topology, loss: Loss) -> None:
    if len(topology.outputs) != loss.n_outputs:
        raise ValueError(
            f"{loss} needs {loss.n_outputs} outputs, but the graph has {len(topology.outputs)}"
        )
    for unit in topology.outputs:
        if loss.takes_raw_scores and topology.activations[unit] != "identity":
            raise ValueError(
                f"the output {topology.names[unit]!r} has a {topology.activations[unit]} "
                f"activation, but {type(loss).__name__} takes raw scores and applies its own; "
                "use activation='identity'"
            )
