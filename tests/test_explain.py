"""Summaries, reports, and plots of any table."""

import re
import shutil
import subprocess
from functools import cache
from html.parser import HTMLParser

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_predict

import mixlet as mx
from mixlet.explain import report

SCRIPT = "<script>document.title='ran'</script>"
_random = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "<script>": _random.normal(size=600),
        "$noise^$": _random.normal(size=600),
        "site": _random.choice([SCRIPT, "$x^$", "north"], 600),
        "day": pd.Timestamp("2024", tz="Europe/Oslo")
        + pd.to_timedelta(_random.integers(700, size=600), "D"),
        "id": [f"row {i}" for i in range(600)],
    }
)
_signal = FRAME["<script>"] ** 2 + 2 * (FRAME["site"] == "north")
_y = (_signal + 0.3 * _random.normal(size=600) - 1).rename(SCRIPT + " $^$")
TARGETS = {
    "regression": (mx.MDNRegressor, _y),
    "count": (mx.MDNRegressor, pd.Series(_random.poisson(_signal), name="claims")),
    "several": (mx.MDNRegressor, pd.DataFrame({"u": _y, "v": (_y * -1).clip(lower=0)})),
    "points": (mx.NetRegressor, _y),
    "classes": (mx.NetClassifier, pd.cut(_y, [-9, 0, 2, 99], labels=[SCRIPT, "$a^$", "b"])),
}


@cache
def fitted(kind):
    cls, y = TARGETS[kind]
    return cls(effort=0.25, cv=3, random_state=0).fit(FRAME, y)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_summary_has_the_held_out_scores_and_the_choices(tmp_path):
    model = fitted("regression")
    summary, y = model.summary(), _y.iloc[model.held_out_rows_]
    rmse, crps = ([float(cell) for cell in line[1:]] for line in summary.sections[0].lines)
    numbers = pd.get_dummies(FRAME.iloc[:, :3])
    linear = np.std(_y - cross_val_predict(LinearRegression(), numbers, _y))
    assert rmse[0] == pytest.approx(np.sqrt(np.mean((model.held_out_dist_.mean() - y) ** 2)), 1e-3)
    assert rmse[1:] == pytest.approx([linear, _y.std()], rel=0.05)
    assert crps[0] == pytest.approx(mx.metrics.crps(model.held_out_dist_, y), 1e-3)
    assert crps[2] == pytest.approx(abs(np.subtract.outer(*[_y.to_numpy()] * 2)).mean() / 2, 1e-2)
    for words in "left out", "3 categories", "dates, in UTC", "Normal()", model.folds_, SCRIPT:
        assert words in str(summary) and words in Page(summary._repr_html_()).text
    assert "script" not in Page(summary._repr_html_()).tags
    model.save(tmp_path / "model")
    assert str(mx.load(tmp_path / "model").summary()) == str(summary)


@pytest.mark.parametrize("kind", TARGETS)
def test_a_report_stands_alone_and_keeps_names_as_text(kind, tmp_path):
    fitted(kind).report(FRAME, TARGETS[kind][1], path := tmp_path / "report.html")
    page = Page(path.read_text("utf-8"))
    assert "script" not in page.tags and "<script>" in page.text
    assert len(page.links) >= 3 and all(link.startswith("data:image/png") for link in page.links)
    assert "held-out prediction" in page.text and path.stat().st_size < 1e6
    assert not plt.get_fignums()
    if kind == "regression" and (browser := shutil.which("chromium")):
        flags = [
            "--headless",
            "--no-sandbox",
            "--disable-background-networking",
            f"--user-data-dir={tmp_path / 'profile'}",
        ]
        shown = subprocess.run(
            [browser, *flags, "--dump-dom", path.as_uri()],
            capture_output=True,
            text=True,
            timeout=120,
        ).stdout
        assert "script" not in Page(shown).tags
        assert re.search("<title>MDNRegressor of &lt;script&gt;", shown)


