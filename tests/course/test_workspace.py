import hashlib
import json

import nbformat
import pytest
from nbformat.sign import NotebookNotary
from nbformat.v4 import new_output

from coursekit.cli import main
from coursekit.course import workspace as workspace_module
from coursekit.course.cells import get_source
from coursekit.course.exercises import load_questions
from coursekit.course.lessons import Lesson, list_lessons
from coursekit.course.provenance import read_stamp
from coursekit.course.workspace import add_copy, update_workspace

EXERCISE = "def f(x):\n    ### BEGIN SOLUTION\n    return 42 * x\n    ### END SOLUTION\n\nf"


@pytest.fixture
def workspace(write_lesson, tmp_path):
    write_lesson("01_one", EXERCISE)
    write_lesson("02_two", "old = 1")
    directory = tmp_path / "mon cours é"
    assert main(["init", str(directory)]) == 0
    return directory


def edit_notebook(path, edit):
    notebook = json.loads(path.read_bytes())
    edit(notebook)
    path.write_text(json.dumps(notebook))


def alter_record(workspace, record_state):
    if record_state == "deleted":
        (workspace / ".coursekit.json").unlink()
    elif record_state == "corrupt":
        (workspace / ".coursekit.json").write_text("{")


record_states = pytest.mark.parametrize("record_state", ["intact", "deleted", "corrupt"])


def test_real_course_is_stamped_and_has_no_solutions(tmp_path):
    assert main(["init", str(tmp_path)]) == 0
    for lesson in list_lessons():
        notebook = nbformat.read(tmp_path / lesson.relative_path, 4)
        text = "\n".join(map(get_source, notebook.cells))
        assert "SOLUTION" not in text
        assert 'answer = "' not in text
        assert read_stamp(notebook)["questions"].split() == list(load_questions(lesson.number))
        with NotebookNotary() as notary:
            assert notary.check_signature(notebook)


@record_states
def test_unmodified_lessons_are_updated_and_missing_ones_added(
    workspace, write_lesson, record_state
):
    alter_record(workspace, record_state)
    write_lesson("02_two", "new = 2")
    write_lesson("03_three", "third = 3")
    (workspace / "01_one.ipynb").unlink()
    main(["init", str(workspace)])
    assert "new = 2" in (workspace / "02_two.ipynb").read_text()
    assert [path.name[:2] for path in sorted(workspace.glob("*.ipynb"))] == ["01", "02", "03"]


def test_notebook_that_was_only_viewed_is_updated(tmp_path, write_lesson, monkeypatch):
    def add_output(notebook):
        output = new_output("display_data", {"text/html": ["<p>\n", "a"]}, metadata={"width": 9.0})
        notebook["cells"][1].update(outputs=[output], metadata={"jupyter": {"source_hidden": True}})

    def view_notebook(notebook):
        notebook["metadata"]["language_info"] = {"version": "3.15"}
        cell = notebook["cells"][1]
        cell.update(metadata={"trusted": True, "scrolled": True}, source=get_source(cell))
        cell["outputs"][0].update(data={"text/html": "<p>\na"}, metadata={"width": 9})

    monkeypatch.setattr(Lesson, "make_student_copy", Lesson.read)
    edit_notebook(write_lesson("02_two", "old = 1"), add_output)
    update_workspace(tmp_path / "mine")
    edit_notebook(tmp_path / "mine/02_two.ipynb", view_notebook)
    write_lesson("02_two", "new = 2")
    assert len(update_workspace(tmp_path / "mine").updated) == 1


