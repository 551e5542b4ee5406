"""compare(memory=...): reuse, invalidation and fault tolerance."""

import errno
import gzip
import importlib
import json
import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy.sparse import csr_array
from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import SelectKBest, f_regression, r_regression
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import coursekit as ck
from coursekit.model_selection import cache, fingerprint

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(40, 2)), columns=["a", "b"])
X = X.assign(c=pd.Categorical(np.arange(40) % 2))
Y = X["a"] + RNG.normal(size=40)
COMPARE_MODULE = importlib.import_module("coursekit.model_selection.compare")


@pytest.fixture(autouse=True)
def ignore_edits_during_the_test_run(monkeypatch):
    monkeypatch.setattr(fingerprint, "_IMPORT_TIME", time.time())


@pytest.fixture
def run(tmp_path):
    defaults = {"methods": {"ridge": Ridge()}, "X": X, "y": Y, "n_splits": 2}
    return partial(ck.compare, memory=tmp_path / "cache", **defaults)


@pytest.fixture
def directory(tmp_path):
    return tmp_path / "cache" / "coursekit-compare"


def test_cached_study_is_identical_and_starts_no_worker(run, monkeypatch):
    methods = ck.lecture_methods("classification", only=["baseline", "logistic", "tree", "SVM"])
    options = {"methods": methods, "y": np.where(Y > 0, "oui", "non"), "pos_label": "oui"}
    first = run(**options)
    monkeypatch.setattr(COMPARE_MODULE, "Parallel", None)
    second = run(**options, n_jobs=2)
    assert "Reused" not in repr(first)
    assert "Reused 8 of 8 fits" in second._repr_html_()
    assert second.summary.equals(first.summary)
    for name in methods:
        assert second.predictions(name).equals(first.predictions(name))
        assert second.chosen(name).equals(first.chosen(name))


@pytest.mark.parametrize(
    "grid",
    [
        {"selectkbest__score_func": [f_regression, r_regression]},
        {"ridge": [Ridge(1e4), Ridge(2)]},
        {"ridge__alpha": np.float32([0.1]), "ridge__max_iter": [None], "ridge__solver": ["svd"]},
    ],
)
def test_chosen_objects_are_restored(run, grid):
    methods = {"search": GridSearchCV(make_pipeline(SelectKBest(k=1), Ridge()), grid, cv=2)}
    first, second = (run(methods=methods, y=Y > 0) for _ in range(2))
    assert second.n_reused == 2
    assert repr(second.chosen("search").to_dict()) == repr(first.chosen("search").to_dict())


def test_key_is_unchanged_by_using_the_data(run):
    table = X.assign(
        text=["a", None] * 20,
        nullable=pd.array([1, None] * 20),
        flag=pd.array([True, None] * 20),
        day=pd.date_range("2020", periods=40, tz="UTC"),
        mixed=[1, "a"] * 20,
    )
    model = make_pipeline(FunctionTransformer(pd.notna), Ridge())
    for data, methods in [(table, {"model": model}), (csr_array(X.to_numpy()), {"ridge": Ridge()})]:
        run(methods=methods, X=data)
        repr(data)
        assert run(methods=methods, X=data).n_reused == 2


def test_only_new_methods_and_splits_are_computed(run):
    run()
    assert run(methods={"lasso": Lasso(), "renamed": Ridge()}).n_reused == 2
    assert run(n_splits=3).n_reused == 2


@pytest.mark.parametrize(
    "change",
    [
        {"X": X.assign(b=X["b"].where(X.index != 17, 0))},
        {"X": X.astype({"a": "Float64"})},
        {"X": X.rename(columns={"a": "z"})},
        {"X": X.set_axis(X.index + 1), "y": Y.to_numpy()},
        {"X": X.assign(c=X["c"].cat.add_categories(2))},
        {"X": X.assign(c=X["c"].cat.as_ordered())},
        {"y": Y.where(Y.index != 17, 0)},
        {"test_size": 0.3},
        {"loss": "absolute_error"},
        {"loss": np.hypot},
        {"methods": {"ridge": Ridge(1 + 1e-15)}},
        {"methods": {"ridge": Lasso()}},
    ],
)
def test_changed_input_is_recomputed(run, change):
    run()
    assert [run(**change).n_reused for _ in range(2)] == [0, 2]


