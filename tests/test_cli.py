import csv
import json
from pathlib import Path

import pytest

from coursekit import cli
from coursekit.cli import main
from coursekit.course.cells import get_source
from coursekit.course.exercises import load_questions
from coursekit.course.lessons import list_lessons

FIRST, SECOND = list_lessons()[:2]
MSE = "00-mean-squared-error"


@pytest.fixture(autouse=True)
def change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("COURSEKIT_WORKSPACE", raising=False)


def write_answer(directory, expression):
    main(["init", directory])
    path = Path(directory, FIRST.path.name)
    notebook = json.loads(path.read_bytes())
    cell = next(cell for cell in notebook["cells"] if f'"{MSE}"' in get_source(cell))
    cell["source"] = f'def mse(y, p):\n    return {expression}\nck.check("{MSE}", mse)'
    path.write_text(json.dumps(notebook))


@pytest.mark.parametrize("argument", ["class", "class/*"])
def test_check_writes_a_row_per_student(argument, capsys):
    write_answer("class/Zoé", "np.mean((y - p) ** 2)")
    write_answer("class/=1+1", "1")
    Path("class/ed.zip").touch()
    contents = {path: path.read_bytes() for path in Path("class").glob("*/*.*")}
    options = ["--lessons", "0", "--csv", "class/marks.csv", "--delimiter", ","]
    for _ in range(2):  # The second run replaces the first one's file.
        assert main(["check", argument, *options]) == 0
    assert contents == {path: path.read_bytes() for path in Path("class").glob("*/*.*")}
    assert "Skipped 'marks.csv'" in capsys.readouterr().out
    text = Path("class/marks.csv").read_text("utf-8")
    header, *rows = csv.reader(text.splitlines())
    assert header == ["\ufeffstudent", "total", *load_questions("00"), "problems"]
    assert {row[0]: row[1] for row in rows} == {"Zoé": "1", "'=1+1": "0", "ed.zip": "0"}
    assert any("unpack it" in row[-1] for row in rows)


def test_check_refuses_a_foreign_csv_before_marking(monkeypatch, capsys):
    monkeypatch.setattr(cli, "find_submissions", lambda paths: pytest.fail("marking started"))
    Path("grades.csv").write_text("name;midterm")
    assert main(["check", ".", "--csv", "grades.csv"]) == 1
    assert "never replaced" in capsys.readouterr().err
    assert Path("grades.csv").read_text() == "name;midterm"


def test_check_and_copy_name_the_open_workspace(tmp_path, monkeypatch, capsys):
    main(["init"])
    write_answer("elsewhere", "sum((y - p) ** 2)")
    capsys.readouterr()
    monkeypatch.setenv("COURSEKIT_WORKSPACE", str(workspace := tmp_path.resolve() / "elsewhere"))
    main(["check", "--lessons", "00"])
    main(["copy", "01"])
    output = capsys.readouterr().out
    assert f"Workspace {workspace}\n" in output
    assert f"0/{len(load_questions('00'))}" in output
    assert f"{MSE}: This is the sum" in output
    assert f"Wrote {workspace / f'clean_{SECOND.path.name}'}" in output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["copy", "77", "."], "Unknown lesson '77'. Choose from 01, 02."),
        (["copy", "01", "02"], "one lesson at a time"),
        (["figures", "1", "x"], "Unknown lesson 'x'"),
        (["figures", "--format", "png,jpg"], "Choose from 'png', 'svg', 'pdf'"),
        (["figures", "-o", "a-file/below"], "a file has that name"),
        (["init", "a-file"], "a file has that name"),
        (["init", "teacher"], "teacher's notebooks"),
        (["lab", "--port", "99999"], "--port must lie between"),
        (["check", ".", "--lessons", "1,77"], "Unknown lesson '77'"),
        (["check", "nowhere"], "no workspace at nowhere"),
        (["check", "nowhere*"], "no workspace at nowhere*"),
        (["check", ".", "--csv", "a-file"], "ends in .csv"),
        (["check", ".", "--timeout", "0"], "--timeout must lie between"),
    ],
)
def test_invalid_argument_prints_one_line(write_lesson, capsys, arguments, message):
    write_lesson("01_one", "one = 1")
    write_lesson("02_two", "two = 2")
    Path("a-file").write_text("content")
    assert main(arguments) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert Path("a-file").read_text() == "content"
