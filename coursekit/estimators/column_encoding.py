"""The encodings that `TabularPreprocessor` learns for single columns."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._errors import InputError, format_values
from .._typing import FloatArray, IndexArray
from ..io.type_inference import ColumnType, find_stray_words, infer_column_type

MAX_CATEGORIES = 20
# scikit-learn's trees cast to float32, and never split between values closer than this.
_TREE_RESOLUTION = 1e-7
_MAX_TREE_VALUE = 1e30


@dataclass
class CategoryEncoder:
    """One-hot encode a text column. The empty label stands for a missing value."""

    column_type: ColumnType

    def fit_transform(self, column: pd.Series, *, drop_first: bool) -> NDArray[np.bool_]:
        row_codes, labels = self._factorize(column)
        if words := find_words_among_numbers(column, self.column_type):
            raise InputError(
                f"Column {column.name!r} holds numbers as text, because of {format_values(words)}. "
                "Correct those values, or convert a column of codes with .astype('category')."
            )
        counts: Counter[str] = Counter()
        for label, count in zip(labels, np.bincount(row_codes).tolist(), strict=True):
            counts[label] += count
        # Ties are ordered by label, so that the row order has no effect.
        ranked = sorted(counts, key=lambda label: (-counts[label], label))
        frequent = [label for label in ranked[:MAX_CATEGORIES] if counts[label] > 1]
        self.codes = {label: code for code, label in enumerate(frequent)}
        self.levels = frequent + ["(other)"] * (len(frequent) < len(ranked))
        # Indicators that sum to 1 are collinear with the intercept.
        self.first_code = int(drop_first or len(self.levels) <= 2)
        return self._encode(row_codes, labels)

    def transform(self, column: pd.Series) -> NDArray[np.bool_]:
        return self._encode(*self._factorize(column))

    def _encode(self, row_codes: IndexArray, labels: list[str]) -> NDArray[np.bool_]:
        codes = np.array([self.codes.get(label, len(self.codes)) for label in labels])
        return (codes[:, None] == np.arange(self.first_code, len(self.levels)))[row_codes]

    def get_feature_names(self, name: str) -> list[str]:
        levels = self.levels[self.first_code :]
        return [f"{name} = {level}" if level else f"{name} is missing" for level in levels]

    def _factorize(self, column: pd.Series) -> tuple[IndexArray, list[str]]:
        row_codes, values = column.array.factorize()
        if not self.column_type.levels.issuperset(values := values.tolist()):
            values = self.column_type.convert(pd.Series(values, name=column.name)).fillna("")
        labels = [label if label.strip() else "" for label in values] + [""] * (-1 in row_codes)
        return row_codes % len(labels), labels


def find_words_among_numbers(column: pd.Series, column_type: ColumnType) -> list[str]:
    """Return the words without which a text column of many levels would be numeric."""
    if len(column_type.levels) <= MAX_CATEGORIES or column.dtype == "category":
        return []
    words = find_stray_words(column)
    return (
        words if words and infer_column_type(column[~column.isin(words)]).kind == "number" else []
    )


def exceeds_rounding_error(low: FloatArray, high: FloatArray) -> NDArray[np.bool_]:
    """Return where `high` exceeds `low` by more than the rounding error of float64."""
    return high - low > 1e-15 * np.abs(high)


def fit_tree_mappings(
    ordered: FloatArray, medians: FloatArray
) -> dict[int, tuple[FloatArray, FloatArray]]:
    """Return (distinct values, mapped values) for each sorted column that trees cannot resolve."""
    mappings = {}
    for index in np.flatnonzero(~_is_resolved(ordered, ordered)).tolist():
        column = ordered[:, index][~np.isnan(ordered[:, index])]
        values, ranks = np.unique(column, return_inverse=True)
        # An affine map keeps the thresholds midway. Ranks also resolve clusters far apart.
        mapped = (values - medians[index]) / np.diff(values).min(initial=_MAX_TREE_VALUE)
        is_resolved = _is_resolved(column, mapped[ranks])
        mappings[index] = values, mapped if is_resolved else np.arange(float(len(values)))
    return mappings


def _is_resolved(ordered: FloatArray, mapped: FloatArray) -> NDArray[np.bool_]:
    """Compare percentiles, because some neighbouring values collide in any large sample."""
    rows = [*range(0, len(ordered), max(2, len(ordered) // 100)), -1]
    # fmax replaces the trailing NaNs by the maximum.
    exact, rounded = (np.fmax.accumulate(values)[rows] for values in (ordered, mapped))
    rounded = rounded.clip(-_MAX_TREE_VALUE, _MAX_TREE_VALUE)
    is_merged = np.diff(rounded.astype(np.float32), axis=0) <= _TREE_RESOLUTION
    is_lost = (is_merged & exceeds_rounding_error(exact[:-1], exact[1:])).any(axis=0)
    return ~is_lost & ~(np.abs(mapped) > _MAX_TREE_VALUE).any(axis=0)
