"""Opening a workspace in JupyterLab."""

import os
import sqlite3
import sysconfig
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

lazy import nbformat
lazy from jupyterlab.labapp import LabApp
lazy from nbformat.sign import NotebookNotary

from .lessons import Notebook, list_lessons
from .workspace import WORKSPACE_VARIABLE

_LAYOUT_DIRECTORY = ".jupyter-layout"
_NEWS_PLUGIN = "@jupyterlab/apputils-extension:announcements"


def open_lab(directory: Path, *, browser: bool, port: int | None) -> None:
    """Serve `directory` until the user stops it. Jupyter's token and loopback address stay on."""
    directory = directory.resolve()
    # JupyterLab's own layout directory is shared by every directory that it serves.
    layout_directory = directory / _LAYOUT_DIRECTORY
    has_layout = any(layout_directory.glob("*"))
    url = "/lab" if has_layout else f"/lab/tree/{list_lessons()[0].relative_path}"
    arguments = [
        f"--ServerApp.root_dir={directory}",
        f"--LabApp.workspaces_dir={layout_directory}",
        f"--LabApp.default_url={url}",
        # The course works offline, so JupyterLab makes no network request.
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
        *([] if browser else ["--no-browser"]),
        *([] if port is None else [f"--port={port}"]),
    ]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        arguments.append("--allow-root")  # Containers have no other user.
    # Otherwise a "python3" kernel that the user installed elsewhere would shadow this one.
    os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"
    # For `coursekit check` and `coursekit copy` in a JupyterLab terminal.
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    os.environ[WORKSPACE_VARIABLE] = str(directory)
    settings = {"page_config_hook": _disable_news_plugin}
    # Jupyter's default may be a login shell, whose profile resets PATH.
    shell = os.environ.get("SHELL", "sh")
    terminal = {} if os.name == "nt" else {"shell_command": [shell]}
    LabApp.initialize_server(
        arguments, tornado_settings=settings, terminado_settings=terminal
    ).start()


def trust_notebooks(notebooks: Iterable[Notebook]) -> None:
    """Sign the course's own notebooks, so that Jupyter shows their stored outputs unsanitized.

    A signature covers the content, so a file that differs from these notebooks gains no trust.
    """
    # Without a writable Jupyter data directory, the notebooks still open, untrusted.
    with suppress(OSError, sqlite3.Error), NotebookNotary() as notary:
        for notebook in notebooks:
            notary.sign(nbformat.v4.to_notebook(notebook))


def _disable_news_plugin(handler: object, page_config: dict[str, Any]) -> dict[str, Any]:
    disabled = {*page_config.get("disabledExtensions", ()), _NEWS_PLUGIN}
    return page_config | {"disabledExtensions": sorted(disabled)}
