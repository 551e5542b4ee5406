"""Checks for lesson 20, learning curves."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import mean_absolute_error, mean_squared_error
from sklearn.model_selection import KFold, learning_curve
from sklearn.neighbors import KNeighborsRegressor

from coursekit.course.exercises import BehaviorExercise, Exercise, Function, Quiz, require

from .probes import FitRecord, RecordingRegressor, check_number, describe_result, record_fits

# The default `train_sizes` start at 4 rows here. That fit must succeed, to get SIZES_HINT.
NEIGHBOR_COUNT = 3

SIZES_HINT = (
    "In each fold of `cv`, fit twice: on half of the training part, and on all of it. "
    "For `learning_curve`, these sizes are 0.5 and 1.0."
)
FOLDS_HINT = "Score each fit on the held-out part of a fold of `cv`. Did you pass `cv=cv`?"
SHUFFLE_HINT = (
    "Your half is a block of consecutive rows, and this table is sorted. Draw it at random, "
    "with `shuffle=True`."
)
SIGN_HINT = "The sign is reversed. The gain is positive when more data lowers the error."
DIFFERENCE_HINT = "This is the decrease in MAE. Divide it by the MAE with half of the data."
DENOMINATOR_HINT = "You divide by the MAE with all the data. Divide by the MAE with half of it."
MSE_HINT = "This is the gain in MSE. The exercise asks for the MAE."
GAIN_HINT = (
    "The fits are right, but not the result. Take the validation scores, which come last, with "
    'scoring="neg_mean_absolute_error". Average over the folds, then compare the two sizes.'
)


def make_regression_data(row_count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows are sorted by the first feature, whose values are distinct."""
    rng = np.random.default_rng(seed)
    X = np.column_stack([np.linspace(-2, 2, row_count), rng.normal(size=row_count)]).round(2)
    return X, (3 * np.sin(2 * X[:, 0]) + X[:, 1] + rng.normal(size=row_count)).round(1)


def make_comparison_case(first: Any, second: Any, seed: int) -> tuple[Any, ...]:
    return first, second, *make_regression_data(20, seed), *make_regression_data(8, seed + 10)


def compare_losses(
    first: Any,
    second: Any,
    X_train: np.ndarray,
    y_train: np.ndarray,
    X_test: np.ndarray,
    y_test: np.ndarray,
    *,
    compute_spread: Callable[..., float] = lambda a, b: 1.96 * np.std(a - b, ddof=1),
    power: int = 2,
) -> tuple[float, float]:
    """The defaults give the right answer. `compute_spread` takes the two arrays of losses."""
    a, b = (
        np.abs(y_test - clone(model).fit(X_train, y_train).predict(X_test)) ** power
        for model in (first, second)
    )
    return a.mean() - b.mean(), compute_spread(a, b) / np.sqrt(len(y_test))


def make_variance_case(n: int, p: int, penalty: float, sigma: float) -> tuple[Any, ...]:
    Z = np.random.default_rng(n).normal(size=(n + 2, p)).round(1)
    return Z[:n], Z[n:], penalty, sigma


def compute_weights(Z: np.ndarray, Z_test: np.ndarray, penalty: float) -> np.ndarray:
    """Return the ridge smoother matrix, of shape (test rows, training rows)."""
    return Ridge(alpha=penalty, fit_intercept=False).fit(Z, np.eye(len(Z))).predict(Z_test)


def score_records(
    records: list[FitRecord], X: np.ndarray, y: np.ndarray, cv: KFold
) -> dict[int, list[tuple[float, float]]]:
    """Map each training size to the validation MAE and MSE of its recorded fits."""
    errors: dict[int, list[tuple[float, float]]] = {}
    for record in records:
        rows = np.searchsorted(X[:, 0], record.X[:, 0])
        folds = [(train, test) for train, test in cv.split(X) if np.isin(rows, train).all()]
        require(folds, FOLDS_HINT)
        train, test = folds[0]
        span = np.ptp(np.searchsorted(train, rows)) + 1
        require(len(rows) == len(train) or span > len(rows), SHUFFLE_HINT)
        pair = y[test], KNeighborsRegressor(NEIGHBOR_COUNT).fit(record.X, record.y).predict(X[test])
        errors.setdefault(len(rows), []).append(
            (mean_absolute_error(*pair), mean_squared_error(*pair))
        )
    return errors


