"""Checks for lab 11, five flawed studies."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree
from sklearn.base import clone
from sklearn.dummy import DummyRegressor
from sklearn.feature_selection import SelectKBest, f_regression, r_regression
from sklearn.linear_model import LinearRegression
from sklearn.metrics import root_mean_squared_error as compute_rmse
from sklearn.model_selection import (
    GroupKFold,
    GroupShuffleSplit,
    KFold,
    TimeSeriesSplit,
    cross_val_predict,
    cross_val_score,
)
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler, scale

from coursekit.course.exercises import BehaviorExercise, Function, require

from .probes import FitRecord, RecordingRegressor, check_number, describe_result, record_fits

type Array = NDArray[Any]

SIGN_HINT = "An RMSE is positive. Scorers named `neg_...` return the RMSE multiplied by -1."
FOLDS_HINT = "Cross-validate the `model` that you receive, with at least three folds."
OVERLAP_HINT = "The model predicts observations that it was fitted on. Hold them out."
RMSE_HINT = "This is not the RMSE of the held-out predictions. Check `scoring`: the default is R²."
SQUARE_HINT = "This is the MSE. Return its square root."
FEATURES_HINT = "Pass the features to `model` unchanged."


def make_data(row_count: int, seed: int, feature_count: int = 2) -> tuple[Array, Array]:
    """Only the last feature is informative. The noise has a standard deviation of 5."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(row_count, feature_count))
    return X, 20 * X[:, -1] + rng.normal(0, 5, row_count)


def run_study(evaluate: Function, *arguments: Any) -> tuple[float, list[FitRecord]]:
    """Return the result of `evaluate` for a linear model, and the fits that made predictions."""
    with record_fits() as records:
        result = check_number(evaluate(RecordingRegressor(LinearRegression()), *arguments))
    fits = [fit for fit in records if fit.predicted]
    require(len(fits) >= 3, FOLDS_HINT)
    return result, fits


def find_rows(subset: Array, X: Array, hint: str = FEATURES_HINT) -> Array:
    require(subset.shape[1] == X.shape[1], hint)
    _, rows = KDTree(X).query(subset)
    require(np.allclose(subset, X[rows]), hint)
    return rows


def find_splits(fits: list[FitRecord], X: Array) -> list[tuple[Array, Array]]:
    splits = []
    for fit in fits:
        train, predicted = find_rows(fit.X, X), find_rows(np.vstack(fit.predicted), X)
        splits.append((train, np.setdiff1d(predicted, train)))
    require(all(test.size for _, test in splits), OVERLAP_HINT)
    return splits


def compute_residuals(X: Array, y: Array, train: Array, test: Array) -> Array:
    return y[test] - LinearRegression().fit(X[train], y[train]).predict(X[test])


def check_rmse(result: float, residuals: list[Array]) -> None:
    """Accept the mean of the folds' RMSEs, the root of their mean MSE, or the pooled RMSE."""
    mse = np.array([np.mean(fold**2) for fold in residuals])
    pooled_mse = np.mean(np.concatenate(residuals) ** 2)
    expected = [np.sqrt(mse).mean(), np.sqrt(mse.mean()), np.sqrt(pooled_mse)]
    require(not np.isclose(-result, expected).any(), SIGN_HINT)
    require(not np.isclose(result, np.square(expected)).any(), SQUARE_HINT)
    is_close = np.isclose(result, expected, rtol=0.01).any()
    require(is_close, RMSE_HINT, describe_result(result, expected[0]))


def cross_validate_rmse(model: Any, X: Array, y: Array, cv: Any = 5, groups: Any = None) -> float:
    scoring = "neg_root_mean_squared_error"
    return -cross_val_score(model, X, y, cv=cv, groups=groups, scoring=scoring).mean()


def pool_rmse(model: Any, X: Array, y: Array, cv: Any = 10, groups: Any = None) -> float:
    return compute_rmse(y, cross_val_predict(model, X, y, cv=cv, groups=groups))


