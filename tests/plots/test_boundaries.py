import io
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import coursekit as ck

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.uniform(-2, 2, size=(300, 2)), columns=["$a_b$", "wind"])
y = np.where(X.sum(axis=1) + rng.normal(size=300) > 0, "_oui", "non")
CIRCLE = SimpleNamespace(predict=lambda points: np.hypot(*np.asarray(points).T) < 1)
MODEL = LogisticRegression().fit(X, y)


def draw_boundary(*arguments, **options):
    return ck.plots.decision_boundary(*arguments, ax=Figure().subplots(), **options)


def get_boundary_points(ax):
    points = ax.lines[-1].get_xydata()
    return points[~np.isnan(points[:, 0])]


def test_line_follows_known_boundary():
    ax = draw_boundary(CIRCLE, X)
    assert np.hypot(*get_boundary_points(ax).T) == pytest.approx(1, abs=0.015)
    assert np.ptp(get_boundary_points(ax), axis=0) == pytest.approx(2, abs=0.03)


@pytest.mark.parametrize("n_classes", [2, 5, 12])
def test_shading_matches_predictions_and_points(n_classes):
    labels = np.random.default_rng(n_classes).integers(n_classes, size=300)
    model = KNeighborsClassifier(1).fit(X, labels)
    ax = draw_boundary(model, X, labels)
    xs, ys = np.meshgrid(np.linspace(*ax.get_xlim(), 257), np.linspace(*ax.get_ylim(), 257))
    predicted = model.predict(pd.DataFrame(np.c_[xs.ravel(), ys.ravel()], columns=X.columns))
    colors = np.array([to_rgb(line.get_color()) for line in ax.lines[:-1]])
    shades = np.asarray(ax.images[0].get_array())[..., :3].reshape(-1, 3) / 255
    assert np.isclose(shades, colors[predicted], atol=0.01).all(axis=1).mean() > 0.999
    assert len({(line.get_color(), line.get_marker()) for line in ax.lines[:-1]}) == n_classes
    np.testing.assert_array_equal(ax.lines[1].get_xydata(), X[labels == 1])


def test_boundaries_between_three_classes_are_traced_once():
    bands = SimpleNamespace(predict=lambda points: np.digitize(points["wind"], [-1, 1]))
    ax = draw_boundary(bands, X)
    length = np.nansum(np.hypot(*np.diff(ax.lines[-1].get_xydata(), axis=0).T))
    assert length == pytest.approx(2 * np.ptp(ax.get_xlim()), rel=0.01)


def test_overlay_adds_one_line_and_preserves_limits():
    ax = draw_boundary(MODEL, X, y)
    view = ax.axis(), ax.get_xlabel()
    ck.plots.decision_boundary(
        CIRCLE, X.to_numpy()[:5], ax=ax, line_only=True, label="Bayes", ls="--", c="red"
    )
    assert (ax.axis(), ax.get_xlabel()) == view
    assert (len(ax.images), ax.lines[-1].get_linestyle(), ax.lines[-1].get_color()) == (
        1,
        "--",
        "red",
    )
    assert [text.get_text().strip() for text in ax.get_legend().texts] == [
        "_oui",
        "non",
        "decision boundary",
        "Bayes",
    ]


def test_feature_names_are_passed_when_fitted_with_them():
    by_name = make_pipeline(
        make_column_transformer(("passthrough", ["wind"])), LogisticRegression()
    )
    assert np.ptp(get_boundary_points(draw_boundary(by_name.fit(X, y), X))[:, 1]) < 1e-9
    assert draw_boundary(MODEL, X.to_numpy()).get_xlabel() == r"\$a_b\$"
    assert draw_boundary(LogisticRegression().fit(X.to_numpy(), y), X).get_ylabel() == "wind"


def test_single_predicted_class_has_no_boundary():
    ax = draw_boundary(KNeighborsClassifier(300).fit(X, y), X, y, legend=False)
    assert len(get_boundary_points(ax)) == 0
    assert ax.get_legend() is None


def test_svg_size_is_bounded():
    svg = io.BytesIO()
    draw_boundary(KNeighborsClassifier(1).fit(X, y), X, y).figure.savefig(svg, format="svg")
    assert len(svg.getvalue()) < 120_000


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((X, y), "fitted object with a predict"),
        ((LogisticRegression(), X), "not fitted"),
        ((LinearRegression().fit(X, X["wind"]), X), "must return classes"),
        ((MODEL, X.assign(z=1)), "two columns"),
        ((MODEL, X.assign(wind="calm")), "must hold numbers"),
        ((MODEL, X.iloc[:, ::-1]), "cannot predict"),
        ((MODEL, X, y[1:]), "rows differ"),
        ((MODEL, X, y == "non"), "but the classes are"),
        ((CIRCLE, X, X["wind"].clip(0)), "but the classes are"),
    ],
)
def test_invalid_input_raises(arguments, message):
    with pytest.raises(ck.InputError, match=message):
        draw_boundary(*arguments)


@pytest.mark.parametrize("style", [{"cmap": "Blues"}, {"color": "no such colour"}])
def test_invalid_line_property_raises(style):
    with pytest.raises(ck.InputError, match="line properties"):
        draw_boundary(MODEL, X, **style)


def test_thin_region_is_traced_over_its_whole_length():
    # The strip lies between two rows of the coarse grid, and holds one of the points.
    strip = SimpleNamespace(predict=lambda points: np.abs(points[:, 1] - 0.509) < 0.004)
    ax = draw_boundary(strip, np.array([[0, 0], [1, 1], [0.5, 0.509]]))
    assert np.ptp(get_boundary_points(ax)[:, 0]) == pytest.approx(np.ptp(ax.get_xlim()))


def test_probability_shading_matches_predict_proba():
    ax = draw_boundary(MODEL, X, y, shading="probability")
    (left, right), (bottom, top) = ax.get_xlim(), ax.get_ylim()
    corners = pd.DataFrame([[right, bottom], [left, top]], columns=X.columns)
    drawn = ax.images[0].get_array()[[0, -1], [-1, 0]]
    np.testing.assert_allclose(drawn, MODEL.predict_proba(corners)[:, 1])
    with pytest.raises(ck.InputError, match="predict_proba"):
        draw_boundary(CIRCLE, X, shading="probability")
