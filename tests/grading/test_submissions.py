"""No student and no file is lost, however the work was handed in."""

import os
import shutil
from pathlib import Path

import pytest

from coursekit.course.lessons import list_lessons
from coursekit.grading.submissions import find_submissions

FIRST, SECOND = list_lessons()[:2]
ONE, TWO = FIRST.path.name, SECOND.path.name


@pytest.mark.parametrize(
    ("files", "arguments", "expected_names"),
    [
        ([f"ana/{ONE}", f"bo/{ONE}"], ["class"], ["ana", "bo"]),
        ([f"ana/{ONE}", f"bo/{ONE}"], ["class/*"], ["ana", "bo"]),
        ([f"ana/{ONE}", f"bo/{TWO}"], ["class"], ["ana", "bo"]),
        ([f"ana/{ONE}", f"bo/my-course/{ONE}", ONE], ["class"], [ONE, "ana", "bo"]),
        ([f"ana/{ONE}", "bo/a.pdf", "cy.zip", "old.csv"], ["class"], ["ana", "bo", "cy.zip"]),
        ([f"ana/{ONE}", f"__MACOSX/ana/._{ONE}", f"bo/{ONE}"], ["class/*"], ["ana", "bo"]),
        ([f"zip/ana/{ONE}", f"zip/bo/{ONE}"], ["class"], ["ana", "bo"]),
        ([f"a/ana/{ONE}", f"a/bo/{ONE}", f"b/cy/{ONE}"], ["class"], ["ana", "bo", "b"]),
        (["TP_ana.ipynb", "TP_bo.ipynb"], ["class"], ["TP_ana.ipynb", "TP_bo.ipynb"]),
        (["TP_ana.ipynb", ONE], ["class"], [ONE, "TP_ana.ipynb"]),
        (["TP_ana.ipynb", f"bo/{ONE}"], ["class"], ["TP_ana.ipynb", "bo"]),
        (["TP_ana.ipynb", "TP_bo.ipynb"], ["class/TP_ana.ipynb"], ["TP_ana.ipynb"]),
        ([f"[a] x/{ONE}", f"[a] y/{ONE}"], ["class/[a]*"], ["[a] x", "[a] y"]),
        ([f"ana/{ONE}"], ["class/ana", "class/absent", "class/ana"], ["ana", "absent"]),
        ([f"a/w/{ONE}", f"b/w/{ONE}"], ["class/*/w"], ["a/w", "b/w"]),
        # One student's directory.
        ([ONE, TWO, f"done/{ONE}"], ["class"], ["class"]),
        ([ONE, f"my-course/{ONE}", f"my-course/{TWO}"], ["class"], ["class"]),
        ([ONE, TWO, "mine.ipynb"], ["class"], ["class"]),
        ([ONE, f"clean_{ONE}", f"{FIRST.path.stem}-Copy1.ipynb"], ["class"], ["class"]),
        ([f"my-course/{ONE}", "data/x.txt"], ["class"], ["class"]),
        ([f"archive/work/{ONE}"], ["class"], ["class"]),
        ([f"old/{ONE}", f"new/{ONE}", ".coursekit.json"], ["class"], ["class"]),
        ([f"ana/week1/{ONE}", f"ana/week2/{TWO}"], ["class/*"], ["ana"]),
    ],
)
def test_each_student_has_one_submission(tmp_path, write_solved, files, arguments, expected_names):
    for name in files:
        write_solved(tmp_path / "class" / name, SECOND if name.endswith(TWO) else FIRST)
    submissions, _ = find_submissions([tmp_path / argument for argument in arguments])
    assert [submission.name for submission in submissions] == expected_names


@pytest.mark.parametrize(
    "name", ["TP4_ana.ipynb", TWO, "00_my_solutions.ipynb", "a.solutions.ipynb", "a.ipynb.json"]
)
def test_notebook_is_recognised_by_its_question_ids(tmp_path, write_solved, name):
    write_solved(tmp_path / name, FIRST)
    (submission,), _ = find_submissions([tmp_path])
    (notebook,) = submission.notebooks
    assert (notebook.lessons, notebook.is_solutions) == ((FIRST,), False)


def test_teacher_notebooks_in_a_submitted_checkout_are_solutions(tmp_path, write_solved):
    write_solved(tmp_path / "my-course" / ONE, FIRST)
    (tmp_path / "notebooks/checks").mkdir(parents=True)
    (tmp_path / "notebooks/checks/lesson_00.py").touch()
    shutil.copy(FIRST.path, tmp_path / "notebooks")
    (submission,), _ = find_submissions([tmp_path])
    assert [notebook.is_solutions for notebook in submission.notebooks] == [False, True]


@pytest.mark.skipif(os.name == "nt", reason="symbolic links need a privilege on Windows")
def test_checkpoints_environments_and_link_cycles_are_skipped(tmp_path, write_solved):
    for directory in (".", ".ipynb_checkpoints", "env"):
        write_solved(tmp_path / directory / ONE, FIRST)
    (tmp_path / "env/pyvenv.cfg").touch()
    (tmp_path / "cycle").symlink_to(Path())
    (submission,), _ = find_submissions([tmp_path])
    assert submission.list_files() == [tmp_path / ONE]
