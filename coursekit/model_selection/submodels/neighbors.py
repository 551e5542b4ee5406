"""k nearest neighbours: one query for the largest k holds the neighbours of every smaller k."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from ..._errors import InputError
from ..data import Fold
from .base import Submodel, estimate_distance_error, is_positive_integer


def predict_neighbors(
    model: Any, counts: NDArray[Any], fold: Fold, method: str
) -> NDArray[Any] | None:
    """Predict for each `n_neighbors` from one query."""
    X, y, X_test = fold
    if counts[-1] > len(y):
        raise InputError(
            f"n_neighbors={counts[-1]} is more than the {len(y)} rows of a training fold. "
            "Remove the largest values from the grid."
        )
    model.n_neighbors = int(counts[-1])
    distances, neighbors = model.fit(X, y).kneighbors(X_test)
    # The search algorithm depends on k, and brute force loses precision far from the origin.
    if estimate_distance_error(X) > 1e-8 * distances.mean() ** 2:
        return None
    weights = np.ones(distances.shape)
    if model.weights == "distance":
        # As in scikit-learn, neighbours at distance 0 take all the weight.
        weights = np.divide(distances[:, :1] > 0, distances, out=weights, where=distances > 0)

    def sum_weighted(values: Any) -> NDArray[Any]:
        return (weights * values).cumsum(axis=1).T[counts - 1]

    if not is_classifier(model):
        return sum_weighted(y[neighbors]) / sum_weighted(1)
    codes = model.classes_.searchsorted(y)[neighbors]
    votes = np.stack([sum_weighted(codes == code) for code in range(len(model.classes_))], axis=2)
    if method == "predict":
        return model.classes_[votes.argmax(axis=2)]
    return votes / votes.sum(axis=2, keepdims=True)


def _supports_weights(model: Any) -> bool:
    return model.weights in ("uniform", "distance", None)


SUBMODELS = [
    Submodel("k-nn", (t,), "n_neighbors", predict_neighbors, is_positive_integer, _supports_weights)
    for t in (KNeighborsClassifier, KNeighborsRegressor)
]
