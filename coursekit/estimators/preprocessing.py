"""Encode a table of numbers, categories and missing values as a numeric matrix."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted

from .._errors import InputError, format_values
from .._typing import FloatArray, MatrixLike
from .._validation import convert_to_pandas, reject_flagged_rows
from ..io.type_inference import ColumnType, infer_column_type
from .column_encoding import CategoryEncoder, exceeds_rounding_error, fit_tree_mappings


class TabularPreprocessor(TransformerMixin, BaseEstimator):
    """Impute and standardise numbers and booleans, and one-hot encode categories.

    A missing number takes the training median, and an indicator column flags it. A missing
    category is a level. Levels seen once or beyond the 20 most frequent, and unseen levels, share
    the level "(other)". The most frequent level is the reference, and has no column.

    It replaces a ColumnTransformer, whose overhead exceeds a model's fit on a small table.

    Parameters
    ----------
    for_trees : bool, default=False
        Give the reference level a column, and leave numbers in their own units. A column that
        float32 cannot resolve is mapped monotonically, and its name ends in "(rescaled)".

    Examples
    --------
    >>> import pandas as pd
    >>> from coursekit.estimators.preprocessing import TabularPreprocessor
    >>> X = pd.DataFrame({"age": [20, 30, None, 70], "sex": ["f", "m", "f", "m"]})
    >>> TabularPreprocessor(for_trees=True).set_output(transform="pandas").fit_transform(X)
        age  age is missing  sex = m
    0  20.0             0.0      0.0
    1  30.0             0.0      1.0
    2  30.0             1.0      0.0
    3  70.0             0.0      1.0
    """

    def __init__(self, *, for_trees: bool = False) -> None:
        self.for_trees = for_trees

    def fit(self, X: MatrixLike, y: ArrayLike | None = None) -> Self:
        """Learn the types, medians, scales and levels of `X` (n_rows, n_columns); return self."""
        self.fit_transform(X)
        return self

    def fit_transform(self, X: MatrixLike, y: ArrayLike | None = None) -> FloatArray:
        """Fit to `X` (n_rows, n_columns), and return it encoded as (n_rows, n_features)."""
        frame = _convert_to_frame(X)
        self.columns_, self.n_features_in_ = frame.columns, frame.shape[1]
        columns = _get_columns(frame, _find_non_numeric(frame))
        self.types_ = {index: _infer_type(column) for index, column in columns.items()}
        self.encoders_ = {i: CategoryEncoder(t) for i, t in self.types_.items() if t.kind == "text"}
        indicators = [
            encoder.fit_transform(columns[index], drop_first=not self.for_trees)
            for index, encoder in self.encoders_.items()
        ]
        self.numeric_indices_ = [i for i in range(frame.shape[1]) if i not in self.encoders_]
        numbers = self._extract_numbers(frame)
        missing_mask = np.isnan(numbers)
        self.has_missing_ = missing_mask.any(axis=0)
        # np.nanmedian is several times slower on small tables.
        counts, ordered = len(numbers) - missing_mask.sum(axis=0), np.sort(numbers, axis=0)
        middle = np.take_along_axis(ordered, np.array([(counts - 1) // 2, counts // 2]), axis=0)
        self.median_ = np.where(counts > 0, middle.mean(axis=0), 0)
        filled = np.where(missing_mask, self.median_, numbers)
        self.tree_mappings_ = fit_tree_mappings(ordered, self.median_) if self.for_trees else {}
        if not self.for_trees:
            # An infinite scale maps a constant column to 0 in new rows too, whatever its unit.
            is_variable = exceeds_rounding_error(filled.min(axis=0), filled.max(axis=0))
            self.mean_ = filled.mean(axis=0)
            self.scale_ = np.where(is_variable, filled.std(axis=0), np.inf)
        return np.hstack([*self._encode_numbers(numbers), *indicators])

    def transform(self, X: MatrixLike) -> FloatArray:
        """Encode `X` as (n_rows, n_features). DataFrame columns are matched by name."""
        check_is_fitted(self, "columns_")
        X = convert_to_pandas(X)
        frame = _convert_to_frame(X)
        if isinstance(X, pd.DataFrame | pd.Series) and not frame.columns.equals(self.columns_):
            if len(absent := self.columns_.difference(frame.columns, sort=False)):
                raise InputError(f"X lacks columns seen in fit: {format_values(absent)}.")
            frame = frame[self.columns_]
        if frame.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {frame.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        columns = _get_columns(frame, list(self.encoders_))
        indicators = [self.encoders_[i].transform(column) for i, column in columns.items()]
        return np.hstack([*self._encode_numbers(self._extract_numbers(frame)), *indicators])

    def get_feature_names_out(
        self, input_features: Sequence[str] | None = None
    ) -> NDArray[np.object_]:
        """Return the output names (n_features,). `input_features` replaces the fitted names."""
        columns = self.columns_ if input_features is None else input_features
        names = [f"x{name}" if isinstance(name, int) else str(name) for name in columns]
        numeric = [names[index] for index in self.numeric_indices_]
        output = [n + " (rescaled)" * (i in self.tree_mappings_) for i, n in enumerate(numeric)]
        output += [f"{name} is missing" for name in np.compress(self.has_missing_, numeric)]
        for index, encoder in self.encoders_.items():
            output += encoder.get_feature_names(names[index])
        return np.array(output, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _extract_numbers(self, frame: pd.DataFrame) -> FloatArray:
        block = frame.take(self.numeric_indices_, axis=1) if self.encoders_ else frame
        for position in _find_non_numeric(block):
            column_type = self.types_.get(self.numeric_indices_[position], ColumnType("number"))
            block = block.copy(deep=False)
            block.isetitem(position, column_type.convert(block.iloc[:, position]))
        numbers = block.to_numpy(dtype=float, na_value=np.nan)
        for position in np.flatnonzero(np.isinf(numbers).any(axis=0)).tolist():
            name = f"Column {block.columns[position]!r}"
            reject_flagged_rows(np.isinf(numbers[:, position]), name, "infinite")
        return numbers

    def _encode_numbers(self, numbers: FloatArray) -> tuple[FloatArray, NDArray[np.bool_]]:
        missing_mask = np.isnan(numbers)
        numbers = np.where(missing_mask, self.median_, numbers)
        for position, (values, mapped) in self.tree_mappings_.items():
            numbers[:, position] = np.interp(numbers[:, position], values, mapped)
        if not self.for_trees:
            numbers = (numbers - self.mean_) / self.scale_
        return numbers, missing_mask[:, self.has_missing_]


class _CellTypeError(InputError, TypeError):
    """scikit-learn's API requires a TypeError for a cell that is a container."""


