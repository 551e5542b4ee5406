"""The student's directory of notebooks. No function here overwrites a file that they modified."""

import json
import os
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from .._errors import InputError
from .._files import ensure_writable_directory, write_atomically
from .lessons import Lesson, Notebook, list_lessons, serialize_notebook
from .provenance import add_stamp, compute_fingerprint, get_unstamped_lesson, read_stamp

RECORD_NAME = ".coursekit.json"
RECORD_FORMAT = 1
DEFAULT_WORKSPACE = "my-course"
WORKSPACE_VARIABLE = "COURSEKIT_WORKSPACE"


@dataclass
class WorkspaceChanges:
    """The lessons, by what happened to their files."""

    created: list[Lesson] = field(default_factory=list)
    updated: list[Lesson] = field(default_factory=list)
    kept: list[Lesson] = field(default_factory=list)
    outdated: list[Lesson] = field(default_factory=list)
    """The kept lessons that have a newer version than the student was given."""


def find_default_workspace() -> Path:
    """Return the current directory if it is a workspace, else the open one, else the default."""
    if Path(RECORD_NAME).exists():
        return Path()
    return Path(os.environ.get(WORKSPACE_VARIABLE) or DEFAULT_WORKSPACE)


def make_handout(lesson: Lesson, *, solutions: bool = False) -> Notebook:
    """Return the student's copy of `lesson`, or its solutions, with a stamp."""
    notebook = lesson.make_solution_copy() if solutions else lesson.make_student_copy()
    return add_stamp(notebook, is_solutions=solutions)


def update_workspace(directory: Path) -> WorkspaceChanges:
    """Add the missing lessons, and replace the unmodified ones with their latest version."""
    lessons = list_lessons()
    if any(directory.resolve() == lesson.path.parent.resolve() for lesson in lessons):
        raise InputError(f"{directory} holds the teacher's notebooks. Choose another directory.")
    notebooks = {lesson: make_handout(lesson) for lesson in lessons}
    record = _read_record(ensure_writable_directory(directory) / RECORD_NAME)
    changes = WorkspaceChanges()
    for lesson, notebook in notebooks.items():
        name, latest = lesson.relative_path, read_stamp(notebook)["fingerprint"]
        path = directory / name
        if not path.exists(follow_symlinks=False):
            ensure_writable_directory(path.parent)
            write_atomically(path, serialize_notebook(notebook), exclusive=True)
            changes.created.append(lesson)
        else:
            current, stamped = _read_fingerprints(path)
            unstamped = get_unstamped_lesson(lesson.number).get("fingerprint")
            given = stamped or record.get(name) or unstamped
            if current is None or current not in (given, latest):
                changes.kept.append(lesson)
                if given != latest:
                    changes.outdated.append(lesson)
                continue
            if current != latest:
                write_atomically(path, serialize_notebook(notebook))
                changes.updated.append(lesson)
        record[name] = latest
    content = json.dumps({"format": RECORD_FORMAT, "handed_out": record}, indent=1, sort_keys=True)
    write_atomically(directory / RECORD_NAME, content.encode())
    return changes


def add_copy(lesson: Lesson, directory: Path, *, solutions: bool) -> Path:
    """Write a clean copy of `lesson`, or its solutions, beside the student's own notebook."""
    parent = ensure_writable_directory((directory / lesson.relative_path).parent)
    content = serialize_notebook(make_handout(lesson, solutions=solutions))
    # A prefix, since JupyterLab's file list truncates the end of a long name.
    prefix = "solutions" if solutions else "clean"
    for number in count(1):
        path = parent / f"{prefix}{f'-{number}' if number > 1 else ''}_{lesson.path.name}"
        if not path.exists(follow_symlinks=False):
            write_atomically(path, content, exclusive=True)
            break
        if path.is_file() and path.read_bytes() == content:
            break
    return path


def _read_record(path: Path) -> dict[str, str]:
    """Return each notebook's fingerprint as handed out; empty if the record is lost or corrupt."""
    try:
        record = json.loads(path.read_bytes())
        is_newer = record["format"] > RECORD_FORMAT
        fingerprints = {} if is_newer else dict(record["handed_out"])
    except FileNotFoundError, ValueError, KeyError, TypeError:
        return {}
    if is_newer:
        raise InputError(
            f"{path.parent} was made by a newer version of the course (record format "
            f"{record['format']}). Upgrade the course first."
        )
    return fingerprints


def _read_fingerprints(path: Path) -> tuple[str | None, str | None]:
    """Return the fingerprint of the file's content, and the one in its stamp; None if unknown."""
    try:
        notebook = json.loads(path.read_bytes())
        current, stamp = compute_fingerprint(notebook), read_stamp(notebook)
    except OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError:
        return None, None
    return current, None if stamp.get("solutions") else stamp.get("fingerprint")
