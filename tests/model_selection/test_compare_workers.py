import io
import os
import sys

import nbformat
import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from nbclient import NotebookClient
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge

import coursekit as ck

OZONE = ck.datasets.load("la_ozone")


def run_study(**options):
    methods = ck.lecture_methods("classification", only=["network", "forest", "boosting"], cv=2)
    methods["network"].set_params(grid={"model__max_iter": [3]})
    methods["forest"].set_params(estimator__model__n_estimators=40)
    with pytest.warns(ConvergenceWarning, match="'network', splits 0, 1: The network did not"):
        result = ck.compare(methods, OZONE.X, OZONE.y > 20, n_splits=2, **options)
    return pd.concat([result.predictions(name) for name in methods])


def get_worker_pids():
    def get_pid(truth, predicted):
        return np.full(len(truth), os.getpid())

    result = ck.compare({"a": Ridge()}, OZONE.X, OZONE.y, n_splits=2, loss=get_pid)
    return set(result.risks["a"])


@pytest.fixture(scope="module")
def serial():
    return run_study()


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_workers_give_the_same_results_and_their_warnings(serial, backend):
    with parallel_config(backend=backend):
        pd.testing.assert_frame_equal(run_study(n_jobs=2), serial, check_exact=True)


def test_the_enclosing_configuration_is_followed():
    assert get_worker_pids() == {os.getpid()}
    with parallel_config(n_jobs=2):
        assert os.getpid() not in get_worker_pids()


def test_a_dask_cluster_gives_the_same_results(serial):
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "dashboard_address": None}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=2, **local) as cluster,
        distributed.Client(cluster) as client,
        parallel_config(backend="dask", n_jobs=-1),
    ):
        pd.testing.assert_frame_equal(run_study(), serial, check_exact=True)
        assert get_worker_pids() <= set(client.run(os.getpid).values())


@pytest.mark.parametrize("progress", [True, False])
def test_progress_bar_is_shown_in_a_terminal(monkeypatch, progress):
    terminal = type("Terminal", (io.StringIO,), {"isatty": lambda self: True})()
    monkeypatch.setattr(sys, "stderr", terminal)
    ck.compare({"a": Ridge()}, OZONE.X, OZONE.y, n_splits=3, progress=progress)
    assert ("0/3" in terminal.getvalue()) == progress
    assert "\n" not in terminal.getvalue()


def test_notebook_progress_bar_is_shown_and_then_cleared():
    shown = []

    class RecordingClient(NotebookClient):
        def process_message(self, message, *rest):
            shown.append(message["content"].get("data", {}).get("text/html", ""))
            return super().process_message(message, *rest)

    cell = nbformat.v4.new_code_cell(
        "from coursekit._progress import create_progress_bar\n"
        "import time\n"
        "with create_progress_bar('Fitting', 3, 'fit') as bar:\n"
        "    for _ in range(3): time.sleep(0.3); bar.update()"
    )
    RecordingClient(nbformat.v4.new_notebook(cells=[cell]), timeout=120).execute()
    assert any('<progress value="2" max="3">' in html for html in shown)
    assert [output["data"] for output in cell.outputs] == [{"text/html": "", "text/plain": ""}]
