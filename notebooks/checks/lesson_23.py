"""Checks for lesson 23, prediction intervals."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, QuantileRegressor
from sklearn.metrics import mean_pinball_loss
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsRegressor

from coursekit.course.exercises import Exercise, Quiz


def make_coverage_case(y: list[int], regions: str) -> tuple[np.ndarray, ...]:
    lower = np.arange(len(y))
    return np.array(y), lower, lower + 4, np.array(list(regions))


def compute_lowest_mean(covered: np.ndarray, regions: np.ndarray) -> float:
    return pd.Series(covered).groupby(regions).mean().min()


def minimise_cost(demands: np.ndarray, shortage_cost: float, surplus_cost: float) -> float:
    surplus = np.subtract.outer(demands, demands)
    return demands[np.maximum(surplus_cost * surplus, -shortage_cost * surplus).sum(1).argmin()]


def draw_data(row_count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(seed)
    X = rng.uniform(0, 10, (row_count, 1)).round(3)
    return X, (X[:, 0] + rng.normal(0, 2, row_count)).round(2)


def make_bound_case(estimator: Any, calibration_size: int, level: float) -> tuple[Any, ...]:
    training, calibration = draw_data(20, seed=0), draw_data(calibration_size, calibration_size)
    return estimator, *training, *calibration, np.array([[1.0], [5.0], [8.0]]), level


def compute_bounds(
    estimator: Any,
    X_train: np.ndarray,
    y_train: np.ndarray,
    X_cal: np.ndarray,
    y_cal: np.ndarray,
    X_new: np.ndarray,
    level: float,
    *,
    transform: Callable[..., np.ndarray] = np.positive,
    select: Callable[..., float] = lambda s, level: s[math.ceil((len(s) + 1) * level) - 1],
) -> np.ndarray:
    """The defaults give the right answer. `select` takes the sorted scores and `level`."""
    model = clone(estimator).fit(X_train, y_train)
    return model.predict(X_new) + select(np.sort(transform(y_cal - model.predict(X_cal))), level)


def make_scoring_case(tau: float, penalty: float, seed: int) -> tuple[Any, ...]:
    cv = KFold(3, shuffle=True, random_state=seed)
    return QuantileRegressor(alpha=penalty), *draw_data(36, seed), tau, cv


def compute_mean_loss(
    model: Any, X: np.ndarray, y: np.ndarray, splits: Any, *, model_tau: float, loss_tau: float
) -> float:
    model = clone(model).set_params(quantile=model_tau)
    losses = [
        mean_pinball_loss(y[test], model.fit(X[train], y[train]).predict(X[test]), alpha=loss_tau)
        for train, test in splits
    ]
    return float(np.mean(losses))


QUESTIONS = [
    Exercise(
        id="23-lowest-coverage",
        function="find_lowest_coverage",
        cases=[
            make_coverage_case([4, 2, 9, 3, 5], "aabbb"),
            make_coverage_case([1, 0, 3, 1, 6, 5, 7], "ababbab"),
            make_coverage_case([9, 2, 3, 9, 5, 6, 7, 8, 2], "caacbbacc"),
        ],
        expected=lambda y, lower, upper, regions: compute_lowest_mean(
            y == np.clip(y, lower, upper), regions
        ),
        mistakes={
            "This is the overall coverage. Compute it in each region, and take the lowest.": (
                lambda y, lower, upper, regions: np.mean((lower <= y) & (y <= upper))
            ),
            "A target that equals a bound is covered. Use `<=` for both bounds.": (
                lambda y, lower, upper, r: compute_lowest_mean((lower < y) & (y < upper), r)
            ),
            "You test only the upper bound. A target below the lower bound is not covered.": (
                lambda y, lower, upper, regions: compute_lowest_mean(y <= upper, regions)
            ),
        },
    ),
    Exercise(
        id="23-stock",
        function="choose_stock",
        cases=[
            (np.array([30, 10, 20, 50, 40]), 3, 2.5),
            (np.array([12, 45, 20, 31, 26, 18, 38]), 3, 1),
            (np.array([80, 55, 61, 97, 70, 66, 120, 74, 58]), 1, 4),
            (np.array([5, 9, 14, 2, 7, 30, 11, 6, 21, 17, 3]), 6, 1),
        ],
        expected=lambda demands, shortage_cost, surplus_cost: minimise_cost(
            demands, shortage_cost, surplus_cost
        ),
        mistakes={
            "The two costs are swapped. If a shortage costs more, the baker should make more.": (
                lambda demands, shortage, surplus: minimise_cost(demands, surplus, shortage)
            ),
            "The order of the quantile is right, but `np.quantile` interpolates between two "
            'demands. Pass `method="inverted_cdf"`, or compute the cost of each demand.': (
                lambda demands, shortage, surplus: np.quantile(
                    demands, shortage / (shortage + surplus)
                )
            ),
            "This is the order of the quantile. Return the quantile, a value in `demands`.": (
                lambda demands, shortage, surplus: shortage / (shortage + surplus)
            ),
            "The order of the quantile is right, but the nearest demand does not always have the "
            'lowest cost. Pass `method="inverted_cdf"`, or compute the cost of each demand.': (
                lambda demands, shortage, surplus: np.quantile(
                    demands, shortage / (shortage + surplus), method="nearest"
                )
            ),
            "The median is best only when the two costs are equal.": (
                lambda demands, shortage, surplus: np.median(demands)
            ),
            "This is the index of the best demand. Return the demand itself.": (
                lambda demands, *costs: list(demands).index(minimise_cost(demands, *costs))
            ),
        },
    ),
    Exercise(
        id="23-upper-bound",
        function="predict_upper_bound",
        cases=[
            make_bound_case(LinearRegression(), 10, 0.8),
            make_bound_case(KNeighborsRegressor(3), 30, 0.9),
            make_bound_case(LinearRegression(), 21, 0.75),
        ],
        expected=lambda estimator, X_train, y_train, X_cal, y_cal, X_new, level: compute_bounds(
            estimator, X_train, y_train, X_cal, y_cal, X_new, level
        ),
        mistakes={
            "The absolute residual is also large when the prediction is too high, so your bound "
            "is higher than it needs to be. Keep the sign.": partial(
                compute_bounds, transform=np.abs
            ),
            "Your score is large when the prediction is too high. Use the target minus the "
            "prediction.": partial(compute_bounds, transform=np.negative),
            "`np.quantile(scores, level)` is a little too low for the guarantee. Take the k-th "
            "smallest score.": partial(compute_bounds, select=np.quantile),
            "Your margin is the score of rank k + 1. Indices start at 0, so the k-th smallest "
            'score has the index k − 1. `np.quantile` at k / n with `method="higher"` also gives '
            "rank k + 1.": partial(
                compute_bounds, select=lambda s, level: s[math.ceil((len(s) + 1) * level)]
            ),
            "Your rank k is one too low. Multiply the level by n + 1, and round up.": partial(
                compute_bounds, select=lambda s, level: s[math.ceil(len(s) * level) - 1]
            ),
            "Your scores come from the training set. Compute them on the calibration set.": (
                lambda model, X, y, X_cal, y_cal, *rest: compute_bounds(model, X, y, X, y, *rest)
            ),
        },
    ),
    Quiz(
        id="23-older-patients",
        correct="d",
        why={
            "a": "It holds for any distribution, but as an average over all patients. In the "
            "simulation, the coverage at high x was well below the level.",
            "b": "The feature moves the centre of the interval, but not its width. In the "
            "simulation x was a feature, and the coverage at high x was too low.",
            "c": "A large calibration set brings the overall coverage close to 90%. It does not "
            "spread the misses evenly.",
            "d": "The guarantee is marginal. To get 90% for these patients, compute a separate "
            "margin from the calibration patients over 80.",
        },
    ),
    Quiz(
        id="23-training-scores",
        correct="a",
        why={
            "a": "Each observation is its own nearest neighbour, so every score is 0. Training "
            "scores are not exchangeable with a new score, and step 1 of the proof fails.",
            "b": "It holds for any model that was fitted on other observations than those of the "
            "calibration set.",
            "c": "Held-out scores would show that variance. What is the residual of this model "
            "on one of its own training observations?",
            "d": "More scores help only if they are distributed like a new score. Training "
            "residuals are too small.",
        },
    ),
    Exercise(
        id="23-pinball-scorer",
        function="score_quantile_model",
        cases=[
            make_scoring_case(0.9, penalty=0, seed=0),
            make_scoring_case(0.2, penalty=0, seed=1),
            make_scoring_case(0.7, penalty=1, seed=2),
        ],
        expected=lambda estimator, X, y, tau, cv: compute_mean_loss(
            estimator, X, y, cv.split(X), model_tau=tau, loss_tau=tau
        ),
        mistakes={
            "The scorer returns minus the loss. Change the sign.": lambda model, X, y, tau, cv: (
                -compute_mean_loss(model, X, y, cv.split(X), model_tau=tau, loss_tau=tau)
            ),
            "The estimator still predicts the median. Set its `quantile` with `set_params`.": (
                lambda model, X, y, tau, cv: compute_mean_loss(
                    model, X, y, cv.split(X), model_tau=0.5, loss_tau=tau
                )
            ),
            "The loss is still that of the median. Pass it `alpha=tau`.": (
                lambda model, X, y, tau, cv: compute_mean_loss(
                    model, X, y, cv.split(X), model_tau=tau, loss_tau=0.5
                )
            ),
            "This is the training loss. Compute the loss on the held-out folds of `cv`.": (
                lambda model, X, y, tau, cv: compute_mean_loss(
                    model, X, y, [(slice(None), slice(None))], model_tau=tau, loss_tau=tau
                )
            ),
        },
    ),
]