COUNT_HINT = "The model must receive exactly `k` features."
HELD_OUT_HINT = "Transform the held-out fold with the steps that were fitted on the training set."
SELECTION_HINT = (
    "The features were selected with the held-out targets: every fold has the same ones, even "
    "on pure noise. Repeat the selection on each training set."
)
SIGNAL_HINT = (
    "The feature most correlated with the target was not selected. Pass `f_regression` to "
    "`SelectKBest`: its default score, `f_classif`, treats each value of the target as a class."
)
ABSOLUTE_HINT = (
    "A feature with a strong negative correlation was not selected. Rank the features by the "
    "absolute value of the correlation, as `f_regression` does."
)


def find_selection(fit: FitRecord, X: Array, y: Array) -> tuple[Array, Array]:
    """Return the indices of the rows and of the features of `X` that `fit` received."""
    rows = find_rows(fit.y.reshape(-1, 1), y[:, None], "Pass the target to `model` unchanged.")
    # Correlation identifies each feature, even after scaling.
    return rows, (scale(fit.X).T @ scale(X[rows])).argmax(axis=1)


def verify_markers(evaluate_markers: Function) -> str:
    X, _ = make_data(60, seed=0, feature_count=500)
    _, y = make_data(60, seed=1)
    _, fits = run_study(evaluate_markers, X, y, 12)
    require(all(fit.X.shape[1] == 12 for fit in fits), COUNT_HINT)
    require(all(len(fit.y) < len(y) for fit in fits), OVERLAP_HINT)
    selections = {frozenset(find_selection(fit, X, y)[1]) for fit in fits}
    for sign, hint in [(1, SIGNAL_HINT), (-1, ABSOLUTE_HINT)]:
        X, y = make_data(200, seed=2, feature_count=30)
        # The informative feature moves to index 14: with NaN scores, SelectKBest keeps the last.
        X = sign * np.roll(X, 15, axis=1)
        result, fits = run_study(evaluate_markers, X, y, 2)
        residuals = []
        for fit in fits:
            train, features = find_selection(fit, X, y)
            require(14 in features, hint)
            selected = X[:, features]
            unscaling = LinearRegression().fit(fit.X, selected[train])
            predicted = unscaling.predict(np.vstack(fit.predicted))
            test = np.setdiff1d(find_rows(predicted, selected, HELD_OUT_HINT), train)
            require(test.size > 0, OVERLAP_HINT)
            residuals.append(compute_residuals(selected, y, train, test))
        require(len(selections) > 1, SELECTION_HINT)
        check_rmse(result, residuals)
    return "The flaw was feature selection before the split. You select inside each fold."


def make_selection(model: Any, k: int, score: Function = f_regression) -> Any:
    return make_pipeline(SelectKBest(score, k=k), model)


def evaluate_selection_mae(model: Any, X: Array, y: Array, k: int) -> float:
    return np.abs(y - cross_val_predict(make_selection(model, k), X, y)).mean()


SPLITTER_HINT = "Use the folds of the argument `cv`."
UNSCALED_HINT = "The model receives unscaled features. Keep the standardisation."
SCALER_HINT = "The scaler was fitted on held-out observations. Fit it on each training set only."
TRANSFORM_HINT = "Transform the held-out fold with the scaler that was fitted on the training set."


def verify_clinical(evaluate_clinical: Function) -> str:
    for seed in (0, 1):
        X, y = make_data(60, seed)
        X = X * [1, 100] + 50
        cv = KFold(4 + seed, shuffle=True, random_state=seed)
        result, fits = run_study(evaluate_clinical, X.copy(), y, cv)
        splits = list(cv.split(X))
        require(len(fits) == len(splits), SPLITTER_HINT)
        scales = []
        for fit, (train, test) in zip(fits, splits, strict=True):
            require(np.array_equal(fit.y, y[train]), SPLITTER_HINT)
            require(np.ptp(np.log10(fit.X.std(axis=0))) < 1, UNSCALED_HINT)
            scaling = LinearRegression().fit(X[train], fit.X)
            find_rows(scaling.predict(X[test]), np.vstack(fit.predicted), TRANSFORM_HINT)
            scales.append(scaling.coef_)
        require(not np.allclose(scales, scales[0]), SCALER_HINT)
        check_rmse(result, [compute_residuals(X, y, train, test) for train, test in splits])
    return "The flaw was scaling before the split. Your scaler learns from each training set."


