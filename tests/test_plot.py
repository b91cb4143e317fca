import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import mixlet as mx
from helpers import AWKWARD_NAMES, inverse_problem

X, T = inverse_problem(0)
NET = mx.Network.mlp(1, [5], mx.losses.MixtureNLL(3), random_state=0)
CLUSTERS = mx.init.kmeans(NET, T, random_state=0)
RESULT = mx.train(NET, X, T, max_iter=50, validation=inverse_problem(1))


@pytest.fixture
def ax():
    yield plt.subplots()[1]
    plt.gcf().canvas.draw()
    plt.close("all")


def test_fit_draws_the_data_and_the_prediction(ax):
    assert mx.plot.fit(NET, X, T, ax=ax) is ax
    np.testing.assert_array_equal(ax.collections[0].get_offsets(), np.column_stack([X, T]))
    x, y = ax.lines[0].get_data()
    np.testing.assert_allclose(y, NET.predict(x))


@pytest.mark.parametrize("which", ["weights", "means", "scales"])
def test_parameters_draws_each_component(ax, which):
    lines = mx.plot.parameters(NET, X, which, ax=ax).lines
    expected = getattr(NET.predict_dist(lines[0].get_xdata()), which)
    np.testing.assert_allclose([line.get_ydata() for line in lines], expected.T)


@pytest.mark.parametrize("filled", [True, False])
def test_contours_follow_the_density(ax, filled):
    contours = mx.plot.density(NET, X, T, filled=filled, ax=ax).collections[0]
    assert contours.filled == filled
    x, y = contours.get_paths()[2].vertices.T
    assert np.mean(NET.predict_dist(x).pdf(y) > 0.9 * contours.levels[2]) > 0.99


def test_history_and_clusters(ax):
    lines = mx.plot.history(RESULT, ax=ax).lines
    np.testing.assert_array_equal(lines[1].get_ydata(), RESULT.history["validation_error"])
    lines = mx.plot.clusters(CLUSTERS, X, T).lines
    assert [line.get_ydata()[0] for line in lines] == list(CLUSTERS.means)


@pytest.mark.filterwarnings("ignore:Glyph")
def test_names_stay_text(ax):
    g = mx.Graph()
    g.link(g.inputs(*AWKWARD_NAMES[:9]), g.outputs(*AWKWARD_NAMES[9:]))
    mx.plot.network(mx.Network(g), ax=ax).figure.canvas.draw()
    assert [text.get_text() for text in ax.texts] == AWKWARD_NAMES
    assert mx.plot.fit(NET, pd.DataFrame({"$x^$": X}), T).get_xlabel() == "$x^$"


def test_bands_are_the_intervals_and_regions(ax):
    x, y = mx.plot.fan(NET, X, T, [0.8], ax=ax).collections[0].get_paths()[0].vertices.T
    np.testing.assert_allclose(abs(NET.predict_dist(x).cdf(y) - 0.5), 0.4)
    bar = mx.plot.hdr(NET, X, T, [0.5]).patches[0]
    expected = NET.predict_dist([X.min()]).hdr(0.5)[0, 0]
    np.testing.assert_allclose([bar.get_y(), bar.get_y() + bar.get_height()], expected)


def test_one_row_and_calibration(ax):
    dist = NET.predict_dist(X)
    y, density = mx.plot.pdf(dist, 5, ax=ax).lines[0].get_data()
    np.testing.assert_allclose(density, dist.pdf_grid(y)[5])
    heights = [bar.get_height() for bar in mx.plot.pit(dist, T, bins=4).patches[:4]]
    np.testing.assert_allclose(heights, np.histogram(dist.cdf(T), 4, (0, 1), density=True)[0])
    two = mx.Mixture([[0.5, 0.5]], [[[0, 1], [5, 9]]], np.ones((1, 2, 2)))
    np.testing.assert_allclose(
        mx.plot.joint(two).lines[0].get_xydata(), [[0, 1], [5, 9]], atol=1e-6
    )
