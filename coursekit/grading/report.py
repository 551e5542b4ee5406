"""Results as text for a student or a teacher, and as CSV for a spreadsheet."""

from collections.abc import Iterable, Sequence

import pandas as pd

from ..course.exercises import load_questions
from ..course.lessons import Lesson
from ..io.writing import serialize_csv
from .marking import StudentResult

_STATUS_SYMBOLS = {"right": "+", "wrong": "x", "error": "!", "unanswered": "."}


def format_student_report(student: StudentResult, lessons: Sequence[Lesson]) -> str:
    lines = ["(+ right, x wrong, ! error, . not answered)"]
    headings = [f"{lesson.number} {lesson.title}" for lesson in lessons]
    width = max(map(len, headings))
    for lesson, heading in zip(lessons, headings, strict=True):
        statuses = [student.results[key].status for key in load_questions(lesson.number)]
        symbols = "".join(_STATUS_SYMBOLS[status] for status in statuses)
        fraction = f"{statuses.count('right')}/{len(statuses)}"
        lines.append(f"{heading:<{width}} {fraction:>6}  {symbols}")
    lines.append(f"Total: {student.score} of {len(student.results)} right.")
    lines += [
        f"  {key}: {result.message}"
        for key, result in student.results.items()
        if result.status == "wrong"
    ]
    lines += [f"  {problem}" for problem in student.problems]
    if student.missing_lessons:
        lines.append("Run coursekit init to add the missing lessons.")
    return _join_printable(lines)


def format_class_report(students: Sequence[StudentResult]) -> str:
    width = max(len(student.name) for student in students)
    lines = []
    for student in students:
        lines.append(f"{student.name:<{width}}  {student.score:>3} of {len(student.results)}")
        lines += [f"  {problem}" for problem in student.problems]
    return _join_printable(lines)


def serialize_results(students: Sequence[StudentResult], delimiter: str | None) -> bytes:
    """Return CSV with a row per student: their total, 1 or 0 per question, and their problems."""
    rows = []
    for student in students:
        points = [int(result.status == "right") for result in student.results.values()]
        problems = "; ".join(_join_printable([problem]) for problem in student.problems)
        rows.append([_escape_name(student.name), student.score, *points, problems])
    table = pd.DataFrame(rows, columns=["student", "total", *students[0].results, "problems"])
    return serialize_csv(table, delimiter)


def _join_printable(lines: Iterable[str]) -> str:
    """File names and error messages come from students, and must not control the terminal."""
    return "\n".join("".join(filter(str.isprintable, line)) for line in lines)


def _escape_name(name: str) -> str:
    """An apostrophe stops a spreadsheet from reading `name` as a formula, number or date."""
    # A file name that is not valid UTF-8 contains surrogates, which cannot be encoded.
    name = name.encode(errors="backslashreplace").decode()
    return name if name[:1].isalpha() else f"'{name}"
