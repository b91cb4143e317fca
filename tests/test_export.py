"""Exported models, run by the real tools."""

import ctypes
import json
import locale
import re
import shutil
import subprocess

import numpy as np
import pytest

import mixlet as mx
import samples
from helpers import LOSSES, assert_close, random_data, random_network
from test_dump import awkward_network

COMPILER = shutil.which("cc")


def run_c(model, X, expected, folder, function="predict"):
    if not COMPILER:
        pytest.skip("no C compiler (cc) is installed")
    (folder / "model.c").write_text(source := model.dump("c", prefix="m"), encoding="ascii")
    assert "alloc" not in source
    flags = ["-std=c99", "-O0", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-shared", "-fPIC"]
    subprocess.run(
        [COMPILER, *flags, "model.c", "-o", f"{function}.so", "-lm"], cwd=folder, check=True
    )
    call = getattr(ctypes.CDLL(str(folder / f"{function}.so")), f"m_{function}")
    found = {name: np.zeros(np.shape(values)) for name, values in expected.items()}
    for i in range(len(X)):
        call(*(ctypes.c_void_p(array[i:].ctypes.data) for array in [X, *found.values()]))
    return found


def run_onnx(model, X, expected, folder):
    onnx = pytest.importorskip("onnx", reason="onnx is not installed")
    runtime = pytest.importorskip("onnxruntime", reason="onnxruntime is not installed")
    onnx.checker.check_model(converted := model.to_onnx(), full_check=True)
    session = runtime.InferenceSession(converted.SerializeToString())
    assert len(session.run(None, {"X": X[:1]})[0]) == 1
    return dict(zip(expected, session.run(list(expected), {"X": X}), strict=True))


def run_python(model, X, expected, folder):
    namespace = {}
    exec(model.dump("python").encode("ascii"), namespace)
    return namespace["mixlet_predict"](X)


def run_r(model, X, expected, folder):
    if not shutil.which("Rscript"):
        pytest.skip("Rscript is not installed")
    np.savetxt(folder / "X.txt", X)
    show = "for (a in mixlet_predict(read.table('X.txt'))) cat(sprintf('%.17g', a), '\\n')"
    (folder / "model.R").write_text(model.dump("r") + show, encoding="ascii")
    lines = subprocess.check_output(["Rscript", "model.R"], cwd=folder, text=True).splitlines()
    pairs = zip(expected.items(), lines, strict=True)
    return {
        name: np.array(line.split(), float).reshape(like.shape, order="F")
        for (name, like), line in pairs
    }


def queries_c(model, X, y, folder):
    library = ctypes.CDLL(str(folder / "predict.so"))
    found = {name: np.zeros(y.shape) for name in ("mean", "cdf", "quantile")}
    for i in range(len(X)):
        x, value, mean, cdf, quantile = (
            ctypes.c_void_p(a[i:].ctypes.data) for a in [X, y, *found.values()]
        )
        library.m_mean(x, mean), library.m_cdf(x, value, cdf)
        library.m_quantile(x, ctypes.c_double(0.9), quantile)
    return found


def queries_python(model, X, y, folder):
    exec(model.dump("python"), f := {})
    return {
        "mean": f["mixlet_mean"](X),
        "cdf": f["mixlet_cdf"](X, y),
        "quantile": f["mixlet_quantile"](X, 0.9),
    }


def queries_r(model, X, y, folder):
    np.savetxt(folder / "y.txt", y)
    calls = "X <- read.table('X.txt'); y <- as.matrix(read.table('y.txt')); "
    calls += "cat(sprintf('%.17g', c(mixlet_mean(X), mixlet_cdf(X, y), mixlet_quantile(X, 0.9))))"
    (folder / "model.R").write_text(model.dump("r") + calls, encoding="ascii")
    printed = subprocess.check_output(["Rscript", "model.R"], cwd=folder, text=True).split()
    values = np.array(printed, float).reshape(3, -1, len(X)).swapaxes(1, 2)
    return dict(zip(["mean", "cdf", "quantile"], values, strict=True))


QUERIES = {
    run_c: queries_c,
    run_onnx: lambda model, X, y, folder: run_onnx(model, X, ["mean"], folder),
    run_python: queries_python,
    run_r: queries_r,
}


@pytest.mark.parametrize("run", QUERIES)
@pytest.mark.parametrize("name", samples.NAMES)
def test_estimators_match(name, run, tmp_path):
    model = samples.fitted(name)
    table = samples.table(30, model).astype({samples.table().columns[2]: object})
    table.iloc[1, :3] = [1e9, np.nan, "new"]  # far away, a gap where training had none, and unseen
    expected, X = samples.answers(model, table), model.numeric_inputs(table)
    # A user in another language takes the codes from the comment in the exported text.
    levels = json.loads(re.search("category codes, by column: (.*)", model.dump("c"))[1])["2"]
    assert X[[0, 1, 3], 2].tolist() == [
        levels.index(table.iloc[0, 2]),
        -1,
        levels.index(table.iloc[3, 2]),
    ]
    found = run(model, X, expected, tmp_path)
    for output, values in expected.items():
        assert_close(found[output], values, 1e-10)
    if "weights" in expected:
        dist = model.predict_dist(table)
        y, spread = dist.ppf(0.3), dist.std()
        found = QUERIES[run](model, X, y, tmp_path)
        wanted = {"mean": dist.mean(), "cdf": dist.cdf(y), "quantile": dist.ppf(0.9)}
        for query, values in found.items():
            unit = 1 if query == "cdf" else spread
            assert np.max(abs(values.reshape(y.shape) - wanted[query]) / unit) < 1e-5, query


@pytest.mark.parametrize("run", [run_c, run_onnx])
@pytest.mark.parametrize("seed", range(len(LOSSES) + 1))
def test_networks_match(seed, run, tmp_path):
    dtype, tolerance = [("float64", 1e-12), ("float32", 1e-5)][seed % 3 == 2]
    net = random_network(seed, LOSSES[seed], dtype) if seed < len(LOSSES) else awkward_network()
    X, _ = random_data(seed, net, 5)
    if isinstance(net.loss, mx.losses.MixtureNLL):
        expected = samples.answers(net, X)
    else:
        expected = {"probabilities" if net.loss.takes_raw_scores else "prediction": net.predict(X)}
    found = run(net, X, expected, tmp_path)
    expected["outputs"] = net.forward(X)
    found |= run(net, X, {"outputs": expected["outputs"]}, tmp_path, *["forward"] * (run is run_c))
    for output, values in expected.items():
        assert_close(found[output], values, tolerance)


def test_a_decimal_comma_changes_nothing(tmp_path):
    def everything():
        model = samples.fitted("families")
        model.save(tmp_path / "m")
        return [(tmp_path / "m").read_bytes(), *map(model.dump, "cr"), model.networks_[0].dump("r")]

    expected, before = everything(), locale.setlocale(locale.LC_ALL)
    try:
        locale.setlocale(locale.LC_ALL, "de_DE.UTF-8")
    except locale.Error:
        pytest.skip("the locale de_DE.UTF-8 is not installed")
    try:
        assert everything() == expected
    finally:
        locale.setlocale(locale.LC_ALL, before)


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match="language must be one of"):
        samples.fitted("full").dump("fortran")
    with pytest.raises(ValueError, match="prefix must be a C identifier"):
        awkward_network().dump("c", prefix="a(); b")