@pytest.mark.parametrize(
    ("option", "values"),
    [
        ("random_state", [0, 1]),
        ("groups", [np.arange(40), np.arange(40) // 2]),
        ("loss", [np.hypot, np.maximum]),
        ("pos_label", [False, True]),
    ],
)
def test_option_is_part_of_the_key_on_fixed_splits(run, option, values):
    options = {"methods": {"logistic": LogisticRegression()}, "y": Y > 0}
    options["cv"] = [(np.arange(10, 40), np.arange(10))]
    assert [run(**options, **{option: value}).n_reused for value in values * 2] == [0, 0, 1, 1]


@pytest.mark.parametrize(
    "make_model",
    [
        lambda value: make_pipeline(FunctionTransformer(partial(np.add, value)), Ridge()),
        lambda value: ck.Tuned(Ridge(), {"alpha": [value]}, cv=2),
        lambda value: ck.Tuned(Ridge(), {"alpha": [1]}, cv=2, loss=[np.hypot, np.maximum][value]),
        lambda value: FrozenEstimator(Ridge().fit(X.to_numpy(), Y + value)),
    ],
)
def test_nested_parameter_is_part_of_the_key(run, make_model):
    results = [run(methods={"model": make_model(value)}, X=X.to_numpy()) for value in (0, 1, 0)]
    assert [result.n_reused for result in results] == [0, 0, 2]


def test_scikit_learn_configuration_is_part_of_the_key(run):
    run()
    with sklearn.config_context(transform_output="pandas"):
        assert run().n_reused == 0


def test_library_versions_are_part_of_the_key(run, tmp_path, monkeypatch):
    run()
    monkeypatch.setattr(pd, "__version__", "99")
    assert run().n_reused == 0
    record = tmp_path / "site" / "dependency-1.dist-info" / "RECORD"
    record.parent.mkdir(parents=True)
    monkeypatch.syspath_prepend(tmp_path / "site")
    for content in ("dependency.py,sha256=a,1", "dependency.py,sha256=b,1"):
        record.write_text(content)
        os.utime(record, (0, 0))
        assert [run().n_reused for _ in range(2)] == [0, 2]


def test_coursekit_source_is_part_of_the_key(run, tmp_path, monkeypatch):
    source = tmp_path / "module.py"
    original_rglob = Path.rglob
    monkeypatch.setattr(Path, "rglob", lambda *args: [*original_rglob(*args), source])
    for content in ("a = 1", "a = 2"):
        source.write_text(content)
        os.utime(source, (0, 0))
        assert [run().n_reused for _ in range(2)] == [0, 2]
    os.utime(source, (time.time(), time.time()))
    assert "restart the kernel" in repr(run())


STUDENT_MODULE = """
import functools
from sklearn.linear_model import Ridge
class Model(Ridge): pass
def transform(y): return y
@functools.cache
def make_grid(data): return {"alpha": [1]}
"""


@pytest.mark.parametrize("module_name", ["student_code", "sched"])
def test_user_code_is_never_cached(run, tmp_path, monkeypatch, module_name):
    # An editable install has a distribution, whose RECORD does not list the module.
    (tmp_path / "student-1.dist-info").mkdir()
    (tmp_path / "student-1.dist-info" / "RECORD").write_text("__editable__.student.pth,,\n")
    os.utime(tmp_path / "student-1.dist-info" / "RECORD", (0, 0))
    (tmp_path / f"{module_name}.py").write_text(STUDENT_MODULE)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, module_name, None)
    del sys.modules[module_name]
    module = importlib.import_module(module_name)
    methods = {
        "class": module.Model(),
        "function": TransformedTargetRegressor(func=module.transform, inverse_func=np.positive),
        "lambda": TransformedTargetRegressor(func=lambda y: y, inverse_func=np.positive),
        "ridge": Ridge(),
    }
    assert [run(methods=methods).n_reused for _ in range(2)] == [0, 2]
    assert "Not cached: 'class', 'function', 'lambda' (" in repr(run(methods=methods))
    assert run(loss=lambda truth, predicted: abs(truth - predicted)).n_reused == 0
    assert fingerprint.compute_fingerprint(ck.Tuned(Ridge(), module.make_grid)) is None


SCRIPT = """
import coursekit as ck
from sklearn.linear_model import Ridge
class NotebookModel(Ridge): pass
data = ck.datasets.load("la_ozone")
methods = ck.lecture_methods("regression", only=["ridge"]) | {"own": NotebookModel()}
print(ck.compare(methods, data.X, data.y, n_splits=6, memory="cache", progress=False).n_reused)
"""


def test_concurrent_processes_share_a_cache(tmp_path):
    command, options = [sys.executable, "-c", SCRIPT], {"cwd": tmp_path, "text": True}
    with subprocess.Popen(command, **options) as other:
        subprocess.run(command, check=True, **options)
    assert other.returncode == 0
    assert subprocess.check_output(command, **options).strip() == "6"
    assert len(list(tmp_path.glob("cache/*/*"))) == 6


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda content: content[: len(content) // 2],
        lambda content: content[:40] + bytes([content[40] ^ 1]) + content[41:],
        lambda content: b"",
        lambda content: gzip.compress(b"{}"),
    ],
)
def test_corrupt_entry_is_recomputed_and_replaced(run, directory, corrupt):
    expected = run().risks
    path = next(directory.iterdir())
    path.write_bytes(corrupt(path.read_bytes()))
    result = run()
    assert (result.n_reused, run().n_reused) == (1, 2)
    assert result.risks.equals(expected)


