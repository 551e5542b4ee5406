"""Checks for lab 00, a first model."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mean_absolute_error, mean_squared_error, r2_score
from sklearn.metrics import root_mean_squared_error as compute_rmse
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from coursekit.course.exercises import BehaviorExercise, Function, require

from .probes import (
    NOT_ESTIMATOR_HINT,
    NOT_FITTED_HINT,
    RecordingRegressor,
    check_estimator,
    check_fitted,
    check_number,
    check_tuple,
    describe_result,
    is_unit_invariant,
    record_fits,
)


def make_data(row_count: int, seed: int, *, signal: float = 1) -> tuple[pd.DataFrame, pd.Series]:
    """Only the first feature is informative. Every value is distinct, so it identifies its row."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(-1, 1, (row_count, 2)), columns=["dose", "age"])
    return X, (signal * np.sin(3 * X["dose"]) + rng.exponential(0.2, row_count)).rename("target")


ORDER_HINT = "The parts are in the wrong order. Return `X_train, X_test, y_train, y_test`."
OVERLAP_HINT = "Each patient must be in exactly one of the two sets."
SIZE_HINT = "Put about a quarter of the patients in the test set, and the rest in training."
PAIRING_HINT = "The targets no longer match their features. Split `X` and `y` in one call."
SHUFFLE_HINT = "You split without shuffling. If the rows are sorted, the test set is not typical."
SEED_HINT = "Two calls give two different splits. Fix `random_state`, so that others can repeat it."


def verify_split(split_data: Function) -> str:
    for row_count in (200, 120):
        X, y = make_data(row_count, seed=row_count)
        parts = check_tuple(split_data(X.copy(), y.copy()), "X_train, X_test, y_train, y_test")
        require([np.ndim(part) for part in parts] == [2, 2, 1, 1], ORDER_HINT)
        doses = pd.Index(X["dose"])
        train, test = (doses.get_indexer(np.asarray(part)[:, 0]) for part in parts[:2])
        require(sorted([*train, *test]) == list(range(row_count)), OVERLAP_HINT)
        share = len(test) / row_count
        require(0.19 <= share <= 0.34, SIZE_HINT, f"share in the test set: {share:.2f}")
        require(np.array_equal(np.concatenate(parts[2:]), y.iloc[[*train, *test]]), PAIRING_HINT)
        require(np.ptp(test) >= len(test), SHUFFLE_HINT)
        require(np.array_equal(split_data(X.copy(), y.copy())[1], parts[1]), SEED_HINT)
    return "The two sets are disjoint, shuffled and reproducible, and each target keeps its row."


def split_with_pandas(X: pd.DataFrame, y: pd.Series) -> tuple[Any, ...]:
    is_test = X.index.isin(X.sample(frac=0.25, random_state=7).index)
    return X[~is_test], X[is_test], y[~is_test], y[is_test]


split_with_seed = partial(train_test_split, random_state=0)

FEATURES_HINT = "Your predictions change from patient to patient. A baseline ignores the features."
MEDIAN_HINT = "This is the median. For the squared error, the best constant is the mean."
MEAN_HINT = "Predict the mean of the training targets that the function receives."


def verify_baseline(fit_baseline: Function) -> str:
    for seed in (0, 1):
        X, y = make_data(40, seed)
        predicted = check_fitted(fit_baseline(X, y)).predict(make_data(10, seed=2)[0])
        require(np.ptp(predicted) < 1e-9, FEATURES_HINT)
        require(not np.isclose(predicted[0], y.median()), MEDIAN_HINT)
        require(
            np.isclose(predicted[0], y.mean()), MEAN_HINT, describe_result(predicted[0], y.mean())
        )
    return "It predicts the training mean for every patient."


CLASSIFIER_HINT = "The target is a quantity, so you need a regressor, not a classifier."
SCALING_HINT = (
    "The predictions change when one feature changes its units. Scale each feature in the "
    "pipeline, before the distances are computed. (`Normalizer` scales rows, not features.)"
)
K_HINT = "The model does not average `k` neighbours. Pass `k` as `n_neighbors`."