def verify_doubling_gain(measure: Function) -> str:
    X, y = make_regression_data(60, seed=0)
    cv = KFold(3, shuffle=True, random_state=0)
    with record_fits() as records:
        gain = check_number(
            measure(RecordingRegressor(KNeighborsRegressor(NEIGHBOR_COUNT)), X, y, cv)
        )
    errors = score_records(records, X, y, cv)
    require({20, 40} <= set(errors), SIZES_HINT)
    (half, half_mse), (full, full_mse) = (np.mean(errors[size], axis=0) for size in (20, 40))
    expected = 1 - full / half
    known_mistakes = {
        SIGN_HINT: -expected,
        DIFFERENCE_HINT: half - full,
        DENOMINATOR_HINT: half / full - 1,
        MSE_HINT: 1 - full_mse / half_mse,
    }
    hint = next((h for h, value in known_mistakes.items() if np.isclose(gain, value)), GAIN_HINT)
    require(np.isclose(gain, expected), hint, describe_result(gain, expected))
    return "Each half is drawn at random, and the gain matches the validation errors of your fits."


def measure_gain(
    estimator: Any,
    X: np.ndarray,
    y: np.ndarray,
    cv: Any,
    *,
    compute_gain: Callable[..., float] = lambda half, full: 1 - full / half,
    **overrides: Any,
) -> float:
    """The defaults give a right answer. `overrides` are arguments of `learning_curve`."""
    options = {"train_sizes": [0.5, 1.0], "shuffle": True, "scoring": "neg_mean_absolute_error"}
    scores = learning_curve(estimator, X, y, cv=cv, random_state=1, **options | overrides)[2]
    return compute_gain(*-scores.mean(axis=1)[-2:])


def measure_gain_by_loop(estimator: Any, X: np.ndarray, y: np.ndarray, cv: Any) -> float:
    totals = np.zeros(2)
    for train, test in cv.split(X):
        for index, rows in enumerate([train[::2], train]):
            predicted = estimator.fit(X[rows], y[rows]).predict(X[test])
            totals[index] += mean_absolute_error(y[test], predicted)
    return (totals[0] - totals[1]) / totals[0]


