import hashlib
import json
import os
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import mixlet as mx
import samples
from fuzz_loader import fuzz
from helpers import LOSSES, assert_close, random_data, random_network
from mixlet.files import container

FIXTURES = sorted((Path(__file__).parent / "models").glob("version*"))


@pytest.fixture
def saved(tmp_path):
    samples.fitted("simple").save(tmp_path / "model.mixlet")
    return tmp_path / "model.mixlet"


@pytest.mark.parametrize("name", samples.NAMES)
def test_estimators_come_back_whole(name, tmp_path):
    model = samples.fitted(name)
    model.save(tmp_path / "m")
    loaded = mx.load(tmp_path / "m")
    assert loaded.get_params() == model.get_params()
    np.testing.assert_equal(loaded.histories_, model.histories_)
    X = samples.table(120, model)
    np.testing.assert_equal(loaded.predict(X), model.predict(X))
    np.testing.assert_equal(samples.answers(loaded, X), samples.answers(model, X))


@pytest.mark.parametrize("loss", LOSSES, ids=str)
def test_networks_come_back_whole(loss, tmp_path):
    net = random_network(0, loss, "float32")
    net.save(str(tmp_path / "n"))
    loaded = mx.load(str(tmp_path / "n"))
    assert (loaded.loss, loaded.dtype, loaded.dump("r")) == (net.loss, net.dtype, net.dump("r"))
    assert loaded.error(*random_data(0, net, 5)) == net.error(*random_data(0, net, 5))


@pytest.mark.parametrize("folder", FIXTURES, ids=lambda folder: folder.name)
def test_released_files_still_open(folder):
    with np.load(folder / "expected.npz") as expected:
        for key, values in expected.items():
            name, output = key.split(".")
            model = mx.load(folder / f"{name}.mixlet")
            if name in ("network", "mixture"):
                found = model.forward([[1, 2]]) if name == "network" else model.mean()
            else:
                found = samples.answers(model, samples.table(10, model))[output]
            assert_close(found, values, 1e-5)


def test_released_default_ensembles_still_open():
    folder = FIXTURES[0] / "defaults"
    models = {path.stem: mx.load(path) for path in folder.glob("*.mixlet")}
    with np.load(folder / "expected.npz") as expected:
        assert {key.split(".")[0] for key in expected} == set(models)
        for key, values in expected.items():
            name, output = key.split(".")
            found = samples.answers(models[name], samples.queries(models[name]))[output]
            np.testing.assert_allclose(found, values, rtol=1e-4, atol=1e-5)
    recipes = {member.recipe for model in models.values() for member in model.members_}
    assert {"screened", "fine", "linear"} <= recipes


def test_the_fixtures_cover_this_version_and_every_kind_of_member():
    models = [mx.load(FIXTURES[-1] / f"{name}.mixlet") for name in samples.NAMES]
    assert FIXTURES[-1].name == f"version{container.FORMAT_VERSION}"
    members = [member for model in models for member in model.members_]
    assert any("sin" in m.network.topology.activations and m.features.curves for m in members)
    assert any(member.leverage for model in models for member in model.members_)


@pytest.mark.parametrize(
    "path", sorted(FIXTURES[0].glob("defaults/*.mixlet")), ids=lambda p: p.stem
)
def test_a_migrated_model_is_whole(path, tmp_path):
    old = mx.load(path)
    old.save(tmp_path / "m")
    new, X = mx.load(tmp_path / "m"), samples.queries(old)
    np.testing.assert_equal(samples.answers(new, X), samples.answers(old, X))
    np.testing.assert_equal(new.histories_, old.histories_)
    exec(new.dump("python"), exported := {})
    for name, values in samples.answers(new, X).items():
        assert_close(exported["mixlet_predict"](new.numeric_inputs(X))[name], values, 1e-4)


def test_damaged_files_are_refused(saved):
    good = saved.read_bytes()
    newer = good[:8] + struct.pack("<Q", 99) + good[16:]
    flipped = good[:-100] + bytes([good[-100] ^ 1]) + good[-99:]
    huge = good[:24] + struct.pack("<Q", 2**60) + good[32:]
    cases = [
        (b"", "not a mixlet"),
        (good[:-1], "cut short"),
        (newer, "version 99"),
        (flipped, "checksum"),
        (huge, "damaged"),
    ]
    for content, message in cases:
        saved.write_bytes(content)
        with pytest.raises(ValueError, match=message):
            mx.load(saved)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"shape":[', '"shape":[1000000000000,', "that it does not hold"),
        ('"type":"Member"', '"type":"os.system"', "unknown type 'os.system'"),
        ('"n_components":2,"n_targets"', '"n_components":3,"n_targets"', "do not fit together"),
        ('"dtype":"<f8"', '"dtype":"|O"', "that it does not hold"),
    ],
)
def test_a_right_checksum_does_not_excuse_a_wrong_record(saved, old, new, message):
    header, arrays, _ = container.read(saved)
    text = json.dumps(header, separators=(",", ":"))
    container.write(saved, json.loads(text.replace(old, new, 1)), bytes(arrays))
    assert hashlib.sha256(saved.read_bytes()[:-32]).digest() == saved.read_bytes()[-32:]
    with pytest.raises(ValueError, match=message):
        mx.load(saved)


def test_mutated_files_load_or_are_refused(tmp_path):
    n_loaded, n_refused = fuzz(tmp_path, seed=0, n_cases=600)
    assert n_loaded > 0 and n_refused > 200


@pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's limit on file sizes")
@pytest.mark.parametrize("signal_action", ["SIG_IGN", "SIG_DFL"], ids=["full disk", "killed"])
def test_a_failed_save_leaves_the_earlier_file(saved, signal_action):
    before = saved.read_bytes()
    code = (
        "import mixlet as mx, resource, signal, sys;"
        f"signal.signal(signal.SIGXFSZ, signal.{signal_action});"
        "resource.setrlimit(resource.RLIMIT_CORE, (0, 0));"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000));"
        "mx.Network.mlp(100, [100]).save(sys.argv[1])"
    )
    assert subprocess.run([sys.executable, "-B", "-c", code, saved], capture_output=True).returncode
    assert saved.read_bytes() == before
    assert signal_action == "SIG_DFL" or os.listdir(saved.parent) == [saved.name]


@pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX permissions and links")
def test_saving_keeps_permissions_and_links(saved):
    saved.chmod(0o600)
    link = saved.with_name("link")
    link.symlink_to(saved)
    mx.Network.mlp(1, []).save(link)
    assert link.is_symlink() and saved.stat().st_mode & 0o777 == 0o600
    assert mx.load(saved).n_weights == 2
