"""`watch_settings` in an IPython shell."""

import sys

import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from coursekit.grading import stale_results

WATCH = "ck.watch_settings(['SIZES'], source='<b>data</b>')"


@pytest.fixture
def labels(monkeypatch):
    bundles = []
    monkeypatch.setattr(stale_results, "display", lambda bundle, raw: bundles.append(bundle))
    return bundles


@pytest.fixture
def shell(monkeypatch, tmp_path, labels):
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # IPython replaces it.
    config = Config(HistoryManager={"enabled": False})
    shell = InteractiveShell(config=config, ipython_dir=str(tmp_path))
    monkeypatch.setattr(stale_results, "get_ipython", lambda: shell)
    shell.run_cell("import coursekit as ck\nSIZES = [1, 2]\nconstant = 3")
    shell.run_cell(f"{WATCH}\ndef compute_total(): return sum(SIZES)\ntotal = compute_total()")
    shell.run_cell("doubled = []\ndoubled.append(2 * total)")
    return shell


@pytest.mark.parametrize("change", ["SIZES = [5]", "SIZES.append(5)", WATCH])
def test_change_deletes_derived_variables_only(shell, change, capsys):
    shell.run_cell(change)
    assert not {"total", "doubled"} & set(shell.user_ns)
    assert {"ck", "SIZES", "constant", "compute_total"} <= set(shell.user_ns)
    assert not shell.run_cell("doubled").success
    assert "'doubled' has not been computed with the current" in capsys.readouterr().out


def test_equal_setting_keeps_results(shell):
    shell.run_cell("SIZES = [1, 2]")
    assert shell.user_ns["doubled"] == [6]


def test_unrelated_name_error_is_unchanged(shell, capsys):
    shell.run_cell("raise ck.InputError('No such file.')")
    assert not shell.run_cell("totl").success
    assert "name 'totl' is not defined" in capsys.readouterr().out


def test_only_derived_cells_are_labelled(shell, labels):
    labels.clear()
    for source in ["constant + 1", "assert total", "total"]:
        shell.run_cell(source)
    (label,) = labels
    assert label["text/plain"] == "Computed from <b>data</b>. SIZES = [1, 2]"
    assert "<b>" not in label["text/html"]
