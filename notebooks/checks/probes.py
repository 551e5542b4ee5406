"""What the behavioural checks share: type checks with hints, and estimators that record calls."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from coursekit.course.exercises import require
from coursekit.course.formatting import describe_value

NOT_ESTIMATOR_HINT = "Return the estimator itself, an object with `fit` and `predict`."
NOT_FITTED_HINT = "The estimator that you return is not fitted. Call `fit` first."
NOT_NUMBER_HINT = "Return one number. If you have one score for each fold, average them."


def check_estimator(value: Any) -> Any:
    is_instance = not isinstance(value, type) and hasattr(value, "get_params")
    require(is_instance and hasattr(value, "fit"), NOT_ESTIMATOR_HINT, describe_result(value))
    return value


def check_fitted(value: Any) -> Any:
    try:
        check_is_fitted(check_estimator(value))
    except NotFittedError:
        require(False, NOT_FITTED_HINT)
    return value


def check_number(value: Any) -> float:
    array = np.asarray(value if np.isscalar(value) or hasattr(value, "shape") else None)
    require(array.size == 1 and array.dtype.kind in "iuf", NOT_NUMBER_HINT, describe_result(value))
    return float(array.item())


def check_tuple(value: Any, names: str) -> tuple[Any, ...]:
    """`names` lists the expected parts, separated by commas."""
    count = len(names.split(","))
    is_valid = isinstance(value, tuple | list) and len(value) == count
    require(is_valid, f"Return {count} values, in this order: `{names}`.", describe_result(value))
    return tuple(value)


def describe_result(value: Any, expected: Any = None) -> str:
    suffix = "" if expected is None else f"\nexpected  {describe_value(expected)}"
    return f"returned  {describe_value(value)}{suffix}"


def is_unit_invariant(estimator: Any, X: pd.DataFrame, y: Any, tolerance: float = 1e-6) -> bool:
    """Whether multiplying one feature by 1024 leaves the predictions unchanged."""
    rescaled = X.assign(**{X.columns[-1]: 1024 * X.iloc[:, -1]})
    method = "predict_proba" if hasattr(estimator, "predict_proba") else "predict"
    first, second = (getattr(clone(estimator).fit(t, y), method)(t) for t in (X, rescaled))
    return bool(np.allclose(first, second, rtol=tolerance, atol=tolerance))


@dataclass
class FitRecord:
    """One fit of a recording estimator, and the tables that it then predicted."""

    params: dict[str, Any]
    X: NDArray[Any]
    y: NDArray[Any]
    predicted: list[NDArray[Any]] = field(default_factory=list)


_records: list[FitRecord] = []


@contextmanager
def record_fits() -> Iterator[list[FitRecord]]:
    """Yield a list that, after the block, holds each fit of a recording estimator or a clone."""
    records: list[FitRecord] = []
    _records.clear()
    yield records
    records += _records
    _records.clear()


class _RecordingEstimator(BaseEstimator):
    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: Any, y: Any, **options: Any) -> Self:
        self.estimator_ = clone(self.estimator).fit(X, y, **options)
        self.record_ = FitRecord(self.estimator.get_params(), np.array(X), np.array(y))
        _records.append(self.record_)
        return self

    def _call_method(self, method: str, X: Any) -> Any:
        check_is_fitted(self)
        self.record_.predicted.append(np.array(X))
        return getattr(self.estimator_, method)(X)

    def predict(self, X: Any) -> Any:
        return self._call_method("predict", X)


class RecordingRegressor(RegressorMixin, _RecordingEstimator):
    """Behaves as `estimator`, and records the rows that it sees."""


class RecordingClassifier(ClassifierMixin, _RecordingEstimator):
    """Behaves as `estimator`, and records the rows that it sees."""

    @property
    def classes_(self) -> NDArray[Any]:
        return self.estimator_.classes_

    def predict_proba(self, X: Any) -> Any:
        return self._call_method("predict_proba", X)
