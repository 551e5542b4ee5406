import csv
import sys
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import coursekit as ck


@pytest.fixture
def path(tmp_path):
    return tmp_path / "results.csv"


def read_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("sep", [",", ";", None])
def test_round_trip(path, sep):
    table = pd.DataFrame(
        {
            "métier": ["ouvrier, qualifié", 'a "b"; c', "two\nlines"],
            "solde": [-0.5, np.nan, 1234.125],
            "âge": [31, -2, 64],
        }
    )
    ck.write_table(table, path, sep=sep)
    pd.testing.assert_frame_equal(ck.read_table(path), table)


def test_semicolons_come_with_decimal_commas_and_a_byte_order_mark(path):
    ck.write_table(pd.DataFrame({"a": ["x.y"], "b": [0.5]}), path, sep=";")
    assert path.read_bytes() == b"\xef\xbb\xbfa;b\r\nx.y;0,5\r\n"


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-A1", "@A1", "\t=1", "\r=1", " =1"])
@pytest.mark.parametrize("dtype", ["str", object, "category"])
def test_text_is_never_a_formula(path, text, dtype):
    table = pd.DataFrame({text: [text]}, index=pd.Index([text], name=text), dtype=dtype)
    ck.write_table(table, path, sep=",")
    assert read_rows(path) == [[f"'{text}"] * 2] * 2
    assert table.iloc[0, 0] == text


def test_non_default_index_is_written(path):
    ck.write_table(pd.Series([4, 5, 6], name="y").iloc[1:], path, sep=",")
    assert read_rows(path) == [["index", "y"], ["1", "5"], ["2", "6"]]


def test_decimal_commas_in_object_and_categorical_columns(path):
    columns = {"a": [0.5, "x.y"], "b": pd.Categorical([1.5, None]), "c": pd.array([1, None])}
    ck.write_table(pd.DataFrame(columns), path, sep=";")
    assert path.read_text("utf-8-sig").split() == ["a;b;c", "0,5;1,5;1", "x.y;;"]


def test_default_format_follows_the_windows_list_separator(monkeypatch):
    from coursekit.io import writing

    swiss = {"sList": [";"], "sDecimal": ["."]}
    registry = SimpleNamespace(
        HKEY_CURRENT_USER=0, OpenKey=lambda *_: nullcontext(), QueryValueEx=lambda _, n: swiss[n]
    )
    monkeypatch.setitem(sys.modules, "winreg", registry)
    monkeypatch.setattr(writing, "sys", SimpleNamespace(platform="win32"))
    assert writing.serialize_csv(pd.DataFrame({"a": [1], "b": [0.5]}), None).endswith(b"1;0.5\r\n")


def test_full_disk_leaves_no_file(path, monkeypatch):
    def write_partially(self, content):
        self.write_text("a")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", write_partially)
    with pytest.raises(ck.InputError, match="No space left"):
        ck.write_table(pd.DataFrame({"a": [1]}), path)
    assert not list(path.parent.iterdir())


def test_a_file_is_never_replaced(path):
    path.write_text("mine")
    with pytest.raises(ck.InputError, match="already exists"):
        ck.write_table(pd.DataFrame({"a": [1]}), path)
    assert path.read_text() == "mine"


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda table, path: ck.write_table(path, table), "table must be a DataFrame"),
        (lambda table, path: ck.write_table(table, path.with_suffix(".xlsx")), "end in .csv"),
        (lambda table, path: ck.write_table(table, path / "a.csv"), "Check its directory"),
        (lambda table, path: ck.write_table(table, path, sep="x"), "Unknown sep"),
        (lambda table, path: ck.write_table(pd.concat({"b": table}, axis=1), path), "levels"),
    ],
)
def test_invalid_arguments_raise_and_write_nothing(path, call, cause):
    with pytest.raises(ck.InputError, match=cause):
        call(pd.DataFrame({"a": [1]}), path)
    assert not list(path.parent.iterdir())
