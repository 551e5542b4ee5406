import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeRegressor

import coursekit as ck

x = np.linspace(-1, 1, 11)
y = 4 * x**3 - 3 * x + np.random.default_rng(0).normal(scale=0.2, size=11)
RESULT = ck.criteria({d: np.vander(x, d + 1)[:, :-1] for d in (10, 1, 3, 2, 5)}, y)
FEATURES = np.random.default_rng(0).normal(size=(40, 30))
TARGET = FEATURES[:, :3] @ [9, 6, 3] + np.random.default_rng(1).normal(size=40)


@pytest.fixture
def ax():
    figure = Figure()
    yield figure.subplots()
    figure.draw_without_rendering()


def decompose_error(estimator=None, **options):
    estimator = ck.SmoothingSpline() if estimator is None else estimator
    return ck.bias_variance(estimator, np.linspace(0, 6, 30), np.sin, noise_sd=0.5, **options)


@pytest.mark.parametrize("key", ["cp", "aic", "aicc", "bic"])
def test_criteria_draws_sorted_values_and_circles_minimum(key):
    circle, curve = ck.plots.criteria(RESULT, show=key, ax=Figure().subplots()).lines[:2]
    expected = RESULT.table[key].sort_index()
    if key != "cp":
        expected -= expected.min()
    np.testing.assert_array_equal(curve.get_xydata(), expected.reset_index())
    assert circle.get_xydata().tolist() == [[expected.idxmin(), expected.min()]]


def test_criteria_escapes_model_names():
    ax = Figure().subplots()
    result = ck.criteria({r"$\nonsense$": x**3, "none": None}, y)
    assert ck.plots.criteria(result, ax=ax) is ax
    ax.figure.savefig(io.BytesIO())
    assert [tick.get_text() for tick in ax.get_xticklabels()] == [r"\$\nonsense\$", "none"]


def test_undefined_criterion_has_no_circle():
    result = ck.criteria(np.vander(x, 11), y)
    (curve,) = ck.plots.criteria(result, show="aic", ax=Figure().subplots()).lines
    assert curve.get_label() == "AIC, undefined"


@pytest.mark.parametrize(
    ("result", "show", "message"),
    [
        (RESULT.table, "cp", "result of ck.criteria"),
        (RESULT, "BIC", "Did you mean 'bic'"),
        (RESULT, ["cp", "aic"], "different units"),
        (RESULT, [], "show takes"),
    ],
)
def test_criteria_rejects_invalid_input(result, show, message):
    with pytest.raises(ck.InputError, match=message):
        ck.plots.criteria(result, show=show)


def test_coefficient_path_labels_largest_features(ax):
    frame = pd.DataFrame(FEATURES).rename(columns={0: "$a_b$", 1: "_x"})
    ck.plots.coefficient_path(ck.coefficient_path(frame, TARGET, penalty="lasso"), ax=ax)
    labels = [text.get_text() for text in ax.texts]
    assert len(labels) == 10 and labels[-2:] == [" _x", r"\$a_b\$"]


def test_feature_color_is_independent_of_rank(ax):
    def get_colors(y, ax):
        ck.plots.coefficient_path(ck.coefficient_path(FEATURES[:, :3], y), ax=ax)
        return {text.get_text(): text.get_color() for text in ax.texts}

    assert get_colors(TARGET, ax) == get_colors(FEATURES[:, :3] @ [3, 6, 9], Figure().subplots())


def test_large_difference_does_not_flatten_other_criteria(ax):
    result = ck.criteria({d: np.vander(x, d + 1)[:, :-1] for d in range(3, 8)}, y)
    assert np.ptp(result.table["aicc"]) > 100
    ck.plots.criteria(result, show=["aic", "aicc"], ax=ax)
    assert 30 < ax.get_ylim()[1] < 32
    assert ax.lines[-1].get_xydata()[-1].tolist() == [7, 30]


@pytest.mark.parametrize("kind", ["lines", "heatmap"])
def test_coefficient_path_runs_from_strong_to_weak_penalty(kind, ax):
    path = ck.coefficient_path(FEATURES, TARGET)
    ck.plots.coefficient_path(path, kind=kind, ax=ax)
    assert_allclose(ax.get_xlim(), [path.lambdas.max(), path.lambdas.min()])


def test_heatmap_scales_each_penalty_by_its_largest_coefficient(ax):
    path = ck.coefficient_path(FEATURES, TARGET)
    ck.plots.coefficient_path(path, kind="heatmap", ax=ax)
    assert_allclose(
        ax.collections[0].get_array(), path.standardized.T / path.standardized.T.abs().max()
    )


def test_bias_variance_draws_sorted_curves_and_marks_minimum(ax):
    result = decompose_error(vary={"df": [12, 2, 5]})
    lines = {line.get_label(): line for line in ck.plots.bias_variance(result, ax=ax).lines}
    assert_allclose(lines["bias²"].get_ydata(), result.bias2.sort_index())
    assert_allclose(lines["test MSE"].get_ydata(), result.total.sort_index())
    assert lines["noise"].get_ydata()[0] == 0.25
    assert lines["minimum at 5"].get_xdata()[0] == result.best == 5


def test_bias_variance_labels_non_numeric_values(ax):
    result = decompose_error(DecisionTreeRegressor(), vary={"max_depth": [1, 3, None]}, n_repeats=3)
    ck.plots.bias_variance(result, ax=ax)
    assert [label.get_text() for label in ax.get_xticklabels()] == ["1", "3", "None"]


@pytest.mark.parametrize(("noise", "omitted"), [(True, 0), (False, 0.25)])
def test_bias_variance_stacks_one_bar_per_model(noise, omitted, ax):
    results = {"$a_b$": decompose_error(), "line": decompose_error(LinearRegression(), n_repeats=5)}
    ck.plots.bias_variance(results, ax=ax, noise=noise)
    ends = [bar.get_x() + bar.get_width() for bar in ax.containers[-1]]
    assert_allclose(ends, [result.total - omitted for result in results.values()])
    assert ax.get_yticklabels()[0].get_text() == r"\$a_b\$"


def test_bias_variance_rejects_invalid_input():
    for invalid in [{}, decompose_error().table, {"a": decompose_error(vary={"df": [2, 3]})}]:
        with pytest.raises(ck.InputError, match="without vary"):
            ck.plots.bias_variance(invalid)