QUESTIONS = [
    Exercise(
        id="20-predict-error",
        function="predict_test_mse",
        cases=[(0.4, 1.6, 10, 20), (90.0, 110.0, 100, 1000), (3.0, 4.0, 200, 50)],
        expected=lambda training_mse, test_mse, n, new_n: (
            test_mse - (test_mse - training_mse) / 2 * (1 - n / new_n)
        ),
        mistakes={
            "The training error rises with n, so it is not the limit. The errors meet halfway.": (
                lambda training, test, n, new_n: training + (test - training) * n / new_n
            ),
            "You scale the whole test error. The noise and the bias do not fall with n.": (
                lambda training, test, n, new_n: test * n / new_n
            ),
            "The gap is twice the variance. Only half of it lies above the asymptotic error.": (
                lambda training, test, n, new_n: (
                    (training + test) / 2 + (test - training) * n / new_n
                )
            ),
            "This is the asymptotic error. With `new_n` observations, some variance remains.": (
                lambda training, test, n, new_n: (training + test) / 2
            ),
            "Your variance grows with the number of observations. Invert the ratio.": (
                lambda training, test, n, new_n: (
                    (training + test + (test - training) * new_n / n) / 2
                )
            ),
        },
    ),
    Quiz(
        id="20-errors-have-met",
        correct="c",
        why={
            "a": "More observations only close the gap, which is 0.1. Unlimited data would give "
            "about 8.05.",
            "b": "The errors meet at the noise plus the squared bias. One curve cannot say how "
            "much of the 8 is bias, which another model could remove.",
            "c": "The variance is already tiny, so what remains is bias or noise. A more flexible "
            "model can reduce the first, and new features the second.",
            "d": "Regularisation lowers the variance and adds bias. There is almost no variance "
            "left to remove.",
        },
    ),
    Exercise(
        id="20-paired-margin",
        function="compare_models",
        cases=[
            make_comparison_case(LinearRegression(), KNeighborsRegressor(3), seed=0),
            make_comparison_case(Ridge(1), Ridge(30), seed=1),
            make_comparison_case(KNeighborsRegressor(2), LinearRegression(), seed=2),
        ],
        expected=lambda first, second, X_train, y_train, X_test, y_test: compare_losses(
            first, second, X_train, y_train, X_test, y_test
        ),
        mistakes={
            "You combine two separate margins, as if each model had its own test set. Subtract "
            "the losses observation by observation first.": partial(
                compare_losses,
                compute_spread=lambda a, b: 1.96 * np.hypot(a.std(ddof=1), b.std(ddof=1)),
            ),
            "This is the standard error. The margin of error is 1.96 times as large.": partial(
                compare_losses, compute_spread=lambda a, b: np.std(a - b, ddof=1)
            ),
            "NumPy's `std` divides by m. Pass `ddof=1`.": partial(
                compare_losses, compute_spread=lambda a, b: 1.96 * np.std(a - b)
            ),
            "Divide by the square root of the number of test observations.": partial(
                compare_losses,
                compute_spread=lambda a, b: 1.96 * np.std(a - b, ddof=1) * np.sqrt(len(a)),
            ),
            "These are absolute errors. The MSE squares each residual.": partial(
                compare_losses, power=1
            ),
            "The sign is reversed. Subtract the losses of `second` from those of `first`.": (
                lambda first, second, *data: compare_losses(second, first, *data)
            ),
        },
    ),
    Exercise(
        id="20-ridge-variance",
        function="compute_ridge_variance",
        cases=[
            make_variance_case(3, 2, penalty=1.0, sigma=2.0),
            make_variance_case(4, 4, penalty=0.01, sigma=1.0),
            make_variance_case(5, 9, penalty=0.5, sigma=0.5),
        ],
        expected=lambda Z, Z_test, penalty, sigma: (
            np.linalg.norm(sigma * compute_weights(Z, Z_test, penalty)) ** 2 / len(Z_test)
        ),
        mistakes={
            "`sigma` is a standard deviation. Square it.": lambda Z, T, penalty, sigma: (
                sigma * np.sum(compute_weights(Z, T, penalty) ** 2) / len(T)
            ),
            "You average over all of S. Add up along each row, then average the rows.": (
                lambda Z, T, penalty, sigma: sigma**2 * np.mean(compute_weights(Z, T, penalty) ** 2)
            ),
            "This is the total over the test observations. Return the mean.": (
                lambda Z, T, penalty, sigma: sigma**2 * np.sum(compute_weights(Z, T, penalty) ** 2)
            ),
            "You average over the training observations. S needs one row per test observation, "
            "and the sum runs along that row.": lambda Z, T, penalty, sigma: (
                sigma**2 * np.sum(compute_weights(Z, T, penalty) ** 2) / len(Z)
            ),
        },
    ),
    Quiz(
        id="20-near-the-threshold",
        correct="c",
        why={
            "a": "This helps. The error comes from dividing by singular values near 0, and ridge "
            "limits that factor.",
            "b": "This probably helps. It adds bias, but with p far below n the variance is small.",
            "c": "That puts the model exactly at p = n, the top of the peak. The second descent "
            "needs many more features than observations.",
            "d": "This helps. With n ten times p, the table is far from square, and the variance "
            "is about a tenth of the noise.",
        },
    ),
    BehaviorExercise(
        id="20-doubling-gain",
        function="measure_doubling_gain",
        verify=verify_doubling_gain,
        mistakes={
            SIZES_HINT: partial(measure_gain, train_sizes=np.linspace(0.1, 1, 5)),
            FOLDS_HINT: lambda estimator, X, y, cv: measure_gain(estimator, X, y, cv=5),
            SHUFFLE_HINT: partial(measure_gain, shuffle=False),
            SIGN_HINT: partial(measure_gain, compute_gain=lambda half, full: full / half - 1),
            DIFFERENCE_HINT: partial(measure_gain, compute_gain=lambda half, full: half - full),
            DENOMINATOR_HINT: partial(
                measure_gain, compute_gain=lambda half, full: half / full - 1
            ),
            MSE_HINT: partial(measure_gain, scoring="neg_mean_squared_error"),
            GAIN_HINT: partial(measure_gain, scoring=None),
        },
        alternatives=[measure_gain_by_loop, partial(measure_gain, train_sizes=[0.25, 0.5, 1.0])],
    ),
]
