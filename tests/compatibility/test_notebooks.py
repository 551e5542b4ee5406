"""The notebooks of version 1.0 run on this library. Set COURSEKIT_RELEASED_NOTEBOOKS=1 to run."""

import os

import nbformat
import pytest
from nbclient import NotebookClient


@pytest.mark.skipif(
    not os.environ.get("COURSEKIT_RELEASED_NOTEBOOKS"), reason="set COURSEKIT_RELEASED_NOTEBOOKS=1"
)
@pytest.mark.parametrize("number", [f"{index:02}" for index in reversed(range(20))])
def test_released_notebook_runs_and_its_solutions_pass(released_checkout, tmp_path, number):
    (path,) = released_checkout.glob(f"notebooks/{number}_*.ipynb")
    notebook = nbformat.read(path, as_version=4)
    environment = os.environ | {"COURSEKIT_SLIDERS": "still"}
    NotebookClient(notebook).execute(cwd=tmp_path, env=environment)
    for cell in notebook.cells:
        if "### BEGIN SOLUTION" in cell.source:
            assert "✓ Right" in str(cell.outputs), cell.source
