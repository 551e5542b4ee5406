"""Conversion and validation of vectors and tables."""

import datetime
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from coursekit import InputError
from coursekit._validation import (
    check_numeric_vector,
    check_table,
    check_vector,
    encode_declared_order,
)


def test_polars_frame_equals_its_pandas_equivalent():
    columns = {"count": [1, None, 3], "text": ["b", None, "a"], "flag": [True, False, True]}
    frame = pl.DataFrame(columns).with_columns(
        grade=pl.Series(["low", None, "high"], dtype=pl.Enum(["low", "mid", "high"])),
        town=pl.Series(["y", "x", None], dtype=pl.Categorical),
        price=pl.Series([Decimal("1.5"), None, Decimal("2.0")]),
        day=pl.Series([datetime.date(2020, 1, 2), None, datetime.date(2021, 3, 4)]),
    )
    expected = pd.DataFrame(columns).assign(
        grade=pd.Categorical(["low", None, "high"], ["low", "mid", "high"], ordered=True),
        town=pd.Categorical(["y", "x", None]),
        price=[1.5, np.nan, 2.0],
        day=pd.to_datetime(["2020-01-02", None, "2021-03-04"]).as_unit("s"),
    )
    pd.testing.assert_frame_equal(check_table(frame), expected)


def test_polars_conversion_does_not_require_pyarrow():
    code = (
        "import sys; sys.modules['pyarrow'] = None\n"
        "import polars as pl\n"
        "from coursekit._validation import check_table\n"
        "print(check_table(pl.DataFrame({'a': ['x'], 'b': [1]})).to_dict('list'))"
    )
    output = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert output.strip() == "{'a': ['x'], 'b': [1]}"


@pytest.mark.parametrize(
    "values",
    [
        pl.Series([1, None]),
        pl.Series(["a", None]),
        pl.Series([True, None]),
        pl.Series(["a", None], dtype=pl.Enum(["a"])),
        pl.DataFrame({"a": [1.0, None]}),
        [Decimal(1), Decimal("NaN")],
        np.ma.array([1, 2], mask=[False, True]),
    ],
)
def test_null_is_reported_as_missing(values):
    with pytest.raises(InputError, match="y has 1 missing value, the first at position 1"):
        check_vector(values, "y")


@pytest.mark.parametrize(
    ("values", "kind"),
    [([True, False], "b"), ([1, 2], "i"), ([Decimal("0.5"), 2], "f"), ([2**70, 1], "O")],
)
def test_object_vector_gets_the_dtype_of_its_values(values, kind):
    vector = check_vector(pd.Series(values, dtype=object), "y")
    assert vector.dtype.kind == kind
    assert vector.tolist() == values


def test_mixed_rows_keep_their_numbers():
    table = check_table([[31, "f", Decimal("1.5")], [45, "m", None]])
    expected = pd.DataFrame({0: [31, 45], 1: ["f", "m"], 2: [1.5, np.nan]})
    pd.testing.assert_frame_equal(table, expected, check_dtype=False)
    assert [dtype.kind for dtype in table.dtypes] == ["i", "O", "f"]


def test_object_columns_are_converted_without_modifying_the_input():
    frame = pd.DataFrame({"a": [1, pd.NA], "b": ["1", 2]}, dtype=object)
    assert check_table(frame).dtypes.tolist() == [float, object]
    assert frame.dtypes.tolist() == [object, object]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (pd.Categorical([3, 1, None], [3, 2, 1], ordered=True), [0, 2, np.nan]),
        (pd.Categorical([5, 1], [1, 2, 5], ordered=True), [5, 1]),
        (pl.Series(["high", "low"], dtype=pl.Enum(["low", "high"])), [1, 0]),
    ],
)
def test_ordered_categorical_is_encoded_in_declared_order(values, expected):
    np.testing.assert_array_equal(encode_declared_order(values), expected)


def test_numeric_vector_rejects_a_declared_order_that_contradicts_the_values():
    values = pd.Series(pd.Categorical([3, 1], [3, 2, 1], ordered=True))
    for given in (values, values.to_frame()):
        with pytest.raises(InputError, match=r"order, 3, 2, 1, is not .*\.cat\.codes"):
            check_numeric_vector(given, "y")
