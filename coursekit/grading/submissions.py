"""Dividing the paths given to `coursekit check` into one submission per student."""

import glob
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from .._errors import InputError
from ..course.lessons import LAB_DIRECTORY, Lesson
from ..course.workspace import DEFAULT_WORKSPACE, RECORD_NAME
from .notebooks import SubmittedNotebook, index_questions, read_notebook

MAX_DEPTH = 8
_GENERATED_DIRECTORIES = {"__MACOSX", "__pycache__", "node_modules"}
_COPY_NAME = re.compile(r"-Copy\d+\.|\.clean\b|^clean(-\d+)?_")

type NotebookReader = Callable[[Path], SubmittedNotebook]


@dataclass(frozen=True)
class Submission:
    """One student's directory or notebook. `error` says why nothing in it can be marked."""

    path: Path
    name: str = ""
    notebooks: Sequence[SubmittedNotebook] = ()
    error: str | None = None

    @property
    def root(self) -> Path:
        return self.path if self.path.is_dir() else self.path.parent

    def list_files(self) -> list[Path]:
        """Return the files that the student's code may read."""
        if self.path.is_dir() or (self.root / RECORD_NAME).exists():
            return list(_walk_files(self.root))
        # The subdirectories and notebooks beside a lone notebook are other students'.
        siblings = _list_entries(self.root)
        return [path for path in siblings if path.is_file() and not _is_notebook(path)]


def find_submissions(paths: Sequence[Path]) -> tuple[list[Submission], list[Path]]:
    """Return the submissions in `paths`, and the CSV files that were skipped among them."""
    expanded = [match.resolve() for path in paths for match in _expand_pattern(path)]
    unique_paths = [p for p in dict.fromkeys(expanded) if p.name not in _GENERATED_DIRECTORIES]
    if not any(path.is_dir() or (path.exists() and _is_notebook(path)) for path in unique_paths):
        raise InputError(
            f"There is no workspace at {paths[0]}. Name a directory of notebooks or a notebook, "
            "or create a workspace with coursekit init."
        )
    read = cache(partial(read_notebook, lesson_by_id=index_questions()))
    is_only_path = len(paths) == len(expanded) == 1 and paths[0].exists()
    entries = [entry for path in unique_paths for entry in _split_class(path, read, is_only_path)]
    skipped = [path for path in entries if path.suffix.lower() == ".csv" and not path.is_dir()]
    students = [path for path in dict.fromkeys(entries) if path not in skipped]
    names = _make_unique_names(students)
    return [_read_submission(*pair, read) for pair in zip(students, names, strict=True)], skipped


def read_workspace(directory: Path) -> Submission:
    """Return `directory` as one student's submission."""
    if not directory.is_dir():
        raise InputError(f"directory must be a workspace; {directory} is not a directory.")
    read = partial(read_notebook, lesson_by_id=index_questions())
    return _read_submission(directory, directory.name, read)


def _expand_pattern(path: Path) -> list[Path]:
    """Expand wildcards, which the Windows shells pass on as typed."""
    if path.exists():
        return [path]
    pattern = str(path).replace("[", "[[]")
    return [Path(match) for match in sorted(glob.glob(pattern))] or [path]  # noqa: PTH207


