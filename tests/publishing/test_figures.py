import io
import os
import tempfile
from pathlib import Path

import nbformat
import pytest
from PIL import Image

from coursekit.cli import main
from coursekit.publishing import execution, execution_cache

PLOT = "# A line <i>rising</i>.\nimport matplotlib.pyplot as plt\nplt.plot([1, 2])\nplt.show()"


def read_files(directory):
    return {p.relative_to(directory).as_posix(): p.read_bytes() for p in directory.rglob("*.*")}


def test_export_is_reproducible_and_has_an_index(write_lesson, tmp_path):
    write_lesson("01_one", PLOT, figure="rising-line")
    for name in ("first", "second"):
        arguments = ["-o", str(tmp_path / name), "--format", "png,SVG, pdf", "--force"]
        assert main(["figures", *arguments]) == 0
    files = read_files(tmp_path / "first")
    assert files == read_files(tmp_path / "second")
    assert Image.open(io.BytesIO(files["01-rising-line.png"])).info["dpi"][0] == pytest.approx(
        200, 0.01
    )
    assert files["01-rising-line.pdf"].startswith(b"%PDF")
    assert b"<svg" in files["01-rising-line.svg"]
    index = files["index.html"].decode()
    assert "A line &lt;i&gt;rising&lt;/i&gt;." in index
    assert 'src="thumbnails/01-rising-line.png"' in index
    assert "thumbnails/01-rising-line.png" in files


def test_failure_is_reported_and_other_lessons_continue(write_lesson, tmp_path, capsys):
    write_lesson("01_raises", "fine = 1", "1 / 0", PLOT, figure="never-drawn")
    write_lesson("02_dies", "import os\nos._exit(1)", figure="never-drawn")
    write_lesson("03_blank", "# Nothing.\npass", figure="nothing")
    write_lesson("04_original", "USE_ORIGINAL = False", "assert USE_ORIGINAL", PLOT, figure="line")
    assert main(["figures", "-o", str(tmp_path / "out"), "--originals"]) == 1
    errors = capsys.readouterr().err
    assert "01_raises.ipynb, cell 3 (1 / 0): ZeroDivisionError" in errors
    assert "02_dies.ipynb, cell 2 (import os): the kernel died" in errors
    assert "03_blank.ipynb, cell 2 (# Nothing.): it is tagged as one figure, but drew 0" in errors
    assert [path.name for path in (tmp_path / "out").glob("*.png")] == ["04-line.png"]


@pytest.mark.parametrize("name", ["index.html", "01-line.png"])
def test_user_file_stops_export_before_execution(write_lesson, tmp_path, capsys, name):
    write_lesson("01_one", f"open({str(tmp_path / 'ran')!r}, 'w').close()", figure="line")
    (tmp_path / name).write_text("mine")
    assert main(["figures", "-o", str(tmp_path)]) == 1
    assert f"already contains {name!r}" in capsys.readouterr().err
    assert (tmp_path / name).read_text() == "mine"
    assert not (tmp_path / "ran").exists()


def test_long_temporary_directory(write_lesson, tmp_path, monkeypatch):
    write_lesson("01_one", PLOT, figure="line")
    (directory := tmp_path / ("d" * 110)).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(directory))
    assert main(["figures", "-o", str(tmp_path / "out")]) == 0


def test_cache_is_invalidated_by_code_but_not_by_prose_or_format(
    write_lesson, tmp_path, monkeypatch
):
    path = write_lesson("01_one", PLOT, figure="line")
    assert main(["figures", "-o", str(tmp_path / "out")]) == 0
    executed = []
    monkeypatch.setattr(
        execution, "_execute_in_parallel", lambda notebooks, _: executed.extend(notebooks) or []
    )

    def is_executed(*options):
        executed.clear()
        main(["figures", "-o", str(tmp_path / "out"), *options])
        return bool(executed)

    notebook = nbformat.read(path, 4)
    notebook.cells.insert(1, nbformat.v4.new_markdown_cell("More prose."))
    nbformat.write(notebook, path)
    assert not is_executed("--format", "pdf")
    assert (tmp_path / "out/01-line.pdf").read_bytes().startswith(b"%PDF")
    assert is_executed("--force")
    assert is_executed("--originals")
    with monkeypatch.context() as patch:
        patch.setattr(execution_cache, "distributions", list)
        assert is_executed()
    for suffix in ("la_ozone.csv", "_errors.py", "lesson_01.py"):
        read_bytes = Path.read_bytes
        with monkeypatch.context() as patch:
            patch.setattr(
                Path, "read_bytes", lambda p, s=suffix, r=read_bytes: r(p) + b" " * (p.name == s)
            )
            assert is_executed(), suffix
    write_lesson("01_one", PLOT.replace("[1, 2]", "[2, 1]"), figure="line")
    assert is_executed()
    write_lesson("01_one", PLOT, figure="line")
    assert not is_executed()
    (entry,) = Path(os.environ["COURSEKIT_CACHE"]).rglob("*.json")
    entry.write_bytes(entry.read_bytes()[:100])
    assert is_executed()
