"""Tie a notebook's results to the settings that they were computed with.

An error does not reliably stop Run All: the kernel aborts only the requests that have already
reached it. And any cell can be run by hand. So stale variables must not exist.
"""

import inspect
from collections.abc import Iterable
from html import escape
from types import TracebackType

from IPython.core.getipython import get_ipython
from IPython.core.interactiveshell import ExecutionResult, InteractiveShell
from IPython.display import display

from .._errors import InputError
from .statements import parse_cell

# Run All scrolls to the last cell, away from the error. `element` is the script's own output,
# which is attached to the page only after the script has run.
_SCROLL_SCRIPT = (
    'setTimeout(() => element.closest(".jp-OutputArea")?.scrollIntoView({block: "center"}), 500)'
)


class _SettingsWatcher:
    """Records the variables that derive from the settings, and deletes them on a change."""

    def __init__(self, shell: InteractiveShell) -> None:
        self._shell = shell
        self._settings: dict[str, str] = {}
        self._source = ""
        self._derived_names: set[str] = set()
        self._deleted_names: set[str] = set()
        self._last_error = ""
        shell.events.register("post_run_cell", self._process_cell)
        shell.set_custom_exc((NameError,), self._show_name_error)

    def start_run(self, names: Iterable[str], source: str) -> None:
        self._delete_results()
        self._settings, self._source = self._read_settings(names), source

    def _read_settings(self, names: Iterable[str]) -> dict[str, str]:
        # A repr also detects a change in place, such as DROP.append("id").
        return {name: repr(self._shell.user_ns.get(name)) for name in names}

    def _delete_results(self) -> None:
        for name in self._derived_names:
            # Functions hold no result, and they may be the student's answers.
            if not inspect.isfunction(self._shell.user_ns.get(name)):
                self._shell.user_ns.pop(name, None)
                self._deleted_names.add(name)
        self._derived_names, self._last_error = set(), ""

    def _process_cell(self, result: ExecutionResult | None) -> None:
        if result is None or result.info is None:
            return
        statements, is_derived = parse_cell(result.info.raw_cell or ""), False
        for statement in statements:
            if statement.reads.isdisjoint(self._derived_names.union(self._settings)):
                self._derived_names -= statement.binds
                continue
            is_derived |= not statement.source.startswith("def ")  # A definition computes nothing.
            for name in (statement.binds | statement.modifies).difference(self._settings):
                value = self._shell.user_ns.get(name)
                if not (inspect.ismodule(value) or inspect.isclass(value)):
                    self._derived_names.add(name)

        if self._read_settings(self._settings) != self._settings:
            self._delete_results()
            self._settings = dict.fromkeys(self._settings, "")  # Stale until the next start_run.
        elif isinstance(result.error_in_exec, InputError):
            self._last_error = f"\nThe last error was: {result.error_in_exec}"
            display({"application/javascript": _SCROLL_SCRIPT, "text/plain": ""}, raw=True)
        elif is_derived and result.success and not statements[-1].source.startswith("assert "):
            self._show_label()

    def _show_label(self) -> None:
        unset = ("None", "False", "[]", "{}")
        values = [f"{name} = {text}" for name, text in self._settings.items() if text not in unset]
        label = f"Computed from {self._source}. {', '.join(values)}".strip()
        html = (
            '<small class="coursekit-source tex2jax_ignore mathjax_ignore" style="opacity:0.7">'
            f"{escape(label)}</small>"
        )
        display({"text/plain": label, "text/html": html}, raw=True)

    def _show_name_error(
        self,
        shell: InteractiveShell,
        error_type: type[NameError],
        error: NameError,
        traceback: TracebackType,
        tb_offset: int | None = None,
    ) -> None:
        if error.name in self._deleted_names | self._derived_names:
            message = (
                f"{error.name!r} has not been computed with the current settings. Correct any "
                f"error above, then choose Run ▸ Run All Cells.{self._last_error}"
            )
            shell.showtraceback((InputError, InputError(message), None))
        else:
            shell.showtraceback((error_type, error, traceback))


_WATCHERS: dict[InteractiveShell, _SettingsWatcher] = {}


def watch_settings(names: Iterable[str], *, source: str) -> None:
    """Keep a notebook's results from outliving its settings. Outside IPython, do nothing.

    From this call on, each cell that depends on a setting is labelled with `source` and the
    settings. The variables that such cells compute are deleted when a setting changes, or when
    this function is called again. Functions, classes, modules and other variables are kept.

    Parameters
    ----------
    names : iterable of str
        The names of the global variables that are settings.
    source : str
        The data, as the labels should name it.

    Examples
    --------
    >>> import coursekit as ck
    >>> PATH, TARGET = "clients.csv", "churn"
    >>> ck.watch_settings(["PATH", "TARGET"], source=PATH)
    """
    if (shell := get_ipython()) is not None:
        if shell not in _WATCHERS:
            _WATCHERS[shell] = _SettingsWatcher(shell)
        _WATCHERS[shell].start_run(names, source)
