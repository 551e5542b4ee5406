import json

import pytest

from coursekit.course.exercises import load_questions
from coursekit.course.lessons import list_lessons
from coursekit.course.workspace import add_copy, update_workspace
from coursekit.grading import worker

FIRST, SECOND = list_lessons()[:2]
MSE = "00-mean-squared-error"


def test_solved_course_gets_full_marks(tmp_path, write_solved, mark_paths):
    for lesson in list_lessons():
        write_solved(tmp_path / lesson.relative_path, lesson)
    (student,) = mark_paths(tmp_path, lessons=list_lessons(), timeout_seconds=60)
    assert ({r.status for r in student.results.values()}, student.problems) == ({"right"}, [])


def test_new_workspace_is_unanswered(tmp_path, mark_paths):
    update_workspace(tmp_path)
    (student,) = mark_paths(tmp_path, lessons=list_lessons())
    assert ({r.status for r in student.results.values()}, student.problems) == ({"unanswered"}, [])


@pytest.mark.parametrize("name", [FIRST.path.name, "homework.ipynb"])
def test_solutions_copy_earns_no_marks_under_any_name(tmp_path, mark_paths, name):
    add_copy(FIRST, tmp_path, solutions=True).rename(tmp_path / name)
    (student,) = mark_paths(tmp_path)
    assert student.score == 0
    assert f"{name} is a copy of the solutions, and earns no marks" in student.problems


def test_exercise_added_since_the_handout_is_new(tmp_path, write_solved, replace_cell, mark_paths):
    path = write_solved(tmp_path / FIRST.path.name, FIRST, replace_cell(f'"{MSE}"'))
    notebook = json.loads(path.read_bytes())
    stamp = notebook["metadata"]["coursekit"]
    stamp["questions"] = stamp["questions"].replace(MSE, "")
    path.write_text(json.dumps(notebook))
    (student,) = mark_paths(tmp_path)
    assert student.problems == [
        f"{MSE}: new since this notebook was handed out; see coursekit copy 00"
    ]


def test_best_of_several_notebooks_counts(tmp_path, write_solved, replace_cell, mark_paths):
    update_workspace(tmp_path)
    write_solved(tmp_path / FIRST.path.name, FIRST, replace_cell(f'"{MSE}"'))
    write_solved(tmp_path / "done/mine.ipynb", FIRST)
    (student,) = mark_paths(tmp_path)
    assert student.score == len(load_questions("00"))
    (problem,) = student.problems
    assert "'done/mine.ipynb'; the best ones count" in problem


def test_every_unmarked_file_is_named(tmp_path, mark_paths, monkeypatch):
    monkeypatch.setattr(worker, "MAX_COPIED_BYTES", 100)
    contents = {
        FIRST.path.name: '{"cells": [',
        "broken.ipynb": "[]",
        "Untitled.ipynb": '{"cells": []}',
        "homework.py": "",
        "large.txt": "x" * 101,
    }
    for name, content in contents.items():
        (tmp_path / name).write_text(content)
    (student,) = mark_paths(tmp_path, lessons=[FIRST, SECOND])
    assert student.problems[:-1] == [
        f"{FIRST.path.name} is corrupt or cannot be read",
        f"{SECOND.path.name} is missing",
        *(
            f"{name} {cause}; it was not marked"
            for name, cause in sorted(
                [
                    ("Untitled.ipynb", "has no exercise of the course"),
                    ("broken.ipynb", "is corrupt"),
                ],
                key=lambda item: tmp_path / item[0],
            )
        ),
        "not notebooks, so not marked: 'homework.py', 'large.txt'",
    ]
    assert "answers cannot read 'large.txt'" in student.problems[-1]
