"""The evaluation of one method on one split: the task that a worker runs."""

import threading
import warnings
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
from joblib import parallel_config
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from threadpoolctl import ThreadpoolController

from .._errors import InputError
from .._estimators import clone_with_seed
from .._losses import Loss
from .._typing import FloatArray, Split
from .._validation import check_numeric_vector, check_vector
from .data import ResamplingData
from .nested_search import RowStructure, bind_nested_searches

# Warning filters and BLAS thread limits are process-wide, so tasks in one process are serialised.
_PROCESS_STATE_LOCK = threading.RLock()
_get_threadpool_controller = cache(ThreadpoolController)


@dataclass
class SplitResult:
    """The test results of one fit. A failed fit has only `failure` and `caught_warnings`."""

    risk: float = np.nan
    predicted: NDArray[Any] | None = None
    score: FloatArray | None = None
    params: dict[str, Any] = field(default_factory=dict)
    caught_warnings: list[tuple[type[Warning], str]] = field(default_factory=list)
    failure: str | None = None


@dataclass(frozen=True)
class Study:
    """The inputs that all tasks share. `scored_label` is None unless there are two classes."""

    data: ResamplingData
    structure: RowStructure
    loss: Loss
    scored_label: Any
    sklearn_config: dict[str, Any]


def evaluate_split(estimator: Any, study: Study, split: Split, seed: int) -> SplitResult:
    """Fit a clone of `estimator` and test it, recording warnings and any exception."""
    # One thread, in any backend: the thread count changes the rounding of sums.
    with (
        _PROCESS_STATE_LOCK,
        _get_threadpool_controller().limit(limits=1),
        config_context(**study.sklearn_config),
        parallel_config(backend="sequential"),
        warnings.catch_warnings(record=True, action="always") as caught,
    ):
        try:
            result = _fit_and_test(clone_with_seed(estimator, seed), study, split)
        except Exception as error:
            result = SplitResult(failure=f"{type(error).__name__}: {error}")
    result.caught_warnings = list(dict.fromkeys((w.category, str(w.message)) for w in caught))
    return result


def _fit_and_test(model: Any, study: Study, split: Split) -> SplitResult:
    data, (train, test) = study.data, split
    X_train, y_train, X_test = data.get_fold(split, pairwise=get_tags(model).input_tags.pairwise)
    model.fit(X_train, y_train, **bind_nested_searches(model, study.structure.take(train)))

    check_output = check_numeric_vector if data.classes is None else check_vector
    predicted = check_output(model.predict(X_test), "The prediction")
    method = study.loss.get_response_method(model)
    output = predicted if method == "predict" else getattr(model, method)(X_test)
    risk = float(study.loss.compute_risks(data.y[test], output[None])[0])
    if not np.isfinite(risk):
        raise InputError(f"The risk is {risk}: loss must be finite on every row.")
    search = model[-1] if isinstance(model, Pipeline) else model
    score = _predict_score(model, X_test, study.scored_label)
    return SplitResult(risk, predicted, score, getattr(search, "best_params_", {}))


def _predict_score(model: Any, X: Any, label: Any) -> FloatArray | None:
    """Return the probability of `label`, else the decision function oriented towards it."""
    if label is None:
        return None
    if hasattr(model, "predict_proba"):
        column = list(model.classes_).index(label)
        return check_numeric_vector(model.predict_proba(X)[:, column].copy(), "The probability")
    if hasattr(model, "decision_function"):
        sign = 1 if model.classes_[1] == label else -1
        return sign * check_numeric_vector(model.decision_function(X), "The score")
    return None
