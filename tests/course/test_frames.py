import io

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.layout_engine import ConstrainedLayoutEngine

from coursekit.course.frames import render_frame


@pytest.fixture(autouse=True)
def close_figures():
    plt.close("all")
    yield
    assert plt.get_fignums() == []


@pytest.fixture
def layout_runs(monkeypatch):
    """The figures on which the layout engine has run."""
    figures, execute = [], ConstrainedLayoutEngine.execute

    def record_run(engine, figure):
        figures.append(figure)
        return execute(engine, figure)

    monkeypatch.setattr(ConstrainedLayoutEngine, "execute", record_run)
    return figures


def render_images(draw, *values):
    layouts = {}
    return [plt.imread(io.BytesIO(render_frame(draw, {"value": v}, layouts))) for v in values]


def draw_panels(value):
    figure, (_, right) = plt.subplots(1, 2, layout="constrained")
    right.plot([0, value])
    right.set(ylabel="height", xticks=[0, 1])
    figure.suptitle("Two panels")
    return right


def test_reused_layout_gives_same_image_without_layout_engine(layout_runs):
    first, other, repeated = render_images(draw_panels, 2, 1, 2)
    assert len(layout_runs) == 1
    assert np.array_equal(first, repeated)
    assert not np.array_equal(first, other)


def test_wider_tick_labels_do_not_overlap_next_panel(layout_runs):
    panels = []
    render_images(lambda value: panels.append(draw_panels(value)), 1, -123_456)
    left, right = panels[-1].figure.axes
    assert len(layout_runs) == 1
    assert right.get_tightbbox().x0 > left.get_tightbbox().x1


def test_added_title_invalidates_layout():
    def draw(value):
        draw_panels(1).set_title(value)

    assert np.array_equal(render_images(draw, "", "a\nb")[1], render_images(draw, "a\nb")[0])


def test_label_past_figure_edge_is_not_clipped():
    def draw(value):
        draw_panels(1).text(1.01, 0.5, value)

    reused, fresh = render_images(draw, "a", "M" * 6)[1], render_images(draw, "M" * 6)[0]
    assert (reused[:, -1] == 1).all()
    assert (reused < 0.5).sum() == pytest.approx((fresh < 0.5).sum(), rel=0.05)


def test_several_figures_are_stacked():
    def draw(value):
        for width, color in [(1, "red"), (1, "blue"), (2, "lime")]:
            plt.figure(figsize=(width, 1), dpi=10, facecolor=color)

    (image,) = render_images(draw, None)
    assert image.shape == (30, 20, 3)
    assert image[[5, 15, 25], 5].tolist() == [[1, 0, 0], [0, 0, 1], [0, 1, 0]]


def test_exception_in_draw_leaves_no_figure_open():
    with pytest.raises(ZeroDivisionError):
        render_images(lambda value: (plt.figure(), 1 / value), 0)
