"""The IPython shell inside the worker, in which `ck.check` and `ck.quiz` record their results.

Importing this module imports the libraries that the lessons use, before any timeout starts.
"""

import importlib
import os
import sys
import warnings
from collections.abc import Collection, Iterable
from contextlib import suppress
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

import coursekit

from ..course import feedback
from ..course.exercises import GradeResult, find_question
from .notebooks import index_questions

_LIBRARIES = ("scipy.stats", "sklearn.ensemble", "sklearn.linear_model", "sklearn.pipeline")
_MAX_MESSAGE_LENGTH = 240


class _HeadlessShell(InteractiveShell):
    def enable_gui(self, gui: str | None = None) -> None:
        """Accept `%matplotlib` and `%gui`, which need no event loop here."""

    def showtraceback(self, *args: Any, **kwargs: Any) -> None:
        """Skip the formatting, which is slow and never read."""


class GradingShell:
    """Runs statements as a notebook's kernel does. `scratch` holds the student's files."""

    def __init__(self, scratch: Path) -> None:
        os.environ.update(COURSEKIT_SLIDERS="still", PYTHONBREAKPOINT="0", MPLBACKEND="agg")
        plt.switch_backend("agg")
        config = Config(HistoryManager={"enabled": False})
        (scratch / "ipython").mkdir(exist_ok=True)
        self._shell = _HeadlessShell.instance(config=config, ipython_dir=str(scratch / "ipython"))
        self._scratch = scratch
        self._initial_namespace = dict(self._shell.user_ns)
        self._initial_path = [entry for entry in sys.path if entry]
        self._question_ids: Collection[str] = ()
        self._results: list[tuple[str, GradeResult]] = []
        for module in (coursekit, feedback):
            vars(module).update(check=self._check_exercise, quiz=self._check_quiz)
        # Marking would otherwise start itself.
        vars(coursekit).update(show_progress=lambda directory=".": None)

    def reset(self, directory: Path) -> None:
        """Restore the state of a new kernel that starts in `directory`."""
        self._shell.user_ns.clear()
        self._shell.user_ns.update(self._initial_namespace)
        for name in list(sys.modules.keys() - _PRELOADED_MODULES):
            file_name = getattr(sys.modules[name], "__file__", None)
            if str(file_name).startswith(str(self._scratch)):
                del sys.modules[name]
        directory.mkdir(parents=True, exist_ok=True)
        os.chdir(directory)
        # As in a kernel, the current directory comes between the standard library and packages.
        is_package_directory = ["site-packages" in entry for entry in self._initial_path]
        index = [*is_package_directory, True].index(True)
        sys.path[:] = [*self._initial_path[:index], "", *self._initial_path[index:]]
        importlib.invalidate_caches()
        warnings.resetwarnings()
        np.seterr(all="warn", under="ignore")
        plt.close("all")

    def import_libraries(self, names: Iterable[str]) -> None:
        """Import the installed modules among `names`, so that the timeout excludes their import."""
        for name in names:
            if name in sys.modules:
                continue
            spec = PathFinder.find_spec(name.partition(".")[0])
            if spec and "site-packages" in (spec.origin or ""):
                with suppress(Exception):  # The statement raises it again.
                    importlib.import_module(name)

    def run_statement(
        self, source: str, question_ids: Collection[str]
    ) -> tuple[list[tuple[str, GradeResult]], str | None]:
        """Return the results of the checks of `question_ids` in `source`, and its error if any."""
        self._question_ids, self._results = question_ids, []
        execution = self._shell.run_cell(source, silent=True)
        error = execution.error_before_exec or execution.error_in_exec
        if error is None:
            return self._results, None
        if isinstance(error, SyntaxError):
            return self._results, f"syntax error: {error.msg}"
        message = " ".join(str(error).split())[:_MAX_MESSAGE_LENGTH]
        return self._results, f"{type(error).__name__}: {message}"

    def _check_exercise(self, exercise_id: str, answer: Any) -> feedback.CheckOutcome:
        result = find_question(exercise_id).grade(answer)
        if exercise_id in self._question_ids:
            self._results.append((exercise_id, result))
        return feedback.CheckOutcome(result.status == "right")

    def _check_quiz(self, question_id: str, answer: Any) -> None:
        self._check_exercise(question_id, answer)


def _preload_modules() -> frozenset[str]:
    for name in _LIBRARIES:
        importlib.import_module(name)
    for name in dir(coursekit):
        getattr(coursekit, name)
    index_questions()
    return frozenset(sys.modules)


_PRELOADED_MODULES = _preload_modules()
