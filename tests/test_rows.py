"""Arrays as users hold them, and arrays that are wrong."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import mixlet as mx
from helpers import assert_close

X = np.random.default_rng(0).integers(0, 2, size=(150, 3)).astype(float)
T = X.sum(axis=1)
NET = mx.Network.mlp(3, [4], random_state=0)


def unaligned(array):
    return np.frombuffer(b"." + array.tobytes(), offset=1).reshape(array.shape)


CONTAINERS = {
    "list": np.ndarray.tolist,
    "integers": lambda a: a.astype(np.int8),
    "booleans": lambda a: a.astype(bool),
    "float32": lambda a: a.astype(np.float32),
    "objects": lambda a: a.astype(object),
    "big-endian": lambda a: a.astype(">f8"),
    "fortran": np.asfortranarray,
    "slice": lambda a: np.repeat(a[::-1], 2, axis=1)[::-1, ::2],
    "unaligned": unaligned,
    "pandas": pd.DataFrame,
    "nullable": lambda a: pd.DataFrame(a).astype({0: "Int64", 1: "boolean", 2: "Float64"}),
    "polars": pl.DataFrame,
}


@pytest.mark.parametrize("convert", CONTAINERS.values(), ids=CONTAINERS)
def test_containers_give_the_same_result(convert):
    np.testing.assert_equal(
        NET.error_and_gradient(convert(X), T[:, None]), NET.error_and_gradient(X, T)
    )


def test_a_read_only_memory_map_trains(tmp_path):
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    assert (
        mx.train(NET.copy(), mapped, T, max_iter=5).error
        == mx.train(NET.copy(), X, T, max_iter=5).error
    )


def spoiled(value, dtype=float):
    array = X.astype(dtype)
    array[70, 2] = array[140, 0] = value
    return array


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((spoiled(np.inf), T), "X has inf in row 70, column 2"),
        ((spoiled(np.nan), T), "X has nan in row 70, column 2"),
        ((spoiled(None, object), T), "X has nan in row 70, column 2"),
        ((np.ma.masked_equal(spoiled(9), 9), T), "X has nan in row 70, column 2"),
        ((spoiled(1j, complex), T), "X has 1j in row 70, column 2"),
        ((spoiled("n/a", object).tolist(), T), "X has 'n/a' in row 70, column 2"),
        ((X, spoiled(-np.inf)[:, 0]), "T has -inf in row 140;"),
        ((X, T, spoiled(-1)[:, 2]), "sample_weight has -1.* in row 70"),
        ((X[:0], T[:0]), "X has no rows"),
        ((X, T[1:]), "X has 150 rows, but T has 149"),
        ((X, T, T[1:]), "X has 150 rows, but sample_weight has 149"),
        ((X[0], T[:1]), r"X must have shape \(n, 3\), not \(3,\)"),
        ((X, X), r"T must have shape \(n,\) or \(n, 1\)"),
        (([[1, 2, 3], [1, 2]], [1, 2]), "X must be a rectangular array"),
        ((sparse.csr_array(X), T), "X is sparse"),
    ],
)
def test_bad_arrays_are_named(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        NET.error_and_gradient(*arguments)
    net = NET.copy()
    with pytest.raises((ValueError, TypeError), match=message):
        mx.train(net, *arguments[:2], "adam", sample_weight=(*arguments, None)[2])
    assert (net.weights == NET.weights).all()


def test_values_must_suit_the_loss_and_the_dtype():
    for label in 3, -1, 0.5:
        with pytest.raises(ValueError, match="row 1; expected class labels from 0 to 2"):
            mx.Network.mlp(1, [], mx.losses.SoftmaxCrossEntropy(3)).error([0, 0], [2, label])
    with pytest.raises(ValueError, match="expected numbers from 0 to 1"):
        mx.Network.mlp(1, [], mx.losses.BinaryCrossEntropy()).error([0], [-1])
    with pytest.raises(ValueError, match="too large for float32"):
        NET.copy("float32").forward(spoiled(1e60))


def test_a_view_is_the_transformed_subset():
    data = np.random.default_rng(1).normal(1.7e9, 3, size=(200, 2))
    data[::7, 1] = np.nan
    indices = np.random.default_rng(2).permutation(200)[:150]
    features = [
        mx.Feature(0, center=1.7e9, factor=1 / 3, noise=1),  # the noise is for batches only
        mx.Feature(1, center=1.7e9, low=0, high=1, missing=0.5),
        mx.Feature(1, low=0, high=0, missing=1),
    ]
    a, b = (data[indices] - 1.7e9).T
    expected = np.column_stack([a / 3, np.nan_to_num(b.clip(0, 1), nan=0.5), np.isnan(b)])
    view = mx.RowView(data, indices, features)
    assert NET.copy("float32").error(view, T) == pytest.approx(NET.error(expected, T), rel=1e-5)
    with pytest.raises(ValueError, match="out of range"):
        NET.forward(mx.RowView(data, [200], features))


def test_input_noise_shrinks_a_slope_as_theory_says():
    x = np.random.default_rng(0).normal(size=(4000, 1))
    net = mx.Network.mlp(1, [], random_state=0)
    mx.train(net, mx.RowView(x, None, [mx.Feature(0, noise=1)]), x, "adam", 30, random_state=0)
    assert net["x1", "y1"] == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("n_units", [16, 21])
def test_wide_rows_that_are_used_in_place_give_the_same_bits(dtype, n_units):
    net = mx.Network.mlp(131, [n_units], dtype=dtype, random_state=0)
    table = np.random.default_rng(0).normal(size=(600, 132)).astype(dtype)
    wide, target = table[::-2, :131], table[:300, 131]
    for other in np.asfortranarray(wide), wide.astype(float), wide.copy():
        np.testing.assert_equal(
            net.error_and_gradient(wide, target), net.error_and_gradient(other, target)
        )
        np.testing.assert_array_equal(net.forward(wide), net.forward(other))
    expected = mx.reference.error_and_gradient(net, wide, target)[1]
    assert_close(net.error_and_gradient(wide, target)[1], expected, 1e-4)

    net.weights = np.zeros(net.n_weights)
    wide[70, 130] = np.inf
    with pytest.raises(ValueError, match="inf in row 70, column 130"):
        net.forward(wide)


@pytest.mark.parametrize("method", ["forward", "predict", "predict_dist", "jacobian"])
def test_every_prediction_names_the_first_bad_row(method):
    net = mx.Network.mlp(3, [4], mx.losses.MixtureNLL(), random_state=0)
    with pytest.raises(ValueError, match="X has nan in row 70, column 2"):
        getattr(net, method)(spoiled(np.nan))


def test_models_and_mixtures_survive_unpickling_at_odd_addresses():
    net = mx.Network.mlp(3, [4], mx.losses.MixtureNLL(), random_state=0)
    dist, buffers = mx.Mixture(np.ones((150, 1)), X[:, :1], X[:, 1:2] + 1), []
    pickled = pickle.dumps((net, dist), protocol=5, buffer_callback=buffers.append)
    shifted = [memoryview(b"." + buffer.raw())[1:] for buffer in buffers]
    other_net, other_dist = pickle.loads(pickled, buffers=shifted)
    assert not other_dist.weights.flags.aligned
    np.testing.assert_array_equal(other_dist.median(), dist.median())
    np.testing.assert_array_equal(other_net.predict(X), net.predict(X))
