"""Whether a student's answer has the right value, whatever type holds it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd


def values_match(answer: Any, expected: Any, tolerance: float) -> bool:
    """Numbers agree within a relative `tolerance`; labelled values are paired by label."""
    try:
        return _match_value(answer, expected, tolerance)
    except TypeError, ValueError, OverflowError:
        # The answer cannot be converted to the structure of the expected value.
        return False


def _match_value(answer: Any, expected: Any, tolerance: float) -> bool:
    if isinstance(expected, set | frozenset):
        return not isinstance(answer, str) and len(answer) == len(expected) == len(
            expected & set(answer)
        )
    if isinstance(expected, Mapping | pd.Series | pd.DataFrame):
        actual_items, expected_items = _index_by_label(answer), _index_by_label(expected)
        if expected_items and actual_items.keys() == expected_items.keys():
            return all(
                _match_value(actual_items[label], expected_items[label], tolerance)
                for label in expected_items
            )
        if isinstance(expected, Mapping):
            return False
    if isinstance(expected, tuple):
        # The parts of a tuple may differ in kind and in length.
        parts = list(answer.values() if isinstance(answer, Mapping) else answer)
        pairs = zip(parts, expected, strict=True)
        return all(_match_value(part, expected_part, tolerance) for part, expected_part in pairs)
    return _match_array(np.squeeze(np.asarray(answer)), np.squeeze(np.asarray(expected)), tolerance)


def _index_by_label(value: Any) -> dict[Any, Any]:
    if hasattr(value, "_asdict"):
        return dict(value._asdict())
    if not isinstance(value, Mapping | pd.Series | pd.DataFrame):
        return {}
    items = dict(value.items())
    return items if len(items) == len(value.keys()) else {}


def _match_array(answer: np.ndarray, expected: np.ndarray, tolerance: float) -> bool:
    if answer.shape != expected.shape:
        return False
    if expected.dtype.kind not in "biuf":
        return bool(np.all(answer.astype(object) == expected.astype(object)))
    if answer.dtype.kind not in "biuf" and any(
        item is None or isinstance(item, str | bytes | complex) for item in answer.ravel().tolist()
    ):
        return False
    numbers, expected = answer.astype(float), expected.astype(float)
    # Where the right value is 0, the tolerance is relative to the largest element.
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=0.0)
    absolute_tolerance = tolerance * max(scale if expected.ndim else 0.0, 0.1) / 100
    return bool(
        np.allclose(numbers, expected, rtol=tolerance, atol=absolute_tolerance, equal_nan=True)
    )
