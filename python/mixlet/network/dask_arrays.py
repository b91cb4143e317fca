"""Training and predicting on Dask arrays. Dask is imported only when one is met."""

import copy
import functools
import inspect
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from mixlet import _core, _threads
from mixlet._checks import Array
from mixlet.mixture import Mixture

if TYPE_CHECKING:
    from mixlet.network.network import Network


def is_dask(X: Any) -> bool:
    """Return whether this is a Dask array."""
    return type(X).__module__.startswith("dask.array")


def lazy_on_dask[Method: Callable[..., Any]](method: Method) -> Method:
    """Make a method of X return Dask arrays, or a delayed `Mixture`, for a Dask array."""

    @functools.wraps(method)
    def wrapper(self: Any, X: Any, *arguments: Any, **options: Any) -> Any:
        if not is_dask(X):
            return method(self, X, *arguments, **options)
        return _by_chunk(copy.copy(self), method.__name__, X, arguments, options)

    return cast(Method, wrapper)


def _by_chunk(model: Any, name: str, X: Any, arguments: Any, options: Any) -> Any:
    import dask
    import dask.array

    options = inspect.signature(getattr(model, name)).bind(X, *arguments, **options).arguments
    del options["X"]
    exposures = None
    if np.ndim(options.get("exposure")):  # the one other argument with a value for each row
        X = X.copy().compute_chunk_sizes() if np.isnan(X.shape[0]) else X
        exposures = _chunks(dask.array.asarray(options.pop("exposure")).rechunk({0: X.chunks[0]}))
    example = _call(model, name, np.zeros((0, *X.shape[1:])), options)
    shared = dask.delayed(model, traverse=False)
    parts = [
        (
            n,
            dask.delayed(_call)(
                shared, name, chunk, options | ({"exposure": exposures[i]} if exposures else {})
            ),
        )
        for i, (n, chunk) in enumerate(zip(X.chunks[0], _chunks(X), strict=True))
    ]
    if isinstance(example, Mixture):
        return dask.delayed(Mixture.concatenate)([part for _, part in parts])

    def array(like: Array, pick: Callable[[Any], Any]) -> Any:
        pieces = [
            dask.array.from_delayed(pick(part), (n, *like.shape[1:]), like.dtype)
            for n, part in parts
        ]
        return dask.array.concatenate(pieces)

    if isinstance(example, tuple):
        return tuple(array(like, operator.itemgetter(i)) for i, like in enumerate(example))
    return array(example, lambda part: part)


def _call(model: Any, name: str, X: Array, options: Any) -> Any:
    """Call a method on a chunk, which a filter may have left with no rows."""
    if len(X):
        return getattr(model, name)(X, **options)
    # A gap suits every column of an estimator, and a network takes none.
    row = np.full((1, *X.shape[1:]), np.nan if hasattr(model, "model_") else 0.0)
    example = _call(model, name, row, {k: v for k, v in options.items() if k != "exposure"})
    return tuple(part[:0] for part in example) if isinstance(example, tuple) else example[:0]


def _chunks(array: Any) -> list[Any]:
    """Return the delayed chunks of whole rows."""
    return list(
        array.rechunk(dict.fromkeys(range(1, array.ndim), -1))
        .to_delayed(optimize_graph=False)
        .ravel()
    )


class DaskData:
    """Rows that stay with the workers. The error is a sum, so each chunk gives its own share."""

    mean_weight = 1.0

    def __init__(
        self, net: Network, X: Any, T: Any, sample_weight: Any, n_threads: int | None
    ) -> None:
        import dask
        import dask.array

        given = {"X": X, "T": T, "sample_weight": sample_weight}
        arrays = {name: dask.array.asarray(a) for name, a in given.items() if a is not None}
        for name, array in arrays.items():
            if np.isnan(array.shape[0]):
                arrays[name] = array.copy().compute_chunk_sizes()
            if len(arrays[name]) != len(arrays["X"]) or not len(arrays["X"]):
                raise ValueError(
                    f"X has {len(arrays['X'])} rows, and {name} has {len(arrays[name])}"
                )
        sizes = arrays["X"].chunks[0]
        shared = [
            dask.delayed(net.copy(), traverse=False),
            *(array.rechunk({0: sizes}) for array in arrays.values()),
        ]
        # On a cluster the chunks stay in the workers' memory; otherwise they may not fit in ours.
        if hasattr(getattr(dask.base.get_scheduler(), "__self__", None), "scheduler_info"):
            shared = dask.persist(*shared)
        self._shared = shared
        starts = np.cumsum([0, *sizes]).tolist()
        chunks = zip(starts, sizes, *map(_chunks, shared[1:]), strict=False)
        self._chunks = [(start, rows) for start, size, *rows in chunks if size]
        self._dtype = net.dtype
        self._n_threads = 1 if n_threads is None else _threads.count(n_threads)  # a chunk a core

    def objective(self, penalties: Array, is_validation: bool = False) -> _core.Objective64:
        """Return the function that the core's SCG minimises."""

        def evaluate(weights: Array) -> tuple[float, float, Array]:
            error, gradient = self._evaluate(weights, not is_validation)
            pull = penalties * weights if penalties.size else np.zeros(len(weights))
            slope = pull if is_validation else gradient + pull
            return error, float(pull @ weights) / 2, slope.astype(self._dtype)

        return (_core.Objective64 if self._dtype == np.float64 else _core.Objective32)(evaluate)

    def error(self, weights: Array) -> float:
        """Return the summed error."""
        return self._evaluate(weights, False)[0]

    def _evaluate(self, weights: Array, with_gradient: bool) -> tuple[float, Array]:
        import dask

        share, shared_weights = dask.delayed(_share), dask.delayed(weights, traverse=False)
        tasks = [
            share(self._shared[0], shared_weights, start, with_gradient, self._n_threads, *rows)
            for start, rows in self._chunks
        ]
        # Added in the chunks' order, so the result does not depend on who computed what.
        errors, gradients = zip(*dask.compute(*tasks, optimize_graph=False), strict=True)
        return sum(errors), np.array(gradients, dtype=np.float64).sum(axis=0)


def _share(
    net: Network, weights: Array, start: int, with_gradient: bool, n_threads: int, *rows: Array
) -> tuple[float, Array]:
    try:
        return net.engine.evaluate(weights, net.core_data(*rows), with_gradient, n_threads)
    except ValueError as error:
        raise ValueError(f"in the chunk that starts at row {start}, {error}") from None
