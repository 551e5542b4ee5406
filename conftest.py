"""Settings shared by the unit tests, the docstring examples and the notebooks."""

import os
from uuid import uuid4

import matplotlib
import matplotlib.pyplot as plt
import pandas as pd
import pytest

# Inherited by the kernels that nbval starts: each slider is tried at both ends, and a warning
# that a student would see fails the notebook.
os.environ["COURSEKIT_SLIDERS"] = "ends"
os.environ["PYTHONWARNINGS"] = "error::UserWarning,error::RuntimeWarning,error::FutureWarning"
os.environ.pop("MPLBACKEND", None)
matplotlib.use("agg")


@pytest.fixture(autouse=True)
def isolate_execution_cache(tmp_path_factory, monkeypatch):
    """Keep the tests out of the user's cache."""
    monkeypatch.setenv("COURSEKIT_CACHE", str(tmp_path_factory.getbasetemp() / uuid4().hex))


@pytest.fixture(autouse=True)
def isolate_docstring_example(request):
    """Run each docstring example in an empty directory, and undo its plots and settings."""
    if not isinstance(request.node, pytest.DoctestItem):
        yield
        return
    monkeypatch = request.getfixturevalue("monkeypatch")
    monkeypatch.chdir(request.getfixturevalue("tmp_path"))
    monkeypatch.setenv("COURSEKIT_SLIDERS", "still")
    monkeypatch.setattr(plt, "show", plt.close)
    with matplotlib.rc_context(), pd.option_context("display.precision", 6):
        yield
    plt.close("all")
