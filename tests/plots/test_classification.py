"""The plots draw the results' own numbers, on any Axes, however long the curves."""

from functools import partial
from io import StringIO

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import coursekit as ck
from coursekit import plots

SMALL = ck.rank([1, 1, 0, 0, 1, 0, 0, 1, 0, 0], -np.arange(10))
CURVES = [
    plots.roc,
    plots.hull,
    plots.gain,
    plots.lift,
    plots.precision_recall,
    plots.f_curve,
    plots.cost_curve,
    partial(plots.profit, revenue=3, cost=1),
]


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.fixture(scope="module")
def large():
    rng = np.random.default_rng(0)
    truth = rng.random(300_000) < 0.3
    return ck.rank(truth, rng.normal(size=len(truth)) + truth)


def render_svg(ax):
    text = StringIO()
    with mpl.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(text, format="svg")
    return text.getvalue()


def find_line(ax, label):
    return next(line for line in ax.get_lines() if line.get_label().startswith(label))


@pytest.mark.parametrize("plot", CURVES)
def test_long_curves_give_small_svg_with_escaped_names(plot, ax, large):
    assert plot({"$a_b$": large, "_x": SMALL, "forest": SMALL}, ax=ax) is ax
    drawn = render_svg(ax)
    assert "$a_b$" in drawn and "_x" in drawn
    assert len(drawn) < 200_000 and max(len(line.get_xdata()) for line in ax.get_lines()) < 4500
    assert find_line(ax, "forest").get_color() == plots.method_style("forest")["color"]
    assert ax.get_xlabel() and ax.get_ylabel()


@pytest.mark.parametrize("plot", [*CURVES, plots.mean_roc, plots.confusion])
def test_dataframe_is_rejected(plot, ax):
    with pytest.raises(ck.InputError, match=r"ck\.\w+"):
        plot(SMALL.roc(), ax=ax)


@pytest.mark.parametrize(
    ("plot", "result", "options", "message"),
    [
        (plots.roc, ck.Confusion(tp=1, fn=1, fp=0, tn=0), {}, "both classes"),
        (plots.hull, SMALL, {"prevalence": 0.2}, "costs="),
        (plots.gain, SMALL, {"share": 30}, "30% as 0.3"),
        (plots.confusion, SMALL.confusion(-3), {"normalize": "pred"}, "False, True"),
        (plots.risk_boxes, pd.DataFrame({"a": [1, np.inf]}), {}, "finite number"),
    ],
)
def test_invalid_option_raises(plot, result, options, message, ax):
    with pytest.raises(ck.InputError, match=message):
        plot(result, ax=ax, **options)


def test_decimation_preserves_curve(ax, large):
    x, y = find_line(plots.roc(large, ax=ax), "AUC").get_data()
    curve = large.roc()
    # Along the diagonal, which unlike the FPR rises at every point.
    assert_allclose(np.interp(curve.fpr + curve.tpr, x + y, y), curve.tpr, atol=5e-4)
    drawn = find_line(plots.profit(large, revenue=3, cost=1, ax=ax), "model").get_ydata()
    assert drawn.max() == large.best_share(revenue=3, cost=1).profit


def test_area_under_steps_equals_average_precision(ax):
    x, y = find_line(plots.precision_recall(SMALL.in_corpus(8), ax=ax), "AP").get_path().vertices.T
    assert_allclose(np.trapezoid(y, x), SMALL.average_precision / 2)


def test_lift_is_hyperbolic_within_tie(ax):
    x, y = find_line(plots.lift(ck.rank([1, 0, 0, 0], [1, 0, 0, 0]), ax=ax), "model").get_data()
    assert_allclose(np.interp([0.1, 0.5], x, y), [4, 2])


def test_calls_on_same_axes_share_references_but_not_colors(ax):
    for name in "AB":
        plots.gain({name: SMALL}, ax=ax, share=0.2)
    labels = sorted(text.get_text() for text in ax.get_legend().get_texts())
    assert labels == ["A", "B", "ideal", "random", "top 20%: 50%", "top 20%: 50%"]
    assert find_line(ax, "A").get_color() != find_line(ax, "B").get_color()


@pytest.mark.parametrize("shown", [False, True])
def test_mean_roc_draws_band_and_folds_on_request(ax, large, shown):
    plots.mean_roc(ck.average_roc([SMALL, large]), ax=ax, band=shown, folds=shown)
    assert (len(ax.collections), len(ax.get_lines())) == (shown, 2 + 2 * shown)
    assert len(render_svg(ax)) < 300_000


def test_hull_marks_mix_and_iso_cost_line(ax):
    hull = ck.convex_hull({"score": SMALL, "rule": ck.Confusion(tp=3, fn=1, fp=1, tn=5)})
    plots.hull(hull, ax=ax, mix=hull.mix(tpr=0.875), costs=ck.Costs(fn=2, fp=1))
    assert_allclose(find_line(ax, "randomised classifier").get_xydata(), [[5 / 12, 0.875]])
    assert_allclose(find_line(ax, "iso-cost line").get_xy1(), [1 / 6, 0.75])
    assert_allclose(find_line(ax, "iso-cost line").get_slope(), 0.75)


def test_confusion_has_true_classes_in_rows(ax):
    plots.confusion(ck.Confusion(tp=150, fn=50, fp=0, tn=0), ax=ax, normalize=True)
    cells = {text.get_position(): text.get_text() for text in ax.texts}
    assert (cells[1, 0], cells[0, 1]) == ("FN\n25.0%", "FP\n–")
    assert ax.get_ylabel() == "True class"


def test_named_matrices_get_one_panel_each(ax):
    counts = ck.Confusion.from_labels(["$a_b$", "c", "d"], ["c", "c", "d"])
    plots.confusion({"counts": counts, "costs": ck.Costs(fn=5, fp=1)}, ax=ax)
    assert [panel.get_title() for panel in ax.child_axes] == ["counts", "costs"]
    assert "$a_b$" in render_svg(ax)


@pytest.mark.parametrize(
    "plot",
    [
        *CURVES,
        partial(plots.gain, share=0.2),
        partial(plots.lift, share=0.2),
        partial(plots.roc, threshold=-3),
        partial(plots.hull, mix=ck.convex_hull(SMALL).mix(fpr=0.2), costs=ck.Costs(fn=2, fp=1)),
        lambda ranking, ax: plots.mean_roc(ck.average_roc([ranking] * 3), folds=True, ax=ax),
    ],
)
def test_every_line_style_and_band_has_legend_entry(plot, ax):
    def get_style(line):
        return line.get_color(), line.get_linestyle(), line.get_marker()

    plot(SMALL, ax=ax)
    handles, _ = ax.get_legend_handles_labels()
    assert len(handles) == len(ax.get_legend().texts)
    assert set(ax.collections) <= set(handles)
    drawn = {get_style(line) for line in ax.lines if line.get_label() != "_zero"}
    assert drawn == {get_style(line) for line in ax.get_legend().get_lines()}


def test_hull_is_drawn_under_its_curves(ax):
    plots.hull({"A": SMALL}, ax=ax)
    assert find_line(ax, "convex hull").get_zorder() < find_line(ax, "A").get_zorder()
