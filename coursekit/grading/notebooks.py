"""Reading a submitted notebook, and recognising its lessons by the question ids in it."""

import json
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..course.cells import get_source
from ..course.exercises import load_questions
from ..course.lessons import Lesson, list_lessons
from ..course.provenance import compute_code_digest, get_unstamped_lesson, read_stamp

_SAVED_STATUS = re.compile(r"coursekit-(right|wrong|error)\b")
_QUOTED_WORD = re.compile(r"""(?<=["'])[\w-]+(?=\\?["'])""")
_UNSTAMPED_SOLUTIONS_NAME = re.compile(r"\.solutions(-\d+)?\b")


@dataclass(frozen=True)
class Cell:
    """A code cell. `number` counts all cells from 1, and `saved_statuses` come from its outputs."""

    number: int
    source: str
    saved_statuses: frozenset[str] = frozenset()


@dataclass(frozen=True)
class SubmittedNotebook:
    """The code of a notebook file; its outputs are dropped. `cells` is None if it is corrupt."""

    path: Path
    lessons: tuple[Lesson, ...]
    cells: tuple[Cell, ...] | None = None
    stamp: Mapping[str, Any] = field(default_factory=dict)
    is_solutions: bool = False
    matches_solutions: bool = False
    """Its code equals the solutions of version 1.0, which have no stamp."""


def index_questions() -> dict[str, Lesson]:
    """Map each question id to its lesson."""
    return {key: lesson for lesson in list_lessons() for key in load_questions(lesson.number)}


def find_quoted_words(source: str) -> frozenset[str]:
    """Return the string literals in `source` that have the form of a question id."""
    return frozenset(_QUOTED_WORD.findall(source))


def read_notebook(path: Path, lesson_by_id: Mapping[str, Lesson]) -> SubmittedNotebook:
    """Read `path`. Its name identifies the lesson only if it has no question id."""
    named_lessons = tuple(
        lesson
        for lesson in dict.fromkeys(lesson_by_id.values())
        if re.match(rf"{lesson.number}(?!\d)", path.name) or lesson.path.stem in path.name
    )
    try:
        notebook = json.loads(path.read_bytes())
        cells = tuple(
            # Most cells are the same for a whole class, so their sources are interned.
            Cell(number, sys.intern(get_source(cell)), _read_saved_statuses(cell))
            for number, cell in enumerate(notebook["cells"], 1)
            if cell["cell_type"] == "code"
        )
    except OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError:
        return SubmittedNotebook(path, named_lessons)
    stamp, sources = read_stamp(notebook), [cell.source for cell in cells]
    code = "\n".join(sources)
    words = sorted(find_quoted_words(code) | {*stamp.get("questions", "").split()})
    lessons = tuple(dict.fromkeys(lesson_by_id[word] for word in words if word in lesson_by_id))
    if stamp:
        is_solutions = bool(stamp.get("solutions"))
        return SubmittedNotebook(path, lessons or named_lessons, cells, stamp, is_solutions)
    digests = {get_unstamped_lesson(lesson.number).get("solutions_digest") for lesson in lessons}
    matches = compute_code_digest(sources) in digests
    # Under the lesson's own name it may be the student's notebook, with the solutions pasted in.
    is_solutions = matches and all(path.name != lesson.path.name for lesson in lessons)
    is_solutions |= bool(_UNSTAMPED_SOLUTIONS_NAME.search(path.name)) and "BEGIN SOLUTION" in code
    return SubmittedNotebook(path, lessons or named_lessons, cells, {}, is_solutions, matches)


def _read_saved_statuses(cell: dict[str, Any]) -> frozenset[str]:
    pages = (output.get("data", {}).get("text/html", "") for output in cell.get("outputs") or ())
    return frozenset(status for page in pages for status in _SAVED_STATUS.findall("".join(page)))
