"""Chromium and a JupyterLab server, both on this machine. Set COURSEKIT_BROWSER_TESTS=1 to run."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

TIMEOUT_SECONDS = 180
LAB_COMMAND = (sys.executable, "-m", "coursekit", "lab")


@pytest.fixture(scope="session")
def browser():
    if not os.environ.get("COURSEKIT_BROWSER_TESTS"):
        pytest.skip("set COURSEKIT_BROWSER_TESTS=1 to run")
    from playwright.sync_api import expect, sync_playwright

    executable = os.environ.get("CHROMIUM") or shutil.which("chromium")
    assert executable, "Install Chromium, or name it in the variable CHROMIUM."
    expect.set_options(timeout=1000 * TIMEOUT_SECONDS)
    with (
        sync_playwright() as driver,
        driver.chromium.launch(executable_path=executable, args=["--disable-quic"]) as browser,
    ):
        yield browser


@pytest.fixture(scope="session")
def open_page(browser):
    """Return a context manager for a page that fails the test if it requests another host."""

    @contextmanager
    def open_offline_page():
        external_urls = []

        def abort_request(route):
            external_urls.append(route.request.url)
            route.abort()

        with browser.new_page(viewport={"width": 1400, "height": 1300}) as page:
            page.set_default_timeout(1000 * TIMEOUT_SECONDS)
            page.route(re.compile(r"^https?://(?!127\.0\.0\.1[:/]|localhost[:/])"), abort_request)
            yield page
        assert external_urls == []

    return open_offline_page


@pytest.fixture(scope="session")
def wait_until():
    def poll_condition(condition):
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.2)

    return poll_condition


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="session")
def open_lab(open_page, wait_until, tmp_path_factory):
    """Return a context manager that serves a workspace, and yields the page that shows it."""

    @contextmanager
    def serve_workspace(workspace, command=LAB_COMMAND):
        config_directory = tmp_path_factory.mktemp("config")
        config = "c.LabApp.expose_app_in_browser = True"
        (config_directory / "jupyter_lab_config.py").write_text(config)
        excluded = ("COURSEKIT_SLIDERS", "PYTHONWARNINGS", "VIRTUAL_ENV")
        environment = {name: value for name, value in os.environ.items() if name not in excluded}
        environment |= {"JUPYTER_CONFIG_DIR": str(config_directory), "JUPYTER_TOKEN": "test"}
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        arguments = [*command, workspace, "--no-browser", f"--port={port}"]
        options = {"cwd": Path(__file__).parents[2], "env": environment}
        with psutil.Popen(arguments, stdin=subprocess.DEVNULL, **options) as server:
            try:
                wait_until(lambda: server.poll() is not None or is_listening(port))
                with open_page() as page:
                    page.goto(f"http://127.0.0.1:{port}/?token=test")
                    page.wait_for_function("window.jupyterapp")
                    page.evaluate("async () => { await jupyterapp.restored }")
                    yield page
            finally:
                # A shell command does not forward the signal to the server.
                processes = [*server.children(recursive=True), server]
                for process in processes:
                    with suppress(psutil.NoSuchProcess):
                        process.terminate()
                psutil.wait_procs(processes, timeout=20)

    return serve_workspace


@pytest.fixture(scope="session")
def open_notebook():
    """Return a function that opens a notebook as `window.panel`, with every cell in the page."""

    def open_path(page, path):
        page.evaluate(
            """async path => {
                window.panel = await jupyterapp.commands.execute("docmanager:open", {path});
                await panel.context.ready;
                await panel.sessionContext.ready;
                const config = panel.content.notebookConfig;
                panel.content.notebookConfig = {...config, windowingMode: "none"};
            }""",
            path,
        )
        page.wait_for_function("panel.sessionContext.session?.kernel?.status === 'idle'")
        return page.locator(f'[id="{page.evaluate("panel.id")}"]')

    return open_path