def test_wrong_inputs_are_errors(tmp_path):
    model = samples.fitted("regressor")
    exec(model.dump("python"), namespace := {})
    for X, message in (np.ones((2, 4)), "3 columns"), ([["1", "2", "a"]], "hold numbers"):
        with pytest.raises(ValueError, match=message):
            namespace["mixlet_predict"](X)
    if shutil.which("Rscript"):
        calls = "for (X in list(matrix(1, 2, 6), data.frame(1, 2, 'a'))) try(mixlet_predict(X))"
        (tmp_path / "model.R").write_text(model.dump("r") + calls)
        errors = subprocess.run(
            ["Rscript", tmp_path / "model.R"], capture_output=True, text=True
        ).stderr
        assert "3 columns, not 6" in errors and "must hold numbers" in errors
    if COMPILER:
        (tmp_path / "model.c").write_text(model.dump("c"))
        command = [COMPILER, "-ffast-math", "-fsyntax-only", tmp_path / "model.c"]
        assert "A gap is NaN" in subprocess.run(command, capture_output=True, text=True).stderr


def test_print_options_change_nothing():
    net = samples.fitted("regressor").networks_[0]
    expected = [net.dump(language) for language in ("c", "r")]
    with np.printoptions(legacy="1.13"):
        assert [net.dump(language) for language in ("c", "r")] == expected
