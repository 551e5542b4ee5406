"""Checks for lesson 02, flexibility."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_validate
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor

from coursekit.course.exercises import Exercise, Quiz

DIAGNOSES = np.array(["underfits", "best", "overfits"])
rng = np.random.default_rng(0)


def count_window_sizes(n: int, h: int) -> np.ndarray:
    return (np.abs(np.subtract.outer(np.arange(n), np.arange(n))) <= h).sum(axis=1)


def make_polynomial_case(
    n: int, true_degree: int, model_count: int = 5
) -> tuple[np.ndarray, list[np.ndarray]]:
    x = np.linspace(-1, 1, n)
    designs = [np.vander(x, degree + 1) for degree in range(model_count)]
    y = (4 * x**true_degree + rng.normal(0, 0.3, n)).round(1)
    return y, [design @ np.linalg.pinv(design) for design in designs]


def find_minimum(errors: list[float]) -> tuple[int, float]:
    return errors.index(min(errors)), min(errors)


def make_loo_choice(
    correct_residuals: Callable[..., np.ndarray],
) -> Callable[..., tuple[int, float]]:
    def choose(y: np.ndarray, smoothers: list[np.ndarray]) -> tuple[int, float]:
        return find_minimum(
            [float(np.mean(correct_residuals(y - S @ y, np.diag(S)) ** 2)) for S in smoothers]
        )

    return choose


def make_tuning_case(estimator: Any, name: str, values: list[float], seed: int) -> tuple[Any, ...]:
    generator = np.random.default_rng(seed)
    X = generator.uniform(-3, 3, (45, 1)).round(2)
    y = (3 * np.sin(X[:, 0]) + generator.normal(size=45)).round(1)
    return estimator, name, values, X, y, KFold(3, shuffle=True, random_state=seed)


def select_value(
    estimator: Any,
    name: str,
    values: Sequence[float],
    X: np.ndarray,
    y: np.ndarray,
    cv: Any,
    *,
    scoring: str = "neg_mean_absolute_error",
    subset: str = "test",
    select: Callable[..., tuple[float, float]] = lambda v, s: (v[s.argmax()], -s.max()),
) -> tuple[float, float]:
    """The defaults give the right answer. `select` takes the values and their mean scores."""
    models = [clone(estimator).set_params(**{name: value}) for value in values]
    results = [
        cross_validate(model, X, y, cv=cv, scoring=scoring, return_train_score=subset == "train")
        for model in models
    ]
    return select(values, np.array([result[f"{subset}_score"].mean() for result in results]))


QUESTIONS = [
    Exercise(
        id="02-diagnose",
        function="diagnose",
        cases=[
            ([2, 6, 25], [3.1, 1.1, 1.5], 2),
            ([2, 6, 25], [3.1, 1.1, 1.5], 25),
            ([2, 6, 25], [1.0, 1.1, 1.5], 2),
            ([20, 3, 10, 5], [1.4, 6.0, 1.2, 4.0], 5),
            ([20, 3, 10, 5], [1.4, 6.0, 1.2, 4.0], 20),
            ([20, 3, 10, 5], [1.4, 6.0, 1.2, 4.0], 10),
        ],
        expected=lambda dfs, test_errors, df: str(
            DIAGNOSES[1 + np.sign(df - min(zip(test_errors, dfs, strict=True))[1])]
        ),
        mistakes={
            "You have swapped the two words. Which model is not flexible enough?": (
                lambda dfs, errors, df: DIAGNOSES[1 - np.sign(df - dfs[np.argmin(errors)])]
            ),
            "You compare indices in the list, but `dfs` may be in any order.": (
                lambda dfs, errors, df: DIAGNOSES[1 + np.sign(dfs.index(df) - np.argmin(errors))]
            ),
            "`argmin` gives an index in the list, not a flexibility.": (
                lambda dfs, errors, df: DIAGNOSES[1 + np.sign(df - np.argmin(errors))]
            ),
            "Your logic is right. The words to return end in s: `underfits` and `overfits`.": (
                lambda dfs, errors, df: ["underfit", "best", "overfit"][
                    1 + np.sign(df - dfs[np.argmin(errors)])
                ]
            ),
        },
    ),
    Quiz(
        id="02-below-the-noise",
        correct="d",
        why={
            "a": "The source is the same, but the noise is new. The model was fitted to the "
            "training points' noise, and that knowledge is useless on other points.",
            "b": "A new point's noise cannot be predicted by anything, so no model's expected test "
            "error lies below the noise.",
            "c": "Only the true function reaches the noise. A distance between fit and truth "
            "adds to it.",
            "d": "Even the true function would score about 1 on the training points. To get 0.2, "
            "the model must have bent towards the noise, and so away from the truth.",
        },
    ),
    Exercise(
        id="02-running-mean",
        function="running_mean_df",
        cases=[(5, 1), (10, 0), (50, 3), (6, 10), (9, 2)],
        expected=lambda n, h: np.sum(1 / count_window_sizes(n, h)),
        mistakes={
            "That would be right if every window were full. Near the ends they are shorter.": (
                lambda n, h: n / (2 * h + 1)
            ),
            "Each row of S adds up to 1, so all of S adds up to n. You want its diagonal only.": (
                lambda n, h: n
            ),
            "This is the width of a window. A wider window makes the fit less free, not more.": (
                lambda n, h: 2 * h + 1
            ),
            "Take the weight of each point in its own window first, and add up afterwards.": (
                lambda n, h: n / count_window_sizes(n, h).mean()
            ),
            "Your windows run one point past the right end. The last index is n − 1.": (
                lambda n, h: np.sum(1 / count_window_sizes(n + 1, h)[:n])
            ),
        },
    ),
    Exercise(
        id="02-worst-share",
        function="worst_share",
        cases=[
            (np.array([3.0, 5.0, 1.0, 8.0]), np.array([2.0, 5.0, 5.0, 6.0]), 1),
            (np.array([0.0, 0.0, 0.0, 0.0, 0.0]), np.array([1.0, -3.0, 2.0, 0.5, -1.0]), 2),
            (rng.normal(size=12).round(1), rng.normal(size=12).round(1), 4),
        ],
        expected=lambda y, predicted, k: (
            sum(sorted((y - predicted) ** 2, reverse=True)[:k]) / np.sum((y - predicted) ** 2)
        ),
        mistakes={
            "These are the k best predictions: sorting puts the smallest first.": (
                lambda y, p, k: np.sort((y - p) ** 2)[:k].sum() / np.sum((y - p) ** 2)
            ),
            "This is their share of the absolute error, not of the squared error.": (
                lambda y, p, k: np.sort(abs(y - p))[-k:].sum() / np.sum(abs(y - p))
            ),
            "You sort before squaring, so a large negative residual does not count as large.": (
                lambda y, p, k: np.sum(np.sort(y - p)[-k:] ** 2) / np.sum((y - p) ** 2)
            ),
            "You compare two means. A share of a total compares two sums.": (
                lambda y, p, k: np.sort((y - p) ** 2)[-k:].mean() / np.mean((y - p) ** 2)
            ),
        },
    ),
    Exercise(
        id="02-leave-one-out",
        function="loo_choice",
        cases=[
            make_polynomial_case(4, 1, model_count=2),
            make_polynomial_case(8, 1),
            make_polynomial_case(12, 2),
            make_polynomial_case(15, 3),
        ],
        expected=make_loo_choice(lambda residuals, leverage: residuals / (1 - leverage)),
        mistakes={
            "This is the training MSE, which always favours the most flexible model.": (
                make_loo_choice(lambda residuals, leverage: residuals)
            ),
            "Correct each residual first and square afterwards, so that the correction is "
            "squared too.": make_loo_choice(
                lambda residuals, leverage: residuals / (1 - leverage) ** 0.5
            ),
            "You use the average leverage for all points. Each point has its own.": (
                make_loo_choice(lambda residuals, leverage: residuals / (1 - leverage.mean()))
            ),
            "Your correction makes the residuals smaller. A held-out point is harder to predict.": (
                make_loo_choice(lambda residuals, leverage: residuals * (1 - leverage))
            ),
            "`S * y` multiplies entry by entry. The fitted values are a matrix product.": (
                lambda y, smoothers: find_minimum(
                    [np.mean(((y - S * y) / (1 - np.diag(S))) ** 2) for S in smoothers]
                )
            ),
        },
    ),
    Quiz(
        id="02-more-points",
        correct="b",
        why={
            "a": "The best flexibility depends on the data as well as on the truth. With 50 points "
            "we accepted a curve that was too rigid, because a freer one overfitted.",
            "b": "Each stretch of the curve now averages many more points, so flexibility costs "
            "less, and we can afford to follow the truth more closely. It rises slowly: "
            "a hundred times the data roughly doubles it here.",
            "c": "Each point is as noisy as before, and averaging more of them cancels more of "
            "their noise. More data makes flexibility safer.",
            "d": "That would keep the variance as high as before and waste the new data. "
            "The truth is one gentle bend, and does not need 600 degrees of freedom.",
        },
    ),
    Exercise(
        id="02-validation-curve",
        function="choose_hyperparameter",
        cases=[
            make_tuning_case(KNeighborsRegressor(), "n_neighbors", [1, 5, 25], seed=0),
            make_tuning_case(DecisionTreeRegressor(random_state=0), "max_depth", [9, 1, 2], seed=1),
            make_tuning_case(Ridge(), "alpha", [1000, 1], seed=2),
        ],
        expected=lambda estimator, name, values, X, y, cv: select_value(
            estimator, name, values, X, y, cv
        ),
        mistakes={
            "The scores are minus the MAE, so their minimum is the worst model. Change the sign "
            "first.": partial(select_value, select=lambda v, s: (v[s.argmin()], s.min())),
            "The value is right, but an MAE is positive. Change the sign of the score.": partial(
                select_value, select=lambda v, s: (v[s.argmax()], s.max())
            ),
            "You return the index of the best value. Return the value itself.": partial(
                select_value, select=lambda v, s: (s.argmax(), -s.max())
            ),
            "These are the training scores, which favour the most flexible model. The validation "
            "scores come second.": partial(select_value, subset="train"),
            "This is the MSE. The exercise asks for the MAE.": partial(
                select_value, scoring="neg_mean_squared_error"
            ),
            "Without `scoring`, a regressor is scored by R², not by the MAE.": partial(
                select_value, scoring="r2"
            ),
        },
    ),
]