def scale_separately(model: Any, X: Array, y: Array, cv: Any) -> float:
    fits = [(clone(model).fit(scale(X[train]), y[train]), test) for train, test in cv.split(X)]
    return float(
        np.mean([compute_rmse(y[test], fit.predict(scale(X[test]))) for fit, test in fits])
    )


GROUPS_HINT = "A mixture is on both sides of a fold. Hold out all of its observations together."


def verify_concrete(evaluate_concrete: Function) -> str:
    for seed in (0, 1):
        X, y = make_data(96, seed)
        mixtures = np.random.default_rng(seed).permutation(96) % 24
        result, fits = run_study(evaluate_concrete, X, y, mixtures)
        splits = find_splits(fits, X)
        for train, test in splits:
            require(not np.isin(mixtures[test], mixtures[train]).any(), GROUPS_HINT)
        check_rmse(result, [compute_residuals(X, y, train, test) for train, test in splits])
    return "The flaw was mixtures on both sides of a fold. Each of your held-out mixtures is new."


SHUFFLE_HINT = (
    "The held-out weeks lie between training weeks. That is interpolation, not a forecast."
)
FUTURE_HINT = (
    "The folds are blocks, but the model still trains on later weeks. Train on the past only."
)


def verify_forecast(evaluate_forecast: Function) -> str:
    for seed in (0, 1):
        # As many weeks and the same years as the study, so that any splitter valid there runs.
        X, y = make_data(44 * 52, seed)
        X[:, 0] = 1958 + np.arange(len(X)) // 52
        result, fits = run_study(evaluate_forecast, X, y)
        splits = find_splits(fits, X)
        for train, test in splits:
            require(not ((test.min() < train) & (train < test.max())).any(), SHUFFLE_HINT)
            require(train.max() < test.min(), FUTURE_HINT)
        check_rmse(result, [compute_residuals(X, y, train, test) for train, test in splits])
    return "The flaw was training on the future. Your model predicts only later observations."


def compute_forecast_mse(model: Any, X: Array, y: Array) -> float:
    return cross_validate_rmse(model, X, y, TimeSeriesSplit()) ** 2


TEST_HINT = "The test set chose the model. Choose by cross-validation on the training set."
TRAINING_HINT = "The training error chose the model, so it overfits. Use held-out training rows."
WORST_HINT = "You chose the candidate with the highest validation error. Check the score's sign."
REFIT_HINT = (
    "Fit the best candidate on the whole training set, and return its RMSE on the test set."
)


def verify_trees(evaluate_best: Function) -> str:
    for seed in (0, 1):
        (X_train, y_train), (X_test, y_test) = make_data(800, seed), make_data(40, seed + 2)
        # The relation is reversed in the test set, so the two sets prefer different candidates.
        y_test = -y_test
        models = {
            TEST_HINT: DummyRegressor(),
            REFIT_HINT: LinearRegression(),
            TRAINING_HINT: KNeighborsRegressor(1),
            WORST_HINT: DummyRegressor(strategy="constant", constant=500),
        }
        candidates = [clone(model) for model in models.values()][:: (-1) ** seed]
        result = check_number(evaluate_best(candidates, X_train, X_test, y_train, y_test))
        errors = {
            hint: compute_rmse(y_test, model.fit(X_train, y_train).predict(X_test))
            for hint, model in models.items()
        }
        expected = errors.pop(REFIT_HINT)
        for hint, error in errors.items():
            require(not np.isclose(result, error), hint)
        require(np.isclose(result, expected), REFIT_HINT, describe_result(result, expected))
    return "The flaw was tuning on the test set. Your choice depends on the training set only."


def make_choice(compute_error: Callable[..., float]) -> Function:
    def evaluate(candidates: list[Any], X: Array, X_test: Array, y: Array, y_test: Array) -> float:
        best = min(candidates, key=lambda model: compute_error(model, X, y))
        return compute_rmse(y_test, best.fit(X, y).predict(X_test))

    return evaluate


