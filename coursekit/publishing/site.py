"""The course as a static website, built by Sphinx from the executed notebooks."""

import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from .._errors import InputError
from .._files import OutputDirectory, ensure_writable_directory
from ..course.cells import (
    ANSWER_TAG,
    CLAIM_TAG,
    Cell,
    blank_solutions,
    get_source,
    get_tags,
    has_solution_marker,
    is_scaffolding,
    strip_solution_markers,
)
from ..course.exercises import Quiz, load_questions
from ..course.lessons import Notebook, list_lessons, serialize_notebook
from .execution import execute_lessons
from .stored_outputs import prepare_for_storage

TITLE = "Evaluating and choosing predictive models"

_SETTINGS = {
    "project": TITLE,
    "html_title": TITLE,
    "extensions": ["myst_nb", "sphinx-mathjax-offline"],
    "html_theme": "sphinx_book_theme",
    "html_theme_options": {
        "use_download_button": False,
        "footer_content_items": [],
        "navbar_persistent": [],
    },
    "html_static_path": [str(Path(__file__).with_name("site.css"))],
    "html_css_files": ["site.css"],
    "html_context": {"default_mode": "light"},
    "html_copy_source": False,
    "myst_enable_extensions": ["dollarmath"],
    "myst_dmath_double_inline": True,
    "myst_heading_anchors": 3,
    "nb_execution_mode": "off",
    "nb_render_markdown_format": "myst",
    "nb_code_prompt_show": "Show the code",
    "nb_code_prompt_hide": "Hide the code",
}

_FRONT_PAGE = f"""\
# {TITLE}

Lessons on judging predictive models and choosing among them, after lectures by
Alexandre Saidi and Philippe Besse. These pages are for reading: each slider stands at its
starting position, and each solution is folded under its exercise. To move the sliders and have
your answers checked, open the course with `coursekit lab`.

```{{toctree}}
:maxdepth: 1

{{pages}}
```
"""


def build_site(output_directory: Path, *, force: bool = False) -> list[str]:
    """Write the site into `output_directory`. Return the failures."""
    if not all(map(find_spec, ("myst_nb", "sphinx_book_theme", "sphinx-mathjax-offline"))):
        raise InputError('The site needs more packages. In the checkout: pip install ".[site]"')
    lessons = list_lessons()
    pages = [lesson.relative_path.removesuffix(".ipynb") for lesson in lessons]
    names = [f"{page}.html" for page in ["index", "search", "genindex", *pages]]
    output = OutputDirectory(output_directory, names)
    executions = list(execute_lessons(lessons, force=force))
    if failures := sorted(execution.failure for execution in executions if execution.failure):
        return failures
    with tempfile.TemporaryDirectory() as scratch:
        source, html = ensure_writable_directory(Path(scratch, "source")), Path(scratch, "html")
        settings = "".join(f"{name} = {value!r}\n" for name, value in _SETTINGS.items())
        (source / "conf.py").write_text(settings, encoding="utf-8")
        front_page = _FRONT_PAGE.replace("{pages}", "\n".join(pages))
        (source / "index.md").write_text(front_page, encoding="utf-8")
        for execution in executions:
            page = make_page(prepare_for_storage(execution), execution.lesson.number)
            path = source / execution.lesson.relative_path
            ensure_writable_directory(path.parent)
            path.write_bytes(serialize_notebook(page))
        # Make mode keeps the working files of Sphinx and MyST-NB out of the site.
        sphinx = [sys.executable, "-m", "sphinx", "-M", "html", str(source), scratch]
        if subprocess.run([*sphinx, "--quiet", "--fail-on-warning"]).returncode:
            return ["Sphinx could not build the site; its messages are above."]
        paths = (path for path in html.rglob("*") if path.is_file())
        output.write_files({path.relative_to(html).as_posix(): path.read_bytes() for path in paths})
    return []


def make_page(notebook: Notebook, lesson_number: str) -> Notebook:
    """Show each exercise blank with its solution folded beneath, and fold the scaffolding."""
    cells = []
    for cell in notebook["cells"]:
        if has_solution_marker(get_source(cell)):
            cells += _fold_solution(cell, lesson_number)
        elif CLAIM_TAG not in get_tags(cell):
            tags = ["hide-input"] * is_scaffolding(cell)
            tags += ["hide-output"] * (ANSWER_TAG in get_tags(cell))
            cells.append(cell | {"metadata": {"tags": tags}})
    return notebook | {"cells": cells}


def _fold_solution(cell: Cell, lesson_number: str) -> list[Cell]:
    solution = strip_solution_markers(get_source(cell))
    if cell["cell_type"] != "code":
        return [_make_details_cell(cell, "Model answer", solution)]
    questions = (q for key, q in load_questions(lesson_number).items() if f'"{key}"' in solution)
    if isinstance(quiz := next(questions, None), Quiz):
        reasons = "\n".join(f"- **{letter}.** {why}" for letter, why in quiz.why.items())
        return [
            _make_details_cell(cell, "Answer", f"The answer is **{quiz.correct}**.\n\n{reasons}")
        ]
    blank = cell | {"source": blank_solutions(cell), "outputs": [], "metadata": {}}
    return [blank, _make_details_cell(cell, "Solution", f"```python\n{solution}\n```")]


def _make_details_cell(origin: Cell, summary: str, markdown: str) -> Cell:
    source = f"<details><summary>{summary}</summary>\n\n{markdown}\n\n</details>"
    identifier = f"{origin['id']}-solution"
    return {"cell_type": "markdown", "id": identifier, "metadata": {}, "source": source}
