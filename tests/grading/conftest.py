import pytest
from nbformat.v4 import new_code_cell

from coursekit.course.cells import get_source
from coursekit.course.lessons import list_lessons, serialize_notebook
from coursekit.course.workspace import make_handout
from coursekit.grading.marking import mark_submissions
from coursekit.grading.submissions import find_submissions


@pytest.fixture
def write_solved():
    """Return a function that writes a lesson's handout, with its blanks filled in correctly."""

    def write_notebook(path, lesson, edit_cells=None):
        notebook = make_handout(lesson)
        solutions = {cell["id"]: get_source(cell) for cell in lesson.read()["cells"]}
        for cell in notebook["cells"]:
            if "BEGIN SOLUTION" in (source := solutions.get(cell["id"], "")):
                lines = source.splitlines(keepends=True)
                cell["source"] = [line for line in lines if " SOLUTION" not in line]
        if edit_cells:
            edit_cells(notebook["cells"])
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(serialize_notebook(notebook))
        return path

    return write_notebook


@pytest.fixture
def replace_cell():
    """Return a function that makes an edit: `sources` replace the cell that contains `text`."""

    def make_edit(text, *sources):
        def edit_cells(cells):
            index = next(i for i, cell in enumerate(cells) if text in get_source(cell))
            cells[index : index + 1] = map(new_code_cell, sources)

        return edit_cells

    return make_edit


@pytest.fixture
def mark_paths():
    def mark(*paths, lessons=None, timeout_seconds=30):
        submissions, _ = find_submissions(paths)
        lessons = lessons or list_lessons()[:1]
        return mark_submissions(submissions, lessons, timeout_seconds=timeout_seconds)

    return mark
