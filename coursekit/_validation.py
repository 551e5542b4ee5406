"""Validation of the vectors and tables that users pass, and their conversion to pandas."""

from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
lazy import narwhals as nw

from ._errors import InputError, format_values


def convert_to_pandas(data: Any) -> Any:
    """Convert a DataFrame or Series of another library to pandas. Return other input as is."""
    if data is None or isinstance(data, np.ndarray | pd.Series | pd.DataFrame | list | tuple):
        return data
    wrapped = nw.from_native(data, eager_only=True, allow_series=True, pass_through=True)
    if isinstance(wrapped, nw.DataFrame):
        return pd.DataFrame({c.name: _convert_series(c) for c in wrapped.iter_columns()})
    return _convert_series(wrapped) if isinstance(wrapped, nw.Series) else data


def _convert_series(series: nw.Series[Any]) -> pd.Series:
    # Series.to_pandas requires pyarrow, which is not a dependency.
    dtype, name = series.dtype, series.name or None
    if isinstance(dtype, nw.Enum):
        categories = pd.CategoricalDtype(dtype.categories, ordered=True)
        return pd.Series(series.to_list(), dtype=categories, name=name)
    if dtype.is_numeric() or dtype == nw.Date:
        series = series.cast(nw.Float64) if dtype.is_decimal() else series
        return pd.Series(series.to_numpy(), name=name)
    is_categorical = dtype == nw.Categorical
    return pd.Series(series.to_list(), dtype="category" if is_categorical else None, name=name)


def _infer_numbers(column: pd.Series) -> pd.Series:
    """Give a numeric dtype to an object column that holds only numbers and missing values."""
    if column.dtype != object or pd.api.types.infer_dtype(column) == "string":
        return column
    if (inferred := column.infer_objects()).dtype.kind in "biuf":
        return inferred
    is_number = all(isinstance(v, Real | Decimal) and type(v) is not bool for v in column.dropna())
    # Integers beyond 64 bits stay exact.
    if is_number and not all(isinstance(value, Integral) for value in column):
        return column.fillna(np.nan).astype(float)
    return column


def _has_declared_order(values: Any) -> bool:
    """Whether `values` is an ordered categorical whose order is not that of its numeric values."""
    dtype = getattr(values, "dtype", None)
    if not isinstance(dtype, pd.CategoricalDtype) or not dtype.ordered:
        return False
    return dtype.categories.dtype.kind not in "biuf" or not dtype.categories.is_monotonic_increasing


def _convert_vector(values: Any) -> Any:
    values = convert_to_pandas(values)
    is_column = isinstance(values, pd.DataFrame) and values.shape[1] == 1
    return values.iloc[:, 0] if is_column else values


def encode_declared_order(values: Any) -> Any:
    """Replace an ordered categorical by its codes, unless its categories are increasing numbers."""
    values = _convert_vector(values)
    if not _has_declared_order(values):
        return values
    codes = pd.Categorical(values).codes
    return np.where(codes < 0, np.nan, codes)


def check_vector(values: Any, name: str) -> NDArray[Any]:
    """Return a 1-D array without missing values. A single column is accepted."""
    values = _convert_vector(values)
    if isinstance(values, list | tuple) and any(isinstance(value, str) for value in values):
        # NumPy would convert a NaN among strings to the string "nan".
        values = np.array(values, dtype=object)
    try:
        vector = np.asarray(values)
    except ValueError:
        raise InputError(f"{name} must hold one value per row, not rows of its own.") from None
    if vector.ndim == 2 and vector.shape[1] == 1:
        vector = vector[:, 0]
    if vector.ndim != 1:
        got = f"shape {vector.shape}" if vector.ndim else f"a {type(values).__name__}"
        raise InputError(f"{name} must be a list, array or Series of one value per row; got {got}.")
    if not len(vector):
        raise InputError(f"{name} is empty.")
    if isinstance(values, np.ma.MaskedArray):
        reject_flagged_rows(np.ma.getmaskarray(values).ravel(), name, "missing")
    if vector.dtype.kind not in "biuUS":
        reject_flagged_rows(pd.isna(vector), name, "missing")
    if vector.dtype == object:
        return _infer_numbers(pd.Series(vector, dtype=object, copy=False)).to_numpy()
    return vector


