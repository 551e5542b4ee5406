"""Store each lesson's outputs in the teacher's notebook, so that it reads before it runs."""

import json
from collections.abc import Sequence
from itertools import count

import nbformat

from .._files import write_atomically
from ..course.cells import is_scaffolding
from ..course.lessons import Lesson, Notebook, serialize_notebook
from .execution import Execution, execute_lessons
from .execution_cache import hash_code_cells
from .figure_formats import EXPORTS_MEDIA_TYPE
from .figures import list_figures

DIGEST_KEY = "coursekit_code_sha256"
"""In a notebook's metadata: the hash of the code that made the stored outputs."""


def refresh_outputs(lessons: Sequence[Lesson], *, force: bool = False) -> list[str]:
    """Replace the outputs of each lesson with those of its current code. Return the failures."""
    originals = {lesson: lesson.path.read_bytes() for lesson in lessons}
    failures = []
    for execution in execute_lessons(lessons, force=force):
        path = execution.lesson.path
        if execution.failure:
            failures.append(execution.failure)
        elif path.read_bytes() != originals[execution.lesson]:
            failures.append(f"{path.name} was modified while it ran. Refresh it again.")
        else:
            write_atomically(path, serialize_notebook(prepare_for_storage(execution)))
    return sorted(failures)


def prepare_for_storage(execution: Execution) -> Notebook:
    """Return the notebook with alt text and collapsed scaffolding, and without export files."""
    notebook = json.loads(nbformat.writes(nbformat.from_dict(execution.notebook)))
    alt_texts = {figure.cell_index: figure.alt for figure in list_figures(execution.lesson)}
    execution_counts = count(1)
    for index, cell in enumerate(notebook["cells"]):
        if cell["cell_type"] != "code":
            continue
        cell["execution_count"] = next(execution_counts)
        cell["metadata"].pop("jupyter", None)
        if is_scaffolding(cell):
            cell["metadata"]["jupyter"] = {"source_hidden": True}
        # A finished progress bar leaves an empty output.
        cell["outputs"] = [o for o in cell["outputs"] if any(o.get("data", o).values())]
        for output in cell["outputs"]:
            if "execution_count" in output:
                output["execution_count"] = cell["execution_count"]
            if output.get("data", {}).pop(EXPORTS_MEDIA_TYPE, None) and index in alt_texts:
                output["data"]["text/plain"] = [alt_texts[index]]
                output["metadata"] = {"image/png": {"alt": alt_texts[index]}}
    notebook["metadata"]["language_info"] = {"name": "python"}
    notebook["metadata"][DIGEST_KEY] = hash_code_cells(notebook)
    return notebook
