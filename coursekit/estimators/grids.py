"""The presets' grids, as functions of the training data.

A list is tuned and a scalar is set. Each list starts with the simplest value, which wins a tie.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import RidgeCV

from .._typing import FloatArray
from .._validation import take_rows
from ..model_selection.data import ResamplingData
from .forest import ForestRegressor
from .preprocessing import TabularPreprocessor

type Grid = dict[str, Any]

# Unexplained fractions of the response's variance, below which the grids extend.
LOW_NOISE, VERY_LOW_NOISE = 0.16, 0.06
MAX_PILOT_ROWS = 1000


def make_ridge_grid(data: ResamplingData) -> Grid:
    return {"model__alpha": data.min_train_size * np.geomspace(1e3, 1e-8, 45)}


def make_lasso_grid(data: ResamplingData) -> Grid:
    """As in glmnet, the path ends earlier on a wide table, which small penalties interpolate."""
    decades = 6 if data.min_train_size > _encode_features(data.X).shape[1] else 4
    return {
        "model__alpha": _compute_target_scale(data) * np.logspace(0, -decades, 10 * decades + 1)
    }


def make_pcr_grid(data: ResamplingData) -> Grid:
    return {"pca__n_components": _list_component_counts(data)}


def make_pls_grid(data: ResamplingData) -> Grid:
    return {"model__n_components": _list_component_counts(data)}


def make_logistic_grid(data: ResamplingData) -> Grid:
    return {"model__alpha": np.geomspace(1000, 0.01, 6)}


def make_qda_grid(data: ResamplingData) -> Grid:
    return {"model__shrinkage": [0.9, 0.5, 0.2, 0.05, 0.01]}


def make_neighbors_grid(data: ResamplingData) -> Grid:
    counts = _round_counts(np.geomspace(1, 100, 21), data.min_train_size)
    return {"model__n_neighbors": counts[::-1]}


def make_tree_grid(data: ResamplingData) -> Grid:
    """The penalty is a fraction of the root's impurity, like rpart's cp."""
    fractions = np.geomspace(0.3, min(1e-3, 0.05 / data.min_train_size), 30)
    return {"model__ccp_alpha": _compute_target_scale(data) ** 2 * fractions}


def make_network_grid(data: ResamplingData) -> Grid:
    """The less noise, the smaller the best decay and the larger the best size."""
    noise = _estimate_noise(data)
    decays = [10.0, 3.0, 1.0, 0.3] if data.classes is not None else [10.0, 3.0, 1.0, 0.3, 0.1]
    return {
        "model__size": [2, 4, 8, 16] if noise < LOW_NOISE else [2, 4, 8],
        "model__decay": [*decays, 0.02, 0.003] if noise < VERY_LOW_NOISE else decays,
    }


def make_svm_grid(data: ResamplingData) -> Grid:
    # The solver's iterations grow as C times the number of rows.
    max_cost = 2e5 / data.min_train_size if _estimate_noise(data) < VERY_LOW_NOISE else 0
    costs = np.array([0.25, 1, 4, 16, *(cost for cost in (64, 256, 1024) if cost <= max_cost)])
    grid = {"model__gamma": np.array([0.25, 1]) / _encode_features(data.X).shape[1]}
    if data.classes is not None:
        return grid | {"model__C": costs}
    scale = _compute_target_scale(data)
    return grid | {
        "model__C": scale * costs,
        "model__epsilon": scale / 10,
        "model__tol": scale / 1e3,
    }


def make_forest_grid(data: ResamplingData) -> Grid:
    """Breiman's advice: the default number of candidate features, its half and its double."""
    feature_count = _encode_features(data.X).shape[1]
    default = feature_count / 3 if data.classes is None else np.sqrt(feature_count)
    sizes = [80, 40, 20, 10, 5]
    if data.classes is not None or _estimate_noise(data) < LOW_NOISE:
        sizes.append(2)
    return {
        "model__max_features": _round_counts(default * np.array([0.5, 1, 2]), feature_count),
        "model__min_samples_split": [s for s in sizes if s <= max(5, data.min_train_size / 4)],
    }


def make_boosting_grid(data: ResamplingData) -> Grid:
    """A high rate overfits a small noisy table, and a low one underfits any other."""
    rounds = [10, 20, 30, 50, 75, 100, 150, 200]
    rate = 0.1 if data.min_train_size > 1000 else 0.05
    if _estimate_noise(data) < LOW_NOISE:
        rounds, rate = [*rounds, 400], 0.2
    return {
        "model__max_iter": rounds,
        "model__learning_rate": rate,
        "model__max_depth": 6 if data.min_train_size > 5000 else 3,
        "model__min_samples_leaf": int(np.clip(data.min_train_size // 20, 2, 20)),
    }


def _estimate_noise(data: ResamplingData) -> float:
    """Return the fraction of variance that the better of two pilot fits leaves unexplained.

    It only decides how far a regression grid extends. Classification has the value 1.
    """
    if data.classes is not None or data.min_train_size < 10:
        return 1.0
    rng = np.random.default_rng(0)
    train, test = (rng.permutation(indices)[:MAX_PILOT_ROWS] for indices in data.splits[0])
    rows = np.append(train, test)
    X, y = (
        _encode_features(take_rows(data.X, rows)),
        (data.y[rows] - data.y.mean()) / _compute_target_scale(data),
    )
    ridge = RidgeCV(np.geomspace(1e-6, 1, 4)).fit(X, y)
    forest = ForestRegressor(10, max_features=0.5, random_state=0)
    errors = forest.fit(X[: len(train)], y[: len(train)]).predict(X[len(train) :]) - y[len(train) :]
    return min(-ridge.best_score_, np.mean(errors**2))


def _compute_target_scale(data: ResamplingData) -> float:
    """Return the response's standard deviation, or the square root of the Gini index."""
    if data.classes is None:
        return float(data.y.std()) or 1.0
    proportions = np.unique_counts(data.y).counts / len(data.y)
    return float(np.sqrt(1 - proportions @ proportions))


def _encode_features(X: Any) -> FloatArray:
    return TabularPreprocessor().fit_transform(X)


def _list_component_counts(data: ResamplingData) -> list[int]:
    """Return 1 to 20, or to the lowest rank of a training fold."""
    tables = (_encode_features(take_rows(data.X, train)) for train, _ in data.splits)
    rank = min(np.linalg.matrix_rank(X - X.mean(axis=0), rtol=1e-7) for X in tables)
    return _round_counts(np.arange(1, 21), int(rank))


def _round_counts(values: NDArray[Any], maximum: int) -> list[int]:
    return np.unique(np.round(values).clip(1, max(maximum, 1)).astype(int)).tolist()
