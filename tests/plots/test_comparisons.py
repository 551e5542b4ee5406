import numpy as np
import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression

import coursekit as ck

METHODS = {"$a_b$": DummyRegressor(), "linear": LinearRegression()}


@pytest.fixture(scope="module")
def result():
    X = np.random.default_rng(0).normal(size=(60, 3))
    return ck.compare(METHODS, X[:, :2], X @ [3, 2, 1], n_splits=10)


def draw_boxes(comparison, **options):
    return ck.plots.risk_boxes(comparison, ax=Figure().subplots(), **options)


def test_boxes_are_sorted_by_mean_and_use_method_colors(result):
    ax = draw_boxes(result)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["linear", r"\$a_b\$"]
    assert to_hex(ax.patches[0].get_edgecolor()).upper() == ck.plots.COLORS["orange"]
    box = ax.patches[0].get_path().vertices[:, 0]
    assert_allclose([box.min(), box.max()], result.risks["linear"].quantile([0.25, 0.75]))
    assert_allclose(ax.lines[-1].get_xdata(), result.risks.mean().sort_values())


def test_few_splits_are_drawn_as_paired_points(result):
    table = result.risks[:5] ** 0.5
    ax = draw_boxes(table, measure="RMSE")
    assert not ax.patches
    assert_allclose([line.get_xdata() for line in ax.lines[:5]], table)
    assert ax.get_xlabel().startswith("RMSE (5 splits")


def test_order_sets_rows(result):
    ax = draw_boxes(result, order=list(METHODS))
    assert_allclose(ax.lines[-1].get_xdata(), result.risks[list(METHODS)].mean())


def test_invalid_input_raises(result):
    with pytest.raises(ck.InputError, match="result of ck"):
        draw_boxes(METHODS)
    with pytest.raises(ck.InputError, match="Did you mean 'linear'"):
        draw_boxes(result, order=["Linear"])