@pytest.mark.parametrize(
    "modify_file",
    [
        lambda path: edit_notebook(path, lambda nb: nb["cells"][1].update(source="mine = 1")),
        lambda path: edit_notebook(path, lambda nb: nb["cells"][1].update(outputs=[{"text": "1"}])),
        lambda path: edit_notebook(path, lambda nb: nb["cells"].pop()),
        lambda path: edit_notebook(path, lambda nb: nb["metadata"].update(author="me")),
        lambda path: path.write_bytes(path.read_bytes()[:100]),
        lambda path: path.write_bytes(b"\xff\x00"),
        lambda path: path.write_text("[]"),
    ],
)
@record_states
def test_modified_file_is_kept_and_newer_version_announced(
    workspace, write_lesson, capsys, modify_file, record_state
):
    path = workspace / "02_two.ipynb"
    modify_file(path)
    expected = path.read_bytes()
    alter_record(workspace, record_state)
    for version in ("new = 2", "newer = 3"):
        write_lesson("02_two", version)
        assert main(["init", str(workspace)]) == 0
        assert path.read_bytes() == expected
        assert "coursekit copy 02" in capsys.readouterr().out


@record_states
def test_current_version_is_not_announced(workspace, record_state):
    edit_notebook(workspace / "02_two.ipynb", lambda notebook: notebook["cells"].pop())
    alter_record(workspace, record_state)
    changes = update_workspace(workspace)
    assert (len(changes.kept), changes.outdated) == (1, [])


def test_format_1_record_is_read(write_lesson, tmp_path):
    """The record is built by hand, so that a change of the format or the hash fails here."""
    stored = b'{"cells": [], "metadata": {}, "nbformat": 4, "nbformat_minor": 5}'
    record = {"format": 1, "handed_out": {"01_one.ipynb": hashlib.sha256(stored).hexdigest()}}
    (tmp_path / "01_one.ipynb").write_bytes(stored)
    (tmp_path / ".coursekit.json").write_text(json.dumps(record))
    write_lesson("01_one", "new = 2")
    assert main(["init", str(tmp_path)]) == 0
    assert "new = 2" in (tmp_path / "01_one.ipynb").read_text()


def test_newer_record_format_is_refused(workspace, capsys):
    (workspace / ".coursekit.json").write_text('{"format": 2}')
    assert main(["init", str(workspace)]) == 1
    assert "newer version" in capsys.readouterr().err
    assert (workspace / ".coursekit.json").read_text() == '{"format": 2}'


def test_copy_never_replaces_a_modified_copy(workspace):
    main(["copy", "1", str(workspace), "--solutions"])
    assert "42 * x" in (workspace / "solutions_01_one.ipynb").read_text()
    main(["copy", "01", str(workspace)])
    clean_path = workspace / "clean_01_one.ipynb"
    assert "42 * x" not in clean_path.read_text()
    clean_path.write_text("second attempt")
    for _ in range(2):
        main(["copy", "01", str(workspace)])
    assert clean_path.read_text() == "second attempt"
    assert [path.name for path in workspace.glob("clean-*")] == ["clean-2_01_one.ipynb"]


def test_copy_creates_its_directory(write_lesson, tmp_path):
    write_lesson("01_one", EXERCISE)
    assert main(["copy", "01", str(tmp_path / "handout"), "--solutions"]) == 0
    assert "42 * x" in (tmp_path / "handout/solutions_01_one.ipynb").read_text()


def test_labs_go_in_their_own_directory(write_lesson, tmp_path, monkeypatch):
    (tmp_path / "labs").mkdir()
    lab = Lesson(write_lesson("01_one", EXERCISE).move(tmp_path / "labs/lab01_one.ipynb"))
    monkeypatch.setattr(workspace_module, "list_lessons", lambda: [lab])
    update_workspace(tmp_path / "mine")
    assert (tmp_path / "mine/labs/lab01_one.ipynb").exists()
    assert add_copy(lab, tmp_path / "mine", solutions=False).parent == tmp_path / "mine/labs"


def test_unclosed_solution_is_not_handed_out(write_lesson, tmp_path, capsys):
    write_lesson("01_one", "### BEGIN SOLUTION\nsecret = 1")
    assert main(["init", str(tmp_path / "new")]) == 1
    assert "01_one.ipynb, cell 2" in capsys.readouterr().err
    assert not (tmp_path / "new").exists()
