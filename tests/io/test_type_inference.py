from datetime import date, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import coursekit as ck
from coursekit.io.type_inference import find_stray_words, infer_column_type

AGES = [str(age) for age in range(18, 80)]


def convert(training_values, new_values=None):
    column_type = infer_column_type(pd.Series(training_values))
    converted = column_type.convert(
        pd.Series(training_values if new_values is None else new_values)
    )
    return [None if pd.isna(value) else value for value in converted]


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (pd.Series([1, 2, None], dtype=object), "number"),
        (pd.Series([1, None], dtype="Int64"), "number"),
        ([Decimal("1.5"), None], "number"),
        (["1,5", "-", "2"], "number"),
        ([*AGES, "05"], "number"),
        ([*AGES, "5", "05", "07"], "number"),
        (["01", "07", "13", "75"], "text"),
        ([*AGES, "01", "02", "971"], "text"),
        (["1", "2", "3"], "text"),
        (["5 €", "5 $"], "text"),
        (pd.Categorical([1.5, 2.5]), "text"),
        ([None, None], "text"),
        (["a", 1], "text"),
        (["1-5", "6-10"], "text"),
        (["may", "june"], "text"),
        ([True, None, False], "boolean"),
        (["VRAI", "faux", ""], "boolean"),
        ([date(2024, 1, 1), None], "date"),
        (pd.period_range("2024-01", periods=2, freq="M"), "date"),
        (pd.date_range("2024", periods=2, tz="Europe/Paris"), "date"),
        (["31 Jan 2024", "n/a"], "date"),
        (pd.Series([timedelta(1), None], dtype=object), "duration"),
        ([time(1, 30)], "duration"),
    ],
)
def test_kind_is_independent_of_row_order(values, kind):
    column = pd.Series(values)
    column_type = infer_column_type(column)
    assert column_type.kind == kind
    assert infer_column_type(column[::-1]) == column_type
    assert column_type.convert(column).notna().sum() <= column.notna().sum()
    assert column_type.convert(pd.Series([np.nan])).isna().all()
    assert column_type.convert(column[:0]).empty


@pytest.mark.parametrize(
    ("training_values", "new_values", "expected"),
    [
        (["01", "07", "75"], [7, 75, 8], ["07", "75", "8"]),
        (["01", "07", "75"], [7.0, np.nan], ["07", None]),
        (pd.Categorical([1, 7]), ["07", "1"], ["7", "1"]),
        (["VRAI", "FAUX", "parfois"], [True, False], ["VRAI", "FAUX"]),
        (["1.50", "x"], [1.5], ["1.50"]),
        ([True, False], ["VRAI", None, "faux"], [True, None, False]),
        ([True, False], [1, 0], [True, False]),
        (["0,5", "2"], ["1,234"], [1.234]),
        ([0.5], ["-$1.75", "$(1,037.25)", "$-", "1-", "1e-3"], [-1.75, -1037.25, None, -1, 0.001]),
        (["31/01/2024"], ["01/02/2024"], [pd.Timestamp("2024-02-01")]),
        (["01/31/2024"], ["01/02/2024"], [pd.Timestamp("2024-01-02")]),
    ],
)
def test_new_rows_are_converted_as_training_rows(training_values, new_values, expected):
    assert convert(training_values, new_values) == expected


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["31 Jan 2024", "1er février 2024"], ["2024-01-31", "2024-02-01"]),
        (["Monday, March 4th, 2024", "Aug 1, 2023 1:30 PM"], ["2024-03-04", "2023-08-01 13:30"]),
        (["déc.-99", "janv.-00"], ["1999-12-01", "2000-01-01"]),
        (["15/01/60", "15/01/84"], ["1960-01-15", "1984-01-15"]),
        (["2024-03-01T10:00:00+02:00"], ["2024-03-01 08:00"]),
        (["2024-03", "2023-12"], ["2024-03-01", "2023-12-01"]),
        ([pd.Period("2024Q2"), date(2024, 1, 2)], ["2024-04-01", "2024-01-02"]),
    ],
)
def test_date_formats(values, expected):
    assert convert(values) == list(map(pd.Timestamp, expected))


@pytest.mark.parametrize(
    ("training_values", "new_values", "message"),
    [
        (["01/02/2024", "02/01/2024"], None, "day first"),
        (["15/01/05", "15/01/40", "15/01/75"], None, "century"),
        (["1,234", "5"], None, "decimal="),
        ([1.5], ["abc"], "type number, but contains 'abc'"),
        ([True], [2], "type boolean, but contains 2"),
        ([[1], [2]], None, "containers"),
    ],
)
def test_invalid_or_ambiguous_values_raise(training_values, new_values, message):
    with pytest.raises(ck.InputError, match=message):
        convert(training_values, new_values)


def test_arrow_dtypes():
    pyarrow = pytest.importorskip("pyarrow")
    for value in [1, 1.5, True, "a", Decimal("1.5"), timedelta(1), pd.Timestamp("2024-03-01")]:
        array = pd.arrays.ArrowExtensionArray(pyarrow.array([value, None]))
        assert convert(array) == [value, None]
    assert convert(pd.array([date(2024, 3, 1)], "date32[pyarrow]")) == [pd.Timestamp("2024-03-01")]


def test_stray_words_require_a_majority_of_numbers():
    assert find_stray_words(pd.Series([*AGES, "abs", "-", None])) == ["abs"]
    assert find_stray_words(pd.Series(["1", "a", "b"])) == []
