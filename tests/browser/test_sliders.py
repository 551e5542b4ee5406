"""Sliders in JupyterLab, in Chromium."""

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

expect = pytest.importorskip("playwright.sync_api").expect

SETUP_CELL = """\
import matplotlib.pyplot as plt
import numpy as np
import coursekit as ck
ck.use_style()
scale, calls = 1, []"""
SLIDER_CELL = """\
def draw(p):
    calls.append(p)
    if p == 0.9:
        raise ValueError("p is too large")
    plt.plot([0, scale * p])
    plt.title(f"p = {p}")
values = np.arange(0, 1, 0.1)
ck.interact(draw, p=ck.Slider("probability p", values, start=values[3]))
ck.say("The caption.")"""


@pytest.fixture(scope="module")
def server(open_lab, tmp_path_factory):
    directory = tmp_path_factory.mktemp("sliders")
    with open_lab(directory) as page:
        yield directory, page


def close_notebooks(page):
    page.evaluate("""async () => {
        for (const widget of [...jupyterapp.shell.widgets("main")]) {
            await widget.sessionContext?.shutdown();
            if (widget.context) widget.dispose();
        }
    }""")


@pytest.fixture
def page(server, open_notebook, tmp_path):
    """A page on which a new notebook with a slider has been run."""
    directory, page = server
    cells = map(new_code_cell, [SETUP_CELL, SLIDER_CELL, "scale *= 2\nprint('calls:', calls)"])
    kernelspec = {"name": "python3", "display_name": "Python 3"}
    notebook = new_notebook(cells=list(cells), metadata={"kernelspec": kernelspec})
    nbformat.write(notebook, directory / f"{tmp_path.name}.ipynb")
    page.wait_for_function("jupyterapp.shell.currentWidget?.context?.isReady")
    close_notebooks(page)
    open_notebook(page, f"{tmp_path.name}.ipynb")
    page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
    expect(page.get_by_text("calls: [0.3]")).to_be_visible()
    return page


def get_image(page):
    return page.locator(".jp-OutputArea img")


def change_image(page, action):
    """Run `action`, wait until the image changes, and return its new source."""
    previous = get_image(page).get_attribute("src")
    action()
    expect(get_image(page)).not_to_have_attribute("src", previous)
    return get_image(page).get_attribute("src")


def move_slider(page, key):
    return change_image(page, lambda: page.locator(".noUi-handle").press(key))


def type_value(page, text):
    page.locator(".widget-text input").fill(text)
    page.locator(".widget-text input").press("Enter")


def test_frames_are_cached_until_a_cell_runs(page):
    first = move_slider(page, "ArrowRight")
    move_slider(page, "ArrowRight")
    assert move_slider(page, "ArrowLeft") == first
    move_slider(page, "ArrowRight")
    page.locator(".jp-CodeCell .cm-content").nth(2).press("Control+Enter")
    expect(page.get_by_text("calls: [0.3, 0.4, 0.5]")).to_be_visible()
    assert move_slider(page, "ArrowLeft") != first
    caption = page.locator(".jp-OutputArea").get_by_text("The caption.")
    assert caption.bounding_box()["y"] > get_image(page).bounding_box()["y"]


def test_typed_value_moves_slider_and_error_is_shown(page):
    readout = page.locator(".widget-text input")
    expect(readout).to_have_value("0.3")
    change_image(page, lambda: type_value(page, "0.62"))
    expect(readout).to_have_value("0.6")
    type_value(page, "abc")
    expect(readout).to_have_value("0.6")
    type_value(page, "0.9")
    expect(page.get_by_text("ValueError: p is too large")).to_be_visible()
    expect(get_image(page)).to_have_count(0)
    page.locator(".noUi-handle").press("ArrowLeft")
    expect(readout).to_have_value("0.8")
    expect(get_image(page)).to_be_visible()


@pytest.mark.parametrize("trusted", [True, False])
def test_last_image_is_shown_after_save_restart_and_reopen(
    page, server, open_notebook, tmp_path, trusted
):
    directory, _ = server
    last_image, name = move_slider(page, "ArrowRight"), f"{tmp_path.name}.ipynb"
    page.evaluate("panel.context.save()")
    close_notebooks(page)
    if not trusted:  # Any edit outside Jupyter invalidates the notebook's signature.
        (directory / name).write_bytes((directory / name).read_bytes().replace(b"*= 2", b"*= 3"))
    open_notebook(page, name)
    expect(get_image(page)).to_have_attribute("src", last_image)
    if trusted:
        error = page.get_by_text("model not found")
        expect(error).to_be_attached()
        expect(error).to_be_hidden()
        hint = error.evaluate("node => getComputedStyle(node, '::before').content")
        assert "Run this cell" in hint
    else:
        expect(page.get_by_text("Run this cell to use the sliders.")).to_be_visible()
    visible_text = page.locator(".jp-Notebook").inner_text()
    assert "widget" not in visible_text
