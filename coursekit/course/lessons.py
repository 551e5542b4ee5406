"""The teacher's notebooks, and the copies that students get."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.resources import files
from itertools import count
from pathlib import Path
from typing import Any

from .._errors import InputError
from .cells import (
    ANSWER_TAG,
    CLAIM_TAG,
    Cell,
    blank_solutions,
    get_source,
    get_tags,
    has_solution_marker,
    set_source,
    strip_solution_markers,
)

type Notebook = dict[str, Any]

LAB_DIRECTORY = "labs"

_RUN_NOTICE = (
    "> You can read this notebook as it is. To work in it, **now and each time you come back**, "
    "first choose **Run ▸ Run All Cells**: the outputs are saved, but the variables are not."
)
_SOLUTIONS_NOTICE = "> **These are the solutions.** Your own answers go in `{name}`."


@dataclass(frozen=True)
class Lesson:
    """A teacher's notebook: `02_flexibility.ipynb`, or a lab, `labs/lab03_title.ipynb`."""

    path: Path

    @property
    def number(self) -> str:
        """The prefix of the file name and of the exercise ids: "02", or "lab03"."""
        return self.path.name.partition("_")[0]

    @property
    def is_lab(self) -> bool:
        return self.number.startswith("lab")

    @property
    def relative_path(self) -> str:
        """The notebook's path within a workspace, with forward slashes."""
        return f"{LAB_DIRECTORY}/{self.path.name}" if self.is_lab else self.path.name

    @property
    def title(self) -> str:
        heading = get_source(self.read()["cells"][0]).partition("\n")[0]
        return re.sub(r"^[# ]*((Lab )?\d\d\. *)?", "", heading)

    def read(self) -> Notebook:
        try:
            return json.loads(self.path.read_bytes())
        except ValueError as error:
            raise InputError(f"{self.path} is not a readable notebook: {error}") from None

    def make_student_copy(self) -> Notebook:
        """Return the notebook without solutions, claims, or outputs that give an answer away."""
        notebook = self.read()
        for cell_number, cell in enumerate(notebook["cells"], 1):
            is_answer = has_solution_marker(get_source(cell)) or ANSWER_TAG in get_tags(cell)
            set_source(cell, blank_solutions(cell))
            if has_solution_marker(get_source(cell)):
                raise InputError(
                    f"{self.path.name}, cell {cell_number}: a solution needs a line "
                    "'### BEGIN SOLUTION' before it and a line '### END SOLUTION' after it."
                )
            if is_answer and cell["cell_type"] == "code":
                cell.update(outputs=[], execution_count=None)
        return _finish_copy(notebook, _RUN_NOTICE)

    def make_solution_copy(self) -> Notebook:
        """Return the notebook with its solutions and all its outputs, without claims."""
        notebook = self.read()
        for cell in notebook["cells"]:
            if cell["cell_type"] == "markdown":  # A marker would render as a heading.
                set_source(cell, strip_solution_markers(get_source(cell)))
        return _finish_copy(notebook, _SOLUTIONS_NOTICE.format(name=self.relative_path))


def _finish_copy(notebook: Notebook, notice: str) -> Notebook:
    cells: list[Cell] = [cell for cell in notebook["cells"] if CLAIM_TAG not in get_tags(cell)]
    execution_counts = count(1)
    for cell in cells:
        if cell.get("execution_count"):
            cell["execution_count"] = next(execution_counts)
            for output in cell["outputs"]:
                if "execution_count" in output:
                    output["execution_count"] = cell["execution_count"]
    if cells[0]["cell_type"] == "markdown":
        set_source(cells[0], f"{get_source(cells[0])}\n\n{notice}")
    notebook["metadata"].pop("widgets", None)
    return notebook | {"cells": cells}


def serialize_notebook(notebook: Notebook) -> bytes:
    """Return the bytes that Jupyter would save."""
    return (json.dumps(notebook, indent=1, sort_keys=True, ensure_ascii=False) + "\n").encode()


def list_lessons() -> list[Lesson]:
    """Return the lessons in order, then the labs."""
    directory = Path(str(files("coursekit.notebooks")))
    paths = [
        *sorted(directory.glob("*.ipynb")),
        *sorted(directory.glob(f"{LAB_DIRECTORY}/*.ipynb")),
    ]
    # The pattern excludes Jupyter's "-Copy1" files.
    return [Lesson(path) for path in paths if re.fullmatch(r"(lab)?\d\d_\w+", path.stem)]


def find_lessons(names: Iterable[str]) -> list[Lesson]:
    """Return lessons by number ("02", "2", "lab03") or file name; all if `names` is empty."""
    lessons = list_lessons()
    by_name = {
        key: lesson
        for lesson in lessons
        for key in (
            lesson.number,
            re.sub(r"0(?=\d)", "", lesson.number),
            lesson.path.stem,
            lesson.path.name,
            lesson.relative_path,
        )
    }
    names = list(names)
    for name in names:
        if name not in by_name:
            numbers = ", ".join(lesson.number for lesson in lessons)
            raise InputError(f"Unknown lesson {name!r}. Choose from {numbers}.")
    return list(dict.fromkeys(by_name[name] for name in names)) or lessons