def verify_pipeline(make_knn: Function) -> str:
    X, y = make_data(30, seed=0)
    model = check_estimator(make_knn(3))
    require(not hasattr(model, "predict_proba"), CLASSIFIER_HINT)
    require(is_unit_invariant(model, X, y), SCALING_HINT)
    for k in (1, 4, 11):
        # With one column of the identity as the target, a prediction is one neighbour's weight.
        weights = clone(make_knn(k)).fit(X, np.eye(len(X))).predict(make_data(5, seed=1)[0])
        require((np.count_nonzero(weights, axis=1) == k).all(), K_HINT)
    return "It averages k neighbours, and does not depend on the units of the features."


LEAK_HINT = "The model was fitted on test patients. Fit it on the training set only."
TRAINING_ERROR_HINT = "This is the error on the training set. Predict the test set."
SQUARE_HINT = "This is the MSE. Its square root has the units of the target."
R2_HINT = "This is R², which is what a regressor's `score` method returns. Compute the RMSE."
MAE_HINT = "This is the mean absolute error. The RMSE squares the residuals first."
RMSE_HINT = "This is not the RMSE of the model's predictions for the test set."


def verify_evaluation(compute_test_rmse: Function) -> str:
    for seed in (0, 1):
        X_train, X_test, y_train, y_test = split_with_seed(*make_data(60, seed))
        with record_fits() as fits:
            model = RecordingRegressor(LinearRegression())
            result = check_number(compute_test_rmse(model, X_train, X_test, y_train, y_test))
        require(not any(np.isin(fit.y, y_test).any() for fit in fits), LEAK_HINT)
        reference = LinearRegression().fit(X_train, y_train)
        predicted = reference.predict(X_test)
        expected = compute_rmse(y_test, predicted)
        for hint, value in {
            TRAINING_ERROR_HINT: compute_rmse(y_train, reference.predict(X_train)),
            SQUARE_HINT: expected**2,
            R2_HINT: r2_score(y_test, predicted),
            MAE_HINT: mean_absolute_error(y_test, predicted),
        }.items():
            require(not np.isclose(result, value), hint)
        require(np.isclose(result, expected), RMSE_HINT, describe_result(result, expected))
    return "The model learns from the training set, and is measured on the test set."


def make_evaluation(
    measure: Callable[..., float], fit_index: int = 0, test_index: int = 1
) -> Function:
    """The indices select the training set (0) or the test set (1)."""

    def evaluate(model: Any, *parts: Any) -> float:
        model.fit(parts[fit_index], parts[2 + fit_index])
        return measure(parts[2 + test_index], model.predict(parts[test_index]))

    return evaluate


INDEX_HINT = "Return one of the `candidates` itself, not its index or its error."
MEMORY_HINT = (
    "On pure noise you chose k = 1, which only memorises. Measure each k on patients that it was "
    "not fitted on, and keep the lowest error."
)
WORST_HINT = "You chose the k with the highest validation error. A lower RMSE is better."
DATA_HINT = "On a strong, smooth signal you chose the largest k, which underfits."
UNITS_HINT = (
    "Your choice of k changes when one feature changes its units. Evaluate each k with the "
    "pipeline of step 3, which scales the features."
)


def verify_choice(choose_k: Function) -> str:
    on_noise = check_number(choose_k(*make_data(600, seed=0, signal=0), [1, 150]))
    on_signal = check_number(choose_k(*make_data(600, seed=1, signal=5), [200, 4, 100]))
    require(on_noise in (1, 150) and on_signal in (200, 4, 100), INDEX_HINT)
    require(on_noise == 150 or on_signal == 4, WORST_HINT)
    require(on_noise == 150, MEMORY_HINT)
    require(on_signal == 4, DATA_HINT)
    # Without scaling, the uninformative feature decides the distances, so k = 150 has less error.
    X, y = make_data(600, seed=1, signal=5)
    require(check_number(choose_k(X.assign(age=1e6 * X["age"]), y, [150, 1])) == 1, UNITS_HINT)
    return "It chooses a large k on pure noise, and a small one on a strong signal."


def make_scaled_knn(k: int) -> Pipeline:
    return make_pipeline(StandardScaler(), KNeighborsRegressor(k))


