"""The submodel interface, the group of candidates that it serves, and the general route."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.preprocessing import StandardScaler

from ..._errors import InputError
from ..._typing import FloatArray
from ..data import Fold

type Params = dict[str, Any]


@dataclass(frozen=True)
class Submodel:
    """Shared work among the values of `parameter`, for a Pipeline that ends in `step_types`.

    `predict(model, values, fold, method)` takes an unfitted model that it may modify, and distinct
    values in increasing order. It returns the stacked outputs of `method` for each value, or None
    if they could differ from those of separate fits. `fit(model, X, y)` replaces the final fit.
    """

    route: str
    step_types: tuple[type, ...]
    parameter: str
    predict: Callable[[Any, NDArray[Any], Any, str], NDArray[Any] | None]
    supports_value: Callable[[Any], bool]
    supports_model: Callable[[Any], bool] = lambda model: True
    fit: Callable[[Any, Any, NDArray[Any]], None] | None = None


@dataclass(frozen=True)
class CandidateGroup:
    """The candidates at `indices` of the grid, which differ only in the `params` of `model`.

    `transformers` and `model` stay unfitted: each fold fits deep copies, cheaper than clones.
    """

    indices: list[int]
    params: list[Params]
    transformers: list[Any]
    model: Any
    submodel: Submodel | None

    @property
    def route(self) -> str:
        """The name of the shared work, for `Tuned.route_`."""
        return self.submodel.route if self.submodel else getattr(self.model, "route", "general")

    @cached_property
    def ignores_feature_names(self) -> bool:
        """Whether every step is known to fit an array exactly as it fits a DataFrame."""
        if self.submodel is None or get_config()["transform_output"] != "default":
            return False
        # Trees and histogram boosting accept column names in lists and dicts.
        has_collections = any(map(pd.api.types.is_list_like, vars(self.model).values()))
        default_scaler = vars(StandardScaler())
        return (self.route == "pcr" or not has_collections) and all(
            type(step) is StandardScaler and vars(step) == default_scaler
            for step in self.transformers
        )

    @cached_property
    def _distinct_values(self) -> tuple[NDArray[Any], NDArray[np.intp]]:
        return np.unique([v for p in self.params for v in p.values()], return_inverse=True)

    def predict_submodels(self, fold: Any, method: str) -> NDArray[Any] | None:
        """Return the candidates' stacked outputs from shared work, or None if it is not exact."""
        if self.submodel is None:
            return None
        values, inverse = self._distinct_values
        outputs = self.submodel.predict(deepcopy(self.model), values, fold, method)
        return None if outputs is None else outputs[inverse]


def predict_separately(
    model: Any, candidates: list[Params], fold: Fold, method: str, **fit_params: Any
) -> NDArray[Any]:
    """Fit a copy of `model` per candidate, and stack the outputs of `method` on the test rows."""
    outputs = []
    for params in candidates:
        candidate = deepcopy(model).set_params(**deepcopy(params))
        # A model may overwrite its input, which the next candidate needs.
        candidate.fit(copy_table(fold.X_train), fold.y_train.copy(), **fit_params)
        outputs.append(np.asarray(getattr(candidate, method)(copy_table(fold.X_test))))
    return np.stack(outputs)


def copy_table(X: Any) -> Any:
    """Copy an array, keeping its memory order, or a DataFrame or sparse matrix."""
    if isinstance(X, np.ndarray):
        return X.copy(order="K")
    return X.copy() if hasattr(X, "copy") else X


def to_float_array(X: Any) -> FloatArray | None:
    """Return a dense numeric table as float64, or None for other tables and for float32."""
    if not isinstance(X, pd.DataFrame | np.ndarray) or X.ndim != 2 or not X.size:
        return None
    dtypes = set(X.dtypes.to_list()) if isinstance(X, pd.DataFrame) else {X.dtype}
    if all(isinstance(t, np.dtype) and (t.kind in "biu" or t == np.float64) for t in dtypes):
        return np.asarray(X, dtype=float)
    return None


def estimate_distance_error(X: Any) -> float:
    """Return the rounding error of squared distances computed as ‖a‖² + ‖b‖² − 2a·b."""
    values = X.data if hasattr(X, "tocsr") else np.asarray(X, dtype=float)
    return float(np.finfo(float).eps * np.abs(values).max(initial=0) ** 2)


def check_n_components(n_components: int, n_samples: int, n_features: int) -> int:
    """Return `n_components`, or raise InputError if it exceeds the size of the training fold."""
    if n_components > min(n_samples, n_features):
        raise InputError(
            f"n_components={n_components} is more than a training fold of {n_samples} rows and "
            f"{n_features} columns can give. End the grid at {min(n_samples - 1, n_features)}."
        )
    return int(n_components)


def is_positive_integer(value: object) -> bool:
    """Return whether `value` is an integer above 0, and not a boolean."""
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) > 0


def is_positive_number(value: object) -> bool:
    """Return whether `value` is a finite number above 0."""
    return isinstance(value, Real) and 0 < float(value) < np.inf
