"""Mutates model files behind a valid checksum. Each must load and work, or raise ValueError.

python tests/fuzz_loader.py [minutes]
"""

import contextlib
import copy
import random
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np

import mixlet as mx
from mixlet.files import container

VALUES = [
    None,
    True,
    -1,
    0,
    1,
    2,
    7,
    10**6,
    2**31,
    2**63,
    10**30,
    -0.5,
    1e300,
    "",
    "x",
    "<i4",
    "full",
    [],
    [[]],
    {},
]
VALUES += [{"type": "float", "value": "nan"}, {"type": "tuple", "items": []}]


def places(node):
    """Yield (container, key) for every value in a tree."""
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


def mutate(header, arrays, dice):
    header, arrays = copy.deepcopy(header), bytearray(arrays)
    everywhere = list(places(header))
    (parent, key), (other, other_key) = dice.sample(everywhere, 2)
    match dice.randrange(5):
        case 0:
            del parent[key]
        case 1:
            parent[key] = copy.deepcopy(other[other_key])
        case 2 | 3:
            parent[key] = dice.choice(VALUES)
        case 4:
            for _ in range(dice.choice([1, 1, 8])):
                arrays[dice.randrange(len(arrays))] = dice.choice([0, 1, 2, 127, 128, 255])
    return header, bytes(arrays)


def use(model):
    """Numbers may be rubbish, and be refused, but nothing may crash or hang."""
    with contextlib.suppress(ValueError, TypeError):
        if isinstance(model, mx.Mixture):
            return model.quantiles([0.1, 0.9]), model.crps(1), model.mode(), model.reduce(1)
        X = np.ones((3, model.n_inputs if isinstance(model, mx.Network) else model.n_features_in_))
        model.predict(X)
        if hasattr(model, "predict_dist"):
            use(model.predict_dist(X))
        if hasattr(model, "gradient"):
            model.gradient(X)


def fuzz(folder, seed, n_cases):
    """Return how many files loaded, and how many were refused."""
    originals = [
        container.read(path) for path in sorted(Path(__file__).parent.glob("models/*/*.mixlet"))
    ]
    dice, n_loaded = random.Random(seed), 0
    for _ in range(n_cases):
        header, arrays, version = dice.choice(originals)
        container.write(folder / "case", *mutate(header, arrays, dice), version)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                model = mx.load(folder / "case")
            except ValueError as error:
                assert not isinstance(error.__cause__, MemoryError)
                continue
            use(model)
        n_loaded += 1
    return n_loaded, n_cases - n_loaded


if __name__ == "__main__":
    import resource

    resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
    end, seed, counts = (
        time.monotonic() + 60 * float(sys.argv[1] if sys.argv[1:] else 10),
        0,
        np.zeros(2, int),
    )
    with tempfile.TemporaryDirectory() as folder:
        while time.monotonic() < end:
            seed += 1
            counts += fuzz(Path(folder), seed, 500)
    print(f"{counts[0]} loaded, {counts[1]} refused, none crashed")
