"""Execute the teacher's notebooks in parallel. One execution serves every published form."""

import asyncio
import os
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path
from threading import Event

import joblib
import nbformat
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, DeadKernelError

from .._progress import create_progress_bar
from ..course.cells import Cell, get_source
from ..course.lessons import Lesson, Notebook, serialize_notebook
from .execution_cache import ExecutionCache

_DATA_SWITCH = re.compile(r"^USE_ORIGINAL = False\b", re.M)
# Dates and hash order would make an SVG or a PDF differ from one run to the next.
_ENVIRONMENT = {"COURSEKIT_SLIDERS": "still", "SOURCE_DATE_EPOCH": "0", "PYTHONHASHSEED": "0"}
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_SETUP_CODE = (
    '__import__("importlib").import_module("coursekit.publishing.figure_formats")'
    ".install_figure_formatter()"
)
_MAX_SOCKET_PATH_BYTES = 100  # The limit is 104 on macOS and 108 on Linux, with a suffix.


@dataclass(frozen=True)
class Execution:
    """A lesson with its outputs. `failure` names the cell that failed, and the cause."""

    lesson: Lesson
    notebook: Notebook
    failure: str | None = None


def execute_lessons(
    lessons: Sequence[Lesson], *, originals: bool = False, force: bool = False
) -> Iterator[Execution]:
    """Yield each lesson as soon as it is done. With `force`, no cached result is used."""
    cache = ExecutionCache("originals" if originals else "bundled")
    pending = {}
    for lesson in lessons:
        notebook = _prepare_notebook(lesson, originals)
        if force or (outputs := cache.read_outputs(lesson, notebook)) is None:
            pending[lesson] = notebook
            continue
        code_cells = (cell for cell in notebook.cells if cell.cell_type == "code")
        for cell, cell_outputs in zip(code_cells, outputs, strict=True):
            cell.outputs = nbformat.from_dict(cell_outputs)
        yield Execution(lesson, notebook)
    if not pending:
        return
    # The lessons store their studies under the working directory.
    working_directory = (
        cache.directory if not force and os.access(cache.directory, os.W_OK) else None
    )
    for execution in _execute_in_parallel(pending, working_directory):
        if not execution.failure:
            cache.write_outputs(execution.lesson, execution.notebook)
        yield execution


def _prepare_notebook(lesson: Lesson, originals: bool) -> nbformat.NotebookNode:
    notebook = nbformat.reads(serialize_notebook(lesson.read()).decode(), as_version=4)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = []
            if originals:
                cell.source = _DATA_SWITCH.sub("USE_ORIGINAL = True", cell.source)
    return notebook


def _execute_in_parallel(
    notebooks: dict[Lesson, nbformat.NotebookNode], working_directory: Path | None
) -> Iterator[Execution]:
    core_count = joblib.cpu_count()
    kernel_count = min(core_count, len(notebooks))
    # The kernels divide the cores, so that their own workers do not oversubscribe them.
    limits = {"LOKY_MAX_CPU_COUNT": str(core_count // kernel_count)}
    environment = os.environ | _ENVIRONMENT | limits | dict.fromkeys(_THREAD_VARIABLES, "1")
    is_cancelled = Event()

    def report_cell() -> None:
        if is_cancelled.is_set():
            raise InterruptedError
        bar.update()

    def execute_lesson(lesson: Lesson) -> Execution:
        task = _execute(lesson, notebooks[lesson], working_directory, environment, report_cell)
        # ZeroMQ does not support the default event loop of Windows.
        return asyncio.run(task, loop_factory=asyncio.SelectorEventLoop)

    cell_count = sum(len(notebook.cells) for notebook in notebooks.values())
    bar = create_progress_bar("Running the notebooks", cell_count, "cell")
    with bar, ThreadPoolExecutor(kernel_count) as pool:
        # Studies take longest, so they start first and short lessons fill the remaining time.
        ordered = sorted(notebooks, key=lambda lesson: "memory=" not in str(notebooks[lesson]))
        futures = [pool.submit(execute_lesson, lesson) for lesson in ordered]
        try:
            yield from (future.result() for future in as_completed(futures))
        finally:
            is_cancelled.set()
            pool.shutdown(cancel_futures=True)


async def _execute(
    lesson: Lesson,
    notebook: nbformat.NotebookNode,
    working_directory: Path | None,
    environment: dict[str, str],
    report_cell: Callable[[], None],
) -> Execution:
    notebook.cells.insert(0, nbformat.v4.new_code_cell(_SETUP_CODE))
    failure = None
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        client = NotebookClient(notebook, km=_create_kernel(Path(scratch)), record_timing=False)
        # An empty IPython profile keeps the user's start-up files out of the outputs.
        async with client.async_setup_kernel(
            cwd=str(working_directory or scratch),
            env=environment | {"IPYTHONDIR": scratch},
            cleanup_kc=True,
        ):
            for index, cell in enumerate(notebook.cells):
                try:
                    await client.async_execute_cell(cell, index, store_history=False)
                except CellExecutionError as error:
                    failure = _describe_failure(error)
                except DeadKernelError:
                    failure = "the kernel died"
                if failure:
                    failure = f"{describe_cell(lesson, index, cell)}: {failure}"
                    break
                if index:
                    report_cell()
    del notebook.cells[0]
    return Execution(lesson, notebook, failure)


def _describe_failure(error: CellExecutionError) -> str:
    """Return the exception. A bare `assert` has no message, so its line is quoted."""
    traceback = re.sub(r"\x1b\[[\d;]*m", "", error.traceback)
    line = re.search(r"^-+> *\d+ +(.*)", traceback, re.M)
    return f"{error.ename}: {error.evalue or (line[1] if line else '')}".rstrip(": ")


def _create_kernel(scratch: Path) -> AsyncKernelManager:
    """Return a manager for this interpreter, whatever kernels the user has installed."""
    socket_prefix = str(scratch / "k")
    # Unix sockets in a private directory: no other user can reach them, and no port can collide.
    use_ipc = os.name == "posix" and len(os.fsencode(socket_prefix)) < _MAX_SOCKET_PATH_BYTES
    options = {"transport": "ipc", "ip": socket_prefix} if use_ipc else {}
    return AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)


def describe_cell(lesson: Lesson, cell_number: int, cell: Cell) -> str:
    """Return the file name, the cell's number counting from 1, and its first line."""
    first_line = get_source(cell).strip().partition("\n")[0]
    return f"{lesson.path.name}, cell {cell_number} ({first_line[:60]})"