def check_numeric_vector(values: Any, name: str) -> NDArray[np.float64]:
    """Return a 1-D array of finite floats."""
    values = _convert_vector(values)
    vector = check_vector(values, name)
    if vector.dtype.kind not in "biuf":
        invalid = next((value for value in vector.tolist() if isinstance(value, str)), vector[0])
        raise InputError(f"{name} must hold numbers, but it holds {invalid!r}.")
    if _has_declared_order(values):
        raise InputError(
            f"{name} is an ordered categorical whose order, "
            f"{format_values(values.dtype.categories, max_items=5)}, is not that of its values. "
            "Pass .cat.codes to use the order, or .astype(float) to use the values."
        )
    reject_flagged_rows(np.isinf(vector), name, "infinite")
    return vector.astype(float, copy=False)


def reject_flagged_rows(mask: NDArray[np.bool_], name: str, kind: str) -> None:
    """Raise InputError, with the count and the first position, if `mask` has a true element."""
    if mask.any():
        count = int(mask.sum())
        raise InputError(
            f"{name} has {count} {kind} value{'s' * (count > 1)}, the first at position "
            f"{mask.argmax()} (counting from 0). Correct or remove such rows first."
        )


def check_table(X: Any, name: str = "X") -> Any:
    """Return a pandas DataFrame, a sparse matrix or a 2-D array. A vector becomes one column."""
    X = convert_to_pandas(X)
    if isinstance(X, pd.Series):
        X = X.to_frame()
    elif not isinstance(X, pd.DataFrame) and not hasattr(X, "tocsr"):
        X = _convert_rows(X, name)
    if 0 in X.shape:
        raise InputError(f"{name} is empty: its shape is {X.shape}.")
    if isinstance(X, pd.DataFrame) and len(indices := np.flatnonzero(X.dtypes == "object")):
        X = X.copy(deep=False)
        for index in indices:
            X.isetitem(index, _infer_numbers(X.iloc[:, index]))
    return X


def _convert_rows(X: Any, name: str) -> Any:
    try:
        table = np.asarray(X)
    except ValueError:
        raise InputError(f"The rows of {name} differ in length.") from None
    if table.ndim not in (1, 2):
        got = f"shape {table.shape}" if table.ndim else f"a {type(X).__name__}"
        raise InputError(f"{name} must be a table with one row per observation; got {got}.")
    if isinstance(X, list | tuple) and table.dtype.kind in "OU":
        # NumPy would convert the numbers of mixed rows to strings.
        return pd.DataFrame(np.array(X, dtype=object))
    return table[:, None] if table.ndim == 1 else table


def require_same_rows(**inputs: Any) -> None:
    """Raise InputError unless the unconverted `inputs` have equal lengths and pandas indexes."""
    given = {name: value for name, value in inputs.items() if value is not None}
    sizes = {name: v.shape[0] if hasattr(v, "shape") else len(v) for name, v in given.items()}
    if len(set(sizes.values())) > 1:
        counts = ", ".join(f"{name} has {size}" for name, size in sizes.items())
        raise InputError(f"The numbers of rows differ: {counts}. Pass the same rows of each.")
    indexed = [(n, v.index) for n, v in given.items() if isinstance(v, pd.Series | pd.DataFrame)]
    for name, index in indexed[1:]:
        if not index.equals(indexed[0][1]):
            raise InputError(
                f"{indexed[0][0]} and {name} have different indexes, so their rows may not match. "
                f"Align them with .loc, or pass {name}.to_numpy() to pair them by position."
            )


def take_rows(table: Any, rows: NDArray[Any]) -> Any:
    """Select rows by position. A DataFrame keeps its column names."""
    return table.take(rows) if isinstance(table, pd.DataFrame | pd.Series) else table[rows]
