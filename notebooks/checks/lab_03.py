"""Checks for lab 03, bias or variance."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone, is_classifier
from sklearn.ensemble import (
    BaggingClassifier,
    BaggingRegressor,
    ExtraTreesRegressor,
    RandomForestRegressor,
)
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import GroupKFold, cross_validate, validation_curve
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils import resample

from coursekit.course.exercises import BehaviorExercise, Exercise, Function, require

from .probes import check_estimator, check_tuple, describe_result

type Array = NDArray[Any]


def compute_truth(X: Array) -> Array:
    # At this frequency, trees of depth 4 or less underfit, with or without bagging.
    return np.sin(6 * X[:, 0]) + np.cos(6 * X[:, 1])


def make_data(row_count: int, seed: int, noise_sd: float = 0.7) -> tuple[Array, Array]:
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (row_count, 2))
    return X, compute_truth(X) + rng.normal(0, noise_sd, row_count)


CURVE_SHAPE_HINT = (
    "Each curve needs one MSE for each of the `values`. The scores have one row for each value "
    "and one column for each fold: average over the folds."
)
SIGN_HINT = "An MSE cannot be negative. scikit-learn's scorer returns minus the MSE."
CURVE_ORDER_HINT = "The two curves are swapped. Return the training MSE first."
R2_HINT = "These values come from R², the default score of a regressor. Set `scoring`."
ROOT_HINT = "These are RMSEs. Return the MSE, which is what splits into bias² and variance."
FLAT_HINT = "Every value gives the same MSE. Set the hyperparameter `name` before each fit."
FOLDS_HINT = (
    "These are not the MSEs on `folds`. Fit on the first part of each pair, and validate on the "
    "second. Other folds put one mixture on both sides, and make the error too low."
)


def compute_curves(
    model: Any,
    name: str,
    values: list[Any],
    X: Array,
    y: Array,
    folds: Any,
    *,
    scoring: str = "neg_mean_squared_error",
    sign: int = -1,
    axis: int = 1,
) -> Array:
    scores = validation_curve(
        model, X, y, param_name=name, param_range=values, cv=folds, scoring=scoring
    )
    return sign * np.array([part.mean(axis=axis) for part in scores])


def verify_curve(compute_validation_curve: Function) -> str:
    cases: list[tuple[Any, str, list[Any]]] = [
        (KNeighborsRegressor(), "n_neighbors", [2, 5, 20]),
        (Ridge(), "alpha", [0.1, 30]),
    ]
    for seed, (model, name, values) in enumerate(cases):
        # Equal fold sizes make the pooled MSE equal to the mean of the folds' MSEs.
        groups = np.random.default_rng(seed).permutation(72) % 24
        X, y = (part[groups] for part in make_data(24, seed))
        X = X + 0.01 * make_data(72, seed=9)[0]
        arguments = (name, values, X, y, list(GroupKFold(4).split(X, y, groups)))
        expected = compute_curves(model, *arguments)
        result = compute_validation_curve(clone(model), *arguments)
        parts = check_tuple(
            list(result) if isinstance(result, np.ndarray) and result.ndim else result,
            "train_mse, validation_mse",
        )
        is_aligned = all(np.shape(part) == (len(values),) for part in parts)
        require(is_aligned, CURVE_SHAPE_HINT, describe_result(result))
        curves = np.array(parts, dtype=float)
        if np.allclose(curves, expected):
            continue
        r2 = compute_curves(model, *arguments, scoring="r2")
        rmse = compute_curves(model, *arguments, scoring="neg_root_mean_squared_error")
        require(not np.allclose(abs(curves), abs(r2)), R2_HINT)
        require((curves >= 0).all(), SIGN_HINT)
        require(not np.allclose(curves, expected[::-1]), CURVE_ORDER_HINT)
        require(not (np.allclose(curves, rmse) or np.allclose(curves**2, expected)), ROOT_HINT)
        require(np.ptp(curves, axis=1).any(), FLAT_HINT)
        require(False, FOLDS_HINT, describe_result(curves, expected))
    return "Both curves are MSEs on the given folds, for two different estimators."


def compute_curves_by_loop(
    model: Any, name: str, values: list[Any], X: Array, y: Array, folds: Any
) -> tuple[list[float], list[float]]:
    options = {"cv": folds, "scoring": "neg_mean_squared_error", "return_train_score": True}
    results = [
        cross_validate(model.set_params(**{name: value}), X, y, n_jobs=-1, **options)
        for value in values
    ]
    return (
        [-result["train_score"].mean() for result in results],
        [-result["test_score"].mean() for result in results],
    )


def compute_flat_curves(model: Any, name: str, values: list[Any], *data: Any) -> Array:
    return compute_curves(model, name, [5] * len(values), *data)


def compute_ungrouped_curves(model: Any, name: str, values: Any, X: Any, y: Any, folds: Any) -> Any:
    return compute_curves(model, name, values, X, y, len(folds))


INDICES_HINT = (
    "Return one 1-D array of row indices, each an integer from 0 to `len(groups) - 1`. "
    "`np.concatenate` joins a list of arrays."
)
PARTIAL_HINT = (
    "Your sample holds only some of the rows of a mixture. Draw mixtures, not rows, and take "
    "every row of each mixture that you draw."
)
REPLACEMENT_HINT = (
    "No mixture appears twice. Draw with replacement, and repeat the rows of a mixture each time "
    "that it is drawn. `np.isin` keeps them only once."
)
DRAW_COUNT_HINT = "Draw as many mixtures as there are distinct values in `groups`."
SAME_SAMPLE_HINT = "Different seeds give the same sample. Use the argument `seed`."
UNSEEDED_HINT = "The same `seed` gives two different samples. Pass `seed` to the random generator."
WEIGHTED_HINT = (
    "A mixture with many rows is drawn too often. Every mixture must have the same probability: "
    "draw from `np.unique(groups)`, not from `groups`."
)


def verify_sample(draw_bootstrap_rows: Function) -> str:
    for group_count in (40, 55):
        rng = np.random.default_rng(group_count)
        labels = 1000 + 3 * np.arange(group_count)
        # One large mixture exposes a draw that is weighted by the number of rows.
        sizes = [400, *rng.integers(2, 6, group_count - 1)]
        groups = rng.permutation(np.repeat(labels, sizes))
        samples = set()
        for seed in (0, 1):
            result = draw_bootstrap_rows(groups.copy(), seed)
            is_nested = isinstance(result, list | tuple) and any(map(np.ndim, result))
            require(not is_nested, INDICES_HINT)
            rows = np.asarray(result)
            is_valid = rows.ndim == 1 and rows.dtype.kind in "iu"
            is_valid = is_valid and bool(np.isin(rows, range(len(groups))).all())
            require(is_valid, INDICES_HINT, describe_result(rows))
            counts = pd.Series(np.bincount(rows, minlength=len(groups))).groupby(groups)
            require((counts.nunique() == 1).all(), PARTIAL_HINT)
            require(counts.first().max() > 1, REPLACEMENT_HINT)
            draw_count = counts.first().sum()
            detail = f"{draw_count} mixtures drawn from {group_count}"
            require(draw_count == group_count, DRAW_COUNT_HINT, detail)
            require(counts.first().max() < 15, WEIGHTED_HINT)
            repeated_rows = draw_bootstrap_rows(groups.copy(), seed)
            require(np.array_equal(np.sort(rows), np.sort(repeated_rows)), UNSEEDED_HINT)
            samples.add(tuple(counts.first()))
        require(len(samples) == 2, SAME_SAMPLE_HINT)
    return "It draws whole mixtures, with replacement, and each seed gives another sample."


def draw_labels(groups: Array, seed: int | None, size: int | None = None) -> Array:
    return resample(np.unique(groups), n_samples=size, random_state=seed)


def list_rows(groups: Array, labels: Array) -> list[int]:
    return [int(row) for label in labels for row in np.flatnonzero(groups == label)]


def draw_rows_with_pandas(groups: Array, seed: int) -> pd.Series:
    rows = pd.Series(range(len(groups)), index=groups)
    return rows.loc[pd.Series(rows.index.unique()).sample(frac=1, replace=True, random_state=seed)]


REFIT_SHAPE_HINT = "Return one row for each sample, and one column for each row of `X_test`."
IDENTICAL_HINT = (
    "All the rows are identical. Fit each model on its own sample. If you keep the fitted models "
    "in a list, `clone` each one: `fit` returns the same object every time."
)
PAIRING_HINT = (
    "These are not the predictions of `model` fitted on each sample. Select the same `rows` of "
    "`X` and of `y`, with their repeats, and predict `X_test`."
)


def predict_samples(model: Any, X: Array, y: Array, samples: Any, X_test: Array) -> Array:
    return np.array([clone(model).fit(X[rows], y[rows]).predict(X_test) for rows in samples])


def verify_refits(predict_refits: Function) -> str:
    for seed, model in enumerate([LinearRegression(), KNeighborsRegressor(3)]):
        samples = list(np.random.default_rng(seed).integers(30, size=(4, 30)))
        arguments = (*make_data(30, seed), samples, make_data(7, seed=5)[0])
        expected = predict_samples(model, *arguments)
        result = np.asarray(predict_refits(clone(model), *arguments))
        detail = f"returned shape {result.shape}, expected {expected.shape}"
        require(result.shape == expected.shape, REFIT_SHAPE_HINT, detail)
        require(np.ptp(result, axis=0).any(), IDENTICAL_HINT)
        require(np.allclose(result, expected), PAIRING_HINT)
    return "Each row holds the test predictions of a model fitted on its own sample."


def predict_without_clone(model: Any, X: Array, y: Array, samples: Any, X_test: Array) -> Any:
    fits = [model.fit(X[rows], y[rows]) for rows in samples]
    return [fit.predict(X_test) for fit in fits]


def predict_without_repeats(model: Any, X: Array, y: Array, samples: Any, X_test: Array) -> Any:
    return predict_samples(model, X, y, map(np.unique, samples), X_test)


def predict_without_storing(model: Any, X: Array, y: Array, samples: Any, X_test: Array) -> Any:
    return [model.fit(X[rows], y[rows]).predict(X_test) for rows in samples]


def decompose_mse(predictions: Array, y_test: Array) -> tuple[float, float]:
    return predictions.var(axis=0).mean(), np.mean((predictions.mean(axis=0) - y_test) ** 2)


def decompose_per_observation(predictions: Array, y_test: Array) -> tuple[Array, Array]:
    return predictions.var(axis=0), (predictions.mean(axis=0) - y_test) ** 2


def decompose_with_total_mse(predictions: Array, y_test: Array) -> tuple[float, float]:
    return predictions.var(axis=0).mean(), np.mean((predictions - y_test) ** 2)


def decompose_with_mean_residual(predictions: Array, y_test: Array) -> tuple[float, float]:
    return predictions.var(axis=0).mean(), np.mean(predictions - y_test) ** 2


def replace_variance(compute_variance: Callable[[Array], float]) -> Function:
    return lambda predictions, y: (compute_variance(predictions), decompose_mse(predictions, y)[1])


MAX_BIAS2 = 0.17
CLASSIFIER_HINT = "The strength is a quantity, so you need a regressor, not a classifier."
FITTED_HINT = "Return the regressor unfitted: do not call `fit` in `make_stable_model`."
BIAS_HINT = (
    "Your model underfits: its average prediction is far from the true function. Averaging does "
    "not remove bias, so average deep trees."
)
VARIANCE_HINT = (
    "Your model varies too much from one training set to another. Average at least 20 trees, "
    "each fitted on its own bootstrap sample."
)


def measure_parts(model: Any, seed: int) -> tuple[float, float]:
    """Return unbiased estimates of the variance and bias², from three independent training sets."""
    X_test = make_data(500, seed)[0]
    fits = [clone(model).fit(*make_data(300, seed + offset)) for offset in (1, 2, 3)]
    predictions = np.array([fit.predict(X_test) for fit in fits])
    variance = predictions.var(axis=0, ddof=1).mean()
    return variance, decompose_mse(predictions, compute_truth(X_test))[1] - variance / len(fits)


def verify_remedy(make_stable_model: Function) -> str:
    model = check_estimator(make_stable_model())
    require(not is_classifier(model), CLASSIFIER_HINT)
    require(not hasattr(model, "n_features_in_"), FITTED_HINT)
    variance, bias2 = measure_parts(model, seed=0)
    tree_variance, tree_bias2 = measure_parts(DecisionTreeRegressor(random_state=0), seed=0)
    detail = (
        f"your model  variance {variance:.2f}, bias² {bias2:.2f}\n"
        f"full tree   variance {tree_variance:.2f}, bias² {tree_bias2:.2f}\n"
        f"limits      variance {tree_variance / 2:.2f}, bias² {MAX_BIAS2:.2f}"
    )
    require(bias2 < MAX_BIAS2, BIAS_HINT, detail)
    require(variance < tree_variance / 2, VARIANCE_HINT, detail)
    return f"Its variance is {variance / tree_variance:.0%} of a full tree's, with little bias."


QUESTIONS = [
    BehaviorExercise(
        id="lab03-validation-curve",
        function="compute_validation_curve",
        verify=verify_curve,
        mistakes={
            CURVE_SHAPE_HINT: partial(compute_curves, axis=0),
            R2_HINT: partial(compute_curves, scoring="r2"),
            SIGN_HINT: partial(compute_curves, sign=1),
            CURVE_ORDER_HINT: lambda *arguments: compute_curves(*arguments)[::-1],
            ROOT_HINT: partial(compute_curves, scoring="neg_root_mean_squared_error"),
            FLAT_HINT: compute_flat_curves,
            FOLDS_HINT: compute_ungrouped_curves,
        },
        alternatives=[compute_curves, compute_curves_by_loop],
    ),
    BehaviorExercise(
        id="lab03-bootstrap",
        function="draw_bootstrap_rows",
        verify=verify_sample,
        mistakes={
            INDICES_HINT: draw_labels,
            PARTIAL_HINT: lambda groups, seed: resample(np.arange(len(groups)), random_state=seed),
            REPLACEMENT_HINT: lambda groups, seed: np.flatnonzero(
                np.isin(groups, draw_labels(groups, seed))
            ),
            DRAW_COUNT_HINT: lambda groups, seed: list_rows(
                groups, draw_labels(groups, seed, size=len(groups))
            ),
            SAME_SAMPLE_HINT: lambda groups, seed: list_rows(groups, draw_labels(groups, 0)),
            UNSEEDED_HINT: lambda groups, seed: list_rows(groups, draw_labels(groups, None)),
            WEIGHTED_HINT: lambda groups, seed: list_rows(
                groups, resample(groups, n_samples=len(set(groups)), random_state=seed)
            ),
        },
        alternatives=[
            draw_rows_with_pandas,
            lambda groups, seed: list_rows(groups, draw_labels(groups, seed)),
        ],
    ),
    BehaviorExercise(
        id="lab03-refits",
        function="predict_refits",
        verify=verify_refits,
        mistakes={
            REFIT_SHAPE_HINT: lambda *arguments: predict_samples(*arguments).T,
            IDENTICAL_HINT: predict_without_clone,
            PAIRING_HINT: predict_without_repeats,
        },
        alternatives=[
            lambda *arguments: pd.DataFrame(predict_samples(*arguments)),
            predict_without_storing,
        ],
    ),
    Exercise(
        id="lab03-decomposition",
        function="decompose_mse",
        cases=[
            (np.array([[30.0, 41, 18], [34, 47, 20]]), np.array([35.0, 40, 19])),
            (np.array([[10.0, 50], [14, 44], [21, 53]]), np.array([12.0, 58])),
            (np.array([[25.0, 60, 8, 33], [25, 52, 12, 39]]), np.array([20.0, 61, 9, 30])),
        ],
        expected=decompose_mse,
        mistakes={
            "The two parts are swapped. Return the variance first.": lambda *case: decompose_mse(
                *case
            )[::-1],
            "You return one value for each test observation. Average each part.": (
                decompose_per_observation
            ),
            "This is the variance between test observations. You need the variance between "
            "models, inside each column.": replace_variance(lambda rows: rows.var(axis=1).mean()),
            "This is the variance of the whole array, which includes the real differences "
            "between mixtures. Compute it for each column, then average.": replace_variance(np.var),
            "This is a standard deviation. The parts of the MSE are variances.": replace_variance(
                lambda rows: rows.std(axis=0).mean()
            ),
            "Divide by the number of models, not by one less, so that the two parts add up to "
            "the MSE exactly.": replace_variance(lambda rows: rows.var(axis=0, ddof=1).mean()),
            "Your second value is the whole MSE, which includes the variance. Average the "
            "predictions first, then square the residuals.": decompose_with_total_mse,
            "You averaged the residuals before squaring, so positive and negative ones cancel. "
            "Square the residual of each test observation, then average.": (
                decompose_with_mean_residual
            ),
        },
    ),
    BehaviorExercise(
        id="lab03-remedy",
        function="make_stable_model",
        verify=verify_remedy,
        mistakes={
            CLASSIFIER_HINT: BaggingClassifier,
            FITTED_HINT: lambda: BaggingRegressor().fit(*make_data(30, seed=0)),
            BIAS_HINT: lambda: BaggingRegressor(DecisionTreeRegressor(max_depth=3)),
            VARIANCE_HINT: lambda: BaggingRegressor(bootstrap=False),
        },
        alternatives=[
            partial(RandomForestRegressor, 20, max_features="sqrt", min_samples_leaf=3, n_jobs=-1),
            partial(ExtraTreesRegressor, 20),
        ],
    ),
]
