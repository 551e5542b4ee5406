"""The process that runs a student's code, in a temporary copy of their files.

It isolates accidents. It is no sandbox: the code runs with the user's own permissions.
"""

import multiprocessing
import os
import shutil
import signal
import sys
import tempfile
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from threading import Event, Thread
from typing import Any

import psutil

from .._errors import InputError
from ..course.exercises import GradeResult
from .statements import Statement

MAX_COPIED_BYTES = 2**30
MAX_MEMORY_BYTES = 4 * 2**30
_SETUP_TIMEOUT_SECONDS = 600
_POLL_INTERVAL_SECONDS = 0.1


class WorkerStoppedError(Exception):
    """The worker timed out, exceeded the memory limit or crashed."""


class GradingWorker:
    """Runs one student's statements. The process starts on demand, and again after a stop.

    The code sees copies of `files`, at their paths relative to `root`. Setting `cancellation`
    interrupts a wait.
    """

    def __init__(self, root: Path, files: Sequence[Path], cancellation: Event) -> None:
        self._root, self._cancellation = root, cancellation
        self._temporary_directory = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self._scratch = Path(self._temporary_directory.name).resolve()
        self._process: Any = None
        self._files: list[Path] = []
        self.oversized_files: list[Path] = []
        self.is_tainted = False
        """Whether the process has run a statement that may have changed a library's state."""
        total_bytes = 0
        for size, path in sorted((path.stat().st_size, path) for path in files if path.is_file()):
            total_bytes += size
            (self._files if total_bytes <= MAX_COPIED_BYTES else self.oversized_files).append(path)

    def reset(self, directory: Path) -> None:
        """Empty the namespace, restore the files, and change to the copy of `directory`."""
        for path in self._files:
            with suppress(OSError):  # An unreadable file fails only the code that opens it.
                _restore_copy(path, self._get_copy_path(path))
        for _ in range(2):  # A thread that the previous notebook started may have ended it.
            with suppress(WorkerStoppedError):
                if self._process is None:
                    self._start()
                self._call("reset", (self._get_copy_path(directory),), _SETUP_TIMEOUT_SECONDS)
                return
        raise InputError("The marking process cannot start. Check the installation.")

    def run(
        self, statement: Statement, question_ids: Collection[str], timeout_seconds: float
    ) -> tuple[list[tuple[str, GradeResult]], str | None]:
        """Return the results of the statement's checks of `question_ids`, and its error if any."""
        if statement.modules:
            self._call("import_libraries", (statement.modules,), _SETUP_TIMEOUT_SECONDS)
        return self._call("run_statement", (statement.source, question_ids), timeout_seconds)

    def stop(self) -> None:
        """Kill the process, and every process that the student's code started."""
        if self._process is not None:
            _kill_descendants(self._process.pid, self._scratch)
            self._process.kill()
            self._process.join()
            self._process.close()
            self._connection.close()
        self._process, self.is_tainted = None, False

    def close(self) -> None:
        self.stop()
        self._temporary_directory.cleanup()

    def _get_copy_path(self, path: Path) -> Path:
        return self._scratch / "workspace" / path.relative_to(self._root)

    def _start(self) -> None:
        context = multiprocessing.get_context()
        if context.get_start_method() == "forkserver":
            context.set_forkserver_preload([__name__, f"{__package__}.shell"])
        self._connection, child_connection = context.Pipe()
        process = context.Process(target=_serve_requests, args=(child_connection, self._scratch))
        with child_connection:
            process.start()
        self._process = process

    def _call(self, method: str, arguments: tuple[Any, ...], timeout_seconds: float) -> Any:
        deadline = time.monotonic() + timeout_seconds
        try:
            self._connection.send((method, arguments))
            while not self._connection.poll(_POLL_INTERVAL_SECONDS):
                if self._cancellation.is_set():
                    raise KeyboardInterrupt
                if time.monotonic() > deadline:
                    cause = f"timed out after {timeout_seconds:g} s; is there an endless loop?"
                    break
                if psutil.Process(self._process.pid).memory_info().rss > MAX_MEMORY_BYTES:
                    cause = f"used over {MAX_MEMORY_BYTES / 2**30:g} GiB of memory"
                    break
            else:
                return self._connection.recv()
        except EOFError, OSError, psutil.Error:
            cause = "Python crashed"
        self.stop()
        raise WorkerStoppedError(cause)


def _restore_copy(source: Path, destination: Path) -> None:
    """Copy `source`, unless `destination` still has its size and modification time."""
    original = source.stat()
    with suppress(FileNotFoundError):
        copy = destination.stat()
        if (copy.st_size, copy.st_mtime_ns) == (original.st_size, original.st_mtime_ns):
            return
    destination.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, destination)
    os.utime(destination, ns=(original.st_atime_ns, original.st_mtime_ns))


def _kill_descendants(worker_pid: int, scratch: Path) -> None:
    """Kill the worker's descendants. On POSIX this kills its process group, the worker too."""
    processes = []
    with suppress(psutil.Error):
        processes += psutil.Process(worker_pid).children(recursive=True)
    # An orphan is no longer a descendant, but it has inherited the private working directory.
    processes += [
        process
        for process in psutil.process_iter(["cwd"])
        if process.pid != worker_pid and Path(process.info["cwd"] or "").is_relative_to(scratch)
    ]
    for process in processes:
        with suppress(psutil.Error):
            process.kill()
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(worker_pid, signal.SIGKILL)


def _serve_requests(connection: Connection, scratch: Path) -> None:
    """The worker's main function: call the methods of a GradingShell on request."""
    from .shell import GradingShell  # Its heavy imports are for this process only.

    if sys.platform != "win32":
        os.setsid()
        # Otherwise a forked child would hold the pipe open, and hide the worker's crash.
        os.register_at_fork(after_in_child=connection.close)
    null_descriptor = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(null_descriptor, descriptor)
    sys.stdout = sys.stderr = open(null_descriptor, "w", encoding="utf-8")  # noqa: PTH123, SIM115
    shell, worker_pid = GradingShell(scratch), os.getpid()
    Thread(target=_exit_with_parent, args=(scratch,), daemon=True).start()
    with suppress(EOFError):
        while True:
            method, arguments = connection.recv()
            reply = getattr(shell, method)(*arguments)
            if os.getpid() != worker_pid:
                os._exit(0)
            connection.send(reply)
    _exit_with_parent(scratch)


def _exit_with_parent(scratch: Path) -> None:
    """End the worker and its descendants if the command itself is killed."""
    if parent := multiprocessing.parent_process():
        parent.join()
    _kill_descendants(os.getpid(), scratch)
    os._exit(1)
