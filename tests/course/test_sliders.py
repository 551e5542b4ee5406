import threading
from functools import cache
from types import SimpleNamespace

import matplotlib.pyplot as plt
import numpy as np
import pytest
from IPython.core.events import EventManager, available_events

import coursekit as ck
from coursekit.course import sliders


@pytest.fixture
def kernel(monkeypatch):
    """A stand-in for IPython that records what is displayed, and the calls of `draw`."""
    kernel = SimpleNamespace(events=EventManager(None, available_events), calls=[], images=[])
    kernel.views, show = [], sliders._SliderView.show

    def record_image(image, raw):
        kernel.images.append(image)

    handle = SimpleNamespace(display=record_image, update=record_image)
    plt.close("all")
    monkeypatch.delenv("COURSEKIT_SLIDERS", raising=False)
    monkeypatch.setattr(sliders, "get_ipython", lambda: kernel)
    monkeypatch.setattr(sliders, "_get_frame_cache", cache(sliders._FrameCache))
    monkeypatch.setattr(sliders, "display", lambda bundle, raw: None)
    monkeypatch.setattr(sliders, "DisplayHandle", lambda: handle)
    monkeypatch.setattr(
        sliders._SliderView, "show", lambda view: (kernel.views.append(view), show(view))
    )
    return kernel


def run_slider_cell(kernel, draw=None):
    def record_call(k, share):
        kernel.calls.append((k, share))

    kernel.events.trigger("pre_run_cell", None)
    ck.interact(
        draw or record_call,
        k=ck.Slider("k", range(1, 10), start=5),
        share=ck.Slider("share", np.arange(1, 6) * 0.1, start=0.3),
    )
    end_cell(kernel)


def end_cell(kernel):
    kernel.events.trigger("post_execute")
    kernel.events.trigger("post_run_cell", None)


def move_slider(kernel, *ks, view=-1):
    for k in ks:
        kernel.views[view].rows[0].children[0].index = k - 1
        kernel.events.trigger("post_execute")


def test_still_mode_shows_initial_frame_without_widget(kernel, monkeypatch):
    monkeypatch.setenv("COURSEKIT_SLIDERS", "still")
    monkeypatch.setattr(plt, "show", lambda: kernel.calls.append("show"))
    run_slider_cell(kernel)
    assert (kernel.calls, kernel.views) == ([(5, 0.3), "show"], [])


def test_ends_mode_tries_both_ends_of_each_slider(kernel, monkeypatch):
    monkeypatch.setenv("COURSEKIT_SLIDERS", "ends")
    run_slider_cell(kernel)
    expected = {(1, 0.3), (9, 0.3), (5, 0.1), (5, 0.5), (1, 0.1), (9, 0.5), (5, 0.3)}
    assert set(kernel.calls) == expected


def test_repeated_frame_is_shown_from_cache(kernel):
    run_slider_cell(kernel, lambda k, share: (kernel.calls.append(k), plt.figure(figsize=(k, 1))))
    move_slider(kernel, 7, 8, 7)
    assert kernel.calls == [5, 7, 8]
    assert kernel.images[3] == kernel.images[1] != kernel.images[2]


def test_cache_size_is_bounded(kernel, monkeypatch):
    monkeypatch.setattr(sliders, "MAX_CACHED_FRAMES", 2)
    run_slider_cell(kernel)
    move_slider(kernel, 1, 2, 3, 2, 1)
    assert [k for k, _ in kernel.calls] == [5, 1, 2, 3, 1]


@pytest.mark.parametrize("other_code", ["cell", "widget callback", "slider"])
def test_other_code_invalidates_cache(kernel, other_code):
    run_slider_cell(kernel, lambda k, share: None)
    run_slider_cell(kernel)
    move_slider(kernel, 7, 8)
    if other_code == "cell":
        kernel.events.trigger("pre_run_cell", None)
        end_cell(kernel)
    elif other_code == "slider":
        move_slider(kernel, 1, view=0)
    else:
        kernel.events.trigger("post_execute")
    move_slider(kernel, 7)
    assert [k for k, _ in kernel.calls] == [5, 7, 8, 7]


def test_callback_thread_waits_for_running_cell(kernel):
    run_slider_cell(kernel)
    kernel.events.trigger("pre_run_cell", None)
    callback = threading.Thread(target=move_slider, args=(kernel, 7), daemon=True)
    callback.start()
    callback.join(timeout=0.1)
    assert kernel.calls == [(5, 0.3)]
    end_cell(kernel)
    callback.join(timeout=30)
    assert kernel.calls == [(5, 0.3), (7, 0.3)]


def test_exception_replaces_image_and_printed_text(kernel):
    run_slider_cell(kernel, lambda k, share: print(1 / (k - 7)))
    output = kernel.views[0].output
    move_slider(kernel, 7)
    assert "ZeroDivisionError" in kernel.images[-1]["text/plain"]
    assert output.outputs == ()
    move_slider(kernel, 8)
    assert kernel.images[-1] == {"text/plain": ""}
    assert [item["text"] for item in output.outputs] == ["1.0\n"]


def test_exception_in_first_frame_propagates(kernel):
    with pytest.raises(ZeroDivisionError):
        run_slider_cell(kernel, lambda k, share: 1 / 0)


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("0.4", 0.4),
        (" 0,41", 0.4),
        ("0.31", 0.3),
        ("99", 0.5),
        ("abc", 0.3),
        ("", 0.3),
        ("nan", 0.3),
    ],
)
def test_typed_text_selects_nearest_value(kernel, typed, expected):
    run_slider_cell(kernel)
    readout = kernel.views[0].rows[1].children[1]
    readout.value = typed
    assert (readout.value, kernel.calls[-1]) == (str(expected), (5, expected))


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_start_can_be_any_element_of_arange(dtype):
    values = np.arange(0, 1, 0.1).astype(dtype)
    starts = [ck.Slider("p", values, start=value).start for value in values]
    assert starts == [index / 10 for index in range(10)]


def test_invalid_input_raises():
    with pytest.raises(ck.InputError, match="not among the values: 1, 2"):
        ck.Slider("k", [1, 2], start=3)
    with pytest.raises(ck.InputError, match=r"name=ck\.Slider"):
        ck.interact(print, k=(1, 5))
