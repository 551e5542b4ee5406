"""Rendering one frame of a slider to PNG, fast enough to follow the slider."""

import io
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg, RendererAgg
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox
from numpy.typing import NDArray
from PIL import Image

_get_shared_renderer = lru_cache(maxsize=4)(RendererAgg)


class _Canvas(FigureCanvasAgg):
    """Shares its renderer between frames, since Matplotlib caches text metrics per renderer."""

    def get_renderer(self) -> RendererAgg:
        self.renderer = _get_shared_renderer(*self.get_width_height(), self.figure.dpi)
        return self.renderer


@dataclass(frozen=True)
class Layout:
    """The positions that the layout engine computed for one frame."""

    axes_positions: list[Bbox]
    text_positions: list[tuple[float, float]]
    tick_label_widths: list[float]


def render_frame(
    draw: Callable[..., object],
    values: Mapping[str, Any],
    layouts: dict[object, Layout] | None = None,
) -> bytes | None:
    """Call `draw(**values)`, and render and close the figures that it leaves open.

    Unlike `plt.show`, this does not crop, so all frames have the same size.

    Parameters
    ----------
    draw : callable
        Draws with pyplot. Several figures are stacked vertically in one image.
    values : dict
        The keyword arguments of `draw`.
    layouts : dict, optional
        A cache: pass the same dict, initially empty, for all the frames of one `draw`. Reusing a
        layout halves the time of a frame, and keeps the panels in place.

    Returns
    -------
    bytes or None
        A PNG file, or None if `draw` leaves no figure open.

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> from coursekit.course.frames import render_frame
    >>> render_frame(lambda slope: plt.plot([0, slope]), {"slope": 2})[1:4]
    b'PNG'
    """
    try:
        draw(**values)
        figures = [plt.figure(number) for number in plt.get_fignums()]
    finally:
        plt.close("all")
    if not figures:
        return None
    images = [_render_figure(figure, {} if layouts is None else layouts) for figure in figures]
    width = max(image.shape[1] for image in images)
    padded = [np.pad(i, [(0, 0), (0, width - i.shape[1]), (0, 0)], mode="edge") for i in images]
    png = io.BytesIO()
    Image.fromarray(np.vstack(padded)).convert("RGB").save(png, "png", compress_level=1)
    return png.getvalue()


def _render_figure(figure: Figure, layouts: dict[object, Layout]) -> NDArray[np.uint8]:
    canvas, engine = _Canvas(figure), figure.get_layout_engine()
    key = _get_layout_key(figure)
    if engine and key in layouts:
        figure.set_layout_engine("none")
        _apply_layout(figure, layouts[key])
        canvas.draw()
        pixels = np.array(canvas.buffer_rgba())
        edges = (pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1])
        if all((edge == pixels[0, 0]).all() for edge in edges):
            return pixels
        figure.set_layout_engine(engine)  # Something is cut off at the edge of the figure.
    canvas.draw()
    layouts[key] = Layout(
        [ax.get_position(original=True) for ax in figure.axes],
        [text.get_position() for text in figure.texts],
        [_measure_tick_labels(ax) for ax in figure.axes],
    )
    return np.array(canvas.buffer_rgba())


def _get_layout_key(figure: Figure) -> object:
    """Return what determines the space between panels, apart from the left tick labels."""
    panels = []
    for ax in figure.axes:
        labels = (ax.get_title(), ax.get_xlabel(), ax.get_ylabel())
        spec = ax.get_subplotspec()
        has_right_labels = ax.yaxis.get_tick_params().get("labelright")
        right_width = round(_measure_tick_labels(ax), 3) if has_right_labels else 0
        line_counts = [len(label.splitlines()) for label in labels]
        panels.append((spec and spec.get_geometry(), right_width, *line_counts))
    return tuple(figure.get_size_inches()), len(figure.texts), len(figure.legends), *panels


def _apply_layout(figure: Figure, layout: Layout) -> None:
    """Restore `layout`, narrowing each column of panels whose tick labels have become wider."""
    panels = list(zip(figure.axes, layout.axes_positions, layout.tick_label_widths, strict=True))
    indents: dict[float, float] = {}
    for ax, position, width in panels:
        _set_position(ax, position)  # The height determines the ticks.
        indents[position.x0] = max(indents.get(position.x0, 0), _measure_tick_labels(ax) - width)
    for ax, position, _ in panels:
        left, bottom, right, top = position.extents
        _set_position(ax, Bbox.from_extents(left + indents[left], bottom, right, top))
    for text, text_position in zip(figure.texts, layout.text_positions, strict=True):
        text.set_position(text_position)


def _set_position(ax: Axes, position: Bbox) -> None:
    """Move `ax` without excluding it from a later run of the layout engine."""
    in_layout = ax.get_in_layout()
    ax.set_position(position)
    ax.set_in_layout(in_layout)


def _measure_tick_labels(ax: Axes) -> float:
    """Return the width of the widest y tick label in view, as a fraction of the figure's."""
    low, high = sorted(ax.get_ylim())
    labels = [label for label in ax.get_yticklabels() if low <= label.get_position()[1] <= high]
    width = max((label.get_window_extent().width for label in labels), default=0)
    return float(width / ax.figure.bbox.width)
