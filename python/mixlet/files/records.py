"""Models as JSON records and arrays. A file can name only the types that are listed here.

A record's keys are its class's fields, so renaming one changes the format: raise FORMAT_VERSION,
and add a migration. The fixtures in tests/models guard this.
"""

import dataclasses
import math
from collections.abc import Mapping
from importlib import import_module
from typing import Any

import numpy as np

from mixlet import families
from mixlet.files.migrations import MIGRATIONS

_MODELS = {
    "Network": "network.network",
    "Mixture": "mixture",
    **dict.fromkeys(["MDNRegressor", "NetRegressor", "NetClassifier"], "estimators"),
}
_MODULES = {
    **_MODELS,
    **dict.fromkeys(
        ["SquaredError", "BinaryCrossEntropy", "SoftmaxCrossEntropy", "MixtureNLL"], "losses"
    ),
    **dict.fromkeys(["SCG", "SGD", "Adam"], "solvers"),
    **dict.fromkeys(["Model", "Member"], "model.model"),
    **dict.fromkeys(["Doubt", "Distance", "Probe"], "model.doubt"),
    "Sharing": "model.worlds",
    "Scores": "model.scores",
    "Tail": "heads.far",
    **dict.fromkeys(["Schema", "Column"], "data.schema"),
    **dict.fromkeys(["Features", "Curve"], "data.rows"),
    **{name: f"heads.{name.lower()}" for name in ("Points", "Classes", "Densities")},
    **dict.fromkeys(families.__all__, "families"),
    "Evidence": "training.evidence",
    "Topology": "network.topology",
}
_DTYPES = ("<f8", "<f4", "<i4")


def encode(model: Any) -> tuple[Any, bytes]:
    """Return a tree that JSON can hold, and the bytes of the arrays that it refers to."""
    arrays = bytearray()

    def visit(value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return {"type": "float", "value": repr(value)}
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, np.ndarray):
            kind = value.dtype.kind
            if kind == "T" or (dtype := value.dtype.newbyteorder("<")).str not in _DTYPES:
                items = value.astype(np.int64) if kind in "mM" else value
                name = {"U": "str", "T": "T"}.get(kind, value.dtype.name)
                return {"type": "labels", "dtype": name, "items": visit(items.tolist())}
            offset = len(arrays)
            arrays.extend(value.astype(dtype).tobytes())
            return {"type": "array", "dtype": dtype.str, "shape": value.shape, "offset": offset}
        if isinstance(value, list):
            return [visit(item) for item in value]
        if isinstance(value, tuple | range):
            return {"type": "tuple", "items": visit(list(value))}
        if isinstance(value, Mapping):
            return {"type": "dict", "items": [[visit(key), visit(v)] for key, v in value.items()]}
        name = type(value).__name__
        if name not in _MODULES or type(value) is not _class_named(name):
            raise TypeError(f"a model file cannot hold {value!r}; use pickle for this model")
        return {"type": name, **{key: visit(field) for key, field in _fields(value).items()}}

    return visit(model), bytes(arrays)


def decode(tree: Any, arrays: memoryview, version: int) -> Any:
    """Rebuild a model from a file of any version."""
    n_read = 0

    def array(dtype: str, shape: list[int], offset: int) -> Any:
        nonlocal n_read
        size = math.prod(map(int, shape))
        # Arrays follow one another, so a small file cannot make large ones by overlapping them.
        if (
            dtype not in _DTYPES
            or offset != n_read
            or not 0 <= size * int(dtype[2]) <= len(arrays) - offset
        ):
            raise ValueError(f"it claims a {dtype} array of shape {shape} that it does not hold")
        n_read += size * int(dtype[2])
        return np.frombuffer(arrays, dtype, size, offset).astype(dtype[1:]).reshape(shape)

    builders: dict[str, Any] = {
        "array": array,
        "labels": _labels,
        "float": lambda value: float(value),
        "tuple": lambda items: tuple(items),
        "dict": lambda items: dict(items),
    }

    def visit(node: Any) -> Any:
        if isinstance(node, list):
            return [visit(item) for item in node]
        if not isinstance(node, dict):
            return node
        name, fields = node["type"], {key: visit(v) for key, v in node.items() if key != "type"}
        if name in builders:
            return builders[name](**fields)
        cls = _class_named(name)
        return cls.from_record(fields) if hasattr(cls, "from_record") else cls(**fields)

    if not isinstance(tree, dict) or tree.get("type") not in _MODELS:
        raise ValueError("it holds no network, estimator or distribution")
    for older in range(version, len(MIGRATIONS) + 1):
        tree = MIGRATIONS[older](tree)
    return visit(tree)


def _class_named(name: str) -> Any:
    if name not in _MODULES:
        raise ValueError(f"it names the unknown type {name!r}")
    return getattr(import_module(f"mixlet.{_MODULES[name]}"), name)


def _fields(value: Any) -> dict[str, Any]:
    if dataclasses.is_dataclass(value):
        saved = (f.name for f in dataclasses.fields(value) if f.metadata.get("is_saved", True))
        return {name: getattr(value, name) for name in saved}
    return dict(value.record())


def _labels(dtype: str, items: list[Any]) -> Any:
    if dtype not in ("str", "object", "bool") and np.dtype(dtype).kind not in "iufmMT":
        raise ValueError(f"it has labels of the unknown type {dtype!r}")
    if not all(isinstance(item, str if dtype == "str" else str | int | float) for item in items):
        raise ValueError("it has labels that are not plain values")
    if dtype == "str" and len(items) * max(map(len, items), default=0) > 10**7:
        dtype = "object"  # one long label would otherwise pad all the others
    return np.array(items, dtype=dtype)
