"""A real cluster of two worker processes, on loopback."""

import os
import signal

import joblib
import numpy as np
import pytest

import mixlet as mx
from helpers import assert_close, random_data

da = pytest.importorskip("dask.array", reason="dask is not installed")
distributed = pytest.importorskip("distributed", reason="distributed is not installed")
# distributed leaves sockets to the garbage collector.
pytestmark = pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)

NET = mx.Network.mlp(3, [6], mx.losses.MixtureNLL(2), random_state=0)
X, T = random_data(0, NET, 3000)
COUNTS = np.arange(3000) % 4


@pytest.fixture(scope="module")
def client():
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def train(X, T, **options):
    net = NET.copy()
    return net, mx.train(net, X, T, max_iter=20, sample_weight=COUNTS, weight_decay=0.5, **options)


def test_a_cluster_gives_the_one_machine_result_even_if_a_worker_dies(client):
    chunked = da.from_array(X, chunks=(700, 2)), da.from_array(T, chunks=1000)
    local, local_result = train(X, T)
    net, result = train(*chunked)
    assert_close(net.weights, local.weights, 1e-8)
    np.testing.assert_allclose(result.history["error"], local_result.history["error"], rtol=1e-8)

    victim = next(iter(client.run(os.getpid).values()))
    survivor, _ = train(
        *chunked, callback=lambda p: p.iteration == 7 and os.kill(victim, signal.SIGKILL)
    )
    assert (survivor.weights == net.weights).all()
    client.wait_for_workers(2)
    assert victim not in client.run(os.getpid).values()


def test_validation_and_mistakes(client):
    validation = da.from_array(X[:500], chunks=200), T[:500]
    net, result = train(da.from_array(X, chunks=(1500, 3)), T, validation=validation)
    assert result.history["validation_error"].min() == pytest.approx(net.error(X[:500], T[:500]))
    with pytest.raises(ValueError, match="starts at row 1500, X has nan in row 7"):
        train(da.from_array(np.where(np.arange(3000)[:, None] == 1507, np.nan, X), chunks=1500), T)
    with pytest.raises(ValueError, match="need solver='scg'"):
        train(da.from_array(X), T, solver="adam")


def test_members_spread_over_the_cluster(client):
    model = mx.MDNRegressor(
        hidden=(5,), solver="adam", max_iter=5, n_members=4, n_threads=2, random_state=0
    )
    expected = model.fit(X, T).predict(X)
    with joblib.parallel_config(backend="dask"), distributed.get_task_stream() as stream:
        np.testing.assert_array_equal(model.fit(X, T).predict(X), expected)
    assert len(stream.data) >= 4

    mean, std = model.predict(da.from_array(X, chunks=1000), return_std=True)
    np.testing.assert_array_equal(da.compute(mean, std), model.predict(X, return_std=True))


def test_prediction_is_lazy(client):
    net, chunked = NET.copy(), da.from_array(X, chunks=(1000, 2))
    outputs, dist = net.forward(chunked), net.predict_dist(chunked)
    net.weights = np.zeros(net.n_weights)  # too late to matter
    np.testing.assert_array_equal(outputs.compute(), NET.forward(X))
    np.testing.assert_array_equal(dist.compute().median(), NET.predict_dist(X).median())
    poisoned = net.predict(chunked + np.inf)
    assert poisoned.shape == (3000,)
    with pytest.raises(ValueError, match="X has inf"):
        poisoned.compute()


def test_float32_networks_train(client):
    local, remote = NET.copy("float32"), NET.copy("float32")
    expected = mx.train(local, X, T, max_iter=2, weight_decay=1).error
    chunked = da.from_array(X, chunks=(1500, 3))
    result = mx.train(remote, chunked, T, max_iter=2, weight_decay=1, validation=(chunked, T))
    assert result.error == pytest.approx(expected, rel=0.01)


def test_a_filter_may_leave_chunks_empty(client):
    filtered = da.from_array(X, chunks=(1000, 3))[da.arange(3000, chunks=1000) >= 1200]
    np.testing.assert_array_equal(NET.predict(filtered).compute(), NET.predict(X[1200:]))
    dist = NET.predict_dist(filtered).compute()
    np.testing.assert_array_equal(dist.scales, NET.predict_dist(X[1200:]).scales)
