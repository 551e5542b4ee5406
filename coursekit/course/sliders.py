"""Sliders that redraw a figure, and that fall back to one frame where widgets cannot run."""

import gc
import os
import threading
import traceback
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from numbers import Real
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from IPython.core.getipython import get_ipython
from IPython.display import DisplayHandle, display
from IPython.utils.capture import capture_output
lazy import ipywidgets

from .._errors import InputError, format_values
from .frames import Layout, render_frame

type MimeBundle = dict[str, str]

MAX_CACHED_FRAMES = 128

# A saved notebook keeps a widget's view but not its model. JupyterLab shows the plain text if the
# notebook is untrusted, and otherwise an error with no child element, which this style replaces.
_RERUN_HINT = "Run this cell to use the sliders."
_STYLE = f"""<style class="coursekit-sliders">
.jp-OutputArea-child:has(.coursekit-sliders) {{
  display: none;
  & + * .jp-OutputArea-output:not(:has(*)) {{
    visibility: hidden; font-size: 0;
    &::before {{ content: "{_RERUN_HINT}"; visibility: visible; font: italic 14px sans-serif; }}
  }}
}}
</style>"""


class Slider:
    """The values that one argument of `interact` can take.

    Parameters
    ----------
    label : str
        The text beside the slider.
    values : iterable
        The values in order, numbers or not. Floats are rounded to 12 digits, so that
        0.30000000000000004 from `np.arange` becomes 0.3.
    start : object
        The initial value, one of `values`.

    Examples
    --------
    >>> import coursekit as ck
    >>> ck.Slider("neighbours k", range(1, 31), start=5).start
    5
    """

    def __init__(self, label: str, values: Iterable[object], *, start: object) -> None:
        if not isinstance(label, str) or not isinstance(values, Iterable):
            raise InputError(
                f"label must be a string and values an iterable; got {label!r} and {values!r}. "
                'For example: Slider("k", range(1, 31), start=5).'
            )
        self.label = label
        self.values = [_normalize_value(value) for value in values]
        if (start := _normalize_value(start)) not in self.values:
            raise InputError(
                f"start={start!r} is not among the values: {format_values(self.values)}."
            )
        self.start = self.values[self.values.index(start)]


def _normalize_value(value: object) -> Any:
    if isinstance(value, float | np.floating):
        return float(f"{float(str(value)):.12g}")  # str gives float32 its shortest decimal form.
    return value.item() if isinstance(value, np.generic) else value


def interact(draw: Callable[..., object], /, **sliders: Slider) -> None:
    """Show the figure that `draw` makes under sliders, and redraw it when one moves.

    With the environment variable `COURSEKIT_SLIDERS` set to "still", only the initial frame is
    shown, as an ordinary figure. With "ends", each slider is first tried at both of its ends.

    Parameters
    ----------
    draw : callable
        Takes one keyword argument per slider, and draws with pyplot. It need not call `plt.show`.
    **sliders : Slider
        One slider per argument of `draw`.

    Examples
    --------
    >>> import coursekit as ck
    >>> import matplotlib.pyplot as plt
    >>> def draw_line(slope):
    ...     plt.plot([0, 1], [0, slope])
    >>> ck.interact(draw_line, slope=ck.Slider("slope", [0.5, 1, 2], start=1))
    """
    if not callable(draw) or not all(isinstance(s, Slider) for s in sliders.values()):
        raise InputError(
            "draw must be a function, followed by name=ck.Slider(...) for each of its arguments; "
            f"got draw={draw!r} and {sliders}."
        )
    mode = os.environ.get("COURSEKIT_SLIDERS")
    if mode == "still":
        draw(**{name: slider.start for name, slider in sliders.items()})
        plt.show()
        return
    view = _SliderView(draw, sliders)
    if mode == "ends":
        for values in iter_end_values(sliders):
            render_frame(draw, values, view.layouts)
    view.show()


def iter_end_values(sliders: dict[str, Slider]) -> Iterator[dict[str, Any]]:
    """Yield each slider at each end with the others at their start, then all at the same end."""
    start = {name: slider.start for name, slider in sliders.items()}
    for end in (0, -1):
        extremes = {name: slider.values[end] for name, slider in sliders.items()}
        yield from (start | {name: value} for name, value in extremes.items())
        if len(sliders) > 1:
            yield extremes


