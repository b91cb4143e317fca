"""Instruction sets, threads, signals and imports."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_info

import mixlet as mx
from helpers import random_data, run_python
from mixlet import _isa, _threads

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's process controls")

NUMERICAL_TESTS = [
    "test_engine.py",
    "test_solvers.py",
    "test_mixture.py",
    "test_joint.py",
    "test_families.py",
    "test_files.py",
]
BUSY = """
    import os, signal, threading, numpy as np, mixlet as mx
    net = mx.Network.mlp(4, [64, 64], random_state=0)
    X = np.random.default_rng(0).normal(size=(5000, 4))
    T = X[:, 0]
"""


@pytest.mark.parametrize("isa", [name for name in _isa.AVAILABLE if name != _isa.CHOSEN])
def test_the_other_instruction_sets_pass_the_numerical_tests(isa):
    assert f"instruction set  {isa}" in run_python(
        "import mixlet; mixlet.show_config()", MIXLET_ISA=isa
    )
    files = [Path(__file__).with_name(name) for name in NUMERICAL_TESTS]
    command = [sys.executable, "-m", "pytest", "-q", "-x", "-p", "no:cacheprovider", *files]
    result = subprocess.run(
        command, env=os.environ | {"MIXLET_ISA": isa}, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout


def test_an_unknown_instruction_set_is_refused():
    with pytest.raises(AssertionError, match=f"MIXLET_ISA is 'mmx'.*{_isa.CHOSEN}"):
        run_python("import mixlet", MIXLET_ISA="mmx")


def test_import_loads_only_numpy():
    loaded = run_python(
        "import sys, mixlet as mx; mx.train, mx.init, mx.scg; print(*sys.modules)"
    ).split()
    assert not {"scipy", "sklearn", "matplotlib", "tqdm", "pandas"} & set(loaded)


@linux_only
def test_threads_honour_affinity_and_omp_num_threads():
    count_new_threads = """
    before = len(os.listdir("/proc/self/task"))
    net.error(X, T)
    print(len(os.listdir("/proc/self/task")) - before)
    """
    pin = "    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])"
    assert run_python(BUSY + count_new_threads, OMP_NUM_THREADS="1") == "0\n"
    assert run_python(BUSY + pin + count_new_threads, OMP_NUM_THREADS="") == "0\n"
    expected = min(2, len(os.sched_getaffinity(0))) - 1
    assert run_python(BUSY + count_new_threads, OMP_NUM_THREADS="2") == f"{expected}\n"


def test_threads_obey_the_quota_that_joblib_finds():
    code = "import joblib, mixlet as mx; joblib.cpu_count = lambda: 1; mx.show_config()"
    assert "threads          1\n" in run_python(code, OMP_NUM_THREADS="")


def test_negative_thread_counts_are_as_in_joblib():
    every = _threads.count(None)
    assert [_threads.count(n) for n in (-1, -2, -1000)] == [every, max(1, every - 1), 1]
    net = mx.Network.mlp(1, [2])
    assert net.error([1], [2], n_threads=-1) == net.error([1], [2])


@pytest.mark.skipif(not find_spec("distributed"), reason="distributed is not installed")
@pytest.mark.parametrize("setting", ["", "1"])
def test_a_local_cluster_leaves_the_thread_count_alone(setting):
    code = """
    import distributed
    local = {"dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, host="127.0.0.1", scheduler_kwargs=local, **local):
        import mixlet
        mixlet.show_config()
    """
    alone = run_python("import mixlet; mixlet.show_config()", OMP_NUM_THREADS=setting)
    assert run_python(code, OMP_NUM_THREADS=setting) == alone


def test_fits_from_several_threads_leave_the_limits_of_blas_alone():
    def cluster(seed):
        net = mx.Network.mlp(1, [], mx.losses.MixtureNLL(4))
        mx.init.kmeans(net, np.random.default_rng(seed).normal(size=2000))

    cluster(0)
    before = threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(cluster, range(60)))
    assert threadpool_info() == before


@linux_only
def test_a_forked_child_can_use_threads():
    code = """
    error = net.error(X, T, n_threads=3)
    threading.Thread(target=lambda: mx.train(net.copy(), X, T, max_iter=50, n_threads=3)).start()
    for _ in range(5):
        if os.fork() == 0:
            os._exit(int(net.error(X, T, n_threads=3) != error))
        print(os.wait()[1], end="")
    """
    assert run_python(BUSY + code) == "00000"


def test_python_threads_get_the_same_bits():
    def fit(_):
        net = mx.Network.mlp(4, [32], random_state=0)
        mx.train(net, *random_data(0, net, 3000), max_iter=30)
        return net.weights.tobytes()

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(fit, range(8))) == {fit(0)}


@linux_only
@pytest.mark.parametrize(
    "call",
    [
        "mx.train(net, X, T, max_iter=10**9)",
        "mx.train(net, X, T, 'adam', max_iter=10**9)",
        "net.error(np.broadcast_to(X[0], (10**11, 4)), np.broadcast_to(0.0, 10**11))",
    ],
)
def test_ctrl_c_ends_an_endless_call(call):
    code = f"""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    error = net.error(X, T)
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        {call}
    except KeyboardInterrupt:
        print(net.error(X, T) <= error)
    """
    assert run_python(BUSY + code) == "True\n"


def test_every_public_name_loads():
    assert all(getattr(mx, name) is not None for name in mx.__all__)


@pytest.mark.parametrize("options", ["", "callback=lambda progress: None"])
def test_python_can_exit_while_a_daemon_thread_trains(options):
    code = f"""
    import time
    work = lambda: mx.train(net, X[:64], T[:64], "adam", 10**9, {options})
    threading.Thread(target=work, daemon=True).start()
    time.sleep(0.2)
    class SlowToGo:
        def __del__(self, sleep=time.sleep):
            sleep(0.1)
    last = SlowToGo()
    print("bye")
    """
    assert run_python(BUSY + code) == "bye\n"


def test_the_caller_keeps_its_denormals():
    tiny = np.float64(1e-310)
    seen = []
    net = mx.Network.mlp(1, [2])
    mx.train(net, [0, 1], [1, 0], "adam", 2, callback=lambda _: seen.append(tiny / 2 > 0))
    assert seen == [True, True]
    assert tiny / 2 > 0


def test_optional_packages_are_not_needed():
    code = """
    import sys
    class Hide:
        def find_spec(self, name, path, target=None):
            if name.split(".")[0] in ("pandas", "polars", "onnx", "dask", "distributed"):
                raise ModuleNotFoundError(name, name=name)
    sys.meta_path.insert(0, Hide())
    import mixlet as mx
    model = mx.NetRegressor(max_iter=2).fit([[0], [1], [2], [3], [4]], [0, 1, 2, 3, 4])
    try:
        model.to_onnx()
    except ImportError as error:
        print(error)
    """
    assert "pip install onnx" in run_python(code)


@pytest.mark.skipif(not find_spec("torch"), reason="PyTorch is not installed")
def test_beside_pytorch():
    code = """
    import torch
    error = net.error(X, T)
    for _ in range(20):
        torch.ones(300, 300) @ torch.ones(300, 300)
        assert net.error(X, T) == error
    print("fine")
    """
    assert run_python(BUSY + code) == "fine\n"


def test_a_build_that_the_cpu_cannot_run_is_not_loaded():
    for name in {"avx2", "avx512"} - set(_isa.AVAILABLE):
        with pytest.raises(ImportError):
            import_module(f"mixlet._core_{name}")
    assert import_module(f"mixlet._core_{_isa.CHOSEN}") is mx._core
