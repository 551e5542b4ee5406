"""Boosting: the staged predictions of the longest run are those of every shorter run."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import ensemble
from sklearn.utils import check_array

from ..data import Fold
from .base import Submodel, is_positive_integer


def predict_stages(model: Any, counts: NDArray[Any], fold: Fold, method: str) -> NDArray[Any]:
    """Predict after each number of boosting iterations in `counts`."""
    setattr(model, "max_iter" if hasattr(model, "max_iter") else "n_estimators", int(counts[-1]))
    model.fit(fold.X_train, fold.y_train)
    if type(model) is ensemble.AdaBoostRegressor:
        return np.stack(list(_compute_weighted_medians(model, counts, fold.X_test)))
    requested, outputs = set(counts.tolist()), []
    for count, output in enumerate(getattr(model, f"staged_{method}")(fold.X_test), start=1):
        if count in requested:
            outputs.append(output)
    # A run that stops early stops at the same iteration under any larger limit.
    stacked = np.stack(outputs + [output] * (len(counts) - len(outputs)))
    return stacked[..., 0] if stacked.shape[2:] == (1,) else stacked


def _compute_weighted_medians(model: Any, counts: NDArray[Any], X: Any) -> Iterator[NDArray[Any]]:
    """`AdaBoostRegressor.staged_predict` would query every earlier learner at each iteration."""
    X = check_array(X, accept_sparse=["csr", "csc"], dtype=None)
    predictions = np.column_stack([learner.predict(X) for learner in model.estimators_])
    rows = np.arange(len(predictions))
    for count in counts:
        order = predictions[:, :count].argsort(axis=1)
        weights = model.estimator_weights_[order].cumsum(axis=1)
        yield predictions[rows, order[rows, (weights >= weights[:, -1:] / 2).argmax(axis=1)]]


SUBMODELS = [
    Submodel("boosting", (model_type,), parameter, predict_stages, is_positive_integer)
    for model_type, parameter in {
        ensemble.AdaBoostClassifier: "n_estimators",
        ensemble.AdaBoostRegressor: "n_estimators",
        ensemble.GradientBoostingClassifier: "n_estimators",
        ensemble.GradientBoostingRegressor: "n_estimators",
        ensemble.HistGradientBoostingClassifier: "max_iter",
        ensemble.HistGradientBoostingRegressor: "max_iter",
    }.items()
]
