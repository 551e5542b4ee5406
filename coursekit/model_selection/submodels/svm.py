"""Support vector machines with a Gaussian kernel: one kernel matrix serves every `C`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.svm import SVC, SVR

from ..._typing import FloatArray
from ..data import Fold
from .base import Submodel, estimate_distance_error, is_positive_number, to_float_array

# The kernel matrix then takes 340 MB.
MAX_ROWS = 6500


def predict_svm(model: Any, costs: NDArray[Any], fold: Fold, method: str) -> NDArray[Any] | None:
    """Predict for each `C` from one precomputed kernel."""
    X, X_test = to_float_array(fold.X_train), to_float_array(fold.X_test)
    if X is None or X_test is None or max(len(X), len(X_test)) > MAX_ROWS:
        return None
    # Far from the origin, libsvm's kernel and this one round differently. NaN also fails the test.
    if not model.gamma * estimate_distance_error(np.vstack([X, X_test])) < 1e-11:
        return None
    kernel, test_kernel = (_compute_kernel(rows, X, model.gamma) for rows in (X, X_test))
    np.fill_diagonal(kernel, 1)  # Exactly, as in libsvm, whose iterations depend on it.
    model.kernel, outputs = "precomputed", []
    with config_context(assume_finite=True):
        for cost in costs:
            model.C = cost
            outputs.append(getattr(model.fit(kernel, fold.y_train), method)(test_kernel))
    return np.stack(outputs)


def _compute_kernel(A: FloatArray, B: FloatArray, gamma: float) -> FloatArray:
    """Return exp(−γ‖a − b‖²) in one allocation; `rbf_kernel` takes longer than the fits."""
    left = np.column_stack([2 * A, -(A**2).sum(axis=1), np.ones(len(A))])
    right = np.column_stack([B, np.ones(len(B)), -(B**2).sum(axis=1)])
    exponents = (gamma * left) @ right.T
    return np.exp(exponents, out=exponents)


def _supports_kernel(model: Any) -> bool:
    return model.kernel == "rbf" and is_positive_number(model.gamma)


SUBMODELS = [
    Submodel("svm", (model_type,), "C", predict_svm, is_positive_number, _supports_kernel)
    for model_type in (SVC, SVR)
]
