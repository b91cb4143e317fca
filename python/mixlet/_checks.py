"""Checks of arguments, with errors that name the argument."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
type Seed = int | np.random.Generator | np.random.RandomState | None

FLOATS = (np.dtype(np.float64), np.dtype(np.float32))


def count(value: Any, name: str, low: int = 1, high: int = 2**31 - 1) -> int:
    """Return a whole number from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if not low <= int(value) <= high:
        raise ValueError(f"{name} must be from {low} to {high:,}, not {value}")
    return int(value)


def number(value: Any, name: str, *, positive: bool = False, below: float = math.inf) -> float:
    """Return a finite number that is not negative."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if not 0 <= float(value) < below or (positive and value == 0):
        lower = "above 0" if positive else "at least 0"
        upper = "finite" if below == math.inf else f"below {below:g}"
        raise ValueError(f"{name} must be {lower} and {upper}, not {value}")
    return float(value)


def choice(value: Any, name: str, options: Collection[str]) -> str:
    """Return one of the options."""
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}")
    return value


def generator(random_state: Seed) -> np.random.Generator:
    """Return a generator that is never NumPy's global one."""
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31, size=4))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return np.random.default_rng(random_state)
    return np.random.default_rng(count(random_state, "random_state", low=0, high=2**64 - 1))


def seed(random_state: Seed) -> int:
    """Return a seed for the core, or for other generators."""
    return int(generator(random_state).integers(2**63))


def floats(values: Any, name: str) -> Array:
    """Return a float32 or float64 array, without a copy if it is one. Missing values become NaN."""
    if type(values) is np.ndarray and values.dtype in FLOATS and values.flags.aligned:
        return values
    if hasattr(values, "tocsr"):
        raise TypeError(f"{name} is sparse, but dense data is required; pass {name}.toarray()")
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), np.nan, floats(values.data, name))
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} must be a rectangular array of numbers: {error}") from None
    if array.dtype.kind in "fiub":
        return np.require(array, array.dtype if array.dtype in FLOATS else np.float64, "A")
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} has {_first(array, array.imag != 0)}")
    if array.dtype.names:
        raise ValueError(
            f"{name} is censored or has fields, but exact numbers are needed here; only a "
            "mixture's fit and its log-likelihood take censored targets"
        )
    if array.dtype.kind in "mM":
        raise ValueError(f"{name} holds dates or durations; convert them to numbers")
    return _from_objects(np.asarray(values, dtype=object), name)


def _from_objects(array: Array, name: str) -> Array:
    kinds = np.asarray(np.frompyfunc(type, 1, 1)(array), dtype=object)
    distinct = set(kinds.flat)

    def where(chosen: list[type]) -> Array:
        return np.asarray(np.frompyfunc(chosen.__contains__, 1, 1)(kinds), dtype=bool)

    if unreal := [k for k in distinct if issubclass(k, (str, bytes, complex, np.complexfloating))]:
        raise ValueError(f"{name} has {_first(array, where(unreal))}; expected real numbers")
    if any(hasattr(kind, "strftime") for kind in distinct):
        raise ValueError(f"{name} holds dates or durations; convert them to numbers")
    missing = where([kind for kind in distinct if kind.__name__ in ("NoneType", "NAType")])
    try:
        return np.where(missing, np.nan, array).astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise type(error)(f"{name} must hold numbers: {error}") from None


def _first(array: Array, is_bad: Array) -> str:
    """Describe the first marked value and its place."""
    if array.size == 0:
        return f"type {array.dtype}"
    place = np.unravel_index(np.argmax(is_bad), array.shape)
    axes = ", ".join(f"{axis} {i}" for axis, i in zip(("row", "column"), place, strict=False))
    return f"{array.item(*place)!r} in {axes}" if axes else repr(array.item())


def require_all(is_good: Array, array: Array, name: str, expected: str) -> None:
    """Raise an error that names the first value which is not good, if there is one."""
    if not is_good.all():
        raise ValueError(f"{name} has {_first(array, ~is_good)}; expected {expected}")


def finite(values: Any, name: str) -> Array:
    """Return a float64 array of finite numbers."""
    array = floats(values, name).astype(np.float64, copy=False)
    require_all(np.isfinite(array), array, name, "finite numbers, not NaN or infinity")
    return array


def not_nan(values: Any, name: str) -> Array:
    """Return a float64 array of numbers, which may be infinite."""
    array = floats(values, name).astype(np.float64, copy=False)
    require_all(~np.isnan(array), array, name, "numbers, not NaN")
    return array


def sample_weights(values: Any, n_rows: int, name: str = "sample_weight") -> Array:
    """Return (n_rows,) weights that are not negative and not all zero."""
    weights = finite(values, name)
    if weights.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(f"{name} must have shape ({n_rows},), not {weights.shape}")
    require_all(weights >= 0, weights, name, "no negative weights")
    if not weights.any():
        raise ValueError(f"{name} is zero for every row; at least one weight must be non-zero")
    return weights.reshape(n_rows)


def read_only(array: Array) -> Array:
    """Return the array, which must be ours, protected from writing."""
    array.flags.writeable = False
    return array