def test_a_report_knows_the_training_rows_in_any_order():
    model, order = fitted("regression"), _random.permutation(600)
    cases, _ = report._cases(model, FRAME.iloc[order], _y.iloc[order], model._held_out_)
    np.testing.assert_allclose(cases.answer.mean(), model.held_out_dist_.mean()[order])
    assert np.argsort(-cases.importances(model))[:2].tolist() in ([0, 2], [2, 0])
    new = FRAME.assign(**{"$noise^$": 0.0})
    cases, source = report._cases(model, new, _y, model._held_out_)
    assert "held-out" not in source and cases.answer.mean().tolist() == model.predict(new).tolist()


def test_rows_that_repeat_by_chance_are_not_taken_for_training_rows():
    X, days = _random.integers(3, size=(900, 2)), _random.uniform(1, 20, 900)
    y = mx.exposed(_random.poisson(days * 0.1 * (1 + X[:, 0])), days)
    model = mx.MDNRegressor(solver="adam", max_iter=9).fit(X[:600], y[:600])
    cases, source = report._cases(model, X[:600], y["lower"][:600], model._held_out_)
    assert "held-out" in source and cases.exposure.tolist() == days[:600].tolist()
    cases, source = report._cases(model, X[600:], y[600:], model._held_out_)
    assert "held-out" not in source and cases.exposure.tolist() == days[600:].tolist()
    with pytest.raises(ValueError, match="fitted with exposures"):
        report._cases(model, X[600:], y["lower"][600:], model._held_out_)


def test_effects_draw_each_kind_of_column():
    for frame in FRAME, pl.from_pandas(FRAME):
        panels = mx.plot.effects(fitted("regression"), frame, ["<script>", "site", "day"])
        panels[0].figure.canvas.draw()
        assert [panel.get_xlabel() for panel in panels] == ["<script>", "site", "day"]
        x, means = panels[0].lines[0].get_data()
        np.testing.assert_allclose(means - x**2, np.mean(means - x**2), atol=0.6)
        assert np.ptp(panels[1].lines[0].get_ydata()) == pytest.approx(2, abs=0.3)


def test_bands_follow_any_ordering():
    dist = fitted("regression").predict_dist(FRAME[:50])
    for x in None, FRAME["day"][:50], FRAME["site"][:50], FRAME["day"][:50].dt.date:
        (ax := mx.plot.bands(dist, x, _y[:50])).figure.canvas.draw()
        places, medians = ax.lines[0].get_data()
        assert (np.diff(places) >= 0).all() and sorted(medians) == sorted(dist.median())
        assert ax.get_ylabel() == _y.name
    with pytest.raises(ValueError, match="50 rows, but x has 3"):
        mx.plot.bands(dist, [1, 2, 3])


def test_point_masses_are_drawn_as_such():
    counts = mx.Mixture([[1]], [[1]], [[0.1]], family="count")
    bars = mx.plot.pdf(counts).patches
    np.testing.assert_allclose(
        [bar.get_height() for bar in bars], counts.pdf_grid(range(len(bars)))[0]
    )
    ax = mx.plot.pdf(mx.Mixture([[0.4, 0.6]], [[-9, 9]], [[1, 1]], family="nonnegative"))
    assert [text.get_text() for text in ax.texts] == ["40.0% at 0"]
    skewed = mx.Mixture([[1]], [[0]], [[1.7]], family="lognormal")
    assert mx.plot.pdf(skewed).get_xlim()[1] < skewed.ppf(0.97)


def test_a_members_history_has_the_held_out_curve():
    model = fitted("regression")
    ax = mx.plot.history(next(h for h in model.histories_ if "validation_error" in h))
    assert ax.lines[1].get_label() == "held out" and np.isfinite(ax.lines[1].get_ydata()).all()
    assert "\n" not in str(model.members_[0])