def test_entry_is_json_and_causes_no_import(run, directory):
    run()
    for path in directory.iterdir():
        values, params, _ = json.loads(gzip.decompress(path.read_bytes()))
        warning = [[["this", "s"], ["builtins", "print"], ["builtins", "UserWarning"]], "text"]
        path.write_bytes(gzip.compress(json.dumps([values, params, [warning]]).encode()))
    with pytest.warns(UserWarning, match="text"):
        assert run().n_reused == 2
    assert "this" not in sys.modules


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS, errno.EACCES])
def test_unwritable_cache_is_still_read(run, directory, monkeypatch, code):
    def raise_os_error(*args):
        raise OSError(code, os.strerror(code))

    expected = run(n_splits=3, memory=None).risks
    run()
    monkeypatch.setattr(Path, "write_bytes", raise_os_error)
    monkeypatch.setattr(os, "utime", raise_os_error)
    result = run(n_splits=3)
    assert result.risks.equals(expected)
    assert result.n_reused == len(list(directory.iterdir())) == 2
    assert f"Not cached: 'ridge' ({os.strerror(code)})" in repr(result)


def test_memory_accepts_joblib_memory_and_never_replaces_a_file(run, tmp_path):
    run()
    assert run(memory=joblib.Memory(str(tmp_path / "cache"))).n_reused == 2
    (path := tmp_path / "notes.txt").write_text("notes")
    assert "Not cached" in repr(run(memory=path))
    assert path.read_text() == "notes"
    with pytest.raises(ck.InputError, match=r"memory must be a directory.*got True"):
        run(memory=True)


def test_eviction_removes_only_the_least_recently_used_entries(run, directory, monkeypatch):
    monkeypatch.setattr(cache, "MAX_CACHE_BYTES", 4 * 4096)
    run()
    run(random_state=1)
    user_files = [directory / "data.json.gz", directory.parent / f"{'0' * 64}.json.gz"]
    for path in user_files:
        path.write_bytes(bytes(10**5))
    for path in [*directory.iterdir(), *user_files]:
        os.utime(path, (0, 0))
    run()
    run(random_state=2)
    assert all(path.exists() for path in user_files)
    assert [run(random_state=seed).n_reused for seed in (0, 2, 1)] == [2, 2, 0]


def test_interrupted_run_resumes(run, monkeypatch):
    calls, original_fit = iter(range(3)), Ridge.fit

    def fit_until_interrupted(*args):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        return original_fit(*args)

    with monkeypatch.context() as patch:
        patch.setattr(Ridge, "fit", fit_until_interrupted)
        with pytest.raises(KeyboardInterrupt):
            run(n_splits=5)
    result = run(n_splits=5)
    assert result.n_reused == 3
    assert result.risks.equals(run(n_splits=5, memory=None).risks)


def test_warnings_are_replayed(run):
    for n_reused in (0, 2):
        with pytest.warns(ConvergenceWarning, match="'lasso', split"):
            assert run(methods={"lasso": Lasso(1e-3, max_iter=1, tol=0)}).n_reused == n_reused


def test_resource_errors_are_not_stored(run, monkeypatch):
    original_fit = Ridge.fit

    def fit_without_memory(self, X, y):
        if self.alpha == 1:
            raise MemoryError
        return original_fit(self, X, y)

    methods = {"ridge": Ridge(), "search": GridSearchCV(Ridge(), {"alpha": [1, 1e4]}, cv=2)}
    with monkeypatch.context() as patch:
        patch.setattr(Ridge, "fit", fit_without_memory)
        with pytest.warns(Warning) as caught:
            assert run(methods=methods).methods == ["search"]
    assert any("MemoryError" in str(warning.message) for warning in caught)
    result = run(methods=methods)
    assert (result.n_reused, result.methods) == (0, ["ridge", "search"])