@contextmanager
def _defer_garbage_collection() -> Iterator[None]:
    """A full collection takes as long as a frame, so let it run after the frame is sent."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class _SliderView:
    """The controls, what `draw` prints, and the image.

    The image is an ordinary display output and not a widget, so it is saved with the notebook.
    """

    def __init__(self, draw: Callable[..., object], sliders: dict[str, Slider]) -> None:
        self.draw, self.sliders = draw, sliders
        self.layouts: dict[object, Layout] = {}
        self.rows = [_make_control_row(slider) for slider in sliders.values()]
        self.output, self.image = ipywidgets.Output(), DisplayHandle()

    def show(self) -> None:
        # An exception in the first frame propagates, so that it stops Run All.
        image, self.output.outputs = _get_frame_cache().get_frame(self, self.get_indices())
        for row in self.rows:
            row.children[0].observe(self.update, "index")
        controls = ipywidgets.VBox([*self.rows, self.output])
        display({"text/html": _STYLE, "text/plain": ""}, raw=True)
        display(controls._repr_mimebundle_() | {"text/plain": _RERUN_HINT}, raw=True)
        self.image.display(image, raw=True)

    def get_indices(self) -> tuple[int, ...]:
        return tuple(row.children[0].index for row in self.rows)

    @_defer_garbage_collection()
    def update(self, change: object) -> None:
        try:
            image, self.output.outputs = _get_frame_cache().get_frame(self, self.get_indices())
        except Exception as error:
            # Jupyter sends a callback's exception to its log console, where nobody would see it.
            text = (
                f"InputError: {error}" if isinstance(error, InputError) else traceback.format_exc()
            )
            image = {"application/vnd.jupyter.stderr": text, "text/plain": text}
            self.output.outputs = ()
        self.image.update(image, raw=True)

    def render(self, indices: tuple[int, ...]) -> tuple[MimeBundle, tuple[dict[str, Any], ...]]:
        """Return the image, and anything else that `draw` outputs, in notebook format."""
        pairs = zip(self.sliders.items(), indices, strict=True)
        values = {name: slider.values[index] for (name, slider), index in pairs}
        with capture_output() as captured:
            png = render_frame(self.draw, values, self.layouts)
        streams = {"stdout": captured.stdout, "stderr": captured.stderr}
        displayed = captured.outputs
        outputs: tuple[dict[str, Any], ...] = (
            *({"output_type": "stream", "name": k, "text": v} for k, v in streams.items() if v),
            *({"output_type": "display_data", "data": o.data, "metadata": {}} for o in displayed),
        )
        if png is None:
            return {"text/plain": ""}, outputs
        caption = ", ".join(f"{name}={value!r}" for name, value in values.items())
        image = {"image/png": b64encode(png).decode(), "text/plain": f"<Figure: {caption}>"}
        return image, outputs


def _make_control_row(slider: Slider) -> Any:
    """Return a slider and a text box. The built-in readout goes blank when typed into."""
    labels = [f"{v:.4g}" if isinstance(v, float) else str(v) for v in slider.values]
    control = ipywidgets.SelectionSlider(
        options=[(label, index) for index, label in enumerate(labels)],
        value=slider.values.index(slider.start),
        description=slider.label,
        readout=False,
        style={"description_width": "13em"},
        layout={"width": "34em"},
    )
    width = f"{max(6, 2 + max(map(len, labels)))}em"
    readout = ipywidgets.Text(control.label, continuous_update=False, layout={"width": width})

    def show_label(change: object = None) -> None:
        readout.value = labels[control.index]

    def select_typed_value(change: Any) -> None:
        text = change.new.strip()
        if text == labels[control.index].strip():
            pass  # Several values can share a label.
        elif text in labels:
            control.index = labels.index(text)
        else:
            with suppress(ValueError):  # Text that is not a number restores the current value.
                numbers = np.array([v if isinstance(v, Real) else np.nan for v in slider.values])
                control.index = int(np.nanargmin(np.abs(numbers - float(text.replace(",", ".")))))
        show_label()

    control.observe(show_label, "index")
    readout.observe(select_typed_value, "value")
    return ipywidgets.HBox([control, readout])


class _FrameCache:
    """The recent frames of the last figure redrawn, kept until any other code runs in the kernel.

    `draw` may read any global, so any cell or callback invalidates the frames. JupyterLab runs
    widget callbacks on their own thread; they wait for a running cell, as pyplot is not
    thread-safe and the cell's variables may be half updated.
    """

    def __init__(self) -> None:
        self._render = lru_cache(MAX_CACHED_FRAMES)(_SliderView.render)
        self._view: _SliderView | None = None
        self._is_own_callback = False
        self._condition = threading.Condition()
        self._cell_thread: int | None = threading.get_ident()  # Created inside a running cell.
        if shell := get_ipython():
            shell.events.register("pre_run_cell", self._on_cell_start)
            shell.events.register("post_run_cell", self._on_cell_end)
            shell.events.register("post_execute", self._on_execution_end)

    def get_frame(self, view: _SliderView, indices: tuple[int, ...]) -> Any:
        with self._condition:
            self._condition.wait_for(lambda: self._cell_thread in (None, threading.get_ident()))
            if view is not self._view:
                self._render.cache_clear()
            self._view, self._is_own_callback = view, True
            return self._render(view, indices)

    def _on_cell_start(self, info: object) -> None:
        with self._condition:
            self._cell_thread, self._view = threading.get_ident(), None

    def _on_cell_end(self, result: object) -> None:
        with self._condition:
            self._cell_thread, self._view = None, None
            self._condition.notify_all()

    def _on_execution_end(self) -> None:
        """Called after each cell and each widget message, including the sliders' own."""
        if not self._is_own_callback:
            self._view = None
        self._is_own_callback = False


_get_frame_cache = cache(_FrameCache)
