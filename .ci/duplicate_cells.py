"""Duplicate every code cell of the notebooks in a workspace, to test that each can run twice."""

import sys
from pathlib import Path

import nbformat

for path in Path(sys.argv[1]).rglob("*.ipynb"):
    notebook = nbformat.read(path, as_version=4)
    cells = []
    for cell in notebook.cells:
        cells.append(cell)
        if cell.cell_type == "code":
            cells.append(nbformat.v4.new_code_cell(cell.source))
    notebook.cells = cells
    nbformat.write(notebook, path)