def _convert_to_frame(X: MatrixLike) -> pd.DataFrame:
    X = convert_to_pandas(X)
    if isinstance(X, pd.DataFrame | pd.Series) and X.size:
        return X.to_frame() if isinstance(X, pd.Series) else X
    # NumPy would convert the numbers of mixed rows to strings.
    array = np.asarray(X, dtype=object if isinstance(X, list | tuple) else None)
    try:
        if array.ndim != 2 or not array.size or array.dtype.kind == "c":
            check_array(X)  # Raises scikit-learn's standard message.
        return pd.DataFrame(array, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"X must be a dense table of rows and columns. {error}") from None


def _find_non_numeric(frame: pd.DataFrame) -> list[int]:
    return [index for index, dtype in enumerate(frame.dtypes.tolist()) if dtype.kind not in "biuf"]


def _get_columns(frame: pd.DataFrame, indices: list[int]) -> dict[int, pd.Series]:
    # Indexing by name takes half the time of iloc.
    is_unique = frame.columns.is_unique
    return {i: frame[frame.columns[i]] if is_unique else frame.iloc[:, i] for i in indices}


def _infer_type(column: pd.Series) -> ColumnType:
    try:
        column_type = infer_column_type(column)
    except InputError as error:
        raise _CellTypeError(f"The X argument must be of strings and numbers. {error}") from None
    if column_type.kind in ("date", "duration"):
        raise InputError(
            f"Column {column.name!r} holds dates or durations. Drop it, or convert it to numbers "
            "such as the day of the year."
        )
    return column_type