def _split_class(path: Path, read: NotebookReader, is_only_path: bool) -> list[Path]:
    """Return `[path]` if it is one student's, and otherwise the path of each student in it.

    One of several paths is taken for a student's unless it holds parallel workspaces. The only
    path is taken for a class's unless it looks like one workspace.
    """
    if not path.is_dir() or (path / RECORD_NAME).exists():
        return [path]
    entries = _list_entries(path)
    answers = [n for n in _read_notebooks(path, read) if n.lessons and not n.is_solutions]
    loose = [notebook for notebook in answers if notebook.path.parent == path]
    lessons_by_child: dict[Path, set[Lesson]] = {}
    for notebook in answers:
        child = path / notebook.path.relative_to(path).parts[0]
        if child != notebook.path and child.name != LAB_DIRECTORY:
            lessons_by_child.setdefault(child, set()).update(notebook.lessons)
    counts = Counter(lesson for lessons in lessons_by_child.values() for lesson in lessons)
    own_lessons = {lesson for notebook in loose for lesson in notebook.lessons}

    if not is_only_path:
        is_class = max(counts.values(), default=0) > 1 and len(own_lessons) < len(counts)
    elif loose:
        is_class = len(lessons_by_child) > 1 and own_lessons <= counts.keys()
        is_class |= _has_several_authors(loose, lessons_by_child)
    elif [child.name for child in lessons_by_child] == [DEFAULT_WORKSPACE]:
        is_class = False
    elif len(entries) == len(lessons_by_child) == 1:
        nested = _split_class(entries[0], read, is_only_path=True)
        return nested if len(nested) > 1 else [path]
    else:
        is_class = bool(lessons_by_child)
    if not is_class:
        return [path]
    return [student for entry in entries for student in _split_class(entry, read, False)]


def _has_several_authors(
    loose: list[SubmittedNotebook], lessons_by_child: dict[Path, set[Lesson]]
) -> bool:
    """Whether a lesson is there twice, and at least half of the `loose` notebooks were renamed."""
    originals = [notebook for notebook in loose if not _COPY_NAME.search(notebook.path.name)]
    counts = Counter(lesson for notebook in originals for lesson in notebook.lessons)
    for child, lessons in lessons_by_child.items():
        counts.update(lessons if child.name != DEFAULT_WORKSPACE else ())
    renamed_count = sum(n.path.name != n.lessons[0].path.name for n in originals)
    return max(counts.values(), default=0) > 1 and 2 * renamed_count >= len(originals) > 0


def _read_submission(path: Path, name: str, read: NotebookReader) -> Submission:
    if path.is_dir():
        return Submission(path, name, _read_notebooks(path, read))
    if not path.exists():
        return Submission(path, name, error="the directory is missing")
    if _is_notebook(path):
        return Submission(path, name, [read(path)])
    return Submission(path, name, error="this file is not a notebook; if it is a zip, unpack it")


def _read_notebooks(directory: Path, read: NotebookReader) -> list[SubmittedNotebook]:
    # A student may hand in the whole checkout, in which the teacher's notebooks are beside checks/.
    return [
        replace(read(path), is_solutions=True)
        if any(
            any(p.glob("checks/lesson_*.py")) for p in path.parents[:2] if directory in p.parents
        )
        else read(path)
        for path in _walk_files(directory)
        if _is_notebook(path)
    ]


def _make_unique_names(paths: list[Path]) -> list[str]:
    """Return the last parts of each path, as few as tell all apart: ana/my-course, bo/my-course."""
    for depth in range(1, max((len(path.parts) for path in paths), default=0)):
        names = ["/".join(path.parts[-depth:]) for path in paths]
        if len(set(names)) == len(names):
            return names
    return [str(path) for path in paths]


def _walk_files(directory: Path, depth: int = 0) -> Iterator[Path]:
    for path in _list_entries(directory):
        if not path.is_dir():
            yield path
        elif depth < MAX_DEPTH and not directory.resolve().is_relative_to(path.resolve()):
            yield from _walk_files(path, depth + 1)


def _list_entries(directory: Path) -> list[Path]:
    """List `directory`, without hidden entries, generated directories and virtual environments."""
    return [
        path
        for path in sorted(directory.glob("*"))
        if not path.name.startswith(".")
        and path.name not in _GENERATED_DIRECTORIES
        and not (path / "pyvenv.cfg").exists()
    ]


def _is_notebook(path: Path) -> bool:
    # Browsers and mail programs append .json or .txt.
    return bool(re.search(r"\.ipynb(\.json|\.txt)?$", path.name, re.IGNORECASE))
