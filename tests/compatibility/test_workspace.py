"""Workspaces, marks and documented examples of version 1.0 keep working."""

import csv
import json
import re
from itertools import count

import matplotlib.pyplot as plt
import pytest

from coursekit.cli import main
from coursekit.course.cells import get_source
from coursekit.course.lessons import list_lessons, serialize_notebook
from coursekit.course.provenance import get_unstamped_lesson
from coursekit.course.workspace import make_handout, update_workspace

REFERENCE_PAGES = [
    "audit", "classification", "compare", "course", "data", "risk", "splines", "tuning",
]  # fmt: skip


def fill_in_answers(workspace, checkout):
    """Of every six blanks, make three right, one wrong, one an error, and leave one."""
    counter = count()
    for path in sorted(workspace.glob("*.ipynb")):
        notebook = json.loads(path.read_bytes())
        solved = json.loads((checkout / "notebooks" / path.name).read_bytes())
        for cell, solved_cell in zip(notebook["cells"], solved["cells"], strict=True):
            blank, solution = get_source(cell), get_source(solved_cell)
            if blank != solution:
                right = re.sub(r".*### \w+ SOLUTION\n", "", solution)
                wrong = blank.replace("raise NotImplementedError", "return 1").replace("...", "'a'")
                error = blank.replace("NotImplementedError", "ValueError").replace("...", "b")
                cell["source"] = [right, wrong, right, error, right, blank][next(counter) % 6]
        path.write_bytes(serialize_notebook(notebook))


def read_marks(path):
    (row,) = csv.DictReader(path.read_text("utf-8-sig").splitlines())
    return row


@pytest.mark.parametrize("has_record", [True, False])
def test_answered_workspace_is_unchanged(released_workspace, released_checkout, has_record):
    fill_in_answers(released_workspace, released_checkout)
    if not has_record:
        (released_workspace / ".coursekit.json").unlink()
    contents = {path: path.read_bytes() for path in released_workspace.glob("*.ipynb")}
    changes = update_workspace(released_workspace)
    assert contents == {path: path.read_bytes() for path in contents}
    assert len(changes.kept) == len(contents) == 20
    assert changes.outdated == [
        lesson
        for lesson in changes.kept
        if make_handout(lesson)["metadata"]["coursekit"]["fingerprint"]
        != get_unstamped_lesson(lesson.number)["fingerprint"]
    ]


@pytest.mark.parametrize("has_record", [True, False])
def test_untouched_workspace_is_updated(released_workspace, has_record):
    if not has_record:
        (released_workspace / ".coursekit.json").unlink()
    assert update_workspace(released_workspace).kept == []
    for lesson in list_lessons():
        notebook = json.loads((released_workspace / lesson.relative_path).read_bytes())
        assert notebook["cells"] == lesson.make_student_copy()["cells"]


def test_marks_are_the_same(released_workspace, released_checkout, run_released, tmp_path):
    fill_in_answers(released_workspace, released_checkout)
    arguments = ["check", str(released_workspace), "--timeout", "60", "--delimiter", ",", "--csv"]
    run_released(*arguments, tmp_path / "released.csv")
    assert main([*arguments, str(tmp_path / "current.csv")]) == 0
    expected, actual = read_marks(tmp_path / "released.csv"), read_marks(tmp_path / "current.csv")
    del expected["problems"]
    assert 68 <= int(expected["total"]) < 90
    assert {key: actual[key] for key in expected} == expected
    assert "deleted" not in actual["problems"]
    for key in actual.keys() - expected.keys() - {"problems"}:
        assert not get_unstamped_lesson(key[:2]) or re.search(
            rf"{key}[^;]*: new since", actual["problems"]
        )


@pytest.mark.parametrize("name", ["01_height_of_swedes.solutions.ipynb", "01_mine.ipynb"])
def test_released_solutions_copy_earns_no_marks(run_released, tmp_path, capsys, name):
    run_released("copy", "01", tmp_path, "--solutions")
    (path,) = tmp_path.glob("*.ipynb")
    path.rename(tmp_path / name)
    main(["check", str(tmp_path), "--lessons", "01"])
    output = capsys.readouterr().out
    assert "Total: 0 of" in output
    assert f"{name} is a copy of the solutions" in output


@pytest.mark.parametrize("page", REFERENCE_PAGES)
def test_released_reference_examples_run(released_checkout, page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COURSEKIT_SLIDERS", "still")
    monkeypatch.setattr(plt, "show", plt.close)
    text = (released_checkout / f"docs/reference/{page}.md").read_text("utf-8")
    examples = re.findall(r"```python\n(.*?)```", text, re.S)
    assert examples
    namespace = {}
    # The example that starts a cluster is covered by the tests of `compare`.
    for example in (code for code in examples if "LocalCluster" not in code):
        exec(example, namespace)
    plt.close("all")
