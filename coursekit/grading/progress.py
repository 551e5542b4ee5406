"""`show_progress`: the student's results as a table inside a notebook."""

import os
from html import escape
from pathlib import Path
from urllib.parse import quote

from IPython.display import display

from ..course.exercises import Status, load_questions
from ..course.lessons import Lesson, list_lessons
from ..course.workspace import RECORD_NAME
from .marking import DEFAULT_TIMEOUT_SECONDS, StudentResult, mark_submissions
from .report import format_student_report
from .submissions import read_workspace

_COLUMNS: dict[Status, str] = {
    "right": "Right",
    "wrong": "Wrong",
    "error": "Error",
    "unanswered": "Not answered",
}


def show_progress(directory: str | os.PathLike[str] = ".") -> None:
    """Show how many exercises and quiz questions are right in each lesson and lab.

    It marks the notebooks as they are saved, as `coursekit check` does, so save yours first.

    Parameters
    ----------
    directory : path-like, default "."
        The workspace, or a directory inside it.

    Examples
    --------
    >>> import coursekit as ck
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     ck.show_progress(directory)
    {...Total: 0 of...}
    """
    path, lessons = Path(directory).expanduser().resolve(), list_lessons()
    workspace = next((p for p in (path, *path.parents) if (p / RECORD_NAME).exists()), path)
    (student,) = mark_submissions(
        [read_workspace(workspace)], lessons, timeout_seconds=DEFAULT_TIMEOUT_SECONDS
    )
    header = "".join(f"<th>{title}</th>" for title in ("Lesson", "Progress", *_COLUMNS.values()))
    rows = "".join(_format_row(student, lesson, Path(directory), workspace) for lesson in lessons)
    problems = "".join(f"<li>{escape(problem)}</li>" for problem in student.problems)
    html = (
        f'<div class="tex2jax_ignore mathjax_ignore"><table><thead><tr>{header}</tr></thead>'
        f"<tbody>{rows}</tbody></table><p><b>{student.score} of {len(student.results)}</b> are "
        f"right in the saved notebooks.</p><ul>{problems}</ul></div>"
    )
    display({"text/plain": format_student_report(student, lessons), "text/html": html}, raw=True)


def _format_row(student: StudentResult, lesson: Lesson, directory: Path, workspace: Path) -> str:
    statuses = [student.results[key].status for key in load_questions(lesson.number)]
    notebook_path = workspace / lesson.relative_path
    link = directory / notebook_path.relative_to(directory.expanduser().resolve(), walk_up=True)
    counts = "".join(f"<td>{statuses.count(status)}</td>" for status in _COLUMNS)
    return (
        f'<tr><td style="text-align:left"><a href="{quote(link.as_posix())}">'
        f"{escape(f'{lesson.number}. {lesson.title}')}</a></td>"
        f'<td><progress value="{statuses.count("right")}" max="{len(statuses)}"></progress></td>'
        f"{counts}</tr>"
    )
