"""SCG on 5 million rows: two worker processes on loopback, against two local threads."""

import time

import dask.array as da
from distributed import Client, LocalCluster, wait

import mixlet as mx
from cases import STANDARD
from scaling import peak_megabytes

N_ITER = 8


def rows(n_rows: int) -> tuple[da.Array, da.Array]:
    X = da.random.default_rng(0).normal(size=(n_rows, 8), chunks=(n_rows // 8, 8))
    return X, da.sin(X[:, 0]) + 0.3 * X[:, 1] * X[:, 2]


def timed(X: object, T: object, n_threads: int | None = None) -> tuple[float, float]:
    net, start = STANDARD["small"].build("float64")[0], time.perf_counter()
    error = mx.train(net, X, T, max_iter=N_ITER, n_threads=n_threads).error
    return time.perf_counter() - start, error


if __name__ == "__main__":
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        for n_rows in 50_000, 5_000_000:
            wait(data := client.persist(rows(n_rows)))
            seconds, error = timed(*data)
            print(f"{n_rows:,} rows: {seconds:.1f} s; client's peak {peak_megabytes():.0f} MB")
    local_seconds, local_error = timed(*da.compute(*rows(5_000_000)), n_threads=2)
    print(
        f"Locally {local_seconds:.1f} s; the cluster takes {seconds / local_seconds:.2f} times that"
    )
    print(f"The errors differ by {abs(error / local_error - 1):.0e}")
