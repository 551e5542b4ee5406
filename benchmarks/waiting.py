"""What a student or a teacher waits for: imports, commands, notebooks and slider frames."""

import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from coursekit.course.lessons import list_lessons

# Runs before a lesson. It records the sliders, which are timed after the lesson has run.
RECORD_SLIDERS = """
import coursekit
_sliders, _interact = [], coursekit.interact

def _record_slider(draw, **sliders):
    _sliders.append((draw, sliders, dict(globals())))
    _interact(draw, **sliders)

coursekit.interact = _record_slider
"""
TIME_SLIDERS = """
import json, time
from coursekit.course.frames import render_frame
from coursekit.course.sliders import iter_end_values

def _time_move(draw, before, after):
    layouts = {}
    render_frame(draw, before, layouts)
    start = time.perf_counter()
    render_frame(draw, after, layouts)
    return time.perf_counter() - start

_durations = []
for _draw, _controls, _namespace in globals().get("_sliders", []):
    globals().update(_namespace)
    _start = {name: slider.start for name, slider in _controls.items()}
    for _end in iter_end_values(_controls):
        _durations.append(min(_time_move(_draw, _start, _end) for _ in range(2)))
print(json.dumps(max(_durations, default=None)))
"""


@dataclass(frozen=True)
class Installation:
    """A version of the course: its notebooks, and the environment that imports its library."""

    notebook_directory: Path
    environment: dict[str, str]
    scratch: Path

    def time_python(self, *arguments: object) -> float:
        start = time.perf_counter()
        command = [sys.executable, *map(str, arguments)]
        subprocess.run(
            command, check=True, capture_output=True, env=self.environment, cwd=self.scratch
        )
        return time.perf_counter() - start

    def time_command(self, *arguments: object) -> float:
        return self.time_python("-m", "coursekit", *arguments)

    def time_check(self, student_count: int) -> float:
        """Every student has solved everything, and has run no cell."""
        directory = Path(tempfile.mkdtemp(dir=self.scratch))
        self.time_command("init", directory / "student-0")
        for path in (directory / "student-0").rglob("*.ipynb"):
            notebook = nbformat.read(path, as_version=4)
            teacher = nbformat.read(next(self.notebook_directory.rglob(path.name)), as_version=4)
            solutions = {cell.id: cell.source for cell in teacher.cells}
            for cell in notebook.cells:
                if "### BEGIN SOLUTION" in solutions[cell.id]:
                    lines = solutions[cell.id].splitlines()
                    cell.source = "\n".join(line for line in lines if " SOLUTION" not in line)
            nbformat.write(notebook, path)
        for index in range(1, student_count):
            shutil.copytree(directory / "student-0", directory / f"student-{index}")
        return self.time_command("check", *sorted(directory.iterdir()))

    def run_lesson(self, name: str, *, time_sliders: bool = False) -> tuple[float, float | None]:
        """Return the seconds for Run All in a new kernel, and for the slowest slider frame."""
        if not (self.scratch / "my-course").exists():
            self.time_command("init", "my-course")
        path = self.scratch / "my-course" / name
        notebook = nbformat.read(path, as_version=4)
        if time_sliders:
            notebook.cells.insert(0, nbformat.v4.new_code_cell(RECORD_SLIDERS))
        client = NotebookClient(notebook)
        start = time.perf_counter()
        with client.setup_kernel(cwd=path.parent, env=self.environment, stderr=subprocess.DEVNULL):
            for index, cell in enumerate(notebook.cells):
                client.execute_cell(cell, index)
            elapsed = time.perf_counter() - start
            if not time_sliders:
                return elapsed, None
            notebook.cells.append(cell := nbformat.v4.new_code_cell(TIME_SLIDERS))
            client.execute_cell(cell, len(notebook.cells) - 1)
        return elapsed, json.loads(cell.outputs[0].text)


def create_installation(scratch: Path, revision: str | None) -> Installation:
    """Return the current code, or that of a git `revision`, with empty caches."""
    scratch.mkdir()
    environment = os.environ | {"COURSEKIT_CACHE": str(scratch / "cache")}
    if revision is None:
        return Installation(list_lessons()[0].path.parent, environment, scratch)
    archive = subprocess.run(["git", "archive", revision], check=True, capture_output=True)
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as stream:
        stream.extractall(checkout := scratch / "checkout")
    for name in ("data", "notebooks"):
        shutil.move(checkout / name, checkout / "coursekit")
    environment["PYTHONPATH"] = str(checkout)
    return Installation(checkout / "coursekit/notebooks", environment, scratch)


def iter_commands(installation: Installation) -> Iterator[tuple[str, Callable[[], float]]]:
    python, command = installation.time_python, installation.time_command
    figures = ("figures", "--format", "png,svg,pdf", "-o")
    yield "import coursekit", partial(python, "-c", "import coursekit")
    yield "import, then one auc", partial(python, "-c", "import coursekit as c; c.auc([0,1],[0,1])")
    yield "coursekit init", partial(command, "init", "new")
    yield "coursekit check, one student", partial(installation.time_check, 1)
    yield "coursekit check, 30 students", partial(installation.time_check, 30)
    yield "coursekit figures, all, first time", partial(command, *figures, "all")
    yield "coursekit figures, all, unchanged", partial(command, *figures, "all")


def print_report(name_filter: str, revision: str | None = None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        installation = create_installation(Path(scratch, "run"), revision)
        print("\n| Command | Seconds |\n|---|---|")
        for name, time_command in iter_commands(installation):
            if name_filter in name:
                print(f"| {name} | {time_command():.2f} |", flush=True)
        print("\n| Notebook | Run All (s) | After a restart (s) | Slowest new frame (s) |")
        print("|---|---|---|---|")
        for lesson in list_lessons():
            path = installation.notebook_directory / lesson.relative_path
            if name_filter not in f"notebook {lesson.path.name}" or not path.exists():
                continue
            shutil.rmtree(installation.scratch / "my-course/.cache", ignore_errors=True)
            total, frame = installation.run_lesson(lesson.relative_path, time_sliders=not revision)
            is_cached = (installation.scratch / "my-course/.cache").exists()
            rerun = f"{installation.run_lesson(lesson.relative_path)[0]:.0f}" if is_cached else ""
            slider = "" if frame is None else f"{frame:.2f}"
            print(f"| {lesson.number} | {total:.0f} | {rerun} | {slider} |", flush=True)
