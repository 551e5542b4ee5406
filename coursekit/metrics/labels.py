"""Validation of labels, scores and rates, and the choice of the positive class."""

from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._errors import InputError, format_values
from .._validation import (
    check_numeric_vector,
    check_vector,
    convert_to_pandas,
    encode_declared_order,
    reject_flagged_rows,
)

type Label = str | float | bool | np.generic

# Above this, consecutive integers round to the same float.
MAX_EXACT_INTEGER = 2**53


def encode_labels(values: Any, name: str) -> tuple[NDArray[Any], list[Any]]:
    """Return each row's index into the distinct labels, and those labels."""
    vector = convert_to_pandas(values)
    # pd.factorize detects missing strings itself, which saves the slowest pass of check_vector.
    if not (isinstance(vector, pd.Series) and vector.dtype.kind == "O" and len(vector)):
        vector = check_vector(vector, name)
    if vector.dtype.kind != "O":
        # For two labels, two comparisons are faster than a hash table.
        mask = vector != vector[0]
        second = mask.argmax()
        if second and np.count_nonzero(vector == vector[second]) == np.count_nonzero(mask):
            return mask.view(np.int8), vector[[0, second]].tolist()
    try:
        codes, labels = pd.factorize(vector)
    except TypeError:
        raise InputError(f"{name} must hold one label per row, not nested sequences.") from None
    reject_flagged_rows(codes < 0, name, "missing")
    return codes, check_vector(np.asarray(labels), name).tolist()


def has_fractional_values(labels: Iterable[Any]) -> bool:
    """Whether `labels` has a non-integer float, which suggests scores rather than classes."""
    return any(isinstance(label, float) and label % 1 for label in labels)


def order_positive_first(labels: Sequence[Any], pos_label: Any) -> list[Any] | None:
    """Return [positive, negative], or None if `pos_label` is None and has no default.

    The default is 1 (or True) for labels within {0, 1} or {−1, 1}.
    """
    if pos_label is None:
        for pair in ([1, 0], [1, -1]):
            if set(labels) <= set(pair):
                cast = bool if isinstance(labels[0], bool) else int
                return [labels[labels.index(x)] if x in labels else cast(x) for x in pair]
        return None
    if not pd.api.types.is_scalar(pos_label) or pd.isna(pos_label) or pos_label not in labels:
        raise InputError(f"pos_label={pos_label!r} is not among {format_values(labels)}.")
    if len(labels) != 2:
        raise InputError(
            f"pos_label requires exactly two classes; got {format_values(labels)}. "
            "Omit it, or pass y == label to compare one class with the rest."
        )
    return sorted(labels, key=lambda label: bool(label != pos_label))


def make_pos_label_error(labels: Sequence[Any]) -> InputError:
    """Return the error for two labels that have no default positive class."""
    return InputError(
        f"The labels {format_values(labels)} require pos_label; set it to one of them."
    )


def binarize_labels(y_true: Any, pos_label: Any) -> tuple[NDArray[np.bool_], tuple[Any, Any]]:
    """Return the mask of the positive rows, and (positive label, negative label)."""
    codes, labels = encode_labels(y_true, "y_true")
    if len(labels) == 1:
        raise InputError(
            f"y_true holds one class only, {format_values(labels)}, so AUC and the curves are "
            "undefined. Pass rows of both classes; for a fold, stratify the split."
        )
    if len(labels) > 2 or (pos_label is None and has_fractional_values(labels)):
        raise InputError(
            f"y_true must hold two classes; got {format_values(labels, max_items=4)}. The labels "
            "come first, then the scores. Pass y_true == label to compare one class with the rest."
        )
    if (pair := order_positive_first(labels, pos_label)) is None:
        raise make_pos_label_error(labels)
    return codes == labels.index(pair[0]), (pair[0], pair[1])


def check_scores(values: Any, name: str) -> tuple[NDArray[Any], list[Any] | None]:
    """Return finite scores in their own dtype, since a cast to float could create ties.

    An ordered categorical gives its codes and its categories; other scores give None for these.
    """
    values = convert_to_pandas(values)
    is_list = isinstance(values, list | tuple)
    shape = (0, *np.shape(values[0])) if is_list and values else getattr(values, "shape", ())
    if len(shape) == 2 and shape[1] > 1:
        raise InputError(
            f"{name} has {shape[1]} columns, like the output of predict_proba. Pass the positive "
            "class's column, such as probabilities[:, 1]; model.classes_ gives the order."
        )
    scores = check_vector(values, name)
    column = values.iloc[:, 0] if isinstance(values, pd.DataFrame) and shape[1] else values
    if isinstance(dtype := getattr(column, "dtype", None), pd.CategoricalDtype):
        if not dtype.ordered:
            raise InputError(
                f"{name} is an unordered categorical of {format_values(dtype.categories)}. Declare "
                "the order with pd.Categorical(values, categories, ordered=True), or pass numbers."
            )
        if (codes := encode_declared_order(column)) is not column:
            return codes, dtype.categories.tolist()
    if scores.dtype.kind == "f":
        reject_flagged_rows(np.isinf(scores), name, "infinite")
        if is_list and np.abs(scores).max() >= np.float64(MAX_EXACT_INTEGER):
            # NumPy rounds large integers in a list that also holds floats.
            return np.array(values, dtype=object).ravel(), None
    if scores.dtype.kind in "iuf" or all(isinstance(score, Integral) for score in scores):
        return scores, None
    return check_numeric_vector(scores, name), None


def check_range(values: Any, name: str, *, maximum: float = 1) -> Any:
    """Return a float or a vector of floats, each in [0, `maximum`]."""
    is_scalar = not np.iterable(values) or isinstance(values, str)
    vector = check_numeric_vector(np.atleast_1d(values) if is_scalar else values, name)
    if len(invalid := vector[(vector < 0) | (vector > maximum * (1 + 1e-12))]):
        hint = " Write 30% as 0.3." * (maximum == 1)
        raise InputError(f"{name} must lie between 0 and {maximum:g}; got {invalid[0]:g}.{hint}")
    return np.minimum(vector[0] if is_scalar else vector, maximum)


def unwrap_scalar(values: Any) -> Any:
    """Convert a NumPy scalar to a float. Return an array as is."""
    return values if np.ndim(values) else float(values)
