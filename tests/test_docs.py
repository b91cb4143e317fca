"""The examples, and the code in the manual, run."""

import re
import runpy
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest

ROOT = Path(__file__).parents[1]
EXAMPLES = sorted((ROOT / "docs" / "examples").glob("*.py"))
PAGES = [
    path
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if "```python" in path.read_text("utf-8")
]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_example_prints_and_draws(path, capsys, monkeypatch):
    # For the example that takes a file.
    table = np.random.default_rng(0).normal([1200, 55], [300, 5], size=(200, 2))
    np.savetxt("table.csv", table, delimiter=",", header="flow,speed", comments="")
    monkeypatch.setattr(sys, "argv", [str(path), "table.csv"])

    runpy.run_path(str(path), run_name="__main__")
    assert capsys.readouterr().out
    assert {p.name for p in Path().glob("*.png")} == set(
        re.findall(r'"(\w+\.png)"', path.read_text("utf-8"))
    )


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.stem)
def test_page_runs_from_top_to_bottom(path):
    namespace = {}
    for block in re.findall(r"```python\n(.*?)```", path.read_text("utf-8"), re.DOTALL):
        exec(compile(block, str(path), "exec"), namespace)
    assert namespace["mx"].__name__ == "mixlet"


def test_the_arm_finds_both_elbows():
    assert runpy.run_path(str(ROOT / "docs/examples/two_link_arm.py"))["solved"].mean() >= 0.9
