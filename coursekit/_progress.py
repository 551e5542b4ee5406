"""The progress bar of the library and of the commands."""

import sys

from tqdm import tqdm
lazy from IPython.display import DisplayHandle, display


def create_progress_bar(title: str, total: int, unit: str, *, disable: bool = False) -> tqdm:
    """Return a bar that is erased when closed. In a log, it prints every ten seconds."""
    options = {"desc": title, "total": total, "unit": unit, "miniters": 1, "disable": disable}
    ipython = sys.modules.get("IPython")
    if ipython and hasattr(ipython.get_ipython(), "kernel"):
        return _NotebookProgressBar(**options, mininterval=0.25, ncols=0)
    is_terminal = sys.stderr.isatty()
    interval = 0.1 if is_terminal else 10
    return tqdm(**options, mininterval=interval, delay=0 if is_terminal else interval, leave=False)


class _NotebookProgressBar(tqdm):
    """One output, updated and then emptied. tqdm's own widget would stay in the saved notebook."""

    disable: bool
    _output: DisplayHandle | None = None

    def display(self, msg: str | None = None, pos: int | None = None) -> None:
        self._show(f'<progress value="{self.n}" max="{self.total}"></progress> {self}', str(self))

    def close(self) -> None:
        if not self.disable:
            self.disable = True
            self._decr_instances(self)
            self._show("", "")

    def _show(self, html: str, text: str) -> None:
        bundle = {"text/html": html, "text/plain": text}
        if self._output is None:
            self._output = display(bundle, raw=True, display_id=True)
        else:
            self._output.update(bundle, raw=True)
