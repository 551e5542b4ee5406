"""Render each inline figure in every export format. This module runs in the notebook's kernel."""

import base64
import io
from typing import Any

import matplotlib as mpl
from IPython import get_ipython
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox
from matplotlib_inline.backend_inline import set_matplotlib_formats
from PIL import Image

FORMATS = ("png", "svg", "pdf")
EXPORTS_MEDIA_TYPE = "application/vnd.coursekit.exports+json"
"""In a figure's output: the Base64 content of each exported file, by format."""

_EXPORT_DPI = 200
_PREVIEW_COLOR_COUNT = 96
_RENDER_SETTINGS: dict[Any, Any] = {
    "svg.hashsalt": "coursekit",  # Otherwise the element ids are random.
    "figure.constrained_layout.use": False,
}


def install_figure_formatter() -> None:
    shell = get_ipython()
    shell.run_line_magic("matplotlib", "inline")
    set_matplotlib_formats()
    shell.display_formatter.mimebundle_formatter.for_type(Figure, _render_figure)


def _render_figure(figure: Figure) -> dict[str, Any]:
    """Solve the layout once, which costs more than drawing, and reuse it for every format."""
    figure.draw_without_rendering()
    bounds = figure.get_tightbbox().padded(0.1)
    with mpl.rc_context(_RENDER_SETTINGS):
        figure.set_layout_engine(None)
        exports = {name: _save_figure(figure, name, _EXPORT_DPI, bounds) for name in FORMATS}
        preview = _reduce_colors(_save_figure(figure, "png", figure.dpi, bounds))
    return {
        "image/png": base64.b64encode(preview).decode(),
        EXPORTS_MEDIA_TYPE: {name: base64.b64encode(exports[name]).decode() for name in FORMATS},
    }


def _save_figure(figure: Figure, format_name: str, dpi: float, bounds: Bbox) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=format_name, dpi=dpi, bbox_inches=bounds)
    return buffer.getvalue()


def _reduce_colors(png: bytes) -> bytes:
    """A palette image takes a third of the space, which matters for outputs stored in git."""
    image, buffer = Image.open(io.BytesIO(png)).convert("RGB"), io.BytesIO()
    # The default method, median cut, shifts the colors of thin lines.
    image.quantize(_PREVIEW_COLOR_COUNT, Image.Quantize.MAXCOVERAGE, kmeans=500).save(buffer, "png")
    return buffer.getvalue()