def make_choice(
    select: Callable[..., Any], *, is_held_out: bool = True, make_model: Function = make_scaled_knn
) -> Function:
    def choose(X: pd.DataFrame, y: pd.Series, candidates: list[int]) -> Any:
        parts = train_test_split(X, y) if is_held_out else (X, X, y, y)
        errors = [make_evaluation(compute_rmse)(make_model(k), *parts) for k in candidates]
        return select(candidates, np.array(errors))

    return choose


def choose_by_grid_search(X: pd.DataFrame, y: pd.Series, candidates: list[int]) -> int:
    name = "kneighborsregressor__n_neighbors"
    return (
        GridSearchCV(make_scaled_knn(1), {name: candidates}, n_jobs=-1).fit(X, y).best_params_[name]
    )


QUESTIONS = [
    BehaviorExercise(
        id="lab00-split",
        function="split_data",
        verify=verify_split,
        mistakes={
            ORDER_HINT: lambda X, y: [split_with_seed(X, y)[index] for index in (0, 2, 1, 3)],
            OVERLAP_HINT: lambda X, y: (X, X.iloc[::4], y, y.iloc[::4]),
            SIZE_HINT: partial(split_with_seed, test_size=0.75),
            PAIRING_HINT: lambda X, y: (*split_with_seed(X), *train_test_split(y, random_state=1)),
            SHUFFLE_HINT: partial(train_test_split, shuffle=False),
            SEED_HINT: train_test_split,
        },
        alternatives=[split_with_pandas, partial(train_test_split, test_size=0.2, random_state=9)],
    ),
    BehaviorExercise(
        id="lab00-baseline",
        function="fit_baseline",
        verify=verify_baseline,
        mistakes={
            NOT_ESTIMATOR_HINT: lambda X, y: y.mean(),
            NOT_FITTED_HINT: lambda X, y: DummyRegressor(),
            FEATURES_HINT: lambda X, y: LinearRegression().fit(X, y),
            MEDIAN_HINT: lambda X, y: DummyRegressor(strategy="median").fit(X, y),
            MEAN_HINT: lambda X, y: DummyRegressor(strategy="constant", constant=152).fit(X, y),
        },
        alternatives=[lambda X, y: KNeighborsRegressor(len(y)).fit(X, y)],
    ),
    BehaviorExercise(
        id="lab00-pipeline",
        function="make_knn",
        verify=verify_pipeline,
        mistakes={
            CLASSIFIER_HINT: lambda k: make_pipeline(StandardScaler(), KNeighborsClassifier(k)),
            SCALING_HINT: KNeighborsRegressor,
            K_HINT: lambda k: make_scaled_knn(5),
        },
        alternatives=[
            lambda k: Pipeline([("scale", MinMaxScaler()), ("knn", KNeighborsRegressor(k, p=1))])
        ],
    ),
    BehaviorExercise(
        id="lab00-test-error",
        function="compute_test_rmse",
        verify=verify_evaluation,
        mistakes={
            LEAK_HINT: make_evaluation(compute_rmse, fit_index=1),
            TRAINING_ERROR_HINT: make_evaluation(compute_rmse, test_index=0),
            SQUARE_HINT: make_evaluation(mean_squared_error),
            R2_HINT: make_evaluation(r2_score),
            MAE_HINT: make_evaluation(mean_absolute_error),
        },
        alternatives=[make_evaluation(lambda y, predicted: ((y - predicted) ** 2).mean() ** 0.5)],
    ),
    BehaviorExercise(
        id="lab00-choose-k",
        function="choose_k",
        verify=verify_choice,
        mistakes={
            INDEX_HINT: make_choice(lambda candidates, errors: errors.argmin()),
            WORST_HINT: make_choice(lambda candidates, errors: candidates[errors.argmax()]),
            MEMORY_HINT: make_choice(lambda ks, errors: ks[errors.argmin()], is_held_out=False),
            DATA_HINT: lambda X, y, candidates: max(candidates),
            UNITS_HINT: make_choice(
                lambda ks, errors: ks[errors.argmin()], make_model=KNeighborsRegressor
            ),
        },
        alternatives=[choose_by_grid_search, make_choice(lambda ks, errors: ks[errors.argmin()])],
    ),
]
