"""Checks for lesson 00, the introduction."""

from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mean_squared_error, r2_score
from sklearn.neighbors import KNeighborsRegressor

from coursekit.course.exercises import BehaviorExercise, Exercise, Function, Quiz, require

from .probes import check_number, describe_result

MODIFIED_MODEL_HINT = "The value is right, but `fit` has changed `model`. Fit clones of it."
GAIN_HINT = "Fit twice on the training set, with and without the feature, and subtract the scores."


def make_gain_case(model: Any, feature: str, seed: int) -> tuple[Any, ...]:
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(60, 3)), columns=["age", "dose", "weight"])
    y = X["age"] + 2 * X["dose"] - X["weight"] + rng.normal(size=60)
    return model, feature, X.iloc[:40], X.iloc[40:], y.iloc[:40], y.iloc[40:]


def compute_gain(
    model: Any,
    feature: str,
    X_train: pd.DataFrame,
    X_test: pd.DataFrame,
    y_train: pd.Series,
    y_test: pd.Series,
    *,
    metric: Function = r2_score,
    combine: Function = lambda full, reduced: full - reduced,
    copy: Function = clone,
) -> float:
    """The defaults give the right answer. `combine` takes the two scores."""
    scores = [
        metric(y_test, copy(model).fit(X_train[columns], y_train).predict(X_test[columns]))
        for columns in (X_train.columns, X_train.columns.drop(feature))
    ]
    return float(combine(*scores))


GAIN_MISTAKES: dict[str, Function] = {
    "The sign is reversed. A useful feature has a positive gain.": partial(
        compute_gain, combine=lambda full, reduced: reduced - full
    ),
    "This is the score without the feature. Subtract it from the score with all features.": partial(
        compute_gain, combine=lambda full, reduced: reduced
    ),
    "You compare MSEs. The exercise asks for R², which `score` returns.": partial(
        compute_gain, metric=mean_squared_error
    ),
    "This is the rise of the MSE. The exercise asks for R², which `score` returns.": partial(
        compute_gain, metric=mean_squared_error, combine=lambda full, reduced: reduced - full
    ),
    "You score on the training set. Score on the test set.": (
        lambda model, feature, X, _, y, __: compute_gain(model, feature, X, X, y, y)
    ),
    "You fit on the test set. Fit on the training set.": (
        lambda model, feature, _, X, __, y: compute_gain(model, feature, X, X, y, y)
    ),
}


def verify_feature_gain(answer: Function) -> str:
    cases = [(LinearRegression(), "dose", 0), (KNeighborsRegressor(3), "age", 1)]
    for model, feature, seed in cases:
        arguments = make_gain_case(model, feature, seed)
        # The answer gets its own tables, which it may modify.
        result = check_number(answer(*make_gain_case(model, feature, seed)))
        expected = compute_gain(*arguments)
        if not np.isclose(result, expected):
            hints = (h for h, f in GAIN_MISTAKES.items() if np.isclose(result, f(*arguments)))
            require(False, next(hints, GAIN_HINT), describe_result(result, expected))
        require(not hasattr(model, "n_features_in_"), MODIFIED_MODEL_HINT)
    return "The gain is right for two estimators, and `model` is unchanged."


QUESTIONS = [
    Exercise(
        id="00-mean-squared-error",
        function="mse",
        cases=[
            (np.array([3.0, 5.0, 10.0]), np.array([4.0, 5.0, 7.0])),
            (np.array([0.0, 1.0]), np.array([2.0, -3.0])),
            (np.array([12.5, 8.0, 20.0, 4.0]), np.array([12.0, 9.5, 14.0, 4.0])),
        ],
        expected=lambda y, predicted: (y - predicted) @ (y - predicted) / len(y),
        mistakes={
            "Without the square, errors of opposite sign cancel out.": lambda y, p: np.mean(y - p),
            "You have not squared the differences, so their signs matter.": (
                lambda y, p: np.mean(p - y)
            ),
            "This is the sum of the squares. We want their mean.": (
                lambda y, p: np.sum((y - p) ** 2)
            ),
            "You square the mean. Square each difference first.": lambda y, p: np.mean(y - p) ** 2,
            "This is the mean absolute error. Square the differences instead.": (
                lambda y, p: np.mean(np.abs(y - p))
            ),
            "This is the root of the mean squared error.": lambda y, p: (
                np.mean((y - p) ** 2) ** 0.5
            ),
            "These are the squared errors, one per observation. We want a single number.": (
                lambda y, p: (y - p) ** 2
            ),
        },
    ),
    Quiz(
        id="00-tuning-on-the-test-set",
        correct="c",
        why={
            "a": "Choosing is a kind of fitting. The value of k was learnt from the test set.",
            "b": "A small test set makes the error uncertain in both directions. It does not push "
            "it upwards.",
            "c": "The best of 30 tries owes something to luck on those particular days, and that "
            "luck will not come back. The more choices a test set makes, the more "
            "optimistic its error becomes.",
            "d": "That would always pick k = 1: each training day is its own nearest neighbour, so "
            "the training error is 0.",
        },
    ),
    Exercise(
        id="00-skill",
        function="skill",
        cases=[
            (np.array([2.0, 4.0, 6.0]), np.array([3.0, 9.0]), np.array([4.0, 8.0])),
            (np.array([10.0, 12.0]), np.array([8.0, 9.0, 13.0]), np.array([9.0, 9.0, 10.0])),
            (np.array([0.0, 1.0, 5.0]), np.array([1.0, 4.0]), np.array([5.0, 0.0])),
        ],
        expected=lambda y_train, y_test, predicted: (
            1 - np.sum((y_test - predicted) ** 2) / np.sum((y_test - y_train.mean()) ** 2)
        ),
        mistakes={
            "Your baseline uses the mean of the test targets, which it could not have known.": (
                lambda train, test, p: 1 - np.mean((test - p) ** 2) / test.var()
            ),
            "You score the baseline on the training targets. Score both on the test targets.": (
                lambda train, test, p: 1 - np.mean((test - p) ** 2) / train.var()
            ),
            "This is the share of the baseline's error that remains, not the share removed.": (
                lambda train, test, p: np.sum((test - p) ** 2) / np.sum((test - train.mean()) ** 2)
            ),
        },
    ),
    BehaviorExercise(
        id="00-feature-gain",
        function="measure_feature_gain",
        verify=verify_feature_gain,
        mistakes={
            **GAIN_MISTAKES,
            MODIFIED_MODEL_HINT: partial(compute_gain, copy=lambda model: model),
            GAIN_HINT: partial(compute_gain, combine=lambda full, reduced: full / reduced),
        },
        alternatives=[compute_gain, partial(compute_gain, copy=deepcopy)],
    ),
]