QUESTIONS = [
    BehaviorExercise(
        id="lab11-markers",
        function="evaluate_markers",
        verify=verify_markers,
        mistakes={
            SELECTION_HINT: lambda model, X, y, k: pool_rmse(
                model, SelectKBest(f_regression, k=k).fit_transform(X, y), y
            ),
            COUNT_HINT: lambda model, X, y, k: pool_rmse(model, X, y),
            SIGNAL_HINT: lambda model, X, y, k: pool_rmse(model, X[:, -k:], y),
            ABSOLUTE_HINT: lambda model, X, y, k: pool_rmse(
                make_selection(model, k, r_regression), X, y
            ),
            RMSE_HINT: evaluate_selection_mae,
            SIGN_HINT: lambda model, X, y, k: -pool_rmse(make_selection(model, k), X, y),
        },
        alternatives=[
            lambda model, X, y, k: pool_rmse(
                make_selection(model, k), X, y, KFold(3, shuffle=True)
            ),
            lambda model, X, y, k: pool_rmse(
                make_pipeline(StandardScaler(), make_selection(model, k)), X, y
            ),
        ],
    ),
    BehaviorExercise(
        id="lab11-clinical",
        function="evaluate_clinical",
        verify=verify_clinical,
        mistakes={
            SCALER_HINT: lambda model, X, y, cv: pool_rmse(model, scale(X), y, cv),
            UNSCALED_HINT: pool_rmse,
            TRANSFORM_HINT: scale_separately,
            SPLITTER_HINT: lambda model, X, y, cv: pool_rmse(model, X, y),
        },
        alternatives=[
            lambda model, X, y, cv: pool_rmse(make_pipeline(StandardScaler(), model), X, y, cv),
            lambda model, X, y, cv: cross_validate_rmse(
                make_pipeline(MinMaxScaler(), model), X, y, cv
            ),
        ],
    ),
    BehaviorExercise(
        id="lab11-concrete",
        function="evaluate_concrete",
        verify=verify_concrete,
        mistakes={
            GROUPS_HINT: lambda model, X, y, groups: pool_rmse(model, X, y),
            FOLDS_HINT: lambda model, X, y, groups: pool_rmse(model, X, y, GroupKFold(2), groups),
            SIGN_HINT: lambda model, X, y, groups: -pool_rmse(model, X, y, GroupKFold(), groups),
            RMSE_HINT: lambda model, X, y, groups: cross_val_score(
                model, X, y, groups=groups, cv=GroupKFold()
            ).mean(),
        },
        alternatives=[
            lambda model, X, y, groups: pool_rmse(model, X, y, GroupKFold(10), groups),
            lambda model, X, y, groups: cross_validate_rmse(
                model, X, y, GroupShuffleSplit(), groups
            ),
        ],
    ),
    BehaviorExercise(
        id="lab11-forecast",
        function="evaluate_forecast",
        verify=verify_forecast,
        mistakes={
            SHUFFLE_HINT: partial(pool_rmse, cv=KFold(shuffle=True)),
            FUTURE_HINT: pool_rmse,
            SQUARE_HINT: compute_forecast_mse,
        },
        alternatives=[
            partial(cross_validate_rmse, cv=TimeSeriesSplit(3, gap=4)),
            partial(cross_validate_rmse, cv=TimeSeriesSplit(20, test_size=52, max_train_size=200)),
        ],
    ),
    BehaviorExercise(
        id="lab11-trees",
        function="evaluate_best",
        verify=verify_trees,
        mistakes={
            TEST_HINT: lambda models, X, X_test, y, y_test: min(
                compute_rmse(y_test, model.fit(X, y).predict(X_test)) for model in models
            ),
            TRAINING_HINT: make_choice(lambda model, X, y: -model.fit(X, y).score(X, y)),
            WORST_HINT: make_choice(lambda model, X, y: -pool_rmse(model, X, y)),
            REFIT_HINT: lambda models, X, _, y, __: min(pool_rmse(model, X, y) for model in models),
        },
        alternatives=[
            make_choice(pool_rmse),
            make_choice(partial(cross_validate_rmse, cv=KFold(3, shuffle=True))),
        ],
    ),
]
