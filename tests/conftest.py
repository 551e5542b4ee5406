import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from coursekit.course import lessons


@pytest.fixture
def write_lesson(tmp_path, monkeypatch):
    """Replace the course with an empty one, and return a function that adds a lesson to it."""
    directory = tmp_path / "teacher"
    directory.mkdir()
    monkeypatch.setattr(lessons, "files", lambda package: directory)

    def write_notebook(name, *sources, figure=None):
        cells = [new_markdown_cell(f"# {name[:2]}. A <b>lesson</b>"), *map(new_code_cell, sources)]
        for index, cell in enumerate(cells):
            cell["id"] = f"cell-{index}"
        if figure:
            cells[-1].metadata["tags"] = [f"figure:{figure}"]
        nbformat.write(new_notebook(cells=cells), directory / f"{name}.ipynb")
        return directory / f"{name}.ipynb"

    return write_notebook


@pytest.fixture(scope="session", autouse=True)
def isolate_jupyter_data(tmp_path_factory):
    """Keep the signatures of test notebooks out of the user's Jupyter data directory."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JUPYTER_DATA_DIR", str(tmp_path_factory.mktemp("jupyter_data")))
        yield
