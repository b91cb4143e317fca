"""Threads, rows, memory, start-up and Ctrl-C; or with the argument `million`, a large fit."""

import _thread
import os
import resource
import subprocess
import sys
import threading
import time
from collections.abc import Callable

import numpy as np

import mixlet as mx
from cases import STANDARD
from timing import best_times, duration


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def total_time(call: Callable[[], object], repeats: int) -> float:
    start = time.perf_counter()
    for _ in range(repeats):
        call()
    return time.perf_counter() - start


def memory() -> None:
    X = np.random.default_rng(0).standard_normal((10_000_000, 8), dtype=np.float32)
    net, before = STANDARD["small"].build("float32")[0], peak_megabytes()
    net.error_and_gradient(X, X[:, 0])
    print(f"A gradient over 10 million rows takes {peak_megabytes() - before:.1f} MB more")


def threads_and_rows() -> None:
    net, X, T = STANDARD["large"].build("float64")
    calls = {f"{n}": lambda n=n: net.error_and_gradient(X, T, n_threads=n) for n in (1, 2)}
    times = best_times(calls | {"tenth": lambda: net.error_and_gradient(X[:10_000], T[:10_000])}, 2)
    flops = STANDARD["large"].flops
    print(
        f"Two threads are {times['1'] / times['2']:.2f} times one, "
        f"at {flops / times['2'] / 1e9:.0f} GFLOP/s"
    )
    print(f"Ten times the rows take {times['2'] / times['tenth']:.1f} times as long")

    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as rival:
        try:
            os.sched_setaffinity(rival.pid, [max(os.sched_getaffinity(0))])
            for name, repeats in ("small", 3000), ("medium", 100):
                net, X, T = STANDARD[name].build("float64")
                one, two = (
                    total_time(
                        lambda n=n, a=(net, X, T): a[0].error_and_gradient(*a[1:], n_threads=n),
                        repeats,
                    )
                    for n in (1, 2)
                )
                print(
                    f"With a busy core, two threads take {two / one:.2f} times one's time ({name})"
                )
        finally:
            rival.kill()


def start_up() -> None:
    code = (
        "import time, numpy; t = time.perf_counter(); import mixlet; print(time.perf_counter() - t)"
    )
    best = min(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(7))
    print(f"import mixlet adds {duration(best)} to NumPy's import")


def ctrl_c() -> None:
    net, X, T = STANDARD["large"].build("float64")
    model = mx.MDNRegressor()
    for name, call in ("train", lambda: mx.train(net, X, T)), ("fit", lambda: model.fit(X, T)):
        threading.Timer(2, _thread.interrupt_main).start()
        start = time.perf_counter()
        try:
            call()
        except KeyboardInterrupt:
            print(f"Ctrl-C ends {name} after {duration(time.perf_counter() - start - 2)}")


def million() -> None:
    random = np.random.default_rng(0)
    X = random.normal(size=(1_000_000, 20))
    y = (
        np.sin(2 * X[:, 0]) * X[:, 1]
        + random.choice([-1, 1], len(X)) * X[:, 2]
        + random.normal(0, 0.1, len(X))
    )
    start = time.perf_counter()
    model = mx.MDNRegressor(random_state=0).fit(X, y)
    fitted = time.perf_counter()
    score = model.score(X, y)
    print(
        f"Fit in {fitted - start:.0f} s, "
        f"and scored ({score:.3f}) in {time.perf_counter() - fitted:.1f} s"
    )
    print(
        f"Peak memory {peak_megabytes():.0f} MB, for {(X.nbytes + y.nbytes) / 2**20:.0f} MB of data"
    )


if __name__ == "__main__":
    for measure in (
        [million] if sys.argv[1:] == ["million"] else [memory, threads_and_rows, start_up, ctrl_c]
    ):
        measure()
