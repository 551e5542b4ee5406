"""Marking submissions: each student's best result per question, and their problems."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event

import joblib

from .._errors import format_values
from .._progress import create_progress_bar
from ..course.exercises import GradeResult, load_questions
from ..course.lessons import Lesson
from ..course.provenance import get_unstamped_lesson
from .answers import Answer, NotebookGrader, select_best_result
from .notebooks import SubmittedNotebook
from .submissions import Submission
from .worker import MAX_COPIED_BYTES, GradingWorker

DEFAULT_TIMEOUT_SECONDS = 10
_ARCHIVE_SUFFIXES = {".zip", ".7z", ".rar", ".tar", ".gz", ".tgz"}


@dataclass
class StudentResult:
    """`results` has an entry for every question of the marked lessons, in the course's order."""

    name: str
    results: dict[str, GradeResult] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    missing_lessons: list[Lesson] = field(default_factory=list)

    @property
    def score(self) -> int:
        return sum(result.status == "right" for result in self.results.values())


def mark_submissions(
    submissions: Sequence[Submission], lessons: Sequence[Lesson], *, timeout_seconds: float
) -> list[StudentResult]:
    """Mark `lessons` in each submission, one student per core."""
    cancellation = Event()

    def mark_submission(submission: Submission) -> StudentResult:
        student = StudentResult(submission.name)
        files = [] if submission.error else submission.list_files()
        with closing(GradingWorker(submission.root, files, cancellation)) as worker:
            for lesson in lessons:
                _mark_lesson(student, submission, lesson, worker, timeout_seconds)
                progress_bar.update()
        student.problems += _describe_files(student, submission, files, worker.oversized_files)
        return student

    progress_bar = create_progress_bar("Checking", len(submissions) * len(lessons), "lesson")
    with progress_bar, ThreadPoolExecutor(joblib.cpu_count()) as executor:
        try:
            return list(executor.map(mark_submission, submissions))
        finally:
            cancellation.set()


def _mark_lesson(
    student: StudentResult,
    submission: Submission,
    lesson: Lesson,
    worker: GradingWorker,
    timeout_seconds: float,
) -> None:
    questions = load_questions(lesson.number)
    candidates = [notebook for notebook in submission.notebooks if lesson in notebook.lessons]
    if questions and not submission.error and all(n.is_solutions for n in candidates):
        student.missing_lessons.append(lesson)
    graded: dict[str, dict[str, Answer]] = {}
    given_ids: set[str] = set()
    for notebook in candidates:
        name = _format_path(notebook.path, submission)
        if notebook.is_solutions:
            student.problems.append(f"{name} is a copy of the solutions, and earns no marks")
        elif notebook.cells is None:
            student.problems.append(f"{name} is corrupt or cannot be read")
        else:
            if notebook.matches_solutions:
                student.problems.append(f"{name} has exactly the code of the solutions")
            grader = NotebookGrader(notebook, questions, worker, timeout_seconds)
            graded[name] = grader.grade_answers()
            given_ids.update(_get_given_ids(notebook, lesson))
    answered = [
        name
        for name, answers in graded.items()
        if any(answer.status not in (None, "unanswered") for answer in answers.values())
    ]
    if len(answered) > 1:
        student.problems.append(
            f"lesson {lesson.number} has answers in {format_values(answered)}; the best ones count"
        )
    new_ids = []
    for key in questions:
        answers = [answers_by_id[key] for answers_by_id in graded.values()]
        results = [result for answer in answers for result in answer.results.values()]
        student.results[key] = select_best_result(results)
        notes = [note for answer in answers for note in _describe_answer(answer)]
        if graded and not results:
            if key in given_ids:
                notes.append("its cell was deleted")
            else:
                new_ids.append(key)
        student.problems += [f"{key}: {note}" for note in dict.fromkeys(notes)]
    if new_ids:
        student.problems.append(
            f"{', '.join(new_ids)}: new since this notebook was handed out; "
            f"see coursekit copy {lesson.number}"
        )


def _get_given_ids(notebook: SubmittedNotebook, lesson: Lesson) -> list[str]:
    return (notebook.stamp or get_unstamped_lesson(lesson.number)).get("questions", "").split()


def _describe_answer(answer: Answer) -> list[str]:
    count = len(answer.results)
    errors = [
        f"{result.message} {result.detail.rpartition('\n')[2]}".strip()
        for result in answer.results.values()
        if result.status == "error"
    ]
    return [f"found {count} copies; the best counts"] * (count > 1) + errors + answer.notes


def _describe_files(
    student: StudentResult, submission: Submission, files: list[Path], oversized: list[Path]
) -> list[str]:
    """Name the missing lessons, and each file that might hold work and was not marked."""
    if submission.error:
        return [submission.error]
    problems = []
    if missing := student.missing_lessons:
        numbers = ", ".join(lesson.number for lesson in missing)
        subject = f"lessons {numbers} are" if len(missing) > 1 else f"{missing[0].path.name} is"
        problems.append(f"{subject} missing")
    for notebook in submission.notebooks:
        if not notebook.lessons:
            cause = "is corrupt" if notebook.cells is None else "has no exercise of the course"
            problems.append(f"{_format_path(notebook.path, submission)} {cause}; it was not marked")
    notebook_paths = {notebook.path for notebook in submission.notebooks}
    unmarked = [
        _format_path(path, submission)
        for path in (files if submission.path.is_dir() else ())
        if path not in notebook_paths and (missing or path.suffix.lower() in _ARCHIVE_SUFFIXES)
    ]
    if unmarked:
        problems.append(f"not notebooks, so not marked: {format_values(unmarked)}")
    if oversized:
        names = format_values(_format_path(path, submission) for path in oversized)
        problems.append(
            f"answers cannot read {names}: over {MAX_COPIED_BYTES / 2**30:g} GiB in all"
        )
    return problems


def _format_path(path: Path, submission: Submission) -> str:
    return path.relative_to(submission.root).as_posix()
